"""The `[cells]` section of horncell.toml."""

from typing import Annotated

from msgspec import Meta

from horncell.config import Settings, section
from horncell.errors import exceeded

Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]


@section("cells")
class CellSettings(Settings, frozen=True):
    memory_mb: Annotated[int, Meta(ge=128)] = 4096  # The host's cap. Idle cells may fill half of it.
    idle_seconds: Seconds = 600  # An unused cell, or cursor, is dropped from the host after this.
    time_limit: Seconds = 5  # For a proof whose query names none, and for the constraints of a write.
    longest_time_limit: Seconds = 60
    clauses: Positive = 5_000_000  # In one cell.
    characters: Positive = 500_000_000

    def seconds_for(self, time_limit: float | None) -> float:
        if time_limit is not None and time_limit > self.longest_time_limit:
            raise exceeded(
                "longest_time_limit", f"`time_limit` is at most {self.longest_time_limit:g} seconds."
            )
        return time_limit or self.time_limit
