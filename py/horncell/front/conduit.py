"""All that is special to DataGrout's client, `datagrout-conduit`. No other client's reply passes here.

On HTTP it keeps a result's `structuredContent` and drops the rest, `isError` too. On a socket it takes
the result as it comes. So everything goes in the payload, whichever tool made it.
"""

import asyncio
import secrets
import time
from contextlib import suppress
from typing import Any

from starlette.types import Message, Receive, Scope, Send

from horncell.call import Caller, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, exceeded, invalid
from horncell.front.http import decode, header, read_body, respond
from horncell.front.mcp.dispatch import Exchange
from horncell.front.mcp.wire import Id, object_in, text_in
from horncell.front.rpc.methods import LONGEST_BATCH, Methods, raised
from horncell.front.rpc.post import client_of, post
from horncell.ids import moment
from horncell.mux.service import Mux
from horncell.system import System

NAME = "datagrout-conduit"
LARGEST_FRAME = 1 << 20  # At a larger one it drops the socket, and its calls then wait for ever.
LARGEST_HANDSHAKE = 1024
SESSION = b"mcp-session-id"
SOCKET_ROUTES = ("mcp", "rpc")  # It changes only the scheme of its URL.
TOKEN_ROUTES = ("rpc/oauth/token", "ws/oauth/token")  # It appends to any URL that lacks `/mcp`.
# What it sends when its user said nothing. A tool need not know these arguments.
UNSAID = {
    "demux": False,
    "demux_mode": "strict",
    "verbose": False,
    "chart": False,
    "summary_only": False,
    "save_as_skill": False,
    "refractions_only": False,
}
# Options of `plan` that change nothing here: there are always handles, and never a model.
MOOT = ("return_call_handles", "expose_virtual_skills", "model_overrides")
POLICY = {"max_cost": "budget", "max_steps": "max_steps"}
# It reads these replies into objects of its own, so a failure would pass for "nothing found".
PARSED = ("discovery.discover", "discovery.guide")


def sent_post(scope: Scope) -> bool:
    """Whether a request to `/rpc` is conduit's, which names itself nowhere but adds a slash."""
    return scope["path"].endswith("/") and header(scope, b"user-agent").startswith("python-httpx/")


def sent_frame(request_id: Id | None) -> bool:
    return type(request_id) is str and request_id.startswith("ws-") and request_id[3:].isdigit()


class Conduit:
    """Its HTTP transports. It takes no pushes, so its MCP session is only a name, which cannot be lost."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._methods = Methods(system, _call_on_http)

    async def rpc(self, scope: Scope, receive: Receive, send: Send, caller: Caller) -> None:
        await post(self._methods, client_of(scope, caller, NAME), scope, receive, send, caller)

    async def mcp(self, scope: Scope, receive: Receive, send: Send, caller: Caller) -> None:
        session = header(scope, SESSION)[:64] or f"{NAME}.{secrets.token_hex(16)}"
        client = client_of(scope, caller, NAME, session)
        client.revision = "2024-11-05"
        if scope["method"] == "DELETE":
            await self._system[Mux].client_gone(client.id)
            return await respond(send, 200, {})
        named = [(SESSION, session.encode("latin-1"))]
        return await post(self._methods, client, scope, receive, send, caller, named)


async def _call_on_http(system: System, exchange: Exchange) -> Json:
    return {"content": [], "structuredContent": await call_tool(system, exchange)}


async def sent_mcp(scope: Scope, headers: dict[bytes, bytes], receive: Receive) -> tuple[bool, Receive]:
    """Whether a request to `/mcp` is conduit's, and the way to read its body from the start."""
    if SESSION in headers or b"mcp-protocol-version" in headers:
        return headers.get(SESSION, b"").startswith(f"{NAME}.".encode()), receive
    if not 0 < int(headers.get(b"content-length", 0)) <= LARGEST_HANDSHAKE:
        return False, receive
    body = await read_body(scope, receive)
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return NAME.encode() in body and _introduces(body), again


