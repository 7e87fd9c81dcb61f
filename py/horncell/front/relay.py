"""`horncell stdio`: carries MCP between standard input and output and a server's `/mcp`.

Each message is one HTTP request on a connection of its own, so a refused connection is the one sure
sign that nothing was sent. A request is sent again only then, or when the server turned it away unread.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from horncell.errors import HorncellError
from horncell.front.mcp.link import (
    BROKEN,
    REOPEN_SECONDS,
    Exchange,
    Json,
    Link,
    as_object,
    decoded,
    in_thread,
    messages_of,
)
from horncell.protocol import INTERNAL_ERROR, NAMED_BY, VERSION_KEY, encode_header

DRAIN_SECONDS = 3.0  # For open requests to finish after the input has ended.
STOPPING_SECONDS = 60.0  # For a server that takes no more connections to let go of its home.
LOST = "The connection to horncell was lost. The request may or may not have run, and was not sent again."
ABANDONED = "The input ended before the request did, so it is cancelled. It may have had its effect."

Connect = Callable[[], tuple[str, str]]


@dataclass(eq=False)
class Outgoing:
    """One line from the client."""

    line: bytes
    message: Json  # Empty for a batch, and for a line that the server will have to refuse.
    owed: list[Any]  # The ids that still need a response.
    mirrors: dict[str, str]  # A modern request's headers; empty for a legacy one.
    exchange: Exchange | None = None
    cancelled: bool = False
    done: threading.Event = field(default_factory=threading.Event)


class Relay:
    def __init__(self, connect: Connect, output: int) -> None:
        self._connect = connect
        self._output = os.fdopen(output, "wb")
        self._writing = threading.Lock()
        self._linking = threading.RLock()
        self._open: set[Outgoing] = set()
        self._initialize = b""
        self._standing: dict[tuple[str, str], Json] = {}  # What a new session must be told again.
        self._link = self._new_link()

    def take(self, line: bytes) -> None:
        """Send one line on. Lines leave in order; their responses come back as they are ready."""
        out = _outgoing(line)
        method, params = out.message.get("method"), as_object(out.message.get("params"))
        if method == "notifications/cancelled":
            for other in tuple(self._open):
                if other.message and other.owed == [params.get("requestId")]:
                    other.cancelled = True
                    if other.mirrors and other.exchange:
                        other.exchange.hang_up()  # The modern revision's way to cancel.
        try:
            if method == "initialize" and out.owed and not out.mirrors:
                return self._handshake(out)
            link = self._send(out)
        except (*BROKEN, HorncellError) as error:
            return self._fail(
                out, {"code": INTERNAL_ERROR, "message": f"horncell cannot be reached: {error}"}
            )
        self._open.add(out)
        if out.owed:
            return in_thread(self._collect, out, link)
        return self._collect(out, link)  # So that a notification takes effect before the next request.

    def end(self) -> None:
        deadline = time.monotonic() + DRAIN_SECONDS
        for out in tuple(self._open):
            listening = out.message.get("method") == "subscriptions/listen"
            if not listening and not out.done.wait(deadline - time.monotonic()):
                self._fail(out, {"code": INTERNAL_ERROR, "message": ABANDONED})
            out.cancelled = True
        self._link.drop()  # The server ends the session, and what runs in it.
        self._writing.acquire(timeout=DRAIN_SECONDS)  # Leave no message half written.

    def _handshake(self, out: Outgoing) -> None:
        self._initialize = b""
        self._standing.clear()
        try:
            answer = self._live().open_session(out.line, self._write)
        except ConnectionError:
            answer = self._live(self._link).open_session(out.line, self._write)
        if "result" not in answer:
            return self._fail(out, _error_in(answer))
        self._initialize = out.line
        return self._write(_encoded(answer))

    def _live(self, failed: Link | None = None) -> Link:
        """The link, made anew if it is lost. That waits for need, so a server that was stopped stays so."""
        with self._linking:
            if self._link is failed or self._link.lost:
                self._link.drop()
                link = self._new_link()
                try:
                    self._replay(link)
                except BaseException:
                    link.drop()
                    raise
                self._link = link
            return self._link

    def _new_link(self) -> Link:
        until = time.monotonic() + STOPPING_SECONDS
        while True:
            try:
                return Link(*self._connect())
            except (ConnectionError, HorncellError) as error:
                if not isinstance(error.__cause__ or error, ConnectionError) or time.monotonic() > until:
                    raise
            time.sleep(REOPEN_SECONDS)

    def _replay(self, link: Link) -> None:
        if not self._initialize:
            return
        if "result" not in (answer := link.open_session(self._initialize, self._write)):
            raise ConnectionError(_error_in(answer)["message"])
        for message in (
            {"jsonrpc": "2.0", "method": "notifications/initialized"},
            *self._standing.copy().values(),
        ):
            link.tell("POST", _encoded(message))
        for kind in ("tools", "prompts", "resources"):  # The new server may have other sources.
            self._write(_encoded({"jsonrpc": "2.0", "method": f"notifications/{kind}/list_changed"}))

    def _send(self, out: Outgoing, failed: Link | None = None) -> Link:
        link = self._live(failed)
        try:
            out.exchange = Exchange(link, "POST", out.line, out.mirrors or link.session)
        except ConnectionError:
            if failed:
                raise
            return self._send(out, link)
        if out.owed:
            out.exchange.socket.settimeout(None)
        return link

    def _collect(self, out: Outgoing, link: Link) -> None:
        error = {"code": INTERNAL_ERROR, "message": LOST}
        try:
            refused = self._forward(out)
            if refused and refused[0] and not out.cancelled:
                self._send(out, link)
                refused = self._forward(out)
            if refused:
                error = refused[1]
                out.owed = out.owed or ([] if out.message.get("method") or "id" in out.message else [None])
        except (*BROKEN, HorncellError):
            pass  # Whatever is still owed gets the error.
        finally:
            self._fail(out, error)
            self._open.discard(out)
            out.done.set()

    def _forward(self, out: Outgoing) -> tuple[bool, Json] | None:
        """Write the answer. Of an HTTP refusal, return whether a new link may mend it, and its error."""
        assert out.exchange
        with closing(out.exchange):
            response = out.exchange.response()
            if response.status >= 300:
                body = as_object(decoded(response.read()))
                unknown_method = response.status == 404 and bool(out.mirrors) and "jsonrpc" in body
                return response.status in (401, 404) and not unknown_method, _error_in(body)
            for message in messages_of(response):
                answered = [part.get("id") for part in _parts(decoded(message)) if "method" not in part]
                if answered:
                    self._remember(out.message)
                if not out.cancelled:
                    self._write(message)
                out.owed = [owed for owed in out.owed if owed not in answered]
        return None

    def _remember(self, request: Json) -> None:
        method, uri = request.get("method"), str(as_object(request.get("params")).get("uri"))
        if method in ("logging/setLevel", "resources/subscribe"):
            self._standing[method, uri] = request
        elif method == "resources/unsubscribe":
            self._standing.pop(("resources/subscribe", uri), None)

    def _fail(self, out: Outgoing, error: Json) -> None:
        for request_id in () if out.cancelled else out.owed:
            self._write(_encoded({"jsonrpc": "2.0", "id": request_id, "error": error}))

    def _write(self, message: bytes) -> None:
        with self._writing, suppress(BrokenPipeError):  # The client has gone; its input ends next.
            self._output.write(message + b"\n")
            self._output.flush()


def relay(connect: Connect) -> None:
    """Relay until standard input ends. `connect` returns a running server's `/mcp` URL and a token."""
    output = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever else prints must not reach the client.
    carrier = Relay(connect, output)
    for line in sys.stdin.buffer:
        if not line.isspace():
            carrier.take(line)
    carrier.end()


