import asyncio
import ctypes

from horncell.bridge import engines, prolog


def signal_stack():
    stack = (ctypes.c_size_t * 3)()
    ctypes.CDLL(None).sigaltstack(None, stack)
    return list(stack)


def test_an_engine_leaves_no_freed_memory_as_the_signal_stack():
    prolog.start()
    before = signal_stack()
    assert asyncio.run(engines.solve("system", "succ", [1], None)) == 2
    assert signal_stack() == before
