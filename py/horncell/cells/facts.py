"""Facts as JSON: typed facts, patterns with holes, and the rows of a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from horncell.call import Json
from horncell.cells.ops import Pattern
from horncell.errors import did_you_mean, invalid
from horncell.lazy import pl
from horncell.readers.records import records_of

FIELDS = {
    "attribute": ("entity", "attribute", "value"),
    "relation": ("subject", "relation", "object"),
    "metric": ("entity", "metric", "value"),
    "tag": ("entity", "tag"),
    "context": ("key", "value"),
    "entity": ("name",),
}
ROWS_AT_ONCE = 1_000


@dataclass(slots=True)
class TypedFacts:
    """Rows for `AddRows`, from facts such as `{"type": "tag", "entity": "acme", "tag": "vip"}`."""

    facts: Sequence[Json]

    def __iter__(self) -> Iterator[list[Any]]:
        for place, fact in enumerate(self.facts):
            if "args" in fact:
                yield _untyped(fact, f"facts[{place}]")
                continue
            kind = _kind(fact, f"facts[{place}]")
            fields = FIELDS[kind]
            extra = fact.get("attributes") if kind == "entity" else None
            try:
                row = [kind, *map(fact.__getitem__, fields)]
            except KeyError:
                row = []
            if not row or len(fact) != len(fields) + ("type" in fact) + isinstance(extra, dict):
                raise invalid(_wrong_fields(fact, kind, f"facts[{place}]"))
            yield row
            if extra:
                yield from (["attribute", fact["name"], name, value] for name, value in extra.items())


class TableFacts:
    """Rows for `AddRows`: a `predicate` fact for each row, or else attributes of the entity in `key`."""

    def __init__(
        self, table: pl.DataFrame, predicate: str | None, key: str | None, columns: list[str] | None
    ) -> None:
        self.columns = columns or table.columns
        needed = dict.fromkeys(self.columns if key is None else [key, *self.columns])
        for name in needed if table.height else ():
            if name not in table.columns:
                raise invalid(f"The rows have no column {name!r}.{did_you_mean(name, table.columns)}")
        self.table, self.predicate, self.key = (
            table.select(map(table.get_column, needed) if table.height else ()),
            predicate,
            key,
        )

    def __iter__(self) -> Iterator[list[Any]]:
        for part in self.table.iter_slices(ROWS_AT_ONCE):
            for record in records_of(part):
                if self.key is None:
                    yield [self.predicate, *map(record.get, self.columns)]
                    continue
                entity = record.pop(self.key, None)
                yield ["entity", entity]
                yield from (["attribute", entity, *cell] for cell in record.items() if cell[1] is not None)


def pattern_of(fact: Json) -> Pattern:
    """A field that is left out is a variable of its own name, and `{"var": "X"}` is the variable X."""
    if "args" in fact:
        name, *values = _untyped(fact, "The pattern")
        return [name, *map(_slot, values)]
    kind = _kind(fact, "The pattern")
    if fact.keys() - {"type", *FIELDS[kind]}:
        raise invalid(_wrong_fields(fact, kind, "The pattern"))
    return [kind, *(_slot(fact.get(field, {"var": field})) for field in FIELDS[kind])]


def typed_fact(predicate: str, args: list[Any]) -> Json:
    """The form in which a fact is asserted."""
    if len(fields := FIELDS.get(predicate, ())) == len(args) > 0:
        return {"type": predicate, **dict(zip(fields, args, strict=True))}
    return {"predicate": predicate, "args": args}


def _slot(value: Any) -> list[Any]:
    is_variable = isinstance(value, dict) and len(value) == 1 and isinstance(value.get("var"), str)
    return ["var", value["var"]] if is_variable else ["is", value]


def _untyped(fact: Json, place: str) -> list[Any]:
    name, args = fact.get("predicate"), fact["args"]
    if not (isinstance(name, str) and isinstance(args, list) and len(fact) == 2):
        raise invalid(f'{place} has `args`, so it must be {{"predicate": "name", "args": [...]}}.')
    return [name, *args]


def _kind(fact: Json, place: str) -> str:
    kind = fact.get("type") or next((kind for kind in FIELDS if kind in fact), "attribute")
    if not isinstance(kind, str) or kind not in FIELDS:
        hint = did_you_mean(str(kind), FIELDS) or " For any other, give `predicate` and `args`."
        raise invalid(f"{place} has the type {str(kind)[:80]!r}; the types are {', '.join(FIELDS)}.{hint}")
    return "attribute" if kind == "entity" and "type" not in fact else kind


def _wrong_fields(fact: Json, kind: str, place: str) -> str:
    given = ", ".join(key for key in fact if key != "type")[:200]
    return f"{place} is of the type {kind}, whose fields are {', '.join(FIELDS[kind])}. It has: {given}."
