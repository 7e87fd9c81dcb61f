"""What is perceived in frames."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from horncell.arc.clock import Clock
from horncell.arc.things import fingerprint, motions, things_in


def frame(*boxes):
    grid = np.zeros((64, 64), np.uint8)
    for colour, x, y, width, height in boxes:
        grid[y : y + height, x : x + width] = colour
    return grid


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 3), *[st.integers(0, 63)] * 4), max_size=8))
def test_things_are_the_patches_of_each_colour_and_are_clicked_inside(boxes):
    grid = frame(*boxes)
    things = things_in(grid)
    sizes = [(c, n) for c in range(4) for n in np.bincount(ndimage.label(grid == c)[0].ravel())[1:]]
    assert sorted(thing[:2] for thing in things) == sorted(sizes)
    assert all(grid.item(spot) == thing.colour for thing in things for spot in thing.spots)


def test_of_two_alike_things_the_one_that_moved_is_found():
    before, after = (things_in(frame((1, 5, 5, 2, 2), (1, x, 20, 2, 2))) for x in (9, 12))
    assert [(old.left, new.left) for old, new in motions(before, after)] == [(9, 12)]


def test_a_draining_bar_is_hidden_and_a_walker_along_the_edge_is_not():
    frames = [frame((2, 0, 62, 40 - 2 * n, 2), (1, 10 + 3 * n, 0, 3, 3)) for n in range(6)]
    clock = Clock()
    assert [clock.watch(frames[n], 4, frames[n + 1]) for n in range(5)] == [False, True, False, False, False]
    assert len({fingerprint(clock.hide(each)) for each in frames}) == 6
    assert fingerprint(clock.hide(frames[0])) == fingerprint(clock.hide(frame((1, 10, 0, 3, 3))))
    assert clock.ran_out(frame((2, 0, 62, 2, 2)), frames[0], over=False)
    assert not clock.ran_out(frames[0], frames[1], over=True)
