"""Names and encodings of MCP that both of its sides here need."""

import base64
import re

MODERN = "2026-07-28"  # Every request carries its revision and capabilities; there is no handshake.
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")  # Opened by `initialize`; newest first.

# Keys of `_meta`.
RESERVED = "io.modelcontextprotocol/"
VERSION_KEY = RESERVED + "protocolVersion"
CLIENT_KEY = RESERVED + "clientInfo"
CAPABILITIES_KEY = RESERVED + "clientCapabilities"
LOG_LEVEL_KEY = RESERVED + "logLevel"
SERVER_KEY = RESERVED + "serverInfo"
SUBSCRIPTION_KEY = RESERVED + "subscriptionId"

# JSON-RPC error codes.
PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002  # Legacy revisions only; the modern one uses INVALID_PARAMS.
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
# The requests that a server may put to a client, and the capability that each needs.
INPUT_CAPABILITY = {
    "elicitation/create": "elicitation",
    "sampling/createMessage": "sampling",
    "roots/list": "roots",
}
# The parameter that the `Mcp-Name` header mirrors.
NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}

_WRAPPED = re.compile(r"=\?base64\?(.*)\?=", re.DOTALL)


def encode_header(value: str) -> str:
    """`value` as an `Mcp-Name` or `Mcp-Param-*` header carries it."""
    if value.isascii() and value.isprintable() and value == value.strip() and not _WRAPPED.fullmatch(value):
        return value
    return f"=?base64?{base64.b64encode(value.encode()).decode()}?="


def decode_header(header: str) -> str:
    """The inverse of `encode_header`. Raises `ValueError` on a malformed encoding."""
    wrapped = _WRAPPED.fullmatch(header)
    return base64.b64decode(wrapped[1], validate=True).decode() if wrapped else header
