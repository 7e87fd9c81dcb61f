"""An upstream MCP server on stdio (revision 2025-11-25) that does what its caller's arguments say."""

import itertools
import json
import os
import sys
import threading
import time
from pathlib import Path
from queue import Queue

ANYTHING = {"type": "object", "properties": {}}
REGION = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
TOOLS = [
    *(
        {"name": name, "description": f"The stage's {name}.", "inputSchema": ANYTHING}
        for name in (
            "say",
            "fail",
            "narrate",
            "question",
            "linger",
            "announce",
            "grow",
            "delete_all",
            "search",
        )
    ),
    {"name": "route", "inputSchema": REGION},
    {"name": "whoami", "inputSchema": ANYTHING},
    {"name": "get_user", "inputSchema": ANYTHING},
    {"name": "get.user", "inputSchema": ANYTHING},
    {"name": "memory:create/" + "entities" * 8, "inputSchema": ANYTHING},
    {
        "name": "count",
        "description": "a && b; <script>",
        "inputSchema": {"type": "object", "properties": {"anything": True}},
        "outputSchema": {"type": "array"},
    },
]
PROMPT = [{"role": "user", "content": {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}}]
FIXED = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "serverInfo": {"name": "stage", "version": "1"},
        "instructions": f"Mind the gap of {sys.argv[1:]}.",
        "capabilities": {
            "tools": {"listChanged": True},
            "prompts": {"listChanged": True},
            "resources": {"listChanged": True, "subscribe": True},
            "completions": {},
            "logging": {},
        },
    },
    "tools/list": {"tools": TOOLS},
    "prompts/list": {"prompts": [{"name": "greet"}]},
    "prompts/get": {"messages": PROMPT},
    "resources/list": {"resources": [{"uri": "stage://script", "name": "script"}]},
    "resources/templates/list": {"resourceTemplates": []},
    "completion/complete": {"completion": {"values": ["hello"]}},
    **dict.fromkeys(("ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"), {}),  # noqa: RUF024
}

writing = threading.Lock()
questions: dict[int, Queue] = {}
cancelled: set[object] = set()
numbers = itertools.count(1)


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"result": {"content": [{"type": "text", "text": value}]}}


def note(args, line):
    if "diary" in args:
        with Path(args["diary"]).open("a") as diary:
            print(line, file=diary)


def ask(request):
    number = next(numbers)
    questions[number] = Queue()
    send(id=number, **request)
    answer = questions[number].get()
    return answer.get("result") or {"refused": answer["error"]["message"]}


def call(request_id, name, args, meta):
    note(args, "started")
    match name:
        case "say" | "count":
            return {"result": args["result"]}
        case "fail":
            time.sleep(args.get("seconds", 0))
            return {"error": args["error"]}
        case "narrate":
            for step, level in enumerate(("debug", "error"), 1):
                send(method="notifications/message", params={"level": level, "data": level})
                if "progressToken" in meta:
                    progress = {"progressToken": meta["progressToken"], "progress": step, "total": 2}
                    send(method="notifications/progress", params=progress)
        case "question":
            time.sleep(args.get("seconds", 0))
            return text(json.dumps([ask(request) for request in args["requests"]]))
        case "linger":
            end = time.monotonic() + args["seconds"]
            while time.monotonic() < end and request_id not in cancelled:
                time.sleep(0.01)
            note(args, "cancelled" if request_id in cancelled else "finished")
        case "announce":
            send(method=args["method"], params=args.get("params", {}))
        case "whoami":
            return text(str(os.getpid()))
        case "grow":
            TOOLS.append({"name": f"grown_{next(numbers)}", "inputSchema": ANYTHING})
            send(method="notifications/tools/list_changed")
    return text(f"{name} done")


def answer(request_id, method, params):
    if method == "tools/call":
        return call(request_id, params["name"], params.get("arguments", {}), params.get("_meta", {}))
    if method == "resources/read" and params["uri"] == "stage://script":
        return {"result": {"contents": [{"uri": params["uri"], "text": "Enter, stage left."}]}}
    if method == "resources/read":
        return {"error": {"code": -32002, "message": "No such resource", "data": {"uri": params["uri"]}}}
    if method in FIXED:
        return {"result": FIXED[method]}
    return {"error": {"code": -32601, "message": "No such method"}}


def serve(request):
    send(id=request["id"], **answer(request["id"], request["method"], request.get("params") or {}))


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "method" not in message:
            questions[message["id"]].put(message)
        elif "id" in message:
            threading.Thread(target=serve, args=[message], daemon=True).start()
        elif message["method"] == "notifications/cancelled":
            cancelled.add(message["params"]["requestId"])
