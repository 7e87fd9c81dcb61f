"""One workspace in this process. In each round the arbiter rules, and one commit takes in all that waits."""

import asyncio
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from horncell.accounting.accounts import Accounts
from horncell.accounting.node import Node
from horncell.call import Caller
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.events import Events
from horncell.store.database import Transaction
from horncell.system import System, log
from horncell.workspaces import commands, journal
from horncell.workspaces.arbiter import Arbiter
from horncell.workspaces.batch import Batch, Ruling
from horncell.workspaces.records import OPEN, Agent, Event, Head, Task
from horncell.workspaces.state import State
from horncell.workspaces.work import reside

T = TypeVar("T")
COMMANDS_PER_COMMIT = 1000
# Events of another process that leave our rulings sound: they take nothing from any agent.
HARMLESS = {"task.submitted", "task.completed", "task.failed", "task.cancelled", "task.settled"}


class Command(NamedTuple):
    caller: Caller | None
    run: Callable[[Batch], Any]
    arrived: float
    done: asyncio.Future[Any]


class Commit(NamedTuple):
    events: list[Event]
    tasks: dict[str, Task]  # Those that changed, also in other processes.
    types: set[str]  # Of all the events, theirs too.
    outcomes: list[Any]


class Desk:
    """Only a round touches the state, and a commit does so on the store's thread. Readers use the store."""

    def __init__(
        self, system: System, workspace: str, since: float, watchers: Mapping[str, set[asyncio.Event]]
    ) -> None:
        self.id = workspace
        self.seq = 0
        self.used = time.time()
        self._watchers = watchers
        self._system, self._since, self._node = system, since, system[Node].id
        self._loaded: tuple[State, Arbiter] | None = None
        self._beats: dict[str, float] = {}
        self._commands: list[Command] = []
        self._listeners: list[asyncio.Future[dict[str, Task]]] = []
        self._working: dict[str, asyncio.Task[None]] = {}  # Residents' turns, by task.
        self._rounds: asyncio.Task[None] | None = None
        self._again = self._inspect = False
        self._due = 0.0  # When a lease or a deadline runs out.
        self._elsewhere: set[str] = set()  # The other processes in which residents work.
        self._meshes: set[str] = set()  # Those of its open tasks, which must not be shut as idle.

    def do(self, caller: Caller | None, run: Callable[[Batch], T]) -> asyncio.Future[T]:
        """What `run` gives, once it is committed. A task is given as the whole commit left it."""
        self.used, done = time.time(), asyncio.get_running_loop().create_future()
        self._commands.append(Command(caller, run, self.used, done))
        self._wake()
        return done

    def next_round(self) -> asyncio.Future[dict[str, Task]]:
        """The tasks that change in the next round to end."""
        self._listeners.append(changed := asyncio.get_running_loop().create_future())
        self._wake()
        return changed

    def tend(self, seq: int, nodes: set[str]) -> None:
        """Hold a round if time, another process's events or its death call for one."""
        self.used = time.time()
        for mesh in filter(None, map(self._system[Meshes].open.get, self._meshes)):
            mesh.used = time.monotonic()
        if self._inspect or seq > self.seq or self.used >= self._due or not self._elsewhere <= nodes:
            self._inspect = True
            self._wake()

    async def rest(self) -> None:
        """Wait until no round is due and no resident works here."""
        while busy := self.busy():
            await asyncio.wait(busy)

    def busy(self) -> list[asyncio.Task[None]]:
        return [job for job in (self._rounds, *self._working.values()) if job and not job.done()]

    def _wake(self) -> None:
        self._again = True
        if not self._rounds or self._rounds.done():
            self._rounds = self._system.spawn(self._run())

    async def _run(self) -> None:
        while self._again:
            self._again = False
            taken: list[Command] = []
            try:
                changed = await self._round(taken)
            except Exception as error:  # Memory may now be ahead of the store.
                if not isinstance(error, HorncellError):
                    log.exception("A round of %s failed", self.id)
                self._since = time.time()  # Heartbeats may have gone unheard.
                for command in (*taken, *self._commands):
                    _resolve(command.done, error)
                self._loaded, self._commands, self._due, self._again, changed = None, [], 0, False, {}
            listeners, self._listeners = self._listeners, []
            for listener in listeners:
                _resolve(listener, changed)
            await asyncio.sleep(0)  # So that who was answered can ask for the next round before it ends.

    async def _round(self, taken: list[Command]) -> dict[str, Task]:
        state, arbiter = self._loaded or await self._load()
        if self._inspect:
            arbiter.backlog.unseen |= arbiter.parked
            arbiter.parked = set()
        rulings = await arbiter.rule()
        taken += self._commands[:COMMANDS_PER_COMMIT]
        del self._commands[:COMMANDS_PER_COMMIT]
        inspect, self._inspect = self._inspect, False
        commit = Commit([], {}, set(), [])
        if rulings or taken or inspect:
            until = self._commands[0].arrived if self._commands else time.time()
            mine = frozenset(self._working) if inspect else None
            commit = await self._system.db.write(partial(self._commit, state, rulings, taken, until, mine))
        self.seq = state.head.seq
        arbiter.backlog.note(commit.tasks.values())
        arbiter.backlog.unseen.update(
            ruling.task.id for ruling in rulings if ruling.task.id not in commit.tasks
        )
        if any(type.startswith(("agent.", "workspace.")) for type in commit.types):
            arbiter.agents_changed()
        self._announce(state, commit)
        for command, outcome in zip(taken, commit.outcomes, strict=True):
            settled = commit.tasks.get(outcome.id) if isinstance(outcome, Task) else None
            _resolve(command.done, settled or outcome)
        self._meshes = (
            self._meshes | {task.origin.mesh for task in commit.tasks.values()} if state.tasks else set()
        )
        times = (*self._beats.values(), *arbiter.backlog.deadlines.values())
        self._due = 0 if arbiter.parked else min(times, default=float("inf"))
        self._again |= bool(commit.types or self._commands or arbiter.backlog.has_unauctioned())
        return commit.tasks

    async def _load(self) -> tuple[State, Arbiter]:
        def read(tx: Transaction) -> tuple[State, dict[str, float]]:
            return journal.load(tx, self.id), journal.beats(tx, self.id)

        state, self._beats = await self._system.db.read(read)
        for account in {agent.origin.account for agent in state.agents.values()}:
            await self._system[Accounts].refresh(account)
        self._meshes = {task.origin.mesh for task in state.tasks.values()}
        self._loaded, self._inspect = (state, Arbiter(self._system, state, self._since)), True
        return self._loaded

    def _commit(
        self,
        state: State,
        rulings: list[Ruling],
        taken: list[Command],
        until: float,
        mine: frozenset[str] | None,
        tx: Transaction,
    ) -> Commit:
        """Rulings stand only on the log that they were made from. Commands run on the log as it is now."""
        types = journal.catch_up(tx, state, journal.lock(tx, self.id))
        theirs = state.take_changes()
        if types - HARMLESS:
            self._beats = journal.beats(tx, self.id)
        batch = Batch(tx, state, self._beats, self._node)
        for ruling in rulings if types <= HARMLESS else ():
            batch.carry_out(ruling)
        outcomes = []
        for command in taken:
            batch.expire(command.arrived, self._since)
            outcomes.append(_outcome(batch, command))
        batch.expire(until, self._since)
        if mine is not None:
            self._lapse_orphans(batch, mine)
        tasks = theirs.tasks | batch.finish().tasks
        self._elsewhere |= {task.node for task in theirs.tasks.values()} - {"", self._node}
        return Commit(batch.events, tasks, types | {event.type for event in batch.events}, outcomes)

    def _lapse_orphans(self, batch: Batch, mine: frozenset[str]) -> None:
        """Take their tasks from the residents that no longer run."""
        others = {node for (node,) in batch.tx.rows("SELECT id FROM nodes")} - {self._node}
        state = batch.state

        def lost(task: Task) -> bool:
            alive = task.node in others or task.id in mine or task.id in state.changes.tasks
            return bool(task.node) and not alive

        running = state.running(state.agents)
        batch.lapse([task for task in running if lost(task)], "restart")
        self._elsewhere = {task.node for task in running} & others

    def _announce(self, state: State, commit: Commit) -> None:
        head, events = state.head, self._system[Events]
        for account in (head.account, *head.members):
            for event in commit.events if events.heard(account) else ():
                events.publish(account, head.server, head.topic(event.agent), event.type, event.view())
        if any(event.type == "agent.left" for event in commit.events):  # Its token has ended.
            self._system[Accounts].forget()
        for task in commit.tasks.values():
            if task.id in self._working:
                self._working.pop(task.id).cancel()
            if task.node == self._node:
                agent = state.agents[task.winner or ""]
                self._working[task.id] = self._system.spawn(self._work(head, task, agent))
            if task.status not in OPEN:
                for watcher in self._watchers.get(task.id, ()):
                    watcher.set()

    async def _work(self, head: Head, task: Task, agent: Agent) -> None:
        try:
            outcome = await reside(self._system, head, task, agent)
            await self.do(None, lambda batch: commands.finish(batch, task, outcome))
        finally:
            if self._working.get(task.id) is asyncio.current_task():  # No commit has ended the task.
                del self._working[task.id]
                self._inspect = True


def _outcome(batch: Batch, command: Command) -> Any:
    if command.caller and not batch.state.head.admits(command.caller):
        return journal.unknown(batch.state.head.id)
    try:
        return command.run(batch)
    except HorncellError as error:
        return error


def _resolve(future: asyncio.Future[Any], outcome: Any) -> None:
    if future.done():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
