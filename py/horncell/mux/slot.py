"""One party's place at an upstream: a session that is reopened whenever it is lost."""

from __future__ import annotations

import asyncio
import logging
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from horncell.call import Context, Json
from horncell.mux.audience import Audience, Client
from horncell.mux.connect import Way, connect, ways
from horncell.mux.roots import stated_roots
from horncell.mux.session import Pending, Session
from horncell.mux.variables import HIDDEN, scrub_all
from horncell.mux.wire import RpcError, UnreachableError, WireError
from horncell.protocol import METHOD_NOT_FOUND

if TYPE_CHECKING:
    from horncell.mux.oauth import Grant
    from horncell.mux.upstream import Upstream

log = logging.getLogger("horncell")

FIRST_DELAY, LONGEST_DELAY = 0.25, 30.0  # Seconds between attempts; each failure doubles it.
STABLE_SECONDS = 10  # A session that lasted this long resets the delay.
PATIENCE_SECONDS = 2  # A call waits for an attempt that is due within this.
RELIST_SECONDS = 300  # Not every upstream says when its tools change.
LISTS = {f"notifications/{kind}/list_changed": kind for kind in ("tools", "prompts", "resources")}


class Slot:
    def __init__(
        self,
        upstream: Upstream,
        credentials: str,
        *,
        legacy: bool = False,
        after: asyncio.Task[None] | None = None,
    ) -> None:
        """It opens once what it replaces has closed."""
        self.upstream = upstream
        self.account = ""  # Whose it is, unless it is shared.
        self.credentials = credentials
        self.audience = Audience(upstream.listeners, upstream.narrowed, stated_roots(upstream.entry))
        self.session: Session | None = None
        self.failure: WireError | None = None
        self.tools: list[Json] | None = None
        self.lists: dict[str, list[Json]] = {}  # As last listed, to find where a name or URI belongs.
        self.busy = 0
        self.abandoned = False  # Its one client has left.
        self.used = time.monotonic()
        self.tried = asyncio.Event()
        self.failures = 0
        self._legacy = legacy
        self._grant: Grant | None = None
        self._due = 0.0
        self._attempted = asyncio.Event()
        self._hurry = asyncio.Event()
        self._stale = asyncio.Event()
        self._acknowledged = asyncio.Event()
        self._listening: asyncio.Task[None] | None = None
        self.task = upstream.system.spawn(self._keep(after))

    def idle(self) -> float:
        """For how many seconds nobody has needed it; negative while somebody does."""
        if self.busy or self.audience.subscribers or not self.tried.is_set():
            return -1
        return sys.float_info.max if self.abandoned else time.monotonic() - self.used

    async def ready(self) -> Session:
        """The session, after at most one attempt to reopen it."""
        if not self.session or self.session.failure:
            if self.upstream.entry.url:  # Asking costs a server little, while a child may be in a crash loop.
                self._hurry.set()
            elif self.failure and self._due - time.monotonic() > PATIENCE_SECONDS:
                raise self.failure.met(sent=False)
            if not self.task.done():
                await self._attempted.wait()
        if not self.session:
            raise (self.failure or WireError("was stopped")).met(sent=False)
        return self.session

    def scrub(self, said: Any, *, wholly: bool = False) -> Any:
        """Text or JSON without secrets, or `wholly` without any value that the entry gives the upstream."""
        entry = self.upstream.entry_for(self.credentials)
        return scrub_all(said, [*(entry.private if wholly else entry.secrets), *self._tokens()])

    def cleared(self, result: Json, ctx: Context) -> Json:
        """`result` without the upstream's own keys and tokens."""
        credentials = [*self.upstream.entry_for(self.credentials).credentials, *self._tokens()]
        written = msgspec.json.encode(result) if credentials else b""
        if echoed := [each for each in credentials if msgspec.json.encode(each)[1:-1] in written]:
            ctx.degrade(f"a credential in the result was replaced by {HIDDEN}")
        return scrub_all(result, echoed, HIDDEN) if echoed else result

    def _tokens(self) -> list[str]:
        return self._grant.secrets if self._grant else []

    def explain(self, failure: Exception, *, output: bool) -> str:
        """The end of a sentence that starts with the upstream's name."""
        said: str = self.scrub(str(failure), wholly=not isinstance(failure, RpcError))
        text = said[:1000].rstrip(".") + "."
        if output and isinstance(failure, WireError) and failure.output:
            text += f" Its last output:\n{self.scrub(failure.output, wholly=True)[-1500:]}"
        return text

    async def subscribe(self, session: Session, uri: str, client: Client, alias: str) -> None:
        first = uri not in self.audience.subscribers
        if first and not session.modern:
            await session.request("resources/subscribe", {"uri": uri})
        self.audience.subscribers.setdefault(uri, {})[client] = alias
        if first and session.modern:
            await self._listen_anew(session)

    async def unsubscribe(self, uri: str, client: Client) -> None:
        subscribers = self.audience.subscribers.get(uri, {})
        if subscribers.pop(client, None) is None or subscribers:
            return
        del self.audience.subscribers[uri]
        if self.session and self.session.modern:
            await self._listen_anew(self.session)
        elif self.session:
            self.session.spawn(self.session.request("resources/unsubscribe", {"uri": uri}))

    async def list_tools(self, session: Session) -> bool:
        """Publish the session's tools, and say whether the catalog changed."""
        try:
            self.tools = await session.pages("tools/list", "tools")
        except RpcError as error:
            if "tools" in session.capabilities and error.code != METHOD_NOT_FOUND:
                raise
            self.tools = []
        return self.upstream.publish()

    def notified(self, session: Session, method: str, params: Json, call: Pending | None) -> None:
        if method == "notifications/subscriptions/acknowledged":
            self._acknowledged.set()
        elif method not in LISTS:
            self.audience.relay(session, method, params, call)
        elif LISTS[method] == "tools":
            self._stale.set()
        else:
            self.lists.clear()
            self.upstream.listeners.announce(method, self.account)

    async def answer(self, requests: dict[str, Json], session: Session, call: Pending | None) -> Json:
        answers = await self.audience.answer(requests, session, call)
        self.upstream.asks_roots |= self.audience.asked_roots.is_set() and not session.accounts
        return answers

    async def _keep(self, after: asyncio.Task[None] | None) -> None:
        try:
            for earlier in filter(None, (after, self.upstream.predecessor)):
                await asyncio.wait([earlier])
            while True:
                self._due = 0
                session = await self._attempt()
                self._settle(session)
                if session:
                    await self._hold(session)
                self.upstream.report(self, output=not (session and session.accounts))
                self.tried.set()
                await self._pause()
        finally:
            self.failure = WireError("was stopped")
            self._settle(None)
            self.tried.set()

    def _settle(self, session: Session | None) -> None:
        """Give the calls that wait the outcome of an attempt."""
        self.session = session
        self._hurry.clear()
        self._attempted.set()
        self._attempted = asyncio.Event()

    async def _attempt(self) -> Session | None:
        seconds = self.upstream.limits.connect_seconds
        try:
            async with asyncio.timeout(seconds):
                session = await self._open()
        except TimeoutError:
            self.failure = WireError(f"did not answer in {seconds:g} s (upstreams.connect_seconds)")
        except (WireError, RpcError) as error:
            self.failure = error if isinstance(error, WireError) else WireError(str(error))
        except Exception as error:
            log.exception("The upstream %s could not be opened", self.upstream.name)
            self.failure = WireError(f"could not be opened ({type(error).__name__})")
        else:
            self.failure = None
            return session
        return None

    async def _open(self) -> Session:
        upstream, entry = self.upstream, self.upstream.entry_for(self.credentials)
        if entry.url:
            from horncell.mux.oauth import Grant

            self._grant = Grant(entry, self.credentials, upstream.system.home)
        known: Way | None = upstream.ways.get(self._legacy)
        order = sorted(ways(entry, legacy=self._legacy), key=lambda way: way != known)
        self.audience.asked_roots.clear()
        session, way = await connect(self, entry, self._grant, order, upstream.limits.max_message_bytes)
        try:
            upstream.met(session, way, self.credentials, legacy=self._legacy)
            self._stale.clear()
            await self.list_tools(session)
            await self._restore(session)
        except BaseException:
            await session.close()
            raise
        return session

    async def _restore(self, session: Session) -> None:
        if session.modern:
            await self._listen_anew(session)
            return
        for uri in list(self.audience.subscribers):
            with suppress(RpcError):
                await session.request("resources/subscribe", {"uri": uri})
        if self.audience.roots and self.upstream.asks_roots:  # Let it take them in before the first call.
            with suppress(TimeoutError):
                await asyncio.wait_for(self.audience.asked_roots.wait(), 1)
            await asyncio.sleep(0.05)

    async def _hold(self, session: Session) -> None:
        began = time.monotonic()
        self.upstream.report(self, output=False)
        self.tried.set()
        session.spawn(self._follow_tools(session))
        try:
            await session.ended.wait()
        except BaseException:
            await session.close()
            raise
        self.session, self.failure, self.tools = None, session.failure, None
        self.lists.clear()
        if time.monotonic() - began > STABLE_SECONDS:
            self.failures = 0
        if session.wire.multiplexed:
            await session.close()
        else:
            self.upstream.system.spawn(session.close(patience=self.upstream.limits.call_seconds))

    async def _pause(self) -> None:
        delay = min(FIRST_DELAY * 2 ** min(self.failures, 16), LONGEST_DELAY)
        self._due = time.monotonic() + delay
        await asyncio.sleep(FIRST_DELAY if self.failures else 0)
        self.failures += 1
        with suppress(TimeoutError):
            await asyncio.wait_for(self._hurry.wait(), self._due - time.monotonic())

    async def _follow_tools(self, session: Session) -> None:
        """List again after changes, in a small share of the time however many come."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stale.wait(), RELIST_SECONDS)
            notified = self._stale.is_set()
            self._stale.clear()
            began = time.monotonic()
            with suppress(WireError, RpcError, TimeoutError):
                async with asyncio.timeout(self.upstream.limits.connect_seconds):
                    if not await self.list_tools(session) and notified:
                        self.upstream.listeners.announce("notifications/tools/list_changed", self.account)
            self.upstream.report(self, output=False)
            await asyncio.sleep(min(0.1 + 4 * (time.monotonic() - began), 5))

    async def _listen_anew(self, session: Session) -> None:
        if self._listening:
            self._listening.cancel()
        self._acknowledged.clear()
        self._listening = None
        if session.changes(self.audience.subscribers):
            self._listening = session.spawn(self._listen(session))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._acknowledged.wait(), 1)

    async def _listen(self, session: Session) -> None:
        delay = FIRST_DELAY
        while not session.failure:
            began = time.monotonic()
            try:
                wanted = session.changes(self.audience.subscribers)
                await session.request("subscriptions/listen", {"notifications": wanted})
            except (RpcError, UnreachableError):
                self._acknowledged.set()
                return
            except WireError:
                pass
            delay = (
                FIRST_DELAY if time.monotonic() - began > STABLE_SECONDS else min(2 * delay, LONGEST_DELAY)
            )
            await asyncio.sleep(delay)
            self._stale.set()  # A change may have been missed meanwhile.
