"""A server with accounting upstreams whose calls can be counted, and shorthand for plans."""

import sys
from pathlib import Path

from harness import Server, eventually


class Books(Server):
    def __init__(self, home, *flags, vendors=("acme",), scope="shared", **options):
        self._calls = Path(home) / "calls.log"
        script = str(Path(__file__).parent / "upstreams" / "books.py")
        upstreams = {
            v: {"command": sys.executable, "args": [script, str(self._calls), v], "scope": scope}
            for v in vendors
        }
        super().__init__(home, *flags, upstreams=upstreams, **options)
        self._calls.touch()

    def start(self):
        super().start()
        eventually(lambda: "problems" not in self.operator.call("discovery.summary"), 60)
        return self

    def lines(self):
        return self._calls.read_text().splitlines()

    def did(self, line):
        return self.lines().count(line)

    def release(self, line):
        with self._calls.open("a") as log:
            print(line, file=log)

    def states(self, run_id):
        return {node["id"]: node["state"] for node in self.call("runs.get", run_id=run_id)["steps"]}

    def reaches(self, status, run_id):
        return eventually(
            lambda: any(r["run_id"] == run_id for r in self.call("runs.list", status=status)["runs"]), 60
        )


def step(name, tool, /, **args):
    return {"id": name, "tool": tool, "args": args}


def echo(name, value=None, **args):
    return step(name, "acme.get_echo", value=value, **args)


def note(name, text, **args):
    return step(name, "acme.send_note", text=text, **args)


def results(client, *plan, **options):
    return client.call("flow.into", plan=plan, **options)["execution_result"]["results"]
