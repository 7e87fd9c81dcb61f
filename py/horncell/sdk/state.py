"""A run's state, as the facts of rules/batteries/plans.pl in a cell. That pack says what is ready."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import msgspec

from horncell.errors import HorncellError
from horncell.sdk.errors import NotFoundError
from horncell.sdk.plan import Plan
from horncell.sdk.reply import Json, Reply

if TYPE_CHECKING:
    from horncell.sdk.client import Client

NAMESPACE = "plans"
LARGEST_KEPT = 1 << 20  # Bytes of one step's reply. A step with a larger one runs again on resumption.
MOST_ANSWERS = 1_000_000
Fact = tuple[Any, ...]  # A predicate, and its arguments after the run.


class Past(NamedTuple):
    """What earlier attempts at a run left."""

    results: dict[str, Reply]
    failures: Counter[str]
    verdicts: list[Json]


class State(Protocol):
    async def begin(self, plan: Plan, digest: str) -> Past:
        """Declare the run, or take it up again: every step without a result is then pending."""

    async def record(self, facts: Sequence[Fact]) -> list[str]:
        """Add facts, and give the steps that are then ready."""

    async def standing(self) -> tuple[str, dict[str, str]]:
        """The run's status, and each step's state."""


def result_facts(step: str, reply: Reply) -> list[Fact]:
    text = msgspec.json.encode(reply)
    return [("node_result", step, text.decode())] if len(text) <= LARGEST_KEPT else []


class CellState:
    def __init__(self, client: Client, run: str) -> None:
        self._client, self._run = client, run

    async def begin(self, plan: Plan, digest: str) -> Past:
        goals = (
            "stale_run(Stale), Stale \\== Run",
            "plan_run(Run, Digest, _)",
            "node_result(Run, Node, Json)",
            "node_event(Run, Node, failed)",
            "node_verdict(Run, Node, Verdict, Claim)",
        )
        try:
            reply = await self._batch([], goals)
        except HorncellError as error:
            if error.code != "unknown_predicate":
                raise
            await self._client.call("batteries.install_many", ids=["plans"], namespace=NAMESPACE)
            reply = await self._batch([], goals)
        stale, declared, kept, failed, verdicts = _answers(reply)
        if declared and declared[0]["Digest"] != digest:
            raise HorncellError("conflict", f"The run {self._run} has other steps or inputs. Use a new id.")
        kept = [] if "redacted" in reply.dg else kept  # They are no longer what the steps gave.
        results = {row["Node"]: await self._restored(row["Json"]) for row in kept}
        facts: list[Fact] = [] if declared else [("plan_run", digest, plan.goal)]
        for place, step in enumerate(plan.steps, 1):
            if not declared:
                facts.append(("plan_node", step.id, step.kind, place))
                facts += [("plan_needs", step.id, earlier) for earlier in plan.needs(step)]
            elif step.id not in results:
                facts.append(("node_event", step.id, "pending"))
        forgotten = [{"op": "forget", "tag": f"run:{row['Stale']}"} for row in stale]
        if ops := [*forgotten, *self._asserting(facts)]:
            await self._batch(ops, ())
        return Past(results, Counter(row["Node"] for row in failed), verdicts)

    async def record(self, facts: Sequence[Fact]) -> list[str]:
        *_, ready = _answers(await self._batch(self._asserting(facts), ["ready(Run, Node)"]))
        return [row["Node"] for row in ready]

    async def standing(self) -> tuple[str, dict[str, str]]:
        status, states = _answers(await self._batch([], ["run_status(Run, S)", "node_state(Run, Node, S)"]))
        return status[0]["S"], {row["Node"]: row["S"] for row in states}

    async def _restored(self, text: str) -> Reply:
        """A reply that is whole does without its ref, if that has expired."""
        reply = Reply(msgspec.json.decode(text))
        try:
            if reply.ref and not reply.is_shape:
                await self._client.call("ephemerals.inspect", cache_ref=reply.ref)
        except NotFoundError:
            del reply.dg["cache_ref"]
        return reply

    def _asserting(self, facts: Sequence[Fact]) -> list[Json]:
        rows = [{"predicate": name, "args": [self._run, *args]} for name, *args in facts]
        return [{"op": "assert", "facts": rows, "tag": f"run:{self._run}"}] if rows else []

    async def _batch(self, ops: list[Json], goals: Sequence[str]) -> Reply:
        asked = {"op": "query", "bindings": {"Run": self._run}, "limit": MOST_ANSWERS}
        ops = [*ops, *(asked | {"prolog": goal} for goal in goals)]
        return await self._client.call("logic.batch", namespace=NAMESPACE, ops=ops, head=False)


def _answers(reply: Reply) -> list[list[Json]]:
    return [outcome["results"] for outcome in reply["results"] if "results" in outcome]
