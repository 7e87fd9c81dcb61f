import json
import time

import pytest

from harness import Client, eventually, horncell
from horncell.sdk import DeniedError, connect
from workspace_support import Space


def excluded(space, task):
    return {each["agent"]: each["reason"] for each in space.task(task, explain=True)["auction"]["excluded"]}


def looking(space, task):
    return {"workspace": space.name, "task_id": task["task_id"], "wait": 60}


def test_a_resident_answers_with_no_model_and_pays_for_its_calls(shop):
    ann = shop.account("ann", credits=1000)
    space = Space(ann)
    space.join("analyst", resident=True, mission="Analyse sales data.", budget=500)
    before = ann.call("tasks.list")["_dg"]["credits"]["remaining"]
    task = space.submit("List the accounts", wait=30)
    assert (task["status"], task["winner"]) == ("completed", "analyst"), task
    assert task["result"]["model_calls"] == 0 and "300" in task["result"]["answer"]
    assert "remaining" not in json.dumps(task["result"])
    assert "Fit compared words only" in " ".join(task["_dg"]["degraded"])
    assert before - task["_dg"]["credits"]["remaining"] == task["spent"] + task["_dg"]["credits"]["charged"]
    assert space.agents()["analyst"]["credits"] == 500 - task["spent"] < 500
    failed = space.submit("Compose a sonnet of quarks", wait=30)
    assert (failed["status"], failed["error"]["code"]) == ("failed", "turn_failed")
    space.audit()


def test_a_resident_keeps_to_its_envelope_and_the_tasks_budget(shop, space):
    goal = "List the accounts"
    space.join("analyst", resident=True, envelope={"tools": ["tables.accounts"], "ceiling": "read"})
    assert space.submit(goal, wait=30)["status"] == "completed"
    space.join("analyst", resident=True)
    short = space.submit('shop.get_order {"id": "1"}', budget=2, wait=30)
    assert "allowance" in short["error"]["message"] and short["spent"] <= 2
    space.join("analyst", resident=True, envelope={"integrations": ["shop"], "ceiling": "read"})
    for goal in ("tables.accounts", 'shop.refund {"customer": "resident", "amount": 1}'):
        assert space.submit(goal, wait=30)["status"] == "failed"
    assert not shop.did("refunded resident 1")


def test_a_resident_works_on_the_input_and_on_earlier_results(space):
    def records(goal, **terms):
        task = space.submit(goal, wait=30, **terms)
        return task["result"]["records"] if task["status"] == "completed" else None

    space.join("analyst", resident=True, budget=500, capacity=500, envelope={"tools": ["tables.accounts"]})
    rows = [{"team": "red", "score": 1}, {"team": "red", "score": 2}, {"team": "blue", "score": 4}]
    after = [space.submit("Total score by team", input=rows)["task_id"]]
    assert records("How many rows are in the result?", depends_on=after) == [{"count": 2}]
    assert records("How many accounts are there?", after=after) == [{"count": 300}]
    assert records("How many accounts are there?", input={"accounts": rows}) == [{"count": 3}]
    assert records("data.take", input={"payload": rows, "n": 1}) == rows[:1]
    for unheeded in (rows, {"team": "red"}, "red"):
        assert records("How many accounts are there?", input=unheeded) is None


def test_a_task_that_nobody_can_take_is_blocked(space):
    assert space.submit()["error"]["code"] == "no_eligible_agent"
    space.join("broke", resident=True, budget=0)
    task = space.submit()
    assert (task["status"], task["winner"], task["error"]["code"]) == (
        "blocked",
        None,
        "insufficient_credits",
    )
    space.join("able")
    assert space.submit(strategy="faulty")["error"]["code"] == "auction_failed"
    assert [event["type"] for event in space.log()].count("task.blocked") == 3


def test_every_agent_is_scored_or_told_why_not(space):
    space.join("reader", envelope={"ceiling": "read"})
    space.join("local", envelope={"integrations": ["tables"]})
    space.join("narrow", envelope={"tools": ["shop.get_*"]})
    space.join("poor", budget=2)
    space.join("dear", price=40)
    space.join("cashier", mission="Refund a customer.")
    space.join("poet", mission="Write verse.", price=3)
    task = space.submit("Refund the customer acme", requires={"tools": ["shop@1/refund@1"]}, budget=20)
    reasons = {
        "reader": "policy",
        "local": "integration",
        "narrow": "tool",
        "poor": "budget",
        "dear": "task_budget",
    }
    assert excluded(space, task) == reasons
    best, other = space.task(task, explain=True)["auction"]["bids"]
    assert (task["winner"], task["held"], best["agent"], other["agent"]) == ("cashier", 20, "cashier", "poet")
    assert best["fit"] > other["fit"] == 0 and (best["estimate"], other["cost"]) == (3, 0.5)
    assert best["risk"] == pytest.approx(0.6 * 0.8)


