"""PyPI's datagrout-conduit, unmodified. Every URL that defaults to its hosted service is passed."""

import asyncio
import json

import pytest
from datagrout.conduit import Client, ConduitIdentity, OnrampOptions, extract_meta
from datagrout.conduit.errors import AuthError
from datagrout.conduit.registration import fetch_dg_ca_cert, rotate_identity

from harness import Server
from transport_support import ACCESS_CODE, IDENTITY, post, request

pytestmark = pytest.mark.filterwarnings("ignore:.*DataGrout-specific")
FORWARDING = ("discovery.perform", "scheduler.delete")  # Priced as the tool that they stand for.
ROWS = [{"team": "a", "n": 1}, {"team": "b", "n": 2}, {"team": "a", "n": 3}]


@pytest.fixture(autouse=True)
def no_identity_of_the_user(monkeypatch, tmp_path):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)


@pytest.fixture(params=["mcp", "jsonrpc", "websocket"])
def transport(request):
    return request.param


def conduit(user, transport):
    return Client(f"{user.server.url}{user.prefix}/mcp", auth={"bearer": user.token}, transport=transport)


@pytest.fixture
async def client(shop, transport):
    async with conduit(shop.account(f"conduit-{transport}", credits=1000), transport) as connected:
        yield connected


async def test_listing_and_discovery(client):
    assert "discovery_discover" in [tool["name"] for tool in await client.list_tools()]
    found = await client.discover(query="send an e-mail", servers=["shop"])
    best = found.results[0]
    assert (found.query_used, best.tool_name, best.integration) == (
        "send an e-mail",
        "shop.send_email",
        "shop",
    )
    assert "to" in best.input_schema["properties"]
    with pytest.raises(Exception, match="no integration 'nowhere'"):
        await client.discover(goal="anything", integrations=["nowhere"])


async def test_perform_and_its_receipt(client):
    estimate = await client.estimate_cost("shop@1/get_order@1", {"id": "7"})
    reply = await client.perform("shop@1/get_order@1", {"id": "7"})
    assert reply["result"] == {"id": "7", "total": 12}
    receipt = extract_meta(reply).receipt
    assert receipt.actual_credits == extract_meta(estimate).credit_estimate.estimated_total > 0
    assert (receipt.balance_before, receipt.balance_after) == (1000, 1000 - receipt.actual_credits)
    assert (await client.perform("shop.get_order", {"id": "missing"}))["error"]["code"] == "upstream_error"
    assert '"total": 12' in json.dumps(await client.perform("shop.get_order", {"id": "7"}, demux=True))


async def test_a_batch_keeps_its_order_and_each_outcome(client):
    calls = [{"tool": "shop.get_order", "args": {"id": key}} for key in ("1", "missing", "3")]
    first, second, third = await client.perform_batch(calls)
    assert (first["result"]["id"], second["error"]["code"], third["result"]["id"]) == (
        "1",
        "upstream_error",
        "3",
    )
    assert await client.perform_batch([]) == []


async def test_refs_frames_and_deliverables(client):
    shape = await client.perform("tables.deals", {})
    ref = shape["cache_ref"]
    count = [{"field": "Id", "op": "count", "as": "deals"}]
    grouped = await client.dg("frame.group", {"cache_ref": ref, "by": ["Region"], "agg": count})
    assert sum(row["deals"] for row in grouped["records"]) == shape["record_count"] == 4812
    assert (await client.dg("data.count", {"payload": ROWS}))["count"] == 3
    assert ref in [each["cache_ref"] for each in (await client.ephemerals.list())["ephemerals"]]
    assert (await client.ephemerals.inspect(ref))["record_count"] == 4812
    kept = (await client.deliverables.register({"title": "Teams", "type": "data", "payload": ROWS}))["ref"]
    assert [each["ref"] for each in (await client.deliverables.list())["deliverables"]] == [kept]
    assert (await client.deliverables.get(kept))["payload"] == ROWS


async def test_every_tool_is_reached_by_its_names_and_priced(shop, client):
    for verdict in shop.operator.call("operator.report")["tools"]:
        if verdict["verdict"] != "deny" and verdict["tool"] not in FORWARDING:
            reply = await client.estimate_cost(f"data-grout/{verdict['tool']}", {})
            assert (reply["_dg"]["tool"], extract_meta(reply).receipt.actual_credits) == (verdict["tool"], 0)
            assert "estimate" in reply


async def test_policy_knows_it_by_name_and_promotes_its_calls(shop, transport):
    async with conduit(shop.account("hasty"), transport) as client:
        reply = await client.perform("shop.send_email", {"to": transport, "seconds": 0.3})
        assert reply["status"] == "background"
        done = await client.dg("tasks.wait", {"task_ref": reply["task_ref"]})
    assert (done["result"]["text"], shop.did(f"sending {transport}")) == (f"sent {transport}", 1)


