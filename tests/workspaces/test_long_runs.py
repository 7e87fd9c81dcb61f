"""A workspace that has run for long, or under more goals than the embedding model can read."""

import asyncio
import time
from contextlib import AsyncExitStack

import pytest
from msgspec import to_builtins

from horncell.catalog.sources import Sources
from horncell.embedding.service import Embedder
from horncell.gateway.gateway import running
from horncell.home import Home
from horncell.workspaces.commands import leave
from horncell.workspaces.retention import compact
from horncell.workspaces.service import Workspaces
from workspace_support import Space


class Local:
    """A gateway in this process. Unlike a server it embeds no tools, and its chores can be run at will."""

    def __init__(self, run, door):
        self.run, self.door = run, door
        self.caller = run(door.revive({"account": "default", "mesh": Sources().name}, Sources()))

    def call(self, tool, /, **args):
        return to_builtins(self.run(self.door.call(self.caller, tool, args)).as_json())


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "horncell.toml").write_text("[workspaces]\nreadings_per_second = 0.101\n")
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        door = runner.run(stack.enter_async_context(running(Home(home), None, serving=False)))
        yield Local(runner.run, door)
        runner.run(stack.aclose())


def test_fit_is_by_meaning_also_when_goals_come_fast(local):
    local.run(local.door.system[Embedder].fetch(patiently=True))
    space = Space(local)
    space.join("lawyer", mission="Review contracts and give legal advice.", capacity=99)
    space.join("courier", mission="Track shipments and warehouse stock.", capacity=99)
    tasks = [space.submit(f"Locate parcel {number}") for number in range(6)]
    assert "degraded" not in tasks[0]["_dg"] and "word by word" in str([task["_dg"] for task in tasks])
    assert {task["winner"] for task in tasks} == {"courier"}


def test_leases_can_lapse_in_the_commit_in_which_an_agent_leaves(local):
    def leave_late(batch, caller):
        leave(batch, caller, "gone")
        batch.expire(time.time() + 1000, 0)

    space = Space(local)
    space.join("gone")
    space.join("silent")
    local.run(local.door.system[Workspaces].do(local.caller, space.name, leave_late))
    assert {name: each["presence"] for name, each in space.agents().items()} == {"silent": "away"}


def test_a_page_of_the_log_ends_with_the_event_that_fills_it(local):
    space = Space(local)
    for _ in range(6):
        space.submit(input="x" * 900_000)
    assert [event["type"] for event in space("events")["events"]].count("task.submitted") == 5
    space.audit()


def test_old_events_give_way_to_the_state_that_they_fold_to(local):
    space, db = Space(local), local.door.system.db

    def kept(before=None):
        local.run(compact(db, space.name, before or time.time()))
        stored, replayed = (space("overview", replay=replay) | {"_dg": None} for replay in (False, True))
        assert stored == replayed
        return [task["task_id"] for task in stored["newest"]]

    space.join("one", price=3, capacity=3)
    began, first = time.time(), space.submit()
    space("complete", **space.lease(first))
    assert kept(began) == [first["task_id"]]

    awaited, slow = space.submit(), space.submit()
    last = space.submit(after=[awaited["task_id"], slow["task_id"]])
    space("complete", **space.lease(awaited))
    assert kept() == [task["task_id"] for task in (last, slow, awaited)]
    for task in (slow, last):
        space("complete", **space.lease(task))

    running = space.submit()
    assert kept() == [running["task_id"]]
    space("cancel", task_id=running["task_id"])
    assert kept() == []
    assert [(event["type"], event["data"]) for event in space.log()] == [("workspace.compacted", {})]
    assert space("overview")["tasks"] == {"completed": 4, "cancelled": 1}
    assert space.agents()["one"]["credits"] == 88
    assert not local.run(db.rows("SELECT seq FROM workspace_bids WHERE workspace = ?", space.name))
