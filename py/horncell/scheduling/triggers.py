"""Triggers: proving a goal again when its cell has changed, and queueing a firing for each new answer."""

import hashlib
import time
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from horncell.call import Caller, Context, Json
from horncell.cells.service import Cells
from horncell.cells.store import Key
from horncell.errors import HorncellError, exceeded, invalid
from horncell.payloads.work import compute
from horncell.scheduling import records
from horncell.scheduling.actions import creator_of, generation_of
from horncell.scheduling.records import Firing, Schedule
from horncell.signals import Signals
from horncell.store.database import Transaction
from horncell.system import Service, System

MOST_ANSWERS = 10_000
MOST_WAITING = 10_000  # While a trigger has so many firings to make, its goal is not proved.
MOST_TRIGGERS = 1_000  # On one cell, since a write has each of them proved again.
REMEMBERED_WRITES = 10_000
DIGEST_BYTES = 16
BYTES_PER_ANSWER = 1000
LOOPS = "Its actions keep causing it, or other schedules, to fire. Mend the rule, or resume to let it go on."
_VERSION = "(SELECT version FROM cells WHERE account = schedules.account AND namespace = schedules.namespace)"
_STALE = f"status = 'active' AND namespace IS NOT NULL AND seen < {_VERSION}"


class Look(NamedTuple):
    version: int  # The cell was at least this new.
    answers: dict[bytes, Json] | None  # By digest. None if the goal calls a predicate that nothing defines.
    note: str = ""


async def look(system: System, caller: Caller, namespace: str, goal: str) -> Look:
    """Prove the goal through the chain. It may call tools, but only to read."""
    if system[Cells].view_of(namespace):
        raise invalid(
            f"{namespace} changes only when it is read, so no trigger can watch it. Use `schedule`."
        )
    version = await system[Cells].version(caller.account, namespace)
    limits = (*caller.limits, {"ceiling": "read"})
    reader = replace(caller, operator=False, depth=caller.depth + 1, limits=limits)
    query = {"namespace": namespace, "prolog": goal, "limit": MOST_ANSWERS, "head": False}
    reply = await system.door.call(reader, "logic.query", query)
    if reply.error and reply.error.code == "unknown_predicate":
        return Look(version, None, f"It cannot fire yet. {reply.error.message}")
    if reply.error:
        raise reply.error
    if reply.body["truncated"]:
        message = (
            f"A trigger's goal has at most {MOST_ANSWERS:,} answers. Leave out those that are dealt with."
        )
        raise exceeded("trigger_answers", message)
    if reply.body.get("partial"):
        raise HorncellError("partial_data", "The goal rests on incomplete data. Load all of it.")
    answers, hint = reply.body["results"], reply.body.get("hint", "")
    return Look(version, await compute(len(answers) * BYTES_PER_ANSWER, _by_digest, answers), hint)


def _by_digest(answers: list[Json]) -> dict[bytes, Json]:
    spelled = (msgspec.json.encode(answer, order="sorted") for answer in answers)
    return {hashlib.sha256(text).digest()[:DIGEST_BYTES]: a for text, a in zip(spelled, answers, strict=True)}


def take_in(tx: Transaction, schedule: Schedule, found: Look, causes: list[int] | None) -> None:
    """Remember the answers, and with `causes`, queue a firing for each that was none the last time."""
    chain, now = schedule.ask("generation", causes or []), time.time()
    schedule.seen, schedule.reason = found.version, found.note
    if found.answers is None:
        return
    [(stored,)] = tx.rows("SELECT digests FROM trigger_answers WHERE schedule = ?", schedule.id)
    known = {stored[at : at + DIGEST_BYTES] for at in range(0, len(stored), DIGEST_BYTES)}
    if known != found.answers.keys():
        tx.execute(
            "UPDATE trigger_answers SET digests = ? WHERE schedule = ?", b"".join(found.answers), schedule.id
        )
    if causes is not None and (new := [a for digest, a in found.answers.items() if digest not in known]):
        generation = 1 if chain["loops"] else chain["generation"]
        records.enqueue(tx, schedule, [Firing(now, "waiting", generation, {"answer": a}) for a in new])
        if chain["loops"]:
            records.pause(schedule, LOOPS)


class Triggers(Service):
    """The replica that writes a cell looks at its triggers. `sweep` finds what that leaves undone."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._watched: set[Key] = set()
        self._changed: set[Key] = set()
        self._looking: set[Key] = set()
        self._causes: dict[tuple[Key, int], int] = {}  # The generation that wrote each version of a cell.

    async def start(self) -> None:
        if self.system.serving:
            self.system[Cells].watchers.append(self._written)
            self.system[Signals].on("triggers", self._watch)

    def watch(self, account: str, namespace: str) -> None:
        self.system[Signals].send("triggers", f"{account} {namespace}")

    async def sweep(self) -> None:
        cells = "SELECT DISTINCT account, namespace FROM schedules WHERE"
        active = await self.system.db.rows(f"{cells} status = 'active' AND namespace IS NOT NULL")
        self._watched |= set(active)
        for key in await self.system.db.rows(f"{cells} {_STALE}") if active else ():
            self._note(key)

    def _watch(self, named: str) -> None:
        if named:
            account, _, namespace = named.partition(" ")
            self._watched.add((account, namespace))
            self._note((account, namespace))

    def _written(self, key: Key, version: int, ctx: Context | None) -> None:
        if key not in self._watched:
            return
        if ctx and (generation := generation_of(ctx.caller)):
            self._causes[key, version] = generation
            if len(self._causes) > REMEMBERED_WRITES:
                del self._causes[next(iter(self._causes))]
        self._note(key)

    def _note(self, key: Key) -> None:
        self._changed.add(key)
        if key not in self._looking:
            self._looking.add(key)
            self.system.spawn(self._catch_up(key))

    async def _catch_up(self, key: Key) -> None:
        waiting = "SELECT count(*) FROM firings WHERE schedule = schedules.id AND status = 'waiting'"
        stale = f"account = ? AND namespace = ? AND {_STALE} AND ({waiting}) < {MOST_WAITING}"
        try:
            while key in self._changed:
                self._changed.remove(key)
                for schedule in await self.system.db.read(lambda tx: records.schedules(tx, stale, *key)):
                    await self._react(key, schedule)
        finally:
            self._looking.remove(key)

    async def _react(self, key: Key, before: Schedule) -> None:
        found: Look | HorncellError
        try:
            found = await look(self.system, await creator_of(self.system, before), key[1], before.terms.goal)
        except HorncellError as error:
            found = error
        newest = await self.system[Cells].version(*key)
        versions = range(max(before.seen, newest - REMEMBERED_WRITES) + 1, newest + 1)
        causes = list({self._causes.get((key, version), 0) for version in versions})

        def write(tx: Transaction) -> bool:
            schedule = records.current(tx, before.id)
            if not schedule or (schedule.seen, schedule.status) != (before.seen, "active"):
                return False
            with records.saving(tx, schedule):
                if isinstance(found, Look):
                    take_in(tx, schedule, found, causes)
                else:
                    detail = {"error": {"code": found.code, "message": f"Proving the goal: {found.message}"}}
                    records.enqueue(
                        tx, schedule, [Firing(time.time(), "failed", 1, detail, ended=time.time())]
                    )
                    records.judge(schedule, "failed", found.message)
            return True

        if await self.system.db.write(write):
            self.system[Signals].send("schedules")
        else:
            self._changed.add(key)  # Another replica looked meanwhile, perhaps at an older version.
