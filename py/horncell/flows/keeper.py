"""Has runs go on unattended, after an approval or a crash, and drops old ones."""

import asyncio
import time
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec.structs import replace

from horncell.accounting.node import BEAT_SECONDS
from horncell.catalog.mesh import Meshes
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.flows import journal
from horncell.flows.journal import ABANDONED, Head, Request, heads
from horncell.flows.service import KEEPER, Flows
from horncell.signals import Signals
from horncell.system import Service, System, log

WATCH_SECONDS = 0.2
SWEEP_SECONDS = 60
AT_ONCE = 32
PATIENCE_SECONDS = (1, 2, 5, 10, 30, 60, 120)  # Between tries, while an upstream that it needs is down.
_HELD = "SELECT 1 FROM tasks WHERE tasks.id = task AND tasks.status IN ('held', 'working')"
_ANSWERED = (
    f"EXISTS (SELECT 1 FROM run_nodes WHERE run = runs.id AND task IS NOT NULL AND NOT EXISTS ({_HELD}))"
)
_OPEN = "status IN ('running', 'waiting')"
_DUE = f"{_OPEN} AND ({ABANDONED} OR status = 'waiting' AND {_ANSWERED})"
_EXPECTED = (
    f"{_OPEN} AND ({ABANDONED} OR EXISTS (SELECT 1 FROM run_nodes WHERE run = runs.id AND task IS NOT NULL))"
)


@section("runs")
class RunSettings(Settings, frozen=True):
    retention_days: Annotated[float, msgspec.Meta(gt=0)] = 7
    most_kept: Annotated[int, msgspec.Meta(ge=1)] = 10_000  # For each account.


class Keeper(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._resuming: set[str] = set()
        self._meshes: dict[str, str] = {}  # Of the runs that are due, by run.

    async def start(self) -> None:
        await self._sweep()
        self.system.every(SWEEP_SECONDS, self._sweep)
        if self.system.serving:
            self.system.every(WATCH_SECONDS, self._watch)
            self.system[Signals].on("nodes", lambda _: self.system[Flows].parked.set())  # One has died.

    async def _sweep(self) -> None:
        settings = self.system.config[RunSettings]
        before = time.time() - settings.retention_days * 86400
        await self.system.db.write(lambda tx: journal.sweep(tx, before, settings.most_kept))

    async def _watch(self) -> None:
        parked, db = self.system[Flows].parked, self.system.db
        parked.clear()
        if not await heads(db, _EXPECTED):
            with suppress(TimeoutError):
                await asyncio.wait_for(parked.wait(), BEAT_SECONDS)
            return
        due = await heads(db, _DUE, limit=10_000)
        self._meshes = {head.id: self._meshes.get(head.id, "") for head in due}
        for head in due:
            # Only the command that named a run's sources has the environment to open them with.
            reachable = not self._meshes[head.id] or self._meshes[head.id] in self.system[Meshes].open
            if reachable and head.id not in self._resuming and len(self._resuming) < AT_ONCE:
                self._resuming.add(head.id)
                self.system.spawn(self._resume(head))

    async def _resume(self, head: Head) -> None:
        db = self.system.db
        try:
            if not (
                row := await db.one("SELECT request FROM runs WHERE id = ? AND request IS NOT NULL", head.id)
            ):
                return
            request = msgspec.json.decode(row[0], type=Request)
            self._meshes[head.id] = request.sources.name
            if request.sources.name not in self.system[Meshes].open:
                return
            error = await self._try(head, request)
            for pause in PATIENCE_SECONDS:
                if error and error.code == "upstream_error" and "faults" in error.details:
                    await asyncio.sleep(pause)
                    error = await self._try(head, request)
            if error and error.code in ("overloaded", "store_error"):  # It stays due.
                await asyncio.sleep(PATIENCE_SECONDS[0])
                return
            untouched = "UPDATE runs SET status = 'interrupted', detached = 1 WHERE id = ? AND updated = ?"
            if error and await db.execute(untouched, head.id, head.updated):
                log.warning("%s could not go on by itself: %s", head.id, error.message)
        finally:
            self._resuming.discard(head.id)

    async def _try(self, head: Head, request: Request) -> HorncellError | None:
        door = self.system.door
        try:
            caller = replace(await door.revive(request.caller, request.sources), client=KEEPER)
        except HorncellError as error:
            return error
        return (await door.call(caller, "runs.resume", {"run_id": head.id, "timeout": 0})).error
