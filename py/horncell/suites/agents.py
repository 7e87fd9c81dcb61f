"""`agents.*`: a whole turn, and the parts of one that a client's own agent can use."""

from typing import Annotated, Any, Literal

from horncell.bridge import prolog
from horncell.bridge.engines import solve
from horncell.call import Context, Json
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.tool import Args, doc, tool
from horncell.turns.desk import Desk
from horncell.turns.digests import digest
from horncell.turns.pages import Walk
from horncell.turns.trails import Trails, newest
from horncell.turns.turn import Goal, Turn, situation, take

EVIDENCE_BYTES = 100_000  # Of a larger result, only the count and the columns' ranges are evidence.


@tool("agents.orchestrate", effect="none", synonyms={"input": "goal", "question": "goal"})
async def orchestrate(ctx: Context, args: Turn) -> Json:
    """Answer a question about your data, or do a job, from plain words: a verified answer, or why not."""
    return await take(ctx, args)


class Acquire(Args):
    tool_name: str
    args: Json = {}


@tool("agents.acquire", effect="read", synonyms={"tool": "tool_name"})
async def acquire(ctx: Context, args: Acquire) -> Payload:
    """Call a paginated tool that reads, follow its cursor, page or offset to the end, and join the pages."""
    return await Walk(ctx, args.tool_name).to_the_end(args.args)


class Claim(Args):
    subject: str
    relation: str
    object: str


class Verify(Args):
    answer: Annotated[str, doc("Prose.", max_length=20_000)] = ""
    claims: Annotated[list[Claim], doc("Relations.", max_length=1000)] = []
    evidence: Annotated[list[Any], doc("Refs, or data.", max_length=20)] = []
    goal: Annotated[str, doc("What was asked.", max_length=20_000)] = ""
    namespace: Annotated[str, doc("The cell that has the relations.")] = "default"


@tool("agents.verify", effect="read")
async def verify(ctx: Context, args: Verify) -> Json:
    """Check that an answer's figures trace to evidence, and that its claims are grounded, not inverted."""
    results = []
    for place, given in enumerate(args.evidence, 1):
        data = await ctx.system[Refs].load(ctx, Source(payload=given))
        seen = await compute(data, digest, data, args.goal, EVIDENCE_BYTES // len(args.evidence))
        step = {"id": f"e{place}", "tool": "", "args": {}, "kind": "acquire", "bound": []}
        results.append(seen | step | {"lineage": [step["id"]]})
    claims = [{name: getattr(claim, name) for name in Claim.__struct_fields__} for claim in args.claims]
    case = {"answer": args.answer, "goal": args.goal, "namespace": args.namespace}
    return await _solved(ctx, "gate", "verified", case | {"claims": claims, "results": results})


@tool("agents.profile", effect="none")
async def profile(ctx: Context, args: Goal) -> Json:
    """Infer a goal's uncertainty profile, with its budgets and admissible interstitials."""
    return await _solved(ctx, "profile", "profile", await situation(ctx, args.goal))


async def _solved(ctx: Context, module: str, predicate: str, given: Json) -> Json:
    prolog.load(f"pl/turns/{module}.pl")
    found: Json = await solve(f"turn_{module}", predicate, [given], Desk(ctx, given["goal"]).answer)
    return found


class Trail(Args):
    turn_id: Annotated[str, doc("Without it, the newest turns.")] = ""
    session_handle: str | None = None
    status: Literal["answered", "failed"] | None = None
    tier: Literal["direct", "skill", "grammar", "plan", "compiled", "loop", "none"] | None = None
    limit: Annotated[int, doc("The most to list.", ge=1, le=200)] = 10


@tool("agents.trail", effect="none")
async def trail(ctx: Context, args: Trail) -> Json:
    """Show how an agent's turn went: its route, calls, repairs, costs and verdicts."""
    caller = ctx.caller
    if args.turn_id:
        return await ctx.system[Trails].get(caller, args.turn_id)
    wanted = args.limit, args.status, args.tier, args.session_handle
    return {"turns": await newest(ctx.system.db, caller.account, caller.server, *wanted)}
