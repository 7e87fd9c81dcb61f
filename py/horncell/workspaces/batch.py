"""One commit to a workspace's log: the arbiter's rulings, callers' commands, and their credits."""

import time
from typing import Any, NamedTuple

from horncell.accounting.allowances import close_all, open_all
from horncell.accounting.tokens import revoke_agent
from horncell.call import Json
from horncell.store.database import Transaction
from horncell.workspaces import journal
from horncell.workspaces.records import Agent, Event, Task
from horncell.workspaces.state import Changes, State

MOST_WRITES = 1_000_000  # Calls with a side effect, under one lease.
ENDINGS = {"block": "blocked", "fail": "failed", "expire": "expired"}


class Ruling(NamedTuple):
    task: Task  # As the arbiter saw it.
    said: Json  # By triage.pl or auction.pl.
    bids: bytes = b""
    degraded: tuple[str, ...] = ()


class Batch:
    """It lives inside one transaction, which holds the workspace's lock."""

    def __init__(self, tx: Transaction, state: State, beats: dict[str, float], node: str) -> None:
        self.tx, self.state, self._beats, self._node = tx, state, beats, node
        self.now = time.time()
        self.events: list[Event] = []
        self._opened: dict[str, int] = {}
        self._unsettled: dict[str, str] = {}  # Who held each task.
        self._renewed: dict[str, float] = {}
        self._bids: list[tuple[str, int, bytes]] = []
        self._first_lapse = min(beats.values(), default=float("inf"))

    def emit(self, type: str, task_id: str = "", agent: str = "", /, **data: Any) -> None:
        known = self.state.agents.get(agent)
        event = Event(
            self.state.head.seq + 1, self.now, type, data, task_id, agent, known.last if known else 0
        )
        self.state.apply(event)
        self.events.append(event)

    def carry_out(self, ruling: Ruling) -> None:
        task, said, seq = ruling.task, ruling.said, self.state.head.seq + 1
        if self.state.tasks.get(task.id) is not task:
            return
        if ruling.bids:
            self._bids.append((self.state.head.id, seq, ruling.bids))
        if said["ruling"] == "award":
            self._award(task, self.state.agents[said["agent"]], said["held"], ruling.degraded)
        else:
            error = {"code": said["code"], "message": said["message"]}
            self.end(task, ENDINGS[said["ruling"]], error=error, auction=seq if ruling.bids else task.auction)

    def _award(self, task: Task, agent: Agent, held: int, degraded: tuple[str, ...]) -> None:
        price = agent.persona.price
        node = self._node if agent.resident else ""
        self.emit(
            "task.awarded", task.id, agent.name, held=held, price=price, node=node, degraded=[*degraded]
        )
        awarded = self.state.tasks[task.id]
        if not agent.resident:
            self.events[-1].data["award"] = awarded.award()
        self._opened.update(zip(awarded.allowances(), (held - price, MOST_WRITES), strict=True))

    def end(self, task: Task, how: str, /, **data: Any) -> None:
        """Finish a task, or take it from its winner."""
        self.emit(f"task.{how}", task.id, task.winner or "", **data)
        if task.winner:
            self._unsettled[task.id] = task.winner

    def lapse(self, tasks: list[Task], cause: str) -> None:
        for task in tasks:
            self.end(task, "lapsed", cause=cause)

    def remove(self, agent: Agent) -> None:
        self.lapse(self.state.running([agent.name]), "left")
        self._settle()
        self.emit("agent.left", "", agent.name)
        revoke_agent(self.tx, self.state.head.topic(agent.name))
        journal.drop_beat(self.tx, self.state.head.id, agent.name)
        self._renewed.pop(agent.name, None)
        self._beats.pop(agent.name, None)

    def renew(self, agent: Agent) -> None:
        self._beats[agent.name] = self._renewed[agent.name] = self.now + agent.lease_seconds

    def expire(self, moment: float, since: float) -> None:
        """End the leases that had run out at `moment`. None is counted from before `since`."""
        if moment < self._first_lapse:
            return
        stored = journal.beats(self.tx, self.state.head.id) | self._renewed  # Others may have heard more.
        self._beats.clear()
        silent = []
        for name, expires in stored.items():
            if (agent := self.state.agents[name]).here and not agent.resident:
                if (expires := max(expires, since + agent.lease_seconds)) > moment:
                    self._beats[name] = expires
                else:
                    silent.append(name)
                    self.emit("agent.away", "", name)
        self.lapse(self.state.running(silent), "heartbeat")
        self._first_lapse = min(self._beats.values(), default=float("inf"))

    def finish(self) -> Changes:
        self._settle()
        changes = self.state.take_changes()
        journal.keep_beats(self.tx, self.state.head.id, self._renewed.items())
        self.tx.insert("workspace_bids (workspace, seq, bids)", self._bids)
        if self.events:
            journal.append(self.tx, self.state, self.events, changes)
        return changes

    def _settle(self) -> None:
        """Close the allowances of ended leases, and give their agents what is left."""
        open_all(self.tx, self._opened)
        holders, self._opened, self._unsettled = self._unsettled, {}, {}
        tasks = [self.state.tasks[task_id] for task_id in holders]
        left = close_all(self.tx, [name for task in tasks for name in task.allowances()])
        for task in tasks:
            credits, writes = (left.get(name, 0) for name in task.allowances())
            returned = credits if task.status == "completed" else credits + task.price
            sums = {"spent": task.held - returned, "returned": returned, "writes": MOST_WRITES - writes}
            self.emit("task.settled", task.id, holders[task.id], **sums)
