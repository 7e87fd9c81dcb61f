"""A winner at work: the rights that it has, and a resident's turn."""

from typing import Any

from msgspec import to_builtins
from msgspec.json import encode
from msgspec.structs import replace

from horncell.call import Caller, Json
from horncell.catalog.mesh import Mesh, Meshes
from horncell.errors import HorncellError
from horncell.payloads.holding import is_ref
from horncell.payloads.paths import is_records
from horncell.planning.types import think
from horncell.system import System
from horncell.turns.turn import MOST_PIECES
from horncell.workspaces import journal
from horncell.workspaces.records import Agent, Head, Task, Terms

LONGEST_STATED = 2000  # Bytes of `input` that become part of a resident's goal.


def mesh_of(system: System, task: Task) -> Mesh:
    if not (mesh := system[Meshes].open.get(task.origin.mesh)):
        raise HorncellError("unavailable", "The sources that the task was submitted with are not open.")
    return mesh


async def winner(system: System, head: Head, task: Task, agent: Agent) -> Caller:
    """The agent's account, under the limits of who enrolled it, who submitted the task, and its envelope."""
    mesh = mesh_of(system, task)
    envelope = to_builtins(agent.persona.envelope)
    own = await think("workspaces/offers", "envelope", mesh.id, agent.resident, envelope)
    credits, writes = task.allowances()
    drawn = ({"allowance": credits}, {"allowance": writes, "effects": ["write", "delete"]})
    limits = (*agent.origin.limits, *task.origin.limits, *own, *drawn)
    stored = {"account": agent.origin.account, "mesh": mesh.id, "server": head.server, "limits": limits}
    return await system.door.revive(stored, mesh.sources)


async def reside(system: System, head: Head, task: Task, agent: Agent) -> Json:
    """The task's `result`, and its `error` if the turn did not answer."""
    try:
        caller = replace(await winner(system, head, task, agent), parent=task.id, depth=1)
        after = task.terms.after if len(task.terms.after) <= MOST_PIECES else []  # Never only some.
        earlier = await system.db.read(lambda tx: [journal.task(tx, head.id, name) for name in after])
    except HorncellError as error:
        return {"error": error.as_json()}
    calling = bool(system[Meshes].of(caller).find(task.terms.goal.strip(), caller))
    turn = _asked(task.terms, calling=calling) | {"background": _results(earlier)}
    reply = await system.door.call(caller, "agents.orchestrate", turn)
    if reply.error:
        return {"error": reply.error.as_json()}
    result = to_builtins(reply.as_json())
    del result["_dg"]["credits"]  # It has the account's balance, and every member sees a result.
    if result["status"] == "answered":
        return {"result": result}
    return {"result": result, "error": {"code": "turn_failed", "message": result["reason"]}}


def _asked(terms: Terms, *, calling: bool) -> Json:
    """The input as a turn takes it: rows, refs and long texts as its data, and the rest after its goal."""
    given = terms.input
    if given is None:
        return {"goal": terms.goal}
    if calling:  # The goal is a tool's name.
        args = given if isinstance(given, dict) else {"payload": given}
        return {"goal": f"{terms.goal} {encode(args).decode()}"}
    parts = given if isinstance(given, dict) else {"input": given}
    data = {name: each for name, each in parts.items() if is_ref(each) or (each and is_records(each))}
    stated = {name: each for name, each in parts.items() if name not in data}
    if len(text := encode(stated)) > LONGEST_STATED:
        return {"goal": terms.goal, "data": data | {"input": stated if parts is given else given}}
    return {"goal": f"{terms.goal} {text.decode()}" if stated else terms.goal, "data": data}


def _results(earlier: list[Task]) -> Json:
    names = ["result"] if len(earlier) == 1 else [f"result_{n + 1}" for n in range(len(earlier))]
    return {
        name: data for name, task in zip(names, earlier, strict=True) if (data := _data(task)) is not None
    }


def _data(task: Task) -> Any:
    """Of a turn's reply, only what it found."""
    result = task.result
    if not (isinstance(result, dict) and {"turn_id", "records", "cache_ref", "answer"} <= result.keys()):
        return result
    return result["cache_ref"] if result.get("truncated") else result["records"] or result["answer"]