def _outgoing(line: bytes) -> Outgoing:
    parsed = decoded(line)
    owed = [part["id"] for part in _parts(parsed) if "id" in part and not part.keys() & {"result", "error"}]
    message = as_object(parsed)
    method, params = message.get("method"), as_object(message.get("params"))
    revision = as_object(params.get("_meta")).get(VERSION_KEY)
    mirrors = {}
    if isinstance(method, str) and isinstance(revision, str):
        mirrors = {"MCP-Protocol-Version": revision, "Mcp-Method": method}
        if isinstance(name := params.get(NAMED_BY.get(method, "taskId")), str):
            mirrors["Mcp-Name"] = name
    sendable = {
        name: encode_header(value.encode(errors="replace").decode()) for name, value in mirrors.items()
    }
    return Outgoing(line, message, owed, sendable)


def _error_in(body: Json) -> Json:
    """The JSON-RPC error for a refusal, which may come from outside the MCP endpoint."""
    error = as_object(body.get("error"))
    if isinstance(error.get("code"), int):
        return error
    return {
        "code": INTERNAL_ERROR,
        "message": error.get("message", "horncell refused the request."),
        "data": error,
    }


def _parts(parsed: Any) -> list[Json]:
    """The messages in a batch, or the one message."""
    return [as_object(part) for part in (parsed if isinstance(parsed, list) else [parsed])]


def _encoded(message: Json) -> bytes:
    return json.dumps(message).encode()
