"""The cell host: a child `swipl` under a memory cap. `kernel/cells/host.pl` is its other half."""

import asyncio
import itertools
import mmap
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from horncell.bridge.install import swipl
from horncell.bridge.prolog import SOURCES
from horncell.call import Json
from horncell.errors import HorncellError, exceeded, invalid
from horncell.payloads.work import compute
from horncell.system import System, log

OWN_WORK_SECONDS = 120  # For one step of a job that runs no rule, such as loading clauses.
STOP_EVERY_SECONDS = 0.02
GRACE_SECONDS = 2  # How long a job may ignore being stopped before the host is killed.
LONGEST_LINE = 2**30
ENVIRONMENT = {  # All of it: the host gets none of the gateway's secrets.
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "MALLOC_ARENA_MAX": "2",
    "MALLOC_MMAP_THRESHOLD_": "4000000",  # With the next, keeps each job from mapping its stacks afresh.
    "MALLOC_TRIM_THRESHOLD_": "16000000",
}


class HostLostError(HorncellError):
    def __init__(self) -> None:
        super().__init__(
            "unavailable",
            "The cell host stopped during this call, perhaps at its memory cap. It restarts by itself, "
            "and nothing stored is lost.",
        )


def encode(message: Any, lines: str | None = None) -> bytes:
    """One line of JSON that is Prolog too, for which a colon must not touch a minus sign.

    The store's `lines` become a last argument, the list of their records, so that they are parsed only once.
    """
    try:
        line = msgspec.json.format(msgspec.json.encode(message), indent=0)
    except (UnicodeError, RecursionError, ValueError) as error:
        raise invalid(f"The data cannot be written as JSON: {error}.") from error
    return line if lines is None else b"%b, [%b]]" % (line[:-1], lines.encode().replace(b".\n", b",")[:-1])


class Host:
    """One process. When it is lost, another `Host` takes its place."""

    def __init__(self, system: System, process: Process) -> None:
        assert process.stdin and process.stdout
        self.system, self.alive = system, True
        self._process, self._requests = process, process.stdin
        self._numbers = itertools.count()
        self._unsent: list[bytes] = []
        self._expected: dict[int, asyncio.Future[tuple[bool, bytes] | None]] = {}
        self._reading = asyncio.create_task(self._read(process.stdout))

    @classmethod
    async def start(cls, system: System, memory_bytes: int) -> "Host":
        process = await asyncio.create_subprocess_exec(
            await asyncio.to_thread(swipl),
            *("-q", "-f", "none", "--no-packs", "--no-tty", "-g", "serve", "-t", "halt"),
            *(SOURCES / "kernel" / "cells" / "host.pl", "--", str(memory_bytes)),
            stdin=PIPE,
            stdout=PIPE,
            limit=LONGEST_LINE,
            env=ENVIRONMENT,
            start_new_session=True,
        )
        return cls(system, process)

    def job(self) -> "Job":
        return Job(self, next(self._numbers))

    def send(self, verb: str, job: int, message: bytes = b"") -> None:
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(b"%b %d %b\n" % (verb.encode(), job, message))

    def expect(self, job: int) -> asyncio.Future[tuple[bool, bytes] | None]:
        """Whether the job waits after its next step, and its reply; None if the host is lost."""
        if not self.alive:
            raise HostLostError
        self._expected[job] = asyncio.get_running_loop().create_future()
        return self._expected[job]

    def end(self, job: int) -> None:
        """End a job that waits."""
        if self.alive:
            self.expect(job)
            self.send("close", job)

    def resting_bytes(self) -> int:
        """The memory that it keeps between steps; 0 during one, or where there is no /proc."""
        with suppress(OSError):
            pages = Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]
            return 0 if self._expected else int(pages) * mmap.PAGESIZE
        return 0

    def kill(self) -> None:
        self.alive = False
        with suppress(ProcessLookupError):
            self._process.kill()

    async def close(self) -> None:
        self.kill()
        await self._reading

    def _flush(self) -> None:
        """One write, and so one waking of the host, for all that this turn of the loop has sent."""
        if self.alive and not self._requests.is_closing():
            self._requests.write(b"".join(self._unsent))
        self._unsent.clear()

    async def _read(self, replies: asyncio.StreamReader) -> None:
        try:
            while (line := await replies.readline()).endswith(b"\n"):
                job, state, reply = line.split(b" ", 2)
                self._expected.pop(int(job)).set_result((state == b"waits", reply))
            if self.alive:
                log.warning("The cell host died")
        finally:
            self.kill()
            while self._expected:
                self._expected.popitem()[1].set_result(None)
            await self._process.wait()


class Job:
    """A conversation with one engine. Leaving its `with` block ends it, and undoes what is uncommitted."""

    def __init__(self, host: Host, number: int) -> None:
        self.host, self._number = host, number
        self.waits = False  # It has replied, and expects more.
        self._step: asyncio.Future[tuple[bool, bytes] | None] | None = None

    async def ask(
        self, message: Any, seconds: float = OWN_WORK_SECONDS, size: int = 0, lines: str | None = None
    ) -> Json:
        """Start the job or resume it. `size` is about how large the message is, if it may be large."""
        line = await compute(size + len(lines or ""), encode, message, lines)
        step = self._step = self.host.expect(self._number)
        self.host.send("resume" if self.waits else "start", self._number, line)
        await asyncio.wait([step], timeout=seconds)
        if not step.done():
            raise out_of_time()
        self._step = None
        if (outcome := step.result()) is None:
            raise HostLostError
        self.waits, text = outcome
        reply: Json = await compute(len(text), _decode, text)
        if error := reply.get("error"):
            raise HorncellError(**{key: value for key, value in error.items() if value is not None})
        return reply

    def close(self) -> None:
        if self._step:
            self.host.system.spawn(self._stop(self._step))
        elif self.waits:
            self.host.end(self._number)
        self._step, self.waits = None, False

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _stop(self, step: asyncio.Future[tuple[bool, bytes] | None]) -> None:
        for _ in range(int(GRACE_SECONDS / STOP_EVERY_SECONDS)):
            self.host.send("stop", self._number)
            await asyncio.wait([step], timeout=STOP_EVERY_SECONDS)
            if step.done():
                if (outcome := step.result()) and outcome[0]:
                    self.host.end(self._number)
                return
        log.warning("A proof could not be stopped, so the cell host is being restarted")
        self.host.kill()


def out_of_time() -> HorncellError:
    return exceeded(
        "time_limit",
        "The proof ran out of time. If a rule recurses through cyclic data or on its left, declare it "
        "`:- table name/arity.` If it only needs longer, raise `time_limit`.",
    )


def _decode(text: bytes) -> Any:
    return msgspec.json.decode(text.decode(errors="replace"))  # A rule can make half a surrogate pair.
