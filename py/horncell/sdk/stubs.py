"""A typed Python module for a catalog: a class for each suite, and a method for each tool."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from horncell.sdk.reply import Json
from horncell.sdk.tools import identifier

DEEPEST = 8  # Below this, and behind a `$ref`, a type is `Any`.
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
OPTIONS = {"head": "bool", "timeout": "float", "estimate_only": "bool", "idempotency_key": "str"}
# The builtins are named through their module, since a tool may be called `list` or `str`.
HEAD = '''"""Typed bindings for one gateway's tools. `horncell bindings` writes this file."""

# ruff: noqa
from __future__ import annotations

import builtins as _b
import collections.abc as _c
import typing as _t

import horncell.sdk as _sdk

_UNSET: _t.Any = object()


class _Suite:
    def __init__(self, client: _sdk.{client}) -> None:
        self._client = client

    {define} _call(self, tool: str, args: dict[str, _t.Any]) -> _sdk.Reply:
        return {wait}self._client.call(tool, {{k: v for k, v in args.items() if v is not _UNSET}})
'''


def module_for(catalog: list[Json], *, asynchronous: bool = False) -> str:
    """`Tools(client).frame.group(by=[...])`, for a `SyncClient` or, if `asynchronous`, a `Client`."""
    words = {"client": "SyncClient", "define": "def", "wait": ""}
    words = {"client": "Client", "define": "async def", "wait": "await "} if asynchronous else words
    shapes: list[str] = []
    classes, fields, suites = [], [], set[str]()
    for suite, tools in groupby(sorted(catalog, key=_suite_of), _suite_of):
        name, methods = _fresh(suite, suites), {"_call", "_client"}
        fields.append(f"        self.{name} = _Suite_{name}(client)")
        classes.append(
            f"class _Suite_{name}(_Suite):\n" + "\n".join(_method(t, methods, shapes, words) for t in tools)
        )
    root = ["class Tools:", f"    def __init__(self, client: _sdk.{words['client']}) -> None:"]
    root += fields or ["        pass"]
    return "\n\n".join([HEAD.format(**words), *shapes, *classes, "\n".join(root) + "\n"])


def _suite_of(tool: Json) -> str:
    return str(tool["name"].partition(".")[0])


def _method(tool: Json, methods: set[str], shapes: list[str], words: dict[str, str]) -> str:
    """All that comes from the catalog is written as an identifier or through `repr`, so none of it runs."""
    taken, parameters, passed = {"self", "_UNSET"}, [], []
    fields = {name: (kind, needed) for name, kind, needed in _fields(tool["input_schema"], shapes, 0)}
    options = {name: (f"_b.{kind}", False) for name, kind in OPTIONS.items() if name not in fields}
    for name, (kind, needed) in (fields | options).items():
        spelt = _fresh(name, taken)
        parameters.append(f"        {spelt}: {kind}{'' if needed else ' = _UNSET'},\n")
        passed.append(f"{name!r}: {spelt}")
    method = _fresh(tool["name"].partition(".")[2], methods)
    return (
        f"    {words['define']} {method}(\n        self,\n        *,\n"
        f"{''.join(parameters)}    ) -> _sdk.Reply:\n        {tool['description']!r}\n"
        f"        return {words['wait']}self._call({tool['name']!r}, {{{', '.join(passed)}}})\n"
    )


def _fields(schema: Json, shapes: list[str], depth: int) -> Iterator[tuple[str, str, bool]]:
    properties, required = schema.get("properties"), schema.get("required")
    for name, part in properties.items() if isinstance(properties, dict) else ():
        yield name, _type(part, shapes, depth + 1), isinstance(required, list) and name in required


def _type(schema: Any, shapes: list[str], depth: int) -> str:
    """An object with properties becomes a `TypedDict`, whose definition is added to `shapes`."""
    if not isinstance(schema, dict) or depth > DEEPEST:
        return "_t.Any"
    kind, choices = schema.get("type"), [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(choices, list) and choices and all(c is None or isinstance(c, str | int) for c in choices):
        return f"_t.Literal[{', '.join(map(repr, choices))}]"
    union = [schema | {"type": each} for each in kind] if isinstance(kind, list) else None
    if isinstance(union := union or schema.get("anyOf") or schema.get("oneOf"), list):
        kinds = dict.fromkeys(_type(each, shapes, depth + 1) for each in union)
        return f"_t.Union[{', '.join(kinds)}]" if len(kinds) > 1 else next(iter(kinds), "_t.Any")
    if kind == "array":
        return f"_c.Sequence[{_type(schema.get('items'), shapes, depth + 1)}]"
    if kind != "object":
        scalar = SCALARS.get(str(kind))
        return "_t.Any" if not scalar else scalar if scalar == "None" else f"_b.{scalar}"
    if not (fields := list(_fields(schema, shapes, depth))) or schema.get("additionalProperties"):
        values = None if fields else schema.get("additionalProperties")
        return f"_c.Mapping[_b.str, {_type(values, shapes, depth + 1)}]"
    name = f"_Object{len(shapes)}"
    members = (f"{key!r}: {each if needed else f'_t.NotRequired[{each}]'}" for key, each, needed in fields)
    shapes.append(f"{name} = _t.TypedDict({name!r}, {{{', '.join(members)}}})\n")
    return name


def _fresh(name: str, taken: set[str]) -> str:
    spelt = re.sub(r"^_(?!\d)|^$", "x_", identifier(name))  # Names with a leading `_` are this module's own.
    while spelt in taken:
        spelt += "_"
    taken.add(spelt)
    return spelt
