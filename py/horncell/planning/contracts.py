"""A tool's definition, flattened into the fields that `pl/types/annotate.pl` reads."""

import functools
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

import msgspec

from horncell.call import Json
from horncell.catalog.lexical import terms, words
from horncell.tool import Tool

MOST_INPUTS = 200
MOST_OUTPUTS = 200
MOST_CHOICES = 300
DEEPEST_OUTPUT = 5
LONGEST_DESCRIPTION = 300
_KINDS = {kind: kind for kind in ("string", "number", "boolean", "array", "object")} | {"integer": "number"}
_UNBINDABLE = re.compile(r"[.\[\]:$]|^\d*$")  # A key that a binding's path cannot spell.

Path = list[str | int]


class Input(msgspec.Struct):
    name: str
    type: str
    required: bool | None = None


class Output(msgspec.Struct):
    type: str
    keys: list[str] = []
    path: str = ""


class Semio(msgspec.Struct):
    """The types that a tool declares."""

    inputs: list[Input] = []
    outputs: list[Output] = []


def declared(tool: Tool) -> Semio:
    """Raises `msgspec.ValidationError` if the declaration is malformed."""
    meta = tool.definition.get("_meta")
    return msgspec.convert(meta.get("semio", {}) if isinstance(meta, dict) else {}, Semio)


def flattened(tool: Tool, semio: Semio, observed: Json | None) -> Json:
    local = tool.name.partition(".")[2]
    return {
        "name": tool.name,
        "integration": tool.integration,
        "local": local,
        "origin": tool.origin,
        "title": stems(local),
        "source": stems(tool.integration),
        "about": _about(tool.description[:LONGEST_DESCRIPTION]),
        "lead": next(iter(words(tool.description[:40])), "").casefold(),
        "inputs": _inputs(tool, semio),
        "outputs": _outputs(tool, semio, observed),
    }


@functools.lru_cache(maxsize=4096)
def stems(text: str) -> list[str]:
    """The stem of each word. Unlike in a search, small words stay: `from` and `to` tell arguments apart."""
    return [next(iter(terms(word)), word.casefold()) for word in words(text)]


@functools.lru_cache(maxsize=4096)
def _about(description: str) -> list[str]:
    return sorted(set(terms(description)))


def _inputs(tool: Tool, semio: Semio) -> list[Json]:
    root, typed = tool.input_schema, {each.name: each for each in semio.inputs}
    schemas = dict(_properties(root))
    required = listed if isinstance(listed := root.get("required"), list) else []
    if tool.origin == "builtin" and "cache_ref" in schemas:
        required = [*required, "payload"]
    fields = []
    for name in list(schemas | typed)[:MOST_INPUTS]:
        schema, stated = _resolved(schemas.get(name), root), typed.get(name)
        choices = schema.get("enum", [schema["const"]] if "const" in schema else [])
        choices = choices[:MOST_CHOICES] if isinstance(choices, list) else []
        fields.append(
            _field([name], schema)
            | {
                "type": stated.type if stated else "",
                "required": bool(stated and stated.required)
                or (name in required and "default" not in schema),
                "choices": [(c, stems(str(c))) for c in choices if type(c) in (str, int, float)],
                "description": _description(schema),
            }
        )
    return fields


def _outputs(tool: Tool, semio: Semio, observed: Json | None) -> list[Json]:
    """What was seen of a result comes first: a schema may describe one item of what is in fact a list."""
    root = tool.definition.get("outputSchema")
    schema = _resolved(root, root)
    wrapped = dict(_properties(schema))
    if wrapped.keys() == {"result"} and _kind(inner := _resolved(wrapped["result"], root)) == "array":
        schema = inner  # The gateway unwraps such a list.
    if observed and _kind(observed) == "array" and _kind(schema) == "object":
        schema = {"type": "array", "items": schema}
    found: dict[tuple[str | int, ...], Json] = {}
    for path, part in (*_parts(schema, root), *_parts(observed or {}, None)):
        if found.get(tuple(path), {"kind": "any"})["kind"] == "any":
            found[tuple(path)] = _field(path, part) | {"type": "", "keys": []}
    for each in semio.outputs:
        path = [int(key) if key.isdecimal() else key for key in each.path.split(".") if key]
        field = found.get(tuple(path)) or _field(path, {})
        found[(*path, each.type) if field.get("type") else tuple(path)] = field | {
            "type": each.type,
            "keys": each.keys,
        }
    return list(found.values())


def _parts(schema: Json, root: Any) -> Iterator[tuple[Path, Json]]:
    """The result and its fields, shallowest first. A list stands for its first item."""
    queue = deque[tuple[Path, Any]]([([], schema)])
    for _ in range(MOST_OUTPUTS):
        if not queue:
            return
        path, written = queue.popleft()
        part = _resolved(written, root)
        if path[-1:] != [0]:
            yield path, part
        if len(path) < DEEPEST_OUTPUT:
            queue += [
                ([*path, key], inner) for key, inner in _properties(part) if not _UNBINDABLE.search(key)
            ]
            queue += [([*path, 0], part["items"])] if "items" in part else []


def _field(path: Path, schema: Json) -> Json:
    return {
        "path": path,
        "kind": _kind(schema),
        "format": "integer" if schema.get("type") == "integer" else str(schema.get("format", "")),
        "stems": stems(str(path[-1])[:LONGEST_DESCRIPTION]) if path else [],
        "about": _about(_description(schema)),
    }


def _description(schema: Json) -> str:
    return str(schema.get("description") or "")[:LONGEST_DESCRIPTION]


def _kind(schema: Json) -> str:
    written = schema.get("type", "object" if "properties" in schema else None)
    kinds = [kind for kind in written if kind != "null"] if isinstance(written, list) else [written]
    return _KINDS.get(str(kinds[0]), "any") if len(kinds) == 1 else "any"


def _properties(schema: Json) -> list[tuple[str, Any]]:
    properties = schema.get("properties")
    return list(properties.items()) if isinstance(properties, dict) else []


def _resolved(schema: Any, root: Any) -> Json:
    """A schema without its `null` alternative and its local `$ref`. An upstream's may be malformed."""
    if not isinstance(schema, dict):
        return {}
    if isinstance(choices := schema.get("anyOf"), list):
        real = [choice for choice in choices if isinstance(choice, dict) and choice.get("type") != "null"]
        schema = real[0] | schema if len(real) == 1 else schema
    target = None
    if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#/"):
        target = root
        for key in reference[2:].split("/"):
            target = target.get(key) if isinstance(target, dict) else None
    return {**target, **schema} if isinstance(target, dict) else schema
