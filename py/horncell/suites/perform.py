"""`discovery.perform`: the one listed tool that runs all the others."""

from typing import Annotated, Any, Literal

from horncell.call import Context
from horncell.errors import invalid
from horncell.payloads.bindings import escaped
from horncell.tool import Args, Forward, doc, tool


class Perform(Args):
    tool_name: Annotated[str, doc("Such as frame.group.")] | None = None
    args: dict[str, Any] | None = None
    head: Annotated[bool, doc("true: only the result's shape. false: all of it.")] | None = None
    timeout: Annotated[float, doc("Seconds before the call moves to the background.")] | None = None
    skill_handle: Annotated[str, doc("Or run this plan, on `inputs`.")] | None = None
    skill_id: str | None = None
    inputs: dict[str, Any] | None = None
    save_as_skill: bool = False
    demux: Annotated[bool, doc("Run it on every integration that has it.")] = False
    demux_mode: Literal["strict", "fuzzy"] | None = None
    confirm: bool = False
    analyze: Annotated[Any, doc("A goal for prism.analyze.")] = None
    refract: Annotated[str, doc("Reshape it, in words.")] | None = None
    chart: Annotated[Any, doc("What to draw.")] = None


@tool(
    "discovery.perform",
    effect="none",
    forwards=True,
    synonyms={"tool": "tool_name", "arguments": "args", "input_data": "inputs"},
)
async def perform(ctx: Context, args: Perform) -> Forward:
    """Run any tool by name. A large result comes back as its shape and a cache_ref: never total its preview,
    but pass the cache_ref to frame.group, frame.filter, frame.sort and the like. Any argument can be
    {"cache_ref": REF, "as": "text|csv|json"}.
    """
    call = _call_of(args)
    if not (args.analyze or args.refract or args.chart):
        return call
    stages = {name: goal for name in ("analyze", "refract", "chart") if (goal := getattr(args, name))}
    piped = {"tool_name": call.tool, "args": call.args, "head": ctx.args.get("head"), **stages}
    return Forward("prism.pipe", piped)


def _call_of(args: Perform) -> Forward:
    if [args.tool_name, args.skill_handle, args.skill_id].count(None) != 2:
        raise invalid("Give `tool_name`, or else one of `skill_handle` and `skill_id`.")
    given = (args.args or {}) | (args.inputs or {})
    if args.demux:
        if args.tool_name is None or args.save_as_skill:
            raise invalid("`demux` takes a `tool_name`, and saves no skill.")
        fan = {"mode": args.demux_mode or "strict", "confirm": args.confirm}
        return Forward("flow.demux", {"tool_name": args.tool_name, "args": given, **fan})
    if args.tool_name is not None and not args.save_as_skill:
        return Forward(args.tool_name, given)
    flow = {"lean": True, "save_as_skill": args.save_as_skill, "confirm": args.confirm}
    if args.tool_name is None:
        skill = {"skill_handle": args.skill_handle, "skill_id": args.skill_id}
        return Forward("flow.into", flow | skill | {"input_data": given})
    return Forward("flow.into", flow | {"plan": [{"tool": args.tool_name, "args": escaped(given)}]})
