"""The peers at their fastest: the SDK's low-level server, and FastMCP's proxy to a URL."""

import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import uvicorn


def sdk_server():
    from mcp.server import Server
    from mcp_types import CallToolResult, ListToolsResult, TextContent, Tool

    schema = {"type": "object", "properties": {"text": {"type": "string"}}}

    async def tools(context, params):
        return ListToolsResult(tools=[Tool(name="echo", description="Say it back.", input_schema=schema)])

    async def echo(context, params):
        return CallToolResult(content=[TextContent(text=params.arguments["text"])])

    server = Server("echo", on_list_tools=tools, on_call_tool=echo, get_tool_input_schema=lambda *_: schema)
    return server.streamable_http_app(json_response=True)


def fastmcp_proxy(url):
    from fastmcp import Client
    from fastmcp.server.providers.proxy import FastMCPProxy

    shared = Client(url)

    @asynccontextmanager
    async def connected(_):
        async with shared:
            yield

    return FastMCPProxy(client_factory=lambda: shared, lifespan=connected).http_app(json_response=True)


@contextmanager
def peer(*upstream):
    """The port and process id of a running peer."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, __file__, str(listener.fileno()), *upstream]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()[1], process.pid
            finally:
                process.kill()


if __name__ == "__main__":
    app = fastmcp_proxy(sys.argv[2]) if sys.argv[2:] else sdk_server()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([socket.socket(fileno=int(sys.argv[1]))])
