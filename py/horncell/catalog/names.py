"""The spellings of a tool's name."""

import hashlib
import re
from collections.abc import Iterable

import msgspec

from horncell.tool import Tool

LONGEST_NAME = 48


def owned_name(name: str, owner: tuple[str, str]) -> str:
    """The name in the catalog of a tool that belongs to one account and named server."""
    return f"{name}-{hashlib.sha256(msgspec.json.encode(owner)).hexdigest()[:8]}"


def listed_names(tools: Iterable[Tool]) -> dict[str, Tool]:
    """The tools by their names for `tools/list`, which depend on no other tool's unless they clash."""
    listed: dict[str, Tool] = {}
    for tool in sorted(tools, key=lambda tool: (tool.origin != "builtin", tool.name)):
        if not tool.hidden:
            name = _listed_name(tool, own=tool.transparent)
            listed[_marked(name, tool) if name in listed else name] = tool
    return listed


def canonical_name(name: str) -> str:
    found = re.fullmatch(r"([^/@]+)(?:@v?\d+)?/(.+?)(?:@v?\d+)?", name[:400])
    if not found:
        return name
    return found[2] if found[1] == "data-grout" else f"{found[1]}.{found[2]}"


def _listed_name(tool: Tool, *, own: bool) -> str:
    """A name that clients accept. One that lost characters gets a mark, so it cannot pass for another."""
    integration, _, local = tool.name.partition(".")
    name = local if own else f"{integration}_{local}"
    return name if re.fullmatch(rf"[A-Za-z0-9_-]{{1,{LONGEST_NAME}}}", name) else _marked(name, tool)


def _marked(name: str, tool: Tool) -> str:
    mark = hashlib.sha256(tool.name.encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[: LONGEST_NAME - 9]}-{mark}"
