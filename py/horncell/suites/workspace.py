"""Workspaces: agents join, tasks arrive, and each task goes to one agent by auction."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec.structs import replace

import horncell.workspaces.facts  # noqa: F401  It declares the namespace `_workspaces`.
from horncell.accounting.accounts import Accounts
from horncell.call import Context, Json, Reply
from horncell.catalog.mesh import Mesh, Meshes
from horncell.errors import did_you_mean, exceeded, invalid
from horncell.store.database import Transaction
from horncell.tool import Args, doc, tool
from horncell.workspaces import commands, journal
from horncell.workspaces.goals import Goals
from horncell.workspaces.records import LONGEST_TEXT, Agent, Head, Name, Names, Persona, Status, Task, Terms
from horncell.workspaces.service import Workspaces
from horncell.workspaces.work import winner

T = TypeVar("T")
LARGEST_DATA = 1_000_000  # Bytes of a task's input or result.
Members = Annotated[Names, doc("Other accounts that may see it, join it and submit to it.")]
Strategy = Annotated[Name, doc("best_total, cheapest, cheapest_above_threshold, best_value, or a pack's.")]
Wait = Annotated[float, doc("Seconds to wait for the task to end.", ge=0, le=3600)]


class Create(Args):
    name: Name
    strategy: Strategy = "best_total"
    members: Members = []


@tool("workspace.create", effect="write")
async def create(ctx: Context, args: Create) -> Json:
    """Create a workspace, in which agents compete for tasks by auction."""
    _check_strategy(ctx, args.strategy)
    members = _others(ctx, args.members)
    head = await ctx.system[Workspaces].create(ctx.caller, args.name, args.strategy, members)
    return head.view(ctx.caller)


class In(Args):
    workspace: Annotated[str, doc("Its name, owner/name or id.", max_length=200)]


class Update(In):
    strategy: Strategy | None = None
    members: Members | None = None


@tool("workspace.update", effect="write")
async def update(ctx: Context, args: Update) -> Json:
    """Change a workspace's auction strategy, or the accounts that it is shared with."""
    _check_strategy(ctx, args.strategy)
    members = None if args.members is None else _others(ctx, args.members)
    return (await _do(ctx, args, commands.update, args.strategy, members)).view(ctx.caller)


@tool("workspace.delete", effect="delete")
async def delete(ctx: Context, args: In) -> Json:
    """Delete a workspace that has no open task, with its log."""
    await ctx.system[Workspaces].delete(ctx.caller, args.workspace)
    return {"deleted": args.workspace}


class OfAgent(In):
    agent: Name


class Join(OfAgent):
    persona: Persona
    resident: Annotated[bool, doc("true: the gateway runs it. false: your program does.")] = False
    lease_seconds: Annotated[float, doc("How long one heartbeat holds.", ge=0.1, le=86_400)] = 30
    new_token: Annotated[bool, doc("Replace an external agent's token.")] = False


@tool("workspace.join", effect="write")
async def join(ctx: Context, args: Join) -> Json:
    """Enrol an agent in a workspace with a persona, or restate its persona. An external one gets a token."""
    terms = args.agent, args.resident, args.persona, args.lease_seconds, args.new_token
    joined = await _do(ctx, args, commands.join, *terms)
    if args.new_token:
        ctx.system[Accounts].forget()
    return joined


@tool("workspace.leave", effect="write")
async def leave(ctx: Context, args: OfAgent) -> Json:
    """Remove an agent from a workspace. Its tasks are auctioned again."""
    return await _do(ctx, args, commands.leave, args.agent)


class Submit(Terms, kw_only=True):
    workspace: Annotated[str, msgspec.Meta(max_length=200)]
    wait: Wait = 0


SYNONYMS = {"requirements": "requires", "dependencies": "after", "depends_on": "after"}


@tool("workspace.submit", effect="write", synonyms=SYNONYMS)
async def submit(ctx: Context, args: Submit) -> Json:
    """Submit a task to a workspace, to be auctioned among its agents."""
    workspaces, mesh = ctx.system[Workspaces], ctx.system[Meshes].of(ctx.caller)
    _check_strategy(ctx, args.strategy)
    _check_size("input", args.input)
    terms = Terms(**{name: getattr(args, name) for name in Terms.__struct_fields__})
    if terms.requires:
        terms.requires.tools = [_tool_name(ctx, mesh, name) for name in terms.requires.tools]
    (goals := ctx.system[Goals]).read_ahead(terms.goal)
    likely = [] if terms.requires else await goals.likely_tools(ctx, mesh, terms.goal)
    desk, task = await workspaces.do(ctx.caller, args.workspace, commands.submit, terms, likely)
    task = (await desk.next_round()).get(task.id, task)
    if args.wait or not ctx.system.serving:
        return _shown(ctx, await workspaces.ended(ctx.caller, args.workspace, task.id, args.wait))
    _declare(ctx, task)
    return task.summary()


class OfTask(In):
    task_id: Annotated[str, msgspec.Meta(max_length=200)]


class Look(OfTask):
    wait: Wait = 0
    explain: Annotated[bool, doc("Add each agent's scores, or why it was excluded.")] = False


@tool("workspace.task", effect="none")
async def task(ctx: Context, args: Look) -> Json:
    """Get the status, winner and result of a workspace's task, and how its auction went."""
    workspaces = ctx.system[Workspaces]
    found = await workspaces.ended(ctx.caller, args.workspace, args.task_id, args.wait)
    shown = _shown(ctx, found)
    if args.explain:
        shown["auction"] = await workspaces.read(
            ctx.caller, args.workspace, lambda tx, head: journal.explanation(tx, head.id, found.auction)
        )
    return shown


