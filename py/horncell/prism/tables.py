"""The table that a prism tool works on, and what Prolog is told of its columns."""

from __future__ import annotations

from typing import Annotated, Any

import msgspec

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.errors import invalid
from horncell.frames.columns import column, texts
from horncell.lazy import pl
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.questions.profiles import Column, profile
from horncell.tool import BUILTIN, doc

MOST_COLUMNS = 100  # That Prolog chooses among; those that the goal names come first.
KINDS = {"number": "number", "date": "date", "text": "text", "boolean": "text"}
SAME_ROWS = frozenset({"frame.filter", "frame.sort", "frame.slice", "frame.select"})
PERIOD = r"^\d{4}-(0[1-9]|1[0-2]|Q[1-4]|W\d\d)$"

Goal = Annotated[str, doc("In plain words.", max_length=2_000)]


class Table(msgspec.Struct):
    name: str  # What its rows are, as far as its source says: the grammar reads the name.
    ref: str
    data: Payload
    frame: pl.DataFrame
    columns: list[Json]  # As `pl/prism/columns.pl` describes them.

    @property
    def names(self) -> list[str]:
        return [each["name"] for each in self.columns]


async def table_of(ctx: Context, source: Source, goal: str = "") -> Table:
    """The source's rows, behind a ref that holds just those."""
    data = await ctx.system[Refs].load(ctx, source)
    if not data.ref or source.path:
        given = {"payload": source.payload, "cache_ref": source.cache_ref, "path": source.path}
        ref = (await ctx.result("frame.slice", given | {"head": True}))["cache_ref"]
        return await table_at(ctx, ref, goal)

    name = _name_of([call["tool"] for call in await ctx.system[Refs].chain(ctx.caller, data.ref)])

    def profiled() -> Table:
        frame, said = data.table(), goal.casefold()
        if not frame.width:
            raise invalid("The data has no rows or columns.")
        kept = set(sorted(frame.columns, key=lambda name: name.casefold() not in said)[:MOST_COLUMNS])
        series = [column(frame, name) for name in frame.columns]
        columns = [
            _described(*both) for both in zip(series, profile(data), strict=True) if both[0].name in kept
        ]
        return Table(name, data.ref, data, frame, columns)

    return await compute(data, profiled)


async def table_at(ctx: Context, ref: str, goal: str = "") -> Table:
    return await table_of(ctx, Source(cache_ref=ref), goal)


def decided(module: str, predicate: str, *inputs: Any) -> Any:
    """Ask `pl/prism/MODULE.pl`."""
    prolog.load(f"pl/prism/{module}.pl")
    return prolog.ask(f"prism_{module}", predicate, *inputs)


def _name_of(chain: list[str]) -> str:
    """The rows of `crm.list_deals` are deals, also once filtered or sorted, but not once grouped."""
    *since, source = chain or [""]
    kept = source and source not in BUILTIN and SAME_ROWS.issuperset(since)
    return source.removeprefix("tables.") if kept else "rows"


def _described(whole: pl.Series, profiled: Column) -> Json:
    facts, values = profiled.facts, profiled.values
    kind = KINDS.get(facts["kind"], "other")
    if kind == "text" and values is not None and len(values) and values.str.contains(PERIOD).all():
        kind = "period"
    about = {"name": facts["name"], "kind": kind, "distinct": facts["different"], "values": facts["labels"]}
    if kind != "date":
        return about
    held = whole.dtype in (pl.Date, pl.Datetime)
    return about | {"months": (whole.dt.truncate("1mo") if held else texts(whole).str.head(7)).n_unique()}
