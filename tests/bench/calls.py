"""Governed calls a second over /mcp: first-party beside the SDK's server, proxied beside FastMCP's proxy."""

import tempfile

from driver import race, tool_call
from peer import peer

from harness import Server

ECHO = {"text": "hello"}


def ours(client, name, arguments, expected):
    server = client.server
    return server.port, server.process.pid, tool_call(server.port, name, arguments, client.headers), expected


def theirs(port, pid):
    return port, pid, tool_call(port, "echo", ECHO, {}), b"hello"


with peer() as sdk, tempfile.TemporaryDirectory() as home:
    url = f"http://127.0.0.1:{sdk[0]}/mcp"
    with Server(home, upstreams={"up": {"url": url}}) as server, peer(url) as proxy:
        get = {"tool_name": "data.get", "args": {"payload": ECHO, "path": ["text"]}}
        rows = [{"n": n, **ECHO} for n in range(3)]
        where = [{"field": "n", "op": "gt", "value": 0}]
        sift = {"tool_name": "frame.filter", "args": {"payload": rows, "where": where}}
        budgeted = server.account("budgeted", credits=10**12)
        for connections in (32, 1):
            print(f"First-party, {connections} connections")
            peer_load, *loads = race(
                {
                    "SDK low-level server": theirs(*sdk),
                    "data.get": ours(server, "discovery_perform", get, b"hello"),
                    "data.get under a budget": ours(budgeted, "discovery_perform", get, b"hello"),
                    "frame.filter on 3 rows": ours(server, "discovery_perform", sift, b"hello"),
                },
                connections=connections,
                seconds=2 if connections > 1 else 0.5,
            )
            ratios = ", ".join(f"{load.per_second / peer_load.per_second:.2f}x" for load in loads)
            print(f"  {ratios} the SDK's calls a second")

        print("Proxied to the SDK's server, 32 connections")
        echo = {"tool_name": "up.echo", "args": ECHO}
        peer_load, own = race(
            {
                "FastMCP, shared client": theirs(*proxy),
                "horncell": ours(server, "discovery_perform", echo, b"hello"),
            }
        )
        speed, cpu = own.per_second / peer_load.per_second, own.cpu_ms / peer_load.cpu_ms
        print(f"  {speed:.2f}x FastMCP's calls a second, at {cpu:.2f} of its CPU a call")
