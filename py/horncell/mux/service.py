"""The upstreams of every open mesh."""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from horncell.bridge import prolog
from horncell.call import Caller, Json
from horncell.catalog.mesh import Mesh
from horncell.errors import HorncellError, exceeded
from horncell.mux.audience import Callback, Listeners, client_of
from horncell.mux.directory import Directory
from horncell.mux.files import Files, Reading
from horncell.mux.roots import ClientRoots
from horncell.mux.settings import Limits
from horncell.mux.upstream import Commons, Upstream
from horncell.system import Service, System
from horncell.tool import BUILTIN, Tool

WATCH_SECONDS = 0.5
STARTING_SECONDS = 20  # How long a call waits for an upstream that has yet to list its tools.
DRAIN_SECONDS = 30  # How long calls may run on in an upstream that was changed or removed.
MAX_INSTRUCTIONS = 8000  # Characters, of each upstream that is not transparent.


@dataclass(slots=True)
class Group:
    """The upstreams of one mesh."""

    mesh: Mesh
    files: Files
    listeners: Listeners = field(default_factory=Listeners)
    upstreams: dict[str, Upstream] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # Our part of `mesh.problems` that is the files'.
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)


def own_names() -> set[str]:
    """The names that no upstream may have."""
    return {tool.integration for tool in BUILTIN.values()} | {"tables", "data-grout"}


