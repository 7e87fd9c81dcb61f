import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Shop, eventually
from horncell.stamps import at_rest

PACK = """
deny(Call, big_refund, "Refunds stop at 100.") :-
    tool(Call, 'shop.refund'), argument(Call, amount, Amount), Amount > 100.
deny(Call, no_exports, "Nothing is exported.") :- tool_like(Call, 'shop.export_*').
deny(Call, look_first, "Read the order first.") :-
    tool(Call, 'shop.archive_cart'), ran(Call, 'shop.get_order', hour, 0).
deny(Call, faulty, "Never shown.") :- tool(Call, 'shop.get_page'), argument(Call, id, Id), Id > 1.
quota(Call, emails, 3, hour) :- tool(Call, 'shop.send_email').
quota(Call, emails, 3, hour) :- tool_like(Call, '*.send_email').  % A second proof uses no more of it.
premium(Call, 10) :- tool(Call, 'shop.get_review').
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("home"), packs={"house": PACK}) as server:
        yield server


def test_a_refusal_names_its_rule_and_costs_nothing(shop):
    shop.call("shop.refund", customer="ann", amount=100)
    status, reply = shop.send("shop.refund", customer="ann", amount=100.5)
    assert (status, reply["error"]["rule"], reply["error"]["pack"]) == (403, "big_refund", "house")
    assert "big_refund" in reply["error"]["message"]
    assert reply["_dg"]["credits"]["charged"] == shop.did("refunded ann 100.5") == 0


def test_a_nested_call_meets_the_same_policy(shop):
    shop.send("data.map", payload=[500], tool="shop.refund", args={"customer": "map", "amount": "$item"})
    shop.call("data.map", payload=[5], tool="shop.refund", args={"customer": "map", "amount": "$item"})
    assert (shop.did("refunded map 500"), shop.did("refunded map 5")) == (0, 1)


def test_a_rule_that_errs_refuses(shop):
    assert shop.fail("shop.refund", customer="ann", amount="nan")["rule"] == "policy_error"
    assert shop.fail("shop.get_page", id="text")["rule"] == "policy_error"


def test_a_rule_reads_what_ran_earlier(shop):
    ann = shop.account("ann")
    assert ann.fail("shop.archive_cart", id="1")["rule"] == "look_first"
    ann.call("shop.get_order", id="1")
    ann.call("shop.archive_cart", id="1")


def test_a_quota_holds_under_a_race(shop):
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda _: shop.send("shop.send_email", to="quota")[1], range(10)))
    assert shop.did("sent quota") == 3
    assert [reply["error"]["rule"] for reply in replies if "error" in reply] == ["emails"] * 7


def test_a_pack_sets_a_price(shop):
    assert shop.call("shop.get_review", id="1")["_dg"]["credits"]["charged"] == 11


def test_hidden_tools_are_counted_and_shown_as_gaps(shop):
    assert shop.call("discovery.summary")["hidden_by_policy"] == 9
    found = shop.call("discovery.discover", goal="export an invoice")
    assert "shop.export_invoice" not in [hit["tool_name"] for hit in found["results"]]
    assert found["coverage_gaps"][0]["tool_name"] == "shop.export_invoice"


def test_a_verdict_is_not_kept_when_a_pack_looks_outside(shop):
    flag, pack = shop.home / "closed", shop.home / "rules" / "outside.pl"
    pack.write_text(f"deny(Call, closed, m) :- tool(Call, 'shop.get_cart'), exists_file('{flag}').")
    flag.touch()
    assert eventually(lambda: shop.send("shop.get_cart", id="1")[1].get("error"))["rule"] == "closed"
    flag.unlink()
    shop.call("shop.get_cart", id="1")
    pack.unlink()


@pytest.mark.parametrize(
    ("name", "first", "slip"),
    [
        ("comma", "helper(1).", "tool(Call 'shop.x')"),
        ("typo", "deny(Call, old, m) :- argument(Call, id, first).", "tol(Call, 'shop.x')"),
    ],
)
def test_writes_wait_while_a_new_policy_does_not_load(shop, name, first, slip):
    pack = shop.home / "rules" / f"{name}.pl"
    pack.write_text(first)
    if first.startswith("deny"):  # Once deleted, it is no last good version.
        eventually(lambda: shop.send("shop.get_cart", id="first")[0] == 403)
        pack.unlink()
        eventually(lambda: shop.send("shop.get_cart", id="first")[0] == 200)
    else:
        eventually(lambda: shop.send("batteries.describe", id=name)[0] == 200)
    pack.write_text(f"deny(Call, closed, m) :- {slip}.")
    eventually(lambda: f"rules/{pack.name}" in shop.call("discovery.summary").get("problems", {}))
    shop.call("shop.get_cart", id="first")
    assert f"{pack.name} did not load" in str(shop.send("shop.create_cart", id=name)[1])
    pack.write_text('deny(Call, closed, m) :- tool(Call, "shop.create_cart"), argument(Call, id, "shut").')
    eventually(lambda: not shop.call("discovery.summary").get("problems"))
    shop.call("shop.create_cart", id="mended")
    assert shop.fail("shop.create_cart", id="shut")["rule"] == "closed"
    pack.unlink()


def test_doctor_gives_each_tools_verdict(shop):
    tools = {each["tool"]: each for each in json.loads(shop.command("doctor", "--json").stdout)["tools"]}
    names = ("shop.get_order", "shop.delete_order", "shop.export_cart")
    assert [tools[name]["verdict"] for name in names] == ["allow", "hold", "deny"]
    assert "destructive_needs_approval" in shop.command("doctor").stdout


def test_settings_apply_without_a_restart_and_a_broken_edit_lifts_nothing(shop):
    shop.configure('[policy]\nceiling = "read"')
    eventually(lambda: shop.send("shop.create_cart", id="1")[0] == 403)
    shop.configure('[policy]\nceiling = "reed"')
    assert "reed" in eventually(lambda: shop.call("discovery.summary").get("problems"))["horncell.toml"]
    assert shop.fail("shop.create_cart", id="1")["rule"] == "side_effect_ceiling"
    shop.configure("")
    eventually(lambda: shop.send("shop.create_cart", id="1")[0] == 200)


async def test_a_file_that_an_editor_is_replacing_is_not_taken_for_empty():
    looks = iter([b"", b"new", b"new"])
    assert await at_rest(lambda: next(looks), b"old") == b"new"


def test_the_last_good_version_of_a_pack_stays_in_force_even_across_a_restart(shop):
    pack = shop.home / "rules" / "dropped.pl"
    pack.write_text("deny(Call, no_coupons, \"No.\") :- tool(Call, 'shop.get_coupon').\n")
    eventually(lambda: shop.send("shop.get_coupon", id="1")[0] == 403)
    pack.write_text("% Edited.\ndeny(Call, no_coupons :- true.\n")
    problems = eventually(lambda: shop.call("discovery.summary").get("problems"))
    assert "dropped.pl:2: syntax error" in problems["rules/dropped.pl"]
    assert shop.fail("shop.get_coupon", id="1")["rule"] == "no_coupons"
    assert shop.restart().fail("shop.get_coupon", id="1")["rule"] == "no_coupons"
    pack.unlink()
    eventually(lambda: shop.send("shop.get_coupon", id="1")[0] == 200)
