"""An MCP server that does what each call tells it to, including what no server should.

As a program it speaks stdio, and its one argument is its options as JSON, to which `PUPPET` in the
environment adds. `Site` serves it over HTTP.
Options: `era` (legacy, modern or both), `name`, `instructions`, `tools` (more of them), `page` (items on
a page), `log` (a file of what it did), `probe` (a legacy child's way with `server/discover`: ignore or
die), `delay` (seconds before it reads), `noise`, and `scheme` (of its resources).
"""

import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

KEY = "io.modelcontextprotocol/"
ACTS = ["say", "fail", "who", "ask", "notify", "grow", "wait", "get_crash", "crash", "raw", "flood", "spawn"]
ECHO = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def child(**options):
    """An `mcpServers` entry."""
    return {"command": sys.executable, "args": ["-SE", __file__, json.dumps(options)]}


def text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


class RefusalError(Exception):
    pass


class Puppet:
    """One session. `unasked` sends what belongs to no request."""

    def __init__(self, options, unasked):
        self.options, self.unasked, self.id = options, unasked, uuid.uuid4().hex
        self.tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ACTS]
        self.tools += [{"name": "echo", "inputSchema": ECHO}, *options.get("tools", ())]
        self.era, self.level = None, None
        self.answers, self.cancelled, self.subscribed = queue.Queue(), threading.Event(), set()

    def log(self, line):
        if "log" in self.options:
            with Path(self.options["log"]).open("a") as file:
                print(line, file=file)

    def handle(self, message, send, headers=None):
        method, params = message.get("method"), message.get("params", {})
        if not method:
            self.answers.put(message)
        elif method == "notifications/cancelled":
            self.cancelled.set()
        elif "id" in message:
            try:
                result = self.answer(method, params, message["id"], send, headers or {})
            except RefusalError as refusal:
                send({"id": message["id"], "error": refusal.args[0]})
            else:
                modern = {"resultType": "complete"} if self.era == "modern" else {}
                if result is not None:
                    send({"id": message["id"], "result": modern | result})

    def answer(self, method, params, number, send, headers):
        name, scheme = self.options.get("name", "puppet"), self.options.get("scheme", "doc")
        match method:
            case "initialize" | "server/discover":
                return self.introduce(method, name)
            case "tools/list":
                return self.page("tools", self.tools, params)
            case "tools/call":
                return self.act(params["name"], params["arguments"], params, number, send, headers)
            case "prompts/list":
                return self.page("prompts", [{"name": each} for each in ("greet", "part", "thank")], params)
            case "prompts/get":
                said = f"{name} {params['name']} {params.get('arguments', {}).get('whom')}"
                return {"messages": [{"role": "user", "content": text(said)["content"][0]}], "extra": 1}
            case "resources/list":
                return self.page("resources", [{"uri": f"{scheme}://{n}", "name": n} for n in "abc"], params)
            case "resources/templates/list":
                return {"resourceTemplates": [{"uriTemplate": f"{name}://{{id}}/text", "name": "any"}]}
            case "resources/read" if params["uri"].endswith("missing"):
                raise RefusalError({"code": -32602 if self.era == "modern" else -32002, "message": "None"})
            case "resources/read":
                return {"contents": [{"uri": params["uri"], "text": name}, {"uri": "x:y", "blob": "AAE="}]}
            case "resources/subscribe" | "resources/unsubscribe":
                self.subscribed ^= {params["uri"]}
                return {}
            case "subscriptions/listen":
                self.subscribed = set(params["notifications"].get("resourceSubscriptions", ()))
                self.unasked = send
                return send({"method": "notifications/subscriptions/acknowledged", "params": params})
            case "completion/complete":
                return {"completion": {"values": [name, params["ref"].get("name") or params["ref"]["uri"]]}}
            case "logging/setLevel":
                self.level = params["level"]
                return {}
        raise RefusalError({"code": -32601, "message": "Method not found"})

    def introduce(self, method, name):
        era = "legacy" if method == "initialize" else "modern"
        if self.options.get("era", "legacy") not in (era, "both"):
            if self.options.get("probe") == "die":
                os._exit(1)
            if self.options.get("probe") == "ignore":
                return None
            raise RefusalError({"code": -32601, "message": "Method not found"})
        self.era = era
        self.log(method)
        changing = {"listChanged": True}
        able = {"tools": changing, "prompts": changing, "resources": changing | {"subscribe": True}}
        common = {"capabilities": able | {"logging": {}}, "instructions": self.options.get("instructions")}
        info = {"name": name, "version": "1"}
        if era == "legacy":
            return common | {"protocolVersion": "2025-11-25", "serverInfo": info}
        return common | {"supportedVersions": ["2026-07-28"], "_meta": {KEY + "serverInfo": info}}

    def page(self, key, items, params):
        start, size = int(params.get("cursor", 0)), self.options.get("page", 2)
        more = {"nextCursor": str(start + size)} if start + size < len(items) else {}
        return {key: items[start : start + size]} | more

    def act(self, tool, args, params, number, send, headers):
        meta = params.get("_meta", {})
        match tool:
            case "echo":
                return text(args.get("text", "nothing"))
            case "say" | "say_typed":
                return args["result"]
            case "fail":
                raise RefusalError(args["error"])
            case "ask":
                return self.ask(args["request"], params, send)
            case "notify":
                token = {"progressToken": meta["progressToken"]} if "progressToken" in meta else {}
                (self.unasked if args.get("unasked") else send)(
                    {"method": args["method"], "params": args.get("params", {}) | token}
                )
                return text("told")
            case "grow":
                self.tools.append({"name": args["name"], "inputSchema": {"type": "object"}})
                self.unasked({"method": "notifications/tools/list_changed"})
                return text("grown")
            case "wait":
                self.log("waiting")
                self.log("cancelled" if self.cancelled.wait(args.get("seconds", 20)) else "waited")
                return text("waited")
            case "send":
                self.log(args["mark"])
                time.sleep(args.get("seconds", 0))
                return text(args["mark"])
            case "crash" | "get_crash":
                self.log(tool)
                print(args.get("words", ""), file=sys.stderr, flush=True)
                return send(None)
            case "raw":
                return send(args["line"].replace("ID", str(number)).encode("latin-1"))
            case "flood":
                for _ in itertools.count():
                    send(b"x" * 65536, end=b"")
            case "spawn":
                signal_free = ["sh", "-c", "trap '' TERM; exec sleep 100"]
                return text({"pid": subprocess.Popen(signal_free, stdin=subprocess.DEVNULL).pid})
        place = {"pid": os.getpid(), "session": self.id, "cwd": str(Path.cwd()), "argv": sys.argv[2:]}
        state = {"era": self.era, "level": self.level, "subscribed": sorted(self.subscribed)}
        env = {name: os.environ.get(name) for name in args.get("env", ())}
        return text(place | state | {"env": env, "headers": headers, "meta": meta, "tool": tool})

    def ask(self, request, params, send):
        if self.era == "legacy":
            send({"id": "question", **request})
            answer = self.answers.get(timeout=20)
            return text(answer.get("result") or {"refused": answer["error"]})
        if params.get("requestState") != "asked":
            return {"resultType": "input_required", "inputRequests": {"q": request}, "requestState": "asked"}
        return text(params["inputResponses"]["q"])


