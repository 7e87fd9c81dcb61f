"""From a goal and a table to a picture: reshape if the goal asks for it, design, aggregate, draw."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec

from horncell.call import Context, Json
from horncell.errors import HorncellError, invalid
from horncell.frames.columns import column, numbered, unknown
from horncell.frames.specs import listed
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Source
from horncell.payloads.work import compute
from horncell.prism.draw import Painters
from horncell.prism.files import encoded
from horncell.prism.marks import points_of, specification
from horncell.prism.queries import refracted, run
from horncell.prism.tables import Goal, Table, decided, table_at, table_of
from horncell.readers.records import records_of, values_of
from horncell.tool import doc

Form = Literal["bar", "line", "area", "scatter", "pie", "histogram", "heatmap"]
Pixels = Annotated[int, doc("Of the plot, in pixels.", ge=100, le=2_000)]
MEDIA = {"png": "image/png", "svg": "image/svg+xml"}


class Chart(Source):
    goal: Goal = ""
    format: Literal["png", "svg"] = "png"
    chart_type: Annotated[Form, doc("By default, whichever suits the columns.")] | None = None
    x: Annotated[str, doc("The column along the axis.")] | None = None
    y: Annotated[list[str] | str, doc("The columns of values.")] = []
    series: Annotated[str, doc("The column that splits the values by colour.")] | None = None
    title: str = ""
    subtitle: Annotated[str, doc("By default, how the goal was read.")] = ""
    x_label: str = ""
    y_label: str = ""
    width: Pixels = 640
    height: Pixels = 360


async def charted(ctx: Context, args: Chart) -> Payload:
    given: Json = {"x": args.x or "", "y": listed(args.y), "series": args.series or ""}
    named = [name for name in (given["x"], *given["y"], given["series"]) if name]
    table = await table_of(ctx, args, " ".join([args.goal, *named]))
    wish, about = decided("charts", "wish", args.goal, table.columns), {"route": "symbolic"}
    if wish["question"]:
        table, about = await _reshaped(ctx, table, wish["question"])
        wish["named"] = table.names if "reading" in about and len(table.names) <= 3 else wish["named"]
    if not named and (records := await compute(table.data, _labelled, table)):
        table = await table_of(ctx, Source(payload=records))
        wish["named"] = []
    for name in set(named) - set(table.names):
        raise unknown("column", name, table.names)
    wish |= given | {"form": args.chart_type or wish["form"]}
    design = decided("charts", "design", ctx.caller.mesh, wish, table.columns, table.frame.height)
    if "refusal" in design:
        raise invalid(f"{design['refusal']} The columns are {', '.join(table.names)}.")
    table, design = await _aggregated(ctx, table, design)
    points, notes = await compute(table.data, points_of, table.frame, design)
    for note in notes:
        ctx.degrade(f"the chart does not show every row: {note}")
    notes += ["the data is incomplete"] * any(data.partial for data in ctx.inputs)
    notes += [f"does not heed: {about['unheeded']}"] if "unheeded" in about else []
    said = args.subtitle or about.get("reading")
    words = _words(args, design) | {"notes": "; ".join([said.rstrip("."), *notes] if said else notes)}
    written = await compute(points.height * 50, specification, points, design, words, args.width, args.height)
    image = await ctx.system[Painters].drawn(msgspec.json.encode(written), args.format)
    block = {"type": "image", "mimeType": MEDIA[args.format], "data": await encoded(image)}
    shown = {"chart_type": design["form"], "format": args.format, "title": words["title"], **about}
    shown |= {key: design[key] for key in ("x", "y", "series") if design[key]} | {"data_ref": table.ref}
    return Payload(value=shown, text=image.decode() if args.format == "svg" else None, blocks=[block])


async def _reshaped(ctx: Context, table: Table, question: str) -> tuple[Table, Json]:
    """The answer to the question. If nothing can read it, the whole table, under a title that says so."""
    try:
        found = await refracted(ctx, table, question)
    except HorncellError as error:
        if error.code != "model_required":
            raise
        unread = ", ".join(error.details.get("words", ())) or question
        ctx.degrade(f"no language model: the chart is of all the data, and does not heed: {unread}")
        return table, {"route": "symbolic", "unheeded": unread}
    return await table_at(ctx, found.ref), {"route": found.route, "reading": found.reading}


def _labelled(table: Table) -> list[Json]:
    """Numbers that come with no column of labels: a plain list by position, and one row by its names."""
    if any(each["kind"] != "number" for each in table.columns):
        return []
    if table.frame.height == 1:
        return [{"name": name, "value": value} for name, value in records_of(table.frame)[0].items()]
    values = values_of(table.frame["value"]) if table.names == ["value"] else []
    return [{"index": place, "value": value} for place, value in enumerate(values)]


async def _aggregated(ctx: Context, table: Table, design: Json) -> tuple[Table, Json]:
    """One row for each mark. Rows that would share a mark are summed, or counted if there is no measure."""
    if design["form"] in ("scatter", "histogram"):
        return table, design
    keys = [name for name in (design["x"], design["series"]) if name]

    def repeats() -> bool:
        return bool(numbered(column(table.frame, key) for key in keys).is_duplicated().any())

    if design["y"] and not design["bucket"] and not await compute(table.data, repeats):
        return table, design
    x = f"{design['bucket']} of {design['x']}" if design["bucket"] else design["x"]
    by = [{"field": design["x"], "bucket": design["bucket"] or None, "as": x}, *keys[1:]]
    agg = [{"op": "sum", "field": name, "as": f"sum of {name}"} for name in design["y"]]
    agg = agg or [{"op": "count", "as": "count of rows"}]
    ref = await run(ctx, table.ref, [{"tool": "frame.group", "args": {"by": by, "agg": agg}}])
    return await table_at(ctx, ref), design | {"x": x, "y": [each["as"] for each in agg]}


def _words(args: Chart, design: Json) -> Json:
    measures = ", ".join(design["y"]) or "rows"
    title = f"{measures} {'against' if design['form'] == 'scatter' else 'by'} {design['x']}"
    title += f" and {design['series']}" if design["series"] else ""
    return {
        "title": args.title or title[0].upper() + title[1:].replace("_", " "),
        "x": args.x_label or design["x"].replace("_", " "),
        "y": args.y_label or measures.replace("_", " "),
        "series": design["series"],
    }
