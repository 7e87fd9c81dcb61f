"""The property tests of tools and parsers, for longer: `fuzz [ROUNDS] [SEED]`."""

import sys
import tempfile
from pathlib import Path

from fuzzing import Fuzzer, server_in, tools

rounds, seed = map(int, [*sys.argv[1:], *("100", "1")[len(sys.argv) - 1 :]])
fuzzer, sent, faults = Fuzzer(seed), 0, 0
with tempfile.TemporaryDirectory() as folder, server_in(Path(folder)) as server:
    for _ in range(rounds):
        calls = [fuzzer.call_of(tool) for tool in tools()]
        calls += [call for _ in range(30) for call in (*fuzzer.frame_calls(), *fuzzer.rule_calls())]
        logged, sent = len(server.log), sent + len(calls)
        for fault in fuzzer.faults(server, calls):
            faults += 1
            print(*fault, flush=True)
        print(server.log[logged:], end="", flush=True)
print(f"{sent:,} calls, {faults} failed inside horncell (target 0)")
sys.exit(bool(faults))
