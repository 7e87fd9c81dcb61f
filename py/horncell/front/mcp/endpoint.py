"""`/mcp`: streamable HTTP for every revision, as raw ASGI."""

import asyncio
from typing import Any

from starlette.types import Receive, Scope, Send

from horncell.call import Caller
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.front.http import decode, read_body
from horncell.front.mcp import headers as mirrors
from horncell.front.mcp.clients import Client, check_revision, modern_client
from horncell.front.mcp.dispatch import Dispatcher
from horncell.front.mcp.headers import Headers
from horncell.front.mcp.link import RELAY_HEADER
from horncell.front.mcp.response import Response
from horncell.front.mcp.results import is_overloaded, rpc_error
from horncell.front.mcp.sessions import Session
from horncell.front.mcp.wire import (
    Request,
    failure,
    id_of,
    is_response,
    nowhere,
    object_in,
    refusal,
    request_of,
)
from horncell.gateway.gateway import Gateway
from horncell.protocol import (
    INVALID_REQUEST,
    LEGACY,
    METHOD_NOT_FOUND,
    MISSING_CAPABILITY,
    MODERN,
    PARSE_ERROR,
    VERSION_KEY,
)

SESSION = b"mcp-session-id"
VERSION = b"mcp-protocol-version"
RELAY = RELAY_HEADER.lower().encode()
BATCH_REVISION = "2025-03-26"  # The last with batches, and the one assumed when a client names none.
LONGEST_BATCH = 100
MODERN_STATUS = {METHOD_NOT_FOUND: 404, MISSING_CAPABILITY: 400}  # By JSON-RPC error; 200 for the rest.
REFUSAL_STATUS = {"unknown_session": 404, "wrong_method": 405, "not_acceptable": 406, "too_large": 413}
REFUSAL_STATUS |= dict.fromkeys(("limit_exceeded", "overloaded"), 429)


