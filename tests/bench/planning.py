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

TOOLS, LAYERS, TYPES_IN_LAYER, QUESTIONS = 5000, 7, 150, 300


def timed(server, **args):
    began = time.perf_counter()
    reply = server.call("discovery.plan", **args)
    return reply, 1000 * (time.perf_counter() - began)


def spread(times):
    return f"p50 {median(times):.1f} ms, p95 {quantiles(times, n=20)[-1]:.1f} ms"


def by_type(home):
    """Each tool makes a type of one layer from one of the layer below; a third take one more, from anywhere below."""
    seeded, tools = random.Random(1), []

    def kind(layer):
        return f"layer{layer}.thing{seeded.randrange(TYPES_IN_LAYER)}@1"

    for number in range(TOOLS):
        layer = 1 + number % (LAYERS - 1)
        inputs = {kind(layer - 1), *([kind(seeded.randrange(layer))] if seeded.random() < 1 / 3 else [])}
        tools.append(typed_tool(f"get_{number}", sorted(inputs), [kind(layer)]))
    with Server(home, upstreams={"set": listed(home, tools)}) as server:
        print(f"First plan, which types {TOOLS:,} tools: {timed(server, want=kind(1))[1]:.0f} ms")
        for options in ({"lean": True}, {"k": 3}):
            times, lengths, cut = [], [], 0
            while len(times) < QUESTIONS:
                have = [kind(0) for _ in range(seeded.choice([1, 3, 10, 30]))]
                reply, took = timed(server, have=have, want=kind(1 + len(times) % 6), **options)
                if reply["plans"]:
                    times.append(took)
                    lengths.append(len(reply["plans"][0]["steps"]))
                    cut += "a better plan" in str(reply["_dg"])
            print(
                f"By type, 1 to 6 deep, up to {max(lengths)} steps, {options}: {spread(times)}; {cut} cut short"
            )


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
        by_type(Path(scratch, "types"))
        for settings in ("[search]", "") if sys.argv[1:] else ():
            by_goal(Path(scratch, "goals"), Path(sys.argv[1]), settings)
