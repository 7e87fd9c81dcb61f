"""What a payload looks like, in a bounded number of bytes however large or wide it is."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any

import msgspec

from horncell.call import Json
from horncell.lazy import pl
from horncell.payloads.paths import arrays_in, is_records, spelled, tables_in
from horncell.payloads.payload import Payload
from horncell.readers.records import records_of

PREVIEW_ROWS = 3
PREVIEW_BYTES = 800  # For each row.
SCHEMA_BYTES = 4_000
TEXT_PREVIEW = 600
ARRAYS = 12
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.{0,20})?")
_ABRIDGEMENTS = ((400, 30, 4), (120, 30, 3), (80, 20, 2), (40, 12, 1), (20, 6, 1))  # Text, keys, depth.


def abridged(value: Any, budget: int) -> Any:
    """`value`, with as little left out as makes it fit about `budget` bytes. An ellipsis marks each cut."""
    if len(msgspec.json.encode(value)) <= min(budget, _ABRIDGEMENTS[0][0]):
        return value
    for letters, keys, depth in _ABRIDGEMENTS:
        short = _cut(value, letters, keys, depth, [budget])
        if len(msgspec.json.encode(short)) <= budget:
            break
    return short


def _cut(value: Any, letters: int, keys: int, depth: int, allowance: list[int]) -> Any:
    allowance[0] -= 1
    if isinstance(value, str):
        return value if len(value) <= letters else f"{value[:letters]}…"
    if not isinstance(value, dict | list) or not value:
        return value
    if not depth or allowance[0] < 0:
        return f"…{len(value)} {'keys' if isinstance(value, dict) else 'items'}"
    if isinstance(value, list):
        shown = [_cut(item, letters, keys, depth - 1, allowance) for item in value[: keys // 3]]
        return shown if len(shown) == len(value) else [*shown, f"…{len(value) - len(shown)} more"]
    kept = {k[:100]: _cut(v, letters, keys, depth - 1, allowance) for k, v in islice(value.items(), keys)}
    return kept if len(kept) == len(value) else kept | {"…": f"{len(value) - len(kept)} more keys"}


def summary(payload: Payload) -> Json:
    """The type and extent, which take no parsing to tell."""
    if payload.is_text:
        return {"type": "text", "size": payload.size}
    if payload.rows is not None:
        return {"type": "records", "record_count": payload.rows.height, "size": payload.size}
    if isinstance(payload.value, list):
        kind = "records" if is_records(payload.value) else "list"
        return {"type": kind, "record_count": len(payload.value), "size": payload.size}
    return {"type": "object" if isinstance(payload.value, dict) else "value", "size": payload.size}


def outline(payload: Payload, rows: int = PREVIEW_ROWS) -> Json:
    """Always a `preview` with its note, and `record_count` and `schema` where the data is mostly rows."""
    data: Any = payload.text if payload.is_text else payload.value
    if isinstance(data, str):
        return {
            "line_count": data.count("\n") + (not data.endswith("\n") and bool(data)),
            "characters": len(data),
            "preview": data[:TEXT_PREVIEW],
            "preview_note": "The preview is partial: only the start of the text.",
        }
    if payload.rows is not None or isinstance(data, list):
        return _table(payload.table(), rows)
    arrays = arrays_in(data) if isinstance(data, dict) else []
    listed = {"arrays": [_array(keys, items) for keys, items in arrays[:ARRAYS]]} if arrays else {}
    tables = tables_in(data) if arrays else []
    if tables and 2 * len(msgspec.json.encode([items for _, items in tables])) >= payload.size:
        keys = tables[0][0]
        beside = {"other_fields": abridged(rest, PREVIEW_BYTES)} if (rest := _without(data, tables)) else {}
        return (
            _table(payload.table(), rows) | {"path": spelled(keys)} | (listed if arrays[1:] else {}) | beside
        )
    return listed | {
        "preview": abridged(data, rows * PREVIEW_BYTES),
        "preview_note": "The preview is partial: … marks what is left out.",
    }


def _array(keys: tuple[str, ...], items: list[Any]) -> Json:
    return {"path": spelled([key[:200] for key in keys]), "count": len(items)}


def _without(wrapper: Json, arrays: list[tuple[tuple[str, ...], list[Any]]]) -> Json:
    """The fields of a wrapper that are not its arrays."""
    rest = dict(wrapper)
    for key in {keys[0] for keys, _ in arrays}:
        inner = [(keys[1:], items) for keys, items in arrays if keys[0] == key and keys[1:]]
        rest[key] = _without(rest[key], inner) if inner else {}
        if not rest[key]:
            del rest[key]
    return rest


def _table(frame: pl.DataFrame, rows: int) -> Json:
    fields, spent = [], 0
    for name in frame.columns:
        if (spent := spent + min(len(name), 200) + 28) > SCHEMA_BYTES:
            break
        fields.append({"name": name[:200], "type": _type(frame.get_column(name))})
    omitted = frame.width - len(fields)
    hint = {"fields_omitted": omitted, "note": "data.keys lists every field."} if omitted else {}
    preview = [abridged(row, PREVIEW_BYTES) for row in records_of(frame.head(rows))]
    return {
        "record_count": frame.height,
        "schema": {"fields": fields, **hint},
        "preview": preview,
        "preview_note": f"{len(preview)} of {frame.height} records shown; "
        "the preview is partial and must not be aggregated",
    }


def _type(column: pl.Series) -> str:
    kind = column.dtype
    if kind == pl.String:
        rows = range(0, len(column), len(column) // 20 + 1)  # Taken one by one, they need no query.
        dates = [_DATE.fullmatch(text) for text in map(column.__getitem__, rows) if text is not None]
        return "string" if not dates or not all(dates) else "datetime" if dates[0] and dates[0][1] else "date"
    if kind.is_numeric():
        return "integer" if kind.is_integer() else "number"
    if kind == pl.Binary or kind.is_nested():
        return "json"
    return "string" if kind in (pl.Categorical, pl.Enum) else kind.base_type().__name__.lower()
