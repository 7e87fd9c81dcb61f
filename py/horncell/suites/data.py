"""`data.*`: JSON values in, JSON values out. Items keep their own keys and types."""

from __future__ import annotations

import asyncio
from contextvars import ContextVar
from itertools import chain
from typing import Annotated, Any

import msgspec

from horncell.call import Context, Json
from horncell.errors import HorncellError, exceeded, invalid
from horncell.frames import specs
from horncell.frames.columns import identity, numbered, table, unknown
from horncell.frames.requests import Filter, Sort, derive
from horncell.frames.specs import Specs, computed, listed
from horncell.lazy import pl
from horncell.payloads.bindings import Binding, compiled, filled
from horncell.payloads.paths import arrays_in, is_records, value_at
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs, Source
from horncell.payloads.rendering import written
from horncell.payloads.work import compute
from horncell.readers.records import picked, records_of, values_of
from horncell.tool import doc, tool

MAX_MAP_ITEMS = 1_000
MAX_MAP_CONCURRENCY = 16
MAX_ADDED_BYTES = 256 * 2**20
_mapping = ContextVar("mapping", default=False)


def _items(data: Payload) -> list[Any]:
    """The list itself, or the main list inside an object."""
    value = data.json()
    if isinstance(value, list):
        return value
    if isinstance(value, dict) and (arrays := arrays_in(value)):
        return next((items for _, items in arrays if items and is_records(items)), arrays[0][1])
    raise invalid("The data is not a list. Give a list, or the `path` to one.")


def _listing(data: Payload) -> Payload:
    """The data as a list whose `table()` has one row for each item."""
    if data.rows is not None or isinstance(data.value, list):
        return data
    items = _items(data)
    return data if items and is_records(items) else Payload(value=items, redacted=data.redacted)


def _chosen(data: Payload, rows: pl.Series | slice) -> Payload:
    if data.rows is not None:
        return data.chosen(rows)
    items = _items(data)
    return Payload(value=items[rows] if isinstance(rows, slice) else picked(items, rows))


def _objects(data: Payload) -> list[Json]:
    objects = listed(data.json())
    if not is_records(objects):
        raise invalid("The data is not an object or a list of objects.")
    return objects


def _shaped_like(data: Payload, objects: list[Json]) -> Payload:
    return Payload(value=objects[0], under="data") if isinstance(data.value, dict) else Payload(value=objects)


def _keys(data: Payload) -> list[str]:
    if data.rows is not None:
        return data.rows.columns
    return list(dict.fromkeys(chain.from_iterable(_objects(data))))


@tool("data.get", effect="none", pure=True)
async def get(ctx: Context, args: Source) -> Payload:
    """Get one nested field or list item out of JSON by its path."""

    def step(data: Payload) -> Payload:
        try:
            found = value_at(data.json(), args.path or [])
        except HorncellError as error:
            return Payload(value={"value": None, "found": False, "hint": error.message})
        return Payload(value=found, under="value", extra={"found": True})

    return await derive(ctx, Source(payload=args.payload, cache_ref=args.cache_ref), step)


class Keys(Source, kw_only=True):
    keys: list[str] | str


def _with_keys(data: Payload, names: list[str], *, keep: bool) -> Payload:
    known, wanted = _keys(data), dict.fromkeys(names)
    if known and (absent := wanted.keys() - set(known)) and len(absent) == len(wanted):
        raise unknown("key", names[0], known)
    kept = [name for name in wanted if name not in absent] if known else []
    kept = kept if keep else [name for name in known if name not in wanted]
    if data.rows is not None and data.value is msgspec.UNSET:
        result = Payload(rows=table(map(data.rows.get_column, kept), data.rows.height))
    else:
        result = _shaped_like(
            data, [{key: each[key] for key in kept if key in each} for each in _objects(data)]
        )
    return result.noting(extra={"missing_keys": sorted(absent)}) if known and absent else result


@tool("data.pick", effect="none", pure=True)
async def pick(ctx: Context, args: Keys) -> Payload:
    """Keep only some keys of a JSON object, or of each object in a list."""
    return await derive(ctx, args, lambda data: _with_keys(data, listed(args.keys), keep=True))


@tool("data.omit", effect="none", pure=True)
async def omit(ctx: Context, args: Keys) -> Payload:
    """Remove some keys from a JSON object, or from each object in a list."""
    return await derive(ctx, args, lambda data: _with_keys(data, listed(args.keys), keep=False))


