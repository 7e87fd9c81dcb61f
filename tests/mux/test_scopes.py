"""Who shares an upstream's state, and what one party can learn of another."""

import json
import threading

import pytest

from harness import Server, eventually
from mcp_support import ELICIT, MODERN, Raw, events, said
from mux.test_faults import alive
from upstreams.puppet import Site, child

OLD = "2025-11-25"
ROOTS = {"method": "roots/list", "params": {}}
DESTRUCTIVE = [{"name": "delete_all", "inputSchema": {"type": "object"}}]


class Editor(Raw):
    """A client that has roots."""

    def __init__(self, user, *folders, revision=OLD):
        super().__init__(user, revision, {"roots": {"listChanged": True}})
        self.uris = [folder if isinstance(folder, str) else folder.as_uri() for folder in folders]

    def call(self, tool, /, **arguments):
        roots, again = {"roots": [{"uri": uri} for uri in self.uris]}, {}
        while True:
            with self.open(self.message("tools/call", name=tool, arguments=arguments, **again)) as response:
                for event in events(response):
                    if event.get("method") == "roots/list":
                        self.post({"jsonrpc": "2.0", "id": event["id"], "result": roots})
            if "inputRequests" not in (result := event["result"]):
                return said(result)
            answers = dict.fromkeys(result["inputRequests"], roots)
            again = {"requestState": result["requestState"], "inputResponses": answers}

    def granted(self, upstream):
        return [root["uri"] for root in self.call(f"{upstream}.ask", request=ROOTS)["roots"]]


def own_view(account):
    """Credentials with which the puppet lists more."""
    schema = {"type": "object", "properties": {"team": {"type": "string", "enum": [f"{account}'s"]}}}
    tools = [{"name": name, "inputSchema": schema} for name in (f"{account}_payroll", "teams")]
    return {"env": {"PUPPET": json.dumps({"tools": tools, "instructions": f"For {account}."})}}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work").resolve()
    for name in ("a", "b c"):
        (folder / "allowed" / name).mkdir(parents=True)
    (folder / "allowed-not").mkdir()
    (folder / "allowed" / "link").symlink_to(folder / "allowed-not")
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory, work):
    files = child(tools=DESTRUCTIVE)
    files["args"].append(str(work / "allowed"))
    with Site(era="modern") as site:
        upstreams = {
            "plain": child(),
            "common": child() | {"scope": "shared"},
            "browser": child(name="Playwright", tools=DESTRUCTIVE),
            "files": files,
            "rooted": child() | {"roots": [str(work)]},
            "bare": child(name="secure-filesystem-server"),
            "keyed": child() | {"accounts": {"ada": {"env": {"KEY": "${ADA_KEY}"}}}, "scope": "shared"},
            "private": child(instructions="For all.")
            | {"accounts": {n: own_view(n) for n in ("ada", "eve")}},
            "site": {
                "url": f"{site.url}/mcp",
                "headers": {"X-Key": "common"},
                "accounts": {"ada": {"headers": {"x-key": "${ADA_KEY}"}}},
                "roots": [str(work / "allowed")],
            },
        }
        env = {"ADA_KEY": "adas-own", "HORNCELL_MODEL_KEY": "ours", "ORDINARY": "yes"}
        env["VENDOR_KEY"], settings = "ours too", '[models.spare]\nmodel = "m"\nkey_variable = "VENDOR_KEY"'
        with Server(tmp_path_factory.mktemp("home"), upstreams=upstreams, env=env, settings=settings) as it:
            it.ada, it.bob = it.account("ada"), it.account("bob")
            yield it


def test_accounts_share_a_child_only_when_told_to(server):
    assert server.ada.call("plain.who")["pid"] == said(Raw(server.ada, OLD).call("plain.who"))["pid"]
    assert server.ada.call("plain.who")["pid"] != server.bob.call("plain.who")["pid"]
    assert server.ada.call("common.who")["pid"] == server.bob.call("common.who")["pid"]


