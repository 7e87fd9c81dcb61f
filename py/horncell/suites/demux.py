"""`flow.demux`: one call, across integrations."""

import asyncio
from typing import Annotated, Literal

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes, caller_facts
from horncell.errors import HorncellError, invalid
from horncell.planning.types import Types
from horncell.tool import Args, doc, tool


class Demux(Args):
    tool_name: Annotated[str, doc("A tool, or its name without the integration.")]
    args: Json = {}
    mode: Annotated[Literal["strict", "fuzzy"], doc("The same name, or matching types too.")] = "strict"
    confirm: Annotated[bool, doc("Also make the writes that were matched by type.")] = False


@tool("flow.demux", effect="none", synonyms={"tool": "tool_name", "demux_mode": "mode"})
async def demux(ctx: Context, args: Demux) -> Json:
    """Fan one call out to every integration that has the same tool, or one like it."""
    mesh = ctx.system[Meshes].of(ctx.caller)
    named = mesh.find(args.tool_name, ctx.caller)
    if named and named.origin == "builtin":
        raise invalid(f"{named.name} belongs to no integration. Call it without demux.")
    prolog.load("pl/flows/demux.pl")
    if args.mode == "fuzzy":
        await ctx.system[Types].ready(mesh)
    question = caller_facts(ctx.caller), named.name if named else args.tool_name, args.mode, list(args.args)
    targets = await asyncio.to_thread(prolog.ask, "demux", "fan_out", *question)
    if not targets:
        raise mesh.unknown(args.tool_name, ctx.caller)
    if not args.confirm and any(target["confirm"] for target in targets):
        listed = ", ".join(f"{each['tool']}({', '.join(each['names'])})" for each in targets)
        message = f"Nothing ran: a write was matched by type. Check {listed}, then pass confirm: true."
        raise HorncellError("confirmation_required", message, targets=[each["tool"] for each in targets])
    turns = asyncio.Semaphore(prolog.ask("flow_rules", "steps_at_once", mesh.id))

    async def call(target: Json) -> Json:
        async with turns:
            reply = await ctx.call(
                target["tool"], dict(zip(target["names"], args.args.values(), strict=True))
            )
        about = {
            "integration": target["tool"].partition(".")[0],
            "tool": target["tool"],
            "match": target["match"],
        }
        if reply.error:
            return about | {"error": reply.error.as_json()}
        return about | {"result": reply.body} | {k: reply.dg[k] for k in ("cache_ref",) if k in reply.dg}

    results = await asyncio.gather(*map(call, targets))
    failed = sum("error" in each for each in results)
    body: Json = {"results": results, "count": len(results), "failed": failed}
    serving = {each.integration for each in mesh.tools.values()}
    if unreached := [
        name for name in mesh.problems_of(ctx.caller) if "." not in name and name not in serving
    ]:
        body["unavailable"] = unreached
    partial = failed or unreached or any(each["result"].get("partial") is True for each in results)
    return body | {"partial": True} if partial else body
