"""The way to one gateway: its address, the credential, and the pool of HTTP connections."""

from __future__ import annotations

import asyncio
import math
import os
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from pathlib import Path

import aiohttp
import msgspec

from horncell import __version__
from horncell.accounting.tokens import Identity, local_token
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.owner import owner_of
from horncell.sdk.errors import UnavailableError, error_of, lost, unreached
from horncell.sdk.reply import Json

AGENT = f"python-sdk/{__version__}"  # A name with "horncell" in it would get the command line's deadlines.
CONNECTIONS = 100
CONNECT_SECONDS = 10
RENEW_AT = 0.9  # Of an access token's life.
UNCONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


@dataclass
class Link:
    url: str | None
    token: str | None = field(repr=False)
    oauth: tuple[str, str] | None = field(repr=False)
    certificate: tuple[str | Path, str | Path] | None
    ca: str | Path | None
    home: str | Path | None
    account: str
    timeout: float | None

    def __post_init__(self) -> None:
        self._origin, self._bearer, self._renew = self.url or "", self.token, 0.0
        self._renewing = asyncio.Lock()

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        secure = bool(self.url and self.url.startswith("https:"))
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=CONNECTIONS, ssl=self._tls() if secure else True),
            timeout=aiohttp.ClientTimeout(total=self.timeout, sock_connect=CONNECT_SECONDS),
            headers={"User-Agent": AGENT},
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def route(self, path: str) -> tuple[str, dict[str, str]]:
        """The URL of a route, and the headers that let a request in."""
        if self._stale():
            async with self._renewing:
                if self._stale():
                    await (self._grant(*self.oauth) if self.oauth else asyncio.to_thread(self._find))
        return f"{self._origin}/{path}", {"Authorization": f"Bearer {self._bearer}"} if self._bearer else {}

    def forget(self) -> None:
        """Look for the home's server again, or ask for a new access token, before the next request."""
        self._renew = 0

    async def call(self, body: bytes) -> Json:
        url, headers = await self.route("call")
        return await self._post(url, body, headers | {"Content-Type": "application/json"})

    async def close(self) -> None:
        if session := self.__dict__.pop("session", None):
            await session.close()

    def _stale(self) -> bool:
        return bool(self.oauth or not self.url) and time.monotonic() >= self._renew

    def _find(self) -> None:
        named = self.home or os.environ.get("HORNCELL_HOME")
        home = Home(Path(named) if named else None)
        if not (owner := owner_of(home)):
            raise unreached(str(home.path), "no server runs in this home: start one with `horncell serve`")
        self._origin, self._renew = owner.url, math.inf
        self._bearer = self.token or local_token(home, Identity(self.account))

    async def _grant(self, client_id: str, secret: str) -> None:
        form = {"grant_type": "client_credentials", "client_id": client_id, "client_secret": secret}
        asked = time.monotonic()
        try:
            granted = await self._post(f"{self._origin}/oauth/token", form, {})
        except UnavailableError as error:
            raise unreached(self._origin, "it gave no access token") from error
        self._bearer, self._renew = granted["access_token"], asked + granted["expires_in"] * RENEW_AT

    async def _post(self, url: str, data: bytes | dict[str, str], headers: dict[str, str]) -> Json:
        try:
            async with self.session.post(url, data=data, headers=headers, allow_redirects=False) as response:
                body = await response.read()
        except UNCONNECTED as error:
            raise not_connected(url, error) from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise lost(url, repr(error)) from error
        try:
            reply = msgspec.json.decode(body, type=Json)
        except (msgspec.DecodeError, UnicodeError):
            reply = None
        if response.status != 200 or reply is None:
            raise refusal(url, response.status, response.headers, reply or {})
        return reply

    def _tls(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.certificate:
                context.load_cert_chain(*self.certificate)
        except OSError as error:
            message = f"`ca` and `certificate` are paths of PEM files, and one cannot be read: {error}."
            raise error_of("invalid_arguments", message, outcome="not_run") from error
        return context


def not_connected(url: str, error: Exception) -> HorncellError:
    if isinstance(error, aiohttp.ClientSSLError):
        message = f"TLS with {url} failed: {error}. Give the gateway's ca.pem as `ca`."
        return error_of("unauthorized", message, outcome="not_run")
    return unreached(url, error)


def refusal(url: str, status: int, headers: Mapping[str, str], reply: Json) -> HorncellError:
    """The error in a response: the gateway's, OAuth's, or that of a proxy in between."""
    said = reply.get("error")
    if "_dg" in reply and isinstance(said, dict):
        error = said | ({} if "tool" in reply["_dg"] else {"outcome": "not_run"})
    elif isinstance(said, str) and "error_description" in reply:
        error = {"code": said, "message": reply["error_description"], "outcome": "not_run"}
    elif 300 <= status < 500:
        code = {401: "unauthorized", 403: "forbidden", 404: "not_found", 429: "rate_limited"}.get(status)
        message = f"{url} refused the request with HTTP {status}. Check the URL and the credential."
        error = {"code": code or "invalid_request", "message": message, "outcome": "not_run"}
    else:
        return lost(url, f"HTTP {status} without a reply of the gateway's")
    if status == 429:
        error = {"retry_after": _seconds(headers.get("Retry-After", ""))} | error
    return error_of(**error)


def _seconds(retry_after: str) -> float:
    """RFC 9110, section 10.2.3: a number of seconds, or a date. Without either, one second."""
    if retry_after.isdecimal():
        return int(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return 1
