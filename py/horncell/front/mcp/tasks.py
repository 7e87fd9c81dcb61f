"""MCP's tasks extension, as a view of promoted calls. The `tasks.*` tools do the work."""

from datetime import UTC, datetime

from horncell.call import Caller, Door, Json, Reply
from horncell.front.mcp import results
from horncell.front.mcp.clients import Client
from horncell.front.mcp.rounds import answers_in
from horncell.front.mcp.wire import Request, missing_capability, text_in
from horncell.protocol import INTERNAL_ERROR, MODERN, RESERVED
from horncell.system import System

EXTENSION = RESERVED + "tasks"
METHODS = ("tasks/get", "tasks/update", "tasks/cancel")
POLL_INTERVAL_MS = 1000


def takes(client: Client, reply: Reply) -> bool:
    """Whether `reply` is a promotion that `client` can be given as a task."""
    return reply.body.get("status") == "background" and _declared(client)


async def created(door: Door, caller: Caller, task_ref: str) -> Json:
    """A `CreateTaskResult`. Its state is a seed: the outcome comes from `tasks/get`."""
    return {"resultType": "task", **_working(task_ref, await _tool(door, caller, "tasks.status", task_ref))}


async def answer(system: System, door: Door, caller: Caller, client: Client, request: Request) -> Json:
    if not _declared(client):
        raise missing_capability({"extensions": {EXTENSION: {}}})
    task_ref = text_in(request.params, "taskId")
    status = await _tool(door, caller, "tasks.status", task_ref)
    if request.method == "tasks/get":
        return _working(task_ref, status) | await _outcome(system, door, caller, task_ref, status)
    if request.method == "tasks/update":
        answers_in(request)  # A promoted call asks nothing more, so no answer is outstanding.
    elif status["status"] in ("working", "held"):
        await _tool(door, caller, "tasks.cancel", task_ref)
    return {}


async def _outcome(system: System, door: Door, caller: Caller, task_ref: str, status: Json) -> Json:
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
    reply = await door.call(caller, "tasks.result", {"task_ref": task_ref})
    if reply.error and results.is_protocol_error(system, caller, status["tool"], reply.error, MODERN):
        return _failed(results.rpc_error(reply.error, MODERN))
    return {"status": "completed", "result": {"resultType": "complete", **results.tool_result(reply, MODERN)}}


def _failed(error: Json) -> Json:
    return {"status": "failed", "statusMessage": error.get("message", ""), "error": error}


def _working(task_ref: str, status: Json) -> Json:
    return {
        "taskId": task_ref,
        "status": "working",
        "createdAt": _timestamp(status["created_at"]),
        "lastUpdatedAt": _timestamp(status["updated_at"]),
        "ttlMs": round((status["expires_at"] - status["created_at"]) * 1000),
        "pollIntervalMs": POLL_INTERVAL_MS,
    }


async def _tool(door: Door, caller: Caller, name: str, task_ref: str) -> Json:
    reply = await door.call(caller, name, {"task_ref": task_ref})
    if reply.error:
        raise reply.error
    return reply.body


def _declared(client: Client) -> bool:
    extensions = client.capabilities.get("extensions")
    return client.revision == MODERN and isinstance(extensions, dict) and EXTENSION in extensions


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
