"""The life of a task: held, working, and then finished until its result is collected."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import Annotated

import msgspec

from horncell import visibility
from horncell.accounting.load import Load
from horncell.accounting.node import ORPHANED, Node
from horncell.call import Caller, Channel, Reply
from horncell.config import Settings, section
from horncell.errors import HorncellError, exceeded
from horncell.events import Events
from horncell.ids import new_id
from horncell.payloads.refs import Refs
from horncell.signals import Signals
from horncell.store.database import Transaction
from horncell.system import Service, System
from horncell.tasks.records import COLUMNS, OPEN, Request, Task, decode_reply, encode_reply, failure
from horncell.tool import BUILTIN, Tool

MOST_HELD = 1000  # For one account.
POLL_SECONDS = 0.5  # For changes that another process makes.
UNKNOWN = "It may or may not have taken effect: check before you call again."
INTERRUPTED = HorncellError(
    "interrupted", f"The gateway stopped during the call. {UNKNOWN}", outcome="unknown"
)
CANCELLED = HorncellError("cancelled", f"The call was cancelled while it ran. {UNKNOWN}", outcome="unknown")
LAPSED = HorncellError("approval_expired", "Nobody approved the call in time, and it did not run.")


@section("tasks")
class TaskSettings(Settings, frozen=True):
    retention_hours: Annotated[float, msgspec.Meta(gt=0)] = 24


class Tasks(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.node = system[Node].id
        self.running: dict[str, asyncio.Task[Reply]] = {}
        self.channels: dict[str, Channel] = {}  # Of held calls, which must run in their client's own session.
        self._joinable = Counter[tuple[str, str]]()  # By account and tool: spares most calls a look-up.
        self._changed = asyncio.Event()

    async def start(self) -> None:
        await self._tidy()
        for row in await self.system.db.rows(f"SELECT {COLUMNS} FROM tasks WHERE key LIKE 'call:%'"):
            self._count(Task.of(row), 1)
        self.system[Node].tend(self._tidy)
        self.system[Signals].on("tasks", self._ended)

    def may_have(self, account: str, tool: Tool) -> bool:
        """Another replica's tasks are not counted. Running a call with no effect twice does no harm."""
        return (account, tool.name) in self._joinable or (self.system.db.shared and tool.effect != "none")

    async def create(
        self, account: str, key: str | None, request: Request, held_for: float = 0
    ) -> Task | None:
        """A new task, held or else working; None if `key` is taken."""
        now = time.time()
        status, expires = ("held", now + held_for) if held_for else ("working", self._retained())
        task = Task(new_id("task"), account, key, status, self.node, now, now, expires, 0, request)

        def insert(tx: Transaction) -> bool:
            waiting = "SELECT count(*) FROM tasks WHERE status = 'held' AND account = ?"
            if held_for and tx.rows(waiting, account)[0][0] >= MOST_HELD:
                raise exceeded("held_calls", f"{MOST_HELD} calls of this account already wait for approval.")
            values = ",".join("?" * len(task.__struct_fields__))
            sql = f"INSERT INTO tasks ({COLUMNS}) VALUES ({values}) ON CONFLICT DO NOTHING"
            return bool(tx.execute(sql, *task.row()))

        if not await self.system.db.write(insert):
            return None
        self._count(task, 1)
        return task

    async def select(self, condition: str, *params: object, limit: int = MOST_HELD) -> list[Task]:
        """The newest tasks that meet an SQL condition, with lapsed approvals ended."""
        sql = f"SELECT {COLUMNS} FROM tasks WHERE {condition} ORDER BY created DESC LIMIT {limit:d}"
        while True:
            tasks = [Task.of(row) for row in await self.system.db.rows(sql, *params)]
            lapsed = [task for task in tasks if task.status == "held" and task.expires < time.time()]
            if not lapsed:
                return tasks
            for task in lapsed:
                await self.end(task, LAPSED, release=True)

    async def by_key(self, account: str, key: str) -> Task | None:
        return next(iter(await self.select("account = ? AND key = ?", account, key)), None)

    async def of(self, caller: Caller, task_ref: str) -> Task:
        for task in await self.select("id = ? AND account = ?", task_ref, caller.account):
            if sees(caller, task):
                return task
        raise HorncellError("unknown_task", f"There is no task {task_ref[:80]!r}. tasks.list shows yours.")

    async def settled(self, task: Task, seconds: float) -> Task:
        """The task once it has finished, or as it stands after `seconds`."""
        until = time.monotonic() + seconds
        while task.status in OPEN and (left := until - time.monotonic()) > 0:
            changed = self._changed
            task = next(iter(await self.select("id = ?", task.id)), task)
            if task.status in OPEN:
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), min(left, POLL_SECONDS))
        return task

    async def claim(self, task: Task) -> bool:
        """Move a held task to working. Of all who try, one succeeds."""
        sql = "UPDATE tasks SET status = 'working', node = ? WHERE id = ? AND status = 'held' AND expires > ?"
        if not await self.system.db.execute(sql, self.node, task.id, time.time()):
            return False
        task.status = "working"
        return True

    def follow(self, task: Task, work: asyncio.Task[Reply]) -> None:
        """Store the reply of `work` when it comes."""

        async def store() -> None:
            try:
                reply = await work
                while not await self._stored(task, reply):
                    await asyncio.sleep(POLL_SECONDS)
            except asyncio.CancelledError:
                await self.end(task, INTERRUPTED, "interrupted")
            finally:
                del self.running[task.id]

        self.running[task.id] = work
        self.system[Load].adopt(Caller(**task.request.caller), work)
        self.system.spawn(store())

    async def _stored(self, task: Task, reply: Reply) -> bool:
        """Store the reply, or else that it was lost. False while the store takes neither."""
        try:
            if "_answer_from" in reply.body:  # Only its shape is in the reply.
                await self.system[Refs].keep(task.account, reply.dg["cache_ref"], self._retained())
            # A named call that was refused before it ran may be tried again under its name.
            await self._finish(task, reply, release=task.request.idempotent and not_run(reply))
        except HorncellError as error:
            if not_run(reply):
                return False
            lost = HorncellError(error.code, f"The call ran, but its result was lost. {error.message}")
            try:
                await self.end(task, lost)
            except HorncellError:
                return False
        return True

    async def cancel(self, task: Task) -> None:
        unrun = HorncellError("cancelled", "The call was cancelled before it ran.")
        await self.end(task, unrun if task.status == "held" else CANCELLED, "cancelled", release=True)

    async def end(
        self, task: Task, why: HorncellError, status: str = "failed", *, release: bool = False
    ) -> bool:
        """Finish a task without a result, unless it has moved on meanwhile."""
        ran = task.status == "working"
        reply = failure(why, {"tool": task.request.tool})
        return await self._finish(
            task, reply, status, release=release and not (ran and task.request.idempotent)
        )

    async def collect(self, task: Task) -> Reply:
        """A finished task's reply. Its charge is shown once, and repeats of the call now run afresh."""

        def take(tx: Transaction) -> tuple[bool, bytes]:
            key = "key" if task.request.idempotent else "NULL"
            first = tx.execute(
                f"UPDATE tasks SET collected = 1, key = {key} WHERE id = ? AND collected = 0", task.id
            )
            return bool(first), tx.rows("SELECT reply FROM tasks WHERE id = ?", task.id)[0][0]

        first, stored = await self.system.db.write(take)
        reply = await asyncio.to_thread(decode_reply, stored)
        reply.dg["task_ref"] = task.id
        if first:
            self._count(task, -1)
        else:
            saved = reply.dg.get("credits", {}).get("charged", 0)
            reply.dg |= {"replayed": True, "credits": {"charged": 0, "estimated": saved, "saved": saved}}
        return reply

    async def _finish(self, task: Task, reply: Reply, status: str = "", *, release: bool) -> bool:
        status = status or ("failed" if reply.error else "completed")
        sql = (
            "UPDATE tasks SET status = ?, reply = ?, request = ?, updated = ?, expires = ?,"
            f" key = {'NULL' if release else 'key'} WHERE id = ? AND status = ?"
        )
        request = msgspec.json.encode(msgspec.structs.replace(task.request, args={}))
        values = (request, time.time(), self._retained(), task.id, task.status)
        if not await self.system.db.write(lambda tx: tx.execute(sql, status, encode_reply(reply), *values)):
            return False
        self.system[Signals].send("tasks", task.id)
        if release:
            self._count(task, -1)
        outcome = {"error": reply.error.message} if reply.error else {"cache_ref": reply.dg.get("cache_ref")}
        event = {"task_id": task.id, "tool_name": task.request.tool, "status": status, **outcome}
        name = f"task.{'failed' if reply.error else status}"
        for topic in ("events", f"tasks.{task.id}"):
            self.system[Events].publish(task.account, task.server, topic, name, event)
        return True

    def _ended(self, task_id: str) -> None:
        """A task has ended, here or on another replica. Its work stops, if that still runs."""
        self.channels.pop(task_id, None)
        if work := self.running.get(task_id):
            work.cancel()
        self._changed.set()
        self._changed = asyncio.Event()

    def _count(self, task: Task, change: int) -> None:
        if task.key and not task.request.idempotent:
            self._joinable[task.account, task.request.tool] += change
            self._joinable = +self._joinable

    def _retained(self) -> float:
        return time.time() + self.system.config[TaskSettings].retention_hours * 3600

    async def _tidy(self) -> None:
        for task in await self.select(f"status = 'working' AND {ORPHANED}"):
            await self.end(task, INTERRUPTED, "interrupted")
        await self.select("status = 'held' AND expires < ?", time.time())
        await self.system.db.execute(
            "DELETE FROM tasks"
            " WHERE status IN ('completed', 'failed', 'cancelled', 'interrupted') AND expires < ?",
            time.time(),
        )


def sees(caller: Caller, task: Task) -> bool:
    """An agent's token sees the tasks that it began, and only the operator those of the operator's tools."""
    if (tool := BUILTIN.get(task.request.tool)) and tool.operator and not caller.operator:
        return False
    own = not caller.agent or task.request.caller.get("credential") == caller.credential
    return own and visibility.sees(caller.server, task.server)


def not_run(reply: Reply) -> bool:
    return bool(reply.error and reply.error.details.get("outcome") == "not_run")