def _introduces(body: bytes) -> bool:
    with suppress(HorncellError):
        match decode(body):
            case {"method": "initialize", "params": {"clientInfo": {"name": name}}}:
                return bool(name == NAME)
    return False


async def call_tool(system: System, exchange: Exchange) -> Any:
    """The payload; or for `perform_batch`, whose arguments are a list, a list of them."""
    params = exchange.request.params
    name, calls = text_in(params, "name"), params.get("arguments")
    if not isinstance(calls, list):
        return await _call(system, exchange.caller, name, object_in(params, "arguments"))
    if len(calls) > LONGEST_BATCH:
        raise exceeded("batch", f"A batch holds at most {LONGEST_BATCH} calls. None ran.")
    if not all(isinstance(call, dict) for call in calls):
        raise invalid('Each call of a batch is {"tool": NAME, "args": {...}}. None ran.')
    return await asyncio.gather(*(_call(system, exchange.caller, name, call) for call in calls))


async def _call(system: System, caller: Caller, name: str, args: Json) -> Json:
    tool = system[Meshes].of(caller).find(name)
    ours = tool.name if tool and tool.origin == "builtin" else ""
    if ours:
        args = {key: value for key, value in args.items() if key not in UNSAID or value != UNSAID[key]}
    if ours == "discovery.discover" and "servers" in args and "integrations" not in args:
        args["integrations"] = args.pop("servers")
    if ours in ("discovery.plan", "discovery.guide"):
        args = _planning(args)
    reply = await system.door.call(caller, name, args)
    if reply.error and ours in PARSED:
        raise raised(reply.error, reply.dg)
    payload = reply.as_json()
    if ours == "discovery.discover" and "results" in payload:
        payload["goal_used"] = args.get("goal") or args.get("query")
        payload["results"] = [_placed(hit) for hit in payload["results"]]
    meta = _meta(reply)
    return payload | ({"_datagrout": meta} if "_meta" in payload else {"_meta": {"datagrout": meta}})


def _planning(given: Json) -> Json:
    """A term of its `policy` that has no counterpart keeps its name, so that it is refused and not lost."""
    args = {key: value for key, value in given.items() if key not in MOOT}
    if isinstance(args.get("policy"), dict):
        args |= {POLICY.get(key, f"policy.{key}"): value for key, value in args.pop("policy").items()}
    if isinstance(args.get("server"), str):
        args["integrations"] = [args.pop("server")]
    return args


def _placed(hit: Json) -> Json:
    integration = hit["tool_name"].partition(".")[0]
    return {"integration": integration, "server": integration, **hit}


def _meta(reply: Reply) -> Json:
    """The envelope as `extract_meta` reads it."""
    credits = reply.dg.get("credits", {})
    estimated, charged = credits.get("estimated", 0), credits.get("charged", 0)
    breakdown = {part: credits[part] for part in ("base", "premium", "llm", "nested") if part in credits}
    left = credits.get("remaining")
    receipt = {
        "receipt_id": reply.dg.get("execution_id", "").replace("exec_", "rcp_"),
        "transaction_id": reply.dg.get("execution_id"),
        "timestamp": moment(time.time()),
        "estimated_credits": estimated,
        "actual_credits": charged,
        "net_credits": charged,
        "savings": credits.get("saved", 0),
        "balance_before": None if left is None else left + charged + credits.get("nested", 0),
        "balance_after": left,
        "breakdown": breakdown,
    }
    totals = {"estimated_total": estimated, "actual_total": charged, "net_total": charged}
    shared: Json = {key: reply.dg[key] for key in ("cache_ref", "deterministic_receipt") if key in reply.dg}
    return {"receipt": receipt, "credit_estimate": totals | {"breakdown": breakdown}, **shared}


def too_large(size: int) -> HorncellError:
    return exceeded(
        "conduit_frame",
        f"The call ran, but its reply has {size:,} bytes and this client's socket takes {LARGEST_FRAME:,}. "
        "Ask for a cache_ref with `head`, or use its mcp or jsonrpc transport.",
    )
