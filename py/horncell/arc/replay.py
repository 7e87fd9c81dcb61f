"""A play as one HTML file that needs nothing else."""

import base64
import zlib
from pathlib import Path
from typing import Any

import msgspec

from horncell.arc.player import Player

PAGE = Path(__file__).with_name("replay.html")


def write_replay(path: Path, player: Player, report: dict[str, Any], kept: int) -> None:
    """Write `path`, and leave only the newest `kept` replays in its folder. Their names sort by time."""
    grids = [player.first.grid, *(step.after.grid for step in player.steps)]
    data = report | {
        "steps": [[step.move, step.agent, step.record["effect"], step.after.levels] for step in player.steps],
        "frames": base64.b64encode(zlib.compress(b"".join(grid.tobytes() for grid in grids))).decode(),
    }
    text = msgspec.json.encode(data).decode().replace("<", "\\u003c")  # So no words can end the script.
    path.parent.mkdir(exist_ok=True)
    path.write_text(PAGE.read_text("utf-8").replace("{{PLAY}}", text), "utf-8")
    for old in sorted(path.parent.glob("wake_*.html"))[:-kept]:
        if old != path:
            old.unlink(missing_ok=True)