@tool("workspace.cancel", effect="none")
async def cancel(ctx: Context, args: OfTask) -> Json:
    """Cancel a workspace's task."""
    return (await _do(ctx, args, commands.cancel, args.task_id)).summary()


@tool("workspace.heartbeat", effect="none")
async def heartbeat(ctx: Context, args: OfAgent) -> Json:
    """Keep an external agent's leases, and list the awards that it holds."""
    return await _do(ctx, args, commands.heartbeat, args.agent)


class Leased(OfTask):
    lease: Annotated[int, doc("From the award.")]


class Work(Leased):
    tool: str
    args: Json = {}


@tool("workspace.call", effect="none")
async def call(ctx: Context, args: Work) -> Reply:
    """As a task's external winner, call a tool within the agent's envelope and the task's budget."""

    def leased(tx: Transaction, head: Head) -> tuple[Head, Task, Agent]:
        held = journal.task(tx, head.id, args.task_id)
        agent = journal.agent(tx, head.id, held.winner or "")
        return head, held, commands.must_hold(head, held, agent, ctx.caller, args.lease)

    caller = await winner(ctx.system, *await ctx.system[Workspaces].read(ctx.caller, args.workspace, leased))
    own = [limit for limit in ctx.caller.limits if "agent" not in limit]  # The lease takes that one's place.
    caller = replace(
        caller, limits=(*own, *caller.limits), depth=ctx.caller.depth, credential=ctx.caller.credential
    )
    reply = await replace(ctx, caller=caller).call(args.tool, args.args)
    return replace(reply, native=None)


class Complete(Leased):
    result: Any = None
    error: Annotated[str, doc("Why it failed.", min_length=1, max_length=LONGEST_TEXT)] | None = None


@tool("workspace.complete", effect="none")
async def complete(ctx: Context, args: Complete) -> Json:
    """As a task's external winner, hand in its result or its failure."""
    _check_size("result", args.result)
    outcome = {"result": args.result}
    if args.error:
        outcome["error"] = {"code": "agent_failed", "message": args.error}
    return (await _do(ctx, args, commands.complete, args.task_id, args.lease, outcome)).summary()


class Log(In):
    after: Annotated[int, doc("The last seq that you have.", ge=0, le=2**62)] = 0
    agent: Annotated[Name, doc("Only this agent's.")] | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 100


@tool("workspace.events", effect="none")
async def events(ctx: Context, args: Log) -> Json:
    """Read a workspace's event log, oldest first."""

    def page(tx: Transaction, head: Head) -> Json:
        commands.must_speak_for(head, ctx.caller, args.agent or "")
        found = journal.events(tx, head.id, args.after, args.limit, args.agent or "")
        return {"events": [event.view() for event in found], "seq": head.seq}

    return await ctx.system[Workspaces].read(ctx.caller, args.workspace, page)


@tool("workspace.list", effect="none")
async def listing(ctx: Context, args: Args) -> Json:
    """List the workspaces that you own or that are shared with you."""
    heads = await ctx.system.db.read(lambda tx: journal.heads(tx, ctx.caller))
    return {"workspaces": [head.view(ctx.caller) for head in heads]}


class Overview(In):
    status: Annotated[Status, doc("List only such tasks.")] | None = None
    limit: Annotated[int, doc("The most tasks to list.", ge=0, le=1000)] = 20
    replay: Annotated[bool, doc("Rebuild it all from the log.")] = False


@tool("workspace.overview", effect="none")
async def overview(ctx: Context, args: Overview) -> Json:
    """Show a workspace's agents with their load and credits, and its newest tasks."""

    def shown(tx: Transaction, head: Head) -> Json:
        kinds = [args.status] if args.status else [*head.tasks]
        if args.replay:
            state, tasks = journal.replay(tx, head, kinds, args.limit)
            head, agents = state.head, [*state.agents.values()]
        else:
            agents, tasks = journal.agents(tx, head.id), journal.newest(tx, head.id, kinds, args.limit)
        listed = {"agents": [each.view() for each in agents], "newest": [each.summary() for each in tasks]}
        return head.view(ctx.caller) | listed

    return await ctx.system[Workspaces].read(ctx.caller, args.workspace, shown)


async def _do(ctx: Context, args: In, command: Callable[..., T], *terms: object) -> T:
    _, outcome = await ctx.system[Workspaces].do(ctx.caller, args.workspace, command, *terms)
    return outcome


def _shown(ctx: Context, task: Task) -> Json:
    _declare(ctx, task)
    return task.view()


def _declare(ctx: Context, task: Task) -> None:
    for what in task.degraded:
        ctx.degrade(what)


def _others(ctx: Context, members: list[str]) -> list[str]:
    return sorted(set(members) - {ctx.caller.account})


def _check_strategy(ctx: Context, strategy: str | None) -> None:
    mesh = ctx.system[Meshes].of(ctx.caller)
    if strategy and strategy not in (known := mesh.ask("auctions", "strategies", mesh.id)):
        hint = did_you_mean(strategy, known) or f" The strategies are {', '.join(known)}."
        raise invalid(f"There is no strategy {strategy!r}.{hint}")


def _check_size(what: str, data: Any) -> None:
    if len(msgspec.json.encode(data)) > LARGEST_DATA:
        raise exceeded("task_data", f"A task's {what} has at most {LARGEST_DATA:,} bytes. Pass a cache_ref.")


def _tool_name(ctx: Context, mesh: Mesh, name: str) -> str:
    if not (found := mesh.find(name, ctx.caller)):
        raise mesh.unknown(name, ctx.caller)
    return found.name
