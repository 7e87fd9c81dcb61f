"""An HTTP client for one session: credentials, redirects, proxies, bounded bodies and event streams."""

from __future__ import annotations

import os
import urllib.request
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import aiohttp
from yarl import URL

from horncell.mux.entries import Entry
from horncell.mux.files import LOOPBACK
from horncell.mux.wire import OversizeError, UnauthorizedError, UnreachableError, WireError, read_lines

if TYPE_CHECKING:
    from horncell.mux.oauth import Grant

# Below the 5 s after which Node and uvicorn drop a connection: a write lost in that race cannot be resent.
KEEPALIVE_SECONDS = 4
CONNECT_SECONDS = 10
MAX_CONNECTIONS = 256
MAX_REDIRECTS = 3
NETWORK_ERRORS = (aiohttp.ClientError, OSError)


class Web:
    def __init__(self, entry: Entry, grant: Grant, max_bytes: int) -> None:
        self.url = URL(entry.url)
        self.max_bytes = max_bytes
        self._grant = grant
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=MAX_CONNECTIONS, keepalive_timeout=KEEPALIVE_SECONDS),
            headers={"User-Agent": "horncell", **entry.headers},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            proxy=proxy_for(self.url),
        )

    async def fetch(
        self, method: str, headers: Mapping[str, str], body: bytes | None = None, url: URL | None = None
    ) -> aiohttp.ClientResponse:
        """One exchange, up to the response's headers. The caller releases the response."""
        renewed = False
        for _ in range(MAX_REDIRECTS + 2):
            bearer = await self._grant.header()
            response = await self._send(method, url or self.url, {**headers, **bearer}, body)
            if response.status == 401:
                challenge = response.headers.get("WWW-Authenticate", "")
                response.release()
                if renewed:
                    raise UnauthorizedError(self._grant.refusal(challenge), sent=False)
                await self._grant.renew(bearer, challenge)
                renewed = True
            elif response.status in (301, 302, 307, 308) and "Location" in response.headers:
                response.release()
                moved = self.resolve(response.headers["Location"])
                self.url, url = (self.url, moved) if url else (moved, None)
            else:
                return response
        raise UnreachableError("redirects in a loop", sent=False)

    def resolve(self, reference: str) -> URL:
        """An address that the upstream gave. Credentials go to its own origin alone."""
        try:
            url = self.url.join(URL(reference))
            if url.origin() == self.url.origin():
                return url
            where = str(url.origin())
        except ValueError:
            where = "a malformed address"
        raise UnreachableError(f"points to {where}. If you trust it, put that in its `url`", sent=False)

    async def read(self, response: aiohttp.ClientResponse) -> bytes:
        chunks, size = [], 0
        while chunk := await response.content.readany():
            chunks.append(chunk)
            size += len(chunk)
            if size > self.max_bytes:
                raise OversizeError.beyond(self.max_bytes)
        return b"".join(chunks)

    async def close(self) -> None:
        await self._client.close()

    async def _send(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes | None
    ) -> aiohttp.ClientResponse:
        try:
            return await self._client.request(method, url, data=body, headers=headers, allow_redirects=False)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            reason = f"cannot be reached at {url.origin()}: {_why(error.__cause__)}"
            raise UnreachableError(reason, sent=False) from error
        except NETWORK_ERRORS as error:
            raise dropped(error) from error
        except (ValueError, RuntimeError) as error:
            raise WireError(f"cannot be sent the request: {error}", sent=False) from error


class EventStream:
    """Server-sent events, across the connections that carry one stream."""

    def __init__(self, max_bytes: int, take: Callable[[bytes, bytes], object]) -> None:
        self.last_id = ""
        self.retry_seconds = 1.0
        self._max_bytes = max_bytes
        self._take = take  # Given the event's name and data, it returns something true to stop reading.
        self._name = b""
        self._data = bytearray()

    async def read(self, response: aiohttp.ClientResponse) -> None:
        self._name, self._data = b"", bytearray()
        await read_lines(response.content.readany, self._max_bytes, self._line)

    def _line(self, line: bytes) -> object:
        line = line.removesuffix(b"\r")
        if not line:
            name, data = self._name, bytes(self._data).strip()
            self._name, self._data = b"", bytearray()
            return data and self._take(name or b"message", data)
        field, _, value = line.partition(b":")
        if field == b"data":
            self._data += b"\n" + value
            if len(self._data) > self._max_bytes:
                raise OversizeError.beyond(self._max_bytes)
        elif field == b"event":
            self._name = value.strip()
        elif field == b"id":
            self.last_id = value.removeprefix(b" ").decode(errors="replace")
        elif field == b"retry" and value.strip().isdigit() and len(value) < 10:
            self.retry_seconds = max(int(value) / 1000, 0.05)
        return False


def dropped(error: Exception) -> WireError:
    """Named by its kind alone, since aiohttp's wording quotes the address and headers."""
    return WireError(f"dropped the connection ({type(error).__name__})")


def _why(cause: BaseException | None) -> str:
    if isinstance(cause, ConnectionError) and cause.errno:
        return os.strerror(cause.errno)
    return str(cause or "") or "timed out"


def proxy_for(url: URL) -> str | None:
    host = url.host or ""
    if host in LOOPBACK or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(url.scheme)
