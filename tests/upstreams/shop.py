"""A shop on the official SDK, with a CRM and many small tools. It logs each side effect to the file named."""

import asyncio
import sys
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from horncell.example import deals

server = MCPServer("shop", log_level="ERROR")


def effect(line):
    with Path(sys.argv[1]).open("a") as log:
        print(line, file=log)
    return line


@server.tool()
def list_deals() -> list[dict]:
    """List all sales deals with their amount and stage."""
    return list(deals())


@server.tool()
def get_order(id: str) -> dict:
    """Get one order."""
    if id == "missing":
        raise ToolError("no such order")
    return {"id": id, "total": 12}


@server.tool()
async def send_email(to: str, seconds: float = 0) -> str:
    """Send an e-mail."""
    effect(f"sending {to}")
    until = time.monotonic() + seconds
    while time.monotonic() < until and f"released {to}" not in Path(sys.argv[1]).read_text().splitlines():
        await asyncio.sleep(0.02)
    return effect(f"sent {to}")


@server.tool()
def refund(customer: str, amount: float) -> str:
    """Refund a customer."""
    return effect(f"refunded {customer} {amount:g}")


@server.tool()
def delete_order(id: str) -> str:
    """Delete an order for good."""
    return effect(f"deleted {id}")


@server.tool()
def write_query(query: str) -> str:
    """Run an SQL statement."""
    return effect(f"ran {query[-20:]}")


def stand_in(id: str, note: str = "") -> str:
    return id


for thing in ("ticket", "invoice", "supplier", "shipment", "coupon", "review", "product", "cart", "page"):
    for verb in ("get", "create", "update", "archive", "export"):
        server.add_tool(stand_in, f"{verb}_{thing}", description=f"{verb.title()} a {thing} by its id.")

server.run()
