"""Saved flows as tools, and one call across integrations."""

import pytest

from flow_support import Books, echo, note, step


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    settings = "[servers.reads]\nceiling = 'read'\n[servers.two]\nintegrations = ['acme', 'zeta']"
    with Books(
        tmp_path_factory.mktemp("home"), vendors=("acme", "beta", "zeta"), settings=settings
    ) as server:
        yield server


def save(client, name, *plan, **terms):
    return client.call("flow.into", plan=plan, save_as_skill=True, name=name, **terms)


def test_a_skill_is_a_durable_tool_of_its_account_alone(books):
    plan = [note("n", "$input.who"), echo("e", "hello $n.result.sent")]
    saved = save(books, "greet", *plan, input_data={"who": "Ann"}, description="Welcome a newcomer warmly")
    other = books.account("other")
    [hit] = books.restart().call("discovery.discover", goal="welcome a newcomer", limit=1)["results"]
    assert hit["input_contract"]["properties"] == {"who": {"type": "string"}}
    assert books.call(hit["tool_name"], who="Bo")["echo"] == "hello Bo"
    assert books.call("skills.greet", who="Cy")["echo"] == "hello Cy"
    books.call("discovery.perform", skill_id=saved["skill_id"], inputs={"who": "Di"})
    assert books.did("sent Di") == 1 and books.call("runs.list", skill_id=saved["skill_id"])["total"] == 3
    assert "input.who" in books.fail("skills.greet")["message"]

    assert "greet" not in str(
        [other.call("discovery.discover", goal="welcome a newcomer"), other.call("discovery.summary")]
    )
    assert (
        other.fail(hit["tool_name"], who="x")["code"]
        == other.fail("skills.greet", who="x")["code"]
        == "unknown_tool"
    )
    assert other.fail("flow.into", skill_id=saved["skill_id"])["code"] == "unknown_skill"
    save(other, "greet", echo("e", "mine"))
    assert other.call("skills.greet")["echo"] == "mine"

    assert [(s["name"], s["effect"]) for s in books.call("skills.list")["skills"]] == [("greet", "write")]
    books.call("skills.delete", skill_id="greet")
    assert books.fail("skills.greet", who="x")["code"] == "unknown_tool"
    assert other.call("skills.get", skill_id="greet")["plan"] == [echo("e", "mine")]


def test_only_a_flow_that_succeeds_is_saved(books):
    client = books.account("careful")
    client.fail("flow.into", plan=[step("f", "acme.get_flaky", needs="never")], save_as_skill=True)
    assert (
        "another `name`"
        in client.fail("flow.into", plan=[note("n", "x")], save_as_skill=True, name="list")["message"]
    )
    assert client.call("skills.list")["skills"] == [] and not books.did("sent x")
    call = {"tool_name": "acme.get_echo", "args": {"value": "$input.x"}}
    saved = client.call("discovery.perform", **call, save_as_skill=True)["result"]
    assert client.call(saved["tool_name"])["echo"] == "$input.x"


def test_a_skill_that_calls_itself_is_stopped(books):
    client = books.account("looping")
    save(client, "loop", echo("e"))
    save(client, "loop", step("again", "skills.loop"))
    assert "nest" in client.fail("skills.loop")["message"]


def fan(client, **args):
    found = client.call("discovery.perform", demux=True, **args)["result"]["results"]
    return {each["tool"]: each["result"]["id"] for each in found}


def test_strict_demux_reaches_the_same_name_where_policy_allows(books):
    call = {"tool": "acme.create_invoice", "args": {"customer": "A"}}
    assert fan(books, **call) == {
        "acme.create_invoice": "acme invoiced A",
        "beta.create_invoice": "beta invoiced A",
    }
    assert fan(books.account("default", "/servers/two"), **call).keys() == {"acme.create_invoice"}
    assert (
        books.account("default", "/servers/reads").fail("discovery.perform", demux=True, **call)["code"]
        == "unknown_tool"
    )


def test_fuzzy_demux_matches_types_and_confirms_writes(books):
    call = {"tool": "create_invoice", "args": {"customer": "F"}, "demux_mode": "fuzzy"}
    error = books.fail("discovery.perform", demux=True, **call)
    assert error["code"] == "confirmation_required" and not books.did("acme invoiced F")
    assert error["targets"] == ["acme.create_invoice", "beta.create_invoice", "zeta.add_invoice"]
    assert fan(books, **call, confirm=True)["zeta.add_invoice"] == "zeta invoiced F"


def test_a_misspelt_input_does_not_fall_back_on_the_default(books):
    save(books, "hail", echo("e", "$input.region"), validate_only=True)
    books.call("toolsmith.temper", skill_id="hail", inputs={"region": "north"})
    assert books.call("skills.hail")["echo"] == "north"
    assert "Did you mean 'region'" in books.fail("skills.hail", regoin="south")["message"]
