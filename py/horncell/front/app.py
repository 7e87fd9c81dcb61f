"""The ASGI application: it finds the route, the caller and the caller's mesh."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.types import Receive, Scope, Send

from horncell.call import Caller
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.front import rest
from horncell.front.guard import Guard
from horncell.front.http import respond, status_of
from horncell.front.mcp.endpoint import McpEndpoint
from horncell.gateway.gateway import Gateway
from horncell.gateway.servers import caller_of
from horncell.ids import new_id

Route = Callable[[Scope, Receive, Send, Caller], Awaitable[None]]


class App:
    def __init__(self, gateway: Gateway, guard: Guard, mesh: str) -> None:
        self.ready = asyncio.Event()
        self._system = gateway.system
        self._guard = guard
        self._mesh = mesh
        self._meshes = gateway.system[Meshes].open
        self._mcp = McpEndpoint(gateway)
        self._routes: dict[str, Route] = {"mcp": self._mcp, "call": partial(rest.call, gateway)}

    def close(self) -> None:
        """End the streams that would hold up a shutdown."""
        self._mcp.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._route(scope, receive, send)
        except HorncellError as error:
            challenge = [(b"www-authenticate", b"Bearer")] if error.code == "unauthorized" else []
            body = {"error": error.as_json(), "_dg": {"execution_id": new_id("exec")}}
            await respond(send, status_of(error), body, challenge)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._guard.check_site(scope)
        steps, server = scope["path"].strip("/").split("/"), ""
        if steps == ["healthz"]:
            ready = self.ready.is_set()
            return await respond(send, 200 if ready else 503, {"status": "ok" if ready else "starting"})
        identity = await self._guard.identify(scope)
        if steps[0] == "servers" and len(steps) > 2:
            _, server, *steps = steps
        if not (route := self._routes.get("/".join(steps))):
            routes = ", ".join(f"/{name}" for name in self._routes)
            raise HorncellError("not_found", f"There is no such route. The routes are {routes}.")
        await self.ready.wait()
        mesh = self._meshes.get(server)
        if mesh and identity.account in mesh.accounts and not identity.server:
            server = ""  # The name of a set of sources, not of a section of the settings.
        else:
            mesh = self._meshes[self._mesh]
        caller = caller_of(self._system.config, identity, mesh.id, server)
        mesh.requests += 1
        try:
            return await route(scope, receive, send, caller)
        finally:
            mesh.requests -= 1
            mesh.used = time.monotonic()
