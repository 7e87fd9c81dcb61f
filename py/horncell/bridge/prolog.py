"""The embedded Prolog. Only plain data crosses: a str is an atom, a dict a dict, None is `@(none)`."""

import ctypes
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

from horncell.bridge.install import janus_folder

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries `kernel/`, `pl/` and `rules/` inside the package; a checkout has them at its top.
SOURCES = _PACKAGE / "prolog" if (_PACKAGE / "prolog").exists() else _PACKAGE.parent.parent

ITEMS_AT_ONCE = 20

_thread = threading.local()
_slots = threading.Lock()  # SWI-Prolog 9.2 can give one slot to two engines that are made at once.
_libc = ctypes.CDLL(None)


@cache
def _janus() -> Any:
    sys.path.append(str(janus_folder()))
    import janus_swi

    _thread.attached = True
    janus_swi.cmd("system", "set_prolog_flag", "encoding", "utf8")
    janus_swi.cmd("user", "use_module", str(SOURCES / "kernel" / "kernel.pl"), [])
    return janus_swi


def start() -> None:
    """Load Prolog and the kernel. Call it on the main thread, before any other use."""
    _janus()


@cache
def load(source: str) -> None:
    """Load one more module, by its path from the top of the project."""
    tell("user", "use_module", str(SOURCES / source), [])


def ask(module: str, predicate: str, *inputs: Any) -> Any:
    """The last argument of the first solution of `module:predicate(inputs..., Output)`. A pair is a list."""
    return _attached().apply_once("crossing", "answer", module, predicate, list(inputs))


def new_engine(module: str, predicate: str, *inputs: Any) -> Any:
    """`ask`, for a predicate that creates an engine.

    SWI-Prolog makes a block of the new engine's the signal stack of this thread, and frees it with the
    engine. The next signal would then run its handler in freed memory, so the stack before is put back.
    """
    janus, stack = _attached(), (ctypes.c_size_t * 3)()  # A `stack_t`.
    _libc.sigaltstack(None, stack)
    try:
        with _slots:
            return janus.apply_once(module, predicate, *inputs)
    finally:
        _libc.sigaltstack(stack, None)


def term_of(items: list[Any]) -> Any:
    """A long list as a Prolog term, which stands for it in any input. It blocks.

    Janus holds the GIL while it converts, so this lets go of it after every few items.
    """
    starts = range(0, len(items), ITEMS_AT_ONCE)
    return ask(
        "effects", "joined", [ask("effects", "joined", [items[n : n + ITEMS_AT_ONCE]]) for n in starts]
    )


def tell(module: str, predicate: str, *inputs: Any) -> bool:
    """Run `module:predicate(inputs...)` and say whether it succeeded."""
    return bool(_attached().cmd(module, predicate, *inputs))


def _attached() -> Any:
    """Janus, with an engine for this thread: without one, a call crashes the process."""
    janus = _janus()
    if not hasattr(_thread, "attached"):
        with _slots:
            janus.attach_engine()
        _thread.attached = True
    return janus
