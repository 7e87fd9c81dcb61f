"""`discovery.catalog`: the contracts of all tools, for programs that generate bindings or plan calls."""

from typing import Annotated

from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.catalog.names import owned_name
from horncell.tool import BUILTIN, Args, Tool, doc, tool


class Catalog(Args):
    tools: Annotated[list[str], doc("Only these.", max_length=1000)] | None = None


@tool("discovery.catalog", effect="none")
async def catalog(ctx: Context, args: Catalog) -> Json:
    """List every tool that you may call, with its whole schema. It is long: discovery.discover searches."""
    mesh = ctx.system[Meshes].of(ctx.caller)
    standing = mesh.standing(ctx.caller)
    effects = {each["tool"]: each["effect"] for each in standing.verdicts}
    if args.tools is None:
        named = {_callable_name(each): each for each in standing.offered.values()}
    else:
        found = {name: mesh.find(name, ctx.caller) for name in args.tools}
        named = {name: each for name, each in found.items() if each and each.name in standing.visible}
    return {
        "tools": [
            {
                "name": name,
                "description": each.description,
                "input_schema": each.input_schema,
                "origin": each.origin,
                "effect": effects[each.name],
                "pure": each.pure,
            }
            for name, each in sorted(named.items())
        ]
    }


def _callable_name(each: Tool) -> str:
    """A skill's name without the mark of its owner."""
    return each.name.removesuffix(owned_name("", each.owner)) if each.owner else each.name


BUILTIN["discovery.catalog"].hidden = True  # Its reply would flood an assistant's context.
