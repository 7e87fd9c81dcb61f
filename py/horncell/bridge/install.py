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
from collections.abc import Iterator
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
    prefix = cache_folder() / CONDA_PROLOG.replace("=", "-")
    ready = prefix / "ready"
    with _installing():
        if not ready.exists():
            print("Installing SWI-Prolog from conda-forge (once).", file=sys.stderr)
            asyncio.run(_install_prolog(prefix))
            ready.touch()
    return prefix / "bin" / "swipl"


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


async def _install_prolog(prefix: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], [CONDA_PROLOG], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=True)
    except Exception as error:  # rattler's errors share no base class.
        raise HorncellError(
            "setup_failed",
            f"Could not install SWI-Prolog from conda-forge: {error}. Check the network, "
            "or install SWI-Prolog 9.2 or later and put swipl on the PATH.",
        ) from error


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
