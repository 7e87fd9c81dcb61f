"""Arguments as JSON, or as CBOR if they hold numeric arrays."""

import json
import sys
from typing import Any

import msgspec

from horncell.sdk.errors import InvalidError
from horncell.sdk.reply import Json

# By `struct` code, the tag that a big-endian number of one byte would have.
NUMBER_TAGS = dict.fromkeys("BHILQ", 64) | dict.fromkeys("bhilq", 72) | dict.fromkeys("efd", 79)


class HasArraysError(Exception):
    """The message is better sent as CBOR."""


def as_json(message: Any) -> bytes:
    """Raises `HasArraysError` at a NumPy array or an `array.array`."""
    try:
        text = _ENCODER.encode(message)
        if b"null" in text:  # Which is how msgspec writes NaN and the infinities.
            json.dumps(plain(message), allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise _unsendable(error) from error
    return text


def as_cbor(request: Json) -> bytes:
    from horncell import cbor

    params = {name: _typed(value) or plain(value) for name, value in request["params"].items()}
    return cbor.dumps(request | {"params": params})


def _typed(value: Any) -> Any:
    """An array of native numbers as the bytes that it has (RFC 8746). Other arrays travel as lists do."""
    from cbor2 import CBORTag

    from horncell.cbor import ROW_MAJOR

    try:
        view = memoryview(value)
    except (TypeError, ValueError):
        return None
    if view.format not in NUMBER_TAGS or not (view.ndim and view.nbytes and hasattr(value, "tolist")):
        return None
    little = 4 if sys.byteorder == "little" and view.itemsize > 1 else 0
    flat = CBORTag(NUMBER_TAGS[view.format] + little + view.itemsize.bit_length() - 1, view.tobytes())
    return flat if view.ndim == 1 else CBORTag(ROW_MAJOR, [view.shape, flat])


def plain(value: Any) -> Any:
    """`value` in JSON's types."""
    try:
        return msgspec.to_builtins(value, str_keys=True, enc_hook=_listed)
    except (TypeError, RecursionError) as error:
        raise _unsendable(error) from error


def _listed(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"JSON has no {type(value).__name__}")
    return value.tolist()


def _scalar(value: Any) -> Any:
    if hasattr(value, "tolist") and getattr(value, "ndim", None) != 0:
        raise HasArraysError
    return _listed(value)


def _unsendable(error: Exception) -> InvalidError:
    message = f"The arguments cannot be sent: {error}. Use JSON's types, and None for a missing number."
    return InvalidError("invalid_arguments", message, outcome="not_run")


_ENCODER = msgspec.json.Encoder(enc_hook=_scalar)
