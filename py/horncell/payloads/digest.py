"""SHA-256 of data in one canonical form, the same however the data is laid out in memory.

Every part goes in as a tag, a little-endian length and its bytes. Tables go in a column at a time: the
places of its nulls, then its other values. Numbers in columns and arrays are packed little-endian, a float
being a float64. A value with no array of numbers goes in as compact JSON, whose floats are exact too.
"""

from __future__ import annotations

import hashlib
import re
import struct
from typing import Any

import msgspec
from msgspec import UNSET

from horncell.lazy import np, pl
from horncell.payloads.payload import Payload
from horncell.readers.records import FEW_ROWS, all_finite

CANONICAL = "sha256-columns-le-v1"
_PACKED = re.compile(rb"\[-?[0-9]")
TEXTS_AT_ONCE = 100_000  # Bounds the copy that hashing a column of text takes.


class Digest:
    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def hex(self) -> str:
        return self._hash.hexdigest()

    def part(self, tag: bytes, data: Any = b"") -> None:
        self._hash.update(tag + (len(data) if type(data) is bytes else data.nbytes).to_bytes(8, "little"))
        self._hash.update(data)

    def value(self, value: Any) -> None:
        if isinstance(value, dict):
            self.part(b"o", msgspec.json.encode(list(value)))
            self._items(list(value.values()))
        elif isinstance(value, list | tuple):
            self.part(b"l", struct.pack("<Q", len(value)))
            self._items(list(value))
        else:
            self._items([value])

    def _items(self, items: list[Any]) -> None:
        kinds = set(map(type, items))
        if kinds == {float}:
            self.part(b"f", struct.pack(f"<{len(items)}d", *items))
        elif kinds == {int} and min(items) >= -(2**63) and max(items) < 2**63:
            self.part(b"i", struct.pack(f"<{len(items)}q", *items))
        elif kinds == {dict} and len(set(map(tuple, items))) == 1:
            self.part(b"r", msgspec.json.encode(list(items[0])))
            for column in zip(*map(dict.values, items), strict=True):
                self._items(list(column))
        elif kinds <= {str, bool, type(None)} or (len(items) == 1 and not kinds & {list, tuple}):
            self.part(b"j", msgspec.json.encode(items))
        else:
            self.part(b"m")
            for item in items:
                self.value(item)

    def frame(self, frame: pl.DataFrame) -> None:
        self.part(b"T", struct.pack("<QQ", *frame.shape))
        for column in frame:
            self.part(b"C", column.name.encode())
            self._column(column.alias(""))  # Polars takes a name like ^a$ for a pattern.

    def _column(self, column: pl.Series) -> None:
        kind = column.dtype
        if column.null_count():
            self.part(b"N", np.packbits(column.is_null().to_numpy(), bitorder="little"))
            column = column.drop_nulls()
        if column.is_empty():
            self.part(b"E")
        elif isinstance(kind, pl.Struct):
            self.frame(column.struct.unnest())
        elif isinstance(kind, pl.List | pl.Array):
            lists = column.arr.to_list() if isinstance(kind, pl.Array) else column
            self._numbers(b"L", lists.list.len(), "<i8")
            self._column(lists.filter(lists.list.len() > 0).explode())
        elif kind.is_float():
            column = column.cast(pl.Float64)
            self._numbers(b"F", column if all_finite(column) else column.fill_nan(float("nan")), "<f8")
        elif kind.is_temporal():
            self._numbers(str(kind).encode(), column.to_physical(), "<i8")
        elif kind == pl.Boolean:
            self._numbers(b"B", column, "u1")
        elif kind.is_integer() and not (narrow := column.cast(pl.Int64, strict=False)).null_count():
            self._numbers(b"I", narrow, "<i8")
        elif kind == pl.Object:
            self.value(column.to_list())
        else:
            self._texts(column.bin.encode("hex") if kind == pl.Binary else column.cast(pl.String))
            self.part(b"K", b"" if kind in (pl.String, pl.Categorical, pl.Enum) else str(kind).encode())

    def _numbers(self, tag: bytes, column: pl.Series, layout: str) -> None:
        self.part(tag, np.ascontiguousarray(column.to_numpy(), layout))

    def _texts(self, column: pl.Series) -> None:
        if len(column) <= FEW_ROWS:
            texts = [text.encode() for text in column.to_list()]
            self.part(b"S", struct.pack(f"<{len(texts)}I", *map(len, texts)))
            self._hash.update(b"".join(texts))
            return
        self._numbers(b"S", column.str.len_bytes(), "<u4")
        for start in range(0, len(column), TEXTS_AT_ONCE):
            self._hash.update(column.slice(start, TEXTS_AT_ONCE).str.join("").cast(pl.Binary).item())


def digest_of_value(value: Any) -> str:
    # The start of a list may show that it has numbers, which spares writing all of them out.
    if not (type(value) is list and len(value) > FEW_ROWS and _PACKED.search(msgspec.json.encode(value[:1]))):
        encoded = msgspec.json.encode(value)
        if not _PACKED.search(encoded):
            return hashlib.sha256(b"J" + encoded).hexdigest()
    digest = Digest()
    digest.value(value)
    return digest.hex()


def digest_of(payload: Payload) -> str:
    """The digest of the data, whichever text it was read from."""
    if "digest" not in payload.memo:
        if payload.rows is None:
            payload.memo["digest"] = digest_of_value(payload.json())
        else:
            digest = Digest()
            digest.frame(payload.rows)
            payload.memo["digest"] = digest.hex()
    return str(payload.memo["digest"])


def _identity(payload: Payload) -> bytes:
    if payload.rows is None and payload.text is None:  # A receipt needs this digest anyway.
        return digest_of(payload).encode()
    rows = None if payload.rows is None else digest_of(payload)
    written = msgspec.json.encode((rows, () if payload.value is UNSET else (payload.value,), payload.text))
    return written if len(written) < 256 else hashlib.sha256(written).digest()


def key_of(payload: Payload, server: str) -> str:
    """What a ref is named after: equal only for payloads that no tool can tell apart."""
    if "bytes" not in payload.memo:
        payload.memo["bytes"] = _identity(payload)
    marks = msgspec.json.encode((server, payload.partial, payload.verbatim, payload.extra, payload.blocks))
    return hashlib.sha256(payload.memo["bytes"] + marks).hexdigest()[:16]
