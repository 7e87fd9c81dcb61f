"""`[sleep]` in horncell.toml."""

from typing import Annotated

from msgspec import Meta

from horncell.config import Settings, section


@section("sleep")
class SleepSettings(Settings, frozen=True):
    every_minutes: Annotated[float, Meta(ge=0)] = 60  # 0 is never.
    model: bool = False  # Whether a model mines and judges, where a call does not say.
    turns: Annotated[int, Meta(ge=1, le=20_000)] = 2_000  # The newest that are mined.
    verdict_seconds: Annotated[float, Meta(gt=0, le=600)] = 120
    horizon_seconds: Annotated[float, Meta(gt=0)] = 1_800
