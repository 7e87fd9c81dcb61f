"""A goal in words as steps over one table: read by the grammar, or else from a form that a model writes."""

from __future__ import annotations

from datetime import date
from typing import Any, NamedTuple

import msgspec

from horncell.call import Context, Json
from horncell.errors import HorncellError, invalid
from horncell.frames.specs import listed
from horncell.models.asking import Brief, asked, compact
from horncell.models.faithful import check_query, unsaid
from horncell.models.schemas import one_of, record
from horncell.models.service import Models
from horncell.models.settings import HOW
from horncell.prism.tables import Table

EACH = "each"  # In place of no aggregate. A small model leaves out whatever it may.
MOST_PARTS = 8  # Of each list in a model's form.
_BOOKS = """books (900 rows): title (text), genre (Crime|Poetry|Travel), price (number), \
sold (number), published (date)
Goal: """
_EXAMPLES: list[tuple[str, Json]] = [
    (
        "how pricey is each kind of book, typically",
        {"by": [{"column": "genre"}], "select": [{"agg": "mean", "column": "price"}]},
    ),
    (
        "our two best-selling crime books",
        {
            "where": [{"column": "genre", "op": "eq", "value": "Crime"}],
            "select": [{"agg": EACH, "column": "title"}, {"agg": EACH, "column": "sold"}],
            "order": [{"column": "sold", "desc": True}],
            "limit": 2,
        },
    ),
    ("which authors are French", {"possible": False}),
    (
        "copies shifted year by year",
        {
            "by": [{"column": "published", "bucket": "year"}],
            "select": [{"agg": "sum", "column": "sold"}],
        },
    ),
    (
        "tally the books dearer than 10",
        {"where": [{"column": "price", "op": "gt", "value": 10}], "select": [{"agg": "count"}]},
    ),
]
REFRACT = Brief(
    "refract",
    "Turn the goal into a query on the table. `where` keeps rows: give only conditions that the goal states, "
    "and often there are none. `by` groups rows. `select` has aggregates, or `each` value of a column. Then "
    "come `order` and `limit`. Dates are YYYY-MM-DD. If the table cannot answer, `possible` is false.",
    [
        (_BOOKS + goal, {"possible": True, "where": [], "by": [], "select": []} | form)
        for goal, form in _EXAMPLES
    ],
)


class Refracted(NamedTuple):
    ref: str
    route: str  # `symbolic` or `model`.
    reading: str


class UnreadError(HorncellError):
    """The grammar has no one reading of the goal."""


async def refracted(ctx: Context, table: Table, goal: str) -> Refracted:
    try:
        return await read(ctx, table, goal)
    except UnreadError as unread:
        if ctx.system[Models].configured(REFRACT.task):
            return await written(ctx, table, goal)
        advice = f"Use the columns' own names ({', '.join(table.names)}), or set a language model. {HOW}"
        raise HorncellError("model_required", f"{unread.message} {advice}", **unread.details) from None


async def read(ctx: Context, table: Table, goal: str) -> Refracted:
    """The symbolic route."""
    found = await _reading(ctx, table, question=goal)
    if found["status"] == "ambiguous":
        raise UnreadError("unread", found["reason"], readings=[each["reading"] for each in found["readings"]])
    if found["status"] != "read":
        raise UnreadError("unread", found["reason"], words=found["words"])
    return await _ran(ctx, found, "symbolic")


async def written(ctx: Context, table: Table, goal: str) -> Refracted:
    """The model's route. It sees no row: it writes a form, and the frame tools compute every figure."""

    async def use(output: Json) -> Refracted:
        if not output["possible"]:
            message = f"The model finds no way to do that with the columns {', '.join(table.names)}."
            raise HorncellError("unanswerable", message)
        form: Json = {key: part for key, part in output.items() if key != "possible"}
        form["from"] = table.name
        form["select"] = [each | {"agg": None} if each["agg"] == EACH else each for each in form["select"]]
        found = await _reading(ctx, table, form=form)
        if found["status"] != "read":
            raise invalid(" ".join(found["errors"]))
        await check_query(goal, form, table.name, table.columns)
        values = [value for each in form["where"] for value in listed(each.get("value", []))]
        if guessed := await unsaid(goal, values):
            ctx.degrade(f"the model took the goal's own words to mean: {', '.join(guessed)[:300]}")
        return await _ran(ctx, found, "model")

    about = await _reading(ctx, table, question=goal, describe=True)
    return await asked(
        ctx,
        REFRACT,
        f"Today is {date.today()}.\n{about['tables']}\nGoal: {goal}",
        _schema(about["form_schema"], table),
        use,
    )


async def run(ctx: Context, ref: str, steps: list[Json]) -> str:
    """The ref of the last result. Each step is a `tool` and its `args`, but for the data."""
    for step in steps:
        await ctx.result(step["tool"], step["args"] | {"cache_ref": ref, "head": True})
        ref = ctx.nested[-1]["cache_ref"]
    return ref


async def _reading(ctx: Context, table: Table, **args: Any) -> Json:
    return await ctx.result(
        "questions.read", args | {"sources": [{"name": table.name, "cache_ref": table.ref}]}
    )


async def _ran(ctx: Context, found: Json, route: str) -> Refracted:
    await ctx.result("flow.into", {"plan": found["plan"], "lean": True})
    return Refracted(ctx.nested[-1]["cache_ref"], route, found["reading"])


def _schema(form: Json, table: Table) -> Json:
    """The form's schema, narrowed to short lists of this table's columns, so that decoding cannot stray."""
    shared = compact(form["properties"])  # Through text, so that no two parts are one object.
    parts: Json = {"possible": {"type": "boolean"}, **msgspec.json.decode(shared)}
    column = one_of(table.names)
    del parts["from"]
    for name in ("where", "by", "select", "having", "order"):
        parts[name]["items"]["properties"]["column"] = column
        parts[name]["maxItems"] = MOST_PARTS + len(table.names) * (name == "select")
    term, key = parts["select"]["items"], parts["by"]["items"]["properties"]
    term["properties"]["agg"] = one_of([*term["properties"]["agg"]["enum"], EACH])
    term["required"] = ["agg"]
    dates = [each["name"] for each in table.columns if each["kind"] == "date"]
    periods = [record(column=one_of(dates), bucket=key["bucket"])] if dates else []
    parts["by"]["items"] = {"anyOf": [record(column=column), *periods]}
    return form | {"properties": parts, "required": ["possible", "where", "by", "select"]}
