"""The fold: what each event does to a workspace. Nothing else changes its state."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import convert
from msgspec.structs import replace

from horncell.call import Json
from horncell.workspaces.records import COMPACTED, OPEN, Agent, Event, Head, Origin, Persona, Task, Terms


class Changes(NamedTuple):
    agents: set[str]
    tasks: dict[str, Task]


class State:
    """Its `tasks` are those that are open or not yet settled; the others pass through `changes`."""

    def __init__(self, head: Head, agents: list[Agent], tasks: list[Task]) -> None:
        self._become(head, agents, tasks)

    def snapshot(self) -> Json:
        return {"head": self.head, "agents": [*self.agents.values()], "tasks": [*self.tasks.values()]}

    def _become(self, head: Head, agents: list[Agent], tasks: list[Task]) -> None:
        self.head = head
        self.agents = {agent.name: agent for agent in sorted(agents, key=lambda agent: agent.joined)}
        self.tasks = {task.id: task for task in tasks}
        self.changes = Changes(set(), {})
        self._won = defaultdict[str, dict[str, Task]](dict)  # The running tasks, by winner.
        for task in tasks:
            if task.winner:
                self._won[task.winner][task.id] = task

    def running(self, agents: Iterable[str]) -> list[Task]:
        return [task for name in agents for task in self._won.get(name, {}).values()]

    def take_changes(self) -> Changes:
        changes, self.changes = self.changes, Changes(set(), {})
        return changes

    def apply(self, event: Event) -> None:
        self.head.seq = event.seq
        match event.type.partition(".")[0]:
            case "task":
                self._put(self._task(event))
            case "agent":
                self._agent(event)
            case _ if event.type == COMPACTED:
                parts = [event.data[name] for name in ("head", "agents", "tasks")]
                self._become(*convert(parts, tuple[Head, list[Agent], list[Task]]))
            case _:
                self.head = replace(self.head, **event.data)
        if event.agent:
            self.changes.agents.add(event.agent)
            if agent := self.agents.get(event.agent):
                agent.last = event.seq

    def _agent(self, event: Event) -> None:
        name, data = event.agent, event.data
        match event.type:
            case "agent.joined":
                stated: Json = {
                    "origin": convert(data["origin"], Origin),
                    "persona": convert(data["persona"], Persona),
                }
                known = self.agents.get(name)
                self.agents[name] = (
                    replace(known, here=True, **data | stated)
                    if known
                    else Agent(name=name, joined=event.seq, **data | stated)
                )
            case "agent.left":
                del self.agents[name]
                self._won.pop(name, None)
            case _:
                self.agents[name].here = event.type == "agent.returned"

    def _task(self, event: Event) -> Task:
        data = event.data
        if event.type == "task.submitted":
            stated: Json = {"origin": convert(data["origin"], Origin), "terms": convert(data["terms"], Terms)}
            return Task(id=event.task_id, seq=event.seq, submitted=event.at, **data | stated)
        task = self.tasks[event.task_id]
        match event.type:
            case "task.awarded":
                return self._awarded(task, event)
            case "task.settled":
                return self._settled(task, event)
            case "task.lapsed":
                self.agents[event.agent].failed += data["cause"] == "heartbeat"
                return replace(task, status="pending", winner=None)
            case "task.completed":
                self.agents[event.agent].completed += 1
            case "task.failed" | "task.expired" if event.agent:
                self.agents[event.agent].failed += 1
        return replace(task, status=event.type.removeprefix("task."), ended=event.at, **data)

    def _awarded(self, task: Task, event: Event) -> Task:
        agent, data = self.agents[event.agent], event.data
        agent.load += 1
        agent.held += data["held"]
        return replace(
            task,
            status="running",
            winner=agent.name,
            lease=event.seq,
            auction=event.seq,
            attempts=task.attempts + 1,
            **{name: data[name] for name in ("held", "price", "node", "degraded")},
        )

    def _settled(self, task: Task, event: Event) -> Task:
        agent, spent = self.agents[event.agent], event.data["spent"]
        agent.load -= 1
        agent.held -= task.held
        agent.spent += spent
        if task.status == "completed":
            agent.calls += spent - task.price
        writes = task.writes + event.data["writes"]
        return replace(task, lease=0, node="", held=0, price=0, spent=task.spent + spent, writes=writes)

    def _put(self, task: Task) -> None:
        counts = self.head.tasks
        if before := self.tasks.get(task.id):
            counts[before.status] -= 1
            if before.winner:
                self._won[before.winner].pop(task.id, None)
        if task.winner and task.status == "running":
            self._won[task.winner][task.id] = task
        counts[task.status] = counts.get(task.status, 0) + 1
        self.changes.tasks[task.id] = task
        if task.status in OPEN or task.lease:
            self.tasks[task.id] = task
        else:
            del self.tasks[task.id]
