"""Schedules on two replicas that share PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import postgres
from harness import Shop, eventually
from schedule_support import ended, history, mail, until


def test_each_occurrence_fires_once_and_a_survivor_takes_over(tmp_path):
    url = postgres.common().database()
    a, b = both = [Shop(tmp_path / name, store=url) for name in "ab"]
    b.flags = a.flags  # The same sources, whose side effects are logged in one place.
    with ThreadPoolExecutor() as pool:
        list(pool.map(Shop.start, both))
    try:
        timed = [
            both[n % 2].call("scheduler.create", schedule="* * * * * *", max_fires=2, **mail(f"t{n}"))
            for n in range(6)
        ]
        action = mail("$answer.X", "$answer.S")
        trigger = a.call("scheduler.create", when="post(X, S)", **action)["schedule_id"]
        for n in range(10):
            both[n % 2].call("logic.assert", prolog=f"post(p{n}, 0).")
        ended(a, trigger, 10)
        for made in timed:
            until(b, made["schedule_id"], "finished")
        assert [a.did(f"sending t{n}") for n in range(6)] == [2] * 6

        a.call("logic.assert", prolog="post(slow, 60). post(after, 0).")
        eventually(lambda: a.did("sending slow"))
        [(home,)] = a.stored("SELECT home FROM nodes JOIN firings ON node = id WHERE status = 'running'")
        victim, survivor = both if home.endswith("a") else both[::-1]
        victim.stop(kill=True)
        ended(survivor, trigger, 12)
        assert [each["status"] for each in history(survivor, trigger)[:2]] == ["completed", "unknown"]
        assert {a.did(f"sending {to}") for to in ("slow", "after", *(f"p{n}" for n in range(10)))} == {1}
        assert "Traceback" not in survivor.log
    finally:
        for replica in both:
            replica.stop()
