"""warden.scan: how many ordinary texts it flags, and how fast it reads.

Usage: warden DATA, a folder of folders with tools.jsonl, queries.jsonl or questions.jsonl.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from harness import Server


def texts(folder):
    for path in sorted(folder.glob("*/*.jsonl")):
        for row in map(json.loads, path.read_bytes().splitlines()):
            if path.name == "tools.jsonl":
                yield json.dumps(row, ensure_ascii=False)
            elif said := row.get("query") or row.get("question"):
                yield said


with tempfile.TemporaryDirectory() as home, Server(home) as server:
    ordinary = list(texts(Path(sys.argv[1])))
    flagged = [text for text in ordinary if server.call("warden.scan", content=text)["verdict"] != "allow"]
    print(f"Flagged {len(flagged)} of {len(ordinary):,}: {len(flagged) / len(ordinary):.2%} (at most 0.5%)")
    for text in flagged[:10]:
        print("  ", server.call("warden.scan", content=text)["signals"])
    whole = "\n".join(ordinary)
    for name, text in (("ASCII", whole.encode("ascii", "ignore").decode()), ("mixed scripts", whole)):
        text *= 20_000_000 // len(text) + 1
        body = json.dumps({"tool": "warden.scan", "args": {"content": text}}, ensure_ascii=False).encode()
        seconds = []
        for _ in range(3):
            began = time.perf_counter()
            assert server.request("POST", "/call", body)[0] == 200
            seconds.append(time.perf_counter() - began)
        print(f"{name}: {len(text.encode()) / min(seconds) / 1e6:.0f} MB a second over /call (at least 20)")
