"""The `horncell` command. Each subcommand imports what it needs when it runs, to start quickly."""

import sys

import typer

from horncell.cli import approve, call, console, doctor, serve, token, upstreams, verify
from horncell.errors import HorncellError

app = typer.Typer(
    help="One governed gateway in front of your MCP servers and data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(serve.serve, serve.stdio, serve.stop),
    *(token.token, token.client, token.revoke),
    *(call.call, approve.approve, verify.verify, console.console, doctor.doctor),
):
    app.command()(command)
app.add_typer(upstreams.app, name="upstream")


def main() -> None:
    try:
        app(prog_name="horncell")
    except HorncellError as error:
        sys.exit(f"horncell: {error.message}")
