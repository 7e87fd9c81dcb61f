"""What a goal means: its vector, and the tables and upstreams' tools that it seems to need.

The model takes longer over a goal than all the rest of a task does, so it reads only so many a second whole.
The others are put together from the vectors of their words, each of which is read once.
"""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from horncell.bridge import prolog
from horncell.call import Context
from horncell.catalog.lexical import meaningful
from horncell.catalog.mesh import Mesh, Standing
from horncell.catalog.search import Search
from horncell.embedding.encoder import MOST_TOKENS, unit
from horncell.embedding.service import WORKERS, Embedder, NoModelError
from horncell.lazy import np
from horncell.system import Service, System
from horncell.workspaces.settings import WorkspaceSettings

if TYPE_CHECKING:
    from horncell.embedding.encoder import Encoder, Vectors

T = TypeVar("T")
BURST_SECONDS = 10  # For how long unused readings are saved up.
MOST_LIKELY = 3
KEPT = 4096  # Goals, since a task that has to wait is auctioned again; and words.
BLAND = ("the", "of", "and", "a", "to", "thing", "is")  # They show what all single words' vectors share.
HURRIED = "goals arrive faster than [workspaces] readings_per_second"


class Meaning(NamedTuple):
    vector: Vectors
    whole: bool


class Goals(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._meanings: dict[str, Meaning] = {}
        self._ahead: dict[str, asyncio.Task[None]] = {}  # The goals that are being read ahead.
        self._words: dict[str, Vectors] = {}
        self._shared: Vectors | None = None
        self._likely = WeakKeyDictionary[Standing, dict[str, list[str]]]()  # Until tools or packs change.
        self._paid_until = 0.0

    def read_ahead(self, goal: str) -> None:
        """Begin to read a goal whole, if there is time, while its task is being committed."""

        async def read() -> None:
            with suppress(NoModelError):  # The auction meets that too, and declares it.
                self._keep(await self.system[Embedder].run(partial(self._read, [(goal, True)])))

        if goal not in self._meanings and goal not in self._ahead and self._has_time():
            self._ahead[goal] = self.system.spawn(read())
            self._ahead[goal].add_done_callback(lambda _: self._ahead.pop(goal))

    async def meanings(self, goals: list[str]) -> list[Meaning]:
        """Raises `NoModelError`."""
        if begun := [self._ahead[goal] for goal in goals if goal in self._ahead]:
            await asyncio.wait(begun)
        known = {goal: self._meanings[goal] for goal in goals if goal in self._meanings}
        new = [(goal, self._has_time()) for goal in dict.fromkeys(goals) if goal not in known]
        shares = min(WORKERS, len(new), 1 + sum(whole for _, whole in new))
        jobs = (partial(self._read, new[start::shares]) for start in range(shares))
        for read in await asyncio.gather(*map(self.system[Embedder].run, jobs)):
            known |= read
        self._keep(known)
        return [known[goal] for goal in goals]

    def _keep(self, meanings: dict[str, Meaning]) -> None:
        self._meanings.update(meanings)
        self._meanings, self._words = _newest(self._meanings), _newest(self._words)

    async def likely_tools(self, ctx: Context, mesh: Mesh, goal: str) -> list[str]:
        standing = mesh.standing(ctx.caller)
        if goal in (kept := self._likely.setdefault(standing, {})):
            return kept[goal]
        if not (among := [name for name, each in standing.offered.items() if each.origin != "builtin"]):
            return []
        haste = "" if self._has_time() else HURRIED
        found = await self.system[Search].find(mesh, goal, among, MOST_LIKELY, haste)
        tools: list[str] = prolog.ask("auctions", "likely", mesh.id, found.hits)
        if found.degraded:
            ctx.degrade(found.degraded)
        else:
            kept[goal] = tools
            self._likely[standing] = _newest(kept)
        return tools

    def _has_time(self) -> bool:
        """For one more whole reading, which this counts."""
        now, rate = time.monotonic(), self.system.config[WorkspaceSettings].readings_per_second
        until = max(self._paid_until, now - BURST_SECONDS) + 1 / rate
        if until <= now:
            self._paid_until = until
        return until <= now

    def _read(self, goals: list[tuple[str, bool]], encoder: Encoder) -> dict[str, Meaning]:
        return {
            goal: (not whole and self._by_words(goal, encoder)) or Meaning(encoder.vector(goal), whole=True)
            for goal, whole in goals
        }

    def _by_words(self, goal: str, encoder: Encoder) -> Meaning | None:
        """It learns one word at most, so that a goal full of new ones costs little more than reading it."""
        words, known = [word for word in meaningful(goal)[:MOST_TOKENS] if word.isalpha()], self._words
        if unknown := [word for word in dict.fromkeys(words) if word not in known]:
            known[unknown[0]] = encoder.vector(unknown[0])
        if unknown[1:] or not words:
            return None
        if self._shared is None:
            self._shared = unit(np.sum([encoder.vector(word) for word in BLAND], axis=0))
        total = np.sum([known[word] for word in words], axis=0)
        return Meaning(unit(total - (total @ self._shared) * self._shared), whole=False)


def _newest(kept: dict[str, T]) -> dict[str, T]:
    return dict([*kept.items()][-KEPT // 2 :]) if len(kept) > KEPT else kept
