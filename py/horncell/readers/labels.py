"""Warnings about values that are read as they stand, but may not be what was meant."""

from __future__ import annotations

import re

from horncell.lazy import pl
from horncell.readers.settings import Reading

MAX_LABELS = 1000  # A column with more distinct values is not one that rows are grouped by.
_SERIAL_DATES = 20_000, 60_000  # 1954 to 2064.


def warn_of_lookalikes(frame: pl.DataFrame, reading: Reading) -> None:
    for column in frame.get_columns():
        if column.dtype == pl.String and column.head(4 * MAX_LABELS).n_unique() <= MAX_LABELS:
            labels = column.unique().drop_nulls()
            folded = (
                labels.str.normalize("NFKC").str.to_lowercase().str.strip_chars().str.strip_chars_end(".")
            )
            if folded.n_unique() < labels.len():
                reading.note(
                    f"{column.name[:60]!r} has values that differ only in case, spacing, character form or a "
                    "final period. They count as different: group by the column to see them."
                )
        elif column.dtype.is_numeric() and re.search(r"(?i:date|datum)(?![a-z])|_at$", column.name):
            if column.count() and column.is_between(*_SERIAL_DATES).all():
                reading.note(
                    f"{column.name[:60]!r} is read as numbers, but they look like a spreadsheet's serial dates. "
                    "Format the cells as dates and save the file again."
                )
