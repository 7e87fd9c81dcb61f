"""`discovery.catalog`: the contracts of all tools, for programs that generate bindings or plan calls."""

from typing import Annotated

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes, caller_facts
from horncell.catalog.names import owned_name
from horncell.tool import BUILTIN, Args, Tool, doc, tool


class Catalog(Args):
    tools: (
        Annotated[list[str], doc("Only these, with how a flow binds data to each.", max_length=200)] | None
    ) = None


@tool("discovery.catalog", effect="none")
async def catalog(ctx: Context, args: Catalog) -> Json:
    """List every tool that you may call, with its whole schema. It is long: discovery.discover searches."""
    mesh = ctx.system[Meshes].of(ctx.caller)
    standing = mesh.standing(ctx.caller)
    effects = {each["tool"]: each["effect"] for each in standing.verdicts}

    def contract(name: str, each: Tool) -> Json:
        facts = {"origin": each.origin, "effect": effects[each.name], "pure": each.pure}
        return {"name": name, "description": each.description, "input_schema": each.input_schema, **facts}

    if args.tools is None:
        named = {_callable_name(each): each for each in standing.offered.values()}
        return {"tools": [contract(name, named[name]) for name in sorted(named)]}
    prolog.load("pl/flows/terms.pl")
    caller, found = caller_facts(ctx.caller), {name: mesh.find(name, ctx.caller) for name in args.tools}
    return {
        "tools": [
            contract(name, each) | mesh.ask("step_terms", "step_terms", caller, each.name, effects[each.name])
            for name, each in found.items()
            if each and each.name in standing.visible
        ]
    }


def _callable_name(each: Tool) -> str:
    """A skill's name without the mark of its owner."""
    return each.name.removesuffix(owned_name("", each.owner)) if each.owner else each.name


BUILTIN["discovery.catalog"].hidden = True  # Its reply would flood an assistant's context.
