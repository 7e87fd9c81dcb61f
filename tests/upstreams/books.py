"""An accounting system, as one of several vendors sells it. It logs its calls to the file named."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

LOG, VENDOR = Path(sys.argv[1]), sys.argv[2]
server = MCPServer(VENDOR, log_level="ERROR")


def logged(line):
    with LOG.open("a") as log:
        print(line, file=log)
    return line


async def until(line):
    while line and line not in LOG.read_text().splitlines():
        await asyncio.sleep(0.02)


def create_invoice(customer: str) -> dict:
    """Create an invoice."""
    return {"id": logged(f"{VENDOR} invoiced {customer}")}


server.add_tool(create_invoice, "add_invoice" if VENDOR == "zeta" else "create_invoice")


@server.tool()
def update_invoice(customer: str) -> dict:
    """Update an invoice."""
    return {"id": logged(f"{VENDOR} updated {customer}")}


@server.tool()
async def get_echo(value: Any = None, log: str = "", wait_for: str = "") -> dict:
    """Log a line, wait until another has been logged, and give the value back."""
    logged(log)
    await until(wait_for)
    return {"echo": value}


@server.tool()
async def send_note(text: str, wait_for: str = "") -> dict:
    """Send a note, and answer once a line has been logged."""
    logged(f"sent {text}")
    await until(wait_for)
    return {"sent": text}


@server.tool()
def get_flaky(needs: str) -> dict:
    """Fail until a line has been logged."""
    if needs not in LOG.read_text().splitlines():
        raise ToolError("not yet")
    return {"ok": True}


@server.tool()
def get_process() -> dict:
    """Say which process answers."""
    return {"pid": os.getpid()}


@server.tool()
def list_rows(count: int, more: bool = False) -> dict:
    """List rows; with `more`, only the first page."""
    return {"rows": [{"id": f"r{n}", "Net Amount": n} for n in range(count)], "has_more": more}


@server.tool()
def delete_invoice(id: str) -> str:
    """Delete an invoice for good."""
    return logged(f"deleted {id}")


server.run()
