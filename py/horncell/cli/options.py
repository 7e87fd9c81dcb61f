"""The options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Option

from horncell.catalog.sources import Sources
from horncell.errors import invalid


class Exposure(StrEnum):
    five = "five"
    all = "all"


HomeOption = Annotated[
    Path | None, Option("--home", envvar="HORNCELL_HOME", help="The folder for the store, keys and settings.")
]
Mcp = Annotated[list[Path] | None, Option(help="A JSON file with your `mcpServers`.")]
Data = Annotated[list[Path] | None, Option(help="A data file or folder; each table becomes a tool.")]
Rules = Annotated[list[Path] | None, Option(help="A folder of rule packs.")]
Expose = Annotated[Exposure, Option(help="List the discovery tools only, or every upstream tool too.")]
Store = Annotated[str | None, Option(envvar="HORNCELL_STORE", help="The store's URL, if not the home's own.")]
Account = Annotated[str, Option(help="The account to act as.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def json_object(what: str, text: str | bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise invalid(f"{what} must be a JSON object: {error}.") from error


def sources_of(
    mcp: list[Path] | None,
    data: list[Path] | None,
    rules: list[Path] | None,
    expose: Exposure = Exposure.five,
) -> Sources:
    def absolute(paths: list[Path] | None) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(path.expanduser().absolute()) for path in paths or ()))

    return Sources(
        mcp=absolute(mcp),
        data=absolute(data),
        rules=absolute(rules),
        expose="all" if expose is Exposure.all else "five",
        folder=str(Path.cwd()) if mcp else "",
    )
