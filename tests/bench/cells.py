"""Logic Cells through the gateway: loading, reopening, certified queries, reachability and stopping."""

import json
import random
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
from driver import post, race

from cell_support import Cell, host_of
from harness import Server
from horncell.bridge.install import swipl

FACTS, PER_CALL, EDGES = 1_000_000, 10_000, 100_000
REACH = ":- table reach/2. reach(X, Y) :- relation(X, to, Y). reach(X, Z) :- reach(X, Y), relation(Y, to, Z)."


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def cpu(server):
    """The seconds that the gateway and the host have used."""
    processes = psutil.Process(server.process.pid), host_of(server)
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def memory(server):
    gateway, host = (p.memory_info().rss / 1e6 for p in (psutil.Process(server.process.pid), host_of(server)))
    return f"host {host:.0f} MB, gateway {gateway:.0f} MB"


def assertion(namespace, numbers):
    facts = [{"type": "attribute", "entity": f"e{n}", "attribute": "price", "value": n} for n in numbers]
    return json.dumps({"tool": "logic.assert", "args": {"namespace": namespace, "facts": facts}}).encode()


def send_all(server, bodies):
    for body in bodies:
        status, _, reply = server.request("POST", "/call", body)
        assert status == 200, reply


def point_query(server, namespace):
    call = {"tool": "logic.query", "args": {"namespace": namespace, "prolog": "price(e777, X)"}}
    return server.port, server.process.pid, post(server.port, "/call", call, server.headers), b'"ctc"'


def prices(home):
    table = Path(home, "prices.csv")
    table.write_text("entity,currency,price\n" + "".join(f"e{n},eur,{n}\n" for n in range(FACTS)))
    return table


with tempfile.TemporaryDirectory() as home, Server(home, "--data", prices(home)) as server:
    small, large = Cell(server, "small"), Cell(server, "large")
    send_all(server, [assertion("small", range(1_000))])
    bodies = [assertion("large", range(start, start + PER_CALL)) for start in range(0, FACTS, PER_CALL)]
    before = cpu(server)
    took, _ = timed(lambda: send_all(server, bodies))
    print(f"Load {FACTS:,} facts, {PER_CALL:,} a call: {took:.1f} s, CPU {cpu(server) - before:.1f} s")
    print(f"  {memory(server)}")
    for cell in (small, large):
        cell.add("price(E, P) :- attribute(E, price, P).")

    server.restart()
    before = sum(psutil.Process(server.process.pid).cpu_times()[:2])
    took, found = timed(lambda: large.xs("price(e777, X)"))
    assert found == [777]
    print(f"Reopen and answer: {took:.1f} s, CPU {cpu(server) - before:.1f} s; {memory(server)}")
    source = Path(home, "facts.pl")
    source.write_text("".join(f"attribute(e{n}, price, {n}).\n" for n in range(FACTS)))
    command = [swipl(), "-g", "attribute(e777, price, _)", "-t", "halt", source]
    peer, _ = timed(lambda: subprocess.run(command, check=True))
    print(f"  plain swipl consults the same facts in {peer:.1f} s: {peer / took:.1f}x as long")

    print("Certified point queries, 32 connections")
    race({"1,000 facts": point_query(server, "small"), f"{FACTS:,} facts": point_query(server, "large")}, 3)

    rng = random.Random(0)
    shapes = {
        "random": [(rng.randrange(30_000), rng.randrange(30_000)) for _ in range(EDGES)],
        "one ring": [(n, (n + 1) % EDGES) for n in range(EDGES)],
    }
    for shape, edges in shapes.items():
        cell = Cell(server)
        cell.call(
            "assert", facts=[{"subject": f"n{a}", "relation": "to", "object": f"n{b}"} for a, b in edges]
        )
        cell.add(REACH)
        for name, kind in (("reachable", "built in"), ("reach", "tabled")):
            query = partial(cell.call, "query", prolog=f"{name}(n{edges[0][0]}, X)", limit=EDGES)
            runs = [timed(query) for _ in range(5)]
            (first, reply), median = runs[0], sorted(took for took, _ in runs)[2]
            answers = f"{reply['total']:,} answers in {median:.2f} s, first {first:.2f} s"
            print(f"{EDGES:,} edges, {shape}, {kind}: {answers}")

    tick = [
        {
            "op": "assert",
            "facts": [{"predicate": "at", "args": ["hero", 1, 2]}],
            "tag": "tick",
            "replace": True,
        },
        {"op": "query", "prolog": "at(hero, X, Y)"},
    ]
    took, _ = timed(lambda: [large.call("batch", ops=tick) for _ in range(200)])
    print(f"A batch that replaces a fact and queries, in the large cell: {took / 200 * 1e3:.1f} ms")

    late = max(timed(lambda: small.refused("repeat, fail", time_limit=0.2))[0] - 0.2 for _ in range(5))
    print(f"A runaway is answered at most {late * 1e3:.0f} ms after its limit")

    print(f"Export {FACTS:,} facts: {timed(lambda: large.call('export'))[0]:.1f} s")
    print(f"Forget them: {timed(lambda: large.call('forget', all=True))[0]:.1f} s")
    ref = server.call("tables.prices")["_dg"]["cache_ref"]
    took, _ = timed(lambda: large.call("assert", cache_ref=ref, predicate="price"))
    print(f"Load {FACTS:,} rows from a ref: {took:.1f} s")
