"""MCP's tasks extension, as a view of promoted calls. The `tasks.*` tools do the work."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from horncell.call import Caller, Json, Reply
from horncell.errors import HorncellError, exceeded
from horncell.front.mcp import results
from horncell.front.mcp.clients import Client
from horncell.front.mcp.wire import Request, missing_capability, text_in
from horncell.protocol import INTERNAL_ERROR, MODERN, RESERVED
from horncell.system import System
from horncell.tasks.records import Task
from horncell.tasks.service import Tasks

EXTENSION = RESERVED + "tasks"
METHODS = ("tasks/get", "tasks/update", "tasks/cancel")
FINISHED = "notifications/tasks"
POLL_INTERVAL_MS = 1000
MOST_FOLLOWED = 100  # Tasks that one `subscriptions/listen` names.


def takes(client: Client, reply: Reply) -> bool:
    """Whether `reply` is a promotion that `client` can be given as a task."""
    return reply.body.get("status") == "background" and _declared(client)


async def created(system: System, caller: Caller, task_ref: str) -> Json:
    """A `CreateTaskResult`. Its state is a seed: the outcome comes from `tasks/get`."""
    return {"resultType": "task", **_working(task_ref, await _tool(system, caller, "tasks.status", task_ref))}


async def answer(system: System, caller: Caller, client: Client, request: Request) -> Json:
    _require(client)
    task_ref = text_in(request.params, "taskId")
    if request.method == "tasks/get":
        return await _detailed(system, caller, task_ref)
    # A promoted call asks nothing more, so an update has only to name a task that exists.
    await _tool(
        system, caller, "tasks.cancel" if request.method == "tasks/cancel" else "tasks.status", task_ref
    )
    return {}


async def followed(system: System, caller: Caller, client: Client, task_refs: list[str]) -> list[Task]:
    """Those of the tasks that a listener names which exist for it."""
    if task_refs:
        _require(client)
    if len(task_refs) > MOST_FOLLOWED:
        raise exceeded("mcp_followed_tasks", f"One stream follows at most {MOST_FOLLOWED} tasks.")
    found = []
    for task_ref in dict.fromkeys(task_refs):
        with suppress(HorncellError):
            found.append(await system[Tasks].of(caller, task_ref))
    return found


async def report(system: System, caller: Caller, task: Task, tell: Callable[[str, Json], None]) -> None:
    """Send `notifications/tasks` once `task` has finished."""
    await system[Tasks].settled(task, math.inf)
    with suppress(HorncellError):  # It has expired meanwhile, as `tasks/get` will say.
        tell(FINISHED, await _detailed(system, caller, task.id))


async def _detailed(system: System, caller: Caller, task_ref: str) -> Json:
    status = await _tool(system, caller, "tasks.status", task_ref)
    return _working(task_ref, status) | await _outcome(system, caller, task_ref, status)


async def _outcome(system: System, caller: Caller, task_ref: str, status: Json) -> Json:
    """How a task's state differs from `working`."""
    match status["status"]:
        case "working":
            return {}
        case "held":
            return {"statusMessage": "The call waits for the operator's approval."}
        case "cancelled":
            return {"status": "cancelled"}
        case "interrupted":
            message = "The server restarted while the call ran. Its outcome is unknown."
            return _failed({"code": INTERNAL_ERROR, "message": message})
    reply = await system.door.call(caller, "tasks.result", {"task_ref": task_ref})
    if reply.error and results.is_protocol_error(system, caller, status["tool"], reply.error, MODERN):
        return _failed(results.rpc_error(reply.error, MODERN))
    return {"status": "completed", "result": {"resultType": "complete", **results.tool_result(reply, MODERN)}}


def _failed(error: Json) -> Json:
    return {"status": "failed", "statusMessage": error.get("message", ""), "error": error}


def _working(task_ref: str, status: Json) -> Json:
    life = datetime.fromisoformat(status["expires_at"]) - datetime.fromisoformat(status["created_at"])
    return {
        "taskId": task_ref,
        "status": "working",
        "createdAt": status["created_at"],
        "lastUpdatedAt": status["updated_at"],
        "ttlMs": round(life.total_seconds() * 1000),
        "pollIntervalMs": POLL_INTERVAL_MS,
    }


async def _tool(system: System, caller: Caller, name: str, task_ref: str) -> Json:
    reply = await system.door.call(caller, name, {"task_ref": task_ref})
    if reply.error:
        raise reply.error
    return reply.body


def _require(client: Client) -> None:
    if not _declared(client):
        raise missing_capability({"extensions": {EXTENSION: {}}})


def _declared(client: Client) -> bool:
    extensions = client.capabilities.get("extensions")
    return client.revision == MODERN and isinstance(extensions, dict) and EXTENSION in extensions