class McpEndpoint:
    def __init__(self, gateway: Gateway) -> None:
        self.dispatcher = Dispatcher(gateway.system)

    def close(self) -> None:
        """End the long-lived streams, which would otherwise hold up a shutdown."""
        self.dispatcher.changes.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send, caller: Caller) -> None:
        headers: Headers = scope["header"]
        message = None
        with Response(receive, send, headers.get(b"accept", b"*/*")) as response:
            try:
                if scope["method"] == "POST":
                    message = await _read(scope, receive)
                    await self._post(scope, caller, headers, message, response)
                elif scope["method"] == "GET" and (SESSION in headers or RELAY in headers):
                    await self._get(caller, headers, response)
                elif scope["method"] == "DELETE" and SESSION in headers:
                    self.dispatcher.sessions.end(self._session(caller, headers))
                    await response.finish(204, None)
                else:
                    response.headers = [(b"allow", b"POST")]
                    advice = (
                        "POST a message. GET and DELETE need the Mcp-Session-Id that `initialize` returns."
                    )
                    raise refusal(INVALID_REQUEST, advice, name="wrong_method")
            except HorncellError as error:
                status = REFUSAL_STATUS.get(error.code, 400)
                await response.finish(status, failure(id_of(message), rpc_error(error, MODERN)))

    async def _post(
        self, scope: Scope, caller: Caller, headers: Headers, message: Any, response: Response
    ) -> None:
        if isinstance(message, list):
            return await self._batch(caller, self._legacy_client(scope, caller, headers), message, response)
        if is_response(message):
            self._legacy_client(scope, caller, headers).answered(message, id_of(message))
            return await response.finish(202, None)
        request = request_of(message)
        if request.id is None:
            await self.dispatcher.answer(
                caller, self._legacy_client(scope, caller, headers), request, nowhere
            )
            return await response.finish(202, None)
        if _is_modern(headers, request):
            client = self._modern_client(scope, caller, headers, request)
            response.on_hang_up(client.cancel)
        else:
            if request.method == "initialize":
                session = self.dispatcher.sessions.open(caller, request, _relay_id(caller, headers))
                client, response.headers = session.client, [(SESSION, session.id.encode())]
            else:
                client = self._legacy_client(scope, caller, headers)
            response.on_hang_up(lambda: None)  # No cancellation here, but nothing more can be pushed.
        answer = await self.dispatcher.answer(caller, client, request, response.push)
        status = 200
        if answer is None:
            response.open_stream()  # A cancelled request ends as a stream without a response.
        elif is_overloaded(answer):
            status = 429
        elif "error" in answer and client.revision == MODERN:
            status = MODERN_STATUS.get(answer["error"]["code"], 200)
        return await response.finish(status, answer)

    async def _batch(self, caller: Caller, client: Client, messages: list[Any], response: Response) -> None:
        if client.revision > BATCH_REVISION:
            raise refusal(INVALID_REQUEST, f"{client.revision} has no batches. Send one message at a time.")
        if not 0 < len(messages) <= LONGEST_BATCH:
            raise refusal(INVALID_REQUEST, f"A batch holds from 1 to {LONGEST_BATCH} messages.")
        if any(isinstance(message, dict) and message.get("method") == "initialize" for message in messages):
            raise refusal(INVALID_REQUEST, "`initialize` must not be part of a batch.")
        response.on_hang_up(lambda: None)
        receiving = [self.dispatcher.receive(caller, client, message, response.push) for message in messages]
        answers = [answer for answer in await asyncio.gather(*receiving) if answer]
        await response.finish(200 if answers else 202, answers or None)

    async def _get(self, caller: Caller, headers: Headers, response: Response) -> None:
        """A session's stream, or without a session the stream by which a relay shows that it lives."""
        if not response.can_stream:
            raise refusal(INVALID_REQUEST, "GET must accept text/event-stream.", name="not_acceptable")
        with self.dispatcher.changes.stream(caller.account) as over:
            session = self._session(caller, headers) if SESSION in headers else None
            response.on_hang_up(over.set)
            response.open_stream()
            if session:
                await session.serve(response.push, over)
            else:
                await over.wait()
                if response.hung_up:
                    self.dispatcher.sessions.end_client(caller.account, str(_relay_id(caller, headers)))
        await response.finish(200, None)

    def _modern_client(self, scope: Scope, caller: Caller, headers: Headers, request: Request) -> Client:
        if len(headers) < len(scope["headers"]):
            mirrors.check_unique(scope["headers"], headers)
        mirrors.check_version(headers, request)
        if VERSION_KEY not in request.meta:
            check_revision(headers[VERSION].decode("latin-1"))
        client = modern_client(request.meta)
        client.id = _sessionless_id(scope, caller, headers, client.name)
        mirrors.check_names(headers, request)
        if request.method == "tools/call" and RELAY not in headers:  # A stdio client mirrors nothing.
            mesh = self.dispatcher.system[Meshes].of(caller)
            name = request.params.get("name")
            tool = mesh.listed().get(name) if mesh.sources.expose == "all" and isinstance(name, str) else None
            if tool:
                mirrors.check_arguments(headers, tool, object_in(request.params, "arguments"))
        return client

    def _legacy_client(self, scope: Scope, caller: Caller, headers: Headers) -> Client:
        """The session's client. One that skipped the handshake is served too, with no capabilities."""
        if SESSION in headers:
            return self._session(caller, headers).client
        revision = headers.get(VERSION, b"").decode("latin-1") or BATCH_REVISION
        check_revision(revision)
        return Client(_sessionless_id(scope, caller, headers, ""), revision)

    def _session(self, caller: Caller, headers: Headers) -> Session:
        if VERSION in headers:
            check_revision(headers[VERSION].decode("latin-1"))
        session = self.dispatcher.sessions.find(caller, headers[SESSION].decode("latin-1"))
        if session is None:
            advice = "This session has ended. Send `initialize` without Mcp-Session-Id to open another."
            raise refusal(INVALID_REQUEST, advice, name="unknown_session")
        return session


async def _read(scope: Scope, receive: Receive) -> Any:
    try:
        return decode(await read_body(scope, receive))
    except HorncellError as error:
        if error.code == "overloaded":
            raise
        if error.code == "limit_exceeded":
            raise refusal(INVALID_REQUEST, error.message, error.as_json(), "too_large") from error
        raise refusal(PARSE_ERROR, error.message) from error


def _is_modern(headers: Headers, request: Request) -> bool:
    """Whether the request names a revision that is not legacy. A bare `initialize` negotiates instead."""
    if VERSION_KEY in request.meta:
        return request.meta[VERSION_KEY] not in LEGACY or headers.get(VERSION) == MODERN.encode()
    if VERSION not in headers or SESSION in headers or request.method == "initialize":
        return False
    return headers[VERSION].decode("latin-1") not in LEGACY


def _relay_id(caller: Caller, headers: Headers) -> str | None:
    return repr((caller.account, caller.mesh, headers[RELAY][:64])) if RELAY in headers else None


def _sessionless_id(scope: Scope, caller: Caller, headers: Headers, name: str) -> str:
    """With no session, clients are told apart by their relay, or else by address and program."""
    address = (scope.get("client") or ("",))[0]
    return _relay_id(caller, headers) or repr((caller.account, caller.mesh, caller.server, address, name))
