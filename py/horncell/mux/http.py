"""Streamable HTTP as a wire, in both eras."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

import aiohttp
import msgspec

from horncell.call import Json
from horncell.mux.web import NETWORK_ERRORS, EventStream, Web, dropped
from horncell.mux.wire import Peer, RpcError, UnreachableError, Wire, WireError, decode, read_lines

EVENTS = "text/event-stream"
BRIEF_SECONDS = 1.0  # For a courtesy that nothing depends on.


class Http(Wire):
    multiplexed = False

    def __init__(self, peer: Peer, web: Web) -> None:
        super().__init__(peer, web.max_bytes)
        self._web = web
        self._headers = {"Content-Type": "application/json", "Accept": f"application/json, {EVENTS}"}
        self._session: dict[str, str] = {}  # The headers that name a legacy session and its revision.
        self._legacy = False

    async def opened(self, revision: str) -> None:
        self._legacy = True
        self._session["MCP-Protocol-Version"] = revision

    async def send(self, message: Json, headers: Mapping[str, str]) -> None:
        method = message.get("method")
        body = msgspec.json.encode(message)
        try:
            response = await self._web.fetch("POST", {**self._headers, **self._session, **headers}, body)
        except UnreachableError as failure:
            self.peer.end(failure)
            raise
        try:
            if response.status >= 300:
                raise self._refusal(response.status, await self._web.read(response))
            if method == "initialize" and "Mcp-Session-Id" in response.headers:
                self._session["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
            if method and "id" in message:
                await self._take_answer(response, message["id"], method)
        except BaseException as error:
            response.close()
            if isinstance(error, NETWORK_ERRORS):
                raise dropped(error) from error
            raise
        self._finish(response)
        if method == "notifications/initialized":
            listening = asyncio.Event()
            self.peer.spawn(self._listen(listening))
            with suppress(TimeoutError):
                await asyncio.wait_for(listening.wait(), BRIEF_SECONDS)

    async def close(self) -> None:
        try:
            if "Mcp-Session-Id" in self._session:
                with suppress(WireError, TimeoutError):
                    async with asyncio.timeout(BRIEF_SECONDS):
                        (await self._web.fetch("DELETE", self._session)).release()
        finally:
            await self._web.close()

    async def _take_answer(self, response: aiohttp.ClientResponse, request_id: int, method: str) -> None:
        answered = False

        def take(data: bytes) -> bool:
            nonlocal answered
            if message := decode(data):
                answered = "method" not in message and message.get("id") == request_id
                self.peer.receive(message, request_id)
            return answered

        if response.headers.get("Content-Type", "").startswith(EVENTS):
            events = EventStream(self.max_bytes, lambda _, data: take(data))
            with suppress(*NETWORK_ERRORS):
                await events.read(response)
            while not answered and self._legacy and events.last_id and await self._resume(events):
                pass
        elif method == "subscriptions/listen":
            await read_lines(response.content.readany, self.max_bytes, take)
        elif not take(body := await self._web.read(response)):
            any(map(take, body.split(b"\n", 1000)))  # Some servers send a message on each line.
        if not answered:
            raise WireError(f"ended its reply (HTTP {response.status}) without an MCP answer")

    async def _resume(self, events: EventStream) -> bool:
        """Read on from where a request's stream broke off. The request is not sent again."""
        await asyncio.sleep(events.retry_seconds)
        with suppress(WireError, *NETWORK_ERRORS):
            async with await self._get(events) as response:
                if response.content_type == EVENTS:
                    await events.read(response)
                    return True
        return False

    async def _get(self, events: EventStream) -> aiohttp.ClientResponse:
        resumed = {"Last-Event-ID": events.last_id} if events.last_id else {}
        return await self._web.fetch("GET", {"Accept": EVENTS, **self._session, **resumed})

    async def _listen(self, listening: asyncio.Event) -> None:
        """Keep a legacy session's stream of unprompted messages open, if the upstream offers one."""
        events = EventStream(self.max_bytes, lambda _, data: self.peer.receive(decode(data) or {}))
        while True:
            try:
                async with await self._get(events) as response:
                    offered = listening.is_set()
                    listening.set()
                    if response.content_type == EVENTS:
                        await events.read(response)
                    elif not offered:
                        return
                    elif response.status in (400, 404):
                        raise UnreachableError("lost the session")
            except UnreachableError as failure:
                if listening.is_set():
                    self.peer.end(failure)
                listening.set()
                return
            except (WireError, *NETWORK_ERRORS):
                pass
            await asyncio.sleep(events.retry_seconds)

    def _finish(self, response: aiohttp.ClientResponse) -> None:
        """Keep the connection, without making the caller wait for the end of a stream."""

        async def drain() -> None:
            async with response:
                with suppress(TimeoutError, *NETWORK_ERRORS):
                    await asyncio.wait_for(response.content.wait_eof(), BRIEF_SECONDS)

        if response.content.is_eof():
            response.release()
        else:
            self.peer.spawn(drain())

    def _refusal(self, status: int, body: bytes) -> Exception:
        # The specification says 404; servers modelled on the TypeScript examples say 400.
        forgotten = status == 404 or (status == 400 and b"session" in body.lower())
        if forgotten and "Mcp-Session-Id" in self._session:
            self.peer.end(failure := WireError("lost the session", sent=False))
            return failure
        message = decode(body) or {}
        if "error" in message:
            return RpcError(message["error"])
        said = " ".join(body.decode(errors="replace").split()) if len(body) < 300 else ""
        return WireError(f"answered HTTP {status} {said}".strip(), sent=status >= 500)
