"""`toolsmith.*`: from a goal to a saved skill, with no language model."""

import copy
from typing import Annotated, Any

from msgspec.structs import replace

from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, did_you_mean, invalid
from horncell.flows.checks import check, input_schema
from horncell.flows.service import Flows
from horncell.flows.skills import VERSIONS_KEPT, Skill, Skills, admit, run_skill
from horncell.tool import Args, Result, doc, tool

Confirm = Annotated[bool, doc("Accept the plan's guesses, and that it may leave out part of the goal.")]


class Forge(Args):
    goal: Annotated[str, doc("What the skill is to do, in plain words.", min_length=1, max_length=4000)]
    integration: Annotated[str | list[str], doc("Use only these.")] = []
    entity: Annotated[str, doc("What it is about, if the goal does not say.", max_length=200)] = ""
    skill_name: Annotated[str, doc("It becomes the tool skills.NAME.", max_length=200)] = ""
    save_as_skill: Annotated[bool, doc("false only shows the plan.")] = True
    confirm: Confirm = False


class Temper(Args):
    skill_id: Annotated[str, doc("Its id or its name.")]
    goal: Annotated[str, doc("Plan it again for this goal.", max_length=4000)] = ""
    integration: Annotated[str | list[str], doc("With a goal: use only these.")] = []
    args: Annotated[Json, doc('Set arguments of steps: {"s1.status": "open"}, or "$input.NAME".')] = {}
    inputs: Annotated[Json, doc("Values for inputs, which then need not be given.")] = {}
    version: Annotated[int, doc("Start from this earlier version.", ge=1)] | None = None
    confirm: Confirm = False


class Invoke(Args):
    skill_id: Annotated[str, doc("Its id or its name.")]
    inputs: Json = {}
    version: Annotated[int, doc("Run this earlier version.", ge=1)] | None = None
    confirm: Annotated[bool, doc("Run a skill that writes although parts of it were guessed.")] = False


@tool("toolsmith.forge", effect="write", synonyms={"name": "skill_name", "integrations": "integration"})
async def forge(ctx: Context, args: Forge) -> Json:
    """Create a reusable skill from a goal: plan its steps, check them and save them as a tool."""
    goal = args.goal if args.entity.casefold() in args.goal.casefold() else f"{args.goal} ({args.entity})"
    skill, handle = await _planned(ctx, goal, args.integration, confirm=args.confirm)
    if not args.save_as_skill:
        return {"skill_handle": handle, "plan": skill.steps, "unconfirmed": skill.unconfirmed}
    name = admit(args.skill_name, skill)
    if name and any(other.name == name for other in await ctx.system[Skills].all(ctx.caller)):
        raise HorncellError(
            "conflict", f"You have a skill {name!r}. Temper it, or give another `skill_name`."
        )
    return await _saved(ctx, replace(skill, name=name), {}, confirm=args.confirm)


@tool("toolsmith.temper", effect="write", synonyms={"tool_name": "skill_id", "integrations": "integration"})
async def temper(ctx: Context, args: Temper) -> Json:
    """Refine a saved skill: replan it for a better goal, correct arguments, fix inputs or roll it back."""
    if not (args.goal or args.args or args.inputs or args.version or args.confirm):
        raise invalid("Say what to change: `goal`, `args`, `inputs`, `version` or `confirm`.")
    current = await ctx.system[Skills].get(ctx.caller, args.skill_id)
    if not current.name or "@" in args.skill_id:
        raise invalid(
            "Only a saved skill is tempered. Give its id, and an earlier `version` apart from that."
        )
    if args.goal:
        skill, _ = await _planned(ctx, args.goal, args.integration, confirm=args.confirm)
    else:
        skill = await ctx.system[Skills].get(ctx.caller, _versioned(current, args.version))
    revised = replace(
        skill,
        id=current.id,
        name=current.name,
        owner=current.owner,
        version=current.version + 1,
        steps=_corrected(skill.steps, args.args),
        unconfirmed=[part for part in skill.unconfirmed if part not in args.args],
    )
    return await _saved(ctx, revised, args.inputs, confirm=args.confirm)


