"""After each fault under load, all that was acknowledged is there, and nothing ran twice."""

import json
import resource
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from fault_support import Outlet, Traffic
from harness import Server, eventually
from horncell.home import Home
from horncell.store.database import Database
from postgres import Postgres


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@contextmanager
def traffic_on(folder, **options):
    with Outlet(folder, **options) as server:
        yield Traffic(server)


@pytest.fixture(scope="module")
def on_sqlite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sqlite")
    (disk := folder / "disk").mkdir()
    mounting = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]
    mounted = not subprocess.run(mounting, capture_output=True).returncode
    try:
        with traffic_on(folder, store=f"sqlite:///{disk}/store.db") as traffic:
            yield traffic
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture(scope="module")
def on_postgresql(tmp_path_factory, postgres):
    with traffic_on(tmp_path_factory.mktemp("postgresql"), store=postgres.database()) as traffic:
        yield traffic


@pytest.fixture(params=["on_sqlite", "on_postgresql"])
def traffic(request):
    return request.getfixturevalue(request.param)


@contextmanager
def full_disk(server):
    """Fill the store's own file system or, where none could be mounted, let the server's files not grow."""
    disk = server.home.parent / "disk"
    if disk.is_mount():
        with pytest.raises(OSError, match="No space"):
            (disk / "ballast").write_bytes(bytes(32 << 20))
        yield
        (disk / "ballast").unlink()
    else:
        process = psutil.Process(server.process.pid)
        before = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (4096, before[1]))
        yield
        process.rlimit(resource.RLIMIT_FSIZE, before)


def test_a_kill_loses_nothing(traffic):
    with traffic.flowing():
        traffic.until()
        traffic.server.stop(kill=True)
    traffic.server.start()
    traffic.audit()


def test_a_full_disk_refuses_calls_until_there_is_room(on_sqlite):
    with on_sqlite.flowing():
        on_sqlite.until()
        with full_disk(on_sqlite.server):
            on_sqlite.until("store_error", 30)
        on_sqlite.until()
    on_sqlite.audit()


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_postgresql_stops_and_comes_back(on_postgresql, postgres, mode):
    with on_postgresql.flowing():
        on_postgresql.until()
        postgres.stop(mode)
        postgres.start()
        on_postgresql.until()
    on_postgresql.audit()


async def test_a_read_that_needs_a_new_connection_waits_for_postgresql(tmp_path, postgres):
    db = Database.at(Home(tmp_path), postgres.database())
    postgres.stop()
    reading = db.read(lambda tx: tx.rows("SELECT 1"))
    postgres.start()
    assert await reading == [(1,)]
    await db.close()


def test_the_look_for_idleness_outlasts_a_store_that_cannot_be_read(tmp_path, monkeypatch):
    hasty = "import horncell.front.server as s; s.IDLE_SECONDS = 0.01; import horncell.__main__"
    monkeypatch.setattr("harness.HORNCELL", [sys.executable, "-c", hasty])
    with Server(tmp_path) as server:
        server.stored("ALTER TABLE schedules RENAME TO away")
        assert {server.fail("scheduler.list")["code"] for _ in range(10)} == {"store_error"}
        server.stored("ALTER TABLE away RENAME TO schedules")
        assert server.call("scheduler.list")["schedules"] == []


def test_clients_that_hang_up_leave_nothing_held(traffic):
    server, sockets = traffic.server, []
    for n in range(12):
        args = {"mark": f"mark-dropped{n}", "seconds": 0.3}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "out.send"}}
        call["params"]["arguments"], headers = args, traffic.clients["paying"].headers
        if n % 3 == 2:  # In this revision, hanging up cancels the call.
            meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
            call["params"]["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
            headers = headers | {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call"}
            headers["Mcp-Name"] = "out.send"
        path = ("/call", "/rpc", "/mcp")[n % 3]
        body = json.dumps({"tool": "out.send", "args": args} if path == "/call" else call)
        cut = n >= 9  # Whole JSON, but less than was announced.
        head = headers | {"Host": "localhost", "Content-Length": len(body) + cut}
        lines = "".join(f"{name}: {value}\r\n" for name, value in head.items())
        sockets.append(socket.create_connection(("127.0.0.1", server.port)))
        sockets[-1].sendall(f"POST {path} HTTP/1.1\r\n{lines}\r\n{body}".encode())
    eventually(lambda: all(f"mark-dropped{n}" in server.sent() for n in range(9)))
    for each in sockets:
        each.close()
    traffic.audit()
    assert not any(f"mark-dropped{n}" in server.sent() for n in range(9, 12))


def test_a_stalled_upstream_holds_up_only_its_own_calls(on_sqlite):
    server, paying = on_sqlite.server, on_sqlite.clients["paying"]
    upstream = psutil.Process(paying.call("out.get_state")["pid"])
    upstream.send_signal(signal.SIGSTOP)
    try:
        tasks = [paying.call("out.send", mark=f"mark-stalled{n}", timeout=0.01)["task_ref"] for n in range(4)]
        assert paying.call("out.send", mark="mark-stalled1", timeout=0.01)["task_ref"] == tasks[1]
        assert paying.call("tasks.cancel", task_ref=tasks[0])["status"] == "cancelled"
        assert paying.call("data.count", payload=[1])["count"] == 1
    finally:
        upstream.send_signal(signal.SIGCONT)
    assert {paying.call("tasks.wait", task_ref=task)["status"] for task in tasks[1:]} == {"completed"}
    on_sqlite.audit()
    assert [server.sent()[f"mark-stalled{n}"] for n in (1, 2, 3)] == [1, 1, 1]


def test_the_held_call_of_a_revoked_token_does_not_run(on_sqlite):
    server = on_sqlite.server
    task = server.account("leaver").fail("out.delete_all")["task_ref"]
    server.operator.call("operator.revoke", account="leaver")
    server.operator.send("operator.approve", id=task)
    reply = server.account("leaver").send("tasks.wait", task_ref=task)[1]
    assert (reply["error"]["code"], reply["error"]["outcome"]) == ("unauthorized", "not_run")
