"""The `horncell` command. Each module here lists its `COMMANDS`, which import what they need when run."""

import gc
import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from horncell import __version__
from horncell.cli.terminal import printable_lines
from horncell.errors import HorncellError

YOUNG_OBJECTS = 100_000  # Between collections. Imports make many objects, and hardly any garbage.
FIRST = ("serve", "ask", "call", "doctor", "approve", "token")  # In the help. The other modules follow.


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"horncell {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def application(wanted: str) -> typer.Typer:
    """The commands of one module after another, until `wanted` is among them. Its namesake comes first."""
    app = typer.Typer(
        help="One governed gateway in front of your MCP servers and data.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    modules = dict.fromkeys((*FIRST, *(module.name for module in pkgutil.iter_modules(__path__))))
    for module in sorted(modules, key=lambda name: name.rstrip("s") != wanted):
        names = []
        for command in getattr(importlib.import_module(f"{__name__}.{module}"), "COMMANDS", ()):
            if isinstance(command, typer.Typer):
                app.add_typer(command)
                names.append(command.info.name)
            else:
                app.command()(command)
                names.append(command.__name__)
        if wanted in names:
            break
    return app


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        application("".join(sys.argv[1:2]))(prog_name="horncell")
    except HorncellError as error:
        sys.exit(f"horncell: {printable_lines(error.message)}")
    finally:
        gc.freeze()  # Spares the interpreter its last collections.
