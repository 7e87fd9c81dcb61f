"""The clock: it turns due times into firings, and has each firing made by one process."""

import asyncio
import os
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import msgspec

from horncell.accounting.node import BEAT_SECONDS, ORPHANED, Node
from horncell.call import Caller
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.events import Events
from horncell.scheduling import records
from horncell.scheduling.actions import REVOKED, Action, generation_of
from horncell.scheduling.records import LIVE, UNDER_WAY, Firing, Schedule, SchedulerSettings
from horncell.scheduling.triggers import Triggers
from horncell.signals import Signals
from horncell.store.database import Transaction
from horncell.system import Service, System, log

AT_ONCE, AT_ONCE_PER_ACCOUNT = 128, 16  # Actions that one process runs.
BATCH = 50  # Schedules in one transaction, which other writes wait for.
RUN_POLL_SECONDS = 1  # No signal says that a flow has ended.
SWEEP_SECONDS = 600
_ANSWERED = (
    "status = 'held' AND CASE WHEN run IS NULL"
    " THEN NOT EXISTS (SELECT 1 FROM tasks WHERE id = firings.task AND status IN ('held', 'working'))"
    " ELSE NOT EXISTS (SELECT 1 FROM runs WHERE id = firings.run AND status IN ('running', 'waiting')) END"
)
_AGENDA = (
    "SELECT (SELECT min(due) FROM schedules WHERE status = 'active'),"
    " EXISTS (SELECT 1 FROM schedules WHERE ready IS NOT NULL),"
    f" EXISTS (SELECT 1 FROM firings WHERE {_ANSWERED}),"
    " EXISTS (SELECT 1 FROM firings WHERE status = 'held' AND run IS NOT NULL)"
)


