"""One upstream of one mesh: which slot serves a caller, and what becomes of a request that fails."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import msgspec

from horncell.bridge import prolog
from horncell.call import Caller, Json
from horncell.catalog.mesh import Mesh
from horncell.errors import HorncellError, exceeded
from horncell.mux import roots
from horncell.mux.audience import Listeners
from horncell.mux.connect import Way
from horncell.mux.entries import Entry
from horncell.mux.files import Wanted
from horncell.mux.session import CAPABILITIES, Session
from horncell.mux.settings import Limits
from horncell.mux.slot import Slot
from horncell.mux.tools import Tools
from horncell.mux.wire import OversizeError, RpcError, WireError
from horncell.protocol import INVALID_REQUEST, MODERN
from horncell.system import System

log = logging.getLogger("horncell")
T = TypeVar("T")


class Key(NamedTuple):
    """Callers with the same key share a slot."""

    credentials: str = ""
    account: str = ""
    client: str = ""
    roots: bytes = b""
    legacy: bool = False


SCOUT = Key(roots=b"nobody's yet")  # Opened to learn the tools; the first caller takes it over if it can.


@dataclass(frozen=True, slots=True)
class Commons:
    """What the upstreams of all meshes share."""

    system: System
    roots: roots.ClientRoots
    make_room: Callable[[bool], None]  # For one more child, or else for one more HTTP session.


class Upstream:
    def __init__(self, commons: Commons, mesh: Mesh, listeners: Listeners, wanted: Wanted) -> None:
        self.system = commons.system
        self.mesh = mesh
        self.listeners = listeners
        self.wanted = wanted
        self.entry = wanted.entry
        self.name = wanted.entry.name
        self.tools = Tools(self)
        self.slots: dict[Key, Slot] = {}
        self.ways: dict[bool, Way] = {}  # What worked last, by whether the legacy era was preferred.
        self.software = ""
        self.revision = ""
        self.capabilities: Json = {}
        self.instructions = ""
        self.asks_roots = False  # As soon as a session opens.
        self.problem = ""
        self._commons = commons
        self._stopping: set[asyncio.Task[None]] = set()
        self._closed = False
        self._decisions: dict[object, Any] = {}
        mesh.watchers.append(self._forget_decisions)

    @property
    def limits(self) -> Limits:
        return self.system.config[Limits]

    def entry_for(self, credentials: str) -> Entry:
        return self.entry.accounts.get(credentials, self.entry)

    def decided(self, predicate: str, *inputs: str | tuple[str, ...]) -> Any:
        """The kernel's answer, remembered until the packs or the tools change. A tuple goes as a list."""
        if (question := (predicate, inputs)) not in self._decisions:
            plain = [list(each) if isinstance(each, tuple) else each for each in inputs]
            self._decisions[question] = prolog.ask("upstreams", predicate, self.mesh.id, *plain)
        return self._decisions[question]

    def scout(self, after: asyncio.Task[None] | None = None) -> None:
        """Open a session that is nobody's, to learn and follow the tools."""
        try:
            self._commons.make_room(not self.entry.url)
        except HorncellError as error:
            self._set_problem(error.message)
        else:
            self._set_problem(self.problem or "It is still starting.")
            self.slots[SCOUT] = Slot(self, ["", *self.entry.accounts], legacy=False, after=after)

    async def use(
        self,
        caller: Caller,
        work: Callable[[Slot, Session], Awaitable[T]],
        *,
        effect: str = "read",
        may_ask: bool = False,
    ) -> T:
        """Do `work` in the caller's session, and once more in a new one if that is safe."""
        slot = await self._slot(caller, may_ask)
        slot.audience.admit(caller)
        slot.busy += 1
        session = None
        try:
            async with asyncio.timeout(self.limits.call_seconds):
                session = await slot.ready()
                try:
                    return await work(slot, session)
                except WireError as failure:
                    if not _may_resend(failure, session, effect):
                        raise
                return await work(slot, session := await slot.ready())
        except TimeoutError as error:
            seconds = self.limits.call_seconds
            message = f"{self.name} did not answer in {seconds:g} s. The call may or may not have run."
            raise HorncellError("upstream_error", message, outcome="unknown") from error
        except (WireError, RpcError) as error:
            alone = not session or session.accounts <= {caller.account}
            raise self._failed(slot, error, output=alone) from None
        finally:
            slot.busy -= 1
            slot.used = time.monotonic()

    def met(self, session: Session, way: Way, *, legacy: bool) -> None:
        """Note what a new session says of the server."""
        self.ways[legacy] = way
        if legacy and self.revision:
            return
        before = self.capabilities
        self.software, self.revision = session.software, session.revision
        self.capabilities, self.instructions = session.capabilities, session.instructions
        self._announce(self.capabilities.keys() - before.keys())

    def publish(self) -> bool:
        """Put the tools of all open sessions in the catalog, and say whether it changed."""
        lists = [slot.tools for slot in self.slots.values() if slot.tools is not None]
        return not self._closed and self.tools.publish(lists)

    def amend(self, wanted: Wanted) -> None:
        """Take in a change that needs no restart."""
        healthy = self.problem == self.tools.problem
        self.wanted = wanted
        if self.publish() and healthy:
            self._set_problem(self.tools.problem)

    def report(self, slot: Slot, *, output: bool) -> None:
        """Bring `mesh.problems` up to date. What one account's child wrote is for that account's eyes."""
        if slot.failure and (told := f"It {slot.explain(slot.failure, output=True)}") != self.problem:
            log.log(logging.INFO if slot.failures else logging.WARNING, "Upstream %s: %s", self.name, told)
        if any(other.session for other in self.slots.values()):
            self._set_problem(self.tools.problem)
        elif slot.failure:
            public = output and not slot.credentials and not slot.audience.roots
            self._set_problem(f"It {slot.explain(slot.failure, output=public)}")

    def narrowed(self, client_roots: list[Json]) -> list[Json]:
        return roots.narrowed(self.mesh.id, self.entry, self.software, client_roots)

    def stop(self, key: Key) -> asyncio.Task[None]:
        slot = self.slots.pop(key)
        slot.task.cancel()
        self._stopping.add(slot.task)
        slot.task.add_done_callback(self._stopping.discard)
        return slot.task

    def sweep(self) -> None:
        """Stop idle slots. A scout stays where it costs no process, or has yet to succeed."""
        watched = bool(self.entry.url) or self.problem != self.tools.problem
        for key, slot in list(self.slots.items()):
            if slot.spare(self.limits.idle_seconds) and not (key == SCOUT and watched):
                self.stop(key)
        if watched and not self.slots:
            self.scout()

    def retire(self) -> None:
        """Leave the catalog and take no more calls."""
        self._closed = True
        self.mesh.watchers.remove(self._forget_decisions)
        self.mesh.problems.pop(self.name, None)
        self.mesh.publish(self.name, [])
        self._announce(set(self.capabilities))

    async def close(self, *, patience: float = 0) -> None:
        """Stop every slot, once its calls have ended or `patience` seconds have passed."""
        self._closed = True
        until = time.monotonic() + patience
        while time.monotonic() < until and any(slot.busy for slot in self.slots.values()):
            await asyncio.sleep(0.05)
        for key in list(self.slots):
            self.stop(key)
        if self._stopping:
            await asyncio.wait(self._stopping)

    async def _slot(self, caller: Caller, may_ask: bool) -> Slot:
        channel = caller.channel
        server = (
            self.name,
            self.software,
            self.entry.transport,
            _era(self.revision),
            self.entry.scope or "unset",
        )
        client = (
            (_era(channel.revision), *filter(channel.capabilities.__contains__, CAPABILITIES))
            if channel
            else ()
        )
        apart = self.decided("placement", server, client)
        told: list[Json] | None = []
        if channel and "roots" in apart:
            told = await self._commons.roots.of(caller.account, channel, may_ask=may_ask)
        key = Key(
            caller.account if caller.account in self.entry.accounts else "",
            caller.account if "account" in apart else "",
            channel.client_id if channel and ("client" in apart or told is None) else "",
            msgspec.json.encode(sorted(root["uri"] for root in told)) if told else b"",
            "era" in apart,
        )
        granted = await asyncio.to_thread(self.narrowed, told) if told and key not in self.slots else None
        if self._closed:
            message = f"{self.name} has just been changed or removed. Try again."
            raise HorncellError("upstream_error", message, outcome="not_run")
        if key not in self.slots:
            slot = self.slots[key] = self._new_slot(key)
            slot.account = key.account
            if told or "requests" in apart:
                slot.audience.roots = granted
        return self.slots[key]

    def _new_slot(self, key: Key) -> Slot:
        after = None
        if scout := self.slots.get(SCOUT):
            set_in_its_ways = bool(key.roots) and scout.audience.asked_roots.is_set()
            if scout.session and scout.credentials == key.credentials and not (key.legacy or set_in_its_ways):
                return self.slots.pop(SCOUT)
            if not self.entry.url:  # Two of a child may not get along: it may hold a port or a lock.
                after = self.stop(SCOUT)
        self._commons.make_room(not self.entry.url)
        return Slot(self, [key.credentials], legacy=key.legacy, after=after)

    def _failed(self, slot: Slot, error: WireError | RpcError, *, output: bool) -> HorncellError:
        message = f"{self.name} {slot.explain(error, output=output)}"
        if isinstance(error, RpcError):
            if error.code == INVALID_REQUEST and slot.session and slot.session.modern:
                message += ' If it sends requests to clients, its entry needs "protocol": "legacy".'
            return HorncellError("upstream_error", message, rpc=_scrubbed(error.error, slot))
        failure = HorncellError("upstream_error", message)
        if isinstance(error, OversizeError):
            failure = exceeded("upstreams.max_message_bytes", message)
        failure.details["outcome"] = "unknown" if error.sent else "not_run"
        if error.sent:
            failure.message = f"The call may or may not have run: {message}"
        return failure

    def _forget_decisions(self) -> None:
        self._decisions.clear()

    def _set_problem(self, problem: str) -> None:
        self.problem = problem
        if problem and not self._closed:
            self.mesh.problems[self.name] = problem
        elif not self._closed:
            self.mesh.problems.pop(self.name, None)

    def _announce(self, capabilities: set[str]) -> None:
        for kind in capabilities & {"prompts", "resources"}:
            self.listeners.announce(f"notifications/{kind}/list_changed")


def _era(revision: str) -> str:
    return "modern" if revision == MODERN else "legacy"


def _may_resend(failure: WireError, session: Session, effect: str) -> bool:
    refused = isinstance(failure, OversizeError) or not (failure.sent or session.failure)
    return prolog.tell(
        "upstreams", "may_resend", "refused" if refused else "lost" if failure.sent else "unsent", effect
    )


def _scrubbed(value: T, slot: Slot) -> T:
    """A JSON value without secrets in any of its strings."""
    if isinstance(value, dict):
        return {key: _scrubbed(item, slot) for key, item in value.items()}  # type: ignore[return-value]
    if isinstance(value, list):
        return [_scrubbed(item, slot) for item in value]  # type: ignore[return-value]
    return slot.scrub(value) if isinstance(value, str) else value  # type: ignore[return-value]
