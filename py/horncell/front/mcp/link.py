"""The stdio relay's HTTP client, on threads and http.client so that it starts at once."""

import http.client
import json
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec

RELAY_HEADER = "Horncell-Relay"  # Makes one client of all of a relay's requests.
HANDSHAKE_SECONDS = 30.0  # For anything but a request of the client's, which may take as long as it likes.
REOPEN_SECONDS = 0.5
BROKEN = (OSError, http.client.HTTPException)

Json = dict[str, Any]


class Exchange:
    """One HTTP request. Making it raises `OSError` only if nothing was sent."""

    def __init__(self, link: "Link", verb: str, body: bytes | None, headers: dict[str, str]) -> None:
        url = urlsplit(link.url)
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        self._connection = kind(url.netloc, timeout=HANDSHAKE_SECONDS)
        self._connection.connect()
        self.socket: socket.socket = self._connection.sock
        with suppress(OSError):  # The response, or the lack of one, tells what became of it.
            self._connection.request(verb, url.path, body, link.headers | headers)

    def response(self) -> http.client.HTTPResponse:
        return self._connection.getresponse()

    def hang_up(self) -> None:
        """Wake the thread that reads the response."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._connection.close()


class Link:
    """One stay with one server. While it lasts it holds a request open, which keeps a detached server up."""

    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            RELAY_HEADER: secrets.token_hex(16),
        }
        self.session: dict[str, str] = {}  # The headers of a legacy session, once there is one.
        self.lost = False
        self._presence = Exchange(self, "GET", None, {})
        in_thread(self._stay)

    def drop(self) -> None:
        self.lost = True
        self._presence.hang_up()

    def tell(self, verb: str, body: bytes | None) -> tuple[http.client.HTTPResponse, list[bytes]]:
        """Make a short request in the session, and wait for all of the response."""
        with closing(Exchange(self, verb, body, self.session)) as exchange:
            response = exchange.response()
            return response, list(messages_of(response))

    def open_session(self, initialize: bytes, write: Callable[[bytes], None]) -> Json:
        """Send `initialize`, and return the response. The session's own stream goes to `write`."""
        if self.session:
            self.tell("DELETE", None)
            self.session = {}
        response, messages = self.tell("POST", initialize)
        answer = as_object(decoded(messages[-1])) if messages else {}
        if (session_id := response.getheader("Mcp-Session-Id")) and "result" in answer:
            self.session = {
                "Mcp-Session-Id": session_id,
                "MCP-Protocol-Version": answer["result"]["protocolVersion"],
            }
            in_thread(self._listen, self.session, Exchange(self, "GET", None, self.session), write)
        return answer

    def _stay(self) -> None:
        with closing(self._presence), suppress(*BROKEN):
            self._presence.socket.settimeout(None)
            for _ in self._presence.response():
                pass
        self.lost = True

    def _listen(self, session: dict[str, str], exchange: Exchange, write: Callable[[bytes], None]) -> None:
        with suppress(*BROKEN):
            while True:
                with closing(exchange):
                    exchange.socket.settimeout(None)
                    response = exchange.response()
                    if response.status != 200:
                        return
                    for message in messages_of(response):
                        write(message)
                time.sleep(REOPEN_SECONDS)
                if self.lost or self.session is not session:
                    return
                exchange = Exchange(self, "GET", None, session)


def messages_of(response: http.client.HTTPResponse) -> Iterator[bytes]:
    """The JSON texts in a response. Our server puts each event's data on one line."""
    if response.getheader("Content-Type") == "text/event-stream":
        yield from (line[6:-1] for line in response if line.startswith(b"data: ") and line.endswith(b"\n"))
    elif body := response.read():
        yield body


def decoded(text: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    try:  # The slower reader takes NaN too, so that the server's refusal can be given the request's id.
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def in_thread(work: Callable[..., None], *args: Any) -> None:
    threading.Thread(target=work, args=args, daemon=True).start()
