"""Numbers that arrived as bytes, and stay bytes until NumPy reads them."""

import msgspec

SUFFIX = "_b64"  # A tool that declares `X_b64` takes `X` packed too.


class Packed(msgspec.Struct, frozen=True):
    """As JSON, which is how a held call keeps it, `packed` is base64."""

    packed: bytes
    dtype: str  # As NumPy spells it, with its byte order.
    shape: tuple[int, ...] = (-1,)
    column_major: bool = False
