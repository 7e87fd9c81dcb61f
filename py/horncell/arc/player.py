"""One game as its agents have seen it: every step, and the Prolog mind that has learned from them."""

import threading
from itertools import pairwise
from typing import Any, NamedTuple

from horncell.arc.frames import RESET, Frame
from horncell.arc.sight import Sight
from horncell.bridge import prolog


class Step(NamedTuple):
    before: Frame
    move: int
    after: Frame
    agent: int
    record: dict[str, Any]  # As `world:observe/3` gives it. A step that cleared a level also has `goals`.


class Player:
    def __init__(self, mesh: str, seed: int, first: Frame) -> None:
        for module in ("actors", "hypotheses", "lessons"):
            prolog.load(f"pl/wake/{module}.pl")
        self.mind = prolog.ask("actors", "new_player", mesh, seed)
        self.first = self.frame = first
        self.steps: list[Step] = []
        self._sight = Sight()
        self._thinking = threading.RLock()  # A thread thinks on after the play that awaited it has stopped.
        self._begin_level()

    @property
    def spent(self) -> int:
        """The actions made in this level."""
        return len(self.steps) - self._level_began

    def ask(self, module: str, predicate: str, *inputs: Any) -> Any:
        with self._thinking:
            return prolog.ask(module, predicate, self.mind, *inputs)

    def leave(self) -> None:
        """Free the map. The steps stay."""
        with self._thinking:
            prolog.tell("world", "leave", self.mind)

    def score(self) -> dict[str, Any]:
        ends = [n for n, step in enumerate(self.steps, 1) if step.after.levels > step.before.levels]
        taken = [end - start for start, end in pairwise([0, *ends])]
        return {"levels": self.frame.levels, "actions": len(self.steps), "level_actions": taken}

    def saw(self, move: int, after: Frame, agent: int) -> Step:
        with self._thinking:
            return self._learn(move, after, agent)

    def _learn(self, move: int, after: Frame, agent: int) -> Step:
        before, self.frame = self.frame, after
        ordinary = move != RESET and after.state == "playing" and after.levels == before.levels
        if ordinary and self._sight.clock.watch(before.grid, move, after.grid):
            self._see_level_again()
        step = Step(before, move, after, agent, self._observe(before, move, after))
        self.steps.append(step)
        if after.levels > before.levels:
            step.record["goals"] = self.ask("hypotheses", "level_cleared")
            self._begin_level()
        return step

    def _observe(self, before: Frame, move: int, after: Frame) -> Any:
        return self.ask("world", "observe", self._sight.step(before, move, after))

    def _begin_level(self) -> None:
        self._level_began, self._opening = len(self.steps), self.frame
        self._sight.clock.new_level()
        self._see_level_again()

    def _see_level_again(self) -> None:
        """States are told apart with the clock hidden, so a new idea of the clock needs a new map."""
        prolog.tell("world", "enter", self.mind, self._sight.start(self._opening))
        for step in self.steps[self._level_began :]:
            step.record.update(self._observe(step.before, step.move, step.after))
