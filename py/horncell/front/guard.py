"""Who is at the door: Host, Origin and the bearer token."""

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import Scope

from horncell.accounting.accounts import Accounts
from horncell.accounting.tokens import Identity
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.front.http import header
from horncell.system import System


@section("http")
class HttpSettings(Settings):
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, system: System, *, loopback: bool, open_to_all: bool) -> None:
        self._system = system
        self._accounts = system[Accounts]
        self._loopback = loopback
        self._open_to_all = open_to_all

    def check_site(self, scope: Scope) -> None:
        """Keep out web pages, including those that rebind their own name to this machine."""
        host, origin = header(scope, b"host"), header(scope, b"origin")
        if problem := _site_problem(host, origin, self._system.config[HttpSettings], self._loopback):
            raise HorncellError("forbidden", problem)

    async def identify(self, scope: Scope) -> Identity:
        scheme, _, token = header(scope, b"authorization").partition(" ")
        identity = await self._accounts.authenticate(token.strip()) if scheme.lower() == "bearer" else None
        if identity:
            return identity
        if self._open_to_all:
            return await self._accounts.anonymous()
        what = "The token is unknown or has expired" if token else "Send `Authorization: Bearer TOKEN`"
        raise HorncellError("unauthorized", f"{what}. `horncell token` prints a new one.")


@lru_cache(256)
def _site_problem(host: str, origin: str, settings: HttpSettings, loopback: bool) -> str:
    try:
        asked, page = urlsplit(f"//{host}"), urlsplit(origin)
        name, same_port = asked.hostname or "", asked.port == page.port
    except ValueError:
        return "The Host or Origin header is malformed."
    if (loopback or settings.allowed_hosts) and not (is_loopback(name) or name in settings.allowed_hosts):
        return f"The host {name!r} is not served here. Add it to allowed_hosts under [http]."
    own = same_port and (page.hostname == name or (is_loopback(name) and is_loopback(page.hostname or "")))
    if origin and not (own or origin in settings.allowed_origins):
        return f"Pages from {origin!r} may not call. Add it to allowed_origins under [http]."
    return ""