class Some(Source, kw_only=True):
    n: Annotated[int, doc("How many; negative counts from the end.", ge=-(2**31), le=2**31)]


@tool("data.take", effect="none", pure=True)
async def take(ctx: Context, args: Some) -> Payload:
    """Keep the first or last N items of a list."""
    part = slice(args.n) if args.n >= 0 else slice(args.n, None)
    return await derive(ctx, args, lambda data: _chosen(data, part))


@tool("data.drop", effect="none", pure=True)
async def drop(ctx: Context, args: Some) -> Payload:
    """Skip the first or last N items of a list."""
    part = slice(args.n, None) if args.n >= 0 else slice(args.n)
    return await derive(ctx, args, lambda data: _chosen(data, part))


@tool("data.keys", effect="none", pure=True)
async def keys(ctx: Context, args: Source) -> Payload:
    """List the keys of a JSON object, or the column names of a table."""
    return await derive(
        ctx, args, lambda data: Payload(value={"keys": (names := _keys(data)), "count": len(names)})
    )


@tool("data.count", effect="none", pure=True)
async def count(ctx: Context, args: Source) -> Payload:
    """Count how many rows or items there are; also the keys of an object or the length of a text."""

    def step(data: Payload) -> Payload:
        value = data.json() if data.rows is None else data.rows
        if isinstance(value, dict):
            tables = [(path, items) for path, items in arrays_in(value) if is_records(items)]
            if tables:
                return Payload(value={"count": len(tables[0][1]), "of": ".".join(tables[0][0])})
        if isinstance(value, int | float | None):
            raise invalid("A single number, boolean or null has nothing to count.")
        unit = "keys" if isinstance(value, dict) else "characters" if isinstance(value, str) else "items"
        return Payload(value={"count": len(value), "of": unit})

    return await derive(ctx, args, step)


def _flat(node: Json, prefix: str, into: Json) -> Json:
    for key, value in node.items():
        if isinstance(value, dict) and value:
            _flat(value, f"{prefix}{key}.", into)
        elif prefix + key in into:
            raise invalid(f"Flattening would give two values the key {prefix + key!r}.")
        else:
            into[prefix + key] = value
    return into


@tool("data.flatten", effect="none", pure=True)
async def flatten(ctx: Context, args: Source) -> Payload:
    """Flatten nested JSON objects into dotted keys, or a list of lists into one list."""

    def step(data: Payload) -> Payload:
        if data.rows is not None and pl.Binary not in data.rows.dtypes:
            return Payload(rows=data.rows, value=data.value)
        if isinstance(data.value, list) and not is_records(data.value):
            return Payload(value=[item for inner in data.value for item in listed(inner)])
        return _shaped_like(data, [_flat(each, "", {}) for each in _objects(data)])

    return await derive(ctx, args, step)


class Merge(Source, kw_only=True):
    other: Annotated[Any, doc("An object, list or cache_ref; its values win.")] = msgspec.field(name="with")
    deep: Annotated[bool, doc("Merge nested objects too.")] = False


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merged(base.get(key), value) for key, value in over.items()}


@tool("data.merge", effect="none", pure=True)
async def merge(ctx: Context, args: Merge) -> Payload:
    """Merge two JSON objects, or append one list or table to another."""
    first = await ctx.system[Refs].load(ctx, args)
    second = await ctx.system[Refs].load(ctx, Source(payload=args.other))

    def step() -> Payload:
        top, bottom = (data.rows if data.value is msgspec.UNSET else None for data in (first, second))
        if top is not None and bottom is not None and top.schema == bottom.schema:
            return Payload(rows=top.vstack(bottom))
        base, over = first.json(), second.json()
        if isinstance(base, list) and isinstance(over, list):
            return Payload(value=base + over)
        if not isinstance(over, dict):
            raise invalid("Merge a list with a list, or an object into an object or a list of objects.")
        if len(objects := _objects(first)) * second.size > MAX_ADDED_BYTES:
            raise exceeded("merge_bytes", f"A merge adds at most {MAX_ADDED_BYTES >> 20} MB to a list.")
        return _shaped_like(first, [_merged(each, over) if args.deep else each | over for each in objects])

    return await compute(first.size + second.size, step)


class Unique(Source):
    by: Annotated[Specs | None, doc("Fields that identify an item; by default, all of it.")] = None


