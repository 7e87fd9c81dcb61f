"""CSV and TSV as a grid: by Polars where the text is large and keeps to RFC 4180, otherwise by `csv`."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest

from horncell.lazy import np, pl
from horncell.readers.grid import PADDING, SAMPLE_ROWS, Grid, Row
from horncell.readers.records import MAX_ABSENT_CELLS, check_width
from horncell.readers.settings import MAX_BYTES, Reading

SAMPLE = 1 << 18  # Characters from which the separator and the header are found.
LARGE = 1 << 16
BATCH = 20_000

_DECLARED = re.compile(r'"?sep=([\t,;|])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^,;|\s])"(?>(?:[^"]++|"")*)(?:"(?![^,;|\s])|\Z)')
_IN_NUMBER = re.compile(r"(?<=\d),(?=\d)")
csv.field_size_limit(MAX_BYTES)


def first_rows(text: str, reading: Reading, separators: str = "\t;,|") -> list[Row]:
    """The first rows that are not blank. Sets `reading.separator`."""
    sample = text[:SAMPLE]
    declared = _DECLARED.match(sample)
    sample = sample[declared.end() :] if declared else sample
    lines = list(islice(io.StringIO(sample, newline=""), SAMPLE_ROWS + (reading.settings.header or 0)))
    reading.separator = (
        reading.settings.separator
        or (declared[1] if declared else "")
        or _separator("".join(lines), separators)
    )
    split = _split(iter(lines), reading, strict=False)
    rows = (Row(line, [cell.strip(PADDING) for cell in cells]) for line, cells in split)
    return [row for row in rows if any(row.cells)]


def grid_of(text: str, reading: Reading) -> Grid:
    first_rows(text, reading)
    if declared := _DECLARED.match(text):
        text = text[declared.end() :]
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    grid = (len(text) > LARGE and _strict_grid(text, reading)) or _lenient_grid(text, reading)
    if reading.separator == "\t" and (spanning := grid.lines.filter(grid.lines.diff(-1) < -1)).len():
        reading.note(f"A quoted value runs over several lines from {reading.lines(spanning.to_list())}.")
    return grid


def _separator(sample: str, candidates: str) -> str:
    """The one that splits the most lines, and the most of them evenly; the earlier of two that tie."""
    lines = [line for line in re.split(r"[\r\n]+", _QUOTED.sub("x", sample)) if line]

    def fit(separator: str) -> float:
        counted = lines
        if separator == ",":  # Beside another separator, a comma between digits may be a decimal comma.
            counted = [_IN_NUMBER.sub("", line) if ";" in line or "\t" in line else line for line in lines]
        counts = Counter(line.count(separator) for line in counted if separator in line)
        if not counts or (counts.total() == 1 and separator not in lines[0]):
            return 0.5 if separator == "," else 0
        return counts.total() + max(counts.values())

    return max(candidates, key=fit)


def _split(lines: Iterator[str], reading: Reading, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    quote = None if reading.settings.quotes is False else '"'
    reader = csv.reader(
        lines, delimiter=reading.separator, skipinitialspace=True, strict=strict, quotechar=quote
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise reading.refusal(
            line,
            "a value opens with a quote that does not close where the value ends. Close it, and write a "
            'quote inside it as "".',
            "quotes = false",
        ) from error


def _lenient_grid(text: str, reading: Reading) -> Grid:
    if '" ' in text:  # Padding after a closing quote.
        text = re.sub(rf'(?<!")" ++(?=[{re.escape(reading.separator)}\n]|\Z)', '"', text)
    rows = _split(io.StringIO(text, newline=""), reading, strict=True)
    lines: list[int] = []
    widths: list[int] = []
    frames = [pl.DataFrame()]
    widest = 1
    while batch := list(islice(rows, BATCH)):
        lines += (line for line, _ in batch)
        widths += (len(cells) for _, cells in batch)
        widest = max(widest, *widths[-len(batch) :])
        _check_size(len(lines), widest, len(text), reading)
        columns = zip_longest(*(cells or [""] for _, cells in batch))
        frames.append(pl.DataFrame([pl.Series(str(n), cells, pl.String) for n, cells in enumerate(columns)]))
    cells = pl.concat(frames, how="diagonal", rechunk=True)
    return Grid(cells, pl.Series(lines, dtype=pl.Int64), pl.Series(widths, dtype=pl.Int64))


def _strict_grid(text: str, reading: Reading) -> Grid | None:
    """None unless every quote is where RFC 4180 has it: Polars leaves anything else undefined."""
    separator = reading.separator
    if '"' in text:
        mark = f"\\x{ord(separator):02x}"
        value = f'(?:"(?:[^"]|"")*"|[^"{mark}\\n]*)'
        regular = pl.Series([text]).str.contains(rf"\A{value}(?:[{mark}\n]{value})*\z").item()
        if not regular or reading.settings.quotes is False:
            return None
    if separator == " ":
        return None
    data = (text if text.endswith("\n") else text + "\n").encode()
    others = bytes(set(range(256)).difference(f'{separator}\n"'.encode()))
    marks = np.frombuffer(data.translate(None, others), np.uint8)
    is_end = marks == ord("\n")
    closing = np.arange(np.count_nonzero(is_end))  # The line ends that also end a row.
    if '"' in text:
        is_quote = marks == ord('"')
        outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
        closing, is_end = np.flatnonzero(outside[is_end]), is_end[outside]
    widths = np.diff(np.flatnonzero(is_end), prepend=-1)
    widest = int(widths.max())
    _check_size(len(widths), widest, len(text), reading)
    names = separator.join(map(str, range(widest))) + "\n"
    cells = pl.read_csv(names.encode() + data, separator=separator, infer_schema=False)
    return Grid(cells, pl.Series(np.concatenate(([1], closing[:-1] + 2))), pl.Series(widths))


def _check_size(rows: int, columns: int, characters: int, reading: Reading) -> None:
    check_width(columns)
    reading.check_cells(rows, columns)
    reading.check_cells(rows, columns, characters + MAX_ABSENT_CELLS)
