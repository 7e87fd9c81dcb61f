"""Identifiers, which sort by time and cannot be guessed, and times."""

import secrets
import time


def new_id(prefix: str) -> str:
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{secrets.token_hex(6)}"


def moment(stamp: float) -> str:
    """A time as replies and certificates spell it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(stamp))
