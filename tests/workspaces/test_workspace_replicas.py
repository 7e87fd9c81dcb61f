import json
from concurrent.futures import ThreadPoolExecutor

import postgres
from harness import Client, Server, eventually
from workspace_support import Space


def test_replicas_award_each_task_once_and_one_takes_over_from_a_dead_one(tmp_path):
    url = postgres.common().database()
    first, second = both = [Server(tmp_path / name, store=url) for name in "ab"]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(Server.start, both))
        try:
            here = Space(first)
            there = Space(Client(second, first.token), here.name)
            for name in "xyz":
                here.join(name, capacity=20, price=1)
            tasks = list(pool.map(lambda space: space.submit(budget=5), [here, there] * 6))
            eventually(lambda: there("overview")["tasks"] == {"running": 12})

            def complete(space, lease):
                return space.client.send("workspace.complete", workspace=space.name, **lease)[0]

            for lease in pool.map(there.lease, tasks):
                assert sorted(pool.map(complete, (here, there), (lease, lease))) == [200, 409]
            assert sum(agent["spent"] for agent in there.agents().values()) == 12
            there.audit()

            here = Space(first)
            here.join("mailer", resident=True)
            (inbox := Space(first)).join("idler")
            slow_write = {"workspace": inbox.name, "goal": "Mail.", "wait": 60}
            here.submit(f"workspace.submit {json.dumps(slow_write)}")
            waiting = here.submit('data.count {"payload": []}')
            eventually(lambda: inbox("overview")["tasks"])
            # Either may have held the auction, and the resident works in the one that did.
            [node] = [event["data"]["node"] for event in here.log() if event["type"] == "task.awarded"]
            [(home,)] = first.stored("SELECT home FROM nodes WHERE id = ?", node)
            victim, survivor = both if home.endswith("a") else both[::-1]
            victim.stop(kill=True)
            there = Space(Client(survivor, first.token), here.name)
            assert there.task(waiting, wait=30)["status"] == "completed"
            assert there("overview")["tasks"] == {"failed": 1, "completed": 1}
            assert Space(there.client, inbox.name)("overview")["tasks"] == {"running": 1}
            there.audit()
        finally:
            list(pool.map(Server.stop, both))
    assert "Traceback" not in survivor.log
