"""Finding tools from a goal: each mesh's index, kept in step with its tools."""

import asyncio
import time
import weakref
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from horncell.catalog.mesh import Mesh
from horncell.catalog.ranking import Contract, Ranker, contract, weights_of
from horncell.embedding.service import Embedder, NoModelError, unpacked
from horncell.errors import HorncellError, exceeded
from horncell.system import Service, System
from horncell.tool import Tool

LONGEST_GOAL = 20_000
INDEX_SECONDS = 90  # How long start-up waits for vectors.
FIRST_SECONDS = 20  # For how long after a mesh opens a search waits for its vectors.
CHANGE_SECONDS = 1  # For how long after the tools change a search waits for their vectors.


@dataclass(frozen=True, slots=True)
class Found:
    hits: list[tuple[str, float]]  # Tool names with scores in 0..1, best first.
    degraded: str | None = None  # Why the search was weaker than usual.


class Search(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._indexes = weakref.WeakValueDictionary[int, _Index]()  # Each lives as long as its mesh.

    async def index(self, mesh: Mesh) -> None:
        """Embed the tools of `mesh`, now and whenever they change. Returns soon if there is no model."""
        job = self._index(mesh).embed()
        try:
            await self.system[Embedder].fetch()
        except NoModelError:
            return
        await asyncio.wait([job], timeout=INDEX_SECONDS)

    async def find(self, mesh: Mesh, goal: str, among: Collection[str], limit: int, haste: str = "") -> Found:
        """The best `limit` of the tools named in `among`. A tool's score does not depend on `among`.

        `haste` is a clause that says why there is no time for the model.
        """
        if len(goal) > LONGEST_GOAL:
            raise exceeded(
                "goal_length", f"A goal has at most {LONGEST_GOAL:,} characters. Leave out its data."
            )
        goal = goal.strip()
        if not (goal and among and mesh.tools):
            return Found([])
        if not self.system.serving:
            await self.index(mesh)
        index, named = self._index(mesh), mesh.find(goal)
        question = goal, named.name if named else None, among, limit, weights_of(mesh)
        if not (why := haste):
            try:
                ranker = await index.hybrid()
                return Found(await self.system[Embedder].run(partial(ranker.best, *question)))
            except NoModelError as error:
                why = error.message
        hits = await asyncio.to_thread((await index.lexical()).best, *question)
        return Found(hits, f"Search matched words only, because {why}.")

    def _index(self, mesh: Mesh) -> "_Index":
        index = self._indexes.get(id(mesh))
        if not index:
            index = self._indexes[id(mesh)] = _Index(self.system, mesh)
            mesh.watchers.append(index.changed)
        return index


@dataclass(slots=True)
class _Edition:
    """One state of a mesh's tools. The ranker is built by the first search, which keeps start-up light."""

    tools: dict[str, Tool]
    contracts: dict[str, Contract]
    vectors: list[bytes] | None = None
    ranker: Ranker | None = None

    def contracts_of(self, tools: dict[str, Tool]) -> dict[str, Contract]:
        """Those of a later state, in which most tools are the same."""
        return {
            name: self.contracts[name] if self.tools.get(name) is tool else contract(tool)
            for name, tool in sorted(tools.items())
        }


class _Index:
    def __init__(self, system: System, mesh: Mesh) -> None:
        self._system = system
        self._mesh = mesh
        self._edition = _Edition({}, {})
        self._building = asyncio.Lock()
        self._job: asyncio.Task[str | None] | None = None
        self._due = 0.0

    def changed(self) -> None:
        self.embed()

    def embed(self) -> asyncio.Task[str | None]:
        """The job that gives the current tools their vectors. Its result is the reason if it could not."""
        if not self._job or self._job.done():
            self._due = time.monotonic() + (CHANGE_SECONDS if self._job else FIRST_SECONDS)
            self._job = self._system.spawn(self._embed())
        return self._job

    async def hybrid(self) -> Ranker:
        """The ranker with vectors, or `NoModelError`."""
        if not self._embedded():
            job = self.embed()
            self._system[Embedder].folder()
            await asyncio.wait([job], timeout=max(0, self._due - time.monotonic()))
            if not self._embedded():
                raise NoModelError((job.done() and job.result()) or "the tools are still being embedded")
        return await self._ranker(self._edition)

    async def lexical(self) -> Ranker:
        return await self._ranker(await self._current())

    def _embedded(self) -> bool:
        return self._edition.tools is self._mesh.tools and self._edition.vectors is not None

    async def _embed(self) -> str | None:
        embedder = self._system[Embedder]
        try:
            await embedder.fetch(patiently=True)
            while not self._embedded():
                edition = await self._current()
                vectors = await embedder.store([each.text for each in edition.contracts.values()])
                async with self._building:
                    edition.vectors, edition.ranker = vectors, None
        except HorncellError as error:
            return error.message.rstrip(".")
        return None

    async def _current(self) -> _Edition:
        async with self._building:
            tools, last = self._mesh.tools, self._edition
            if last.tools is not tools:
                contracts = await asyncio.to_thread(last.contracts_of, tools)
                if contracts == last.contracts:
                    last.tools = tools
                else:
                    self._edition = _Edition(tools, contracts)
            return self._edition

    async def _ranker(self, edition: _Edition) -> Ranker:
        async with self._building:
            edition.ranker = edition.ranker or await asyncio.to_thread(
                lambda: Ranker(edition.contracts, unpacked(edition.vectors) if edition.vectors else None)
            )
            return edition.ranker
