"""One write: staged in the host, judged by the constraints, made durable, and only then shown."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from horncell.call import Context, Json
from horncell.cells import store
from horncell.cells.cell import Cell, pieces
from horncell.cells.certify import certify_query, certify_rules
from horncell.cells.host import HostLostError, Job
from horncell.cells.ops import AddClauses, AddRows, Answers, Changed, Forget, Op, Query, Written, clauses_of
from horncell.cells.proofs import answers_of, request_of
from horncell.cells.settings import CellSettings
from horncell.cells.store import CHUNK_CHARACTERS, Chunk, Draft, chunks_of, lines_in, number_of
from horncell.errors import HorncellError, exceeded
from horncell.payloads.work import compute
from horncell.store.database import Transaction

ROWS_INLINE = 500  # So many are quick enough to make on the event loop.
ROWS_PER_PIECE = 2_500
BYTES_PER_ROW = 50
LONGEST_CLAUSE = 4_000_000
OWN_TAG = ""  # Of the declarations that keep a predicate defined after its last fact is forgotten.


class Write:
    """Run it holding the cell's `writing`, on a view that has caught up."""

    def __init__(self, cell: Cell, job: Job, ctx: Context | None, settings: CellSettings) -> None:
        self._cell, self._job, self._ctx, self._settings = cell, job, ctx, settings
        self._draft = Draft(cell.head.last_clause)
        self._size = cell.head  # Its counts, as they will be.
        self._uncertified: list[tuple[Changed, slice, str]] = []  # With its chunks and the allow-list's hash.

    async def run(self, ops: Sequence[Op]) -> Written:
        cell, draft = self._cell, self._draft
        outcomes = [await self._apply(op) for op in ops]
        if draft.added or draft.removed:
            await self._check_constraints()
            await self._certify_rules()
            await cell.still.wait()  # Once the store is ahead of the view, every reader waits too.
            held = cell.head
            head = await cell.db.write(lambda tx: store.commit(tx, cell.key, held, draft))
            with suppress(HostLostError):  # It is stored, so the next host will load it.
                await cell.commit(self._job, head, draft.added)
        else:
            head = cell.head
        await self._certify_queries(ops, outcomes, head.version)
        return Written(head.version, outcomes)

    async def _apply(self, op: Op) -> Changed | Answers:
        if isinstance(op, Query):
            seconds = self._settings.seconds_for(op.time_limit)
            return await answers_of(
                op, await self._cell.change(self._job, ["query", *request_of(op)], seconds)
            )
        if isinstance(op, Forget):
            return await self._forget(op)
        first, chunks = self._draft.last_clause + 1, len(self._draft.added)
        reply = await (self._add_rows(op) if isinstance(op, AddRows) else self._add_clauses(op))
        numbers = range(first, self._draft.last_clause + 1)
        changed = Changed(reply.get("count", len(numbers)), numbers, reply.get("canonical", ()))
        if isinstance(op, AddClauses) and (changed.rules or op.certify):
            self._uncertified.append((changed, slice(chunks, len(self._draft.added)), reply["allow_list"]))
        return changed

    async def _add_rows(self, op: AddRows) -> Json:
        rows, count = iter(op.rows), 0
        piece = list(islice(rows, ROWS_INLINE))
        while piece:
            count += len(piece)
            adding = self._change("rows", [piece, op.partial], op.tag, len(piece) * BYTES_PER_ROW)
            if count < ROWS_INLINE:
                await adding
                break
            # The next piece is made while the host takes this one.
            upcoming = asyncio.ensure_future(asyncio.to_thread(list, islice(rows, ROWS_PER_PIECE)))
            try:
                await adding
                piece = await upcoming
            finally:
                if not upcoming.cancel() and not upcoming.cancelled():
                    upcoming.exception()  # Seen, so that asyncio does not log it.
        return {"count": count}

    async def _add_clauses(self, op: AddClauses) -> Json:
        return await self._change(
            "clauses", [op.text, op.first_line, op.lenient, op.skip], op.tag, len(op.text)
        )

    async def _forget(self, op: Forget) -> Changed:
        before = len(self._draft.removed)
        if op.everything or op.tags or op.handles:
            selected = await self._cell.db.read(lambda tx: list(pieces(self._selected(tx, op))))
            for piece in selected:
                await self._change(
                    "forget", ["everything" if op.everything else "lines", piece], size=len(piece)
                )
        for kind, argument in (("pattern", op.pattern), ("predicate", op.predicate)):
            if argument is not None:
                await self._change("forget", [kind, argument])
        removed = self._draft.removed[before:]
        return Changed(len(removed), removed=removed)

    def _selected(self, tx: Transaction, op: Forget) -> Iterator[str]:
        """Lines of the store and of this write. The host passes over any that are already gone."""
        key, staged = self._cell.key, self._draft.added
        chunks: list[Chunk] = store.chunks(tx, key) + staged if op.everything else []
        for tag in dict.fromkeys(op.tags):
            chunks += store.chunks(tx, key, "tag = ?", tag) + [chunk for chunk in staged if chunk.tag == tag]
        yield from (chunk.lines for chunk in chunks)
        for numbers in _merged([clauses_of(handle) for handle in op.handles]):
            for chunk in store.chunks_around(tx, key, numbers) + staged:
                yield from (line for line in lines_in(chunk.lines) if number_of(line) in numbers)

    async def _change(self, operation: str, arguments: list[Any], tag: str = OWN_TAG, size: int = 0) -> Json:
        message = [operation, self._draft.last_clause + 1, *arguments]
        reply = await self._cell.change(self._job, message, size=size)
        added, removed = reply.pop("added"), reply.pop("removed", "")
        await compute(len(added) + len(removed), self._note, added, removed, tag)
        return reply

    def _note(self, added: str, removed: str, tag: str) -> None:
        chunks = list(chunks_of(added, tag))
        if any(len(chunk.lines) > LONGEST_CLAUSE + CHUNK_CHARACTERS for chunk in chunks):
            raise exceeded("clause_characters", f"A clause has at most {LONGEST_CLAUSE:,} characters.")
        self._draft.added += chunks
        self._draft.last_clause += added.count("\n")
        self._draft.removed += map(number_of, lines_in(removed))
        self._size = self._size.counting(added, 1).counting(removed, -1)
        most, size = self._settings, self._size
        if tag != OWN_TAG and (size.facts + size.rules > most.clauses or size.characters > most.characters):
            raise exceeded(
                "cell_size",
                f"A cell holds at most {most.clauses:,} clauses and {most.characters:,} characters. "
                "Forget some, use another namespace, or raise the limit under [cells] in horncell.toml.",
            )

    async def _check_constraints(self) -> None:
        reply = await self._cell.change(self._job, ["check"], self._settings.time_limit)
        if fired := reply["fired"]:
            if self._ctx:
                self._ctx.dg["flux"] = fired
            said = "; ".join(
                " ".join(str(part[key])[:200] for key in ("name", "detail") if key in part) for part in fired
            )
            message = f"Nothing was written, because a constraint would fire: {said}."
            raise HorncellError("constraint_violated", message, flux=fired)

    async def _certify_rules(self) -> None:
        if not (ctx := self._ctx):
            return
        added = self._draft.added
        for changed, chunks, allow_list in self._uncertified:
            changed.certificate = await certify_rules(ctx, self._cell.key[1], changed.rules, allow_list)
            added[chunks] = [chunk._replace(certificate=changed.certificate) for chunk in added[chunks]]

    async def _certify_queries(self, ops: Sequence[Op], outcomes: list[Any], version: int) -> None:
        queries = [(op, answers) for op, answers in zip(ops, outcomes, strict=True) if isinstance(op, Query)]
        for _, answers in queries:
            answers.version = version
        if ctx := self._ctx:
            namespace, certificate_of = self._cell.key[1], self._cell.certificate_of
            await asyncio.gather(
                *(certify_query(ctx, namespace, *query, certificate_of) for query in queries)
            )


def _merged(spans: list[range]) -> list[range]:
    merged: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, span.stop))
        else:
            merged.append(span)
    return merged
