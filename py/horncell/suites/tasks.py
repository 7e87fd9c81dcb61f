"""Calls that went on in the background, or wait for approval."""

from typing import Annotated, Literal

from horncell.bridge import prolog
from horncell.call import Context, Json, Reply
from horncell.errors import HorncellError
from horncell.tasks.records import OPEN
from horncell.tasks.service import Tasks, sees
from horncell.tool import Args, doc, tool


class Named(Args):
    task_ref: str


@tool("tasks.status", effect="none")
async def status(ctx: Context, args: Named) -> Json:
    """Say whether a background task is held, working, completed, failed, cancelled or interrupted."""
    return (await ctx.system[Tasks].of(ctx.caller, args.task_ref)).summary()


class Wait(Named):
    wait_ms: Annotated[
        int, doc("How long to wait; never longer than the client would.", ge=0, le=3_600_000)
    ] = 30_000


@tool("tasks.wait", effect="none")
async def wait(ctx: Context, args: Wait) -> Json | Reply:
    """Wait for a background task or a call held for approval, and get its result once it has finished."""
    tasks = ctx.system[Tasks]
    seconds = prolog.ask("deadlines", "longest_wait", ctx.caller.mesh, ctx.caller.client, args.wait_ms / 1000)
    task = await tasks.settled(await tasks.of(ctx.caller, args.task_ref), seconds)
    if task.status in OPEN:
        return task.summary()
    reply = await tasks.collect(task)
    body = task.summary() | (reply.body if reply.error else {"result": reply.body})
    return Reply(body, reply.dg, blocks=reply.blocks)


@tool("tasks.result", effect="none")
async def result(ctx: Context, args: Named) -> Reply:
    """Get the reply of a finished background task, just as the call itself would have given it."""
    task = await ctx.system[Tasks].of(ctx.caller, args.task_ref)
    if task.status in OPEN:
        raise HorncellError("conflict", f"{task.id} is still {task.status}. tasks.wait waits for it.")
    return await ctx.system[Tasks].collect(task)


@tool("tasks.cancel", effect="none")
async def cancel(ctx: Context, args: Named) -> Json:
    """Cancel a background task, or withdraw a call that waits for approval."""
    tasks = ctx.system[Tasks]
    task = await tasks.of(ctx.caller, args.task_ref)
    if task.status in OPEN:
        await tasks.cancel(task)
    return (await tasks.of(ctx.caller, args.task_ref)).summary()


class Listing(Args):
    status: Literal["held", "working", "completed", "failed", "cancelled", "interrupted"] | None = None
    limit: Annotated[int, doc("The most to list.", ge=1, le=1000)] = 20


@tool("tasks.list", effect="none")
async def listing(ctx: Context, args: Listing) -> Json:
    """List your background tasks and the calls held for approval, newest first."""
    mine = await ctx.system[Tasks].select(
        "account = ? AND status LIKE ?", ctx.caller.account, args.status or "%"
    )
    shown = [task.summary() for task in mine if sees(ctx.caller, task)]
    return {"tasks": shown[: args.limit], "total": len(shown)}
