"""A result as the caller gets it: whole, or as its shape and a ref. `kernel/shape.pl` says which."""

import re
from typing import Any

import msgspec
from msgspec import UNSET

from horncell.call import Context, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, exceeded
from horncell.payloads.outline import PREVIEW_BYTES, abridged, outline
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.payloads.work import compute
from horncell.readers.records import plain, records_of
from horncell.tool import Tool

MAX_REPLY_BYTES = 64 * 2**20
NUMBER_BYTES, FIELD_BYTES = 20, 25  # As JSON: a float in a list, and a number in a record.
_OURS = frozenset({"_dg", "_answer_from"})  # An object with such a key cannot be the body itself.
_NOT_A_NUMBER = re.compile(r"NaN|Infinity|nan|inf\b")


async def present(ctx: Context, tool: Tool, payload: Payload, head: bool | None) -> Reply:
    if not payload.partial and any(data.partial for data in ctx.inputs):
        payload = payload.noting(partial=True)
    kind, count, size = _measures(payload)
    mesh = ctx.system[Meshes].of(ctx.caller)
    form, keep = mesh.ask("shape", "presentation", mesh.id, tool.name, kind, count, size, head)
    if form == "whole" and size > MAX_REPLY_BYTES:
        raise exceeded(
            "reply_bytes",
            f"The call ran, but its result has about {size >> 20:,} MB and a reply holds "
            f"{MAX_REPLY_BYTES >> 20} MB. Leave `head` out to get a ref, and read that with prism.paginate.",
        )
    native = payload.result if tool.transparent and not head else None
    try:
        if keep:
            ctx.dg["cache_ref"] = await ctx.system[Refs].mint(ctx, payload, derived=tool.pure)
    except HorncellError as error:
        if form != "whole":
            raise
        ctx.degrade(f"no cache_ref: {error.message}")
    if form == "whole":
        body = await compute(size, _whole, payload, kind)
    else:
        body = await compute(max(size, payload.size), _shape, payload, ctx.dg["cache_ref"])
    return Reply(body, ctx.dg, payload=payload, blocks=payload.blocks, native=native)


def _measures(payload: Payload) -> tuple[str, int, int]:
    if payload.verbatim or payload.is_text:
        return "text", 0, len(payload.text or "")
    if payload.lists and payload.rows is not None:
        height, width = payload.rows.shape
        return (
            "value",
            0,
            height * (width * NUMBER_BYTES + bool(payload.rows_key) * (width + 1) * FIELD_BYTES),
        )
    if payload.is_table:
        return "records", len(payload.value if payload.rows is None else payload.rows), payload.size
    return "value", 0, payload.size


def _beside(payload: Payload) -> Json:
    return {**payload.extra, "partial": True} if payload.partial else payload.extra


def _whole(payload: Payload, kind: str) -> Json:
    beside = _beside(payload)
    if kind == "text":
        return {"text": payload.text, **beside} if payload.text or not payload.blocks else {**beside}
    if payload.lists and payload.rows is not None:
        return {**{key: payload.listed(key) for key in payload.lists}, **_projection(payload), **beside}
    data: Any = payload.json()
    if payload.value is not UNSET and _has_no_number(payload):
        data = plain(data)
    if payload.under:
        return {payload.under: data, **beside}
    if kind == "records":
        return {payload.rows_key: data, "count": len(data), **beside}
    if isinstance(data, dict) and _is_free(data, beside, payload):
        return {**data, **beside}
    return {"value": data, **beside}


def _projection(payload: Payload) -> Json:
    """The numbers of a payload's lists once more, as records."""
    rows = payload.table()
    if not payload.rows_key:
        return {"records": [], "records_omitted": True, "count": rows.height}
    indexed = rows if "index" in rows.columns else rows.with_row_index()
    return {"records": records_of(indexed), "count": rows.height}


def _has_no_number(payload: Payload) -> bool:
    """Whether it may hold NaN or an infinity, which the encoder would write as null."""
    if payload.text:
        return bool(_NOT_A_NUMBER.search(payload.text))
    return b"null" in msgspec.json.encode(payload.value)


def _is_free(data: Json, beside: Json, payload: Payload) -> bool:
    """Whether an object can be sent with our fields among its own, and lose none."""
    taken = {*_OURS, "content"} if payload.blocks else _OURS
    return taken.isdisjoint(data) and all(data.get(key, field) == field for key, field in beside.items())


def _shape(payload: Payload, ref: str) -> Json:
    shape = outline(payload)
    if payload.lists:
        tools = ["math.describe", "signal.spectral", "frame.filter", "prism.paginate"]
        example = "math.describe {cache_ref}"
    elif "schema" in shape:
        tools = ["frame.group", "frame.filter", "data.aggregate", "prism.paginate"]
        example = 'frame.group {cache_ref, by: [field], agg: [{field, op: "sum"}]}'
    elif "line_count" in shape:
        tools = ["text.search", "text.lines"]
        example = "text.search {cache_ref, pattern} or text.lines {cache_ref, start, end}"
    else:
        tools = ["data.get", "data.keys", "text.search"]
        example = "data.get {cache_ref, path}"
    if payload.partial:
        shape["partial_note"] = "The data itself is incomplete: its source has more than it sent."
    return {
        **{key: abridged(field, PREVIEW_BYTES) for key, field in _beside(payload).items()},
        **shape,
        "cache_ref": ref,
        "next_tools": tools,
        "instruction": f"Answer with discovery.perform over the ref, such as {example}."
        + (" `path` picks an array." if "arrays" in shape else ""),
        "_answer_from": "cache_ref",
        "_headed": True,
    }
