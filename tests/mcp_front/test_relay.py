"""`horncell stdio`, line by line."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil

from harness import Server, eventually
from mcp_support import ACCEPT, ELICIT, modern, request, said, stage, staged, stdio_command

INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}


def hello(revision="2025-11-25"):
    info = {"name": "piped", "version": "1"}
    return request("initialize", protocolVersion=revision, capabilities={"elicitation": {}}, clientInfo=info)


class Piped:
    def __init__(self, process):
        self.process, self.passed_over = process, []

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()
        return message

    def until(self, wanted):
        while not wanted(message := json.loads(self.process.stdout.readline())):
            self.passed_over.append(message)
        return message

    def answer_to(self, sent):
        return self.until(lambda message: message.get("id") == sent["id"])

    def ask(self, message):
        return self.answer_to(self.send(message))


@contextmanager
def piped(server):
    with subprocess.Popen(stdio_command(server), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Piped(process)
        finally:
            process.kill()


def call(name, **arguments):
    return request("tools/call", name=name, arguments=arguments)


def test_a_script_of_lines_is_answered_before_the_relay_exits(theatre):
    big = {"content": [{"type": "text", "text": "é\u2028 word\n" * 10_000}]}
    script = [hello("2025-03-26"), INITIALIZED, call("linger", seconds=0.3), call("say", result=big)]
    script += [[request("ping")], call("\ud83d"), modern("tools/call", name="\ud83d"), modern("no/such")]
    lines = "\r\n".join([*map(json.dumps, script), "", "not json"])
    done = subprocess.run(stdio_command(theatre), input=lines.encode(), capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    written = [json.loads(line) for line in done.stdout.split(b"\n")[:-1]]
    assert [{"jsonrpc": "2.0", "id": script[4][0]["id"], "result": {}}] in written
    answers = {answer["id"]: answer for answer in written if "id" in answer}
    assert answers[script[2]["id"]]["result"]["content"][0]["text"] == "linger done"
    assert answers[script[3]["id"]]["result"]["content"] == big["content"]
    codes = [answers[key]["error"]["code"] for key in (*(each["id"] for each in script[5:]), None)]
    assert codes == [-32700, -32700, -32601, -32700]


def test_a_message_of_megabytes_passes_whole(theatre):
    content = [{"type": "text", "text": "é\u2028 word\n" * 400_000}]
    with piped(theatre) as client:
        assert client.ask(call("say", result={"content": content}))["result"]["content"] == content


def test_the_session_ends_with_the_relay_however_that_ends(theatre, tmp_path):
    for name, end in [("eof", lambda relay: relay.stdin.close()), ("killed", lambda relay: relay.kill())]:
        with piped(theatre) as client:
            diary = tmp_path / name
            client.ask(hello())
            open_call = client.send(call("linger", seconds=60, diary=str(diary)))
            eventually(diary.exists)
            end(client.process)
            if client.process.wait(20) == 0:
                assert "input ended" in client.answer_to(open_call)["error"]["message"]
            else:
                assert name == "killed"
            eventually(lambda diary=diary: "cancelled" in diary.read_text())


def test_each_relay_is_one_client_even_without_sessions(tmp_path):
    def child_of(client):
        return int(client.ask(modern("tools/call", name="whoami"))["result"]["content"][0]["text"])

    upstreams = {"stage": stage(prefix="", scope="client")}
    with Server(tmp_path, "--expose", "all", upstreams=upstreams) as server, piped(server) as staying:
        with piped(server) as leaving:
            kept, dropped = child_of(staying), child_of(leaving)
            assert dropped != kept
        eventually(lambda: not psutil.pid_exists(dropped))
        assert child_of(staying) == kept


def test_a_restart_loses_only_the_open_call_and_never_repeats_it(tmp_path):
    with staged(tmp_path / "home") as server, piped(server) as client, piped(server) as new_client:
        client.ask(hello())
        client.send(INITIALIZED)
        client.ask(request("logging/setLevel", level="error"))
        client.ask(request("resources/subscribe", uri="stage://script"))
        listen = new_client.send(modern("subscriptions/listen", notifications={"toolsListChanged": True}))
        new_client.until(lambda message: "acknowledged" in message["method"])
        diary = tmp_path / "diary"
        open_call = client.send(call("linger", seconds=60, diary=str(diary)))
        eventually(diary.exists)

        server.stop(kill=True)
        assert "may or may not have run" in client.answer_to(open_call)["error"]["message"]
        assert "error" in new_client.answer_to(listen)
        server.port = 0
        server.start()

        assert "result" in new_client.ask(modern("tools/call", name="search"))
        client.ask(call("narrate"))
        told = [message.get("params", {}).get("data", message["method"]) for message in client.passed_over]
        assert "notifications/tools/list_changed" in told
        assert ("error" in told, "debug" in told) == (True, False)
        asking = client.send(call("question", requests=[ELICIT]))
        question = client.until(lambda message: message.get("method") == "elicitation/create")
        client.send({"jsonrpc": "2.0", "id": question["id"], "result": ACCEPT})
        assert said(client.answer_to(asking)["result"]) == [ACCEPT]
        client.send(
            call("announce", method="notifications/resources/updated", params={"uri": "stage://script"})
        )
        client.until(lambda message: message.get("method") == "notifications/resources/updated")
        assert diary.read_text() == "started\n"


def test_a_call_made_while_the_server_stops_waits_for_the_next_one(tmp_path):
    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port))

    with staged(tmp_path / "home") as server, piped(server) as client:
        diary = tmp_path / "diary"
        draining = client.send(
            modern("tools/call", name="linger", arguments={"seconds": 2, "diary": str(diary)})
        )
        eventually(diary.exists)
        server.process.terminate()
        eventually(refuses)
        try:
            assert "result" in client.ask(modern("tools/call", name="search"))
        finally:
            server.command("stop")
        assert [(each["id"], "result" in each) for each in client.passed_over] == [(draining["id"], True)]


def test_the_relay_imports_nothing_heavy():
    probe = "import sys, horncell.front.relay; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout.split()
    assert "horncell.front.relay" in loaded
    assert not {"asyncio", "aiohttp", "starlette", "polars", "janus_swi"} & set(loaded)
