"""JSON records as a frame, and back.

A column whose values are all text, all booleans or all numbers gets that type, and dates stay the text
that they were. Any other column (objects, lists, a mix of kinds, numbers that no type holds exactly) is a
JSON column: its type is `pl.Binary`, each cell holds the JSON of its value, and null is null. No other
column is ever `pl.Binary`. A key that a record lacks reads as null.
"""

from __future__ import annotations

import contextlib
import decimal
import math
from collections.abc import Sequence
from itertools import chain, compress, repeat
from typing import Any

import msgspec

from horncell.errors import exceeded
from horncell.lazy import pl

EXACT_FLOAT = 2**53  # Every whole number up to this one is a float too.
FEW_ROWS = 200  # Up to here, starting Polars' query engine costs more than the work.
MAX_COLUMNS = 20_000
MAX_ABSENT_CELLS = 20_000_000  # Beyond ten for each value present.


def frame_of(records: Sequence[dict[str, Any]]) -> pl.DataFrame:
    """One row for each record, and one column for each key in the order of first appearance."""
    keys = dict.fromkeys(chain.from_iterable(records))
    check_width(len(keys))
    if len(keys) * len(records) > MAX_ABSENT_CELLS + 11 * sum(map(len, records)):
        raise exceeded(
            "absent_cells",
            f"These {len(records):,} records have {len(keys):,} different keys between them, so as a table "
            f"they would have over {MAX_ABSENT_CELLS:,} empty cells. Read them as JSON instead.",
        )
    return stacked([column_of(key, cells_of(records, key)) for key in keys], len(records))


def stacked(columns: list[pl.Series], height: int = 0) -> pl.DataFrame:
    """A frame of columns that differ in name; `height` counts only when there are none.

    The constructor of `pl.DataFrame` takes several times as long, and renames a column that has no name.
    """
    return columns[0].to_frame().hstack(columns[1:]) if columns else pl.DataFrame(height=height)


def cells_of(records: Sequence[dict[str, Any]], key: str) -> list[Any]:
    """What each record has under `key`, or None."""
    return list(map(dict.get, records, repeat(key)))


def records_of(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows as JSON objects; see `values_of`."""
    if not frame.width:
        return [{} for _ in range(frame.height)]
    rows = zip(*map(values_of, frame.get_columns()), strict=True)
    return list(map(dict, map(zip, repeat(frame.columns), rows)))


def picked(items: Sequence[Any], rows: pl.Series) -> list[Any]:
    """The items at these places, or where this mask holds."""
    picks = rows.to_list()
    return list(compress(items, picks) if rows.dtype == pl.Boolean else map(items.__getitem__, picks))


def check_width(columns: int, most: int = MAX_COLUMNS) -> None:
    if columns > most:
        raise exceeded("columns", f"A table has at most {most:,} columns; this one has {columns:,}.")


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    """JSON values as a column of the type that holds every one of them exactly."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(name, values, pl.String if kinds else pl.Null)
    if kinds == {bool}:
        return pl.Series(name, values, pl.Boolean)
    if kinds == {int}:
        for whole in (pl.Int64, pl.Int128):
            with contextlib.suppress(OverflowError, TypeError):
                return pl.Series(name, values, whole)
    elif kinds == {float} or (
        kinds == {int, float} and all(abs(v) <= EXACT_FLOAT for v in values if type(v) is int)
    ):
        return pl.Series(name, values, pl.Float64)
    encode = msgspec.json.Encoder().encode
    column = pl.Series([None if value is None else encode(value) for value in values], dtype=pl.Binary)
    nulls = column.bin.contains(b"null").arg_true()  # The encoder writes NaN and infinity as null too.
    if _has_infinite([values[row] for row in nulls]):
        return pl.Series(name, [None if value is None else encode(plain(value)) for value in values])
    return column.alias(name)


def values_of(column: pl.Series) -> list[Any]:
    """A column as JSON values. Dates and times are ISO 8601 text; NaN and infinity are as in `plain`."""
    if (kind := column.dtype) == pl.String or kind.is_integer():
        return column.to_list()
    column = column.alias("")  # Polars takes a name like ^a$ for a pattern.
    if kind == pl.Binary:
        cells = b",".join(column.fill_null(b"null").to_list())
        return msgspec.json.decode(b"[%b]" % cells, type=list[Any])
    if isinstance(kind, pl.Datetime):
        zone = {None: "", "UTC": "Z"}.get(kind.time_zone, "%:z")
        return column.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{zone}").to_list()
    if kind.is_temporal():
        return column.dt.to_string("%H:%M:%S%.f" if kind == pl.Time else "iso").to_list()
    if kind.is_nested() or kind.is_decimal() or (kind.is_float() and not all_finite(column)):
        return [plain(value) for value in column.to_list()]
    return column.to_list()


def all_finite(floats: pl.Series) -> bool:
    """A finite sum settles it at a fraction of the cost."""
    return math.isfinite(floats.sum()) or floats.is_finite().all()


def member(column: pl.Series, key: str | int) -> pl.Series:
    """One key of each object in a column, or one item of each list; null where there is none."""

    def pick(value: Any) -> Any:
        if isinstance(key, str):
            return value.get(key) if isinstance(value, dict) else None
        return value[key] if isinstance(value, list) and -len(value) <= key < len(value) else None

    return column_of(str(key), [pick(value) for value in values_of(column)])


def plain(value: Any) -> Any:
    """`value` in JSON's terms.

    What JSON has no number for is text: "NaN", "Infinity", "-Infinity", and a decimal that a float
    would round. Bytes are base64.
    """
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(decimal.Decimal(value))
    if isinstance(value, decimal.Decimal):
        if value == int(value):
            return int(value)
        return float(value) if decimal.Decimal(repr(float(value))) == value else str(value)
    return msgspec.to_builtins(value)


def _has_infinite(value: Any) -> bool:
    pending = [value]
    for item in pending:
        kind = type(item)
        if kind is dict or kind is list:
            pending.extend(item.values() if kind is dict else item)
        elif kind is float and not math.isfinite(item):
            return True
    return False
