"""Turns beside smolagents' CodeAgent on one scripted model: what a job sends, and the CPU for a call."""

import json
import multiprocessing
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from smolagents import CodeAgent, OpenAIModel, Tool

from harness import Server
from scripted import Scripted
from upstreams import crm

WORDS = ["apple", "fig", "banana", "kiwi", "cherry", "plum", "orange", "pear", "grape", "lime"]
GOAL = f"Work out one by one the length of each word in {', '.join(WORDS)}"
ROUNDS, RUNS = 5, 10
INCLUDED = """CPU for a model call, in a job of ten tool calls and an answer. Each side is one whole
process, with its OpenAI client. The model and the MCP server run elsewhere, and count for neither.
  smolagents: its prompt, and its interpreter. Over MCP it calls through the official SDK's client.
  horncell: the HTTP request, routing, the chain and ledger for each model and tool call, the gate, the
  certificate and the trail. The first-party tool is data.count, and the first call is the search for it."""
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


def agent_with(url, tools):
    return CodeAgent(tools, OpenAIModel("scripted", api_base=url, api_key="none"), verbosity_level=-1)


def code(text):
    return f"Thought: go on.\n<code>\n{text}\n</code>"


def crm_job(server, model):
    summing = "t = {}\nfor d in list_deals():\n    t[d['StageName']] = t.get(d['StageName'], 0) + d['Amount']"
    model.script(code(f"{summing}\nfinal_answer(t)"))
    agent = agent_with(model.url, [their_tool(*each) for each in crm.TOOLS.values()])
    assert agent.run("What is the total amount of deals by stage?") == TOTALS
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


def their_process(url, upstream, pipe):
    """Runs an agent each time that it is asked, with the tool as a function or behind MCP."""
    definition, function = crm.TOOLS["get_length"]
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(StdioServerParameters(**upstream))) as client,
    ):
        ways = {"function": function, "MCP": lambda **args: portal.call(client.call_tool, "get_length", args)}
        agents = {way: agent_with(url, [their_tool(definition, run)]) for way, run in ways.items()}
        while way := pipe.recv():
            pipe.send(agents[way].run(GOAL))


def overhead(server, model, upstream):
    pipe, other_end = multiprocessing.Pipe()
    peer = multiprocessing.get_context("spawn").Process(
        target=their_process, args=(model.url, upstream, other_end), daemon=True
    )
    peer.start()

    def theirs(way):
        model.script(*(code(f"print(get_length(word={word!r}))") for word in WORDS), code("final_answer(4)"))
        pipe.send(way)
        assert pipe.recv() == 4

    def ours(calls):
        moves = [*calls, ("answer", {"text": "The length of lime is 4."})]
        model.script(*({"action": action, "args": args} for action, args in moves))
        reply = server.call("agents.orchestrate", goal=GOAL)
        assert reply["status"] == "answered", json.dumps(reply)

    search = ("discovery.discover", {"goal": "count the length of a text"})
    own = [search, *(("data.count", {"payload": word}) for word in WORDS[1:])]
    contenders = {
        "smolagents, a function": (peer.pid, theirs, "function"),
        "smolagents, MCP": (peer.pid, theirs, "MCP"),
        "horncell, first-party": (server.process.pid, ours, own),
        "horncell, MCP": (server.process.pid, ours, [("crm.get_length", {"word": word}) for word in WORDS]),
    }
    taken = {name: [] for name in contenders}
    for _ in range(ROUNDS + 1):
        for name, (pid, run, how) in contenders.items():
            began = cpu_seconds(pid)
            for _ in range(RUNS):
                run(how)
                assert len(model.requests) == len(WORDS) + 1
            taken[name].append((cpu_seconds(pid) - began) * 1000 / RUNS / (len(WORDS) + 1))
    pipe.send(None)
    peer.join()
    ms = {name: statistics.median(each[1:]) for name, each in taken.items()}
    print(INCLUDED)
    for name, each in ms.items():
        print(f"  {name:28}{each:.2f} ms")
    for own_way, their_way in [("first-party", "a function"), ("MCP", "MCP"), ("MCP", "a function")]:
        ratio = ms[f"horncell, {own_way}"] / ms[f"smolagents, {their_way}"]
        print(f"  {f'{own_way} to {their_way}':28}{ratio:.2f}   target: at most 0.5")


def cpu_seconds(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Scripted() as model:
        upstream = {"command": sys.executable, "args": [crm.__file__, str(Path(home) / "writes.log")]}
        with Server(home, upstreams={"crm": upstream}, env=model.env) as server:
            if "overhead" not in sys.argv:
                crm_job(server, model)
            overhead(server, model, upstream)
