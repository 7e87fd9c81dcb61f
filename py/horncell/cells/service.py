"""The cells of every account.

Where a method takes `who`, that is a running call, or only an account's name. With a call, rules and
queries get certificates and proofs can call tools.
"""

import asyncio
import itertools
import random
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from horncell.call import Context
from horncell.cells import store
from horncell.cells.cell import Cell, pieces
from horncell.cells.certify import certify_query
from horncell.cells.host import Host, HostLostError
from horncell.cells.ops import Answers, Clause, Exported, Op, Query, Written, handle_of
from horncell.cells.owners import LONGEST_NAMESPACE, Use, owner_of
from horncell.cells.proofs import Proof
from horncell.cells.settings import CellSettings
from horncell.cells.store import ConflictError, Head, Key
from horncell.cells.text import exported, unspelled
from horncell.cells.writes import Write
from horncell.errors import HorncellError, invalid
from horncell.events import Events
from horncell.ids import new_id
from horncell.payloads.work import compute
from horncell.system import Service, System

T = TypeVar("T")
View = Callable[[Context], Awaitable[str]]
NAMESPACE = re.compile(rf"[^\x00-\x1f\ud800-\udfff]{{1,{LONGEST_NAMESPACE}}}")
HOSTS_PER_CALL = 3  # A call that loses this many is told so.
CONFLICTS_PER_WRITE = 100
JOBS_PER_ACCOUNT = 128  # At one depth of nesting. Further ones wait their turn.
CURSORS_PER_ACCOUNT = 32  # Opening another closes the oldest.


