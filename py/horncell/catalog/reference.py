"""The reference page of the first-party tools, written from their declarations."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import msgspec

from horncell.call import Json
from horncell.tool import Tool

HEAD = """# Tools

`horncell reference` writes this page from the tools' declarations. A required argument is in bold, and a
default follows `=`. Under each name is the effect that [policy](policy.md) sees; a pure tool's reply has a
[receipt](handles.md#receipts). Every tool also takes the [call options](tasks.md#call-options).

*Data* stands for `payload` or `cache_ref`, with an optional `path`: see [Shapes and refs](handles.md).
"""
DATA = ("payload", "cache_ref", "path")


def reference(tools: Iterable[Tool]) -> str:
    shown = sorted(
        (tool for tool in tools if not tool.hidden), key=lambda tool: (tool.integration, tool.name)
    )
    suites = {suite: list(own) for suite, own in groupby(shown, lambda tool: tool.integration)}
    parts = [HEAD, " · ".join(f"[{suite}](#{suite})" for suite in suites) + "\n"]
    for suite, own in suites.items():
        parts.append(
            "\n".join([f"## {suite}\n", "| Tool | Does | Arguments |", "|---|---|---|", *map(_row, own), ""])
        )
    return "\n".join(parts)


def _row(tool: Tool) -> str:
    marks = ["pure" if tool.pure else str(tool.effect)] + ["operator"] * tool.operator
    cells = (
        f"`{tool.name}`<br>{', '.join(marks)}",
        tool.description,
        "<br>".join(_arguments(tool.input_schema)),
    )
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def _arguments(schema: Json) -> Iterator[str]:
    properties = schema.get("properties", {})
    if takes_data := all(name in properties for name in DATA):
        yield "*Data*"
    for name, part in properties.items():
        if not (takes_data and name in DATA):
            shown = f"**`{name}`**" if name in schema.get("required", ()) else f"`{name}`"
            default = f" = `{msgspec.json.encode(part['default']).decode()}`" if "default" in part else ""
            yield f"{shown} {_type(part)}{default}" + (
                f": {part['description']}" if "description" in part else ""
            )


def _type(schema: Any) -> str:
    if "enum" in schema:
        return f"({', '.join(map(str, schema['enum']))})"
    if "anyOf" in schema:
        kinds = sorted(dict.fromkeys(map(_type, schema["anyOf"])), key=lambda kind: kind.startswith("list"))
        single = " or ".join(kinds[:-1])
        return f"{single}, or a list" if kinds[-1] == f"list of {single}" else " or ".join(kinds)
    if schema.get("type") == "array":
        return f"list of {_type(schema['items'])}" if "items" in schema else "list"
    if schema.get("properties"):
        fields = (f"{name} {_type(p)}" if "enum" in p else name for name, p in schema["properties"].items())
        return f"{{{', '.join(fields)}}}"
    return str(schema.get("type", "any"))
