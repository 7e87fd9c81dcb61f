"""`prism.*`: paging, reshaping, analysing, drawing and exporting a result."""

import asyncio
from typing import Annotated, Any

from horncell.call import Context, Json, Reply
from horncell.errors import HorncellError, invalid
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.prism import files
from horncell.prism.analysis import Depth, Mode, analysed
from horncell.prism.charts import Chart, charted
from horncell.prism.documents import Heading, Markup, Part, document, rounded
from horncell.prism.queries import refracted
from horncell.prism.tables import Goal, table_of
from horncell.tool import Args, doc, parser_of, tool

MAX_PER_PAGE = 10_000
MOST_SECTIONS = 12
REPORT_ROWS = 100  # Of each table in a report.
DATA = {"data": "payload", "content": "payload"}


class Paginate(Source):
    page: Annotated[int, doc("The first page is 1.", ge=1, le=10**12)] = 1
    per_page: Annotated[int, doc("Records on a page.", ge=1, le=MAX_PER_PAGE)] = 50


@tool("prism.paginate", effect="none", pure=True)
async def paginate(ctx: Context, args: Paginate) -> Payload:
    """Read one page of the records of a large result, by page number."""
    data = await ctx.system[Refs].load(ctx, args)
    records = data.rows if data.rows is not None else await compute(data, data.records)
    start, total = (args.page - 1) * args.per_page, len(records)
    page = slice(start, start + args.per_page)
    extra = {
        "page": args.page,
        "per_page": args.per_page,
        "total_records": total,
        "total_pages": -(-total // args.per_page),
        "has_more": start + args.per_page < total,
        "_no_head": True,
    }
    shown = Payload(value=records[page]) if isinstance(records, list) else data.chosen(page)
    return shown.noting(extra=extra)


class Refract(Source, kw_only=True):
    goal: Goal
    chart: Annotated[bool | str, doc("Also draw the result; text says how.")] = False
    verbose: Annotated[bool, doc("Has no effect: the reading is always shown.")] = False


@tool("prism.refract", effect="none", synonyms=DATA)
async def refract(ctx: Context, args: Refract) -> Payload:
    """Reshape a table from a goal in plain words: filter, group, total, rank. The reply shows its reading."""
    found = await refracted(ctx, await table_of(ctx, args, args.goal), args.goal)
    about: Json = {"route": found.route, "reading": found.reading}
    result = await ctx.system[Refs].get(ctx, found.ref)
    if args.chart:
        goal = "" if args.chart is True else args.chart
        picture = await charted(ctx, Chart(cache_ref=found.ref, goal=goal, subtitle=found.reading))
        return result.noting(extra=about | {"chart": picture.value}, blocks=picture.blocks)
    return result.noting(extra=about)


class Analyze(Source):
    goal: Goal = ""
    mode: Mode = "exploratory"
    depth: Depth = "shallow"


@tool("prism.analyze", effect="none", synonyms=DATA)
async def analyze(ctx: Context, args: Analyze) -> Payload:
    """Analyze a table for insights: summaries, comparisons, trends and correlations, told in words."""
    found = await analysed(ctx, await table_of(ctx, args, args.goal), args.goal, args.mode, args.depth)
    findings = [finding.as_json() for finding in found.findings]
    return Payload(value={"result": found.text, "route": found.route, "findings": findings})


@tool("prism.chart", effect="none", synonyms=DATA | {"type": "chart_type", "color": "series"})
async def chart(ctx: Context, args: Chart) -> Payload:
    """Draw a table as a PNG or SVG image: a bar, line, area, scatter or pie chart, histogram or heatmap."""
    return await charted(ctx, args)


class Render(Source):
    goal: Goal = ""
    format: Markup = "markdown"
    sections: Annotated[list[Goal], doc("A question for each.", max_length=MOST_SECTIONS)] = []
    title: str = ""


@tool("prism.render", effect="none", synonyms=DATA)
async def render(ctx: Context, args: Render) -> Payload:
    """Write a report on a table in Markdown, HTML or text, with a section and tables for each question."""
    table = await table_of(ctx, args, " ".join([args.goal, *args.sections]))
    parts: list[Part] = [Heading(1, args.title or args.goal or "Report")]
    for goal in args.sections or [args.goal]:
        found = await analysed(ctx, table, goal, "exploratory", "shallow")
        parts += [*[Heading(2, goal)] * bool(args.sections), found.text]
        for finding in found.findings:
            parts += [Heading(2 + bool(args.sections), finding.title)] * (len(found.findings) > 1)
            parts.append(Payload(rows=rounded(finding.data.table().head(REPORT_ROWS))))
            parts += [f"The first {REPORT_ROWS} of {finding.count:,} rows."] * (finding.count > REPORT_ROWS)
    parts += [files.INCOMPLETE] * table.data.partial
    parts += [f"Note: {what}." for what in ctx.dg.get("degraded", ())]
    size = sum(part.size for part in parts if isinstance(part, Payload))
    return Payload(text=await compute(size, document, parts, args.format), verbatim=True)


class Export(Source):
    format: files.Format = "csv"
    title: Annotated[str, doc("A heading, for markdown, html and text.")] = ""


@tool("prism.export", effect="none", pure=True, synonyms=DATA)
async def export(ctx: Context, args: Export) -> Payload:
    """Export or convert data to a file: CSV, TSV, JSON, Excel (xlsx), Parquet, Markdown or HTML."""
    data = await ctx.system[Refs].load(ctx, args)
    if args.format not in files.BINARY:
        text, escaped = await compute(data.size * 10, files.text_file, data, args.format, args.title)
        ctx.dg |= {"formulas_escaped": escaped} if escaped else {}
        return Payload(text=text, verbatim=True, extra={"format": args.format})
    file = await asyncio.to_thread(files.binary_file, data, args.format)
    blob, kind = await files.encoded(file), files.BINARY[args.format]
    resource = {"uri": f"horncell:export.{args.format}", "mimeType": kind, "blob": blob}
    shown = {"format": args.format, "bytes": len(file)}
    return Payload(value=shown, blocks=[{"type": "resource", "resource": resource}])


class Pipe(Args, kw_only=True):
    tool_name: str
    args: Json = {}
    head: Annotated[bool, doc("true: only the result's shape. false: all of it.")] | None = None
    analyze: Annotated[str | Json, doc("A goal, or {goal, mode, depth}.")] | None = None
    refract: Goal | None = None
    chart: Annotated[bool | str | Json, doc("true, a goal, or the arguments of prism.chart.")] | None = None


_STAGES = {"analyze": parser_of(Analyze), "refract": parser_of(Refract), "chart": parser_of(Chart)}


@tool("prism.pipe", effect="none")
async def pipe(ctx: Context, args: Pipe) -> Reply:
    """Run a tool, then analyze, reshape and chart its result. discovery.perform takes the same three."""
    stages = {name: _stage(name, given) for name in _STAGES if (given := getattr(args, name))}
    head = {} if args.head is None else {"head": args.head}
    stages |= {"refract": stages["refract"] | head} if args.refract else {}
    last = await ctx.call(args.tool_name, args.args if args.refract else args.args | head)
    if last.error or "cache_ref" not in last.dg:
        ctx.dg |= {key: last.dg[key] for key in last.dg.keys() & {"task_ref"}}
        said = {} if last.error else {"pipeline_error": invalid("The result is not data.").as_json()}
        return Reply(last.body | said, ctx.dg, last.error, blocks=last.blocks)
    beside: Json = {}
    blocks, envelopes = list(last.blocks), [last.dg]
    for name, given in stages.items():  # The tool has run, so a failure here must not lose its result.
        reply = await ctx.call(f"prism.{name}", given | {"cache_ref": last.dg["cache_ref"]})
        envelopes.append(reply.dg)
        if reply.error:
            beside["pipeline_error"] = {"stage": name, **reply.error.as_json()}
            break
        if name == "refract":
            last = reply
            stages.get("chart", {}).setdefault("subtitle", reply.body["reading"])
        else:
            shown = reply.body | {"cache_ref": reply.dg.get("cache_ref")}
            beside["analysis" if name == "analyze" else name] = shown
            blocks += reply.blocks
    for what in (what for envelope in envelopes for what in envelope.get("degraded", ())):
        ctx.degrade(what)
    ctx.dg |= {key: last.dg[key] for key in last.dg.keys() & {"cache_ref", "redacted", "ctc"}}
    return Reply(last.body | beside, ctx.dg, payload=last.payload, blocks=blocks)


def _stage(name: str, given: Any) -> Json:
    """A stage's arguments, checked before the tool runs."""
    args = given if isinstance(given, dict) else {} if given is True else {"goal": given}
    try:
        _STAGES[name](args)
    except HorncellError as error:
        raise invalid(f"`{name}`: {error.message}") from error
    return dict(args)
