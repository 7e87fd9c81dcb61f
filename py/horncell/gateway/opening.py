"""Turns sources into a mesh of tools, and keeps it and the settings in step with their files."""

import asyncio
import itertools
import time
from collections.abc import Hashable, Mapping
from pathlib import Path

from horncell.bridge import prolog
from horncell.catalog.mesh import Mesh, Meshes
from horncell.catalog.packs import Packs
from horncell.catalog.search import Search
from horncell.catalog.sources import Sources
from horncell.config import Config
from horncell.errors import HorncellError
from horncell.flows.skills import Skills
from horncell.models.settings import ModelSettings
from horncell.mux.service import Mux
from horncell.readers.settings import TableSettings
from horncell.readers.tables import signature, table_tools
from horncell.stamps import at_rest
from horncell.system import Service, System, log
from horncell.tool import BUILTIN
from horncell.toolsmith.service import Integrations
from horncell.warden.contracts import Contracts

WATCH_SECONDS = 0.5
RESTING, LONGEST_REST = 100, 10  # A folder is looked at a hundredth of the time, and every ten seconds.
SETTINGS = "horncell.toml"


class Opener(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._opening: dict[str, asyncio.Task[None]] = {}
        self._tables: dict[str, tuple[Hashable, set[str]]] = {}  # By mesh: signature, and troubled files.
        self._tables_due: dict[str, float] = {}
        self._settings = self._written_settings()

    async def start(self) -> None:
        if self.system.serving:
            self.system.every(WATCH_SECONDS, self.refresh)

    async def open(self, sources: Sources, environ: Mapping[str, str]) -> Mesh:
        meshes = self.system[Meshes].open
        if sources.name not in self._opening:
            for path in (*sources.mcp, *sources.data, *sources.rules):
                if not Path(path).exists():
                    raise HorncellError("invalid_config", f"{path} does not exist.")
            meshes[sources.name] = Mesh(sources, environ)
            self._opening[sources.name] = self.system.spawn(self._fill(meshes[sources.name]))
        mesh, opening = meshes[sources.name], self._opening[sources.name]
        await asyncio.shield(opening)
        return mesh

    async def shut(self, mesh: Mesh) -> None:
        del self._opening[mesh.id], self.system[Meshes].open[mesh.id]
        self._tables.pop(mesh.id, None)
        self._tables_due.pop(mesh.id, None)
        self.system[Packs].forget(mesh)
        prolog.tell("catalog", "forget_mesh", mesh.id)
        await self.system[Mux].shut(mesh)
        await self.system[Integrations].shut(mesh)

    async def refresh(self) -> None:
        await self._reread_settings()
        for mesh in list(self.system[Meshes].open.values()):
            if mesh.id in self._opening and self._opening[mesh.id].done():
                await self.system[Packs].refresh(mesh)
                await self._read_tables(mesh)
                await self.system[Integrations].refresh(mesh)

    async def _fill(self, mesh: Mesh) -> None:
        try:
            await self.system[Packs].refresh(mesh)
            builtin = sorted(BUILTIN.values(), key=lambda tool: tool.integration)
            for suite, tools in itertools.groupby(builtin, lambda tool: tool.integration):
                mesh.publish(suite, tools)
            await self.system[Skills].open(mesh)
            keys = [model.key_variable for model in self.system.config.named(ModelSettings).values()]
            await asyncio.gather(self._read_tables(mesh), self.system[Mux].open(mesh, keys))
            await self.system[Integrations].refresh(mesh)
            self.system[Contracts].watch(mesh)
            if self.system.serving:
                self.system.spawn(self.system[Search].index(mesh))
        except Exception:
            await self.shut(mesh)
            raise

    async def _read_tables(self, mesh: Mesh) -> None:
        if not mesh.sources.data or (began := time.monotonic()) < self._tables_due.get(mesh.id, 0):
            return
        before, troubled = self._tables.get(mesh.id, (None, set()))
        now = await asyncio.to_thread(signature, mesh.sources.data), self._settings
        self._tables_due[mesh.id] = began + min((time.monotonic() - began) * RESTING, LONGEST_REST)
        if now != before:
            settings = self.system.config.named(TableSettings)
            tools, problems = await asyncio.to_thread(table_tools, mesh.sources.data, settings)
            self._tables[mesh.id] = now, set(problems)
            for name in troubled:
                mesh.problems.pop(name, None)
            mesh.problems |= problems
            mesh.publish("tables", tools)

    async def _reread_settings(self) -> None:
        if (written := await at_rest(self._written_settings, self._settings)) == self._settings:
            return
        self._settings, problem = written, ""
        try:
            self.system.config = Config(self.system.home.settings)
        except HorncellError as error:
            problem = f"{error.message} The last good settings stay in force."
            log.warning("%s", problem)
        for mesh in self.system[Meshes].open.values():
            mesh.problems.pop(SETTINGS, None)
            mesh.problems |= {SETTINGS: problem} if problem else {}
            mesh.changed()

    def _written_settings(self) -> bytes:
        path = self.system.home.settings
        return path.read_bytes() if path.exists() else b""
