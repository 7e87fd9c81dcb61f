"""A winner at work: the rights that it has, and a resident's turn."""

from msgspec import to_builtins
from msgspec.structs import replace

from horncell.call import Caller, Json
from horncell.catalog.mesh import Mesh, Meshes
from horncell.errors import HorncellError
from horncell.planning.types import think
from horncell.system import System
from horncell.workspaces.records import Agent, Head, Task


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
    except HorncellError as error:
        return {"error": error.as_json()}
    reply = await system.door.call(caller, "agents.orchestrate", {"goal": task.terms.goal})
    if reply.error:
        return {"error": reply.error.as_json()}
    result = to_builtins(reply.as_json())
    if result["status"] == "answered":
        return {"result": result}
    return {"result": result, "error": {"code": "turn_failed", "message": result["reason"]}}
