"""What only the operator may do. The commands of the CLI are thin covers of these."""

from typing import Annotated

from msgspec.structs import replace

from horncell.accounting.accounts import Accounts
from horncell.accounting.tokens import TokenTerms
from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.catalog.mesh import Mesh, Meshes
from horncell.catalog.packs import Packs
from horncell.catalog.search import Search
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError, invalid
from horncell.models.service import Models
from horncell.store.formats import FORMAT
from horncell.tasks.approvals import Approvals, Terms, described
from horncell.tasks.records import Task
from horncell.tasks.service import Tasks
from horncell.tool import Args, doc, tool


@tool("operator.token", effect="none", operator=True)
async def token(ctx: Context, args: TokenTerms) -> Json:
    """Make a bearer token, creating its account if needed, and optionally set the account's budget."""
    made = await ctx.system.db.write(args.issue)
    ctx.system[Accounts].forget()
    await ctx.system[Accounts].refresh(args.account)
    return {"token": made}


@tool("operator.accounts", effect="none", operator=True)
async def accounts(ctx: Context, args: Args) -> Json:
    """List the accounts, with what each has spent and has left."""
    rows = await ctx.system.db.rows("SELECT name, balance, spent FROM accounts ORDER BY name")
    return {"accounts": [{"account": name, "remaining": left, "spent": spent} for name, left, spent in rows]}


class Open(Args):
    sources: Sources
    environ: dict[str, str]


@tool("operator.open", effect="none", operator=True)
async def open_sources(ctx: Context, args: Open) -> Json:
    """Serve another set of sources to this account, at /servers/NAME."""
    meshes = ctx.system[Meshes].open
    mesh = meshes[await ctx.system.door.open(args.sources, args.environ)]
    mesh.accounts.add(ctx.caller.account)
    if not mesh.requests:
        mesh.environ = args.environ
    return {"server": mesh.id}


@tool("operator.approvals", effect="none", operator=True)
async def approvals(ctx: Context, args: Args) -> Json:
    """List the calls that wait for approval, with their arguments, and the standing grants."""
    held = await ctx.system[Tasks].select("status = 'held'")
    return {
        "approvals": [described(task) for task in held[::-1]],
        "grants": await ctx.system[Approvals].grants(),
    }


class Approve(Args):
    id: str
    seconds: Annotated[float, doc("Also let calls like it pass for this long.", gt=0, le=1e9)] | None = None
    tool: Annotated[str, doc("The tools that then pass, with * for any text.")] | None = None
    where: Annotated[dict[str, str], doc("A pattern for each argument that must match.")] = {}
    wait: Annotated[float, doc("Seconds to wait for the call's outcome.", ge=0)] = 10


@tool("operator.approve", effect="none", operator=True)
async def approve(ctx: Context, args: Approve) -> Json:
    """Approve a held call, which then runs once, and optionally calls like it for a time."""
    if (args.tool or args.where) and not args.seconds:
        raise invalid("A standing grant needs a duration: --for on the command line, or `seconds`.")
    task, standing = await _held(ctx, args.id), {}
    await ctx.system[Approvals].approve(task)
    if args.seconds:
        rules = [reason["rule"] for reason in task.request.reasons]
        terms = Terms(rules, args.tool or task.request.tool, args.where)
        standing = {"grant": await ctx.system[Approvals].grant(task, terms, args.seconds)}
    task = await ctx.system[Tasks].settled(task, args.wait)
    message = f"Approved {task.id}: {task.status}."
    message += f" Calls like it pass under {standing['grant']}." if standing else ""
    return {**task.summary(), **standing, "message": message}


class Deny(Args):
    id: Annotated[str, doc("A held call, or a standing grant to revoke.")]
    reason: str = ""


@tool("operator.deny", effect="none", operator=True)
async def deny(ctx: Context, args: Deny) -> Json:
    """Deny a held call, or revoke a standing grant."""
    if await ctx.system.db.execute("DELETE FROM grants WHERE id = ?", args.id):
        return {"message": f"Revoked {args.id}."}
    await ctx.system[Approvals].deny(await _held(ctx, args.id), args.reason)
    return {"message": f"Denied {args.id}."}


async def _held(ctx: Context, task_ref: str) -> Task:
    for task in await ctx.system[Tasks].select("id = ?", task_ref):
        if task.status != "held":
            raise HorncellError("conflict", f"{task.id} does not wait for approval: it is {task.status}.")
        return task
    raise HorncellError(
        "unknown_task", f"There is no call {task_ref!r}. `horncell approve` lists those that wait."
    )


class Report(Args):
    read_tables: Annotated[bool, doc("Read each table whole, to find every one that fails.")] = False


async def _unreadable(ctx: Context, mesh: Mesh) -> dict[str, str]:
    failures = {}
    for table in [each for each in mesh.tools.values() if each.origin == "table"]:
        try:
            await table.run(ctx, table.parse({}))
        except HorncellError as error:
            if error.message not in mesh.problems.values():
                failures[table.name] = error.message
    return failures


@tool("operator.report", effect="none", operator=True)
async def report(ctx: Context, args: Report) -> Json:
    """What is installed, what is wrong, and the verdict that policy gives each tool for an ordinary token."""
    mesh = ctx.system[Meshes].of(ctx.caller)
    standing = mesh.standing(replace(ctx.caller, operator=False))
    shown = standing.offered.keys() | standing.hidden.keys()
    verdicts = [
        each | {"origin": mesh.tools[each["tool"]].origin}
        for each in standing.verdicts
        if each["tool"] in shown
    ]
    others = [other for other in ctx.system[Meshes].open.values() if other is not mesh]
    search = await ctx.system[Search].find(mesh, "find a tool", mesh.tools, 1)
    models = ctx.system[Models]
    version = prolog.ask("system", "current_prolog_flag", "version")
    return {
        "prolog": f"{version // 10000}.{version // 100 % 100}.{version % 100}",
        "store_format": FORMAT,
        "packs": list(ctx.system[Packs].files(mesh)),
        "cell_packs": sorted(pack.id for pack in ctx.system[Packs].batteries(mesh).values()),
        "tools": sorted(verdicts, key=lambda each: (each["origin"] != "builtin", each["tool"])),
        "sources": [*mesh.sources.mcp, *mesh.sources.data],
        "other_sources": [files for other in others if (files := [*other.sources.mcp, *other.sources.data])],
        "models": models.described(),
        "problems": {name: problem for each in (*others, mesh) for name, problem in each.problems.items()}
        | (await _unreadable(ctx, mesh) if args.read_tables else {})
        | {f"the model for {task}": problem for task, problem in models.choice.problems.items()}
        | ({"search": search.degraded} if search.degraded else {}),
    }
