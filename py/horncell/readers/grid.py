"""Cells of text, as a CSV file or a worksheet has them, and what a cell looks like at a glance."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from horncell.lazy import pl

EXACT_POINT = "\ufdd0"  # A noncharacter, for the point of a number that a worksheet stores as a number.
SAMPLE_ROWS = 100
PADDING = " \t\r\n\0\x1a\xa0\u2007\u202f\u3000\u200b\ufeff"
MISSING = frozenset(
    {"NA", "N/A", "n/a", "N/a", "na", "n.a.", "N.A.", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT"}
    | {"NULL", "null", "Null", "None", "none", "nil", "\\N", "-", "--", "–", "—", ".", "?"}
)
_FIGURE = re.compile(
    rf"[-+−($€£¥₹ ]{{0,4}}[.,]?\d[\d.,:/'\s{EXACT_POINT}-]{{0,40}}"
    rf"(?:[eET][-+\d:.]{{1,24}}Z?)?[-)%$€£¥₹\s]{{0,4}}"
)


class Row(NamedTuple):
    """One of a table's first rows."""

    line: int
    cells: list[str]  # Trimmed, and as many as the line has fields.

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(eq=False)
class Grid:
    cells: pl.DataFrame  # All text, in columns named by their places. An empty cell is null once `trimmed`.
    lines: pl.Series  # Where each row starts, from 1.
    widths: pl.Series  # How many fields each row has.

    @cached_property
    def distinct(self) -> pl.DataFrame:
        """One row: for each column, a list of its different cells in the order of the file."""
        return self.cells.select(pl.all().unique(maintain_order=True).drop_nulls().implode())

    def having(self, pattern: str) -> list[str]:
        """The columns in which a cell has a match."""
        found = self.distinct.select(pl.all().explode().str.contains(pattern).any())
        return [column.name for column in found if column[0]]

    def where(self, keep: pl.Series) -> Grid:
        if keep.all():
            return self
        return Grid(self.cells.filter(keep), self.lines.filter(keep), self.widths.filter(keep))

    def below(self, line: int) -> Grid:
        start = int((self.lines <= line).sum())
        return Grid(self.cells.slice(start), self.lines.slice(start), self.widths.slice(start))

    def trimmed(self) -> Grid:
        """Without the padding of its cells, and without the rows that have nothing else."""
        if not (padded := self.having(f"^[{PADDING}]|[{PADDING}]$|^$")):
            return self.filled()
        bare = pl.col(padded).str.strip_chars(PADDING)
        return Grid(self.cells.with_columns(pl.when(bare != "").then(bare)), self.lines, self.widths).filled()

    def filled(self) -> Grid:
        """Without the rows that are all null."""
        if not self.cells.width or not all(column.has_nulls() for column in self.cells):
            return self
        return self.where(self.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series())

    def filled_rows(self) -> Iterator[Row]:
        starts = range(0, self.cells.height, SAMPLE_ROWS)
        return (row for start in starts for row in self.rows(start) if any(row.cells))

    def rows(self, start: int = 0, count: int = SAMPLE_ROWS) -> list[Row]:
        parts = (self.lines.slice(start, count), self.widths.slice(start, count))
        return [
            Row(line, [(cell or "").strip(PADDING) for cell in cells[:width]])
            for line, width, cells in zip(*parts, self.cells.slice(start, count).rows(), strict=True)
        ]


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a time."""
    return bool(_FIGURE.fullmatch(cell))


def is_label(cell: str) -> bool:
    return bool(cell) and cell not in MISSING and not is_figure(cell)


def figure_columns(rows: list[Row]) -> set[int]:
    """The columns in which figures outnumber labels."""
    balance: dict[int, int] = {}
    for row in rows:
        for column, cell in enumerate(row.cells):
            if cell and cell not in MISSING:
                balance[column] = balance.get(column, 0) + (1 if is_figure(cell) else -1)
    return {column for column, lead in balance.items() if lead > 0}
