"""Any client, without `await`. Its coroutines run on a thread of their own, so any thread may use it."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from horncell.errors import HorncellError
from horncell.sdk.client import Client
from horncell.sdk.events import Event, Subscription
from horncell.sdk.live import LiveClient
from horncell.sdk.reply import Reply
from horncell.sdk.tools import Tools

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[Client, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[SyncClient, P], T]:
    def block(self: SyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = self.block_on(getattr(self.client, method.__name__)(*args, **kwargs))
        return result

    block.__name__, block.__doc__ = method.__name__, method.__doc__
    return block


class SyncClient:
    call = _blocking(Client.call)
    wait = _blocking(Client.wait)
    data = _blocking(Client.data)
    run = _blocking(Client.run)
    certify = _blocking(Client.certify)

    def __init__(self, client: Client) -> None:
        self.client = client
        self.tools = Tools[Reply](lambda tool, args: self.block_on(client.call_spelt(tool, args)))
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="horncell-sdk", daemon=True)
        self._thread.start()

    def block_on(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine that uses `self.client`. An interrupt cancels it."""
        if self._loop.is_closed() or threading.current_thread() is self._thread:
            work.close()
            raise HorncellError("conflict", "The client is closed, or was called from its own coroutine.")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def subscribe(self, topic: str) -> SyncSubscription:
        """`with client.subscribe(topic) as events: for event in events: ...`"""
        if not isinstance(self.client, LiveClient):
            raise HorncellError("invalid_arguments", "Only a live client has events.")
        return SyncSubscription(self, self.client.subscribe(topic))

    def close(self) -> None:
        if not self._loop.is_closed():
            self.block_on(self._wind_up())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _wind_up(self) -> None:
        await self.client.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SyncSubscription:
    def __init__(self, client: SyncClient, subscription: Subscription) -> None:
        self._block_on, self._subscription = client.block_on, subscription

    def next(self, timeout: float | None = None) -> Event:
        """The next event. Raises `TimeoutError` if none comes in time."""
        return self._block_on(self._subscription.next(timeout))

    def __iter__(self) -> Iterator[Event]:
        with suppress(StopAsyncIteration):
            while True:
                yield self.next()

    def __enter__(self) -> Self:
        self._block_on(self._subscription.__aenter__())
        return self

    def __exit__(self, *_: object) -> None:
        self._block_on(self._subscription.__aexit__())


def _synchronous(make: Callable[P, Client]) -> Callable[P, SyncClient]:
    def connect(*args: P.args, **kwargs: P.kwargs) -> SyncClient:
        """A synchronous client of a running gateway. It takes the arguments of `LiveClient`."""
        return SyncClient(make(*args, **kwargs))

    return connect


connect = _synchronous(LiveClient)
