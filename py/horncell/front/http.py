"""Reading and answering HTTP requests, on raw ASGI: a framework's routing would cost a third of a call."""

import gc
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from starlette.types import Receive, Scope, Send

from horncell.accounting.load import RETRY_SECONDS
from horncell.errors import HorncellError, exceeded, invalid

T = TypeVar("T")
LARGEST_BODY = 128 << 20
LARGEST_FORM = 64 << 10  # For the routes that read a body before they know who sent it.
UNCOUNTED_BODY = 64 << 10  # The limit on calls is bound enough for smaller ones.
DEEPEST_NESTING = 100
NESTING = {dict, list}
NO_STORE = ((b"cache-control", b"no-store"),)  # For a response that holds a secret.
STATUS = {
    "unauthorized": 401,
    "insufficient_credits": 402,
    "forbidden": 403,
    "policy_denied": 403,
    "approval_required": 403,
    "approval_denied": 403,
    "approval_expired": 403,
    "leases_off": 403,
    "not_leasable": 403,
    "not_found": 404,
    "wrong_method": 405,
    "conflict": 409,
    "confirmation_required": 409,
    "input_required": 409,
    "cancelled": 409,
    "lease_ended": 409,
    "lease_elsewhere": 409,
    "limit_exceeded": 413,
    "unreadable_table": 422,
    "upgrade_required": 426,
    "overloaded": 429,
    "internal_error": 500,
    "upstream_error": 502,
    "model_error": 502,
    "model_output_invalid": 502,
    "model_required": 503,
    "store_error": 503,
    "interrupted": 503,
    "unavailable": 503,
    "model_timeout": 504,
}


def status_of(error: HorncellError) -> int:
    return STATUS.get(error.code) or (404 if error.code.startswith("unknown_") else 400)


def index_headers(scope: Scope) -> None:
    """Put the first header of each name in `scope["header"]`, as a request comes in."""
    scope["header"] = dict(reversed(scope["headers"]))


def header(scope: Scope, name: bytes) -> str:
    return str(scope["header"].get(name, b""), "latin-1")


def program_of(scope: Scope) -> str:
    return header(scope, b"user-agent")[:100]


async def read_body(scope: Scope, receive: Receive, largest: int = LARGEST_BODY) -> bytes:
    """The whole body. Once the caller is known, `scope["hold"]` counts a large one against its account."""
    message = await receive()
    if not message.get("more_body") and 0 < len(whole := message.get("body", b"")) <= UNCOUNTED_BODY:
        return whole  # type: ignore[no-any-return]
    declared, held = int(header(scope, b"content-length") or 0), 0
    body = bytearray(message.get("body", b""))
    while (size := max(declared, len(body))) <= largest:
        if message["type"] == "http.disconnect":
            raise HorncellError("cancelled", "The client hung up before it had sent its request.")
        if size > max(held, UNCOUNTED_BODY) and "hold" in scope:
            scope["hold"](size - held)
            held = size
        if not message.get("more_body"):
            return bytes(body)
        message = await receive()
        body += message.get("body", b"")
    if largest < LARGEST_BODY:
        raise exceeded("form_size", f"A request to this route holds at most {largest >> 10} KB.")
    advice = "Pass large data as a cache_ref, or serve it with --data."
    raise exceeded("body_size", f"A request holds at most {LARGEST_BODY >> 20} MB. {advice}")


async def read_form(scope: Scope, receive: Receive) -> bytes:
    """The small body of a POST."""
    if scope["method"] != "POST":
        raise HorncellError("wrong_method", "This route takes POST.")
    return await read_body(scope, receive, LARGEST_FORM)


def shaped(body: bytes, kind: type[T], advice: str = "") -> T:
    """A JSON body as a `kind`."""
    try:
        return msgspec.convert(decode(body), kind)
    except msgspec.ValidationError as error:
        raise invalid(f"{error}. {advice}".strip()) from error


def decode(body: bytes) -> Any:
    try:
        value = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise HorncellError("invalid_json", f"The body is not JSON: {error}.") from error
    except RecursionError:
        raise _too_deep() from None
    if body.count(b"[") + body.count(b"{") > DEEPEST_NESTING:
        check_nesting(value)
    return value


def check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(DEEPEST_NESTING + 1):
        kinds = set(map(type, level))
        if kinds.isdisjoint(NESTING):
            return
        outer = level if kinds <= NESTING else [each for each in level if type(each) in NESTING]
        level = gc.get_referents(*outer)  # Their items, without a loop in Python.
    raise _too_deep()


def _too_deep() -> HorncellError:
    return exceeded("nesting", f"JSON nests at most {DEEPEST_NESTING} deep.")


async def respond(
    send: Send,
    status: int,
    body: Any,
    headers: Iterable[tuple[bytes, bytes]] = (),
    kind: bytes = b"application/json",
) -> None:
    """Send `body` as it is if it is bytes, and otherwise as JSON."""
    data = body if isinstance(body, bytes) else msgspec.json.encode(body)
    head = [(b"content-type", kind), (b"content-length", b"%d" % len(data)), *headers]
    if status == 429:
        head.append((b"retry-after", b"%d" % RETRY_SECONDS))
    await send({"type": "http.response.start", "status": status, "headers": head})
    await send({"type": "http.response.body", "body": data})
