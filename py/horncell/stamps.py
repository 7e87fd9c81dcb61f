"""Telling that a file has changed, without reading it."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Stamp = tuple[int, ...]
SAVE_SECONDS = 0.1  # An editor's save leaves a file missing or short for less than this.
MOST_LOOKS = 10


def stamp(path: Path) -> Stamp:
    """Empty if there is no such file, as while an editor replaces it."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


async def at_rest(look: Callable[[], T], before: T | None) -> T:
    """What `look` finds in some files, once that has stopped changing."""
    found = await asyncio.to_thread(look)
    for _ in range(MOST_LOOKS):
        if before is None or found == before:
            break
        await asyncio.sleep(SAVE_SECONDS)
        before, found = found, await asyncio.to_thread(look)
    return found
