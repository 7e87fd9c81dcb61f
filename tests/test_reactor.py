import json
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Shop

RULES = """
price(pen, 2). price(ink, 5).
total(Item, Count, Total) :- price(Item, Price), Total is Price * Count.
echo(Text, Text).
notify(To) :- call_tool('shop.send_email', _{to: To}, _).
"""
MODES = {
    "total": "+item:atom, +count:integer, -total:number",
    "price": "?item:atom, ?price:number",
    "echo": "+text:atom, -same",
    "notify": "+to:atom",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("home")) as server:
        server.call("logic.constrain", namespace="shop", prolog=RULES)
        for rule, modes in MODES.items():
            server.call("reactor.expose", namespace="shop", rule=rule, modes=modes)
        yield server


def ask(client, path, body=None):
    status, _, reply = client.request("GET" if body is None else "POST", f"/apps/{path}", body)
    return status, json.loads(reply)


def test_a_rule_answers_get_and_post_through_the_chain(shop):
    for _, reply in (
        ask(shop, "total.api?item=ink&count=3"),
        ask(shop, "total.api", {"item": "ink", "count": 3}),
    ):
        assert reply["results"] == [{"total": 15}]
        assert reply["_dg"]["ctc"]["valid"] and reply["_dg"]["credits"]["charged"]
    assert ask(shop, "total.api?item=cup&count=3")[1]["results"] == []
    assert ask(shop, "price.api?price=2")[1]["results"] == [{"item": "pen"}]
    assert ask(shop, "price.api")[1]["total"] == 2


@pytest.mark.parametrize(
    ("path", "body", "said"),
    [
        ("total.api?item=ink", None, "lacks count"),
        ("total.api?item=ink&count=pi", None, "integer"),
        ("total.api?item=ink&count=1.5", None, "integer"),
        ("price.api?price=NaN", None, "number"),
        ("total.api?item=ink&count=1&count=2", None, "twice"),
        ("total.api?item=ink&count=1&total=5", None, "not an input"),
        ("total.api?item=%ff&count=1", None, "UTF-8"),
        ("total.api", {"item": "ink", "count": "3"}, "integer"),
        ("total.api", [1], "object"),
    ],
)
def test_the_contract_is_enforced(shop, path, body, said):
    status, reply = ask(shop, path, body)
    assert status == 400 and said in reply["error"]["message"]


@settings(max_examples=40)
@given(st.text() | st.sampled_from(["X", "a), halt, (b", "'", "true", "1"]))
def test_text_stays_text(shop, text):
    assert ask(shop, f"echo.api?{urlencode({'text': text})}")[1]["results"] == [{"same": text}]


def test_only_post_may_write(shop):
    assert ask(shop, "notify.api?to=ann")[0] >= 400
    assert ask(shop, "notify.api", {"to": "ann"})[0] == 200
    assert shop.did("sent ann") == 1


def test_an_endpoint_is_its_accounts(shop):
    assert shop.request("GET", "/apps/price.api", headers={"Authorization": ""})[0] == 401
    other = shop.account("other")
    assert ask(other, "price.api")[0] == 404
    assert other.call("reactor.list")["endpoints"] == []
    assert other.fail("reactor.remove", slug="price")["code"] == "not_found"


def test_a_wrong_contract_is_refused(shop):
    def said(**args):
        return shop.fail("reactor.expose", namespace="shop", **args)["message"]

    assert "It has total/3" in said(rule="total", modes="+item")
    assert "Add the rule first" in said(rule="nothing", modes="+item")
    assert "no type" in said(rule="notify", modes="+to:email")
    assert "not a mode" in said(rule="notify", modes="to")
    assert "twice" in said(rule="echo", modes="+a, -a")
    assert "rule" in said(rule="halt, notify", modes="+to")


def test_it_lasts_until_it_is_removed(shop):
    made = shop.call(
        "reactor.expose", namespace="shop", rule="price/2", modes=["-a", "-b"], slug="one", limit=1
    )
    shop.restart()
    reply = ask(shop, "one.api")[1]
    assert (made["path"], reply["results"], reply["truncated"]) == (
        "/apps/one.api",
        [{"a": "pen", "b": 2}],
        True,
    )
    assert "one" in [each["slug"] for each in shop.call("reactor.list")["endpoints"]]
    shop.call("reactor.remove", slug="one")
    assert ask(shop, "one.api")[0] == 404
