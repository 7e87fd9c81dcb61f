"""Tool search, with the embedding model and in each way of being without it."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Server, eventually
from horncell.catalog.lexical import words
from horncell.catalog.ranking import Ranker, Weights, contract
from horncell.tool import Tool

TOOLS = {
    "getForecast": "Weather forecast for a city.",
    "send_email": "Send an email message to a recipient.",
    "book_flight": "Reserve a seat on a flight.",
    "cancel_flight": "Cancel the reservation of a flight.",
}
MODEL_ON = "[search]\n"


def serve(home, *flags, **options):
    listed = [{"name": n, "description": d, "inputSchema": {"type": "object"}} for n, d in TOOLS.items()]
    (home / "tools.jsonl").write_text("\n".join(map(json.dumps, listed)))
    args = [str(Path(__file__).parent / "upstreams" / "listed.py"), str(home / "tools.jsonl")]
    return Server(home, *flags, upstreams={"desk": {"command": sys.executable, "args": args}}, **options)


def scores(server, goal, **args):
    reply = server.call("discovery.discover", goal=goal, **args)
    return {hit["tool_name"]: hit["score"] for hit in reply["results"]}


def degraded(server):
    reply = server.call("discovery.discover", goal="send an email")
    assert reply["results"][0]["tool_name"] == "desk.send_email"
    return " ".join(reply["_dg"].get("degraded", ()))


def stored(server):
    return dict(server.stored("SELECT digest, used_at FROM vectors"))


@pytest.fixture(scope="module")
def hybrid(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "data").mkdir()
    (home / "data" / "pets.csv").write_text("name,legs\ncat,4\n")
    with serve(home, "--data", home / "data", settings=MODEL_ON) as server:
        if "download" in (why := degraded(server)):
            pytest.skip(why)
        yield server


def test_a_goal_in_other_words_finds_its_tool(hybrid):
    assert not degraded(hybrid)
    assert next(iter(scores(hybrid, "will it rain tomorrow"))) == "desk.getForecast"


def test_each_part_of_a_goal_finds_a_tool(hybrid):
    found = scores(hybrid, "Reserve a flight to Oslo. Check the weather there, then email my boss.")
    assert {"desk.book_flight", "desk.getForecast", "desk.send_email"} <= found.keys()


@pytest.mark.parametrize("name", ["desk.cancel_flight", "desk_cancel_flight", "cancel_flight"])
def test_an_exact_name_wins(hybrid, name):
    assert scores(hybrid, name, limit=1)["desk.cancel_flight"] >= 0.99


@pytest.mark.parametrize(
    ("goal", "wanted"),
    [("total amount by stage", "frame.group"), ("Email my boss. Then draw a bar chart.", "prism.chart")],
)
def test_first_party_tools_are_found_for_their_own_goals(hybrid, goal, wanted):
    assert wanted in scores(hybrid, goal)


def test_scores_compare_between_searches(hybrid):
    everywhere = scores(hybrid, "send an email")["desk.send_email"]
    assert everywhere == scores(hybrid, "send an email", integrations=["desk"])["desk.send_email"] > 0.5
    assert scores(hybrid, "xyzzy plugh qwfp", min_score=0.3) == {}


def test_an_overlong_goal_is_refused(hybrid):
    assert hybrid.fail("discovery.discover", goal="word " * 5000)["limit"] == "goal_length"


def test_the_model_runtime_keeps_no_device_id(tmp_path):
    load = "import horncell.embedding.encoder, onnxruntime"
    subprocess.run([sys.executable, "-c", load], env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())


def test_only_new_tools_are_embedded(hybrid):
    before = stored(hybrid)
    with (hybrid.home / "tools.jsonl").open("a") as file:
        file.write('\n{"name": "hail_taxi", "inputSchema": {"type": "object"}}')
    hybrid.restart()
    assert next(iter(scores(hybrid, "I need a cab"))) == "desk.hail_taxi"
    assert len(stored(hybrid).items() - before.items()) == 1


def test_a_table_added_while_serving_is_found(hybrid):
    (hybrid.home / "data" / "salaries.csv").write_text("employee,salary\nA,1\n")
    assert eventually(lambda: "tables.salaries" in scores(hybrid, "staff wages"))


@pytest.mark.parametrize(
    ("setting", "why"),
    [("embeddings = false", "switched off"), ('model = "./no"', "lacks"), ('model = "./bad"', "not load")],
)
def test_without_a_model_search_is_lexical_and_says_why(tmp_path, setting, why):
    (tmp_path / "bad" / "onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        (tmp_path / "bad" / name).write_text("torn")
    with serve(tmp_path, settings=MODEL_ON + setting) as server:
        assert why in degraded(server)


@pytest.mark.parametrize(("hangs", "why"), [(False, "could not be downloaded"), (True, "still being down")])
def test_an_absent_hub_does_not_stop_the_gateway(tmp_path, hangs, why):
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if hangs:
            hub.listen()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}
        with serve(tmp_path, settings=MODEL_ON + 'model = "tests/uncached"', env=env) as server:
            eventually(lambda: why in degraded(server))


def test_names_split_in_every_style():
    assert words("getHTTPStatus list_URLs a.b-c") == ["get", "HTTP", "Status", "list", "URLs", "a", "b", "c"]


schemas = st.recursive(
    st.none() | st.booleans() | st.text(),
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(st.sampled_from(["properties", "items", "enum", "description"]), inner)
    ),
    max_leaves=8,
)


@given(st.lists(st.tuples(st.text(), schemas), min_size=1, max_size=5), st.text())
def test_any_catalog_gives_ordered_scores_for_allowed_tools_only(described, goal):
    tools = [
        Tool(f"a.t{n}", {"description": d, "inputSchema": s}, None) for n, (d, s) in enumerate(described)
    ]
    ranker, names = Ranker({tool.name: contract(tool) for tool in tools}, None), [tool.name for tool in tools]
    goal = f"{goal} {described[0][0]}"
    weights = Weights(chance=0.1, words=0.2, words_alone=0.6, whole=0.4)
    hits = ranker.best(goal, None, names, 5, weights)
    assert all(0 < score <= 1 for _, score in hits)
    assert hits == sorted(hits, key=lambda hit: -hit[1])
    assert ranker.best(goal, None, names[1:], 5, weights) == [hit for hit in hits if hit[0] != names[0]]
