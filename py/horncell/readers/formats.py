"""Each kind of data file: a quick look at which tables it holds, and the reading of one of them."""

from __future__ import annotations

import codecs
import contextlib
import gzip
import io
import json
import re
import sqlite3
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from horncell.errors import HorncellError, exceeded
from horncell.lazy import pl
from horncell.payloads.payload import Payload
from horncell.readers import delimited, workbook
from horncell.readers.grid import Row
from horncell.readers.header import find_header
from horncell.readers.layout import table_of
from horncell.readers.records import column_of, frame_of, plain, values_of
from horncell.readers.settings import MAX_BYTES, Reading
from horncell.readers.text import json_value, unfenced

PEEKED_BYTES = 1 << 16
MAX_QUERY_SECONDS = 120
MAX_DATABASE_CELLS = 30_000_000
_NUMBERED = re.compile(r"column_\d")  # The name of a column that has none, and may be empty.


class Format(NamedTuple):
    peek: Callable[[Path, Reading], dict[str, list[str]]]  # Column names by sheet or table, or under "".
    read: Callable[[Path, str, Reading], Payload]


def format_of(path: Path) -> Format | None:
    inner, packed = re.subn(r"\.(gz|zip)$", "", path.name.lower())
    found = _FORMATS.get(Path(inner).suffix)
    return None if packed and found not in (DELIMITED, JSON) else found


@contextlib.contextmanager
def _open(path: Path, reading: Reading) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if path.suffix.lower() != ".zip":
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
        if len(names) != 1:
            raise reading.refusal(None, f"it holds {len(names)} files, not one. Unpack it.")
        with archive.open(names[0]) as file:
            yield file


def _text(path: Path, reading: Reading, size: int | None = None) -> str:
    """The whole text, or what the first `size` bytes hold of it."""
    if size is None:
        reading.check_bytes(path.stat().st_size)
    with _open(path, reading) as file:
        data = file.read(size or MAX_BYTES + 1)
    reading.check_bytes(len(data))
    encoding = reading.settings.encoding or "utf-8"
    fixes = (
        'encoding = "cp1252" (Excel\'s CSV in Western Europe and America)',
        'encoding = "utf-16" (its Unicode text)',
    )
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=size is None)
    except LookupError as error:
        raise reading.refusal(None, f"there is no encoding {encoding!r}.", *fixes) from error
    except UnicodeDecodeError as error:
        cause = f"byte 0x{data[error.start]:02x} is not {encoding} text. Save the file as UTF-8."
        raise reading.refusal(data.count(b"\n", 0, error.start) + 1, cause, *fixes) from error
    if text.count("\0", 0, 40) > 10:
        raise reading.refusal(
            1, f"this is not {encoding} text. Save the file as UTF-8.", 'encoding = "utf-16-le"'
        )
    return unfenced(text.removeprefix("\ufeff"))[1]


def _names(rows: list[Row], reading: Reading) -> list[str]:
    """A table whose header is in doubt is still listed, so that calling it says what to do."""
    try:
        header, names = find_header(rows, reading)
    except HorncellError:
        return []
    return [name for name, cell in zip(names, header.cells, strict=True) if cell or not _NUMBERED.match(name)]


