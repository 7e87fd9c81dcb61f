"""Connections, group commit and the schema's version."""

import asyncio
import queue
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from horncell.errors import HorncellError
from horncell.home import Home

T = TypeVar("T")
Row = tuple[Any, ...]
MIGRATIONS = Path(__file__).parent / "migrations"  # A folder of SQL files for each format version.
FORMAT = max(int(folder.name) for folder in MIGRATIONS.iterdir())
ROWS_PER_INSERT = 64
KEYS_AT_ONCE = 500


class Transaction:
    """One connection, inside a transaction. Parameters are written `?`."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(
            path, timeout=30, isolation_level=None, check_same_thread=False, cached_statements=512
        )
        self._synchronous = ""

    def execute(self, sql: str, *params: Any) -> int:
        """Run a statement and say how many rows it changed."""
        return self._connection.execute(sql, params).rowcount

    def rows(self, sql: str, *params: Any) -> list[Row]:
        return self._connection.execute(sql, params).fetchall()

    def one(self, sql: str, *params: Any) -> Row | None:
        return next(iter(self.rows(sql, *params)), None)

    def rows_for(self, sql: str, keys: Sequence[Any], *params: Any) -> list[Row]:
        """The rows of a statement that has `IN ({})` after its `params`, for any number of `keys`."""
        pieces = (keys[start : start + KEYS_AT_ONCE] for start in range(0, len(keys), KEYS_AT_ONCE))
        return [
            row for some in pieces for row in self.rows(sql.format(",".join("?" * len(some))), *params, *some)
        ]

    def insert(self, into: str, rows: Sequence[Row], then: str = "") -> None:
        """Insert many rows: `into` is `table (columns)`, and `then` an optional ON CONFLICT clause."""
        for start in range(0, len(rows), ROWS_PER_INSERT):
            some = rows[start : start + ROWS_PER_INSERT]
            values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self.execute(f"INSERT INTO {into} VALUES {values} {then}", *(v for row in some for v in row))

    @contextmanager
    def atomically(self, begin: str, *, durable: bool = True) -> Iterator[None]:
        if (synchronous := "FULL" if durable else "NORMAL") != self._synchronous:
            self.execute(f"PRAGMA synchronous = {synchronous}")
            self._synchronous = synchronous
        self.execute(begin)
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise

    def close(self) -> None:
        self._connection.close()


class Job(NamedTuple):
    run: Callable[[Transaction], Any]
    done: asyncio.Future[Any]
    durable: bool


Group = list[tuple[Any, asyncio.Future[Any]]]
Outcome = tuple[Any, Exception | None]


class Database:
    """One thread writes, many jobs to a commit; a job's caller resumes once it is durable."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.touch(mode=0o600)
            writer = Transaction(path)
            writer.execute("PRAGMA journal_mode = WAL")
            with writer.atomically("BEGIN IMMEDIATE"):
                _migrate(writer)
        except (sqlite3.Error, OSError) as error:
            raise HorncellError("store_error", f"Cannot open the store {path}: {error}") from error
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._idle: queue.SimpleQueue[Transaction] = queue.SimpleQueue()
        self._gathering: dict[object, Group] = {}
        self._readers = ThreadPoolExecutor(4, "store-read")
        self._writer = threading.Thread(target=self._commit_forever, args=(writer,), daemon=True)
        self._writer.start()

    @classmethod
    def at(cls, home: Home, url: str | None) -> "Database":
        """The store that `--store` names, or the home's own."""
        if url and not url.startswith("sqlite:///"):
            raise HorncellError(
                "invalid_config", "--store takes a URL such as sqlite:////var/lib/horncell.db"
            )
        return cls(Path(url.removeprefix("sqlite:///")) if url else home.path / "horncell.db")

    def write(self, job: Callable[[Transaction], T], *, durable: bool = True) -> asyncio.Future[T]:
        """Run `job` atomically, even if its caller is cancelled. If it raises, nothing of it is kept.

        A write that is not `durable` is seen at once, but a power cut before the next one may undo it.
        """
        done = asyncio.get_running_loop().create_future()
        self._jobs.put(Job(job, done, durable))
        return done

    def gathered(
        self, job: Callable[[Transaction, list[Any]], T], item: Any, *, durable: bool = True
    ) -> asyncio.Future[T]:
        """Like `write`, but `job` runs once for all the items that arrive while its last run commits."""
        done = asyncio.get_running_loop().create_future()
        if (group := self._gathering.get((job, durable))) is None:
            self._write_gathered(job, durable, [(item, done)])
        else:
            group.append((item, done))
        return done

    def _write_gathered(
        self, job: Callable[[Transaction, list[Any]], Any], durable: bool, group: Group
    ) -> None:
        def finish(written: asyncio.Future[Any]) -> None:
            if following := self._gathering.pop((job, durable)):
                self._write_gathered(job, durable, following)
            error = written.exception()
            for _, done in group:
                _resolve(done, None if error else written.result(), error)

        self._gathering[job, durable] = []
        items = [item for item, _ in group]
        self.write(lambda tx: job(tx, items), durable=durable).add_done_callback(finish)

    def read(self, job: Callable[[Transaction], T]) -> asyncio.Future[T]:
        """Run `job` on one consistent snapshot, off the event loop."""
        return asyncio.get_running_loop().run_in_executor(self._readers, self._read, job)

    async def execute(self, sql: str, *params: Any) -> int:
        return await self.write(lambda tx: tx.execute(sql, *params))

    async def rows(self, sql: str, *params: Any) -> list[Row]:
        return await self.read(lambda tx: tx.rows(sql, *params))

    async def one(self, sql: str, *params: Any) -> Row | None:
        return await self.read(lambda tx: tx.one(sql, *params))

    async def close(self) -> None:
        while self._gathering:
            await asyncio.sleep(0.005)
        self._readers.shutdown()
        while not self._idle.empty():
            self._idle.get().close()
        self._jobs.put(None)
        await asyncio.to_thread(self._writer.join)

    def _read(self, job: Callable[[Transaction], T]) -> T:
        try:
            reader = self._idle.get_nowait()
        except queue.Empty:
            reader = Transaction(self._path)
        try:
            with reader.atomically("BEGIN"):
                return job(reader)
        finally:
            self._idle.put(reader)

    def _commit_forever(self, writer: Transaction) -> None:
        closing = False
        while not closing:
            waiting = [self._jobs.get()]
            while not self._jobs.empty():
                waiting.append(self._jobs.get())
            closing = None in waiting
            if jobs := [job for job in waiting if job]:
                outcomes = _commit(writer, jobs)
                with suppress(RuntimeError):  # The loop has closed, so nobody waits.
                    jobs[0].done.get_loop().call_soon_threadsafe(_resume, jobs, outcomes)
        writer.close()


