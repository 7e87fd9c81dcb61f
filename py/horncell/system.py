"""What the parts of one running gateway share."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from horncell.config import Config
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.store.database import Database

if TYPE_CHECKING:
    from horncell.call import Door

log = logging.getLogger("horncell")


class Service:
    """A part with state that lives as long as the gateway: `system[Refs]` is the one `Refs`.

    Every imported subclass is built and started with the gateway, so both steps must be quick.
    """

    def __init__(self, system: "System") -> None:
        self.system = system

    async def start(self) -> None:
        """Recover stored state and begin background work."""

    async def close(self) -> None:
        """Release what the service holds. The store is still open."""


S = TypeVar("S", bound=Service)
T = TypeVar("T")


class System(dict[type[Service], Any]):
    """Its services by class, each built when it is first asked for."""

    def __init__(self, home: Home, db: Database, door: "Door", *, serving: bool) -> None:
        self.door = door
        self.url = ""  # Where it listens, if it does.
        self.home = home
        self.db = db
        self.config = Config(home.settings)
        self.serving = serving  # False in a command that makes its calls and exits.
        self._background: set[asyncio.Task[Any]] = set()

    def __missing__(self, kind: type[Service]) -> Service:
        service = self[kind] = kind(self)
        return service

    if TYPE_CHECKING:

        def __getitem__(self, kind: type[S]) -> S: ...

    async def start(self) -> None:
        for kind in Service.__subclasses__():
            self[kind]
        for service in list(self.values()):  # One that another's constructor used comes first.
            await service.start()

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        for service in reversed(list(self.values())):
            await service.close()
        await self.db.close()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` in the background until it ends or the gateway closes."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._reap)
        return task

    def every(self, seconds: float, chore: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                try:
                    await chore()
                except HorncellError as error:  # Such as a store that is down.
                    log.warning("A background chore failed: %s", error.message)
                except Exception:
                    log.exception("A background chore failed")

        return self.spawn(repeat())

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._background.discard(task)
        if not task.cancelled() and task.exception():
            log.error("Background work failed", exc_info=task.exception())
