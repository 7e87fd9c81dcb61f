"""The HTTP APIs of every open mesh, kept in step with the operator's files."""

import asyncio
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from horncell.call import Json
from horncell.catalog.mesh import Mesh
from horncell.errors import HorncellError
from horncell.mux.service import Mux, own_names
from horncell.mux.settings import Limits
from horncell.mux.variables import misconfigured
from horncell.system import Service, System, log
from horncell.tool import Tool
from horncell.toolsmith.contracts import Api
from horncell.toolsmith.credentials import Access, access_of
from horncell.toolsmith.documents import SUFFIXES, Documents
from horncell.toolsmith.reading import NAME, Reading, read_api
from horncell.toolsmith.tools import tool_of

if TYPE_CHECKING:
    from horncell.toolsmith.client import Client

FOLDER = "apis"
FAULTS_SHOWN = 5


@dataclass(eq=False, slots=True)
class Declared:
    """One reading of an API's files, which all meshes share."""

    fields: Json
    documents: Documents = field(default_factory=Documents)
    reading: Reading | None = None
    fault: str = ""


@dataclass(slots=True)
class Opened:
    """An API in one mesh, whose environment has its credentials."""

    declared: Declared
    taken: bool  # An upstream or a suite has its name.
    serving: bool = False
    problems: dict[str, str] = field(default_factory=dict)


class Integrations(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._declared: dict[str, Declared] = {}
        self._opened: dict[str, dict[str, Opened]] = {}  # By mesh and name.
        self._clients: dict[tuple[str, str], tuple[Access, Client]] = {}
        self._retired: set[Client] = set()
        self._reading = asyncio.Lock()

    async def refresh(self, mesh: Mesh) -> None:
        """Publish what has changed. An API that an edit broke runs on as it was."""
        if not (self._declared or self._opened.get(mesh.id) or self._named()):
            return
        async with self._reading:
            self._declared = await asyncio.to_thread(self._reread)
            opened = self._opened.setdefault(mesh.id, {})
            group = self.system[Mux].groups.get(mesh.id)
            taken = own_names() | (group.upstreams.keys() if group else set())
            for name in opened.keys() - self._declared.keys():
                self._withdraw(mesh, name, opened.pop(name), name in taken)
            for name, declared in self._declared.items():
                before = opened.get(name)
                if not before or (before.declared, before.taken) != (declared, name in taken):
                    opened[name] = await self._open(mesh, name, Opened(declared, name in taken), before)

    async def shut(self, mesh: Mesh) -> None:
        for name in self._opened.pop(mesh.id, {}):
            self._retire(mesh.id, name)

    async def close(self) -> None:
        await asyncio.gather(*(c.close() for c in (*self._retired, *(c for _, c in self._clients.values()))))

    def _named(self) -> dict[str, Json]:
        """The fields of each API. A file in the home's folder stands for a section that names it."""
        folder = self.system.home.path / FOLDER
        sections = {name: msgspec.to_builtins(api) for name, api in self.system.config.named(Api).items()}
        files = sorted(path for path in folder.glob("[!.]*") if path.suffix in SUFFIXES)
        claimed = {folder.parent / fields.get("file", "") for fields in sections.values()}
        found = {path.stem: {"file": str(path)} for path in files if path not in claimed}
        return found | {name: found.get(name, {}) | fields for name, fields in sections.items()}

    def _reread(self) -> dict[str, Declared]:
        declared = {}
        for name, fields in self._named().items():
            known = self._declared.get(name)
            fresh = known and known.fields == fields and not known.documents.changed()
            declared[name] = known if known and fresh else _read(name, fields, self.system.home.path)
        return declared

    async def _open(self, mesh: Mesh, name: str, opened: Opened, before: Opened | None) -> Opened:
        fault, reading = opened.declared.fault, opened.declared.reading
        if opened.taken:
            fault = "has the name of a suite or an upstream. Give it another"
        elif reading:
            try:
                tools = await asyncio.to_thread(self._tools, mesh, name, reading)
            except HorncellError as error:
                fault = error.message
            else:
                mesh.publish(name, tools)
                opened.serving = True
                opened.problems = {f"{name} (left out)": _told(reading.left_out)} if reading.left_out else {}
        if fault:
            opened.serving = bool(before and before.serving and not opened.taken)
            key = f"{name} (edited)" if opened.serving else f"{name} (API)" if opened.taken else name
            opened.problems[key] = (
                f"The API {fault.rstrip('.')}." + " It runs as it was before." * opened.serving
            )
        for key in before.problems if before else ():
            mesh.problems.pop(key, None)
        mesh.problems |= opened.problems
        return opened

    def _withdraw(self, mesh: Mesh, name: str, opened: Opened, taken: bool) -> None:
        for key in opened.problems:
            mesh.problems.pop(key, None)
        if opened.serving and not taken:
            mesh.publish(name, [])
        self._retire(mesh.id, name)

    def _tools(self, mesh: Mesh, name: str, reading: Reading) -> list[Tool]:
        access, tools = access_of(name, reading.api, mesh.environ, self.system.home.path), []
        client = partial(self._client, mesh.id, access, reading.api)
        for local, operation in reading.operations.items():
            params = {
                key: param
                for key, param in operation.params.items()
                if not access.sets(operation.place_of(key), param.name or key)
            }
            tools.append(tool_of(f"{name}.{local}", replace(operation, params=params), reading.api, client))
        return tools

    def _client(self, mesh: str, access: Access, api: Api) -> "Client":
        """Made at the first call, and anew at the first one after a change."""
        from horncell.toolsmith.client import Client

        key = mesh, access.entry.name
        if key not in self._clients or self._clients[key][0] is not access:
            self._retire(*key)
            most = self.system.config[Limits].max_message_bytes
            self._clients[key] = access, Client(access, api, self.system.home, most)
        return self._clients[key][1]

    def _retire(self, mesh: str, name: str) -> None:
        """Close a client once the calls that are under way have had their time."""

        async def close(client: "Client") -> None:
            await asyncio.sleep(self.system.config[Limits].call_seconds)
            self._retired.discard(client)
            await client.close()

        if held := self._clients.pop((mesh, name), None):
            self._retired.add(held[1])
            self.system.spawn(close(held[1]))


def _read(name: str, fields: Json, folder: Path) -> Declared:
    declared = Declared(fields)
    try:
        if not NAME.fullmatch(name):
            raise misconfigured("needs a name of letters, digits, `_` and `-` only")
        declared.reading = read_api(fields, folder, declared.documents)
    except HorncellError as error:
        declared.fault = error.message
    except Exception as error:  # One odd document must not stop the gateway.
        log.exception("The API %s could not be read", name)
        declared.fault = f"cannot be read ({type(error).__name__}). The log has the cause"
    declared.documents.release()
    return declared


def _told(left_out: dict[str, str]) -> str:
    shown = [f"{name[:100]} {why.rstrip('.')}." for name, why in list(left_out.items())[:FAULTS_SHOWN]]
    more = len(left_out) - len(shown)
    return " ".join([*shown, *([f"{more:,} more are left out."] if more else ()), "`exclude` silences this."])