def encoded(message):
    return message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0", **message}).encode()


class Site(ThreadingHTTPServer):
    """Streamable HTTP at /mcp, and HTTP+SSE at /sse, on threads of this process."""

    def __init__(self, port=0, handler=None, **options):
        super().__init__(("127.0.0.1", port), handler or Visit)
        self.options, self.sessions, self.requests, self.connections = options, {}, [], []
        self.stateless = Puppet(options, lambda _: None)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        """The gateway hangs up whenever it likes."""

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.socket.close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(2)


class Visit(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def log_message(self, *_):
        """Quiet."""

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def stream(self, **headers):
        """Start an event stream, and give the function that sends on it."""
        self.send_response(200)
        for name, value in (
            headers | {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        ).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

        def send(message, end=b"\r\n\r\n", start=b": a comment\r\ndata: "):
            if message is None:
                raise ConnectionError
            chunk = start * bool(end) + encoded(message) + end
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

        return send

    def do_GET(self):
        if self.path == "/sse":
            send = self.stream()
            puppet = Puppet(self.server.options, send)
            self.server.sessions[puppet.id] = puppet
            send(f"/messages/{puppet.id}".encode(), start=b"event: endpoint\ndata: ")
        elif not (puppet := self.server.sessions.get(self.headers["Mcp-Session-Id"])):
            return self.reply(404)
        elif self.headers["Last-Event-ID"]:
            self.stream()(self.server.held)
        else:
            puppet.unasked = self.stream()
        return self.server.closed.wait()

    def do_DELETE(self):
        self.server.sessions.pop(self.headers["Mcp-Session-Id"], None)
        self.reply(200)

    def do_POST(self):
        site, message = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        site.requests.append(method := message.get("method"))
        if self.path.startswith("/messages/"):
            self.reply(202)
            puppet = site.sessions[self.path.rpartition("/")[2]]
            threading.Thread(target=puppet.handle, args=(message, puppet.unasked), daemon=True).start()
        elif self.path.startswith("/moved"):
            self.reply(307, Location=site.options["moved"])
        elif not self.path.startswith("/mcp"):
            self.reply(405)
        elif method == "initialize":
            puppet = Puppet(site.options, lambda _: None)
            site.sessions[puppet.id] = puppet
            self.converse(puppet, message, Mcp_Session_Id=puppet.id)
        elif "Mcp-Method" in self.headers:
            self.converse(site.stateless, message)
        elif puppet := site.sessions.get(self.headers["Mcp-Session-Id"]):
            self.converse(puppet, message)
        else:
            self.reply(site.options.get("forgotten", 404), b"No valid session")

    def converse(self, puppet, message, **headers):
        if "id" not in message or "method" not in message:
            self.reply(202)
            return puppet.handle(message, None)
        send = self.stream(**headers)
        if message["params"].get("arguments", {}).get("pause"):  # The answer comes on a resumed stream.
            send(b"", start=b"id: 7\nretry: 50\ndata: ")
            send = lambda answer: setattr(self.server, "held", answer)  # noqa: E731
        puppet.handle(message, send, dict(self.headers) | {"path": self.path})
        if message["method"] == "subscriptions/listen":
            self.server.closed.wait()
        return self.wfile.write(b"0\r\n\r\n")


def main(options):
    lock = threading.Lock()

    def send(message, end=b"\n"):
        if message is None:
            os._exit(7)
        with lock:
            if options.get("noise"):
                sys.stdout.buffer.write(b'Listening\n\xff\xfe\n{"level": "info"}\n[1, 2]\nworking...')
                sys.stderr.write("chatter\n" * 20_000)
            sys.stdout.buffer.write(encoded(message) + end)
            sys.stdout.flush()

    puppet = Puppet(options, send)
    puppet.log("started")
    time.sleep(options.get("delay", 0))
    if options.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for line in sys.stdin:
        threading.Thread(target=puppet.handle, args=(json.loads(line), send), daemon=True).start()
    time.sleep(100 if options.get("stubborn") else 0)
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]) | json.loads(os.environ.get("PUPPET", "{}")))
