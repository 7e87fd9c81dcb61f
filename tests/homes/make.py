"""Writes the stored home of the present format: `PYTHONPATH=tests python tests/homes/make.py`.

Its keys and token are made for it, and guard nothing. A released format's home is never made again.
"""

import json
import tempfile
from pathlib import Path

from harness import Server
from horncell.example import deals
from horncell.store.formats import FORMAT

DAYS = 36_500
KEPT = ("certificates", "runs", "turns", "workspaces")
SETTINGS = f"""
[ledger]
retention_days = {DAYS}
usage_days = {DAYS}
[tasks]
retention_hours = {DAYS * 24}
[approvals]
expire_minutes = {DAYS * 1440}
"""
SETTINGS += "".join(f"[{name}]\nretention_days = {DAYS}\n" for name in KEPT)
PACK = """
deny(C, no_keys, "Not here.") :- tool(C, 'data.keys').
hold(C, ask_first, "Ask first.") :- tool(C, 'deliverables.delete') ; tool(C, 'data.unique').
"""
TOTAL = {
    "id": "total",
    "tool": "data.aggregate",
    "args": {"payload": "$input.rows", "field": "n", "op": "sum"},
}
ASKING = {
    "id": "ask",
    "tool": "flow.request-feedback",
    "args": {"missing_fields": ["n"], "reason": "How many?"},
}


def filled(server):
    """The names of what it makes."""
    ann, bob = server.account("ann", credits=1000), server.account("bob")
    known = {"ann": ann.token, "bob": bob.token}
    client = server.operator.call("operator.client", account="ann")
    known["client"] = {key: client[key] for key in ("client_id", "client_secret")}

    ann.call("logic.assert", namespace="shop", prolog="price(ink, 5). price('naïve pen', 7).")
    ann.call("logic.assert", namespace="shop", prolog="price(gone, 1).", tag="old")
    ann.call("logic.forget", namespace="shop", tag="old")
    ann.call("logic.constrain", namespace="shop", prolog="total(I, N, T) :- price(I, P), T is P * N.")
    known["certificate"] = ann.call("logic.query", namespace="shop", prolog="total(ink, 2, T)")["_dg"]["ctc"][
        "id"
    ]
    ann.call(
        "reactor.expose", namespace="shop", rule="total", modes="+item:atom, +count:integer, -total:number"
    )
    ann.call("batteries.install_many", ids=["bom"], namespace="factory")
    ann.call(
        "logic.assert", namespace="factory", prolog="component(bike, wheel, 2). metric(wheel, cost, 30)."
    )
    ann.call("attention.remember", text="The fiscal year starts in February.")
    ann.call(
        "library.import", skills=[{"skill_id": "keys", "summary": "A key opens a door.", "posterior": [2, 0]}]
    )
    ann.call("watchtower.log", message="Stock is low")

    taken = ann.call("data.take", payload=list(deals())[:20], n=5)["_dg"]["cache_ref"]
    known["deliverable"] = ann.call("deliverables.register", title="Five deals", cache_ref=taken)["ref"]
    ann.call("deliverables.share", ref=known["deliverable"], account="bob", resolution="whole")
    spare = ann.call("deliverables.register", title="Spare", payload=[{"n": 1}])["ref"]
    known["held"] = ann.fail("deliverables.delete", ref=spare)["task_ref"]
    ann.call("logic.assert", prolog="named(1).", idempotency_key="once")

    ann.call("flow.into", plan=[TOTAL], input_data={"rows": [{"n": 1}]}, save_as_skill=True, name="total")
    known["run"] = ann.fail("flow.into", plan=[ASKING])["run_id"]
    ann.send("agents.orchestrate", goal="When does the fiscal year start?")
    ann.call("sleep.run")
    lease = ann.call(
        "lease.open", budget=5, plan=[{"id": "a", "tool": "math.describe", "args": {"data": "$input.x"}}]
    )
    ann.call("lease.frame", lease_id=lease["lease_id"], input_data={"x": [1, 2]})
    ann.call("lease.close", lease_id=lease["lease_id"])

    ann.call("workspace.create", name="sales", members=["bob"])
    ann.call(
        "workspace.join",
        workspace="sales",
        agent="analyst",
        resident=True,
        persona={"mission": "Count.", "budget": 50},
    )
    known["work"] = ann.call("workspace.submit", workspace="sales", goal="Count the deals", wait=30)[
        "task_id"
    ]
    schedule = ann.call(
        "scheduler.create", schedule="every day at 9", tool="data.count", args={"payload": [1]}
    )
    ann.call("scheduler.pause", schedule_id=schedule["schedule_id"])
    ann.call("logic.assert", namespace="stock", prolog="low(ink).")
    logging = {"tool": "watchtower.log", "args": {"message": "Low on $answer.Item"}}
    ann.call("scheduler.create", namespace="stock", when="low(Item)", **logging)
    granting = {"id": ann.fail("data.unique", payload=[1])["task_ref"], "seconds": 1e9}
    server.operator.call("operator.approve", **granting)
    return known


with tempfile.TemporaryDirectory() as folder:
    with Server(folder, settings=SETTINGS, packs={"mine": PACK}) as server:
        known = filled(server)
    [(known["balance"],)] = server.stored("SELECT balance FROM accounts WHERE name = 'ann'")
    server.stored("DELETE FROM packs")  # These rows name this machine's folders.
    server.stored("UPDATE batteries SET path = 'gone'")
    name = Path(__file__).resolve().with_name(f"format_{FORMAT}")
    server.command("backup", name.with_suffix(".zip"))
    name.with_suffix(".json").write_text(json.dumps(known, indent=1) + "\n")
