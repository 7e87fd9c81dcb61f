"""The tools that a client is shown: they find and run all the others."""

from typing import Annotated, Any

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.catalog.mesh import FIVE, Mesh, Meshes
from horncell.catalog.search import Search
from horncell.errors import did_you_mean, invalid
from horncell.tool import BUILTIN, Args, Tool, doc, tool

NAMES_IN_OVERVIEW = 25
TOOLS_IN_FOCUS = 200
GAPS = 3


class Summary(Args):
    focus: Annotated[str, doc('An integration or suite to describe, or "policy".')] = ""


@tool("discovery.summary", effect="none")
async def summary(ctx: Context, args: Summary) -> Json:
    """Overview of the tools, data tables and integrations available here, and of any that are broken."""
    mesh = ctx.system[Meshes].of(ctx.caller)
    standing, groups = mesh.standing(ctx.caller), dict[str, list[Tool]]()
    for each in sorted(standing.offered.values(), key=lambda each: (each.origin == "builtin", each.name)):
        groups.setdefault(each.integration, []).append(each)
    counts = {"tool_count": len(standing.offered), "hidden_by_policy": len(standing.hidden)}
    if args.focus == "policy":
        return counts | _policy(ctx, mesh)
    if args.focus and args.focus not in mesh.problems:
        if args.focus not in groups:
            hint = did_you_mean(args.focus, groups) or f" There are: {', '.join(groups)}."
            raise invalid(f"There is no integration or suite {args.focus!r}.{hint}")
        tools = groups[args.focus]
        described = {each.name: each.description.split(". ")[0][:200] for each in tools[:TOOLS_IN_FOCUS]}
        return {"tools": described, "tool_count": len(tools)}
    overview = {name: _names(tools) for name, tools in groups.items()}
    problems = mesh.problems_of(ctx.caller)
    return {"integrations": overview, **counts} | ({"problems": problems} if problems else {})


def _names(tools: list[Tool]) -> str:
    names = ", ".join(each.name for each in tools[:NAMES_IN_OVERVIEW])
    return names + (f" and {len(tools) - NAMES_IN_OVERVIEW} more" if len(tools) > NAMES_IN_OVERVIEW else "")


def _policy(ctx: Context, mesh: Mesh) -> Json:
    verdicts = mesh.verdicts(ctx.caller)
    held = sorted(each["tool"] for each in verdicts if each["verdict"] == "hold")
    return {"limits": ctx.caller.limits, "needs_approval": held[:TOOLS_IN_FOCUS], "redacted": ctx.redact}


class Discover(Args):
    goal: Annotated[str, doc("What you want to do, in plain words.")] = ""
    limit: Annotated[int, doc("5 by default.", ge=1, le=100)] = 5
    integrations: Annotated[list[str], doc("Search only these.")] = []
    min_score: float = 0


@tool("discovery.discover", effect="none", synonyms={"query": "goal"})
async def discover(ctx: Context, args: Discover) -> Json:
    """Find the tools for a goal, with their arguments. Then run one with discovery_perform."""
    if not args.goal.strip():
        raise invalid("Say what you want to do, as `goal`. discovery.summary lists all that there is.")
    mesh = ctx.system[Meshes].of(ctx.caller)
    standing = mesh.standing(ctx.caller)
    among = standing.searched
    if args.integrations:
        among = _within(mesh, among, args.integrations)
    hidden = among.intersection(standing.hidden)
    found = await _ranked(ctx, mesh, args.goal, among, args.limit + len(hidden))
    hits = [(name, score) for name, score in found if name in among and score >= args.min_score]
    results = [(standing.offered[name], score) for name, score in hits if name not in hidden][: args.limit]
    gaps = [  # A hidden tool that would have been among the best.
        {"tool_name": name, "score": score, "reason": f"hidden by the rule {standing.hidden[name]}"}
        for name, score in hits[:GAPS]
        if name in hidden
    ]
    gaps += [
        {"integration": name, "reason": "unavailable; see discovery.summary"} for name in _down(ctx, mesh)
    ]
    reply = {"results": [_hit(*each) for each in results], "coverage_gaps": gaps}
    return reply | {"hidden_by_policy": len(hidden)} if hidden else reply


async def _ranked(ctx: Context, mesh: Mesh, goal: str, among: frozenset[str], limit: int) -> list[Any]:
    """At least the best `limit` of `among`. First-party tools come too: they are marked together."""
    own = {name for name, each in BUILTIN.items() if not each.hidden}.difference(FIVE)
    found = await ctx.system[Search].find(mesh, goal, among | own, limit + len(own))
    if found.degraded:
        ctx.degrade(found.degraded)
    hits = [[name, "builtin" if name in own else "added", score] for name, score in found.hits]
    return list(prolog.ask("ranking", "discovered", mesh.id, hits))


def _within(mesh: Mesh, names: frozenset[str], integrations: list[str]) -> frozenset[str]:
    known = {name.partition(".")[0] for name in names}
    for name in integrations:
        if name not in known and name not in mesh.problems:
            raise invalid(f"There is no integration {name!r}.{did_you_mean(name, known)}")
    return frozenset(name for name in names if name.partition(".")[0] in integrations)


def _down(ctx: Context, mesh: Mesh) -> list[str]:
    """The upstreams that a search could not look into."""
    troubled = [name for name in mesh.problems_of(ctx.caller) if "." not in name]
    return [name for name in troubled if not any(each.startswith(f"{name}.") for each in mesh.tools)]


def _hit(found: Tool, score: float) -> Json:
    contract = {key: value for key, value in found.input_schema.items() if key != "$schema"}
    return {
        "tool_name": found.name,
        "description": found.description,
        "input_contract": contract,
        "score": score,
    }
