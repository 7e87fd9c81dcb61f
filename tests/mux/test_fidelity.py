"""What goes to an upstream and comes back is whole, on every transport and between any two eras."""

import json
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Server, eventually
from mcp_support import ACCEPT, ELICIT, KEY, MODERN, Raw, events, said
from upstreams.puppet import Site, child, text

OLD = "2025-11-25"
WAYS = ["old_child", "new_child", "old_site", "new_site", "sse"]
CYCLIC = {"type": "object", "properties": {"nodes": {"items": {"$ref": "#/properties/nodes/items"}}}}
ODD = [
    {
        "name": "get.user",
        "description": "a; b && <script>",
        "inputSchema": CYCLIC,
        "_meta": {"x/y": 1},
        "new": 1,
    },
    {"name": "get_user", "inputSchema": {"type": "object"}, "outputSchema": {"type": "object"}},
    {"name": "memory:" + "long" * 20, "inputSchema": {"type": "object"}},
    {"name": "careless", "description": None, "annotations": []},
    {"description": "nameless"},
    {"name": "say_typed", "inputSchema": {}, "outputSchema": {"type": "object", "required": ["total"]}},
]


def mirroring(name, kind, header="Region"):
    return {"name": name, "inputSchema": {"properties": {"where": {"type": kind, "x-mcp-header": header}}}}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "log"


@pytest.fixture(scope="module")
def sites(log):
    marked = [
        mirroring("route", "string"),
        mirroring("bad", "number"),
        mirroring("worse", "string", "a\r\nb"),
    ]
    with ExitStack() as stack:
        yield {
            "old_site": stack.enter_context(Site(name="old_site", log=str(log), moved="/mcp")),
            "new_site": stack.enter_context(Site(name="new_site", era="modern", tools=marked)),
            "both": stack.enter_context(Site(name="both", era="both")),
            "sse": stack.enter_context(Site(name="sse", log=str(log))),
        }


@pytest.fixture(scope="module")
def server(tmp_path_factory, sites, log):
    upstreams = {name: {"url": f"{site.url}/mcp"} for name, site in sites.items()} | {
        "sse": {"url": f"{sites['sse'].url}/sse"},
        "moved": {"url": f"{sites['old_site'].url}/moved"},
        "old_child": child(name="old_child", log=str(log), instructions="Be old.", tools=ODD, noise=True),
        "new_child": child(name="new_child", log=str(log), instructions="Be new.", era="modern"),
        "own": child(name="own", scheme="own", tools=ODD) | {"prefix": "", "extraTools": ["unlisted"]},
        "both_child": child(era="both"),
        "learner": child(era="both"),
        "pinned": child(era="both") | {"protocol": "legacy"},
        "db": child(name="sqlite"),
    }
    packs = {"paged": 'upstream_truncated(upstream(db), _, ends("(more)")).'}
    with Server(tmp_path_factory.mktemp("home"), "--expose", "all", upstreams=upstreams, packs=packs) as it:
        yield it


def answered(client, tool, request, answer):
    """The result of a call in which the upstream asks `request` and the client gives `answer`."""
    call = {"name": tool, "arguments": {"request": request}}
    if client.revision == MODERN:
        asking = client.ask("tools/call", **call)["result"]
        [(key, asked)] = asking["inputRequests"].items()
        assert asked == request
        again = {"requestState": asking["requestState"], "inputResponses": {key: answer}}
        return client.ask("tools/call", **call, **again)["result"]
    with client.open(client.message("tools/call", **call)) as response:
        stream = events(response)
        asked = next(stream)
        assert asked["params"] == request["params"]
        client.post({"jsonrpc": "2.0", "id": asked["id"], "result": answer})
        return next(stream)["result"]


@pytest.mark.parametrize("way", [*WAYS, "moved"])
def test_a_tool_on_the_last_page_is_called(server, way):
    assert server.call(f"{way}.echo", text="é\n\u2028 ")["text"] == "é\n\u2028 "


def test_one_session_and_a_few_connections_serve_many_calls(server, sites):
    site = sites["old_site"]
    server.call("old_site.who")
    requests, connections = len(site.requests), len(site.connections)
    assert len({server.call("old_site.who")["session"] for _ in range(30)}) == 1
    assert site.requests[requests:] == ["tools/call"] * 30
    assert len(site.connections) - connections < 10


