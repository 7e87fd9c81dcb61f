"""A server on the official SDK whose tools ask their client through requests."""

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from pydantic import BaseModel

server = MCPServer("asking", log_level="CRITICAL")


class Person(BaseModel):
    name: str


async def greet(ctx: Context) -> str:
    return f"Hello, {(await ctx.elicit('Who?', Person)).data.name}"


server.add_tool(greet, name="get_greeting")
server.add_tool(greet, name="send_greeting")
server.run()
