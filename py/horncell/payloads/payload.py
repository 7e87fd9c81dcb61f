"""A result, in every form in which it can be read."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from msgspec import UNSET

from horncell.lazy import pl


@dataclass(eq=False, slots=True)
class Payload:
    rows: pl.DataFrame | None = None
    value: Any = UNSET  # A JSON value.
    text: str | None = None
    result: dict[str, Any] | None = None  # An upstream's MCP `CallToolResult`, as it came.
    partial: bool = False  # Known to be incomplete.
    extra: dict[str, Any] = field(default_factory=dict)  # Small fields sent beside the data or its shape.
