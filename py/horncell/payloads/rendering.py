"""What an upstream tool is given in place of a ref in its arguments."""

from __future__ import annotations

import base64
import csv
import io
import re
from typing import Any, Literal, cast

import msgspec

from horncell.errors import invalid
from horncell.payloads.holding import is_ref
from horncell.payloads.payload import Payload
from horncell.readers.records import plain, values_of
from horncell.tool import Args, parser_of

# What a spreadsheet would evaluate. A signed number or a phone number is not that.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d\s().,-]*(?:[eE][+-]?\d+)?%?\Z|Infinity\Z))")
_MARKUP = re.compile(r"[\\|<\[*`~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_LINE_END = re.compile(r"\r\n?|\n")


class Wanted(Args):
    cache_ref: str
    form: Literal["text", "csv", "json", "base64"] = msgspec.field(name="as", default="text")
    path: str | list[str | int] | None = None
    allow_partial: bool = False
    keep_formulas: bool = False


_parse = parser_of(Wanted)


def wanted_by(argument: dict[str, Any]) -> Wanted | None:
    """None for an object that is the upstream's own affair, even if it has a key called `cache_ref`."""
    bare = is_ref(argument.get("cache_ref")) and argument.keys() <= {*Wanted.__struct_fields__}
    return cast(Wanted, _parse(argument)) if bare or argument.keys() >= {"cache_ref", "as"} else None


def rendered(payload: Payload, wanted: Wanted, schema: Any) -> tuple[Any, int]:
    """The argument, and how many of its cells were escaped."""
    if payload.partial and not wanted.allow_partial:
        raise invalid(
            f"{wanted.cache_ref} is partial: its source has more than it sent. Fetch the rest, or put "
            '"allow_partial": true beside the ref to pass it on as it is.'
        )
    if wanted.form == "csv":
        return as_csv(payload, wanted.keep_formulas)
    file, said = _file_in(payload), payload.value if payload.text is None else payload.text
    if wanted.form == "base64":
        text = "" if file else said if isinstance(said, str) else as_json(payload)
        return file or base64.b64encode(text.encode()).decode(), 0
    if wanted.form == "text" and file and payload.text in (None, "", file):
        raise invalid(
            f"{wanted.cache_ref} is a binary file, which would be corrupt as text. For a tool that decodes "
            'it, write "as": "base64". Otherwise ask for a text format, such as svg or csv.'
        )
    if wanted.form == "text" and isinstance(said, str):
        return said, 0
    if payload.is_text:
        raise invalid(f'{wanted.cache_ref} is text that is not data, so it can only go "as": "text".')
    return payload.json() if _takes_structure(schema) else as_json(payload), 0


def _file_in(payload: Payload) -> str | None:
    """The base64 of its first image, sound or binary resource."""
    for block in payload.blocks:
        resource = block.get("resource")
        if file := resource.get("blob") if isinstance(resource, dict) else block.get("data"):
            return str(file)
    return None


def inner_schema(schema: Any, key: str | None) -> Any:
    """The schema of one property, or with no key of the items."""
    inner = schema.get("items" if key is None else "properties") if isinstance(schema, dict) else None
    return inner.get(key) if key is not None and isinstance(inner, dict) else inner


def _takes_structure(schema: Any) -> bool:
    """Whether an argument is declared as an array or an object, so that JSON text would be refused."""
    choices = schema.get("anyOf", [schema]) if isinstance(schema, dict) else None
    declared = [c for c in choices if isinstance(c, dict)] if isinstance(choices, list) else []
    kinds = str([choice.get("type", "object" if "$ref" in choice else "") for choice in declared])
    return "string" not in kinds and ("array" in kinds or "object" in kinds)


def as_json(payload: Payload) -> str:
    return msgspec.json.encode(
        payload.json() if payload.value is msgspec.UNSET else plain(payload.value)
    ).decode()


def as_csv(payload: Payload, keep_formulas: bool, delimiter: str = ",") -> tuple[str, int]:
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
    writer = csv.writer(out, delimiter=delimiter)
    writer.writerow(map(cell, frame.columns))
    writer.writerows(zip(*columns, strict=True))
    return out.getvalue(), escaped


def written(payload: Payload, form: str) -> str:
    """The data as `json`, `csv` or a `markdown` table."""
    if form == "json":
        return as_json(payload) if not payload.is_text else msgspec.json.encode(payload.text).decode()
    if form == "csv":
        return as_csv(payload, keep_formulas=False)[0]

    def line(cells: Any) -> str:
        return "| " + " | ".join(markdown_text(cell_text(cell)) for cell in cells) + " |"

    frame = payload.table()
    rows = zip(*map(values_of, frame), strict=True)
    return "\n".join(map(line, [frame.columns, ["---"] * frame.width, *rows]))


def cell_text(value: Any) -> str:
    return value if type(value) is str else "" if value is None else msgspec.json.encode(value).decode()


def markdown_text(text: str) -> str:
    """Markdown of one line that shows just `text`: no link, image, tag or emphasis comes of it."""
    return _LINE_END.sub("<br>", _MARKUP.sub(r"\\\g<0>", text))
