"""A flow through the gateway's HTTP door, beside LangGraph in this process with its SQLite checkpointer.

LangGraph's graph is compiled once. The gateway keeps a plan's validation, so it is timed on new plans too.
"""

import http.client
import json
import operator
import sqlite3
import statistics
import tempfile
import time
import uuid
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

from harness import Server

ITEMS = [{"n": n} for n in range(5)]
SHAPES = [("chain", 3), ("chain", 10), ("chain", 100), ("fan-out", 3), ("fan-out", 10), ("fan-out", 100)]
ROUNDS, ROUND_SECONDS = 5, 0.25


class State(TypedDict):
    items: list
    parts: Annotated[list, operator.add]


def edges(shape, count):
    """For each node, those that it reads. A fan-out has a source and a join beside its `count` branches."""
    if shape == "chain":
        return {f"s{n}": [f"s{n - 1}"] if n else [] for n in range(count)}
    branches = {f"s{n}": ["source"] for n in range(count)}
    return {"source": [], **branches, "join": list(branches)}


def flow(server, client, graph, new=False):
    def data(needs):
        if len(needs) > 1:
            return [f"${name}.result.0" for name in needs]
        return f"${needs[0]}.result" if needs else "$input.items"

    plan = [{"id": n, "tool": "data.take", "args": {"payload": data(e), "n": 5}} for n, e in graph.items()]
    plan[0]["description"] = "MARK"
    args = {"plan": plan, "input_data": {"items": ITEMS}, "lean": True}
    written = json.dumps({"tool": "flow.into", "args": args})
    connection = http.client.HTTPConnection("127.0.0.1", server.port)

    def run():
        body = written.replace("MARK", uuid.uuid4().hex) if new else written
        connection.request("POST", "/call", body, client.headers | {"Content-Type": "application/json"})
        [last] = json.loads(connection.getresponse().read())["execution_result"]["results"].values()
        return last["records"]

    return run


def langgraph(path, graph):
    builder = StateGraph(State)
    joined = graph.get("join", ())
    for name, needs in graph.items():
        if name in joined:
            builder.add_node(name, lambda state: {"parts": [state["items"][:5]]})
        elif name == "join":
            builder.add_node(name, lambda state: {"items": [part[0] for part in state["parts"]][:5]})
        else:
            builder.add_node(name, lambda state: {"items": state["items"][:5]})
        builder.add_edge(needs if len(needs) > 1 else needs[0] if needs else START, name)
    builder.add_edge(name, END)
    app = builder.compile(checkpointer=SqliteSaver(sqlite3.connect(path, check_same_thread=False)))
    limit = {"recursion_limit": len(graph) + 10}
    return lambda: app.invoke({"items": ITEMS}, {"configurable": {"thread_id": uuid.uuid4().hex}, **limit})[
        "items"
    ]


def median_ms(runs):
    """The contenders take turns, so that they meet the same noise."""
    times = [[] for _ in runs]
    for _ in range(ROUNDS):
        for run, taken in zip(runs, times, strict=True):
            until = time.perf_counter() + ROUND_SECONDS
            while (began := time.perf_counter()) < until:
                run()
                taken.append(time.perf_counter() - began)
    return [statistics.median(taken) * 1000 for taken in times]


with tempfile.TemporaryDirectory() as home, Server(home) as server:
    budgeted = server.account("budgeted", credits=10**12)
    print(
        f"{'':14}{'LangGraph':>12}{'horncell':>12}{'a step':>10}{'ratio':>8}   under a budget; as a new plan"
    )
    for shape, count in SHAPES:
        graph = edges(shape, count)
        runs = [
            langgraph(f"{home}/{shape}{count}.db", graph),
            *(flow(server, c, graph) for c in (server, budgeted)),
            flow(server, server, graph, new=True),
        ]
        assert all(run() == runs[0]() for run in runs)
        theirs, ours, limited, new = median_ms(runs)
        print(
            f"{shape:8}{count:4}  {theirs:9.2f} ms{ours:9.2f} ms{ours / len(graph):7.2f} ms"
            f"{theirs / ours:7.1f}x   {limited / len(graph):.2f} ms a step, {theirs / limited:.1f}x;"
            f" {theirs / new:.1f}x"
        )
