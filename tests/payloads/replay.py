"""An MCP server whose tools answer with the result staged in a file, and note what they were sent."""

import json
import sys
from pathlib import Path

folder = Path(sys.argv[1])
schema = {"type": "object", "properties": {"rows": {"type": "array"}}}
tools = [{"name": name, "inputSchema": schema} for name in ("get_data", "read_file", "save")]

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    if request["method"] == "initialize":
        about = {"name": "replay", "version": "1"}
        answer = {
            "result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
        }
    elif request["method"] == "tools/list":
        answer = {"result": {"tools": tools}}
    elif request["method"] == "tools/call":
        (folder / "sent.json").write_text(json.dumps(request["params"].get("arguments")))
        staged = json.loads((folder / "result.json").read_text())
        answer = {"error": staged["error"]} if "error" in staged else {"result": staged}
    else:
        answer = {"error": {"code": -32601, "message": "No such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
