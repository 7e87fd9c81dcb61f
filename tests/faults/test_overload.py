import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest

from fault_support import Outlet
from harness import eventually
from horncell.sdk import connect
from transport_support import request, socket_of

LIMITS = """
[load]
calls = 12
account_calls = 10
account_body_mb = 1
connections = 40
client_seconds = 5
"""
COUNT = {"tool": "data.count", "args": {"payload": [1]}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Outlet(tmp_path_factory.mktemp("load"), settings=LIMITS) as server:
        yield server


def under_way(server, of, metric="load"):
    text = server.operator.request("GET", "/metrics")[2].decode()
    return float(text.partition(f'horncell_{metric}{{of="{of}"}}')[2].split()[0])


@contextmanager
def busy(server, client, calls):
    """That many calls of `client` are under way, each waiting for a task that is held."""
    task, before = client.fail("out.delete_all")["task_ref"], under_way(server, "calls")
    step = {"id": "a", "tool": "tasks.wait", "args": {"task_ref": task}}
    with ThreadPoolExecutor(calls) as pool:
        waits = [pool.submit(client.send, "flow.into", plan=[step]) for _ in range(calls)]
        try:
            eventually(lambda: under_way(server, "calls") == before + calls)
            yield task
        finally:
            client.call("tasks.cancel", task_ref=task)
    assert all(wait.result()[0] != 429 for wait in waits)


def connected(server, sent=""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    connection.sendall(sent.encode())
    return connection


def begun_post(client, size):
    head = f"Host: localhost\r\nAuthorization: Bearer {client.token}\r\nContent-Length: {size}"
    return connected(client.server, f"POST /call HTTP/1.1\r\n{head}\r\n\r\n{{")


def test_a_full_account_is_refused_on_every_transport_and_no_other(server):
    send = {"name": "out.send", "arguments": {"mark": "mark-refused"}}
    bodies = {"/call": {"tool": "out.send", "args": send["arguments"]}}
    bodies |= dict.fromkeys(("/rpc", "/mcp"), request("tools/call", **send))
    with busy(server, server, 10), socket_of(server) as ws:
        errors = [ws.ask("out.send", mark="mark-refused")["error"]["data"]]
        for path, body in bodies.items():
            status, headers, reply = server.request("POST", path, body)
            assert (status, headers["Retry-After"]) == (429, "1")
            errors.append((error := json.loads(reply)["error"]).get("data", error))
        said = {(error["code"], error["limit"], error["outcome"], error["retry_after"]) for error in errors}
        assert said == {("overloaded", "load.account_calls", "not_run", 1)}
        with busy(server, other := server.account("other"), 8):
            assert other.fail("data.count", payload=[1])["limit"] == "load.calls"
            server.account("third").call("data.count", payload=[1])
            server.operator.call("operator.approvals")
    assert not server.sent()["mark-refused"]
    eventually(lambda: under_way(server, "calls") == 0)


def test_background_calls_count_and_the_sdk_waits_for_room(server):
    tasks = [server.call("out.wait", n=n, timeout=0.001)["task_ref"] for n in range(10)]
    assert server.fail("data.count", payload=[1])["code"] == "overloaded"
    with ThreadPoolExecutor() as pool, connect(server.url, token=server.token) as client:
        patient = pool.submit(client.call, "data.count", payload=[1])
        eventually(lambda: under_way(server, "background", "overloads_total") >= 2)
        for task in tasks:
            server.call("tasks.cancel", task_ref=task)
        assert patient.result()["count"] == 1
    eventually(lambda: under_way(server, "background") == 0)


def test_large_bodies_count_until_a_slow_sender_is_cut_off(server):
    large = {"payload": ["x" * 600_000]}
    with ExitStack() as stack, socket_of(server) as ws:
        slow = [begun_post(server, 600_000), connected(server), connected(server, "GET /hea")]
        eventually(lambda: under_way(server, "bodies") == 600_000)
        assert server.fail("data.count", **large)["limit"] == "load.account_body_mb"
        assert ws.ask("data.count", **large)["error"]["data"]["limit"] == "load.account_body_mb"
        server.call("data.count", payload=[1])
        server.account("other").call("data.count", **large)
        for connection in map(stack.enter_context, slow):
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""
    eventually(lambda: under_way(server, "bodies") == 0)
    server.call("data.count", **large)


def test_idle_connections_keep_nobody_out_and_busy_ones_are_counted(server):
    with ExitStack() as stack:
        for _ in range(60):
            stack.enter_context(connected(server))
        server.call("data.count", payload=[1])
        for _ in range(40):
            stack.enter_context(socket_of(server))
        status, headers, reply = server.request("POST", "/call", COUNT)
        assert (status, headers["Retry-After"]) == (429, "1") and b"load.connections" in reply
    eventually(lambda: server.request("POST", "/call", COUNT)[0] == 200)


def test_a_head_without_end_is_refused(server):
    with connected(server, "GET /healthz HTTP/1.1\r\nX: " + "x" * 1_000_000) as connection:
        assert connection.recv(12) == b"HTTP/1.1 431"
