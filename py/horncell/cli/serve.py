"""`serve`, `stdio` and `stop`."""

import json
import os
import shlex
import subprocess
import sys
import time
from typing import Annotated, Any

from typer import Option

from horncell.accounting.tokens import Identity, local_token
from horncell.cli.options import Account, Data, Expose, Exposure, HomeOption, Mcp, Rules, Store, sources_of
from horncell.cli.reach import url_for
from horncell.cli.terminal import printable_lines
from horncell.cli.token import new_token
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.owner import Owner, end, owner_of


def serve(
    home: HomeOption = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="8642 by default; 0 takes a free one.")] = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    tls_port: Annotated[
        int | None, Option(min=0, max=65535, help="Also listen here, with mutual TLS.")
    ] = None,
    tls_host: Annotated[str, Option(help="The address for --tls-port, if not that of --host.")] = "",
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    expose: Expose = Exposure.five,
    no_auth: Annotated[bool, Option("--no-auth", help="Let loopback callers in without a token.")] = False,
    store: Store = None,
    example: Annotated[bool, Option("--example", help="Serve a made-up CRM, and print a token.")] = False,
    detached: Annotated[bool, Option("--detached", hidden=True)] = False,
) -> None:
    """Run the gateway."""
    import logging

    import uvloop

    from horncell import example as crm
    from horncell.front import server

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.disable(logging.DEBUG)  # Some libraries turn theirs on.
    place = Home(home)
    if example:
        data = [*(data or ()), crm.write(place.path / "example")]
        token = new_token(place, store, {"name": "example"})

    def announce(url: str, tls_url: str, mesh: Any) -> None:
        for name, problem in mesh.problems.items():
            print(printable_lines(f"{name}: {problem}"), file=sys.stderr)
        listed = sum(not (tool.hidden or tool.operator) for tool in mesh.tools.values())
        print(f"horncell serves {listed} tools at {url} (MCP: {url}/mcp)", flush=True)
        if tls_url:
            print(f"TLS is at {tls_url}, signed by {url}/ca.pem", flush=True)
        if example:
            print(_welcome(url, token), flush=True)
        elif not no_auth:
            print("`horncell token` prints a token for a client.", flush=True)
            print(f"`horncell token --admin` prints one for the console at {url}/", flush=True)

    sources = sources_of(mcp, data, rules, expose)
    serving = server.Serving(place, sources, host, port, store, no_auth, detached, tls_host, tls_port)
    uvloop.run(server.serve(serving, announce))


def _welcome(url: str, token: str) -> str:
    bearer = f"Authorization: Bearer {token}"
    call = json.dumps({"tool": "tables.deals", "args": {}})
    cursor = {
        "mcpServers": {"horncell": {"url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {token}"}}}
    }
    return f"""
Token: {token}

Web console:
  {url}/#token={token}

Try it:
  curl {url}/call -H {shlex.quote(bearer)} -H 'Content-Type: application/json' -d {shlex.quote(call)}

Claude Code:
  claude mcp add --transport http horncell {url}/mcp --header {shlex.quote(bearer)}

Cursor, in ~/.cursor/mcp.json:
  {json.dumps(cursor)}
"""


def stdio(
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    expose: Expose = Exposure.five,
    account: Account = "default",
    elicit: Annotated[bool, Option("--elicit", help="Let this client's user approve held calls.")] = False,
    store: Store = None,
) -> None:
    """Be a stdio MCP server. It relays to the home's server, which it starts if none runs."""
    from horncell.front.relay import relay

    place, sources = Home(home), sources_of(mcp, data, rules, expose)

    def connect() -> tuple[str, str]:
        owner = owner_of(place) or _start_detached(place, store)
        url = url_for(place, owner.url, sources, account)
        return f"{url}/mcp", local_token(place, Identity(account, elicit=elicit))

    relay(connect)


def _start_detached(home: Home, store: str | None) -> Owner:
    log = home.path / "server.log"
    command = [
        sys.executable,
        "-P",
        "-m",
        "horncell",
        "serve",
        "--detached",
        "--port=0",
        f"--home={home.path}",
    ]
    environ = os.environ | ({"HORNCELL_STORE": store} if store else {})
    with log.open("ab") as output:
        start = output.tell()
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=home.path,
            env=environ,
            start_new_session=True,
        )
    while True:
        exited = child.poll() is not None  # It may have lost the race to another relay's server.
        if owner := owner_of(home):
            return owner
        if exited:
            said = log.read_bytes()[start:].decode(errors="replace").strip()
            raise HorncellError("unavailable", f"The server did not start: {said}")
        time.sleep(0.02)


def stop(home: HomeOption = None) -> None:
    """End the home's server, once its calls under way have finished."""
    place = Home(home)
    if not (owner := owner_of(place)):
        print("No server runs.")
        return
    end(place, owner)


COMMANDS = [serve, stdio, stop]
