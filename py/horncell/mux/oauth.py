"""OAuth towards an upstream: finding its authorization server, and getting and renewing tokens."""

import asyncio
import base64
import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from horncell.call import Json
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.mux import kept
from horncell.mux.entries import Entry, OAuth
from horncell.mux.files import LOOPBACK
from horncell.mux.web import proxy_for
from horncell.mux.wire import UnauthorizedError

REQUEST_SECONDS = 15
MAX_DOCUMENT_BYTES = 1 << 20
_renewing: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)  # A refresh token works only once.


def refused(message: str, **details: Any) -> HorncellError:
    return HorncellError("upstream_error", message, **details)


class Grant:
    """The tokens of one entry, for one account or for all."""

    def __init__(self, entry: Entry, account: str, home: Home) -> None:
        self._entry = entry
        self._home = home
        self._file = kept.tokens_file(home, entry.url, account)
        self._login = f"horncell upstream login {entry.name}" + (f" --account {account}" if account else "")
        self._tokens: Json = {}
        self._header: dict[str, str] = {}
        self._due = 0.0 if entry.login else float("inf")

    @property
    def secrets(self) -> list[str]:
        return [
            s for key in ("access_token", "refresh_token", "client_secret") if (s := self._tokens.get(key))
        ]

    async def header(self) -> dict[str, str]:
        if time.time() >= self._due:
            await self.renew(self._header, "")
        return self._header

    async def renew(self, stale: dict[str, str], challenge: str) -> None:
        """Replace the token in `stale`, unless another request or process already has."""
        async with _renewing[self._file]:
            try:
                if self._entry.login:
                    self._use(await asyncio.to_thread(kept.read_document, self._file))
                if self._header == stale or time.time() >= self._due:
                    await asyncio.shield(self._fetch(challenge))
            except HorncellError as error:
                raise UnauthorizedError(f"{self.refusal(challenge)} ({error.message})", sent=False) from error

    def refusal(self, challenge: str) -> str:
        if "Authorization" in self._entry.headers or (self._entry.headers and not challenge):
            return (
                f'refused the credentials in its "headers" (HTTP 401). Correct them, or run `{self._login}`'
            )
        return f'wants a login (HTTP 401). Run `{self._login}`, or give its entry "headers"'

    async def _fetch(self, challenge: str) -> None:
        oauth, held = self._entry.oauth, self._tokens
        if held.get("refresh_token") and self._entry.login:
            self._use(await redeem(held, grant_type="refresh_token", refresh_token=held["refresh_token"]))
            await asyncio.to_thread(kept.save, self._home, self._file, self._tokens)
        elif oauth.client_secret and not self._entry.login:
            if not held:
                pinned = {"token_endpoint": oauth.token_url, "resource": resource_of(self._entry.url)}
                server = pinned if oauth.token_url else await discover(self._entry.url, challenge)
                held = client_of(server, oauth.client_id, oauth.client_secret, scope_of(oauth, server))
            self._use(await redeem(held, grant_type="client_credentials", scope=held["scope"]))
        else:
            raise UnauthorizedError(self.refusal(challenge), sent=False)

    def _use(self, tokens: Json) -> None:
        self._tokens = tokens
        self._header = {"Authorization": f"Bearer {tokens.get('access_token')}"}
        self._due = tokens.get("renew_at") or float("inf")


def resource_of(url: str) -> str:
    address = URL(url)
    return f"{address.origin()}{address.raw_path if address.raw_path != '/' else ''}"


def scope_of(oauth: OAuth, server: Json) -> str:
    listed = oauth.scopes if isinstance(oauth.scopes, str) else " ".join(oauth.scopes)
    return oauth.scope or listed or server.get("wanted_scope", "")


def client_of(server: Json, client_id: str, secret: str, scope: str) -> Json:
    """All that a later token request needs."""
    methods = server.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
    return {
        "token_endpoint": server["token_endpoint"],
        "resource": server["resource"],
        "client_id": client_id,
        "client_secret": secret,
        "basic": bool(secret) and "client_secret_basic" in methods,
        "scope": scope,
    }


