"""This process among the others that use the store, so that a dead one's unfinished work can be told."""

import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from horncell.errors import HorncellError
from horncell.signals import Signals
from horncell.store.database import Transaction
from horncell.store.place import PRESENT
from horncell.system import Service, System, log

BEAT_SECONDS = 10
DEAD_AFTER_SECONDS = 60  # Without a beat, on SQLite.
LOOK_SECONDS = 1  # On PostgreSQL a live process holds a lock; see `store/notifications.py`.
ABSENT_LOOKS = 4  # In a row, since a restart of PostgreSQL frees every lock for a moment.
ORPHANED = "node NOT IN (SELECT id FROM nodes)"  # An SQL condition on a row that records its node.


class Node(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.id = system[Signals].sender
        self._home = f"{socket.gethostname()}:{system.home.path}" if system.serving else ""
        self._absences: dict[str, int] = {}

    async def start(self) -> None:
        if self._home and self.system.db.shared:  # We hold the home's lock, so its server before us is gone.
            await self.system.db.execute(f"DELETE FROM nodes WHERE home = ? AND NOT {PRESENT}", self._home)
        elif self._home:
            await self.system.db.execute("DELETE FROM nodes WHERE home <> ''")
        await self.system.db.write(self._beat)
        if self.system.db.shared:
            self.system.every(LOOK_SECONDS, self._look)
        else:
            self.system.every(BEAT_SECONDS, lambda: self.system.db.write(self._beat))

    async def close(self) -> None:
        with suppress(HorncellError):  # Then the others find us gone.
            await self.system.db.execute("DELETE FROM nodes WHERE id = ?", self.id)

    def tend(self, chore: Callable[[], Awaitable[object]]) -> None:
        """Run `chore` now and then, and as soon as another process is found dead."""
        self.system.every(BEAT_SECONDS, chore)
        self.system[Signals].on("nodes", lambda _: self.system.spawn(_awaited(chore)))

    def _beat(self, tx: Transaction) -> None:
        now = time.time()
        tx.insert(
            "nodes",
            [(self.id, self._home, now)],
            "ON CONFLICT (id) DO UPDATE SET seen = excluded.seen",
        )
        if not self.system.db.shared:
            tx.execute("DELETE FROM nodes WHERE home = '' AND seen < ?", now - DEAD_AFTER_SECONDS)

    async def _look(self) -> None:
        before, self._absences, began = self._absences, {}, time.monotonic()
        present: dict[str, bool] = dict(await self.system.db.rows(f"SELECT id, {PRESENT} FROM nodes"))
        if time.monotonic() > began + LOOK_SECONDS:  # PostgreSQL was away, and the others need time too.
            return
        self._absences = {node: before.get(node, 0) + 1 for node, there in present.items() if not there}
        if self.id not in present:
            log.warning("The other replicas took this one for dead, and have ended its unfinished work.")
            await self.system.db.write(self._beat)
        for node, looks in self._absences.items():
            dead = looks >= ABSENT_LOOKS and node != self.id
            if dead and await self.system.db.execute("DELETE FROM nodes WHERE id = ?", node):
                self.system[Signals].send("nodes", node)


async def _awaited(chore: Callable[[], Awaitable[object]]) -> None:
    await chore()
