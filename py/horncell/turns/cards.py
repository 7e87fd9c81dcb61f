"""A tool as `pl/turns/` sees it, and as a model is told of it."""

import functools
from typing import Any

from horncell.call import Context, Json
from horncell.catalog.lexical import terms, words
from horncell.catalog.mesh import Meshes
from horncell.planning.contracts import stems
from horncell.tool import Tool

DESCRIBED_LETTERS = 300
HINT_LETTERS = 80
MOST_PARAMETERS = 40
MOST_CHOICES = 12


def card_of(ctx: Context, name: str) -> Json | None:
    """None if the caller may not use the tool. Its `effect` is policy's, whatever the arguments."""
    mesh = ctx.system[Meshes].of(ctx.caller)
    tool = mesh.find(name, ctx.caller)
    if not tool or tool.name not in mesh.visible(ctx.caller):
        return None
    effect = tool.effect or next(v["effect"] for v in mesh.verdicts(ctx.caller) if v["tool"] == tool.name)
    return _card(tool) | {"effect": effect}


@functools.lru_cache(1024)
def _card(tool: Tool) -> Json:
    local = tool.name.partition(".")[2]
    return {
        "name": tool.name,
        "origin": tool.origin,
        "home": stems(tool.integration),
        "words": [word.casefold() for word in words(local)],
        "title": stems(local),
        "about": sorted(set(terms(tool.description[:4000]))),
        "parameters": [_parameter(tool, name, schema) for name, schema in _properties(tool).items()],
    }


def _properties(tool: Tool) -> dict[str, Json]:
    """The schema of each argument; of one that may be null, that of its value."""
    listed = tool.input_schema["properties"] if tool.parameters else {}
    return {name: _plain(schema) for name, schema in listed.items()}


def _plain(schema: Any) -> Json:
    if not isinstance(schema, dict):
        return {}
    choices = schema.get("anyOf")
    return _plain(choices[0]) | schema if isinstance(choices, list) and choices else schema


def _required(tool: Tool) -> list[str]:
    return listed if isinstance(listed := tool.input_schema.get("required"), list) else []


def _parameter(tool: Tool, name: str, schema: Json) -> Json:
    known = {
        key: schema[key] for key in ("type", "default", "minimum", "maximum") if schema.get(key) is not None
    }
    plain = "".join(words(name)).casefold()
    return {"name": name, "plain": plain, "stems": stems(name), "required": name in _required(tool), **known}


@functools.lru_cache(1024)
def signature(tool: Tool, without: tuple[str, ...]) -> str:
    """One line: the name, the arguments but for those in `without`, and the description."""
    listed = [(name, schema) for name, schema in _properties(tool).items() if name not in without]
    shown = [_argument(name, schema, name in _required(tool)) for name, schema in listed[:MOST_PARAMETERS]]
    return f"{tool.name}({', '.join(shown)}): {' '.join(tool.description[:DESCRIBED_LETTERS].split())}"


def _argument(name: str, schema: Json, required: bool) -> str:
    choices = schema.get("enum")
    kind = (
        "|".join(map(str, choices[:MOST_CHOICES])) if isinstance(choices, list) else schema.get("type", "any")
    )
    default = f" = {schema['default']!r:.40}" if schema.get("default") else ""
    hint = f" ({str(schema['description'])[:HINT_LETTERS]})" if "description" in schema else ""
    return f"{name}{'' if required else '?'}: {kind}{default}{hint}"
