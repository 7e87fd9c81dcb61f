"""One connection to `/ws`: requests side by side, and the pushes of its subscriptions."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import aiohttp
import msgspec

from horncell import cbor
from horncell.errors import HorncellError
from horncell.sdk.errors import error_of, lost, unreached
from horncell.sdk.events import Event, Subscription
from horncell.sdk.link import UNCONNECTED, Link, not_connected, refusal
from horncell.sdk.reply import Json

SUBPROTOCOL = "datagrout-jsonrpc.v1"
PING_SECONDS = 20
AT_ONCE = 256  # The gateway's default for `ws.requests`.


class _Pending(NamedTuple):
    response: asyncio.Future[Json]
    subscription: Subscription | None


class Socket:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse[Any], url: str, timeout: float | None) -> None:
        self._socket, self._url, self._timeout = socket, url, timeout
        self._ids, self._room = itertools.count(1), asyncio.Semaphore(AT_ONCE)
        self._pending: dict[int, _Pending] = {}
        self._suspects: set[int] = set()  # Of having caused the errors in `_unowned`, which name no request.
        self._unowned: list[Json] = []
        self.subscriptions: dict[str, Subscription] = {}
        self.reader = asyncio.create_task(self._read())

    @classmethod
    async def open(cls, link: Link) -> Socket:
        url, headers = await link.route("ws")
        try:
            socket = await link.session.ws_connect(
                url, protocols=[SUBPROTOCOL], headers=headers, heartbeat=PING_SECONDS, max_msg_size=0
            )
        except aiohttp.WSServerHandshakeError as error:
            if error.status >= 500:
                raise unreached(url, f"HTTP {error.status}") from None
            raise refusal(url, error.status, error.headers or {}, {}) from None  # The cause holds the token.
        except UNCONNECTED as error:
            raise not_connected(url, error) from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise unreached(url, type(error).__name__) from None
        return cls(socket, url, link.timeout)

    async def request(
        self,
        method: str,
        params: Json,
        encode: Callable[[Any], bytes],
        subscription: Subscription | None = None,
    ) -> Json:
        """The result. With a `subscription`, the pushes that the result announces go there."""
        number = next(self._ids)
        frame = encode({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        kind = aiohttp.WSMsgType.TEXT if frame.startswith(b"{") else aiohttp.WSMsgType.BINARY
        async with self._room:
            if self.reader.done():
                raise unreached(self._url, "the socket closed")
            response = asyncio.get_running_loop().create_future()
            self._pending[number] = _Pending(response, subscription)
            try:
                async with asyncio.timeout(self._timeout):
                    await self._socket.send_frame(frame, kind)
                    return _result_of(await response)
            except (aiohttp.ClientError, OSError) as error:
                raise lost(self._url, repr(error)) from error
            finally:
                response.cancel()

    async def close(self) -> None:
        await self._socket.close()
        await self.reader

    async def _read(self) -> None:
        try:
            async for frame in self._socket:
                if frame.type is aiohttp.WSMsgType.TEXT:
                    self._take(msgspec.json.decode(frame.data))
                elif frame.type is aiohttp.WSMsgType.BINARY:
                    self._take(cbor.loads(frame.data))
        finally:
            error = lost(self._url, f"the socket closed with code {self._socket.close_code}")
            for number in list(self._pending):
                self._answer(number, {"error": {"data": error.as_json()}})

    def _take(self, message: Json) -> None:
        if message.get("method") == "notification":
            told = message["params"]
            if subscription := self.subscriptions.get(told["subscription"]):
                subscription.put(Event(told["topic"], told["event"], told["data"]))
        elif message.get("id") in self._pending:
            self._answer(message["id"], message)
        elif "error" in message:
            self._unowned.append(message)
            self._suspects |= self._pending.keys()
        if self._unowned and len(self._suspects) <= len(self._unowned):  # All the others were answered.
            for number, error in zip(sorted(self._suspects), self._unowned, strict=False):
                self._answer(number, error)
            self._unowned.clear()

    def _answer(self, number: int, message: Json) -> None:
        response, subscription = self._pending.pop(number)
        self._suspects.discard(number)
        if not response.done():
            if subscription and "result" in message:  # Here, since a push may be the very next frame.
                self.subscriptions[message["result"]["subscription"]] = subscription
            response.set_result(message)


def _result_of(response: Json) -> Json:
    if "error" not in response:
        result: Json = response["result"]
        return result
    raise _error_in(response["error"])


def _error_in(error: Json) -> HorncellError:
    said = {"code": "invalid_request", "message": error.get("message"), **error.get("data", {})}
    if not said.pop("_dg", None) and said["code"] == "interrupted":  # By a socket that is closing.
        said["unanswered"] = True
    return error_of(**said)