def test_a_clients_own_child_ends_with_its_session(server):
    first, second = Raw(server, OLD), Raw(server, OLD)
    pids = [said(client.call("browser.who"))["pid"] for client in (first, second, first)]
    assert pids[0] == pids[2] != pids[1]
    server.request("DELETE", "/mcp", headers=first.headers)
    eventually(lambda: not alive(pids[0]))
    assert alive(pids[1])


def test_each_account_has_its_own_credentials_and_no_others(server):
    names = ["KEY", "ADA_KEY", "HORNCELL_MODEL_KEY", "ORDINARY"]
    assert list(server.ada.call("keyed.who", env=names)["env"].values()) == ["adas-own", None, None, "yes"]
    for upstream in ("keyed", "plain"):
        assert list(server.bob.call(f"{upstream}.who", env=names)["env"].values()) == [
            None,
            None,
            None,
            "yes",
        ]
    assert server.ada.call("plain.who", env=["VENDOR_KEY"])["env"] == {"VENDOR_KEY": None}
    assert server.ada.call("site.who")["headers"]["X-Key"] == "adas-own"
    assert server.bob.call("site.who")["headers"]["X-Key"] == "common"


def test_what_only_an_accounts_own_credentials_list_is_its_own(server):
    def told(user):
        found = user.call("discovery.discover", goal="payroll teams", integrations=["private"])
        return json.dumps([found, Raw(user, OLD).introduction, user.send("private.ada_payrol")[1]["error"]])

    adas = told(server.ada)
    assert "ada_payroll" in adas and "For ada." in adas and "private.teams" in adas
    assert "eve_payroll" not in adas and "eve's" not in adas
    assert server.ada.call("private.ada_payroll")["tool"] == "ada_payroll"
    bobs = told(server.bob)
    assert "For all." in bobs and "_payroll" not in bobs and "private.teams" not in bobs
    assert server.bob.fail("private.ada_payroll")["code"] == "unknown_tool"


@pytest.mark.parametrize("revision", [OLD, MODERN])
def test_editors_share_a_child_only_if_their_roots_agree(server, work, revision):
    folders = [work / "allowed" / name for name in ("a", "b c", "a")]
    editors = [Editor(server, folder, revision=revision) for folder in folders]
    pids = [editor.call("files.who")["pid"] for editor in editors]
    assert pids[0] == pids[2] != pids[1]
    assert [editor.granted("files") for editor in editors] == [[folder.as_uri()] for folder in folders]


@pytest.mark.parametrize("upstream", ["files", "browser"])
def test_an_approved_call_runs_in_the_child_of_the_client_that_made_it(server, work, upstream):
    editor = Editor(server, work / "allowed" / "a")
    pid, held = editor.call(f"{upstream}.who")["pid"], editor.call(f"{upstream}.delete_all")
    server.operator.call("operator.approve", id=(task := held["_dg"]["task_ref"]))
    assert server.call("tasks.wait", task_ref=task)["result"]["pid"] == pid


@pytest.mark.parametrize("revision", [OLD, MODERN])
def test_a_repeat_joins_a_held_call_only_with_the_same_roots(server, work, revision):
    editors = [Editor(server, work / "allowed" / name, revision=revision) for name in ("a", "b c", "a")]
    tasks = [editor.call("files.delete_all", on=revision)["_dg"]["task_ref"] for editor in editors]
    assert tasks[0] == tasks[2] != tasks[1]


def test_a_repeat_joins_a_slow_call_only_in_the_same_child(server):
    first, second = Raw(server, OLD), Raw(server, OLD)

    def tasks(upstream):
        slow = {"tool_name": f"{upstream}.wait", "args": {"seconds": 60}, "timeout": 0.1}
        return [said(each.call("discovery.perform", **slow))["task_ref"] for each in (first, second, first)]

    apart, together = tasks("browser"), tasks("plain")
    assert apart[0] == apart[2] != apart[1]
    assert together[0] == together[1] == together[2]
    for task in {*apart, *together}:
        server.call("tasks.cancel", task_ref=task)


