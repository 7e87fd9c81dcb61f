"""Turns through a real server, with an MCP upstream and a scripted model."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import Server
from horncell.example import deals
from horncell.flows.report import digest
from scripted import Fault, Scripted
from transport_support import socket_of

DEALS = list(deals())
SLANG = "How much dough did we rake in from deals, region-wise?"
BY_REGION = {"table": "crm.list_deals", "where": [], "group_by": ["Region"], "sort": None, "limit": 0} | {
    "measures": [{"agg": "sum", "column": "Amount"}]
}
NO_QUERY = {"workflows": []}


def totals(key, **wanted):
    found = Counter()
    for deal in DEALS:
        if wanted.items() <= deal.items():
            found[deal[key]] += deal["Amount"]
    return dict(found)


def pairs(reply):
    assert reply["status"] == "answered", reply["reason"]
    return dict(sorted(row.values(), key=lambda value: isinstance(value, int)) for row in reply["records"])


def do(action, **args):
    return {"action": action, "args": args}


def say(text):
    return do("answer", text=text)


@pytest.fixture(scope="module")
def model():
    with Scripted() as model:
        yield model


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    home = tmp_path_factory.mktemp("turns")
    (home / "staff.csv").write_text("name,team,salary\nAnn,Red,100\nBo,Blue,250\nCy,Red,40\n")
    (home / "writes.log").touch()
    crm = [str(Path(__file__).parent / "upstreams" / "crm.py"), str(home / "writes.log")]
    upstreams = {"crm": {"command": sys.executable, "args": crm}}
    with Server(home, "--data", home / "staff.csv", upstreams=upstreams, env=model.env) as server:
        yield server


@pytest.fixture
def ask(server, model):
    def ask(goal, *answers, **options):
        model.script(*answers)
        (server.home / "writes.log").write_text("")
        reply = server.call("agents.orchestrate", goal=goal, **options)
        assert reply["model_calls"] <= len(model.requests)
        return reply

    return ask


def writes(server):
    return (server.home / "writes.log").read_text().splitlines()


def test_a_conversation_over_an_upstream_needs_no_model(server, ask, model):
    reply = ask("What is the total amount of deals by stage?")
    assert pairs(reply) == totals("StageName")
    assert (reply["tier"], model.requests) == ("grammar", [])
    certificate = server.call("ctc.get", id=reply["ctc"]["id"])["certificate"]
    assert certificate["claims"]["plan_sha256"] == digest(reply["plan"])
    again = server.call("flow.into", plan=reply["plan"], lean=True)["execution_result"]["results"]
    assert [each["records"] for each in again.values()] == [reply["records"]]
    narrowed = ask("now only EMEA", session_handle=reply["session_handle"])
    assert pairs(narrowed) == totals("StageName", Region="EMEA")
    assert server.call("agents.trail", turn_id=narrowed["turn_id"])["follows"] == reply["turn_id"]
    assert server.account("other").fail("agents.trail", turn_id=reply["turn_id"])["code"] == "not_found"


@pytest.mark.parametrize("things", ["parcels", "crates", "pallets", "barrels", "sacks"])
def test_pages_are_followed_to_the_end(ask, things):
    [row] = ask(f"What is the total size of the {things}?")["records"]
    assert list(row.values()) == [sum(range(242))]


def test_partial_data_is_no_answer(ask):
    reply = ask("How many drums are there?", say("There are 5 drums."), say("5"), say("5"))
    assert (reply["status"], reply["answer"], reply["records"]) == ("failed", "", [])


def test_a_named_tool_and_a_plan(server, ask):
    assert ask('run crm.get_stock with {"article": "nut"}')["records"] == [{"article": "nut", "units": 75}]
    planned = ask('Get the stock of the article "bolt"')
    assert (planned["tier"], planned["records"][0]["units"]) == ("plan", 340)
    assert ask('Create a note "costs $5"', confirm=True)["tier"] == "plan"
    assert writes(server) == ["noted costs $5"]


def test_unread_wording_costs_two_calls_and_no_rows(ask, model):
    emea = totals("Region")["EMEA"]
    reply = ask(SLANG, {"workflows": [BY_REGION]}, {"answer": f"EMEA brought in ${emea / 1e6:.1f}M."})
    assert (pairs(reply), reply["tier"], reply["model_calls"]) == (totals("Region"), "compiled", 2)
    assert reply["answer"].startswith("EMEA brought in") and reply["answer"].endswith(reply["reading"])
    assert model.sent_bytes <= 8000
    assert not any(DEALS[0]["Id"] in request.text for request in model.requests)
    narrowed = ask("now only EMEA", session_handle=reply["session_handle"])
    assert (pairs(narrowed), narrowed["model_calls"]) == ({"EMEA": emea}, 0)


def test_a_workflow_is_repaired_from_its_errors_and_a_false_breakout_dropped(ask, model):
    won = BY_REGION | {"where": [{"column": "StageName", "op": "eq", "value": "Closed Won"}]}
    summed_text = won | {"measures": [{"agg": "sum", "column": "Name"}]}
    lie = {"answer": "EMEA brought in $9.9M."}
    workflows = ({"workflows": [each]} for each in (summed_text, BY_REGION, won))
    reply = ask(SLANG.replace("deals", "Closed Won deals"), *workflows, lie, lie, lie)
    assert pairs(reply) == totals("Region", StageName="Closed Won")
    assert "9.9" not in reply["answer"]
    assert "Name" in model.requests[1].text.partition("Refused")[2]
    assert 'says "Closed Won"' in model.requests[2].text


def test_no_tier_answers_with_a_filter_that_nobody_asked_for(ask, model):
    amer = totals("Region", StageName="Proposal")["AMER"]
    test = {"op": "eq", "value": "Proposal"}
    narrowed = {"workflows": [BY_REGION | {"where": [test | {"column": "StageName"}]}]}
    sums = {"by": ["Region"], "agg": [{"field": "Amount", "op": "sum"}]}
    filtered = do("frame.filter", payload="$d1.result", where=[test | {"field": "StageName"}])
    steps = filtered, do("frame.group", payload="$s2.result", **sums)
    reply = ask(SLANG, narrowed, NO_QUERY, *steps, *[say(f"In Proposal, AMER has {amer:,}.")] * 4)
    assert reply["status"] == "failed"
    assert "does not say Proposal" in model.requests[1].text
    assert "does not say Proposal" in model.requests[5].text


def test_the_loop_repairs_an_argument_and_leaves_a_trail(server, ask, model):
    script = do("crm.get_stock", article="bolts"), {"args": {"article": "bolt"}}, say("We hold 340 units.")
    reply = ask("how's our bolt stock looking", *script)
    assert (reply["answer"], reply["tier"], reply["model_calls"]) == ("We hold 340 units.", "loop", 3)
    assert "There is no 'bolts'" in model.requests[1].text
    trail = server.call("agents.trail", turn_id=reply["turn_id"])
    assert trail["calls"][-1]["bound"] == [{"path": ["article"], "from": "goal", "text": "bolt"}]
    assert [figure["binding"] for figure in trail["answer"]["figures"]] == ["$s1.result.units"]
    assert {"call.repaired", "gate.passed", "turn.answered"} <= {each["event"] for each in trail["events"]}


PREVIEW = sum(deal["Amount"] for deal in DEALS[:3])
CHEATS = {
    "invents": [],
    "totals rows that it pastes": [
        do("frame.group", payload=DEALS[:3], agg=[{"field": "Amount", "op": "sum"}])
    ],
    "totals the first rows": [
        do("frame.sort", payload="$d1.result", by="Id", limit=3),
        do("frame.group", payload="$s2.result", agg=[{"field": "Amount", "op": "sum"}]),
    ],
    "has a tool repeat its figure": [do("frame.select", payload="$d1.result", add={"total": str(PREVIEW)})],
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_made_up_total_is_never_answered(ask, cheat):
    reply = ask(SLANG, NO_QUERY, *CHEATS[cheat], *[say(f"The total is {PREVIEW:,}.")] * 4)
    assert reply["status"] == "failed"
    assert "gate refused" in reply["reason"]
    assert not any(
        str(PREVIEW) in str(reply[key]).replace(",", "") for key in ("answer", "records", "reason")
    )


def test_an_inverted_relation_is_retried_with_the_fact(server, ask, model):
    server.call("logic.assert", namespace="trade", prolog="relation(acme, supplies, bolt). owns(bolt, cog).")
    goal, inverted = "Remark on how acme and bolt get along", say("Acme is supplied by Bolt.")
    reply = ask(goal, inverted, say("Acme supplies Bolt."), namespace="trade")
    assert reply["answer"] == "Acme supplies Bolt."
    assert "The fact is: acme supplies bolt." in model.requests[1].text
    assert ask(goal, *[inverted] * 4, namespace="trade")["status"] == "failed"
    [claim] = server.call("agents.verify", answer="Bolt manages Cog.", namespace="trade")["claims"]
    assert (claim["verdict"], claim["fact"]["relation"]) == ("unsupported", "owns")
    claims = [{"subject": s, "relation": "owns", "object": "bolt"} for s in ("cog", "acme")]
    report = server.call(
        "agents.verify", claims=claims, namespace="trade", answer="It is 7.", evidence=[{"n": 7}]
    )
    assert [claim["verdict"] for claim in report["claims"]] == ["inverted", "unsupported"]
    assert [figure["verdict"] for figure in report["figures"]] == ["traced"]


def test_only_the_write_that_was_asked_for_runs(server, ask):
    note, stop = do("crm.create_note", text="hi"), do("give_up")
    assert ask("Which note would you create?", note, stop)["status"] == "failed"
    assert writes(server) == []
    reply = ask("Add a note that greets the team", note, do("crm.create_note", text="ho"), say("I added it."))
    assert (reply["status"], writes(server)) == ("answered", ["noted hi"])
    assert ask("Add a note that greets the team", *[say("I added it.")] * 4)["status"] == "failed"
    held = ask("Kindly remove deal 5 for good", do("crm.delete_deal", id=7), do("crm.delete_deal", id=5))
    assert (held["status"], writes(server)) == ("failed", [])
    server.command("approve", held["task_ref"])
    server.call("tasks.wait", task_ref=held["task_ref"])
    assert writes(server) == ["deleted 5"]


def test_a_model_that_only_chats_ends_the_turn_in_two_calls(ask):
    reply = ask(SLANG, "The total is 8,675,309.", "", "It really is.")
    assert (reply["status"], reply["model_calls"]) == ("failed", 2) and "675" not in reply["reason"]


def test_a_model_that_is_down_fails_the_turn_with_its_reason(ask):
    reply = ask(SLANG, Fault(401, "bad key"))
    assert (reply["status"], reply["tier"]) == ("failed", "compiled")
    assert "401" in reply["reason"]


def test_events_reach_the_topic_of_the_session(server, ask):
    with socket_of(server) as socket:
        socket.ask("subscribe", topic="turns.watched.*")
        reply = ask("tables.staff", session_handle="watched")
        trail = server.call("agents.trail", turn_id=reply["turn_id"])
        heard = [socket.receive()["params"] for _ in trail["events"]]
    assert {each["topic"] for each in heard} == {f"turns.watched.{reply['turn_id']}"}
    assert [{"event": each["event"], **each["data"]} for each in heard] == trail["events"]


def test_ask(server, model):
    model.script(do("crm.get_stock", article="nut"), say("We hold 75 units."))
    assert "We hold 75 units." in server.command("ask", "how's our nut stock looking").stdout
    shown = server.command("ask", "total salary by team").stdout
    assert all(cell in shown for cell in ("Blue", "250", "Red", "140", "0 model calls"))
    failed = server.command("ask", 'tables.staff {"x": 1}', "--json", check=False)
    assert (failed.returncode, json.loads(failed.stdout)["status"]) == (1, "failed")
    assert "x" in failed.stderr
