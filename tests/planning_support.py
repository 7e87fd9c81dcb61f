"""Catalogs for the planner's tests and benchmark."""

import json
import sys
from pathlib import Path

UPSTREAMS = Path(__file__).parent / "upstreams"


def typed_tool(name, inputs, outputs):
    """A tool that takes one argument of each of the types `inputs`, and makes `outputs`."""
    semio = {
        "inputs": [{"name": f"in{n}", "type": kind, "required": True} for n, kind in enumerate(inputs)],
        "outputs": [{"type": kind, "path": f"out{n}"} for n, kind in enumerate(outputs)],
    }
    return {"name": name, "inputSchema": {"type": "object"}, "_meta": {"semio": semio}}


def listed(folder, tools):
    """The `mcpServers` entry of an upstream that lists `tools` and runs none."""
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / "tools.jsonl").write_text("".join(f"{json.dumps(tool)}\n" for tool in tools))
    return {"command": sys.executable, "args": [str(UPSTREAMS / "listed.py"), str(path)]}
