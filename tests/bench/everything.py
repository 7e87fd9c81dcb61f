"""Every first-party tool through every interface, and the worst gaps: `everything [cpu] [PREFIX]...`.

With `cpu` it counts the processor time of client, relay and server, which a busy machine disturbs less.
"""

import http.client
import itertools
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from statistics import median

import msgspec
import psutil
from driver import REVISION
from examples import NEED_A_SERVICE, PACK, UNIQUE, Made, examples

from harness import HORNCELL, Server
from horncell import suites
from horncell.errors import HorncellError
from horncell.sdk import connect
from horncell.tool import BUILTIN
from transport_support import socket_of

SMALL, USUAL, LARGE = 10, 1_000, 10_000
SHOWN = 8
COMMANDS = ("call discovery.summary", "doctor", "approve", "token", "revoke", "upstream list", "library list")
META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
encode, decode = msgspec.json.encode, msgspec.json.decode
numbers = itertools.count()


def rpc(method, params):
    return encode({"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params})


def mcp(tool, args):
    return rpc("tools/call", {"name": tool, "arguments": args, "_meta": META})


def outcome(response):
    return decode(response).get("result") or {"error": response}


def text_of(response):
    result = outcome(response)
    return decode(result["content"][0]["text"]) if "content" in result else result


def interfaces(server, stack):
    """Functions from a tool and its arguments to the reply. All but stdio have the operator's rights."""
    user, connection = server.operator, http.client.HTTPConnection("127.0.0.1", server.port)
    socket = stack.enter_context(socket_of(user)).connection
    client = stack.enter_context(connect(server.url, token=user.token))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    relay = stack.enter_context(subprocess.Popen([*HORNCELL, "stdio", "--home", server.home], **pipes))

    def post(path, body, **headers):
        connection.request("POST", path, body, {"Content-Type": "application/json"} | user.headers | headers)
        return connection.getresponse().read()

    def over_mcp(tool, args):
        mirrored = {"MCP-Protocol-Version": REVISION, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        return text_of(post("/mcp", mcp(tool, args), Accept="application/json", **mirrored))

    def over_stdio(tool, args):
        relay.stdin.write(mcp(tool, args) + b"\n")
        relay.stdin.flush()
        return text_of(relay.stdout.readline())

    def over_socket(tool, args):
        socket.send(rpc(tool, args), text=True)
        return outcome(socket.recv(decode=False))

    def over_sdk(tool, args):
        try:
            return client.call(tool, args)
        except HorncellError as error:
            return {"error": error.message}

    return {
        "/call": lambda tool, args: decode(post("/call", encode({"tool": tool, "args": args}))),
        "/rpc": lambda tool, args: outcome(post("/rpc", rpc(tool, args))),
        "/mcp": over_mcp,
        "stdio": over_stdio,
        "/ws": over_socket,
        "SDK": over_sdk,
    }


def processor_clock():
    """A clock of the time spent by this process, its children now, and those that it has yet to run."""
    family = [os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))]
    clocks = [~pid << 3 | 2 for pid in family]  # As Linux's clock_getcpuclockid gives them.
    return lambda: sum(map(time.clock_gettime, clocks)) + sum(os.times()[2:4])


class Trial:
    """The examples of one size."""

    def __init__(self, size, ways):
        self.table, self.ways, self.made = examples(size), ways, {}

    def source(self, tool):
        """The arguments of a tool's example, and of those that make what it reads."""
        args = self.table[tool]
        return args, [
            self.source(each.tool) for each in args.values() if isinstance(each, Made) and not each.fresh
        ]

    def filled(self, value):
        if isinstance(value, Made):
            self.filled(value.after)
            key = repr(value._replace(after=None))
            if value.fresh or key not in self.made:
                args = self.filled(self.table[value.tool] | dict(value.changes))
                reply = self.send("/call", value.tool, args, refused=value.path.startswith("error."))
                for step in value.path.split("."):
                    reply = reply[int(step) if step.lstrip("-").isdigit() else step]
                self.made[key] = reply
            return self.made[key]
        if isinstance(value, dict):
            return {name: self.filled(inner) for name, inner in value.items()}
        if isinstance(value, list) and len(value) == 1:
            return [self.filled(value[0])]
        return value.replace(UNIQUE, f"name{next(numbers)}") if isinstance(value, str) else value

    def send(self, way, tool, args, refused=False):
        reply = self.ways[way](tool, args)
        assert refused or not reply.get("error"), f"{tool} over {way}: {str(reply['error'])[:300]}"
        return reply

    def times(self, tool, ways, rounds):
        """The least milliseconds by interface."""
        ways = [way for way in ways if not (way == "stdio" and BUILTIN[tool].operator)]
        spent = {way: [] for way in ways}
        timed = stopwatch()
        for way in ways * rounds:
            spent[way].append(timed(partial(self.send, way, tool, self.filled(self.table[tool]))))
        return {way: min(each) for way, each in spent.items()}


def stopwatch():
    """A function that does some work, and gives the milliseconds that it took."""
    clock = processor_clock() if "cpu" in sys.argv else time.perf_counter

    def timed(work):
        began = clock()
        work()
        return (clock() - began) * 1e3

    return timed


def worst(title, lines):
    """Print the lines that come with the highest figures."""
    print(f"\n{title}")
    for _, line in sorted(lines, reverse=True)[:SHOWN]:
        print(f"  {line}")


def compare(title, times):
    extra = {
        way: [t[way] - t["/call"] for t in times.values() if way in t] for way in max(times.values(), key=len)
    }
    print(
        f"\n{title}: {len(times)} tools, median {median(t['/call'] for t in times.values()):.2f} ms on /call"
    )
    print(
        "  Median beyond /call:",
        "; ".join(f"{way} {median(ms):+.2f}" for way, ms in extra.items() if any(ms)),
    )
    worst(
        "  The slowest",
        ((min(t.values()), f"{tool:28} {min(t.values()):8.1f} ms") for tool, t in times.items()),
    )
    gaps = []
    for tool, t in times.items():
        best, last = min(t, key=t.get), max(t, key=t.get)
        line = f"{tool:28} {t[last] / t[best]:5.1f}x  {last} {t[last]:.1f} ms, {best} {t[best]:.1f} ms"
        gaps.append((t[last] / t[best], line))
    worst("  The widest gaps between interfaces", gaps)


def measure(server, ways, prefixes):
    small, usual, large = (Trial(size, ways) for size in (SMALL, USUAL, LARGE))
    times, failures = {SMALL: {}, USUAL: {}, LARGE: {}}, []
    for tool in (name for name in small.table if name.startswith(prefixes)):
        try:
            times[SMALL][tool] = small.times(tool, ways, 3)
            if small.source(tool) != large.source(tool):
                times[USUAL][tool] = usual.times(tool, ["/call"], 2)
                times[LARGE][tool] = large.times(tool, ways, 1)
        except (AssertionError, LookupError) as error:
            failures.append(f"{tool}: {error!r}")
    compare(f"{SMALL} rows", times[SMALL])
    if times[LARGE]:
        compare(f"{LARGE:,} rows", times[LARGE])
    pairs = {tool: (times[USUAL][tool]["/call"], min(t.values())) for tool, t in times[LARGE].items()}
    growth = ((b / a, f"{tool:28} {b / a:5.1f}x  {a:.1f} to {b:.1f} ms") for tool, (a, b) in pairs.items())
    worst(f"Growth from {USUAL:,} rows to {LARGE:,} (target {LARGE // USUAL}x)", growth)
    print("\nCommands against the server (target 300 ms)")
    for command in COMMANDS:
        run = partial(
            subprocess.run,
            [*HORNCELL, *command.split(), "--home", server.home],
            capture_output=True,
            check=True,
        )
        print(f"  {command:28} {min(stopwatch()(run) for _ in range(2)):8.0f} ms")
    print(
        "\nWithout an example:", ", ".join(sorted(BUILTIN.keys() - {*small.table, *NEED_A_SERVICE})) or "none"
    )
    return failures


suites.load()
with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
    server = stack.enter_context(Server(home, "--example", settings="[search]", packs={"types": PACK}))
    server.account("other")
    chosen = tuple(word for word in sys.argv[1:] if word != "cpu") or ("",)
    sys.exit("\n".join(measure(server, interfaces(server, stack), chosen)) or None)
