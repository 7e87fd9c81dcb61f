"""OpenAPI's schemas as self-contained JSON Schemas, cut off at the depth at which they would grow large."""

from collections.abc import Callable
from typing import Any

from horncell.call import Json
from horncell.toolsmith.documents import Node

MAX_DEPTH = 6
MAX_PARTS = 300  # Of one schema, unless its top level alone has more.
LONGEST_DESCRIPTION = 300
_KEPT = ("type", "format", "enum", "const", "default", "minimum", "maximum", "pattern", "maxLength", "title")


class Schemas:
    """Those of requests, which omit read-only properties, or of responses, which omit write-only ones."""

    def __init__(self, resolved: Callable[[Node], Node], *, omit: str) -> None:
        self._resolved = resolved
        self._omit = omit
        self._made: dict[tuple[int, int], tuple[Json, int]] = {}

    def of(self, node: Node) -> Json:
        schema = self._cut(node, 1)[0]
        for depth in range(2, MAX_DEPTH + 1):
            deeper, parts = self._cut(node, depth)
            if parts > MAX_PARTS:
                break
            schema = deeper
        return schema

    def _cut(self, node: Node, depth: int) -> tuple[Json, int]:
        """The schema down to `depth` levels of properties, and how many parts that has."""
        target = self._resolved(node)
        if not target.fields:
            return {}, 1
        if (key := (id(target.value), depth)) not in self._made:
            self._made[key] = {}, 1  # What a schema that includes itself finds.
            try:
                self._made[key] = self._build(target, depth)
            except BaseException:
                del self._made[key]
                raise
        schema, parts = self._made[key]
        return (schema if target.value is node.value else schema | _own(node.fields)), parts

    def _build(self, node: Node, depth: int) -> tuple[Json, int]:
        fields, schema, count = node.fields, _own(node.fields), 1

        def inner(part: Node, depth: int) -> Json:
            nonlocal count
            made, parts = self._cut(part, depth)
            count += parts
            return made

        if "properties" in fields:
            schema.setdefault("type", "object")
        if depth and "properties" in fields:
            shown = [(name, part) for name, part in node.at("properties").items() if not self._omitted(part)]
            schema["properties"] = {name: inner(part, depth - 1) for name, part in shown}
        if depth and isinstance(fields.get("required"), list):
            omitted = {name for name, part in node.at("properties").items() if self._omitted(part)}
            schema["required"] = [str(name) for name in fields["required"] if str(name) not in omitted]
        if depth and (others := node.at("additionalProperties")).value not in (None, False):
            schema["additionalProperties"] = inner(others, depth - 1) or True
        if "items" in fields:
            schema["items"] = inner(node.at("items"), depth)
        if choices := [
            inner(each, depth) for each in node.at("oneOf").members() + node.at("anyOf").members()
        ]:
            schema |= {"anyOf": choices}
        for part in reversed(node.at("allOf").members()):
            schema = _both(inner(part, depth), schema)
        return schema, count

    def _omitted(self, node: Node) -> bool:
        return node.fields.get(self._omit, self._resolved(node).fields.get(self._omit)) is True


def shortened(text: Any, longest: int = LONGEST_DESCRIPTION) -> str:
    words = " ".join(str(text or "").split())
    return words if len(words) <= longest else f"{words[: longest - 1]}…"


def _own(fields: Json) -> Json:
    """The keywords that hold no other schema. 3.0 says `nullable` where 3.1 adds a type."""
    schema = {key: fields[key] for key in _KEPT if key in fields}
    if fields.get("contentMediaType") == "application/octet-stream":  # How 3.1 marks a file.
        schema["format"] = "binary"
    if isinstance(fields.get("description"), str):
        schema["description"] = shortened(fields["description"])
    if fields.get("nullable") is True and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
    return schema


def _both(first: Json, second: Json) -> Json:
    schema = first | second
    if "properties" in first and "properties" in second:
        own, more = first["properties"], second["properties"]
        schema["properties"] = own | {name: own.get(name, {}) | part for name, part in more.items()}
    if "required" in schema:
        schema["required"] = [*dict.fromkeys((*first.get("required", ()), *second.get("required", ())))]
    return schema
