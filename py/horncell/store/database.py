"""The store as the gateway uses it: reads off the event loop, and writes in group commits."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from horncell.errors import HorncellError
from horncell.home import Home
from horncell.store.place import Place
from horncell.store.transaction import Row, T, Transaction, Writing

__all__ = ["Database", "Row", "Transaction"]


class Job(NamedTuple):
    run: Callable[[Transaction], Any]
    done: asyncio.Future[Any]
    how: Writing
    kind: str = ""


Group = list[tuple[Any, asyncio.Future[Any]]]
Gatherer = Callable[[Transaction, list[Any]], T]
Outcome = tuple[Any, Exception | None]


class Database:
    """One thread writes, many jobs to a commit; a job's caller resumes once it is durable."""

    def __init__(self, place: Place, writer: Transaction) -> None:
        self.place = place
        self.shared = place.shared
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._idle: queue.SimpleQueue[Transaction] = queue.SimpleQueue()
        self._gathering: dict[object, Group] = {}
        self._readers = ThreadPoolExecutor(4, "store-read")
        self._writer = threading.Thread(target=self._commit_forever, args=(writer,), daemon=True)
        self._writer.start()

    @classmethod
    def at(cls, home: Home, url: str | None) -> "Database":
        """The store that `--store` names, or the home's own."""
        place = Place.of(home, url)
        writer = place.prepared()
        if place.shared:
            place.share_keys(home, writer)
        return cls(place, writer)

    def write(
        self, job: Callable[[Transaction], T], *, durable: bool = True, alone: bool = True
    ) -> asyncio.Future[T]:
        """Run `job` atomically, even if its caller is cancelled. If it raises, nothing of it is kept.

        A write that is not `durable` is seen at once, but a power cut before the next one may undo it.
        One that is not `alone` runs beside other replicas' writes, and after a deadlock it runs again.
        """
        done = asyncio.get_running_loop().create_future()
        self._jobs.put(Job(job, done, Writing(durable, alone)))
        return done

    def gathered(
        self, job: Gatherer[T], item: Any, *, durable: bool = True, alone: bool = True
    ) -> asyncio.Future[T]:
        """Like `write`, but `job` runs once for all the items that arrive while its last run commits."""
        done = asyncio.get_running_loop().create_future()
        if (group := self._gathering.get((job, durable))) is None:
            self._write_gathered(job, durable, alone, [(item, done)])
        else:
            group.append((item, done))
        return done

    def _write_gathered(self, job: Gatherer[Any], durable: bool, alone: bool, group: Group) -> None:
        def finish(written: asyncio.Future[Any]) -> None:
            if following := self._gathering.pop((job, durable)):
                self._write_gathered(job, durable, alone, following)
            error = written.exception()
            for _, done in group:
                _resolve(done, None if error else written.result(), error)

        self._gathering[job, durable] = []
        items = [item for item, _ in group]
        written = asyncio.get_running_loop().create_future()
        written.add_done_callback(finish)
        kind = getattr(job, "__name__", "")
        self._jobs.put(Job(lambda tx: job(tx, items), written, Writing(durable, alone), kind))

    def read(self, job: Callable[[Transaction], T], *, snapshot: bool = True) -> asyncio.Future[T]:
        """Run `job` on one consistent snapshot, off the event loop."""
        return asyncio.get_running_loop().run_in_executor(self._readers, self._read, job, snapshot)

    async def execute(self, sql: str, *params: Any) -> int:
        return await self.write(lambda tx: tx.execute(sql, *params))

    async def rows(self, sql: str, *params: Any) -> list[Row]:
        return await self.read(lambda tx: tx.rows(sql, *params), snapshot=False)

    async def one(self, sql: str, *params: Any) -> Row | None:
        return await self.read(lambda tx: tx.one(sql, *params), snapshot=False)

    async def close(self) -> None:
        while self._gathering:
            await asyncio.sleep(0.005)
        self._readers.shutdown()
        while not self._idle.empty():
            self._idle.get().close()
        self._jobs.put(None)
        await asyncio.to_thread(self._writer.join)

    def _read(self, job: Callable[[Transaction], T], snapshot: bool) -> T:
        try:
            reader = self._idle.get_nowait()
        except queue.Empty:
            reader = self.place.connect(lazy=True)
        try:
            return reader.reading(lambda: job(reader), snapshot=snapshot)
        except reader.Error as error:
            raise _failure("read", error) from error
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
                if not any(job.how.alone for job in jobs):
                    jobs.sort(key=lambda job: job.kind)  # So that replicas lock rows in the same order.
                outcomes = _commit(writer, jobs)
                with suppress(RuntimeError):  # The loop has closed, so nobody waits.
                    jobs[0].done.get_loop().call_soon_threadsafe(_resume, jobs, outcomes)
        writer.close()


def _commit(writer: Transaction, jobs: list[Job]) -> list[Outcome]:
    try:
        if len(jobs) == 1:
            return [(writer.writing(lambda: jobs[0].run(writer), jobs[0].how), None)]
        how = Writing(*map(any, zip(*(job.how for job in jobs), strict=True)))
        return writer.writing(lambda: [_isolated(writer, job.run) for job in jobs], how)
    except writer.Unsure as error:
        return [(None, _failure("written", error, outcome="unknown"))] * len(jobs)
    except writer.Error as error:
        return [(None, _failure("written", error))] * len(jobs)
    except Exception as error:
        return [(None, error)] * len(jobs)


def _isolated(writer: Transaction, job: Callable[[Transaction], Any]) -> Outcome:
    """Run one job of a group, so that its failure undoes only its own changes."""
    writer.execute("SAVEPOINT job")
    try:
        return job(writer), None
    except writer.Fatal:
        raise
    except Exception as error:
        writer.execute("ROLLBACK TO job")
        return None, _failure("written", error) if isinstance(error, writer.Error) else error


def _failure(how: str, error: Exception, **details: str) -> HorncellError:
    cause = str(error).partition("\n")[0].rstrip(".")  # Later lines may quote another account's row.
    return HorncellError("store_error", f"The store could not be {how}: {cause}.", **details)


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
