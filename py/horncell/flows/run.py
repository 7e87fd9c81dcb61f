"""One attempt at a run: pl/flows/schedule.pl says which nodes start, and this awaits and records them."""

import asyncio
import time
from collections import Counter
from typing import Any

import msgspec

from horncell.bridge import prolog
from horncell.call import Context
from horncell.errors import HorncellError
from horncell.evidence.certificates import keep_certificates
from horncell.flows import journal, steps
from horncell.flows.checks import Checked
from horncell.flows.journal import CANCELLED, Head, Record, Request, Vertex
from horncell.flows.plan import INPUT
from horncell.flows.steps import Outcome
from horncell.payloads import stored
from horncell.payloads.payload import Payload
from horncell.payloads.work import INLINE_BYTES, compute
from horncell.store.database import Row, Transaction

Event = tuple[int, int | str]  # The place of a node that has ended, and its outcome for the schedule.
SLICE_SECONDS = 0.001  # How long pure steps keep the event loop to themselves.
CUT_OFF = HorncellError(
    "interrupted",
    "The run stopped while this step was under way. It may or may not have taken effect.",
    outcome="unknown",
)


class Run:
    """Pure nodes need no commit of their own. Any other starts only once all before it is durable."""

    def __init__(self, ctx: Context, head: Head, request: Request, checked: Checked, *, stored: bool) -> None:
        self.ctx, self.head, self.request, self.checked = ctx, head, request, checked
        self.nodes, self.cleared = checked.plan.nodes, checked.nodes
        self.outcomes: dict[int, Outcome] = {}
        self.retry = False
        self._stored = stored
        self._outputs = {INPUT: Payload(value=request.inputs)}
        self._readers = Counter(source for node in self.nodes for source, _ in node.edges)
        self._unsaved: dict[int, Outcome] = {}
        self._at_risk = False  # Something unsaved could not be computed again.
        self._yielded = time.monotonic()
        self._active: dict[int, asyncio.Task[Outcome]] = {}
        self._cancelled: asyncio.Future[Any] = asyncio.Future()

    def cancel(self) -> None:
        if not self._cancelled.done():
            self._cancelled.set_result(None)

    async def drive(self) -> None:
        """Run all that can run."""
        graph = [(place, cleared.needs) for place, cleared in enumerate(self.cleared)]
        engine = prolog.new_engine("schedule", "open_schedule", graph, self.checked.width)
        ended: list[Event] = []
        try:
            while True:
                places, passed = prolog.ask("schedule", "next_turn", engine, ended)
                for place, state in passed:
                    self._pass_over(place, state)
                if not (places or self._active):
                    return
                ended = await self._next(places)
        finally:
            prolog.tell("effects", "stop_engine", engine)
            if self._active:
                await self._abort()

    async def commit(self, reply: bytes | None = None, certificate: Row | None = None) -> None:
        """Make the head, and the nodes that changed, durable."""
        changed, self._unsaved, self._at_risk = self._unsaved, {}, False
        resumable, head = self.head.status not in ("completed", "cancelled"), self.head
        head.updated = time.time()
        head, new, self._stored = msgspec.structs.replace(head), not self._stored, True

        at_once = new and not resumable  # Its records will not change, so they need no rows of their own.

        def write(tx: Transaction) -> bool:
            if new:
                request = msgspec.json.encode(self.request) if resumable else None
                journal.insert(tx, head, self._graph(changed if at_once else {}), request, reply)
            journal.put_nodes(tx, rows)
            keep_certificates(tx, [certificate] if certificate else [])
            return new or journal.update(tx, head, reply)

        rows = [
            (head.id, place, outcome.record.task_ref, msgspec.json.encode(outcome.record), output)
            for place, outcome in ({} if at_once else changed).items()
            for output in [await self._dumped(place, outcome.output) if resumable else None]
        ]
        durable = not at_once  # A run of pure steps alone rides on its call's entry in the ledger.
        if not await self.ctx.system.db.write(write, durable=durable) and head.status != "cancelled":
            raise CANCELLED

    def _graph(self, outcomes: dict[int, Outcome]) -> list[Vertex]:
        records = {place: outcome.record for place, outcome in outcomes.items()}
        return [
            Vertex(node.id, node.tool, [earlier for earlier, _ in cleared.needs], records.get(place))
            for place, (node, cleared) in enumerate(zip(self.nodes, self.cleared, strict=True))
        ]

    async def _dumped(self, place: int, output: Payload | None) -> bytes | None:
        if not output or (self.cleared[place].pure and output.size > INLINE_BYTES):
            return None
        return await compute(output, stored.dumped, output)

    def note(self, place: int, outcome: Outcome) -> None:
        self.outcomes[place] = outcome
        self._unsaved[place] = Outcome(outcome.record, outcome.output)

    def _pass_over(self, place: int, state: str) -> None:
        earlier = self.outcomes.get(place)
        if not earlier or earlier.record.state in ("skipped", "blocked", "pending"):
            self.note(place, Outcome(Record(state)))
        elif earlier.record.state == "running":
            self.note(place, self._cut_off(place))

    async def _next(self, places: list[int]) -> list[Event]:
        """Start the nodes at `places`, and wait for some nodes to end."""
        actions = {place: self._action(place) for place in places}
        calls = [place for place in places if actions[place] == "run" and not self.cleared[place].pure]
        for place in calls:
            self.note(place, Outcome(Record("running")))
        if calls or self._at_risk:
            await self.commit()
        if not self._active and all(map(self._is_light, places)):
            return [await self._inline(place, action) for place, action in actions.items()]
        for place, action in actions.items():
            self._active[place] = asyncio.create_task(self._attempt(place, action))
        await asyncio.wait([self._cancelled, *self._active.values()], return_when=asyncio.FIRST_COMPLETED)
        if self._cancelled.done():
            raise CANCELLED
        ended = []
        for place in [place for place, task in self._active.items() if task.done()]:
            outcome = self._active[place].result()  # If this raises, `_abort` still sees to the node.
            del self._active[place]
            ended.append(self._end(place, outcome))
        return ended

    def _is_light(self, place: int) -> bool:
        """A pure node on small data is computed on the event loop, so a task of its own gains nothing."""
        sizes = (self._outputs[each.source].size for each in self.nodes[place].bindings)
        return self.cleared[place].pure and sum(sizes) <= INLINE_BYTES

    async def _inline(self, place: int, action: str) -> Event:
        if time.monotonic() > self._yielded + SLICE_SECONDS:
            await asyncio.sleep(0)
            self._yielded = time.monotonic()
        if self._cancelled.done():
            raise CANCELLED
        return self._end(place, await self._attempt(place, action))

    def _action(self, place: int) -> str:
        earlier = self.outcomes.get(place)
        if not earlier or (earlier.record.state == "done" and not earlier.output):
            return "run"
        return str(
            prolog.ask("schedule", "resumption", earlier.record.state, self.cleared[place].effect, self.retry)
        )

    async def _attempt(self, place: int, action: str) -> Outcome:
        node, cleared = self.nodes[place], self.cleared[place]
        if action == "run":
            return await steps.perform(self.ctx, node, cleared, self._outputs)
        if action == "collect":
            return await steps.collect(self.ctx, node, cleared, self.outcomes[place].record)
        return self.outcomes[place] if action == "reuse" else self._cut_off(place)

    def _end(self, place: int, outcome: Outcome) -> Event:
        """Take in what became of a node, and put that as the schedule wants it."""
        node = self.nodes[place]
        if outcome is not self.outcomes.get(place):
            self.note(place, outcome)
            if not self.cleared[place].pure:
                others = any(not self.cleared[other].pure for other in self._active)
                self._at_risk |= others or self.cleared[place].writes
        if not (output := outcome.output):
            return place, "waiting" if outcome.record.state == "waiting" else "failed"
        self._outputs[node.id] = output
        self._release(place)
        return place, int(output.value["branch"]) if node.chooses else 0

    def _release(self, place: int) -> None:
        """Let go of large outputs that no node will read again, and that the reply shows by their shape."""
        for source, _ in self.nodes[place].edges:
            self._readers[source] -= 1
            output = self._outputs.get(source)
            if not self._readers[source] and output and output.size > INLINE_BYTES:
                del self._outputs[source]
                for outcome in self.outcomes.values():
                    if outcome.output is output and outcome.body and not output.blocks:
                        outcome.output = None

    def _cut_off(self, place: int) -> Outcome:
        if prolog.ask("schedule", "resumption", "running", self.cleared[place].effect, False) == "unknown":
            return Outcome(Record("unknown", error=CUT_OFF.as_json()))
        return Outcome(Record("pending"))

    async def _abort(self) -> None:
        for task in self._active.values():
            task.cancel()
        ends = await asyncio.gather(*self._active.values(), return_exceptions=True)
        for place, end in zip(self._active, ends, strict=True):
            if isinstance(end, Outcome):
                self.note(place, end)
            elif place in self.outcomes and self.outcomes[place].record.state == "running":
                self.note(place, self._cut_off(place))
