"""Nudges between the processes that share a store. The store holds the truth; a nudge says to look."""

import asyncio
from collections.abc import Callable
from functools import partial

from horncell.ids import new_id
from horncell.store.database import Transaction
from horncell.system import Service, System, log


class Signals(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.sender = new_id("node")
        self._hearers: dict[str, list[Callable[[str], object]]] = {}
        self._notify: Callable[[Transaction, list[tuple[str, str]]], None] | None = None
        self._connected = asyncio.Event()

    async def start(self) -> None:
        if self.system.db.shared:
            from horncell.store.notifications import listen, notify

            self.system.spawn(listen(self.system.db.place.url, self.sender, self._hear, self._catch_up))
            self._notify = partial(notify, self.sender)
            await self._connected.wait()

    def on(self, channel: str, hear: Callable[[str], object]) -> None:
        """Hand `hear`, which must not block, each key sent on `channel`. The key "" means any."""
        self._hearers.setdefault(channel, []).append(hear)

    def send(self, channel: str, key: str = "") -> None:
        """Tell every process, this one too, after the write that it is about has been committed."""
        self._hear(channel, key)
        self.send_away(channel, key)

    def send_away(self, channel: str, key: str = "") -> None:
        """Tell the other processes only. If the store is down it is lost, and they look for themselves."""
        if self._notify:
            sent = self.system.db.gathered(self._notify, (channel, key), alone=False)
            sent.add_done_callback(asyncio.Future.exception)

    def _hear(self, channel: str, key: str) -> None:
        for hear in self._hearers.get(channel, ()):
            try:
                hear(key)
            except Exception:
                log.exception("A signal on %s was not handled", channel)

    def _catch_up(self) -> None:
        for channel in tuple(self._hearers) if self._connected.is_set() else ():
            self._hear(channel, "")
        self._connected.set()
