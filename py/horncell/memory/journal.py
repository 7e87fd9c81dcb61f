"""A journal: the facts `memory(Id, At, Kind, Text, Details)` of a cell, and an index to find them by."""

import asyncio
import math
from collections import OrderedDict, defaultdict
from typing import Any, NamedTuple

from horncell.call import Context, Json
from horncell.catalog.lexical import terms
from horncell.cells.ops import Query
from horncell.cells.owners import owner_of
from horncell.cells.service import Cells
from horncell.embedding.service import Embedder, NoModelError, unpacked
from horncell.errors import exceeded
from horncell.payloads.work import compute
from horncell.system import Service, System

MOST_ENTRIES = 100_000
MOST_INDEXED = 200_000  # Entries of all the journals whose indexes are kept.
EMBEDDING_SECONDS = 5  # How long a recall waits for new entries' vectors.
WORDS_SHARE = 0.3  # Of relevance, beside meaning.

DEFINED = "current_predicate(memory/5), _G = memory(Id, At, Kind, Text, Details)"
ENTRY = "call(_G), atom(Id), number(At), atom(Kind), atom(Text), is_dict(Details)"
LISTED = f"findall([Id, At, Kind, P], ({DEFINED}, {ENTRY}, P = Details.get(pinned, false)), Listed)"
TEXTS = f"{DEFINED}, member(Id, _Ids), once(({ENTRY}))"


class Listed(NamedTuple):
    at: float
    kind: str
    pinned: bool


class Recalled(NamedTuple):
    relevance: dict[str, float]  # By id, the most relevant first.
    seed_mode: str


class Index:
    """The words and vectors of one journal's entries, as of `version`."""

    def __init__(self) -> None:
        self.version = 0
        self.entries: dict[str, Listed] = {}
        self.postings: defaultdict[str, set[str]] = defaultdict(set)
        self.unembedded: dict[str, str] = {}
        self.vectors: dict[str, bytes] = {}
        self.embedding: asyncio.Task[None] | None = None
        self.updating = asyncio.Lock()

    def update(self, listed: dict[str, Listed], texts: dict[str, str]) -> None:
        if gone := {name for name, entry in self.entries.items() if name not in listed or name in texts}:
            self.postings = defaultdict(set, {term: ids - gone for term, ids in self.postings.items()})
            self.vectors = {name: vector for name, vector in self.vectors.items() if name not in gone}
        for name, text in texts.items():
            for term in terms(text):
                self.postings[term].add(name)
        self.unembedded = {name: text for name, text in (self.unembedded | texts).items() if name in listed}
        self.entries = listed

    def by_words(self, query: str) -> dict[str, float]:
        """The share of the query's words that each entry has, a rare word counting for more."""
        found = [self.postings.get(term, ()) for term in set(terms(query))]
        weights = [math.log(1 + len(self.entries) / max(1, len(ids))) for ids in found]
        shares, total = defaultdict[str, float](float), sum(weights)
        for ids, weight in zip(found, weights, strict=True):
            for name in ids:
                shares[name] += weight / total
        return shares

    def ranked(self, query: str, vector: Any, kind: str | None, limit: int) -> dict[str, float]:
        scores = self.by_words(query)
        if vector is not None:
            names = [name for name in self.entries if name in self.vectors]
            cosines = (unpacked([self.vectors[name] for name in names]) @ vector).clip(0, 1).tolist()
            scores = {
                name: WORDS_SHARE * scores.get(name, 0) + (1 - WORDS_SHARE) * cosine
                for name, cosine in zip(names, cosines, strict=True)
            }
        wanted = [name for name in scores if kind in (None, self.entries[name].kind)]
        wanted.sort(key=lambda name: (-scores[name], -self.entries[name].at))
        return {name: round(scores[name], 4) for name in wanted[:limit]}


class Journals(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._indexes: OrderedDict[tuple[str, str], Index] = OrderedDict()

    async def index(self, ctx: Context, journal: str) -> Index:
        """The journal's index, with every write that has been acknowledged."""
        key = owner_of(ctx.caller, journal), journal
        if not (version := await self.system[Cells].version(*key)):
            return Index()
        index = self._indexes[key] = self._indexes.pop(key, Index())
        async with index.updating:
            if index.version < version:
                await self._catch_up(index, *key)
                while sum(len(each.entries) + 10 for each in self._indexes.values()) > MOST_INDEXED:
                    self._indexes.popitem(last=False)
        return index

    async def recall(self, ctx: Context, index: Index, query: str, kind: str | None, limit: int) -> Recalled:
        if not index.entries:
            return Recalled({}, "empty")
        vector = None
        try:
            vector = await self.system[Embedder].run(lambda encoder: encoder.vector(query))
            await self._embedded(index)
        except NoModelError as error:
            vector = None
            ctx.degrade(f"Memories were found by their words alone: {error.message}.")
        async with index.updating:
            found = await compute(len(index.entries) * 400, index.ranked, query, vector, kind, limit)
        return Recalled(found, "lexical" if vector is None else "semantic")

    async def _catch_up(self, index: Index, account: str, journal: str) -> None:
        cells = self.system[Cells]
        answers = await cells.query(account, journal, Query(LISTED, limit=1))
        listed = {name: Listed(at, kind, pin is True) for name, at, kind, pin in answers.results[0]["Listed"]}
        if len(listed) > MOST_ENTRIES:
            raise exceeded("journal_entries", f"A journal has at most {MOST_ENTRIES:,} entries. Forget some.")
        new = [name for name, entry in listed.items() if index.entries.get(name) != entry]
        texts = await cells.query(account, journal, Query(TEXTS, {"_Ids": new}, limit=MOST_ENTRIES))
        searched = {row["Id"]: _searched(row) for row in texts.results}
        await compute(
            len(listed) * 100 + sum(map(len, searched.values())) * 20, index.update, listed, searched
        )
        index.version = answers.version

    async def _embedded(self, index: Index) -> None:
        async def embed() -> None:
            texts = dict(index.unembedded)
            vectors = await self.system[Embedder].store(list(texts.values()))
            async with index.updating:
                for (name, text), vector in zip(texts.items(), vectors, strict=True):
                    if index.unembedded.get(name) == text:
                        index.vectors[name] = vector
                        del index.unembedded[name]

        while index.unembedded:
            if not index.embedding or index.embedding.done():
                index.embedding = self.system.spawn(embed())
            try:
                await asyncio.wait_for(asyncio.shield(index.embedding), EMBEDDING_SECONDS)
            except TimeoutError:
                raise NoModelError(f"{len(index.unembedded):,} entries are still being embedded") from None


async def entries(ctx: Context, journal: str, ids: list[str]) -> list[Json]:
    """These entries as the caller may see them."""
    found = await asked(ctx, journal, TEXTS, {"_Ids": ids}, len(ids)) if ids else []
    return [
        {**row["Details"], "id": row["Id"], "at": row["At"], "kind": row["Kind"], "text": row["Text"]}
        for row in found
    ]


async def asked(ctx: Context, namespace: str, goal: str, bindings: Json, limit: int) -> list[Json]:
    """The answers to a goal, through policy and redaction."""
    args = {"namespace": namespace, "prolog": goal, "bindings": bindings, "limit": limit, "head": False}
    return list((await ctx.result("logic.query", args))["results"])


def _searched(row: Json) -> str:
    details = row["Details"]
    labels = [details.get(key) for key in ("tags", "about")]
    return " ".join([row["Text"], *(str(word) for each in labels if isinstance(each, list) for word in each)])