class Cells(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        # Namespaces that are filled when a call reads them, each by a function that names the cell.
        self.views: dict[str, View] = {}
        self.watchers: list[Callable[[Key, int, Context | None], None]] = []  # Told of each new version.
        self._host: Host | None = None
        self._starting = asyncio.Lock()
        self._cells: dict[Key, Cell] = {}  # The least recently used first.
        self._weight = 0
        self._modules = (f"cell_{number}" for number in itertools.count())
        self._spare_modules: list[str] = []  # Prolog does not free a module, so an emptied one is used again.
        self._turns: defaultdict[tuple[str, int], asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(JOBS_PER_ACCOUNT)
        )
        self._cursors: defaultdict[str, dict[str, tuple[Proof, float]]] = defaultdict(dict)

    async def start(self) -> None:
        self.system.every(min(30, self._settings.idle_seconds), self._tidy)

    async def close(self) -> None:
        if self._host:
            await self._host.close()

    async def write(
        self, who: Context | str, namespace: str, ops: Sequence[Op], if_version: int | None = None
    ) -> Written:
        """Apply all of the ops in order, durably, or none. A query among them sees those before it.

        With `if_version`, it raises `ConflictError` if the cell is at any other.
        """
        server = "" if isinstance(who, str) else who.caller.server

        async def attempt(cell: Cell, host: Host) -> Written:
            async with cell.writing:
                for _ in range(CONFLICTS_PER_WRITE):
                    await cell.catch_up(host)
                    before = cell.head.version
                    if if_version not in (None, before):
                        raise ConflictError
                    with host.job() as job, suppress(ConflictError):
                        written = await Write(cell, job, _context(who)).run(ops)
                        if written.version != before:
                            changed = {"namespace": namespace, "version": written.version}
                            self.system[Events].publish(cell.key[0], server, "cells", "changed", changed)
                            for watcher in self.watchers:
                                watcher(cell.key, written.version, _context(who))
                        return written
                    await asyncio.sleep(random.uniform(0, 0.01))
            raise HorncellError(
                "conflict", "Other processes keep writing this cell. Nothing was written; retry."
            )

        reads = all(isinstance(op, Query) for op in ops)
        return await self._in_cell(who, namespace, attempt, "read" if reads else "write")

    async def query(self, who: Context | str, namespace: str, query: Query) -> Answers:
        seconds = self._settings.seconds_for(query.time_limit)

        async def attempt(cell: Cell, host: Host) -> Answers:
            proof = Proof(cell, host, query, seconds)
            return await self._page(who, proof, proof.first_page)

        return await self._in_cell(who, namespace, attempt)

    async def more(self, ctx: Context, cursor: str) -> Answers:
        """The next answers of a query that gave a cursor. Each cursor is good once."""
        if not (held := self._cursors[ctx.caller.account].get(cursor)):
            raise HorncellError("not_found", "That cursor has been used or has expired. Ask the query again.")
        proof, _ = held
        owner_of(ctx.caller, proof.cell.key[1])  # The operator shares an account with other tokens.
        self._take_cursor(ctx.caller.account, cursor)
        with self._using(proof.cell.key):
            return await self._page(ctx, proof, proof.next_page)

    def release(self, account: str, cursor: str) -> None:
        if proof := self._take_cursor(account, cursor):
            proof.job.close()

    async def reflect(
        self, who: Context | str, namespace: str, about: Sequence[Any], limit: int
    ) -> tuple[dict[str, int], list[Clause]]:
        """Counts by predicate, and the first clauses: of all, or of the facts that mention `about[0]`."""

        async def attempt(cell: Cell, host: Host) -> tuple[dict[str, int], list[Clause]]:
            await cell.refresh(host)
            with host.job() as job:
                reply = await job.ask(["reflect", cell.module, about, limit])
            return dict(sorted(reply["summary"])), [
                Clause(handle_of(n), *rest) for n, *rest in reply["clauses"]
            ]

        return await self._in_cell(who, namespace, attempt)

    async def export(self, who: Context | str, namespace: str, tag: str | None = None) -> Exported:
        """Every clause of one version of the cell, or those with `tag`, as one text."""
        key, where = await self._key_for(who, namespace), () if tag is None else ("tag = ?", tag)
        head, chunks = await self.system.db.read(
            lambda tx: (store.head(tx, key), store.chunks(tx, key, *where))
        )

        size = sum(len(chunk.lines) for chunk in chunks)
        lines = await compute(size, unspelled, chunks)

        async def attempt(host: Host) -> dict[int, str]:
            spelled: dict[int, str] = {}
            for piece in pieces(lines):
                with host.job() as job:
                    spelled.update((await job.ask(["spell", piece], size=len(piece)))["clauses"])
            return spelled

        text = await compute(size, exported, chunks, await self._on_host(attempt) if lines else {})
        return Exported(head.version, sum(chunk.lines.count("\n") for chunk in chunks), text)

    async def version(self, account: str, namespace: str) -> int:
        """0 until the cell is first written."""
        key = _key(account, namespace)
        return (await self.system.db.read(lambda tx: store.head(tx, key))).version

    async def tags(self, account: str, namespace: str) -> dict[str, int]:
        """How many clauses have each tag."""
        key = _key(account, namespace)
        return await self.system.db.read(lambda tx: store.tags(tx, key))

    async def namespaces(self, account: str) -> dict[str, Head]:
        """Those that hold something."""
        return await self.system.db.read(lambda tx: store.heads(tx, account))

    def view_of(self, namespace: str) -> View | None:
        return self.views.get(namespace.partition(":")[0])

    @property
    def _settings(self) -> CellSettings:
        return self.system.config[CellSettings]

    async def _key_for(self, who: Context | str, namespace: str, use: Use = "read") -> Key:
        if isinstance(who, str):
            return _key(who, namespace)
        owner, view = owner_of(who.caller, namespace, use), self.view_of(namespace)
        return _key(owner, await view(who) if view else namespace)

    async def _in_cell(
        self,
        who: Context | str,
        namespace: str,
        attempt: Callable[[Cell, Host], Awaitable[T]],
        use: Use = "read",
    ) -> T:
        key = await self._key_for(who, namespace, use)
        async with self._turns[key[0], who.caller.depth if isinstance(who, Context) else -1]:
            with self._using(key) as cell:
                return await self._on_host(lambda host: attempt(cell, host))

    async def _on_host(self, attempt: Callable[[Host], Awaitable[T]]) -> T:
        for _ in range(HOSTS_PER_CALL - 1):
            with suppress(HostLostError):
                return await attempt(await self._running_host())
        return await attempt(await self._running_host())

    async def _running_host(self) -> Host:
        async with self._starting:
            if not (self._host and self._host.alive):
                self._host = await Host.start(self.system, self._settings.memory_mb << 20)
            return self._host

    @contextmanager
    def _using(self, key: Key) -> Iterator[Cell]:
        if not (cell := self._cells.pop(key, None)):
            module = self._spare_modules.pop() if self._spare_modules else next(self._modules)
            cell = Cell(self.system.db, key, module)
        self._cells[key] = cell
        cell.users += 1
        try:
            yield cell
        finally:
            cell.users -= 1
            cell.last_used = time.monotonic()
            self._weight += cell.reweigh()
            if self._weight > self._settings.memory_mb << 19:
                self._drop_cells(
                    lambda other: other is not cell and self._weight > self._settings.memory_mb << 19
                )

    async def _page(
        self, who: Context | str, proof: Proof, page: Callable[[Context | None], Awaitable[Answers]]
    ) -> Answers:
        try:
            answers = await page(ctx := _context(who))
            if ctx:
                await certify_query(ctx, proof.cell.key[1], proof.query, answers, proof.cell.certificate_of)
        except BaseException:
            proof.job.close()
            raise
        if proof.job.waits:
            account = ctx.caller.account if ctx else proof.cell.key[0]
            cursors = self._cursors[account]
            if len(cursors) >= CURSORS_PER_ACCOUNT:
                self.release(account, next(iter(cursors)))
            answers.cursor = new_id("cur")
            cursors[answers.cursor] = proof, time.monotonic()
            proof.cell.users += 1
        return answers

    def _take_cursor(self, account: str, cursor: str) -> Proof | None:
        if not (held := self._cursors[account].pop(cursor, None)):
            return None
        held[0].cell.users -= 1
        return held[0]

    async def _tidy(self) -> None:
        stale = time.monotonic() - self._settings.idle_seconds
        for account, cursors in self._cursors.items():
            for cursor in [cursor for cursor, (_, opened) in cursors.items() if opened < stale]:
                self.release(account, cursor)
        had_cells = bool(self._cells)
        self._drop_cells(lambda cell: cell.last_used < stale)
        # Prolog never frees some things, such as the names of the terms that proofs have built.
        bloated = self._host and self._host.resting_bytes() > 0.75 * (self._settings.memory_mb << 20)
        if self._host and (bloated or (had_cells and not self._cells)):
            await self._host.close()

    def _drop_cells(self, unwanted: Callable[[Cell], bool]) -> None:
        for cell in list(self._cells.values()):
            if not cell.users and unwanted(cell):
                del self._cells[cell.key]
                self._weight -= cell.weight
                self.system.spawn(self._empty(cell))

    async def _empty(self, cell: Cell) -> None:
        if cell.host:
            with suppress(HostLostError), cell.host.job() as job:
                await cell.change(job, ["clear"])
                await cell.commit(job, Head(), [])
        self._spare_modules.append(cell.module)


def _context(who: Context | str) -> Context | None:
    return None if isinstance(who, str) else who


def _key(account: str, namespace: str) -> Key:
    if not NAMESPACE.fullmatch(namespace):
        raise invalid(
            f"A namespace is 1 to {LONGEST_NAMESPACE} characters, none of them a control character."
        )
    return account, namespace
