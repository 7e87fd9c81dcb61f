"""What commands print and write. Other people's text must not steer the operator's terminal."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from horncell.errors import invalid
from horncell.evidence import reading


def printable(text: str) -> str:
    """One line that hides nothing, and cannot move the cursor or reorder what the operator reads."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def printable_lines(text: str) -> str:
    """As `printable`, but it keeps line ends, and the joiners and spaces that prose needs."""
    return reading.printable(text)


def print_lines(lines: Iterable[str]) -> None:
    print(printable_lines("\n".join(lines)), flush=True)


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
    sys.stdout.buffer.flush()


def print_table(rows: list[dict[str, Any]], names: Sequence[str] = ()) -> None:
    """By default with every column. No rows print nothing."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def cell(value: Any) -> Text:
        return Text("" if value is None else printable_lines(str(value)))

    def column(name: str) -> Column:
        numeric = any(type(row.get(name)) in (int, float) for row in rows)
        return Column(cell(name), justify="right" if numeric else "left", overflow="fold")

    names = names or list(dict.fromkeys(name for row in rows for name in row))
    table = Table(*map(column, names), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(cell(row.get(name)) for name in names))
    if rows:
        Console().print(table, "")


def write_file(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise invalid(f"Cannot write {path}: {error.strerror}.") from error
