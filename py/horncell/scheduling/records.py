"""Schedules and their firings in the store. Each function that writes runs alone, across replicas too."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import msgspec

from horncell.bridge import prolog
from horncell.call import Json
from horncell.catalog.sources import Sources
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.scheduling.times import Timing
from horncell.store.database import Row, Transaction

KEPT_FIRINGS = 100  # Finished ones, of each schedule.
UNDER_WAY = "status IN ('running', 'held')"
OPEN = "status IN ('waiting', 'running', 'held')"
LIVE = "status IN ('active', 'paused')"  # The other states of a schedule are finished and revoked.


@section("scheduler")
class SchedulerSettings(Settings, frozen=True):
    timezone: str = "UTC"
    schedules: Annotated[int, msgspec.Meta(ge=0)] = 20_000  # Live ones, of one account.
    action_minutes: Annotated[float, msgspec.Meta(gt=0)] = 60
    retention_days: Annotated[float, msgspec.Meta(gt=0)] = 7


class Terms(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a schedule was created with."""

    caller: Json
    sources: Sources
    tool: str
    args: Json = {}
    name: str = ""
    timing: Timing | None = None
    goal: str = ""  # A trigger's, in place of a timing.
    max_fires: int | None = None
    if_missed: str | None = None
    if_overlapping: str | None = None


class Schedule(msgspec.Struct):
    id: str
    account: str
    server: str
    credential: str
    terms: Terms
    due: float | None = None
    namespace: str | None = None  # The cell that a trigger watches.
    seen: int = 0  # Its version when the goal was last proved.
    status: str = "active"
    reason: str = ""
    fires: int = 0
    failures: int = 0
    numbered: int = 0  # The number of its newest firing.
    created: float = msgspec.field(default_factory=time.time)

    def ask(self, question: str, *inputs: Any) -> Any:
        """What `kernel/schedules.pl` decides. Its sources must be open."""
        terms = self.terms
        facts = {"account": self.account, "tool": terms.tool, "name": terms.name}
        own = {"if_missed": terms.if_missed, "if_overlapping": terms.if_overlapping}
        decision = prolog.ask("schedules", "decided", question, terms.sources.name, facts | own, list(inputs))
        if "error" in decision:
            raise HorncellError("invalid_config", f"A pack's rule on schedules failed: {decision['error']}")
        return decision

    @property
    def fires_left(self) -> int | None:
        return None if self.terms.max_fires is None else self.terms.max_fires - self.fires


class Firing(msgspec.Struct):
    """One occurrence: waiting, running or held; then completed, failed or unknown; or missed or skipped."""

    due: float
    status: str = "waiting"
    generation: int = 1
    detail: Json = {}  # What its history shows: the answer that caused it, its result or its error.
    schedule: str = ""
    number: int = 0
    started: float | None = None
    ended: float | None = None
    task: str | None = None  # While it is held, the call and the flow's run that it waits for.
    run: str | None = None

    @property
    def key(self) -> str:
        """The action's idempotency key, which is what keeps it from being sent twice."""
        return f"{self.schedule}:{self.number}:{self.due:.3f}"


_SCHEDULE = ", ".join(Schedule.__struct_fields__)
_FIRING = ", ".join(Firing.__struct_fields__)


def schedules(tx: Transaction, condition: str, *params: Any) -> list[Schedule]:
    rows = tx.rows(f"SELECT {_SCHEDULE} FROM schedules WHERE {condition}", *params)
    return [_read(Schedule, row) for row in rows]


def firings(tx: Transaction, condition: str, *params: Any) -> list[Firing]:
    return [
        _read(Firing, row) for row in tx.rows(f"SELECT {_FIRING} FROM firings WHERE {condition}", *params)
    ]


def current(tx: Transaction, schedule: str) -> Schedule | None:
    return next(iter(schedules(tx, "id = ?", schedule)), None)


