import json
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from websockets.sync.client import connect

import postgres
from harness import Client, Shop, eventually


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    url = postgres.common().database()
    both = [Shop(tmp_path_factory.mktemp("home"), store=url) for _ in range(2)]
    both[1].flags = both[0].flags  # The same sources, whose side effects are logged in one place.
    with ThreadPoolExecutor() as pool:
        list(pool.map(Shop.start, both))
    yield both
    for replica in both:
        replica.stop()


def test_refs_facts_and_certificates_are_shared_at_once(replicas):
    a, b = replicas
    for n in range(20):
        ref = a.call("frame.sort", payload=[{"n": n}, {"n": -1}], by=["n"])["_dg"]["cache_ref"]
        assert b.call("data.aggregate", cache_ref=ref, field="n", op="max")["value"] == n
        b.call("logic.assert", prolog=f"seen({n}).")
        counted = a.call("logic.query", prolog="aggregate_all(count, seen(_), N)")
        assert counted["results"] == [{"N": n + 1}]
    b.command("verify", counted["_dg"]["ctc"]["id"])
    deals = a.call("shop.list_deals")["cache_ref"]
    assert b.call("data.count", cache_ref=deals)["count"] == 4812


def test_a_placeholder_is_the_same_everywhere(replicas):
    rows = [{"card": "4111 1111 1111 1111"}]
    first, second = (
        each.call("frame.select", payload=rows, columns=["card"])["records"] for each in replicas
    )
    assert first == second != rows


def test_a_saved_skill_is_a_tool_everywhere(replicas):
    a, b = replicas
    plan = [{"id": "s", "tool": "data.count", "args": {"payload": [1, 2]}}]
    a.call("flow.into", plan=plan, save_as_skill=True, name="pair")
    assert b.call("skills.pair")["count"] == 2
    # These writes send no notification, like those whose notification is still on its way.
    renew = "UPDATE skills SET id = ?, body = convert_to(replace(convert_from(body, 'UTF8'), id, ?), 'UTF8')"
    a.stored(renew, *["skill_replaced"] * 2)
    assert b.call("skills.pair")["count"] == 2
    rename = "body = convert_to(replace(convert_from(body, 'UTF8'), 'pair', 'two'), 'UTF8')"
    a.stored(f"UPDATE skills SET version = 2, name = 'two', {rename}")
    assert b.call("flow.into", plan=[{"tool": "skills.two"}])["status"] == "completed"


def test_a_budget_is_not_overspent(replicas):
    token = replicas[0].account("ann", credits=100).token
    clients = [Client(replica, token) for replica in replicas] * 40
    with ThreadPoolExecutor(16) as pool:
        statuses = list(pool.map(lambda client: client.send("shop.get_order", id="1")[0], clients))
    assert sorted(statuses) == [200] * 33 + [402] * 47
    assert replicas[1].stored("SELECT balance, spent FROM accounts WHERE name = 'ann'") == [(1, 99)]


def test_credits_that_one_gave_back_pay_for_a_flow_on_the_other(replicas):
    here = replicas[0].account("eve", credits=20)
    there, plan = Client(replicas[1], here.token), [{"tool": "math.describe", "args": {"data": "$input.x"}}]
    flow = {"plan": plan, "input_data": {"x": [1]}}
    lease = here.call("lease.open", plan=plan, budget=18)["lease_id"]
    assert there.fail("flow.into", **flow)["code"] == "insufficient_credits"
    here.call("lease.close", lease_id=lease)
    assert there.call("flow.into", **flow)["status"] == "completed"


def test_a_call_held_on_one_is_approved_on_the_other_and_runs_once(replicas):
    a, b = replicas
    task = a.fail("shop.delete_order", id="7")["task_ref"]
    assert b.fail("shop.delete_order", id="7")["task_ref"] == task
    b.operator.call("operator.approve", id=task)
    assert "deleted 7" in json.dumps(a.call("tasks.wait", task_ref=task))
    assert a.did("deleted 7") == 1


def test_a_run_is_stopped_from_the_other(replicas):
    a, b = replicas
    plan = [{"tool": "shop.send_email", "args": {"to": "stopped", "seconds": 600}}]
    task = a.call("flow.into", plan=plan, timeout=0.1)["task_ref"]
    eventually(lambda: a.did("sending stopped"))
    b.call("runs.cancel", run_id=b.call("runs.list")["runs"][0]["run_id"])
    assert b.call("tasks.wait", task_ref=task)["error"]["code"] == "cancelled"


def test_a_named_call_runs_once(replicas):
    a, b = replicas
    mail = {"to": "named", "idempotency_key": "k"}
    a.call("shop.send_email", **mail)
    assert b.call("shop.send_email", **mail)["_dg"]["replayed"]
    slow = {"to": "promoted", "seconds": 0.5, "timeout": 0.1}
    assert (
        a.call("shop.send_email", **slow)["task_ref"] == b.call("shop.send_email", **slow)["_dg"]["task_ref"]
    )
    assert a.did("sent named") == 1


def test_events_and_revocations_reach_the_other(replicas):
    a, b = replicas
    bob = a.account("bob")
    options = {"subprotocols": ["datagrout-jsonrpc.v1"], "additional_headers": bob.headers}
    with connect(f"ws://127.0.0.1:{b.port}/ws", **options) as socket:
        socket.send(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "subscribe", "params": {"topic": "cells"}})
        )
        socket.recv(10)

        def heard():
            bob.call("logic.assert", prolog="a.", namespace="far")
            try:
                return "far" in socket.recv(0.2)
            except TimeoutError:
                return False

        eventually(heard)
    a.operator.call("operator.revoke", account="bob")
    eventually(lambda: Client(b, bob.token).send("logic.worlds")[0] == 401)


def test_a_command_that_writes_to_the_store_tells_the_replicas(replicas):
    url = (replicas[0].home / "store").read_text()
    with psycopg.connect(url, autocommit=True) as listener:
        listener.execute('LISTEN "horncell public"')
        replicas[0].command("token", "--store", url, "--account", "dan", "--credits", 5)
        assert any('"accounts"' in heard.payload for heard in listener.notifies(timeout=20))


def test_what_a_dead_replica_held_is_given_back(replicas):
    a, b = replicas
    cat = a.account("cat", credits=10)
    task = cat.call("shop.send_email", to="slow", seconds=60, timeout=0.1)["task_ref"]
    eventually(lambda: a.did("sending slow"))
    a.call("flow.into", plan=[{"tool": "shop.send_email", "args": {"to": "run", "seconds": 60}}], timeout=0.1)
    eventually(lambda: a.did("sending run"))
    a.stop(kill=True)
    assert Client(b, cat.token).call("tasks.wait", task_ref=task)["status"] == "interrupted"
    eventually(lambda: b.stored("SELECT balance FROM accounts WHERE name = 'cat'") == [(10,)])
    eventually(lambda: b.call("runs.list")["runs"][0]["status"] == "failed")
    assert a.did("sending slow") == a.did("sending run") == 1
