"""Turns frames into the plain data that pl/wake/world.pl reasons about. It chooses nothing."""

from collections import Counter
from typing import Any

import numpy as np

from horncell.arc.clock import Clock
from horncell.arc.frames import CLICK, FIRST_SPOT, RESET, SIDE, Frame, Grid
from horncell.arc.things import HIDDEN, WIDE, Thing, fingerprint, motions, things_in

MOST_SPOTS = 256  # In one frame; things of the rarest kinds come first.
MOST_ALIKE = 12  # A colour with more things than this is scenery, and no goal is stated in it.
KEPT_STATES = 1_000  # Whose things need not be found again.
DIRECTIONS = (1, 2, 3, 4)


class Sight:
    """Follows one game: its clock, the thing that the keys move, and how far each key moves it."""

    def __init__(self) -> None:
        self.clock = Clock()
        self._strides: dict[int, Counter[tuple[int, int]]] = {}
        self._avatar: Thing | None = None
        self._things: dict[int, list[Thing]] = {}

    def start(self, frame: Frame) -> dict[str, Any]:
        """The scene that a level begins with."""
        return self._scene(frame.grid, frame.actions)

    def step(self, before: Frame, move: int, after: Frame) -> dict[str, Any]:
        over = after.state == "over"
        if after.levels > before.levels:
            outcome = "cleared"
        elif move == RESET:
            outcome = "reset"
        elif self.clock.ran_out(before.grid, after.grid, over):
            outcome = "expired" if over else "restarted"
        else:
            outcome = "died" if over else "plain"
        grid = after.grid if after.cleared is None else after.cleared
        old, new = self._look(before.grid)[2], self._look(grid)[2]
        moved = motions(old, new) if outcome == "plain" and old is not new else []
        if moved and move in DIRECTIONS:
            self._follow(move, moved, new)
        return {
            "move": move,
            "outcome": outcome,
            "clicked": _clicked(old, before.grid, move - FIRST_SPOT) if move >= FIRST_SPOT else [],
            "flicker": after.flicker,
            "moved": [[_plain(old), _plain(new)] for old, new in moved],
            "scene": self._scene(grid, after.actions),
        }

    def _look(self, grid: Grid) -> tuple[Grid, int, list[Thing]]:
        shown = self.clock.hide(grid)
        state = fingerprint(shown)
        if state not in self._things:
            if len(self._things) >= KEPT_STATES:
                self._things.clear()
            self._things[state] = things_in(shown)
        return shown, state, self._things[state]

    def _follow(self, key: int, moved: list[tuple[Thing, Thing]], things: list[Thing]) -> None:
        counts = Counter(thing.colour for thing in things)
        followed = self._avatar and self._avatar[:2]
        old, new = min(
            moved, key=lambda pair: (counts[pair[0].colour], pair[0][:2] != followed, -pair[0].size)
        )
        self._avatar = new
        self._strides.setdefault(key, Counter())[new.left - old.left, new.top - old.top] += 1

    def _scene(self, grid: Grid, actions: list[int]) -> dict[str, Any]:
        shown, state, things = self._look(grid)
        avatar = self._find_avatar(things)
        options = [self._key(key, avatar, shown) for key in actions if key not in (RESET, CLICK)]
        if CLICK in actions:
            kinds = Counter(thing[:2] for thing in things)
            options += [
                _click(thing, spot)
                for thing in sorted(things, key=lambda thing: (len(thing.spots), kinds[thing[:2]]))
                for spot in thing.spots
            ][:MOST_SPOTS]
        small = [thing for thing in things if thing.size < WIDE]
        colours = Counter(thing.colour for thing in small)
        return {
            "state": state,
            "options": options,
            "things": [_plain(thing) for thing in small if colours[thing.colour] <= MOST_ALIKE],
            "at": _place(0, avatar.left, avatar.top) if avatar else 0,
        }

    def _find_avatar(self, things: list[Thing]) -> Thing | None:
        if not (last := self._avatar):
            return None
        alike = [thing for thing in things if thing[:2] == last[:2]]
        return min(alike, key=lambda t: abs(t.left - last.left) + abs(t.top - last.top), default=None)

    def _key(self, key: int, avatar: Thing | None, shown: Grid) -> list[int]:
        """A key as an option. Its kind is the colours that it would take the avatar across, or the edge."""
        if not avatar:
            return [key, -key, 0, key, 0]
        left, top, right, bottom = (
            avatar.left,
            avatar.top,
            avatar.left + avatar.width,
            avatar.top + avatar.height,
        )
        place = _place(key, left, top)
        if key not in self._strides:
            around = shown[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2]
            return [key, -key, _colours(around), place, 0]
        dx, dy = self._strides[key].most_common(1)[0][0]
        swept = shown[
            max(top + min(dy, 0), 0) : bottom + max(dy, 0), max(left + min(dx, 0), 0) : right + max(dx, 0)
        ]
        leaves = min(left + dx, top + dy) < 0 or max(right + dx, bottom + dy) > SIDE
        return [key, -CLICK, _colours(swept) | leaves << HIDDEN, place, _place(0, left + dx, top + dy)]


def _click(thing: Thing, spot: int) -> list[int]:
    return [FIRST_SPOT + spot, thing.colour, thing.size * (SIDE + 1) + thing.width, FIRST_SPOT + spot, 0]


def _clicked(things: list[Thing], grid: Grid, spot: int) -> list[list[int]]:
    """A click as an option, since a model may click where no option is. On the clock there is none."""
    y, x = divmod(spot, SIDE)
    around = [
        thing
        for thing in things
        if thing.colour == grid.item(spot)
        and 0 <= x - thing.left < thing.width
        and 0 <= y - thing.top < thing.height
    ]
    return [_click(thing, spot) for thing in sorted(around)[:1]]


def _plain(thing: Thing) -> list[int]:
    """Colour, size and centre, the last in half pixels."""
    return [thing.colour, thing.size, 2 * thing.left + thing.width, 2 * thing.top + thing.height]


def _place(key: int, x: int, y: int) -> int:
    return -(((y + SIDE) * 3 * SIDE + x + SIDE) * FIRST_SPOT + key)


def _colours(area: Grid) -> int:
    return int(np.bitwise_or.reduce(1 << area.astype(np.int64), axis=None))
