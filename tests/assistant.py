"""The official MCP client, used the way a model would use it, counting the text that it is sent."""

import json
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from mcp_support import official


class Assistant:
    def __init__(self, client):
        self.client = client
        self.heard = len((client.instructions or "").encode())

    @classmethod
    @asynccontextmanager
    async def of(cls, server, transport="http"):
        async with official(server, transport, "auto") as client:
            yield cls(client)

    async def list_tools(self):
        tools = (await self.client.list_tools()).tools
        self.heard += sum(len(tool.model_dump_json(exclude_none=True, by_alias=True)) for tool in tools)
        return [tool.name for tool in tools]

    async def text(self, name, **args):
        result = await self.client.call_tool(name, args)
        text = "".join(block.text for block in result.content)
        assert not result.is_error, text
        self.heard += len(text.encode())
        return text

    async def find(self, goal):
        found = json.loads(await self.text("discovery_discover", goal=goal))
        return [hit["tool_name"] for hit in found["results"]]

    async def perform(self, tool, **args):
        return json.loads(await self.text("discovery_perform", tool_name=tool, args=args))

    async def total_by_stage(self):
        await self.list_tools()
        assert "shop.list_deals" in await self.find("list deals with amount and stage")
        shape = await self.perform("shop.list_deals")
        total = {"field": "Amount", "op": "sum", "as": "total"}
        totals = await self.perform(
            "frame.group", cache_ref=shape["cache_ref"], by=["StageName"], agg=[total]
        )
        return {row["StageName"]: row["total"] for row in totals["result"]["records"]}


@asynccontextmanager
async def direct(entry):
    """An assistant with no gateway, on one entry of `mcpServers`."""
    async with Client(StdioServerParameters(**entry)) as client:
        yield Assistant(client)
