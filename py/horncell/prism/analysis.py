"""Findings that bear on a goal, computed by tools, and an account of them whose figures are all theirs."""

from __future__ import annotations

from typing import Literal, NamedTuple

import msgspec

from horncell.call import Context, Json
from horncell.errors import HorncellError, invalid
from horncell.frames.columns import column, numbers
from horncell.models.asking import Brief, asked, compact
from horncell.models.schemas import TEXT, record
from horncell.models.service import Models
from horncell.payloads.outline import PREVIEW_BYTES, abridged
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.payloads.rendering import cell_text
from horncell.payloads.work import compute
from horncell.prism.documents import rounded
from horncell.prism.queries import REFRACT, UnreadError, read, run, written
from horncell.prism.tables import Table, decided
from horncell.readers.records import records_of

Mode = Literal["exploratory", "comparative", "causal", "deductive"]
Depth = Literal["shallow", "deep"]
SHOWN_ROWS = 12  # Of a finding, in a reply and to a model.
SHOWN_COLUMNS = 20
ANALYZE = Brief(
    "analyze",
    "Answer the goal in one to four sentences, from the findings alone. Copy each figure from them: do no "
    "arithmetic, and add no other numbers. If they do not settle the goal, say so.",
    [
        (
            'Findings:\nsold by genre\n["genre","sum of sold"]\n["Crime",5210]\n["Poetry",340]\n'
            "Goal (comparative): what sells",
            {"answer": "Crime sells best, with 5,210 sold. Poetry is last, with 340."},
        )
    ],
    max_tokens=400,
)


class Finding(msgspec.Struct):
    title: str
    data: Payload
    records: list[Json]  # The first of them.
    count: int

    def as_json(self) -> Json:
        shown = {"records" if self.count <= SHOWN_ROWS else "preview": self.records}
        return {"title": self.title, **shown, "record_count": self.count, "cache_ref": self.data.ref}

    def digest(self) -> str:
        cut = f" (the first {SHOWN_ROWS} of {self.count} rows)" if self.count > SHOWN_ROWS else ""
        frame = rounded(
            self.data.table().head(SHOWN_ROWS)
        )  # Each digit, and each repeated key, costs a token.
        rows = [
            compact([abridged(cell, 100) for cell in row.values()][:SHOWN_COLUMNS])
            for row in records_of(frame)
        ]
        return "\n".join([self.title + cut, compact(frame.columns[:SHOWN_COLUMNS]), *rows])


class Analysis(NamedTuple):
    text: str
    findings: list[Finding]
    route: str  # Who wrote the text: `symbolic` or `model`.


async def analysed(ctx: Context, table: Table, goal: str, mode: Mode, depth: Depth) -> Analysis:
    findings: list[Finding] = []
    models = ctx.system[Models]
    if goal:
        try:
            found = await read(ctx, table, goal)
            return await _told([await _finding(ctx, found.reading, found.ref)])
        except UnreadError:
            if mode == "deductive" and models.configured(REFRACT.task):
                findings += await _deduced(ctx, table, goal)
    for view in decided("findings", "views", ctx.caller.mesh, goal, mode, depth, table.columns):
        try:
            ref = await run(ctx, table.ref, view["steps"])
            findings.append(await _finding(ctx, view["title"], ref))
        except HorncellError as error:
            if error.code != "invalid_arguments":
                raise
            ctx.degrade(f"no finding for {view['title']}: {error.message}")
    if goal and not models.configured(ANALYZE.task):
        ctx.degrade("no language model: the findings summarise all the data, and may not answer the goal")
    elif goal:
        try:
            return Analysis(await _explained(ctx, findings, goal, mode), findings, "model")
        except HorncellError as error:
            if error.code != "model_output_invalid":
                raise
            ctx.degrade("the model's account did not pass the evidence gate, so this is only the findings")
    return await _told(findings)


async def _deduced(ctx: Context, table: Table, goal: str) -> list[Finding]:
    """The model's own query for the goal, if it has one that passes."""
    try:
        found = await written(ctx, table, goal)
    except HorncellError as error:
        if error.code not in ("model_output_invalid", "unanswerable"):
            raise
        ctx.degrade("the model wrote no query for the goal, so the findings summarise all the data")
        return []
    return [await _finding(ctx, found.reading, found.ref)]


async def _finding(ctx: Context, title: str, ref: str) -> Finding:
    data = await ctx.system[Refs].get(ctx, ref)
    frame = await compute(data, data.table)
    rows = [abridged(row, PREVIEW_BYTES) for row in records_of(frame.head(SHOWN_ROWS))]
    return Finding(title, data, rows, frame.height)


async def _explained(ctx: Context, findings: list[Finding], goal: str, mode: Mode) -> str:
    async def use(output: Json) -> str:
        evidence = [finding.data.ref for finding in findings]
        verdict = await ctx.result(
            "agents.verify", {"answer": output["answer"], "evidence": evidence, "goal": goal}
        )
        if not verdict["passed"]:
            raise invalid(" ".join(verdict["critique"]))
        return str(output["answer"])

    prompt = "\n".join(["Findings:", *(finding.digest() for finding in findings), f"Goal ({mode}): {goal}"])
    return await asked(ctx, ANALYZE, prompt, record(answer=TEXT | {"minLength": 1}), use)


async def _told(findings: list[Finding]) -> Analysis:
    sentences = [await compute(finding.data, _sentence, finding) for finding in findings]
    return Analysis(" ".join(sentences), findings, "symbolic")


def _sentence(finding: Finding) -> str:
    """One row in full; of a label and its figures, the extremes; of any other table, its size."""
    frame, title = finding.data.table(), finding.title.rstrip(".")
    if finding.count == 1:
        return f"{title}: " + ", ".join(f"{k} {_figure(v)}" for k, v in finding.records[0].items()) + "."
    figures = [name for name in frame.columns[1:] if frame[name].dtype.is_numeric()]
    if figures and len(figures) == frame.width - 1:
        name = next((name for name in figures if name.startswith("sum")), figures[0])
        values = numbers(column(frame, name))
        if (high := values.arg_max()) is not None and (low := values.arg_min()) is not None:
            top, bottom = (
                f"{_figure(row[name])} ({cell_text(abridged(row[frame.columns[0]], 100)) or 'blank'})"
                for row in records_of(frame[[high, low]])
            )
            return f"{title}: {name} runs from {bottom} to {top}."
    return f"{title}: {finding.count:,} rows."


def _figure(value: object) -> str:
    if type(value) is float and abs(value) >= 1:
        return f"{value:,.2f}".removesuffix(".00")
    if type(value) is float:
        return f"{value:.3g}"
    return f"{value:,}" if type(value) is int and abs(value) >= 10_000 else cell_text(value) or "none"
