"""Redacting the text that data was read from, so that every other byte of it stays as it was."""

import ast
import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from horncell.payloads.redaction.classes import Column
from horncell.payloads.redaction.screen import KEYS, TOP, Screen, below

_TOKEN = re.compile(
    r"""(?P<text>"(?>(?:[^"\\\n]|\\.)*)"|'(?>(?:[^'\\\n]|\\.)*)')(?P<colon>\s*:)?"""
    r"|(?P<number>-?[0-9][0-9.eE+-]*)|(?P<call>[A-Za-z_][\w.]*\()|[][{}(),]"
)
Cell = tuple[int, int, Column, Any]  # Where it starts and ends in the text, its column, and its value.


def literals(screen: Screen, texts: list[str]) -> list[str]:
    """JSON, JSON Lines or Python literals. The texts are judged together, since each may be one row."""
    return _rewritten(screen, texts, [list(_literal_cells(text)) for text in texts], _literal)


def delimited(screen: Screen, text: str, names: list[str], separator: str = "") -> str:
    """CSV or TSV whose columns were read as `names`."""
    separator = separator or max(",;\t|", key=text[:20_000].count)
    cells = list(_delimited_cells(text, separator, {name.strip() for name in names}))
    if not any(column != TOP for _, _, column, _ in cells):
        text = screen.prose(text, known=True)
        cells = list(_delimited_cells(text, separator, set()))
    return _rewritten(screen, [text], [cells], _field)[0]


def _rewritten(
    screen: Screen, texts: list[str], cells: list[list[Cell]], written: Callable[[str, str], str]
) -> list[str]:
    columns = defaultdict(list)
    for some in cells:
        for _, _, column, value in some:
            columns[column].append(value)
    changes = screen.changes(columns)
    rewritten = []
    for text, some in zip(texts, cells, strict=True):
        pieces: list[str] = []
        done = 0
        for start, end, column, value in some:
            if column in changes and value in changes[column]:
                pieces += text[done:start], written(text[start:end], changes[column][value])
                done = end
        rewritten.append("".join([*pieces, text[done:]]))
    return rewritten


def _literal_cells(text: str) -> Iterator[Cell]:
    """The plain values, in the columns that `Screen.value` would put them in."""
    column = TOP
    around: list[tuple[str, Column]] = []  # Each open bracket's role, and the column outside it.
    for token in _TOKEN.finditer(text):
        if token["text"]:
            value = _unquoted(token["text"])
            if token["colon"] and around:
                column = below(around[-1][1], value)
            yield *token.span("text"), KEYS if token["colon"] else column, value
        elif token["number"]:
            with contextlib.suppress(ValueError):
                yield *token.span(), column, json.loads(token[0])
        elif token[0] in "]})":
            column = around.pop()[1] if around else TOP
        elif token[0] == ",":
            if around and around[-1][0] == "row":
                column = column[0], column[1], column[2] + 1
        elif token["call"] or token[0] == "{":
            around.append(("other", column))
        elif around and around[-1][0] == "list":
            around.append(("row", column))
            column = column[0], column[1], 0
        else:
            around.append(("list", column))


def _unquoted(token: str) -> str:
    if "\\" in token:
        for read in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError):
                return str(read(token))
    return token[1:-1]


def _literal(old: str, new: str) -> str:
    return repr(new) if old[0] == "'" else json.dumps(new, ensure_ascii=old.isascii())


def _delimited_cells(text: str, separator: str, names: set[str]) -> Iterator[Cell]:
    """The fields, each under its heading once a row of headings has been met."""
    mark = re.escape(separator)
    headings: dict[int, Column] = {}
    row: list[str] = []
    for field in re.finditer(
        rf'(?P<cell> *"(?P<quoted>(?>(?:[^"]|"")*))"|[^{mark}\r\n]*)(?P<more>{mark})?', text
    ):
        value = field["cell"].strip() if field["quoted"] is None else field["quoted"].replace('""', '"')
        if cell := field["cell"].strip():
            start = field.start() + field["cell"].index(cell)
            yield start, start + len(cell), headings.get(len(row), TOP), value
        row.append(value.strip("\ufeff \"'"))
        if not field["more"]:
            if not headings and 2 * len(names.intersection(row)) > len(names):
                headings = {place: below(TOP, name) for place, name in enumerate(row)}
            row = []


def _field(old: str, new: str) -> str:
    return '"{}"'.format(new.replace('"', '""')) if old.startswith('"') else new
