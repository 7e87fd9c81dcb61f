"""The store in one SQLite file."""

import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from horncell.store.transaction import ROWS_PER_INSERT, Row, T, Transaction, Writing


class SQLite(Transaction):
    Error = sqlite3.Error
    Fatal = sqlite3.OperationalError

    def __init__(self, path: Path) -> None:
        if not path.exists():  # Closing a file would drop the locks that other connections hold on it.
            path.touch(mode=0o600)
        self._connection = sqlite3.connect(
            path, timeout=30, isolation_level=None, check_same_thread=False, cached_statements=512
        )
        self._synchronous = ""

    def execute(self, sql: str, *params: Any) -> int:
        return self._connection.execute(sql, params).rowcount

    def rows(self, sql: str, *params: Any) -> list[Row]:
        return self._connection.execute(sql, params).fetchall()

    def batches(self, sql: str) -> Iterator[list[Row]]:
        cursor = self._connection.execute(sql)
        return iter(lambda: cursor.fetchmany(ROWS_PER_INSERT), [])

    def tables(self) -> list[str]:
        return [name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")]

    def reading(self, work: Callable[[], T], *, snapshot: bool = True) -> T:
        return self._atomically("BEGIN", work) if snapshot else work()

    def writing(self, work: Callable[[], T], how: Writing) -> T:
        if not self._synchronous:
            self.execute("PRAGMA journal_mode = WAL")
            self.execute(f"PRAGMA journal_size_limit = {64 << 20}")
        if (synchronous := "FULL" if how.durable else "NORMAL") != self._synchronous:
            self.execute(f"PRAGMA synchronous = {synchronous}")
            self._synchronous = synchronous
        return self._atomically("BEGIN IMMEDIATE", work)

    def close(self) -> None:
        self._connection.close()

    def _atomically(self, begin: str, work: Callable[[], T]) -> T:
        self.execute(begin)
        try:
            result = work()
            self.execute("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise
        return result