def test_odd_tools_are_listed_under_names_that_clients_take(server):
    listed = {tool["name"]: tool for tool in Raw(server).ask("tools/list")["result"]["tools"]}
    assert all(len(name) <= 48 and name.replace("-", "_").isidentifier() for name in listed)
    assert [t | {"name": "get.user"} for n, t in listed.items() if n.startswith("get_user-")] == ODD[:1]
    assert listed["get_user"] == ODD[1]
    assert listed["careless"] == {"name": "careless", "inputSchema": {"type": "object"}}
    reached = {said(Raw(server).call(name))["tool"] for name in listed if "user" in name or "long" in name}
    assert reached == {tool["name"] for tool in ODD[:3]}


def test_results_pass_a_transparent_upstream_unchanged(server):
    client = Raw(server, OLD)
    blocks = [
        {"type": "image", "data": "AAE=", "mimeType": "image/png", "annotations": {"priority": 1}},
        {"type": "audio", "data": "AAE=", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "own://a", "name": "a", "_meta": {"x/y": 1}},
        {"type": "resource", "resource": {"uri": "own://a", "blob": "AAE="}},
    ]
    values = st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=3)
    )

    @settings(max_examples=25)
    @given(st.lists(st.sampled_from(blocks), max_size=3), values, st.booleans())
    def check(content, value, failed):
        result = {"content": content, "structuredContent": {"v": value}, "isError": failed, "novel": [value]}
        got = client.call("say", result=result | {"_meta": {"x/trace": 7}})
        assert got.pop("_meta")["x/trace"] == 7
        assert got == result

    check()


def test_images_and_structured_content_survive_the_envelope(server):
    image = {"type": "image", "data": "AAE=", "mimeType": "image/png"}
    assert image in Raw(server).call("new_site.say", result={"content": [image]})["content"]
    assert server.call("sse.say", result={"content": [], "structuredContent": {"total": 3}})["total"] == 3


def test_failures_keep_their_message(server):
    failure = text("no such user") | {"isError": True}
    assert "no such user" in server.fail("old_child.say_typed", result=failure)["message"]
    assert Raw(server).call("say_typed", result=failure)["content"] == failure["content"]
    error = {"code": -32050, "message": "Slow down", "data": {"after": 3}}
    assert server.fail("new_site.fail", error=error)["rpc"] == error
    assert Raw(server).ask("tools/call", name="fail", arguments={"error": error})["error"] == error


def test_a_missing_argument_is_refused_unless_the_upstream_is_transparent(server):
    error = server.fail("sse.echo", txet="a")
    assert (error["code"], "Did you mean 'text'" in error["message"]) == ("invalid_arguments", True)
    assert Raw(server).call("echo")["content"] == text("nothing")["content"]


def test_a_tool_that_its_upstream_does_not_list_is_called_only_if_the_operator_names_it(server):
    assert said(Raw(server).call("unlisted"))["tool"] == "unlisted"
    assert said(Raw(server).call("unnamed"))["error"]["code"] == "unknown_tool"


def test_packs_mark_failures_and_truncation(server):
    assert "no such table" in server.fail("db.echo", text="Database error: no such table: t")["message"]
    assert server.call("sse.echo", text="Database error: a log line")["text"]
    assert server.call("db.echo", text="a, b (more)\n")["partial"] is True
    assert "partial" not in server.call("db.echo", text="(more) or less")
    (server.home / "rules" / "paged.pl").write_text('upstream_truncated(_, echo, starts("(more)")).')
    eventually(lambda: "partial" in server.call("db.echo", text="(more) or less"))


@pytest.mark.parametrize("way", ["old_child", "old_site"])
def test_what_javascript_and_python_pass_for_json_is_read(server, way):
    line = '{"jsonrpc":"2.0","id":ID,"result":{"content":[],"structuredContent":{"a":"\\ud83d\xff","b":NaN}}}'
    assert server.call(f"{way}.raw", line=line) | {"_dg": 0} == {"a": "\ufffd\ufffd", "b": None, "_dg": 0}


