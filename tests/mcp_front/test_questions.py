"""Questions to the client, approvals by elicitation, and the tasks extension."""

import json
import time

import pytest

from harness import eventually
from mcp_support import ACCEPT, ELICIT, KEY, MODERN, Raw, events, request, said, staged

ASKABLE = {"elicitation": {}}
TASKS = {"extensions": {f"{KEY}tasks": {}}}
APPROVE = {"action": "accept", "content": {"approve": True}}


def retry(client, asked, answer, **call):
    answers = dict.fromkeys(asked["inputRequests"], answer) if answer else {}
    return client.ask("tools/call", requestState=asked["requestState"], inputResponses=answers, **call)


def test_request_state_works_once_for_its_own_caller_and_call(theatre):
    client, call = Raw(theatre, MODERN, ASKABLE), {"name": "question", "arguments": {"requests": [ELICIT]}}
    asked = client.ask("tools/call", **call)["result"]
    assert (asked["resultType"], list(asked["inputRequests"].values())) == ("input_required", [ELICIT])

    refused = [
        retry(client, asked | {"requestState": "9" + asked["requestState"]}, ACCEPT, **call),
        retry(client, asked, ACCEPT, **call | {"arguments": {"requests": []}}),
        retry(client, asked, ACCEPT, **call | {"name": "crm_question"}),
        retry(client, asked, 12345, **call),
        retry(Raw(theatre.account("stranger"), MODERN, ASKABLE), asked, ACCEPT, **call),
        retry(Raw(theatre.account("default", "/servers/annex"), MODERN, ASKABLE), asked, ACCEPT, **call),
    ]
    assert [answer["error"]["code"] for answer in refused] == [-32602] * len(refused)

    again = retry(client, asked, None, **call)["result"]
    assert again["inputRequests"] == asked["inputRequests"]
    assert "already used" in retry(client, asked, ACCEPT, **call)["error"]["message"]
    assert said(retry(client, again, ACCEPT, **call)["result"]) == [ACCEPT]


def test_an_unanswered_question_expires_in_both_eras(tmp_path):
    with staged(tmp_path, "[mcp]\nanswer_seconds = 0.3") as server:
        client, call = Raw(server, MODERN, ASKABLE), {"name": "question", "arguments": {"requests": [ELICIT]}}
        asked = client.ask("tools/call", **call)["result"]
        question, withdrawal, last = Raw(server, "2025-11-25", ASKABLE).post(request("tools/call", **call))[1]
        assert withdrawal["params"] == {"requestId": question["id"]}
        assert "did not answer" in said(last["result"])[0]["refused"]
        assert "expired" in retry(client, asked, ACCEPT, **call)["error"]["message"]


@pytest.mark.parametrize("revision", [MODERN, "2025-11-25"])
def test_a_question_beyond_the_declared_capabilities_is_not_sent(theatre, revision):
    visit = {
        "method": "elicitation/create",
        "params": {"mode": "url", "url": "https://example.com", "message": "Go"},
    }
    client = Raw(theatre, revision, ASKABLE)
    [answer] = client.post(client.message("tools/call", name="question", arguments={"requests": [visit]}))[1]
    assert "did not declare" in said(answer["result"])[0]["refused"]


def test_an_upstreams_want_of_a_capability_is_a_protocol_error_for_a_modern_client(theatre):
    error = {"code": -32021, "message": "No.", "data": {"requiredCapabilities": {"sampling": {}}}}
    client = Raw(theatre)
    status, [answer] = client.post(client.message("tools/call", name="crm_fail", arguments={"error": error}))
    assert (status, answer["error"]) == (400, error)
    assert Raw(theatre, "2025-11-25").call("crm_fail", error=error)["isError"]


def test_only_the_asked_session_can_answer_and_its_refusal_is_passed_on(theatre):
    client = Raw(theatre, "2025-11-25", ASKABLE)
    with client.open(
        client.message("tools/call", name="question", arguments={"requests": [ELICIT]})
    ) as stream:
        heard = events(stream)
        answer = {"jsonrpc": "2.0", "id": next(heard)["id"]}
        Raw(theatre, "2025-11-25").post(answer | {"result": ACCEPT})
        assert client.post(answer | {"error": {"code": -1, "message": "Not now"}}) == (202, [])
        assert "Not now" in said(next(heard)["result"])[0]["refused"]


def test_an_approval_counts_only_as_the_answer_to_a_signed_round(theatre, tmp_path):
    client = Raw(theatre.account("trusted", elicit=True), MODERN, ASKABLE)
    call = {"name": "crm_delete_all", "arguments": {"diary": str(tmp_path / "diary")}}
    asked = client.ask("tools/call", **call, inputResponses={"approval": APPROVE})["result"]
    assert list(asked["inputRequests"]) == ["approval"]
    assert not (tmp_path / "diary").exists()
    assert not retry(client, asked, APPROVE, **call)["result"]["isError"]
    assert "already used" in retry(client, asked, APPROVE, **call)["error"]["message"]
    assert (tmp_path / "diary").read_text() == "started\n"


