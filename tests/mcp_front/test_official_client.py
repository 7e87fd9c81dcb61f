"""The official Python client, in both eras and over both transports."""

import asyncio
import json
import re

import pytest
from mcp import MCPError, types

from harness import eventually
from mcp_support import ELICIT, MODERN, official

pytestmark = pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")
everywhere = pytest.mark.parametrize(
    ("transport", "mode"), [("http", "auto"), ("http", "legacy"), ("stdio", "auto"), ("stdio", "legacy")]
)
IMAGE = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
SAMPLE = {
    "method": "sampling/createMessage",
    "params": {"messages": [{"role": "user", "content": {"type": "text", "text": "Hi"}}], "maxTokens": 5},
}


@everywhere
async def test_tools_prompts_and_resources_arrive_whole(theatre, transport, mode):
    async with official(theatre, transport, mode) as client:
        assert client.protocol_version == (MODERN if mode == "auto" else "2025-11-25")
        assert all(f"Mind the gap of ['{name}']" in client.instructions for name in ("stage", "crm"))

        tools = (await client.list_tools()).tools
        names = [tool.name for tool in tools]
        assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,48}", name) for name in names)
        assert len(set(names)) == len(names)
        assert {"search", "crm_search"} <= set(names)
        assert tools[names.index("count")].description == "a && b; <script>"
        awkward = [name for name in names if re.match("crm_(get_user|memory)", name)]
        replies = [(await client.call_tool(name)).content[0].text for name in awkward]
        reached = {json.loads(reply)["_dg"]["tool"] for reply in replies}
        assert reached == {"crm.get_user", "crm.get.user", "crm.memory:create/" + "entities" * 8}

        enveloped = await client.call_tool("crm_say", {"result": {"content": [IMAGE]}})
        assert [block.type for block in enveloped.content] == ["text", "image"]
        assert enveloped.content[1].data == IMAGE["data"]
        assert IMAGE["data"] not in enveloped.content[0].text
        assert enveloped.structured_content is None
        assert (await client.call_tool("route", {"region": " Zürich"})).content[0].text == "route done"

        missed = await client.call_tool("crm_serch")
        assert missed.is_error
        assert json.loads(missed.content[0].text)["error"]["code"] == "unknown_tool"

        assert (await client.get_prompt("greet")).messages[0].content.type == "audio"
        assert (await client.read_resource("stage://script")).contents[0].text == "Enter, stage left."
        with pytest.raises(MCPError) as missing:
            await client.read_resource("stage://nothing")
        assert missing.value.code == (-32602 if mode == "auto" else -32002)
        prompt = types.PromptReference(type="ref/prompt", name="greet")
        assert (await client.complete(prompt, {"name": "a", "value": "h"})).completion.values == ["hello"]


@everywhere
async def test_progress_logs_questions_and_cancellation_reach_the_other_end(
    theatre, transport, mode, tmp_path
):
    heard = []

    async def log(params):
        heard.append(params.data)

    async def progress(done, total, message):
        heard.append((done, total))

    async def elicit(context, params):
        return types.ElicitResult(action="accept", content={"name": params.message})

    async def sample(context, params):
        return types.CreateMessageResult(role="assistant", content=types.TextContent(text="Ho"), model="m")

    callbacks = {"logging_callback": log, "elicitation_callback": elicit, "sampling_callback": sample}
    async with official(theatre, transport, mode, log_level="warning", **callbacks) as client:
        if mode == "legacy":
            await client.set_logging_level("warning")
        await client.call_tool("narrate", progress_callback=progress)
        await asyncio.to_thread(eventually, lambda: len(heard) >= 3)
        assert sorted(heard, key=str) == [(1, 2), (2, 2), "error"]

        diary = tmp_path / "asked"
        asked = await client.call_tool("question", {"requests": [ELICIT, SAMPLE], "diary": str(diary)})
        form, completion = json.loads(asked.content[0].text)
        assert (form["content"], completion["content"]["text"]) == ({"name": "Who?"}, "Ho")
        assert diary.read_text() == "started\n"

        diary = tmp_path / "lingered"
        slow = asyncio.create_task(client.call_tool("linger", {"seconds": 60, "diary": str(diary)}))
        await asyncio.to_thread(eventually, diary.exists)
        assert (await client.call_tool("search")).content[0].text == "search done"
        slow.cancel()
        await asyncio.to_thread(eventually, lambda: "cancelled" in diary.read_text())


@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_a_modern_client_hears_of_new_tools(theatre, transport):
    async with official(theatre, transport, "auto") as client:
        before = len((await client.list_tools()).tools)
        async with client.listen(tools_list_changed=True) as changes, asyncio.timeout(20):
            await client.call_tool("grow")
            while len((await client.list_tools()).tools) == before:
                await anext(changes)
        assert len((await client.list_tools()).tools) == before + 1


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_by_default_a_client_sees_the_discovery_tools_and_how_to_use_them(gateway, mode):
    async with official(gateway, "http", mode) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"discovery_summary", "discovery_discover", "discovery_perform"} <= names
        assert all(name.startswith("discovery_") for name in names)
        assert "cache_ref" in client.instructions
        reply = await client.call_tool("discovery_perform", {"tool_name": "tasks.list"})
        assert json.loads(reply.content[0].text)["_dg"]["tool"] == "tasks.list"
