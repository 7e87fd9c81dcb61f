"""Runs a tool, and makes a reply of its result: read, redacted, shaped and receipted."""

from typing import Any

import msgspec

from horncell.call import Context, Json, Reply
from horncell.errors import HorncellError
from horncell.payloads.payload import Payload
from horncell.payloads.receipt import receipt
from horncell.payloads.redaction import Redactor
from horncell.payloads.results import read_result
from horncell.payloads.shape import present
from horncell.planning.shapes import Shapes
from horncell.tool import Forward, Result, Tool

LONGEST_UPSTREAM_ERROR = 20_000


async def run_upstream(ctx: Context, tool: Tool, parsed: Any, masked_args: Json | None) -> Result:
    """Run `tool`. If it has `masked_args`, their placeholders are given their real values first."""
    redactor = ctx.system[Redactor]
    try:
        if masked_args:
            parsed = tool.parse(await redactor.restore(ctx, tool.integration, masked_args))
        return await tool.run(ctx, parsed)
    except HorncellError as error:  # It may quote a record, or echo what was restored.
        said = msgspec.json.encode(error.as_json()).decode()
        if not masked_args and redactor.masked(ctx, said) == said:
            raise
        details = {key: value for key, value in error.details.items() if key != "rpc"}
        raise HorncellError(error.code, redactor.masked(ctx, error.message), **details) from None


async def deliver(ctx: Context, tool: Tool, args: Json, result: Result, head: bool | None) -> Reply:
    if isinstance(result, Payload):
        if result.result is not None:
            result = await read_result(ctx, tool, result)
        result = await ctx.system[Redactor].redact(ctx, tool, result)
        if result.result and result.result.get("isError"):
            return await _upstream_failure(ctx, tool, result)
        ctx.system[Shapes].note(ctx, tool, result)
        reply = await present(ctx, tool, result, head)
    elif isinstance(result, Reply):
        return result
    elif isinstance(result, Forward):
        raise TypeError(f"{tool.name} must be declared with forwards=True")
    else:
        incomplete = any(data.partial for data in ctx.inputs)
        reply = Reply(result | {"partial": True} if incomplete else result, ctx.dg)
    if tool.pure:
        ctx.dg["deterministic_receipt"] = await receipt(ctx, args, result)
    return reply


async def _upstream_failure(ctx: Context, tool: Tool, result: Payload) -> Reply:
    reply = await present(ctx, tool, result, None)
    said = (result.text or "It gave no reason.")[:LONGEST_UPSTREAM_ERROR]
    details = {} if reply.body.keys() <= {"text"} else {"result": reply.body}
    reply.error = HorncellError("upstream_error", f"{tool.name} failed: {said}", **details)
    reply.body = {"error": reply.error.as_json()}
    return reply
