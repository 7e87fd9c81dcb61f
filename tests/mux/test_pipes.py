"""A child's pipes are each closed once."""

import asyncio
import os
from types import SimpleNamespace

import psutil
import uvloop

from horncell.mux.entries import Entry
from horncell.mux.stdio import Stdio


class Crowded(uvloop.Loop):
    """It opens a file just before it closes a pipe's, as another thread may."""

    def __init__(self):
        super().__init__()
        self.opened = []

    def connect_read_pipe(self, protocol, pipe):
        return super().connect_read_pipe(protocol, self._watched(pipe))

    def connect_write_pipe(self, protocol, pipe):
        return super().connect_write_pipe(protocol, self._watched(pipe))

    def _watched(self, pipe):
        def close():
            self.opened.extend(os.open(os.devnull, os.O_RDONLY) for _ in range(8))
            pipe.close()

        return SimpleNamespace(fileno=pipe.fileno, close=close)


def test_a_stopped_child_leaves_no_pipe_open_and_closes_nothing_else(tmp_path):
    async def start_and_stop():
        entry = Entry(name="cat", transport="stdio", command="cat", cwd=str(tmp_path))
        wire = Stdio(SimpleNamespace(spawn=asyncio.create_task, end=lambda _: None), 1000, entry)
        before = psutil.Process().num_fds()
        await wire.open()
        await wire.close()
        return psutil.Process().num_fds() - before

    with asyncio.Runner(loop_factory=Crowded) as runner:
        runner.run(start_and_stop())  # With its first pipe, a loop opens a descriptor of its own.
        gained, opened = runner.run(start_and_stop()), runner.get_loop().opened
    assert (gained, len(set(opened))) == (24, 48)
    for descriptor in opened:
        os.close(descriptor)
