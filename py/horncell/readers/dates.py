"""Dates as people write them, rewritten in ISO 8601. Those already in that form stay as they are."""

from __future__ import annotations

from dataclasses import dataclass

from horncell.lazy import pl

LAST_SHORT_YEAR = 2049  # As in Excel, "49" is 2049 and "50" is 1950.

_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:$|[T ][0-9]{2}:[0-9]{2}[0-9:.]*(?:Z| ?[-+][0-9:]+| UTC)?$)"
_DAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:,? |t| at )(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?<second>:[0-5][0-9](?:\.[0-9]+)?)?"
    r" ?(?<half>[ap]m)?(?<zone>z|utc|gmt|[-+][0-9]{2}:?[0-9]{2})?)?$"
)
_YEAR = r"(?<year>[12][0-9]{3}|[0-9]{2})"
_FORMS = (
    r"(?<year>[12][0-9]{3})[-/.年](?<b>[0-9]{1,2})[-/.月](?<a>[0-9]{1,2})日?",
    rf"(?<a>[0-9]{{1,2}})(?:st|nd|rd|th|\.)?[- /]?(?<b>\p{{L}}{{3,9}})\.?,?[- /]?{_YEAR}",
    rf"(?<b>\p{{L}}{{3,9}})\.? (?<a>[0-9]{{1,2}})(?:st|nd|rd|th)?,? {_YEAR}",
    rf"(?<a>[0-9]{{1,2}})(?<mark>[-/.])(?<b>[0-9]{{1,2}})[-/.]{_YEAR}",
)
_MONTHS = (
    "january jan januar", "february feb februar", "march mar märz mär", "april apr", "may mai",
    "june jun juni", "july jul juli", "august aug", "september sep sept", "october oct oktober okt",
    "november nov", "december dec dezember dez",
)  # fmt: skip
_MONTH = {name: str(number) for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_HINT = (  # Quick to test, and true of every form.
    r"(?i)[0-9][-/.年][0-9]{1,2}[-/.月][0-9]"
    rf"|(?:{'|'.join(_MONTH)})[-/., ]{{0,3}}[0-9]"
)


@dataclass(slots=True)
class Dates:
    """The distinct cells of a column under each order of day and month; null where a cell is no date."""

    read: dict[str, pl.Series]
    orders: dict[str, int]  # The orders that the column proves, each with a cell that does.
    doubt: int | None = None  # A cell like 01/02/2024.
    short_years: bool = False


def find_dates(cells: pl.Series) -> Dates | None:
    iso = cells.str.contains(_ISO)
    if iso.all():
        return Dates({"dmy": cells, "mdy": cells}, {})
    if cells.str.contains(_HINT).sum() * 4 < cells.len():
        return None
    tidy = cells.str.normalize("NFKC").str.to_lowercase()
    forms = [tidy.str.extract_groups(f"^{_DAY}{form}{_TIME}").struct.unnest() for form in _FORMS]
    parts = pl.DataFrame(
        {
            name: pl.select(pl.coalesce(form[name] for form in forms if name in form)).to_series()
            for name in forms[-1].columns
        }
    )
    short = parts["year"].str.len_bytes() == 2
    if (short & (parts["mark"] != "/") & (cells.str.len_bytes() < 8)).any():
        return None  # Like the version 1.2.10.
    numeric = pl.col("mark").is_not_null()
    a, b = pl.col("a"), pl.col("b").replace(_MONTH)
    both = parts.select(
        dmy=pl.when(iso).then(cells).otherwise(_iso(a, b)),
        mdy=pl.when(iso).then(cells).when(numeric).then(_iso(b, a)).otherwise(_iso(a, b)),
    )
    dmy, mdy = both.get_columns()
    dates = Dates({"dmy": dmy, "mdy": mdy}, {}, short_years=short.any())
    for order, proof in (
        ("dmy", dmy.is_not_null() & mdy.is_null()),
        ("mdy", mdy.is_not_null() & dmy.is_null()),
    ):
        if proof.any():
            dates.orders[order] = proof.arg_true()[0]
    if not dates.orders and (either := dmy != mdy).any():
        if (parts["mark"] == ".").all():
            dates.orders["dmy"] = either.arg_true()[0]  # No country writes month.day.year.
        else:
            dates.doubt = either.arg_true()[0]
    return dates


def _iso(day: pl.Expr, month: pl.Expr) -> pl.Expr:
    year, hour = pl.col("year").cast(pl.Int32), pl.col("hour").cast(pl.Int32)
    year = pl.when(year < 100).then(LAST_SHORT_YEAR - (LAST_SHORT_YEAR - year) % 100).otherwise(year)
    date = (
        pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False).cast(pl.String)
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "pm").cast(pl.Int32) * 12)
    zone = pl.col("zone").str.replace("^[a-z]+$", "Z").fill_null("")
    time = pl.format(
        "T{}:{}{}{}", hour.cast(pl.String).str.zfill(2), "minute", pl.col("second").fill_null(":00"), zone
    )
    return pl.when(hour.is_null()).then(date).when(hour < 24).then(date + time)
