"""What a job sees of the store, and what each back end provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
Row = tuple[Any, ...]
ROWS_PER_INSERT = 64
KEYS_AT_ONCE = 500


class Writing(NamedTuple):
    durable: bool = True
    alone: bool = True  # No other process writes meanwhile. Otherwise the work may be run again.


class Transaction(ABC):
    """One connection, inside a transaction. Parameters are written `?`."""

    Error: type[Exception]  # Whatever the back end raises.
    Fatal: type[Exception]  # What ends the whole transaction, such as a full disk.
    Unsure: tuple[type[Exception], ...] = ()  # After which a commit may or may not have been kept.
    text = "TEXT"  # The type of a column of text that sorts by code point.

    @abstractmethod
    def execute(self, sql: str, *params: Any) -> int:
        """Run a statement and say how many rows it changed."""

    @abstractmethod
    def rows(self, sql: str, *params: Any) -> list[Row]: ...

    @abstractmethod
    def batches(self, sql: str) -> Iterator[list[Row]]:
        """The rows of a query too large to hold at once."""

    @abstractmethod
    def tables(self) -> list[str]: ...

    @abstractmethod
    def reading(self, work: Callable[[], T], *, snapshot: bool = True) -> T:
        """Run `work` on one state of the store. A single statement needs no `snapshot`."""

    @abstractmethod
    def writing(self, work: Callable[[], T], how: Writing) -> T:
        """Run `work` and commit it, or raise and keep nothing."""

    @abstractmethod
    def close(self) -> None: ...

    def one(self, sql: str, *params: Any) -> Row | None:
        return next(iter(self.rows(sql, *params)), None)

    def rows_for(self, sql: str, keys: Sequence[Any], *params: Any) -> list[Row]:
        """The rows of a statement that has `IN ({})` after its `params`, for any number of `keys`."""
        pieces = (keys[start : start + KEYS_AT_ONCE] for start in range(0, len(keys), KEYS_AT_ONCE))
        return [
            row for some in pieces for row in self.rows(sql.format(",".join("?" * len(some))), *params, *some)
        ]

    def insert(self, into: str, rows: Sequence[Row], then: str = "") -> list[Row]:
        """Insert many rows: `into` is `table (columns)`, and `then` has ON CONFLICT or RETURNING, if any."""
        returned = []
        for start in range(0, len(rows), ROWS_PER_INSERT):
            some = rows[start : start + ROWS_PER_INSERT]
            values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            returned += self.rows(f"INSERT INTO {into} VALUES {values} {then}", *chain(*some))
        return returned
