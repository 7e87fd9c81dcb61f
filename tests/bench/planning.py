"""discovery.plan through the gateway: `planning [FOLDER]`.

It times plans by type among 5,000 generated tools. With FOLDER, which holds `tools.jsonl` (MCP tools) and
`plans.jsonl` (`query`, `steps`, `edges`), it also scores plans made from each query's text alone.
"""

import json
import random
import re
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from harness import Server
from planning_support import listed, typed_tool

TOOLS, TYPES, LAYERS, QUESTIONS = 5000, 1000, 7, 200


def timed(server, **args):
    began = time.perf_counter()
    reply = server.call("discovery.plan", **args)
    return reply, 1000 * (time.perf_counter() - began)


def spread(times):
    return f"p50 {median(times):.1f} ms, p95 {quantiles(times, n=20)[-1]:.1f} ms"


def layered(chance):
    """A tool makes a type of one layer from one of the layer below. A third take one more, from any below."""

    def kind(layer):
        return f"layer{layer}.thing{chance.randrange(TYPES // LAYERS)}@1"

    def ends(layer):
        more = [kind(chance.randrange(layer))] if chance.random() < 1 / 3 else []
        return sorted({kind(layer - 1), *more}), [kind(layer)]

    def question():
        have = [kind(0) for _ in range(chance.choice([1, 3, 10, 30]))]
        return {"have": have, "want": kind(chance.randrange(1, LAYERS))}

    return [ends(1 + number % (LAYERS - 1)) for number in range(TOOLS)], question


def tangled(chance):
    """A tool makes any type from any one, two or three, so there are cycles and all can be reached."""
    types = [f"any.thing{number}@1" for number in range(TYPES)]

    def question():
        want, *have = chance.sample(types, 6)
        return {"have": have, "want": want}

    counts = chance.choices([1, 1, 1, 2, 2, 3], k=TOOLS)
    return [(chance.sample(types, count), [chance.choice(types)]) for count in counts], question


def by_type(home, graph):
    ends, question = graph(random.Random(1))
    tools = [typed_tool(f"get_{number}", *each) for number, each in enumerate(ends)]
    with Server(home, upstreams={"set": listed(home, tools)}) as server:
        print(
            f"{TOOLS:,} tools, {graph.__name__}; the first plan takes {timed(server, **question())[1]:.0f} ms"
        )
        for k in (1, 3):
            short, long, unproven = [], [], 0
            while len(short) < QUESTIONS:
                reply, took = timed(server, **question(), k=k)
                if reply["plans"]:
                    (short if len(reply["plans"][0]["steps"]) <= 6 else long).append(took)
                    unproven += "a better plan" in str(reply["_dg"])
            longer = f"; {len(long)} longer plans: {spread(long)}" if long[1:] else ""
            print(f"  k={k}, up to 6 steps: {spread(short)}{longer}; {unproven} not proven cheapest")


def links(steps):
    tools = {step["id"]: step["tool"] for step in steps}
    bound = [(re.findall(r"\$(s\d+)\.result", json.dumps(step["args"])), step["tool"]) for step in steps]
    return {(tools[source], target) for sources, target in bound for source in sources}


def f1(pairs):
    return 200 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def by_goal(home, folder, settings):
    tools, edges, times = [], [], []
    catalog, cases = (
        [json.loads(line) for line in (folder / name).read_bytes().splitlines()]
        for name in ("tools.jsonl", "plans.jsonl")
    )
    with Server(home, upstreams={"set": listed(home, catalog)}, settings=settings) as server:
        for case in cases:
            reply, took = timed(server, goal=case["query"], lean=True)
            steps = reply["plans"][0]["steps"] if reply["plans"] else []
            gold = [f"set.{step['tool']}" for step in case["steps"]]
            tools.append(({step["tool"] for step in steps}, set(gold)))
            edges.append((links(steps), {(gold[edge["from"]], gold[edge["to"]]) for edge in case["edges"]}))
            times.append(took)
    search = "words only" if "degraded" in reply["_dg"] else "words and meaning"
    print(f"By goal, {search}: tool F1 {f1(tools):.1f}, edge F1 {f1(edges):.1f}; {spread(times)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for graph in (layered, tangled):
            by_type(Path(scratch, "types"), graph)
        for settings in ("[search]", "") if sys.argv[1:] else ():
            by_goal(Path(scratch, "goals"), Path(sys.argv[1]), settings)
