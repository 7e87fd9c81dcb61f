"""Finding and replacing sensitive values in parsed data, a column at a time."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec

from horncell.lazy import pl
from horncell.payloads.paths import headings_of, tables_in
from horncell.payloads.redaction.classes import Column, Kinds, Sensitive, cue
from horncell.payloads.redaction.placeholders import placeholder, spelling
from horncell.payloads.work import INLINE_BYTES
from horncell.readers.records import cells_of, column_of, values_of

TOP: Column = ("", "", -1)
KEYS: Column = ("", "(keys)", -1)
SAMPLE = 500
# One random number in ten passes a check digit, so most of a column has to: (share, fewest values).
EVIDENCE = {"neutral": (0.6, 1), "identifier": (0.9, 5), "other": (0.9, 5)}
_LONG_NUMBER = re.compile(r"[0-9](?:[ -]?[0-9]){11,19}")
_AMONG_TEXT = re.compile(r"(?<![\w./#=-])(?P<it>[0-9]{13,19})(?![\w/-]|\.[0-9])")
_HEADING = re.compile(r"[A-Za-z _#]{1,30}")
_RUN = re.compile(r"(?<!\w)\w+")

Changes = dict[Column, dict[Any, str]]


@lru_cache(256)
def _hints(kinds: Kinds) -> list[re.Pattern[str]]:
    """Apart, since Python skips to a pattern's first character only when it has one alternative."""
    return [re.compile(hint) for kind in kinds for hint in kind.hints]


def hinted(kinds: Kinds, text: str) -> bool:
    """Whether `text` is worth a closer look."""
    if len(text) > INLINE_BYTES:
        return _hinted(pl.Series([text]), kinds)
    for hint in _hints(kinds):  # noqa: SIM110 (a generator doubles the cost of a short text)
        if hint.search(text):
            return True
    return False


@lru_cache(8192)
def _suspected(kinds: Kinds, parent: str, key: str) -> tuple[Kinds, Kinds]:
    """The classes that a field is named for, and those that its name speaks against."""
    cues = {kind: cue(kind, parent, key) for kind in kinds}
    return tuple(k for k in kinds if cues[k] == "named"), tuple(k for k in kinds if cues[k] == "other")


@lru_cache(1024)
def names_any(kinds: Kinds, keys: frozenset[str]) -> bool:
    return any(_suspected(kinds, "", key)[0] for key in keys)


def below(column: Column, key: str) -> Column:
    return column[1], key, -1


