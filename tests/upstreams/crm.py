"""A CRM among 50 small tools, with pages of every style. It logs its writes to the file named."""

import json
import sys
from pathlib import Path

from horncell.example import deals

DEALS = list(deals())
ROWS = [{"id": n, "kind": "ab"[n % 2], "size": n} for n in range(1, 242)]
TOOLS = {}


def tool(description, required=(), **parameters):
    def declare(run, name=None):
        properties = {
            key: kind if isinstance(kind, dict) else {"type": kind} for key, kind in parameters.items()
        }
        schema = {"type": "object", "properties": properties, "required": list(required)}
        name = name or run.__name__
        TOOLS[name] = {"name": name, "description": description, "inputSchema": schema}, run

    return declare


def effect(line):
    with Path(sys.argv[1]).open("a") as log:
        print(line, file=log)
    return {"done": True}


@tool(f"List all sales deals, with the fields {', '.join(DEALS[0])}.")
def list_deals():
    return DEALS


@tool("List the parcels.", cursor="string")
def list_parcels(cursor="0"):
    end = int(cursor) + 60
    return {"items": ROWS[int(cursor) : end], "next_cursor": str(end) if ROWS[end:] else None}


@tool("List the crates.", page="integer")
def list_crates(page=0):
    return ROWS[page * 100 :][:100]


@tool("List the pallets.", page="integer")
def list_pallets(page=1):
    return ROWS[(page - 1) * 100 :][:100]


@tool("List the barrels.", offset="integer", limit={"type": "integer", "maximum": 90})
def list_barrels(offset=0, limit=20):
    return {"total": len(ROWS), "results": ROWS[offset:][:limit]}


@tool("List the sacks.", limit={"type": "integer", "default": 40})
def list_sacks(limit=40):
    return ROWS[:limit]


@tool("List the drums.")
def list_drums():
    return {"items": ROWS[:5], "has_more": True}


@tool("Get the stock of an article.", ["article"], article="string")
def get_stock(article):
    return {"article": article, "units": {"bolt": 340, "nut": 75}[article]}


@tool("Delete a deal.", ["id"], id="integer")
def delete_deal(id):
    return effect(f"deleted {id}")


@tool("Create a note.", ["text"], text="string")
def create_note(text):
    return effect(f"noted {text}")


for thing in (
    "ticket",
    "invoice",
    "supplier",
    "shipment",
    "coupon",
    "review",
    "product",
    "cart",
    "meeting",
    "call",
):
    for verb in ("get", "create", "update", "archive"):
        tool(f"{verb.title()} a {thing} by its id.", ["id"], id="string")(
            lambda id: {"id": id}, f"{verb}_{thing}"
        )
tool("Get the length of a word.", ["word"], word="string")(lambda word: {"length": len(word)}, "get_length")


def called(name, arguments=None, **_):
    try:
        return {"content": [{"type": "text", "text": json.dumps(TOOLS[name][1](**arguments or {}))}]}
    except (KeyError, TypeError) as error:
        return {"content": [{"type": "text", "text": f"There is no {error}."}], "isError": True}


if __name__ == "__main__":
    about = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    methods = {
        "initialize": lambda **_: about | {"serverInfo": {"name": "crm", "version": "1"}},
        "tools/list": lambda **_: {"tools": [definition for definition, _ in TOOLS.values()]},
        "tools/call": called,
        "ping": lambda **_: {},
    }
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            method = methods.get(request["method"])
            unknown = {"error": {"code": -32601, "message": "Method not found"}}
            answer = {"result": method(**request.get("params") or {})} if method else unknown
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
