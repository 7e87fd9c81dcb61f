"""This process among the others that use the store, so that a dead one's unfinished work can be told."""

import time

from horncell.ids import new_id
from horncell.store.database import Transaction
from horncell.system import Service, System

BEAT_SECONDS = 10
DEAD_AFTER_SECONDS = 60
ORPHANED = "node NOT IN (SELECT id FROM nodes)"  # An SQL condition on a row that records its node.


class Node(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.id = new_id("node")

    async def start(self) -> None:
        if self.system.serving:  # We hold the home's lock, so the server before us is gone.
            await self.system.db.execute("DELETE FROM nodes WHERE serving = 1")
        await self.system.db.write(self._beat)
        self.system.every(BEAT_SECONDS, lambda: self.system.db.write(self._beat))

    async def close(self) -> None:
        await self.system.db.execute("DELETE FROM nodes WHERE id = ?", self.id)

    def _beat(self, tx: Transaction) -> None:
        now = time.time()
        row = (self.id, int(self.system.serving), now)
        tx.insert("nodes (id, serving, seen)", [row], "ON CONFLICT (id) DO UPDATE SET seen = excluded.seen")
        tx.execute("DELETE FROM nodes WHERE serving = 0 AND seen < ?", now - DEAD_AFTER_SECONDS)
