"""Mixed calls under short retention, watching memory and the store: `soak [CALLS] [postgresql]`."""

import asyncio
import json
import random
import sys
import tempfile
import time
from collections import Counter

import psutil
import uvloop
from driver import post, tool_call

from fault_support import CREDITS, Outlet
from postgres import common

CALLS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
SHARED = "postgresql" in sys.argv
SAMPLES, CONNECTIONS, TARGET = 100, 64, 0.10
KEPT_SECONDS = 30
SETTINGS = f"[refs]\nttl_seconds = {KEPT_SECONDS}\nmemory_mb = 16\n"
SETTINGS += f"[tasks]\nretention_hours = {KEPT_SECONDS / 3600}\n"
for name in ("ledger", "certificates", "runs", "turns"):
    SETTINGS += f"[{name}]\nretention_days = {KEPT_SECONDS / 86400}\n"
HISTORY = (
    "executions",
    "certificates",
    "tasks",
    "runs",
    "run_nodes",
    "turns",
    "log_entries",
    "cell_removals",
)


def mixed(n):
    """Weights, tools and arguments. Whatever a caller chooses is new each time, so that a leak would show."""
    rows = [{"team": f"t{i % 3}", "score": n + i} for i in range(8)]
    taken = {"id": "a", "tool": "data.take", "args": {"payload": rows, "n": 2}}
    counted = {"id": "b", "tool": "data.count", "args": {"payload": "$a.result.records"}}
    replace = [{"op": "forget", "tag": "latest"}, {"op": "assert", "prolog": f"at(p{n}).", "tag": "latest"}]
    return [
        (500, "data.count", {"payload": [n, n]}),
        (200, "data.take", {"payload": rows, "n": 2}),
        (100, "out.get_state", {"n": n}),
        (50, "out.send", {"mark": ""}),
        (10, "out.send", {"mark": "", "idempotency_key": f"key{n}"}),
        (20, "frame.group", {"payload": rows, "by": ["team"], "agg": [{"field": "score", "op": "sum"}]}),
        (20, "math.describe", {"data": [n, 1, 2]}),
        (50, "logic.query", {"prolog": f"member(X, [q{n}])"}),
        (10, "logic.batch", {"ops": replace}),
        (10, "flow.into", {"plan": [taken, counted]}),
        (10, "discovery.discover", {"goal": f"count the rows of table{n}"}),
        (10, "watchtower.log", {"message": f"call {n}"}),
        (1, "agents.orchestrate", {"goal": f"How many deals have an amount over {n}?"}),
        (20, "data.count", {f"mistaken{n}": 1}),
        (19, f"missing.tool{n}", {}),
    ]


def megabytes(server):
    """Resident in the server and in the cell host, and what the store's rows take."""
    process = psutil.Process(server.process.pid)
    hosts = [child for child in process.children() if "swipl" in child.name()]
    if SHARED:
        [(stored,)] = server.stored("SELECT pg_database_size(current_database())")
    else:
        stored = (server.home / "horncell.db").stat().st_size
    sizes = process.memory_info().rss, sum(host.memory_info().rss for host in hosts), stored
    return [size / 2**20 for size in sizes]


async def soak(server, tokens):
    numbers, chance, failures, samples = iter(range(1, CALLS + 1)), random.Random(1), Counter(), []
    weights = [weight for weight, _, _ in mixed(0)]

    async def repeat(headers):
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        for n in numbers:
            [(_, tool, args)] = chance.choices(mixed(n), weights)
            plain = n % 2 or tool.startswith("missing")
            call = {"tool": tool, "args": args}
            port = server.port
            writer.write(
                post(port, "/call", call, headers) if plain else tool_call(port, tool, args, headers)
            )
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            if plain and not head.startswith(b"http/1.1 200"):
                failures[json.loads(body)["error"]["code"]] += 1
            if n % (CALLS // SAMPLES) == 0:
                samples.append(sizes := megabytes(server))
                shown = "server {:.0f} MB, cell host {:.0f} MB, store {:.0f} MB".format(*sizes)
                print(f"{n:10,} calls {time.monotonic() - began:6.0f} s  {shown}", flush=True)
        writer.close()

    began = time.monotonic()
    await asyncio.gather(*(repeat({"Authorization": f"Bearer {tokens[n % 2]}"}) for n in range(CONNECTIONS)))
    return samples, failures


store = common().database() if SHARED else None
with tempfile.TemporaryDirectory() as folder, Outlet(folder, settings=SETTINGS, store=store) as server:
    server.flags.append("--example")
    server.restart()
    tokens = [server.account("paying", credits=CREDITS).token, server.account("free").token]
    samples, failures = uvloop.run(soak(server, tokens))
    print(f"Failures on /call, of which unknown_tool and invalid_arguments are meant: {dict(failures)}")
    for name, sizes in zip(("server", "cell host", "store"), zip(*samples, strict=True), strict=True):
        warm, last = max(sizes[10:30]), max(sizes[-20:])  # Peaks, since the host frees atoms in rounds.
        target = "bounded by the rate of calls" if name == "store" else f"target within {TARGET:.0%}"
        growth = f"{last / warm - 1:+.1%} ({target})"
        print(f"{name:10}{warm:5.0f} MB after warm-up, {last:.0f} at the end: {growth}")

    def rows():
        return {table: server.stored(f"SELECT count(*) FROM {table}")[0][0] for table in HISTORY}

    print(f"Rows at the end: {rows()}")
    time.sleep(KEPT_SECONDS + 65)
    print(f"Rows once their retention has passed: {rows()}")
