import json

import pytest

from harness import eventually
from transport_support import post, request, stranger


def test_mcp_methods_need_no_handshake(shop):
    listed = post(shop, "/rpc", request("tools/list"))[1]["result"]["tools"]
    assert "discovery_perform" in [tool["name"] for tool in listed]
    for method in ("tools/call", "tools.call"):
        call = request(method, name="shop.get_order", arguments={"id": "7"})
        result = post(shop, "/rpc", call)[1]["result"]
        assert json.loads(result["content"][0]["text"]).keys() == {"id", "total", "_dg"}
    assert post(shop, "/rpc/", request("prompts/list"))[1]["result"] == {"prompts": []}


def test_a_tool_is_a_method(shop):
    call = request("data-grout/data.count", payload=[1, 2, 3], _meta={"progressToken": 1})
    status, response = post(shop, "/rpc", call)
    assert (status, response["id"], response["result"]["count"]) == (200, call["id"], 3)
    assert response["result"]["_dg"]["tool"] == "data.count"


@pytest.mark.parametrize(
    ("method", "params", "number", "code"),
    [
        ("no.such", {}, -32601, "unknown_tool"),
        ("data.count", {"bogus": 1}, -32602, "invalid_arguments"),
        ("operator.token", {}, -32000, "policy_denied"),
        ("shop.get_order", {"id": "missing"}, -32000, "upstream_error"),
    ],
)
def test_a_failed_call_is_an_error_with_its_envelope(shop, method, params, number, code):
    error = post(shop, "/rpc", request(method, **params))[1]["error"]
    assert (error["code"], error["data"]["code"]) == (number, code)
    assert error["data"]["_dg"]["execution_id"]


def test_a_batch_answers_each_request_and_no_notification(shop):
    silent = {"jsonrpc": "2.0", "method": "shop.send_email", "params": {"to": "batch"}}
    counts = [request("data.count", payload=[0] * size) for size in range(1, 4)]
    responses = post(shop, "/rpc", [*counts, silent, 7])[1]
    assert [(each["id"], each["result"]["count"]) for each in responses[:3]] == [
        (call["id"], size) for size, call in enumerate(counts, 1)
    ]
    assert [(each["id"], each["error"]["code"]) for each in responses[3:]] == [(None, -32600)]
    assert post(shop, "/rpc", [silent]) == (202, None)
    eventually(lambda: shop.did("sent batch") == 2)


@pytest.mark.parametrize(
    ("body", "number"),
    [
        (b"{", -32700),
        (b"\xff", -32700),
        (b"[" * 200 + b"]" * 200, -32600),
        ([], -32600),
        ([{}] * 1001, -32600),
        ({"id": 1, "method": "ping"}, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": "data.count", "params": [1]}, -32602),
        ({"jsonrpc": "2.0", "id": 1, "method": "tools/call"}, -32602),
    ],
    ids=range(8),
)
def test_malformed_messages(shop, body, number):
    assert post(shop, "/rpc", body)[1]["error"]["code"] == number


def test_the_door_is_the_same(shop):
    assert post(stranger(shop), "/rpc", request("ping"))[0] == 401
    assert post(stranger(shop), "/rpc", request("ping"), **{"X-API-Key": shop.token})[0] == 200
    assert post(shop, "/rpc", request("ping"), Origin="https://elsewhere.example")[0] == 403
    assert post(shop, "/rpc", request("ping"), Host='localhost"')[0] == 403
    assert [shop.request("GET", path)[0] for path in ("/rpc", "/ws")] == [405, 426]
