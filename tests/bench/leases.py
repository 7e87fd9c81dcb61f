"""A leased three-step chain on frames of 1,024 samples over one socket, beside a flow for each frame."""

import runpy
import tempfile
import time
from pathlib import Path

import cbor2
import psutil

from harness import Server
from transport_support import request, socket_of

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "bench.py"))
FRAME = cbor2.CBORTag(86, EXAMPLE["captures"]()["good"].tobytes())
SECONDS, TARGET = 2, 1000


def rate(server, ws, name, in_flight, tool, **args):
    message, process = cbor2.dumps(request(tool, **args)), psutil.Process(server.process.pid)
    began, cpu, done = time.perf_counter(), sum(process.cpu_times()[:2]), 0
    for _ in range(in_flight):
        ws.connection.send(message)
    while in_flight:
        assert "result" in (reply := cbor2.loads(ws.connection.recv())), reply
        done += 1
        if time.perf_counter() - began < SECONDS:
            ws.connection.send(message)
        else:
            in_flight -= 1
    per_second, cpu = done / (time.perf_counter() - began), sum(process.cpu_times()[:2]) - cpu
    print(
        f"  {name:28} {per_second:7,.0f} frames/s  CPU {cpu * 1e3 / done:.2f} ms  {per_second / TARGET:.2f}x"
    )


with tempfile.TemporaryDirectory() as home, Server(home) as server:
    user, plan = server.account("bench", credits=10**6), EXAMPLE["CHAIN"]
    lease = user.call("lease.open", plan=plan, budget=1000)["lease_id"]
    print(f"Each reply has the whole spectrum. The target for a lease is {TARGET:,} frames a second.")
    with socket_of(user) as ws:
        rate(server, ws, "lease, one frame at a time", 1, "lease.frame", lease_id=lease, data=FRAME)
        rate(server, ws, "lease, 16 frames in flight", 16, "lease.frame", lease_id=lease, data=FRAME)
        flow = {"plan": plan, "input_data": {"samples": FRAME}, "lean": True}
        rate(server, ws, "flow.into, one at a time", 1, "flow.into", **flow)
    closed = user.call("lease.close", lease_id=lease)
    print(f"  {closed['frames']:,} frames in {closed['segments']} segments cost {closed['charged']} credits.")
