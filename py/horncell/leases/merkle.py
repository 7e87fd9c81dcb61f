"""The Merkle tree of RFC 9162, section 2.1, over SHA-256."""

from collections.abc import Iterator, Sequence
from hashlib import sha256


def _leaf(item: bytes) -> bytes:
    return sha256(b"\0" + item).digest()


def _node(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def _levels(items: Sequence[bytes]) -> Iterator[list[bytes]]:
    """From the leaves to the root. A last node without a partner moves up as it is."""
    yield (level := [*map(_leaf, items)])
    while len(level) > 1:
        yield (level := [*map(_node, level[::2], level[1::2]), *level[len(level) // 2 * 2 :]])


def root(items: Sequence[bytes]) -> bytes:
    return [*_levels(items)][-1][0] if items else sha256().digest()


def path(items: Sequence[bytes], place: int) -> list[bytes]:
    """The inclusion proof of one item: its partner on each level that has one."""
    partners = ((level, (place >> height) ^ 1) for height, level in enumerate(_levels(items)))
    return [level[partner] for level, partner in partners if partner < len(level)]


def includes(top: bytes, count: int, place: int, item: bytes, partners: Sequence[bytes]) -> bool:
    """Whether `item` stands at `place` among the `count` items whose root is `top`."""
    if not 0 <= place < count:
        return False
    node, left = _leaf(item), list(partners)
    while count > 1:
        if place ^ 1 < count:
            if not left:
                return False
            node = _node(left.pop(0), node) if place & 1 else _node(node, left.pop(0))
        place, count = place // 2, (count + 1) // 2
    return node == top and not left
