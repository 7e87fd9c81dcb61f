"""The `horncell` command. Each module here lists its `COMMANDS`, which import what they need when run."""

import importlib
import pkgutil
import sys

import typer

from horncell.errors import HorncellError

app = typer.Typer(
    help="One governed gateway in front of your MCP servers and data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(__path__):
    for command in getattr(importlib.import_module(f"{__name__}.{module.name}"), "COMMANDS", ()):
        if isinstance(command, typer.Typer):
            app.add_typer(command)
        else:
            app.command()(command)


def main() -> None:
    try:
        app(prog_name="horncell")
    except HorncellError as error:
        sys.exit(f"horncell: {error.message}")