async def redeem(client: Json, **grant: str) -> Json:
    """`client`, with the tokens that `grant` is good for."""
    form, headers = grant | {"resource": client["resource"]}, {}
    if client["basic"]:
        pair = ":".join(quote(client[key], safe="") for key in ("client_id", "client_secret"))
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    else:
        form |= {"client_id": client["client_id"], "client_secret": client["client_secret"]}
    stated = {key: value for key, value in form.items() if value}
    status, issued = await exchange("POST", client["token_endpoint"], data=stated, headers=headers)
    if status != 200 or not isinstance(issued.get("access_token"), str):
        raise refused(f"the authorization server gave no token: {str(issued.get('error', status))[:100]}")
    life = float(issued["expires_in"]) if re.fullmatch(r"\d+(\.\d+)?", str(issued.get("expires_in"))) else 0
    fresh = {key: issued[key] for key in ("access_token", "refresh_token") if issued.get(key)}
    return client | fresh | {"renew_at": time.time() + max(life * 0.9, life - 60) if life else None}


async def discover(url: str, challenge: str) -> Json:
    """The metadata of the authorization server of `url`, with the `resource` and the `wanted_scope`."""
    asked = {
        key: quoted or bare for key, quoted, bare in re.findall(r'(\w+)=(?:"([^"]*)"|([^\s,]+))', challenge)
    }
    resource, origin = resource_of(url), str(URL(url).origin())
    known = f"{origin}/.well-known/oauth-protected-resource"
    named = asked.get("resource_metadata")
    protected = await _first([named] if named else [known + resource.removeprefix(origin), known])
    claimed = str(protected.get("resource", resource))
    if not f"{resource}/".startswith(f"{resource_of(secure(claimed)).rstrip('/')}/"):
        raise refused(f"its OAuth metadata describes another server, {URL(claimed).origin()}")
    issuers = protected.get("authorization_servers")
    issuer = str(issuers[0]) if isinstance(issuers, list) and issuers else origin
    base, path = URL(secure(issuer)).origin(), URL(issuer).raw_path.rstrip("/")
    places = [
        f"{base}/.well-known/{kind}{path}" for kind in ("oauth-authorization-server", "openid-configuration")
    ]
    server = await _first([*places, f"{base}{path}/.well-known/openid-configuration"])
    if not isinstance(server.get("token_endpoint"), str):
        raise refused(f"{base} publishes no OAuth metadata")
    if str(server.get("issuer")).rstrip("/") != issuer.rstrip("/"):
        raise refused(f"the OAuth metadata at {base} names another issuer")
    offered = protected.get("scopes_supported")
    scope = asked.get("scope") or (" ".join(map(str, offered)) if isinstance(offered, list) else "")
    return server | {"resource": claimed, "wanted_scope": scope}


async def challenge_of(url: str) -> str:
    """What the upstream answers in `WWW-Authenticate` to a request without a token."""
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    accepted = {"Accept": "application/json, text/event-stream"}
    async with _request("POST", url, json=ping, headers=accepted) as response:
        return response.headers.get("WWW-Authenticate", "")


async def exchange(method: str, url: str, **options: Any) -> tuple[int, Json]:
    """The status, and the JSON object in the body if there is one."""
    body = bytearray()
    async with _request(method, url, **options) as response:
        while len(body) < MAX_DOCUMENT_BYTES and (chunk := await response.content.readany()):
            body += chunk
    try:
        return response.status, msgspec.json.decode(body, type=dict)
    except (ValueError, RecursionError):
        return response.status, {}


@asynccontextmanager
async def _request(method: str, url: str, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
    address = URL(secure(url))
    try:
        async with (
            aiohttp.ClientSession(
                timeout=aiohttp.ClientTimeout(total=REQUEST_SECONDS),
                headers={"Accept": "application/json"},
                proxy=proxy_for(address),
            ) as client,
            client.request(method, address, allow_redirects=False, **options) as response,
        ):
            yield response
    except (aiohttp.ClientError, OSError) as error:
        raise refused(f"{address.origin()} cannot be reached ({type(error).__name__})") from error


async def _first(urls: list[str]) -> Json:
    for url in dict.fromkeys(urls):
        status, document = await exchange("GET", url)
        if status == 200 and document:
            return document
    return {}


def secure(url: str) -> str:
    """Codes, tokens and client secrets travel over TLS, or stay on this machine."""
    try:
        address = URL(url)
        if address.host and (
            address.scheme == "https" or (address.scheme == "http" and address.host in LOOPBACK)
        ):
            return url
    except ValueError:
        pass
    raise refused("OAuth needs https addresses, except on this machine")
