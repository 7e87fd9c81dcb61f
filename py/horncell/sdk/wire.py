"""Arguments as JSON, or as CBOR if they hold numeric arrays."""

import json
from typing import Any

import msgspec

from horncell.sdk.errors import InvalidError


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


def as_cbor(message: Any) -> bytes:
    from horncell import cbor

    return cbor.dumps(plain(message))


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
    if hasattr(value, "tolist") and getattr(value, "ndim", 1):
        raise HasArraysError
    return _listed(value)


def _unsendable(error: Exception) -> InvalidError:
    message = f"The arguments cannot be sent: {error}. Use JSON's types, and None for a missing number."
    return InvalidError("invalid_arguments", message, outcome="not_run")


_ENCODER = msgspec.json.Encoder(enc_hook=_scalar)