class Scheduler(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._node = system[Node].id
        self._wake = asyncio.Event()
        self._running = Counter[str]()  # By account.
        self._mine: set[tuple[str, int]] = set()
        self._claiming = asyncio.Lock()

    async def start(self) -> None:
        if not self.system.serving:
            return
        signals = self.system[Signals]
        for channel in ("schedules", "tasks"):
            signals.on(channel, lambda _: self._wake.set())
        signals.on("accounts", lambda _: self.system.spawn(self._end_revoked()))
        self.system[Node].tend(self._tend)
        self.system.every(SWEEP_SECONDS, self._forget)
        self.system.spawn(self._keep_time())

    def changed(self, schedule: Schedule) -> None:
        """Have every replica look at a schedule that was just stored."""
        self.system[Signals].send("schedules")
        if schedule.namespace is not None:
            self.system[Triggers].watch(schedule.account, schedule.namespace)

    async def has_work(self) -> bool:
        """Whether anything is still to fire, so that a server must stay."""
        return bool(await self.system.db.rows("SELECT 1 FROM schedules WHERE status = 'active' LIMIT 1"))

    async def stop(self, schedule: Schedule, under_way: list[Firing]) -> None:
        for firing in under_way:
            await Action(self.system, schedule, firing).stop()

    async def _keep_time(self) -> None:
        self.system.spawn(self._tend())
        while True:
            self._wake.clear()
            try:
                nap = await self._turn()
            except Exception:
                log.exception("The scheduler could not take its turn")
                nap = BEAT_SECONDS
            with suppress(TimeoutError):
                async with asyncio.timeout(nap):
                    await self._wake.wait()

    async def _turn(self) -> float:
        """Do what there is to do, and say for how long there is nothing more."""
        [(due, ready, answered, flowing)] = await self.system.db.rows(_AGENDA)
        if due is not None and due <= time.time():
            ready = True
            await self._advance()
        if ready and self._running.total() < AT_ONCE:
            await self._start()
        if answered:
            for firing in await self.system.db.read(lambda tx: records.firings(tx, _ANSWERED)):
                if schedule := await self.system.db.read(partial(records.current, schedule=firing.schedule)):
                    await self._record(
                        schedule, firing, await Action(self.system, schedule, firing).collect()
                    )
        longest = RUN_POLL_SECONDS if flowing else BEAT_SECONDS
        return longest if due is None else min(longest, due - time.time())

    async def _advance(self) -> None:
        due = f"status = 'active' AND due <= ? ORDER BY due LIMIT {BATCH}"
        found = await self.system.db.read(lambda tx: records.schedules(tx, due, time.time()))
        broken = {}
        for sources in {schedule.terms.sources for schedule in found}:
            broken[sources] = await self._opened(sources)

        def write(tx: Transaction) -> None:
            for schedule in records.schedules(tx, due, time.time()):
                if schedule.terms.sources in broken:
                    with records.saving(tx, schedule):
                        if why := broken[schedule.terms.sources]:
                            records.pause(schedule, why)
                        else:
                            _occur(tx, schedule)

        await self.system.db.write(write)

    async def _opened(self, sources: Sources) -> str:
        """Why the sources, and so their packs, are not at hand, if they are not."""
        try:
            await self.system.door.open(sources, os.environ)
        except HorncellError as error:
            return f"Its sources cannot be opened. {error.message}"
        return ""

    async def _start(self) -> None:
        running = self._running.copy()

        def claim(tx: Transaction) -> list[tuple[Schedule, Firing]]:
            claimed: list[tuple[Schedule, Firing]] = []
            while running.total() < AT_ONCE:
                full = [account for account, count in running.items() if count >= AT_ONCE_PER_ACCOUNT]
                ready = f"ready IS NOT NULL{' AND account <> ?' * len(full)} ORDER BY ready LIMIT 1"
                if not (found := records.schedules(tx, ready, *full)):
                    break
                first = "schedule = ? AND status = 'waiting' ORDER BY number LIMIT 1"
                [firing] = records.firings(tx, first, found[0].id)
                tx.execute(
                    "UPDATE firings SET status = 'running', node = ?, started = coalesce(started, ?)"
                    " WHERE schedule = ? AND number = ?",
                    *(self._node, time.time(), firing.schedule, firing.number),
                )
                records.save(tx, found[0])
                running[found[0].account] += 1
                firing.status = "running"
                claimed.append((found[0], firing))
            return claimed

        async with self._claiming:
            for schedule, firing in await self.system.db.write(claim):
                self._running[schedule.account] += 1
                self._mine.add((firing.schedule, firing.number))
                self.system.spawn(self._fire(schedule, firing))

    async def _fire(self, schedule: Schedule, firing: Firing) -> None:
        try:
            await self._record(schedule, firing, await Action(self.system, schedule, firing).perform())
        finally:
            self._running -= Counter([schedule.account])
            self._mine.discard((firing.schedule, firing.number))
            self._wake.set()

    async def _record(self, fired: Schedule, before: Firing, after: Firing) -> None:
        closed = await self._opened(fired.terms.sources)

        def write(tx: Transaction) -> tuple[Schedule | None, int]:
            moved = tx.execute(
                "UPDATE firings SET status = ?, detail = ?, ended = ?, task = ?, run = ?"
                " WHERE schedule = ? AND number = ? AND status = ?",
                *(after.status, msgspec.json.encode(after.detail), after.ended, after.task, after.run),
                *(before.schedule, before.number, before.status),
            )
            schedule = records.current(tx, before.schedule)
            if moved and schedule:
                with records.saving(tx, schedule):
                    if closed:
                        records.pause(schedule, closed)
                    elif after.ended:
                        records.judge(
                            schedule, after.status, after.detail.get("error", {}).get("message", "")
                        )
            return schedule, moved

        schedule, moved = await self.system.db.write(write)
        self._wake.set()
        if not schedule or schedule.status == "revoked":  # Meanwhile, and so too early to withdraw its call.
            await self.stop(fired, [after])
        elif moved:
            event = {"schedule_id": schedule.id, "number": after.number, "schedule_status": schedule.status}
            self.system[Events].publish(
                schedule.account, schedule.server, "scheduler", f"firing.{after.status}", event | after.detail
            )

    async def _tend(self) -> None:
        await self._end_revoked()
        await self._recover()
        await self.system[Triggers].sweep()

    async def _recover(self) -> None:
        """Queue again the firings that nobody runs. Their keys join the calls that were already made."""
        async with self._claiming:
            mine = set(self._mine)

            def dropped(tx: Transaction) -> list[tuple[str, int]]:
                running = "SELECT schedule, number FROM firings WHERE status = 'running'"
                rows = tx.rows(f"{running} AND (node = ? OR {ORPHANED})", self._node)
                return [row for row in rows if row not in mine]

            def write(tx: Transaction) -> None:
                for row in dropped(tx):
                    tx.execute(
                        "UPDATE firings SET status = 'waiting' WHERE schedule = ? AND number = ?", *row
                    )
                    for schedule in records.schedules(tx, "id = ?", row[0]):
                        records.save(tx, schedule)

            if await self.system.db.read(dropped):
                await self.system.db.write(write)
                self._wake.set()

    async def _end_revoked(self) -> None:
        revoked = f"{LIVE} AND credential <> '' AND credential NOT IN (SELECT id FROM tokens) LIMIT {BATCH}"

        def write(tx: Transaction) -> list[tuple[Schedule, list[Firing]]]:
            ended = []
            for schedule in records.schedules(tx, revoked):
                schedule.status, schedule.reason = "revoked", REVOKED
                tx.execute("DELETE FROM firings WHERE schedule = ? AND status = 'waiting'", schedule.id)
                records.save(tx, schedule)
                ended.append((schedule, records.firings(tx, f"schedule = ? AND {UNDER_WAY}", schedule.id)))
            return ended

        while await self.system.db.one(f"SELECT 1 FROM schedules WHERE {revoked}"):
            for schedule, under_way in await self.system.db.write(write):
                await self.stop(schedule, under_way)

    async def _forget(self) -> None:
        old = time.time() - self.system.config[SchedulerSettings].retention_days * 86_400
        await self.system.db.execute("DELETE FROM firings WHERE ended < ?", old)
        await self.system.db.write(lambda tx: records.delete(tx, f"NOT {LIVE} AND updated < ?", old))


def _occur(tx: Transaction, schedule: Schedule) -> None:
    """Turn the times that have come into firings, and move on to the next."""
    timing, now = schedule.terms.timing, time.time()
    if not timing or schedule.due is None:
        return
    chain = schedule.ask("generation", [generation_of(Caller(**schedule.terms.caller))])
    times = timing.overdue(schedule.due, now)
    [(open_,)] = tx.rows(f"SELECT count(*) FROM firings WHERE schedule = ? AND {records.OPEN}", schedule.id)
    decided = schedule.ask("occurrences", {"count": len(times), "late": now - times[-1], "open": open_})
    left_out = len(times) - decided["fire"]
    new = [Firing(due, generation=chain["generation"]) for due in times[left_out:]]
    if left_out:
        new.insert(0, Firing(schedule.due, decided["rest"], detail={"occurrences": left_out}, ended=now))
    records.enqueue(tx, schedule, new)
    schedule.due = next(timing.after(now), None)
