"""An index of a workspace's open tasks, so that a round looks only at those whose turn has come."""

import heapq
from collections import defaultdict
from collections.abc import Iterable

from horncell.workspaces.records import OPEN, Task
from horncell.workspaces.state import State

Entry = tuple[list[float], str]  # A task's rank, and its id.
ANYONE = frozenset[str]()


class Backlog:
    """A pending task is unseen, or held for other tasks, or in the line for the agents that it waits for."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.unseen: set[str] = set()
        self.deadlines: dict[str, float] = {}
        self._held = defaultdict[str, set[str]](set)
        self._lines = defaultdict[frozenset[str], list[Entry]](list)
        self.note(state.tasks.values())

    def note(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if task.status not in OPEN:
                self.unseen |= self._held.pop(task.id, set())
                self.deadlines.pop(task.id, None)
                continue
            if task.status == "pending":
                self.unseen.add(task.id)
            if task.deadline:
                self.deadlines[task.id] = task.deadline
        if not self._state.tasks:
            self._lines.clear()

    def take_unseen(self, now: float) -> list[Task]:
        """Those that triage must look at."""
        tasks, unseen, self.unseen = self._state.tasks, self.unseen, set()
        due = {name for name, deadline in self.deadlines.items() if deadline <= now}
        pending = {name for name in unseen if name in tasks and tasks[name].status == "pending"}
        return sorted((tasks[name] for name in due | pending), key=lambda task: task.seq)

    def hold(self, task: Task, earlier: list[str]) -> None:
        for name in earlier:
            self._held[name].add(task.id)

    def line_up(self, entry: Entry, agents: frozenset[str] = ANYONE) -> None:
        heapq.heappush(self._lines[agents], entry)

    def reopen(self) -> None:
        """The agents have changed, so every task that waits gets an auction."""
        entries = [entry for line in self._lines.values() for entry in line]
        heapq.heapify(entries)
        self._lines.clear()
        self._lines[ANYONE] = entries

    def has_unauctioned(self) -> bool:
        return bool(self.unseen or self._lines.get(ANYONE))

    def take(self, most: int) -> list[Entry]:
        """The first tasks of each line, as many as its agents have room for, and `most` in all."""
        tasks, agents = self._state.tasks, self._state.agents
        taken: dict[str, Entry] = {}
        for awaited, line in list(self._lines.items()):
            free = (
                agents[name].persona.capacity - agents[name].load for name in awaited if agents[name].here
            )
            room = min(most, sum(max(0, slots) for slots in free)) if awaited else most
            while line and room:
                entry = heapq.heappop(line)
                if (task := tasks.get(entry[1])) and task.status == "pending":
                    taken[task.id] = entry
                    room -= 1
            if not line:
                del self._lines[awaited]
        ranked = sorted(taken.values())
        for entry in ranked[most:]:
            self.line_up(entry)
        return ranked[:most]
