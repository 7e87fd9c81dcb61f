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
from horncell.mux.wire import NO_REQUESTS, OversizeError, RpcError, WireError
from horncell.protocol import MODERN
from horncell.system import System

log = logging.getLogger("horncell")
T = TypeVar("T")
ASKS = (
    f"ran up to a question that it cannot put in revision {MODERN}. From now on a client that takes "
    'questions meets it in an older one, so call again from such a client, or give it "protocol": "legacy".'
)


class Key(NamedTuple):
    """Callers with the same key share a slot."""

    credentials: str = ""
    account: str = ""
    client: str = ""
    roots: bytes = b""
    legacy: bool = False
    scout: bool = False  # Opened to learn the tools; the first caller takes it over if it can.


@dataclass(frozen=True, slots=True)
class Commons:
    """What the upstreams of all meshes share."""

    system: System
    roots: roots.ClientRoots
    make_room: Callable[[bool, str], None]  # For one more child, or else HTTP session, of an account.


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
        self.instructions: dict[str, str] = {}  # By credentials, as they may speak of their holder.
        self.asks_roots = False  # As soon as a session opens.
        self.predecessor: asyncio.Task[None] | None = None  # Closes the children of its former entry.
        self._successor: Upstream | None = None  # The same server, restarted after an edit.
        self._sends_requests = False  # It has tried to, in a modern session.
        self._faults: dict[str, str] = {}  # By credentials. Each completes "The upstream ...".
        self._commons = commons
        self._stopping: set[asyncio.Task[None]] = set()
        self._closed = False

    @property
    def limits(self) -> Limits:
        return self.system.config[Limits]

    def credentials_of(self, caller: Caller) -> str:
        """The account whose own credentials `caller` uses, or nothing for the common ones."""
        return caller.account if caller.account in self.entry.accounts else ""

    def entry_for(self, credentials: str) -> Entry:
        return self.entry.accounts.get(credentials, self.entry)

    def decided(self, predicate: str, *inputs: str | list[str]) -> Any:
        return self.mesh.ask("upstreams", predicate, self.mesh.id, *inputs)

    def succeed(self, old: "Upstream", closing: asyncio.Task[None]) -> None:
        """Start in place of `old`. The same server keeps its tools meanwhile, so that calls wait for it."""
        self.predecessor = None if self.entry.url else closing
        self.scout()
        if (old.entry.command, old.entry.url) == (self.entry.command, self.entry.url):
            self.software, self.revision, self.capabilities = old.software, old.revision, old.capabilities
            self.asks_roots, old._successor = old.asks_roots, self
            self.tools.lists = {c: t for c, t in old.tools.lists.items() if c in ("", *self.entry.accounts)}
            self.publish()

    def scout(self) -> None:
        """Open a session that is nobody's for each set of credentials that is watched and has none."""
        served = {key.credentials for key in self.slots}
        for credentials in [c for c in ("", *self.entry.accounts) if c not in served and self._watched(c)]:
            try:
                self._commons.make_room(not self.entry.url, "")
            except HorncellError as error:
                self._faults[credentials] = f"cannot start: {error.message}"
            else:
                self._faults.setdefault(credentials, "is still starting.")
                self.slots[Key(credentials, scout=True)] = Slot(self, credentials)
            self._show_problem()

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
            if session and session.modern and NO_REQUESTS in str(error):
                learnt, self._sends_requests = not self._sends_requests, True
                if learnt and prolog.tell("upstreams", "may_resend", "lost", effect):
                    return await self.use(caller, work, effect=effect, may_ask=may_ask)
                raise HorncellError("upstream_error", f"{self.name} {ASKS}", outcome="unknown") from None
            alone = not session or session.accounts <= {caller.account}
            raise self._failed(slot, error, output=alone) from None
        finally:
            slot.busy -= 1
            slot.used = time.monotonic()

    def met(self, session: Session, way: Way, credentials: str, *, legacy: bool) -> None:
        """Note what a new session says of the server."""
        self.ways[legacy] = way
        if legacy and self.revision:
            return
        before = self.capabilities
        self.software, self.revision = session.software, session.revision
        self.capabilities, self.instructions[credentials] = session.capabilities, session.instructions
        self._announce(self.capabilities.keys() - before.keys())

    def publish(self) -> bool:
        """Put the tools of all open sessions in the catalog, and say whether it changed."""
        lists = [(slot.credentials, slot.tools) for slot in self.slots.values() if slot.tools is not None]
        return not self._closed and self.tools.publish(lists)

    def amend(self, wanted: Wanted) -> None:
        """Take in a change that needs no restart."""
        self.wanted = wanted
        self.publish()
        self._show_problem()

    def report(self, slot: Slot, *, output: bool) -> None:
        """Bring `mesh.problems` up to date. What one account's child wrote is for that account's eyes."""
        credentials = slot.credentials
        if slot.failure and (told := slot.explain(slot.failure, output=True)) != self._faults.get(
            credentials
        ):
            whose = f"{self.name} (for {credentials})" if credentials else self.name
            log.log(logging.INFO if slot.failures else logging.WARNING, "Upstream %s: It %s", whose, told)
        if any(other.session for other in self.slots.values() if other.credentials == credentials):
            self._faults.pop(credentials, None)
        elif slot.failure:
            self._faults[credentials] = slot.explain(slot.failure, output=output and not slot.audience.roots)
        self._show_problem()

    def narrowed(self, client_roots: list[Json]) -> list[Json]:
        return roots.narrowed(self.mesh.id, self.entry, self.software, client_roots)

    def stop(self, key: Key) -> asyncio.Task[None]:
        slot = self.slots.pop(key)
        slot.task.cancel()
        self._stopping.add(slot.task)
        slot.task.add_done_callback(self._stopping.discard)
        return slot.task

    def sweep(self) -> None:
        """Stop idle slots, and the scouts of accounts' own credentials as soon as they have listed."""
        for key, slot in list(self.slots.items()):
            patience = 0 if key.scout and key.credentials else self.limits.idle_seconds
            if slot.idle() >= patience and not (key.scout and self._watched(key.credentials)):
                self.stop(key)
        self.scout()

    def retire(self) -> None:
        """Leave the catalog and take no more calls."""
        self._closed = True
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

    async def place(self, caller: Caller, may_ask: bool) -> tuple[Key, list[Json] | None, list[str]]:
        """The key of the caller's slot, the roots that it told, and what the kernel keeps apart."""
        channel = caller.channel
        speaks = "asking" if self._sends_requests else _era(self.revision)
        server = (self.name, self.software, self.entry.transport, speaks, self.entry.scope or "unset")
        client = (
            (_era(channel.revision), *filter(channel.capabilities.__contains__, CAPABILITIES))
            if channel
            else ()
        )
        apart = self.decided("placement", list(server), list(client))
        told: list[Json] | None = []
        if channel and "roots" in apart:
            told = await self._commons.roots.of(caller.account, channel, may_ask=may_ask)
        key = Key(
            self.credentials_of(caller),
            caller.account if "account" in apart else "",
            channel.client_id if channel and ("client" in apart or told is None) else "",
            msgspec.json.encode(sorted(root["uri"] for root in told)) if told else b"",
            "era" in apart,
        )
        return key, told, apart

    async def _slot(self, caller: Caller, may_ask: bool) -> Slot:
        key, told, apart = await self.place(caller, may_ask)
        granted = await asyncio.to_thread(self.narrowed, told) if told and key not in self.slots else None
        if self._successor:  # The edit came while this call was being judged or charged.
            return await self._successor._slot(caller, may_ask)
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
        after, scouting = None, Key(key.credentials, scout=True)
        if scout := self.slots.get(scouting):
            set_in_its_ways = bool(key.roots) and scout.audience.asked_roots.is_set()
            if (scout.session or not scout.tried.is_set()) and not (key.legacy or set_in_its_ways):
                return self.slots.pop(scouting)
            if not self.entry.url:  # Two of a child may not get along: it may hold a port or a lock.
                after = self.stop(scouting)
        self._commons.make_room(not self.entry.url, key.account)
        return Slot(self, key.credentials, legacy=key.legacy, after=after)

    def _watched(self, credentials: str) -> bool:
        """Whether a scout stays: it has yet to succeed, or follows the common tools without a process."""
        unproven = credentials in self._faults or credentials not in self.tools.lists
        return unproven or bool(self.entry.url and not credentials)

    def _failed(self, slot: Slot, error: WireError | RpcError, *, output: bool) -> HorncellError:
        message = f"{self.name} {slot.explain(error, output=output)}"
        if isinstance(error, RpcError):
            return HorncellError("upstream_error", message, rpc=slot.scrub(error.error))
        failure = HorncellError("upstream_error", message)
        if isinstance(error, OversizeError):
            failure = exceeded("upstreams.max_message_bytes", message)
        failure.details["outcome"] = "unknown" if error.sent else "not_run"
        if error.sent:
            failure.message = f"The call may or may not have run: {message}"
        return failure

    def _show_problem(self) -> None:
        """Everybody reads it, so it tells nothing of any account's own credentials."""
        problem = self.tools.problem
        if "" in self._faults:
            others = self.tools.lists.keys() - self._faults.keys()
            subject = "For accounts without credentials of their own, it" if others else "It"
            problem = f"{subject} {self._faults['']}"
        elif self._faults:
            problem = "It does not yet work with some accounts' own credentials. The log has the cause."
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
