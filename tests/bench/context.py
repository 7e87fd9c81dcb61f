"""The text that reaches a client for "Total Amount by StageName" over 4,812 rows, among 50 other tools."""

import asyncio
import json
import tempfile

from assistant import Assistant, direct
from harness import Shop


async def main():
    with tempfile.TemporaryDirectory() as home, Shop(home, settings="[search]") as shop:
        async with Assistant.of(shop) as assistant:
            await assistant.total_by_stage()
        async with direct(json.loads((shop.home / "mcp.json").read_text())["mcpServers"]["shop"]) as peer:
            await peer.list_tools()
            await peer.text("list_deals")
    print(f"Through horncell: {assistant.heard:,} bytes")
    print(f"Straight from the upstream: {peer.heard:,} bytes, {peer.heard / assistant.heard:.0f}x as much")


asyncio.run(main())
