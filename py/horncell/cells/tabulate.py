"""Typed facts as a table: a row for each entity."""

from collections.abc import Sequence
from typing import Any

from horncell.call import Json
from horncell.cells.ops import Query

GOALS = {
    "attribute": "attribute(Entity, Column, Value)",
    "metric": "metric(Entity, Column, Value)",
    "relation": "relation(Entity, Column, Value)",
    "tag": "Column = tags, tag(Entity, Value)",
}


def tabulation(types: Sequence[str], entities: Sequence[Any] | None, limit: int) -> Query:
    """The query whose results `tabulated` takes."""
    goal = " ; ".join(GOALS[kind] for kind in dict.fromkeys(types))
    if entities is None:
        return Query(goal, limit=limit)
    # Not member/2, which a cell may have defined for itself.
    among = f"_List =.. [entities|Entities], arg(_, _List, Entity), ({goal})"
    return Query(among, {"Entities": list(dict.fromkeys(entities))}, limit)


def tabulated(results: list[Json], columns: Sequence[str] | None) -> list[Json]:
    """Where an entity has several values in a column, it gets a list of them."""
    rows: dict[str, tuple[Any, dict[str, list[Any]]]] = {}
    for result in results:
        entity, column = result["Entity"], str(result["Column"])
        if columns is None or column in columns:
            values = rows.setdefault(repr(entity), (entity, {}))[1]
            values.setdefault(column, []).append(result["Value"])
    names = columns or dict.fromkeys(name for _, values in rows.values() for name in values)
    key = "entity"
    while key in names:
        key = f"_{key}"
    return [
        {key: entity, **{name: _one(values[name]) for name in names if name in values}}
        for entity, values in rows.values()
    ]


def _one(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
