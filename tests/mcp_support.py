"""Raw and official MCP clients, and a gateway in front of `mcp_front/stage.py`."""

import http.client
import itertools
import json
import sys
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from harness import HORNCELL, Server

MODERN = "2026-07-28"
KEY = "io.modelcontextprotocol/"
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
ELICIT = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": FORM}}
ACCEPT = {"action": "accept", "content": {"name": "Ada"}}
_ids = itertools.count(1)


def stage(*args, **entry):
    return {
        "command": sys.executable,
        "args": [str(Path(__file__).parent / "mcp_front/stage.py"), *args],
        **entry,
    }


def staged(home, settings=""):
    """A gateway with the stage twice: transparent, and as the ordinary upstream `crm`."""
    upstreams = {"stage": stage("stage", prefix=""), "crm": stage("crm")}
    return Server(home, "--expose", "all", upstreams=upstreams, settings=settings)


def stdio_command(server):
    return [*HORNCELL, "stdio", "--home", str(server.home), *map(str, server.flags)]


@asynccontextmanager
async def official(server, transport, mode, **options):
    """The official client. `mode` is `legacy` or `auto`."""
    async with httpx2.AsyncClient(headers=server.headers, timeout=30) as web:
        if transport == "http":
            way = streamable_http_client(f"{server.url}/mcp", http_client=web)
        else:
            command, *args = stdio_command(server)
            way = StdioServerParameters(command=command, args=args)
        async with Client(way, mode=mode, **options) as client:
            yield client


def request(method, **params):
    return {"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": params}


def modern(method, capabilities=None, meta=None, /, **params):
    own = {f"{KEY}protocolVersion": MODERN, f"{KEY}clientCapabilities": capabilities or {}}
    return request(method, **params, _meta=own | (meta or {}))


def mirrors(message):
    """The headers that a modern request must have."""
    params = message["params"]
    name = params.get("name") or params.get("uri") or params.get("taskId")
    return {"MCP-Protocol-Version": MODERN, "Mcp-Method": message["method"]} | (
        {"Mcp-Name": name} if name else {}
    )


def said(result):
    """The JSON in a tool result's first block."""
    return json.loads(result["content"][0]["text"])


class Raw:
    """An MCP client that hides nothing. `user` is a harness client; a legacy `revision` opens a session."""

    def __init__(self, user, revision=MODERN, capabilities=None):
        self.user, self.revision, self.capabilities, self.headers = user, revision, capabilities or {}, {}
        if revision != MODERN:
            info = {"name": "raw", "version": "1"}
            hello = request(
                "initialize", protocolVersion=revision, capabilities=self.capabilities, clientInfo=info
            )
            _, headers, body = user.request("POST", "/mcp", hello)
            self.introduction = json.loads(body)["result"]
            self.headers = {"Mcp-Session-Id": headers["Mcp-Session-Id"]}

    def message(self, method, meta=None, **params):
        if self.revision == MODERN:
            return modern(method, self.capabilities, meta, **params)
        return request(method, **params, _meta=meta or {})

    def send(self, message=None, headers=None):
        """The connection on which `message` was posted, or a GET made. A header set to None is left out."""
        standard = mirrors(message) if self.revision == MODERN else self.headers
        sent = {
            "Accept": "application/json, text/event-stream",
            **self.user.headers,
            **standard,
            **(headers or {}),
        }
        connection = http.client.HTTPConnection("127.0.0.1", self.user.server.port, timeout=20)
        verb, body = ("GET", None) if message is None else ("POST", json.dumps(message))
        connection.request(verb, f"{self.user.prefix}/mcp", body, {k: v for k, v in sent.items() if v})
        return connection

    @contextmanager
    def open(self, message=None, headers=None):
        with closing(self.send(message, headers)) as connection, connection.getresponse() as response:
            yield response

    def post(self, message, headers=None):
        """The status, and every message of the response."""
        with self.open(message, headers) as response:
            return response.status, list(events(response))

    def ask(self, method, **params):
        """The final response to a request."""
        return self.post(self.message(method, **params))[1][-1]

    def call(self, tool, /, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)["result"]


def events(response):
    if response.getheader("Content-Type") == "text/event-stream":
        yield from (json.loads(line[5:]) for line in response if line.startswith(b"data:"))
    elif body := response.read():
        yield json.loads(body)
