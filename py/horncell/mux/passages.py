"""`prompts/get` and `resources/read` as unlisted tools, so that the chain governs them like any read.

Their texts travel as the text blocks of a tool result, where redaction finds them.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from horncell.call import Context, Json
from horncell.errors import invalid
from horncell.mux.session import Session
from horncell.mux.slot import Slot
from horncell.mux.wire import objects, part
from horncell.payloads.payload import Payload
from horncell.protocol import NAMED_BY
from horncell.tool import Tool

if TYPE_CHECKING:
    from horncell.mux.upstream import Upstream

METHODS = {"prompts": "prompts/get", "resources": "resources/read"}


def tools_of(upstream: Upstream) -> list[Tool]:
    return [
        Tool(
            f"{upstream.name}.{method}",
            {"description": f"The MCP request {method}."},
            partial(_run, upstream, method),
            partial(_params, method),
            origin="upstream",
            effect="read",
            transparent=True,
            hidden=True,
            software=upstream.software,
        )
        for capability, method in METHODS.items()
        if capability in upstream.capabilities
    ]


def unpack(carried: Json) -> Json:
    """The upstream's own result, from the tool result that carried it."""
    result: Json = carried["rest"]
    for holder, block in zip(_holders(result), carried["content"], strict=True):
        holder["text"] = block["text"]
    return result


def _params(method: str, args: Json) -> Json:
    if not isinstance(args.get(NAMED_BY[method]), str):
        raise invalid(f"{method} needs a {NAMED_BY[method]!r} that is text.")
    return args


async def _run(upstream: Upstream, method: str, ctx: Context, params: Json) -> Payload:
    async def request(slot: Slot, session: Session) -> Json:
        return slot.cleared(await session.request(method, params, ctx.caller), ctx)

    result = await upstream.use(ctx.caller, request, may_ask=True)
    blocks = []
    for holder in _holders(result):
        blocks.append({"type": "text", "text": holder["text"]})
        holder["text"] = ""
    return Payload(result={"content": blocks, "rest": result})


def _holders(result: Json) -> list[Json]:
    """The objects in a result that have a `text`."""
    contents = [part(message, "content") for message in objects(result.get("messages"))]
    found = [*objects(result.get("contents")), *contents, *(part(c, "resource") for c in contents)]
    return [holder for holder in found if isinstance(holder.get("text"), str)]
