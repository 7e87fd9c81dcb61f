"""A stdio MCP server that lists the tools in a JSON Lines file, and runs none of them."""

import json
import sys
from pathlib import Path

tools = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
about = {"name": "listed", "version": "1"}
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
    "tools/list": {"tools": tools},
    "ping": {},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = results.get(request["method"])
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        answer = unknown if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
