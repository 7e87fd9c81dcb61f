"""One turn, from its goal to its reply and its trail."""

import asyncio
import time
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from horncell.bridge import prolog
from horncell.bridge.engines import solve
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, exceeded, invalid
from horncell.ids import moment, new_id
from horncell.learning.bedtime import Bedtime
from horncell.models.service import Models
from horncell.payloads.bindings import escaped
from horncell.payloads.holding import is_ref
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.planning.contracts import stems
from horncell.planning.plans import LONGEST_GOAL
from horncell.planning.tokens import tokens
from horncell.tool import Args, doc
from horncell.turns import breakout, prompts
from horncell.turns.desk import Desk, spent
from horncell.turns.trails import Trails, newest

EARLIER_TURNS = 3
MOST_PIECES = 20  # Of `data`, and of `background`.
BYTES_PER_LETTER = 100  # What reading a goal counts as, for `compute`.
HELPERS = (
    "agents.acquire",
    "discovery.plan",
    "latent.expand",
    "library.match",
    "logic.hydrate",
    "questions.read",
    "warden.scan",
)
Pieces = dict[Annotated[str, msgspec.Meta(min_length=1, max_length=200)], Any]


class Goal(Args):
    goal: Annotated[str, doc("A question or a job, in plain words.")]


class Turn(Goal):
    session_handle: Annotated[str, doc("Goes on with a conversation.", pattern=r"^[\w-]{1,64}\Z")] | None = (
        None
    )
    data: Annotated[
        Pieces, doc("What the goal is about: data or refs, by name.", max_length=MOST_PIECES)
    ] = {}
    background: Annotated[Pieces, doc("Likewise, what it may draw on.", max_length=MOST_PIECES)] = {}
    namespace: Annotated[str, doc("The cell that claims are checked against.")] = "default"
    confirm: Annotated[bool, doc("Let a write take arguments that the planner guessed.")] = False
    max_records: Annotated[int, doc("By default, as many as fit 48 KB.", ge=0, le=100_000)] | None = None


async def situation(ctx: Context, goal: str) -> Json:
    """What `pl/turns/` knows before it has asked for anything."""
    if not goal.strip():
        raise invalid("Say what you want, as `goal`.")
    if len(goal) > LONGEST_GOAL:
        raise exceeded(
            "turn_goal_length", f"A goal has at most {LONGEST_GOAL:,} characters. Leave out its data."
        )
    visible = ctx.system[Meshes].of(ctx.caller).visible(ctx.caller)
    tasks = prompts.REQUESTS if "inference.invoke" in visible else ()
    return {
        "goal": goal.strip(),
        "mesh": ctx.caller.mesh,
        "tokens": await compute(len(goal) * BYTES_PER_LETTER, tokens, goal),
        "helpers": [name for name in HELPERS if name in visible],
        "models": [task for task in tasks if ctx.system[Models].configured(task)],
        "previous": None,
    }


