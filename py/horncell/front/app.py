"""The ASGI application: it finds the route, the caller and the caller's mesh."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.types import Message, Receive, Scope, Send

from horncell.accounting.load import Load
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.front import certificates, conduit, console, ctcs, oauth, onramp, openapi, reactor, rest
from horncell.front.guard import Admission, Guard
from horncell.front.http import index_headers, respond, status_of
from horncell.front.mcp.endpoint import McpEndpoint
from horncell.front.rpc.methods import Methods
from horncell.front.rpc.post import client_of, post
from horncell.front.rpc.socket import Sockets
from horncell.gateway.gateway import Gateway
from horncell.gateway.servers import caller_of
from horncell.ids import new_id
from horncell.observing.metrics import Metrics
from horncell.system import System

Route = Callable[[Scope, Receive, Send, Admission], Awaitable[None]]
# The routes that hand out credentials. Each checks its own, and is told the server named in its path.
OPEN: dict[str, Callable[[System, Scope, Receive, Send, str], Awaitable[None]]] = {
    ".well-known/oauth-authorization-server": oauth.server_metadata,
    "oauth/authorize": oauth.authorize,
    **dict.fromkeys(("oauth/token", *conduit.TOKEN_ROUTES), oauth.token),
    "onramp": onramp.begin,
    "onramp/complete": onramp.complete,
    "ca.pem": certificates.authority,
    "api/v1/substrate/identity/register": certificates.register,
    "api/v1/substrate/identity/rotate": certificates.rotate,
    "api/v1/substrate/identity/revoke": certificates.revoke,
}
PREFIXED = {ctcs.PREFIX: ctcs.serve, reactor.PREFIX: reactor.serve}  # Each serves every path under its own.


class App:
    def __init__(self, gateway: Gateway, mesh: str) -> None:
        self.ready = asyncio.Event()  # Calls can be served.
        self.indexed = False  # And search is as good as it will get.
        self._gateway = gateway
        self._system = system = gateway.system
        self._mesh = mesh
        self._meshes = system[Meshes].open
        self._hold = system[Load].hold
        self._endpoint, self._methods = McpEndpoint(gateway), Methods(system)
        self._sockets, self._conduit = Sockets(system), conduit.Conduit(system)
        self._routes: dict[str, dict[str, Route]] = {
            "http": {
                "mcp": self._mcp,
                "call": self._call,
                "rpc": self._rpc,
                "ws": _upgrade_required,
                "metrics": self._metrics,
                "openapi.json": openapi.serve,
                console.CALL: partial(console.call, system),
            },
            "websocket": dict.fromkeys(("ws", *conduit.SOCKET_ROUTES), self._sockets.serve),
        }

    def close(self) -> None:
        """End the streams that would hold up a shutdown."""
        self._endpoint.close()
        self._sockets.close()

    async def serve(self, guard: Guard, scope: Scope, receive: Receive, send: Send) -> None:
        """The application, for the listener that `guard` keeps."""
        index_headers(scope)
        try:
            await self._route(guard, scope, receive, send)
        except HorncellError as error:
            refused = error.code == "unauthorized"
            challenge = [(b"www-authenticate", oauth.challenge(self._system, scope))] if refused else []
            body = {"error": error.as_json(), "_dg": {"execution_id": new_id("exec")}}
            answer = send if scope["type"] == "http" else partial(_decline, send)
            await respond(answer, status_of(error), body, challenge)

    async def _route(self, guard: Guard, scope: Scope, receive: Receive, send: Send) -> None:
        guard.check_site(scope)
        name, server = scope["path"].strip("/"), ""
        if name.startswith("servers/") and name.count("/") > 1:
            _, server, name = name.split("/", 2)
        routes = self._routes[scope["type"]]
        route = routes.get(name)
        if not route and scope["type"] == "http":
            if name == "healthz":
                status, said = (200, "ok") if self.indexed else (503, "starting")
                return await respond(send, status, {"status": said})
            if not server and (file := console.files().get(name)):
                return await console.send_file(file, scope, send)
            if opened := oauth.resource_metadata if oauth.RESOURCE_METADATA in name else OPEN.get(name):
                return await opened(self._system, scope, receive, send, server)
            if name.startswith(".well-known/"):  # A client that probes for metadata goes on after a 404.
                raise HorncellError("not_found", "There is no such metadata.")
            for prefix, serve in PREFIXED.items():
                if name.startswith(prefix):
                    route = partial(serve, self._system)
        identity = await guard.identify(scope)
        if not route:
            known = ", ".join(f"/{name}" for name in routes)
            raise HorncellError("not_found", f"There is no such route. The routes are {known}.")
        if identity.agent and name not in ("call", "rpc", "ws"):
            raise HorncellError("forbidden", "An agent's token works on /call, /rpc and /ws only.")
        if not self.ready.is_set():
            await self.ready.wait()
        mesh = self._meshes.get(server)
        if mesh and identity.account in mesh.accounts and not identity.server:
            server = ""  # The name of a set of sources, not of a section of the settings.
        else:
            mesh = self._meshes[self._mesh]
        caller = caller_of(self._system.config, identity, mesh.id, server)
        scope["hold"] = partial(self._hold, caller)
        mesh.requests += 1
        try:
            return await route(scope, receive, send, Admission(guard, scope, identity, caller))
        finally:
            mesh.requests -= 1
            mesh.used = time.monotonic()

    async def _mcp(self, scope: Scope, receive: Receive, send: Send, admission: Admission) -> None:
        headers = scope["header"]
        if scope["method"] == "GET" or headers.get(b"mcp-method") == b"subscriptions/listen":
            return await self._endpoint(scope, admission.bounding(receive), send, admission.caller)
        quirky, receive = await conduit.sent_mcp(scope, headers, receive)
        return await (self._conduit.mcp if quirky else self._endpoint)(scope, receive, send, admission.caller)

    def _call(self, scope: Scope, receive: Receive, send: Send, admission: Admission) -> Awaitable[None]:
        return rest.call(self._gateway, scope, receive, send, admission.caller)

    def _metrics(self, scope: Scope, receive: Receive, send: Send, admission: Admission) -> Awaitable[None]:
        text = self._system[Metrics].text(admission.caller)
        return respond(send, 200, text, kind=b"text/plain; version=0.0.4; charset=utf-8")

    def _rpc(self, scope: Scope, receive: Receive, send: Send, admission: Admission) -> Awaitable[None]:
        caller = admission.caller
        if conduit.sent_post(scope):
            return self._conduit.rpc(scope, receive, send, caller)
        return post(self._methods, client_of(scope, caller), scope, receive, send, caller)


async def _upgrade_required(scope: Scope, receive: Receive, send: Send, admission: Admission) -> None:
    raise HorncellError("upgrade_required", "/ws is a WebSocket. For plain requests there is /rpc.")


async def _decline(send: Send, message: Message) -> None:
    """Send part of an HTTP response in place of a WebSocket's handshake."""
    await send({**message, "type": f"websocket.{message['type']}"})
