"""Numbers as people write them: 1,234.50, 1.234,50 €, (12), 12-, 7.5%."""

from __future__ import annotations

import re
from dataclasses import dataclass

from horncell.lazy import pl
from horncell.readers.cards import is_card
from horncell.readers.grid import EXACT_POINT
from horncell.readers.records import EXACT_FLOAT, column_of

_MONEY = (
    r"(?:US|CA?|AU?|NZ|HK|R|S|MX)?\$|[€£¥₹₩₽₺₪₫฿]|kr\.?|zł|Kč"
    r"|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR"
)
_MEASURE = r"[mk]?g|[kcm]?m|m?s|min|h|m?l|lbs?|oz|ft|mi|k?Wh?|[kKMGT]B|Hz|V|°[CF]|days|pcs"
UNIT = f"{_MONEY}|%|{_MEASURE}"
_WRITTEN = (
    rf"^(?<a>[-+(]?) ?(?<before>{_MONEY})? ?(?<b>[-+(]?)"
    rf"(?<digits>[.,]?[0-9](?:[0-9.,' {EXACT_POINT}]*[0-9])?)(?<power>[eE][-+]?[0-9]{{1,3}})?"
    rf"(?<c>[-)]?)(?<after> ?(?:{_MONEY}|%)| (?:{_MEASURE}))?(?<d>\)?)$"
)
_WHOLE = r"^(?:0|-?[1-9][0-9]{0,11})$"
_PLAIN = rf"^-?(?:0|[1-9][0-9]{{0,11}})(?:[.{EXACT_POINT}][0-9]+)?(?:[eE][-+][0-9]{{1,2}})?$"
_EITHER = r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_INFINITE = r"(?i)^[-+]?inf(?:inity)?$"
_CODE = r"^0[0-9][0-9 ]*$|^\+[0-9][0-9 ]{7,}$"  # A leading zero, or a telephone number.
_DOTTED = r"^[0-9]+(?:[.,][0-9]+){2,}$"  # A version, an address or a list, if it is no number.
_CODE_NAME = re.compile(
    r"(?i)(?:^|[\W_]|(?-i:(?<=[a-z])(?=[A-Z])))"
    r"(?:id|no|number|code|sku|ip|ssn|sin|tel|fax|pan|cc|iban|imei|zip|(?:tele)?phone|mobile|card|account)$"
)
_VERSION_NAME = re.compile(r"(?i)(?:^|[\W_])version$")


@dataclass(slots=True)
class Numbers:
    """The distinct cells of a column, taken apart. Each series has an item for each cell."""

    digits: pl.Series  # With their points and commas; null where the cell is no number.
    marks: dict[str, int]  # The decimal marks that the column proves, each with a cell that does.
    doubt: int | None = None  # A cell like 1,234, which has a different value under each mark.
    negative: pl.Series | None = None  # None if `digits` are plain, and have their own sign and power.
    power: pl.Series | None = None
    unit: str = ""

    def looks_grouped(self) -> bool:
        """Like 950 beside 12.500, which no one format for fractions writes, or like an amount of money."""
        mixed = self.digits.str.contains(r"\...0$").any() and self.digits.str.contains(r"^-?[1-9]\d*$").any()
        return mixed or bool(re.fullmatch(_MONEY, self.unit))

    def are_large(self) -> bool:
        """Whether most cells are whole numbers and none under 1,000, so that 45,000 is hardly 45."""
        whole = self.digits.cast(pl.Int64, strict=False)
        return whole.count() * 2 > self.digits.count() and (whole.abs() >= 1000).all()

    def values(self, mark: str) -> pl.Series:
        """The numbers under one decimal mark, in a type that holds them; null for the other cells."""
        text = self.digits
        if self.negative is not None or mark == ",":
            fits = text.str.contains(_grammar(mark))
            bare = text.str.replace_all(f"[' {'.' if mark == ',' else ','}]", "").str.replace(",", ".")
            sign = pl.lit("") if self.negative is None else pl.when(self.negative).then(pl.lit("-"))
            parts = pl.concat_str(sign, bare, pl.lit(self.power, pl.String), ignore_nulls=True)
            text = pl.select(pl.when(fits).then(parts)).to_series()
        whole = text.cast(pl.Int64, strict=False)
        if whole.null_count() == text.null_count():
            return whole
        text = text.str.replace(EXACT_POINT, ".", literal=True)
        floats = text.cast(pl.Float64, strict=False)
        if (floats.abs() < EXACT_FLOAT).all():
            return floats
        return column_of("", [t and (int(t) if t.lstrip("-").isdigit() else float(t)) for t in text])


def find_numbers(name: str, cells: pl.Series) -> Numbers | None:
    """None for a column of identifiers, or one without any number."""
    if cells.str.contains(_WHOLE).all():
        return Numbers(cells, {})
    if _VERSION_NAME.search(name) or not cells.str.contains(r"^.{0,6}\d").any():
        return None
    if cells.str.contains(_PLAIN).all() and not cells.str.contains("[eE]").any():
        return _weighed(Numbers(cells, {}))
    if cells.str.contains(_CODE).any() or _are_cards(cells):
        return None
    if _CODE_NAME.search(name) and cells.str.contains(r"^[0-9]{12,}$|[^0-9.,]|\..*\.").any():
        return None
    tidy = cells.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    parts = tidy.str.extract_groups(_WRITTEN).struct.unnest()
    found = parts.select(
        "digits",
        "power",
        sign=pl.concat_str("a", "b", "c", "d"),
        unit=pl.concat_str("before", "after", ignore_nulls=True).str.strip_chars(),
    )
    valid = (
        found["sign"].is_in(["", "+", "-", "()"])
        & found["digits"].str.contains(f"{_grammar('.')}|{_grammar(',')}")
        & (found["digits"].str.len_bytes() < 100)
        & (found["power"].str.slice(1).cast(pl.Int64, strict=False).abs().fill_null(0) < 200)
    ).fill_null(False)
    if (~valid & cells.str.contains(_DOTTED)).any():
        return None
    units = set(found["unit"].filter(valid))
    unit = max(units, default="")
    if len(units - {""}) > 1 or (len(units) > 1 and not re.fullmatch(_MONEY, unit)):
        valid, unit = valid & (found["unit"] == ""), ""  # Unlike things are never added up.
    infinite = cells.str.contains(_INFINITE)
    digits = pl.select(pl.when(valid).then(found["digits"]).when(infinite).then(pl.lit("inf"))).to_series()
    if not valid.any():
        return None
    negative = found["sign"].is_in(["-", "()"]) | (infinite & cells.str.starts_with("-"))
    return _weighed(Numbers(digits, {}, None, negative, found["power"], unit))


def _grammar(mark: str) -> str:
    """Digits in threes (or in twos before the last three, as in India), and a fraction."""
    group = r"[' ,]" if mark == "." else r"[' .]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    whole += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return rf"^-?(?:{whole})(?:[{mark}{EXACT_POINT}][0-9]+)?$|^inf$"


def _weighed(numbers: Numbers) -> Numbers:
    digits = numbers.digits
    point, comma = (digits.str.contains(_grammar(mark)) for mark in ".,")
    for mark, proof in ((".", point & ~comma), (",", comma & ~point)):
        if proof.any():
            numbers.marks[mark] = proof.arg_true()[0]
    if not numbers.marks and (either := digits.str.contains(_EITHER)).any():
        numbers.doubt = either.arg_true()[0]
    return numbers


def _are_cards(cells: pl.Series) -> bool:
    sample = cells.head(50).to_list()
    return sum(map(is_card, sample)) * 2 >= len(sample)
