"""Who calls, what a tool may ask of the gateway while it runs, and what comes back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import msgspec
from msgspec.structs import replace

from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.payloads.payload import Payload
from horncell.system import System

if TYPE_CHECKING:
    from horncell.tasks.records import Task

Json = dict[str, Any]


class Channel(Protocol):
    """The way back to the MCP client that made one request, whatever its revision."""

    client_id: str  # The same for every request of one client, as far as it can be told.
    revision: str
    capabilities: Json
    log_level: str | None
    meta: Json  # The request's `_meta`, without the protocol's own keys.

    def notify(self, method: str, params: Json) -> None:
        """Send progress, a log message or the like, or drop it if the client does not take it."""

    def waited(self) -> float:
        """Seconds that the client has waited on its present request; zero while it is away answering."""

    async def ask(self, requests: dict[str, Json]) -> dict[str, Json]:
        """Put `{method, params}` requests (elicitation, sampling, roots) to the client; results by key."""


class Caller(msgspec.Struct, frozen=True):
    """Everything that a nested call inherits. It may add to `limits` and never drops one."""

    account: str
    mesh: str  # The set of sources that it sees; see `horncell.catalog.mesh`.
    operator: bool = False
    elicit: bool = False  # The operator lets this token's user approve through MCP elicitation.
    server: str = ""  # The named server that it came through, if any.
    limits: tuple[Json, ...] = ()  # `kernel/policy.pl` says what one may hold.
    client: str = ""  # The client program's name, which sets how long it will wait.
    channel: Channel | None = None
    parent: str | None = None  # The execution that this call is nested in.
    depth: int = 0
    credential: str = ""  # Its id in `tokens`, if it is stored. Lasting work ends when that is revoked.

    @property
    def agent(self) -> str:
        """The topic of a workspace's agent, if the credential is that agent's own."""
        return next((limit["agent"] for limit in self.limits if "agent" in limit), "")


class Reply(msgspec.Struct):
    """The outcome of a call. A failure is a reply too, with `error` set."""

    body: Json
    dg: Json
    error: HorncellError | None = None
    payload: Payload | None = None  # The whole result, of which `body` may be only the shape.
    blocks: Sequence[Json] = ()  # Images and other MCP content blocks that are not text.
    native: Json | None = None  # A transparent upstream's own MCP result, to be sent in place of `body`.

    def as_json(self) -> Json:
        """The reply for transports that have no content blocks of their own."""
        if self.blocks:
            return {**self.body, "content": self.blocks, "_dg": self.dg}
        return {**self.body, "_dg": self.dg}


class Door(Protocol):
    async def call(self, caller: Caller, name: str, args: Json) -> Reply:
        """Send one call through the whole chain."""

    async def open(self, sources: Sources, environ: Mapping[str, str]) -> str:
        """Make the tools of `sources` callable, and give the id of their mesh."""

    async def revive(self, caller: Json, sources: Sources) -> Caller:
        """A stored caller, ready to call again: under today's limits too, with its sources open."""

    async def resume(self, task: Task) -> None:
        """Start the held call of `task`, which has just been approved."""


class Context(msgspec.Struct):
    """One running call, as its tool sees it."""

    system: System
    caller: Caller
    tool: str
    execution_id: str
    args: Json = {}  # As the caller wrote them.
    effect: str = "none"  # As policy judged it.
    redact: Json = {}  # The classes to redact in `records` and in `text`.
    inputs: list[Payload] = []  # The data that the result is derived from.
    dg: Json = {}  # Additions to the envelope, such as `ctc`.
    nested: list[Json] = []  # The envelopes of the calls that it made.
    llm: int = 0  # Credits that it spent on a model, beyond its price. See `Ledger.hold`.

    async def call(self, name: str, args: Json, limits: Json | None = None) -> Reply:
        """Call another tool through the whole chain as the same caller, optionally under more `limits`.

        The operator's rights stay behind: a stored rule or flow may have been written by any token.
        """
        caller = replace(
            self.caller,
            operator=False,
            parent=self.execution_id,
            depth=self.caller.depth + 1,
            limits=(*self.caller.limits, limits) if limits else self.caller.limits,
        )
        reply = await self.system.door.call(caller, name, args)
        self.nested.append(reply.dg)
        return reply

    async def result(self, name: str, args: Json, limits: Json | None = None) -> Json:
        """The body of `call`'s reply. A failure is raised, and what is degraded is declared here too."""
        reply = await self.call(name, args, limits)
        if reply.error:
            raise reply.error
        for what in reply.dg.get("degraded", ()):
            self.degrade(what)
        return reply.body

    def degrade(self, what: str) -> None:
        """Declare in `_dg.degraded` that the result is weaker than usual."""
        if what not in (declared := self.dg.setdefault("degraded", [])):
            declared.append(what)
