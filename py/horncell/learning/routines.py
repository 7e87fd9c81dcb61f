"""The gateway's own turns as a trace for sleep, and goals put before the routines that it mined."""

import asyncio
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from datetime import date
from functools import reduce
from itertools import pairwise
from operator import getitem
from typing import Any

import msgspec

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.flows.checks import check
from horncell.learning.library import Library
from horncell.learning.phases import solve_under
from horncell.learning.settings import SleepSettings
from horncell.learning.sleep import sleep
from horncell.payloads.payload import Payload
from horncell.payloads.work import compute
from horncell.planning.tokens import tokens
from horncell.turns import trails

ENVIRONMENT = "gateway"
MATCHER = "pl/skills/routine_match.pl"
LONGEST_GOAL = 600  # Characters.
PROBED_ROWS = 100
BYTES_PER_ROUTINE = 1_500  # What trying one counts as, for `compute`.
GUIDE = (
    'Here it is {"turns": [REF, ...]}: three or more lines whose goals differ only in values that the same '
    "calls take as arguments."
)
_BINDING = re.compile(r"(\$\{?)([\w-]+)")


def tokens_of(goal: str) -> list[list[Any]]:
    """As pl/skills/routine.pl describes them, without the closing punctuation. Too long a goal has none."""
    text = goal.strip().rstrip(" ?!.") if len(goal) <= LONGEST_GOAL else ""
    found = tokens(text)
    gaps = (text[before["end"] : token["start"]] for before, token in pairwise([{"end": 0}, *found]))
    return [[each["text"], _kind(each), each["value"], gap] for each, gap in zip(found, gaps, strict=True)]


def _kind(token: Json) -> str:
    if token["kind"] == "number" and not re.match(r"0\d", token["text"]):
        return "integer" if isinstance(token["value"], int) and token["value"] >= 0 else "decimal"
    with suppress(ValueError):
        if token["kind"] == "date" and date.fromisoformat(token["value"]):
            return "date"
    return "mark" if token["kind"] == "mark" else "word"


async def sleep_on_turns(ctx: Context, *, model: bool) -> Json:
    most = ctx.system.config[SleepSettings].turns
    recorded = await trails.newest(ctx.system.db, ctx.caller.account, ctx.caller.server, most)
    turns = await asyncio.to_thread(lambda: [_turn(trail) for trail in reversed(recorded)])
    lines = [{"ref": each["ref"], "text": each["text"], "novel": each["model_calls"] > 0} for each in turns]
    trace = {"game": "", "run_id": "", "positional": False, "guide": GUIDE, "lines": lines, "data": turns}
    report = await sleep(ctx, ENVIRONMENT, "pl/skills/turn_lessons.pl", trace, model=model)
    return {"turns": len(turns), **report}


def _turn(trail: Json) -> Json:
    """As pl/skills/turn_lessons.pl describes it. Steps are numbered afresh, so that equal plans are equal."""
    answer, steps = trail.get("answer") or {}, trail.get("plan") or []
    names = {step["id"]: f"s{n}" for n, step in enumerate(steps, 1)}
    text = msgspec.json.encode([step | {"id": names[step["id"]]} for step in steps]).decode()
    plan = _BINDING.sub(lambda found: found[1] + names.get(found[2], found[2]), text)
    shown = [each.get("step") for each in (*answer.get("parts", ()), *answer.get("figures", ()), answer)]
    calls = {call["id"]: call for call in trail["calls"] if call["ok"]}
    tools = ", then ".join(step["tool"] for step in steps) or "no tool"
    return {
        "ref": trail["turn_id"],
        "text": f'Asked "{trail["goal"][:LONGEST_GOAL]}", the {trail["tier"]} tier {trail["status"]} '
        f"after {trail['model_calls']} model calls, by calling {tools}.",
        "at": trail["created_at"],
        "tokens": tokens_of(trail["goal"]),
        **{key: trail[key] for key in ("status", "tier", "model_calls")},
        "follows": bool(trail.get("follows") or trail.get("given")),
        "recalled": trail.get("recalled", ""),
        "plan": msgspec.json.decode(plan),
        "effects": [call["effect"] for call in calls.values()],
        "copied": [
            copy for name in names.keys() & calls.keys() for copy in _copied(calls[name], calls, names)
        ],
        "formed": answer.get("formed"),
        "shown": [names[name] for name in shown if name in names],
    }


def _copied(call: Json, calls: dict[str, Json], planned: Container[str]) -> Iterator[Json]:
    """Each value that a call's author wrote out although a result held it."""
    for bound in call["bound"]:
        if bound["from"] == "step" and reduce(getitem, bound["path"], call["args"]) != bound["binding"]:
            source = found[2] if (found := _BINDING.match(bound["binding"])) else ""
            kind = calls.get(source, {}).get("kind", "transform")
            yield {"from": kind, "into": call["kind"], "planned": source in planned}


async def match(ctx: Context, goal: str) -> Json | None:
    skills = await ctx.system[Library].skills(ctx.caller.account)
    routines = [each for each in skills.values() if each["environment"] == ENVIRONMENT]
    if not (routines and (tokens := tokens_of(goal))):
        return None
    prolog.load(MATCHER)
    offers = await compute(
        len(routines) * BYTES_PER_ROUTINE, prolog.ask, "routine_match", "offers", tokens, routines
    )
    if not offers:
        return None
    memories = await _memories(ctx, goal)

    async def effect(args: Json) -> str:
        return (await check(ctx, args["plan"], args["input_data"])).effect

    async def probe(args: Json) -> bool:
        run = {"plan": args["plan"], "input_data": args["input_data"], "lean": True}
        reply = await ctx.call("flow.into", run, {"ceiling": "read"})
        if reply.error:
            raise reply.error
        return bool(reply.payload and await compute(reply.payload, _has_cell, reply.payload, args["value"]))

    closures = {"routine.effect": effect, "routine.probe": probe}
    chosen: Json | None = await solve_under(ctx, None, MATCHER, "chosen", [offers, memories], closures)
    return chosen


async def _memories(ctx: Context, goal: str) -> list[Json]:
    """Those that a model would be told of. There are none for a caller who lacks the tool."""
    if (told := await ctx.call("logic.hydrate", {"goal": goal})).error:
        return []
    shown = zip(told.body["receipt"]["items"], told.body["context"].splitlines(), strict=False)
    return [{"at": item["at"], "text": line} for item, line in shown if "at" in item]


def _has_cell(payload: Payload, value: str) -> bool:
    def inside(data: Any) -> bool:
        parts = list(data.values()) if isinstance(data, dict) else data
        return any(map(inside, parts[:PROBED_ROWS])) if isinstance(parts, list) else bool(data == value)

    return inside((payload if payload.rows is None else payload.chosen(slice(PROBED_ROWS))).json())
