"""The official MCP conformance suite, through a gateway to the suite's own fixture.

Usage: conformance.py FIXTURE_URL CONFORMANCE_COMMAND...
"""

import argparse
import re
import subprocess
import sys
import tempfile

from harness import Server

REVISIONS = ("2025-11-25", "2026-07-28")


def scored(command, url, revision):
    """Whether each scenario that the revision requires passed."""
    run = subprocess.run(
        [*command, "server", "--url", url, "--requirements", revision], capture_output=True, text=True
    )
    outcomes = {
        name: mark == "✓" for mark, name in re.findall(r"^([✓✗]) (\S+): \d+ passed", run.stdout, re.M)
    }
    if not outcomes:
        sys.exit(f"The suite printed no summary:\n{run.stdout[-2000:]}{run.stderr[-2000:]}")
    unscored = re.findall(r"^  [✓✗] (\S+) \(", run.stdout, re.M)
    return {name: passed for name, passed in outcomes.items() if name not in unscored}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("fixture", help="the /mcp URL of the running fixture")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the suite's command, without `server`")
    args = parser.parse_args()
    if not args.command:
        parser.error("name the suite's command")
    upstreams = {"fixture": {"url": args.fixture, "prefix": ""}}
    failures = 0
    with (
        tempfile.TemporaryDirectory() as home,
        Server(home, "--expose", "all", "--no-auth", upstreams=upstreams) as gateway,
    ):
        for revision in REVISIONS:
            through = scored(args.command, f"{gateway.url}/mcp", revision)
            direct = scored(args.command, args.fixture, revision)
            failed = [name for name, passed in through.items() if not passed]
            failures += len(failed)
            print(
                f"{revision}: {len(through) - len(failed)} of {len(through)} through horncell;",
                f"{sum(direct.values())} of {len(direct)} for the fixture alone",
                *(f"\n  failed: {name}" for name in failed),
            )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
