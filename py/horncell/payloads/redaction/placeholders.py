"""`[card:kdhfmbaoejclpnig]` stands for one value, however it is spelled and wherever it is met."""

import hashlib
import re
from typing import Any

import msgspec

from horncell.payloads.redaction.classes import CLASSES, Sensitive

PLACEHOLDER = re.compile(rf"\[(?:{'|'.join(CLASSES)}):[a-p]{{16}}\]")
_LETTERS = str.maketrans(
    "0123456789abcdef", "abcdefghijklmnop"
)  # No digits, so it never looks like a number.


def has_placeholder(args: Any) -> bool:
    return PLACEHOLDER.search(msgspec.json.encode(args).decode()) is not None


def placeholder(key: bytes, kind: Sensitive, text: str) -> str:
    mark = hashlib.blake2b(kind.normal(text).encode(), key=key, person=kind.name.encode(), digest_size=8)
    return f"[{kind.name}:{mark.hexdigest().translate(_LETTERS)}]"


def spelling(value: Any) -> str:
    """A cell as the text to be judged. A whole number that passed through a float is still that number."""
    if type(value) is str:
        return value.strip()
    if type(value) is float:
        return str(int(value)) if value.is_integer() else ""
    return str(value) if type(value) is int else ""
