"""The ledger, as its own account sees it."""

from typing import Annotated, Any

from horncell.call import Context, Json
from horncell.errors import HorncellError
from horncell.ids import moment
from horncell.tool import Args, doc, tool
from horncell.visibility import SEEN

MOST_NESTED = 1000


class History(Args):
    status: Annotated[str | None, doc("Only these: ok, started, interrupted, or an error's code.")] = None
    limit: Annotated[int, doc("The most to list.", ge=1, le=1000)] = 50
    offset: Annotated[int, doc("How many to skip.", ge=0, le=2**31)] = 0


@tool("inspect.execution-history", effect="read")
async def history(ctx: Context, args: History) -> Json:
    """The audit trail: your recent tool calls, newest first, each with its outcome and charge."""
    return {
        "executions": await _executions(
            ctx, "status = coalesce(?, status)", args.status, args.limit, args.offset
        )
    }


class Details(Args):
    execution_id: str


@tool("inspect.execution-details", effect="read")
async def details(ctx: Context, args: Details) -> Json:
    """One earlier tool call by its execution id, with the calls that were made inside it."""
    for found in await _executions(ctx, "id = ?", args.execution_id, 1):
        return found | {"nested": await _executions(ctx, "parent = ?", args.execution_id, MOST_NESTED)}
    message = f"There is no execution {args.execution_id[:80]!r}. inspect.execution-history lists yours."
    raise HorncellError("unknown_execution", message)


async def _executions(ctx: Context, condition: str, value: Any, limit: int, offset: int = 0) -> list[Json]:
    rows = await ctx.system.db.rows(
        "SELECT started, id, tool, parent, effect, status, seconds, charged FROM executions"
        f" WHERE {SEEN} AND {condition} ORDER BY started DESC LIMIT ? OFFSET ?",
        *(ctx.caller.account, ctx.caller.server, value, limit, offset),
    )
    names = ("execution_id", "tool", "parent", "effect", "status", "seconds", "charged")
    return [{"started_at": moment(started), **dict(zip(names, rest, strict=True))} for started, *rest in rows]
