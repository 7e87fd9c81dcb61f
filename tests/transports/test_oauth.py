import base64
import json
import re

import httpx2
import mcp
import pytest
from mcp.client.oauth import ClientCredentialsAuth
from mcp.client.streamable_http import streamable_http_client

from harness import Client, horncell
from transport_support import ACCESS_CODE, grant, post, stranger


@pytest.fixture
def client(shop):
    return shop.operator.call("operator.client", account="machine", name="nightly")


def test_a_refusal_leads_to_the_token_endpoint(shop):
    def fetched(url):
        return json.loads(stranger(shop).request("GET", url.removeprefix(shop.url))[2])

    challenge = stranger(shop).request("POST", "/servers/sales/mcp")[1]["WWW-Authenticate"]
    resource = fetched(re.fullmatch('Bearer resource_metadata="(.*)"', challenge)[1])
    assert resource["resource"] == f"{shop.url}/servers/sales/mcp"
    metadata = fetched(resource["authorization_servers"][0] + "/.well-known/oauth-authorization-server")
    assert (metadata["issuer"], metadata["token_endpoint"]) == (shop.url, f"{shop.url}/oauth/token")
    assert 'error="invalid_token"' in Client(shop, "wrong").request("POST", "/mcp")[1]["WWW-Authenticate"]


def test_behind_a_proxy_the_public_url_is_named(shop, configure):
    configure('[http]\npublic_url = "https://gateway.example"')
    assert '"https://gateway.example/.well' in stranger(shop).request("POST", "/mcp")[1]["WWW-Authenticate"]


async def test_the_official_client_gets_its_own_token(shop, client):
    url = f"{shop.url}/servers/sales/mcp"
    auth = ClientCredentialsAuth(
        url, issuer=shop.url, scopes=[], client_id=client["client_id"], client_secret=client["client_secret"]
    )
    async with (
        httpx2.AsyncClient(auth=auth) as web,
        mcp.Client(streamable_http_client(url, http_client=web)) as session,
    ):
        assert not (await session.call_tool("tables.people", {})).is_error


def test_the_secret_goes_in_a_form_a_header_or_json(shop, client):
    pair = {name: client[name] for name in ("client_id", "client_secret")}
    basic = "Basic " + base64.b64encode(":".join(pair.values()).encode()).decode()
    for status, granted in (
        grant(shop, client, scope="mcp tools"),
        post(stranger(shop), "/oauth/token", {"grant_type": "client_credentials"}, Authorization=basic),
        post(stranger(shop), "/oauth/token", {"grant_type": "client_credentials", **pair}),
    ):
        assert (status, granted["token_type"], granted["expires_in"]) == (200, "Bearer", 3600)
        user = Client(shop, granted["access_token"])
        assert user.call("tasks.list")["tasks"] == []
        assert user.fail("operator.client")["code"] == "policy_denied"


@pytest.mark.parametrize(
    ("fields", "status", "code"),
    [
        ({"client_secret": "wrong"}, 401, "invalid_client"),
        ({"client_id": "another"}, 401, "invalid_client"),
        ({"grant_type": "password"}, 400, "unsupported_grant_type"),
        ({"grant_type": ""}, 400, "invalid_request"),
        ({"scope": "x" * 70_000}, 400, "invalid_request"),
        ({"resource": "https://elsewhere.example/mcp"}, 400, "invalid_target"),
    ],
    ids=range(6),
)
def test_refused_grants(shop, client, fields, status, code):
    got, body = grant(shop, client, **fields)
    assert (got, body["error"]) == (status, code)


def test_one_kind_of_secret_passes_for_no_other_and_none_is_stored(shop, client):
    access = grant(shop, client)[1]["access_token"]
    assert Client(shop, client["client_secret"]).fail("tasks.list")["code"] == "unauthorized"
    assert grant(shop, client, client_secret=access)[0] == 401
    stored = b"".join(path.read_bytes() for path in shop.home.glob("horncell.db*")) + shop.log.encode()
    assert not any(secret.encode() in stored for secret in (client["client_secret"], access, shop.token))


def test_a_token_is_bound_to_the_server_it_was_asked_for(shop, client):
    for _, granted in (
        grant(shop, client, "/servers/sales"),
        grant(shop, client, resource=f"{shop.url}/servers/sales/mcp"),
    ):
        assert Client(shop, granted["access_token"]).fail("shop.get_order", id="1")["code"] == "policy_denied"
    bound = shop.operator.call("operator.client", server="sales")
    assert grant(shop, bound, "/servers/readonly")[1]["error"] == "invalid_target"
    assert grant(shop, client, "/servers/private")[1]["error"] == "invalid_target"


def test_the_commands_make_list_and_revoke_a_client(shop):
    client = json.loads(shop.command("client", "--account", "cron", "--name", "weekly").stdout)
    user = Client(shop, grant(shop, client)[1]["access_token"])
    user.call("tasks.list")
    assert (
        f'{client["client_id"]} kind="client" account="cron" name="weekly"' in shop.command("revoke").stdout
    )
    shop.command("revoke", client["client_id"])
    assert (user.send("tasks.list")[0], grant(shop, client)[0]) == (401, 401)
    assert shop.operator.fail("operator.revoke", id=client["client_id"])["code"] == "not_found"
    assert shop.operator.fail("operator.revoke")["code"] == "invalid_arguments"


def test_the_commands_need_no_server(tmp_path):
    client = json.loads(horncell("client", "--home", tmp_path).stdout)
    assert horncell("revoke", "--home", tmp_path).stdout.startswith(client["client_id"])
    assert (
        horncell("revoke", "--home", tmp_path, "--account", "default").stdout == "Credentials revoked: 1.\n"
    )


def test_revoking_ends_an_open_event_stream(shop):
    user = shop.account("streamer")
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}
    headers = user.headers | {"Mcp-Session-Id": user.request("POST", "/mcp", hello)[1]["Mcp-Session-Id"]}
    with httpx2.stream("GET", f"{shop.url}/mcp", headers=headers, timeout=10) as stream:
        shop.operator.call("operator.revoke", account="streamer")
        assert (stream.status_code, b"data:" in stream.read()) == (200, False)


def test_self_registration_gives_a_new_account_with_a_budget(shop):
    application = {"agent_name": "default", "access_code": ACCESS_CODE}
    assert post(stranger(shop), "/onramp", application | {"access_code": "wrong"})[0] == 403
    session = Client(shop, post(stranger(shop), "/onramp", application)[1]["session_token"])
    assert session.send("tasks.list")[0] == 401
    client = post(session, "/onramp/complete")[1]
    assert post(session, "/onramp/complete")[0] == 401
    agent = Client(shop, grant(shop, client)[1]["access_token"])
    assert client["account"].startswith("onramp-")
    assert agent.call("tasks.list")["_dg"]["credits"]["remaining"] == 50


def test_self_registration_is_off_by_default_and_bounded(shop, configure):
    application = {"agent_name": "agent", "access_code": ACCESS_CODE}
    configure("accounts = 1")
    assert [post(stranger(shop), "/onramp", application)[0] for _ in range(2)][-1] == 413
    configure("", base="")
    for body in (application, {"agent_name": "agent"}):
        assert "is off" in post(stranger(shop), "/onramp", body)[1]["error"]["message"]
