"""The SDK beside the official MCP client and datagrout-conduit on one server, and the time to import each."""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack

import numpy as np
from datagrout.conduit import Client as Conduit

from harness import Server
from horncell.sdk import LiveClient, Local, Plan, connect
from mcp_support import official

TOOL = "discovery_perform"  # For a tool that is not listed, the official client lists them all on each call.
GET = {"tool_name": "data.get", "args": {"payload": {"text": "hello"}, "path": ["text"]}}
ROUNDS, SECONDS, IN_FLIGHT, VECTOR, STEPS = 3, 0.5, 32, 1_000_000, 50
IMPORTS = {
    "horncell.sdk": "import horncell.sdk",
    "and a live client": "import horncell.sdk; horncell.sdk.LiveClient()",
    "mcp": "from mcp import Client",
    "datagrout-conduit": "from datagrout.conduit import Client",
}


async def load(call, width):
    """Calls per second, median milliseconds, and this process's CPU milliseconds for a call."""
    times, began, cpu = [], time.perf_counter(), time.process_time()

    async def repeat():
        while (start := time.perf_counter()) < began + SECONDS:
            await call()
            times.append(time.perf_counter() - start)

    await asyncio.gather(*(repeat() for _ in range(width)))
    spent = (time.process_time() - cpu) * 1e3 / len(times)
    return len(times) / (time.perf_counter() - began), statistics.median(times) * 1e3, spent


async def calls(server):
    async with AsyncExitStack() as stack:
        ways = {}
        for transport in ("http", "websocket"):
            ours = await stack.enter_async_context(
                LiveClient(server.url, token=server.token, transport=transport)
            )
            ways[f"horncell.sdk, {transport}"] = lambda client=ours: client.call(TOOL, GET)
        mcp = await stack.enter_async_context(official(server, "http", "auto"))
        ways["mcp"] = lambda: mcp.call_tool(TOOL, GET)
        for transport, route in (("mcp", "mcp"), ("jsonrpc", "rpc"), ("websocket", "mcp")):
            peer = Conduit(f"{server.url}/{route}", auth={"bearer": server.token}, transport=transport)
            await stack.enter_async_context(peer)
            ways[f"conduit, {transport}"] = lambda client=peer: client.call_tool(TOOL, GET)
        for call in ways.values():
            assert "hello" in str(await call())
        runs = [
            {n: (await load(c, 1), await load(c, IN_FLIGHT)) for n, c in ways.items()} for _ in range(ROUNDS)
        ]
    rates = {}
    print(f"  {'':26} {'latency':>10} {f'{IN_FLIGHT} at once':>12} {'client CPU':>11}")
    for name in ways:
        alone, loaded = np.median([run[name] for run in runs], axis=0)
        rates[name] = loaded[0]
        print(f"  {name:26} {alone[1]:7.2f} ms {loaded[0]:10,.0f}/s {loaded[2]:8.2f} ms")
    for ours, peers in (
        ("http", ("mcp", "conduit, mcp", "conduit, jsonrpc")),
        ("websocket", ("conduit, websocket",)),
    ):
        ratio = rates[f"horncell.sdk, {ours}"] / max(rates[peer] for peer in peers)
        print(f"  Of the fastest peer's rate on {ours}: {ratio:.2f}x (target 1x)")


def median_ms(work, times):
    def once():
        began = time.perf_counter()
        work()
        return (time.perf_counter() - began) * 1e3

    return statistics.median(once() for _ in range(times))


with tempfile.TemporaryDirectory() as home, Server(home) as server:
    asyncio.run(calls(server))
    with connect(server.url, token=server.token) as client:
        print(f"  Synchronous, http: {median_ms(lambda: client.call(TOOL, GET), 500):.2f} ms")
        vector = np.random.default_rng(0).random(VECTOR)
        for form, numbers in (("an array", vector), ("a list", vector.tolist())):
            spent = median_ms(lambda given=numbers: client.call("math.describe", data=given), 3)
            print(f"  math.describe of {VECTOR:,} floats as {form}: {spent:.0f} ms")
        chain = Plan("", [Local(f"s{n}", int, after=[f"s{n - 1}"] if n else []) for n in range(STEPS)])
        print(f"  A step in a chain of {STEPS}: {median_ms(lambda: client.run(chain), 3) / STEPS:.1f} ms")
print("Import")
for name, code in IMPORTS.items():
    timed = f"import time; t = time.perf_counter(); {code}; print(time.perf_counter() - t)"
    seconds = min(float(subprocess.check_output([sys.executable, "-P", "-c", timed])) for _ in range(3))
    print(f"  {name:26} {seconds * 1e3:7.0f} ms")
