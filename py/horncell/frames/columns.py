"""Finding a column by name or dotted path, and reading it as the kind of value that a job needs."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Literal

import msgspec

from horncell.errors import HorncellError, did_you_mean, invalid
from horncell.lazy import pl
from horncell.readers.records import all_finite, check_width, member, stacked, values_of

Kind = Literal["number", "text", "boolean", "date", "null"]
NAMES_SHOWN = 30
FLOAT_DIGITS = 15
_KINDS: dict[str, Kind] = {  # By the names of the types that `scalars` gives.
    **dict.fromkeys(("Int64", "Int128", "Float64"), "number"),
    **dict.fromkeys(("Date", "Datetime"), "date"),
    "String": "text",
    "Boolean": "boolean",
    "Null": "null",
}


def unknown(what: str, name: str, names: Iterable[str]) -> HorncellError:
    """The error for a mistaken column, op or function."""
    known = list(names)
    listed = ", ".join(known[:NAMES_SHOWN]) + (", ..." if len(known) > NAMES_SHOWN else "")
    return invalid(
        f"There is no {what} {name[:200]!r}.{did_you_mean(name, known)} Choose from: {listed or 'none'}."
    )


def bad_cell(values: pl.Series, bad: pl.Series, problem: str) -> HorncellError:
    """The error for the first cell where `bad` holds. A series without a name is a constant."""
    row = bad.arg_true()[0]
    shown = repr(values_of(values.slice(row, 1))[0])[:80]
    if not values.name:
        return invalid(f"The value {shown} {problem}")
    return invalid(f"Column {values.name!r} has {shown} in row {row + 1}, which {problem}")


def column(frame: pl.DataFrame, path: str) -> pl.Series:
    """The column named `path`, or else what `a.b`, `a.0` or `a[0]` reaches inside one."""
    if path.startswith("^") and path.endswith("$"):  # Polars would take it for a pattern.
        raise invalid(f"{path[:200]!r} reads as a pattern. Use frame.select's `rename` on that column first.")
    found: pl.Series | None = frame.get_column(path, default=None)
    if found is not None:
        return found
    if frame.shape == (0, 0):  # An empty list of records says nothing of its columns.
        return pl.Series(path, [], pl.Null)
    steps = re.sub(r"\[(-?\d+)\]", r".\1", path).split(".")
    for cut in range(len(steps) - 1, 0, -1):
        if (found := frame.get_column(".".join(steps[:cut]), default=None)) is not None:
            for step in steps[cut:]:
                found = _inside(found, step)
            return found.alias(path)
    raise unknown("column", path, frame.columns)


def _inside(values: pl.Series, step: str) -> pl.Series:
    found = member(values, step)
    if found.dtype != pl.Null or values.null_count() == len(values):
        return found
    cells = values_of(values)
    if re.fullmatch(r"-?\d{1,9}", step) and any(isinstance(cell, list) for cell in cells):
        return member(values, int(step))
    keys = dict.fromkeys(key for cell in cells if isinstance(cell, dict) for key in cell)
    if not keys and any(isinstance(cell, list) for cell in cells):
        raise invalid(f"Column {values.name!r} holds lists. frame.explode gives one row for each item.")
    if step not in keys:
        raise unknown(f"field in {values.name!r} named", step, keys)
    return found


def table(columns: Iterable[pl.Series], height: int = 0) -> pl.DataFrame:
    """A frame of these columns, whose names must differ; `height` counts only when there are none."""
    named: dict[str, pl.Series] = {}
    for values in columns:
        if values.name in named:
            raise invalid(f"Two result columns would be named {values.name!r}. Give one another name (`as`).")
        named[values.name] = values
        check_width(len(named))
    return stacked([*named.values()], height)


def numbered(columns: Iterable[pl.Series], prefix: str = "k") -> pl.DataFrame:
    """A frame of these columns under names that are safe to give to Polars: k0, k1 and so on."""
    return stacked([values.alias(f"{prefix}{place}") for place, values in enumerate(columns)])


def stretch(values: pl.Series, height: int) -> pl.Series:
    """A constant, held as one cell, repeated down a column."""
    return values if len(values) == height else values.new_from_index(0, height)


def only(values: pl.Series, rows: pl.Series | None) -> pl.Series:
    """`values`, with null outside `rows`."""
    if rows is None or (len(rows) in (1, len(values)) and rows.all(ignore_nulls=False)):
        return values
    return values.zip_with(rows, values.clear(1))


def definite(held: pl.Series) -> pl.Series:
    """Booleans, with false for null."""
    return held.fill_null(False) if held.has_nulls() else held


def identity(values: pl.Series) -> pl.Series:
    """A column whose cells are equal when their values are: the order of an object's keys is left out."""
    if values.dtype != pl.Binary or not values.alias("").bin.contains(b"{").any():
        return values
    encode = msgspec.json.Encoder(order="sorted").encode
    return pl.Series(values.name, [None if v is None else encode(v) for v in values_of(values)], pl.Binary)


