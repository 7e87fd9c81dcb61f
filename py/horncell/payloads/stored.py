"""A payload as bytes for the store: JSON for all but its rows, then those as Arrow."""

import io
import json
import struct

from msgspec import UNSET

from horncell.lazy import pl
from horncell.payloads.payload import Payload

_LENGTH = struct.Struct("<Q")
_PLAIN = ("text", "partial", "extra", "blocks", "verbatim", "integration", "redacted", "under", "lists")


def dumped(payload: Payload) -> bytes:
    fields = {name: getattr(payload, name) for name in _PLAIN} | {"screened": sorted(payload.screened)}
    if payload.value is not UNSET:
        fields["value"] = payload.value
    head = json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()  # It keeps NaN.
    out = io.BytesIO()
    out.write(_LENGTH.pack(len(head)) + head)
    if payload.rows is not None:
        out.write(payload.rows.write_ipc(None, compression="zstd").getbuffer())
    return out.getvalue()


def loaded(data: bytes) -> Payload:
    end = _LENGTH.size + _LENGTH.unpack_from(data)[0]
    fields = json.loads(data[_LENGTH.size : end])
    fields["screened"] = frozenset(map(tuple, fields["screened"]))
    return Payload(rows=pl.read_ipc(data[end:]) if len(data) > end else None, **fields)
