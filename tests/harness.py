"""A real `horncell serve`, for tests and benchmarks."""

import http.client
import json
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

HORNCELL = [sys.executable, "-m", "horncell"]
NO_EMBEDDINGS = "[search]\nembeddings = false\n"
PATIENT = "[upstreams]\nfirst_try_seconds = 90\n"  # So that a loaded machine starts with all its tools.


def horncell(*args, check=True, **options):
    """Run a command, and give the finished process."""
    done = subprocess.run([*HORNCELL, *map(str, args)], capture_output=True, text=True, **options)
    assert not (check and done.returncode), done.stderr
    return done


def eventually(probe, seconds=20):
    """The first true value of `probe()`."""
    until = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < until, "it never happened"
        time.sleep(0.05)
    return value


class Client:
    """Calls tools over `/call` with one token."""

    def __init__(self, server, token, prefix=""):
        self.server, self.token, self.prefix = server, token, prefix
        self.headers = {"Authorization": f"Bearer {token}"}

    def request(self, method, path, body=None, headers=None):
        """The status, headers and bytes of the response. A body that is not bytes is sent as JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.server.port, timeout=100)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            sent = {"Content-Type": "application/json", **self.headers, **(headers or {})}
            connection.request(method, self.prefix + path, data, sent)
            response = connection.getresponse()
            return response.status, response.headers, response.read()
        finally:
            connection.close()

    def send(self, tool, /, **args):
        """The status and the reply."""
        status, _, body = self.request("POST", "/call", {"tool": tool, "args": args})
        return status, json.loads(body)

    def call(self, tool, /, **args):
        """The reply of a call that must succeed."""
        status, reply = self.send(tool, **args)
        assert status == 200, reply
        return reply

    def fail(self, tool, /, **args):
        """The error of a call that must fail."""
        status, reply = self.send(tool, **args)
        assert status >= 400, reply
        return reply["error"]


class Server(Client):
    """`with Server(home, "--data", path) as server: server.call(...)`, as the account `default`.

    `settings` is the text of horncell.toml, `upstreams` the `mcpServers` object, and `packs` the text of
    rule packs by id. Search is lexical unless `settings` has a `[search]` section. `store` is a URL; with
    none it is the home's own or, if TEST_STORE is `postgresql`, a new database.
    """

    def __init__(self, home, *flags, settings="", upstreams=None, packs=None, env=None, store=None):
        inherited = {name: value for name, value in os.environ.items() if "HORNCELL_MODEL" not in name}
        self.home, self.flags, self.env = Path(home), list(flags), inherited | (env or {})
        self.server, self.prefix, self.port, self.token = self, "", 0, None
        (self.home / "rules").mkdir(parents=True, exist_ok=True)
        self.configure(settings)
        if not store and os.environ.get("TEST_STORE") == "postgresql" and not (self.home / "store").exists():
            from postgres import common

            store = common().database()
        if store:
            (self.home / "store").write_text(store)
        for name, text in (packs or {}).items():
            (self.home / "rules" / f"{name}.pl").write_text(text)
        if upstreams is not None:
            (self.home / "mcp.json").write_text(json.dumps({"mcpServers": upstreams}))
            self.flags += ["--mcp", self.home / "mcp.json"]

    def configure(self, settings):
        draft = self.home / "draft.toml"
        settings += "" if "[upstreams]" in settings else f"\n{PATIENT}"
        draft.write_text(settings if "[search]" in settings else f"{settings}\n{NO_EMBEDDINGS}")
        draft.replace(self.home / "horncell.toml")

    def start(self):
        """Start it, or start it again on the same port."""
        command = [*HORNCELL, "serve", "--home", self.home, "--port", self.port, *self.flags]
        with (self.home / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=subprocess.PIPE, stderr=log, text=True, env=self.env
            )
        line = self.process.stdout.readline()
        assert " at http://" in line, self.log
        self.url = line.split(" at ")[1].split()[0]
        self.port = int(self.url.rpartition(":")[2])
        self.operator = Client(self, self._operator_token())
        self.token = self.token or self.account("default").token
        self.headers = {"Authorization": f"Bearer {self.token}"}
        return self

    def stop(self, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()

    def restart(self, kill=False):
        self.stop(kill)
        return self.start()

    def account(self, name, prefix="", **terms):
        """A client with a new token; `terms` are those of `operator.token`, such as `credits`."""
        return Client(self, self.operator.call("operator.token", account=name, **terms)["token"], prefix)

    def command(self, name, *args, **options):
        return horncell(name, "--home", self.home, *args, **options)

    def stored(self, sql, *params):
        """The rows of one statement, run on its store from outside."""
        from horncell.home import Home
        from horncell.store.place import Place
        from horncell.store.transaction import Writing

        with closing(Place.of(Home(self.home), None).connect()) as tx:
            return tx.writing(lambda: tx.rows(sql, *params), Writing())

    @property
    def log(self):
        return (self.home / "server.log").read_text()

    def _operator_token(self):
        from horncell.accounting.tokens import Identity, local_token
        from horncell.home import Home

        return local_token(Home(self.home), Identity("default", operator=True))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Shop(Server):
    """A server with the upstream `shop`, whose side effects can be counted."""

    def __init__(self, home, *flags, **options):
        self._effects = Path(home) / "effects.log"
        script = Path(__file__).parent / "upstreams" / "shop.py"
        shop = {"command": sys.executable, "args": [str(script), str(self._effects)]}
        super().__init__(home, *flags, upstreams={"shop": shop}, **options)
        self._effects.touch()

    def did(self, line):
        """How often the shop logged `line`."""
        return self._effects.read_text().splitlines().count(line)

    def release(self, to):
        """Let e-mails to `to` go now, however many `seconds` they were to take."""
        with self._effects.open("a") as log:
            print(f"released {to}", file=log)
