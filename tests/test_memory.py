import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Server, eventually
from scripted import Scripted

FISCAL = "The fiscal year starts in February. Finance changed it after the merger, so older reports differ."


@pytest.fixture(scope="module")
def model():
    with Scripted() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    home, reader = tmp_path_factory.mktemp("home"), '[servers.reader]\nceiling = "read"\n'
    with Server(home, settings=f"[search]\n{reader}", env=model.env) as server:
        server.call("attention.remember", text=FISCAL)
        server.call("attention.remember", text="Amounts are wanted in euros", kind="preference", pinned=True)
        server.call("attention.remember", text="Deploys are frozen on Fridays", tags=["release"])
        facts = "relation('Acme Corp', owns, bolt). metric(bolt, revenue, 12). metric(zed, revenue, 3)."
        server.call("logic.assert", prolog=f"{facts} attribute('Acme Corp', card, '4111 1111 1111 1111').")
        eventually(lambda: server.call("attention.nearest", query="x")["seed_mode"] == "semantic", 100)
        yield server


def test_recall_is_by_meaning(server):
    found = server.call("attention.nearest", query="when does the accounting period begin?", limit=1)
    assert ([each["text"] for each in found["results"]], found["seed_mode"]) == ([FISCAL], "semantic")


def test_context_has_what_is_pinned_relevant_or_named(server):
    context = server.call("logic.hydrate", goal="financial year results of acme corp")["context"]
    assert all(part in context for part in ("euros", FISCAL, "Acme Corp owns bolt", "bolt revenue: 12"))
    assert not any(part in context for part in ("Fridays", "zed", "4111"))


def test_a_tight_budget_shortens_and_says_so(server):
    reply = server.call("logic.hydrate", goal="the fiscal year", token_budget=45)
    assert [item["level"] for item in reply["receipt"]["items"]] == ["full", "gist"]
    assert reply["context"].endswith("starts in February. …")


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 150), st.text(st.characters(codec="utf-8"), max_size=20))
def test_the_budget_holds(server, budget, words):
    reply = server.call("logic.hydrate", goal=f"fiscal year of Acme Corp {words}", token_budget=budget)
    assert len(reply["context"].encode()) <= 3 * budget
    assert reply["receipt"]["tokens"] <= budget


def test_a_memory_can_be_replaced_forgotten_and_joined(server):
    def texts():
        return [
            each["text"] for each in server.call("attention.nearest", query="office", journal="j")["results"]
        ]

    old = server.call("attention.remember", text="The office is in Oslo", journal="j")["id"]
    assert texts() == ["The office is in Oslo"]
    text = "The office is in Bergen'), halt. %"
    new = server.call("attention.remember", text=text, journal="j", replaces=[old])["id"]
    assert texts() == [text]
    assert server.call("logic.query", namespace="j", prolog="memory(Id, _, _, _, _)")["results"] == [
        {"Id": new}
    ]
    assert server.call("attention.forget", ids=[old, new], journal="j")["forgotten"] == 1
    assert texts() == []


def test_another_account_recalls_nothing(server):
    reply = server.account("ann").call("logic.hydrate", goal="fiscal year of Acme Corp")
    assert (reply["context"], reply["receipt"]["seed_mode"]) == ("", "empty")


def test_without_models_the_fallbacks_are_declared(tmp_path):
    with Server(tmp_path) as server:
        server.call("attention.remember", text=FISCAL)
        for goal, mode in (("fiscal years", "lexical"), ("accounting period", "recency")):
            reply = server.call("logic.hydrate", goal=goal)
            assert (reply["receipt"]["seed_mode"], FISCAL in reply["context"]) == (mode, True)
            assert reply["_dg"]["degraded"]
        reply = server.call("latent.expand", seed="tea")
        assert (reply["concepts"], reply["frontier_dry"]) == ([], True)
        assert "No language model" in reply["_dg"]["degraded"][0]
        assert server.call("latent.orient", concept="tea", axes=["hot vs cold"])["position"] is None


def proposing(*names):
    return {"concepts": [{"name": name, "relation": "involves"} for name in names]}


def test_a_concept_is_charted_once(server, model):
    model.script(proposing("Trust", "price", "churn"))
    first = server.call("latent.expand", seed="Churn", levels=1)
    assert [concept["name"] for concept in first["concepts"]] == ["trust", "price"]
    again = server.call("latent.expand", seed="churn ", levels=1)
    assert (again["concepts"], len(model.requests)) == (first["concepts"], 1)
    assert (first["_dg"]["credits"]["llm"] > 0, again["_dg"]["credits"]["llm"]) == (True, 0)

    model.script(proposing("churn"), proposing())
    assert server.call("latent.expand", seed="churn", levels=3)["frontier_dry"]


def test_a_bridge_and_a_horizon(server, model):
    model.script(proposing("waves", "rhythm"), proposing("waves"))
    bridge = server.call("latent.expand", seed="music", mode="bridge", target="optics", atlas="b")
    assert bridge["path"] == ["music", "waves", "optics"]
    model.script(proposing(), proposing("lenses"))
    beyond = server.call("latent.horizon", known=["music", "optics"], count=2, atlas="b")["horizon"]
    assert beyond == [
        {"name": "waves", "borders": ["music", "optics"]},
        {"name": "lenses", "borders": ["optics"]},
    ]


def test_a_reader_expands_without_writing(server, model):
    model.script(proposing("leaves"))
    reader = server.account("bob", prefix="/servers/reader")
    assert reader.call("latent.expand", seed="tea", levels=1)["concepts"] == [{"name": "leaves", "level": 1}]
    assert reader.call("logic.worlds")["namespaces"] == []


def test_orienting(server):
    reply = server.call(
        "latent.orient", concept="glacier", axes=["hot vs cold"], anchors=["piano", "iceberg"]
    )
    assert reply["position"]["hot vs cold"] > 0
    assert reply["anchors"][0]["name"] == "iceberg"
    assert "two different poles" in server.fail("latent.orient", concept="x", axes=["size"])["message"]
