"""The store in PostgreSQL, where any number of processes share it.

A transaction that writes `alone` holds one advisory lock exclusively, so it is as serial as on SQLite.
The others hold it shared, and rely on row locks.
"""

import itertools
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader
from psycopg.conninfo import conninfo_to_dict

from horncell.store.transaction import ROWS_PER_INSERT, Row, T, Transaction, Writing

PATIENCE_SECONDS = 10  # For a server that restarts.
RETRY_SECONDS = 0.1
REST_SECONDS = 1  # Once patience has run out, what queued meanwhile fails at once for this long.
DEADLOCK_TRIES = 5
AWAY = f"PostgreSQL has not answered for {PATIENCE_SECONDS} seconds"  # Only the log has its address.
LOCK = "hashtextextended('horncell ' || current_schema(), 0)"
# Unless the URL says otherwise, a peer that has vanished is noticed in about 20 seconds, by either side.
CLIENT = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 3, "tcp_user_timeout": 20_000}
SERVER = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3"
# So that a process which hangs inside a write does not hold up the others.
WRITER = "SET LOCAL idle_in_transaction_session_timeout = '20s'; SET LOCAL lock_timeout = '30s'"
ESCAPE = "\uffff"  # Text in PostgreSQL cannot hold NUL. This is no character, and stands in.


class _Text(Dumper):
    def dump(self, obj: str) -> Buffer:
        return obj.replace(ESCAPE, f"{ESCAPE}e").replace("\0", f"{ESCAPE}0").encode()


class _Unescaped(Loader):
    def load(self, data: Buffer) -> str:
        return str(data, "utf-8").replace(f"{ESCAPE}0", "\0").replace(f"{ESCAPE}e", ESCAPE)


class _Flag(Dumper):
    def dump(self, obj: bool) -> Buffer:
        return b"1" if obj else b"0"


class _Sum(Loader):
    def load(self, data: Buffer) -> float:
        return float(bytes(data)) if b"." in bytes(data) else int(bytes(data))


_AS_SQLITE = AdaptersMap(psycopg.adapters)
_AS_SQLITE.register_dumper(str, _Text)
_AS_SQLITE.register_dumper(bool, _Flag)
_AS_SQLITE.register_loader("text", _Unescaped)
_AS_SQLITE.register_loader("numeric", _Sum)


def options_of(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:  # Its text may quote the password.
        raise psycopg.ProgrammingError("the URL is not one that PostgreSQL takes") from None
    return {"application_name": "horncell", **CLIENT, **given, "client_encoding": "UTF8", "autocommit": True}


class UnsureError(psycopg.OperationalError):
    """The connection broke during a commit, and stayed broken."""


class Postgres(Transaction):
    Error = psycopg.Error
    Fatal = psycopg.OperationalError
    Unsure = (UnsureError,)
    text = 'TEXT COLLATE "C"'

    def __init__(self, url: str, *, lazy: bool = False) -> None:
        self._options = options_of(url)
        self._resting_until = 0.0
        self._opened = False
        if not lazy:
            self._connect()

    def execute(self, sql: str, *params: Any) -> int:
        return self._cursor.execute(_numbered(sql), params).rowcount

    def rows(self, sql: str, *params: Any) -> list[Row]:
        cursor = self._cursor.execute(_numbered(sql), params)
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

    def batches(self, sql: str) -> Iterator[list[Row]]:
        with self._connection.cursor("batches") as cursor:
            cursor.execute(sql.encode())
            yield from iter(lambda: cursor.fetchmany(ROWS_PER_INSERT), [])

    def tables(self) -> list[str]:
        query = "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()"
        return [name for (name,) in self.rows(query)]

    def reading(self, work: Callable[[], T], *, snapshot: bool = True) -> T:
        def in_snapshot() -> T:
            self._script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            try:
                return work()
            finally:
                self._end("COMMIT")  # A rollback would forget the prepared statements.

        return self._patiently(in_snapshot if snapshot else work)

    def writing(self, work: Callable[[], T], how: Writing) -> T:
        for _ in range(0 if how.alone else DEADLOCK_TRIES):
            with suppress(psycopg.errors.DeadlockDetected):
                return self._write(work, how)
        return self._write(work, how)

    def close(self) -> None:
        if not self._closed:
            self._connection.close()

    @property
    def _closed(self) -> bool:
        return not self._opened or self._connection.closed

    def _connect(self) -> None:
        self._connection = psycopg.connect(context=_AS_SQLITE, **self._options)
        self._opened = True
        self._connection.prepared_max = 512
        self._cursor = psycopg.RawCursor(self._connection)
        self._script(SERVER)

    def _write(self, work: Callable[[], T], how: Writing) -> T:
        lock = f"pg_advisory_xact_lock{'' if how.alone else '_shared'}({LOCK})"
        begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; {WRITER}; SELECT txid_current(), {lock}"
        try:
            number = self._patiently(lambda: self._script(begin).set_result(-1).fetchall()[0][0])
            result = work()
        except BaseException:
            self._end("ROLLBACK")
            raise
        try:
            if self._script("COMMIT").statusmessage != "COMMIT":
                raise psycopg.OperationalError("a statement of the transaction had failed")
        except psycopg.Error:
            if not (self._closed and self._committed(number)):
                raise
        return result

    def _committed(self, number: int) -> bool:
        """Whether a transaction was kept, though the connection broke before it said so."""
        until = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < until:
            try:
                [(status,)] = self._patiently(lambda: self.rows("SELECT txid_status(?)", number))
            except psycopg.errors.InvalidParameterValue:  # The server crashed before it logged any of it.
                return False
            except psycopg.OperationalError:
                break
            if status != "in progress":
                return bool(status == "committed")
            time.sleep(RETRY_SECONDS)
        raise UnsureError("the connection broke, and the write may or may not have been kept")

    def _patiently(self, work: Callable[[], T]) -> T:
        """Run `work`, which changes nothing, again on a new connection if this one breaks."""
        if (now := time.monotonic()) < self._resting_until:
            raise psycopg.OperationalError(AWAY)
        while True:
            try:
                if self._closed:
                    self._connect()
                return work()
            except psycopg.Error as error:
                if not self._closed:
                    raise
                if time.monotonic() > now + PATIENCE_SECONDS:
                    self._resting_until = time.monotonic() + REST_SECONDS
                    logging.getLogger("horncell").warning("%s: %s", AWAY, error)
                    raise psycopg.OperationalError(AWAY) from error
            time.sleep(RETRY_SECONDS)

    def _script(self, statements: str) -> psycopg.RawCursor[Row]:
        return self._cursor.execute(statements.encode(), prepare=False)

    def _end(self, how: str) -> None:
        with suppress(psycopg.Error):
            self._script(how)


@lru_cache(2048)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"('[^']*')|\?", lambda found: found[1] or f"${next(numbers)}", sql).encode()
