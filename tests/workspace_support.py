"""A workspace on a real server, and what must hold of every one."""

import itertools
from collections import Counter

ENDS = {"task.completed", "task.failed", "task.blocked", "task.cancelled", "task.expired"}
_numbers = itertools.count()


class Space:
    """A new workspace of `client`'s, or with `name` one that exists."""

    def __init__(self, client, name=None, **terms):
        self.client = client
        self.name = name or client.call("workspace.create", name=f"w{next(_numbers)}", **terms)["id"]

    def __call__(self, verb, /, **args):
        return self.client.call(f"workspace.{verb}", workspace=self.name, **args)

    def fail(self, verb, /, **args):
        return self.client.fail(f"workspace.{verb}", workspace=self.name, **args)

    def join(self, agent, resident=False, lease_seconds=600, **persona):
        persona = {"mission": "Do any work.", "budget": 100} | persona
        return self("join", agent=agent, resident=resident, lease_seconds=lease_seconds, persona=persona)

    def submit(self, goal="Do some work.", **terms):
        return self("submit", goal=goal, **terms)

    def task(self, task, **args):
        return self("task", task_id=task["task_id"], **args)

    def lease(self, task):
        """The arguments by which the winner of `task` names its lease."""
        awards = self("heartbeat", agent=self.task(task)["winner"])["awards"]
        [award] = [each for each in awards if each["task_id"] == task["task_id"]]
        return {"task_id": award["task_id"], "lease": award["lease"]}

    def agents(self):
        return {each["agent"]: each for each in self("overview")["agents"]}

    def log(self, **args):
        events = []
        while page := self("events", after=events[-1]["seq"] if events else 0, limit=1000, **args)["events"]:
            events += page
        return events

    def audit(self):
        """Check a workspace at rest against its log, and give that."""
        log = self.log()
        assert [event["seq"] for event in log] == list(range(1, len(log) + 1))
        ends = Counter(event["task_id"] for event in log if event["type"] in ENDS)
        assert set(ends.values()) <= {1}, "a task ended twice"
        holders, spent, budgets = {}, Counter(), {}
        for event in log:
            data, agent = event["data"], event.get("agent")
            if event["type"] == "agent.joined":
                budgets[agent] = data["persona"]["budget"], data["persona"]["capacity"]
            elif event["type"] == "agent.left":
                del spent[agent]
            elif event["type"] == "task.awarded":
                assert event["task_id"] not in holders, "a task had two winners at once"
                holders[event["task_id"]] = agent, data["held"]
                own = [held for holder, held in holders.values() if holder == agent]
                assert spent[agent] + sum(own) <= budgets[agent][0] and len(own) <= budgets[agent][1]
            elif event["type"] == "task.completed":
                assert holders[event["task_id"]][0] == agent
            elif event["type"] == "task.settled":
                assert holders.pop(event["task_id"]) == (agent, data["spent"] + data["returned"])
                assert min(data["spent"], data["returned"]) >= 0
                spent[agent] += data["spent"]
        stored, replayed = (self("overview", limit=1000, replay=replay) for replay in (False, True))
        assert stored | {"_dg": None} == replayed | {"_dg": None}
        for agent in stored["agents"]:
            held = sum(held for holder, held in holders.values() if holder == agent["agent"])
            assert (agent["spent"], agent["held"]) == (spent[agent["agent"]], held)
            assert agent["credits"] == agent["persona"]["budget"] - agent["spent"] - held >= 0
        return log
