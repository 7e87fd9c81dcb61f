"""How near each agent's mission is to a goal: the cosine of their embeddings, or else of their words."""

from __future__ import annotations

import asyncio
import math
from typing import NamedTuple

from horncell.catalog.lexical import terms
from horncell.embedding.encoder import Vectors
from horncell.embedding.service import Embedder, NoModelError, unpacked
from horncell.lazy import np
from horncell.system import System
from horncell.workspaces.goals import HURRIED, Goals

BY_WORDS = (f"Fit took the goal's meaning word by word, because {HURRIED}.",)


class Fit(NamedTuple):
    scores: list[float]  # One for each mission.
    degraded: tuple[str, ...] = ()


class Missions:
    def __init__(self, system: System) -> None:
        self._system = system
        self._texts: list[str] = []
        self._vectors: Vectors | None = None
        self._words: list[frozenset[str]] | None = None

    def become(self, texts: list[str]) -> None:
        if texts != self._texts:
            self._texts, self._vectors, self._words = texts, None, None

    async def fits(self, goals: list[str]) -> list[Fit]:
        if not (self._texts and goals):
            return [Fit([]) for _ in goals]
        try:
            meanings = await self._system[Goals].meanings(goals)  # First, so that the model stays loaded.
            if self._vectors is None:
                self._vectors = unpacked(await self._system[Embedder].store(self._texts))
        except NoModelError as error:
            degraded = (f"Fit compared words only, because {error.message}.",)
            return await asyncio.to_thread(lambda: [Fit(self._overlaps(goal), degraded) for goal in goals])
        rows = np.einsum("gd,md->gm", [each.vector for each in meanings], self._vectors).tolist()
        return [Fit(row, () if each.whole else BY_WORDS) for row, each in zip(rows, meanings, strict=True)]

    def _overlaps(self, goal: str) -> list[float]:
        missions = self._words = self._words or [frozenset(terms(text)) for text in self._texts]
        words = frozenset(terms(goal))
        return [len(words & mission) / math.sqrt(len(words) * len(mission) or 1) for mission in missions]
