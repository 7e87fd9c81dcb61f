"""Finds the bar that counts actions, so that a tick of the clock does not pass for a new state."""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from horncell.arc.frames import SIDE, Grid
from horncell.arc.things import HIDDEN

THICKEST, LONGEST_TICK = 3, 8  # Pixels across and along a bar.
MARGIN = 4  # A bar this near the edge is believed after two ticks.
INNER_TICKS, INNER_MOVES = 4, 3  # Elsewhere it must tick this often, under this many different moves.
CERTAIN = 12  # After so many ticks in a row, no other bar is looked for in this level.


@dataclass
class Bar:
    """A lane in which pixels turn from the colour `full` to another, one stretch after the next."""

    upright: bool
    lane: slice
    full: int
    last: slice  # Its latest tick.
    ticks: int = 1
    moves: set[int] = field(default_factory=set)

    def of(self, grid: Grid) -> Grid:
        return (grid.T if self.upright else grid)[self.lane]

    def left(self, grid: Grid) -> int:
        """How many more ticks it has."""
        return int((self.of(grid)[0] == self.full).sum()) // int(self.last.stop - self.last.start)

    def believable(self) -> bool:
        if self.lane.stop <= MARGIN or self.lane.start >= SIDE - MARGIN:
            return self.ticks > 1
        return self.ticks >= INNER_TICKS and len(self.moves) >= INNER_MOVES


class Clock:
    """The bar with the longest run of ticks in this level, or until there is one, that of the last level."""

    def __init__(self) -> None:
        self.bar: Bar | None = None
        self._longest = 0
        self._suspects: dict[tuple[bool, int, int, int, int], Bar] = {}

    def new_level(self) -> None:
        self._longest = 0
        self._suspects.clear()

    def hide(self, grid: Grid) -> Grid:
        shown = grid.copy()
        if self.bar:
            self.bar.of(shown)[:] = HIDDEN
        return shown

    def ran_out(self, before: Grid, after: Grid, over: bool) -> bool:
        """Whether the bar came to its end, and the game with it or else the bar began again."""
        return bool(self.bar and self.bar.left(before) <= 1 and (over or self.bar.left(after) > 2))

    def watch(self, before: Grid, move: int, after: Grid) -> bool:
        """Learn from one step, and say whether other pixels are now hidden."""
        hidden = self.bar and (self.bar.upright, self.bar.lane)
        if self._longest < CERTAIN:
            for rows, columns in ndimage.find_objects(ndimage.label(before != after)[0]):
                old, new = before[rows, columns], after[rows, columns]
                if max(old.shape) <= LONGEST_TICK and np.ptp(old) == 0 and np.ptp(new) == 0:
                    self._tick(False, rows, columns, old.item(0), new.item(0), move)
                    self._tick(True, columns, rows, old.item(0), new.item(0), move)
        return hidden != (self.bar and (self.bar.upright, self.bar.lane))

    def _tick(self, upright: bool, lane: slice, along: slice, full: int, empty: int, move: int) -> None:
        if lane.stop - lane.start > THICKEST:
            return
        # What grows back is no counter, and neither is the edge of something that moves along the lane.
        if self._suspects.pop((upright, lane.start, lane.stop, empty, full), None):
            return
        key = upright, lane.start, lane.stop, full, empty
        bar = self._suspects.get(key)
        if bar and (along.start == bar.last.stop or along.stop == bar.last.start):
            bar.last, bar.ticks = along, bar.ticks + 1
        else:
            bar = self._suspects[key] = Bar(upright, lane, full, along)
        bar.moves.add(move)
        if bar.believable() and bar.ticks > self._longest:
            self.bar, self._longest = bar, bar.ticks