class Screen:
    """One pass over one payload. It remembers what it replaced."""

    def __init__(self, key: bytes, records: Kinds, text: Kinds, restored: dict[str, str]) -> None:
        self.records, self.text = records, text
        self.restored = restored  # Real values that this call sent, which may come back anywhere.
        self.bare: Kinds = ()  # The classes that need no word before them in free text.
        self.real: dict[str, Any] = {}  # By placeholder.
        self.known: dict[str, str] = {}  # Placeholders, by the spelling met.
        self.fields: defaultdict[str, dict[str, None]] = defaultdict(dict)  # By class.
        self._key = key
        self._headings: dict[Column, Column] = {}  # For rows that are lists: the names of their places.

    def prose(self, text: str, known: bool = False) -> str:
        """Free text. With `known`, it also loses the values that were found in the records beside it."""
        text = self._inline(text, self.text, "text", self.bare)
        return _replaced(text, self.known) if known and self.known else text

    def value(self, value: Any) -> Any:
        """A JSON value. It is the same object if nothing in it is sensitive."""
        columns: defaultdict[Column, list[Any]] = defaultdict(list)
        _gather([value], TOP, columns)
        if grid := [column for column in columns if column[2] >= 0]:
            self._name_places(value, grid, columns)
        if not (
            grid or self.restored or hinted(self.records, msgspec.json.encode([*columns.values()]).decode())
        ):
            changes = self.changes({c: columns[c] for c in columns if _suspected(self.records, *c[:2])[0]})
        else:
            changes = self.changes(columns)
        return _changed(value, TOP, changes) if changes else value

    def changes(self, columns: dict[Column, list[Any]]) -> Changes:
        found = {name: self._column(self._headings.get(name, name), cells) for name, cells in columns.items()}
        return {name: changes for name, changes in found.items() if changes}

    def _name_places(self, value: Any, grid: list[Column], columns: dict[Column, list[Any]]) -> None:
        """A place goes by the name that the wrapper gives it, or else by a heading in its first cell."""
        tables = tables_in(value) if isinstance(value, dict) else []
        listed = {keys[-1]: headings_of(value, keys) for keys, _ in tables}
        for column in grid:
            names = listed.get(column[1], [])
            name = names[column[2]] if column[2] < len(names) else str(next(iter(columns[column]), ""))
            if names or (_HEADING.fullmatch(name) and _suspected(self.records, "", name)[0]):
                self._headings[column] = below(TOP, name)

    def frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A column with a placeholder in it becomes text. It is the same frame if there is none."""
        columns = {column.name: column.alias("") for column in frame}  # Polars takes ^a$ for a pattern.
        changed = [new.alias(n) for n, old in columns.items() if (new := self._series(n, old)) is not old]
        return frame.with_columns(changed) if changed else frame

    def _series(self, name: str, series: pl.Series) -> pl.Series:
        column, kind = below(TOP, name), series.dtype
        named = _suspected(self.records, *column[:2])[0]
        if kind == pl.Binary or kind.is_nested():
            records = [{name: cell} for cell in values_of(series)]
            screened = self.value(records)
            return series if screened is records else column_of(name, [c[name] for c in screened])
        if kind in (pl.Boolean, pl.Null) or not (named or self.restored or _hinted(series, self.records)):
            return series
        distinct = series.drop_nulls().unique(maintain_order=True)
        cells = values_of(distinct)
        if not (found := self._column(column, cells)):
            return series
        shown = [
            found.get(cell, cell if type(cell) is str else spelling(cell) or str(cell)) for cell in cells
        ]
        return series.replace_strict(distinct, shown, default=None, return_dtype=pl.String)

    def _column(self, column: Column, cells: Sequence[Any]) -> dict[Any, str]:
        kinds = self.records
        named, excused = _suspected(kinds, column[0], column[1])
        if not (named or self.restored or hinted(kinds, "\n".join(map(str, cells)))):
            return {}
        texts = {cell: text for cell in dict.fromkeys(cells) if (text := spelling(cell))}
        found: dict[Any, str] = {}
        for kind in kinds:
            if kind in named or _evident(kind, column, texts.values()):
                for cell in [cell for cell, text in texts.items() if kind.possible.fullmatch(text)]:
                    if kind in named or (kind.valid and kind.valid(texts[cell])):
                        found[cell] = self._hide(kind, cell, texts.pop(cell), column[1])
        prose = "\n".join(text for text in texts.values() if not text.isdigit())
        bare = tuple(k for k in kinds if k.valid and (k in named or _evident_among(k, column, prose)))
        for cell, text in texts.items():
            if type(cell) is not str or text.isdigit():
                if text in self.restored:
                    found[cell] = self.restored[text]
            elif (self.restored or hinted(kinds, cell)) and (
                new := self._inline(cell, kinds, column[1], bare, excused)
            ) != cell:
                found[cell] = new
        return found

    def _inline(self, text: str, kinds: Kinds, field: str, bare: Kinds = (), excused: Kinds = ()) -> str:
        """Their column speaks for the classes in `bare`. Those in `excused` count only after a word."""
        for kind in kinds:
            if hinted((kind,), text):

                def hide(match: re.Match[str], kind: Sensitive = kind) -> str:
                    it = match["it"]
                    if match[0] == it and kind in excused and kind not in bare:
                        return it
                    if kind.valid and not kind.valid(it):
                        return match[0]
                    return match[0].removesuffix(it) + self._hide(kind, it, it, field)

                text = kind.inline.sub(hide, text)
                if kind in bare:
                    text = _AMONG_TEXT.sub(hide, text)
        return _replaced(text, self.restored) if self.restored else text

    def _hide(self, kind: Sensitive, real: Any, text: str, field: str) -> str:
        mark = self.known.get(text, "")
        if not mark.startswith(kind.name, 1):
            mark = self.known[text] = placeholder(self._key, kind, text)
        self.real.setdefault(mark, real)
        self.fields[kind.name][field or "value"] = None
        return mark


def _evident(kind: Sensitive, column: Column, texts: Iterable[str], least: int = 1) -> bool:
    """Whether the values alone show that a column holds the class."""
    if not kind.valid:
        return False
    numbers = list(filter(_LONG_NUMBER.fullmatch, texts))
    sample = numbers[:: len(numbers) // SAMPLE + 1]
    share, fewest = EVIDENCE[cue(kind, column[0], column[1])]
    return len(sample) >= max(fewest, least) and sum(map(kind.valid, sample)) >= share * len(sample)


def _evident_among(kind: Sensitive, column: Column, prose: str) -> bool:
    """The same of the numbers in a column's text that no word explains. One alone may be chance."""
    return _evident(kind, column, dict.fromkeys(_AMONG_TEXT.findall(kind.inline.sub("", prose))), 2)


