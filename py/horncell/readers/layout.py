"""A grid as a table: the data, without the titles, blank rows, units, totals and footnotes around it."""

from __future__ import annotations

import re
from itertools import islice

from horncell.errors import did_you_mean
from horncell.lazy import pl
from horncell.readers.columns import typed
from horncell.readers.grid import MISSING, SAMPLE_ROWS, Grid, Row, figure_columns, is_figure, is_label
from horncell.readers.header import find_header, names_of
from horncell.readers.numbers import UNIT
from horncell.readers.settings import Reading, named
from horncell.readers.totals import TOTAL, without_totals

MAX_FOOTNOTES = 30
MAX_GAPS = 200  # Blank rows after which a second table is looked for.

_UNITS = re.compile(rf"{UNIT}|[(\[].{{1,16}}[)\]]|[-=:]{{3,}}")
_FOOTNOTE = re.compile(
    r"[*†‡©]|# |\(?\d+ (?:rows?|records?)\b|(?:sources?|notes?|quelle|stand|hinweis)\s?:"
    r"|(?:generated|exported|printed|downloaded)(?::| (?:on|by|at|from)\b)|end of (?:report|file)",
    re.IGNORECASE,
)


def table_of(grid: Grid, reading: Reading) -> pl.DataFrame:
    settings = reading.settings
    if settings.last_line:
        grid = grid.where(grid.lines <= settings.last_line)
    first = list(islice(grid.filled().filled_rows(), SAMPLE_ROWS + (settings.header or 0)))
    header, names = find_header(first, reading)
    if above := [row.line for row in first if row.line < header.line]:
        reading.note(f"The column names are on {reading.line} {header.line}; skipped {reading.lines(above)}.")
    body = grid.below(header.line)
    grid, blank = body.trimmed(), body.lines.clear()
    if body.lines.len() > grid.lines.len():
        blank = body.lines.filter(~body.lines.is_in(grid.lines.implode()))
    grid = _without_repeats(grid, header, reading)
    if len(header.cells) > 1 and grid.widths.min() == 1:
        grid = _skip(
            grid, (grid.widths == 1) & grid.cells["0"].str.contains("^#(?: |#|$)"), "comments", reading
        )
    figures = figure_columns(grid.rows(1)) if grid.cells.height > 1 else set()
    grid = _without_units(grid, header, figures, reading)
    grid = _without_footnotes(grid, header, figures, blank, reading)
    if grid.lines.len() and (inner := blank.filter(blank < grid.lines[-1])).len():
        reading.note(f"Skipped blank {reading.lines(inner.to_list())}.")
        _check_one_table(grid, inner, reading)
    _check_widths(grid, header, reading)
    grid, names = _used_columns(grid, header, names, reading)
    grid = without_totals(grid, names, reading)
    short = grid.lines.filter(grid.widths < max((n for n, c in enumerate(header.cells, 1) if c), default=0))
    if short.len():
        reading.note(
            f"Fewer fields than the header on {reading.lines(short.to_list())}: the last columns are null "
            "there. Check that no field is missing further left, and that the file is not cut short."
        )
    return typed(grid, names, reading)


def _skip(grid: Grid, rows: pl.Series, what: str, reading: Reading) -> Grid:
    if rows.any():
        reading.note(f"Skipped {what} on {reading.lines(grid.lines.filter(rows).to_list())}.")
    return grid.where(~rows)


def _without_repeats(grid: Grid, header: Row, reading: Reading) -> Grid:
    """Exports that were joined end to end repeat their header."""
    names = [(str(n), cell) for n, cell in enumerate(header.cells) if cell]
    if len(names) < 2 or not (grid.cells[names[0][0]] == names[0][1]).any():
        return grid
    same = grid.cells.select(pl.all_horizontal(pl.col(n).eq_missing(cell) for n, cell in names))
    return _skip(grid, same.to_series(), "the repeated header", reading)


