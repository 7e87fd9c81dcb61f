"""`console`: a swipl toplevel whose goals run in a cell.

swipl always talks to a relay in this process, which passes each call on as any other command would. So it
works the same with or without a server, and never holds a token that outlives it.
"""

import hmac
import os
import secrets
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from horncell.cli.options import Account, Data, HomeOption, Mcp, Rules, Store, sources_of
from horncell.cli.reach import Answer, Send, reaching
from horncell.errors import HorncellError
from horncell.home import Home

POLL_SECONDS = 0.1


def console(
    cell: Annotated[str, Argument(metavar="[CELL]", help="The cell's namespace.")] = "default",
    library: Annotated[bool, Option("--library", help="Print the path of the library for swipl.")] = False,
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Open a swipl toplevel on a live cell."""
    from horncell.bridge.install import swipl
    from horncell.bridge.prolog import SOURCES

    client = SOURCES / "pl" / "client"
    if library:
        print(client / "horncell.pl")
        return
    with reaching(Home(home), sources_of(mcp, data, rules), account, store) as send:
        status = _relay(
            send, [str(swipl()), "-q", "-g", "horncell_console:start", str(client / "console.pl")], cell
        )
    sys.exit(status)


def _relay(send: Send, command: list[str], cell: str) -> int:
    """Run `command`, answering its calls until it ends."""
    from http.server import BaseHTTPRequestHandler, HTTPServer

    token = secrets.token_hex(24)

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_POST(self) -> None:
            if not hmac.compare_digest(
                self.headers.get("Authorization", "").encode(), f"Bearer {token}".encode()
            ):
                return self.send_error(401)
            answer = _answer(send, self.rfile.read(int(self.headers["Content-Length"])))
            with suppress(OSError):  # The user has interrupted the query.
                self.send_response(400 if answer.failed else 200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(msgspec.json.encode(answer.reply))
            return None

        def log_message(self, format: str, *args: Any) -> None:
            """The terminal is swipl's."""

    signal.signal(signal.SIGINT, lambda *_: None)  # So is Ctrl-C.
    with HTTPServer(("127.0.0.1", 0), Handler) as relay:
        relay.timeout = POLL_SECONDS
        url = f"http://127.0.0.1:{relay.server_port}"
        environ = os.environ | {"HORNCELL_URL": url, "HORNCELL_TOKEN": token, "HORNCELL_CELL": cell}
        with subprocess.Popen(command, env=environ) as toplevel:
            while toplevel.poll() is None:
                relay.handle_request()
    return toplevel.returncode


def _answer(send: Send, body: bytes) -> Answer:
    try:
        call = msgspec.json.decode(body)
        return send(call["tool"], call["args"])
    except msgspec.DecodeError as error:
        failure = HorncellError("invalid_json", f"The arguments are not JSON: {error}.")
    except HorncellError as error:
        failure = error
    return Answer({"error": failure.as_json()}, True)


COMMANDS = [console]
