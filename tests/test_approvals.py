import hmac
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import Shop, eventually


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("home")) as server:
        yield server


def hold(client, order):
    error = client.fail("shop.delete_order", id=order)
    assert (error["code"], error["rule"]) == ("approval_required", "destructive_needs_approval")
    return error["task_ref"]


def test_a_held_call_runs_once_when_it_is_approved(shop):
    ref = hold(shop, "1")
    assert (hold(shop, "1"), shop.did("deleted 1")) == (ref, 0)
    listing = shop.command("approve").stdout
    assert ref in listing and '{"id": "1"}' in listing
    assert "completed" in shop.command("approve", ref).stdout
    assert shop.command("approve", ref, check=False).returncode == 1
    assert shop.call("shop.delete_order", id="1")["text"] == "deleted 1"
    assert shop.did("deleted 1") == 1
    assert hold(shop, "1") != ref


def test_racing_approvals_run_it_once(shop):
    ref = hold(shop, "race")
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda _: shop.operator.send("operator.approve", id=ref)[0], range(8)))
    assert (statuses.count(200), shop.did("deleted race")) == (1, 1)


def test_a_token_cannot_raise_its_own_rights(shop):
    ref = hold(shop, "2")
    for tool, args in [("operator.approve", {"id": ref}), ("operator.token", {"admin": True})]:
        assert shop.fail(tool, **args)["rule"] == "operator_only"
        assert shop.fail("discovery.perform", tool_name=tool, args=args)["rule"] == "operator_only"
    assert shop.did("deleted 2") == 0


def test_a_denied_call_never_runs(shop):
    ref = hold(shop, "3")
    shop.command("approve", ref, "--deny", "--reason", "Still needed.")
    error = shop.fail("shop.delete_order", id="3")
    assert error["code"] == "approval_denied" and "Still needed." in error["message"]
    assert shop.operator.fail("operator.approve", id=ref)["code"] == "conflict"
    assert shop.did("deleted 3") == 0


def test_a_standing_grant_covers_its_pattern_for_its_account(shop):
    granted = json.loads(
        shop.command("approve", hold(shop, "tmp-0"), "--for", "1h", "--where", "id=tmp-*", "--json").stdout
    )
    for number in range(1, 21):
        shop.call("shop.delete_order", id=f"tmp-{number}")
    hold(shop, "real")
    hold(shop.account("other"), "tmp-1")
    shop.command("approve", granted["grant"], "--deny")
    hold(shop, "tmp-21")


def test_a_standing_grant_ends(shop):
    shop.operator.call("operator.approve", id=hold(shop, "brief"), seconds=0.2)
    eventually(lambda: shop.send("shop.delete_order", id="brief")[0] == 403)


def test_sql_is_judged_by_what_it_says(shop):
    shop.call("shop.write_query", query="INSERT INTO t VALUES ('drop table t')")
    assert shop.fail("shop.write_query", query=" " * 5000 + "DROP TABLE t")["code"] == "approval_required"


def test_the_listing_cannot_be_disguised(shop):
    hold(shop, "\x1b[2K\u202ex")
    assert not {"\x1b", "\u202e"} & set(shop.command("approve").stdout)


def test_approval_needs_no_server(shop):
    ref = hold(shop, "offline")
    shop.stop()
    assert "completed" in shop.command("approve", ref).stdout
    assert shop.start().call("tasks.result", task_ref=ref)["text"] == "deleted offline"
    assert shop.did("deleted offline") == 1


def test_a_webhook_hears_of_a_call_that_then_expires(tmp_path):
    heard = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{hook.server_port}/"
        settings = f'[approvals]\nwebhook = "{url}"\nwebhook_secret = "s"\nexpire_minutes = 0.01'
        with Shop(tmp_path, settings=settings) as shop:
            ref = hold(shop, "4")
            [(headers, body)] = eventually(lambda: heard)
            assert (json.loads(body)["id"], json.loads(body)["args"]) == (ref, {"id": "4"})
            assert headers["Horncell-Signature"] == f"sha256={hmac.new(b's', body, 'sha256').hexdigest()}"
            assert shop.call("tasks.wait", task_ref=ref)["error"]["code"] == "approval_expired"
            assert shop.operator.fail("operator.approve", id=ref)["code"] == "conflict"
            assert shop.did("deleted 4") == 0
