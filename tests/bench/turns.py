"""Turns beside smolagents' CodeAgent on one scripted model: what a job sends, and the CPU for a call."""

import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from smolagents import CodeAgent, OpenAIModel, Tool

from harness import Server
from scripted import Scripted
from upstreams import crm

WORDS = ["apple", "fig", "banana", "kiwi", "cherry", "plum", "orange", "pear", "grape", "lime"]
ROUNDS, RUNS = 5, 10
TOTALS = Counter()
for deal in crm.DEALS:
    TOTALS[deal["StageName"]] += deal["Amount"]


def their_tool(definition, run):
    class Wrapped(Tool):
        name, description, output_type = definition["name"], definition["description"], "object"
        inputs = {
            key: {"type": schema["type"], "description": key}
            for key, schema in definition["inputSchema"]["properties"].items()
        }
        skip_forward_signature_validation = True

        def forward(self, **args):
            return run(**args)

    return Wrapped()


def agent_with(model, names):
    client = OpenAIModel("scripted", api_base=model.url, api_key="none")
    return CodeAgent([their_tool(*crm.TOOLS[name]) for name in names], client, verbosity_level=-1)


def code(text):
    return f"Thought: go on.\n<code>\n{text}\n</code>"


def crm_job(server, model):
    summing = "t = {}\nfor d in list_deals():\n    t[d['StageName']] = t.get(d['StageName'], 0) + d['Amount']"
    model.script(code(f"{summing}\nfinal_answer(t)"))
    assert agent_with(model, crm.TOOLS).run("What is the total amount of deals by stage?") == TOTALS
    print(f"The CRM job: {len(crm.DEALS):,} rows, {len(crm.TOOLS)} tools; the totals are exact in each")
    print(f"  {'smolagents':28}{len(model.requests)} model calls {model.sent_bytes:8,} bytes")
    query = {"table": "crm.list_deals", "where": [], "group_by": ["StageName"], "sort": None, "limit": 0}
    query["measures"] = [{"agg": "sum", "column": "Amount"}]
    prose = "; ".join(f"{stage}: ${total:,}" for stage, total in TOTALS.items())
    jobs = {
        "horncell, plain wording": ("What is the total amount of deals by stage?", "no call"),
        "horncell, idiom": ("How much dough is tied up in deals at each rung of the funnel?", "2 and 8,000"),
    }
    for name, (goal, target) in jobs.items():
        model.script({"workflows": [query]}, {"answer": prose})
        reply = server.call("agents.orchestrate", goal=goal)
        assert {max(map(str, row.values())): row for row in reply["records"]}.keys() == TOTALS.keys(), reply
        assert all(TOTALS[row["StageName"]] in row.values() for row in reply["records"])
        print(f"  {name:28}{len(model.requests)} model calls {model.sent_bytes:8,} bytes   target: {target}")


def overhead(server, model):
    """Ten calls of a trivial tool and an answer. Theirs is a function; ours is behind MCP and the chain."""
    goal = f"Work out one by one the length of each word in {', '.join(WORDS)}"
    agent, process = agent_with(model, ["get_length"]), psutil.Process(server.process.pid)

    def theirs():
        model.script(*(code(f"print(get_length(word={word!r}))") for word in WORDS), code("final_answer(4)"))
        assert agent.run(goal) == 4

    def ours():
        calls = ({"action": "crm.get_length", "args": {"word": word}} for word in WORDS)
        model.script(*calls, {"action": "answer", "args": {"text": "The length of lime is 4."}})
        reply = server.call("agents.orchestrate", goal=goal)
        assert reply["status"] == "answered", json.dumps(reply)

    # The scripted model runs on threads of this process, so theirs is the main thread's time alone.
    contenders = {theirs: time.thread_time, ours: lambda: sum(process.cpu_times()[:2])}
    taken = {run: [] for run in contenders}
    for _ in range(ROUNDS + 1):
        for run, clock in contenders.items():
            began = clock()
            for _ in range(RUNS):
                run()
                assert len(model.requests) == len(WORDS) + 1
            taken[run].append((clock() - began) * 1000 / RUNS / (len(WORDS) + 1))
    their_ms, our_ms = (statistics.median(each[1:]) for each in taken.values())
    print(f"CPU for a model call: smolagents {their_ms:.2f} ms, horncell {our_ms:.2f} ms")
    print(f"  ratio {our_ms / their_ms:.2f}   target: at most 0.5")


with tempfile.TemporaryDirectory() as home, Scripted() as model:
    upstream = {"command": sys.executable, "args": [crm.__file__, str(Path(home) / "writes.log")]}
    with Server(home, upstreams={"crm": upstream}, env=model.env) as server:
        if "overhead" not in sys.argv:
            crm_job(server, model)
        overhead(server, model)
