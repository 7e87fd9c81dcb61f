"""What an upstream sends beside plain results reaches sockets and conduit too."""

import pytest
from datagrout.conduit import Client, extract_meta

from mcp_support import staged
from transport_support import socket_of

IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with staged(tmp_path_factory.mktemp("stage")) as server:
        yield server
    assert "Traceback" not in server.log


def test_progress_and_changes_are_pushed(stage):
    with socket_of(stage) as ws:
        ws.ask("crm.narrate", _meta={"progressToken": "mine"})
        assert [(told["progressToken"], told["progress"]) for told in ws.heard()] == [
            ("mine", 1),
            ("mine", 2),
        ]
        assert ws.ask("resources/subscribe", uri="stage://script")["result"] == {}
        ws.ask("announce", method="notifications/resources/updated", params={"uri": "stage://script"})
        assert (ws.pushes or [ws.receive()])[0]["params"]["uri"] == "stage://script"


@pytest.mark.parametrize("transport", ["mcp", "jsonrpc", "websocket"])
async def test_conduit_loses_nothing_and_resends_nothing(stage, transport, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    async with Client(f"{stage.url}/mcp", auth={"bearer": stage.token}, transport=transport) as client:
        said = {"type": "text", "text": '{"_meta": "its own", "line": "a\u2028b"}'}
        reply = await client.call_tool("crm_say", {"result": {"content": [said, IMAGE]}})
        assert (reply["_meta"], reply["line"], reply["content"]) == ("its own", "a\u2028b", [IMAGE])
        assert extract_meta(reply).receipt.actual_credits > 0

        # It sends a call again after an error with these words.
        failing = {"error": {"code": -32002, "message": "not initialized"}, "diary": str(tmp_path / "diary")}
        assert (await client.call_tool("fail", failing))["error"]["code"] == "upstream_error"
        assert (tmp_path / "diary").read_text() == "started\n"
        assert "greet" in str(await client.list_prompts())
        assert (await client.get_prompt("greet"))["messages"]
        assert "stage://script" in str(await client.list_resources())
        assert (await client.read_resource("stage://script"))["contents"]
