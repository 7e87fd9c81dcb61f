"""Plans, the guide, and adapters between types."""

import asyncio
from typing import Annotated, Any

from msgspec import Meta

from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, did_you_mean, invalid
from horncell.flows.service import Flows
from horncell.models.verifying import verified
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.planning import guide as dialogs
from horncell.planning.focus import adapted
from horncell.planning.plans import Plan, Question, planned
from horncell.planning.types import Types, think
from horncell.tool import Args, doc, tool

MOST_GOALS = 20
MOST_TYPES = 100
Budget = Annotated[int, doc("Most credits.", ge=0, le=10**12)]
Steps = Annotated[int, Meta(ge=1)]


class Planning(Args):
    goal: Annotated[str, doc("In plain words.")] = ""
    goals: Annotated[list[str], doc("A batch.", max_length=MOST_GOALS)] = []
    have: Annotated[list[str] | dict[str, Any], doc("Types such as crm.lead@1, or values by type.")] = []
    want: str | list[str] = []
    k: Annotated[int, doc("Most plans.", ge=1, le=10)] = 3
    integrations: list[str] = []
    budget: Budget | None = None
    max_steps: Steps | None = None
    lean: Annotated[bool, doc("Only the best plan.")] = False
    verify: Annotated[bool, doc("Have a model check it.")] = False
    execute: Annotated[bool, doc("Run it if nothing is needed.")] = False
    confirm: Annotated[bool, doc("Accept guesses in a plan that writes.")] = False


@tool("discovery.plan", effect="none", synonyms={"query": "goal"})
async def plan(ctx: Context, args: Planning) -> Json:
    """Plan a job of several steps. Run a plan with flow.into, giving what is `needed` as input_data."""
    want = [args.want] if isinstance(args.want, str) else args.want
    have = dict.fromkeys(args.have) if isinstance(args.have, list) else args.have
    goals = [goal.strip() for goal in args.goals or [args.goal]]
    if (args.goal and args.goals) or not (want or all(goals)):
        raise invalid("Give a `goal` in words, a list of `goals`, or the types that you `want`.")
    if len(want) + len(have) > MOST_TYPES:
        raise invalid(f"`have` and `want` name at most {MOST_TYPES} types.")
    if want and all(each in have for each in want):
        raise invalid("You already have all that you `want`.")
    if args.integrations:
        mesh = ctx.system[Meshes].of(ctx.caller)
        known = {name.partition(".")[0] for name in mesh.visible(ctx.caller)}
        for name in {*args.integrations} - known - mesh.problems_of(ctx.caller).keys():
            raise invalid(f"There is no integration {name[:100]!r}.{did_you_mean(name, known)}")
    k = 1 if args.lean else args.k
    answers = [
        await _answer(
            ctx, Question(goal, have, want, k, args.integrations, args.budget, args.max_steps), args
        )
        for goal in goals
    ]
    if not args.goals:
        return answers[0]
    return {"results": [{"goal": goal, **answer} for goal, answer in zip(goals, answers, strict=True)]}


