"""`frame.*`: tables in, tables out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from horncell.call import Context, Json
from horncell.errors import invalid
from horncell.frames import reshape, specs
from horncell.frames.requests import Filter, Sort, derive, placeholders
from horncell.frames.specs import Spec, Specs, computed, listed
from horncell.lazy import pl
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.readers.records import values_of
from horncell.tool import doc, parser_of, tool

_source = parser_of(Source)


async def _rows(ctx: Context, source: Source, step: Callable[[pl.DataFrame], pl.DataFrame]) -> Payload:
    return await derive(ctx, source, lambda data: Payload(rows=step(data.table())))


class Select(Source):
    columns: Annotated[Specs | None, doc("To keep: names, {field, as}, {expr, as} or {field, bucket}.")] = (
        None
    )
    add: Annotated[
        dict[str, str],
        doc(
            "New columns by name: `price * qty`, `round(x, 2)`, `month(date)`, `'big' if x > 9 else 'small'`."
        ),
    ] = msgspec.field(default_factory=dict)
    drop: list[str] | str = msgspec.field(default_factory=list)
    rename: Annotated[dict[str, str], doc("Old name to new.")] = msgspec.field(default_factory=dict)


@tool("frame.select", effect="none", pure=True)
async def select(ctx: Context, args: Select) -> Payload:
    """Choose, rename or drop columns of a table, or add computed columns from a formula or a date bucket."""
    return await _rows(
        ctx, args, lambda t: specs.select(t, args.columns, args.add, listed(args.drop), args.rename)
    )


@tool("frame.filter", effect="none", pure=True)
async def filter_rows(ctx: Context, args: Filter) -> Payload:
    """Keep only the rows of a table that match conditions: equal to, over, under, between, containing."""
    return await derive(ctx, args, lambda data: args.kept(ctx, data, Payload.chosen))


@tool("frame.sort", effect="none", pure=True)
async def sort(ctx: Context, args: Sort) -> Payload:
    """Sort or rank the rows of a table. With `limit`, the top N: highest, lowest, latest or earliest."""
    return await derive(ctx, args, lambda data: data.chosen(args.rows(data)))


class Group(Source):
    by: Annotated[Specs, doc("Columns, or {field, bucket: day|week|month|quarter|year}.")] = msgspec.field(
        default_factory=list
    )
    agg: Annotated[
        list[Json] | Json, doc("[{field, op, as}]. op: sum mean count count_distinct min max median std p90.")
    ] = msgspec.field(default_factory=list)


@tool("frame.group", effect="none", pure=True)
async def group(ctx: Context, args: Group) -> Payload:
    """Group rows and aggregate: total, average, count, min or max by category or per day, month or year."""

    def step(data: Payload) -> Payload:
        return Payload(rows=specs.group(data.table(), args.by, args.agg, placeholders(ctx, data)))

    return await derive(ctx, args, step)


class Pivot(Source, kw_only=True):
    rows: Annotated[Specs, doc("The columns that label the rows.")]
    columns: Annotated[Specs, doc("The column whose values become columns, or {field, bucket}.")]
    values: Annotated[str | None, doc("The column to aggregate; without it, rows are counted.")] = None
    agg: Annotated[str | None, doc("sum (default), mean, count, min, max, median or first.")] = None


@tool("frame.pivot", effect="none", pure=True)
async def pivot(ctx: Context, args: Pivot) -> Payload:
    """Pivot table or crosstab: totals or counts with one column's values down and another's across."""
    if len(across := listed(args.columns)) != 1:
        raise invalid("`columns` names one column. Join several into one with concat(a, '-', b).")
    cell = {"field": args.values, "op": args.agg or ("sum" if args.values else "count")}

    def step(frame: pl.DataFrame) -> pl.DataFrame:
        _, op, values = specs.measured(frame, cell)
        keys = [computed(frame, key) for key in listed(args.rows)]
        return reshape.pivot(keys, computed(frame, across[0]), op, values)

    return await _rows(ctx, args, step)


class Join(Source, kw_only=True):
    left: Annotated[Any, doc("A cache_ref or rows.")] = None
    right: Annotated[Any, doc("A cache_ref or rows.")]
    on: Annotated[list[str] | str | dict[str, str], doc("Key columns, or {left name: right name}.")] = (
        msgspec.field(default_factory=list)
    )
    type: Annotated[str, doc("inner, left, right, full, semi, anti or cross.")] = "inner"
    suffix: str = "_right"


@tool("frame.join", effect="none", pure=True)
async def join(ctx: Context, args: Join) -> Payload:
    """Join two tables on key columns: look up, match or combine rows, or find those with no match."""
    if args.left is not None and (args.payload is not None or args.cache_ref):
        raise invalid("Give the left table once: as `left`, `cache_ref` or `payload`.")
    refs = ctx.system[Refs]
    left = await refs.load(ctx, args if args.left is None else _side(args.left, args.path))
    right = await refs.load(ctx, _side(args.right, None))
    on = list(args.on.items()) if isinstance(args.on, dict) else [(key, key) for key in listed(args.on)]

    def step() -> Payload:
        rows, unmatched = reshape.join(left.table(), right.table(), on, args.type, args.suffix)
        return Payload(rows=rows, extra=unmatched)

    return await compute(left.size + right.size, step)


def _side(given: Any, path: Any) -> Any:
    named = isinstance(given, dict) and given.keys() & {"cache_ref", "payload"}
    return _source({"path": path, **given}) if named else Source(payload=given, path=path)


class Slice(Source):
    offset: Annotated[int, doc("Rows to skip; negative counts from the end.", ge=-(2**31), le=2**31)] = 0
    limit: Annotated[int, doc("Rows to keep.", ge=0, le=2**31)] | None = None


@tool("frame.slice", effect="none", pure=True)
async def slice_rows(ctx: Context, args: Slice) -> Payload:
    """Take a range of rows from a table: the first N, the last N or a page."""

    def step(data: Payload) -> Payload:
        kept = range(data.table().height)[args.offset :][: args.limit]
        return data.chosen(slice(kept.start, kept.stop))

    return await derive(ctx, args, step)


class Explode(Source, kw_only=True):
    field: Annotated[str, doc("The column of lists. Its items' fields are then `FIELD.name`.")]


@tool("frame.explode", effect="none", pure=True)
async def explode(ctx: Context, args: Explode) -> Payload:
    """Unnest a column of lists, such as each order's line items or tags, into one row for each item."""
    return await _rows(ctx, args, lambda frame: reshape.explode(frame, args.field))


class Pluck(Source, kw_only=True):
    field: Annotated[Spec, doc("A column or dotted path.")]


@tool("frame.pluck", effect="none", pure=True)
async def pluck(ctx: Context, args: Pluck) -> Payload:
    """Extract one column of a table as a plain list of values."""
    return await derive(ctx, args, lambda data: Payload(value=values_of(computed(data.table(), args.field))))
