import base64
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import pytest

import postgres
from harness import Client, Server, eventually
from horncell import suites
from horncell.errors import HorncellError
from horncell.leases import merkle, proofs
from transport_support import request, socket_of

PLAN = [
    {"id": "sums", "tool": "math.window", "args": {"data": "$input.samples", "op": "cumsum"}},
    {"id": "stats", "tool": "math.describe", "args": {"payload": "$sums.result"}},
]


def opened(user, budget=10, plan=PLAN, **args):
    return user.call("lease.open", plan=plan, budget=budget, **args)["lease_id"]


def balance(user):
    return user.call("runs.list")["_dg"]["credits"]["remaining"]


def defined_root(items):
    """As RFC 9162 defines it."""
    if len(items) == 1:
        return sha256(b"\0" + items[0]).digest()
    split = 1 << (len(items) - 1).bit_length() - 1
    return sha256(b"\1" + defined_root(items[:split]) + defined_root(items[split:])).digest()


def test_each_item_is_proved_at_its_own_place_only():
    for count in range(1, 20):
        items = [bytes([n]) for n in range(count)]
        assert (top := merkle.root(items)) == defined_root(items)
        for place, item in enumerate(items):
            path = merkle.path(items, place)
            assert [n for n in range(-1, count + 1) if merkle.includes(top, count, n, item, path)] == [place]
            assert not merkle.includes(top, count, place, item, [*path, top])


def test_frames_are_charged_by_segment_and_each_can_be_proved(lab):
    user, key = lab.account("streamer", credits=100), lab.call("ctc.public_key")["public_key"]
    lease = opened(user)
    assert balance(user) == 89
    with socket_of(user) as ws:
        replies = []
        for start in range(0, 1100, 100):
            ws.send([request("lease.frame", lease_id=lease, data=[n, 1]) for n in range(start, start + 100)])
            replies += [each["result"] for each in ws.receive()]
    assert sorted(reply["frame"] for reply in replies) == [*range(1100)]
    called = lab.call("flow.into", plan=PLAN, input_data={"samples": [7, 1]})["execution_result"]["results"]
    assert replies[7]["results"] == {"stats": called["stats"]}
    early = user.call("lease.proof", lease_id=lease, frame=1099)
    assert "no certificate" in " ".join(proofs.checked(early, key))

    closed = user.call("lease.close", lease_id=lease)
    assert (closed["frames"], closed["charged"], closed["returned"], balance(user)) == (1100, 4, 6, 94)
    assert user.call("lease.close", lease_id=lease)["certificate"] == closed["certificate"]
    assert user.fail("lease.frame", lease_id=lease, data=[1])["reason"] == "closed"
    history = user.call("inspect.execution-history", limit=100)["executions"]
    charges = [row["charged"] for row in history if row["tool"] == "lease.frame"]
    assert charges in ([0, 2, 2], [0, 4])  # The refusal, and segments that end by time or by count.
    suites.load()  # A frame's data is run again, here.
    for n in (0, 1023, 1024, 1099):
        proof = user.call("lease.proof", lease_id=lease, frame=replies[n]["frame"]) | {"data": [n, 1]}
        assert proof["hash"] == replies[n]["hash"]
        assert len([*proofs.checked(proof, key)]) == 3
    for change in (
        {"frame": proof["frame"] - 1},
        {"hash": replies[0]["hash"]},
        {"data": [1099, 2]},
        {"definition": proof["definition"].replace("cumsum", "diff")},
        {"segment_path": []},
        {"path": ["not hex"]},
        {"receipt": proof["receipt"] | {"account": "other"}},
        {"certificate": proof["receipt"]},
    ):
        with pytest.raises(HorncellError, match=r"Not verified|signature"):
            [*proofs.checked(proof | change, key)]
    assert user.fail("lease.proof", lease_id=lease, frame=1100)["code"] == "unknown_frame"
    assert lab.fail("lease.proof", lease_id=lease, frame=0)["code"] == "unknown_lease"


def test_inputs_by_name_and_frames_that_fail(lab):
    args = {"a": "$input.left", "b": "$input.kernel", "mode": "$input.mode"}
    lease = opened(
        lab, plan=[{"id": "c", "tool": "signal.convolve", "args": args}], input_data={"kernel": [1, 1]}
    )
    assert "left, mode" in lab.fail("lease.frame", lease_id=lease, data=[1, 2])["message"]
    gap = lab.fail("lease.frame", lease_id=lease, data=[1, None], input_data={"mode": "full"})
    assert (gap["code"], gap["step"]) == ("missing_values", "c")
    large = base64.b64encode(bytes(8 * 300_000)).decode()
    assert (
        lab.fail("lease.frame", lease_id=lease, data_b64=large, input_data={"mode": "full"})["limit"]
        == "frame_numbers"
    )
    reply = lab.call("lease.frame", lease_id=lease, input_data={"left": [1, 2], "mode": "valid"})
    assert (reply["frame"], reply["results"]) == (0, {"c": {"values": [3]}})
    assert lab.account("nosy").fail("lease.frame", lease_id=lease, data=[1])["code"] == "unknown_lease"