def test_changed_roots_are_asked_for_again(server, work):
    editor = Editor(server, work / "allowed" / "a")
    editor.granted("files")
    editor.uris = [(work / "allowed" / "b c").as_uri()]
    editor.post({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"})
    assert editor.granted("files") == editor.uris


@pytest.mark.parametrize("upstream", ["files", "site"])
def test_roots_never_widen_what_the_operator_allowed(server, work, upstream):
    allowed = (work / "allowed").as_uri()
    assert Editor(server, "file:///", revision=MODERN).granted(upstream) == [allowed]
    outside = [
        f"{allowed}-not",
        f"{allowed}/link",
        f"{allowed}/%2e%2e/allowed-not",
        str(work),
        "file://host/",
    ]
    assert Editor(server, *outside, revision=MODERN).granted(upstream) == []


def test_a_caller_without_roots_gets_the_operators(server, work):
    assert server.call("rooted.ask", request=ROOTS)["roots"] == [{"uri": work.as_uri()}]


def test_roots_pass_unchanged_only_to_a_server_that_they_do_not_confine(server):
    editor = Editor(server, "file:///anywhere")
    assert [editor.granted(name) for name in ("plain", "bare", "common")] == [editor.uris, [], []]


def test_a_shared_child_cannot_reach_another_accounts_client(server):
    bob = Raw(server.bob, OLD, {"elicitation": {}})
    bob.ask("logging/setLevel", level="debug")
    server.ada.call("common.who")
    heard = []
    waiting = bob.message("tools/call", name="common.wait", arguments={"seconds": 1})
    listener = threading.Thread(target=lambda: heard.extend(bob.post(waiting)[1]))
    listener.start()
    while listener.is_alive():
        assert "refused" in server.ada.call("common.ask", request=ELICIT)
        server.ada.call(
            "common.notify", method="notifications/message", params={"level": "error", "data": "x"}
        )
    assert [event.get("method") for event in heard] == [None]


def test_an_accounts_updates_and_logs_stay_its_own(server):
    ada, bob = Raw(server.ada, OLD), Raw(server.bob, OLD)
    uri = "horncell://plain/doc://a"
    with bob.open() as response:
        for client in (ada, bob):
            client.ask("logging/setLevel", level="debug")
            client.ask("resources/subscribe", uri=uri)
        update = {"method": "notifications/resources/updated", "unasked": True}
        server.ada.call(
            "plain.notify", method="notifications/message", params={"level": "error", "data": "x"}
        )
        server.ada.call("plain.notify", params={"uri": "doc://a", "by": "ada"}, **update)
        server.bob.call("plain.notify", params={"uri": "doc://a", "by": "bob"}, **update)
        heard = next(event for event in events(response) if "list_changed" not in event["method"])
    assert heard["params"] == {"uri": uri, "by": "bob"}


def test_children_are_capped_for_each_account_and_all_and_idle_ones_stop(tmp_path):
    upstreams, limit = {"own": child() | {"scope": "client"}}, "[upstreams]\nmax_children = 4\n"
    with Server(tmp_path, upstreams=upstreams, settings=limit) as server:
        *served, refused = [said(Raw(server, OLD).call("own.who")) for _ in range(4)]
        assert "share of one account" in refused["error"]["message"]
        served.append(server.account("ada").call("own.who"))
        bob, pids = server.account("bob"), [each["pid"] for each in served]
        assert bob.fail("own.who")["limit"] == "upstreams.max_children"
        server.configure(f"{limit}idle_seconds = 0.2")
        eventually(lambda: not any(map(alive, pids)))
        assert bob.call("own.who")["pid"] not in pids
