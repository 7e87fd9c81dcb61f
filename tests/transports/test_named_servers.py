"""A named server's policy only tightens, whichever way a call comes."""

import json

import pytest
from websockets.exceptions import ConnectionClosed

from harness import Client
from transport_support import post, request, socket_of


def by_call(user, tool, /, **args):
    return user.send(tool, **args)[1]


def by_mcp(user, tool, path="/mcp", /, **args):
    result = post(user, path, request("tools/call", name=tool, arguments=args))[1]["result"]
    return json.loads(result["content"][0]["text"])


def by_rpc(user, tool, /, **args):
    return by_mcp(user, tool, "/rpc", **args)


def by_socket(user, tool, /, **args):
    with socket_of(user) as ws:
        return ws.ask("tools/call", name=tool, arguments=args)["result"]


@pytest.fixture(params=[by_call, by_mcp, by_rpc, by_socket])
def call(request):
    return request.param


@pytest.fixture(params=["by path", "by token"])
def through(request, shop):
    if request.param == "by path":
        return lambda server: shop.account("named", f"/servers/{server}")
    return lambda server: shop.account("named", server=server)


def test_its_limits_hold_for_direct_and_nested_calls(shop, call, through):
    reader, seller = through("readonly"), through("sales")
    assert call(reader, "shop.get_order", id="1")["total"] == 12
    assert call(reader, "shop.send_email", to="named")["error"]["rule"] == "side_effect_ceiling"
    assert "error" in call(reader, "discovery.perform", tool_name="shop.send_email", args={"to": "named"})
    nested = call(reader, "data.map", payload=["named"], tool="shop.send_email", args={"to": "$item"})
    assert "ceiling" in json.dumps(nested)
    assert not shop.did("sending named")
    assert call(seller, "shop.get_order", id="1")["error"]["rule"] == "integration_allowlist"
    assert "shop" not in call(seller, "discovery.summary")["integrations"]


def test_its_redaction_adds_to_the_gateways(shop, call, through):
    [plain], [tight] = (call(user, "tables.people")["records"] for user in (shop, through("readonly")))
    assert plain["email"] == "ada@example.org" != tight["email"]
    assert "555" not in plain["phone"] + tight["phone"]


def test_it_reads_nothing_that_came_through_another_server(shop, call, through):
    free, seller = shop.account("named"), through("sales")
    ref = free.call("shop.list_deals")["cache_ref"]
    kept = free.call("deliverables.register", title="deals", cache_ref=ref)["ref"]
    task = free.call("shop.send_email", to="free", seconds=0.1, timeout=0.01)["task_ref"]
    for held in (ref, kept):
        assert call(seller, "data.count", cache_ref=held)["error"]["code"].startswith("unknown_")
    assert call(seller, "tasks.wait", task_ref=task)["error"]["code"] == "unknown_task"
    listed = json.dumps([call(seller, f"{suite}.list") for suite in ("ephemerals", "deliverables", "tasks")])
    assert not any(held in listed for held in (ref, kept, task))
    free.call("tasks.wait", task_ref=task)


def test_it_cannot_loosen_the_gateways_policy(shop, call, configure):
    loose = '[servers.loose]\nceiling = "delete"\nintegrations = ["shop", "tables"]'
    configure(loose, base='[policy]\nceiling = "read"\nintegrations = ["shop"]')
    user = shop.account("named", "/servers/loose")
    assert call(user, "shop.send_email", to="loose")["error"]["rule"] == "side_effect_ceiling"
    assert call(user, "tables.people")["error"]["rule"] == "integration_allowlist"


@pytest.mark.parametrize("path", ["/call", "/mcp", "/rpc", "/ws"])
def test_other_servers_do_not_exist_for_a_token(shop, path):
    bound = shop.account("named", server="sales").token
    for token, server in ((bound, "readonly"), (shop.token, "private"), (shop.token, "nowhere")):
        assert post(Client(shop, token, f"/servers/{server}"), path, {})[0] == 404
    assert shop.account("owner", "/servers/private").send("tasks.list")[0] == 200


def test_its_sockets_hear_only_its_own_calls(shop, through):
    free, seller = shop.account("named"), through("sales")
    with socket_of(seller) as narrow, socket_of(free) as wide:
        for ws in (narrow, wide):
            ws.ask("subscribe", topic="events")
        free.call("shop.get_order", id="1")
        through("readonly").call("shop.get_order", id="2")
        seller.call("tables.people")
        assert [event["data"]["tool_name"] for event in narrow.heard()] == ["tables.people"]
        assert len(wide.heard()) == 3


def test_an_open_socket_follows_the_settings(shop, configure):
    configure("[servers.passing]")
    with socket_of(shop.account("named", "/servers/passing")) as ws:
        assert "result" in ws.ask("tables.people")
        configure("[servers.passing]\nintegrations = []")
        assert ws.ask("tables.people")["error"]["data"]["code"] == "policy_denied"
        configure("")
        with pytest.raises(ConnectionClosed, match="1008"):
            ws.receive()
