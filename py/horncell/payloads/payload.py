"""A result, in every form in which it can be read."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from horncell.errors import invalid
from horncell.lazy import pl
from horncell.payloads.paths import headings_of, is_empty_page, is_records, tables_in
from horncell.readers.records import FEW_ROWS, frame_of, picked, records_of, stacked, values_of

Classes = frozenset[tuple[str, str]]  # Pairs of a place, `records` or `text`, and a class of sensitive value.


class Payload(msgspec.Struct, eq=False):
    """It is not edited once a tool has returned it, so that what is worked out from it can be kept."""

    rows: pl.DataFrame | None = None
    value: Any = UNSET  # A JSON value. Beside `rows`, the same records as their source wrote them.
    text: str | None = None  # Beside `rows` or `value`, the text that they were read from.
    result: dict[str, Any] | None = None  # An upstream's MCP `CallToolResult`, as it came.
    partial: bool = False  # Known to be incomplete.
    extra: dict[str, Any] = {}  # Small fields sent beside the data or its shape.
    blocks: Sequence[dict[str, Any]] = ()  # Images and other MCP content blocks that are not text.
    rows_key: str = "records"  # What a reply calls the rows, when it has them all. "" leaves them out.
    lists: dict[str, str | list[str]] = {}  # By key, the columns of `rows` that a reply gives as lists too.
    verbatim: bool = False  # A file to be shown as its text, whatever that parses as.
    integration: str = ""  # The upstream that it came from, which may be sent its redacted values again.
    screened: Classes = frozenset()  # What it has been searched for.
    redacted: dict[str, list[str]] = {}  # The fields with placeholders, by class.
    restored: dict[str, str] = {}  # Placeholders, by the real values sent upstream.
    ref: str = ""  # The ref that it was loaded from.
    under: str = ""  # The key under which a reply puts the value, which a ref holds bare.
    memo: dict[Any, Any] = {}  # Its size, table, digest and the like.

    @property
    def is_text(self) -> bool:
        return self.rows is None and self.value is UNSET

    @property
    def is_table(self) -> bool:
        """Whether it is rows and nothing else, as opposed to an object with rows somewhere inside."""
        return self.rows is not None or is_records(self.value)

    @property
    def size(self) -> int:
        """About how many bytes it takes as JSON or text."""
        size: int | None = self.memo.get("size")
        if size is None:
            if self.rows is not None:
                keys = sum(len(name) + 4 for name in self.rows.columns)
                size = int(self.rows.estimated_size()) + keys * self.rows.height
            elif self.text is not None and self.value is UNSET:
                size = len(self.text)
            else:
                size = len(msgspec.json.encode(self.json()))
            self.memo["size"] = size
        return size

    def measured(self) -> Payload:
        """Itself, with its size worked out now, for a thread to spare the event loop that."""
        self.memo["size"] = self.size
        return self

    def table(self) -> pl.DataFrame:
        """The rows. Those of an object are its longest array of records, or else the object itself."""
        if self.rows is not None:
            return self.rows
        if "table" not in self.memo:
            self.memo["table"] = frame_of(self.records())
        return self.memo["table"]  # type: ignore[no-any-return]

    def records(self) -> list[dict[str, Any]]:
        """The rows of `table`, as JSON. A list of plain values is a column called `value`."""
        data = self.json()
        if isinstance(data, dict):
            if is_empty_page(data):
                return []
            keys, rows = next(iter(tables_in(data)), ((), [data]))
            names = headings_of(data, keys) if type(rows[0]) is list else None
            return [dict(zip(names, row, strict=True)) for row in rows] if names else rows
        if isinstance(data, list):
            return data if is_records(data) else [{"value": item} for item in data]
        if self.is_text:
            raise invalid(
                "The data is text that is not JSON, CSV or a Python literal, so it has no rows. "
                "text.lines and text.search read text."
            )
        raise invalid(f"The data is the single value {str(data)[:60]!r}, so it has no rows.")

    def chosen(self, rows: pl.Series | slice) -> Payload:
        """The rows of `table` at these places, or where this mask holds. JSON records stay as they were."""
        frame = self.table()
        if isinstance(rows, slice):  # Gathered, since a view would keep all of the table in memory.
            rows = pl.int_range(*rows.indices(frame.height), eager=True)
        masked, few = rows.dtype == pl.Boolean, frame.height <= FEW_ROWS
        kept: Any = UNSET
        if self.value is not UNSET and (few or any(c.has_nulls() or c.dtype == pl.Float64 for c in frame)):
            kept = picked(self.records(), rows)
            if few and kept and len(kept[0]) == frame.width:  # They name every column, so need no frame.
                return Payload(value=kept)
        if masked and few:
            return Payload(stacked([column.filter(rows) for column in frame], int(rows.sum())), kept)
        return Payload(frame.filter(rows) if masked else frame[rows], kept)

    def listed(self, key: str) -> list[Any]:
        """One of its `lists`: a column's values, or for several columns a list for each row."""
        names, rows = self.lists[key], self.table()
        return values_of(rows[names]) if isinstance(names, str) else [*map(list, rows[names].iter_rows())]

    def json(self) -> Any:
        """The data as a JSON value. Text that is not data is a string."""
        if self.value is not UNSET:
            return self.value
        return self.text if self.rows is None else records_of(self.rows)

    def noting(self, **changes: Any) -> Payload:
        """The same data, and what was worked out from it, with other fields changed."""
        return replace(self if type(self) is Payload else Payload(*plain_fields(self)), **changes)

    def changed(self, **changes: Any) -> Payload:
        """Other data, with the same fields but for `changes`."""
        return self.noting(memo={}, **changes)


plain_fields = attrgetter(*Payload.__struct_fields__)
