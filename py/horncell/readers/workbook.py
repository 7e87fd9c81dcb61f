"""Worksheets of an xlsx file as grids.

Calamine reads the values. It loads a whole sheet at once, lays it out densely however sparse it is, and
gives an error cell as an empty one. So the first rows, the extent and the errors come from the XML itself.
"""

from __future__ import annotations

import datetime
import posixpath
import re
import zipfile
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from horncell.lazy import pl
from horncell.readers.grid import EXACT_POINT, Grid, Row
from horncell.readers.settings import Reading

MAX_SHEET_CELLS = 30_000_000
PEEKED_ROWS = 30
PEEKED_STRINGS = 50_000
NO_VALUE = "#NOT CALCULATED"

_CELL = r"<(?:\w+:)?c\s[^>]*?"
_ADDRESS = r"""\br=["']([A-Z]+)([0-9]+)["']"""
_ERROR = rf"""{_CELL}\bt=["']e["'][^>]*>(?:<[^v][^<]*)*?<(?:\w+:)?v>[^<]*"""
_UNCALCULATED = rf"{_CELL}><(?:\w+:)?f\b[^<]*(?:</(?:\w+:)?f>)?(?:<(?:\w+:)?v ?/>|<v></v>)?</(?:\w+:)?c>"


def first_rows(path: Path) -> dict[str, list[Row]]:
    """The first rows of each visible sheet that has any. Dates are still numbers here."""
    with zipfile.ZipFile(path) as book:
        strings: list[str] = []
        shared = next((name for name in book.namelist() if name.lower().endswith("/sharedstrings.xml")), None)
        unread = islice(_elements(book, shared, "si"), PEEKED_STRINGS) if shared else iter(())

        def text_of(cell: ElementTree.Element) -> str:
            value = cell.findtext("{*}v") or ""
            if cell.get("t") != "s":
                return value or _text(cell)
            strings.extend(map(_text, islice(unread, max(int(value) + 1 - len(strings), 0))))
            return strings[int(value)] if int(value) < len(strings) else ""

        sheets = {}
        for name, part in _parts(book).items():
            rows = []
            for line, row in enumerate(islice(_elements(book, part, "row"), PEEKED_ROWS), 1):
                cells = {_column(c.get("r", "")) or n: text_of(c).strip() for n, c in enumerate(row, 1)}
                if any(cells.values()) or row.find("{*}c/{*}v") is not None:
                    texts = [cells.get(n, "") for n in range(1, min(max(cells), 1 << 14) + 1)]
                    rows.append(Row(int(row.get("r", line)), texts))
            if rows:
                sheets[name] = [row for row in rows if row.filled]
        return sheets


def grid_of(path: Path, sheet: str, reading: Reading) -> Grid:
    import python_calamine

    with zipfile.ZipFile(path) as book:
        part = _parts(book)[sheet]
        for entry in book.infolist():
            if entry.filename == part or "/worksheets/" not in entry.filename:
                reading.check_bytes(entry.file_size)
        faults = _inspect(pl.Series([book.read(part)]).cast(pl.String), reading)
    with python_calamine.CalamineWorkbook.from_path(path) as values:
        found = values.get_sheet_by_name(sheet, load_merged_cells=True)
        rows: list[list[Any]] = found.to_python(skip_empty_area=False)
    for (line, column), fault in faults.items():
        rows.extend([] for _ in range(line - len(rows)))
        rows[line - 1].extend([""] * (column - len(rows[line - 1])))
        rows[line - 1][column - 1] = fault
    for (top, left), (bottom, right) in found.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]) and isinstance(rows[top][left], str):
            for row in rows[top + 1 : bottom + 1]:  # A label that is merged downwards belongs to each row.
                row[left : left + 1] = [rows[top][left]] * (left < len(row))
    cells = pl.DataFrame(
        [_texts(str(n), column) for n, column in enumerate(zip_longest(*rows, fillvalue=""))]
    )
    lines = pl.int_range(1, cells.height + 1, eager=True)
    return Grid(cells, lines, pl.repeat(cells.width, cells.height, dtype=pl.Int64, eager=True))


def _inspect(xml: pl.Series, reading: Reading) -> dict[tuple[int, int], str]:
    """Check the sheet's extent, and find the cells with an error or with a formula that has no value."""
    tags = xml.str.extract_all(rf"{_CELL}[^/]>").explode()
    letters = tags.str.extract(_ADDRESS, 1).drop_nulls().unique()
    last = tags.str.extract(_ADDRESS, 2).cast(pl.Float64).max()
    if isinstance(last, float):
        reading.check_cells(int(last), max(map(_column, letters)), MAX_SHEET_CELLS)
    faults = {}
    for cell in xml.str.extract_all(f"{_ERROR}|{_UNCALCULATED}").explode().drop_nulls():
        if (at := re.search(_ADDRESS, cell)) and not re.search(r"""^[^>]*\bt=["']str["'].*<(\w+:)?v""", cell):
            faults[int(at[2]), _column(at[1])] = cell.rpartition(">")[2] or NO_VALUE
    if lines := sorted({line for (line, _), fault in faults.items() if fault == NO_VALUE}):
        reading.note(
            f"Formulas on {reading.lines(lines)} have no stored value and read as {NO_VALUE!r}. Open the "
            "file in a spreadsheet program and save it."
        )
    if hidden := xml.str.count_matches(r"""<(?:\w+:)?row\s[^>]*\bhidden=["'](?:1|true)""").item():
        reading.note(f"The table includes {hidden:,} rows that the sheet hides or filters out.")
    return faults


def _texts(name: str, column: tuple[Any, ...]) -> pl.Series:
    timed = any(type(value) is datetime.datetime for value in column)

    def text(value: Any) -> str:
        if isinstance(value, float):
            return str(int(value)) if value.is_integer() else repr(value).replace(".", EXACT_POINT)
        if isinstance(value, datetime.timedelta):
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat() + "T00:00:00" * (timed and type(value) is datetime.date)
        return str(value)

    return pl.Series(name, [value if type(value) is str else text(value) for value in column], pl.String)


def _parts(book: zipfile.ZipFile) -> dict[str, str]:
    """The file in the archive of each visible worksheet, by its name."""
    links = _elements(book, "xl/_rels/workbook.xml.rels", "Relationship")
    targets = {
        link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.attrib["Target"])).lstrip("/")
        for link in links
        if link.get("Type", "").endswith("/worksheet")
    }
    parts = {}
    for sheet in _elements(book, "xl/workbook.xml", "sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if link in targets and sheet.get("state", "visible") == "visible":
            parts[sheet.attrib["name"]] = targets[link]
    return parts


def _elements(book: zipfile.ZipFile, part: str, tag: str) -> Iterator[ElementTree.Element]:
    """The elements with one tag, out of the first 16 MB of a part."""
    parser: Any = ElementTree.XMLPullParser()
    with book.open(part) as file:
        for chunk in islice(iter(lambda: file.read(1 << 13), b""), 1 << 11):
            parser.feed(chunk)
            yield from (found for _, found in parser.read_events() if found.tag.rpartition("}")[2] == tag)


def _text(element: ElementTree.Element) -> str:
    return "".join(run.text or "" for run in element.iterfind(".//{*}t"))


def _column(address: str) -> int:
    """1 for A7, 27 for AA7."""
    number = 0
    for letter in address.rstrip("0123456789")[:8]:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
