"""Warnings about values that are read as they stand, but may not be what was meant."""

from __future__ import annotations

import re

from horncell.lazy import pl
from horncell.readers.settings import Reading, named

MAX_LABELS = 1000  # A column with more distinct values is not one that rows are grouped by.
SAMPLE = 4 * MAX_LABELS

_SERIAL_DATES = 20_000, 60_000  # 1954 to 2064.
_OFFSET = r"^[0-9-]{10}[T ][0-9:.]+(Z|[-+][0-9:]+)$"
_LOOKS = {
    r"^-?(?:0|[1-9][0-9]{0,10})(?:\.[0-9]+)?$": "Numbers are stored as text, and so sort as text,",
    r"^[0-9]{1,2}[-/. ]\w{1,9}[-/. ][0-9]{4}\b": "Dates are not ISO 8601, and so sort as text,",
}


def warn_of_lookalikes(frame: pl.DataFrame, reading: Reading) -> None:
    warnings: dict[str, list[str]] = {}
    for column in frame:
        if warning := _warning(column.name, column.alias("")):
            warnings.setdefault(warning, []).append(column.name)
    for warning, names in warnings.items():
        reading.note(f"{warning} in {named(names)}.")


def _warning(name: str, column: pl.Series) -> str | None:
    if column.dtype.is_numeric() and re.search(r"(?i:date|datum)(?![a-z])|_at$", name):
        if column.count() and column.is_between(*_SERIAL_DATES).all():
            return "Numbers look like a spreadsheet's serial dates (format them as dates and save it again)"
    elif column.dtype == pl.String and (sample := column.head(SAMPLE).drop_nulls().unique()).len():
        for pattern, warning in _LOOKS.items():
            if sample.str.contains(pattern).all():
                return warning
        if sample.str.extract(_OFFSET).drop_nulls().n_unique() > 1:
            return "Times have different UTC offsets, so their order as text is not their order in time,"
        if sample.len() <= MAX_LABELS:
            labels = column.unique().drop_nulls()
            folded = (
                labels.str.normalize("NFKC").str.to_lowercase().str.strip_chars().str.strip_chars_end(".")
            )
            if folded.n_unique() < labels.len():
                return (
                    "Values that differ only in case, spacing or a final period are kept apart "
                    "(grouping by lower(COLUMN) merges the cases)"
                )
    return None
