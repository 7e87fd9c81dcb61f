"""Calls a second on SQLite, and on PostgreSQL with one replica and with two."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from driver import load, post

from harness import Server
from postgres import Postgres

CALLS = {
    "a read": ("logic.worlds", {}),
    "a result with a ref": ("data.take", {"payload": [{"n": 1}, {"n": 2}], "n": 1}),
}


def rate(servers, token, tool, args):
    def drive(server):
        request = post(
            server.port, "/call", {"tool": tool, "args": args}, {"Authorization": f"Bearer {token}"}
        )
        load(server.port, server.process.pid, request, b"_dg", seconds=0.5)
        return load(server.port, server.process.pid, request, b"_dg", seconds=3)

    with ThreadPoolExecutor() as pool:
        loads = list(pool.map(drive, servers))
    return f"{sum(each.per_second for each in loads):6,.0f}/s, {loads[0].cpu_ms:.2f} ms of server CPU each"


with tempfile.TemporaryDirectory() as top, Postgres() as postgres:
    for name, count in (("SQLite", 0), ("one replica", 1), ("two replicas", 2)):
        url = postgres.database() if count else None
        with ExitStack() as stack:
            servers = [
                stack.enter_context(Server(Path(top, name, str(n)), store=url)) for n in range(count or 1)
            ]
            for budget, terms in (("no budget", {}), ("one budget", {"credits": 10**9})):
                token = servers[0].account(budget.replace(" ", "-"), **terms).token
                for call, (tool, args) in CALLS.items():
                    print(f"{name:13}{budget:11}{call:20}{rate(servers, token, tool, args)}", flush=True)
