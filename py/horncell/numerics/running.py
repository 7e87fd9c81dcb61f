"""Where numeric work runs: inline if it is tiny, on a thread if not, and in a queue if it is long."""

import asyncio
import importlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from horncell.errors import exceeded
from horncell.lazy import np
from horncell.numerics.results import out_of_range

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would take every core, and reorder sums.

T = TypeVar("T")
INLINE_WORK = 500_000  # In the units of `Numeric.work`.
LONG_WORK = 200_000_000
MAX_WORK = 60_000_000_000
REUSED_BYTES = 30 << 20  # Once it has freed a block this large, glibc reuses smaller ones' pages.
_long = ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - 1), "numerics")  # It leaves a core to the rest.
_imported: set[str] = set()


async def imported(*modules: str) -> None:
    """Import libraries on a thread, since SciPy takes a second, and ready the allocator for large arrays."""
    for module in modules:
        if module not in _imported:
            await asyncio.to_thread(importlib.import_module, module)
            _imported.add(module)
            bytes(REUSED_BYTES)


async def crunched(work: int, job: Callable[..., T], *args: Any) -> T:
    if work <= INLINE_WORK:
        return _quietly(job, *args)
    if work > MAX_WORK:
        raise exceeded(
            "numeric_work",
            f"The call would take about {work / MAX_WORK:,.1f} times the most that one may, which is "
            "a minute or so of a core. Use fewer numbers, or smaller sizes in the arguments.",
        )
    threads = _long if work > LONG_WORK else None
    return await asyncio.get_running_loop().run_in_executor(threads, _quietly, job, *args)


def _quietly(job: Callable[..., T], *args: Any) -> T:
    """An overflow on the way could end in a finite, wrong number. The other faults show in the result."""
    try:
        with np.errstate(all="ignore", over="raise"):
            return job(*args)
    except (FloatingPointError, OverflowError) as error:
        raise out_of_range() from error
