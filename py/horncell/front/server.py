"""Runs the gateway as the server of its home."""

import asyncio
import gc
import os
import signal
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from horncell.catalog.mesh import Mesh, Meshes
from horncell.catalog.search import Search
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.front.app import App
from horncell.front.guard import Guard, is_loopback
from horncell.front.listeners import Listeners, listening, url_of
from horncell.gateway.gateway import running
from horncell.gateway.opening import Opener
from horncell.home import Home
from horncell.owner import Owner, owning
from horncell.scheduling.service import Scheduler
from horncell.system import System
from horncell.tasks.service import Tasks

DEFAULT_PORT = 8642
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
    tls_host: str
    tls_port: int | None


async def serve(options: Serving, announce: Callable[[str, str, Mesh], None]) -> None:
    """`announce` is told the plain URL, the TLS one or nothing, and the mesh, once calls can be served."""
    loopback, tls_host = is_loopback(options.host), options.tls_host or options.host
    if options.no_auth and not loopback:
        raise HorncellError("invalid_config", "--no-auth is for loopback only: anyone could call your tools.")
    if options.tls_host and options.tls_port is None:
        raise HorncellError("invalid_config", "--tls-host needs --tls-port.")
    async with AsyncExitStack() as stack:
        publish = stack.enter_context(owning(options.home, displace=not options.detached))
        port = DEFAULT_PORT if options.port is None else options.port
        plain = stack.enter_context(listening(options.host, port, "--port"))
        gateway = await stack.enter_async_context(running(options.home, options.store, serving=True))
        system, app = gateway.system, App(gateway, options.sources.name)
        system.url, tls_url = url_of(plain, "http"), ""
        guard = Guard(system, loopback=loopback, open_to_all=options.no_auth)
        servers = {plain: system[Listeners].plain(partial(app.serve, guard))}
        if options.tls_port is not None:
            secure = stack.enter_context(listening(tls_host, options.tls_port, "--tls-port"))
            guard = Guard(system, loopback=is_loopback(tls_host), open_to_all=False)
            servers[secure] = await system[Listeners].secure(partial(app.serve, guard), secure, tls_host)
            tls_url = url_of(secure, "https")

        async def live() -> None:
            mesh = await system[Opener].open(options.sources, dict(os.environ))
            app.ready.set()
            await system[Search].index(mesh)
            gc.set_threshold(20_000)  # Calls in flight would otherwise be scanned many times each.
            gc.freeze()  # What start-up made lives on, and need not be scanned again and again.
            app.indexed = True
            announce(system.url, tls_url, mesh)
            while await _in_use(system, mesh) or not options.detached:
                await asyncio.sleep(IDLE_SECONDS / 20)

        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        publish(Owner(os.getpid(), system.url, options.detached))
        serving = [asyncio.create_task(server.serve([listener])) for listener, server in servers.items()]
        life, stop = asyncio.create_task(live()), asyncio.create_task(stopping.wait())
        ended, _ = await asyncio.wait([*serving, life, stop], return_when=asyncio.FIRST_COMPLETED)
        life.cancel()
        stop.cancel()
        app.close()
        for server in servers.values():
            server.should_exit = True
        await asyncio.gather(*serving)
        for task in ended:
            task.result()


async def _in_use(system: System, main: Mesh) -> bool:
    """Shut the meshes that nobody uses any more, and say whether any is in use."""
    try:
        if system[Tasks].running or await system[Scheduler].has_work():
            return True
    except HorncellError:  # The store is down, which the server must outlast.
        return True
    meshes = list(system[Meshes].open.values())
    idle = [mesh for mesh in meshes if not mesh.requests and mesh.used < time.monotonic() - IDLE_SECONDS]
    for mesh in idle:
        if mesh is not main:
            await system[Opener].shut(mesh)
    return len(idle) < len(meshes)
