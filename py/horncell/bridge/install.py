"""Find or install SWI-Prolog, and build janus against it. Both are cached per user.

`python -m horncell.bridge.install ARGS` runs that swipl with ARGS.
"""

import asyncio
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from horncell.errors import HorncellError
from horncell.home import cache_folder

OLDEST_PROLOG = (9, 2)
CONDA_PROLOG = "swi-prolog=9.2.9"
JANUS = "janus-swi==1.5.3"


@cache
def swipl() -> Path:
    """The `swipl` named by $SWIPL or on the PATH if it is recent enough, otherwise our own."""
    found = shutil.which(os.environ.get("SWIPL", "swipl"))
    if found and _version(found) >= OLDEST_PROLOG:
        return Path(found).resolve()
    return installed_once(CONDA_PROLOG.replace("=", "-"), _install_prolog) / "bin" / "swipl"


def installed_once(name: str, install: Callable[[Path], None]) -> Path:
    """The folder of this name in the user's cache, after `install` has filled it."""
    prefix = cache_folder() / name
    ready = prefix / "ready"
    if not ready.exists():
        with _installing():
            if not ready.exists():
                install(prefix)
                ready.touch()
    return prefix


def conda_install(packages: list[str], prefix: Path, by_hand: str) -> None:
    """Install `packages` from conda-forge. `by_hand` says what the user can do instead."""
    import rattler

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=True)

    try:
        with ThreadPoolExecutor(1) as thread:  # The caller's own thread may be running an event loop.
            thread.submit(asyncio.run, install()).result()
    except Exception as error:  # rattler's errors share no base class.
        message = (
            f"Could not install {packages[0]} from conda-forge: {error}. Check the network, or {by_hand}."
        )
        raise HorncellError("setup_failed", message) from error


def janus_folder() -> Path:
    """A folder that holds `janus_swi`, built for this Python and this Prolog."""
    prolog = swipl()
    key = f"{JANUS} {prolog} {prolog.stat().st_mtime_ns} {sysconfig.get_config_var('SOABI')}"
    folder = cache_folder() / f"janus-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    with _installing():
        if not folder.exists():
            print("Building the Python-Prolog bridge (once).", file=sys.stderr)
            _build_janus(prolog, folder)
    return folder


def _version(program: str) -> tuple[int, ...]:
    banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"(\d+)\.(\d+)\.\d+", banner)
    return tuple(map(int, found.groups())) if found else ()


@contextmanager
def _installing() -> Iterator[None]:
    """Let one process at a time install: assistants often start several at once."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with (cache_folder() / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _install_prolog(prefix: Path) -> None:
    print("Installing SWI-Prolog from conda-forge (once).", file=sys.stderr)
    conda_install([CONDA_PROLOG], prefix, "install SWI-Prolog 9.2 or later and put swipl on the PATH")


def _build_janus(prolog: Path, folder: Path) -> None:
    # The extension bakes in Prolog's location, so a wheel from pip's cache may point elsewhere.
    pip = [sys.executable, "-m", "pip", "install", "--no-cache-dir", "--no-deps", "--no-binary=janus-swi"]
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        built = subprocess.run(
            [*pip, "--target", f"{scratch}/janus", JANUS],
            env={**os.environ, "SWIPL": str(prolog)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if built.returncode:
            raise HorncellError(
                "setup_failed",
                f"Could not build {JANUS}; it needs a C compiler and Python's headers.\n{built.stderr}",
            )
        Path(scratch, "janus").rename(folder)


if __name__ == "__main__":
    try:
        janus_folder()
    except HorncellError as failure:
        sys.exit(failure.message)
    os.execv(swipl(), [str(swipl()), *sys.argv[1:]])