async def _answer(ctx: Context, question: Question, args: Planning) -> Json:
    plans, missing = await planned(ctx, question)
    goal, shown = question.goal or f"Get {', '.join(question.want)}", list[Json]()

    async def certified(found: Plan, *, best: bool) -> list[Json]:
        try:
            handle, _ = await ctx.system[Flows].certify(
                ctx,
                found.steps,
                goal=goal,
                needed=[hole["name"] for hole in found.needed],
                unconfirmed=found.inferred + found.guessed,
                certificate=best,
            )
        except HorncellError as error:
            if "faults" not in error.details:
                raise
            reason = " ".join(fault["message"] for fault in error.details["faults"])
            missing.extend([{"tools": [step["tool"] for step in found.steps], "reason": reason}] * best)
            return []
        return [found.as_json() | {"skill_handle": handle}]

    while plans and not shown:  # If the best is refused, the next needs the certificate.
        best, *others = await asyncio.gather(*(certified(found, best=found is plans[0]) for found in plans))
        shown, plans = best and sum(others, best), plans[1:]
    missing += shown[0].pop("missing", []) if shown else []
    verdict = await verified(ctx, goal, shown[0]) if shown and args.verify else None
    if verdict and not verdict["fits"]:
        missing.append({"request": goal, "reason": f"The model doubts the plan: {verdict['reason']}"})
    answer: Json = {"plans": shown} | ({"verification": verdict} if verdict else {})
    answer |= {"missing": missing} if missing else {}
    if (missing or not shown) and (problems := ctx.system[Meshes].of(ctx.caller).problems_of(ctx.caller)):
        answer["problems"] = problems
    if not shown:
        said = "There is no plan; see `missing`." if missing else "No tool fits. Try discovery.discover."
        return answer | {"message": said}
    answer |= {
        "skill_handle": shown[0]["skill_handle"],
        "needed": [hole["name"] for hole in shown[0]["needed"]],
        "ctc": {key: ctx.dg["ctc"][key] for key in ("id", "url")},
        "plan_ctc_id": ctx.dg["ctc"]["id"],
    }
    if not args.lean:
        answer["virtual_skills"] = [each["skill_handle"] for each in shown]
    return answer | await _executed(ctx, answer, confirm=args.confirm) if args.execute else answer


async def _executed(ctx: Context, answer: Json, *, confirm: bool) -> Json:
    if answer["needed"]:
        return {"executed": False, "message": "Give what is `needed` to flow.into, as input_data."}
    if "missing" in answer and not confirm:
        return {
            "executed": False,
            "message": "See `missing`. Send confirm: true to run the plan all the same.",
        }
    reply = await ctx.call(
        "flow.into", {"skill_handle": answer["skill_handle"], "confirm": confirm, "lean": True}
    )
    ctx.dg |= {key: reply.dg[key] for key in ("cache_ref", "task_ref", "redacted") if key in reply.dg}
    for what in reply.dg.get("degraded", ()):
        ctx.degrade(what)
    if reply.error:
        ran = reply.error.details.get("outcome") != "not_run"
        return {"executed": ran, "execution_error": reply.error.as_json()}
    return {"executed": True, "result": reply.body}


class Guiding(Args):
    goal: str = ""
    session_id: str = ""
    choice: Annotated[str, doc("An option's id.")] = ""
    back: bool | Annotated[int, doc("Steps.", ge=0, le=100)] = False
    args: Annotated[dict[str, Any], doc("What a leaf needs.")] = {}
    budget: Budget | None = None
    max_steps: Steps | None = None


@tool("discovery.guide", effect="none", synonyms={"query": "goal"})
async def guide(ctx: Context, args: Guiding) -> Json:
    """Browse the tools as a menu with costs, and run one."""
    if args.session_id:
        dialog = await dialogs.resumed(ctx, args.session_id)
    elif args.choice or args.back:
        raise invalid("`choice` and `back` need the `session_id` of an earlier reply.")
    else:
        dialog = await dialogs.begun(
            ctx, Question(args.goal.strip(), budget=args.budget, max_steps=args.max_steps)
        )
    back = int(args.back) or int(args.choice == "back")
    return await dialogs.advance(ctx, dialog, args.choice, back, args.args)


class Focus(Source, kw_only=True):
    source_type: Annotated[str, doc("Such as crm.lead@1.")]
    target_type: str


@tool("prism.focus", effect="none", synonyms={"data": "payload"})
async def focus(ctx: Context, args: Focus) -> Payload:
    """Convert data from one Semio type to another, with the adapters in the rule packs."""
    mesh = ctx.system[Meshes].of(ctx.caller)
    await ctx.system[Types].ready(mesh)
    found = await think("types/types", "conversion", mesh.id, args.source_type, args.target_type)
    if "chain" not in found:
        raise HorncellError(
            "not_found",
            f"No adapter leads from {args.source_type[:100]} to {args.target_type[:100]}. "
            f"There are adapters to: {', '.join(found['targets'][:20]) or 'nothing'}. "
            "The operator adds one with adapter/3 in a rule pack.",
        )
    data = await ctx.system[Refs].load(ctx, args)
    return Payload(value=await compute(data, lambda: adapted(data.json(), found["chain"])))