def test_frames_side_by_side_stop_at_the_budget(lab):
    user = lab.account("dear", credits=20)
    assert user.fail("lease.open", plan=PLAN, budget=50)["code"] == "insufficient_credits"
    lease, frame = opened(user, budget=5), [1.0] * 20_000  # Long enough to run on threads.
    with ThreadPoolExecutor(8) as pool:
        sent = [*pool.map(lambda _: user.send("lease.frame", lease_id=lease, data=frame), range(8))]
    assert sorted(status for status, _ in sent) == [200] * 4 + [402] * 4
    assert balance(user) == 20 - 2 - 4


@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        ({"tool": "logic.assert", "args": {"facts": []}}, "not_leasable", "side_effect"),
        ({"tool": "data.count", "args": {"payload": "$input.x"}}, "not_leasable", "not_framewise"),
        ({"tool": "math.rank", "args": {"data": "$input.x"}, "when": "$input.x"}, "not_leasable", "`when`"),
        (
            {"tool": "signal.filter", "args": {"data": "$input.x", "num_taps": "$input.n"}},
            "not_leasable",
            "judged_per_call",
        ),
        (
            {"tool": "signal.filter", "args": {"data": "$input.x", "num_taps": 101}},
            "policy_denied",
            "99 taps",
        ),
        (
            {"tool": "math.window", "args": {"data": "$input.x", "op": "sum"}},
            "invalid_arguments",
            "moving_sum",
        ),
        ({"tool": "math.rank", "args": {"data": "$later.result"}}, "invalid_arguments", "later"),
    ],
)
def test_what_cannot_be_leased(lab, step, code, words):
    error = lab.account("careful").fail("lease.open", plan=[step], budget=5)
    assert (error["code"], words in error["message"]) == (code, True), error


def test_a_dropped_client_a_revoked_token_and_new_policy_end_leases(lab):
    user = lab.account("ended", credits=100)
    doomed = Client(lab, lab.operator.call("operator.token", account="ended", name="doomed")["token"])
    ranks = [{"tool": "math.rank", "args": {"data": "$input.x"}}]
    leases = {
        "idle": opened(user, idle_seconds=0.1),
        "credential_revoked": opened(doomed),
        "policy_changed": opened(user, plan=ranks),
    }
    kept = opened(user)
    [token] = [
        each
        for each in lab.operator.call("operator.credentials")["credentials"]
        if each.get("name") == "doomed"
    ]
    lab.operator.call("operator.revoke", id=token["id"])
    (lab.home / "rules" / "new.pl").write_text(
        "deny(C, no, \"No.\") :- account(C, ended), tool(C, 'math.rank')."
    )
    eventually(lambda: balance(user) == 100 - 4 - 10)
    assert {
        user.fail("lease.frame", lease_id=lease, data=[1])["reason"]: lease for lease in leases.values()
    } == leases
    assert user.call("lease.frame", lease_id=kept, data=[1])["frame"] == 0


def test_a_killed_gateway_returns_the_escrow_and_leases_can_be_switched_off(tmp_path):
    with Server(tmp_path) as server:
        user = server.account("ann", credits=100)
        lease = opened(user, budget=50)
        digest = user.call("lease.frame", lease_id=lease, data=[1])["hash"]
        user.call("lease.proof", lease_id=lease, frame=0)
        server.restart(kill=True)
        assert balance(user) == 100 - 2 - 2
        assert user.fail("lease.frame", lease_id=lease, data=[1])["reason"] == "gateway_lost"
        proof = user.call("lease.proof", lease_id=lease, frame=0)
        assert (proof["hash"], proof["certificate"]["claims"]["frames"]) == (digest, 1)

        lease = opened(user)
        server.configure("[leases]\nenabled = false")
        eventually(lambda: balance(user) == 100 - 2 - 2 - 2)
        assert user.fail("lease.frame", lease_id=lease, data=[1])["code"] == "leases_off"
        assert user.fail("lease.open", plan=PLAN, budget=5)["code"] == "leases_off"


def test_another_replica_refuses_frames_by_name_and_proves_them(tmp_path):
    store = postgres.common().database()
    with Server(tmp_path / "a", store=store) as first, Server(tmp_path / "b", store=store) as second:
        lease = opened(first)
        digest = first.call("lease.frame", lease_id=lease, data=[1])["hash"]
        assert second.fail("lease.frame", lease_id=lease, data=[1])["code"] == "lease_elsewhere"
        assert second.fail("lease.close", lease_id=lease)["code"] == "lease_elsewhere"
        first.stop()
        assert second.call("lease.close", lease_id=lease)["reason"] == "gateway_stopped"
        assert second.call("lease.proof", lease_id=lease, frame=0)["hash"] == digest


def test_the_example(lab, tmp_path):
    script = Path(__file__).parents[2] / "examples" / "bench.py"
    done = subprocess.run([sys.executable, script, lab.home], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines()[:5] == [
        "good: pass",
        "sharp: fail frequency",
        "weak: fail amplitude",
        "clipped: fail spur",
        "4 frames cost 3 credits; 7 came back.",
    ], done.stderr
    assert '"dominant_frequency":1000.0' in lab.command("verify", tmp_path / "good.proof.json").stdout
