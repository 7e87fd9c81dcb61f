"""`upstream add`, `list`, `remove`, `override`, `login` and `logout`."""

import re
import socket
import sys
import time
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from typer import Argument, Option, Typer

from horncell.cli.options import AsJson, HomeOption, Mcp, Store, sources_of
from horncell.cli.reach import Json, call_once, reaching
from horncell.cli.terminal import print_json, printable
from horncell.errors import HorncellError, invalid
from horncell.home import Home

app = Typer(name="upstream", help="Add, list and log in to upstream MCP servers.", no_args_is_help=True)

LOGIN_SECONDS = 300
Name = Annotated[str, Argument(help="The upstream's name.")]
Whose = Annotated[str, Option(help="The one account that uses the login. Otherwise all share it.")]


@app.command()
def add(
    name: Name,
    target: Annotated[
        list[str] | None, Argument(help="A URL, a command after --, or more arguments for a curated server.")
    ] = None,
    header: Annotated[list[str] | None, Option(help="'Name: value'. The value may hold ${VAR}.")] = None,
    env: Annotated[list[str] | None, Option(help="NAME=value. The value may hold ${VAR}.")] = None,
    scope: Annotated[str | None, Option(help="Who shares its state: shared, account or client.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace one that was added under this name.")] = False,
    home: HomeOption = None,
    store: Store = None,
) -> None:
    """Add an upstream by URL, by command, or by a name that `upstream list` shows."""
    import shutil

    from horncell.mux.curated import CURATED

    first, *rest = target or [""]
    entry: Json
    if re.match(r"\w+://", first):
        entry = {"url": first}
    elif not first or (name in CURATED and not shutil.which(first)):
        entry = {"args": target or [], "cwd": str(Path.cwd())}
    else:
        entry = {"command": first, "args": rest, "cwd": str(Path.cwd())}
    entry |= {"headers": _pairs(header, ":", "--header"), "env": _pairs(env, "=", "--env"), "scope": scope}
    stated = {key: value for key, value in entry.items() if value}
    print(_line(_send(home, None, store, "upstream.add", name=name, entry=stated, replace=replace)))


@app.command("list")
def list_upstreams(
    mcp: Mcp = None,
    as_json: AsJson = False,
    home: HomeOption = None,
    store: Store = None,
) -> None:
    """Show each upstream's state, and the servers that can be added by name."""
    reply = _send(home, mcp, store, "upstream.list")
    if as_json:
        print_json(reply["upstreams"])
        return
    print("\n".join(map(_line, reply["upstreams"])) or "There are no upstreams. --mcp shows those of a file.")
    print("\n`horncell upstream add NAME` knows:")
    print("\n".join(f"  {name:12}{purpose}" for name, purpose in reply["curated"].items()))


@app.command()
def remove(name: Name, home: HomeOption = None, store: Store = None) -> None:
    """Remove an upstream that was added, with its logins and overrides."""
    print(f"Removed {_send(home, None, store, 'upstream.remove', name=name)['removed']}.")


@app.command()
def override(
    name: Name,
    tool: Annotated[str, Argument(help="The tool's own name.")],
    description: Annotated[str | None, Option(help="What clients and search read instead.")] = None,
    hint: Annotated[list[str] | None, Option(help="An annotation, such as readOnlyHint=true.")] = None,
    mcp: Mcp = None,
    home: HomeOption = None,
    store: Store = None,
) -> None:
    """Replace a tool's description or annotations. With neither, restore its own."""
    hints = {
        key: {"true": True, "false": False}.get(v.lower(), v)
        for key, v in _pairs(hint, "=", "--hint").items()
    }
    reply = _send(
        home,
        mcp,
        store,
        "upstream.override",
        name=name,
        tool=tool,
        description=description,
        annotations=hints,
    )
    print_json({key: value for key, value in reply.items() if key != "_dg"})


@app.command()
def login(
    name: Name,
    account: Whose = "",
    paste: Annotated[bool, Option("--paste", help="The browser is on another machine.")] = False,
    mcp: Mcp = None,
    home: HomeOption = None,
    store: Store = None,
) -> None:
    """Log in to an upstream with OAuth, in a browser."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with reaching(Home(home), sources_of(mcp, None, None), store=store) as send:
        begun = send("upstream.login", {"name": name, "account": account, "port": port}).checked()
        answer = _pasted(begun) if paste else _awaited(begun)
        print(_line(send("upstream.finish_login", {"name": name, "url": answer}).checked()))


@app.command()
def logout(
    name: Name, account: Whose = "", mcp: Mcp = None, home: HomeOption = None, store: Store = None
) -> None:
    """Delete the tokens of a login."""
    print(_line(_send(home, mcp, store, "upstream.logout", name=name, account=account)))


def _send(home: Path | None, mcp: list[Path] | None, store: str | None, tool: str, /, **args: object) -> Json:
    return call_once(Home(home), tool, args, sources_of(mcp, None, None), store=store)


def _pasted(begun: Json) -> str:
    print(f"Open this address:\n{begun['url']}", flush=True)
    print("The browser ends on a page that does not load. Paste that page's address:", flush=True)
    return sys.stdin.readline()


def _awaited(begun: Json) -> str:
    """The address that the browser comes back to."""
    import webbrowser
    from http.server import BaseHTTPRequestHandler, HTTPServer

    answers: list[str] = []

    class Callback(BaseHTTPRequestHandler):
        timeout = 2  # A browser opens connections that it never uses.

        def do_GET(self) -> None:
            ours = f"state={begun['state']}" in self.path
            answers.extend([self.path] * ours)
            self.send_response(200 if ours else 404)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this page and return to the terminal." * ours)

        def log_message(self, *_: object) -> None:
            """The address holds the code."""

    port = urlsplit(begun["redirect"]).port or 0
    try:
        server = HTTPServer(("127.0.0.1", port), Callback)
    except OSError as error:
        raise invalid(
            f"Cannot listen on port {port} for the browser: {error.strerror}. Try --paste."
        ) from error
    with server:
        print(f"Log in at this address, if no browser opens it:\n{begun['url']}", flush=True)
        webbrowser.open(begun["url"])
        server.timeout, until = 1, time.monotonic() + LOGIN_SECONDS
        while not answers and time.monotonic() < until:
            server.handle_request()
    if not answers:
        raise HorncellError("upstream_error", f"No browser came back in {LOGIN_SECONDS} s. Try --paste.")
    return answers[0]


def _pairs(stated: list[str] | None, mark: str, option: str) -> dict[str, str]:
    if not all(mark in each for each in stated or ()):
        raise invalid(f"{option} takes NAME{mark}VALUE.")
    return {name.strip(): value.strip() for name, _, value in (each.partition(mark) for each in stated or ())}


def _line(state: Json) -> str:
    line = state["name"]
    if "revision" in state:
        line += (
            f"  {state['target']}  {state['tools']} tools, MCP {state['revision']}, scope {state['scope']}"
        )
    return "\n    ".join(map(printable, [line, *state.get("problem", "").splitlines()]))


COMMANDS = [app]
