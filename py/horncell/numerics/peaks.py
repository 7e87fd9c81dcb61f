"""How far peaks stand out, in time that grows with the signal's length."""

from typing import Any

from horncell.lazy import np, scipy
from horncell.numerics.arrays import Array


def prominences(x: Array, wanted: Array) -> Any:
    """As SciPy's `peak_prominences`, whose time grows with the square on a steady or rising wave."""
    tops = scipy.signal.find_peaks(x)[0]
    heights, valleys = x[tops], np.minimum.reduceat(x, np.append(0, tops))
    bases = np.maximum(_bases(heights, valleys[:-1]), _bases(heights[::-1], valleys[:0:-1])[::-1])
    return (heights - bases)[np.searchsorted(tops, wanted)]


def _bases(heights: Array, valleys: Array) -> Array:
    """For each peak, the lowest point since the last higher one. A valley comes before each peak."""
    bases, higher = np.empty(len(heights)), [(float("inf"), 0.0)]
    for place, (height, low) in enumerate(zip(map(float, heights), map(float, valleys), strict=True)):
        while higher[-1][0] <= height:
            low = min(low, higher.pop()[1])
        higher.append((height, low))
        bases[place] = low
    return bases
