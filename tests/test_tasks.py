from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Shop, eventually


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("home")) as server:
        yield server


def test_a_slow_call_is_promoted_and_runs_once(shop):
    call = {"tool_name": "shop.send_email", "args": {"to": "slow", "seconds": 60}, "timeout": 0.05}
    first, again = shop.call("discovery.perform", **call), shop.call("discovery.perform", **call)
    assert first["status"] == again["status"] == "background"
    assert first["_dg"]["task_ref"] == again["_dg"]["task_ref"] == first["task_ref"]
    assert again["_dg"]["credits"]["charged"] == 0
    assert shop.fail("tasks.result", task_ref=first["task_ref"])["code"] == "conflict"

    shop.release("slow")
    done = shop.call("tasks.wait", task_ref=first["task_ref"])
    assert (done["status"], done["result"], done["_dg"]["credits"]["charged"]) == (
        "completed",
        {"text": "sent slow"},
        3,
    )
    assert shop.call("tasks.result", task_ref=first["task_ref"])["text"] == "sent slow"
    assert shop.did("sending slow") == 1


def test_repeats_join_a_task_until_its_result_is_collected(shop):
    args = {"to": "twice", "seconds": 0.3}
    ref = shop.call("shop.send_email", **args, timeout=0.02)["task_ref"]
    eventually(lambda: shop.call("tasks.status", task_ref=ref)["completed"])
    envelope = shop.call("shop.send_email", **args)["_dg"]
    assert (envelope["task_ref"], envelope["as_of"]) == (
        ref,
        shop.call("tasks.status", task_ref=ref)["updated_at"],
    )
    assert shop.did("sent twice") == 1
    assert "task_ref" not in shop.call("shop.send_email", **args)["_dg"]
    assert shop.did("sent twice") == 2


def test_a_task_can_be_cancelled_by_its_account_alone(shop):
    ref = shop.call("shop.send_email", to="stop", seconds=60, timeout=0.02)["task_ref"]
    other = shop.account("other")
    for tool in ("tasks.status", "tasks.wait", "tasks.result", "tasks.cancel"):
        assert other.fail(tool, task_ref=ref)["code"] == "unknown_task"
    assert other.call("tasks.list")["tasks"] == []
    assert [task["task_ref"] for task in shop.call("tasks.list", status="working")["tasks"]] == [ref]
    assert shop.call("tasks.cancel", task_ref=ref)["status"] == "cancelled"
    assert shop.fail("tasks.result", task_ref=ref)["outcome"] == "unknown"


def test_an_idempotency_key_names_one_call(shop):
    args = {"to": "keyed", "seconds": 0.2, "idempotency_key": "k1"}
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: shop.call("shop.send_email", **args), range(8)))
    assert {reply["text"] for reply in replies} == {"sent keyed"}
    assert sum(reply["_dg"]["credits"]["charged"] for reply in replies) == 3
    assert shop.did("sending keyed") == 1
    assert shop.fail("shop.send_email", to="else", idempotency_key="k1")["code"] == "conflict"
    assert (
        shop.account("other").call("shop.send_email", to="else", idempotency_key="k1")["text"] == "sent else"
    )


def test_the_operators_call_is_not_collected_by_another_token_of_its_account(shop):
    args = {"admin": True, "idempotency_key": "mint"}
    task = shop.operator.call("operator.token", **args)["_dg"]["task_ref"]
    assert shop.fail("operator.token", **args)["code"] == "policy_denied"
    assert shop.fail("tasks.result", task_ref=task)["code"] == "unknown_task"


def test_a_key_is_free_again_if_its_call_was_refused(shop):
    poor = shop.account("poor", credits=0)
    assert poor.fail("shop.send_email", to="later", idempotency_key="k")["code"] == "insufficient_credits"
    shop.account("poor", credits=3)
    assert poor.call("shop.send_email", to="later", idempotency_key="k")["text"] == "sent later"


def test_a_large_result_is_still_reachable_after_a_restart(shop):
    ref = shop.call("shop.list_deals", timeout=0.001)["task_ref"]
    eventually(lambda: shop.call("tasks.status", task_ref=ref)["completed"])
    shop.restart()
    shape = shop.call("tasks.result", task_ref=ref)
    assert shop.call("data.count", cache_ref=shape["cache_ref"])["count"] == 4812


@pytest.mark.parametrize("kill", [False, True])
def test_an_interrupted_task_says_so_and_is_not_resent(shop, kill):
    args = {"to": f"cut{kill}", "seconds": 60, "timeout": 0.02, "idempotency_key": f"cut{kill}"}
    ref = shop.call("shop.send_email", **args)["task_ref"]
    eventually(lambda: shop.did(f"sending cut{kill}"))
    shop.restart(kill)
    assert shop.call("tasks.status", task_ref=ref)["status"] == "interrupted"
    assert shop.fail("shop.send_email", **args)["outcome"] == "unknown"
    assert shop.did(f"sending cut{kill}") == 1
