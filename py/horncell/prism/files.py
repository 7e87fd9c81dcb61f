"""Data as a file for another program."""

from __future__ import annotations

import base64
import io
import math
import tempfile
from typing import Any, Literal

import msgspec

from horncell.errors import exceeded
from horncell.frames.dates import read_dates
from horncell.lazy import pl
from horncell.payloads.payload import Payload
from horncell.payloads.rendering import as_csv, cell_text, written
from horncell.payloads.work import compute
from horncell.prism.documents import Heading, Part, document
from horncell.readers.records import values_of

Format = Literal["csv", "tsv", "json", "jsonl", "markdown", "html", "text", "xlsx", "parquet"]
BINARY = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
MOST_CELLS = 20_000_000
MOST_SHEET_CELLS = 5_000_000  # More would be refused for their bytes, a minute later.
MAX_FILE_BYTES = 32 * 2**20  # Of a binary file, which the reply carries.
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's own, less the header.
EXACT_DIGITS = 15  # Excel rounds a longer number.
INCOMPLETE = "The data is incomplete: its source has more than it sent."


async def encoded(file: bytes) -> str:
    return await compute(len(file) // 16, lambda: base64.b64encode(file).decode())


def text_file(data: Payload, form: Format, title: str) -> tuple[str, int]:
    """The file, and how many cells got an apostrophe so as not to run as formulas."""
    if form == "json":
        return written(data, "json"), 0
    if not data.is_text:
        _check_cells(data.table(), MOST_CELLS)
    if form in ("markdown", "html", "text"):
        body: list[Part] = list((data.text or "").split("\n\n")) if data.is_text else [data]
        parts = [Heading(1, title)] * bool(title) + body + [INCOMPLETE] * data.partial
        return (data.text or "" if data.is_text and form != "html" else document(parts, form)), 0
    if form == "jsonl":
        return msgspec.json.Encoder().encode_lines(Payload(rows=data.table()).json()).decode(), 0
    return as_csv(data, keep_formulas=False, delimiter="," if form == "csv" else "\t")


def binary_file(data: Payload, form: Format) -> bytes:
    frame, out = data.table(), io.BytesIO()
    _check_cells(frame, MOST_SHEET_CELLS if form == "xlsx" else MOST_CELLS)
    if form == "xlsx":
        _write_sheet(frame, out)
    else:  # A column of mixed JSON is held as its bytes.
        frame.with_columns(pl.col(pl.Binary).cast(pl.String)).write_parquet(out)
    if out.tell() > MAX_FILE_BYTES:
        raise exceeded("export_bytes", f"The file is over {MAX_FILE_BYTES >> 20} MB. Export it as csv.")
    return out.getvalue()


def _check_cells(frame: pl.DataFrame, most: int) -> None:
    if frame.width * frame.height > most:
        raise exceeded("export_cells", f"Such an export has at most {most:,} cells. Use frame.slice first.")


def _write_sheet(frame: pl.DataFrame, out: io.BytesIO) -> None:
    """Each cell is written by its type, so text is never a formula, a link or a number."""
    import xlsxwriter  # type: ignore[import-untyped]

    if frame.height > SHEET_ROWS or frame.width > SHEET_COLUMNS:
        raise exceeded("sheet_size", f"A sheet holds {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns.")
    columns = [_cells(values) for values in frame]
    with (
        tempfile.TemporaryDirectory() as folder,  # Rows go there as they are written: a cell takes 280 bytes.
        xlsxwriter.Workbook(out, {"constant_memory": True, "tmpdir": folder}) as book,
    ):
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for place, (name, (cells, _)) in enumerate(zip(frame.columns, columns, strict=True)):
            widest = max(len(str(cell)) for cell in [name, *cells[:100]])
            sheet.set_column(place, place, min(widest + 2, 50))
            _write_cell(sheet, 0, place, name, bold)
        styles = [book.add_format({"num_format": pattern}) if pattern else None for _, pattern in columns]
        for row, line in enumerate(zip(*(cells for cells, _ in columns), strict=True), 1):
            for place, cell in enumerate(line):
                if cell is not None:
                    _write_cell(sheet, row, place, cell, styles[place])


def _cells(values: pl.Series) -> tuple[list[Any], str]:
    """With the format of its dates. Excel has no time zones and no days before March 1900: those are text."""
    if values.dtype == pl.String and values.alias("").str.contains(r"^\d{4}-\d\d-\d\d$").all():
        days, bad = read_dates(values.alias(""))
        values = values if bad.any() else days
    kind = values.dtype
    local = kind == pl.Date or (isinstance(kind, pl.Datetime) and not kind.time_zone)
    if local and values.alias("").dt.year().is_between(1901, 9999).all():
        return values.to_list(), "yyyy-mm-dd" if kind == pl.Date else "yyyy-mm-dd hh:mm:ss"
    return values_of(values), ""


def _write_cell(sheet: Any, row: int, place: int, cell: Any, style: Any) -> None:
    if type(cell) is bool:
        sheet.write_boolean(row, place, cell)
    elif (type(cell) is float and math.isfinite(cell)) or (
        type(cell) is int and abs(cell) < 10**EXACT_DIGITS
    ):
        sheet.write_number(row, place, cell)
    elif hasattr(cell, "year"):
        sheet.write_datetime(row, place, cell, style)
    elif len(text := cell_text(cell)) > CELL_CHARACTERS:
        raise exceeded("sheet_size", f"A cell holds {CELL_CHARACTERS:,} characters; row {row} has more.")
    else:
        sheet.write_string(row, place, text, style)
