"""A result as the `records` of a reply, and as an answer that no model wrote."""

from typing import Any

from horncell.call import Json
from horncell.models.asking import compact
from horncell.payloads.outline import abridged
from horncell.payloads.payload import Payload
from horncell.payloads.rendering import written
from horncell.readers.records import plain
from horncell.turns.digests import has_rows

RECORD_BYTES = 48_000  # Of a reply's records, unless the caller says how many it wants.
TABLE_ROWS = 20
TEXT_LETTERS = 20_000
CELL_BYTES = 400


def records(data: Payload, most: int | None) -> Json:
    """`records`; if they are not all, also `truncated`."""
    if data.is_text:
        return {"records": []}
    if not (has_rows(data) or isinstance(data.value, list)):
        value = plain(data.value)
        return {"records": [value if isinstance(value, dict) else {"value": value}], "record_count": 1}
    count = len(data.records() if data.rows is None else data.rows)
    most = max(1, RECORD_BYTES * count // max(data.size, 1)) if most is None else most
    some = data.records()[:most] if data.rows is None else Payload(rows=data.rows.head(most)).records()
    return {"records": plain(some), "record_count": count} | ({"truncated": True} if count > most else {})


def template(reading: str, data: Payload) -> str:
    """The reading, and then the value, the one record or a table."""
    lead = reading.rstrip(".")
    if data.is_text:
        text = data.text or ""
        more = f"\n\nThat is the first {TEXT_LETTERS:,} of {len(text):,} characters." * (
            len(text) > TEXT_LETTERS
        )
        return f"{lead}:\n\n{text[:TEXT_LETTERS]}{more}"
    shown = records(data, TABLE_ROWS)
    rows, count = shown["records"], shown["record_count"]
    if not rows:
        return f"{lead}: there are no rows."
    if count == 1:
        named = len(rows[0]) > 1
        return f"{lead}: " + ", ".join(f"{key} = " * named + _cell(value) for key, value in rows[0].items())
    more = f"\n\nThose are the first {TABLE_ROWS} rows." * (count > TABLE_ROWS)
    return f"{lead}: {count:,} rows.\n\n{written(Payload(value=rows), 'markdown').rstrip()}{more}"


def _cell(value: Any) -> str:
    return (
        value if isinstance(value, str) else "none" if value is None else compact(abridged(value, CELL_BYTES))
    )