def scalars(values: pl.Series) -> pl.Series:
    """A column in one of the few types that `kind_of` knows. A column of mixed JSON values becomes text."""
    dtype = values.dtype
    if type(dtype).__name__ in _KINDS:
        return values
    if dtype.is_integer():
        return values.cast(pl.Int128 if dtype == pl.UInt64 else pl.Int64)
    if dtype.is_numeric():  # Through text, so that a 32-bit 0.1 stays 0.1.
        return values.cast(pl.String).cast(pl.Float64) if dtype.is_float() else numbers(values.cast(str))
    if dtype == pl.Binary:
        written = identity(values).cast(pl.String)
        quoted = definite(written.str.starts_with('"'))
        return only(written, quoted).str.json_decode(pl.String).zip_with(quoted, written)
    return pl.Series(values.name, [None if v is None else str(v) for v in values_of(values)], pl.String)


def kind_of(values: pl.Series) -> Kind:
    """The kind of a column that `scalars` returned."""
    return _KINDS[type(values.dtype).__name__]


def texts(values: pl.Series) -> pl.Series:
    """Any column as text, as a reply would show it; whole numbers have no `.0`."""
    values = scalars(values)
    if kind_of(values) == "date":
        return pl.Series(values.name, values_of(values), pl.String)
    written = values.cast(pl.String)
    return written.str.strip_suffix(".0") if values.dtype == pl.Float64 else written


def trimmed(text: pl.Series) -> pl.Series:
    """Text without the space around it; blank text is null."""
    text = text.str.strip_chars()
    return only(text, text != "")


def read_numbers(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Text as numbers, and where it is neither a number nor blank. Whole numbers stay exact."""
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return whole, text.is_null() & False
    text = trimmed(text)
    found = text.cast(pl.Float64, strict=False)
    found = only(found, found.is_finite())
    if found.null_count() < len(found) and (found == found.floor()).all():
        whole = text.cast(pl.Int128, strict=False)
        if whole.null_count() == found.null_count():
            found = narrow(whole)
    return found, found.is_null() & text.is_not_null()


def numbers(values: pl.Series, purpose: str = "") -> pl.Series:
    """A column as Int64, Int128 or Float64. Text that is no number is an error, never a null."""
    values = scalars(values)
    kind = kind_of(values)
    if kind == "number":
        return values
    if kind in ("boolean", "null"):
        return values.cast(pl.Int64)
    found, bad = read_numbers(texts(values))
    if bad.any():
        advice = (
            " Filter such rows out first, or clean the column with a computed one." if values.name else ""
        )
        raise bad_cell(values, bad, f"is not a number{purpose}.{advice}")
    return found


def long_decimals(values: pl.Series) -> pl.Series | None:
    """A column as decimals, if it has fractions and more digits than a float keeps."""
    if values.dtype in (pl.String, pl.Binary):
        text = scalars(values)
        if not (text.str.len_bytes() > FLOAT_DIGITS).any():
            return None
        text = trimmed(text)
        if not text.str.contains(r"^[+-]?[0-9]{1,28}(\.[0-9]{1,9})?$").all():
            return None
        values = text.cast(pl.Decimal(38, magnitude(text.str.extract(r"\.(.*)").str.len_bytes())))  # type: ignore[arg-type]
    long = isinstance(values.dtype, pl.Decimal) and values.dtype.scale
    return values if long and magnitude(values.to_physical()) >= 10**FLOAT_DIGITS else None


def finite(values: pl.Series) -> pl.Series:
    """`values`, unless they hold NaN or an infinity."""
    if values.dtype == pl.Float64 and not all_finite(values):
        raise bad_cell(values, ~values.is_finite(), "is not a finite number. Filter such rows out first.")
    return values


def without_nan(values: pl.Series) -> pl.Series:
    """NaN as null: Polars would rank it above every number."""
    return values.fill_nan(None) if values.dtype == pl.Float64 and math.isnan(values.sum()) else values


def magnitude(values: pl.Series) -> int | float:
    """The largest absolute value in a column of numbers."""
    low, high = values.min(), values.max()
    return max(-low, high) if isinstance(low, int | float) and isinstance(high, int | float) else 0


def narrow(whole: pl.Series) -> pl.Series:
    """Whole numbers in 64 bits where they fit."""
    return whole.cast(pl.Int64) if whole.dtype == pl.Int128 and magnitude(whole) < 2**63 else whole
