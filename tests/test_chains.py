"""Certificates over chains of refs, and `horncell verify` running them again."""

import datetime as dt
import json
from decimal import Decimal

import msgspec
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing.parametric import dataframes

from harness import Server, horncell
from horncell.evidence.exports import export_of, input_digest, payload_of
from horncell.payloads.payload import Payload

VISA, OTHER = "4111111111111111", "5555555555554444"
ORDERS = f"id,region,amount,day,card\n1,north,120.5,2026-01-03,{VISA}\n2,south,80,2026-02-01,{OTHER}\n3,north,4100.25,2026-02-07,{VISA}\n"  # noqa: E501
RATES = [{"region": "north", "rate": 2, "card": OTHER}, {"region": "south", "rate": 3, "card": OTHER}]


def gateway(home, **options):
    (home / "orders.csv").write_text(ORDERS)
    return Server(home, "--data", home / "orders.csv", **options)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("chains")) as running:
        yield running


def steps(client, ref, *calls):
    """The envelopes of `calls`, each over the result of the one before."""
    envelopes = []
    for tool, args in calls:
        envelopes.append(client.call(tool, cache_ref=ref, **args)["_dg"])
        ref = envelopes[-1]["cache_ref"]
    return envelopes


def orders(client):
    return client.call("tables.orders")["_dg"]["cache_ref"]


def total(client):
    return steps(
        client,
        orders(client),
        ("frame.filter", {"where": [{"field": "id", "op": "in", "value": list(range(5000))}]}),
        ("frame.join", {"right": RATES, "on": "region"}),
        ("frame.select", {"add": {"z": "amount * rate", "a": "amount + 1"}, "head": True}),
        ("data.aggregate", {"op": "sum", "field": "z"}),
    )


def certified(client, ref):
    return client.call("ctc.certify", cache_ref=ref)["id"]


@pytest.fixture(scope="module")
def export(server):
    envelopes = total(server)
    name = certified(server, envelopes[-1]["cache_ref"])
    return envelopes, server.call("ctc.export", id=name)["text"]


def verified(server, folder, text):
    """`verify` in a home that has never met the gateway."""
    (folder / "export.json").write_text(text)
    key = server.call("ctc.public_key")["public_key"]
    return horncell("verify", folder / "export.json", "--key", key, "--home", folder / "other", check=False)


def test_a_figure_is_recomputed_offline(server, export, tmp_path):
    envelopes, text = export
    claims = json.loads(text)["certificate"]["claims"]
    receipts = [dg["deterministic_receipt"]["fingerprint"] for dg in envelopes]
    assert [step["receipt"] for step in claims["steps"]] == receipts
    assert [each["tool"] for each in claims["inputs"]] == ["tables.orders", "frame.join"]
    assert VISA not in text and OTHER not in text
    done = verified(server, tmp_path, text)
    assert done.returncode == 0, done.stderr
    assert 'Re-computed: {"value":8681.5}' in done.stdout
    assert "its tool is not pure" in done.stdout and "given inline" in done.stdout


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("4100.25", "4100.5", ["tables.orders", 'now gives {"value":8682.0}']),
        ('"rate":3,"card":"[', '"rate":3,"card":"x[', ["an input of frame.join"]),  # The figure stays.
        ("4100.25", '"much"', ["tables.orders", "cannot be read"]),
        ("8681.5", "9681.5", ["signature does not match"]),
    ],
)
def test_one_changed_cell_is_caught(server, export, tmp_path, old, new, said):
    assert export[1].count(old) == 1
    done = verified(server, tmp_path, export[1].replace(old, new))
    assert done.returncode == 1 and "Valid" not in done.stdout
    assert all(words in done.stderr for words in said), done.stderr
    assert done.stderr.count("was changed") == 1


def test_a_real_value_in_a_filter_stays_out(server, tmp_path):
    *_, last = steps(
        server,
        orders(server),
        ("frame.filter", {"where": [{"field": "card", "op": "eq", "value": VISA}]}),
        ("frame.filter", {"where": f"card == '{VISA}' and amount > 200"}),
        ("data.aggregate", {"op": "sum", "field": "amount"}),
    )
    name = certified(server, last["cache_ref"])
    done = server.command("verify", name, "--save", tmp_path / "saved.json")
    assert "4100.25" in done.stdout and done.stdout.count("receipt is withheld") == 2
    assert VISA not in (tmp_path / "saved.json").read_text()


def test_inline_text_and_paths_are_covered(server):
    people = server.call("data.take", payload={"all": {"x": [{"n": 5}, {"n": 6}]}}, path="all.x", n=2)
    both = server.call("data.merge", payload="n,m\n1,2\n3,4\n", **{"with": people["_dg"]["cache_ref"]})
    [last] = steps(server, both["_dg"]["cache_ref"], ("data.aggregate", {"op": "sum", "field": "n"}))
    assert '{"value":15}' in server.command("verify", certified(server, last["cache_ref"])).stdout


