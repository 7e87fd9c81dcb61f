"""What the caller is told of a run, and what its certificate says."""

import hashlib
from typing import Any

import msgspec
from msgspec.structs import replace

from horncell.call import Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.flows.checks import CHECKS, Checked
from horncell.flows.run import Run
from horncell.flows.steps import Outcome
from horncell.payloads.shape import present

EARLIER_BYTES = 48_000  # Of the results before the last, together. The rest are given as refs.
ADVICE = {
    "failed": "runs.resume with retry: true tries it again, and repeats no finished step.",
    "unbound": "Send a mended plan. That is a new run, so leave out the writes among `completed_steps`.",
    "unknown": "It will not be sent again. If you find that it took effect, runs.resume with its result in "
    "`results` goes on from there.",
    "approval_required": "The run then goes on by itself; a repeat or runs.resume gives its result.",
    "input_required": "runs.resume with the answers in `results`, under the step's id, goes on from there.",
}


def digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def plan_claims(steps: list[Json], checked: Checked) -> Json:
    nodes = [{"id": n.id, "tool": n.tool, "needs": [name for name, _ in n.edges]} for n in checked.plan.nodes]
    found = {"effect": checked.effect, "estimated_credits": checked.estimate}
    return {"plan_sha256": digest(steps), "checks": CHECKS, "steps": nodes, **found}


def run_claims(run: Run) -> Json:
    shown = ("state", "execution_id", "receipt", "ctc", "cache_ref", "partial", "given")
    steps = [
        {"id": node.id, "tool": node.tool}
        | {key: value for key in shown if (value := getattr(run.outcomes[place].record, key))}
        for place, node in enumerate(run.nodes)
    ]
    hashes = {"plan_sha256": digest(run.request.steps), "input_sha256": digest(run.request.inputs)}
    return {"run_id": run.head.id, **hashes, "checks": CHECKS, "steps": steps}


def obstacle(run: Run) -> int | None:
    """The place of the node that most needs seeing to, if the run is not complete."""
    for state in ("unknown", "failed", "waiting"):
        if places := [place for place, outcome in run.outcomes.items() if outcome.record.state == state]:
            return min(places)
    return None


def stopped(run: Run, place: int) -> Reply:
    node, record = run.nodes[place], run.outcomes[place].record
    cause = dict(record.error or {})
    code, said = cause.pop("code"), cause.pop("message")
    verb = {"failed": "failed", "unknown": "has an unknown outcome", "waiting": "waits"}[record.state]
    unbound = record.state == "failed" and not record.execution_id and code == "invalid_arguments"
    advice = ADVICE[code if record.state == "waiting" else "unbound" if unbound else record.state]
    completed = _ids(run, "done")
    cause.pop("outcome", None)  # The step's outcome is not the run's.
    cause |= {"inner_run_id": cause["run_id"]} if "run_id" in cause else {}
    if len(held := [each.record.task_ref for each in run.outcomes.values() if each.record.task_ref]) > 1:
        cause["task_refs"] = held
    cause |= {"run_id": run.head.id, "step": node.id, "completed_steps": completed}
    cause |= {"outcome": "unknown"} if record.state == "unknown" else {}
    tool = f" ({node.tool})" if node.tool else ""
    stop = "" if said.endswith((".", ".)", "?")) else "."
    error = HorncellError(code, f"Step {node.id}{tool} {verb}: {said}{stop} {advice}", **cause)
    body = {"error": error.as_json(), "run_id": run.head.id, "status": run.head.status}
    if record.state != "waiting":
        body["execution_error"] = {"error": error.message, "completed_steps": completed}
    elif record.task_ref:
        run.ctx.dg["task_ref"] = record.task_ref
    return Reply(body, run.ctx.dg, error)


async def completed(run: Run) -> Reply:
    """Its payload is that of the last step that ran."""
    ran = {
        node.id: outcome
        for place, node in enumerate(run.nodes)
        if "/" not in node.id and (outcome := run.outcomes[place]).record.state == "done"
    }
    shown = list(ran)[-1:] if run.request.lean else list(ran)
    results: Json = {}
    repeated = run.request.step_outputs and not run.request.lean
    room = EARLIER_BYTES // (1 + repeated)
    for name in reversed(shown):
        body = await _body(run, ran[name])
        if results and (room := room - len(msgspec.json.encode(body))) < 0:
            ref = ran[name].record.cache_ref
            body = {"omitted": True, "cache_ref": ref} if ref else {"omitted": True}
        results[name] = body
    execution: Json = {"results": {name: results[name] for name in shown}}
    if repeated:
        execution["step_outputs"] = [{"step": name, "result": results[name]} for name in shown]
    if skipped := _ids(run, "skipped"):
        execution["skipped"] = skipped
    body = {"execution_result": execution, "run_id": run.head.id, "status": "completed"}
    if any(outcome.record.partial for outcome in run.outcomes.values()):
        body["partial"] = True
    last = ran[shown[-1]] if shown else None
    if last and last.record.cache_ref:
        body["cache_ref"] = run.ctx.dg["cache_ref"] = last.record.cache_ref
    blocks = [block for name in shown if (output := ran[name].output) for block in output.blocks]
    return Reply(body, run.ctx.dg, payload=last.output if last else None, blocks=blocks)


async def _body(run: Run, outcome: Outcome) -> Json:
    if outcome.body is None and outcome.output:
        ctx = replace(run.ctx, dg={}, inputs=[])
        tool = ctx.system[Meshes].of(ctx.caller).tools["flow.into"]
        outcome.body = (await present(ctx, tool, outcome.output, None)).body
        outcome.record.cache_ref = ctx.dg.get("cache_ref")
    return outcome.body or {}


def _ids(run: Run, state: str) -> list[str]:
    return [
        node.id
        for place, node in enumerate(run.nodes)
        if "/" not in node.id and place in run.outcomes and run.outcomes[place].record.state == state
    ]
