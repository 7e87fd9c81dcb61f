from concurrent.futures import ThreadPoolExecutor

import postgres
from harness import Client, Shop, eventually
from workspace_support import Space


def test_replicas_award_each_task_once_and_one_takes_over_from_a_dead_one(tmp_path):
    url = postgres.common().database()
    first, second = both = [Shop(tmp_path / name, store=url) for name in "ab"]
    second.flags = first.flags
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(Shop.start, both))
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
            there = Space(there.client, here.name)
            here.join("mailer", resident=True)
            here.submit('shop.send_email {"to": "a@example.org", "seconds": 60}')
            waiting = here.submit('shop.get_order {"id": "1"}')
            eventually(lambda: first.did("sending a@example.org"))
            first.stop(kill=True)
            assert there.task(waiting, wait=30)["status"] == "completed"
            assert there("overview")["tasks"] == {"failed": 1, "completed": 1}
            assert first.did("sending a@example.org") == 1
            there.audit()
        finally:
            list(pool.map(Shop.stop, both))
    assert "Traceback" not in second.log
