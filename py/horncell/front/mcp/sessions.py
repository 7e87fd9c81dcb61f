"""Sessions of the legacy revisions. One belongs to the account and server that opened it."""

import asyncio
import secrets
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Annotated

import msgspec
from msgspec.structs import replace

from horncell.call import Caller, Json
from horncell.config import Settings, section
from horncell.errors import exceeded
from horncell.front.mcp.changes import Changes
from horncell.front.mcp.channel import RequestChannel
from horncell.front.mcp.clients import Client, name_of
from horncell.front.mcp.wire import Push, Request, notification, nowhere, object_in, text_in
from horncell.mux.service import Mux
from horncell.protocol import LEGACY, LOG_LEVELS
from horncell.system import System

LARGEST_CAPABILITIES = 64 * 1024  # Bytes of JSON; a session keeps them.
SWEEP_SECONDS = 1.0


@section("mcp")
class McpSettings(Settings, frozen=True):
    sessions: Annotated[int, msgspec.Meta(gt=0)] = 2000  # Of one account.
    session_idle_seconds: Annotated[float, msgspec.Meta(gt=0)] = 24 * 3600
    answer_seconds: Annotated[float, msgspec.Meta(gt=0)] = 600  # For a client to answer a question.


@dataclass(eq=False, slots=True)
class Session:
    id: str
    caller: Caller
    client: Client
    used: float = field(default_factory=time.monotonic)
    stream: asyncio.Event | None = None  # Setting it ends the stream that `client.push` writes to.
    watch: ExitStack = field(default_factory=ExitStack)

    @property
    def busy(self) -> bool:
        return bool(self.stream or self.client.running)

    async def serve(self, push: Push, over: asyncio.Event) -> None:
        """Be the session's one stream until `over` is set, as a newer stream does."""

        def push_or_end(message: Json) -> bool:
            if not push(message):
                over.set()  # A client that fell behind must learn that it missed something.
            return not over.is_set()

        if self.stream:
            self.stream.set()
        self.stream, self.client.push = over, push_or_end
        try:
            await over.wait()
        finally:
            if self.stream is over:
                self.stream, self.client.push = None, nowhere


class Sessions:
    def __init__(self, system: System, changes: Changes) -> None:
        self._system = system
        self._changes = changes
        self._accounts: dict[str, dict[str, Session]] = {}
        self._sweeper: asyncio.Task[None] | None = None

    def open(self, caller: Caller, initialize: Request, client_id: str | None = None) -> Session:
        """The session that `initialize` asks for. It is a client of its own, unless one is named."""
        asked = text_in(initialize.params, "protocolVersion")
        capabilities = object_in(initialize.params, "capabilities")
        if len(msgspec.json.encode(capabilities)) > LARGEST_CAPABILITIES:
            raise exceeded(
                "mcp_capabilities", f"`capabilities` may take {LARGEST_CAPABILITIES} bytes at most."
            )
        client = Client(
            client_id or secrets.token_hex(12),
            asked if asked in LEGACY else LEGACY[0],
            name_of(object_in(initialize.params, "clientInfo")),
            capabilities,
            LOG_LEVELS[0],
            lasting=True,
        )
        self._make_room(caller.account)
        caller = replace(caller, client=client.name, channel=RequestChannel(client, {}, nowhere, 0))
        session = Session(secrets.token_urlsafe(24), caller, client)
        session.watch.enter_context(
            self._changes.watching(caller, client, lambda *told: client.push(notification(*told)))
        )
        self._accounts[caller.account][session.id] = session
        self._sweeper = self._sweeper or self._system.every(SWEEP_SECONDS, self._sweep)
        return session

    def find(self, caller: Caller, session_id: str) -> Session | None:
        session = self._accounts.get(caller.account, {}).get(session_id)
        if session is None or session.caller.mesh != caller.mesh or session.caller.server != caller.server:
            return None
        session.used = time.monotonic()
        return session

    def end(self, session: Session) -> None:
        del self._accounts[session.caller.account][session.id]
        session.watch.close()
        session.client.cancel()
        if session.stream:
            session.stream.set()
        self._system.spawn(self._release(session))

    def end_client(self, account: str, client_id: str) -> None:
        """A client has gone, in whichever era it spoke."""
        for session in tuple(self._accounts.get(account, {}).values()):
            if session.client.id == client_id:
                self.end(session)
        self._system.spawn(self._system[Mux].client_gone(client_id))

    def _make_room(self, account: str) -> None:
        """Many clients never end their sessions, so the one idle for longest gives way."""
        sessions, most = self._accounts.setdefault(account, {}), self._system.config[McpSettings].sessions
        if len(sessions) < most:
            return
        idle = [session for session in sessions.values() if not session.busy]
        if not idle:
            raise exceeded("mcp.sessions", f"This account has {most} sessions in use. End one.")
        self.end(min(idle, key=lambda session: session.used))

    async def _release(self, session: Session) -> None:
        await self._changes.unsubscribe_all(session.caller, session.client)
        await self._system[Mux].client_gone(session.client.id)

    async def _sweep(self) -> None:
        now, idle = time.monotonic(), self._system.config[McpSettings].session_idle_seconds
        for session in [session for sessions in self._accounts.values() for session in sessions.values()]:
            if session.busy:
                session.used = now
            elif now - session.used > idle:
                self.end(session)
