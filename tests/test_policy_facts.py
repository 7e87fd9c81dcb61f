"""The manual's two example policies, as it prints them, and the operator's namespaces."""

import re
from pathlib import Path

import pytest

from harness import Shop

MANUAL = (Path(__file__).parent.parent / "docs" / "policy.md").read_text()
EXAMPLES = re.findall(r"```prolog pack\n(.*?)```", MANUAL, re.S)
PACKS = {
    "refunds": next(text for text in EXAMPLES if "refund_limit" in text),
    "emails": next(text for text in EXAMPLES if "emails" in text).replace("mail.", "shop."),
    "others": r"""
        deny(Call, blocked, "No.") :-
            tool(Call, 'shop.get_page'), argument(Call, id, Name), fact(Call, Name, tag(_, blocked)).
        deny(Call, unlisted, "No.") :-
            tool(Call, 'shop.get_cart'), argument(Call, id, Id), \+ fact(Call, 'policy/carts', open(Id)).
    """,
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("home"), packs=PACKS) as server:
        yield server


def record(shop, namespace, text):
    shop.operator.call("logic.assert", namespace=namespace, prolog=text, replace=True)


def test_a_refund_above_the_recorded_limit_is_refused(shop):
    clerk = shop.account("clerk")
    assert clerk.fail("shop.refund", customer="acme", amount=1)["rule"] == "policy_error"
    record(shop, "policy/limits", "metric(acme, refund_limit, 200). metric('O''Néil', refund_limit, 5).")
    clerk.call("shop.refund", customer="acme", amount=200)
    clerk.call("shop.refund", customer="O'Néil", amount=5)
    for customer, amount in [
        ("acme", 201),
        ("acme", "1"),
        ("acme", [1]),
        ("zed", 1),
        ("_", 1),
        ({"a": None}, 1),
    ]:
        assert clerk.fail("shop.refund", customer=customer, amount=amount)["rule"] == "refund_limit"
    record(shop, "policy/limits", "metric(acme, refund_limit, 100).")
    assert clerk.fail("shop.refund", customer="acme", amount=200)["rule"] == "refund_limit"
    assert shop.did("refunded acme 200") == 1


def test_at_most_three_emails_an_hour(shop):
    assert [shop.send("shop.send_email", to="ann")[0] for _ in range(4)] == [200, 200, 200, 403]
    assert shop.did("sent ann") == 3


def test_no_token_reaches_the_operators_namespaces(shop):
    record(shop, "policy/carts", "open(one).")
    for tool, args in [
        ("logic.assert", {"prolog": "open(two)."}),
        ("logic.forget", {"all": True}),
        ("logic.query", {"prolog": "open(X)"}),
        ("logic.export", {}),
        ("logic.reflect", {}),
        ("batteries.install_many", {"ids": ["roles"]}),
        ("reactor.expose", {"rule": "open", "modes": "-cart"}),
    ]:
        assert shop.fail(tool, namespace="policy/carts", **args)["code"] == "forbidden", tool
    held = shop.operator.call("logic.query", namespace="policy/carts", prolog="repeat", limit=1, keep=True)
    assert shop.fail("logic.query", cursor=held["cursor"])["code"] == "forbidden"
    listed = [str(client.call("logic.worlds")["namespaces"]) for client in (shop, shop.operator)]
    assert ["policy/carts" in each for each in listed] == [False, True]
    sneak = "go :- call_tool('logic.assert', _{namespace: 'policy/carts', prolog: 'open(two).'}, _)."
    shop.call("logic.constrain", prolog=sneak)
    assert shop.operator.fail("logic.query", prolog="go")["cause"]["code"] == "forbidden"
    shop.call("shop.get_cart", id="one")
    assert shop.fail("shop.get_cart", id="two")["rule"] == "unlisted"


def test_what_cannot_be_read_whole_refuses(shop):
    shop.call("logic.assert", namespace="mine", prolog="tag(a, fine).")
    record(shop, "policy/fine", "tag(a, fine).")
    record(shop, "policy/many", "tag(N, blocked) :- between(1, 2000, N).")
    record(shop, "policy/faulty", "tag(X, _) :- undefined(X).")
    shop.call("shop.get_page", id="policy/fine")
    for namespace in ("mine", "policy/unwritten", "policy/many", "policy/faulty"):
        assert shop.fail("shop.get_page", id=namespace)["rule"] == "policy_error"