def _without_units(grid: Grid, header: Row, figures: set[int], reading: Reading) -> Grid:
    for row in grid.rows(0, 1):
        over = [n for n, cell in enumerate(row.cells) if cell]
        units = [n for n in over if row.cells[n] not in MISSING]  # A dash stands for no unit.
        if all(_UNITS.fullmatch(row.cells[n]) for n in units) and figures.intersection(units):
            return _skip(grid, grid.lines == row.line, "the row of units", reading)
        heads = {row.cells[n] for n in figures.intersection(over)}
        if reading.settings.header is None and len(heads) > 1 and all(map(is_label, row.filled)):
            cause = "this looks like a second row of column names."
            raise reading.refusal(row.line, cause, f"header = {row.line}", f"header = {header.line}")
    return grid


def _without_footnotes(
    grid: Grid, header: Row, figures: set[int], blank: pl.Series, reading: Reading
) -> Grid:
    """A last row with one cell could be a record too, so it goes only on some further sign."""
    if len(header.filled) < 2 or reading.settings.last_line:
        return grid
    first = next(n for n, cell in enumerate(header.cells) if cell)
    rows = grid.rows(max(grid.cells.height - MAX_FOOTNOTES, 0))
    start = None
    for at in reversed(range(1, len(rows))):
        row, before = rows[at], rows[at - 1]
        text = row.filled[0]
        marked = bool(_FOOTNOTE.match(text))
        if not any(row.cells[: first + 1]) or is_figure(text):
            break
        if len(row.filled) > 1 and not (marked and len(row.cells) < len(header.cells)):
            break  # Only a note that its own commas have split has several cells.
        words = len(text.split())
        closed = row.line - 1 in blank or any(re.fullmatch(TOTAL, cell) for cell in before.filled)
        if (
            marked
            or (words > 1 and first in figures)
            or (words > 2 and closed)
            or (words > 4 and len(row.cells) == 1)
        ):
            start = row.line
    return _skip(grid, grid.lines >= start, "footnotes", reading) if start else grid


def _check_one_table(grid: Grid, blank: pl.Series, reading: Reading) -> None:
    """Refuse where a blank row is followed by what looks like another header."""
    if reading.settings.last_line:
        return
    figures = figure_columns(grid.where(grid.lines < blank[0]).rows())
    for at in grid.lines.search_sorted(blank).unique(maintain_order=True).head(MAX_GAPS):
        rows = grid.rows(at, 3)
        row = next((row for row in rows if len(row.filled) > 1), None)
        if (
            row
            and all(map(is_label, row.filled))
            and any(row.cells[n] for n in figures if n < len(row.cells))
        ):
            raise reading.refusal(
                row.line,
                "a second table seems to start here. Give it a file or sheet of its own.",
                f"last_line = {grid.lines[at - 1]}",
                f"header = {row.line}",
            )


def _check_widths(grid: Grid, header: Row, reading: Reading) -> None:
    """Refuse a row with more fields than the header, unless most rows end in spare separators."""
    width = len(header.cells)
    long = grid.widths > width
    if not long.any():
        return
    spilled = grid.cells.select(pl.any_horizontal(pl.nth(range(width, grid.cells.width)).is_not_null()))
    if (usual := grid.widths.mode().min()) is not None:
        long = spilled.to_series() | (long & (grid.widths != usual))
    if long.any():
        at = long.arg_true()[0]
        raise reading.refusal(
            grid.lines[at],
            f"it has {grid.widths[at]} fields, but the header has {width}. Put double quotes around a value "
            f"that contains {reading.separator!r}.",
            "another separator",
            f"another header than {header.line}",
        )


def _used_columns(grid: Grid, header: Row, names: list[str], reading: Reading) -> tuple[Grid, list[str]]:
    """Named columns, and those without a name that hold something."""
    columns = grid.cells.get_columns()
    kept = [n for n, cell in enumerate(header.cells) if cell or columns[n].null_count() < grid.cells.height]
    written = [names_of([cell], [])[0] if cell else "" for cell in header.cells]
    if header.line and (made := [names[n] for n in kept if names[n] != written[n]]):
        reading.note(f"Columns with an empty or repeated name are called {named(made)}.")
    for name in set(reading.settings.text or ()).difference(names):
        reading.note(f"The setting `text` names {name!r}, which is no column.{did_you_mean(name, names)}")
    if len(kept) < grid.cells.width:
        grid = Grid(grid.cells[:, kept], grid.lines, grid.widths)
    return grid, [names[n] for n in kept]
