"""One server owns a home. It holds a lock there, and leaves its address beside it."""

import fcntl
import json
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from horncell.errors import HorncellError
from horncell.home import Home

WAIT_SECONDS = 120  # A first start installs Prolog.


class Owner(NamedTuple):
    pid: int
    url: str
    detached: bool  # Started on demand by `horncell stdio`.


def owner_of(home: Home) -> Owner | None:
    """The running server, once it has an address."""
    until = time.monotonic() + WAIT_SECONDS
    with (home.path / "server.lock").open("a+") as lock:
        while not _try(lock, fcntl.LOCK_SH):
            lock.seek(0)
            with suppress(ValueError):  # It has not written its address yet.
                owner = Owner(*json.load(lock))
                if _alive(owner.pid):
                    return owner
            if time.monotonic() > until:
                raise HorncellError("unavailable", f"A server holds {home.path} but has not started.")
            time.sleep(0.02)
    return None


@contextmanager
def owning(home: Home, *, displace: bool) -> Iterator[Callable[[Owner], None]]:
    """Own `home`, and get the function that publishes our address. A detached server can be displaced."""
    with (home.path / "server.lock").open("a+") as lock:
        while not _try(lock, fcntl.LOCK_EX):
            if not (other := owner_of(home)):
                continue
            if not (displace and other.detached):
                advice = "Use it, end it with `horncell stop`, or choose another --home."
                raise HorncellError(
                    "conflict", f"A server already runs in {home.path}, at {other.url}. {advice}"
                )
            end(home, other)
        lock.truncate(0)

        def publish(owner: Owner) -> None:
            json.dump(owner, lock)
            lock.flush()

        yield publish


def end(home: Home, owner: Owner) -> None:
    """Ask the home's server to stop, and wait until it has."""
    os.kill(owner.pid, signal.SIGTERM)
    while _alive(owner.pid) and owner_of(home) == owner:
        time.sleep(0.005)


def _try(lock: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except ProcessLookupError:
        return False
    return True
