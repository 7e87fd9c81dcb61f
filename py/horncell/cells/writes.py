"""One write: staged in the host, judged by the constraints, made durable, and only then shown."""

import asyncio
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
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
from horncell.cells.store import Chunk, Draft, Head, chunks_of, lines_in, number_of, numbers_in
from horncell.cells.text import fact_text
from horncell.errors import HorncellError, exceeded
from horncell.evidence.certificates import Certificates
from horncell.payloads.work import compute
from horncell.store.database import Transaction

ROWS_INLINE = 300  # So many are quick enough to make on the event loop.
ROWS_PER_PIECE = 2_500
LONGEST_CLAUSE = 4_000_000
OWN_TAG = ""  # Of the declarations that keep a predicate defined after its last fact is forgotten.


class Write:
    """Run it holding the cell's `writing`, on a view that has caught up."""

    def __init__(self, cell: Cell, job: Job, ctx: Context | None) -> None:
        self._cell, self._job, self._ctx, self._system = cell, job, ctx, job.host.system
        self._settings = self._system.config[CellSettings]
        self._draft = Draft(cell.head.last_clause)
        self._size = cell.head  # Its counts, as they will be.
        self._uncertified: list[tuple[Changed, slice, str]] = []  # With its chunks and the allow-list's hash.

    async def run(self, ops: Sequence[Op]) -> Written:
        cell, draft = self._cell, self._draft
        outcomes = [await self._apply(op) for op in ops]
        if draft.added or draft.removed:
            await self._check_constraints()
            await self._certify_rules()
            head, repeated = await cell.db.write(partial(self._store, cell.head))
            for outcome in outcomes:
                if isinstance(outcome, Changed) and outcome.clauses:
                    outcome.repeated = outcome.clauses.start in repeated
            with suppress(HostLostError):  # It is stored, so the next host will load it.
                await cell.commit(self._job, head, draft.added)
        else:
            head = cell.head
        await self._certify_queries(ops, outcomes, head.version)
        return Written(head.version, outcomes)

    def _store(self, held: Head, tx: Transaction) -> tuple[Head, set[int]]:
        key, added = self._cell.key, self._draft.added
        head, unused = store.commit(tx, key, held, self._draft)
        self._system[Certificates].retain(tx, {chunk.certificate for chunk in added}, unused)
        return head, store.repeated(tx, key, added, held.last_clause)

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
        if numbers:
            self._draft.added[chunks] = self._draft.added[chunks]._replace(digest=reply["digest"])
        changed = Changed(reply.get("count", len(numbers)), numbers, reply.get("canonical", ()))
        changed.hint = reply.get("hint")
        if isinstance(op, AddClauses) and (changed.rules or op.certify):
            self._uncertified.append((changed, slice(chunks, len(self._draft.added)), reply["allow_list"]))
        return changed

    async def _add_rows(self, op: AddRows) -> Json:
        facts, digest, count = map(fact_text, op.rows), hashlib.sha256(), 0
        first, predicates = self._draft.last_clause + 1, []

        def next_lines(most: int) -> str:
            nonlocal count
            texts = list(islice(facts, most))
            numbered = enumerate(texts, first + count)
            count += len(texts)
            digest.update("".join(texts).encode())
            return "".join([f"f({number},{text}).\n" for number, text in numbered])

        lines = next_lines(ROWS_INLINE)
        while lines:
            await compute(len(lines), self._note, lines, "", op.tag)
            adding = self._cell.change(self._job, ["facts"], lines=lines)
            if count < ROWS_INLINE:
                reply, lines = await adding, ""
            else:  # The next piece is made while the host takes this one.
                upcoming = asyncio.ensure_future(asyncio.to_thread(next_lines, ROWS_PER_PIECE))
                try:
                    reply, lines = await adding, await upcoming
                finally:
                    if not upcoming.cancel() and not upcoming.cancelled():
                        upcoming.exception()  # Seen, so that asyncio does not log it.
            predicates += reply["predicates"]
        if op.partial:
            await self._change("partial", [predicates], op.tag)
        return {"count": count, "digest": digest.hexdigest()}

    async def _add_clauses(self, op: AddClauses) -> Json:
        arguments = [op.text, op.first_line, op.lenient, op.skip]
        reply = await self._change("clauses", arguments, op.tag, len(op.text))
        return reply | {"digest": await compute(len(op.text), _digest, op.text)}

    async def _forget(self, op: Forget) -> Changed:
        before = len(self._draft.removed)
        if op.everything:
            await self._cell.change(self._job, ["clear"])
        if op.everything or op.tags or op.handles:
            selected = await self._cell.db.read(lambda tx: list(pieces(self._selected(tx, op))))
            for piece in selected:
                if not op.everything:
                    await self._change("remove", [], lines=piece)
                await compute(len(piece), self._note, "", piece, OWN_TAG)
        for kind, argument in (("pattern", op.pattern), ("predicate", op.predicate)):
            if argument is not None:
                await self._change("forget", [kind, argument, op.limit or "all"])
        removed = self._draft.removed[before:]
        return Changed(len(removed), removed=removed)

    def _selected(self, tx: Transaction, op: Forget) -> Iterator[str]:
        """Lines of the store and of this write that it has not yet removed, each once."""
        key, staged, gone = self._cell.key, self._draft.added, set(self._draft.removed)
        chunks: list[Chunk] = store.chunks(tx, key) + staged if op.everything else []
        for tag in dict.fromkeys(op.tags):
            chunks += store.chunks(tx, key, "tag = ?", tag) + [chunk for chunk in staged if chunk.tag == tag]
        for chunk in chunks:
            if gone.isdisjoint(numbers := numbers_in(chunk.lines)):
                yield chunk.lines
            else:
                yield from (line for line in lines_in(chunk.lines) if number_of(line) not in gone)
            gone.update(numbers)
        for span in _merged([clauses_of(handle) for handle in op.handles]):
            for chunk in store.chunks_around(tx, key, span) + staged:
                yield from (
                    line for line in lines_in(chunk.lines) if (n := number_of(line)) in span and n not in gone
                )

    async def _change(
        self,
        operation: str,
        arguments: list[Any],
        tag: str = OWN_TAG,
        size: int = 0,
        lines: str | None = None,
    ) -> Json:
        message = [operation, self._draft.last_clause + 1, *arguments]
        reply = await self._cell.change(self._job, message, size=size, lines=lines)
        added, removed = reply.pop("added"), reply.pop("removed", "")
        await compute(len(added) + len(removed), self._note, added, removed, tag)
        return reply

    def _note(self, added: str, removed: str, tag: str) -> None:
        chunks = list(chunks_of(added, tag))
        if any(len(chunk.lines) > LONGEST_CLAUSE + store.CHUNK_CHARACTERS for chunk in chunks):
            raise exceeded("clause_characters", f"A clause has at most {LONGEST_CLAUSE:,} characters.")
        self._draft.added += chunks
        self._draft.last_clause += added.count("\n")
        self._draft.removed += numbers_in(removed)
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


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _merged(spans: list[range]) -> list[range]:
    merged: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, span.stop))
        else:
            merged.append(span)
    return merged
