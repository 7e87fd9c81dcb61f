"""Puts a question to `pl/planner/`, with the similarities that it needs, and writes out its plans."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from horncell.accounting.accounts import Accounts
from horncell.call import Context, Json
from horncell.catalog.mesh import Mesh, Meshes, caller_facts
from horncell.catalog.search import Search
from horncell.errors import HorncellError, did_you_mean, exceeded
from horncell.mux.service import Mux
from horncell.payloads.bindings import escaped
from horncell.planning.contracts import stems
from horncell.planning.tokens import tokens
from horncell.planning.types import Types, think

LONGEST_GOAL = 4_000
MOST_REQUESTS = 60
MOST_STEPS = 1_000
HITS_FOR_GOAL, HITS_FOR_REQUEST, SKILL_HITS = 40, 20, 3
LONGEST_HINT = 120
_CUT_SHORT = {
    "none": "The search was cut short, so there may be a better plan.",
    "best": "The first plan is the cheapest, and the search for others was cut short.",
}
_REASONS = {
    "unmade": "No tool makes this type from what you have.",
    "unserved": "No tool fits this part of the goal, so the plan leaves it out.",
    "unheeded": "No step heeds these words, so the plan may answer a wider question than the goal's. "
    "Add steps or set more arguments. For a question about a table, perform agents.orchestrate instead.",
    "switched_off": "This tool is among its upstream's `disabledTools`.",
    "too_long": "The plan would have more steps than `max_steps`.",
    "denied": "Policy hides this tool.",
    "left_out": "This tool is outside `integrations`.",
    "budget": "The plan would cost this much, which is over the budget.",
    "arguments": "Policy refuses these tools with the goal's values.",
}


@dataclass(slots=True)
class Question:
    goal: str = ""
    have: Mapping[str, Any] = field(default_factory=dict)  # Values by type; None for one to be given later.
    want: Sequence[str] = ()
    k: int = 1
    integrations: Sequence[str] = ()
    budget: int | None = None
    max_steps: int | None = None


@dataclass(slots=True)
class Plan:
    credits: int
    steps: list[Json] = field(default_factory=list)
    needed: list[Json] = field(default_factory=list)
    inferred: list[str] = field(default_factory=list)  # Arguments, as `s2.id`.
    guessed: list[str] = field(default_factory=list)
    needs_approval: list[str] = field(default_factory=list)  # Steps.
    missing: list[Json] = field(default_factory=list)  # The parts of the goal that it does not serve.

    def as_json(self) -> Json:
        marks: Json = {
            "inferred": self.inferred,
            "guessed": self.guessed,
            "needs_approval": self.needs_approval,
            "missing": self.missing,
        }
        shown = {"steps": self.steps, "needed": self.needed, "credits": self.credits}
        return shown | {name: marked for name, marked in marks.items() if marked}


async def planned(ctx: Context, question: Question) -> tuple[list[Plan], list[Json]]:
    """The plans, best first, and what is missing for a better one or for any."""
    if len(question.goal) > LONGEST_GOAL:
        raise exceeded(
            "plan_goal_length", f"A goal has at most {LONGEST_GOAL:,} characters. Leave out its data."
        )
    mesh = ctx.system[Meshes].of(ctx.caller)
    if faults := await ctx.system[Types].ready(mesh):
        for name in [name for name in faults if name in mesh.visible(ctx.caller)][:1]:
            ctx.degrade(f"The types that {name} declares are ignored: {faults[name]}.")
    caller = standing_facts(ctx)
    read = await asyncio.to_thread(tokens, question.goal) if question.goal else []
    answer = await think(
        "planner/planner",
        "plan",
        {
            "caller": caller,
            "gate": list(question.integrations),
            "budget": affordable(ctx, question.budget),
            "most_steps": question.max_steps or MOST_STEPS,
            "switched_off": _switched_off(ctx, mesh),
            "k": question.k,
            "have": list(question.have),
            "want": list(question.want),
            "tokens": read,
            "scores": {} if question.want else await _scores(ctx, mesh, question, read),
        },
    )
    if "problem" in answer:
        raise HorncellError("invalid_config", f"A rule pack failed while planning: {answer['problem']}.")
    if answer["proven"] != "all":
        ctx.degrade(_CUT_SHORT[answer["proven"]])
    missing = [await _explained(gap, caller) for gap in answer["missing"]]
    plans = [_written(plan, question.have) for plan in answer["plans"]]
    for plan, found in zip(plans, answer["plans"], strict=True):
        plan.missing = [await _explained(gap, caller) for gap in found["leftovers"]]
    return plans, missing


def _switched_off(ctx: Context, mesh: Mesh) -> list[tuple[str, list[str]]]:
    upstreams = ctx.system[Mux].groups[mesh.id].upstreams
    off = [(name, tool) for name, each in upstreams.items() for tool in each.wanted.disabled_tools]
    seen = {name.partition(".")[0] for name in mesh.visible(ctx.caller)} if off else set()
    return [(f"{name}.{tool}", stems(tool)) for name, tool in off if name in seen]


def affordable(ctx: Context, budget: int | None) -> int | str:
    limits = (budget, ctx.system[Accounts].balances.get(ctx.caller.account))
    return min((limit for limit in limits if limit is not None), default="unlimited")


def standing_facts(ctx: Context) -> Json:
    return caller_facts(ctx.caller) | {"client": "", "depth": 0}


async def _scores(ctx: Context, mesh: Mesh, question: Question, read: list[Json]) -> Json:
    """Skills and hidden tools are searched apart, so that they crowd out no other tool."""
    texts = await think("planner/requests", "request_texts", read)
    if len(texts) > MOST_REQUESTS:
        raise exceeded(
            "plan_requests", f"A goal has at most {MOST_REQUESTS} parts. Send it as several `goals`."
        )
    standing, wanted = mesh.standing(ctx.caller), {*question.integrations}
    offered, saved = standing.offered.keys(), {name for name, tool in mesh.tools.items() if tool.owner}
    tools, skills, hidden = (
        [name for name in names if name.partition(".")[0] in wanted] if wanted else names
        for names in (offered - saved, offered & saved, standing.hidden.keys() - saved)
    )

    async def hits(text: str, limit: int) -> list[tuple[str, float]]:
        searches = (tools, limit), (skills, SKILL_HITS), (hidden, limit)
        found = [await ctx.system[Search].find(mesh, text, among, most) for among, most in searches]
        if found[0].degraded:
            ctx.degrade(found[0].degraded)
        return [hit for each in found for hit in each.hits]

    whole = await hits(question.goal, HITS_FOR_GOAL)
    return {"whole": whole, "each": [[await hits(text, HITS_FOR_REQUEST) for text in own] for own in texts]}


async def _explained(gap: Json, caller: Json) -> Json:
    reason = _REASONS[gap.pop("why")]
    if "type" in gap and "needed_by" not in gap:
        known = await think("planner/planner", "type_names", caller)
        reason += "" if gap["type"] in known else await asyncio.to_thread(did_you_mean, gap["type"], known)
    return gap | {"reason": reason}


def _written(found: Json, have: Mapping[str, Any]) -> Plan:
    plan = Plan(found["credits"])
    holes: dict[str, str] = {}
    for step in found["steps"]:
        name, args = f"s{step['number']}", dict(step["fixed"])
        for argument in step["arguments"]:
            key, source = argument["name"], argument["source"]
            if source == "guessed":
                args[key] = escaped(argument["value"])
            elif source == "given" and have[argument["type"]] is not None:
                args[key] = escaped(have[argument["type"]])
            elif source in ("given", "hole"):
                shared = argument["type"] if source == "given" else f"{name}.{key}"
                if shared not in holes:
                    holes[shared] = _hole(plan, name, argument)
                args[key] = f"$input.{holes[shared]}"
            else:
                args[key] = _binding(argument)
            plan.guessed += [f"{name}.{key}"] * (source == "guessed")
            plan.inferred += [f"{name}.{key}"] * (argument.get("basis") == "inferred")
        picks = {} if step["if_many"] == "first" else {"if_many": step["if_many"]}
        plan.steps.append({"id": name, "tool": step["tool"], "args": args, **picks})
        plan.needs_approval += [name] * (step["verdict"] == "hold")
    return plan


def _hole(plan: Plan, step: str, argument: Json) -> str:
    name = re.sub(r"\W", "_", argument["name"])
    while any(name == other["name"] for other in plan.needed):
        name = f"{step}_{name}"
    hole = {"name": name, "type": argument["type"] or argument["kind"]}
    hint = argument["description"][:LONGEST_HINT]
    plan.needed.append(hole | {"description": hint} if hint else hole)
    return name


def _binding(argument: Json) -> str | list[str]:
    binding = ".".join([f"$s{argument['step']}.result", *map(str, argument["path"])])
    given, taken = argument["from_kind"], argument["kind"]
    if argument["basis"] == "declared" or given in ("any", taken):
        return binding
    return [binding] if taken == "array" else f"{binding}:json" if taken == "string" else binding
