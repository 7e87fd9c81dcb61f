"""What the frame and data tools share: their common arguments, and running a step on loaded data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

from horncell.call import Context
from horncell.errors import HorncellError, invalid
from horncell.frames.columns import NAMES_SHOWN
from horncell.frames.conditions import Unmet, Where, matches, near_miss
from horncell.frames.expressions import Hidden
from horncell.frames.specs import Specs, leading_rows, sorted_rows
from horncell.lazy import pl
from horncell.payloads.paths import spelled, tables_in
from horncell.payloads.payload import Payload
from horncell.payloads.redaction import Redactor
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.tool import doc


class Filter(Source, kw_only=True):
    where: Annotated[
        Where,
        doc(
            "[{field, op, value}], all of which must hold; {any: [...]} for or. op: eq neq gt gte lt lte "
            "between in not_in contains starts_with ends_with is_null not_null. Or `a > 5 and b == 'x'`."
        ),
    ]

    def rows(self, ctx: Context, data: Payload, unmet: Unmet | None = None) -> pl.Series:
        """For each row, whether it is kept."""
        return matches(data.table(), self.where, placeholders(ctx, data), unmet)

    def kept(self, ctx: Context, data: Payload, choose: Callable[[Payload, pl.Series], Payload]) -> Payload:
        """What `choose` makes of those rows. If there are none, a note names a value that may be meant."""
        unmet: Unmet = []
        chosen = choose(data, rows := self.rows(ctx, data, unmet))
        note = "" if rows.any() else near_miss(unmet)
        return chosen.noting(extra={"note": note}) if note else chosen


def placeholders(ctx: Context, data: Payload) -> Hidden:
    """Lets a real value in a condition match the placeholder that replaced it."""

    def hidden(values: list[Any]) -> list[str]:
        real = [value for value in values if type(value) in (str, int)] if data.redacted else []
        return [mark for value in real for mark in ctx.system[Redactor].placeholders(value)]

    return hidden


class Sort(Source):
    by: Annotated[Specs, doc("Columns, or [{field, order: asc|desc}].")] = "value"
    desc: Annotated[bool, doc("Largest first.")] = False
    limit: Annotated[int, doc("Keep only the top N.", ge=0, le=2**31)] | None = None
    ties: Annotated[bool, doc("Also keep the rows tied with the Nth.")] = False
    per: Annotated[Specs, doc("The top N for each value of these columns.")] | None = None

    def rows(self, data: Payload) -> pl.Series:
        if self.ties or self.per:
            if self.limit is None:
                raise invalid("`ties` and `per` say which rows `limit` keeps. Give `limit` too.")
            return leading_rows(data.table(), self.by, self.desc, self.limit, self.per or [], self.ties)
        return sorted_rows(data.table(), self.by, self.desc, self.limit)


async def derive(ctx: Context, source: Source, step: Callable[[Payload], Payload]) -> Payload:
    """`step` of the source's data, off the event loop when that is large."""
    data = await ctx.system[Refs].load(ctx, source)
    try:
        return await compute(data, step, data)
    except HorncellError as error:
        tables = await compute(data, tables_in, data.value) if isinstance(data.value, dict) else []
        if not tables or not error.message.startswith("There is no column"):
            raise
        paths = ", ".join(repr(spelled(keys))[:100] for keys, _ in tables[:NAMES_SHOWN])
        advice = f"The rows are the first of these arrays, unless `path` picks another: {paths}."
        raise invalid(f"{error.message} {advice}") from error