def _commit(writer: Transaction, jobs: list[Job]) -> list[Outcome]:
    try:
        with writer.atomically("BEGIN IMMEDIATE", durable=any(job.durable for job in jobs)):
            if len(jobs) == 1:
                return [(jobs[0].run(writer), None)]
            return [_isolated(writer, job.run) for job in jobs]
    except sqlite3.Error as error:
        return [(None, _unwritable(error))] * len(jobs)
    except Exception as error:
        return [(None, error)] * len(jobs)


def _isolated(writer: Transaction, job: Callable[[Transaction], Any]) -> Outcome:
    """Run one job of a group, so that its failure undoes only its own changes."""
    writer.execute("SAVEPOINT job")
    try:
        return job(writer), None
    except sqlite3.OperationalError:
        raise  # A full disk or the like has ended the whole transaction.
    except Exception as error:
        writer.execute("ROLLBACK TO job")
        return None, _unwritable(error) if isinstance(error, sqlite3.Error) else error


def _unwritable(error: Exception) -> HorncellError:
    return HorncellError("store_error", f"The store could not be written: {error}.")


def _resume(jobs: list[Job], outcomes: list[Outcome]) -> None:
    for job, outcome in zip(jobs, outcomes, strict=True):
        _resolve(job.done, *outcome)


def _resolve(done: asyncio.Future[Any], value: Any, error: BaseException | None) -> None:
    if done.cancelled():
        return
    if error:
        done.set_exception(error)
    else:
        done.set_result(value)


def _migrate(tx: Transaction) -> None:
    tx.execute("CREATE TABLE IF NOT EXISTS formats (version BIGINT PRIMARY KEY)")
    [(stored,)] = tx.rows("SELECT coalesce(max(version), 0) FROM formats")
    if stored > FORMAT:
        raise HorncellError(
            "store_error",
            f"The store has format {stored} and this horncell reads up to {FORMAT}. Upgrade horncell.",
        )
    for version in range(stored + 1, FORMAT + 1):
        for script in sorted((MIGRATIONS / str(version)).glob("*.sql")):
            for statement in filter(str.strip, script.read_text().split(";\n")):
                tx.execute(statement)
        tx.execute("INSERT INTO formats VALUES (?)", version)
