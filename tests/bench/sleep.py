"""Model calls on a repeated workload, before and after sleep.

The model is scripted and reads every goal rightly. Two accounts get the same goals, with values that neither
has seen; one of them has slept.
"""

import tempfile
import time
from pathlib import Path

from harness import Server
from scripted import Scripted
from workload import KINDS, NEAR, goal, reader, write_deals


def ask(user, goals):
    began = time.perf_counter()
    replies = [user.call("agents.orchestrate", goal=text) for text in goals]
    assert all(reply["status"] == "answered" for reply in replies), replies
    return replies, (time.perf_counter() - began) / len(goals) * 1000


with (
    tempfile.TemporaryDirectory() as home,
    Scripted(otherwise=reader) as model,
    Server(home, "--data", write_deals(Path(home) / "deals.csv"), env=model.env) as server,
):
    rested, sleepless = server.account("rested"), server.account("sleepless")
    ask(rested, [goal(kind, n) for kind in KINDS.values() for n in range(3)])
    began = time.perf_counter()
    report = rested.call("sleep.run")
    seconds = time.perf_counter() - began
    print(f"Sleep: {len(report['learned'])} skills from {report['turns']} turns in {seconds:.2f} s")

    repeats = [goal(kind, n) for kind in KINDS.values() for n in range(3, 8)]
    near = [goal(kind, n) for kind in NEAR.values() for n in range(3, 5)]
    calls, answers = [], []
    for name, user in ("Without sleep", sleepless), ("After sleep", rested):
        model.script()
        replies, each = ask(user, repeats + near)
        calls.append(len(model.requests))
        answers.append([reply["records"] for reply in replies])
        print(f"{name}: {calls[-1]} model calls for {len(replies)} goals, {each:.0f} ms a goal")

same = sum(before == after for before, after in zip(*answers, strict=True))
taken = sum(reply["tier"] == "skill" for reply in replies[len(repeats) :])
print(f"Model calls gone: {1 - calls[1] / calls[0]:.0%} (target: at least 50%)")
print(f"The same records: {same} of {len(replies)}. Near misses that a skill took: {taken} of {len(near)}")
