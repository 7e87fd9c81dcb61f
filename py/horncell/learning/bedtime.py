"""Sleep on a schedule: an account's first turn since its last sleep sets the time of the next."""

import time

import msgspec

from horncell.call import Caller
from horncell.catalog.mesh import Meshes
from horncell.learning.settings import SleepSettings
from horncell.scheduling import records
from horncell.scheduling.records import Schedule, Terms
from horncell.scheduling.service import Scheduler
from horncell.scheduling.times import Timing
from horncell.signals import Signals
from horncell.store.database import Transaction
from horncell.system import Service, System

PREFIX = "sleep_"  # With the account's name, the id of its schedule.
NAME = "Sleep after new turns"


class Bedtime(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._set_until: dict[str, float] = {}  # By account. It spares most turns a write.

    async def start(self) -> None:
        """Bring the schedules into line with the setting."""
        ours, due = f"id LIKE '{PREFIX}%'", time.time() + self._period

        def write(tx: Transaction) -> None:
            if not self._period:
                records.delete(tx, ours)
            for schedule in records.schedules(tx, f"{ours} AND due > ?", due):
                _set(tx, schedule, schedule.terms, due)

        if self.system.serving:
            await self.system.db.write(write)
            self.system[Signals].send("schedules")

    async def after_turn(self, caller: Caller) -> None:
        now, account = time.time(), caller.account
        if not self._period or self._set_until.get(account, 0) > now:
            return
        sources = self.system[Meshes].of(caller).sources
        terms = Terms(caller={"account": account, "mesh": caller.mesh}, sources=sources, tool="sleep.run")
        terms.name, terms.if_missed, terms.if_overlapping = NAME, "once", "queue"

        def write(tx: Transaction) -> Schedule:
            if not (schedule := records.current(tx, PREFIX + account)):
                records.insert(tx, schedule := Schedule(PREFIX + account, account, "", "", terms))
            if schedule.due is None:
                _set(tx, schedule, terms, now + self._period)
            return schedule

        schedule = await self.system.db.write(write)
        self._set_until[account] = schedule.due or 0
        self.system[Scheduler].changed(schedule)

    @property
    def _period(self) -> float:
        return self.system.config[SleepSettings].every_minutes * 60


def _set(tx: Transaction, schedule: Schedule, terms: Terms, due: float) -> None:
    terms.timing, schedule.due = Timing("UTC", first=due), due
    schedule.status = "paused" if schedule.status == "paused" else "active"
    tx.execute("UPDATE schedules SET terms = ? WHERE id = ?", msgspec.json.encode(terms), schedule.id)
    records.save(tx, schedule)