@tool("data.unique", effect="none", pure=True)
async def unique(ctx: Context, args: Unique) -> Payload:
    """Remove duplicates from a list or table, keeping the first of each distinct value."""

    def step(data: Payload) -> Payload:
        frame = (data := _listing(data)).table()
        columns = [computed(frame, spec) for spec in listed(args.by)] if args.by else frame.get_columns()
        if not columns:
            return _chosen(data, slice(1))
        firsts = numbered(map(identity, columns)).select(pl.struct(pl.all()).is_first_distinct())
        return _chosen(data, firsts.to_series())

    return await derive(ctx, args, step)


@tool("data.sort", effect="none", pure=True)
async def sort(ctx: Context, args: Sort) -> Payload:
    """Sort a JSON list of values, or of objects by some fields."""
    return await derive(ctx, args, lambda data: _chosen(items := _listing(data), args.rows(items)))


@tool("data.filter", effect="none", pure=True)
async def filter_items(ctx: Context, args: Filter) -> Payload:
    """Keep the items of a JSON list that match conditions. A plain value is the field `value`."""
    return await derive(ctx, args, lambda data: args.kept(ctx, _listing(data), _chosen))


class Aggregate(Source, kw_only=True):
    op: Annotated[str, doc("sum, mean, count, count_distinct, min, max, median, std or p90.")]
    field: Annotated[str | None, doc("The column; none for a list of numbers.")] = None


@tool("data.aggregate", effect="none", pure=True)
async def aggregate(ctx: Context, args: Aggregate) -> Payload:
    """One number from a whole column or list: its total, average, minimum, maximum, median or count."""

    def step(data: Payload) -> Payload:
        frame = _listing(data).table()
        field = args.field
        if field is None and args.op.lower() != "count":
            field = frame.columns[0] if frame.width == 1 else "value"
        (value,) = values_of(specs.group(frame, [], [{"field": field, "op": args.op}]).to_series())
        return Payload(value={"value": value})

    return await derive(ctx, args, step)


class Map(Source, kw_only=True):
    tool: str
    args: Annotated[Json, doc("Its arguments; `$item` or `$item.field` stands for each item.")]
    concurrency: Annotated[int, doc("Calls at once.", ge=1, le=MAX_MAP_CONCURRENCY)] = 4


def _bound(template: Any, item: Any) -> Any:
    def value_of(binding: Binding) -> Any:
        value = value_at(item, ".".join(binding.path) or [])
        return written(Payload(value=value), binding.form) if binding.form else value

    return filled(template, value_of)


def _calls(data: Payload, template: Json) -> list[Json]:
    items = _items(data) if data.rows is None else data.rows
    if len(items) > MAX_MAP_ITEMS:
        message = f"data.map makes at most {MAX_MAP_ITEMS:,} calls, and there are {len(items):,} items."
        raise exceeded("map_items", f"{message} Filter or slice them first.")
    template = compiled(template, lambda name, path: (name, path) if name == "item" else None)
    return [_bound(template, item) for item in (items if isinstance(items, list) else records_of(items))]


@tool("data.map", effect="none")
async def map_items(ctx: Context, args: Map) -> Payload:
    """Call a tool once for each item of a list, and collect the results in order."""
    if _mapping.get():
        raise exceeded("map_nesting", "data.map cannot run inside data.map. Flatten the list first.")
    data = await ctx.system[Refs].load(ctx, args)
    calls = await compute(data, _calls, data, args.args)
    results: list[Json] = [{} for _ in calls]
    turns, size, partial = iter(enumerate(calls)), 0, False

    async def work() -> None:
        nonlocal size, partial
        _mapping.set(True)  # Each worker is a task, with a context of its own.
        for index, call in turns:
            if size > MAX_ADDED_BYTES:
                error = exceeded("map_bytes", f"Not called: the results passed {MAX_ADDED_BYTES >> 20} MB.")
                results[index] = {"index": index, "error": error.as_json()}
                continue
            reply = await ctx.call(args.tool, call)
            outcome = {"error": reply.error.as_json()} if reply.error else {"result": reply.body}
            results[index] = {"index": index, **outcome}
            size += len(msgspec.json.encode(outcome))
            partial |= bool(reply.payload.partial if reply.payload else "task_ref" in reply.dg)

    await asyncio.gather(*(work() for _ in range(args.concurrency)))
    failed = sum("error" in result for result in results)
    return Payload(value=results, partial=partial or failed > 0, extra={"failed": failed})
