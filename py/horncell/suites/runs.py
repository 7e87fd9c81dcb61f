"""`runs.*`: the trail of flows."""

from typing import Annotated, Literal

import horncell.flows.facts
import horncell.flows.keeper  # noqa: F401  A service is started if it has been imported.
from horncell.call import Context, Json, Reply
from horncell.flows import journal
from horncell.flows.journal import head_of, heads
from horncell.flows.service import Flows
from horncell.tool import Args, doc, tool
from horncell.visibility import SEEN


class Listing(Args):
    status: Literal["running", "waiting", "completed", "failed", "cancelled", "interrupted"] | None = None
    skill_id: str | None = None
    limit: Annotated[int, doc("The most to list.", ge=1, le=1000)] = 20


@tool("runs.list", effect="none")
async def listing(ctx: Context, args: Listing) -> Json:
    """List the runs of your flows and skills, newest first."""
    wanted = f"{SEEN} AND status = coalesce(?, status) AND skill = coalesce(?, skill)"
    params = ctx.caller.account, ctx.caller.server, args.status, args.skill_id
    runs = await heads(ctx.system.db, wanted, *params, limit=args.limit)
    [(total,)] = await ctx.system.db.rows(f"SELECT count(*) FROM runs WHERE {wanted}", *params)
    return {"runs": [head.summary() for head in runs], "total": total}


class Named(Args):
    run_id: str


@tool("runs.get", effect="none")
async def get(ctx: Context, args: Named) -> Json:
    """Show the trail of a flow's run: each step's state, execution id, receipt and error."""
    head = await head_of(ctx.system.db, ctx.caller, args.run_id)
    body = head.summary() | {"steps": await ctx.system.db.read(lambda tx: journal.trail(tx, head.id))}
    reply = await ctx.system[Flows].last_reply(ctx, head)
    return body | {
        key: reply.body[key] for key in ("execution_result", "partial") if reply and key in reply.body
    }


class Resume(Named):
    retry: Annotated[bool, doc("Try failed steps again.")] = False
    results: Annotated[
        Json, doc("By step id: answers that it asked for, or an unknown outcome's result.")
    ] = {}


@tool("runs.resume", effect="none")
async def resume(ctx: Context, args: Resume) -> Reply:
    """Continue a flow that waited, failed or was interrupted, without repeating a finished step."""
    return await ctx.system[Flows].resume(ctx, args.run_id, args.results, retry=args.retry)


@tool("runs.cancel", effect="none")
async def cancel(ctx: Context, args: Named) -> Json:
    """Stop a flow's run for good, and withdraw what it asked approval for."""
    await ctx.system[Flows].cancel(ctx, await head_of(ctx.system.db, ctx.caller, args.run_id))
    return (await head_of(ctx.system.db, ctx.caller, args.run_id)).summary()
