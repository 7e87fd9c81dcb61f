"""The official client, through the gateway, to servers on the official SDK."""

import sys
from pathlib import Path

import pytest
from mcp import types

from harness import Server
from mcp_support import ACCEPT, Raw, official, said
from upstreams.puppet import child


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    asking = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "upstreams/asking.py")]}
    upstreams = {"reader": asking, "writer": asking, "other": child(instructions="Be brief.")}
    with Server(tmp_path_factory.mktemp("home"), upstreams=upstreams) as it:
        yield it


async def test_tools_that_ask_through_requests_come_to_work_for_a_modern_client(server):
    async def accept(*_):
        return types.ElicitResult(**ACCEPT)

    async with official(server, "http", "auto", elicitation_callback=accept) as client:

        async def call(tool):
            return said((await client.call_tool(tool)).model_dump())

        assert "Hello, Ada" in str(await call("reader.get_greeting"))
        error = (await call("writer.send_greeting"))["error"]
        assert (error["outcome"], "call again" in error["message"]) == ("unknown", True)
        assert "Hello, Ada" in str(await call("writer.send_greeting"))


def test_our_instructions_come_before_those_of_an_upstream_with_resources(server):
    ours, _, theirs = Raw(server, "2025-11-25").introduction["instructions"].partition("## other")
    assert "discovery_perform" in ours and "Be brief." in theirs
