"""The sockets that the gateway listens on, plain and with mutual TLS, as uvicorn serves them."""

from __future__ import annotations

import asyncio
import socket
import ssl
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import uvicorn
from starlette.types import ASGIApp, Scope
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from horncell.accounting.load import LoadSettings
from horncell.errors import HorncellError
from horncell.front.connections import Connection, affordable, end_stalled
from horncell.front.guard import HttpSettings
from horncell.front.http import LARGEST_BODY, header
from horncell.front.rpc.socket import SocketSettings
from horncell.system import Service, System

if TYPE_CHECKING:
    from horncell.accounting.authority import Authority

DRAIN_SECONDS = 5  # For calls under way at shutdown.
STALL_LOOKS = 10  # Within the time that a client may take.
EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # And an address of each that reaches this machine.


class Listeners(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.tls_port = 0
        self._authority: Authority | None = None

    async def authority(self) -> Authority:
        self._authority = self._authority or await asyncio.to_thread(self._load_authority)
        return self._authority

    def tls_origin(self, scope: Scope) -> str | None:
        """Where this client finds the TLS listener, if there is one."""
        host = urlsplit(f"//{header(scope, b'host')}").hostname or "localhost"
        return _origin("https", host, self.tls_port) if self.tls_port else None

    def plain(self, app: ASGIApp) -> uvicorn.Server:
        return self._server(app, None)

    async def secure(self, app: ASGIApp, listener: socket.socket, host: str) -> uvicorn.Server:
        """A client need not have a certificate, since it may have a token. One that it has must be ours."""
        authority, self.tls_port = await self.authority(), listener.getsockname()[1]
        names = ["localhost", "127.0.0.1", "::1", socket.gethostname() if host in EVERYWHERE else host]
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=authority.pem)
        context.verify_mode = ssl.CERT_OPTIONAL
        with tempfile.NamedTemporaryFile(dir=self.system.home.path) as chain:  # `ssl` reads only files.
            chain.write(authority.for_server({*names, *self.system.config[HttpSettings].allowed_hosts}))
            chain.flush()
            context.load_cert_chain(chain.name)
        return self._server(app, context)

    def _load_authority(self) -> Authority:
        from horncell.accounting.authority import Authority

        return Authority(self.system.home)

    def _server(self, app: ASGIApp, context: ssl.SSLContext | None) -> uvicorn.Server:
        ping_seconds = self.system.config[SocketSettings].ping_seconds
        load = self.system.config[LoadSettings]

        class Bounded(Connection):
            most = affordable(load.connections)

        config = uvicorn.Config(
            app,
            http=Bounded,
            ssl_context_factory=(lambda *_: context) if context else None,
            ws=_Socket,
            ws_max_size=LARGEST_BODY,
            ws_ping_interval=ping_seconds,
            ws_ping_timeout=ping_seconds,
            ws_per_message_deflate=False,  # It would compress on the event loop.
            lifespan="off",
            interface="asgi3",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=120,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        server = _Server(config)

        async def look() -> None:
            end_stalled(server.server_state.connections, load.client_seconds)

        self.system.every(load.client_seconds / STALL_LOOKS, look)
        return server


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would raise the signal again as it returns, before the gateway has closed.


class _Socket(WebSocketsSansIOProtocol):
    """Notes the client's pings, which ASGI hides: they are how a quiet client asks to stay."""

    def handle_ping(self) -> None:
        self.scope["state"]["pinged"] = time.monotonic()
        super().handle_ping()


def listening(host: str, port: int, option: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        message = f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with {option}."
        raise HorncellError("unavailable", message) from error


def url_of(listener: socket.socket, scheme: str) -> str:
    host, port = listener.getsockname()[:2]
    return _origin(scheme, EVERYWHERE.get(host, host), port)


def _origin(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
