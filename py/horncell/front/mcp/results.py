"""Replies and errors as MCP results, in the form that the client's revision can read."""

from typing import Any

import msgspec

from horncell.call import Caller, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.protocol import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    MISSING_CAPABILITY,
    MODERN,
    RESOURCE_NOT_FOUND,
)
from horncell.system import System

# Revisions are dates, so they compare as text.
AUDIO_SINCE = "2025-03-26"
LINKS_SINCE = STRUCTURE_SINCE = "2025-06-18"
URL_ELICITATION_REQUIRED = -32042  # In 2025-11-25 only.


def tool_result(reply: Reply, revision: str) -> Json:
    """A `CallToolResult`. Ours has no `structuredContent`, which would double what the model reads."""
    if reply.native is not None:
        return _bridged_result(
            {**reply.native, "_meta": {**meta_of(reply.native), "_dg": reply.dg}}, revision
        )
    content = [_text({**reply.body, "_dg": reply.dg})]
    if reply.blocks:
        content += [bridged_block(block, revision) for block in reply.blocks]
    return {"content": content, "isError": reply.error is not None}


def is_protocol_error(system: System, caller: Caller, name: str, error: HorncellError, revision: str) -> bool:
    """Whether a failed call is answered with a JSON-RPC error, and not with a result for the model."""
    if error.code == "overloaded":
        return True
    rpc = error.details.get("rpc")
    if not isinstance(rpc, dict):
        return False
    if revision == MODERN and rpc.get("code") == MISSING_CAPABILITY:
        return True
    tool = system[Meshes].of(caller).find(name)
    return tool is not None and tool.transparent and error.code == "upstream_error"


def rpc_error(error: HorncellError, revision: str) -> Json:
    rpc = error.details.get("rpc")
    if not isinstance(rpc, dict) or not isinstance(rpc.get("code"), int):
        mistaken = error.code.startswith(("invalid_", "unknown_"))
        code = INVALID_PARAMS if mistaken else INTERNAL_ERROR
        return {"code": code, "message": error.message, "data": {"code": error.code, **error.details}}
    if revision == MODERN and rpc["code"] == RESOURCE_NOT_FOUND:
        return {**rpc, "code": INVALID_PARAMS}
    if revision == MODERN and rpc["code"] == URL_ELICITATION_REQUIRED:
        return {**rpc, "code": INTERNAL_ERROR}
    return rpc


def is_overloaded(response: Any) -> bool:
    """Whether a JSON-RPC response refuses its request for load, which HTTP says with 429."""
    error = response.get("error") if type(response) is dict else None
    return bool(error and type(data := error.get("data")) is dict and data.get("code") == "overloaded")


def meta_of(holder: Json) -> Json:
    meta = holder.get("_meta")
    return meta if isinstance(meta, dict) else {}


def bridged_block(block: Any, revision: str) -> Any:
    """A content block, or where `revision` lacks its kind, the same content in a kind that it has."""
    if revision >= LINKS_SINCE or not isinstance(block, dict):
        return block
    if block.get("type") == "resource_link":
        return _text(block)
    if block.get("type") == "audio" and revision < AUDIO_SINCE:
        rest = {key: value for key, value in block.items() if key not in ("data", "mimeType")}
        resource = {"uri": "urn:horncell:audio", "mimeType": block.get("mimeType"), "blob": block.get("data")}
        return {**rest, "type": "resource", "resource": resource}
    return block


def bridged_prompt(result: Json, revision: str) -> Json:
    messages = result.get("messages")
    if revision >= LINKS_SINCE or not isinstance(messages, list):
        return result
    bridged = [
        {**message, "content": bridged_block(message.get("content"), revision)}
        if isinstance(message, dict)
        else message
        for message in messages
    ]
    return {**result, "messages": bridged}


def legacy_tool(tool: Json) -> Json:
    """A tool with only the schemas that legacy clients accept: one that they do not costs the whole list."""
    tool = dict(tool)
    output = tool.get("outputSchema")
    if not isinstance(output, dict) or output.get("type") != "object":
        tool.pop("outputSchema", None)
    for key in ("inputSchema", "outputSchema"):
        properties = tool[key].get("properties") if isinstance(tool.get(key), dict) else None
        if isinstance(properties, dict):
            spelled: Json = {
                name: {} if part is True else {"not": {}} if part is False else part
                for name, part in properties.items()
            }
            tool[key] = {**tool[key], "properties": spelled}
    return tool


def _bridged_result(result: Json, revision: str) -> Json:
    content = result.get("content", [])
    if revision == MODERN or not isinstance(content, list):
        return result
    result["content"] = content = [bridged_block(block, revision) for block in content]
    if "structuredContent" in result:
        value = result["structuredContent"]
        if not isinstance(value, dict):
            del result["structuredContent"]
        unreadable = revision < STRUCTURE_SINCE or not isinstance(value, dict)
        if unreadable and value is not None and not any(_spells(block, value) for block in content):
            content.append(_text(value))
    return result


def _spells(block: Any, value: Any) -> bool:
    try:
        return bool(block["text"] == value or msgspec.json.decode(block["text"]) == value)
    except (KeyError, TypeError, ValueError, RecursionError):
        return False


def _text(value: Any) -> Json:
    return {"type": "text", "text": msgspec.json.encode(value).decode()}