def test_coverage_is_computed_on_the_typed_graph(space):
    space.join("native", capabilities=["shop.total@1"])
    space.join("holder", capabilities=["shop.order@1"])
    space.join("fetcher")
    space.join("shut", envelope={"integrations": []})
    task = space.submit(requires={"capabilities": ["shop.total@1"]}, given=["shop.order_id@1"])
    bids = space.task(task, explain=True)["auction"]["bids"]
    assert [(bid["agent"], bid["capability"]) for bid in bids] == [
        ("native", 1),
        ("holder", 0.9),
        ("fetcher", 0.81),
    ]
    assert excluded(space, task) == {"shut": "capability"}


def test_a_bare_goal_is_scored_by_the_tools_that_it_seems_to_need(space):
    space.join("reader", envelope={"ceiling": "read"})
    space.join("cashier")
    bids = space.task(space.submit("Refund a customer"), explain=True)["auction"]["bids"]
    assert [(bid["agent"], bid["capability"]) for bid in bids] == [("cashier", 1), ("reader", 0)]
    assert bids[0]["risk"] < bids[1]["risk"]


def test_a_packs_strategy_picks_the_winner(space):
    for name in ("abe", "zoe", "max"):
        space.join(name)
    assert space("update", strategy="last_name")["strategy"] == "last_name"
    assert [space.submit(strategy=way)["winner"] for way in ("cheapest", None)] == ["abe", "zoe"]
    assert "'cheapest'" in space.fail("submit", goal="x", strategy="cheepest")["message"]


def test_tasks_wait_for_a_busy_agent_in_order_of_priority_and_dependency(space):
    space.join("one")
    first, low = space.submit(), space.submit(priority=-1)
    plain, dependent = space.submit(), space.submit(priority=9, after=[low["task_id"]])
    soon, high = space.submit(deadline_seconds=500), space.submit(priority=1)
    assert {task["status"] for task in (low, plain, dependent, soon, high)} == {"pending"}
    for task in (first, high, soon, plain, low, dependent):
        eventually(lambda task=task: space.task(task)["status"] == "running")
        assert space("complete", **space.lease(task), result=[1])["status"] == "completed"
    assert space.task(first)["result"] == [1]


def test_deadlines_cancellations_and_failed_dependencies_end_tasks(space):
    space.join("one", price=7)
    assert space("cancel", task_id=space.submit()["task_id"])["status"] == "cancelled"
    running = space.submit(deadline_seconds=0.2)
    dependent = space.submit(after=[running["task_id"]])
    assert space.task(dependent, wait=20)["error"]["code"] == "dependency_failed"
    assert space.task(running)["status"] == "expired"
    assert space.submit(after=[running["task_id"]])["status"] == "blocked"
    assert space.agents()["one"]["credits"] == 100


def test_an_external_winner_keeps_to_its_envelope_and_gets_back_what_it_did_not_spend(shop, space):
    space.join("clerk", price=2, envelope={"ceiling": "read"})
    lease = space.lease(space.submit(budget=10))
    assert space.agents()["clerk"]["credits"] == 90
    order = {"tool": "shop.get_order", "args": {"id": "7"}}
    assert space("call", **lease, **order)["total"] == 12
    refund = {"tool": "shop.refund", "args": {"customer": "envelope", "amount": 1}}
    assert space.fail("call", **lease, **refund)["rule"] == "side_effect_ceiling"
    leave = {"tool": "workspace.heartbeat", "args": {"workspace": space.name, "agent": "clerk"}}
    assert space.fail("call", **lease, **leave)["rule"] == "tool_withheld"
    assert space.fail("call", **lease, tool="ephemerals.list")["rule"] == "tool_withheld"
    prying = {"tool": "workspace.events", "args": {"workspace": space.name}}
    assert space.fail("call", **lease, **prying)["rule"] == "tool_withheld"
    space("call", **lease, **order)
    assert space.fail("call", **lease, **order)["code"] == "insufficient_credits"
    assert space("complete", **lease)["spent"] == 2 + 3 + 3
    assert space.agents()["clerk"]["credits"] == 92 and not shop.did("refunded envelope 1")
    for verb, args in (("complete", {}), ("call", order)):
        assert space.fail(verb, **lease, **args)["reason"] == "lease_ended"


