from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Shop, eventually


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("home")) as server:
        yield server


def test_an_account_is_unlimited_until_it_has_a_budget(shop):
    reply = shop.call("shop.get_order", id="1")
    assert reply["_dg"]["credits"] == {
        "charged": 3,
        "estimated": 3,
        "base": 1,
        "premium": 2,
        "llm": 0,
        "saved": 0,
    }
    assert shop.stored("SELECT charged FROM executions WHERE id = ?", reply["_dg"]["execution_id"]) == [(3,)]


def test_a_budget_runs_out_and_can_be_raised(shop):
    ann = shop.account("ann", credits=7)
    assert [ann.call("shop.get_order", id="1")["_dg"]["credits"]["remaining"] for _ in range(2)] == [4, 1]
    status, reply = ann.send("shop.send_email", to="broke")
    assert (status, reply["error"]["code"]) == (402, "insufficient_credits")
    assert (reply["_dg"]["credits"]["charged"], shop.did("sending broke")) == (0, 0)
    shop.command("token", "--account", "ann", "--credits", 3)
    assert ann.call("shop.get_order", id="1")["_dg"]["credits"]["remaining"] == 0


def test_the_premium_is_waived_for_a_result_that_is_not_delivered(shop):
    status, reply = shop.account("bob", credits=10).send("shop.get_order", id="missing")
    assert (status, reply["error"]["code"]) == (502, "upstream_error")
    assert "no such order" in reply["error"]["message"]
    wanted = {"charged": 1, "premium": 0, "saved": 2, "remaining": 9, "waived_undelivered": True}
    assert reply["_dg"]["credits"].items() >= wanted.items()


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("shop.send_email", {"to": "guess", "estimate_only": True}),
        ("discovery.perform", {"tool": "shop.send_email", "args": {"to": "guess"}, "estimate_only": True}),
        ("discovery.perform", {"tool": "shop.send_email", "args": {"to": "guess", "estimate_only": True}}),
    ],
)
def test_an_estimate_runs_nothing_and_needs_no_credits(shop, tool, args):
    reply = shop.account("empty", credits=0).call(tool, **args)
    assert (reply["estimate"]["estimated"], reply["_dg"]["credits"]["charged"]) == (3, 0)
    assert shop.did("sending guess") == 0


def test_concurrent_calls_never_overspend(shop):
    cat = shop.account("cat", credits=31)
    with ThreadPoolExecutor(16) as pool:
        statuses = list(
            pool.map(lambda _: cat.send("shop.send_email", to="race", seconds=0.05)[0], range(40))
        )
    assert (statuses.count(200), statuses.count(402), shop.did("sent race")) == (10, 30, 10)
    assert shop.stored("SELECT balance, spent FROM accounts WHERE name = 'cat'") == [(1, 30)]


def test_pure_calls_on_credit_never_overspend(shop):
    dot = shop.account("dot", credits=12)
    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(lambda _: dot.send("math.range", stop=50_000), range(32)))
    assert sorted(status for status, _ in replies) == [200] * 12 + [402] * 20
    assert not any("cache_ref" in reply["_dg"] for status, reply in replies if status == 402)
    assert shop.stored("SELECT balance, spent FROM accounts WHERE name = 'dot'") == [(0, 12)]


def test_an_account_reads_its_own_trail(shop):
    eve = shop.account("eve")
    eve.fail("shop.get_order", id="missing")
    mapped = eve.call("data.map", payload=["1"], tool="shop.get_order", args={"id": "$item"})["_dg"][
        "execution_id"
    ]
    [failed] = eve.call("inspect.execution-history", status="upstream_error")["executions"]
    assert (failed["tool"], failed["charged"]) == ("shop.get_order", 1)
    [nested] = eve.call("inspect.execution-details", execution_id=mapped)["nested"]
    assert (nested["tool"], nested["status"], nested["charged"]) == ("shop.get_order", "ok", 3)
    assert shop.fail("inspect.execution-details", execution_id=mapped)["code"] == "unknown_execution"


def test_a_kill_loses_no_charge_and_returns_what_was_reserved(shop):
    dan = shop.account("dan", credits=100)
    dan.call("shop.get_order", id="1")
    dan.call("shop.send_email", to="doomed", seconds=60, timeout=0.05)
    eventually(lambda: shop.did("sending doomed"))
    assert shop.stored("SELECT balance FROM accounts WHERE name = 'dan'") == [(94,)]
    shop.restart(kill=True)
    assert shop.stored("SELECT balance, spent FROM accounts WHERE name = 'dan'") == [(97, 3)]
    assert shop.stored("SELECT status FROM executions WHERE account = 'dan' ORDER BY id") == [
        ("ok",),
        ("interrupted",),
    ]
