"""Runs the benchmarks beside this file, each in a process of its own.

With no name it runs those that need no argument. `NAME ARGS...` runs one.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SELF_CONTAINED = (
    "calls",
    "transports",
    "context",
    "startup",
    "frames",
    "payloads",
    "readers",
    "cells",
    "flows",
    "sdk",
    "numerics",
    "leases",
    "replicas",
    "turns",
    "workspaces",
    "sleep",
    "scheduler",
    "everything",
)


def run(name, *args):
    print(f"\n== {name}", flush=True)
    env = os.environ | {"PYTHONPATH": str(HERE.parent)}
    return subprocess.run([sys.executable, HERE / f"{name}.py", *args], env=env).returncode


sys.exit(run(*sys.argv[1:]) if sys.argv[1:] else max([run(name) for name in SELF_CONTAINED]))