async def take(ctx: Context, turn: Turn) -> Json:
    request, caller = await situation(ctx, turn.goal), ctx.caller
    names = {"turn_id": new_id("turn"), "session_handle": turn.session_handle or new_id("session")}
    earlier = []
    if session := turn.session_handle:
        earlier = await newest(
            ctx.system.db, caller.account, caller.server, EARLIER_TURNS, "answered", None, session
        )
    request |= names | {"namespace": turn.namespace, "confirm": turn.confirm, "written": _written(turn.goal)}
    request["previous"] = earlier[0]["carried"] if earlier else None
    readings = [part["reading"] for each in earlier[:1] for part in each["answer"]["parts"]]
    request["earlier"] = [each["goal"] for each in earlier] + readings
    request["given"] = [
        {
            "name": name,
            "stems": stems(name),
            "cache_ref": await _ref(ctx, piece),
            "background": name not in turn.data,
        }
        for name, piece in (turn.background | turn.data).items()
    ]
    desk = Desk(ctx, request["goal"], "turns.{session_handle}.{turn_id}".format(**names), earlier)
    trail = names | {"account": caller.account, "server": caller.server, "goal": request["goal"]}
    trail["created_at"] = moment(time.time())
    desk.announce("turn.started", goal=request["goal"], **names)
    try:
        prolog.load("pl/turns/router.pl")
        outcome = await solve("turn_router", "turn", [request], desk.answer, desk.brief)
        reply = await _reply(ctx, desk, turn, outcome)
    except BaseException as error:  # Calls may have run, so the trail is still owed.
        reason = error.message if isinstance(error, HorncellError) else "The turn was interrupted."
        await asyncio.shield(
            _close(ctx, desk, trail, {"status": "failed", "tier": desk.tier, "reason": reason})
        )
        raise
    follows = earlier[0]["turn_id"] if outcome.pop("follows", False) else None
    if "answer" in outcome:
        outcome["answer"]["text"] = reply["answer"]
    leaned = {"follows": follows, "given": [piece["name"] for piece in request["given"]]}
    await _close(ctx, desk, trail | leaned | {"recalled": _recalled(desk)}, outcome)
    if outcome["tier"] == "skill" and outcome["status"] == "answered":
        await ctx.call("library.confirm", {"skill_id": outcome["skill_id"], "evidence_ref": names["turn_id"]})
    return reply | names


async def _ref(ctx: Context, piece: Any) -> str:
    if is_ref(piece):
        return str(piece)
    data = await ctx.system[Refs].load(replace(ctx, inputs=[]), Source(payload=piece))
    return await ctx.system[Refs].mint(replace(ctx, inputs=[]), data)


def _recalled(desk: Desk) -> str:
    """What the model was told from memory."""
    return str(memory.json()["context"]) if (memory := desk.outputs.get("memory")) else ""


def _written(goal: str) -> Json:
    """The `words` before any brace, and the rest as `args`: a JSON object, or why it is none."""
    lead, brace, rest = goal.partition("{")
    try:
        args = escaped(msgspec.json.decode(brace + rest or "{}"))
    except (msgspec.DecodeError, RecursionError) as error:
        args = str(error)
    return {"words": lead.split(), "args": args}


async def _reply(ctx: Context, desk: Desk, turn: Turn, outcome: Json) -> Json:
    reply = {"status": outcome["status"], "answer": "", "records": [], "tier": outcome["tier"]}
    reply |= {"model_calls": desk.model_calls, "reason": outcome["reason"]}
    if outcome["status"] != "answered":
        return reply | {key: call[key] for call in desk.calls[-1:] for key in call.keys() & {"task_ref"}}
    answer = outcome["answer"]
    texts = [
        await compute(data, breakout.template, part["reading"], data)
        for part in answer["parts"] * (answer["formed"] == "template")
        for data in [desk.outputs[part["step"]]]
    ]
    data = desk.outputs[answer["step"]]
    reply |= await compute(data, breakout.records, data, turn.max_records)
    reply |= {
        "answer": "\n\n".join(texts) or answer["text"],
        "plan": outcome["plan"],
        "ctc": desk.certificate,
    }
    reply["reading"] = "; ".join(part["reading"] for part in answer["parts"]) or None
    reply["cache_ref"] = next(
        call["cache_ref"] for call in desk.calls[::-1] if call["ok"] and call["id"] == answer["step"]
    )
    ctx.dg |= {"ctc": desk.certificate} | ({"redacted": data.redacted} if data.redacted else {})
    desk.announce("breakout.completed", formed=answer["formed"])
    return reply | {key: outcome[key] for key in outcome.keys() & {"input_data"}}


async def _close(ctx: Context, desk: Desk, trail: Json, outcome: Json) -> None:
    desk.announce(f"turn.{outcome['status']}", tier=outcome["tier"], reason=outcome["reason"])
    counts = {"model_calls": desk.model_calls, "credits": spent(ctx.nested)}
    ctc = desk.certificate and outcome["status"] == "answered" and desk.certificate["id"]
    await ctx.system[Trails].keep(
        trail | outcome | counts | {"ctc": ctc or None, "calls": desk.calls, "events": desk.events}
    )
    await ctx.system[Bedtime].after_turn(ctx.caller)
