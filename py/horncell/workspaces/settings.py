"""`[workspaces]` in horncell.toml."""

from typing import Annotated

from msgspec import Meta

from horncell.config import Settings, section


@section("workspaces")
class WorkspaceSettings(Settings, frozen=True):
    retention_days: Annotated[float, Meta(gt=0)] = 30
    readings_per_second: Annotated[float, Meta(gt=0)] = 20  # Of whole goals, by the embedding model.