async def test_the_logic_namespace(client):
    facts = [{"type": "metric", "entity": "acme", "metric": "revenue", "value": 120}]
    handles = (await client.logic.remember("", facts=facts))["handles"]
    assert (await client.logic.constrain("large(E) :- metric(E, revenue, R), R > 100."))["handle"]
    assert (await client.logic.query("large(E)"))["results"] == [{"E": "acme"}]
    assert (await client.logic.query("", patterns=[{"type": "metric", "entity": "acme"}]))["total"] == 1
    assert (await client.logic.reflect("acme"))["facts"][0]["value"] == 120
    assert (await client.logic.reflect(summary_only=True))["total"] == 2
    assert (await client.logic.tabulate())["records"][0]["revenue"] == 120
    assert (await client.logic.worlds({}))["namespaces"][0]["name"] == "default"
    exported = await client.logic.export_cell()
    assert (await client.logic.forget(handles))["retracted"] == 1
    assert (await client.logic.import_cell({"prolog": exported["prolog"], "replace": True}))["count"] == 2


async def test_a_named_server_and_oauth(shop, transport):
    made = shop.operator.call("operator.client", account="conduit")
    secrets = {"client_id": made["client_id"], "client_secret": made["client_secret"]}
    own = {"mcp": "mcp", "jsonrpc": "rpc", "websocket": "ws"}[transport]
    for route in {"mcp", own}:
        async with Client(f"{shop.url}/servers/sales/{route}", transport=transport, **secrets) as client:
            assert (await client.perform("tables.people", {}))["result"]["count"] == 1
            assert (await client.perform("shop.get_order", {"id": "1"}))["error"]["code"] == "policy_denied"


async def test_subscriptions_and_the_frame_limit(shop):
    async with conduit(shop.account("subscriber"), "websocket") as client:
        subscription = await client.subscribe("events")
        await client.dg("data.count", {"payload": ROWS})
        event = await subscription.recv()
        assert (event.event, event.data["source"]) == ("run.completed", "datagrout-conduit")
        await client.unsubscribe(subscription.id)
        with pytest.raises(RuntimeError, match="cache_ref"):
            await client.dg("data.get", {"payload": {"a": "x" * 2**20}, "path": ["a"], "head": False})
        counts = await asyncio.gather(*(client.dg("data.count", {"payload": [0] * n}) for n in range(300)))
        assert [each["count"] for each in counts] == list(range(300))


@pytest.mark.parametrize(
    "transport", ["mcp", "jsonrpc"]
)  # On a socket the client fails to load a certificate.
async def test_identity_bootstrap_and_rotation(shop, transport, tmp_path):
    options = {"substrate_endpoint": shop.url + IDENTITY, "identity_dir": tmp_path, "transport": transport}
    url, ca_url = f"{shop.tls_url}/mcp", f"{shop.url}/ca.pem"
    async with await Client.bootstrap_identity(url, shop.token, "agent", **options) as client:
        assert (await client.dg("data.count", {"payload": ROWS}))["count"] == 3
        old = ConduitIdentity.try_discover(tmp_path)
        new, _ = await rotate_identity(old, endpoint=shop.tls_url + IDENTITY, name="agent", ca_url=ca_url)
        with pytest.raises(AuthError):
            await client.list_tools()
    assert new.ca_pem == await fetch_dg_ca_cert(ca_url)
    async with Client(url, identity=new, transport=transport) as client:
        assert await client.list_tools()


async def test_onramp_to_a_certificate(shop, tmp_path):
    application = OnrampOptions(shop.url, "agent", access_code=ACCESS_CODE)
    booting = Client.bootstrap_onramp(application, tmp_path, substrate_endpoint=shop.url + IDENTITY)
    async with await booting as client:
        assert extract_meta(await client.dg("tasks.list")).receipt.balance_after == 50


async def test_its_session_outlives_a_restart(shop, tmp_path):
    with Server(tmp_path) as server:
        async with conduit(server, "mcp") as client:
            await asyncio.to_thread(server.restart)
            assert (await client.dg("data.count", {"payload": ROWS}))["count"] == 3


def test_other_clients_see_none_of_this(shop):
    call = request("tools/call", name="data-grout/data.count", arguments={"payload": ["datagrout-conduit"]})
    for path in ("/mcp", "/rpc", "/rpc/"):
        result = post(shop, path, call)[1]["result"]
        assert (result.keys(), "_meta" in result["content"][0]["text"]) == ({"content", "isError"}, False)


async def test_the_options_of_plan_and_guide(client):
    options = {"goal": "Get the order 7", "server": "shop", "return_call_handles": True}
    reply = await client.plan(**options, policy={"max_cost": 50, "max_steps": 1})
    assert reply["plans"][0]["steps"][0]["tool"] == "shop.get_order"
    assert (await client.plan(**options, policy={"max_cost": 0}))["plans"] == []
    assert "policy.vibe" in (await client.plan(**options, policy={"vibe": 1}))["error"]["message"]
    session = await client.guide(goal="Get the order 7", policy={"max_cost": 0, "max_steps": 3})
    priced = [option for option in session.options if option.cost]
    assert priced and not any(option.viable for option in priced)