@pytest.mark.parametrize(
    ("elicit", "answer", "code"),
    [
        (True, APPROVE, None),
        (True, {"action": "accept", "content": {"approve": "yes"}}, "approval_denied"),
        (True, {"action": "cancel"}, "approval_required"),
        (False, APPROVE, "approval_required"),
    ],
)
def test_a_legacy_client_approves_only_with_a_clear_yes_on_a_trusted_token(
    theatre, tmp_path, elicit, answer, code
):
    client, diary = Raw(theatre.account("legacy", elicit=elicit), "2025-11-25", ASKABLE), tmp_path / "diary"
    with client.open(
        client.message("tools/call", name="crm_delete_all", arguments={"diary": str(diary)})
    ) as stream:
        for event in events(stream):
            if event.get("method") == "elicitation/create":
                client.post({"jsonrpc": "2.0", "id": event["id"], "result": answer})
    assert said(event["result"]).get("error", {}).get("code") == code
    assert diary.exists() == (code is None)


def test_time_spent_answering_does_not_promote_the_call(theatre):
    client = Raw(theatre, MODERN, ASKABLE)
    client.call("crm_search")
    call = {"name": "crm_question", "arguments": {"requests": [ELICIT], "timeout": 2}}
    asked = client.ask("tools/call", **call)["result"]
    time.sleep(2.2)
    assert "Ada" in json.dumps(said(retry(client, asked, ACCEPT, **call)["result"]))


@pytest.mark.parametrize("revision", [MODERN, "2025-11-25"])
def test_a_promoted_call_can_ask_nothing_more(theatre, revision):
    client = Raw(theatre, revision, ASKABLE)
    promoted = said(client.call("crm_question", requests=[ELICIT], seconds=1.5, timeout=0.1))
    assert promoted["status"] == "background"
    assert "background task" in json.dumps(said(client.call("tasks.wait", task_ref=promoted["task_ref"])))


def settled(client, task):
    def probe():
        state = client.ask("tasks/get", taskId=task["taskId"])["result"]
        return state["status"] != "working" and state

    return eventually(probe)


def test_a_promoted_call_is_a_task_for_a_client_that_takes_tasks(theatre):
    client = Raw(theatre, MODERN, TASKS)
    assert client.call("crm_search")["resultType"] == "complete"
    task = client.call("crm_linger", seconds=0.4, timeout=0.1)
    assert (task["resultType"], task["status"]) == ("task", "working")
    assert task["ttlMs"] > 0
    assert (
        client.ask("tasks/update", taskId=task["taskId"], inputResponses={})["result"]["resultType"]
        == "complete"
    )
    done = settled(client, task)
    assert (done["status"], done["result"]["isError"]) == ("completed", False)
    assert said(settled(client, task)["result"])["text"] == "linger done"

    later = client.call("crm_linger", seconds=0.3, timeout=0.1)["taskId"]
    with client.open(
        client.message("subscriptions/listen", notifications={"taskIds": [later, "x"]})
    ) as stream:
        heard = events(stream)
        assert next(heard)["params"]["notifications"] == {"taskIds": [later]}
        assert said(next(heard)["params"]["result"])["text"] == "linger done"

    status, [undeclared] = Raw(theatre).post(Raw(theatre).message("tasks/get", taskId=task["taskId"]))
    assert (status, undeclared["error"]["data"]) == (400, {"requiredCapabilities": TASKS})
    stranger = Raw(theatre.account("stranger"), MODERN, TASKS)
    assert stranger.ask("tasks/get", taskId=task["taskId"])["error"]["code"] == -32602


def test_a_task_can_fail_be_cancelled_or_be_interrupted(tmp_path):
    with staged(tmp_path) as server:
        client = Raw(server, MODERN, TASKS)
        error = {"code": 4711, "message": "No."}
        failed = settled(client, client.call("crm_fail", error=error, seconds=0.3, timeout=0.1))
        assert (failed["status"], failed["result"]["isError"]) == ("completed", True)
        late = {"error": error, "seconds": 0.3}
        failed = settled(client, client.call("discovery_perform", tool="stage.fail", args=late, timeout=0.1))
        assert (failed["status"], failed["error"]) == ("failed", error)

        task = client.call("crm_linger", seconds=60, timeout=0.1)
        client.ask("tasks/cancel", taskId=task["taskId"])
        assert settled(client, task)["status"] == "cancelled"

        task = client.call("crm_linger", seconds=61, timeout=0.1)
        server.restart()
        interrupted = settled(client, task)
        assert (interrupted["status"], interrupted["error"]["code"]) == ("failed", -32603)
