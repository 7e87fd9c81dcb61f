"""How well each tool of a catalog serves a goal.

A tool's score depends on the goal and the catalog alone, so scores from different searches compare.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from horncell.catalog.lexical import Lexicon, terms, words
from horncell.catalog.mesh import Mesh
from horncell.embedding.encoder import Encoder, Vectors, unit
from horncell.lazy import np
from horncell.tool import Tool

LONGEST_TEXT = 4_000  # Characters read of a tool's description, and of its parameters.
DEEPEST_SCHEMA = 4
MOST_PARTS = 12
NAMED, NAMED_LOCALLY, BEST_UNNAMED = 1.0, 0.99, 0.98
_readers = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "search")
_BREAK = re.compile(r"(?<=[.?!;])\s+|\n|\b(?:and then|and also|as well as|then|, and)\s")


class Weights(NamedTuple):
    """As `rules/search.pl` describes them."""

    chance: float
    words: float
    words_alone: float
    whole: float


def weights_of(mesh: Mesh) -> Weights:
    return Weights(**mesh.ask("ranking", "weights", mesh.id))


class Contract(NamedTuple):
    """The text by which a tool is found."""

    head: str  # Its name and description.
    parameters: str
    label: str  # An upstream's name: a word to match, which says little of what one tool means.
    common: bool  # It is nobody's skill. Those are found too, but move no other tool's score.

    @property
    def text(self) -> str:
        return f"{self.head} {self.parameters}"


def contract(tool: Tool) -> Contract:
    title = tool.definition.get("title")
    label = tool.integration if tool.origin == "upstream" else ""
    name = " ".join(words(tool.name.removeprefix(label)))
    head = f"{name}: {title}. {tool.description}" if isinstance(title, str) else f"{name}: {tool.description}"
    parameters = " ".join(_described(tool.input_schema, DEEPEST_SCHEMA))
    return Contract(head[:LONGEST_TEXT], parameters[:LONGEST_TEXT], label, not tool.owner)


class Ranker:
    """One catalog, indexed by its words and, if `vectors` has a row for each tool, by its meaning."""

    def __init__(self, contracts: Mapping[str, Contract], vectors: Vectors | None) -> None:
        self._names = list(contracts)
        common = np.array([c.common for c in contracts.values()])
        documents = (terms(f"{c.label} {c.head}") * 2 + terms(c.parameters) for c in contracts.values())
        self._lexicon = Lexicon(documents, common)
        # Taking away what all tools share stops the vaguest of them from being near to every goal.
        self._vectors = (
            None if vectors is None else unit(vectors - vectors[common].sum(axis=0) / (int(common.sum()) + 1))
        )
        self._rows = {name: row for row, name in enumerate(self._names)}
        self._local: dict[str, list[int]] = {}
        for name, row in self._rows.items():
            self._local.setdefault(name.partition(".")[2].casefold(), []).append(row)

    def best(
        self,
        goal: str,
        named: str | None,
        among: Collection[str],
        limit: int,
        weights: Weights,
        encoder: Encoder | None = None,
    ) -> list[tuple[str, float]]:
        """The best of `among` with their scores. `named` is the tool whose name the goal is, if any."""
        scores = np.tanh(self._relevance(goal, weights, encoder)) * BEST_UNNAMED
        scores[self._local.get(goal.casefold(), [])] = NAMED_LOCALLY
        if named in self._rows:
            scores[self._rows[named]] = NAMED
        allowed, hits = frozenset(among), list[tuple[str, float]]()
        order = np.argsort(-scores, kind="stable")
        for row, score in zip(order.tolist(), scores[order].tolist(), strict=True):
            if len(hits) >= limit or score < 0.001:
                break
            if self._names[row] in allowed:
                hits.append((self._names[row], round(score, 3)))
        return hits

    def _relevance(self, goal: str, weights: Weights, encoder: Encoder | None) -> Vectors:
        parts = parts_of(goal)
        texts = [goal, *parts] if len(parts) > 1 else [goal]
        lexical = np.array([self._lexicon.scores(text) for text in texts])
        if encoder and self._vectors is not None:
            similar = _similarities(goal, parts, encoder, self._vectors)
            rows = np.maximum(similar - weights.chance + weights.words * lexical, 0)
        else:
            rows = weights.words_alone * lexical
        # Each part is lifted halfway to the strongest, lest that one's near misses crowd out the others.
        tops = np.maximum(rows.max(axis=1, keepdims=True), 1e-9)
        lifted = (rows * np.sqrt(tops.max() / tops)).max(axis=0)
        relevance: Vectors = weights.whole * rows[0] + (1 - weights.whole) * lifted
        return relevance


def parts_of(goal: str) -> list[str]:
    """The goal's sentences and steps, or the goal alone if it has only one."""
    parts = [part.strip() for part in _BREAK.split(goal) if terms(part)]
    if len(parts) < 2:
        return [goal]
    size = math.ceil(len(parts) / MOST_PARTS)
    return [" ".join(parts[start : start + size]) for start in range(0, len(parts), size)]


def _similarities(goal: str, parts: list[str], encoder: Encoder, tools: Vectors) -> Vectors:
    """A row for the whole goal and, if it has several parts, one for each.

    Half of each is the text's and half its closest token's, as a mean drowns the one word that matters.
    """

    def read(text: str) -> tuple[Vectors, Vectors, Vectors]:
        """The sum of the tokens, that sum's product with each tool, and each tool's closest token."""
        tokens = encoder.tokens(text)
        by_token = unit(tokens) @ tools.T
        return tokens.sum(axis=0), np.linalg.norm(tokens, axis=1) @ by_token, by_token.max(axis=0)

    # A short goal is cheap to read whole as well, with each part in the other's context.
    texts = [goal, *parts] if len(parts) == 2 else parts
    jobs = {text: _readers.submit(read, text) for text in sorted(texts, key=len, reverse=True)}
    rows = [jobs[text].result() for text in texts]
    if len(parts) > 2:
        sums, products, closest = zip(*rows, strict=True)
        rows.insert(0, (np.sum(sums, axis=0), np.sum(products, axis=0), np.max(closest, axis=0)))
    return np.array([(product / np.linalg.norm(total) + near) / 2 for total, product, near in rows])


def _described(schema: Any, depth: int) -> Iterator[str]:
    """The names, descriptions and choices of a schema's fields. An upstream's schema may be malformed."""
    if not isinstance(schema, dict) or not depth:
        return
    if isinstance(schema.get("description"), str):
        yield schema["description"]
    if isinstance(schema.get("enum"), list):
        yield from (choice for choice in schema["enum"] if isinstance(choice, str))
    if isinstance(schema.get("properties"), dict):
        for name, field in schema["properties"].items():
            yield from words(name)
            yield from _described(field, depth - 1)
    yield from _described(schema.get("items"), depth - 1)
