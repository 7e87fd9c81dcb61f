"""`/apps/SLUG.api`: a request becomes a logic.query by whoever sent it. `/apps/ID.sp`: a smart panel."""

from urllib.parse import parse_qsl

from msgspec.structs import replace
from starlette.types import Receive, Scope, Send

from horncell.call import Caller, Json
from horncell.errors import HorncellError, invalid
from horncell.front.guard import Admission
from horncell.front.http import program_of, read_body, respond, shaped, status_of
from horncell.payloads.work import compute
from horncell.reactor import endpoints
from horncell.reactor.endpoints import PREFIX as PREFIX
from horncell.system import System

READ_ONLY = {"ceiling": "read"}  # Browsers, caches and crawlers take a GET to be safe to repeat.
BYTES_PER_ANSWER = 100
PANEL = ".sp"


async def serve(system: System, scope: Scope, receive: Receive, send: Send, admission: Admission) -> None:
    method, caller = scope["method"], admission.caller
    if method not in ("GET", "POST"):
        raise HorncellError("wrong_method", "An endpoint takes GET with a query string, or POST with JSON.")
    name = scope["path"].strip("/").rpartition("/")[2]
    body = await read_body(scope, receive) if method == "POST" else b""
    caller = replace(caller, client=program_of(scope))
    if name.endswith(PANEL):
        if scope["query_string"]:
            raise invalid('A panel takes no query string. POST {"values": {...}} to it.')
        return await _panel(system, send, caller, name.removesuffix(PANEL), body)
    if not name.endswith(endpoints.SUFFIX):
        raise HorncellError("not_found", f"The path ends in {endpoints.SUFFIX}, or for a panel in {PANEL}.")
    contract = await endpoints.find(system.db, caller.account, name.removesuffix(endpoints.SUFFIX))
    try:
        fields = parse_qsl(scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeError as error:
        raise invalid("The query string is not UTF-8.") from error
    query = contract.query(shaped(body or b"{}", Json, "The body is an object of inputs."), fields)
    limits = (*caller.limits, READ_ONLY) if method == "GET" else caller.limits
    reply = await system.door.call(replace(caller, limits=limits), "logic.query", query)
    answer = reply.as_json()
    if results := answer.get("results"):
        answer["results"] = await compute(
            len(results) * BYTES_PER_ANSWER, list, map(contract.answer, results)
        )
    return await respond(send, status_of(reply.error) if reply.error else 200, answer)


async def _panel(system: System, send: Send, caller: Caller, panel: str, body: bytes) -> None:
    args = shaped(body or b"{}", Json, "The body has `values`, and to press one, a `button`.") | {"id": panel}
    name = "smart_panel.press" if "button" in args else "smart_panel.render"
    reply = await system.door.call(caller, name, args | {"head": False})
    await respond(send, status_of(reply.error) if reply.error else 200, reply.as_json())
