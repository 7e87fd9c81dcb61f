"""A scripted language model that speaks the OpenAI and Anthropic APIs, and records what it is sent.

    with Scripted() as model, Server(home, env=model.env) as server:
        model.script({"city": "Oslo"}, "some text", Fault(500), lambda request: request.text[:5])
        server.call("inference.invoke", prompt="...")
        assert "..." in model.requests[0].text

Each request takes the next answer: text, a JSON value, a `Fault`, a `Cut`, or a function of the request that
gives one of those. Once they run out, `otherwise` answers; by default it refuses with status 400.
"""

import json
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Fault:
    """An HTTP response in place of a completion."""

    status: int
    message: str = "scripted fault"


@dataclass
class Cut:
    """Text that met the limit on tokens."""

    text: str
    reasoning: str = ""


@dataclass
class Request:
    path: str
    headers: dict  # By lower-case name.
    body: dict
    size: int

    @property
    def text(self):
        """The system prompt and every message."""
        return "\n".join([self.body.get("system", ""), *(str(m["content"]) for m in self.body["messages"])])

    @property
    def schema(self):
        form = self.body.get("response_format", {}).get("json_schema")
        return (form or self.body.get("output_config", {}).get("format", {})).get("schema")


class Scripted:
    """`tokens` is the usage of every answer, read and written; by default a token is four bytes."""

    def __init__(self, *answers, otherwise=None, tokens=None):
        self.otherwise = Fault(400, "the script has no more answers") if otherwise is None else otherwise
        self.tokens = tokens
        self.script(*answers)

    def script(self, *answers):
        """Replace the answers, and forget the requests so far."""
        self.answers, self.requests = deque(answers), []

    @property
    def sent_bytes(self):
        return sum(request.size for request in self.requests)

    @property
    def env(self):
        return {
            "HORNCELL_MODEL_URL": self.url,
            "HORNCELL_MODEL": "scripted",
            "HORNCELL_MODEL_KEY": "sk-scripted",
        }

    def respond(self, request):
        self.requests.append(request)
        answer = self.answers.popleft() if self.answers else self.otherwise
        answer = answer(request) if callable(answer) else answer
        if isinstance(answer, Fault):
            return answer.status, {"error": {"type": "scripted", "message": answer.message}}
        cut = isinstance(answer, Cut)
        text = answer.text if cut else answer if isinstance(answer, str) else json.dumps(answer)
        read, written = self.tokens or (request.size // 4, len(text) // 4 + 1)
        common = {"id": "scripted", "model": request.body["model"]}
        if request.path.endswith("/messages"):
            return 200, common | {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "text", "text": text}],
                "stop_reason": "max_tokens" if cut else "end_turn",
                "usage": {"input_tokens": read, "output_tokens": written},
            }
        message = {"role": "assistant", "content": text} | ({"reasoning": answer.reasoning} if cut else {})
        return 200, common | {
            "object": "chat.completion",
            "created": 0,
            "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut else "stop"}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"  # The URL for Anthropic's API.
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # The headers and the body leave in one packet.

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, body = self.server.model.respond(Request(self.path, headers, json.loads(sent), len(sent)))
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
