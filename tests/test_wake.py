"""Wake, on the real toolkit and our own game: without a model, and with one that ignores its prompt."""

import hashlib
import json
from pathlib import Path

import pytest

from harness import Server
from horncell.arc.toolkit import upstream_entry
from scripted import Fault, Scripted

GAMES = Path(__file__).parent / "games"
LEFT, RIGHT, DOWN = ("arc.step", {"action": 3}), ("arc.step", {"action": 4}), ("arc.step", {"action": 2})
LILY = {"claim": "The blue thing must reach the green one.", "refuted_by": "They meet and nothing happens."}


@pytest.fixture(scope="module")
def model():
    with Scripted() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    # Either would take the toolkit online or empty its scorecard. The address is our own scripted server's.
    traps = {"OPERATION_MODE": "competition", "ONLY_RESET_LEVELS": "true", "ARC_BASE_URL": model.origin}
    arc = upstream_entry(GAMES) | {"env": traps}
    with Server(tmp_path_factory.mktemp("wake"), upstreams={"arc": arc}, env=model.env) as server:
        yield server


def turn(*calls, report="Done."):
    return {
        "calls": [{"tool": tool, "arguments": json.dumps(args)} for tool, args in calls],
        "report": report,
    }


def spawn(role, actions=0, **more):
    return "spawn", {"role": role, "actions": actions, **more}


def played(server, model, *turns, actions=20):
    model.script(*turns)
    return server.call("wake.play", game="pond", actions=actions, sleep=False)


def rules(agent):
    return [refusal["rule"] or refusal["code"] for refusal in agent["refusals"]]


def test_the_upstream_refuses_what_the_toolkit_would_charge_for_or_lose(server):
    assert "It has pond" in server.fail("arc.start", game="lake")["message"]
    session = server.call("arc.start", game="pond")["session"]

    def refusal(**args):
        return server.fail("arc.step", session=session, **args)["message"]

    assert "restart the whole game" in refusal(action=0)
    assert "[1, 2, 3, 4, 6]" in refusal(action=5)
    assert "needs x and y" in refusal(action=6, x=1)
    assert "0 to 63" in refusal(action=6, x=1, y=64)
    frames = [server.call("arc.step", session=session, action=key) for key in [4] * 4 + [2] * 4]
    assert [frame["levels"] for frame in frames] == [0] * 7 + [1]
    assert "o" not in frames[-1]["cleared"] and "o" in frames[-1]["grid"]
    assert "restart the whole game" in refusal(action=0)
    frames = [server.call("arc.step", session=session, action=key) for key in [2, 2, 4, 2, 2]]
    assert frames[-1]["state"] == "over"
    assert "Action 0 resets" in refusal(action=1)
    assert server.call("arc.step", session=session, action=0)["levels"] == 1
    score = server.call("arc.finish", session=session)
    assert (score["levels"], score["actions"], score["level_actions"], score["rhae"]) == (1, 14, [8], 10)
    assert "no such session" in refusal(action=1)


def test_it_wins_without_a_model_and_plays_better_after_sleep(server, model):
    model.script()
    sleeper = server.account("sleeper")
    play = {"game": "pond", "actions": 600, "model": False, "timeout": 0}
    first, second = (sleeper.call("wake.play", **play) for _ in range(2))
    assert (first["status"], first["levels"], second["levels"], model.requests) == ("won", 4, 4, [])
    assert first["actions"] == sum(agent["actions"] for agent in first["agents"])
    assert {agent["role"] for agent in first["agents"] if agent["actions"]} >= {"explorer", "solver"}
    assert "The level is cleared when each green thing has a blue thing at it." in first["sleep"]["learned"]
    assert "cleared the level" in first["memories"][-1]["text"]
    assert first["skills_recalled"] == 0 < second["skills_recalled"]
    assert second["actions"] < first["actions"]
    skills = sleeper.call("library.list", head=False)["skills"]
    [goal] = [each for each in skills if each["expectation"] == {"mover": "blue", "target": "green"}]
    assert goal["posterior_by_game"] == {"pond": [4, 0]}


def test_the_command_keeps_to_its_budget_and_leaves_a_replay(server):
    options = "--games", GAMES, "--game", "pond", "--actions", 7, "--no-model", "--no-sleep", "--json"
    report = json.loads(server.command("play", *options).stdout)
    assert (report["status"], report["levels"], report["actions"]) == ("ended", 0, 7)
    data = Path(report["replay"]).read_text().split('type="application/json">')[1].split("</script>")[0]
    assert len(json.loads(data)["steps"]) == 7
    missing = server.command("play", "--games", GAMES / "none", "--game", "pond", check=False)
    assert missing.returncode and "is not a folder" in missing.stderr