def insert(tx: Transaction, schedule: Schedule) -> None:
    tx.insert(f"schedules ({_SCHEDULE})", [_row(schedule)])
    if schedule.terms.goal:
        tx.insert("trigger_answers (schedule, digests)", [(schedule.id, b"")])


def delete(tx: Transaction, condition: str, *params: Any) -> None:
    chosen = f"SELECT id FROM schedules WHERE {condition}"
    for table in ("firings", "trigger_answers"):
        tx.execute(f"DELETE FROM {table} WHERE schedule IN ({chosen})", *params)
    tx.execute(f"DELETE FROM schedules WHERE {condition}", *params)


def enqueue(tx: Transaction, schedule: Schedule, new: Sequence[Firing]) -> None:
    """Number and add firings, short of those that `max_fires` leaves no room for. `save` must follow."""
    rows = []
    for firing in new:
        if firing.status == "waiting":
            if schedule.fires_left == 0:
                continue
            schedule.fires += 1
        schedule.numbered += 1
        rows.append(_row(msgspec.structs.replace(firing, schedule=schedule.id, number=schedule.numbered)))
    tx.insert(f"firings ({_FIRING})", rows)


def save(tx: Transaction, schedule: Schedule) -> None:
    """Store a schedule that was read in this transaction, with what follows from its firings."""
    exists = "EXISTS (SELECT 1 FROM firings WHERE schedule = ? AND {})"
    [(waiting, busy)] = tx.rows(
        f"""SELECT {exists.format("status = 'waiting'")}, {exists.format(UNDER_WAY)}""", *[schedule.id] * 2
    )
    if schedule.fires_left == 0 or schedule.status == "revoked":
        schedule.due = None
    spent = schedule.fires_left == 0 or (schedule.due is None and not schedule.terms.goal)
    if spent and not (waiting or busy) and schedule.status in ("active", "paused"):
        schedule.status = "finished"
    now = time.time()
    tx.execute(
        "UPDATE schedules SET due = ?, seen = ?, status = ?, reason = ?, fires = ?, failures = ?,"
        " numbered = ?, ready = ?, updated = ? WHERE id = ?",
        *(schedule.due, schedule.seen, schedule.status, schedule.reason, schedule.fires, schedule.failures),
        *(schedule.numbered, now if waiting and not busy and schedule.status == "active" else None),
        *(now, schedule.id),
    )
    if schedule.numbered > KEPT_FIRINGS:
        tx.execute(
            "DELETE FROM firings WHERE schedule = ? AND ended < (SELECT ended FROM firings WHERE schedule = ?"
            f" AND ended IS NOT NULL ORDER BY ended DESC LIMIT 1 OFFSET {KEPT_FIRINGS - 1})",
            *[schedule.id] * 2,
        )


@contextmanager
def saving(tx: Transaction, schedule: Schedule) -> Iterator[None]:
    """Save the schedule afterwards. What cannot be decided pauses it, and holds up no other."""
    try:
        yield
    except HorncellError as error:
        pause(schedule, error.message)
    save(tx, schedule)


def judge(schedule: Schedule, status: str, message: str) -> None:
    """Count an outcome against the schedule, which too many failures pause."""
    standing = schedule.ask("standing", status, schedule.failures)
    schedule.failures = standing["failures"]
    if standing["pause"]:
        pause(schedule, f"It failed {schedule.failures} times in a row. The last time: {message}")


def pause(schedule: Schedule, reason: str) -> None:
    if schedule.status == "active":
        schedule.status, schedule.reason = "paused", reason


def _row(record: Schedule | Firing) -> Row:
    values = msgspec.structs.astuple(record)
    return tuple(msgspec.json.encode(each) if isinstance(each, Terms | dict) else each for each in values)


def _read(kind: Any, row: Row) -> Any:
    return msgspec.convert(
        {
            name: msgspec.json.decode(value) if isinstance(value, bytes) else value
            for name, value in zip(kind.__struct_fields__, row, strict=True)
        },
        kind,
    )