def test_a_step_that_is_not_pure_starts_the_chain(server):
    mapped = server.call("data.map", payload=[[1], [1, 2]], tool="data.count", args={"payload": "$item"})
    [last] = steps(server, mapped["_dg"]["cache_ref"], ("data.count", {}))
    reply = server.call("ctc.certify", cache_ref=last["cache_ref"])
    assert reply["steps"] == ["data.count"]
    assert "data.map" in reply["taken_as_given"][0] and "not pure" in reply["taken_as_given"][0]


def test_another_account_gets_nothing(server, export):
    other, name = server.account("other"), json.loads(export[1])["certificate"]["id"]
    assert other.fail("ctc.export", id=name)["code"] == "unknown_certificate"
    assert other.fail("ctc.certify", cache_ref=export[0][-1]["cache_ref"])["code"] == "unknown_ref"
    own = certified(other, total(other)[-1]["cache_ref"])
    assert "8681.5" in server.operator.call("ctc.export", id=own)["text"]


def test_a_deliverable_keeps_its_chain_and_an_expired_input_is_named(tmp_path):
    with gateway(tmp_path) as server:
        source = orders(server)
        [counted] = steps(server, source, ("data.count", {}))
        kept = server.call("deliverables.register", cache_ref=counted["cache_ref"], title="Orders")["ref"]
        again = server.call("deliverables.register", cache_ref=kept, title="Bare", keep_inputs=False)["ref"]
        server.restart()  # Which loses the refs in memory.
        server.stored("DELETE FROM refs RETURNING ref")
        [value] = steps(server, kept, ("data.get", {"path": "count"}))
        name = certified(server, value["cache_ref"])
        done = server.command("verify", name)
        assert "Step 1, data.count" in done.stdout and "Re-computed: 3" in done.stdout
        server.call("deliverables.delete", ref=kept)
        message = server.fail("ctc.certify", cache_ref=again)["message"]
        assert f"{source} has expired" in message and "tables.orders" in message
        done = server.command("verify", name, check=False)
        assert done.returncode == 1 and "not run again" in done.stderr and source in done.stderr
        orders(server)
        assert server.call("ctc.certify", cache_ref=again)["steps"] == ["data.count"]


def test_commands_without_a_server_make_a_chain(tmp_path):
    def call(tool, **args):
        return json.loads(horncell("call", tool, json.dumps(args), "--home", tmp_path).stdout)

    ref = call("data.aggregate", payload=[1, 2, 4], op="sum")["_dg"]["cache_ref"]
    name = call("ctc.certify", cache_ref=ref)["id"]
    assert '{"value":7}' in horncell("verify", name, "--home", tmp_path).stdout


def read_back(payload):
    return payload_of(msgspec.json.decode(export_of({}, {"rc": payload}))["inputs"]["rc"])


KINDS = [pl.Int8, pl.Int64, pl.UInt64, pl.Int128, pl.Float32, pl.Float64, pl.Boolean, pl.String, pl.Null]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(dataframes(allowed_dtypes=[*KINDS, pl.Date, pl.Time, pl.Datetime, pl.Duration, pl.Decimal]), VALUES)
def test_inputs_read_back_bit_for_bit(rows, value):
    for payload in (Payload(rows=rows), Payload(value=value)):
        assert input_digest(read_back(payload)) == input_digest(payload)


def test_rarer_columns_read_back_too():
    zoned = pl.Series([dt.datetime(2026, 10, 25, 0, 30)]).dt.convert_time_zone("Europe/Oslo")
    rows = pl.DataFrame({"^a$": zoned, "json": [b'{"a": 1}'], "money": [Decimal("1.20")]})
    assert input_digest(read_back(Payload(rows=rows))) == input_digest(Payload(rows=rows))


def test_a_skills_result_is_certified_back_to_its_source(server):
    summed = {"payload": "$rows.result", "op": "sum", "field": "amount"}
    plan = [{"id": "rows", "tool": "tables.orders"}, {"tool": "data.aggregate", "args": summed}]
    server.call("flow.into", plan=plan, save_as_skill=True, name="takings")
    for tool, args in (("skills.takings", {}), ("toolsmith.invoke", {"skill_id": "takings"})):
        chain = server.call("ctc.certify", cache_ref=server.call(tool, **args)["_dg"]["cache_ref"])
        assert chain["steps"] == ["data.aggregate"]
        assert "4300.75" in server.command("verify", chain["id"]).stdout
