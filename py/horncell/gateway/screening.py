"""Warden's three places in the chain: before the verdict, on the arguments and on the reply."""

from collections.abc import Awaitable, Callable

from horncell.accounting.ledger import refused
from horncell.call import Context, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.tool import Tool
from horncell.warden.contracts import Contracts
from horncell.warden.service import Warden, acts_on, readable


async def flagged(ctx: Context, tool: Tool) -> list[str]:
    """What Warden holds against the call, as `flagged/2` of the vocabulary names it."""
    system, caller = ctx.system, ctx.caller
    mesh, causes = system[Meshes].of(caller), ["content"] * await system[Warden].is_flagged(caller)
    if findings := await system[Contracts].findings(mesh):
        if (own := findings.get(tool.name)) and own.changed:
            ctx.dg["warden"] = {"contract_changed": list(own.changed)}
        causes += ["description"] * bool(own and own.signals)
        causes += ["listing"] * (mesh.sources.expose == "all" and any(f.signals for f in findings.values()))
    return causes


async def screen_arguments(ctx: Context, args: Json) -> None:
    mesh = ctx.system[Meshes].of(ctx.caller)
    if acts_on(mesh, "arguments", report := await ctx.system[Warden].scan(mesh, args)):
        signs = ", ".join(each["signal"] for each in report["signals"])
        reason = {"message": f"The arguments look like injected instructions: {signs}."}
        raise refused("policy_denied", reason | {"rule": "warden", "pack": "kernel"})
    if report["verdict"] != "allow":
        ctx.dg.setdefault("warden", {})["arguments"] = report["verdict"]


async def screened(ctx: Context, run: Callable[[], Awaitable[Reply]]) -> Reply:
    """Warden sees what the caller will, be it a reply or an error that may quote outside data."""
    warden = ctx.system[Warden]
    scanner = warden.scanner(ctx.system[Meshes].of(ctx.caller))  # A broken pattern stops the call here.
    try:
        reply = await run()
    except HorncellError as error:
        if error.code in ("upstream_error", "unreadable_table") or ctx.inputs:
            await warden.screen(ctx, scanner, error.as_json())
        raise
    await warden.screen(ctx, scanner, readable(reply))
    return reply