@pytest.mark.parametrize("way", ["old_child", "old_site"])
@pytest.mark.parametrize("line", ['{"jsonrpc":"2.0","id":ID,"result":{"a":}}', '{"jsonrpc":"2.0","id":ID}'])
def test_a_malformed_answer_fails_its_call_at_once(server, way, line):
    assert server.fail(f"{way}.raw", line=line)["code"] == "upstream_error"
    assert server.call(f"{way}.echo", text="still here")


@pytest.mark.parametrize("revision", [OLD, MODERN])
@pytest.mark.parametrize("way", WAYS)
def test_questions_reach_the_client_and_answers_the_upstream(server, way, revision):
    client = Raw(server, revision, {"elicitation": {}, "sampling": {}})
    assert said(answered(client, f"{way}.ask", ELICIT, ACCEPT))["content"] == ACCEPT["content"]
    sample = {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 5}}
    completion = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "hi"}}
    assert said(answered(client, f"{way}.ask", sample, completion))["model"] == "m"


def test_a_tool_that_fails_for_want_of_requests_moves_its_clients_to_the_legacy_era(server):
    client = Raw(server, MODERN, {"elicitation": {}})
    failure = text("elicitation via server-initiated requests is unavailable") | {"isError": True}
    assert said(client.call("learner.who"))["era"] == "modern"
    assert "call again" in said(client.call("learner.say", result=failure))["error"]["message"]
    assert said(client.call("learner.who"))["era"] == "legacy"


def test_a_question_that_nobody_can_answer_fails_plainly(server):
    assert server.call("old_child.ask", request=ELICIT)["refused"]["code"] == -32601
    assert "needs elicitation" in server.fail("new_site.ask", request=ELICIT)["message"]


@pytest.mark.parametrize("way", ["both", "both_child"])
def test_a_server_of_both_eras_is_met_in_the_clients_own(server, way):
    for revision, era in [(MODERN, "modern"), (OLD, "legacy"), (MODERN, "modern")]:
        assert said(Raw(server, revision, {"sampling": {}}).call(f"{way}.who"))["era"] == era
    assert server.call("pinned.who")["era"] == "legacy"


@pytest.mark.parametrize("revision", [OLD, MODERN])
@pytest.mark.parametrize("way", WAYS)
def test_progress_logs_and_meta_are_relayed(server, way, revision):
    client, meta = Raw(server, revision), {"progressToken": "mine", "x/trace": 7}
    if revision == OLD:
        client.ask("logging/setLevel", level="notice")
    else:
        meta[KEY + "logLevel"] = "notice"

    def call(tool, **args):
        return client.post(client.message("tools/call", meta, name=f"{way}.{tool}", arguments=args))[1]

    told = call("notify", method="notifications/progress", params={"progress": 1, "message": "half"})
    assert told[0]["params"] == {"progress": 1, "message": "half", "progressToken": "mine"}
    told = call("notify", method="notifications/message", params={"level": "error", "data": "oh"})
    assert told[0]["params"]["data"] == "oh"
    seen = said(call("who")[-1]["result"])
    assert seen["meta"]["x/trace"] == 7
    assert (seen["level"] or seen["meta"][KEY + "logLevel"]) in ("notice", "info", "debug")


@pytest.mark.parametrize("way", ["old_child", "new_child", "old_site", "sse"])
def test_cancellation_reaches_the_upstream(server, log, way):
    log.write_text("")
    client = Raw(server)
    connection = client.send(client.message("tools/call", name=f"{way}.wait", arguments={}))
    eventually(lambda: "waiting" in log.read_text())
    connection.close()
    eventually(lambda: "cancelled" in log.read_text())


def test_a_broken_stream_is_resumed_and_the_call_is_not_repeated(server, sites):
    before = sites["old_site"].requests.count("tools/call")
    assert server.call("old_site.echo", text="late", pause=True)["text"] == "late"
    assert sites["old_site"].requests.count("tools/call") == before + 1