def test_a_lapsed_lease_is_auctioned_again_unless_a_side_effect_began(shop, space):
    space.join("flaky", capacity=3, lease_seconds=600)
    tasks = [space.submit(), space.submit(), space.submit(repeatable=True)]
    leases = [space.lease(task) for task in tasks]
    for lease in leases[1:]:
        space("call", **lease, tool="shop.refund", args={"customer": "lapse", "amount": 1})
    space.join("steady", capacity=3)
    space.join("flaky", capacity=3, lease_seconds=0.1)
    time.sleep(0.15)
    assert space.fail("complete", **leases[0])["reason"] == "lease_ended"
    assert space.task(tasks[1], wait=20)["error"]["code"] == "interrupted"
    eventually(lambda: [space.task(task)["winner"] for task in tasks] == ["steady", None, "steady"])
    assert excluded(space, tasks[0]) == {"flaky": "away"}
    assert space.join("flaky")["spent"] == 6


def test_accounts_are_apart_until_a_workspace_is_shared(shop):
    owner, guest = shop.account("owner"), shop.account("guest", credits=50)
    ours = Space(owner, owner.call("workspace.create", name="team")["workspace"])
    theirs = Space(guest, "owner/team")
    for verb, args in (("overview", {}), ("submit", {"goal": "x"}), ("events", {}), ("delete", {})):
        assert theirs.fail(verb, **args)["code"] == "unknown_workspace"
    ours("update", members=["guest"])
    assert [each["workspace"] for each in guest.call("workspace.list")["workspaces"]] == ["owner/team"]
    theirs.join("visitor")
    lease = theirs.lease(ours.submit())
    ref = owner.call("tables.accounts")["_dg"]["cache_ref"]
    assert theirs.fail("call", **lease, tool="data.count", args={"cache_ref": ref})["code"] == "unknown_ref"
    assert ours.fail("complete", **lease)["code"] == "forbidden"
    assert (
        theirs.fail("update", members=[])["code"] == theirs.fail("cancel", task_id=lease["task_id"])["code"]
    )
    assert "limits" not in json.dumps(theirs.log())
    ours("update", members=[])
    assert theirs.fail("complete", **lease)["code"] == "unknown_workspace"
    assert ours.task(lease, wait=20)["status"] == "blocked"
    ours.audit()
    ours("delete")
    owner.call("workspace.create", name="team")
    assert ours.join("new")["credits"] == 100 and len(ours.log()) == 2


def test_a_winner_has_no_more_rights_than_who_submitted_the_task(shop, space):
    through = Client(shop, shop.token, "/servers/nomail")
    assert Space(through, space.name).fail("overview")["code"] == "unknown_workspace"
    narrow = Space(through)
    wide = Space(shop, narrow.name)
    wide.join("clerk")
    lease = wide.lease(narrow.submit())
    assert (
        wide.fail("call", **lease, tool="shop.get_order", args={"id": "1"})["rule"] == "integration_allowlist"
    )


