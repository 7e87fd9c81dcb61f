"""Prolog text: of a row, and of a whole cell, where a comment line names the tag of the clauses after it."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import msgspec

from horncell.cells.ops import DEFAULT_TAG, AddClauses
from horncell.cells.store import Chunk, number_of
from horncell.errors import exceeded

JSON_DEPTH = 200
_MARK = "%% tag: "
_MARKS = re.compile(rf"^{_MARK}([^\x00-\x1f]{{0,200}})\r?\n", re.MULTILINE)
_BARE = re.compile(r"[a-z][a-zA-Z0-9_]*").fullmatch
_CONSTANTS = frozenset(("true", "false", "null"))
_SPELLED = re.compile(r"^(?:[rd].*|f.*[^)]\)\.)\n", re.MULTILINE)  # Every line but a fact with arguments.
_FACT = re.compile(r"^f\(\d+, ?(.*)\)\.$", re.MULTILINE)


def fact_text(row: Sequence[Any]) -> str:
    """A predicate's name and its arguments, which become terms as in `kernel/cells/json.pl`."""
    return f"{_atom(row[0])}({','.join(map(_term, row[1:]))})" if len(row) > 1 else _atom(row[0])


def _term(value: Any, depth: int = JSON_DEPTH) -> str:
    if type(value) is int:
        return str(value)
    if isinstance(value, str):
        return f'"{value}"' if value in _CONSTANTS else _atom(value)
    if not isinstance(value, dict | list | tuple):
        return msgspec.json.encode(value).decode()
    if not depth:
        raise exceeded("json_depth", f"A value in a fact is nested at most {JSON_DEPTH} levels deep.")
    if isinstance(value, dict):
        return (
            f"json{{{','.join([f'{_atom(key)}: {_term(item, depth - 1)}' for key, item in value.items()])}}}"
        )
    return f"[{','.join([_term(item, depth - 1) for item in value])}]"


def _atom(text: str) -> str:
    if _BARE(text):
        return text
    escaped = msgspec.json.encode(text).decode()[1:-1].replace("'", "\\'")  # JSON's escapes are Prolog's too.
    return f"'{escaped}'"


def unspelled(chunks: list[Chunk]) -> list[str]:
    """The lines that the host must write out for `exported`. The others already hold their clause's text."""
    return [line for chunk in chunks for line in _SPELLED.findall(chunk.lines)]


def exported(chunks: list[Chunk], spelled: Mapping[int, str]) -> str:
    """Declarations come first, as Prolog's loader needs them to."""
    declarations: list[tuple[str, str]] = []
    clauses: list[tuple[str, str]] = []
    for chunk in chunks:
        start = 0
        for found in _SPELLED.finditer(chunk.lines):
            clauses.append((chunk.tag, _facts(chunk.lines[start : found.start()])))
            (declarations if found[0][0] == "d" else clauses).append(
                (chunk.tag, f"{spelled[number_of(found[0])]}\n")
            )
            start = found.end()
        clauses.append((chunk.tag, _facts(chunk.lines[start:])))
    parts = groupby((part for part in declarations + clauses if part[1]), lambda part: part[0])
    return "".join(f"{_MARK}{tag}\n" + "".join(text for _, text in tagged) for tag, tagged in parts)


def _facts(lines: str) -> str:
    return "".join([f"{fact}.\n" for fact in _FACT.findall(lines)])


def sections_of(text: str) -> list[AddClauses]:
    parts = _MARKS.split(text)
    sections, line = [], 1
    for tag, part in zip([DEFAULT_TAG, *parts[1::2]], parts[::2], strict=True):
        if part:
            sections.append(AddClauses(part, tag, first_line=line))
        line += part.count("\n") + 1
    return sections
