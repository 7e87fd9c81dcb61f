"""What 10,000 schedules cost a server: at rest, on other calls, and on how promptly one fires."""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Server, eventually

COUNT, BURST, REST_SECONDS = 10_000, 500, 10
LOG = {"tool": "watchtower.log", "args": {"message": "tick"}}


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def median_ms(work, times):
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        taken.append(time.perf_counter() - began)
    return statistics.median(taken) * 1000


def measure(server):
    server.call("scheduler.create", schedule="in 1 day", **LOG)
    call = median_ms(lambda: server.call("data.count", payload=[1]), 300)
    for _ in range(20):
        server.call("scheduler.create", schedule="in 1 second", **LOG)
        time.sleep(0.05)
    time.sleep(1.5)
    newest = server.stored("SELECT started - due FROM firings ORDER BY due DESC LIMIT 20")
    before = cpu_seconds(server)
    time.sleep(REST_SECONDS)
    idle = (cpu_seconds(server) - before) / REST_SECONDS
    return {
        "A call, ms": call,
        "Lateness, ms": statistics.median(late * 1000 for (late,) in newest),
        "CPU at rest, %": idle * 100,
    }


def create(server, count, schedule):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: server.call("scheduler.create", schedule=schedule, **LOG), range(count)))


with tempfile.TemporaryDirectory() as home, Server(home) as server:
    few, began = measure(server), time.perf_counter()
    create(server, COUNT, "0 0 29 2 *")
    print(f"Created {COUNT / (time.perf_counter() - began):.0f} a second")
    for (name, before), after in zip(few.items(), measure(server).values(), strict=True):
        print(f"{name}: {before:.2f} with a few, {after:.2f} with {COUNT:,} (target: no more)")

    server.call("scheduler.create", when=f"between(1, {BURST}, N)", existing=True, **LOG)
    began = time.perf_counter()
    eventually(lambda: not server.stored("SELECT 1 FROM firings WHERE ended IS NULL LIMIT 1"), 120)
    print(f"One trigger: {BURST / (time.perf_counter() - began):.0f} firings a second")
