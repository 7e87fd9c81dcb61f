"""console.*: what the web console shows and no other tool gives. They are in no list or search."""

from typing import Annotated

from msgspec.structs import replace

from horncell.accounting.accounts import Accounts
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.flows import journal
from horncell.flows.journal import Head, head_of, heads
from horncell.store.database import Transaction
from horncell.tool import BUILTIN, Args, doc, tool
from horncell.visibility import SEEN
from horncell.warden.contracts import Contracts

LISTED_CHARACTERS = 300  # Of a description.
LISTED_TOOLS = 6  # Of a run.
# A call's nested calls began while it ran, which lets the index on time find them.
COSTS = """
WITH RECURSIVE inside (step, id, account, started, seconds, charged) AS (
    SELECT id, id, account, started, seconds, charged FROM executions WHERE id IN ({ids})
    UNION ALL
    SELECT o.step, e.id, e.account, e.started, e.seconds, e.charged FROM inside o JOIN executions e
    ON e.account = o.account AND e.started BETWEEN o.started AND o.started + o.seconds AND e.parent = o.id
) SELECT step, CAST(sum(charged) AS BIGINT) FROM inside GROUP BY step"""
OWN_COST = "SELECT charged FROM executions WHERE id IN (SELECT parent FROM executions WHERE id IN ({ids}))"


@tool("console.session", effect="none")
async def session(ctx: Context, args: Args) -> Json:
    """Say who the caller is, its budget, and the sets of sources that it may open."""
    caller, own = ctx.caller, ctx.system[Meshes].of(ctx.caller).sources
    opened = [mesh for mesh in ctx.system[Meshes].open.values() if caller.account in mesh.accounts]
    return {
        "account": caller.account,
        "operator": caller.operator,
        "server": caller.server,
        "remaining": ctx.system[Accounts].balances.get(caller.account),
        "has_sources": bool(own.mcp or own.data),
        "sources": [
            {"server": mesh.id, "files": [*mesh.sources.mcp, *mesh.sources.data]}
            for mesh in (() if caller.server else opened)
        ],
    }


class Catalog(Args):
    tool: Annotated[str, doc("Give this one's whole definition.")] = ""


@tool("console.catalog", effect="none")
async def catalog(ctx: Context, args: Catalog) -> Json:
    """List the tools with policy's verdict on each, and the sources that are broken."""
    elsewhere = tuple(limit for limit in ctx.caller.limits if "console" not in limit)
    mesh, caller = ctx.system[Meshes].of(ctx.caller), replace(ctx.caller, operator=False, limits=elsewhere)
    standing = mesh.standing(caller)
    shown = standing.offered.keys() | (standing.hidden.keys() if ctx.caller.operator else ())
    findings = await ctx.system[Contracts].findings(mesh)
    marks = {name: {"warden": "flagged" if found.signals else "changed"} for name, found in findings.items()}
    shown &= mesh.tools.keys()
    verdicts = [each | marks.get(each["tool"], {}) for each in standing.verdicts if each["tool"] in shown]
    if args.tool:
        for verdict in verdicts:
            if verdict["tool"] == args.tool:
                return verdict | {"definition": mesh.tools[args.tool].declaration}
        raise HorncellError("unknown_tool", f"There is no tool {args.tool[:200]!r} for this account.")
    listed = [
        verdict | {"origin": found.origin, "description": found.description[:LISTED_CHARACTERS]}
        for verdict in verdicts
        for found in [mesh.tools[verdict["tool"]]]
    ]
    return {"tools": listed, "hidden": len(standing.hidden), "problems": mesh.problems_of(caller)}


class Runs(Args):
    run_id: Annotated[str, doc("Give this one, with its steps.")] = ""
    limit: Annotated[int, doc("The most to list.", ge=1, le=200)] = 30


@tool("console.runs", effect="none")
async def runs(ctx: Context, args: Runs) -> Json:
    """Show runs with their cost. Unlike runs.get it collects no result, so a repeat still joins its run."""
    db, caller = ctx.system.db, ctx.caller
    if args.run_id:
        head = await head_of(db, caller, args.run_id)
        return await db.read(lambda tx: _costed(tx, head))
    newest = await heads(db, SEEN, caller.account, caller.server, limit=args.limit)
    return {"runs": await db.read(lambda tx: [_brief(_costed(tx, head)) for head in newest])}


def _costed(tx: Transaction, head: Head) -> Json:
    steps = journal.trail(tx, head.id)
    ids = [step["execution_id"] for step in steps if "execution_id" in step] or [""]
    marks = ",".join("?" * len(ids))
    costs: dict[str, int] = dict(tx.rows(COSTS.format(ids=marks), *ids))
    own = sum(charged for (charged,) in tx.rows(OWN_COST.format(ids=marks), *ids))
    steps = [step | {"credits": costs.get(step.get("execution_id", ""))} for step in steps]
    totals = {"credits": own + sum(costs.values()), "ms": round((head.updated - head.created) * 1000)}
    return head.summary() | totals | {"steps": steps}


def _brief(run: Json) -> Json:
    steps = run.pop("steps")
    tools = list(dict.fromkeys(step["tool"] for step in steps if step["tool"]))
    return run | {"step_count": len(steps), "tools": tools[:LISTED_TOOLS]}


for _name in ("session", "catalog", "runs"):
    BUILTIN[f"console.{_name}"].hidden = True
