import socket
import struct
import time
from contextlib import suppress

import cbor2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from harness import Client, Server, eventually
from transport_support import SUBPROTOCOL, grant, request, socket_of, stranger


def closing(ws):
    """The messages that still come, and the close frame."""
    last = []
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            last.append(ws.receive())
    return last, closed.value.rcvd


def test_a_result_is_the_payload(shop):
    with socket_of(shop) as ws:
        assert (ws.connection.subprotocol, ws.greeting["method"]) == (SUBPROTOCOL, "session.ready")
        named = ws.ask("tools/call", name="data.count", arguments={"payload": [1]})["result"]
        assert named.keys() == ws.ask("data.count", payload=[1])["result"].keys()
        assert (named["count"], "_meta" in named) == (1, False)
        failed = ws.ask("tools/call", name="no.such")["result"]
        assert (failed["isError"], failed["error"]["code"]) == (True, "unknown_tool")
        ws.connection.send("{")
        assert ws.receive()["error"]["code"] == -32700
        ws.send([request("ping"), request("ping")])
        assert [each["result"] for each in ws.receive()] == [{}, {}]


def test_the_upgrade_is_guarded(shop):
    def refusal(user, **options):
        with pytest.raises(InvalidStatus) as refused, socket_of(user, **options):
            pass
        return refused.value.response

    assert "resource_metadata" in refusal(stranger(shop)).headers["WWW-Authenticate"]
    assert refusal(shop, origin="https://elsewhere.example").status_code == 403
    assert refusal(shop, subprotocols=["chat"]).status_code == 400
    with socket.create_connection(("127.0.0.1", shop.port)) as direct:
        assert refusal(shop, url="http://rebound.example", sock=direct).status_code == 403
    with socket_of(shop, origin=shop.url, subprotocols=None) as ws:
        assert ws.ask("ping")["result"] == {}


def test_a_slow_request_holds_up_no_other_and_can_be_cancelled(shop):
    with socket_of(shop) as ws:
        ws.send(slow := request("shop.send_email", to="cancelled", seconds=30))
        eventually(lambda: shop.did("sending cancelled"))
        assert ws.ask("data.count", payload=[])["result"]["count"] == 0
        ws.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": slow["id"]}})
        assert ws.heard() == []


def test_a_call_outlives_its_socket(shop):
    with socket_of(shop) as ws:
        ws.send({"jsonrpc": "2.0", "method": "shop.send_email", "params": {"to": "parting", "seconds": 0.2}})
    eventually(lambda: shop.did("sent parting") == 1)


def test_a_burst_is_paced_and_a_stuck_socket_refuses(shop, configure):
    configure("[ws]\nrequests = 2\nsockets = 1")
    user = shop.account("burst")
    with socket_of(user) as ws:
        for size in range(200):
            ws.send(request("data.count", payload=[0] * size))
        assert sorted(ws.receive()["result"]["count"] for _ in range(200)) == list(range(200))
        for to in ("stuck 1", "stuck 2"):
            ws.send(request("shop.send_email", to=to, seconds=5))
        assert ws.ask("shop.send_email", to="one more")["error"]["data"]["limit"] == "ws.requests"
        with pytest.raises(InvalidStatus, match="413"), socket_of(user):
            pass
    assert not shop.did("sending one more")


def test_subscriptions_hear_their_own_account_and_topics(shop):
    user, other = shop.account("listener"), shop.account("neighbour")
    with socket_of(user) as ws:
        everything = ws.ask("subscribe", topic="events")["result"]["subscription"]
        other.call("data.count", payload=[])
        done = user.call("data.count", payload=[])
        [event] = ws.heard()
        assert (event["subscription"], event["event"]) == (everything, "run.completed")
        assert event["data"]["execution_id"] == done["_dg"]["execution_id"]

        assert ws.ask("unsubscribe", subscription=everything)["result"] == {"unsubscribed": True}
        ref = user.call("shop.send_email", to="later", seconds=60, timeout=0.01)["task_ref"]
        ws.ask("subscribe", topic=f"tasks.{ref}.*")
        shop.release("later")
        told = ws.receive()
        assert "id" not in told
        assert (told["params"]["event"], told["params"]["data"]["task_id"]) == ("task.completed", ref)
        assert ws.ask("subscribe", topic="a.*.b")["error"]["code"] == -32602


