"""Sleep on a schedule, for each account that has new turns, on one replica."""

import time

from horncell.catalog.mesh import Meshes
from horncell.learning.settings import SleepSettings
from horncell.system import Service, log

LOOKS_PER_PERIOD = 4
_DUE = (
    "SELECT turns.account, coalesce(claimed, 0) FROM turns "
    "LEFT JOIN bedtimes ON bedtimes.account = turns.account "
    "WHERE created > coalesce(claimed, 0) GROUP BY turns.account, claimed HAVING min(created) < ?"
)
_CLAIM = (
    "INSERT INTO bedtimes VALUES (?, ?) "
    "ON CONFLICT (account) DO UPDATE SET claimed = excluded.claimed WHERE bedtimes.claimed = ?"
)


class Bedtime(Service):
    async def start(self) -> None:
        if self.system.serving and self._period:
            self.system.every(self._period / LOOKS_PER_PERIOD, self._look)

    @property
    def _period(self) -> float:
        return self.system.config[SleepSettings].every_minutes * 60

    async def _look(self) -> None:
        db, door = self.system.db, self.system.door
        mesh = next(iter(self.system[Meshes].open.values()), None)  # The server's own, for its packs.
        if not (mesh and self._period):
            return
        for account, claimed in await db.rows(_DUE, time.time() - self._period):
            if await db.execute(_CLAIM, account, time.time(), claimed):
                caller = await door.revive({"account": account, "mesh": mesh.id}, mesh.sources)
                if error := (await door.call(caller, "sleep.run", {})).error:
                    log.warning("The scheduled sleep of %s failed: %s", account, error.message)
