"""Cells in the store.

A clause is one line, `f(Id,Fact).`, `r(Id,Rule).` or `d(Id,Declaration).`, and its Id is never used again.
A chunk is consecutive lines with one tag. Removals are kept for a while, so that a view can catch up.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import NamedTuple

from horncell.errors import exceeded
from horncell.store.database import Transaction

CHUNK_CHARACTERS = 32_000
REMOVALS_KEPT = 1_000  # Versions.
LONGEST_REMOVAL = 1_000_000  # After a larger one, other views load afresh.
MOST_CELLS = 100_000  # Of one account.

Key = tuple[str, str]  # Account and namespace.
_NUMBER = re.compile(r"\n.\((\d+)")
_CELL = "account = ? AND namespace = ?"
_HEAD = "version, last_clause, horizon, facts, rules, characters"
_CHUNK = "first_clause, tag, certificate, lines, digest"


class ConflictError(Exception):
    """Another process has written the cell since it was read."""


@dataclass(frozen=True, slots=True)
class Head:
    version: int = 0
    last_clause: int = 0
    horizon: int = 0
    facts: int = 0
    rules: int = 0
    characters: int = 0

    def counting(self, lines: str, sign: int) -> "Head":
        """The counts with `lines` added or taken away."""
        return replace(
            self,
            facts=self.facts + sign * count_of("f", lines),
            rules=self.rules + sign * count_of("r", lines),
            characters=self.characters + sign * len(lines),
        )


class Chunk(NamedTuple):
    first: int
    tag: str
    certificate: str | None
    lines: str
    digest: str | None = None  # Of all that one op added, on the first chunk, until that loses a clause.


@dataclass(slots=True)
class Draft:
    """A write that the host has accepted and the store has yet to."""

    last_clause: int
    added: list[Chunk] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)


@dataclass(slots=True)
class Delta:
    """What brings a view up to `head`."""

    head: Head
    afresh: bool
    removed: list[str]
    added: list[Chunk]


def count_of(kind: str, lines: str) -> int:
    return lines.count(f"\n{kind}") + lines.startswith(kind)


def number_of(line: str) -> int:
    return int(line[2 : line.index(",")])


def numbers_in(lines: str) -> list[int]:
    return list(map(int, _NUMBER.findall(f"\n{lines}")))


def lines_in(lines: str) -> list[str]:
    return [f"{line}\n" for line in lines.split("\n")[:-1]]


def chunks_of(lines: str, tag: str) -> Iterator[Chunk]:
    start = 0
    while start < len(lines):
        end = lines.find("\n", start + CHUNK_CHARACTERS) + 1 or len(lines)
        yield Chunk(number_of(part := lines[start:end]), tag, None, part)
        start = end


def head(tx: Transaction, key: Key) -> Head:
    return Head(*tx.one(f"SELECT {_HEAD} FROM cells WHERE {_CELL}", *key) or ())


def heads(tx: Transaction, account: str) -> dict[str, Head]:
    rows = tx.rows(f"SELECT namespace, {_HEAD} FROM cells WHERE account = ? AND facts + rules > 0", account)
    return {namespace: Head(*fields) for namespace, *fields in sorted(rows)}


def tags(tx: Transaction, key: Key) -> dict[str, int]:
    rows = tx.rows(f"SELECT tag, sum(clauses) FROM cell_chunks WHERE {_CELL} GROUP BY tag", *key)
    return {tag: int(count) for tag, count in sorted(rows)}


def chunks(tx: Transaction, key: Key, where: str = "1 = 1", *params: object) -> list[Chunk]:
    query = f"SELECT {_CHUNK} FROM cell_chunks WHERE {_CELL} AND {where} ORDER BY first_clause"
    return [Chunk(*row) for row in tx.rows(query, *key, *params)]


def chunks_around(tx: Transaction, key: Key, numbers: range) -> list[Chunk]:
    """The chunks that may hold these clauses."""
    before = f"SELECT coalesce(max(first_clause), 0) FROM cell_chunks WHERE {_CELL} AND first_clause <= ?"
    where = f"first_clause >= ({before}) AND first_clause < ?"
    return chunks(tx, key, where, *key, numbers.start, numbers.stop)


def repeated(tx: Transaction, key: Key, added: list[Chunk], last_before: int) -> set[int]:
    """The first clause of each op in `added` that an earlier write, still held, added word for word."""
    query = f"SELECT 1 FROM cell_chunks WHERE {_CELL} AND digest = ? AND first_clause <= ? LIMIT 1"
    return {chunk.first for chunk in added if chunk.digest and tx.one(query, *key, chunk.digest, last_before)}


def delta(tx: Transaction, key: Key, held: Head | None) -> Delta:
    now = head(tx, key)
    if held is None or not now.horizon <= held.version <= now.version:
        return Delta(now, True, [], chunks(tx, key))
    removals = tx.rows(f"SELECT lines FROM cell_removals WHERE {_CELL} AND version > ?", *key, held.version)
    added = chunks(tx, key, "first_clause > ?", held.last_clause)
    return Delta(now, False, [lines for (lines,) in removals], added)


def commit(tx: Transaction, key: Key, held: Head, draft: Draft) -> tuple[Head, set[str]]:
    """Store the draft, if the cell is still at the version that it was made from.

    It gives the new head, and the certificates that have lost their last clause.
    """
    new = replace(held, version=held.version + 1, last_clause=draft.last_clause)
    _claim(tx, key, held.version)
    rows = [(*key, *chunk, chunk.lines.count("\n")) for chunk in draft.added]
    tx.insert(f"cell_chunks (account, namespace, {_CHUNK}, clauses)", rows)
    for chunk in draft.added:
        new = new.counting(chunk.lines, 1)
    gone = list(_remove(tx, key, draft.removed))
    if removed := "".join(part.lines for part in gone):
        new = _log_removal(tx, key, new.counting(removed, -1), removed)
    columns = _HEAD.replace(",", " = ?,")
    tx.execute(f"UPDATE cells SET {columns} = ? WHERE {_CELL}", *astuple(new), *key)
    touched = {part.certificate for part in gone if part.certificate}
    left = tx.rows_for("SELECT DISTINCT certificate FROM cell_chunks WHERE certificate IN ({})", [*touched])
    return new, touched - {name for (name,) in left}


def _claim(tx: Transaction, key: Key, version: int) -> None:
    if version:
        won = tx.execute(
            f"UPDATE cells SET version = version + 1 WHERE {_CELL} AND version = ?", *key, version
        )
    else:
        if tx.rows("SELECT count(*) FROM cells WHERE account = ?", key[0])[0][0] >= MOST_CELLS:
            raise exceeded("namespaces", f"An account has at most {MOST_CELLS:,} namespaces. Reuse one.")
        won = tx.execute("INSERT INTO cells VALUES (?, ?, 1, 0, 0, 0, 0, 0) ON CONFLICT DO NOTHING", *key)
    if not won:
        raise ConflictError


def _remove(tx: Transaction, key: Key, numbers: Sequence[int]) -> Iterator[Chunk]:
    """Take these clauses out of their chunks, and give what each has lost."""
    left = set(numbers)
    for number in numbers:
        if number not in left:
            continue
        [chunk] = chunks_around(tx, key, range(number, number + 1))
        held = numbers_in(chunk.lines)
        gone, kept = [chunk.lines], []
        if not left.issuperset(held):
            lines = list(zip(held, lines_in(chunk.lines), strict=True))
            gone = [line for n, line in lines if n in left]
            kept = [line for n, line in lines if n not in left]
        left.difference_update(held)
        yield chunk._replace(lines="".join(gone))
        this = f"{_CELL} AND first_clause = ?"
        if kept:
            update = f"UPDATE cell_chunks SET lines = ?, clauses = ?, digest = NULL WHERE {this}"
            tx.execute(update, "".join(kept), len(kept), *key, chunk.first)
        else:
            tx.execute(f"DELETE FROM cell_chunks WHERE {this}", *key, chunk.first)


def _log_removal(tx: Transaction, key: Key, new: Head, lines: str) -> Head:
    horizon = new.version if len(lines) > LONGEST_REMOVAL else max(new.horizon, new.version - REMOVALS_KEPT)
    if horizon < new.version:
        tx.execute("INSERT INTO cell_removals VALUES (?, ?, ?, ?)", *key, new.version, lines)
    tx.execute(f"DELETE FROM cell_removals WHERE {_CELL} AND version <= ?", *key, horizon)
    return replace(new, horizon=horizon)
