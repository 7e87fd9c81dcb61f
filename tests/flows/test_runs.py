"""Runs that wait, fail and are killed, and their trail."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import types

from flow_support import Books, echo, note, results, step
from harness import Server, eventually
from mcp_support import Raw, official


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    settings = "[servers.front]\n[servers.back]\n[servers.reads]\nceiling = 'read'"
    with Books(tmp_path_factory.mktemp("home"), settings=settings) as server:
        yield server


def waiting(client, *plan, code="approval_required"):
    error = client.fail("flow.into", plan=plan)
    assert error["code"] == code, error
    return error


def decide(books, verb, error):
    books.operator.call(f"operator.{verb}", id=error["task_ref"])


def certificate(books, name):
    return json.loads(books.request("GET", f"/api/ctcs/{name}")[2])


def test_a_held_step_waits_and_the_run_goes_on_once_approved(books):
    plan = [
        note("first", "before 1"),
        step("del", "acme.delete_invoice", id="1"),
        note("last", "$del.result"),
    ]
    held = waiting(books, *plan)
    assert waiting(books, *plan)["run_id"] == held["run_id"]
    assert books.states(held["run_id"]) == {"first": "done", "del": "waiting", "last": "pending"}
    asked = books.call("logic.query", namespace="_runs", prolog="held_up_by(Run, last, Cause)")["results"]
    assert asked == [{"Run": held["run_id"], "Cause": "del"}]
    decide(books, "approve", held)
    books.reaches("completed", held["run_id"])
    assert results(books, *plan)["last"] == {"sent": "deleted 1"}
    assert [books.did(line) for line in ("sent before 1", "deleted 1", "sent deleted 1")] == [1, 1, 1]
    assert books.call("logic.query", namespace="_runs", prolog="held_up_by(_, last, _)")["results"] == []
    assert waiting(books, *plan)["run_id"] != held["run_id"]


def test_an_approval_step_gates_all_that_follows_and_only_its_own_run(books):
    ask = step("ask", "flow.request-approval", action="Tell them")
    granted, denied, dropped = (waiting(books, ask, note("n", text)) for text in ("yes", "no", "never"))
    decide(books, "approve", granted)
    decide(books, "deny", denied)
    assert books.call("runs.cancel", run_id=dropped["run_id"])["status"] == "cancelled"
    books.reaches("completed", granted["run_id"])
    books.reaches("failed", denied["run_id"])
    assert books.fail("runs.resume", run_id=denied["run_id"])["code"] == "approval_denied"
    assert books.fail("runs.resume", run_id=dropped["run_id"], retry=True)["code"] == "cancelled"
    assert books.call("tasks.status", task_ref=dropped["task_ref"])["status"] == "cancelled"
    assert [books.did(f"sent {text}") for text in ("yes", "no", "never")] == [1, 0, 0]


def test_a_flow_waits_for_a_skill_that_waits(books):
    inner = [note("n", "inner $input.id"), step("del", "acme.delete_invoice", id="$input.id")]
    books.call("flow.into", plan=inner, validate_only=True, save_as_skill=True, name="purge")
    held = waiting(books, step("s", "skills.purge", id="7"), echo("e", "$s.result"))
    decide(books, "approve", held)
    books.reaches("completed", held["run_id"])
    assert books.call("runs.get", run_id=held["run_id"])["execution_result"]["results"]["e"] == {
        "echo": "deleted 7"
    }
    assert books.did("sent inner 7") == books.did("deleted 7") == 1


def test_a_run_waits_for_feedback(books):
    ask = step("ask", "flow.request-feedback", missing_fields=["to"], current_data={"about": "rent"})
    run_id = waiting(books, ask, note("n", "$ask.result.about to $ask.result.to"), code="input_required")[
        "run_id"
    ]
    assert "with to" in books.fail("runs.resume", run_id=run_id, results={"ask": {}})["message"]
    assert "No step 'n'" in books.fail("runs.resume", run_id=run_id, results={"n": {}})["message"]
    books.call("runs.resume", run_id=run_id, results={"ask": {"to": "Ann"}})
    assert books.did("sent rent to Ann") == 1


def test_a_failed_run_is_retried_from_the_failed_step_under_its_own_limits(books):
    status, reply = books.send(
        "flow.into", plan=[note("n", "once"), step("f", "acme.get_flaky", needs="mended")]
    )
    assert (status, reply["execution_error"]["completed_steps"]) == (
        502,
        ["n"],
    ) and "execution_result" not in reply
    books.release("mended")
    assert books.fail("runs.resume", run_id=reply["run_id"])["step"] == "f"
    assert books.call("runs.resume", run_id=reply["run_id"], retry=True)["execution_result"]["results"][
        "n"
    ] == {"sent": "once"}
    assert books.did("sent once") == 1


def test_cancelling_a_run_says_which_write_may_have_happened(books):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(books.fail, "flow.into", plan=[note("n", "slowly", wait_for="no"), echo("e")])
        eventually(lambda: books.did("sent slowly"))
        [run] = books.call("runs.list", status="running")["runs"]
        books.call("runs.cancel", run_id=run["run_id"])
        assert running.result()["code"] == "cancelled"
    assert books.states(run["run_id"]) == {"n": "unknown", "e": "pending"}


def test_a_run_is_certified_and_chained_to_its_plan(books):
    plan = [echo("e", [1, "$input.n"]), step("c", "data.count", payload="$e.result.echo")]
    planned = books.call("flow.into", plan=plan, validate_only=True)
    assert (planned["needed"], planned["effect"], planned["ctc"]["assurance"]) == (["n"], "read", "planned")
    ran = books.call("discovery.perform", skill_handle=planned["skill_handle"], inputs={"n": 2})["result"]
    before, after = certificate(books, planned["ctc"]["id"]), certificate(books, ran["ctc"]["id"])
    assert (
        after["parents"] == [before["id"]]
        and after["claims"]["plan_sha256"] == before["claims"]["plan_sha256"]
    )
    trail = books.call("runs.get", run_id=ran["run_id"])["steps"]
    assert [s["execution_id"] for s in after["claims"]["steps"]] == [s["execution_id"] for s in trail]
    alone = books.call("data.count", payload={"echo": [1, 2]}, path=["echo"])["_dg"]["deterministic_receipt"][
        "fingerprint"
    ]
    assert after["claims"]["steps"][1]["receipt"] == alone
    books.command("verify", ran["ctc"]["id"])


def test_accounts_and_named_servers_see_only_their_own_runs(books):
    front, back, plain = (
        books.account("walled", prefix) for prefix in ("/servers/front", "/servers/back", "")
    )
    run_id = front.call("flow.into", plan=[echo("e")])["run_id"]
    for stranger in (back, books.account("other")):
        for tool in ("runs.get", "runs.resume", "runs.cancel"):
            assert stranger.fail(tool, run_id=run_id)["code"] == "unknown_run"
        assert stranger.call("runs.list")["runs"] == []
    for client, seen in ((front, [{"R": run_id}]), (plain, [{"R": run_id}]), (back, [])):
        for namespace in ("_runs", "_runs:front"):
            assert (
                client.call("logic.query", namespace=namespace, prolog="run(R, completed)")["results"] == seen
            )
    assert front.fail("logic.assert", namespace="_runs", prolog="run(a, b).")["code"] == "forbidden"
    reader = books.account("walled", "/servers/reads")
    assert reader.fail("flow.into", plan=[echo("e"), note("n", "x")])["code"] == "policy_denied"


def test_runs_survive_a_kill_without_repeating_a_step(tmp_path):
    head = [
        step("rows", "acme.list_rows", count=3000),
        step("top", "frame.sort", payload="$rows.result", by=["id"]),
    ]
    reading = [
        *head,
        note("n", "first"),
        echo("e", "$top.result.count", log="reading", wait_for="go"),
        note("m", "got $e.result.echo"),
    ]
    writing = [echo("e", log="looked"), note("w", "risky", wait_for="go"), echo("after", "$w.result.sent")]
    with Books(tmp_path) as books, ThreadPoolExecutor() as pool:
        thrifty = books.account("thrifty", credits=1000)
        counting = [step("c", "data.count", payload=[1]), note("w", "paid $c.result.count", wait_for="go")]
        pool.submit(thrifty.send, "flow.into", plan=counting)
        held = waiting(books, step("del", "acme.delete_invoice", id="9"), note("n", "after 9"))
        for plan in (reading, writing):
            pool.submit(books.send, "flow.into", plan=plan)
        eventually(lambda: books.did("reading") and books.did("sent risky") and books.did("sent paid 1"))
        books.stop(kill=True)
        books.release("go")
        books.start()
        eventually(lambda: books.did("sent got 3000"))
        assert results(books, *reading)["m"] == {"sent": "got 3000"}
        error = books.fail("flow.into", plan=writing)
        assert (error["step"], error["outcome"]) == ("w", "unknown")
        assert books.fail("runs.resume", run_id=error["run_id"], retry=True)["outcome"] == "unknown"
        assert books.states(error["run_id"]) == {"e": "done", "w": "unknown", "after": "blocked"}
        ended = books.call("runs.resume", run_id=error["run_id"], results={"w": {"sent": "risky"}})
        assert ended["execution_result"]["results"]["after"] == {"echo": "risky"}
        decide(books, "approve", held)
        books.reaches("completed", held["run_id"])
        once = ("sent first", "sent got 3000", "looked", "sent risky", "deleted 9", "sent after 9")
        assert [books.did(line) for line in once] == [1] * 6
        # The thrifty account's run goes on in its own time, and holds credits while it does.
        eventually(lambda: thrifty.call("runs.list", status="failed")["total"])
        paid = "SELECT balance + spent FROM accounts WHERE name = 'thrifty'"
        eventually(lambda: books.stored(paid) == [(1000,)])

        books.configure("[runs]\nmost_kept = 1")
        assert books.restart().call("runs.list")["total"] == 1


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_feedback_is_elicited_from_an_mcp_client(books, mode):
    async def elicit(context, params):
        return types.ElicitResult(action="accept", content={"to": mode})

    plan = [
        note("w", f"asking {mode}"),
        step("ask", "flow.request-feedback", missing_fields=["to"]),
        note("n", "for $ask.result.to"),
    ]
    async with official(books, "http", mode, elicitation_callback=elicit) as client:
        reply = await client.call_tool(
            "discovery_perform", {"tool_name": "flow.into", "args": {"plan": plan}}
        )
    assert not reply.is_error and books.did(f"sent asking {mode}") == books.did(f"sent for {mode}") == 1


def test_a_run_that_waited_goes_on_in_its_clients_own_session(tmp_path):
    ask = step("ask", "flow.request-approval", action="Go on")
    plan = [step("a", "acme.get_process"), ask, step("b", "acme.get_process")]
    with Books(tmp_path, scope="client") as books:
        Raw(books, "2025-11-25").call("flow.into", plan=plan)
        [task], [run] = books.call("tasks.list")["tasks"], books.call("runs.list")["runs"]
        decide(books, "approve", task)
        books.reaches("completed", run["run_id"])
        found = books.call("runs.get", run_id=run["run_id"])["execution_result"]["results"]
        assert found["a"] == found["b"] != results(books, plan[0])["a"]


async def test_a_run_of_a_client_with_roots_is_resumed_only_by_such_a_client(tmp_path):
    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=tmp_path.as_uri())])

    async def rooted(tool, **args):
        async with official(books, "http", "auto", list_roots_callback=roots) as client:
            await client.call_tool("discovery_perform", {"tool_name": tool, "args": args})

    plan = [step("f", "acme.get_flaky", needs="mended"), note("n", "rooted")]
    with Books(tmp_path) as books:
        await rooted("flow.into", plan=plan)
        [run] = books.restart().call("runs.list")["runs"]
        books.release("mended")
        assert "roots" in books.fail("runs.resume", run_id=run["run_id"], retry=True)["message"]
        assert not books.did("sent rooted")
        await rooted("runs.resume", run_id=run["run_id"], retry=True)
        assert books.did("sent rooted") == 1


def test_a_run_waits_for_an_upstream_that_is_still_starting_after_a_restart(tmp_path):
    books, gate = Books(tmp_path, settings="[upstreams]\nfirst_try_seconds = 0.2"), tmp_path / "gate"
    sources = json.loads((tmp_path / "mcp.json").read_text())
    gated = ["-c", 'until [ -e "$0" ]; do sleep 0.05; done; exec "$@"', str(gate), sys.executable]
    sources["mcpServers"]["acme"] |= {"command": "sh", "args": gated + sources["mcpServers"]["acme"]["args"]}
    (tmp_path / "mcp.json").write_text(json.dumps(sources))
    gate.touch()
    with books:
        held = waiting(
            books, note("a", "early"), step("ask", "flow.request-approval", action="Go"), note("b", "late")
        )
        books.stop()
        gate.unlink()
        Server.start(books)
        decide(books, "approve", held)
        assert books.fail("runs.resume", run_id=held["run_id"])["faults"][0]["step"] == "b"
        gate.touch()
        books.reaches("completed", held["run_id"])
        assert books.did("sent early") == books.did("sent late") == 1


def test_a_reply_of_many_steps_is_bounded_with_or_without_its_repeated_list(books):
    plan = [echo(f"e{n}", "x" * 2000) for n in range(60)]
    for repeated in (True, False):
        assert 40_000 < len(json.dumps(books.call("flow.into", plan=plan, step_outputs=repeated))) < 65_000


def test_a_retry_is_not_advised_for_a_binding_that_leads_nowhere(books):
    assert (
        "mended plan" in books.fail("flow.into", plan=[echo("a"), echo("b", "$a.result.nothing")])["message"]
    )
