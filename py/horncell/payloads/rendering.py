"""Data as the text that an upstream tool is given in place of a ref."""

from __future__ import annotations

import csv
import io
import re
from typing import Any

import msgspec

from horncell.payloads.payload import Payload
from horncell.readers.records import plain, values_of

# What a spreadsheet would evaluate. A signed number or a phone number is not that.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d\s().,-]*(?:[eE][+-]?\d+)?%?\Z|Infinity\Z))")


def as_json(payload: Payload) -> str:
    return msgspec.json.encode(plain(payload.value) if payload.rows is None else payload.json()).decode()


def as_csv(payload: Payload, keep_formulas: bool) -> tuple[str, int]:
    """The table with a header row, and how many cells got an apostrophe so as not to run as formulas."""
    escaped = 0

    def cell(value: Any) -> Any:
        nonlocal escaped
        if type(value) is not str:
            return msgspec.json.encode(value).decode() if isinstance(value, bool | dict | list) else value
        if keep_formulas or not _FORMULA.match(value):
            return value
        escaped += 1
        return f"'{value}"

    frame = payload.table()
    columns = [values_of(c) if c.dtype.is_numeric() else map(cell, values_of(c)) for c in frame]
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(cell, frame.columns))
    writer.writerows(zip(*columns, strict=True))
    return out.getvalue(), escaped
