"""HTTP APIs as tools, called through the gateway."""

import json
import socket
import threading
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apis.ledger_api import CARD, KEY, PASSWORD, SECRET, TOKEN
from harness import eventually

ALL = list(range(1, 8))


def ids(reply):
    return [record["id"] for record in reply["records"]]


def problems(server):
    return json.dumps(server.call("discovery.summary"))


def test_an_imported_tool_is_governed_like_an_upstream(books, ledger):
    found = books.call("books.find_customer", name="Ada")
    assert found["name"] == "Ada" and CARD not in json.dumps(found)
    assert found["_dg"]["credits"]["premium"] == 2
    assert books.call("books.create_invoice", customer_id=4, amount=9.5)["currency"] == "EUR"
    assert books.call("books.add_note", text="a&b=c", tags=["x", "y z"])["tags"] == ["x", "y z"]
    for tool, args in [("void_invoice", {"number": 1}), ("purge_ledger", {})]:
        assert books.fail(f"books.{tool}", **args)["code"] == "approval_required"
    assert not ledger.tries["DELETE", "/invoices/1"]


@pytest.mark.parametrize(
    ("tool", "args", "said"),
    [
        ("create_invoice", {"customer_id": 1}, "Missing required argument 'amount'"),
        ("create_invoice", {"customer_id": "one", "amount": 1}, "type integer"),
        ("create_invoice", {"customer_id": 1, "amount": 1, "currency": "GBP"}, "one of EUR, USD"),
        ("find_customer", {"nam": "Ada"}, "Did you mean 'name'"),
        ("find_customer", {"name": ".."}, "cannot be empty"),
        ("find_customer", {"name": "a/b"}, "slash"),
        ("find_customer", {"name": "a", "x-trace": "a\r\nX-Other: b"}, "line break"),
    ],
)
def test_bad_arguments_are_refused_unsent(books, ledger, tool, args, said):
    before = len(ledger.seen)
    assert said in books.fail(f"books.{tool}", **args)["message"]
    assert len(ledger.seen) == before


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text("ab ?#&=%+;{}$é2F", min_size=1))
def test_text_arrives_as_text(books, text):
    assert books.call("books.find_customer", name=text, q=text)["name"] == f"{text}|{text}"


@pytest.mark.parametrize("api", ["books", "query", "header", "basic", "oauth"])
def test_credentials_are_sent_and_never_shown(books, api):
    reply = books.call(f"{api}.whoami")
    assert "[hidden:credential]" in reply["given"][0] and "credential" in reply["_dg"]["degraded"][0]
    shown = json.dumps(reply) + books.log + problems(books)
    assert not any(s in shown or quote(s) in shown for s in (TOKEN, KEY, PASSWORD, SECRET, "issued-token"))


def test_a_ref_is_uploaded_as_a_file(books):
    ref = books.call("frame.select", payload=[{"n": 1}])["_dg"]["cache_ref"]
    reply = books.call("books.upload_sheet", sheet={"cache_ref": ref, "as": "csv"}, label="é\r\n--")
    assert (reply["sheet"].split(), reply["label"]) == (["n", "1"], "é\r\n--")


def test_a_revoked_oauth_token_is_renewed(books, ledger):
    books.call("oauth.whoami")
    ledger.tokens.clear()
    assert books.call("oauth.whoami") and books.call("oauth.whoami") and len(ledger.tokens) == 1
    assert "invalid_client" in books.fail("wrong.whoami")["message"]


def test_nothing_goes_to_another_origin(books, ledger):
    assert books.call("books.moved")["name"] == "Ada"
    assert ledger.elsewhere in books.fail("books.moved", away=True)["message"]
    reply = books.call("books.list_customers", away=True)
    assert ids(reply) == [1, 2, 3] and reply["partial"]
    assert not ledger.other.seen


@pytest.mark.parametrize("tool", ["list_customers", "by_cursor", "by_page", "by_offset"])
def test_pages_are_followed_to_a_bound(books, tool):
    whole = books.call(f"books.{tool}")
    assert ids(whole) == ALL and "partial" not in whole
    some = books.call(f"books.{tool}", max_pages=2)
    assert ids(some) == ALL[:6] and some["partial"]
    if tool != "list_customers":
        assert ids(books.call(f"books.{tool}", **some["next"])) == [7]


def test_broken_paging_is_partial(books):
    for tool, args in [("by_page", {"fail_at": 2}), ("by_offset", {"deaf": True}), ("mistyped", {})]:
        reply = books.call(f"books.{tool}", **args)
        assert ids(reply) == [1, 2, 3] and reply["partial"]


def test_a_full_page_of_undeclared_paging_is_partial(books):
    assert books.call("books.by_skip")["partial"]
    assert "partial" not in books.call("books.by_skip", limit=8)


def test_only_what_is_safe_is_sent_again(books, ledger):
    assert books.call("books.shove", name="throttled", status=429, times=2)["ok"]
    assert books.call("books.poke", name="busy", status=503, times=2)["ok"]
    assert books.fail("books.shove", name="busy", status=503)["outcome"] == "unknown"
    assert ledger.tries["POST", "/fault/busy"] == 1
    error = books.fail("books.poke", name="always", status=429)
    assert "HTTP 429" in error["message"] and TOKEN not in json.dumps(error)
    assert ledger.tries["GET", "/fault/always"] == 5


def test_a_long_retry_after_is_not_waited_for_and_holds_other_calls(books, ledger):
    tools = {"poke": {"path": "/fault/slow?status=429&wait=600"}}
    (books.home / "apis" / "slow.json").write_text(json.dumps({"url": ledger.url, "tools": tools}))
    eventually(lambda: books.send("slow.poke", estimate_only=True)[0] == 200)
    assert all(books.fail("slow.poke")["retry_after"] > 500 for _ in range(2))
    assert ledger.tries["GET", "/fault/slow"] == 1


def test_a_write_whose_connection_drops_is_sent_once(books):
    requests = []

    def serve():
        connection = listener.accept()[0]
        requests.append(connection.recv(9999))
        connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        requests.append(connection.recv(9999))
        connection.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        contract = f'url = "http://127.0.0.1:{listener.getsockname()[1]}"\nrequest_seconds = 3\n'
        (books.home / "apis" / "flaky.toml").write_text(
            f'{contract}tools.set = {{method = "PUT", path = "/"}}'
        )
        eventually(lambda: books.send("flaky.set", estimate_only=True)[0] == 200)
        threading.Thread(target=serve, daemon=True).start()
        assert books.call("flaky.set")["status"] == 204
        assert books.fail("flaky.set")["outcome"] == "unknown"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert len(requests) == 2


def test_files_are_read_again_and_faults_are_reported(books, ledger):
    file = books.home / "apis" / "late.yaml"
    file.write_text(
        f"url: {ledger.url}\nauth: {{bearer: '${{UNSET_TOKEN}}'}}\ntools: {{all: {{path: /customers}}}}"
    )
    eventually(lambda: "UNSET_TOKEN" in books.fail("late.all")["message"])
    file.write_text(f"url: {ledger.url}\ntools: {{all: {{path: /customers}}, odd: {{pth: /}}}}")
    eventually(lambda: books.send("late.all")[0] == 200)
    assert "Did you mean 'path'" in problems(books)
    file.write_text("url: [")
    eventually(lambda: "runs as it was before" in problems(books))
    assert ids(books.call("late.all")) == ALL
    file.unlink()
    eventually(lambda: books.send("late.all")[0] == 404)
    assert "runs as it was before" not in problems(books)
