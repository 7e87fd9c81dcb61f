"""How callers name columns, aggregates and orders, and the table operations that take those names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec

from horncell.call import Json
from horncell.errors import exceeded, invalid
from horncell.frames.aggregates import op_named, summarise
from horncell.frames.columns import column, numbered, only, stretch, table, unknown
from horncell.frames.compare import order
from horncell.frames.conditions import Where, matches
from horncell.frames.dates import bucket
from horncell.frames.expressions import Hidden, evaluate, nothing_hidden
from horncell.frames.reshape import MAX_CELLS
from horncell.lazy import pl
from horncell.tool import Args, parser_of

Spec = str | Json
Specs = list[Spec] | Spec
_DIRECTIONS = {"asc": False, "ascending": False, "desc": True, "descending": True}


class Column(Args):
    field: str | None = None
    expr: str | None = None
    bucket: str | None = None
    timezone: str = "UTC"
    name: str | None = msgspec.field(name="as", default=None)


class Aggregate(Column, kw_only=True):
    op: str
    where: Where | None = None


class SortKey(Column):
    order: str | None = None
    direction: str | None = None
    desc: bool | None = None


_PARSERS: dict[type, Any] = {kind: parser_of(kind) for kind in (Column, Aggregate, SortKey)}


def listed(items: object) -> list[Any]:
    return items if isinstance(items, list) else [items]


def computed(frame: pl.DataFrame, spec: Spec | Column) -> pl.Series:
    """A column by name or path, a call such as `month(date)`, or `{field | expr, bucket, timezone, as}`."""
    if isinstance(spec, str):
        is_call = "(" in spec and spec.partition("(")[0].isidentifier() and spec not in frame.columns
        return evaluate(frame, spec) if is_call else column(frame, spec)
    wanted: Column = spec if isinstance(spec, Column) else _PARSERS[Column](spec)
    if (wanted.field is None) == (wanted.expr is None):
        raise invalid("Give a column as either `field`, its name, or `expr`, an expression.")
    values = computed(frame, wanted.field or "") if wanted.expr is None else evaluate(frame, wanted.expr)
    if wanted.bucket:
        values = bucket(values, wanted.bucket, wanted.timezone).alias(f"{values.name}_{wanted.bucket}")
    return values.alias(wanted.name) if wanted.name else values


def _check_size(frame: pl.DataFrame, columns: int) -> None:
    if (columns - frame.width) * frame.height > MAX_CELLS:
        raise exceeded("computed_cells", f"One call adds at most {MAX_CELLS:,} cells to a table.")


def existing(frame: pl.DataFrame, names: Sequence[str]) -> set[str]:
    """`names`, each of which must be a whole column."""
    known = set(frame.columns)
    for name in names:
        if name not in known and frame.shape != (0, 0):
            raise unknown("column", name, frame.columns)
    return set(names)


def select(
    frame: pl.DataFrame,
    columns: Specs | None,
    add: dict[str, str],
    drop: Sequence[str],
    rename: dict[str, str],
) -> pl.DataFrame:
    """Add, then choose, then drop, then rename."""
    if isinstance(columns, dict) and not columns.keys() & {"field", "expr"}:
        columns = [{"field": old, "as": new} for old, new in columns.items()]
    specs = listed(columns or "*")
    _check_size(frame, frame.width + len(add) + len(specs) - min(len(specs), frame.width))
    for name, text in add.items():
        added = [evaluate(frame, text).alias(name)]
        frame = frame.with_columns(added) if name in frame else frame.hstack(added)
    every = "*" not in frame.columns or not columns
    parts = (frame.get_columns() if spec == "*" and every else [computed(frame, spec)] for spec in specs)
    frame = table((values for part in parts for values in part), frame.height)
    dropped = existing(frame, drop)
    existing(frame, list(rename))
    kept = (values for values in frame.get_columns() if values.name not in dropped)
    return table((values.alias(rename.get(values.name, values.name)) for values in kept), frame.height)


def measured(frame: pl.DataFrame, spec: Json, hidden: Hidden = nothing_hidden) -> tuple[str, str, pl.Series]:
    """The name, op and column of `{field | expr, op, as, where}`. A count of no field counts rows."""
    wanted: Aggregate = _PARSERS[Aggregate](spec)
    op = op_named(wanted.op)
    rows = None if wanted.where is None else matches(frame, wanted.where, hidden)
    if op == "count" and wanted.expr is None and wanted.field in (None, "*"):
        return wanted.name or op, op, only(stretch(pl.Series([True]), frame.height), rows)
    values = computed(frame, msgspec.structs.replace(wanted, name=None))
    return wanted.name or f"{op}_{values.name}", op, only(values, rows)


def group(
    frame: pl.DataFrame, by: Specs, agg: list[Json] | Json, hidden: Hidden = nothing_hidden
) -> pl.DataFrame:
    """`agg` may also map fields to ops; without any, the rows of each group are counted."""
    if isinstance(agg, dict) and "op" not in agg:
        agg = [{"field": field, "op": op} for field, ops in agg.items() for op in listed(ops)]
    keys, aggregates = listed(by), listed(agg) or [{"op": "count"}]
    _check_size(frame, len(keys) + len(aggregates))
    return summarise(
        [computed(frame, key) for key in keys], [measured(frame, each, hidden) for each in aggregates]
    )


def sorted_rows(frame: pl.DataFrame, by: Specs, desc: bool, limit: int | None) -> pl.Series:
    """Row numbers in order. A key is `name`, `-name`, `name desc` or `{field, order}`."""
    _check_size(frame, len(listed(by)))
    return order([_sort_key(frame, spec, desc) for spec in listed(by)], limit)


def leading_rows(frame: pl.DataFrame, by: Specs, desc: bool, limit: int, per: Specs, ties: bool) -> pl.Series:
    """Row numbers of the first `limit` in each group of `per`; with `ties`, also those equal to the last."""
    _check_size(frame, len(listed(per)) + len(listed(by)))
    groups = [(computed(frame, spec), False) for spec in listed(per)]
    keys = groups + [_sort_key(frame, spec, desc) for spec in listed(by)]
    rows = order(keys)
    ranked = numbered(values.gather(rows) for values, _ in keys)
    place = pl.int_range(pl.len())

    def run_start(names: list[str]) -> pl.Expr:
        changes = [pl.col(name).ne_missing(pl.col(name).shift()) for name in names]
        return pl.when(pl.any_horizontal(place == 0, *changes)).then(place).forward_fill()

    rank = (run_start(ranked.columns) if ties else place) - run_start(ranked.columns[: len(groups)])
    return rows.filter(ranked.select(rank < limit).to_series())


def _sort_key(frame: pl.DataFrame, spec: Spec, desc: bool) -> tuple[pl.Series, bool]:
    if isinstance(spec, dict):
        key: SortKey = _PARSERS[SortKey](spec)
        if word := key.order or key.direction:
            if word.lower() not in _DIRECTIONS:
                raise unknown("order", word, _DIRECTIONS)
            return computed(frame, key), _DIRECTIONS[word.lower()]
        return computed(frame, key), desc if key.desc is None else key.desc
    name, _, word = spec.rpartition(" ")
    if spec not in frame.columns:
        if name and word.lower() in _DIRECTIONS:
            return computed(frame, name), _DIRECTIONS[word.lower()]
        if spec.startswith("-"):
            return computed(frame, spec[1:]), True
    return computed(frame, spec), desc