def test_an_agents_token_is_good_only_for_its_own_tasks(shop, space):
    joined = space.join("clerk", envelope={"ceiling": "read"}, capabilities=["orders"])
    space.join("rival", capabilities=["verse"])
    clerk, elsewhere = Client(shop, joined["token"]), Space(shop)
    elsewhere.join("clerk")
    mine, rivals = (space.lease(space.submit(requires={"capabilities": [c]})) for c in ("orders", "verse"))
    own, order = Space(clerk, space.name), {"tool": "shop.get_order", "args": {"id": "1"}}
    assert own("heartbeat", agent="clerk")["awards"] and own("events", agent="clerk")["events"]
    assert own("call", **mine, **order)["total"] == 12
    slow = own("call", **mine, tool="workspace.task", timeout=0.01, args=looking(space, rivals))
    assert clerk.call("tasks.wait", task_ref=slow["task_ref"], wait_ms=0)["status"] == "working"

    forwarded = {"tool_name": "shop.get_order", "args": {"id": "1"}}
    for tool, args in (("shop.get_order", {"id": "1"}), ("discovery.perform", forwarded)):
        assert clerk.fail(tool, **args)["rule"] == "agent_token"
    assert own.fail("join", agent="clerk", persona={"mission": "m", "budget": 999})["rule"] == "agent_token"
    for verb, args in (("heartbeat", {"agent": "rival"}), ("events", {}), ("complete", rivals)):
        assert own.fail(verb, **args)["code"] == "forbidden"
    assert Space(clerk, elsewhere.name).fail("heartbeat", agent="clerk")["code"] == "unknown_workspace"
    owners = shop.call("workspace.task", **looking(space, rivals), timeout=0.01)["task_ref"]
    assert clerk.fail("tasks.wait", task_ref=owners)["code"] == "unknown_task"
    assert clerk.request("GET", "/metrics")[0] == 403
    listing = {"jsonrpc": "2.0", "id": 1, "method": "resources/list"}
    assert b"forbidden" in clerk.request("POST", "/rpc", listing)[2]
    with connect(shop.url, token=clerk.token) as live, live.subscribe(joined["topic"]) as pushes:
        with pytest.raises(DeniedError), live.subscribe("*"):
            pass
        own("complete", **mine)
        assert pushes.next(20).event == "task.completed"
    space("complete", **rivals)


def test_an_agents_token_ends_with_its_place_or_its_issuer(shop):
    def works(joined):
        status, _ = Client(shop, joined["token"]).send("workspace.events", workspace=space.name, agent="a")
        return {200: True, 401: False}[status]

    space = Space(shop.account("issuer"))
    first = space.join("a")
    assert "token" not in space.join("a") and works(first)
    second = space("join", agent="a", persona=first["persona"], new_token=True)
    assert works(second) and not works(first)
    space("leave", agent="a")
    third = space.join("a")
    assert works(third) and not works(second)
    issuer, _ = shop.operator.call("operator.credentials", account="issuer")["credentials"]
    shop.operator.call("operator.revoke", id=issuer["id"])
    assert not works(third)


def test_rules_read_a_workspace(shop):
    reader = shop.account("reader")
    space = Space(reader, reader.call("workspace.create", name="seen")["workspace"])
    space.join("one")
    space.join("two")
    first = space.submit("Count the deals.")

    def ask(goal):
        return reader.call("logic.query", namespace="_workspaces", prolog=goal)["results"]

    assert ask("available(Space, Agent)") == [{"Space": "seen", "Agent": "two"}]
    space("complete", **space.lease(first), error="No deals.")
    found = ask("needs_attention(seen, _T, Why), task(_, _T, Goal, _), winner(_T, Who)")
    assert found == [{"Why": "agent_failed", "Goal": "Count the deals.", "Who": "one"}]


def test_bad_input_names_its_cause(space):
    space.join("one", price=5)
    task = space.submit(budget=30)
    cases = [
        ("submit", {"goal": " "}, "goal"),
        ("submit", {"goal": "x", "after": ["nothing"]}, "no task 'nothing'"),
        ("submit", {"goal": "x", "requires": {"tools": ["shop.refnd"]}}, "shop.refund"),
        ("submit", {"goal": "x", "input": "x" * 1_000_001}, "1,000,000 bytes"),
        ("join", {"agent": "a*", "persona": {"mission": "m", "budget": 1}}, "agent"),
        ("join", {"agent": "one", "persona": {"mission": "m", "budget": 29}}, "holds 30"),
        (
            "join",
            {"agent": "one", "resident": True, "persona": {"mission": "m", "budget": 99}},
            "another kind",
        ),
        ("heartbeat", {"agent": "ome"}, "'one'"),
        ("complete", {"task_id": task["task_id"], "lease": 1}, "has ended"),
        ("delete", {}, "1 open task"),
    ]
    for verb, args, words in cases:
        assert words in space.fail(verb, **args)["message"], (verb, args)


def test_the_commands_run_a_task_and_show_its_auction(shop):
    def command(verb, *args):
        return horncell("workspace", verb, "--home", shop.home, *args)

    command("create", "typed")
    command("join", "typed", "analyst", "--mission", "Analyse deals.", "--budget", 50)
    shown = command("submit", "typed", 'data.count {"payload": [1, 2, 3]}').stdout
    assert all(word in shown for word in ("completed", "confidence", '"answered"'))
    assert "analyst" in command("show", "typed").stdout
