"""The data in a block of text from an upstream server, if it is data."""

from __future__ import annotations

import contextlib
import json
import re
from typing import Any

import msgspec

from horncell.readers.literals import json_of_literal

_FENCE = re.compile(r"(`{3,20})(|json|jsonl|ndjson|python|csv|tsv|text)[ \t]*\r?\n", re.IGNORECASE)
_OPENING = re.compile(r"""[\[(\s]{0,200}(?:\{\s{0,200}["'}]|["'\]\d-]|true|false|null|True|False|None|NaN)""")


def parse_text(text: str) -> Any:
    """A frame for CSV or TSV, a list or dict for JSON, JSON Lines or a Python literal, and otherwise None.

    Raises `HorncellError` for text that is evidently a table but cannot be read in only one way.
    """
    text = text.removeprefix("\ufeff").strip("\r\n")
    if (fence := _FENCE.match(text)) and text.rstrip().endswith(f"\n{fence[1]}"):
        text = text[fence.end() : text.rindex(fence[1])]
    start = text[:400].lstrip()
    if start.startswith(("[", "{")) and _OPENING.match(start):
        for parse in (json_value, _json_lines, _literal):
            with contextlib.suppress(ValueError, RecursionError):
                return parse(text)
    return None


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
