"""Numbers that arrived as bytes, and stay bytes until NumPy reads them."""

from typing import Any

import msgspec

from horncell.lazy import np

SUFFIX = "_b64"  # A tool that declares `X_b64` takes `X` packed too.


class Packed(msgspec.Struct, frozen=True):
    """As JSON, which is how a held call keeps it, `packed` is base64."""

    packed: bytes
    dtype: str  # As NumPy spells it, with its byte order.
    shape: tuple[int, ...] = (-1,)
    column_major: bool = False

    def array(self) -> Any:
        """A view of the bytes."""
        flat = np.frombuffer(self.packed, self.dtype)
        return flat.reshape(self.shape, order="F" if self.column_major else "C")

    def numbers(self) -> Any:
        """As JSON would have brought them."""
        return self.array().tolist()
