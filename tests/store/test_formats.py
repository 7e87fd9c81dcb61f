import json
from pathlib import Path

import pytest

from fault_support import balanced
from harness import Client, Server, eventually, horncell
from horncell.store.formats import FORMAT
from transport_support import grant

HOMES = Path(__file__).parents[1] / "homes"
TRIGGER = 2  # Credits for proving the stored trigger again.


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_home_of_each_format_still_works(tmp_path, new_store, version):
    known = json.loads((HOMES / f"format_{version}.json").read_text())
    store = new_store() or f"sqlite:///{tmp_path}/store.db"
    horncell("restore", HOMES / f"format_{version}.zip", "--home", tmp_path, "--store", store, "--resume")
    with Server(tmp_path, settings=(tmp_path / "horncell.toml").read_text()) as server:
        ann, bob = Client(server, known["ann"]), Client(server, known["bob"])
        assert 0 <= known["balance"] - ann.call("tasks.list")["_dg"]["credits"]["remaining"] <= TRIGGER
        assert grant(server, known["client"])[0] == 200
        assert ann.fail("data.keys", payload={})["rule"] == "no_keys"

        found = ann.call("logic.query", namespace="shop", prolog="total(Item, 2, Total)")["results"]
        assert found == [{"Item": "ink", "Total": 10}, {"Item": "naïve pen", "Total": 14}]
        assert b'"total":15' in ann.request("GET", "/apps/total.api?item=ink&count=3")[2]
        assert ann.call("logic.query", namespace="factory", prolog="bom_cost(bike, C)")["results"] == [
            {"C": 60}
        ]
        assert "February" in ann.call("logic.hydrate", goal="fiscal year")["context"]
        assert "door" in json.dumps(ann.call("library.get", skill_id="keys"))
        assert "Stock is low" in json.dumps(ann.call("watchtower.search"))
        server.command("verify", known["certificate"])

        assert bob.call("data.count", cache_ref=known["deliverable"])["count"] == 5
        assert ann.call("logic.assert", prolog="named(1).", idempotency_key="once")["_dg"]["replayed"]
        assert server.operator.call("operator.approve", id=known["held"])["status"] == "completed"

        assert '"value": 5' in json.dumps(ann.call("skills.total", rows=[{"n": 2}, {"n": 3}]))
        assert "ctc" in ann.call("runs.resume", run_id=known["run"], results={"ask": {"n": 1}})
        assert "fiscal year" in json.dumps(ann.call("agents.trail"))
        assert (
            ann.call("workspace.task", workspace="sales", task_id=known["work"])["goal"] == "Count the deals"
        )
        assert [each["status"] for each in ann.call("scheduler.list")["schedules"]].count("paused") == 1
        ann.call("logic.assert", namespace="stock", prolog="low(nut).")
        eventually(lambda: "Low on nut" in json.dumps(ann.call("watchtower.search")))
        assert "sales" in json.dumps(bob.call("workspace.list"))
        ann.call("data.unique", payload=[1])  # Under a standing grant.
        balanced(server, "ann", 1000)
