"""An auction among 1,000 agents; tasks a second with 50; and the same after 100,000 events and a restart.

A server with a long log and a new one take turns, so that a drift in the machine's speed bears on both.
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
SUBMITTERS, TASKS, TURNS, EVENTS = 100, 1000, 4, 100_000
chance, numbers = random.Random(1), itertools.count()


def text():
    return f"{chance.choice(VERBS)} the {chance.choice(THINGS)} of region {next(numbers)}"


def persona(number):
    """No two have the same mission, capabilities or envelope."""
    own = {"capabilities": [f"skill{number}"], "envelope": {"without": [f"crm.tool{number}"]}}
    return {"mission": text(), "budget": 10**9, "capacity": 4, "price": chance.randrange(1, 9)} | own


def connect(server, token=None):
    return LiveClient(server.url, token=token or server.token, transport="websocket")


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


async def throughput(server, tasks):
    """Gives tasks a second, and the server's milliseconds of CPU for each."""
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
        client, agents = await stack.enter_async_context(connect(server)), []
        for n in range(50):
            joining = {"workspace": "busy", "agent": f"a{n}", "persona": persona(n), "new_token": True}
            token = (await client.call("workspace.join", joining))["token"]
            own = await stack.enter_async_context(connect(server, token))
            agents.append(Agent(own, "busy", f"a{n}", work, heard=heard))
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
    return rate, cpu / tasks * 1000


def compare(servers):
    samples = {label: [] for label in servers}
    for server in servers.values():
        uvloop.run(throughput(server, 200))
    for turn in range(TURNS):
        for label in [*servers][:: (-1) ** turn]:
            samples[label].append(uvloop.run(throughput(servers[label], TASKS)))
    for label, each in samples.items():
        rate, cpu = map(statistics.median, zip(*each, strict=True))
        print(f"50 agents, {label}: {rate:,.0f} tasks/s (target 500), {cpu:.2f} ms of CPU each")


def serving(home):
    flags = ["--example"] if "--tables" in sys.argv else []
    return Server(home, *flags, settings="" if "--lexical" in sys.argv else "[search]\n")


def main(folder):
    with serving(f"{folder}/old") as old:
        uvloop.run(auction(old))
        old.call("workspace.create", name="busy")
        if "--short" in sys.argv:
            compare({"a new log": old})
            return
        uvloop.run(throughput(old, EVENTS // 4))
        with serving(f"{folder}/new") as new:
            new.call("workspace.create", name="busy")
            compare({"a new log": new, f"after {EVENTS:,} events": old})
        old.restart(kill=True)
        began = time.perf_counter()
        old.call("workspace.heartbeat", workspace="busy", agent="a0")
        print(f"The first command after a kill: {(time.perf_counter() - began) * 1000:.0f} ms")
        compare({"after the restart": old})
        began = time.perf_counter()
        replayed = old.call("workspace.overview", workspace="busy", replay=True)
        print(f"Replaying {replayed['seq']:,} events: {time.perf_counter() - began:.1f} s")
        assert replayed["agents"] == old.call("workspace.overview", workspace="busy")["agents"]


with tempfile.TemporaryDirectory() as folder:
    main(folder)
