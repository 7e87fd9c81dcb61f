"""The HTTP+SSE transport of revision 2024-11-05 as a wire: one stream in, and a POST for each message out."""

import asyncio
from collections.abc import Mapping

import aiohttp
import msgspec

from horncell.call import Json
from horncell.mux.http import EVENTS
from horncell.mux.web import CONNECT_SECONDS, NETWORK_ERRORS, EventStream, Web, dropped
from horncell.mux.wire import Peer, Wire, WireError, decode


class Sse(Wire):
    def __init__(self, peer: Peer, web: Web) -> None:
        super().__init__(peer, web.max_bytes)
        self._web = web
        self._endpoint = web.url
        self._announced: asyncio.Queue[bytes] = asyncio.Queue(1)

    async def open(self) -> None:
        response = await self._web.fetch("GET", {"Accept": EVENTS})
        if response.status != 200 or response.content_type != EVENTS:
            response.close()
            raise WireError(f"answered HTTP {response.status} and no event stream", sent=False)
        self.peer.spawn(self._read(response))
        try:
            announced = await asyncio.wait_for(self._announced.get(), CONNECT_SECONDS / 2)
        except TimeoutError as error:
            raise WireError("named no endpoint on its event stream", sent=False) from error
        self._endpoint = self._web.resolve(announced.decode(errors="replace"))

    async def send(self, message: Json, headers: Mapping[str, str]) -> None:
        body = msgspec.json.encode(message)
        response = await self._web.fetch("POST", {"Content-Type": "application/json"}, body, self._endpoint)
        response.release()
        if response.status >= 300:
            failure = WireError(f"answered HTTP {response.status}", sent=response.status >= 500)
            if response.status == 404:
                self.peer.end(failure)
            raise failure

    async def close(self) -> None:
        await self._web.close()

    async def _read(self, response: aiohttp.ClientResponse) -> None:
        try:
            async with response:
                await EventStream(self.max_bytes, self._take).read(response)
            self.peer.end(WireError("closed its event stream"))
        except WireError as failure:
            self.peer.end(failure)
        except NETWORK_ERRORS as error:
            self.peer.end(dropped(error))

    def _take(self, name: bytes, data: bytes) -> None:
        if name == b"endpoint" and self._announced.empty():
            self._announced.put_nowait(data)
        elif message := decode(data):
            self.peer.receive(message)
