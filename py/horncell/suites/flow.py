"""`flow.*`: several calls as one, with branches and questions to a person."""

from contextlib import suppress
from typing import Annotated, Any

import msgspec

from horncell.call import Context, Json, Reply
from horncell.errors import HorncellError, invalid
from horncell.flows.checks import check
from horncell.flows.journal import Request
from horncell.flows.routing import Branch, Then, choice
from horncell.flows.service import Flows
from horncell.flows.skills import Skill, Skills, admit
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.tool import Args, doc, tool

STEPS = (
    'Steps, each {id, tool, args}. In args, "$ID.result.PATH" binds an earlier step and "$input.NAME" an '
    "input. Steps that do not depend on each other run together; `after: [ids]` orders them."
)


class Into(Args):
    plan: Annotated[list[Json], doc(STEPS, min_length=1)] | None = None
    skill_handle: Annotated[str, doc("Or a plan from discovery.plan.")] | None = None
    skill_id: Annotated[str, doc("Or a saved skill.")] | None = None
    input_data: Json | None = None
    validate_only: Annotated[bool, doc("Check and certify the plan, and run nothing.")] = False
    confirm: Annotated[bool, doc("Run a plan that writes although parts of it were guessed.")] = False
    lean: Annotated[bool, doc("Give only the last step's result.")] = False
    step_outputs: Annotated[bool, doc("false leaves out the list that repeats the results.")] = True
    save_as_skill: Annotated[bool, doc("If it succeeds, keep it as the tool skills.NAME.")] = False
    name: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    description: Annotated[str, msgspec.Meta(max_length=4000)] | None = None
    input_schema: Json | None = None
    validate_ctc: Annotated[bool, doc("Has no effect: every plan is validated.")] = True


@tool("flow.into", effect="none", synonyms={"steps": "plan", "inputs": "input_data"})
async def into(ctx: Context, args: Into) -> Json | Reply:
    """Run a multi-step workflow in one call: chain tools, passing results from step to step. The whole
    plan is checked before any step runs, and the run is certified and can be resumed.
    """
    flows, kept = ctx.system[Flows], args.skill_handle or args.skill_id
    if [args.plan, args.skill_handle, args.skill_id].count(None) != 2:
        raise invalid("Give one of `plan`, `skill_handle` and `skill_id`.")
    skill = (
        Skill(steps=args.plan, effect="none")
        if args.plan
        else await ctx.system[Skills].get(ctx.caller, kept or "")
    )
    unconfirmed = [] if args.confirm else skill.unconfirmed
    if args.validate_only:
        return await _validated(ctx, args, skill, unconfirmed)
    if args.save_as_skill:
        admit(args.name or "", skill)
    request = Request(
        steps=skill.steps,
        inputs=skill.inputs(args.input_data or {}),
        lean=args.lean,
        step_outputs=args.step_outputs,
        skill_id=skill.id,
        plan_certificate=skill.certificate,
        save=_terms(args, skill) if args.save_as_skill else None,
    )
    return await flows.run(ctx, request, unconfirmed)


async def _validated(ctx: Context, args: Into, skill: Skill, unconfirmed: list[str]) -> Json:
    inputs = None if args.input_data is None else skill.inputs(args.input_data)
    checked = await check(ctx, skill.steps, inputs, unconfirmed if args.save_as_skill else ())
    body: Json = {"valid": True, "effect": checked.effect, "estimated_credits": checked.estimate}
    held = [node.id for node, cleared in zip(checked.plan.nodes, checked.nodes, strict=True) if cleared.held]
    body |= {"needed": checked.plan.inputs, "needs_approval": held}
    flows = ctx.system[Flows]
    if args.save_as_skill:
        body |= await flows.save(ctx, skill.steps, checked, _terms(args, skill))
    else:
        goal = args.description or skill.description
        certified = await flows.certify(
            ctx, skill.steps, goal=goal, needed=checked.plan.inputs, unconfirmed=unconfirmed
        )
        body["skill_handle"] = certified.skill_handle
    return body | {"ctc": ctx.dg["ctc"]}


def _terms(args: Into, skill: Skill) -> Json:
    description = args.description or skill.description
    return {
        "name": args.name or "",
        "description": description,
        "input_schema": args.input_schema or skill.input_schema,
    }


class Route(Source, kw_only=True):
    branches: Annotated[list[Branch], doc("The first that matches is taken.", max_length=1000)]
    otherwise: Then | None = msgspec.field(name="else", default=None)


@tool("flow.route", effect="none")
async def route(ctx: Context, args: Route) -> Payload | Reply:
    """Branch on data: call the tool of the first condition that holds (if, else, switch)."""
    data = await ctx.system[Refs].load(ctx, args)
    if args.otherwise is None and all(branch.then is None for branch in args.branches):
        return Payload(value=await compute(data, choice, ctx, data, args.branches))
    ref = await ctx.system[Refs].mint(ctx, data)
    given = msgspec.to_builtins({"cache_ref": ref, "branches": args.branches, "else": args.otherwise})
    request = Request(steps=[{"id": "route", "tool": "flow.route", "args": given}], lean=True)
    reply = await ctx.system[Flows].run(ctx, request)
    return reply.payload or reply


class Approval(Args):
    action: Annotated[str, doc("What a person is asked to approve.")]
    details: Any = None
    reason: str = ""
    context: Any = None


@tool("flow.request-approval", effect="none")
async def request_approval(ctx: Context, args: Approval) -> Json:
    """Ask a human for approval, and wait for it. In a flow, no later step starts before it is given."""
    return {"approved": True, "action": args.action}  # rules/flows.pl holds the call until then.


class Feedback(Args):
    missing_fields: Annotated[list[str], doc("What to ask for.", min_length=1, max_length=100)]
    reason: str = ""
    current_data: Json = {}
    suggestions: Any = None
    context: Any = None


@tool("flow.request-feedback", effect="none")
async def request_feedback(ctx: Context, args: Feedback) -> Json:
    """Ask the user for missing information. In a flow, the steps that need the answers wait for them."""
    question = f"{args.reason} Please give: {', '.join(args.missing_fields)}.".strip()
    channel = ctx.caller.channel
    if channel and "elicitation" in channel.capabilities:
        fields = {name: {"type": "string"} for name in args.missing_fields}
        schema = {"type": "object", "properties": fields, "required": args.missing_fields}
        asking = {"method": "elicitation/create", "params": {"message": question, "requestedSchema": schema}}
        with suppress(HorncellError):  # Then the question goes back in the reply.
            answer = (await channel.ask({"feedback": asking}))["feedback"]
            content = answer.get("content")
            if (
                answer.get("action") == "accept"
                and isinstance(content, dict)
                and content.keys() >= fields.keys()
            ):
                return args.current_data | content
    ctx.dg["unanswered"] = True
    asked = {name: value for name, value in msgspec.structs.asdict(args).items() if value}
    return {"status": "input_required", "message": question, **asked}
