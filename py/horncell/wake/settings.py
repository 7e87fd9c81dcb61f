"""`[wake]` in horncell.toml."""

from typing import Annotated

from msgspec import Meta

from horncell.config import Settings, section


@section("wake")
class WakeSettings(Settings, frozen=True):
    horizon_seconds: Annotated[float, Meta(gt=0)] = 7_200
    model_calls: Annotated[int, Meta(ge=1)] = 500  # In one play.
    agent_turns: Annotated[int, Meta(ge=1)] = 20  # Model calls of one subagent.
    plays: Annotated[int, Meta(ge=1)] = 4  # At once, in one process.
    replays: Annotated[int, Meta(ge=1)] = 200  # The newest that are kept.
