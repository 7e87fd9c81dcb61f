"""MCP's methods, apart from any transport."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from horncell import __version__
from horncell.call import Caller, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.front.mcp import results, tasks
from horncell.front.mcp.changes import Changes
from horncell.front.mcp.channel import RequestChannel, StreamChannel
from horncell.front.mcp.clients import REVISIONS, Client, checked_level
from horncell.front.mcp.rounds import Rounds, RoundsChannel
from horncell.front.mcp.sessions import McpSettings, Sessions
from horncell.front.mcp.wire import (
    Push,
    Request,
    failure,
    id_of,
    is_response,
    nowhere,
    object_in,
    refusal,
    request_of,
    text_in,
)
from horncell.mux.service import Mux
from horncell.protocol import (
    INPUT_CAPABILITY,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    MODERN,
    NAMED_BY,
    SERVER_KEY,
)
from horncell.system import System, log

SERVER_INFO = {"name": "horncell", "version": __version__}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "completions": {},
    "logging": {},
}
INSTRUCTIONS = (
    "Most tools are unlisted. discovery_summary says what is connected, "
    "discovery_discover finds tools for a goal, and discovery_perform runs one by name. "
    "A large result comes back as its shape and a cache_ref: pass it to frame.* and data.* tools "
    "to filter, group or join, instead of doing sums yourself. "
    "For a question about tables, perform agents.orchestrate with it as the goal. "
    'If a reply has status "background", perform tasks.wait with its task_ref.'
)
FIXED_LIST_TTL_MS = 300_000  # For the five tools, which do not change. All else is stale at once.
CACHEABLE = frozenset(
    {
        "server/discover",
        "tools/list",
        "prompts/list",
        "resources/list",
        "resources/templates/list",
        "resources/read",
    }
)
ASKABLE = frozenset(INPUT_CAPABILITY.values())
OWN_PARAMS = ("_meta", "inputResponses", "requestState")  # They concern this hop only.


class Exchange(NamedTuple):
    """One request, as its method sees it."""

    caller: Caller
    client: Client
    request: Request
    push: Push


Method = Callable[[Exchange], Awaitable[Json]]


class Dispatcher:
    """A transport supplies the `Client` (from `sessions.open` or `modern_client`) and a way to push."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.changes = Changes(system)
        self.sessions = Sessions(system, self.changes)
        self._rounds = Rounds(system)
        relayed = ("prompts/list", "resources/list", "resources/templates/list", "completion/complete")
        shared: dict[str, Method] = {
            "tools/list": self._list_tools,
            "tools/call": self._call_tool,
            "prompts/get": self._get_prompt,
            "resources/read": self._read_resource,
            **dict.fromkeys(relayed, self._relay),
        }
        self._legacy = shared | {
            "initialize": self._initialize,
            "ping": self._ping,
            "logging/setLevel": self._set_level,
            "resources/subscribe": self._subscribe,
            "resources/unsubscribe": self._unsubscribe,
        }
        self._modern = shared | {
            "server/discover": self._discover,
            "subscriptions/listen": lambda exchange: self.changes.listen(*exchange),
            **dict.fromkeys(tasks.METHODS, lambda x: tasks.answer(system, x.caller, x.client, x.request)),
        }

    async def receive(
        self, caller: Caller, client: Client, message: Any, push: Push = nowhere
    ) -> Json | None:
        """Take any decoded message. Returns the response, if it is to have one."""
        if is_response(message):
            client.answered(message, id_of(message))
            return None
        try:
            request = request_of(message)
        except HorncellError as error:
            return failure(id_of(message), results.rpc_error(error, client.revision))
        return await self.answer(caller, client, request, push)

    async def answer(self, caller: Caller, client: Client, request: Request, push: Push) -> Json | None:
        """The response to `request`, or None for a notification or after `client.cancel`.

        Cancelling a request cancels the task that awaits this, so give each request a task of its own.
        """
        task = asyncio.current_task()
        if request.id is None or task is None:
            self._notified(client, request)
            return None
        client.running[task] = request.id
        try:
            result = await self._run(caller, client, request, push)
            response = {"jsonrpc": "2.0", "id": request.id, "result": result}
        except HorncellError as error:
            response = failure(request.id, results.rpc_error(error, client.revision))
        except Exception:
            log.exception("%s failed", request.method)
            message = "The gateway failed unexpectedly. Its log has the cause."
            response = failure(request.id, {"code": INTERNAL_ERROR, "message": message})
        except asyncio.CancelledError:
            if task in client.running:
                raise
        finally:
            cancelled = client.running.pop(task, None) is None
        if cancelled:
            task.uncancel()
            return None
        return response

    async def _run(self, caller: Caller, client: Client, request: Request, push: Push) -> Json:
        modern = client.revision == MODERN
        method = (self._modern if modern else self._legacy).get(request.method)
        if method is None:
            raise refusal(
                METHOD_NOT_FOUND, f"There is no method {request.method[:100]!r} in {client.revision}."
            )
        patience = self.system.config[McpSettings].answer_seconds
        in_rounds = modern and request.method in NAMED_BY
        if in_rounds and request.params.get("requestState") is not None:
            result = await self._rounds.resume(caller, client, request, push)
        elif in_rounds and not ASKABLE.isdisjoint(client.capabilities):
            rounds = RoundsChannel(client, request.meta, push, patience)
            exchange = Exchange(replace(caller, client=client.name, channel=rounds), client, request, push)
            result = await self._rounds.begin(caller, request, rounds, lambda: method(exchange))
        else:
            channel = (RequestChannel if modern else StreamChannel)(client, request.meta, push, patience)
            try:
                caller = replace(caller, client=client.name, channel=channel)
                result = await method(Exchange(caller, client, request, push))
            finally:
                channel.close()
        if not modern:
            return result
        result = {
            "resultType": "complete",
            **result,
            "_meta": {**results.meta_of(result), SERVER_KEY: SERVER_INFO},
        }
        if request.method in CACHEABLE and result["resultType"] == "complete":
            return {"ttlMs": 0, **result, "cacheScope": "private"}  # Policy shapes it for its caller.
        return result

    def _notified(self, client: Client, request: Request) -> None:
        if request.method == "notifications/cancelled":
            if (request_id := id_of({"id": request.params.get("requestId")})) is not None:
                client.cancel(request_id)
        elif request.method == "notifications/roots/list_changed":
            self.system[Mux].roots_changed(client.id)

    def _introduction(self, caller: Caller) -> Json:
        ours = not any(tool.transparent for tool in self.system[Meshes].of(caller).listed().values())
        parts = (INSTRUCTIONS if ours else "", self.system[Mux].instructions(caller))
        instructions = "\n\n".join(filter(None, parts))
        return {"instructions": instructions} if instructions else {}

    async def _initialize(self, exchange: Exchange) -> Json:
        return {
            "protocolVersion": exchange.client.revision,
            "capabilities": CAPABILITIES,
            "serverInfo": SERVER_INFO,
            **self._introduction(exchange.caller),
        }

    async def _discover(self, exchange: Exchange) -> Json:
        return {
            "supportedVersions": REVISIONS,
            "capabilities": {**CAPABILITIES, "extensions": {tasks.EXTENSION: {}}},
            **self._introduction(exchange.caller),
        }

    async def _ping(self, exchange: Exchange) -> Json:
        return {}

    async def _list_tools(self, exchange: Exchange) -> Json:
        if exchange.request.params.get("cursor"):
            raise refusal(INVALID_PARAMS, "This server lists its tools in one page. Send no cursor.")
        mesh = self.system[Meshes].of(exchange.caller)
        tools = mesh.listing(exchange.caller)
        if exchange.client.revision != MODERN:
            return {"tools": [results.legacy_tool(tool) for tool in tools]}
        return {"tools": tools, "ttlMs": 0 if mesh.sources.expose == "all" else FIXED_LIST_TTL_MS}

    async def _call_tool(self, exchange: Exchange) -> Json:
        caller, client, request, _ = exchange
        name = text_in(request.params, "name")
        reply = await self.system.door.call(caller, name, object_in(request.params, "arguments"))
        if reply.error and results.is_protocol_error(self.system, caller, name, reply.error, client.revision):
            raise reply.error
        if "task_ref" in reply.dg and tasks.takes(client, reply):
            return await tasks.created(self.system, caller, reply.dg["task_ref"])
        return results.tool_result(reply, client.revision)

    async def _relay(self, exchange: Exchange) -> Json:
        params = {key: value for key, value in exchange.request.params.items() if key not in OWN_PARAMS}
        return await self.system[Mux].request(exchange.caller, exchange.request.method, params)

    async def _get_prompt(self, exchange: Exchange) -> Json:
        text_in(exchange.request.params, "name")
        return results.bridged_prompt(await self._relay(exchange), exchange.client.revision)

    async def _read_resource(self, exchange: Exchange) -> Json:
        text_in(exchange.request.params, "uri")
        return await self._relay(exchange)

    async def _set_level(self, exchange: Exchange) -> Json:
        exchange.client.log_level = checked_level(exchange.request.params.get("level"))
        return await self._relay(exchange)

    async def _subscribe(self, exchange: Exchange) -> Json:
        if not exchange.client.lasting:
            raise refusal(INVALID_PARAMS, "A subscription needs a session. Send `initialize` first.")
        await self.changes.subscribe(
            exchange.caller, exchange.client, text_in(exchange.request.params, "uri")
        )
        return {}

    async def _unsubscribe(self, exchange: Exchange) -> Json:
        await self.changes.unsubscribe(
            exchange.caller, exchange.client, text_in(exchange.request.params, "uri")
        )
        return {}
