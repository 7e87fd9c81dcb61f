"""The host's view of one cell, and how it is kept up with the store."""

import asyncio
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from typing import Any

from horncell.call import Json
from horncell.cells import store
from horncell.cells.host import OWN_WORK_SECONDS, Host, Job
from horncell.cells.store import Chunk, Head, Key
from horncell.store.database import Database

PIECE_CHARACTERS = 500_000  # Lines go to the host in pieces of about this size.
BYTES_PER_CLAUSE = 260  # In the host, beside its text.


def pieces(texts: Iterable[str]) -> Iterator[str]:
    gathered, size = [], 0
    for text in texts:
        gathered.append(text)
        size += len(text)
        if size >= PIECE_CHARACTERS:
            yield "".join(gathered)
            gathered, size = [], 0
    if gathered:
        yield "".join(gathered)


class Cell:
    def __init__(self, db: Database, key: Key, module: str) -> None:
        self.db, self.key, self.module = db, key, module
        self.head = Head()  # What the view shows, if `host` is the one that runs.
        self.host: Host | None = None
        self.users, self.last_used = 0, time.monotonic()
        self.weight = 0  # About how many bytes the view takes.
        self.writing = asyncio.Lock()
        self._steps, self.still = 0, asyncio.Event()  # No change may cross a step of a live proof.
        self.still.set()
        self._checking = asyncio.Lock()
        self._next_check: asyncio.Task[Head] | None = None
        self._certificates: list[tuple[int, str | None]] = []  # By the first clause of each chunk of rules.

    def reweigh(self) -> int:
        """Update `weight`, and say by how much."""
        before, head = self.weight, self.head
        self.weight = (head.facts + 10 * head.rules + 100) * BYTES_PER_CLAUSE + head.characters
        return self.weight - before

    def certificate_of(self, rule: int) -> str | None:
        place = bisect_right(self._certificates, rule, key=lambda entry: entry[0])
        return self._certificates[place - 1][1] if place else None

    async def refresh(self, host: Host) -> None:
        """Make the view show every write that was acknowledged before now, by any process."""
        self._next_check = self._next_check or asyncio.create_task(self._check())
        stored = await asyncio.shield(self._next_check)
        if self.host is not host or self.head.version < stored.version:
            async with self.writing:
                await self.catch_up(host)

    async def _check(self) -> Head:
        """One read of the store, for all who ask before it begins."""
        async with self._checking:
            self._next_check = None
            return await self.db.read(lambda tx: store.head(tx, self.key))

    @asynccontextmanager
    async def unchanging(self, host: Host) -> AsyncIterator[None]:
        """Keep an up-to-date view as it is. Any number may at once."""
        async with self.writing:
            await self.catch_up(host)
            self._steps += 1
            self.still.clear()
        try:
            yield
        finally:
            self._steps -= 1
            if not self._steps:
                self.still.set()

    async def catch_up(self, host: Host) -> None:
        """Call it holding `writing`."""
        held = self.head if self.host is host else None
        delta = await self.db.read(lambda tx: store.delta(tx, self.key, held))
        if delta.head == held:
            return
        with host.job() as job:
            if delta.afresh:
                await self.change(job, ["clear"])
            for operation, texts in (("unload", delta.removed), ("load", (c.lines for c in delta.added))):
                for piece in pieces(texts):
                    await self.change(job, [operation], lines=piece)
            await self.commit(job, delta.head, delta.added)

    async def change(
        self,
        job: Job,
        operation: list[Any],
        seconds: float = OWN_WORK_SECONDS,
        size: int = 0,
        lines: str | None = None,
    ) -> Json:
        """One operation of the job's transaction, which the first begins."""
        await self.still.wait()
        message = operation if job.waits else ["change", self.module, *operation]
        return await job.ask(message, seconds, size, lines)

    async def commit(self, job: Job, head: Head, added: Iterable[Chunk]) -> None:
        """Let proofs see the job's transaction, which makes the view show `head`."""
        known = self._certificates[-1][0] if self._certificates else 0
        self._certificates += [
            (chunk.first, chunk.certificate)
            for chunk in added
            if chunk.first > known and store.count_of("r", chunk.lines)
        ]
        try:
            await self.change(job, ["commit", head.version])
        except BaseException:
            self.host = None  # It is not known what the view shows.
            raise
        self.head, self.host = head, job.host
