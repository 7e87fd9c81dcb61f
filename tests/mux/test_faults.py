"""Upstreams that are broken, slow, noisy or gone, and gateways that are killed."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness import Server, eventually
from mcp_support import Raw
from upstreams.puppet import Site, child

SETTINGS = "[upstreams]\nfirst_try_seconds = 1\nmax_message_bytes = 1000000\nlist_seconds = 0.5\n"
SECRET = "sk-0123456789abcdef"


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def shell(script, **entry):
    return {"command": "sh", "args": ["-c", script], **entry}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def site(home):
    with Site(log=str(home / "site.log")) as it, Site() as other:
        it.options["moved"] = f"{other.url}/mcp"
        it.other = other
        yield it


@pytest.fixture(scope="module")
def port():
    """Where nothing listens at first."""
    with Site() as site:
        return site.server_port


@pytest.fixture(scope="module")
def server(home, site, port):
    upstreams = {
        "good": child(log=str(home / "child.log")) | {"env": {"API_KEY": SECRET, "STAGE": "production"}},
        "site": {"url": f"{site.url}/mcp", "headers": {"Authorization": f"Bearer {SECRET}"}},
        "missing": {"command": "no-such-command"},
        "dying": shell(
            f"echo started >> {home}/starts; echo bad key $KEY >&2; exit 3", env={"KEY": "${MY_KEY}"}
        ),
        "mute": shell("exec sleep 100"),
        "later": {"url": f"http://user:{SECRET}@127.0.0.1:{port}/mcp?key={SECRET}"},
        "elsewhere": {"url": f"{site.url}/moved"},
        "not_mcp": {"url": f"{site.url}/page"},
        "slow_new": child(era="modern", delay=2.5),
        "touchy": child(probe="die"),
        "deaf": child(probe="ignore"),
    }
    with Server(home, upstreams=upstreams, settings=SETTINGS, env={"MY_KEY": SECRET}) as it:
        it.call("good.who"), it.call("site.who")
        yield it


def problems(server):
    return server.call("discovery.summary").get("problems", {})


def test_each_problem_is_named_and_no_secret(server):
    eventually(lambda: "status 3" in problems(server)["dying"])
    eventually(lambda: all("still starting" not in problems(server)[name] for name in ("later", "not_mcp")))
    found = problems(server)
    assert "'no-such-command' was not found" in found["missing"]
    assert "bad key ***" in found["dying"]
    assert "still starting" in found["mute"]
    assert "cannot be reached" in found["later"]
    assert "HTTP 405" in found["not_mcp"]
    assert "was not found" in server.fail("missing.anything")["message"]
    assert SECRET not in json.dumps([found, server.operator.call("upstream.list")]) + server.log


def test_a_redirect_to_another_origin_is_not_followed(server, site):
    eventually(lambda: site.other.url in problems(server)["elsewhere"])
    assert site.other.requests == []


@pytest.mark.parametrize("name", ["slow_new", "touchy", "deaf"])
def test_the_era_is_found_whatever_the_child_makes_of_the_probe(server, name):
    assert server.call(f"{name}.who")["era"] == ("modern" if name == "slow_new" else "legacy")
    assert name not in problems(server)


def test_a_child_that_keeps_dying_is_restarted_ever_more_slowly(server, home):
    eventually(lambda: len((home / "starts").read_text().split()) > 2)
    lived = time.time() - psutil.Process(server.process.pid).create_time()
    assert len((home / "starts").read_text().split()) < 12 + lived / 4


def test_an_upstream_that_comes_up_later_joins_and_survives_a_restart(server, port):
    for _ in range(2):
        with Site(port):
            eventually(lambda: server.send("later.who")[0] == 200, 40)
            assert "later" not in problems(server)
        error = eventually(lambda: (e := server.fail("later.echo", text="a"))["outcome"] == "not_run" and e)
        assert "cannot be reached" in error["message"]


@pytest.mark.parametrize("status", [404, 400])
def test_a_lost_session_is_reopened_for_all_the_calls_that_met_it(server, site, status):
    before = server.call("site.who")["session"]
    site.options["forgotten"] = status
    site.sessions.clear()
    with ThreadPoolExecutor(8) as pool:
        [after] = set(pool.map(lambda _: server.call("site.who")["session"], range(8)))
    assert after != before


@pytest.mark.parametrize(("name", "log"), [("good", "child.log"), ("site", "site.log")])
def test_only_a_read_is_sent_again_when_its_outcome_is_unknown(server, home, name, log):
    error = server.fail(f"{name}.crash", words=f"out of memory, key {SECRET}")
    assert error["outcome"] == "unknown" and "may or may not have run" in error["message"]
    assert name == "site" or "out of memory, key ***" in error["message"]
    server.call(f"{name}.echo", text="back")
    server.fail(f"{name}.get_crash")
    done = (home / log).read_text().split()
    assert (done.count("crash"), done.count("get_crash")) == (1, 2)
    assert server.call(f"{name}.echo", text="back")["text"] == "back"


@pytest.mark.parametrize("name", ["good", "site"])
def test_a_message_without_end_is_cut_off(server, name):
    assert server.fail(f"{name}.flood")["limit"] == "upstreams.max_message_bytes"
    assert len(server.call(f"{name}.echo", text="x" * 900_000, head=False)["text"]) == 900_000


@pytest.mark.parametrize("name", ["good", "site"])
def test_errors_that_quote_credentials_lose_them(server, name):
    error = server.fail(f"{name}.fail", error={"code": 1, "message": f"bad {SECRET}", "data": [SECRET]})
    assert error["rpc"] == {"code": 1, "message": "bad ***", "data": ["***"]}
    result = {"content": [{"type": "text", "text": f"bad {SECRET} in production"}], "isError": True}
    assert "bad *** in production" in server.fail(f"{name}.say", result=result)["message"]


@pytest.mark.parametrize("name", ["good", "site"])
def test_a_result_loses_the_upstreams_key_and_nothing_else(server, name):
    def said(text):
        return server.call(f"{name}.say", result={"content": [], "structuredContent": {"words": [text]}})

    echoed, plain = said(f"key={SECRET} in production"), said("production")
    assert echoed["words"] == ["key=[hidden:credential] in production"]
    assert "credential" in str(echoed["_dg"]["degraded"])
    assert (plain["words"], "degraded" in plain["_dg"]) == (["production"], False)
    assert "would be lost" in server.fail("good.say", result={"content": echoed["words"]})["message"]
    assert SECRET not in json.dumps(server.call(f"{name}.who", env=["API_KEY", "MY_KEY"]))


def test_a_stuck_upstream_does_not_hold_up_a_list(server):
    def listed():
        return [prompt["name"] for prompt in Raw(server).ask("prompts/list")["result"]["prompts"]]

    stuck = psutil.Process(server.call("touchy.who")["pid"])
    stuck.suspend()
    try:
        names = eventually(lambda: "good_greet" in (found := listed()) and found)
    finally:
        stuck.resume()
    assert "touchy_greet" not in names


def test_a_dead_childs_own_children_end_too(server):
    grandchild = server.call("deaf.spawn")["pid"]
    server.fail("deaf.crash")
    eventually(lambda: not alive(grandchild))


@pytest.mark.parametrize("kill", [False, True])
def test_nothing_outlives_the_gateway(tmp_path, kill):
    upstreams = {"stubborn": child(stubborn=True), "babbling": shell("yes >&2 & exec yes '{}'")}
    server = Server(tmp_path, upstreams=upstreams, settings=SETTINGS).start()
    try:
        eventually(lambda: server.send("stubborn.spawn")[0] == 200)
        family = psutil.Process(server.process.pid).children(recursive=True)
    finally:
        server.stop(kill)
    assert len(family) >= 6
    eventually(lambda: not any(alive(member.pid) for member in family))
