"""The data in a block of text from an upstream server, if it is data."""

from __future__ import annotations

import contextlib
import json
import re
from typing import Any

import msgspec

from horncell.payloads.payload import Payload
from horncell.readers import delimited
from horncell.readers.grid import Row, figure_columns, is_label
from horncell.readers.layout import table_of
from horncell.readers.literals import json_of_literal
from horncell.readers.records import check_width
from horncell.readers.settings import Reading

MAX_TITLE_LINES = 3
MAX_TEXT_COLUMNS = 1000

_FENCE = re.compile(
    r"\s{0,20}(`{3,20})(|json|jsonl|ndjson|python|csv|tsv|text)[ \t]*(?=\r?\n)", re.IGNORECASE
)
_OPENING = re.compile(r"""(?=[\[{])[\[(\s]*+(?:\{\s*+["'}]|["'\]\d-]|true|false|null|True|False|None|NaN)""")
_NAME = re.compile(r"(?:[\w #%$€£°/&'.?*+-]|\([\w #%$€£°/*.,-]*\)|\[[\w %$€£°/]*\]|(?<=Unnamed):){1,80}")


def read_text(text: str) -> Payload | None:
    """`rows` and notes for CSV or TSV; `value` for JSON, JSON Lines or a Python literal; otherwise None.

    Raises `HorncellError` for text that is evidently a table but cannot be read in only one way.
    """
    language, text = unfenced(text.removeprefix("\ufeff"))
    if _OPENING.match(text[:400].lstrip()):
        for parse in (json_value, _json_lines, _literal):
            with contextlib.suppress(ValueError, RecursionError):
                return Payload(value=parse(text))
    reading = Reading()
    if language in ("csv", "tsv") or (language in ("", "text") and _is_table(text, reading)):
        grid = delimited.grid_of(text, reading)
        check_width(grid.cells.width, MAX_TEXT_COLUMNS)
        return Payload(rows=table_of(grid, reading), extra=reading.told())
    return None


def unfenced(text: str) -> tuple[str, str]:
    """The language and content of text that is one Markdown code block, with its lines still in place."""
    if (fence := _FENCE.match(text)) and text.find(f"\n{fence[1]}", fence.end()) == len(text.rstrip()) - len(
        fence[1]
    ) - 1:
        return fence[2].lower(), text[fence.end() : text.rindex(fence[1])]
    return "", text


def json_value(text: str) -> Any:
    """JSON, with the NaN and Infinity that Python's own writer puts in it."""
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        if "NaN" not in text and "Infinity" not in text:
            raise
    value = json.loads(text)
    msgspec.json.encode(value)  # Refuses half a surrogate pair, which `json` lets through.
    return value


def _json_lines(text: str) -> list[Any]:
    return [json_value(line) for line in text.split("\n") if line.strip()]


def _literal(text: str) -> Any:
    return json_value(json_of_literal(text))


def _is_table(text: str, reading: Reading) -> bool:
    """Whether the text opens with column names, over rows of the same width."""
    opening = text[:4096].lstrip().splitlines()[: MAX_TITLE_LINES + 2]
    if not any(
        sum(bool(_NAME.fullmatch(c.strip(' "'))) for c in re.split("[,;\t]", s)[:3]) > 1 for s in opening
    ):
        return False
    rows = delimited.first_rows(text, reading, "\t;,")
    at = next((n for n, row in enumerate(rows[: MAX_TITLE_LINES + 1]) if len(row.filled) > 1), None)
    if at is None or not _are_names(rows[at]) or opening[0].startswith(("//", "/*", "#!")):
        return False
    header, body = rows[at], rows[at + 1 :]
    even = [row for row in body if len(row.cells) == len(header.cells)]
    if not even or len(even) < len(body) * 0.6:
        return False
    figures = figure_columns(even)
    if any(is_label(header.cells[column]) for column in figures):
        return len(even) > 1 or not (at or _is_spaced(text, reading))
    # With no figures to go by, it must look like nothing but a table.
    named_again = any(a == b for row in even for a, b in zip(row.cells, header.cells, strict=True) if a)
    regular = (
        not at
        and len(even) >= len(body) * 0.9
        and all(header.cells[1:])
        and len(even) + len(header.cells) > 3
    )
    return regular and not named_again and not _is_spaced(text, reading)


def _are_names(row: Row) -> bool:
    names = row.filled
    return (
        is_label(names[0])
        and not names[0].startswith("# ")
        and all(_NAME.fullmatch(name) and name.count(" ") < 8 for name in names)
    )


def _is_spaced(text: str, reading: Reading) -> bool:
    """Whether the first line has a space after its separator, as prose does."""
    return f"{reading.separator} " in text[:4096].lstrip().partition("\n")[0]
