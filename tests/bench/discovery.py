"""Recall@5 and latency of discovery.discover, beside stemmed BM25: `discovery FOLDER [SET]...`.

Each set is a folder in FOLDER with `tools.jsonl` (MCP tools) and `queries.jsonl` (`query`, `relevant`).
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import bm25s
import psutil
import Stemmer

from harness import Server
from horncell.catalog.lexical import words

LISTED = Path(__file__).parents[1] / "upstreams" / "listed.py"


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def measure(search, queries):
    """Recall@5 in percent, and the median time in milliseconds."""
    shares, times = [], []
    for each in queries:
        began = time.perf_counter()
        found = search(each["query"])
        times.append(time.perf_counter() - began)
        shares.append(mean(name in found for name in each["relevant"]))
    return 100 * mean(shares), 1000 * median(times)


def bm25(tools):
    options = {"stemmer": Stemmer.Stemmer("english"), "return_ids": False, "show_progress": False}
    texts = [f"{t['name']} {t['description']} {list(t['inputSchema'].get('properties', ()))}" for t in tools]
    index = bm25s.BM25()
    index.index(bm25s.tokenize([" ".join(words(text)) for text in texts], **options), show_progress=False)

    def search(goal):
        [rows], _ = index.retrieve(bm25s.tokenize([goal], **options), k=5, show_progress=False)
        return [tools[row]["name"] for row in rows]

    return search


def compare(folder, home):
    tools, queries = lines(folder / "tools.jsonl"), lines(folder / "queries.jsonl")
    upstream = {"command": sys.executable, "args": [str(LISTED), str(folder / "tools.jsonl")]}

    def discover(goal):
        reply = server.call("discovery.discover", goal=goal, limit=5)
        assert "degraded" not in reply["_dg"], reply["_dg"]
        return [hit["tool_name"].removeprefix("set.") for hit in reply["results"]]

    began = time.perf_counter()
    with Server(home, settings="[search]", upstreams={"set": upstream}) as server:
        cold, idle = time.perf_counter() - began, psutil.Process(server.process.pid).memory_info().rss >> 20
        recall, took = measure(discover, queries)
    peer, peer_took = measure(bm25(tools), queries)
    print(
        f"{folder.name}: {len(tools)} tools, Recall@5 {recall:.1f} in {took:.1f} ms over HTTP; "
        f"BM25 {peer:.1f} in {peer_took:.1f} ms in process; {(100 - recall) / (100 - peer):.2f}x its misses; "
        f"first start {cold:.1f} s, then {idle} MB",
        flush=True,
    )


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    for name in sys.argv[2:] or sorted(path.parent.name for path in data.glob("*/queries.jsonl")):
        with tempfile.TemporaryDirectory() as home:
            compare(data / name, home)
