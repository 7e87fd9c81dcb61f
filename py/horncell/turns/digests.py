"""What a model and the gate see of a result: all of a small one, and never a row of a large one."""

from __future__ import annotations

import re

from horncell.call import Json
from horncell.lazy import pl
from horncell.models.asking import compact
from horncell.payloads.outline import abridged, outline
from horncell.payloads.paths import is_empty_page, tables_in
from horncell.payloads.payload import Payload
from horncell.readers.records import plain

MOST_COLUMNS = 60
FEW_VALUES = 12  # A column of text with no more has them all listed.
LONGEST_VALUE = 60


def has_rows(data: Payload) -> bool:
    """Whether it is records, or an object around some that has no identity of its own."""
    if not isinstance(value := data.value, dict):
        return data.is_table
    return value.keys().isdisjoint(("id", "Id", "ID", "name")) and bool(
        tables_in(value) or is_empty_page(value)
    )


def digest(data: Payload, goal: str, room: int) -> Json:
    """`data` is the result itself if that fits `room` bytes, and else at most its start. Rows have a
    `count` and `columns`. A column lists `all` its `values`, or those of them that occur in `goal`.
    """
    whole = data.size <= room
    seen: Json = {"whole": whole, "partial": data.partial}
    if has_rows(data):
        frame = data.table()
        fields = outline(Payload(rows=frame), 0)["schema"]["fields"][:MOST_COLUMNS]
        known = [field for field in fields if field["name"] in frame.columns]
        seen |= {"count": frame.height, "columns": [f | _spread(frame[f["name"]], f, goal) for f in known]}
    if whole:
        return seen | {"data": plain(data.json())}
    if "columns" in seen:
        return seen
    value = data.json()
    return seen | {"data": value[:room] if isinstance(value, str) else plain(abridged(value, room))}


def _spread(column: pl.Series, field: Json, goal: str) -> Json:
    if field["type"] in ("integer", "number", "date", "datetime"):
        return {"min": plain(column.min()), "max": plain(column.max())}
    if column.dtype != pl.String:
        return {}
    values = column.drop_nulls().unique()
    short = values.filter(values.str.len_chars().is_between(1, LONGEST_VALUE))
    if len(short) == len(values) <= FEW_VALUES:
        return {"values": short.sort().to_list(), "all": True}
    said = goal.lower()
    inside = pl.select(pl.lit(said).str.contains(pl.lit(short.str.to_lowercase()), literal=True)).to_series()
    named = [
        v for v in short.filter(inside).sort() if re.search(rf"(?<!\w){re.escape(v.lower())}(?!\w)", said)
    ]
    return {"values": named[:FEW_VALUES], "all": False}


def described(seen: Json) -> str:
    """The rows' count and columns, in words."""
    return f"{seen['count']} rows. Columns: {'; '.join(map(_column, seen['columns']))}"


def shown(seen: Json) -> str:
    """A digest in words."""
    warning = "INCOMPLETE, so it supports no answer. " if seen["partial"] else ""
    if "data" not in seen:
        return warning + described(seen)
    return warning + ("" if seen["whole"] else "Only the start: ") + compact(seen["data"])


def _column(column: Json) -> str:
    if "min" in column:
        return f"{column['name']} ({column['type']}, {column['min']} to {column['max']})"
    if column.get("values"):
        return f"{column['name']} ({'one of' if column['all'] else 'such as'} {compact(column['values'])})"
    return f"{column['name']} ({column['type']})"
