"""CBOR for JSON's data, with the typed arrays of RFC 8746 for vectors of numbers."""

import io
import math
import struct
from functools import partial
from typing import Any

import cbor2

from horncell.lazy import np
from horncell.numerics.packed import Packed

SHORTEST_TYPED = 16  # A shorter list of numbers is sent as an ordinary array.
LONGEST_BIGNUM = 256  # Bytes.
MOST_DIMENSIONS = 8
DEEPEST = 1000
TYPED = frozenset(range(64, 87)) - {76, 83}  # 76 is reserved, and 83 and 87 hold 128-bit floats.
POSITIVE_BIGNUM, NEGATIVE_BIGNUM, ROW_MAJOR, COLUMN_MAJOR, FLOAT64 = 2, 3, 40, 1040, 86
HINTS = (41, 55799)  # "Homogeneous array" and "this is CBOR".
SIGNED = {8: 72, 16: 77, 32: 78, 64: 79}  # The tags of little-endian integers, by width.
SCALARS = frozenset({str, int, float, bool, type(None)})


def loads(data: bytes, deepest: int = DEEPEST, packed: list[Packed] | None = None) -> Any:
    """Raises `ValueError` unless `data` is one item. Tags count towards `deepest`.

    With a list in `packed`, typed arrays stay `Packed`, and each is added to it.
    """
    stream = io.BytesIO(data)
    try:
        value = cbor2.CBORDecoder(
            stream,
            semantic_decoders=_EveryTag(packed),
            max_depth=deepest,
            read_size=len(data) or 1,  # In small reads, a long byte string is copied several times.
            allow_duplicate_keys=False,
            strict_hashable_types=True,
        ).decode()
    except cbor2.CBORDecodeError as error:
        raise ValueError(error.__cause__ or error) from error
    if stream.tell() < len(data):
        raise ValueError("more follows the first item")
    return value


def dumps(value: Any) -> bytes:
    return cbor2.dumps(_packed(value))


class _EveryTag(dict[int, Any]):
    """Takes all tags from cbor2, which would compile patterns, parse mail and expand references."""

    def __init__(self, packed: list[Packed] | None) -> None:
        self._packed = packed

    def __missing__(self, tag: int) -> Any:
        return partial(_untagged, self._packed, tag)


def _untagged(packed: list[Packed] | None, tag: int, value: Any, immutable: bool) -> Any:
    if tag in TYPED and type(value) is bytes:
        order, code = _layout(tag)
        count, rest = divmod(len(value), struct.calcsize(order + code))
        if rest:
            raise ValueError(f"the typed array with tag {tag} ends inside a number")
        if packed is not None:
            packed.append(Packed(value, f"{order}{code}"))
            return packed[-1]
        return list(struct.unpack(f"{order}{count}{code}", value))
    if tag in (POSITIVE_BIGNUM, NEGATIVE_BIGNUM) and type(value) is bytes and len(value) <= LONGEST_BIGNUM:
        return int.from_bytes(value) if tag == POSITIVE_BIGNUM else -1 - int.from_bytes(value)
    if tag in (ROW_MAJOR, COLUMN_MAJOR):
        return _nested(tag, value)
    if tag in HINTS:
        return value
    raise ValueError(f"tag {tag} with this content has no JSON form")


def _layout(tag: int) -> tuple[str, str]:
    """The byte order and type, as `struct` spells them. A tag's bits are 010, float, signed, order, size."""
    codes = "efd" if tag & 16 else "bhiq" if tag & 8 else "BHIQ"
    return "<" if tag & 4 else ">", codes[tag & 3]


def _nested(tag: int, value: Any) -> Any:
    match value:
        case [list(sizes), Packed(items, dtype, (-1,))] if _fit(sizes, len(items) // struct.calcsize(dtype)):
            return Packed(items, dtype, tuple(sizes), tag == COLUMN_MAJOR)
        case [list(sizes), list(cells)] if _fit(sizes, len(cells)) and SCALARS.issuperset(map(type, cells)):
            return np.array(cells, object).reshape(sizes, order="C" if tag == ROW_MAJOR else "F").tolist()
    raise ValueError(f"tag {tag} takes up to {MOST_DIMENSIONS} sizes, and as many scalars as their product")


def _fit(sizes: list[Any], count: int) -> bool:
    whole = all(type(size) is int and size > 0 for size in sizes)
    return 0 < len(sizes) <= MOST_DIMENSIONS and whole and math.prod(sizes) == count


def _packed(value: Any) -> Any:
    if type(value) is dict:
        if SCALARS.issuperset(map(type, value.values())):
            return value
        return {key: _packed(inner) for key, inner in value.items()}
    if type(value) is not list:
        return value
    kinds = set(map(type, value))
    if len(value) >= SHORTEST_TYPED and (tag := _tag_for(kinds, value)):
        order, code = _layout(tag)
        return cbor2.CBORTag(tag, struct.pack(f"{order}{len(value)}{code}", *value))
    return value if kinds <= SCALARS else list(map(_packed, value))


def _tag_for(kinds: set[type], numbers: list[Any]) -> int | None:
    """The narrowest typed array that holds `numbers` exactly."""
    if kinds != {int}:
        return FLOAT64 if kinds == {float} else None
    bits = max(max(numbers), ~min(numbers)).bit_length()
    return next((tag for width, tag in SIGNED.items() if bits < width), None)
