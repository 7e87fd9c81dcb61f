"""The client of a running gateway."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar
from urllib.parse import urlsplit

from horncell.errors import HorncellError
from horncell.sdk.client import Client
from horncell.sdk.errors import InvalidError, RateLimitedError, UnauthorizedError, UnavailableError
from horncell.sdk.events import GAP, Event, Subscription
from horncell.sdk.reply import Json
from horncell.sdk.wire import HasArraysError, as_cbor, as_json

if TYPE_CHECKING:
    from horncell.sdk.socket import Socket

T = TypeVar("T")
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 5.0
REJOIN_PAUSE = 0.2, 0.5  # A stopping gateway still accepts sockets for a moment.
TRANSPORTS = ("http", "websocket", "cbor")


class LiveClient(Client):
    """With no `url`, it finds the server of `home` and acts as `account`, without the operator's rights.

    `oauth` is a client id and secret, and `certificate` the paths of a certificate and its key.
    `timeout` is for the answer to one request, and `patience` for all the waiting between the tries of one.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        oauth: tuple[str, str] | None = None,
        certificate: tuple[str | Path, str | Path] | None = None,
        ca: str | Path | None = None,
        home: str | Path | None = None,
        account: str = "default",
        transport: Literal["http", "websocket", "cbor"] = "http",
        timeout: float | None = 600,
        patience: float = 10,
    ) -> None:
        from horncell.sdk.link import Link

        scheme = urlsplit(url or "").scheme
        for wrong, message in (
            (url is not None and scheme not in ("http", "https"), "`url` starts with http:// or https://."),
            (url and home, "Give `url` or `home`, not both."),
            (token and oauth, "Give `token` or `oauth`, not both."),
            (oauth and not url, "`oauth` needs the gateway's `url`."),
            (certificate and scheme != "https", "`certificate` needs the https:// URL of the TLS port."),
            (token is not None and not token.strip(), "`token` is empty."),
            (transport not in TRANSPORTS, f"`transport` is one of: {', '.join(TRANSPORTS)}."),
        ):
            if wrong:
                raise InvalidError("invalid_arguments", message)
        url, token = url and url.rstrip("/"), token and token.strip()
        self._link = Link(url, token, oauth, certificate, ca, home, account, timeout)
        self._transport, self._patience = transport, patience
        self._socket: Socket | None = None
        self._opening = asyncio.Lock()
        self._keepers: dict[Subscription, asyncio.Task[None]] = {}

    async def send(self, tool: str, args: Json) -> Json:
        repeatable = bool(args.get("idempotency_key")) or tool == "tasks.wait"
        return await self._persist(lambda: self._send_once(tool, args), repeatable=repeatable)

    def subscribe(self, topic: str) -> Subscription:
        """The events of a topic, which may end in `*`. It outlives the socket and the gateway's restarts."""
        return Subscription(topic, self._begin, self._end)

    async def close(self) -> None:
        for subscription, keeper in self._keepers.items():
            keeper.cancel()
            subscription.finish()
        self._keepers.clear()
        if self._socket:
            await self._socket.close()
        await self._link.close()

    async def _send_once(self, tool: str, args: Json) -> Json:
        with suppress(HasArraysError):
            if self._transport == "http":
                return await self._link.call(as_json({"tool": tool, "args": args}))
            if self._transport == "websocket":
                return await (await self._connected()).request(tool, args, as_json)
        return await (await self._connected()).request(tool, args, as_cbor)

    async def _persist(self, attempt: Callable[[], Awaitable[T]], *, repeatable: bool) -> T:
        """Try again while that cannot make a call run twice, and patience lasts."""
        pause, left, renewed = FIRST_PAUSE, self._patience, False
        while True:
            try:
                return await attempt()
            except HorncellError as error:
                unrun = error.details.get("outcome") == "not_run"
                if isinstance(error, RateLimitedError) and unrun:
                    wait = max(error.retry_after, pause)
                elif isinstance(error, UnauthorizedError) and unrun and self._link.oauth and not renewed:
                    wait, renewed = 0, True
                    self._link.forget()
                elif "unanswered" in error.details and (unrun or repeatable):
                    wait = pause * random.uniform(0.5, 1)
                    self._link.forget()
                else:
                    raise
                if (left := left - wait) < 0:
                    raise
            await asyncio.sleep(wait)
            pause = min(2 * pause, LONGEST_PAUSE)

    async def _connected(self) -> Socket:
        if not self._socket or self._socket.reader.done():
            from horncell.sdk.socket import Socket

            async with self._opening:
                if not self._socket or self._socket.reader.done():
                    self._socket = await Socket.open(self._link)
        return self._socket

    async def _attach(self, subscription: Subscription) -> Socket:
        async def attempt() -> Socket:
            socket = await self._connected()
            await socket.request("subscribe", {"topic": subscription.topic}, as_json, subscription)
            return socket

        return await self._persist(attempt, repeatable=True)

    async def _begin(self, subscription: Subscription) -> None:
        socket = await self._attach(subscription)
        self._keepers[subscription] = asyncio.create_task(self._keep(subscription, socket))

    async def _keep(self, subscription: Subscription, socket: Socket) -> None:
        """Subscribe again whenever the socket closes, until the gateway refuses that."""
        while True:
            await asyncio.wait([socket.reader])
            await asyncio.sleep(random.uniform(*REJOIN_PAUSE))
            try:
                socket = await self._attach(subscription)
                subscription.put(Event(subscription.topic, GAP, {"reason": "reconnected"}))
            except (UnavailableError, RateLimitedError):
                await asyncio.sleep(random.uniform(0, LONGEST_PAUSE))
            except HorncellError as error:
                return subscription.finish(error)

    async def _end(self, subscription: Subscription) -> None:
        if keeper := self._keepers.pop(subscription, None):
            keeper.cancel()
        if socket := self._socket:
            for name in [name for name, held in socket.subscriptions.items() if held is subscription]:
                del socket.subscriptions[name]
                with suppress(HorncellError):  # It has ended with the socket, or the credential.
                    await socket.request("unsubscribe", {"subscription": name}, as_json)
