"""Dialogs with the guide. `pl/guide/guide.pl` makes each move, and the store keeps the place."""

import time
from dataclasses import replace

import msgspec

from horncell.call import Context, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, exceeded, invalid
from horncell.ids import new_id
from horncell.planning.plans import Plan, Question, affordable, planned, standing_facts
from horncell.planning.types import Types, think
from horncell.store.database import Transaction

KEPT_SECONDS = 86_400
LARGEST_STATE = 1_000_000
PLANS_OFFERED = 3
LONGEST_DESCRIPTION = 100


class Dialog(msgspec.Struct):
    id: str
    version: int = 0
    plans: list[Plan] = []
    trail: list[Json] = []
    shown: list[Json] = []
    args: Json = {}
    spent: int = 0
    budget: int | None = None  # For all its runs.
    missing: list[Json] = []


async def begun(ctx: Context, question: Question) -> Dialog:
    plans, missing = await planned(ctx, replace(question, k=PLANS_OFFERED)) if question.goal else ([], [])
    return Dialog(new_id("guide"), plans=plans, budget=question.budget, missing=missing)


async def resumed(ctx: Context, session_id: str) -> Dialog:
    row = await ctx.system.db.one(
        "SELECT state FROM guides WHERE id = ? AND account = ? AND mesh = ? AND used_at > ?",
        session_id[:100],
        *_owner(ctx),
        time.time() - KEPT_SECONDS,
    )
    if not row:
        raise HorncellError(
            "not_found", "There is no such guide session, or it has expired. Begin a new one."
        )
    return msgspec.json.decode(row[0], type=Dialog)


async def advance(ctx: Context, dialog: Dialog, choice: str, back: int, args: Json) -> Json:
    await ctx.system[Types].ready(ctx.system[Meshes].of(ctx.caller))
    left = None if dialog.budget is None else max(0, dialog.budget - dialog.spent)
    turn = await think(
        "guide/guide",
        "turn",
        {
            "caller": standing_facts(ctx),
            "budget": affordable(ctx, left),
            "plans": [{"label": _label(p), "credits": p.credits, "needed": p.needed} for p in dialog.plans],
            "trail": dialog.trail,
            "shown": dialog.shown,
            "given": [*dialog.args, *args],
            "fresh": [*args],
            "choice": choice,
            "back": back,
        },
    )
    if turn["act"] == "unknown":
        known = ", ".join(option["id"] for option in dialog.shown) or "none; go `back`"
        raise invalid(f"There is no option {choice[:100]!r}. The options are {known}.")
    dialog.args = (dialog.args if turn["trail"] == dialog.trail else {}) | args
    dialog.trail, dialog.shown = turn["trail"], turn["options"]
    if turn["act"] != "run":
        await _save(ctx, dialog)
        return _reply(ctx, dialog, turn["needed"])
    dialog.shown = []  # Saved first, so that a repeated choice cannot run it again.
    await _save(ctx, dialog)
    reply = await _run(ctx, dialog)
    paid = reply.dg.get("credits", {})
    dialog.spent += paid.get("charged", 0) + paid.get("nested", 0)
    await _save(ctx, dialog)
    if reply.error:
        raise reply.error
    ctx.dg |= {key: reply.dg[key] for key in ("cache_ref", "task_ref", "ctc", "redacted") if key in reply.dg}
    for what in reply.dg.get("degraded", ()):
        ctx.degrade(what)
    result = {key: value for key, value in reply.as_json().items() if key != "_dg"}
    return _reply(ctx, dialog, []) | {"status": "completed", "message": "Done.", "result": result}


async def _run(ctx: Context, dialog: Dialog) -> Reply:
    node = dialog.trail[-1]["node"]
    if node["kind"] == "tool":
        return await ctx.call(node["name"], dialog.args)
    return await ctx.call(
        "flow.into", {"plan": dialog.plans[node["index"] - 1].steps, "input_data": dialog.args}
    )


def _reply(ctx: Context, dialog: Dialog, needed: list[Json]) -> Json:
    tools = ctx.system[Meshes].of(ctx.caller).tools
    options = []
    for option in dialog.shown:
        shown = {key: option[key] for key in ("id", "label", "cost", "viable")}
        if "tools" in option:
            shown["metadata"] = {"tools": option["tools"]}
        elif tool := tools.get(option["node"].get("name")):
            shown["metadata"] = {"description": tool.description[:LONGEST_DESCRIPTION]}
        options.append(shown)
    node: Json = dialog.trail[-1]["node"] if dialog.trail else {"kind": "root"}
    leaf: Json = {}
    if node["kind"] == "plan":
        leaf = {"plan": dialog.plans[node["index"] - 1].as_json()}
    elif node["kind"] == "tool" and options:
        leaf = {"input_contract": tools[node["name"]].input_schema}
    missing = dialog.missing + (dialog.plans[0].missing if dialog.plans else [])
    return {
        "session_id": dialog.id,
        "step": dialog.trail[-1]["id"] if dialog.trail else "0",
        "status": "ready",
        "message": _message(options, needed, bool(leaf)),
        "options": options,
        "path_taken": [option["label"] for option in dialog.trail],
        "total_cost": dialog.spent,
        **leaf,
        **({"missing": missing} if missing and not dialog.trail else {}),
        **({"needed": needed} if needed else {}),
    }


def _message(options: list[Json], needed: list[Json], at_leaf: bool) -> str:
    if needed:
        return f"Give {', '.join(hole['name'] for hole in needed)} in `args`, then choose run."
    if not any(option["viable"] for option in options):
        return "The budget covers nothing here." if options else "There is nothing here now. Go `back`."
    return "Check the arguments, then choose run." if at_leaf else "Send an option's id as `choice`."


def _label(plan: Plan) -> str:
    return ", then ".join(step["tool"] for step in plan.steps)


def _owner(ctx: Context) -> tuple[str, str]:
    return ctx.caller.account, f"{ctx.caller.mesh}/{ctx.caller.server}"


async def _save(ctx: Context, dialog: Dialog) -> None:
    dialog.version += 1
    state, version, now = msgspec.json.encode(dialog).decode(), dialog.version, time.time()
    if len(state) > LARGEST_STATE:
        raise exceeded("guide_state", "A guide session holds at most 1 MB. Pass large data as a cache_ref.")

    def save(tx: Transaction) -> int:
        if version == 1:
            tx.execute("DELETE FROM guides WHERE used_at < ?", now - KEPT_SECONDS)
            return tx.execute(
                "INSERT INTO guides VALUES (?, ?, ?, 1, ?, ?)", dialog.id, *_owner(ctx), state, now
            )
        swap = "UPDATE guides SET version = ?, state = ?, used_at = ? WHERE id = ? AND version = ?"
        return tx.execute(swap, version, state, now, dialog.id, version - 1)

    if not await ctx.system.db.write(save):
        raise HorncellError(
            "conflict", "Another call moved this guide session. Send its id alone to see where."
        )
