"""Work on data: inline when it is small, on a thread when it would hold up the event loop."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from horncell.errors import exceeded
from horncell.payloads.payload import Payload

T = TypeVar("T")
INLINE_BYTES = 32_000


async def compute(data: int | Payload, work: Callable[..., T], *args: Any) -> T:
    """`work(*args)`, where `data` is what it reads, or about how many bytes that is."""
    try:
        if (data if isinstance(data, int) else data.size) <= INLINE_BYTES:
            return work(*args)
        return await asyncio.to_thread(work, *args)
    except RecursionError as error:
        raise exceeded("nesting", "The data is nested hundreds of levels deep. Flatten it first.") from error
