"""Dates and times, held as such or as ISO 8601 text, and the calendar periods that they fall in."""

from __future__ import annotations

import re

from horncell.errors import invalid
from horncell.frames.columns import bad_cell, kind_of, only, scalars, texts, trimmed, unknown
from horncell.lazy import pl

BUCKETS = ("day", "week", "month", "quarter", "year")
_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d([T ]\d\d:|\s*$)")
_LOCAL = ("%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d")
_ZONED = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M%#z")


def looks_dated(text: pl.Series) -> bool:
    """Whether the first cell that holds anything is an ISO date."""
    row = (text != "").arg_max()
    return row is not None and bool(_DATE.match(text[row] or ""))


def read_dates(text: pl.Series, zone: str = "UTC") -> tuple[pl.Series, pl.Series]:
    """Text as dates, or as times on the clocks of `zone`; and where it is neither that nor blank."""
    text = trimmed(text)
    iso = only(text, text.str.contains(r"^\d{4}-\d\d-\d\d"))  # Polars would take 01-02-03 for the year 1.
    if (iso.str.len_bytes() == len("2000-01-01")).all():
        found = iso.str.to_date("%Y-%m-%d", strict=False)
    else:
        iso = iso.str.replace(" ", "T", literal=True) if iso.str.contains(" ", literal=True).any() else iso
        zoned = iso.str.contains(r"T.*[Zz+-]")
        found = _first_fit(only(iso, ~zoned), _LOCAL)
        if zoned.any():
            found = found.zip_with(~zoned, _on_clocks(_first_fit(only(iso, zoned), _ZONED), zone))
    return found, found.is_null() & text.is_not_null()


def _first_fit(text: pl.Series, formats: tuple[str, ...]) -> pl.Series:
    found = text.str.to_datetime(formats[0], time_unit="us", strict=False, cache=False)
    missed = found.is_null() & text.is_not_null()
    if len(formats) > 1 and missed.any():
        return _first_fit(only(text, missed), formats[1:]).zip_with(missed, found)
    return found


def _on_clocks(times: pl.Series, zone: str) -> pl.Series:
    try:
        return times.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    except pl.exceptions.PolarsError as error:
        raise invalid(f"{zone[:80]!r} is not a time zone. Give one such as 'America/New_York'.") from error


def dates(values: pl.Series, zone: str = "UTC", purpose: str = "") -> pl.Series:
    """A column as Date or as Datetime without a zone. Times with an offset are read on `zone`'s clocks."""
    values = scalars(values)
    if isinstance(values.dtype, pl.Datetime):
        return (_on_clocks(values, zone) if values.dtype.time_zone else values).dt.cast_time_unit("us")
    if kind_of(values) == "date":
        return values
    found, bad = read_dates(texts(values), zone)
    if bad.any():
        raise bad_cell(values, bad, f"is not a date like 2024-01-31 or 2024-01-31T09:30:00Z{purpose}.")
    return found


def bucket(values: pl.Series, unit: str, zone: str = "UTC") -> pl.Series:
    """Each date's period: 2024-01-31, its week's Monday 2024-01-29, 2024-01, 2024-Q1 or the number 2024."""
    if unit not in BUCKETS:
        raise unknown("bucket", unit, BUCKETS)
    days = dates(values, zone).cast(pl.Date)
    if unit == "year":
        return days.dt.year().cast(pl.Int64)
    distinct = days.drop_nulls().unique()  # Writing a date is slow, so each is written once.
    if unit == "quarter":
        labels = distinct.dt.to_string("%Y-Q") + distinct.dt.quarter().cast(pl.String)
    else:
        starts = distinct.dt.truncate("1w") if unit == "week" else distinct
        labels = starts.dt.to_string("%Y-%m" if unit == "month" else "%Y-%m-%d")
    return days.replace_strict(distinct, labels, default=None, return_dtype=pl.String)
