"""A warm start to the first call, and idle memory, with the example's data and the embedding model."""

import statistics
import tempfile
import time

import psutil
from driver import load, tool_call
from peer import peer

from harness import Server


def megabytes(pid):
    process = psutil.Process(pid)
    return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]) / 2**20


with tempfile.TemporaryDirectory() as home, Server(home, "--example", settings="[search]") as server:
    starts = []
    for _ in range(5):
        server.stop()
        began = time.perf_counter()
        server.start().call("tables.deals")
        starts.append(time.perf_counter() - began)
    print(f"Warm start to first call: {statistics.median(starts):.2f} s")
    print(f"Idle after it: {megabytes(server.process.pid):.0f} MB")
    server.call("discovery.discover", goal="total amount by stage")
    print(f"Idle after a search too: {megabytes(server.process.pid):.0f} MB")

    commands = []
    for _ in range(5):
        began = time.perf_counter()
        server.command("call", "discovery.summary")
        commands.append(time.perf_counter() - began)
    print(f"`horncell call` against the server: {statistics.median(commands) * 1000:.0f} ms")

began = time.perf_counter()
with peer() as (port, pid):
    load(port, pid, tool_call(port, "echo", {"text": "hi"}, {}), b"hi", connections=1, seconds=0.01)
    print(f"The SDK's low-level server: {time.perf_counter() - began:.2f} s, {megabytes(pid):.0f} MB")
