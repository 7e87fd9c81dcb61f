"""The tables and upstreams' tools that a bare goal seems to need."""

from weakref import WeakKeyDictionary

from horncell.bridge import prolog
from horncell.call import Context
from horncell.catalog.mesh import Mesh, Standing
from horncell.catalog.search import Search

MOST_LIKELY = 3
GOALS_KEPT = 256  # For one standing, which is replaced when the tools or the packs change.

_kept = WeakKeyDictionary[Standing, dict[str, list[str]]]()


async def likely_tools(ctx: Context, mesh: Mesh, goal: str) -> list[str]:
    standing = mesh.standing(ctx.caller)
    if goal in (kept := _kept.setdefault(standing, {})):
        return kept[goal]
    tools: list[str] = []
    if among := [name for name, each in standing.offered.items() if each.origin != "builtin"]:
        found = await ctx.system[Search].find(mesh, goal, among, MOST_LIKELY)
        tools = prolog.ask("auctions", "likely", mesh.id, found.hits)
        if found.degraded:
            ctx.degrade(found.degraded)
        else:
            if len(kept) >= GOALS_KEPT:
                del kept[next(iter(kept))]
            kept[goal] = tools
    return tools
