"""Credits are conserved and no task ends twice, whatever dies."""

import asyncio
import json
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from harness import eventually
from horncell.sdk import LiveClient, UnavailableError
from horncell.sdk.workspaces import Agent, follow
from workspace_support import ENDS, Space

EXAMPLE = Path(__file__).parents[2] / "examples" / "auction.py"
AGENT = st.sampled_from("abc")
TERMS = st.fixed_dictionaries({"budget": st.sampled_from([None, 0, 2, 7]), "priority": st.integers(0, 1)})
PERSONA = st.fixed_dictionaries(
    {"capacity": st.integers(1, 3), "price": st.integers(0, 3), "budget": st.integers(0, 20)}
)
MOVE = st.one_of(
    st.tuples(st.just("submit"), TERMS),
    st.tuples(st.sampled_from(["complete", "complete", "fail", "call", "cancel"]), st.integers(0, 9)),
    st.tuples(st.sampled_from(["die", "leave"]), AGENT),
)


@settings(max_examples=8)
@given(
    st.lists(PERSONA, min_size=3, max_size=3),
    st.lists(st.lists(MOVE, min_size=4, max_size=8), min_size=4, max_size=5),
)
def test_concurrent_moves_conserve_credits_and_end_each_task_once(shop, personas, waves):
    space, stated = Space(shop), dict(zip("abc", personas, strict=True))
    for name, persona in stated.items():
        space.join(name, **persona)

    def move(verb, what):
        """Many are refused, since they race with others or name a lease that has ended."""
        if verb == "submit":
            args = {"goal": "Work."} | what
        elif verb == "leave":
            args = {"agent": what}
        elif verb == "die":
            verb, args = (
                "join",
                {"agent": what, "lease_seconds": 0.1, "persona": {"mission": "m"} | stated[what]},
            )
        elif not awards:
            return None
        else:
            award = awards[-1 - what % len(awards)]
            args = {"task_id": award["task_id"]} | ({} if verb == "cancel" else {"lease": award["seq"]})
            args |= {"call": {"tool": "data.count", "args": {"payload": []}}, "fail": {"error": "No."}}.get(
                verb, {}
            )
        status, reply = shop.send(
            f"workspace.{'complete' if verb == 'fail' else verb}", workspace=space.name, **args
        )
        assert status < 500, reply
        return (verb, args.get("task_id")) if status == 200 else None

    accepted = Counter()
    with ThreadPoolExecutor(8) as pool:
        for wave in [[("submit", {})] * 3, *waves]:
            awards = [event for event in space.log() if event["type"] == "task.awarded"]
            accepted.update(pool.map(lambda each: move(*each), wave))
    for name in space.agents():
        space("leave", agent=name)
    eventually(lambda: not {"pending", "running"} & space("overview")["tasks"].keys())
    log = space.audit()
    assert sum(event["type"] in ENDS for event in log) == accepted["submit", None]
    completed = Counter(event["task_id"] for event in log if event["type"] == "task.completed")
    assert completed == {key[1]: count for key, count in accepted.items() if key and key[0] == "complete"}


def test_the_example_has_each_agent_win_a_task(shop):
    done = subprocess.run([sys.executable, EXAMPLE, shop.url, shop.token], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "analyst completed it" in done.stdout and "writer completed it for 7 credits: Dear" in done.stdout


def test_a_killed_server_loses_no_task_repeats_no_side_effect_and_hides_no_event(shop):
    crowd, home, chance = Space(shop), Space(shop), random.Random(1)
    home.join("mailer", resident=True, capacity=2)
    heard, followed, acknowledged = {name: [] for name in ("a", "b", "mortal")}, [], []

    async def work(job):
        await asyncio.sleep(chance.random() / 50)
        with suppress(UnavailableError):
            await job.call("shop.refund", customer=job.task_id, amount=1)
        return job.goal

    async def submit(client, numbers):
        for number in numbers:
            with suppress(UnavailableError):
                task = await client.call(
                    "workspace.submit", workspace=crowd.name, goal=f"job {number}", budget=9
                )
                acknowledged.append(task["task_id"])

    async def listen(client):
        async with aclosing(follow(client, crowd.name)) as events:
            async for event in events:
                followed.append(event)

    async def until(probe):
        await asyncio.to_thread(eventually, probe, 60)

    async def run():
        async with LiveClient(shop.url, token=shop.token, patience=60) as client:
            persona = {"mission": "Refund.", "budget": 1000, "capacity": 3, "price": 1}
            agents = [
                Agent(
                    client,
                    crowd.name,
                    name,
                    work,
                    persona,
                    lease_seconds=1 if name == "mortal" else 60,
                    heard=own.append,
                )
                for name, own in heard.items()
            ]
            running = [
                asyncio.create_task(each) for each in (listen(client), *(agent.run() for agent in agents))
            ]
            await asyncio.gather(*(agent.ready.wait() for agent in agents))
            submitting = asyncio.gather(*(submit(client, range(start, 60, 6)) for start in range(6)))
            await until(lambda: len(acknowledged) > 20)
            running.pop().cancel()
            await asyncio.to_thread(shop.restart, kill=True)
            await submitting
            await until(lambda: not {"pending", "running"} & crowd("overview")["tasks"].keys())
            await until(lambda: crowd.agents()["mortal"]["presence"] == "away")
            log = crowd.audit()
            await until(lambda: len(followed) == len(log))
            assert followed == log
            for name in "ab":
                await until(lambda name=name: heard[name] == crowd.log(agent=name)[1:])
            for each in running:
                each.cancel()
            await asyncio.wait(running)
            return log

    mail = home.submit('shop.send_email {"to": "killed@example.org", "seconds": 60}')
    home.join("idler", capabilities=["idling"])
    awaited = home.submit(requires={"capabilities": ["idling"]})
    looking = {"workspace": home.name, "task_id": awaited["task_id"], "wait": 60}
    patient = home.submit(f"workspace.task {json.dumps(looking)}")
    eventually(lambda: shop.did("sending killed@example.org"))
    log = asyncio.run(run())
    assert home.task(mail, wait=30)["error"]["code"] == "interrupted"
    assert shop.did("sending killed@example.org") == 1
    home("cancel", task_id=awaited["task_id"])
    resumed = home.task(patient, wait=30)
    assert (resumed["status"], resumed["attempts"]) == ("completed", 2)
    home.audit()
    ends = {event["task_id"]: event for event in log if event["type"] in ENDS}
    assert ends.keys() >= set(acknowledged)
    for task_id, event in ends.items():
        assert event["type"] == "task.completed" or event["data"]["error"]["code"] == "interrupted"
        assert shop.did(f"refunded {task_id} 1") <= 1
