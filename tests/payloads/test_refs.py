"""Refs, deliverables and receipts."""

import json
import time

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from harness import NO_EMBEDDINGS, horncell
from horncell.call import Caller
from horncell.catalog.sources import Sources
from horncell.gateway.gateway import running
from horncell.home import Home
from horncell.payloads.digest import digest_of
from horncell.payloads.durable import Durable
from horncell.payloads.payload import Payload

ROWS = [{"name": "=1+1", "n": -5, "phone": "+1 (415) 555-0100"}, {"name": 'a,"b"', "n": None, "phone": None}]


def test_refs_are_keyed_by_content_and_kept_by_account(up):
    ref = up.ref(ROWS)
    assert ref == up.ref(ROWS) != up.ref(json.dumps(ROWS, indent=1))
    other = up.account("other")
    error = other.fail("prism.paginate", cache_ref=ref)
    assert error["code"] == "unknown_ref" and "crm" not in error["message"]
    assert other.call("ephemerals.list")["total"] == 0
    assert ref in [entry["cache_ref"] for entry in up.call("ephemerals.list")["ephemerals"]]


def test_a_named_server_sees_its_own_refs_only(staged, tmp_path):
    with staged(tmp_path, settings="[servers.narrow]") as up:
        narrow, ref = up.account("default", server="narrow"), up.ref(ROWS)
        kept = up.call("deliverables.register", cache_ref=ref, title="Rows")["ref"]
        for hidden in (ref, kept):
            assert narrow.fail("prism.paginate", cache_ref=hidden)["message"].startswith("There is no ref")
        assert narrow.call("ephemerals.list")["total"] == narrow.call("deliverables.list")["total"] == 0
        own = up.got(ROWS, client=narrow)["_dg"]["cache_ref"]
        assert narrow.call("prism.paginate", cache_ref=own)["count"] == 2
        assert up.call("prism.paginate", cache_ref=own)["count"] == 2


def test_inspect_extends_a_ref_and_tells_where_it_came_from(up):
    first = up.stage([{"made": "for inspect"}]).call("crm.get_data", region="west")["_dg"]["cache_ref"]
    second = up.call("prism.paginate", cache_ref=first)["_dg"]["cache_ref"]
    seen = up.call("ephemerals.inspect", cache_ref=second)
    assert seen["schema"] == [{"field": "made", "type": "string"}] and seen["expires_in_seconds"] > 1100
    assert [(call["tool"], call["args"]) for call in seen["source_chain"]] == [
        ("prism.paginate", {"cache_ref": first}),
        ("crm.get_data", {"region": "west"}),
    ]
    assert (
        max(up.call("ephemerals.inspect", cache_ref=second)["expires_in_seconds"] for _ in range(8)) == 3600
    )


def test_an_argument_takes_a_ref(up):
    original = json.dumps(ROWS, indent=3)
    ref = up.ref(original)
    forms = [{"cache_ref": ref, "as": form} for form in ("text", "csv", "json")]
    reply = up.stage("ok").call(
        "bank.save", deep={"forms": forms}, rows=forms[2], own={"cache_ref": "theirs"}
    )
    text, csv, encoded = up.sent["deep"]["forms"]
    assert (text, json.loads(encoded), up.sent["rows"]) == (original, ROWS, ROWS)
    assert csv == 'name,n,phone\r\n\'=1+1,-5,+1 (415) 555-0100\r\n"a,""b""",,\r\n'
    assert (reply["_dg"]["formulas_escaped"], up.sent["own"]) == (1, {"cache_ref": "theirs"})
    up.call("bank.save", a=forms[1] | {"keep_formulas": True}, b={"cache_ref": ref, "path": "0.name"})
    assert "\n=1+1" in up.sent["a"] and up.sent["b"] == "=1+1"
    assert up.fail("bank.save", a={"cache_ref": ref, "as": "xml"})["code"] == "invalid_arguments"


def test_partial_data_is_passed_on_only_knowingly(up):
    wanted = {"cache_ref": up.ref({"items": ROWS, "has_more": True}), "as": "csv"}
    assert "allow_partial" in up.stage("ok").fail("bank.save", a=wanted)["message"]
    assert up.call("bank.save", a=wanted | {"allow_partial": True})["partial"]


def test_a_ref_that_was_evicted_says_so(staged, tmp_path):
    unshared = f"sqlite:///{tmp_path}/horncell.db"  # A shared store would give the ref back.
    with staged(tmp_path, settings="[refs]\nmemory_mb = 1", store=unshared) as up:
        small = up.account("small")
        spared = up.got(ROWS, client=small)["_dg"]["cache_ref"]
        refs = [up.ref(letter * 400_000) for letter in "abc"]
        assert "evicted" in up.fail("text.lines", cache_ref=refs[0])["message"]
        assert small.call("prism.paginate", cache_ref=spared)["count"] == 2
        assert up.stage("d" * 2_000_000).fail("crm.get_data")["limit"] == "refs.memory_mb"


