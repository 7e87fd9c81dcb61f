"""A Vega-Lite specification as an image, drawn by a child process.

vl-convert holds the GIL, and would keep 80 MB in the server. Starting its JavaScript takes ten times as
long as drawing a chart, so a child is kept for a while.
"""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process

from horncell.errors import HorncellError, exceeded
from horncell.system import Service, System

AT_ONCE = 2
SECONDS = 60
IDLE_SECONDS = 120


class Painters(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._places = asyncio.Semaphore(AT_ONCE)
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def drawn(self, specification: bytes, form: str) -> bytes:
        """`form` is `svg` or `png`, and `specification` one line."""
        async with self._places:
            child = await self._child()
            try:
                async with asyncio.timeout(SECONDS):
                    kind, reply = await _exchange(child, b"%s %s\n" % (form.encode(), specification))
            except BaseException as error:  # It may still be drawing, so it is of no more use.
                _end(child)
                if isinstance(error, TimeoutError):
                    raise exceeded(
                        "chart_seconds", f"Drawing took over {SECONDS} s. Chart fewer rows."
                    ) from None
                if isinstance(error, EOFError):
                    raise HorncellError("internal_error", "The process that draws charts ended.") from None
                raise
            self._idle[child] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._dismiss, child)
        if kind != b"image":
            raise HorncellError("internal_error", f"Drawing failed: {reply.decode()[:400]}")
        return reply

    async def close(self) -> None:
        for child in list(self._idle):
            self._dismiss(child)
            await child.wait()

    async def _child(self) -> Process:
        while self._idle:
            child, timer = self._idle.popitem()
            timer.cancel()
            if child.returncode is None:
                return child
        command = sys.executable, "-P", "-m", "horncell.prism.painter"
        return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)

    def _dismiss(self, child: Process) -> None:
        self._idle.pop(child).cancel()
        _end(child)


async def _exchange(child: Process, request: bytes) -> tuple[bytes, bytes]:
    assert child.stdin and child.stdout
    child.stdin.write(request)
    kind, size = (await child.stdout.readuntil()).split()
    return kind, await child.stdout.readexactly(int(size))


def _end(child: Process) -> None:
    if child.returncode is None:
        child.kill()
