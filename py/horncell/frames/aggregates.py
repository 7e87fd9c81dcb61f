"""Aggregates, over a whole table or by groups."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice

from horncell.errors import exceeded
from horncell.frames.columns import (
    finite,
    identity,
    kind_of,
    long_decimals,
    magnitude,
    numbered,
    numbers,
    only,
    scalars,
    table,
    unknown,
)
from horncell.frames.compare import extremes, ranks
from horncell.frames.sums import Plan, decimal_total, divide, too_large, total, whole_type
from horncell.lazy import pl
from horncell.readers.records import all_finite

OPS = ("sum", "mean", "count", "count_distinct", "min", "max", "median", "std", "var", "first", "last", "p90")
SPELLINGS = {
    "total": "sum",
    "avg": "mean",
    "average": "mean",
    "size": "count",
    "distinct": "count_distinct",
    "distinct_count": "count_distinct",
    "nunique": "count_distinct",
    "n_unique": "count_distinct",
    "minimum": "min",
    "maximum": "max",
    "stddev": "std",
    "stdev": "std",
    "variance": "var",
}
MAX_AGGREGATES = 500
STREAMED_ROWS = 50_000  # Beyond this, Polars' streaming engine repays the cost of starting it.


def op_named(name: str) -> str:
    """The aggregate that `name` spells; `p0` to `p100` are percentiles."""
    op = SPELLINGS.get(name.lower(), name.lower())
    if op not in OPS and not re.fullmatch(r"p(100|\d\d?(\.\d{1,6})?)", op):
        raise unknown("aggregate", name, OPS)
    return op


def summarise(keys: Sequence[pl.Series], aggregates: Sequence[tuple[str, str, pl.Series]]) -> pl.DataFrame:
    """One row for each distinct `keys`, in their order, with a column for each (name, op, values).

    Without keys there is one row, also for an empty table.
    """
    if len(aggregates) > MAX_AGGREGATES:
        raise exceeded("aggregates", f"One call computes at most {MAX_AGGREGATES} aggregates.")
    groups = numbered(map(identity, keys))
    plans = [_plan(op_named(op), values, groups) for _, op, values in aggregates]
    parts = [part for plan in plans for part in plan.parts]
    inputs = numbered((values for values, _ in parts), "v")
    reductions = [
        getattr(pl.col(name), how)() if isinstance(how, str) else how(pl.col(name))
        for name, (_, how) in zip(inputs.columns, parts, strict=True)
    ]
    if keys:
        query = groups.hstack(inputs.get_columns()).lazy().group_by(groups.columns).agg(reductions)
        reduced = query.collect(engine="streaming" if groups.height > STREAMED_ROWS else "in-memory")
        reduced = _in_key_order(reduced, len(keys))
    else:
        reduced = inputs.select(reductions)
    columns = iter(reduced.get_columns())
    results = [next(columns).alias(key.name) for key in keys]
    for (name, _, _), plan in zip(aggregates, plans, strict=True):
        results.append(plan.finish(*islice(columns, len(plan.parts))).alias(name))
        if results[-1].dtype == pl.Float64 and not all_finite(results[-1]):
            raise too_large(name)
    return table(results)


def _in_key_order(groups: pl.DataFrame, keys: int) -> pl.DataFrame:
    """An order without ties: the keys themselves part "1" from "01", and NaN from null."""
    ranked = []
    for key in groups.get_columns()[:keys]:
        found = ranks(key)
        ranked += found if found[-1] is key or key.dtype == pl.Null else [*found, key]
    return groups.sort([pl.lit(rank) for rank in numbered(ranked)], nulls_last=True)


def _plan(op: str, values: pl.Series, groups: pl.DataFrame) -> Plan:
    if values.dtype == pl.Null:
        values = values.cast(pl.Int64)
    if op == "count":
        return Plan([(values, "count")], _whole)
    if op == "count_distinct":
        return Plan([(identity(values), lambda part: part.drop_nulls().n_unique())], _whole)
    if op in ("first", "last"):
        return Plan([(finite(values), lambda part: getattr(part.drop_nulls(), op)())])
    if op in ("sum", "mean", "min", "max") and (exact := long_decimals(values)) is not None:
        return Plan([(exact, op)]) if op in ("min", "max") else decimal_total(exact, mean=op == "mean")
    if op in ("min", "max"):
        return _extreme(op, values)
    values = finite(numbers(values, f", so it has no {op}"))
    if op in ("sum", "mean"):
        return total(values, mean=op == "mean")
    if op in ("std", "var"):
        return _spread(values, groups, root=op == "std")
    share = 0.5 if op == "median" else float(op[1:]) / 100
    return Plan([(values.cast(pl.Float64), lambda part: part.quantile(share, "linear"))])


def _whole(counts: pl.Series) -> pl.Series:
    return counts.cast(pl.Int64)


def _extreme(op: str, values: pl.Series) -> Plan:
    key = finite(extremes(values))
    if kind_of(key) != "date" or kind_of(scalars(values)) == "date":
        return Plan([(key, op)])
    # The answer is the text as it was written, so it travels behind a sortable form of its instant.
    sortable = (key.cast(pl.Datetime("us")).cast(pl.Int64) + 2 * 10**18).cast(pl.String)
    return Plan([(sortable + scalars(values), op)], lambda found: found.str.slice(19))


def _spread(values: pl.Series, groups: pl.DataFrame, *, root: bool) -> Plan:
    """The sample variance, from exact sums of distances to each group's middle value, which cancel little."""
    if values.dtype != pl.Float64:
        values = values.cast(whole_type(2 * magnitude(values)))
        values = (values - pl.Series([values.min()], dtype=values.dtype)).cast(pl.Float64)
    middle = pl.col("v").median().over(groups.columns) if groups.width else pl.col("v").median()
    beside = pl.DataFrame([*groups.get_columns(), values.alias("v")])
    distances = beside.select(pl.col("v") - middle).to_series().alias(values.name)
    if magnitude(distances) > 1e140:
        raise too_large(values.name)
    first, second = total(distances), total(distances * distances)

    def finish(count: pl.Series, *sums: pl.Series) -> pl.Series:
        plain, squares = first.finish(*sums[: len(first.parts)]), second.finish(*sums[len(first.parts) :])
        count = only(_whole(count), count > 1)
        variance = divide(squares - divide(plain * plain, count), count - 1).clip(0.0)
        return variance.sqrt() if root else variance

    return Plan([(values, "count"), *first.parts, *second.parts], finish)
