"""What the transports share: their interface, their failures, and cutting bytes into messages."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any, Protocol

import msgspec

from horncell.call import Json

BURST_LINES = 64  # A chunk with more lines than this is a flood, and its sender is slowed down.
FLOOD_SHARE = 0.2  # Of the event loop's time.
# The Python SDK's and FastMCP's words, when a tool tries to ask its client that way in the modern era.
NO_REQUESTS = "server-initiated requests"


class WireError(Exception):
    """A request got no answer. The text completes "The upstream ..."."""

    def __init__(self, reason: str, *, sent: bool = True, output: str = "") -> None:
        super().__init__(reason)
        self.sent = sent  # False only when the request certainly did not run.
        self.output = output  # The last lines that a child wrote to standard error.

    def met(self, *, sent: bool) -> "WireError":
        """The end of a session, as one of its requests met it."""
        return type(self)(str(self), sent=sent, output=self.output)


class UnreachableError(WireError):
    """Nothing is there to talk to, so no other revision or transport would do better."""


class UnauthorizedError(UnreachableError):
    """The upstream wants other credentials."""


class OversizeError(WireError):
    """A message passed the limit, as it would again."""

    @classmethod
    def beyond(cls, limit: int) -> "OversizeError":
        return cls(f"sent a message of more than {limit:,} bytes (upstreams.max_message_bytes)")


class RpcError(Exception):
    """The upstream answered with a JSON-RPC error."""

    def __init__(self, error: Any) -> None:
        self.error: Json = error if isinstance(error, dict) else {"message": str(error)}
        self.code = self.error.get("code")
        super().__init__(f"answered with an error: {self.error.get('message')}")


class Peer(Protocol):
    """The session above a wire."""

    def receive(self, message: Json, within: int | None = None) -> None:
        """Take a message, which may have come on the stream of the request `within`."""

    def end(self, failure: WireError) -> None:
        """Learn that the wire takes no more requests."""

    def spawn(self, work: Coroutine[Any, Any, object]) -> object:
        """Run `work` for no longer than the session lasts."""


class Wire:
    multiplexed = True  # Every answer comes on one stream, so all are lost with it.

    def __init__(self, peer: Peer, max_bytes: int) -> None:
        self.peer = peer
        self.max_bytes = max_bytes

    async def open(self) -> None:
        """Get ready to send."""

    async def opened(self, revision: str) -> None:
        """Learn that the legacy handshake agreed on `revision`."""

    async def send(self, message: Json, headers: Mapping[str, str]) -> None:
        """Send a message. Its answer goes to the peer, before or after this returns."""
        raise NotImplementedError

    async def close(self) -> None:
        """Release everything, whether or not `open` succeeded."""


def decode(data: bytes) -> Json | None:
    """The JSON-RPC message in `data`, or None if it is noise."""
    try:
        message = msgspec.json.decode(data)
    except (ValueError, RecursionError):
        message = _mended(data) if b'"jsonrpc"' in data else None
    return message if isinstance(message, dict) and "jsonrpc" in message else None


def part(message: Json, key: str) -> Json:
    """A member that should be an object, whatever the upstream put there."""
    value = message.get(key)
    return value if isinstance(value, dict) else {}


def objects(listed: Any) -> list[Json]:
    """The objects in what should be a list of them."""
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []


def _mended(data: bytes) -> Any:
    """Read what JavaScript and Python write for JSON: half a surrogate pair, NaN, stray bytes."""
    try:
        value = json.loads(data.decode(errors="replace"), parse_constant=lambda _: None)
        text = json.dumps(value, ensure_ascii=False)
        return msgspec.json.decode(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    except (ValueError, RecursionError):
        return None


async def read_lines(
    read: Callable[[], Awaitable[bytes]], max_bytes: int, take: Callable[[bytes], object]
) -> None:
    """Hand each line to `take` until it returns something true or the stream ends."""
    held = bytearray()
    while chunk := await read():
        began = time.thread_time()
        *lines, rest = chunk.split(b"\n")
        if len(held) + len(lines[0] if lines else rest) > max_bytes:
            raise OversizeError.beyond(max_bytes)
        if lines and held:
            lines[0] = b"".join((held, lines[0]))
            held.clear()
        held += rest
        if any(map(take, lines)):
            return
        if len(lines) > BURST_LINES:
            await asyncio.sleep((time.thread_time() - began) / FLOOD_SHARE)
    if held:
        take(bytes(held))
