"""Framing, headers, sessions and streams, as they are on the wire."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Server, eventually
from mcp_support import KEY, MODERN, Raw, events, mirrors, modern, request, said

LINK = {"type": "resource_link", "uri": "file:///a", "name": "a"}
AUDIO = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}


def refusal(client, message, headers=None):
    status, [answer] = client.post(message, headers)
    assert answer["id"] == message["id"]
    return status, answer["error"]["code"]


@pytest.mark.parametrize(
    "headers",
    [
        {"MCP-Protocol-Version": None},
        {"MCP-Protocol-Version": "2025-11-25"},
        {"Mcp-Method": None},
        {"Mcp-Method": "TOOLS/CALL"},
        {"Mcp-Name": None},
        {"Mcp-Name": "search"},
        {"mcp-name": "search"},
        {"Mcp-Name": "=?base64?!!?="},
        {"Mcp-Param-Region": None},
        {"Mcp-Param-Region": "east"},
    ],
)
def test_headers_must_mirror_the_body(theatre, headers):
    message = modern("tools/call", name="route", arguments={"region": "west"})
    assert refusal(Raw(theatre), message, {"Mcp-Param-Region": "west"} | headers) == (400, -32020)


def test_modern_requests_are_checked_one_by_one(theatre):
    client = Raw(theatre)
    assert refusal(client, request("tools/list")) == (400, -32602)
    assert refusal(client, modern("tools/list", {}, {f"{KEY}clientCapabilities": None})) == (400, -32602)
    assert refusal(client, modern("tools/list", {}, {f"{KEY}logLevel": "loud"})) == (400, -32602)
    assert refusal(client, modern("tools/call", name="tasks.list", arguments=[])) == (200, -32602)
    assert refusal(client, modern("tools/list", cursor="next")) == (200, -32602)
    for removed in ("initialize", "ping", "logging/setLevel", "resources/subscribe"):
        assert refusal(client, modern(removed)) == (404, -32601)
    future = modern("tools/list", {}, {f"{KEY}protocolVersion": "2099-01-01"})
    status, [answer] = client.post(future, {"MCP-Protocol-Version": "2099-01-01"})
    assert (status, answer["error"]["code"], answer["error"]["data"]["requested"]) == (
        400,
        -32022,
        "2099-01-01",
    )
    assert (
        answer["error"]["data"]["supported"] == client.ask("server/discover")["result"]["supportedVersions"]
    )


def test_modern_results_say_their_type_server_and_freshness(theatre):
    for method, params in [
        ("tools/list", {}),
        ("prompts/list", {}),
        ("resources/read", {"uri": "stage://script"}),
    ]:
        result = Raw(theatre).ask(method, **params)["result"]
        assert (result["resultType"], result["ttlMs"], result["cacheScope"]) == ("complete", 0, "private")
        assert result["_meta"][f"{KEY}serverInfo"]["name"] == "horncell"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"{", -32700),
        (b"7", -32600),
        (b"[]", -32600),
        (b'{"jsonrpc":"2.0","id":true,"method":"ping"}', -32600),
    ],
)
def test_what_is_no_message_is_refused(theatre, body, code):
    status, _, answer = theatre.request("POST", "/mcp", body)
    assert (status, json.loads(answer)["error"]["code"]) == (400, code)


METHODS = (
    "initialize server/discover tools/list tools/call prompts/get resources/read resources/subscribe "
    "resources/unsubscribe completion/complete logging/setLevel tasks/get tasks/update "
    "notifications/cancelled"
)
MEMBERS = (
    "name uri arguments ref level taskId requestId requestState inputResponses protocolVersion capabilities "
    f"clientInfo progressToken elicitation extensions {KEY}clientInfo {KEY}logLevel {KEY}clientCapabilities"
)
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "é.x", "search", "greet", "stage://script"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(MEMBERS.split()), inner, max_size=3)
    ),
    max_leaves=5,
)
OBJECTS = st.dictionaries(st.sampled_from(MEMBERS.split()), VALUES, max_size=5)


@settings(max_examples=200)
@given(st.sampled_from(METHODS.split()), OBJECTS, OBJECTS, st.booleans())
def test_no_shape_of_parameters_breaks_the_gateway(theatre, method, params, meta, is_modern):
    message = (
        modern(method, {"elicitation": {}}, meta, **params)
        if is_modern
        else request(method, **params, _meta=meta)
    )
    headers = {name: ascii(value).strip("'") for name, value in mirrors(message).items()} if is_modern else {}
    status, _, body = theatre.request("POST", "/mcp", message, headers | {"Accept": "application/json"})
    assert status in (200, 400, 404)
    assert json.loads(body)["id"] == message["id"]
    assert b"unexpectedly" not in body


@pytest.mark.parametrize("revision", [MODERN, "2025-11-25"])
def test_a_response_streams_only_when_something_goes_first(theatre, revision):
    client = Raw(theatre, revision)
    with client.open(client.message("tools/call", name="search")) as response:
        assert response.getheader("Content-Type") == "application/json"
    narrate = client.message("tools/call", {"progressToken": "mine"}, name="narrate")
    *before, last = client.post(narrate)[1]
    progress = [each["params"] for each in before if each["method"] == "notifications/progress"]
    assert [(each["progressToken"], each["progress"]) for each in progress] == [("mine", 1), ("mine", 2)]
    assert len(before) == (2 if revision == MODERN else 4)  # A modern client gets logs only on request.
    assert "result" in last
    assert len(client.post(narrate, {"Accept": "application/json"})[1]) == 1


@pytest.mark.parametrize("revision", [MODERN, "2025-11-25"])
def test_a_transparent_tool_is_answered_unchanged(theatre, revision):
    client = Raw(theatre, revision)
    own = {"content": [], "structuredContent": {"a": 1}, "isError": True, "novel": [1], "_meta": {"x/y": 1}}
    result = client.call("say", result=own)
    assert result["_meta"].pop("_dg")["execution_id"]
    result["_meta"].pop(f"{KEY}serverInfo", None)
    assert result == own | ({"resultType": "complete"} if revision == MODERN else {})

    error = {"code": 4711, "message": "No.", "data": [1]}
    assert client.ask("tools/call", name="fail", arguments={"error": error})["error"] == error
    enveloped = client.call("crm_fail", error=error)
    assert enveloped["isError"]
    assert said(enveloped)["error"]["rpc"] == error


@pytest.mark.parametrize(
    ("revision", "kinds"),
    [
        ("2025-06-18", ["resource_link", "audio"]),
        ("2025-03-26", ["text", "audio", "text"]),
        ("2024-11-05", ["text", "resource", "text"]),
    ],
)
def test_content_that_a_revision_lacks_is_bridged(theatre, revision, kinds):
    client = Raw(theatre, revision)
    assert client.introduction["protocolVersion"] == revision
    content = client.call("say", result={"content": [LINK, AUDIO], "structuredContent": {"a": 1}})["content"]
    assert [block["type"] for block in content] == kinds
    assert "file:///a" in json.dumps(content[0])
    assert "AAAA" in json.dumps(content[1])
    assert [json.loads(block["text"]) for block in content[2:]] == [{"a": 1}] * (len(kinds) - 2)
    assert client.ask("prompts/get", name="greet")["result"]["messages"][0]["content"]["type"] == kinds[1]


def test_modern_schemas_and_values_are_bridged_for_legacy_clients(theatre):
    def count(client):
        [tool] = [tool for tool in client.ask("tools/list")["result"]["tools"] if tool["name"] == "count"]
        result = client.call("count", result={"content": [], "structuredContent": [1, 2]})
        shape = tool.get("outputSchema"), tool["inputSchema"]["properties"]["anything"]
        return shape, result.get("structuredContent"), result["content"]

    assert count(Raw(theatre)) == (({"type": "array"}, True), [1, 2], [])
    assert count(Raw(theatre, "2025-11-25")) == ((None, {}), None, [{"type": "text", "text": "[1,2]"}])


def test_batches_belong_to_the_revisions_that_have_them(theatre):
    ping, call, hello = request("ping"), request("tools/call", name="search"), request("initialize")
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    client = Raw(theatre, "2025-03-26")
    status, [answers] = client.post([ping, notice, 7, call])
    assert (status, [answer["id"] for answer in answers]) == (200, [ping["id"], None, call["id"]])
    assert client.post([notice]) == (202, [])
    assert client.post([hello])[0] == client.post([ping] * 101)[0] == 400
    assert Raw(theatre, "2025-06-18").post([ping])[0] == 400


def test_a_session_belongs_to_its_account_and_server_until_it_is_deleted(theatre):
    client = Raw(theatre, "1999-01-01")
    assert client.introduction["protocolVersion"] == "2025-11-25"
    for other in (theatre.account("stranger"), theatre.account("default", "/servers/annex")):
        assert other.request("POST", "/mcp", request("ping"), client.headers)[0] == 404
        assert other.request("DELETE", "/mcp", None, client.headers)[0] == 404
    assert client.post(request("ping"), {"MCP-Protocol-Version": "1999-01-01"})[0] == 400
    assert theatre.request("GET", "/mcp")[0] == 405
    with client.open() as stream:
        assert theatre.request("DELETE", "/mcp", None, client.headers)[0] == 204
        assert list(events(stream)) == []
    assert client.post(request("ping"))[0] == 404


def test_sessions_are_bounded_and_expire_unless_in_use(tmp_path):
    def alive(client):
        return client.post(request("ping"))[0] == 200

    with Server(tmp_path, settings="[mcp]\nsessions = 2") as server:
        listener = Raw(server, "2025-11-25")
        with listener.open() as stream:
            oldest, newest = Raw(server, "2025-11-25"), Raw(server, "2025-11-25")
            assert (alive(oldest), alive(newest)) == (False, True)
            with newest.open():
                status, _, body = server.request("POST", "/mcp", request("initialize", protocolVersion="x"))
                assert (status, json.loads(body)["error"]["data"]["limit"]) == (429, "mcp.sessions")
            server.configure("[mcp]\nsession_idle_seconds = 0.01")
            eventually(lambda: not alive(newest))
            assert alive(listener)

            modern_client = Raw(server)
            with modern_client.open(modern("subscriptions/listen", notifications={})) as listening:
                server.process.terminate()
                assert list(events(listening))[-1]["result"]["resultType"] == "complete"
            assert list(events(stream)) == []


def announce(client, what, **params):
    client.call("announce", method=f"notifications/{what}", params=params)


def test_a_session_hears_of_changes_and_of_the_resources_it_subscribed_to(theatre):
    client = Raw(theatre, "2025-11-25")
    with client.open() as stream:
        heard = events(stream)
        assert client.ask("resources/subscribe", uri="stage://script")["result"] == {}
        announce(client, "resources/updated", uri="stage://other")
        announce(client, "resources/updated", uri="stage://script")
        updates = (each for each in heard if "list_changed" not in each["method"])
        assert next(updates)["params"] == {"uri": "stage://script"}
        client.ask("resources/unsubscribe", uri="stage://script")
        announce(client, "resources/updated", uri="stage://script")
        client.call("grow")
        assert next(heard)["method"] == "notifications/tools/list_changed"


def test_a_listener_gets_what_it_asked_for_and_nothing_else(theatre):
    client = Raw(theatre)
    wanted = {"promptsListChanged": True, "resourceSubscriptions": ["stage://script"]}
    listen = modern("subscriptions/listen", notifications=wanted | {"novel": True})
    tag = {f"{KEY}subscriptionId": listen["id"]}
    with client.open(listen) as stream:
        heard = events(stream)
        assert next(heard)["params"] == {"_meta": tag, "notifications": wanted}
        announce(client, "resources/list_changed")
        announce(client, "message", level="error", data="x")
        announce(client, "resources/updated", uri="stage://script")
        assert next(heard)["params"] == {"_meta": tag, "uri": "stage://script"}
        announce(client, "prompts/list_changed")
        assert next(heard)["method"] == "notifications/prompts/list_changed"


def test_a_legacy_call_outlives_its_connection_but_not_its_cancellation(theatre, tmp_path):
    client = Raw(theatre, "2025-11-25")

    def abandon(seconds, diary):
        call = request("tools/call", name="linger", arguments={"seconds": seconds, "diary": str(diary)})
        connection = client.send(call)
        eventually(diary.exists)
        return call["id"], connection

    abandon(0.4, tmp_path / "kept")[1].close()
    eventually(lambda: (tmp_path / "kept").read_text() == "started\nfinished\n")

    request_id, connection = abandon(60, tmp_path / "cancelled")
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request_id}}
    assert Raw(theatre, "2025-11-25").post(cancel) == (202, [])  # Another session's is not its to cancel.
    assert client.call("search")
    assert (tmp_path / "cancelled").read_text() == "started\n"
    client.post(cancel)
    assert list(events(connection.getresponse())) == []
    connection.close()
    eventually(lambda: "cancelled" in (tmp_path / "cancelled").read_text())
