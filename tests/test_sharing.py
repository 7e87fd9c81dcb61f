"""Deliverables shared between accounts."""

import json

import pytest

from harness import Server

VISA = "4111111111111111"
ROWS = [{"who": "Ada", "card": VISA, "pay": 7301}, {"who": "Bo", "card": VISA, "pay": 9942}]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("sharing"), settings="[servers.side]") as running:
        running.bo, running.cy = running.account("bo"), running.account("cy")
        yield running


def shared(server, resolution, payload=ROWS, tool="frame.filter"):
    ref = server.call(tool, payload=payload, where="who != 'Nobody'")["_dg"]["cache_ref"]
    ref = server.call("deliverables.register", cache_ref=ref, title="Pay")["ref"]
    server.call("deliverables.share", ref=ref, account="bo", resolution=resolution)
    return ref


def test_a_shape_has_no_values(server):
    ref = shared(server, "shape")
    seen = server.bo.call("deliverables.get", ref=ref, head=False)
    assert (seen["record_count"], seen["shared_by"]) == (2, "default")
    assert [field["name"] for field in seen["schema"]["fields"]] == ["who", "card", "pay"]
    assert not any(
        word in json.dumps(seen | {"ref": 0, "_dg": 0}) for word in ("Ada", "7301", "[card", "Nobody")
    )
    for tool, args in [("data.count", {}), ("ctc.certify", {}), ("deliverables.register", {"title": "x"})]:
        assert server.bo.fail(tool, cache_ref=ref, **args)["code"] == "forbidden"
    keyed = server.call("deliverables.register", payload={"Ada": 1}, title="Keys")["ref"]
    server.call("deliverables.share", ref=keyed, account="bo")
    assert "Ada" not in json.dumps(server.bo.call("deliverables.get", ref=keyed))


def test_a_whole_share_is_a_ref_until_it_is_revoked(server):
    ref = shared(server, "whole")
    assert server.bo.call("deliverables.list", shared=True)["deliverables"][0]["ref"] == ref
    assert server.call("deliverables.get", ref=ref)["shared_with"] == {"bo": "whole"}
    total = server.bo.call("data.aggregate", cache_ref=ref, op="sum", field="pay")
    assert total["value"] == 17243
    name = server.bo.call("ctc.certify", cache_ref=total["_dg"]["cache_ref"])["id"]
    told = [server.bo.call("deliverables.get", ref=ref), server.bo.call("ctc.export", id=name)]
    told.append(server.bo.call("ephemerals.inspect", cache_ref=total["_dg"]["cache_ref"]))
    assert "Nobody" not in json.dumps(told) and "frame.filter" not in json.dumps(told)
    for outsider in (server.cy, server.account("bo", prefix="/servers/side")):
        assert outsider.fail("data.count", cache_ref=ref)["code"] == "unknown_ref"
    server.call("deliverables.unshare", ref=ref, account="bo")
    assert server.bo.fail("data.count", cache_ref=ref)["code"] == "unknown_ref"
    assert ref not in json.dumps(server.bo.call("deliverables.list", shared=True))


@pytest.mark.parametrize("tool", ["frame.filter", "data.filter"])
def test_the_receiver_cannot_test_a_guess_at_a_placeholder(server, tool):
    ref = shared(server, "whole", tool=tool)
    first, second = (row["card"] for row in server.bo.call("deliverables.get", ref=ref)["payload"])
    assert first == second and first.startswith("[card:")
    assert first != server.bo.call("data.take", payload=ROWS, n=1)["records"][0]["card"]
    guess = {"where": [{"field": "card", "value": VISA}]}
    assert server.bo.call("frame.filter", cache_ref=ref, **guess)["count"] == 0
    assert server.call("frame.filter", cache_ref=ref, **guess)["count"] == 2


def test_only_the_owner_shares_or_deletes(server):
    ref = shared(server, "whole")
    assert server.bo.fail("deliverables.delete", ref=ref)["code"] == "forbidden"
    assert server.cy.fail("deliverables.share", ref=ref, account="bo")["code"] == "unknown_ref"
    sorted_ref = server.bo.call("frame.sort", cache_ref=ref, by="pay", desc=True)["_dg"]["cache_ref"]
    fetched = server.bo.call("deliverables.get", ref=ref)["_dg"]["cache_ref"]
    sources = [{"cache_ref": each} for each in (ref, sorted_ref, fetched)] + [{"cache_ref": ref, "path": "0"}]
    copies = [server.bo.call("deliverables.register", title="Copy", **source)["ref"] for source in sources]
    for each in (ref, *copies):
        assert server.bo.fail("deliverables.share", ref=each, account="cy")["code"] == "forbidden"
    assert "no other account" in server.fail("deliverables.share", ref=ref, account="nobody")["message"]
    server.call("deliverables.delete", ref=ref)
    assert server.bo.fail("deliverables.get", ref=ref)["code"] == "unknown_ref"
