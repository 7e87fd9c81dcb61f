"""What a gateway is pointed at."""

import hashlib
from typing import Literal

import msgspec


class Sources(msgspec.Struct, frozen=True, kw_only=True):
    """The source options of a command, as absolute paths."""

    mcp: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    expose: Literal["five", "all"] = "five"
    folder: str = ""  # Where the command ran, if it has upstreams: their relative paths start here.

    @property
    def name(self) -> str:
        """The same for the same sources, across restarts."""
        return f"sources-{hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:10]}"
