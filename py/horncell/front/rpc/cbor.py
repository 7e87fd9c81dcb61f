"""The binary frames of `/ws`: CBOR that says only what JSON can."""

import math
from typing import Any

import msgspec

from horncell.catalog.names import canonical_name
from horncell.cbor import SCALARS, dumps, loads
from horncell.errors import HorncellError
from horncell.front.http import DEEPEST_NESTING, check_nesting
from horncell.numerics.packed import SUFFIX, Packed
from horncell.tool import BUILTIN

PERFORM = ("discovery.perform", "discovery_perform")


def decode(data: bytes) -> Any:
    """The message. Typed arrays stay `Packed` if all are arguments of a tool that takes them so."""
    packed: list[Packed] = []
    try:
        value = loads(data, 2 * DEEPEST_NESTING, packed)  # `check_nesting` has the last word.
        if packed and _taken_packed(value) != len(packed):
            value = loads(data, 2 * DEEPEST_NESTING)
        _check_json([value])
    except ValueError as error:
        message = f"A binary frame is one CBOR item of JSON's types: {error}."
        raise HorncellError("invalid_cbor", message) from error
    check_nesting(value)
    return value


def from_json(text: bytes) -> bytes:
    """The same message as CBOR, so that both codecs carry the same values."""
    return dumps(msgspec.json.decode(text))


def _taken_packed(message: Any) -> int:
    match message:
        case {"method": "tools/call" | "tools.call", "params": {"name": str(name), "arguments": dict(args)}}:
            pass
        case {"method": str(name), "params": dict(args)}:
            pass
        case _:
            return 0
    if (name := canonical_name(name)) in PERFORM:
        return _taken_packed({"method": args.get("tool_name", args.get("tool")), "params": args.get("args")})
    if not (tool := BUILTIN.get(name)):
        return 0
    names = (tool.synonyms.get(key, key) for key, value in args.items() if type(value) is Packed)
    return sum(f"{'data' if name == 'payload' else name}{SUFFIX}" in tool.parameters for name in names)


def _check_json(level: list[Any]) -> None:
    while level:
        kinds = set(map(type, level))
        if strange := kinds - SCALARS - {list, dict, Packed}:
            raise ValueError(f"JSON has no {strange.pop().__name__}")
        if float in kinds and not all(math.isfinite(item) for item in level if type(item) is float):
            raise ValueError("JSON has no NaN or infinity, so send null")
        inner: list[Any] = []
        for item in level if kinds - SCALARS else ():
            if type(item) is list:
                inner += item
            elif type(item) is dict:
                if bytes in map(type, item):
                    raise ValueError("a key must be text")
                inner += item.values()
        level = inner
