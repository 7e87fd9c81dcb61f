"""How near each agent's mission is to a goal: the cosine of their embeddings, or else of their words."""

from __future__ import annotations

import asyncio
import math
from functools import lru_cache, partial

from horncell.catalog.lexical import terms
from horncell.embedding.encoder import Encoder, Vectors
from horncell.embedding.service import WORKERS, Embedder, NoModelError, unpacked
from horncell.lazy import np

GOALS_KEPT = 4096  # Their vectors, since a task that has to wait is auctioned again.


class Missions:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._texts: list[str] = []
        self._vectors: Vectors | None = None
        self._words: list[frozenset[str]] | None = None
        self._goals: dict[str, Vectors] = {}

    def become(self, texts: list[str]) -> None:
        if texts != self._texts:
            self._texts, self._vectors, self._words = texts, None, None

    async def fits(self, goals: list[str]) -> tuple[list[list[float]], tuple[str, ...]]:
        """A row for each goal, with a number for each mission; and how that is weaker than usual."""
        if not self._texts:
            return [[] for _ in goals], ()
        try:
            if self._vectors is None:
                self._vectors = unpacked(await self._embedder.store(self._texts))
            if len(self._goals) > GOALS_KEPT:
                self._goals = {goal: self._goals[goal] for goal in [*self._goals][-GOALS_KEPT // 2 :]}
            new = [*set(goals) - self._goals.keys()]
            shares = (partial(_embedded, new[start::WORKERS]) for start in range(min(WORKERS, len(new))))
            for vectors in await asyncio.gather(*map(self._embedder.run, shares)):
                self._goals |= vectors
        except NoModelError as error:
            rows = await asyncio.to_thread(self._by_words, goals)
            return rows, (f"Fit compared words only, because {error.message}.",)
        return np.einsum("gd,md->gm", [self._goals[goal] for goal in goals], self._vectors).tolist(), ()

    def _by_words(self, goals: list[str]) -> list[list[float]]:
        missions = self._words = self._words or [frozenset(terms(text)) for text in self._texts]
        return [
            [len(goal & mission) / math.sqrt(len(goal) * len(mission) or 1) for mission in missions]
            for goal in map(_words, goals)
        ]


def _embedded(goals: list[str], encoder: Encoder) -> dict[str, Vectors]:
    return {goal: encoder.vector(goal) for goal in goals}


@lru_cache(256)
def _words(goal: str) -> frozenset[str]:
    return frozenset(terms(goal))
