"""The refs that are live."""

import time
from typing import Annotated, Literal

from horncell.call import Context, Json
from horncell.errors import invalid
from horncell.payloads.outline import outline, summary
from horncell.payloads.refs import Refs
from horncell.payloads.work import compute
from horncell.tool import Args, doc, tool


class Listing(Args):
    sort: Literal["newest", "expiring_soon", "largest"] = "newest"
    limit: Annotated[int, doc("The most refs to list.", ge=1, le=1_000)] = 20


class Inspect(Args):
    cache_ref: str
    preview_rows: Annotated[int, doc("Records to show.", ge=0, le=50)] = 3


@tool("ephemerals.list", effect="none")
async def list_refs(ctx: Context, args: Listing) -> Json:
    """List your live cache refs: the earlier results that are still held, and when each expires."""
    live, now = await ctx.system[Refs].live(ctx.caller), time.time()
    if args.sort == "largest":
        live.sort(key=lambda ref: -ref.summary["size"])
    else:
        live.sort(key=lambda ref: -ref.created if args.sort == "newest" else ref.expires)
    shown = [
        {
            "cache_ref": ref.ref,
            "source_tool": ref.origin.tool,
            **ref.summary,
            "created_seconds_ago": round(now - ref.created),
            "expires_in_seconds": round(ref.expires - now),
        }
        for ref in live[: args.limit]
    ]
    return {"ephemerals": shown, "total": len(live)}


@tool("ephemerals.inspect", effect="none")
async def inspect(ctx: Context, args: Inspect) -> Json:
    """Show a cache ref's schema, sample rows and the chain of calls that made it, and keep it for longer."""
    refs = ctx.system[Refs]
    if args.cache_ref.startswith("del_"):
        raise invalid(
            f"{args.cache_ref[:60]} is a deliverable, which does not expire. deliverables.get shows it."
        )
    held = await refs.held(ctx.caller, args.cache_ref)
    await refs.extend(ctx.caller.account, held)
    data = await refs.get(ctx, args.cache_ref)
    shape = await compute(data, lambda: summary(data) | outline(data, args.preview_rows))
    if schema := shape.get("schema"):
        fields = [{"field": field["name"], "type": field["type"]} for field in schema.pop("fields")]
        shape |= {"schema": fields, **schema}
    return {
        "cache_ref": held.ref,
        **shape,
        **({"partial": True} if data.partial else {}),
        "expires_in_seconds": round(held.expires - time.time()),
        "source_chain": await refs.chain(ctx.caller, held.ref),
    }
