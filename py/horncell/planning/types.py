"""Each mesh's typed graph in Prolog, brought up to date when it is next needed."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import msgspec

from horncell.bridge import prolog
from horncell.call import Json
from horncell.catalog.mesh import Mesh, Meshes
from horncell.errors import HorncellError
from horncell.planning.contracts import Semio, declared, flattened
from horncell.planning.shapes import Shapes, contract_hash
from horncell.system import Service, System

Hashes = dict[str, tuple[str, str]]  # By tool: the hash of its contract, and the shape of its result.
_thread = ThreadPoolExecutor(1, "planning")


async def think(source: str, predicate: str, *inputs: Any) -> Any:
    """Ask `pl/SOURCE.pl` on the one thread that changes the graph, so that no search sees it change."""

    def work() -> Any:
        prolog.load(f"pl/{source}.pl")
        return prolog.ask(source.rpartition("/")[2], predicate, *inputs)

    return await asyncio.get_running_loop().run_in_executor(_thread, work)


@dataclass(slots=True)
class _Graph:
    mesh: Mesh
    built: tuple[int, int] | None = None  # The mesh's edition and the shapes that Prolog has.
    hashes: Hashes = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # Malformed declarations, by tool.
    problem: str = ""  # What a pack did wrong.


class Types(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._graphs: dict[str, _Graph] = {}
        self._updating = asyncio.Lock()

    async def ready(self, mesh: Mesh) -> dict[str, str]:
        """Have the module `types` know `mesh`. Gives what is wrong with tools' declarations, by tool."""
        graph = self._graphs.get(mesh.id)
        if not (graph and graph.built == (mesh.edition, self.system[Shapes].news)):
            graph = await asyncio.shield(self.system.spawn(self._update(mesh)))
        if graph.problem:
            raise HorncellError("invalid_config", f"A rule pack's types or adapters fail: {graph.problem}.")
        return graph.faults

    async def _update(self, mesh: Mesh) -> _Graph:
        async with self._updating:
            for name, graph in list(self._graphs.items()):
                if self.system[Meshes].open.get(name) is not graph.mesh:
                    del self._graphs[name]
                    _thread.submit(prolog.tell, "types", "forget", name)
            graph = self._graphs.setdefault(mesh.id, _Graph(mesh))
            if graph.built != (state := (mesh.edition, self.system[Shapes].news)):
                await self._send(graph, state)
            return graph

    async def _send(self, graph: _Graph, state: tuple[int, int]) -> None:
        shapes = await self.system[Shapes].of(graph.mesh)
        hashes, changed, graph.faults = await asyncio.to_thread(_changes, graph, shapes)
        removed = [*graph.hashes.keys() - hashes.keys()]
        scope = "changed" if graph.built and graph.built[0] == state[0] else "all"
        if changed or removed or scope == "all":
            graph.problem = await think("types/types", "update", graph.mesh.id, changed, removed, scope)
        graph.built, graph.hashes = (None, graph.hashes) if graph.problem else (state, hashes)


def _changes(graph: _Graph, shapes: Hashes) -> tuple[Hashes, list[Json], dict[str, str]]:
    """The hashes of all the tools, the contracts of those that changed, and the faults in declarations."""
    hashes, changed, faults = {}, [], {}
    for name, tool in graph.mesh.tools.items():
        if tool.hidden:
            continue
        digest = contract_hash(tool)
        seen_under, shape = shapes.get(name, ("", ""))
        hashes[name] = digest, (shape := shape if seen_under == digest else "")
        try:
            semio = declared(tool)
        except msgspec.ValidationError as error:
            semio, faults[name] = Semio(), str(error)
        if hashes[name] != graph.hashes.get(name):
            changed.append(flattened(tool, semio, msgspec.json.decode(shape) if shape else None))
    return hashes, changed, faults
