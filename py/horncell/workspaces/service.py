"""The workspaces of one process: finding them, and tending those that have work or leases."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from horncell.accounting.accounts import Accounts
from horncell.accounting.tokens import revoke_agent
from horncell.call import Caller
from horncell.errors import HorncellError, exceeded
from horncell.ids import new_id
from horncell.store.database import Transaction
from horncell.system import Service, System
from horncell.workspaces import commands, journal, retention
from horncell.workspaces.batch import Batch
from horncell.workspaces.desk import Desk
from horncell.workspaces.records import OPEN, Head, Task
from horncell.workspaces.settings import WorkspaceSettings
from horncell.workspaces.state import State

T = TypeVar("T")
MOST_WORKSPACES = 1000  # Of one account.
TEND_SECONDS = 0.25
UNUSED_TEND_SECONDS = 2  # While no workspace is in use here.
POLL_SECONDS = 0.5  # For the end of a task in another process.
IDLE_SECONDS = 60
SWEEP_SECONDS = 600


class Workspaces(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._since = time.time()
        self._desks: dict[str, Desk] = {}
        self._ids: dict[tuple[str, str], str] = {}  # By account and name, as last seen.
        self._watchers = defaultdict[str, set[asyncio.Event]](set)  # Of the end of each task.
        self._looked = 0.0
        self._kept_seconds = system.config[WorkspaceSettings].retention_days * 86400

    async def start(self) -> None:
        if self.system.serving:
            self.system.every(TEND_SECONDS, self._tend)
            self.system.every(min(SWEEP_SECONDS, self._kept_seconds), self._sweep)

    async def create(self, caller: Caller, name: str, strategy: str, members: list[str]) -> Head:
        def insert(tx: Transaction) -> Head:
            state = State(Head(id=new_id("ws")), [], [])
            owned = tx.rows("SELECT count(*) FROM workspaces WHERE account = ?", caller.account)[0][0]
            if owned >= MOST_WORKSPACES:
                raise exceeded("workspaces", f"An account has at most {MOST_WORKSPACES:,} workspaces.")
            sql = "INSERT INTO workspaces VALUES (?, ?, ?, ?, 0, 0, ?) ON CONFLICT DO NOTHING"
            if not tx.execute(sql, state.head.id, caller.account, caller.server, name, b""):
                raise HorncellError("conflict", f"Your account already has a workspace {name!r}.")
            batch = Batch(tx, state, {}, "")
            owner = {"account": caller.account, "server": caller.server, "created": batch.now}
            batch.emit("workspace.created", name=name, strategy=strategy, members=members, **owner)
            batch.finish()
            return state.head

        return await self.system.db.write(insert)

    async def delete(self, caller: Caller, named: str) -> None:
        def erase(tx: Transaction) -> None:
            head = journal.find(tx, caller, named)
            commands.must_own(head, caller)
            journal.lock(tx, head.id)
            if (state := journal.load(tx, head.id)).tasks:
                message = f"The workspace has {len(state.tasks)} open task(s). Cancel them, or let them end."
                raise HorncellError("conflict", message)
            for name in state.agents:
                revoke_agent(tx, head.topic(name))
            journal.erase(tx, head.id)

        await self.system.db.write(erase)
        self.system[Accounts].forget()

    async def read(self, caller: Caller, named: str, job: Callable[[Transaction, Head], T]) -> T:
        return await self.system.db.read(lambda tx: job(tx, journal.find(tx, caller, named)))

    async def do(
        self, caller: Caller, named: str, command: Callable[..., T], *args: object
    ) -> tuple[Desk, T]:
        """What `command(batch, caller, *args)` gives, once that is committed."""

        async def attempt() -> tuple[Desk, T]:
            desk = self._desk(self._ids[key])
            outcome = await desk.do(caller, lambda batch: command(batch, caller, *args))
            if not self.system.serving:  # Nobody else will see the work through.
                await desk.rest()
            return desk, outcome

        if (key := (caller.account, named)) in self._ids:
            try:
                return await attempt()
            except HorncellError as error:  # The name may now be another workspace's.
                if error.code != "unknown_workspace":
                    raise
        self._ids[key] = await self.read(caller, named, lambda _, head: head.id)
        return await attempt()

    async def ended(self, caller: Caller, named: str, task_id: str, seconds: float) -> Task:
        """The task once it has ended, or as it stands after `seconds`."""
        until, watcher = time.monotonic() + seconds, asyncio.Event()
        self._watchers[task_id].add(watcher)
        try:
            while True:
                task = await self.read(caller, named, lambda tx, head: journal.task(tx, head.id, task_id))
                if task.status not in OPEN or (left := until - time.monotonic()) <= 0:
                    return task
                with suppress(TimeoutError):
                    await asyncio.wait_for(watcher.wait(), min(left, POLL_SECONDS))
        finally:
            self._watchers[task_id].remove(watcher)
            if not self._watchers[task_id]:
                del self._watchers[task_id]

    def _desk(self, workspace: str) -> Desk:
        if workspace not in self._desks:
            self._desks[workspace] = Desk(self.system, workspace, self._since, self._watchers)
        return self._desks[workspace]

    async def _tend(self) -> None:
        if not self._desks and time.time() < self._looked + UNUSED_TEND_SECONDS:
            return
        self._looked = time.time()
        active, nodes = await self.system.db.read(
            lambda tx: (
                tx.rows("SELECT id, seq FROM workspaces WHERE active = 1"),
                tx.rows("SELECT id FROM nodes"),
            )
        )
        for workspace, seq in active:
            self._desk(workspace).tend(seq, {node for (node,) in nodes})
        for desk in list(self._desks.values()):
            if desk.used < self._looked - IDLE_SECONDS and not desk.busy():
                del self._desks[desk.id]
                self._ids = {key: each for key, each in self._ids.items() if each != desk.id}

    async def _sweep(self) -> None:
        for (workspace,) in await self.system.db.rows("SELECT id FROM workspaces"):
            await retention.compact(self.system.db, workspace, time.time() - self._kept_seconds)
