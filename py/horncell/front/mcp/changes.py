"""Notifications that belong to no request: list changes, resource updates and upstreams' logs."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from horncell.call import Caller, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, exceeded
from horncell.front.mcp import tasks
from horncell.front.mcp.clients import Client
from horncell.front.mcp.results import meta_of
from horncell.front.mcp.wire import Push, Request, notification, object_in, refusal
from horncell.mux.service import Mux
from horncell.protocol import INVALID_PARAMS, INVALID_REQUEST, SUBSCRIPTION_KEY
from horncell.system import System

MOST_STREAMS = 2000  # Long-lived streams of one account.
MOST_URIS = 1000  # Resource subscriptions of one session or stream.
LONGEST_URI = 8192

TOOLS_CHANGED = "notifications/tools/list_changed"
UPDATED = "notifications/resources/updated"
FILTERS = {
    "toolsListChanged": TOOLS_CHANGED,
    "promptsListChanged": "notifications/prompts/list_changed",
    "resourcesListChanged": "notifications/resources/list_changed",
}


class Changes:
    def __init__(self, system: System) -> None:
        self._system = system
        self._streams: dict[str, set[asyncio.Event]] = {}
        self._subscribers: Counter[tuple[str, str, str]] = Counter()  # By mesh, client and URI.

    @contextmanager
    def watching(self, caller: Caller, client: Client, tell: Callable[[str, Json], object]) -> Iterator[None]:
        """Hand `tell` every notification that `client` is entitled to."""
        mesh = self._system[Meshes].of(caller)

        def tools_changed() -> None:
            if mesh.sources.expose == "all":  # Otherwise the list is always the same five.
                tell(TOOLS_CHANGED, {})

        def heard(method: str, params: Json) -> None:
            if method == TOOLS_CHANGED:
                tools_changed()
            elif method == UPDATED:
                uri = str(params.get("uri"))  # It may name a part of the resource subscribed to.
                if uri in client.uris or uri.startswith(tuple(client.uris)):
                    tell(method, params)
            elif method != "notifications/message" or client.takes_log(params):
                tell(method, params)

        mesh.watchers.append(tools_changed)
        try:
            with self._system[Mux].listening(caller, heard):
                yield
        finally:
            mesh.watchers.remove(tools_changed)

    @contextmanager
    def stream(self, account: str) -> Iterator[asyncio.Event]:
        """Count one long-lived stream. It is to end when the event is set."""
        streams = self._streams.setdefault(account, set())
        if len(streams) >= MOST_STREAMS:
            raise exceeded("mcp_streams", f"This account has {MOST_STREAMS} open event streams. Close some.")
        over = asyncio.Event()
        streams.add(over)
        try:
            yield over
        finally:
            streams.remove(over)

    def close(self) -> None:
        """End every long-lived stream."""
        for streams in self._streams.values():
            for over in streams:
                over.set()

    async def subscribe(self, caller: Caller, client: Client, uri: str) -> None:
        if uri in client.uris:
            return
        _check_size(len(client.uris) + 1, len(uri))
        await self._system[Mux].request(caller, "resources/subscribe", {"uri": uri})
        if uri not in client.uris:
            client.uris.add(uri)
            self._subscribers[caller.mesh, client.id, uri] += 1

    async def unsubscribe(self, caller: Caller, client: Client, uri: str) -> None:
        """The upstream is told once the last of a client's streams has let go of `uri`."""
        if uri not in client.uris:
            return
        client.uris.remove(uri)
        key = caller.mesh, client.id, uri
        self._subscribers[key] -= 1
        if not self._subscribers[key]:
            del self._subscribers[key]
            with suppress(HorncellError):  # The client hears no more of it either way.
                await self._system[Mux].request(caller, "resources/unsubscribe", {"uri": uri})

    async def unsubscribe_all(self, caller: Caller, client: Client) -> None:
        await asyncio.gather(*[self.unsubscribe(caller, client, uri) for uri in client.uris])

    async def listen(self, caller: Caller, client: Client, request: Request, push: Push) -> Json:
        """`subscriptions/listen`: returns only when the server ends the stream."""
        wanted = object_in(request.params, "notifications")
        uris = _texts_in(wanted, "resourceSubscriptions")
        _check_size(len(uris), max(map(len, uris), default=0))
        granted: Json = {name: True for name in FILTERS if wanted.get(name) is True}
        followed = await tasks.followed(self._system, caller, client, _texts_in(wanted, "taskIds"))
        reports: list[asyncio.Task[None]] = []
        tag = {SUBSCRIPTION_KEY: request.id}
        passed: set[str] = set()  # Empty until the acknowledgement has gone first.

        def tell(method: str, params: Json) -> None:
            tagged = notification(method, {**params, "_meta": meta_of(params) | tag})
            if method in passed and not push(tagged):
                over.set()  # A client that fell behind must learn that it missed something.

        with self.stream(caller.account) as over, self.watching(caller, client, tell):
            try:
                for uri in uris:
                    with suppress(HorncellError):  # The acknowledgement leaves out what was refused.
                        await self.subscribe(caller, client, uri)
                methods = {UPDATED, tasks.FINISHED, *(FILTERS[name] for name in granted)}
                if client.uris:
                    granted["resourceSubscriptions"] = [uri for uri in uris if uri in client.uris]
                if followed:
                    granted["taskIds"] = [task.id for task in followed]
                acknowledgement = {"_meta": tag, "notifications": granted}
                if not push(notification("notifications/subscriptions/acknowledged", acknowledgement)):
                    raise refusal(INVALID_REQUEST, "To listen, the client must accept text/event-stream.")
                passed |= methods
                reports += [self._system.spawn(tasks.report(self._system, caller, t, tell)) for t in followed]
                await over.wait()
            finally:
                for report in reports:
                    report.cancel()
                self._system.spawn(self.unsubscribe_all(caller, client))
        return {"_meta": tag}


def _texts_in(holder: Json, key: str) -> list[str]:
    texts = holder.get(key) or []
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise refusal(INVALID_PARAMS, f"`{key}` must be a list of strings.")
    return texts


def _check_size(count: int, longest: int) -> None:
    if count > MOST_URIS or longest > LONGEST_URI:
        raise exceeded(
            "mcp_subscriptions",
            f"Subscribe to at most {MOST_URIS} URIs, each of up to {LONGEST_URI} characters.",
        )
