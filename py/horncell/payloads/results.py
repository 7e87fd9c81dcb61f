"""The data in an upstream tool's result, wherever in the result it is."""

from __future__ import annotations

import contextlib
import re
from typing import Any

import msgspec
from msgspec import UNSET

from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.payloads.paging import says_more
from horncell.payloads.paths import is_records, tables_in
from horncell.payloads.payload import Payload
from horncell.payloads.work import INLINE_BYTES, compute
from horncell.readers.text import read_text
from horncell.tool import Tool

NATIVE_RESOURCE = 120_000  # A longer embedded text resource is read as text, so that it gets a ref.
INTRODUCED = 4_000  # Shorter text that is part prose and part data is sent as the text that it is.
_TWO_ROWS = re.compile(r"([,;\t|])[^,;\t|\n]*\n[^,;\t|\n]*\1")
LEAD_IN = re.compile(r"[^\[{`]{1,500}?[:\n]\s*(?=[\[{]|```)")


async def read_result(ctx: Context, tool: Tool, payload: Payload) -> Payload:
    """A payload that has only its `result`, with every form filled in that the result has."""
    result = payload.result or {}
    texts, blocks = _contents(result.get("content"))
    structured = result.get("structuredContent")
    size = sum(map(len, texts))
    mesh = ctx.system[Meshes].of(ctx.caller)
    verbatim = mesh.ask("shape", "reading", mesh.id, tool.name, size) == "source"
    if structured is not None and not size:
        size = len(msgspec.json.encode(structured))
    data = await compute(max([size, *map(cost_of, texts[:3])]), _read, texts, blocks, structured, verbatim)
    if result.get("isError") and data.text is None:
        data.text = msgspec.json.encode(data.value).decode()
    data.partial = payload.partial or data.partial or bool(result.get("nextCursor"))
    data.result, data.blocks, data.integration = result, blocks, tool.integration
    data.extra |= payload.extra
    return data


def cost_of(text: str) -> int:
    """What parsing `text` counts as, in bytes. However short, a table takes Polars some milliseconds."""
    tabular = text[:1] not in "[{" and "\n" in text and _TWO_ROWS.search(text, 0, 4_000)
    return len(text) + INLINE_BYTES * bool(tabular)


def parsed(text: str) -> Payload:
    """Text beside the rows or the value in it, if it has either. A line or two may introduce them."""
    data = read_text(text)
    if not data and len(text) > INTRODUCED and (lead := LEAD_IN.match(text)):
        data = read_text(text[lead.end() :])
        data = data and data.noting(extra={"notes": [lead[0].strip(), *data.extra.get("notes", ())]})
    return data.noting(text=text) if data else Payload(text=text)


def _contents(content: Any) -> tuple[list[str], list[Json]]:
    texts, blocks = [], []
    for block in content if isinstance(content, list) else ():
        if not isinstance(block, dict):
            continue
        inner = block.get("resource")
        if block.get("type") == "text":
            texts.append(str(block.get("text", "")))
        elif isinstance(inner, dict) and len(str(inner.get("text", ""))) > NATIVE_RESOURCE:
            texts.append(str(inner["text"]))
        else:
            blocks.append(block)
    return texts, blocks


def _read(texts: list[str], blocks: list[Json], structured: Any, verbatim: bool) -> Payload:
    text = "\n".join(texts)
    if structured is not None and not _repeats(structured, text, blocks):
        data = _structured(structured, texts)
    elif verbatim:
        data = _tried(text)
        has_rows = data.is_table or (isinstance(data.value, dict) and tables_in(data.value))
        data = data.noting(verbatim=True, extra={}) if has_rows else Payload(text=text, verbatim=True)
    else:
        data = _tried(text) if len(texts) < 2 else _joined(texts)
    data.text = text if texts or data.is_text else None
    data.partial = says_more(data.value)
    return data.measured()


def _tried(text: str) -> Payload:
    """A table that can be read in two ways stays text. A tool that asks for its rows is told why."""
    with contextlib.suppress(HorncellError):
        return parsed(text)
    return Payload(text=text)


def _repeats(structured: Any, text: str, blocks: list[Json]) -> bool:
    """Whether structured content is only the text or the blocks again, under one key."""
    if not isinstance(structured, dict) or len(structured) != 1:
        return bool(structured == text or (structured == {} and (text or blocks)))
    [(key, inner)] = structured.items()
    if isinstance(inner, list) and key == "content" and inner and is_records(inner):
        inner_texts, inner_blocks = _contents(inner)
        return ("\n".join(inner_texts), inner_blocks) == (text, blocks)
    return bool(inner == text)


def _structured(value: Any, texts: list[str]) -> Payload:
    """FastMCP wraps whatever is not an object in `result`, and spells it out in the text blocks."""
    if isinstance(value, dict) and value.keys() == {"result"} and len(texts) != 1:
        texts = []
    wrapped = value["result"] if isinstance(value, dict) and value.keys() == {"result"} else UNSET
    said = [wrapped, *wrapped[:1]] if isinstance(wrapped, list) else [wrapped]
    notes = [t for t in texts if t and t.lstrip()[:1] not in "[{" and t.lower() not in _spellings(said)]
    return Payload(
        value=wrapped if isinstance(wrapped, list) else value, extra={"notes": notes} if notes else {}
    )


def _spellings(values: list[Any]) -> list[str]:
    return [str(value).lower() for value in values if not isinstance(value, list | dict)]


def _joined(texts: list[str]) -> Payload:
    """Several blocks: a row each, or one of data among remarks. Anything else is text."""
    parts = [_tried(text) for text in texts]
    found = [part for part in parts if not part.is_text]
    remarks = [part.text for part in parts if part.is_text and part.text]
    if len(found) == 1:
        data = found[0]
    elif found and all(part.rows is None for part in found):
        data = Payload(value=[part.value for part in found])
    else:
        return Payload(text="\n".join(texts))
    if sum(map(len, remarks)) > data.size + 1_000:
        return Payload(text="\n".join(texts))
    if remarks:
        data.extra["notes"] = [*remarks, *data.extra.get("notes", ())]
    return data
