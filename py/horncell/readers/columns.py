"""Columns of text as numbers, booleans, dates or text. Each distinct cell is looked at once."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from horncell.lazy import pl
from horncell.readers.dates import LAST_SHORT_YEAR, Dates, find_dates
from horncell.readers.grid import EXACT_POINT, MISSING, Grid
from horncell.readers.numbers import Numbers, find_numbers
from horncell.readers.records import column_of, values_of
from horncell.readers.settings import Reading, UnreadableError, named, quoted

_NEVER_A_WORD = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "\\N"}
_ANSWERS = {"yes": "Yes", "y": "Yes", "no": "No", "n": "No"}
_DECIMAL_FIXES = 'decimal = "."', 'decimal = ","'
_DATE_FIXES = 'dates = "dmy"', 'dates = "mdy"'


@dataclass(slots=True)
class _Column:
    name: str
    cells: pl.Series
    distinct: pl.Series  # Without nulls and `gaps`, in the order of the file.
    gaps: list[str]  # The spellings of "no value" that occur.
    found: Numbers | Dates | None = None

    def spread(self, values: pl.Series) -> pl.Series:
        """The whole column, from a value for each distinct cell."""
        if self.distinct.len() == self.cells.len():
            return values
        if values.dtype in (pl.Int64, pl.Float64, pl.String):  # A cast is quicker, where it gives the same.
            cast = partial(pl.Series.cast, dtype=values.dtype, strict=False)
            if cast(self.distinct).equals(values) and not cast(pl.Series(self.gaps, dtype=pl.String)).count():
                return cast(self.cells)
        return values.gather(self.cells.cast(pl.Enum(self.distinct), strict=False).to_physical())

    def mostly(self, read: pl.Series) -> bool:
        """Whether at least half of the rows that have a value have one in `read`."""
        if not read.null_count():
            return True
        return self.spread(read).count() * 2 >= self.spread(self.distinct).count()


def typed(grid: Grid, names: list[str], reading: Reading) -> pl.DataFrame:
    table = _Table(grid, names, reading)
    read = [table.convert(column) for column in table.columns]
    gaps = {
        gap
        for column, done in zip(table.columns, read, strict=True)
        if done is not None
        for gap in column.gaps
    }
    frame = {
        column.name: table.text(column, gaps) if done is None else done
        for column, done in zip(table.columns, read, strict=True)
    }
    for change, changed in table.changes.items():
        reading.note(f"{change} in {named(changed)}.")
    return pl.DataFrame(frame)


def as_numbers(grid: Grid, names: list[str], reading: Reading) -> dict[str, pl.Series]:
    """The grid's columns that are mostly numbers, as floats, with null for any other cell."""
    table = _Table(grid, names, reading)
    numbers = {}
    for column in table.columns:
        if isinstance(column.found, Numbers):
            values = column.found.values(table.mark(column, column.found))
            values = values.cast(pl.String) if values.dtype == pl.Binary else values
            numbers[column.cells.name] = column.spread(values.cast(pl.Float64))
    return numbers


def _answers(distinct: pl.Series) -> dict[str, str]:
    """One spelling for each cell, if all are yes or no and one of the two has several."""
    cells = distinct.head(20).to_list()
    answers = {cell: _ANSWERS[cell.lower()] for cell in cells if cell.lower() in _ANSWERS}
    return answers if len(distinct) == len(answers) > len(set(answers.values())) else {}


