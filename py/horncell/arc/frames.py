"""Frames and moves, and how the upstream's tools spell them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.uint8]
SIDE = 64
RESET, CLICK = 0, 6
FIRST_SPOT = 8  # A move is an action's number, or this plus the pixel that is clicked, y * SIDE + x.


class Frame(NamedTuple):
    """What a game shows after a move."""

    grid: Grid
    state: str  # `playing`, `over` or `won`.
    levels: int
    total_levels: int
    actions: list[int]
    flicker: int  # How many pixels differed from `grid` at some time in the move's animation.
    cleared: Grid | None  # How the level that this move cleared looked at its end.


def frame_of(reply: dict[str, Any]) -> Frame:
    cleared = _grid(reply["cleared"]) if "cleared" in reply else None
    told = {name: reply[name] for name in ("state", "levels", "total_levels", "actions", "flicker")}
    return Frame(_grid(reply["grid"]), cleared=cleared, **told)


def arguments_of(move: int) -> dict[str, int]:
    if move < FIRST_SPOT:
        return {"action": move}
    y, x = divmod(move - FIRST_SPOT, SIDE)
    return {"action": CLICK, "x": x, "y": y}


def move_of(arguments: dict[str, Any]) -> int:
    action: int = arguments["action"]
    return FIRST_SPOT + int(arguments["y"] * SIDE + arguments["x"]) if action == CLICK else action


def text_of(grid: Grid) -> str:
    return "\n".join(row.tobytes().decode() for row in grid + ord("a"))


def _grid(text: str) -> Grid:
    return np.frombuffer(text.replace("\n", "").encode(), np.uint8).reshape(SIDE, SIDE) - np.uint8(ord("a"))
