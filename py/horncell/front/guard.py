"""Who is at the door: Host, Origin, and a bearer token or client certificate."""

import asyncio
import ipaddress
import re
from contextlib import suppress
from functools import lru_cache
from typing import Annotated
from urllib.parse import unquote, urlsplit

import msgspec
from starlette.types import Message, Receive, Scope

from horncell.accounting.accounts import Accounts
from horncell.accounting.tokens import Identity
from horncell.call import Caller
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.front.http import header
from horncell.gateway.servers import caller_of
from horncell.system import System

AUTHORITY = r"[A-Za-z0-9_.:\[\]-]*"  # A host and port. It is echoed in headers, so it holds no quote.
BEARER = "horncell.bearer."  # A browser can set no header on a WebSocket but its subprotocols.
RECHECK_SECONDS = 1.0  # For a connection that stays open: credentials expire and settings change.


@section("http")
class HttpSettings(Settings, frozen=True):
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    public_url: Annotated[str, msgspec.Meta(pattern=rf"^(https?://{AUTHORITY})?$")] = ""


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def token_of(scope: Scope) -> str:
    scheme, _, token = header(scope, b"authorization").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    for offered in scope.get("subprotocols", ()):
        if offered.startswith(BEARER):
            return unquote(offered.removeprefix(BEARER))
    return header(scope, b"x-api-key")


def proof_of(scope: Scope) -> str | bytes:
    """The request's token, or failing that its connection's certificate; empty for neither."""
    return token_of(scope) or scope["state"].get("certificate", "")


def origin_of(system: System, scope: Scope) -> str:
    """The scheme, host and port at which this client reaches the gateway."""
    if scope["scheme"] in ("https", "wss"):
        return f"https://{header(scope, b'host')}"
    return system.config[HttpSettings].public_url or f"http://{header(scope, b'host')}"


def unauthorized(proof: str | bytes) -> HorncellError:
    if isinstance(proof, bytes):
        return HorncellError("unauthorized", "The certificate was revoked or replaced. Register another.")
    what = "The token is unknown or has expired" if proof else "Send `Authorization: Bearer TOKEN`"
    return HorncellError("unauthorized", f"{what}. `horncell token` prints a new one.")


class Guard:
    """The door of one listener."""

    def __init__(self, system: System, *, loopback: bool, open_to_all: bool) -> None:
        self.system = system
        self._accounts = system[Accounts]
        self._loopback = loopback
        self._open_to_all = open_to_all

    def check_site(self, scope: Scope) -> None:
        """Keep out web pages, including those that rebind their own name to this machine."""
        host, origin = header(scope, b"host"), header(scope, b"origin")
        if problem := _site_problem(host, origin, self.system.config[HttpSettings], self._loopback):
            raise HorncellError("forbidden", problem)

    async def identify(self, scope: Scope) -> Identity:
        proof = proof_of(scope)
        if proof and (identity := await self._accounts.authenticate(proof)):
            return identity
        if self._open_to_all:
            return await self._accounts.anonymous()
        raise unauthorized(proof)


class Admission:
    """The standing of a connection that stays open, which lasts only as long as its credential."""

    def __init__(self, guard: Guard, scope: Scope, identity: Identity, caller: Caller) -> None:
        self._guard, self._scope, self._identity = guard, scope, identity
        self.caller = caller

    async def renew(self) -> Caller:
        """The caller under the settings as they are now. Raises if it would no longer be let in."""
        if await self._guard.identify(self._scope) != self._identity:
            raise unauthorized(proof_of(self._scope))
        config = self._guard.system.config
        self.caller = caller_of(config, self._identity, self.caller.mesh, self.caller.server)
        return self.caller

    async def lapse(self) -> None:
        """Return once it would no longer be let in."""
        with suppress(HorncellError):
            while True:
                changed = self._guard.system[Accounts].changed
                await self.renew()
                with suppress(TimeoutError):
                    async with asyncio.timeout(RECHECK_SECONDS):
                        await changed.wait()

    def bounding(self, receive: Receive) -> Receive:
        """`receive`, except that the client seems to hang up when the admission lapses."""

        async def lapsed() -> Message:
            await self.lapse()
            return {"type": "http.disconnect"}

        async def bounded() -> Message:
            race = [asyncio.ensure_future(receive()), asyncio.create_task(lapsed())]
            try:
                return await next(asyncio.as_completed(race))
            finally:
                for runner in race:
                    runner.cancel()

        return bounded


@lru_cache(256)
def _site_problem(host: str, origin: str, settings: HttpSettings, loopback: bool) -> str:
    try:
        asked, page = urlsplit(f"//{host}"), urlsplit(origin)
        name, same_port = asked.hostname or "", asked.port == page.port
    except ValueError:
        return "The Host or Origin header is malformed."
    if not re.fullmatch(AUTHORITY, host):
        return "The Host header is malformed."
    if (loopback or settings.allowed_hosts) and not (is_loopback(name) or name in settings.allowed_hosts):
        return f"The host {name!r} is not served here. Add it to allowed_hosts under [http]."
    own = same_port and (page.hostname == name or (is_loopback(name) and is_loopback(page.hostname or "")))
    if origin and not (own or origin in settings.allowed_origins):
        return f"Pages from {origin!r} may not call. Add it to allowed_origins under [http]."
    return ""
