"""Sleep on the gateway's own turns."""

import json
import re

import pytest

from harness import Server, eventually
from scripted import Fault, Scripted
from workload import KINDS, NEAR, goal, haul, reader, write_deals

HAUL = KINDS["haul"]


@pytest.fixture(scope="module")
def model():
    with Scripted(otherwise=reader) as scripted:
        yield scripted


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    home = tmp_path_factory.mktemp("home")
    with Server(home, "--data", write_deals(home / "deals.csv"), env=model.env) as running:
        yield running


def ask(user, text):
    reply = user.call("agents.orchestrate", goal=text)
    assert reply["status"] == "answered", (text, reply["reason"])
    return reply


def practised(server, name, *kinds):
    user = server.account(name)
    for kind in kinds:
        assert all(ask(user, goal(kind, n))["model_calls"] for n in range(3))
    return user


def test_unseen_values_need_no_model_and_near_goals_still_do(server):
    user = practised(server, "ann", *KINDS.values())
    goals = [goal(kind, 5) for kind in KINDS.values()]
    before = [ask(server, text) for text in goals]
    told = server.command("sleep", "--account", "ann").stdout
    assert "Read 12 turns and learned 4 skills." in told
    assert "+ What was our haul on won deals in region {region} north of {amount}  (from 3 turns)" in told

    after = [ask(user, text) for text in goals]
    assert [(reply["tier"], reply["model_calls"]) for reply in after] == [("skill", 0)] * 4
    assert [reply["records"] for reply in after] == [reply["records"] for reply in before]
    said, shown = (re.findall(r"(?:is|:) (\d[\d.]*\d)", each[2]["answer"]) for each in (before, after))
    assert len(said) == 2
    assert after[2]["answer"].startswith("mean")
    assert list(map(float, shown)) == pytest.approx(list(map(float, said)), abs=0.01)
    assert [each["posterior"] for each in user.call("library.list")["skills"]] == [[4, 0]] * 4

    near = [goal(kind, 1) for kind in NEAR.values()] + [
        goal(HAUL, 1).replace("?", more) for more in ("k", " by Bo")
    ]
    assert [user.call("library.match", goal=text)["match"] for text in near] == [None] * 5
    assert server.call("library.match", goal=goals[0])["match"] is None
    again = user.call("sleep.run")
    assert (again["learned"], again["reviewed"]) == ([], [])
    assert again["notes"][0].startswith("12 turns went the way of a skill that is already")


def test_a_skill_gives_way_to_a_later_memory_until_it_is_learned_again(server):
    user, unseen = practised(server, "mel", HAUL), goal(HAUL, 5)
    user.call("sleep.run")
    user.call("attention.remember", text="Fridays are for paperwork.", pinned=True)
    assert ask(user, unseen)["tier"] == "skill"
    user.call("attention.remember", text="Our haul on won deals is counted before tax.", pinned=True)
    assert ask(user, unseen)["model_calls"]

    def learned_again():
        assert all(ask(user, goal(HAUL, n)) for n in range(3))
        user.call("sleep.run")
        return ask(user, unseen)["tier"] == "skill"

    eventually(learned_again)  # Times are in whole seconds.


def test_a_model_is_shown_the_data_of_a_goal_and_no_skill_comes_of_it(server, model):
    user = server.account("eve")
    deal = {"stage": "won", "region": "Alps", "amount": 7}
    for least in range(3):
        text = HAUL.wording.format(region="Alps", least=least)
        model.script({"workflows": [haul("Alps", least)[0].workflow() | {"table": "mine"}]})
        reply = user.call("agents.orchestrate", goal=text, data={"mine": [deal, deal]})
        assert "mine" in model.requests[0].text and list(reply["records"][0].values()) == [14], reply
    assert user.call("sleep.run")["notes"][0].startswith("3 turns leaned on")


def test_a_model_mines_and_judges_and_a_silent_judge_commits_nothing(server, model):
    user = practised(server, "bo", HAUL)

    def miner(request, quote=None):
        lines = json.loads(request.body["messages"][-1]["content"])["trace"]
        recipe = dict.fromkeys(("when", "do", "expect", "avoid"), "So.") | {"verify": "[EXPLOIT] It runs."}
        skill = {
            "summary": "Won deals of a region",
            "recipe": recipe,
            "category": "strategy",
            "retrieval_labels": [],
        }
        turns = json.dumps({"turns": [line["ref"] for line in lines]})
        return {"skills": [skill | {"evidence": [quote or lines[0]["text"]], "expectation": turns}]}

    model.script(miner, Fault(400))
    report = user.call("sleep.run", model=True)
    assert (report["learned"], report["dropped"][0]["verdict"]) == ([], "failed")

    verdict = {"advantage": 0.8, "grounding": 0.75, "weakness": "None.", "pending": False}
    model.script(lambda request: miner(request, "an invented quote " * 4), miner, verdict)
    [learned] = user.call("sleep.run", model=True)["learned"]
    assert "is not in the trace" in model.requests[1].text
    assert learned["combined"] == pytest.approx(0.6)
    assert ask(user, goal(HAUL, 6))["tier"] == "skill"


@pytest.mark.parametrize("nested", [False, True])
def test_an_imported_skill_never_writes(server, nested):
    user = server.account(f"cy{nested}")
    step = {"id": "s1", "tool": "logic.assert", "args": {"prolog": "planted(here)."}}
    step = {"id": "s1", "tool": "flow.into", "args": {"plan": [step]}} if nested else step
    routine = {"pattern": ["assert", "news"], "slots": {}, "plan": [step], "answer": ["s1"]}
    skill = {"summary": "News", "environment": "gateway", "posterior": [9, 0], "expectation": routine}
    user.call("library.import", skills=[skill])
    assert user.call("agents.orchestrate", goal="assert news")["status"] == "failed"
    assert user.call("logic.reflect")["total"] == 0


def test_a_skill_that_stops_working_is_quarantined_and_then_learned_anew_on_schedule(server, model):
    user = practised(server, "dee", HAUL)
    [old] = user.call("sleep.run")["learned"]
    expected = ask(user, goal(HAUL, 0))["records"]

    write_deals(server.home / "deals.csv", amount="worth")
    eventually(lambda: "worth" in json.dumps(server.call("tables.deals", head=True)))
    KINDS["haul"] = HAUL._replace(plan=lambda **values: haul(**values, column="worth"))
    try:
        replies = [ask(user, goal(HAUL, n)) for n in range(5)]
    finally:
        KINDS["haul"] = HAUL
    assert all(reply["model_calls"] for reply in replies)
    assert list(replies[0]["records"][0].values()) == list(expected[0].values())
    skill = user.call("library.get", skill_id=old["skill_id"])["skill"]
    assert (skill["posterior"], skill["quarantined"]) == ([4, 5], True)
    assert "amount" in skill["quarantine_reason"]

    server.configure("[sleep]\nevery_minutes = 0.005\n")
    server.restart()
    eventually(lambda: user.call("library.list", surviving=True)["total"])
    assert ask(user, goal(HAUL, 7))["tier"] == "skill"
