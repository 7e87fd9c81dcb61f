"""What can be asked of a cell, and what comes back."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from horncell.call import Json
from horncell.errors import invalid

DEFAULT_TAG = "default"
Pattern = list[Any]  # A predicate's name, then ["is", value] or ["var", name] for each argument.


@dataclass(slots=True)
class AddRows:
    """Add facts. A row is a predicate's name and then its arguments, as JSON values."""

    rows: Iterable[Sequence[Any]]  # Read again if the write has to be repeated, so not an iterator.
    tag: str = DEFAULT_TAG
    partial: bool = False  # The rows are known to be incomplete, and so is whatever is proved from them.


@dataclass(slots=True)
class AddClauses:
    """Add Prolog text, if all of it is admitted."""

    text: str
    tag: str = DEFAULT_TAG
    lenient: bool = False  # Ignore the directives that would be refused.
    skip: Sequence[str] = ()  # Leave out these predicates, each `name/arity`.
    first_line: int = 1  # For refusals, if the text is part of a longer one.
    certify: bool = False  # Mint a certificate even if the text is only facts.


@dataclass(slots=True)
class Forget:
    """Remove the clauses that any of the fields selects."""

    tags: Sequence[str] = ()
    handles: Sequence[str] = ()
    pattern: str | Pattern | None = None  # The facts that unify with this.
    predicate: str | None = None  # `name/arity`, or a name.
    everything: bool = False
    limit: int | None = None  # The most facts that the pattern removes.


@dataclass(slots=True)
class Query:
    goal: str | list[Pattern]
    bindings: Json = field(default_factory=dict)  # Values for variables of the goal.
    limit: int = 50
    proof: bool = False
    time_limit: float | None = None
    as_text: bool = False  # Give each value as quoted Prolog.
    cursor: bool = False  # Stay suspended after `limit` answers, for `Cells.more`.


Op = AddRows | AddClauses | Forget | Query


@dataclass(slots=True)
class Changed:
    count: int  # Clauses added or removed.
    clauses: range = range(0)  # The numbers of those added.
    rules: Sequence[str] = ()  # The canonical text of the rules and declarations among them.
    certificate: str | None = None
    removed: Sequence[int] = ()
    repeated: bool = False  # An earlier write added the very same, and the cell now holds both.
    hint: str | None = None  # On a likely slip in the text.

    @property
    def handle(self) -> str | None:
        return handle_of(self.clauses[0], self.clauses[-1]) if self.clauses else None


@dataclass(slots=True)
class Answers:
    results: list[Json]
    truncated: bool  # There are more answers, or may be.
    partial: bool  # It was proved from data known to be incomplete.
    version: int
    used: list[int]  # The numbers of the rules that gave these answers.
    proofs: list[list[Json]] | None = None  # For each result, a tree for each goal.
    hint: str | None = None  # On a likely slip in the goal.
    cursor: str | None = None
    certificate: str | None = None


@dataclass(slots=True)
class Written:
    version: int
    outcomes: list[Any]  # For each op, `Answers` if it is a query and otherwise `Changed`.


@dataclass(slots=True)
class Clause:
    handle: str
    kind: Literal["fact", "rule", "directive"]
    text: str  # Prolog that reads back as the clause, with its full stop.
    predicate: str | None  # Of a fact.
    args: list[Any]


@dataclass(slots=True)
class Exported:
    version: int
    count: int
    text: str


def handle_of(first: int, last: int | None = None) -> str:
    return f"cl_{first}" if last in (None, first) else f"cl_{first}-{last}"


def clauses_of(handle: str) -> range:
    if not (found := re.fullmatch(r"cl_([0-9]{1,18})(?:-([0-9]{1,18}))?", handle)):
        raise invalid(f"{handle[:80]!r} is not a handle. They look like cl_7 or cl_7-12.")
    return range(int(found[1]), int(found[2] or found[1]) + 1)