def test_no_push_comes_before_its_acknowledgement(shop):
    with socket_of(shop.account("eager")) as ws:
        slow = request("shop.send_email", to="eager", seconds=0.1)
        ws.send([request("subscribe", topic="*"), request("data.count", payload=[]), slow])
        assert "subscription" in ws.receive()[0]["result"]


def test_a_reader_that_falls_behind_is_dropped(shop):
    user = shop.account("sleeper")
    with socket_of(user, max_queue=1) as ws:
        ws.send([request("subscribe", topic="*") for _ in range(1000)])
        ws.receive()
        assert ws.ask("subscribe", topic="*")["error"]["data"]["limit"] == "socket_subscriptions"
        for _ in range(40):
            user.call("data.count", payload=[])
        assert closing(ws)[1].code == 1013


def test_each_frame_is_answered_in_kind(shop):
    halves = [number / 2 for number in range(20)]
    vector = cbor2.CBORTag(85, struct.pack("<20f", *halves))
    with socket_of(shop.account("binary")) as ws:
        ws.connection.send(cbor2.dumps(request("data.get", payload={"v": vector}, path=["v"])))
        packed = cbor2.loads(ws.connection.recv(20))["result"]
        plain = ws.ask("data.get", payload={"v": halves}, path=["v"])["result"]
        assert (packed["value"], plain["value"]) == (cbor2.CBORTag(86, struct.pack("<20d", *halves)), halves)
        for same in ("credits", "deterministic_receipt"):
            assert packed["_dg"][same] == plain["_dg"][same]

        ws.connection.send(b"\x81")
        assert cbor2.loads(ws.connection.recv(20))["error"]["code"] == -32700
        ws.connection.send(cbor2.dumps(request("subscribe", topic="events")))
        ws.connection.recv(20)
        ws.send(request("data.count", payload=[]))
        assert [type(ws.connection.recv(20)) for _ in range(2)] == [bytes, str]


def test_an_idle_socket_is_closed_unless_it_pings_or_listens(shop, configure):
    configure("[ws]\nidle_seconds = 2")
    with socket_of(shop, ping_interval=0.05) as pinging, socket_of(shop) as listening:
        listening.ask("subscribe", topic="nothing")
        with socket_of(shop) as idle:
            assert closing(idle)[1].reason == "Idle for 2 s."
        time.sleep(0.2)
        assert pinging.heard() == listening.heard() == []


def test_revoking_ends_the_socket_and_answers_what_it_owed(shop):
    with socket_of(shop.account("leaver")) as ws:
        ws.send(slow := request("shop.send_email", to="leaver", seconds=60))
        eventually(lambda: shop.did("sending leaver"))
        shop.operator.call("operator.revoke", account="leaver")
        [owed], frame = closing(ws)
    shop.release("leaver")
    assert (owed["id"], owed["error"]["data"]["outcome"], frame.code) == (slow["id"], "unknown", 1008)


def test_an_expired_token_ends_the_socket(shop, configure):
    def outlived():
        user = Client(shop, grant(shop, shop.operator.call("operator.client"))[1]["access_token"])
        with suppress(InvalidStatus), socket_of(user) as ws:  # Under load it can expire before it is used.
            return user, closing(ws)[1].code

    configure("[oauth]\ntoken_seconds = 1")
    user, code = eventually(outlived)
    assert code == 1008
    assert user.fail("tasks.list")["code"] == "unauthorized"


def test_a_dead_peer_is_dropped_and_a_stop_is_announced(tmp_path):
    with Server(tmp_path, settings="[ws]\nping_seconds = 1") as server:
        with socket.create_connection(("127.0.0.1", server.port), 10) as mute:
            mute.sendall(
                b"GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
                b"Authorization: Bearer %b\r\n\r\n" % server.token.encode()
            )
            assert mute.makefile("rb").read().endswith(b"keepalive ping timeout")
        with socket_of(server) as ws:
            server.process.terminate()
            assert closing(ws)[1].code == 1012
    assert "Traceback" not in server.log
