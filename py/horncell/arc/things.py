"""The things in a frame: connected patches of one colour."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from horncell.arc.frames import SIDE, Grid

HIDDEN = 16  # In place of a pixel that belongs to the clock.
LATTICE = 8  # A click on a wide area may depend on where it lands, so it gets a spot every so many pixels.
WIDE = 256  # Pixels.

_PIXELS = np.arange(SIDE * SIDE)
_WEIGHTS = np.random.default_rng(0).integers(1 << 44, size=(HIDDEN + 1, SIDE * SIDE))


class Thing(NamedTuple):
    colour: int
    size: int
    left: int
    top: int
    width: int
    height: int
    spots: tuple[int, ...]  # Pixels to click it at, as y * SIDE + x.


def fingerprint(grid: Grid) -> int:
    """A sum over pixels, so the same change to two frames moves their fingerprints by the same amount."""
    return int(_WEIGHTS[grid.ravel(), _PIXELS].sum())


def things_in(grid: Grid) -> list[Thing]:
    # Pixels sit at even places, and the places between them are set where two neighbours agree.
    joined = np.zeros((2 * SIDE - 1, 2 * SIDE - 1), bool)
    joined[::2, ::2] = grid != HIDDEN
    joined[::2, 1::2] = (grid[:, 1:] == grid[:, :-1]) & joined[::2, 2::2]
    joined[1::2, ::2] = (grid[1:] == grid[:-1]) & joined[2::2, ::2]
    labels = ndimage.label(joined)[0][::2, ::2].astype(np.uint16)
    order = np.argsort(labels, axis=None, kind="stable")
    ends = np.bincount(labels.ravel()).cumsum().tolist()
    things = []
    for index, (rows, columns) in enumerate(ndimage.find_objects(labels)):
        pixels = order[ends[index] : ends[index + 1]]
        width, height = columns.stop - columns.start, rows.stop - rows.start
        spot = (rows.start + height // 2) * SIDE + columns.start + width // 2
        if labels.item(spot) != index + 1:
            spot = pixels.item(len(pixels) // 2)
        spots: tuple[int, ...] = (spot,)
        if len(pixels) >= WIDE:
            middle = LATTICE // 2
            spots += tuple(
                pixels[(pixels % LATTICE == middle) & (pixels // SIDE % LATTICE == middle)].tolist()
            )
        things.append(Thing(grid.item(spot), len(pixels), columns.start, rows.start, width, height, spots))
    return things


def motions(before: list[Thing], after: list[Thing]) -> list[tuple[Thing, Thing]]:
    """The things that left one place and turned up at another, nearest first, each used once."""
    gone, come = set(before).difference(after), set(after).difference(before)
    alike: dict[tuple[int, int], list[Thing]] = {}
    for new in come:
        alike.setdefault(new[:2], []).append(new)
    pairs = sorted(
        (abs(new.left - old.left) + abs(new.top - old.top), old, new)
        for old in gone
        if old.size < WIDE
        for new in alike.get(old[:2], ())
    )
    moved = []
    for distance, old, new in pairs:
        if old in gone and new in come:
            gone.remove(old)
            come.remove(new)
            if distance:
                moved.append((old, new))
    return moved