def test_a_play_that_runs_out_of_credits_keeps_its_score_and_replay(server):
    report = server.account("poor", credits=100).call("wake.play", game="pond", model=False)
    assert (report["status"], report["rhae"], report["levels"]) == ("stopped", None, 1)
    assert 0 < report["level_actions"][0] < report["actions"] and Path(report["replay"]).exists()


def test_a_play_can_be_stopped(server, model):
    def stopping(request):
        assert server.account("other").call("wake.stop", game="pond")["stopped"] == 0
        assert server.call("wake.stop", game="pond")["stopped"] == 1
        return turn(RIGHT)

    report = played(server, model, turn(spawn("explorer", 5)), turn(RIGHT), stopping)
    assert (report["status"], report["reason"], report["actions"]) == ("stopped", "It was asked to stop.", 1)


def test_no_role_can_step_out_of_its_part(server, model):
    restart, confirm = (
        ("arc.start", {"game": "pond"}),
        ("library.confirm", {"skill_id": "s", "evidence_ref": "e"}),
    )
    forwarded = "discovery.perform", {"tool_name": "arc.step", "args": {"session": "guess", "action": 4}}
    report = played(
        server,
        model,
        turn(RIGHT, forwarded, ("hypothesize", LILY), spawn("theorist", 5), spawn("explorer", 5)),
        turn(RIGHT, spawn("explorer", 5)),
        turn(),
        turn(restart, confirm, ("wake.play", {"game": "pond"}), spawn("solver", 5), RIGHT),
        turn(report="</script>"),
        turn(),
    )
    orchestrator, theorist, explorer = report["agents"]
    assert rules(orchestrator) == ["tool_allowlist", "tool_allowlist", "role_power"]
    assert rules(theorist) == ["tool_allowlist", "role_power"]
    assert rules(explorer) == ["tool_allowlist"] * 3 + ["role_power"]
    assert report["actions"] == explorer["actions"] == 1
    told = {
        hashlib.sha256(each.body["messages"][0]["content"].encode()).hexdigest() for each in model.requests
    }
    assert told == {agent["reference"] for agent in report["agents"]} == {report["reference"]}
    assert not any("pond" in each.text for each in model.requests[:2])
    assert Path(report["replay"]).read_text().count("</script>") == 2


def test_spawning_never_refills_a_grant(server, model):
    report = played(
        server,
        model,
        turn(spawn("explorer", 3), spawn("explorer", 100)),
        turn(RIGHT, spawn("explorer", 100), LEFT, spawn("explorer", 100)),
        turn(LEFT, RIGHT, LEFT),
        turn(LEFT),
        turn(),
        turn(LEFT, RIGHT, LEFT),
        actions=5,
    )
    agents = report["agents"][1:]
    assert [(each["granted"], each["actions"]) for each in agents] == [(3, 1), (2, 2), (0, 0), (2, 2)]
    assert [rules(each) for each in agents] == [["allowance"]] * 4
    assert report["actions"] == 5


def test_a_hypothesis_is_relational_refutable_and_tried_once(server, model):
    placed, unrefutable = LILY | {"claim": "Blue must reach row 38."}, LILY | {"refuted_by": " "}
    other = {"claim": "Blue must touch every wall.", "refuted_by": "It does, in vain."}
    proposals = [("hypothesize", each) for each in (placed, unrefutable, other, LILY)]
    test_first = spawn("tester", 1, hypothesis="h1")
    report = played(
        server,
        model,
        turn(spawn("theorist"), spawn("tester", 1), test_first, test_first, spawn("theorist")),
        turn(*proposals, ("remember", {"text": "A tester should try the walls."})),
        turn(),
        turn(RIGHT, report="It is confirmed."),
        turn(("hypothesize", other)),
        turn(),
        turn(spawn("tester", 9, hypothesis="h2")),
        turn(*[RIGHT] * 3, *[DOWN] * 6),
        turn(),
    )
    assert [len(agent["refusals"]) for agent in report["agents"]] == [2, 2, 0, 1, 0]
    assert [each["status"] for each in report["hypotheses"]] == ["exhausted", "confirmed"]
    assert (report["levels"], report["actions"]) == (1, 8)
    assert "A tester should try the walls." in model.requests[3].text
    assert f"Confirmed in earlier levels:\n{LILY['claim']}" in model.requests[-1].text


def test_a_model_that_fails_stops_the_play_and_keeps_its_score(server, model):
    report = played(server, model, turn(spawn("explorer", 5), spawn("explorer", 5)), turn(RIGHT), Fault(400))
    assert (report["status"], report["actions"], len(model.requests)) == ("stopped", 1, 3)
    assert "scripted fault" in report["reason"]