async def test_a_shared_store_gets_a_ref_once_and_it_expires_when_unused(tmp_path, monkeypatch):
    written, write = [], Durable.write
    monkeypatch.setattr(Durable, "write", lambda *args: written.append(args[2].ref) or write(*args))
    Home(tmp_path).settings.write_text(NO_EMBEDDINGS)
    async with running(Home(tmp_path), None, serving=False) as door:
        caller = Caller("default", await door.open(Sources(), {}), operator=True)
        await door.call(caller, "operator.token", {"account": "default"})
        ref = (await door.call(caller, "data.take", {"payload": ROWS, "n": 1})).dg["cache_ref"]
        assert written.count(ref) == 1
        made = time.time()
        for seconds in (400, 800, 3600):
            monkeypatch.setattr(time, "time", lambda seconds=seconds: made + seconds)
            gone = (await door.call(caller, "data.count", {"cache_ref": ref})).error
            assert bool(gone) == (seconds == 3600)
        assert "has expired. It came from data.take" in gone.message


def test_deliverables_and_placeholders_outlive_a_restart(staged, tmp_path):
    with staged(tmp_path, store=f"sqlite:///{tmp_path}/horncell.db") as up:
        rows = [{"n": n, "card": "4111 1111 1111 1111"} for n in range(300)]
        shape = up.got(rows)
        big = up.call("deliverables.register", cache_ref=shape["cache_ref"], title="Q3 100% deals")["ref"]
        note = up.call("deliverables.register", payload="# Done\n", title="Note", type="report")["ref"]
        up.restart(kill=True)
        assert up.call("deliverables.get", ref=note)["payload"] == "# Done\n"
        kept = up.call("deliverables.get", ref=big)
        assert (kept["record_count"], kept["source_chain"][0]["tool"]) == (300, "crm.get_data")
        assert len(up.call("deliverables.get", ref=big, head=False)["payload"]) == 300
        assert up.call("prism.paginate", payload=big, page=6)["records"][-1]["n"] == 299
        assert [d["ref"] for d in up.call("deliverables.list", query="DEALS 0%")["deliverables"]] == [big]
        assert up.account("other").fail("deliverables.get", ref=big)["code"] == "unknown_ref"
        up.call("deliverables.delete", ref=big)
        assert up.fail("prism.paginate", cache_ref=big)["code"] == "unknown_ref"
        up.stage("ok").call("crm.get_data", card=shape["preview"][0]["card"])
        assert up.sent == {"card": "4111 1111 1111 1111"}
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("*.db*") if path.is_file())
    assert stored and b"4111 1111" not in stored


def test_one_command_uses_the_ref_of_the_last_and_receipts_agree(up, tmp_path):
    def call(args):
        return json.loads(horncell("call", "prism.paginate", json.dumps(args), "--home", tmp_path).stdout)

    (tmp_path / "horncell.toml").write_text("[search]\nembeddings = false\n")
    first = call({"payload": "a,b\n1,x\n2,y\n3,z\n"})
    assert call({"cache_ref": first["_dg"]["cache_ref"]})["records"] == first["records"]
    served = up.account("third").call("prism.paginate", payload="a,b\n1,x\n2,y\n3,z\n")
    assert served["_dg"]["deterministic_receipt"] == first["_dg"]["deterministic_receipt"]


def test_a_receipt_follows_the_data_and_not_its_name(up):
    def fingerprint(**args):
        return up.call("prism.paginate", **args)["_dg"]["deterministic_receipt"]["fingerprint"]

    assert fingerprint(payload=ROWS, per_page=1) == fingerprint(per_page=1, cache_ref=up.ref(repr(ROWS)))
    assert fingerprint(payload=ROWS, per_page=1) != fingerprint(payload=[ROWS[0], ROWS[0]], per_page=1)


CELLS = {
    pl.Int64: st.integers(-(2**63), 2**63 - 1),
    pl.Float64: st.floats(allow_nan=False).map(lambda number: number + 0.0),
    pl.String: st.text("abé", max_size=3),
    pl.Boolean: st.booleans(),
    pl.Date: st.dates(),
    pl.Binary: st.binary(max_size=2),
    pl.List(pl.Int64): st.lists(st.none() | st.integers(0, 2), max_size=2),
}


@given(st.data(), st.sampled_from(list(CELLS)))
def test_frames_have_one_digest_exactly_when_they_are_equal(data, kind):
    one, other = (data.draw(st.lists(st.none() | CELLS[kind], max_size=4)) for _ in range(2))
    cut = data.draw(st.integers(0, 4))

    def digest(*chunks):
        frames = [pl.DataFrame({"x": pl.Series(chunk, dtype=kind)}) for chunk in chunks]
        return digest_of(Payload(rows=pl.concat(frames, rechunk=False)))

    assert digest(one) == digest(one[:cut], one[cut:])
    assert (digest(one) == digest(other)) == (one == other)


VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.0, 2**70, "", "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner, max_size=2),
    max_leaves=4,
)


@given(st.lists(VALUES, min_size=10, max_size=20))
def test_values_have_one_digest_exactly_when_they_are_equal(values):
    assert len({digest_of(Payload(value=value)) for value in values}) == len(set(map(json.dumps, values)))
