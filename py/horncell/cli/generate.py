"""`bindings` and `reference`: what is written from the tools' declarations."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from horncell.cli.options import Account, Data, HomeOption, Mcp, Rules, Store, sources_of
from horncell.cli.reach import call_once
from horncell.cli.terminal import write_file
from horncell.errors import HorncellError, invalid
from horncell.home import Home

Target = Annotated[Path | None, Argument(help="The file to write; by default, standard output.")]
Check = Annotated[bool, Option("--check", help="Write nothing, and fail if the file is out of date.")]


def bindings(
    file: Target = None,
    asynchronous: Annotated[bool, Option("--async", help="For an asynchronous client.")] = False,
    url: Annotated[str | None, Option(help="A gateway other than the home's.")] = None,
    token: Annotated[str | None, Option(envvar="HORNCELL_TOKEN", help="The token for --url.")] = None,
    check: Check = False,
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Write a typed Python module for a gateway's tools, with its tables and upstream tools."""
    from horncell.sdk import connect
    from horncell.sdk.stubs import module_for

    if url:
        with connect(url, token=token) as client:
            catalog = client.call("discovery.catalog")["tools"]
    else:
        sources = sources_of(mcp, data, rules)
        catalog = call_once(Home(home), "discovery.catalog", {}, sources, account, store)["tools"]
    _deliver(module_for(catalog, asynchronous=asynchronous), file, check=check)


def reference(file: Target = None, check: Check = False, home: HomeOption = None) -> None:
    """Write the reference of the first-party tools, as Markdown."""
    from horncell import suites
    from horncell.catalog import reference as page
    from horncell.tool import BUILTIN

    suites.load()
    _deliver(page.reference(BUILTIN.values()), file, check=check)


def _deliver(text: str, file: Path | None, *, check: bool) -> None:
    written = text.encode()
    if not file:
        if check:
            raise invalid("--check needs the file to compare.")
        sys.stdout.buffer.write(written)
    elif not check:
        write_file(file, written)
    elif not file.is_file() or file.read_bytes() != written:
        raise HorncellError("conflict", f"{file} is out of date. Run the command again without --check.")


COMMANDS = [bindings, reference]