def test_marked_arguments_become_headers(server):
    assert server.call("new_site.route", where="eu")["headers"]["Mcp-Param-Region"] == "eu"
    assert (
        server.call("new_site.route", where="a\r\nb")["headers"]["Mcp-Param-Region"] == "=?base64?YQ0KYg==?="
    )
    assert "Mcp-Param-Region" not in server.call("new_site.route", where=None)["headers"]
    problem = server.call("discovery.summary")["problems"]["new_site"]
    assert "'bad' is left out" in problem and "'worse' is left out" in problem


@pytest.mark.parametrize("way", WAYS)
def test_a_new_tool_joins_the_catalog(server, way):
    server.call(f"{way}.grow", name="fresh")
    eventually(lambda: server.send(f"{way}.fresh")[0] == 200)


def test_every_upstreams_instructions_are_kept(server):
    instructions = Raw(server, OLD).introduction["instructions"]
    assert "## old_child\n\nBe old." in instructions and "## new_child\n\nBe new." in instructions


def test_prompts_are_merged_and_routed(server):
    client = Raw(server, OLD)
    names = {prompt["name"] for prompt in client.ask("prompts/list")["result"]["prompts"]}
    assert {"thank", *(f"{way}_thank" for way in WAYS)} <= names
    got = client.ask("prompts/get", name="new_site_greet", arguments={"whom": "Ada"})["result"]
    assert got == {
        "messages": [{"role": "user", "content": text("new_site greet Ada")["content"][0]}],
        "extra": 1,
    }
    ref, argument = {"type": "ref/prompt", "name": "sse_part"}, {"name": "whom", "value": ""}
    assert client.ask("completion/complete", ref=ref, argument=argument)["result"]["completion"] == {
        "values": ["sse", "part"]
    }
    assert "sse_part" in client.ask("prompts/get", name="sse_prat")["error"]["message"]


def test_every_resource_can_be_read_although_uris_clash(server):
    client = Raw(server, OLD)

    def read(uri):
        return client.ask("resources/read", uri=uri)

    uris = [r["uri"] for r in client.ask("resources/list")["result"]["resources"] if r["uri"].endswith("c")]
    contents = [read(uri)["result"]["contents"][0] for uri in uris]
    assert [content["uri"] for content in contents] == uris
    assert {content["text"] for content in contents} >= {*WAYS, "own"}
    assert read("own://a")["result"]["contents"][1] == {"uri": "x:y", "blob": "AAE="}
    assert read("new_child://7/text")["result"]["contents"][0]["text"] == "new_child"
    assert read("new_child://missing")["error"]["code"] == -32002


@pytest.mark.parametrize("way", WAYS)
def test_subscriptions_and_list_changes_are_relayed(server, way):
    client, uri = Raw(server, OLD), f"{way}://1/text"
    with client.open() as response:
        assert client.ask("resources/subscribe", uri=uri)["result"] == {}
        assert server.call(f"{way}.who")["subscribed"] == [uri]
        stream = (event for event in events(response) if "tools" not in event["method"])
        server.call(
            f"{way}.notify", method="notifications/resources/updated", params={"uri": uri}, unasked=True
        )
        assert next(stream)["params"] == {"uri": uri}
        server.call(f"{way}.notify", method="notifications/prompts/list_changed", unasked=True)
        assert next(stream)["method"] == "notifications/prompts/list_changed"
    client.ask("resources/unsubscribe", uri=uri)
    eventually(lambda: server.call(f"{way}.who")["subscribed"] == [])


def test_prompts_and_resources_are_governed(server):
    client = Raw(server.account("poor", credits=0))
    assert "insufficient_credits" in json.dumps(client.ask("resources/read", uri="own://a"))
    assert "insufficient_credits" in json.dumps(client.ask("prompts/get", name="greet"))
    server.configure('[servers.narrow]\nintegrations = ["sse"]\n')
    narrow = server.account("default", prefix="/servers/narrow")
    eventually(lambda: narrow.send("sse.who")[0] == 200)
    listed = Raw(narrow).ask("prompts/list")["result"]["prompts"]
    assert {prompt["name"].partition("_")[0] for prompt in listed} == {"sse"}
    assert "error" in Raw(narrow).ask("resources/read", uri="horncell://own/own://a")
    assert "Be old" not in str(Raw(narrow, OLD).introduction)
