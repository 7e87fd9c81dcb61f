"""How one table is to be read, and what the reader has to say about it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec

from horncell.config import Settings, section
from horncell.errors import HorncellError, exceeded

MAX_BYTES = 512 << 20  # Of a text file or a worksheet, unpacked.
MAX_CELLS = 100_000_000
MAX_NOTES = 20


@section("tables", named=True)
class TableSettings(Settings, frozen=True):
    """`[tables.NAME]`, over `[tables."*"]`. What is not set is worked out from the file."""

    encoding: str | None = None
    separator: Annotated[str, msgspec.Meta(pattern=r"^[\t !#-~]$")] | None = None
    quotes: bool | None = None
    header: Annotated[int, msgspec.Meta(ge=0)] | None = None  # The line with the names; 0 for none.
    last_line: Annotated[int, msgspec.Meta(ge=1)] | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    totals: Literal["skip", "keep"] | None = None
    missing: tuple[str, ...] | None = None
    text: tuple[str, ...] | None = None

    def under(self, other: msgspec.Struct | None) -> "TableSettings":
        """These settings, with whatever `other` sets in their place."""
        given = msgspec.structs.asdict(other) if other else {}
        return msgspec.structs.replace(self, **{k: v for k, v in given.items() if v is not None})


class UnreadableError(HorncellError):
    """It may quote the data, so a caller gets it through `Redactor.without_cells`."""

    def __init__(self, message: str) -> None:
        super().__init__("unreadable_table", message)
        self.cells: list[dict[str, str]] = []  # Those that it quotes, each by the name of its column.


@dataclass(slots=True)
class Reading:
    """One attempt to read one table.

    Notes are not redacted, so they name lines and columns and never quote the data.
    """

    table: str = ""  # The name under `[tables]`; none for text from an upstream.
    source: str = "The text"
    settings: TableSettings = field(default_factory=TableSettings)
    line: str = "line"  # What the user's program calls one.
    separator: str = ""  # Once found; none in a worksheet.
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(text)

    def told(self) -> dict[str, list[str]]:
        """The notes, for `Payload.extra`."""
        more = [f"And {len(self.notes) - MAX_NOTES:,} more notes."] * (len(self.notes) > MAX_NOTES)
        return {"notes": self.notes[:MAX_NOTES] + more} if self.notes else {}

    def lines(self, numbers: Sequence[int]) -> str:
        """For example "line 4" or "lines 4, 9, 11 and 20 more"."""
        more = f" and {len(numbers) - 3:,} more" * (len(numbers) > 3)
        return f"{self.line}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:3]))}{more}"

    def refusal(self, line: int | None, cause: str, *fixes: str) -> UnreadableError:
        """The error for what cannot be read in only one way. Each fix is a setting, as TOML."""
        message = f"{self.source}{f', {self.line} {line}' if line else ''}: {cause}"
        if fixes and self.table:
            name = self.table if self.table.isascii() else f'"{self.table}"'
            message += f" Set {' or '.join(fixes)} under [tables.{name}] in horncell.toml"
            key = fixes[0].partition(" ")[0]
            message += f", or pass `{key}` to this tool." if key in ("decimal", "dates", "totals") else "."
        return UnreadableError(message)

    def check_cells(self, rows: int, columns: int, most: int = MAX_CELLS) -> None:
        if rows * columns > most:
            raise exceeded(
                "table_cells",
                f"{self.source} spans {rows:,} rows of {columns:,} columns, over the {most:,} cells allowed. "
                "Split it, or remove stray cells far from the data.",
            )

    def check_bytes(self, size: int) -> None:
        if size > MAX_BYTES:
            raise exceeded(
                "table_bytes",
                f"{self.source} holds over {MAX_BYTES >> 20} MB. Split it, or save it as Parquet.",
            )


def quoted(value: str) -> str:
    """A number, date or label for a message, with what could be an account number masked."""
    return repr(re.sub(r"\d(?:[ -]?\d){8,}", "…", value[:60]))


def named(columns: Sequence[str]) -> str:
    """For example "'a', 'b'"."""
    more = f" and {len(columns) - 8:,} more" * (len(columns) > 8)
    return ", ".join(repr(name[:60]) for name in columns[:8]) + more
