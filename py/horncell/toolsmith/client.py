"""Sending an API's requests: credentials, redirects, pacing and trying again. `kernel/apis.pl` decides."""

import asyncio
import email.utils
import re
import time
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from yarl import URL

from horncell.bridge import prolog
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.mux.oauth import Grant
from horncell.mux.variables import HIDDEN, scrub
from horncell.mux.web import MAX_REDIRECTS, NETWORK_ERRORS, Web, dropped
from horncell.mux.wire import OversizeError, UnauthorizedError, UnreachableError, WireError
from horncell.toolsmith.contracts import Api
from horncell.toolsmith.credentials import Access
from horncell.toolsmith.requests import Request

SHORTEST_IN_DATA = 8  # A shorter credential is too likely to be an ordinary word of a result.
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATION = re.compile(r';\s*rel\s*=\s*("[^"]*"|[^\s;,]+)', re.IGNORECASE)


class Response(NamedTuple):
    url: URL
    status: int
    kind: str
    charset: str
    body: bytes
    location: str
    next_link: str
    retry_after: float | None


class Client(Web):
    def __init__(self, access: Access, api: Api, home: Home, max_bytes: int) -> None:
        self.name, self._access, self._api = access.entry.name, access, api
        super().__init__(access.entry, Grant(access.entry, "", home), max_bytes)
        self._client._retry_connection = False  # Or aiohttp would itself repeat a PUT or a DELETE.
        self._not_before = 0.0  # All calls share the pause that the API asks for.

    def address(self, request: Request) -> URL:
        return URL(str(self.url).rstrip("/") + request.target, encoded=True)

    def same_origin(self, response: Response, reference: str) -> URL:
        """An address that a response gave. Credentials go to the API's own origin alone."""
        with suppress(ValueError):
            reference = str(response.url.join(URL(reference, encoded=True)))
        self.resolve(reference)
        return URL(reference, encoded=True)

    def scrubbed(self, text: str, *, data: bool = False) -> str:
        """Our messages and the API's failures lose every secret, and `data` only credentials."""
        entry = self._access.entry
        secrets = {*(entry.credentials if data else entry.secrets), *self._grant.secrets}
        for secret in [*secrets]:  # As JSON and addresses may spell it.
            secrets |= {
                secret.replace("/", "\\/"),
                quote(secret),
                URL.build(query={"": secret}).raw_query_string[1:],
            }
        if data:
            return scrub(text, [secret for secret in secrets if len(secret) >= SHORTEST_IN_DATA], HIDDEN)
        return scrub(text, secrets)

    async def send(self, request: Request, url: URL, effect: str) -> Response:
        """The last response to a request, after whatever waits, repeats and redirects are safe."""
        tries, hops, deadline, ran = 1, 0, time.monotonic() + self._api.wait_seconds, False
        while True:
            try:
                await self._pace(deadline)
                response = await self._authorized(request, url)
                facts = response.status, response.retry_after, bool(response.location)
                step, pause = prolog.ask("apis", "next_step", *facts, request.method, effect, tries)
                if step in ("follow", "fetch"):
                    if step == "fetch":
                        request, effect, ran = request._replace(method="GET", body=None), "read", True
                    if (hops := hops + 1) > MAX_REDIRECTS:
                        raise UnreachableError("redirects in a loop", sent=False)
                    url = self.same_origin(response, response.location)
                    continue
            except WireError as failure:
                final = isinstance(failure, OversizeError | UnreachableError)
                if final or not prolog.tell("apis", "may_repeat", failure.sent, effect, tries):
                    raise self._failed(failure, effect, ran) from None
                tries += 1
                continue
            if step == "done":
                return response
            if step == "unknown":
                raise self._failed(WireError(f"answered HTTP {response.status}"), effect, ran)
            self._not_before = max(self._not_before, time.monotonic() + pause)
            tries += 1

    async def _pace(self, deadline: float) -> None:
        now = time.monotonic()
        if (pause := self._not_before - now) > max(deadline - now, 0):
            message = f"{self.name} is at its rate limit for {pause:.0f} s more, and a call waits at most "
            message += f"{self._api.wait_seconds:g} s (wait_seconds). Try again then."
            raise HorncellError("upstream_error", message, retry_after=round(pause, 1), outcome="not_run")
        if rate := self._api.requests_per_second:
            self._not_before = max(self._not_before, now) + 1 / rate
        if pause > 0:
            await asyncio.sleep(pause)

    async def _authorized(self, request: Request, url: URL) -> Response:
        """One exchange, or two if an OAuth token turns out to be stale."""
        if not self._access.entry.oauth.client_secret:
            return await self._exchange(request, url, {})
        try:
            if not await self._grant.header():
                await self._grant.renew({}, "")
            response = await self._exchange(request, url, bearer := await self._grant.header())
            if response.status != 401:
                return response
            await self._grant.renew(bearer, "")
            return await self._exchange(request, url, await self._grant.header())
        except UnauthorizedError as error:
            raise UnauthorizedError(f"got no OAuth token: {error.__cause__}", sent=False) from None

    async def _exchange(self, request: Request, url: URL, bearer: dict[str, str]) -> Response:
        headers = request.headers | bearer
        if "Cookie" in headers and (ours := self._access.entry.headers.get("Cookie")):
            headers["Cookie"] = f"{ours}; {headers['Cookie']}"
        if keys := self._access.query:
            url = url.update_query(keys) if keys.keys() & url.query.keys() else url.extend_query(keys)
        try:
            async with (
                asyncio.timeout(self._api.request_seconds),
                await self._send(request.method, url, headers, request.body) as got,
            ):
                body, said = await self.read(got), got.headers
                return Response(
                    *(url, got.status, got.content_type, got.charset or "utf-8", body),
                    said.get("Location", ""),
                    _next_link(said.getall("Link", [])),
                    _seconds(said.get("Retry-After", "")),
                )
        except TimeoutError as error:
            raise UnreachableError(f"did not answer in {self._api.request_seconds:g} s") from error
        except NETWORK_ERRORS as error:
            raise dropped(error) from error

    def _failed(self, failure: WireError, effect: str, ran: bool) -> HorncellError:
        message = self.scrubbed(f"{self.name} {failure}.")
        if ran or (failure.sent and effect != "read"):
            return HorncellError(
                "upstream_error", f"{message} The call may or may not have run.", outcome="unknown"
            )
        return HorncellError("upstream_error", message)


def _next_link(headers: list[str]) -> str:
    for target, params in _LINK.findall(", ".join(headers)):
        if (relation := _RELATION.search(params)) and "next" in relation[1].strip('"').lower().split():
            return str(target)
    return ""


def _seconds(retry_after: str) -> float | None:
    """Retry-After is a number of seconds or a date."""
    if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    moment = email.utils.parsedate_tz(retry_after)
    return max(email.utils.mktime_tz(moment) - time.time(), 0) if moment else None