def _hinted(series: pl.Series, kinds: Kinds) -> bool:
    if series.dtype.is_numeric():  # Only a card shows in a bare number: 13 to 19 digits, the first 2 to 6.
        numbers = series.cast(pl.Float64)
        long = numbers.filter((numbers >= 2e12) & (numbers <= 7e18))
        checked = len(long) > 0 and any(kind.valid for kind in kinds)
        return checked and (long.log10() % 1).is_between(0.3, 0.846).any()
    if series.dtype.is_temporal() or not kinds:
        return False
    hints = [hint for kind in kinds for hint in kind.hints]
    starting = [
        f"(?:^|[^0-9]){hint}" if re.match(r"\[\d", hint) else hint for hint in hints
    ]  # Not mid-number.
    return series.cast(pl.String).str.contains("|".join(starting)).any()


def _replaced(text: str, marks: dict[str, str]) -> str:
    """`text`, with a placeholder for each of the values that stands in it as whole words."""
    starting = defaultdict(set)
    for real in marks:
        if run := _RUN.search(real):
            starting[run[0]].add((len(real), run.start()))
    pieces: list[str] = []
    done = 0
    for run in _RUN.finditer(text):
        for length, lead in sorted(starting.get(run[0], ()), reverse=True):
            start = run.start() - lead
            end = start + length
            if start >= done and text[start:end] in marks and not text[end : end + 1].isalnum():
                pieces += text[done:start], marks[text[start:end]]
                done = end
    return "".join([*pieces, text[done:]]) if pieces else text


def _gather(values: list[Any], column: Column, columns: defaultdict[Column, list[Any]]) -> None:
    """Sort the plain values in `values`, which are all of one column, and in their parts, into `columns`."""
    kinds = set(map(type, values))
    if kinds <= {str, int}:
        columns[column] += values
        return
    if kinds == {float}:
        columns[column] += filter(float.is_integer, values)
    elif not kinds.isdisjoint((str, int, float)):
        columns[column] += [
            v for v in values if type(v) in (str, int) or (type(v) is float and v.is_integer())
        ]
    if dict in kinds:
        members = _members(values if kinds == {dict} else [value for value in values if type(value) is dict])
        columns[KEYS] += members
        for key, same in members.items():
            _gather(same, below(column, key), columns)
    if list in kinds:
        items = [item for value in values if type(value) is list for item in value]
        places = defaultdict(list)
        for place, cell in chain.from_iterable(enumerate(item) for item in items if type(item) is list):
            places[place].append(cell)
        _gather([item for item in items if type(item) is not list], column, columns)
        for place, same in places.items():
            _gather(same, (column[0], column[1], place), columns)


def _members(records: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """The values by key. Those of a table are taken a column at a time, with None where one is absent."""
    keys = dict.fromkeys(chain.from_iterable(records))
    if len(keys) * len(records) <= 2 * sum(map(len, records)):
        return {key: cells_of(records, key) for key in keys}
    members = defaultdict(list)
    for key, member in chain.from_iterable(map(dict.items, records)):
        members[key].append(member)
    return members


def _changed(value: Any, column: Column, changes: Changes) -> Any:
    if type(value) is dict:
        keys = changes.get(KEYS, {})
        return {
            keys.get(key, key): _changed(item, below(column, key), changes) for key, item in value.items()
        }
    if type(value) is list:
        return [
            [_changed(cell, (column[0], column[1], place), changes) for place, cell in enumerate(item)]
            if type(item) is list
            else _changed(item, column, changes)
            for item in value
        ]
    return changes[column].get(value, value) if column in changes and type(value) is not bool else value