@tool("toolsmith.invoke", effect="none", synonyms={"input_data": "inputs", "args": "inputs"})
async def invoke(ctx: Context, args: Invoke) -> Result:
    """Run a saved skill with its inputs."""
    name = _versioned(await ctx.system[Skills].get(ctx.caller, args.skill_id), args.version)
    return await run_skill(name, ctx, args.inputs, confirm=args.confirm)


def _versioned(skill: Skill, version: int | None) -> str:
    if version is None or version == skill.version:
        return skill.id
    if not (oldest := max(skill.version - VERSIONS_KEPT, 1)) <= version <= skill.version:
        raise invalid(f"The skill has the versions {oldest} to {skill.version}.")
    return f"{skill.id}@{version}"


async def _planned(ctx: Context, goal: str, among: str | list[str], *, confirm: bool) -> tuple[Skill, str]:
    """The best plan for `goal`, and its handle. It calls no skill, not even the one that it replaces."""
    integrations = [among] if isinstance(among, str) else among
    question = {"goal": goal, "integrations": integrations, "lean": True}
    reply = await ctx.call("discovery.plan", question, {"without": ["skills.*"]})
    if reply.error:
        raise reply.error
    ctx.dg |= {key: reply.dg[key] for key in ("ctc", "degraded") if key in reply.dg}
    found = reply.body
    if not found["plans"]:
        raise HorncellError("not_found", found["message"], missing=found.get("missing", []))
    if "missing" in found and not confirm:
        message = "The best plan falls short of the goal; see `missing`. Reword it, or send confirm: true."
        raise HorncellError("not_found", message, missing=found["missing"], plan=found["plans"][0]["steps"])
    handle = found["skill_handle"]
    return replace(await ctx.system[Skills].get(ctx.caller, handle), id=""), handle


def _corrected(steps: list[Json], changes: Json) -> list[Json]:
    steps = copy.deepcopy(steps)
    by_id: dict[str, Any] = {str(step.get("id", step.get("step"))): step for step in steps}
    for place, value in changes.items():
        name, _, argument = place.partition(".")
        if name not in by_id or not argument:
            raise invalid(f"{place[:100]!r} is not STEP.ARGUMENT. The steps are: {', '.join(by_id)}.")
        by_id[name].setdefault("args", {})[argument] = value
    return steps


async def _saved(ctx: Context, skill: Skill, fixed: Json, *, confirm: bool) -> Json:
    """Check and certify the skill, and keep it. Its inputs are those that its steps name."""
    checked = await check(ctx, skill.steps, None)
    before = skill.input_schema.get("properties", {})
    properties = input_schema(checked, ctx.system[Meshes].of(ctx.caller))["properties"]
    for name in fixed.keys() - properties.keys():
        raise invalid(f"The skill has no input {name[:100]!r}.{did_you_mean(name, properties)}")
    for name, own in properties.items():
        own |= before.get(name, {}) | ({"default": fixed[name]} if name in fixed else {})
    needed = [name for name, own in properties.items() if "default" not in own]
    terms = {key: getattr(skill, key) for key in ("id", "name", "owner", "version", "description")}
    terms["unconfirmed"] = [] if confirm else skill.unconfirmed
    terms["input_schema"] = {"type": "object", "properties": properties, "required": needed}
    name = (await ctx.system[Flows].save(ctx, skill.steps, checked, terms))["skill_id"]
    saved = await ctx.system[Skills].get(ctx.caller, name)
    told: Json = {"plan": saved.steps, "needed": needed, "unconfirmed": saved.unconfirmed}
    if len(saved.steps) == 1:
        told |= {key: saved.steps[0].get(key) for key in ("tool", "args")}
    return saved.summary() | told
