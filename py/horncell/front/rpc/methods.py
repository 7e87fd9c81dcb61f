"""What `/rpc` and `/ws` answer: MCP's methods, and any tool under its own name."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from horncell.call import Caller, Json, Reply
from horncell.errors import HorncellError
from horncell.front.mcp.clients import Client
from horncell.front.mcp.dispatch import Dispatcher, Exchange
from horncell.front.mcp.results import rpc_error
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
from horncell.protocol import INVALID_PARAMS, INVALID_REQUEST, LEGACY, METHOD_NOT_FOUND, PARSE_ERROR
from horncell.system import System

REVISION = LEGACY[0]  # Of the results of MCP's methods.
LONGEST_BATCH = 1000
CALL_FAILED = -32000  # The first of the codes that JSON-RPC leaves to servers.
CODES = {"unknown_tool": METHOD_NOT_FOUND, "invalid_arguments": INVALID_PARAMS}
DOTTED = {"tools.list": "tools/list", "tools.call": "tools/call"}
BY_NAME = "rpc.tool"  # Stands for every method that is a tool's name. JSON-RPC reserves `rpc.`.

CallTool = Callable[[System, Exchange], Awaitable[Any]]
Run = Callable[[Request], Awaitable[Json | None]]


class Methods(Dispatcher):
    """`call_tool` answers `tools/call`, where its result is not to be MCP's."""

    def __init__(self, system: System, call_tool: CallTool | None = None) -> None:
        super().__init__(system)
        self._legacy[BY_NAME] = self._call_by_name
        if call_tool:
            self._legacy["tools/call"] = lambda exchange: call_tool(self.system, exchange)

    async def run(
        self, caller: Caller, client: Client, request: Request, push: Push = nowhere
    ) -> Json | None:
        """The response, if there is to be one. A call without an id runs all the same."""
        method, params = DOTTED.get(request.method, request.method), request.params
        if method.startswith("notifications/") and request.id is None:
            return await self.answer(caller, client, request, push)
        if method not in self._legacy:
            arguments = {name: value for name, value in params.items() if name != "_meta"}
            method, params = BY_NAME, {"name": method, "arguments": arguments}
        elif caller.agent and method not in ("tools/call", "ping"):
            raise raised(HorncellError("forbidden", "An agent's token can only call tools."), {})
        asked = Request("" if request.id is None else request.id, method, params, request.meta)
        response = await self.answer(caller, client, asked, push)
        return None if request.id is None else response

    async def _call_by_name(self, exchange: Exchange) -> Json:
        reply = await reply_to(self.system, exchange)
        if reply.error:
            raise raised(reply.error, reply.dg)
        return reply.as_json()


async def reply_to(system: System, exchange: Exchange) -> Reply:
    params = exchange.request.params
    return await system.door.call(exchange.caller, text_in(params, "name"), object_in(params, "arguments"))


def raised(error: HorncellError, dg: Json) -> HorncellError:
    """A failed call as a JSON-RPC error."""
    return refusal(CODES.get(error.code, CALL_FAILED), error.message, error.as_json() | {"_dg": dg})


def failed(message: Any, error: HorncellError) -> Json:
    """The response to a message that is not run."""
    return failure(id_of(message), rpc_error(error, REVISION))


async def answered(message: Any, run: Run) -> Any:
    """The response to one message, or those to a batch, whose requests run side by side; or None."""

    async def one(member: Any) -> Json | None:
        try:
            return None if is_response(member) else await run(request_of(member))
        except HorncellError as error:
            return failed(member, error)

    if not isinstance(message, list):
        return await one(message)
    if not 0 < len(message) <= LONGEST_BATCH:
        return failed(None, refusal(INVALID_REQUEST, f"A batch holds from 1 to {LONGEST_BATCH} messages."))
    return [response for response in await asyncio.gather(*map(one, message)) if response] or None


def unreadable(error: HorncellError) -> Json:
    """The response to bytes that could not be taken in, or decoded."""
    code = {"limit_exceeded": INVALID_REQUEST, "overloaded": CALL_FAILED}.get(error.code, PARSE_ERROR)
    return failure(None, {"code": code, "message": error.message, "data": error.as_json()})
