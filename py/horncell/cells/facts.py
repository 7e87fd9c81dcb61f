"""Facts as JSON: typed facts, patterns with holes, and the rows of a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from horncell.call import Json
from horncell.cells.ops import Pattern
from horncell.errors import HorncellError, did_you_mean, invalid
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
            try:
                kind = _kind(fact)
                if kind is None:
                    yield _untyped(fact)
                    continue
                extra = fact.get("attributes") if kind == "entity" else None
                fields = FIELDS[kind]
                row = [kind, *[fact[field] for field in fields if field in fact]]
                if not len(row) - 1 == len(fields) == len(fact) - ("type" in fact) - (type(extra) is dict):
                    raise _wrong_fields(fact, kind)
            except HorncellError as error:
                raise invalid(f"facts[{place}]: {error.message}") from error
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
    if (kind := _kind(fact)) is None:
        name, *values = _untyped(fact)
        return [name, *map(_slot, values)]
    if fact.keys() - {"type", *FIELDS[kind]}:
        raise _wrong_fields(fact, kind)
    return [kind, *(_slot(fact.get(field, {"var": field})) for field in FIELDS[kind])]


def typed_fact(predicate: str, args: list[Any]) -> Json:
    """The form in which a fact is asserted."""
    if len(fields := FIELDS.get(predicate, ())) == len(args) > 0:
        return {"type": predicate, **dict(zip(fields, args, strict=True))}
    return {"predicate": predicate, "args": args}


def _slot(value: Any) -> list[Any]:
    is_variable = isinstance(value, dict) and len(value) == 1 and isinstance(value.get("var"), str)
    return ["var", value["var"]] if is_variable else ["is", value]


def _untyped(fact: Json) -> list[Any]:
    name, args = fact.get("predicate"), fact["args"]
    if not (isinstance(name, str) and isinstance(args, list) and len(fact) == 2):
        raise invalid('A fact with `args` must be {"predicate": "name", "args": [...]}.')
    return [name, *args]


def _kind(fact: Json) -> str | None:
    """Its type, which may be told from its fields; None for any other predicate."""
    kind = fact.get("type")
    if type(kind) is str and kind in FIELDS:
        return kind
    if kind is not None:
        hint = did_you_mean(str(kind), FIELDS) or " For any other, give only `predicate` and `args`."
        raise invalid(f"There is no type {str(kind)[:80]!r}; the types are {', '.join(FIELDS)}.{hint}")
    if "args" in fact:
        return None
    return next((kind for kind in ("relation", "metric", "tag") if kind in fact), "attribute")


def _wrong_fields(fact: Json, kind: str) -> HorncellError:
    given = ", ".join(key for key in fact if key != "type")[:200]
    return invalid(f"The fields of the type {kind} are {', '.join(FIELDS[kind])}. This has: {given}.")
