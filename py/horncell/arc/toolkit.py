"""Finds or installs a Python that has the ARC-AGI-3 toolkit, which needs 3.12.

`python -m horncell.arc.toolkit` does so, and prints its path.
"""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from horncell.bridge.install import conda_install, installed_once
from horncell.errors import HorncellError, invalid

TOOLKIT = ["arc-agi==0.9.9", "arcengine==0.9.3"]
CONDA_PYTHON = ["python=3.12", "pip"]
BY_HAND = "install horncell with its `arc` extra under Python 3.12 or later"


def toolkit_python() -> Path:
    """This Python if it has the toolkit, otherwise one of our own, cached per user."""
    if find_spec("arc_agi"):
        return Path(sys.executable)
    return installed_once(TOOLKIT[0].replace("==", "-"), _install) / "bin" / "python"


def upstream_entry(games: Path) -> dict[str, Any]:
    """The entry of `mcpServers` that serves the games in a folder."""
    folder = games.expanduser().resolve()
    if not folder.is_dir():
        raise invalid(
            f"{folder} is not a folder. Name the one that holds the games, each with a metadata.json."
        )
    if "${" in str(folder):
        raise invalid(f"An upstream's entry would read a variable in {folder}. Rename the folder.")
    python, script = str(toolkit_python()), Path(__file__).with_name("upstream.py")
    isolation = "-P" if python == sys.executable else "-I"  # Another Python must not see this one's packages.
    return {"command": python, "args": [isolation, str(script), str(folder)], "protocol": "legacy"}


def _install(prefix: Path) -> None:
    print("Installing Python 3.12 and the ARC-AGI-3 toolkit (once).", file=sys.stderr)
    conda_install(CONDA_PYTHON, prefix, BY_HAND)
    pip = [str(prefix / "bin" / "python"), "-I", "-m", "pip", "install", "--no-compile", *TOOLKIT]
    done = subprocess.run(pip, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        message = f"Could not install the ARC-AGI-3 toolkit. Check the network, or {BY_HAND}.\n{done.stderr}"
        raise HorncellError("setup_failed", message)


if __name__ == "__main__":
    try:
        print(toolkit_python())
    except HorncellError as failure:
        sys.exit(failure.message)