class _Table:
    """All the columns, since one can settle what another leaves in doubt."""

    def __init__(self, grid: Grid, names: list[str], reading: Reading) -> None:
        self.lines = grid.lines
        self.reading = reading
        self.changes: dict[str, list[str]] = {}
        self.columns = list(map(self._survey, names, grid.cells, (cells[0] for cells in grid.distinct)))
        found = [column.found for column in self.columns]
        self.marks = {mark for each in found if isinstance(each, Numbers) for mark in each.marks}
        self.orders = {order for each in found if isinstance(each, Dates) for order in each.orders}

    def _survey(self, name: str, cells: pl.Series, distinct: pl.Series) -> _Column:
        settings = self.reading.settings
        is_gap = distinct.is_in(list(MISSING if settings.missing is None else settings.missing))
        column = _Column(name, cells, distinct, [])
        if is_gap.any():
            column = _Column(name, cells, distinct.filter(~is_gap), distinct.filter(is_gap).to_list())
        if column.distinct.len() and column.name not in (settings.text or ()):
            numbers = find_numbers(name, column.distinct)
            if numbers and column.mostly(numbers.digits):
                column.found = numbers
            elif (dates := find_dates(column.distinct)) and any(map(column.mostly, dates.read.values())):
                column.found = dates
        return column

    def convert(self, column: _Column) -> pl.Series | None:
        """None for a column of text."""
        found, distinct = column.found, column.distinct
        if isinstance(found, Numbers):
            mark = self.mark(column, found)
            values, kind = found.values(mark), "numbers"
            if mark == "," and (found.marks or found.doubt is not None):
                self._changed(column, "Read a comma as the decimal mark and a point as a thousands separator")
            elif found.negative is not None and found.digits.str.contains("[,' ]").any():
                self._changed(column, "Removed thousands separators")
            if found.unit:
                self._changed(column, f"Removed {found.unit!r} and kept the number as written")
            if found.negative is not None and (found.negative & distinct.str.contains(r"\(|-$")).any():
                self._changed(column, "Read parentheses or a trailing minus as negative")
        elif isinstance(found, Dates):
            order = self._order(column, found)
            values, kind = found.read[order], "dates"
            if (values != distinct).any():
                self._changed(column, "Rewrote dates as ISO 8601")
            if found.orders or found.doubt is not None:
                self._changed(column, f"Read the {'day' if order == 'dmy' else 'month'} first")
            if found.short_years:
                self._changed(column, f"Read two-digit years as {LAST_SHORT_YEAR - 99} to {LAST_SHORT_YEAR}")
        elif 0 < distinct.len() <= 8 and {cell.lower() for cell in distinct} <= {"true", "false"}:
            if column.name in (self.reading.settings.text or ()):
                return None
            values, kind = distinct.str.to_lowercase() == "true", "booleans"
        else:
            return None
        self._nulled(column, column.gaps)
        return column.spread(self._with_strays(column, values, kind) if values.null_count() else values)

    def text(self, column: _Column, gaps: set[str]) -> pl.Series:
        """NA is a gap in text only where the file's other columns use it so, and not among codes like EU."""
        cells, distinct, settings = column.cells, column.distinct, self.reading.settings
        if not cells.count():
            return cells.cast(pl.Null)
        nulled = column.gaps
        if nulled and settings.missing is None:
            nulled = [gap for gap in nulled if gap in gaps & _NEVER_A_WORD]
            if "NA" in nulled and distinct.len() and distinct.str.contains("^[A-Z]{2,5}$").all():
                nulled.remove("NA")
            for gap in sorted(_NEVER_A_WORD.intersection(column.gaps).difference(nulled)):
                self._changed(column, f"Kept {gap!r} as text (the setting `missing` makes it null)")
        if nulled:
            self._nulled(column, nulled)
            cells = cells.replace(nulled, None)
        if column.name not in (settings.text or ()) and (answers := _answers(distinct)):
            self._changed(column, "Rewrote the spellings of yes and no as 'Yes' and 'No'")
            return cells.replace(answers)
        if distinct.str.contains(r"[^\x00-\x7f]").any():
            cells = cells.str.replace(EXACT_POINT, ".", literal=True)
            tidy = cells.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
            if column.name not in (settings.text or ()) and (tidy != cells).any():
                self._changed(column, "Composed separate accents, or made no-break spaces plain,")
                return tidy
        return cells

    def mark(self, column: _Column, found: Numbers) -> str:
        """The decimal mark of a column."""
        separator = self.reading.separator
        if self.reading.settings.decimal:
            return self.reading.settings.decimal
        if len(found.marks) > 1:
            raise self._conflict(column, found.marks.values(), "decimal marks", _DECIMAL_FIXES)
        if "," in found.marks and "." in self.marks and separator == ",":
            cause = "has a decimal comma, while other columns have decimal points"
            text = f'text = ["{column.name}"]'
            raise self._doubt(column, found.marks[","], cause, (*_DECIMAL_FIXES, text))
        if found.doubt is None:
            return next(iter(found.marks), ".")
        if self.marks == {"."} or (self.marks == {","} and separator != ","):
            return next(iter(self.marks))
        if "," in found.digits[found.doubt]:
            if not self.marks and (found.unit in ("$", "US$", "USD", "£", "GBP", "¥") or found.are_large()):
                return "."
        elif not self.marks and separator in (",", "\t", "|") and not found.looks_grouped():
            self._changed(column, "Read a point before three digits as the decimal mark")
            return "."
        cause = "could have a decimal mark or a thousands separator, and no other value says which"
        raise self._doubt(column, found.doubt, cause, _DECIMAL_FIXES)

    def _order(self, column: _Column, found: Dates) -> str:
        if self.reading.settings.dates:
            return self.reading.settings.dates
        if len(found.orders) > 1:
            raise self._conflict(column, found.orders.values(), "orders of day and month", _DATE_FIXES)
        if found.doubt is None:
            return next(iter(found.orders), "dmy")
        if len(self.orders) == 1:
            return next(iter(self.orders))
        cause = "could have its day or its month first, and no other date says which"
        raise self._doubt(column, found.doubt, cause, _DATE_FIXES)

    def _with_strays(self, column: _Column, values: pl.Series, kind: str) -> pl.Series:
        """Cells that are not of the column's kind stay in it, as text."""
        lines = self.lines.filter(column.spread(values.is_null()).fill_null(False))
        self.reading.note(
            f"{column.name[:60]!r} holds {kind}, but text on {self.reading.lines(lines.to_list())}, "
            "which is kept as it is."
        )
        written = column.distinct.str.replace(EXACT_POINT, ".", literal=True)
        pairs = zip(values_of(values), written, strict=True)
        return column_of("", [cell if value is None else value for value, cell in pairs])

    def _nulled(self, column: _Column, gaps: list[str]) -> None:
        if gaps:
            self._changed(column, f"Read {named(sorted(gaps))} as null")

    def _changed(self, column: _Column, change: str) -> None:
        self.changes.setdefault(change, []).append(column.name)

    def _line(self, column: _Column, at: int) -> int:
        return int(self.lines[(column.cells == column.distinct[at]).arg_true()[0]])

    def _doubt(self, column: _Column, at: int, cause: str, fixes: Iterable[str]) -> UnreadableError:
        cell = column.distinct[at]
        cause = f"{quoted(cell)} in column {column.name[:60]!r} {cause}."
        error = self.reading.refusal(self._line(column, at), cause, *fixes)
        error.cells.append({column.name: cell})
        return error

    def _conflict(self, column: _Column, proofs: Iterable[int], what: str, fixes: Iterable[str]) -> Exception:
        first, second = sorted(proofs)
        cell, where = column.distinct[first], f"{self.reading.line} {self._line(column, first)}"
        cause = f"and {quoted(cell)} on {where} have different {what}. Correct one of them"
        error = self._doubt(column, second, cause, fixes)
        error.cells.append({column.name: cell})
        return error
