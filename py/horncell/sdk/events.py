"""Events, pushed by the gateway or told by a local run."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import NamedTuple, Self

from horncell.errors import HorncellError
from horncell.sdk.reply import Json

MOST_UNREAD = 10_000
GAP = "subscription.gap"


class Event(NamedTuple):
    topic: str
    event: str
    data: Json


class Subscription:
    """`async with client.subscribe(topic) as events: async for event in events: ...`

    Wherever events may have been missed, there is one called `subscription.gap`.
    """

    def __init__(
        self,
        topic: str,
        begin: Callable[["Subscription"], Awaitable[None]],
        end: Callable[["Subscription"], Awaitable[None]],
    ) -> None:
        self.topic, self._begin, self._end = topic, begin, end
        self._unread: deque[Event] = deque()
        self._stirred = asyncio.Event()
        self._last: Exception | None = HorncellError("conflict", "Enter a subscription with `with` first.")

    def put(self, event: Event) -> None:
        if len(self._unread) < MOST_UNREAD:
            self._unread.append(event)
        elif self._unread[-1].event != GAP:
            self._unread.append(Event(self.topic, GAP, {"reason": "unread"}))
        self._stirred.set()

    def finish(self, error: HorncellError | None = None) -> None:
        """After the unread events, the iteration ends, or raises `error`."""
        self._last = error or StopAsyncIteration()
        self._stirred.set()

    async def next(self, timeout: float | None = None) -> Event:
        """The next event. Raises `TimeoutError` if none comes in time."""
        async with asyncio.timeout(timeout):
            while not self._unread:
                if self._last:
                    raise self._last
                self._stirred.clear()
                await self._stirred.wait()
        return self._unread.popleft()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        return await self.next()

    async def __aenter__(self) -> Self:
        self._last = None
        await self._begin(self)
        return self

    async def __aexit__(self, *_: object) -> None:
        self.finish()
        await self._end(self)
