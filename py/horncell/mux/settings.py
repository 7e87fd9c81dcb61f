"""The limits on upstreams."""

from typing import Annotated

import msgspec

from horncell.config import Settings, section

Seconds = Annotated[float, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(gt=0)]


@section("upstreams")
class Limits(Settings, frozen=True):
    first_try_seconds: Seconds = 10  # How long start-up waits for upstreams.
    connect_seconds: Seconds = 120  # For one attempt, in which `npx` may download a server.
    call_seconds: Seconds = 3600
    list_seconds: Seconds = 5  # How long a merged list of prompts or resources waits for one upstream.
    idle_seconds: Seconds = 1800
    max_children: Count = 96
    max_sessions: Count = 1024  # Over HTTP.
    max_message_bytes: Count = 128 << 20
