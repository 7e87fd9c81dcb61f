"""What waits to be written to one socket, in order."""

import asyncio
from collections import deque
from typing import Any

import msgspec
from starlette.types import Send

from horncell.front.rpc import cbor
from horncell.payloads.work import compute

MOST_BACKLOG = 8 << 20  # Bytes of pushes that a reader may be behind.


class Outbox:
    """A response holds its request's place until it is written. Pushes have no such brake, so a limit."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._waiting: deque[tuple[bytes, bool, asyncio.Future[None] | None]] = deque()
        self._stirred = asyncio.Event()
        self._backlog = 0
        self._last: dict[str, Any] | None = None
        self._over = False

    def push(self, message: Any, binary: bool) -> bool:
        """Queue a message that nobody waits for. False if the reader is too far behind."""
        if self._backlog > MOST_BACKLOG:
            return False
        text = msgspec.json.encode(message)
        self._backlog += len(text)
        self._queue(text, binary, None)
        return True

    def respond(self, text: bytes, binary: bool) -> asyncio.Future[None]:
        """Queue JSON. The future is done once that is written, or never can be."""
        written = asyncio.get_running_loop().create_future()
        self._queue(text, binary, written)
        return written

    def close(self, code: int, reason: str) -> None:
        """Close the socket after what is queued, and take no more."""
        self._last = {"type": "websocket.close", "code": code, "reason": reason}
        self._over = True
        self._stirred.set()

    async def write(self) -> None:
        """Write until the socket is closed, from either end."""
        try:
            while self._waiting or not self._last:
                if self._waiting:
                    await self._write_first()
                else:
                    self._stirred.clear()
                    await self._stirred.wait()
            await self._send(self._last)
        except (OSError, RuntimeError):  # uvicorn's words for a peer that has gone.
            pass
        finally:
            self._over = True
            while self._waiting:
                _release(self._waiting.popleft()[2])

    def _queue(self, text: bytes, binary: bool, written: asyncio.Future[None] | None) -> None:
        if self._over:
            _release(written)
        else:
            self._waiting.append((text, binary, written))
            self._stirred.set()

    async def _write_first(self) -> None:
        text, binary, written = self._waiting[0]
        frame = (
            {"bytes": await compute(len(text), cbor.from_json, text)} if binary else {"text": text.decode()}
        )
        await self._send({"type": "websocket.send", **frame})
        self._waiting.popleft()
        self._backlog -= 0 if written else len(text)
        _release(written)


def _release(written: asyncio.Future[None] | None) -> None:
    if written and not written.done():
        written.set_result(None)
