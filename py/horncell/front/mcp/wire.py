"""JSON-RPC messages, as plain JSON so that fields we do not know pass through."""

from collections.abc import Callable
from typing import Any, NamedTuple

from horncell.call import Json
from horncell.errors import HorncellError
from horncell.protocol import INVALID_PARAMS, INVALID_REQUEST, MISSING_CAPABILITY

Id = int | str
Push = Callable[[Json], bool]  # Sends a message ahead of a response, without blocking. False if it cannot.


class Request(NamedTuple):
    """A request, or with no `id` a notification."""

    id: Id | None
    method: str
    params: Json
    meta: Json


def refusal(code: int, message: str, data: Json | None = None, name: str = "protocol_error") -> HorncellError:
    """An error that reaches the client as this JSON-RPC error."""
    rpc: Json = {"code": code, "message": message}
    return HorncellError(name, message, rpc=rpc if data is None else {**rpc, "data": data})


def missing_capability(required: Json) -> HorncellError:
    message = f"This request needs a capability that the client did not declare: {', '.join(required)}."
    return refusal(MISSING_CAPABILITY, message, {"requiredCapabilities": required}, "missing_capability")


def id_of(message: Any) -> Id | None:
    """The id to answer under, even for a message that is otherwise malformed."""
    found = message.get("id") if isinstance(message, dict) else None
    return found if type(found) in (int, str) else None


def is_response(message: Any) -> bool:
    return (
        isinstance(message, dict) and "method" not in message and ("result" in message or "error" in message)
    )


def request_of(message: Any) -> Request:
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise refusal(INVALID_REQUEST, 'A message is a JSON object with "jsonrpc": "2.0".')
    method, request_id = message.get("method"), id_of(message)
    if not isinstance(method, str):
        raise refusal(INVALID_REQUEST, "A request needs `method`, a string.")
    if request_id is None and "id" in message:
        raise refusal(INVALID_REQUEST, "A request's `id` is a string or an integer.")
    params = object_in(message, "params")
    return Request(request_id, method, params, object_in(params, "_meta"))


def object_in(holder: Json, key: str) -> Json:
    """An optional member that must be an object."""
    value = holder.get(key)
    if isinstance(value, dict):
        return value
    if value is None:
        return {}
    raise refusal(INVALID_PARAMS, f"`{key}` must be a JSON object.")


def text_in(holder: Json, key: str) -> str:
    """A required member that must be a string."""
    value = holder.get(key)
    if not isinstance(value, str):
        raise refusal(INVALID_PARAMS, f"This request needs `{key}`, a string.")
    return value


def notification(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def failure(request_id: Id | None, error: Json) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


def nowhere(message: Json) -> bool:
    """The `Push` of a request that can be sent nothing but its response."""
    return False
