"""Any role, played by a model. It may ask for any call: its prompt advises, and the kernel decides."""

from collections import deque
from collections.abc import Awaitable, Callable

import msgspec

from horncell.arc.frames import text_of
from horncell.call import Json
from horncell.errors import HorncellError, exceeded, invalid
from horncell.models.schemas import TEXT, list_of, record
from horncell.wake.agents import STEP, Agent
from horncell.wake.reference import PREMISES, REFERENCE
from horncell.wake.settings import WakeSettings

MOST_CALLS = 50  # In one turn.
RECALLED_CALLS, LONGEST_RESULT = 60, 2_000  # What an agent is shown of its own past, in calls and characters.
MEMORY_TOKENS, ANSWER_TOKENS, SHOWN_SKILLS = 1_500, 4_000, 30
TURN = record(calls=list_of(record(tool=TEXT, arguments=TEXT), MOST_CALLS), report=TEXT)
Door = Callable[[Json], Awaitable[Json]]


async def converse(agent: Agent, spawn: Door) -> None:
    async def step(args: Json) -> Json:
        made = await agent.step(args)
        changed = int((made.before.grid != made.after.grid).sum())
        return {"effect": made.record["effect"], "new_state": made.record["novel"], "pixels_changed": changed}

    doors = {STEP: step, "spawn": spawn, "remember": agent.remember, "hypothesize": agent.hypothesize}
    settings, past = agent.ctx.system.config[WakeSettings], deque[str](maxlen=RECALLED_CALLS)
    for _ in range(settings.agent_turns if agent.parent else settings.model_calls + 1):
        turn = await _turn(agent, past)
        agent.report = turn["report"]
        for call in turn["calls"]:
            result = _json(await _attempt(agent, doors, call["tool"], call["arguments"]))
            past.append(
                f"{call['tool']} {call['arguments']}"[:LONGEST_RESULT] + f" -> {result[:LONGEST_RESULT]}"
            )
            if agent.table.stopped:
                raise agent.table.stopped
            if agent.table.player.frame.state == "won" or (agent.parent and agent.cleared):
                return
        if not turn["calls"] or (agent.granted and not await agent.left()):
            return


async def _attempt(agent: Agent, doors: dict[str, Door], name: str, written: str) -> Json:
    try:
        try:
            args = msgspec.json.decode(written or "{}", type=Json)
        except (msgspec.DecodeError, RecursionError) as error:
            raise invalid(f"The arguments are not a JSON object: {error}.") from error
        return await (doors[name](args) if name in doors else agent.ctx.result(name, args, agent.limits))
    except HorncellError as error:
        agent.refusals.append({"tool": name[:100], "code": error.code, "rule": error.details.get("rule")})
        return {"error": error.message}


async def _turn(agent: Agent, past: deque[str]) -> Json:
    """Ask the model. If it cannot be asked the play stops, whichever agent's call this is nested in."""
    table, most = agent.table, agent.ctx.system.config[WakeSettings].model_calls
    try:
        if table.model_calls >= most:
            message = f"The play has made its {most} model calls. Raise model_calls under [wake]."
            raise exceeded("model_calls", message)
        asking = {"task": agent.role, "system": REFERENCE, "schema": TURN, "max_tokens": ANSWER_TOKENS}
        reply = await agent.ctx.result("inference.invoke", asking | {"prompt": await _prompt(agent, past)})
    except HorncellError as error:
        table.stopped = error
        raise
    table.model_calls += reply["usage"]["calls"]
    turn: Json = reply["value"]
    return turn


async def _prompt(agent: Agent, past: deque[str]) -> str:
    table, frame, premise = agent.table, agent.table.player.frame, PREMISES[agent.role]
    seeking = {"goal": agent.brief or premise, "journal": table.journal, "namespace": table.journal}
    memories = await agent.ctx.result("logic.hydrate", seeking | {"token_budget": MEMORY_TOKENS})
    parts = {
        f"You are the {agent.role}": premise,
        "You may use": ", ".join(agent.limits["tools"] + agent.ask_kernel("role_powers")),
        "Your brief": agent.brief,
        "Your hypothesis": agent.hypothesis and _json(agent.hypothesis),
        "Skills from earlier games": "\n".join(table.skills[:SHOWN_SKILLS]),
        "Shared memories": memories["context"],
        "Confirmed in earlier levels": "\n".join(
            each["claim"] for each in table.hypotheses.values() if each["status"] == "confirmed"
        ),
        "This level's hypotheses": "\n".join(map(_json, table.player.ask("hypotheses", "hypotheses"))),
        "Your calls so far": "\n".join(past),
        "Your report so far": agent.report,
        "Status": _json(await agent.status() | {"actions": frame.actions}),
        "Frame": text_of(frame.grid),
    }
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)


def _json(value: Json) -> str:
    return msgspec.json.encode(value).decode()