def _peek_delimited(path: Path, reading: Reading) -> dict[str, list[str]]:
    return {"": _names(delimited.first_rows(_text(path, reading, PEEKED_BYTES // 16), reading), reading)}


def _read_delimited(path: Path, _: str, reading: Reading) -> Payload:
    return Payload(rows=table_of(delimited.grid_of(_text(path, reading), reading), reading))


def _peek_json(path: Path, reading: Reading) -> dict[str, list[str]]:
    """No table in a document without an array of objects, such as a program's configuration."""
    text = _text(path, reading, PEEKED_BYTES)
    if path.name.lower() == "mcp.json" or '"mcpServers"' in text:
        return {}  # It can have such an array, and it holds keys.
    lines = re.search(r"\.(jsonl|ndjson)\b", path.name.lower()) or re.match(r"\s*\{.*\}\s*\n\{", text)
    record = re.search(r"\{" if lines else r"\[\s*\{", text)
    if not record:
        return {"": []} if text.lstrip()[:1] != "{" else {}
    try:
        return {"": list(json.JSONDecoder().raw_decode(text, record.end() - 1)[0])}
    except (ValueError, RecursionError):
        return {"": []}


def _read_json(path: Path, _: str, reading: Reading) -> Payload:
    text = _text(path, reading)
    if not text or text.isspace():
        raise reading.refusal(None, "it is empty. Save or export it again.")
    try:
        value = json_value(text)
    except ValueError:
        value = _json_lines(text, reading)
    else:
        if isinstance(value, dict) and re.search(r"\.(jsonl|ndjson)\b", path.name.lower()):
            value = [value]
    if isinstance(value, list) and set(map(type, value)) <= {dict}:
        return Payload(rows=frame_of(value))
    return Payload(value=plain(value) if "NaN" in text or "Infinity" in text else value)


def _json_lines(text: str, reading: Reading) -> list[Any]:
    """One value on each line; or the place of the fault, whichever of the two forms the text has."""
    values = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            if line.strip():
                values.append(json_value(line))
        except ValueError as error:
            fault = str(error)
            try:
                json.loads(line if values else text)
            except json.JSONDecodeError as located:
                number, fault = number if values else located.lineno, f"{located.msg}, column {located.colno}"
            cause = f"this is not JSON ({fault}). Look for a comment, a comma too many or a missing end."
            raise reading.refusal(number, cause) from error
    return values


def _peek_parquet(path: Path, _: Reading) -> dict[str, list[str]]:
    return {"": pl.scan_parquet(path, glob=False).collect_schema().names()}


def _read_parquet(path: Path, _: str, reading: Reading) -> Payload:
    scan = pl.scan_parquet(path, glob=False)
    reading.check_cells(scan.select(pl.len()).collect().item(), scan.collect_schema().len())

    def usual(column: pl.Series) -> pl.Series:
        if column.dtype == pl.Binary:
            reading.note(f"The bytes in {column.name[:60]!r} are written in base64.")
            return column.bin.encode("base64")
        if column.dtype in (pl.Categorical, pl.Enum):
            return column.cast(pl.String)
        return column_of(column.name, values_of(column)) if column.dtype.is_nested() else column

    return Payload(rows=pl.DataFrame({column.name: usual(column.rechunk()) for column in scan.collect()}))


def _peek_workbook(path: Path, reading: Reading) -> dict[str, list[str]]:
    if not zipfile.is_zipfile(path):
        cause = "it is empty, damaged, protected by a password or in another format. Save it again as xlsx."
        raise reading.refusal(None, cause)
    return {sheet: _names(rows, reading) for sheet, rows in workbook.first_rows(path).items()}


def _read_workbook(path: Path, sheet: str, reading: Reading) -> Payload:
    reading.line = "row"
    sheet = sheet or next(iter(_peek_workbook(path, reading)), "")
    if not sheet:
        raise reading.refusal(None, "no visible sheet has any data.")
    return Payload(rows=table_of(workbook.grid_of(path, sheet, reading), reading))


def _connect(path: Path) -> contextlib.closing[sqlite3.Connection]:
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=2)
    connection.execute("PRAGMA trusted_schema = OFF")
    return contextlib.closing(connection)


def _peek_database(path: Path, _: Reading) -> dict[str, list[str]]:
    with path.open("rb") as file:
        if path.suffix.lower() == ".db" and file.read(16) != b"SQLite format 3\0":
            return {}  # Other programs use this extension too.
    tables: dict[str, list[str]] = {}
    with _connect(path) as connection:
        listed = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        for (name,) in connection.execute(listed).fetchall():
            tables[name] = []
            with contextlib.suppress(sqlite3.Error):  # A broken view says so when it is called.
                tables[name] = [
                    c for (c,) in connection.execute("SELECT name FROM pragma_table_info(?)", [name])
                ]
    return tables


def _read_database(path: Path, table: str, reading: Reading) -> Payload:
    deadline = time.monotonic() + MAX_QUERY_SECONDS
    rows: list[tuple[Any, ...]] = []
    with _connect(path) as connection:
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 1_000_000)
        try:
            cursor = connection.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
            while batch := cursor.fetchmany(50_000):
                rows += batch
                reading.check_cells(len(rows), len(batch[0]), MAX_DATABASE_CELLS)
        except sqlite3.OperationalError as error:
            if time.monotonic() < deadline:
                raise
            message = f"{reading.source} took over {MAX_QUERY_SECONDS} s to read. Store the view as a table."
            raise exceeded("query_seconds", message) from error
    columns = {}
    for number, (name, *_) in enumerate(cursor.description):
        values = [row[number] for row in rows]
        if bytes in set(map(type, values)):
            reading.note(f"The bytes in {name[:60]!r} are written in base64.")
            values = msgspec.to_builtins(values)
        columns[name] = column_of(name, values)
    return Payload(rows=pl.DataFrame(columns))


DELIMITED = Format(_peek_delimited, _read_delimited)
JSON = Format(_peek_json, _read_json)
WORKBOOK = Format(_peek_workbook, _read_workbook)
DATABASE = Format(_peek_database, _read_database)
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), DELIMITED),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), JSON),
    **dict.fromkeys((".parquet", ".pq"), Format(_peek_parquet, _read_parquet)),
    **dict.fromkeys((".xlsx", ".xlsm"), WORKBOOK),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db", ".db3"), DATABASE),
}
