"""The headers that mirror a modern request's body must agree with it, since proxies route on them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from horncell.call import Json
from horncell.errors import HorncellError
from horncell.front.mcp import tasks
from horncell.front.mcp.wire import Request, refusal
from horncell.protocol import HEADER_MISMATCH, NAMED_BY, VERSION_KEY, decode_header
from horncell.tool import Tool

Headers = dict[bytes, bytes]
MIRRORED_NAME = NAMED_BY | dict.fromkeys(tasks.METHODS, "taskId")


def check_unique(pairs: Iterable[tuple[bytes, bytes]], headers: Headers) -> None:
    for name, value in pairs:
        if name.startswith(b"mcp-") and headers[name] != value:
            raise _mismatch(f"{name.decode('latin-1')} is sent twice, with different values")


def check_version(headers: Headers, request: Request) -> None:
    """A request that names no revision at all is left for the check of its `_meta`."""
    revision = request.meta.get(VERSION_KEY)
    if isinstance(revision, str) and headers.get(b"mcp-protocol-version") != revision.encode():
        raise _mismatch(f"MCP-Protocol-Version must be present and equal {VERSION_KEY} in `_meta`")


def check_names(headers: Headers, request: Request) -> None:
    if headers.get(b"mcp-method", b"").strip() != request.method.encode():
        raise _mismatch("Mcp-Method must be present and equal `method`")
    key = MIRRORED_NAME.get(request.method)
    name = request.params.get(key) if key else None
    if isinstance(name, str) and _decoded(headers, "Mcp-Name") != name:
        raise _mismatch(f"Mcp-Name must be present and equal `params.{key}`")


def check_arguments(headers: Headers, tool: Tool, arguments: Any) -> None:
    """Each argument that the tool's schema marks with `x-mcp-header` has its `Mcp-Param-*`."""
    for header, path in _marked(tool):
        value = arguments
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if not _agrees(_decoded(headers, header), value):
            raise _mismatch(f"{header} must equal the argument `{'.'.join(path)}`, and be absent if that is")


@lru_cache(maxsize=4096)
def _marked(tool: Tool) -> list[tuple[str, tuple[str, ...]]]:
    marked = []
    schemas: list[tuple[Json, tuple[str, ...]]] = [(tool.input_schema, ())]
    for schema, path in schemas:
        if path and isinstance(schema.get("x-mcp-header"), str):
            marked.append((f"Mcp-Param-{schema['x-mcp-header']}", path))
        if isinstance(properties := schema.get("properties"), dict):
            schemas += [(part, (*path, key)) for key, part in properties.items() if isinstance(part, dict)]
    return marked


def _agrees(header: str | None, value: Any) -> bool:
    if header is None or value is None:
        return header is value
    if isinstance(value, bool):
        return header == str(value).lower()
    if isinstance(value, int | float):
        return header == str(value) or bool(re.fullmatch(r"-?\d+(\.\d+)?", header) and float(header) == value)
    return bool(header == value)


def _decoded(headers: Headers, name: str) -> str | None:
    raw = headers.get(name.lower().encode())
    try:
        return None if raw is None else decode_header(raw.decode("ascii").strip())
    except ValueError:
        raise _mismatch(f"{name} must be ASCII, or =?base64?...?= around UTF-8") from None


def _mismatch(what: str) -> HorncellError:
    return refusal(HEADER_MISMATCH, f"Header mismatch: {what}.")
