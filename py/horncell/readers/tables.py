"""Each table of the user's data files as a read-only tool, read when it is first called."""

from __future__ import annotations

import asyncio
import functools
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from horncell.call import Context
from horncell.errors import HorncellError
from horncell.payloads.payload import Payload
from horncell.payloads.redaction import Redactor
from horncell.readers.files import MAX_FILES, data_files, slug, stamp_of, stem_of, table_names
from horncell.readers.formats import DATABASE, DELIMITED, WORKBOOK, format_of
from horncell.readers.labels import warn_of_lookalikes
from horncell.readers.settings import Reading, TableSettings, UnreadableError
from horncell.stamps import Stamp
from horncell.system import Service, System
from horncell.tool import Args, Tool, doc, parser_of, schema_of

MAX_CACHED_BYTES = 1 << 30
CACHED_SECONDS = 900  # Since a table was last called.
DESCRIBED_COLUMNS = 60


class Choices(Args):
    """The settings that a caller may give. The others could move a value out of its redacted column."""

    decimal: Annotated[Literal[".", ","] | None, doc("Only if an error asks for it")] = None
    dates: Annotated[Literal["dmy", "mdy"] | None, doc("Only if an error asks for it")] = None
    totals: Annotated[Literal["skip", "keep"] | None, doc("Whether rows of totals stay")] = None


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    path: Path
    part: str  # The sheet or database table.

    @property
    def source(self) -> str:
        file = self.path.name.encode(errors="replace").decode()
        return f"{self.part!r} in {file}" if self.part else file

    async def run(self, ctx: Context, choices: Choices) -> Payload:
        settings = _settings(ctx.system.config.named(TableSettings), self.name).under(choices)
        try:
            return await ctx.system[TableCache].get(self, settings)
        except UnreadableError as error:
            raise ctx.system[Redactor].without_cells(ctx, error) from None

    def read(self, settings: TableSettings) -> Payload:
        reading = Reading(self.name, self.source, settings)
        kind, before = format_of(self.path) or DELIMITED, stamp_of(self.path)
        try:
            payload = kind.read(self.path, self.part, reading)
        except Exception as error:
            raise _explained(error, reading) from None
        if kind is not DATABASE and stamp_of(self.path) != before:
            reading.notes.insert(0, "The file changed while it was read. Call again for all of it.")
            payload.partial = True
        if payload.rows is not None:
            warn_of_lookalikes(payload.rows, reading)
        payload.extra = reading.told()
        return payload


def table_tools(
    paths: Sequence[str], settings: Mapping[str, TableSettings] | None = None
) -> tuple[list[Tool], dict[str, str]]:
    """A tool for each table, and what is wrong by file. Looks only at the start of each file."""
    files, problems = data_files(paths)
    found: dict[tuple[Path, str], list[str]] = {}
    for path, was_named in files.items():
        tables, problem = _peek(path, stamp_of(path), _settings(settings or {}, slug(stem_of(path))))
        if problem:
            problems[str(path)] = problem
        if format_of(path) is DATABASE:
            if was_named and not tables:
                problems.setdefault(str(path), "It is not a SQLite database, or it has no tables.")
        elif not tables and (was_named or problem):
            tables = {"": []}  # Calling it says what is wrong.
        elif format_of(path) is WORKBOOK and len(tables) == 1:
            tables = {"": next(iter(tables.values()))}
        found |= {(path, part): columns for part, columns in tables.items()}
    names = table_names(list(found))
    return [_tool(Table(name, *key), found[key]) for name, key in zip(names, found, strict=True)], problems


def signature(paths: Sequence[str]) -> Hashable:
    """Changes whenever `table_tools` could give another answer."""
    files, problems = data_files(paths)
    return tuple((path, stamp_of(path)) for path in files), tuple(problems.items())


@dataclass(slots=True)
class _Held:
    stamp: Stamp
    payload: asyncio.Future[Payload]
    used: float = 0
    size: int = 0


class TableCache(Service):
    """The tables last read. Callers of an unchanged table share one reading and one payload."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._held: dict[tuple[Table, TableSettings], _Held] = {}  # Least recently used first.
        self._readers = asyncio.Semaphore(2)

    async def start(self) -> None:
        self.system.every(60, self._trim)

    async def get(self, table: Table, settings: TableSettings) -> Payload:
        key, stamp = (table, settings), stamp_of(table.path)
        held = self._held.pop(key, None)
        if held is None or held.stamp != stamp:
            held = _Held(stamp, asyncio.ensure_future(self._read(table, settings)))
            held.payload.add_done_callback(functools.partial(self._settle, key, held))
        held.used = time.monotonic()
        self._held[key] = held
        return await asyncio.shield(held.payload)

    async def _read(self, table: Table, settings: TableSettings) -> Payload:
        async with self._readers:
            return await asyncio.to_thread(table.read, settings)

    def _settle(self, key: tuple[Table, TableSettings], held: _Held, done: asyncio.Future[Payload]) -> None:
        if done.cancelled() or done.exception():
            if self._held.get(key) is held:
                del self._held[key]
            return
        rows = done.result().rows
        # A JSON value takes several times its file's size, and a text cell 16 bytes beyond its own.
        held.size = (
            8 * sum(held.stamp[1:2])
            if rows is None
            else int(rows.estimated_size()) + 8 * rows.height * rows.width
        )
        self.system.spawn(self._trim())

    async def _trim(self) -> None:
        """Let go of what is stale or over the cap. The table last used may exceed the cap alone."""
        total = sum(held.size for held in self._held.values())
        for key, held in list(self._held.items()):
            if (
                total > MAX_CACHED_BYTES and len(self._held) > 1
            ) or held.used < time.monotonic() - CACHED_SECONDS:
                total -= self._held.pop(key).size


def _settings(written: Mapping[str, TableSettings], name: str) -> TableSettings:
    own = next((value for key, value in written.items() if key.lower() == name), None)
    return TableSettings().under(written.get("*")).under(own)


@functools.lru_cache(maxsize=2 * MAX_FILES)
def _peek(path: Path, _: Stamp, settings: TableSettings) -> tuple[dict[str, list[str]], str]:
    reading = Reading(slug(stem_of(path)), Table("", path, "").source, settings)
    try:
        return (format_of(path) or DELIMITED).peek(path, reading), ""
    except Exception as error:
        return {}, _explained(error, reading).message


def _explained(error: Exception, reading: Reading) -> HorncellError:
    """Each library has errors of its own for a damaged file, and one file must not stop the others."""
    if isinstance(error, HorncellError):
        return error
    cause = (
        error.strerror
        if isinstance(error, OSError) and error.strerror
        else str(error).partition("\n")[0][:200]
    )
    return reading.refusal(None, f"it cannot be read ({cause}). Check the file, or save it again.")


def _tool(table: Table, columns: list[str]) -> Tool:
    description = f"List or read all rows of the table {table.source}."
    if columns:
        more = f" and {len(columns) - DESCRIBED_COLUMNS} more" * (len(columns) > DESCRIBED_COLUMNS)
        names = ", ".join(name[:60] for name in columns[:DESCRIBED_COLUMNS])
        description += f" Columns: {names.encode(errors='replace').decode()}{more}."
    definition = {"description": description, "inputSchema": _SCHEMA, "annotations": {"readOnlyHint": True}}
    return Tool(f"tables.{table.name}", definition, table.run, _PARSE, origin="table", effect="read")


_SCHEMA, _PARSE = schema_of(Choices), parser_of(Choices)
