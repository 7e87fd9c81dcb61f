"""The HTTP response to one MCP message: plain JSON, or an event stream once something must go first."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from starlette.types import Receive, Send

from horncell.front.http import respond

KEEPALIVE_SECONDS = 15.0
WATCH_AFTER_SECONDS = 0.05  # A quicker call is not worth the task that notices a hang-up.
MOST_BACKLOG = 8 * 1024 * 1024  # Bytes that a stream's reader may be behind before pushes fail.
STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


class Response:
    """Use it as a context manager, so that nothing of it outlives the request."""

    hung_up = False
    _ended = False
    _timer: asyncio.TimerHandle | None = None
    _watcher: asyncio.Task[None] | None = None
    _writer: asyncio.Task[None] | None = None

    def __init__(self, receive: Receive, send: Send, accept: bytes) -> None:
        self._receive = receive
        self._send = send
        self._accept = accept
        self.headers: Sequence[tuple[bytes, bytes]] = ()

    def __enter__(self) -> "Response":
        return self

    def __exit__(self, *raised: object) -> None:
        self._ended = True
        for pending in (self._timer, self._watcher, self._writer):
            if pending:
                pending.cancel()

    @property
    def can_stream(self) -> bool:
        return b"text/event-stream" in self._accept or b"*/*" in self._accept

    def on_hang_up(self, callback: Callable[[], object]) -> None:
        """Call `callback` if the client closes the connection before the response is finished."""
        self._timer = asyncio.get_running_loop().call_later(WATCH_AFTER_SECONDS, self._watch, callback)

    def open_stream(self) -> None:
        if self._writer is None:
            self._backlog = bytearray()
            self._stirred = asyncio.Event()
            self._writer = asyncio.create_task(self._write())

    def push(self, message: Any) -> bool:
        if self._ended or self.hung_up or not self.can_stream:
            return False
        self.open_stream()
        if len(self._backlog) > MOST_BACKLOG:
            return False
        self._queue(message)
        return True

    async def finish(self, status: int, message: Any) -> None:
        """Send the last message; for None, end without one. A stream's status is already 200."""
        self._ended = True
        if self._writer:
            if message is not None:
                self._queue(message)
            self._stirred.set()
            await self._writer
        elif message is not None:
            await respond(self._send, status, message, self.headers)
        else:
            await self._send(
                {"type": "http.response.start", "status": status, "headers": self._no_body(status)}
            )
            await self._send({"type": "http.response.body"})

    def _no_body(self, status: int) -> list[tuple[bytes, bytes]]:
        return [*self.headers] if status == 204 else [*self.headers, (b"content-length", b"0")]

    def _queue(self, message: Any) -> None:
        self._backlog += b"event: message\ndata: %b\n\n" % msgspec.json.encode(message)
        self._stirred.set()

    def _watch(self, callback: Callable[[], object]) -> None:
        async def watch() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass
            self.hung_up = True
            if not self._ended:
                callback()

        self._watcher = asyncio.create_task(watch())

    async def _write(self) -> None:
        await self._send(
            {"type": "http.response.start", "status": 200, "headers": [*STREAM_HEADERS, *self.headers]}
        )
        while True:
            self._stirred.clear()
            last, body = self._ended, bytes(self._backlog) or b":\n\n"
            self._backlog.clear()
            await self._send({"type": "http.response.body", "body": body, "more_body": not last})
            if last:
                return
            keepalive = asyncio.get_running_loop().call_later(KEEPALIVE_SECONDS, self._stirred.set)
            await self._stirred.wait()
            keepalive.cancel()
