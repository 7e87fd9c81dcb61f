"""`x-mcp-header`: the arguments that a modern upstream wants repeated in HTTP headers."""

from typing import Any

from horncell.call import Json
from horncell.mux.entries import HEADER_NAME
from horncell.protocol import encode_header

KEYWORD = "x-mcp-header"
Mirrors = dict[str, tuple[str, ...]]  # By header: the path of the argument.
_DATA = ("default", "examples", "const", "enum")  # Keywords whose values are not schemas.


def mirrors_in(schema: Json) -> Mirrors:
    """Raises `ValueError` for a schema that the specification tells clients to reject."""
    found: Mirrors = {}
    waiting: list[tuple[Any, tuple[str, ...] | None]] = [(schema, ())]
    while waiting:
        node, path = waiting.pop()
        if isinstance(node, list):
            waiting += [(item, None) for item in node]
        if not isinstance(node, dict):
            continue
        for key, value in node.items():
            if key == KEYWORD:
                found[_header(value, node, path, found)] = path or ()
            elif key == "properties" and isinstance(value, dict):
                waiting += [(sub, None if path is None else (*path, name)) for name, sub in value.items()]
            elif key not in _DATA:
                waiting.append((value, None))
    return found


def mirrored(mirrors: Mirrors, args: Json) -> dict[str, str]:
    headers = {}
    for header, path in mirrors.items():
        value: Any = args
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str | int | float):
            headers[header] = encode_header(str(value).lower() if isinstance(value, bool) else str(value))
    return headers


def _header(name: Any, schema: Json, path: tuple[str, ...] | None, others: Mirrors) -> str:
    if not isinstance(name, str) or not HEADER_NAME.fullmatch(name):
        raise ValueError("is not a header's name")
    if not path:
        raise ValueError("is not on a plain property")
    kinds = schema.get("type")
    if any(kind in ("number", "object", "array") for kind in (kinds if isinstance(kinds, list) else [kinds])):
        raise ValueError("is not on a string, an integer or a boolean")
    if (header := f"Mcp-Param-{name}").lower() in map(str.lower, others):
        raise ValueError("names one header twice")
    return header
