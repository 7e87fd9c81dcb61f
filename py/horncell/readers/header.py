"""Which of a table's first rows holds the column names."""

import re
import unicodedata
from itertools import pairwise
from statistics import mode

from horncell.readers.grid import EXACT_POINT, Row, figure_columns, is_figure, is_label
from horncell.readers.settings import Reading

MAX_PREAMBLE = 40  # Rows above a header that is found without a setting.

_YEAR = re.compile(r"(?:19|20)\d\d")
_PERIOD = re.compile(r"\d{1,4}[-/:]\d{1,4}(?:[-/]\d{1,4})?|\d\d?\.\d\d?\.\d{4}")


def find_header(rows: list[Row], reading: Reading) -> tuple[Row, list[str]]:
    """The header among rows that are not blank, and a distinct name for each of its cells."""
    line = reading.settings.header
    if not rows:
        raise reading.refusal(None, "it is empty. Save or export it again.")
    if line == 0:
        header = Row(0, [""] * max(len(row.cells) for row in rows))
        return header, names_of(header.cells, [])
    if line is None:
        at = _search(rows)
        if _is_data(rows[at], rows[at + 1 : at + 21]):
            raise reading.refusal(
                rows[at].line,
                "this looks like data, not column names. Add a header, and check the separator.",
                f"header = {rows[at].line} (these are the names)",
                "header = 0 (there are none)",
            )
    elif (at := next((n for n, row in enumerate(rows) if row.line == line), -1)) < 0:
        raise reading.refusal(line, "`header` names it, but no row starts there.", "another header")
    above = rows[at - 1] if at else None
    groups = above.cells if above and above.line == rows[at].line - 1 and len(above.filled) > 1 else []
    return rows[at], names_of(rows[at].cells, groups)


def names_of(cells: list[str], groups: list[str]) -> list[str]:
    """An empty or repeated name borrows from the row of `groups` above it, or else gets a number."""
    groups = (groups + [""] * len(cells))[: len(cells)]
    spans = groups[:1]
    for group in groups[1:]:
        spans.append(group or spans[-1])
    repeats = len(set(filter(None, cells))) < len(list(filter(None, cells)))
    names: dict[str, None] = {}
    for number, (cell, group, span) in enumerate(zip(cells, groups, spans, strict=True), 1):
        name = f"{span} {cell}" if cell and repeats else cell or group
        name = unicodedata.normalize("NFC", " ".join(name.replace(EXACT_POINT, ".").split()))
        name = name or f"column_{number}"
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)


def _search(rows: list[Row]) -> int:
    """The last row that looks more like a header than every row above it."""
    counts = [len(row.filled) for row in rows]
    usual = mode(len(row.cells) for row in rows)
    at = 0
    if sum(count > 1 for count in counts) > 1:
        while counts[at] == 1 and not _names_a_series(rows[at], max(counts)):
            at += 1
    if at and sum(count > 1 for count in counts[at:]) * 2 <= len(counts) - at:
        return 0  # One column, in which a few values have a separator.

    for later in range(at + 1, min(len(rows), MAX_PREAMBLE)):
        row = rows[later]
        apart = row.line > rows[later - 1].line + 1
        rival = counts[later] > counts[at] or apart or _is_remark(rows[at])
        if not rival or counts[later] < max(counts[:later]) or not _all_names(row):
            continue
        heads = any(
            n < len(row.cells) and is_label(row.cells[n]) for n in figure_columns(rows[later + 1 :][:20])
        )
        for above in rows[at:later]:
            remark = _is_remark(above)
            if len(above.filled) == counts[later]:
                if not (heads and (remark or (apart and not figure_columns(rows[at + 1 : later])))):
                    break
            elif not (
                remark
                or heads
                or apart
                or len(above.filled) * 2 <= counts[later]
                or len(above.cells) + 1 < len(row.cells) == usual
            ):
                break
        else:
            at = later
    return at


def _is_remark(row: Row) -> bool:
    return row.filled[0].startswith("#") or row.filled[0].endswith(":")


def _names_a_series(row: Row, columns: int) -> bool:
    """Like `,amount`, which is how one column is saved with its index."""
    return columns == 2 and len(row.cells) == 2 and not row.cells[0]


def _all_names(row: Row) -> bool:
    others = [cell for cell in row.filled if not is_label(cell)]
    return not others or (len(others) > 1 and _is_series(others))


def _is_series(cells: list[str]) -> bool:
    """Years, periods or consecutive numbers, as a cross-tabulation has for names."""
    if len(set(cells)) < len(cells):
        return False
    if all(_YEAR.fullmatch(cell) or _PERIOD.fullmatch(cell) for cell in cells):
        return True
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) > 2 and all(b == a + 1 for a, b in pairwise(numbers))


def _is_data(row: Row, below: list[Row]) -> bool:
    figures = {n: cell for n, cell in enumerate(row.cells) if is_figure(cell)}
    if not figures or any(n < len(row.cells) and is_label(row.cells[n]) for n in figure_columns(below)):
        return False
    if list(figures.values()) == [str(n) for n in range(len(figures))] and len(figures) == len(row.filled):
        return False  # What pandas writes for columns without names.
    under = [other.cells[n] for other in below for n in figures if n < len(other.cells) and other.cells[n]]
    alike = sum(bool(_YEAR.fullmatch(cell) or _PERIOD.fullmatch(cell)) for cell in under)
    return not _is_series(list(figures.values())) or alike * 2 > len(under)
