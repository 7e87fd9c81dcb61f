"""An auction among 1,000 agents; tasks a second with 50; and the same after 100,000 events and a restart.

Everything goes through the SDK to a real server, and all goals differ. `--lexical` turns the embedding model
off, `--tables` serves data for goals to be searched against, and `--short` stops before the log is long.
"""

import asyncio
import itertools
import random
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack

import psutil
import uvloop

from harness import Server
from horncell.sdk import LiveClient
from horncell.sdk.workspaces import Agent

VERBS = ("Summarise", "Audit", "Translate", "Forecast", "Reconcile", "Review", "Classify", "Archive")
THINGS = ("invoices", "contracts", "support tickets", "sales deals", "shipments", "payroll", "web logs")
SUBMITTERS, TASKS, EVENTS = 100, 2000, 100_000
chance, numbers = random.Random(1), itertools.count()


def text():
    return f"{chance.choice(VERBS)} the {chance.choice(THINGS)} of region {next(numbers)}"


def persona(number):
    """No two have the same mission, capabilities or envelope."""
    own = {"capabilities": [f"skill{number}"], "envelope": {"without": [f"crm.tool{number}"]}}
    return {"mission": text(), "budget": 10**9, "capacity": 4, "price": chance.randrange(1, 9)} | own


def connect(server):
    return LiveClient(server.url, token=server.token, transport="websocket")


async def auction(server):
    async with connect(server) as client:
        await client.call("workspace.create", name="crowd")
        joining = {"workspace": "crowd", "lease_seconds": 3600}
        for start in range(0, 1000, 100):
            await asyncio.gather(
                *(
                    client.call("workspace.join", joining, agent=f"a{n}", persona=persona(n))
                    for n in range(start, start + 100)
                )
            )
        times = []
        for _ in range(101):
            began = time.perf_counter()
            task = await client.call(
                "workspace.submit", workspace="crowd", goal=text(), requires={"tools": ["data.count"]}
            )
            times.append((time.perf_counter() - began) * 1000)
            assert task["status"] == "running"
        explained = await client.call(
            "workspace.task", workspace="crowd", task_id=task["task_id"], explain=True
        )
        assert len(explained["auction"]["bids"]) > 950
    first, *rest = times
    print(
        f"1,000 agents, submission to durable award: median {statistics.median(rest):.1f} ms (target 20),"
        f" p95 {sorted(rest)[94]:.1f} ms; the first, which reads every persona, {first:.0f} ms"
    )


async def throughput(server, label, tasks):
    """Gives the rate and the length of the log."""
    settled, all_settled = itertools.count(1), asyncio.Event()

    async def work(job):
        return {"done": True}

    def heard(event):
        if event["type"] == "task.settled" and next(settled) == tasks:
            all_settled.set()

    async def submit(client):
        for _ in range(tasks // SUBMITTERS):
            await client.call("workspace.submit", workspace="busy", goal=text(), budget=100)

    async with AsyncExitStack() as stack:
        client, *own = [await stack.enter_async_context(connect(server)) for _ in range(51)]
        agents = [Agent(each, "busy", f"a{n}", work, persona(n), heard=heard) for n, each in enumerate(own)]
        running = [asyncio.create_task(agent.run()) for agent in agents]
        await asyncio.gather(*(agent.ready.wait() for agent in agents))
        before = await client.call("workspace.overview", workspace="busy")
        process = psutil.Process(server.process.pid)
        began, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
        await asyncio.gather(*(submit(client) for _ in range(SUBMITTERS)), all_settled.wait())
        rate, cpu = tasks / (time.perf_counter() - began), sum(process.cpu_times()[:2]) - cpu
        after = await client.call("workspace.overview", workspace="busy")
        assert after["tasks"] == {"completed": before["tasks"].get("completed", 0) + tasks}
        for each in running:
            each.cancel()
        await asyncio.wait(running)
    if label:
        print(
            f"{label} ({before['seq']:,} events): {rate:,.0f} tasks/s (target 500),"
            f" {cpu / tasks * 1000:.2f} ms of CPU each"
        )
    return rate, after["seq"]


def main(home):
    flags = ["--example"] if "--tables" in sys.argv else []
    with Server(home, *flags, settings="" if "--lexical" in sys.argv else "[search]\n") as server:
        uvloop.run(auction(server))
        server.call("workspace.create", name="busy")
        uvloop.run(throughput(server, "", 200))
        fresh, seq = uvloop.run(throughput(server, "50 agents", TASKS))
        if "--short" in sys.argv:
            return
        uvloop.run(throughput(server, "", ((EVENTS - seq) // 4 // SUBMITTERS + 1) * SUBMITTERS))
        aged, _ = uvloop.run(throughput(server, "Later", TASKS))
        server.restart(kill=True)
        began = time.perf_counter()
        server.call("workspace.heartbeat", workspace="busy", agent="a0")
        print(f"The first command after a kill: {(time.perf_counter() - began) * 1000:.0f} ms")
        uvloop.run(throughput(server, "", 200))
        again, _ = uvloop.run(throughput(server, "After the restart", TASKS))
        print(f"Against the fresh rate: {aged / fresh:.2f} and {again / fresh:.2f} (target 1)")
        began = time.perf_counter()
        replayed = server.call("workspace.overview", workspace="busy", replay=True)
        print(f"Replaying {replayed['seq']:,} events: {time.perf_counter() - began:.1f} s")
        assert replayed["agents"] == server.call("workspace.overview", workspace="busy")["agents"]


with tempfile.TemporaryDirectory() as folder:
    main(folder)
