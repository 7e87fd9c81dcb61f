"""A child process as a wire. Its whole process group ends with it, or with the gateway."""

import asyncio
import io
import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from horncell.call import Json
from horncell.mux.entries import Entry
from horncell.mux.wire import Peer, UnreachableError, Wire, WireError, decode, read_lines
from horncell.protocol import PARSE_ERROR

CHUNK_BYTES = 1 << 16
OUTPUT_BYTES = 1 << 14
OUTPUT_LINES = 8
GRACE_SECONDS = 1.0
# Leads the child's process group, and ends it when its input closes, as it does however the gateway dies.
WATCHDOG = "trap '' TERM HUP INT; read _; kill -TERM 0; sleep 2; kill -KILL 0"
_ANSWER_ID = re.compile(rb'^\{(?:"jsonrpc": ?"2.0", ?)?"id": ?(\d{1,18})\b|"id": ?(\d{1,18})\}\s*$')


class Stdio(Wire):
    def __init__(self, peer: Peer, max_bytes: int, entry: Entry) -> None:
        super().__init__(peer, max_bytes)
        self._entry = entry
        self._output = b""
        self._pipes: list[asyncio.BaseTransport] = []
        self._input: asyncio.WriteTransport | None = None
        self._exited = asyncio.Event()
        self._started: asyncio.Future[None] | None = None
        self._processes: list[subprocess.Popen[bytes]] = []  # The watchdog, then the child.

    async def open(self) -> None:
        loop = asyncio.get_running_loop()
        self._started = loop.run_in_executor(None, self._start)
        await asyncio.shield(self._started)
        child = self._processes[1]
        threading.Thread(target=self._reap, args=(loop, child), daemon=True).start()
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, _handed_over(child.stdin))
        self._pipes.append(self._input)
        self.peer.spawn(self._keep_output(await self._reader(child.stderr)))
        self.peer.spawn(self._read(await self._reader(child.stdout)))
        self.peer.spawn(self._watch())

    async def send(self, message: Json, headers: Mapping[str, str]) -> None:
        if self._input is None or self._input.is_closing() or self._exited.is_set():
            await self._wait(GRACE_SECONDS)
            raise (await self._end("closed its input")).met(sent=False)
        if self._input.get_write_buffer_size() > self.max_bytes:
            raise WireError("is not reading its input", sent=False)
        self._input.write(msgspec.json.encode(message) + b"\n")

    async def close(self) -> None:
        if self._started:
            await asyncio.gather(self._started, return_exceptions=True)
        if not self._processes:
            return
        try:
            if self._input:
                self._input.close()
                await self._wait(GRACE_SECONDS)
                self._signal(signal.SIGTERM)
                await self._wait(GRACE_SECONDS)
                await asyncio.sleep(0.05)  # What it started gets a moment too.
        finally:
            self._signal(signal.SIGKILL)
            for pipe in self._pipes:
                pipe.close()
            await asyncio.to_thread(self._release)

    def _start(self) -> None:
        entry = self._entry
        if not Path(entry.cwd).is_dir():
            raise UnreachableError(f"cannot start: its folder {entry.cwd} does not exist", sent=False)
        named = str(Path(entry.cwd, entry.command)) if os.sep in entry.command else entry.command
        program = shutil.which(named, path=entry.env.get("PATH"))
        if not program:
            reason = f"cannot start: the command {entry.command!r} was not found or is not executable"
            raise UnreachableError(f"{reason}. Install it, or give its full path", sent=False)
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        try:
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", WATCHDOG],
                stdin=pipe,
                stdout=nothing,
                stderr=nothing,
                env={"PATH": os.defpath},
                process_group=0,
            )
            self._processes.append(watchdog)
            child = subprocess.Popen(
                [program, *entry.args],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=entry.cwd,
                env=entry.env,
                process_group=watchdog.pid,
            )
            self._processes.append(child)
        except (OSError, ValueError) as error:
            raise UnreachableError(f"cannot start: {error}", sent=False) from error

    def _reap(self, loop: asyncio.AbstractEventLoop, child: subprocess.Popen[bytes]) -> None:
        child.wait()
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(self._exited.set)

    def _signal(self, number: int) -> None:
        """The group's id cannot have been reused: its leader is reaped only in `_release`."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._processes[0].pid, number)

    def _release(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()
        cast(IO[bytes], self._processes[0].stdin).close()

    async def _wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), seconds)

    async def _reader(self, pipe: Any) -> asyncio.StreamReader:
        reader = asyncio.StreamReader(limit=4 * CHUNK_BYTES)
        loop = asyncio.get_running_loop()
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, _ = await loop.connect_read_pipe(lambda: protocol, _handed_over(pipe))
        self._pipes.append(transport)
        return reader

    async def _read(self, stdout: asyncio.StreamReader) -> None:
        try:
            await read_lines(lambda: stdout.read(CHUNK_BYTES), self.max_bytes, self._take)
        except WireError as failure:
            self.peer.end(failure)
        else:
            await self._wait(GRACE_SECONDS)
            await self._end("closed its output")

    def _take(self, line: bytes) -> None:
        start = line.find(b"{")  # Noise that ended in no newline may come before a message.
        if start < 0:
            return
        if message := decode(line[start:]):
            self.peer.receive(message)
        elif b'"jsonrpc"' in line and (found := _ANSWER_ID.search(line[start:][:64] + line[-64:])):
            error = {"code": PARSE_ERROR, "message": "The answer is not valid JSON, or is nested too deeply."}
            self.peer.receive({"id": int(found[1] or found[2]), "error": error})

    async def _keep_output(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(CHUNK_BYTES):
            self._output = (self._output + chunk)[-OUTPUT_BYTES:]
            await asyncio.sleep(0.002)

    async def _watch(self) -> None:
        await self._exited.wait()
        await self._end("exited")

    async def _end(self, reason: str) -> WireError:
        await asyncio.sleep(0.05)  # Its last answers and last words may still be in the pipes.
        if (status := self._processes[1].returncode) is not None:
            reason = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        self.peer.end(failure := WireError(reason, output=self._last_lines()))
        return failure

    def _last_lines(self) -> str:
        """Whole lines only, since half a secret would not be recognised."""
        lines = self._output.decode(errors="replace").splitlines()[len(self._output) == OUTPUT_BYTES :]
        return "\n".join([line for line in lines if line.strip()][-OUTPUT_LINES:])


def _handed_over(pipe: Any) -> IO[bytes]:
    """`pipe` as a file that leaves the closing to uvloop.

    uvloop closes the descriptor and then the file, by when another thread may have been given that number.
    """
    with pipe:
        return io.FileIO(os.dup(pipe.fileno()), pipe.mode, closefd=False)