class Mux(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.groups: dict[str, Group] = {}
        self._commons = Commons(system, ClientRoots(), self._make_room)

    async def start(self) -> None:
        self.system.every(WATCH_SECONDS, self._tend)

    async def close(self) -> None:
        await asyncio.gather(*(self.shut(group.mesh) for group in list(self.groups.values())))

    async def open(self, mesh: Mesh, withheld: Collection[str]) -> None:
        """Start a mesh's upstreams, without those variables. Slow or broken ones are left to go on trying."""
        group = Group(mesh, Files(self.system.home, mesh.sources, mesh.environ, withheld))
        reading = await self._read(group)
        for path in mesh.sources.mcp:
            if path in reading.bad_files:
                raise HorncellError("invalid_config", reading.bad_files[path])
        self.groups[mesh.id] = group
        await self._first_try(self._apply(group, reading))

    async def shut(self, mesh: Mesh) -> None:
        if group := self.groups.pop(mesh.id, None):
            await asyncio.gather(*(upstream.close() for upstream in group.upstreams.values()))

    async def reload(self) -> None:
        """Take in changed files now, and wait for the first try of what they start."""
        for group in list(self.groups.values()):
            await self._refresh(group)
        await self._first_try(self._all())

    async def wait_for(self, mesh: Mesh, tool: str) -> None:
        """Give the upstreams that are still starting, and that may have `tool`, time to list their tools."""
        upstreams = self.groups[mesh.id].upstreams.values()
        likely = [upstream for upstream in upstreams if upstream.name in tool or upstream.entry.transparent]
        await self._first_try(likely, STARTING_SECONDS)

    async def place_of(self, caller: Caller, tool: Tool) -> list[str]:
        """What tells the session in which `tool` runs for `caller` from its account's others, if anything."""
        if tool.origin != "upstream" or not (
            found := self.groups[caller.mesh].upstreams.get(tool.integration)
        ):
            return []
        key, *_ = await found.place(caller, may_ask=True)
        return [part for part in (key.client, key.roots.decode()) if part]

    async def request(self, caller: Caller, method: str, params: Json) -> Json:
        """Answer a request about prompts, resources, completion or logging."""
        return await Directory(self._visible(caller), caller, self.system.door).request(method, params)

    def instructions(self, caller: Caller) -> str:
        speaking = {
            u: text for u in self._visible(caller) if (text := u.instructions.get(u.credentials_of(caller)))
        }
        if [upstream.entry.transparent for upstream in speaking] == [True]:
            return "".join(speaking.values())
        return "\n\n".join(f"## {u.name}\n\n{text[:MAX_INSTRUCTIONS]}" for u, text in speaking.items())

    @contextmanager
    def listening(self, caller: Caller, callback: Callback) -> Iterator[None]:
        """Hand `callback` the list changes, resource updates and log messages meant for this client."""
        with self.groups[caller.mesh].listeners.listening(client_of(caller), callback):
            yield

    def roots_changed(self, client_id: str) -> None:
        """The client's next call goes to the slot of its new roots."""
        self._commons.roots.forget(client_id)

    async def client_gone(self, client_id: str) -> None:
        self._commons.roots.forget(client_id)
        for upstream in self._all():
            for key, slot in list(upstream.slots.items()):
                for uri, subscribers in list(slot.audience.subscribers.items()):
                    for client in [client for client in subscribers if client[1] == client_id]:
                        await slot.unsubscribe(uri, client)
                slot.abandoned |= key.client == client_id
            upstream.sweep()

    def _all(self) -> list[Upstream]:
        return [upstream for group in self.groups.values() for upstream in group.upstreams.values()]

    def _visible(self, caller: Caller) -> list[Upstream]:
        group = self.groups[caller.mesh]
        names = {name.partition(".")[0] for name in group.mesh.visible(caller)} if group.upstreams else ()
        return [upstream for name, upstream in group.upstreams.items() if name in names]

    async def _tend(self) -> None:
        for group in list(self.groups.values()):
            await self._refresh(group)
        for upstream in self._all():
            upstream.sweep()

    async def _refresh(self, group: Group) -> None:
        async with group.reading:
            if group.files.changed():
                reading = await self._read(group)
                if self.groups.get(group.mesh.id) is group:
                    self._apply(group, reading)

    async def _read(self, group: Group) -> Reading:
        return await asyncio.to_thread(group.files.read, own_names(), self.system.url)

    def _apply(self, group: Group, reading: Reading) -> list[Upstream]:
        """Start, stop and restart what `reading` changes. An entry that an edit broke runs on as it was."""
        before, faults = group.upstreams, dict(reading.bad_files)
        group.upstreams = {name: before.pop(name) for name in reading.bad_entries if name in before}
        for name, fault in reading.bad_entries.items():
            running = name in group.upstreams
            faults[f"{name} (edited)" if running else name] = fault + " It runs as it was before." * running
        for name in group.faults:
            group.mesh.problems.pop(name, None)
        fresh = []
        for name, wanted in reading.wanted.items():
            if name in before and before[name].entry == wanted.entry:
                group.upstreams[name] = before.pop(name)
                group.upstreams[name].amend(wanted)
            else:
                fresh.append(Upstream(self._commons, group.mesh, group.listeners, wanted))
                group.upstreams[name] = fresh[-1]
        for name, old in before.items():
            old.retire()
            closing = self.system.spawn(old.close(patience=DRAIN_SECONDS))
            if name in group.upstreams:
                group.upstreams[name].succeed(old, closing)
        for upstream in fresh:
            upstream.scout()
        group.faults = faults
        group.mesh.problems.update(faults)
        return fresh

    async def _first_try(self, upstreams: list[Upstream], seconds: float = 0) -> None:
        scouts = [slot for upstream in upstreams for key, slot in upstream.slots.items() if key.scout]
        waits = [asyncio.create_task(slot.tried.wait()) for slot in scouts]
        try:
            if waits:
                await asyncio.wait(waits, timeout=seconds or self.system.config[Limits].first_try_seconds)
        finally:
            for wait in waits:
                wait.cancel()

    def _make_room(self, child: bool, account: str) -> None:
        limits = self.system.config[Limits]
        name, most = ("max_children", limits.max_children) if child else ("max_sessions", limits.max_sessions)
        held = [(u, key) for u in self._all() if child != bool(u.entry.url) for key in u.slots]
        slots = [[key.account, key.scout, upstream.slots[key].idle()] for upstream, key in held]
        match prolog.ask("upstreams", "room", most, account, slots):
            case ["stop", index]:
                held[index][0].stop(held[index][1])
            case ["full", count]:
                raise exceeded(
                    f"upstreams.{name}",
                    f"{count} upstream {'processes' if child else 'sessions'} are in use"
                    f"{', which is the share of one account' if count < most else ''}. "
                    f"Try again when one is idle, or raise {name} under [upstreams] in horncell.toml.",
                )
