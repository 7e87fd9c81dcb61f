"""Rows that add up other rows. A label alone never removes a row: its numbers must add up too."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

from horncell.lazy import np, pl
from horncell.readers.columns import as_numbers
from horncell.readers.grid import MISSING, Grid, is_label
from horncell.readers.settings import Reading, quoted

_WORD = (
    r"(?:grand |sub[- ]?)?totals?|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|total général|sous-total"
    r"|total general|totale|totaal|totalt|summa|suma|razem|итого|всего|合計|合计|总计|小計|합계"
)
TOTAL = rf"(?i)[* ]*(?:{_WORD}|average|mean|overall)(?: \(.{{1,30}}\))?[:*. ]*"
_PHRASE = (
    rf"(?i)(?:{_WORD})[: ] ?(.{{1,60}})|(.{{1,60}}) (?:{_WORD}):?|all"  # "East total", or "Total Energies".
)
_HINT = (
    r"(?i)tota|sum|gesamt|razem|average|mean|all|того|сего|計|计|합계"  # In every label, and quick to test.
)
_FIXES = 'totals = "skip"', 'totals = "keep"'


@dataclass(slots=True)
class _Candidate:
    row: int
    label: str  # Empty for a last row with numbers alone.
    sure: bool  # The label can hardly be anything but a total's.
    described: bool  # It has other text, as a record would.
    adds_up: bool = False


def without_totals(grid: Grid, names: list[str], reading: Reading) -> Grid:
    choice = reading.settings.totals
    if choice == "keep" or grid.cells.height < 2 or grid.cells.width < 2:
        return grid
    labels = _labels(grid)
    last = grid.cells.height - 1
    ending = grid.cells.row(last)
    if last > 1 and None in ending and not any(is_label(cell or "") for cell in ending):
        labels[last] = ""
    if not labels:
        return grid
    numbers = as_numbers(grid, names, replace(reading, notes=[]))
    first = grid.cells.to_series()
    if len(numbers) > 1 and first.name in numbers and (numbers[first.name].diff().drop_nulls() == 1).all():
        del numbers[first.name]  # A running number or year describes a row, as text does.
    texts = grid.cells.drop(numbers)
    if not numbers or not (texts.width or any(labels.values())):
        return grid
    candidates = _candidates(labels, texts)
    for column in numbers.values():
        _check_sums(candidates, column.to_numpy())
    sure = [candidate for candidate in candidates if candidate.sure]
    habit = sum(candidate.adds_up for candidate in sure) * 2 > len(sure)
    skipped, kept = [], []
    for found in candidates:
        line = grid.lines[found.row]
        if not found.label:
            doubt, skip = False, found.adds_up and not found.described
        elif found.adds_up:
            skip = not found.described and (found.sure or texts.width > 1)
            doubt = not skip and (habit if found.sure else not found.described)
        else:
            skip = False
            doubt = found.sure and not found.described and _stands_out(found.row, numbers, texts)
        if doubt and choice is None:
            cause = "its numbers are the sums of other rows, but it also looks like a record"
            cause = cause if found.adds_up else "its numbers do not confirm it"
            raise reading.refusal(line, f"is {quoted(found.label)} a totals row? Here {cause}.", *_FIXES)
        if skip or doubt or (choice == "skip" and found.sure):
            skipped.append(line)
        elif found.sure or (found.adds_up and found.label):
            kept.append(line)
    if kept:
        reading.note(f"Kept as data, though labelled like a total: {reading.lines(kept)}.")
    if skipped:
        reading.note(f'Skipped the totals on {reading.lines(skipped)}; totals = "keep" keeps them.')
    return grid.where(~grid.lines.is_in(skipped))


def _labels(grid: Grid) -> dict[int, str]:
    """The first cell of each row that reads like a total's label."""
    labels: dict[int, str] = {}
    for column in map(grid.cells.get_column, grid.having(_HINT)):
        rows = column.str.contains(f"^(?:{TOTAL}|{_PHRASE})$").arg_true()
        labels = dict(zip(rows, column.gather(rows), strict=True)) | labels
    return dict(sorted(labels.items()))


def _candidates(labels: dict[int, str], texts: pl.DataFrame) -> list[_Candidate]:
    rows = list(labels)
    own = texts[rows].rows() if texts.width else [()] * len(rows)
    before = texts[[max(row - 1, 0) for row in rows]].rows() if texts.width else own
    found = []
    for (row, label), cells, above in zip(labels.items(), own, before, strict=True):
        phrase = re.fullmatch(_PHRASE, label)
        group = phrase and (phrase[1] or phrase[2])
        sure = bool(re.fullmatch(TOTAL, label) or (group and row and group in above))
        others = [n for n, cell in enumerate(cells) if cell and cell != label and cell not in MISSING]
        if label.lower().startswith("sub"):  # A subtotal may repeat the name of its group.
            others = [n for n in others if cells[n] != above[n]]
        found.append(_Candidate(row, label, sure, bool(others)))
    return [candidate for candidate in found if candidate.sure or not candidate.described]


def _check_sums(candidates: list[_Candidate], column: Any) -> None:
    """Mark the candidates that hold the sum of the rows since the last one, of all above, or of all."""
    records = column.copy()
    records[[candidate.row for candidate in candidates]] = np.nan
    present = np.isfinite(records)
    sums = np.concatenate(([0], np.cumsum(np.where(present, records, 0)))).tolist()
    counts = np.concatenate(([0], np.cumsum(present))).tolist()
    whole = bool((records[present] % 1 == 0).all())
    since = 0
    for found in candidates:
        value = float(column[found.row])
        for start, end in ((since, found.row), (0, found.row), (0, len(column))):
            total, count = sums[end] - sums[start], counts[end] - counts[start]
            slack = 0 if whole else min(0.005 * (count + 1), abs(total) * 1e-3)  # Rounded for display.
            if count and found.label.lower().startswith(("average", "mean")):
                total, slack = total / count, 0.051
            if count >= (1 if found.sure and not found.described else 2) and value:
                found.adds_up |= abs(value - total) <= slack + abs(total) * 1e-12
        since = found.row + 1


def _stands_out(row: int, numbers: dict[str, pl.Series], texts: pl.DataFrame) -> bool:
    """Whether a row lacks the text that records have, or ends the table with its largest number."""
    if sum(column.null_count() * 2 < column.len() for column in texts.get_columns()) > 1:
        return True
    return any(row == column.len() - 1 and column.arg_max() == row for column in numbers.values())
