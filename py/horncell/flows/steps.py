"""One node's turn: its call, and what became of it."""

import time
from dataclasses import dataclass

from msgspec.structs import replace

from horncell.bridge import prolog
from horncell.call import Context, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.flows.checks import Cleared
from horncell.flows.journal import Record
from horncell.flows.plan import Node, branch_id
from horncell.flows.values import Binder, output_of
from horncell.ids import new_id
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs, Source
from horncell.payloads.work import compute
from horncell.tasks.service import Tasks

FOR_EVER = 1e9
FEEDBACK = "flow.request-feedback"


@dataclass(slots=True)
class Outcome:
    record: Record
    output: Payload | None = None
    body: Json | None = None  # The output as a reply shows it.


async def perform(ctx: Context, node: Node, cleared: Cleared, outputs: dict[str, Payload]) -> Outcome:
    began, binder = time.perf_counter(), Binder(ctx, node, cleared, outputs)
    try:
        args = await binder.arguments()
        if node.kind == "value":
            return done(await ctx.system[Refs].load(replace(ctx, inputs=[], dg={}), Source(**args)))
        if node.kind == "join":
            return done(await _joined(node.id, outputs))
    except HorncellError as error:
        return Outcome(Record("failed", error=error.as_json()))
    tool = ctx.system[Meshes].of(ctx.caller).tools.get(node.tool)
    if cleared.held and tool and "idempotency_key" not in tool.parameters:
        args = {"idempotency_key": new_id("step")} | args  # Its approval is its own, not an equal call's.
    outcome = await _outcome(ctx, node, cleared, await ctx.call(node.tool, args), binder.partial)
    outcome.record.duration_ms = round((time.perf_counter() - began) * 1000, 2)
    return outcome


async def collect(ctx: Context, node: Node, cleared: Cleared, record: Record) -> Outcome:
    """See to a node that was left waiting. Its call is not made again."""
    if inner := (record.error or {}).get("run_id"):
        return await _outcome(
            ctx, node, cleared, await ctx.call("runs.resume", {"run_id": inner}), record.partial
        )
    if not record.task_ref:
        return Outcome(record)
    tasks = ctx.system[Tasks]
    try:
        task = await tasks.of(ctx.caller, record.task_ref)
    except HorncellError as error:
        return Outcome(_failure(cleared, error, None))
    if task.status == "held":
        return Outcome(record)
    reply = await tasks.collect(await tasks.settled(task, FOR_EVER))
    return await _outcome(ctx, node, cleared, reply, record.partial)


def done(output: Payload) -> Outcome:
    return Outcome(Record("done", partial=output.partial), output)


async def _outcome(ctx: Context, node: Node, cleared: Cleared, reply: Reply, partial: bool) -> Outcome:
    dg, error = reply.dg, reply.error
    execution = dg.get("execution_id")
    if not error and node.tool == FEEDBACK and dg.get("unanswered"):
        error = HorncellError("input_required", reply.body["message"], request=reply.body)
    if error and (error.code == "input_required" or (error.code == "approval_required" and "task_ref" in dg)):
        return Outcome(
            Record("waiting", execution, partial=partial, error=error.as_json(), task_ref=dg.get("task_ref"))
        )
    if error:
        return Outcome(_failure(cleared, error, execution))
    output, body = await output_of(ctx, reply), reply.body
    if partial and not output.partial:
        output, body = output.noting(partial=True, ref=""), None  # type: ignore[assignment]
    for what in dg.get("degraded", ()):
        ctx.degrade(f"{node.id}: {what}")
    receipt, ctc = dg.get("deterministic_receipt", {}).get("fingerprint"), dg.get("ctc", {}).get("id")
    return Outcome(Record("done", execution, receipt, ctc, output.ref or None, output.partial), output, body)


def _failure(cleared: Cleared, error: HorncellError, execution: str | None) -> Record:
    said = str(error.details.get("outcome", ""))
    state = prolog.ask("schedule", "failure_state", cleared.effect, error.code, said)
    return Record(state, execution, error=error.as_json())


async def _joined(step: str, outputs: dict[str, Payload]) -> Payload:
    choice = outputs[f"{step}/choice"]
    taken = outputs.get(branch_id(step, choice.value["branch"]))
    report = {key: choice.value[key] for key in ("matched", "branch", "label")}
    if not taken:
        return Payload(value=report, partial=choice.partial)
    joined = Payload(value=report | {"result": await compute(taken, taken.json)}, blocks=taken.blocks)
    joined.partial, joined.screened, joined.redacted = (
        choice.partial or taken.partial,
        taken.screened,
        taken.redacted,
    )
    return await compute(taken, joined.measured)
