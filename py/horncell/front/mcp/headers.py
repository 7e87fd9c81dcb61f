"""The headers that mirror a modern request's body must agree with it, since proxies route on them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from horncell.call import Json
from horncell.errors import HorncellError
from horncell.front.mcp import tasks
from horncell.front.mcp.wire import Request, refusal
from horncell.mux.mirror import Mirrors, mirrored, mirrors_in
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


def check_arguments(headers: Headers, tool: Tool, arguments: Json) -> None:
    """Each argument that the tool's schema marks with `x-mcp-header` has its `Mcp-Param-*`."""
    marked = _marked(tool)
    expected = mirrored(marked, arguments)
    for header, path in marked.items():
        sent, wanted = _decoded(headers, header), expected.get(header)
        if _plain(sent) != _plain(wanted and decode_header(wanted)):
            raise _mismatch(f"{header} must equal the argument `{'.'.join(path)}`, and be absent if that is")


@lru_cache(maxsize=4096)
def _marked(tool: Tool) -> Mirrors:
    try:
        return mirrors_in(tool.input_schema)
    except ValueError:  # No client mirrors the arguments of a schema that it must reject.
        return {}


def _plain(value: str | None) -> str | None:
    """42.0 and 42 are the same integer."""
    return value and re.sub(r"^(-?\d+)\.0+\Z", r"\1", value)


def _decoded(headers: Headers, name: str) -> str | None:
    raw = headers.get(name.lower().encode())
    try:
        return None if raw is None else decode_header(raw.decode("ascii").strip())
    except ValueError:
        raise _mismatch(f"{name} must be ASCII, or =?base64?...?= around UTF-8") from None


def _mismatch(what: str) -> HorncellError:
    return refusal(HEADER_MISMATCH, f"Header mismatch: {what}.")
