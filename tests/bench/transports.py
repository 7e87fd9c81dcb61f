"""One governed call on each transport, beside the SDK's server; and a vector as JSON and as CBOR."""

import array
import json
import random
import statistics
import tempfile
import time

import cbor2
import psutil
from driver import post, race, tool_call
from peer import peer

from harness import Server
from transport_support import request, socket_of

GET = {"payload": {"text": "hello"}, "path": ["text"]}
IN_FLIGHT, CALLS, VECTOR = 32, 5000, 100_000


def socket_load(server, ws, frame):
    process = psutil.Process(server.process.pid)
    began, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
    for sent in range(CALLS + IN_FLIGHT):
        if sent >= IN_FLIGHT:
            assert b"hello" in ws.connection.recv(decode=False)
        if sent < CALLS:
            ws.connection.send(frame)
    return CALLS / (time.perf_counter() - began), (sum(process.cpu_times()[:2]) - cpu) * 1e3 / CALLS


def round_trip(ws, encode, decode, vector):
    began = time.perf_counter()
    frame = encode(request("data.count", payload=vector))
    ws.connection.send(frame)
    assert decode(ws.connection.recv())["result"]["count"] == VECTOR
    return (time.perf_counter() - began) * 1e3, len(frame)


with peer() as (port, pid), tempfile.TemporaryDirectory() as home, Server(home) as server:
    ours = {
        "/mcp": tool_call(server.port, "data.get", GET, server.headers),
        "/call": post(server.port, "/call", {"tool": "data.get", "args": GET}, server.headers),
        "/rpc": post(server.port, "/rpc", request("data.get", **GET), server.headers),
    }
    print(f"{IN_FLIGHT} calls in flight")
    sdk, *loads = race(
        {"SDK low-level server": (port, pid, tool_call(port, "echo", GET["payload"], {}), b"hello")}
        | {name: (server.port, server.process.pid, sent, b"hello") for name, sent in ours.items()},
        rounds=3,
        seconds=1,
    )
    rates = {name: load.per_second for name, load in zip(ours, loads, strict=True)}
    with socket_of(server) as ws:
        for name, encode in (("/ws, JSON", json.dumps), ("/ws, CBOR", cbor2.dumps)):
            rates[name], cpu_ms = socket_load(server, ws, encode(request("data.get", **GET)))
            print(f"  {name:26} {rates[name]:7,.0f}/s  on one socket  CPU {cpu_ms:.3f} ms")
        print(
            "  Of the SDK's:",
            "; ".join(f"{name} {rate / sdk.per_second:.2f}x" for name, rate in rates.items()),
        )

        print(f"Sending {VECTOR:,} floats")
        numbers = [random.Random(seed).random() for seed in range(VECTOR)]
        typed = cbor2.CBORTag(86, array.array("d", numbers).tobytes())
        for name, *way in (
            ("JSON", json.dumps, json.loads, numbers),
            ("CBOR", cbor2.dumps, cbor2.loads, typed),
        ):
            times, sizes = zip(*(round_trip(ws, *way) for _ in range(5)), strict=True)
            print(f"  {name:26} {statistics.median(times):7.1f} ms  {sizes[0]:,} bytes")
