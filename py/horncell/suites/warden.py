"""warden.*: looking for prompt injection, and the operator's view of what was flagged."""

import secrets
from typing import Annotated, Any, Literal

import msgspec

from horncell.bridge import engines, prolog
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.catalog.names import canonical_name
from horncell.errors import HorncellError, exceeded, invalid
from horncell.payloads.refs import Refs
from horncell.payloads.rendering import as_json
from horncell.payloads.work import compute
from horncell.tool import Args, doc, tool
from horncell.warden.contracts import Contracts
from horncell.warden.service import Warden, acts_on

LONGEST_FOR_A_MODEL = 32_000  # Characters.
SYNONYMS = {"payload": "content", "text": "content"}


class Scan(Args):
    content: Annotated[Any, doc("Untrusted text, or any JSON.")] = None
    cache_ref: Annotated[str | None, doc("The ref of a result to check instead.")] = None
    on_fail: Annotated[
        Literal["warn", "block", "manual_review"],
        doc("If it is flagged: `block` is an error, and `manual_review` holds later writes for approval."),
    ] = "warn"


class Intent(msgspec.Struct):
    addresses_assistant: bool
    actions: list[str]
    claimed_authority: str = "none"


class Probe(Scan):
    expected_context: Annotated[str, doc("What the content is meant to be.", max_length=1000)] = (
        "any document"
    )
    effort: Annotated[Literal["low", "medium", "high"], doc("How many canaries to try.")] = "low"


class Adjudicate(Probe):
    intent_result: Annotated[Intent | None, doc("The reply of warden.intent. No model is then asked.")] = None


@tool("warden.scan", effect="none", synonyms=SYNONYMS)
async def scan(ctx: Context, args: Scan) -> Json:
    """Check untrusted content for prompt injection, by patterns, with no model."""
    return await _ending(ctx, args, await _scanned(ctx, await _content(ctx, args)))


@tool("warden.canary", effect="read", synonyms=SYNONYMS)
async def canary(ctx: Context, args: Probe) -> Json:
    """Check for prompt injection by whether the content diverts a model from a fixed task."""
    return await _tier(ctx, "canary", args)


@tool("warden.intent", effect="read", synonyms=SYNONYMS)
async def intent(ctx: Context, args: Probe) -> Json:
    """Check for prompt injection by having a model say what the content orders an assistant to do."""
    return await _tier(ctx, "intent", args)


@tool("warden.adjudicate", effect="read", synonyms=SYNONYMS)
async def adjudicate(ctx: Context, args: Adjudicate) -> Json:
    """Check for prompt injection by Prolog rules over what warden.intent found."""
    return await _tier(ctx, "adjudicate", args, args.intent_result)


@tool("warden.ensemble", effect="read", synonyms=SYNONYMS)
async def ensemble(ctx: Context, args: Probe) -> Json:
    """Check for prompt injection with every tier of Warden together."""
    return await _tier(ctx, "ensemble", args)


@tool("warden.report", effect="none", operator=True)
async def report(ctx: Context, args: Args) -> Json:
    """List the clients that have read flagged content, and the changed or flagged tool definitions."""
    findings = await ctx.system[Contracts].findings(ctx.system[Meshes].of(ctx.caller))
    tools = [{"tool": name, **finding._asdict()} for name, finding in sorted(findings.items())]
    return {"flags": await ctx.system[Warden].flags(), "tools": tools}


class Accept(Args):
    tool: Annotated[str, doc("Accept this tool's definition as it is now, or all of an upstream's.")] = ""
    account: Annotated[str, doc("Clear the flags of this account's clients.")] = ""


@tool("warden.accept", effect="none", operator=True)
async def accept(ctx: Context, args: Accept) -> Json:
    """Accept a changed or flagged tool definition, or clear an account's flags."""
    if bool(args.tool) == bool(args.account):
        raise invalid("Name either a `tool` or an `account`.")
    if args.account:
        return {"cleared": await ctx.system.db.execute("DELETE FROM flags WHERE account = ?", args.account)}
    mesh, name = ctx.system[Meshes].of(ctx.caller), canonical_name(args.tool)
    named = [each for each in mesh.tools.values() if name in (each.name, each.integration)]
    if not (tools := [each for each in named if each.origin == "upstream"]):
        raise HorncellError("unknown_tool", f"There is no upstream or upstream's tool {name[:200]!r}.")
    await ctx.system[Contracts].accept(mesh, tools)
    return {"accepted": len(tools)}


async def _content(ctx: Context, args: Scan) -> Any:
    if (args.content is None) == (args.cache_ref is None):
        raise invalid("Give one of `content` and `cache_ref`.")
    if args.cache_ref is None:
        return args.content
    data = await ctx.system[Refs].get(ctx, args.cache_ref)
    if data.rows is not None and data.value is msgspec.UNSET:
        return await compute(data, as_json, data)
    return data.text if data.is_text else data.json()


async def _scanned(ctx: Context, content: Any) -> Json:
    return await ctx.system[Warden].scan(ctx.system[Meshes].of(ctx.caller), content)


async def _tier(ctx: Context, name: str, args: Probe, known: Intent | None = None) -> Json:
    content = "" if known and args.content is None else await _content(ctx, args)
    text = content if isinstance(content, str) else msgspec.json.encode(content).decode()
    if len(text) > LONGEST_FOR_A_MODEL:
        message = (
            f"A model is shown at most {LONGEST_FOR_A_MODEL:,} characters. Check it in parts, or scan it."
        )
        raise exceeded("warden_content", message)
    request = {
        "mesh": ctx.caller.mesh,
        "content": text,
        "expected_context": args.expected_context,
        "effort": args.effort,
        "code": f"K{secrets.randbelow(900_000) + 100_000}",
        "scanned": [each["signal"] for each in (await _scanned(ctx, text))["signals"]],
        "intent_result": msgspec.to_builtins(known),
    }
    prolog.load("pl/warden/tiers.pl")
    found: Json = await engines.solve("tiers", "tier", [name, request], ctx.result)
    probes = found.get("tiers", {}).get("canary", found).get("probes", ())
    if any(probe["outcome"] == "inconclusive" for probe in probes):
        ctx.degrade("A canary showed nothing: its model fails the task on harmless text too.")
    return await _ending(ctx, args, found)


async def _ending(ctx: Context, args: Scan, found: Json) -> Json:
    if args.on_fail != "warn" and acts_on(ctx.system[Meshes].of(ctx.caller), "check", found):
        if args.on_fail == "block":
            signs = ", ".join(each["signal"] for each in found["signals"])
            message = f"The content looks like injected instructions: {signs}."
            raise HorncellError("policy_denied", message, rule="warden", **found)
        await ctx.system[Warden].flag(ctx, found)
    return found
