"""Runs the gateway as the server of its home."""

import asyncio
import gc
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from horncell.catalog.mesh import Mesh, Meshes
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.front.app import App
from horncell.front.guard import Guard, is_loopback
from horncell.gateway.gateway import running
from horncell.gateway.opening import Opener
from horncell.home import Home
from horncell.owner import Owner, owning
from horncell.system import System
from horncell.tasks.service import Tasks

DEFAULT_PORT = 8642
DRAIN_SECONDS = 5  # For calls under way at shutdown.
IDLE_SECONDS = 600  # Then an unused set of sources is shut, and an unused detached server exits.


@dataclass(frozen=True)
class Serving:
    home: Home
    sources: Sources
    host: str
    port: int | None
    store: str | None
    no_auth: bool
    detached: bool


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would raise the signal again as it returns, before the gateway has closed.


async def serve(options: Serving, announce: Callable[[str, Mesh], None]) -> None:
    loopback = is_loopback(options.host)
    if options.no_auth and not loopback:
        raise HorncellError("invalid_config", "--no-auth is for loopback only: anyone could call your tools.")
    with owning(options.home, displace=not options.detached) as publish, _listening(options) as listener:
        async with running(options.home, options.store, serving=True) as gateway:
            system = gateway.system
            system.url = _url(listener)
            guard = Guard(system, loopback=loopback, open_to_all=options.no_auth)
            app = App(gateway, guard, options.sources.name)
            server = _Server(_config(app))
            stopping = asyncio.Event()
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, stopping.set)

            async def start() -> None:
                mesh = await system[Opener].open(options.sources, dict(os.environ))
                gc.freeze()  # What start-up made lives on, and need not be scanned again and again.
                app.ready.set()
                announce(system.url, mesh)
                while await _in_use(system, mesh) or not options.detached:
                    await asyncio.sleep(IDLE_SECONDS / 20)

            publish(Owner(os.getpid(), system.url, options.detached))
            listening = asyncio.create_task(server.serve([listener]))
            life, stop = asyncio.create_task(start()), asyncio.create_task(stopping.wait())
            ended, _ = await asyncio.wait([listening, life, stop], return_when=asyncio.FIRST_COMPLETED)
            life.cancel()
            stop.cancel()
            app.close()
            server.should_exit = True
            await listening
            for task in ended:
                task.result()


async def _in_use(system: System, main: Mesh) -> bool:
    """Shut the meshes that nobody uses any more, and say whether any is in use."""
    if system[Tasks].running:
        return True
    meshes = list(system[Meshes].open.values())
    idle = [mesh for mesh in meshes if not mesh.requests and mesh.used < time.monotonic() - IDLE_SECONDS]
    for mesh in idle:
        if mesh is not main:
            await system[Opener].shut(mesh)
    return len(idle) < len(meshes)


def _listening(options: Serving) -> socket.socket:
    port = DEFAULT_PORT if options.port is None else options.port
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        return socket.create_server((options.host, port), family=family, backlog=2048)
    except OSError as error:
        message = (
            f"Cannot listen on {options.host} port {port}: {error.strerror}. Choose another with --port."
        )
        raise HorncellError("unavailable", message) from error


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _config(app: App) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http="httptools",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=120,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
