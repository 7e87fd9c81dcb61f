"""A closed-loop load on a loopback port: each connection sends its next request when the last is answered."""

import asyncio
import json
import statistics
import time
from typing import NamedTuple

import psutil
import uvloop

REVISION = "2026-07-28"


class Load(NamedTuple):
    per_second: float
    p50_ms: float
    cpu_ms: float  # The server's, for each call.


def post(port, path, body, headers):
    data = json.dumps(body).encode()
    head = {"Host": f"127.0.0.1:{port}", "Content-Type": "application/json", "Content-Length": len(data)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in (head | headers).items())
    return f"POST {path} HTTP/1.1\r\n{lines}\r\n".encode() + data


def tool_call(port, name, arguments, headers):
    """An MCP `tools/call` of the sessionless revision."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": name, "arguments": arguments, "_meta": meta}
    mirrored = {"MCP-Protocol-Version": REVISION, "Mcp-Method": "tools/call", "Mcp-Name": name}
    accept = {"Accept": "application/json, text/event-stream"}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return post(port, "/mcp", message, mirrored | accept | headers)


def load(port, pid, request, expected, connections=32, seconds=2.0):
    """Every reply must be a 200 that holds the bytes `expected`."""

    async def repeat(until):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        waits = []
        while (began := time.perf_counter()) < until:
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            assert head.startswith(b"http/1.1 200") and expected in body, body
            waits.append(time.perf_counter() - began)
        writer.close()
        return waits

    async def run():
        server = psutil.Process(pid)
        began, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        each = await asyncio.gather(*(repeat(began + seconds) for _ in range(connections)))
        waits = [wait for some in each for wait in some]
        took, cpu = time.perf_counter() - began, sum(server.cpu_times()[:2]) - cpu
        return Load(len(waits) / took, statistics.median(waits) * 1e3, cpu * 1e3 / len(waits))

    return uvloop.run(run())


def race(contenders, rounds=5, **options):
    """The median load of each `name: (port, pid, request, expected)`, over interleaved rounds."""
    for contender in contenders.values():
        load(*contender, seconds=0.3)
    runs = [{name: load(*each, **options) for name, each in contenders.items()} for _ in range(rounds)]
    medians = {
        name: Load(*map(statistics.median, zip(*(run[name] for run in runs), strict=True)))
        for name in contenders
    }
    for name, (rate, p50, cpu) in medians.items():
        print(f"  {name:26} {rate:7,.0f}/s  p50 {p50:6.2f} ms  CPU {cpu:.3f} ms")
    return list(medians.values())
