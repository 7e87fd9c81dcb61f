"""Identifiers, which sort by time and are no secrets, and times."""

import random
import time

_chance = random.Random()


def new_id(prefix: str) -> str:
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{_chance.getrandbits(48):012x}"


def moment(stamp: float) -> str:
    """A time as replies and certificates spell it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(stamp))
