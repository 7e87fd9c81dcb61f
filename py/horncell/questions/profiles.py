"""What a table's columns hold, worked out once for each payload. Nothing here decides anything."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from horncell.call import Json
from horncell.catalog.lexical import words
from horncell.frames.columns import kind_of, read_numbers, scalars, texts, trimmed
from horncell.frames.dates import looks_dated, read_dates
from horncell.lazy import np, pl
from horncell.payloads.payload import Payload
from horncell.planning.contracts import stems
from horncell.readers.records import values_of

MOST_LABELS = 60  # A column with no more different values shows them all to the grammar.
LONGEST_VALUE = 200  # Bytes of a value that a question can name.
SAMPLE = 200  # Different values by which a column's kind, and its overlap with a key, are judged.
_GAPS = ["null", "none", "nan", "na", "n/a", "-", "?"]
_SEPARATORS = r"""(?:[\s_,.()'"’“”]|\b-\b)+"""


@dataclass(frozen=True, slots=True)
class Column:
    facts: Json
    values: pl.Series | None  # The different texts, and beside them the hashes of their `folded` forms.
    spellings: pl.Series | None
    sample: np.ndarray | None  # Hashes of some values, if the column could refer to a key.
    key: np.ndarray | None  # Sorted hashes of all values, if no two are the same.


def folded(text: pl.Series) -> pl.Series:
    """Text without the case, spacing and punctuation in which a question may differ from a cell."""
    return text.str.to_lowercase().str.replace_all(_SEPARATORS, " ").str.strip_chars()


def name_facts(name: str) -> Json:
    return {"name": name, "words": [word.casefold() for word in words(name)], "stems": stems(name)}


def profile(data: Payload) -> list[Column]:
    if "profile" not in data.memo:
        data.memo["profile"] = [_column(values) for values in data.table()]
    return data.memo["profile"]  # type: ignore[no-any-return]


def _column(whole: pl.Series) -> Column:
    cells = scalars(whole.drop_nulls())
    different = cells.unique(maintain_order=True)
    kind, gaps = _kind(different)
    numeric = (
        read_numbers(texts(different))[0] if kind == "number" and cells.dtype == pl.String else different
    )
    facts = name_facts(whole.name) | {
        "kind": kind,
        "gaps": gaps,
        "different": len(different),
        "filled": len(cells),
        "range": [numeric.min(), numeric.max()] if kind == "number" else [],
        "years": [str(end)[:4] for end in (different.min(), different.max())] if kind == "date" else [],
        "labels": [],
        "recased": kind == "text"
        and texts(different).str.strip_chars().str.to_lowercase().is_duplicated().any(),
    }
    values = None
    if different.dtype == pl.String and kind != "date":
        values = different.filter(different.str.len_bytes() <= LONGEST_VALUE)
    if len(different) <= MOST_LABELS and kind != "date":
        facts["labels"] = values_of(different if values is None else values)
    sample = key = None
    if kind == "text" or (kind == "number" and (numeric == numeric.floor()).all()):
        unique = len(different) == len(cells)
        sample = texts(_some(different)).hash().to_numpy()
        key = np.sort(texts(different).hash().to_numpy()) if unique else None
    return Column(facts, values, None if values is None else folded(values).hash(), sample, key)


def _some(different: pl.Series) -> pl.Series:
    return different.gather_every(len(different) // SAMPLE + 1)


def _kind(different: pl.Series) -> tuple[str, bool]:
    """The kind, by what most values are; and whether the only text among numbers is `n/a` or the like."""
    if different.is_empty():
        return "empty", False
    if different.dtype != pl.String:
        return kind_of(different), False
    some = trimmed(_some(different)).drop_nulls()
    if looks_dated(some) and 2 * read_dates(some)[1].sum() < len(some):
        return "date", False
    if 2 * read_numbers(some)[1].sum() >= len(some) or some.str.contains(r"^(0\d|\+)").any():
        return "text", False
    others = different.filter(read_numbers(different)[1]).str.strip_chars().str.to_lowercase()
    return "number", not others.is_empty() and others.is_in(_GAPS).all()


def found_values(tables: Mapping[str, list[Column]], phrases: Sequence[str]) -> Iterator[Json]:
    """The cells that each phrase spells, by table and column."""
    wanted = folded(pl.Series(phrases, dtype=pl.String))
    by_spelling: dict[str, list[str]] = {}
    for phrase, spelling in zip(phrases, wanted, strict=True):
        by_spelling.setdefault(spelling, []).append(phrase)
    hashes = wanted.filter(wanted != "").hash().implode()
    for table, columns in tables.items():
        for column in columns:
            if column.values is None or column.spellings is None:
                continue
            places = column.spellings.is_in(hashes).arg_true()
            if len(places):
                values = column.values.gather(places)
                for value, spelling in zip(values, folded(values), strict=True):
                    for phrase in by_spelling.get(spelling, ()):
                        yield {
                            "phrase": phrase,
                            "table": table,
                            "column": column.facts["name"],
                            "value": value,
                        }


def overlaps(tables: Mapping[str, list[Column]]) -> Iterator[Json]:
    """For each column without repeats, the columns of other tables that have values of it, and what share."""
    sampled = [
        (table, column.facts["name"], column.sample)
        for table, columns in tables.items()
        for column in columns
        if column.sample is not None
    ]
    if not sampled:
        return
    sizes = np.array([len(sample) for _, _, sample in sampled])
    pooled, starts = np.concatenate([sample for _, _, sample in sampled]), sizes.cumsum() - sizes
    for parent, columns in tables.items():
        for key in columns if len(tables) > 1 else ():
            if key.key is None:
                continue
            present = key.key[np.searchsorted(key.key, pooled) % len(key.key)] == pooled
            shares = np.add.reduceat(present, starts, dtype=int) / sizes
            for place in np.flatnonzero(shares):
                table, name, _ = sampled[place]
                if table != parent:
                    ends = {"table": table, "column": name, "parent": parent, "key": key.facts["name"]}
                    yield ends | {"share": float(shares[place])}
