"""Bounds on HTTP connections, which hold before anyone is known: how many, how slow, and how long a head."""

import asyncio
import resource
import time
from collections.abc import Iterable
from http import HTTPStatus

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from horncell.accounting.load import RETRY_SECONDS, overloaded
from horncell.errors import HorncellError, exceeded
from horncell.ids import new_id

LARGEST_HEAD = 256 << 10
LINGER_SECONDS = 0.5  # Closing on a client that still sends would reset it before it has read why.
OTHER_FILES = 4  # One such part of the open files is left for the store, upstreams and data.


def affordable(wanted: int) -> int:
    """Raise the limit on open files towards what `wanted` connections need, and say how many fit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = wanted * OTHER_FILES // (OTHER_FILES - 1) + 1
    if 0 <= soft < needed:
        soft = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
        return min(wanted, soft - soft // OTHER_FILES)
    return wanted


class Connection(HttpToolsProtocol):
    most: int  # On one listener. A request whose client has gone counts until it ends.
    _head: object = None  # The request whose head came in several pieces.
    _head_bytes = 0
    _stalled: tuple[object, float] | None = None  # What it waits for from its client, and since when.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.tasks) >= self.most or (len(self.connections) > self.most and not self._make_room()):
            self._refuse(429, overloaded("load.connections", f"The gateway has {self.most:,} connections."))
        elif tls := transport.get_extra_info("ssl_object"):
            # The client's verified certificate goes in the state of each request and socket.
            self.app_state = {"certificate": tls.getpeercert(binary_form=True) or ""}

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if not (self.cycle and self.cycle.scope is self.scope):
            self._head_bytes = self._head_bytes + len(data) if self._head is self.scope else 0
            self._head = self.scope
            if self._head_bytes > LARGEST_HEAD:
                message = f"A request's URL and headers hold at most {LARGEST_HEAD >> 10} KB."
                self._refuse(431, exceeded("head_size", message))

    def end_if_stalled(self, seconds: float) -> None:
        """Hang up on a client that has taken `seconds` over one request, or read nothing for as long."""
        idle = self.timeout_keep_alive_task is not None  # Between requests, where uvicorn keeps the time.
        sending = not (idle or (self.cycle and not self.cycle.response_complete and not self.cycle.more_body))
        if not (unread := self.transport.get_write_buffer_size()) and not sending:
            self._stalled = None
        elif not self._stalled or self._stalled[0] != (id(self.scope), unread):
            self._stalled = (id(self.scope), unread), time.monotonic()
        elif time.monotonic() > self._stalled[1] + seconds:
            self.transport.abort()

    def _make_room(self) -> bool:
        """End another connection on which nothing runs, so that idle ones keep nobody out."""
        for other in self.connections:
            idle = isinstance(other, Connection) and (not other.cycle or other.cycle.response_complete)
            if idle and other is not self and not other.transport.get_write_buffer_size():
                self.connections.discard(other)
                other.transport.abort()
                return True
        return False

    def _refuse(self, status: int, error: HorncellError) -> None:
        body = msgspec.json.encode({"error": error.as_json(), "_dg": {"execution_id": new_id("exec")}})
        lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", "content-type: application/json"]
        lines += [f"content-length: {len(body)}", "connection: close"]
        lines += [f"retry-after: {RETRY_SECONDS}"] * (status == 429)
        self.transport.write("\r\n".join([*lines, "", ""]).encode() + body)
        self.connections.discard(self)
        self.transport.set_protocol(asyncio.Protocol())
        self.loop.call_later(LINGER_SECONDS, self.transport.abort)


def end_stalled(connections: Iterable[object], seconds: float) -> None:
    for connection in tuple(connections):
        if isinstance(connection, Connection):
            connection.end_if_stalled(seconds)
