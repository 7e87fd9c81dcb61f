"""Finding tools from a goal."""

from collections.abc import Collection
from dataclasses import dataclass

from horncell.catalog.mesh import Mesh
from horncell.system import Service


@dataclass(frozen=True, slots=True)
class Found:
    hits: list[tuple[str, float]]  # Tool names with scores in 0..1, best first.
    degraded: str | None = None  # Why the search was weaker than usual.


class Search(Service):
    async def index(self, mesh: Mesh) -> None:
        """Prepare to search `mesh`."""

    async def find(self, mesh: Mesh, goal: str, among: Collection[str], limit: int) -> Found:
        """The best `limit` of the tools named in `among`."""
        import bm25s
        import Stemmer

        tools = [mesh.tools[name] for name in among if name in mesh.tools]
        texts = [f"{tool.name} {tool.description}".replace("_", " ") for tool in tools]
        *documents, words = bm25s.tokenize(
            [*texts, goal], stemmer=Stemmer.Stemmer("english"), return_ids=False, show_progress=False
        )
        if not tools or not words:
            return Found([])
        index = bm25s.BM25()
        index.index(documents, show_progress=False)
        hits = [(t.name, float(s / (s + 2))) for t, s in zip(tools, index.get_scores(words), strict=True) if s]
        return Found(sorted(hits, key=lambda hit: -hit[1])[:limit], "Search is lexical: no embedding model.")
