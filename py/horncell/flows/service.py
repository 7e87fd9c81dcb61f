"""Certifying plans, and starting, joining and ending their runs."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from horncell.accounting.ledger import Ledger
from horncell.accounting.node import Node
from horncell.call import Channel, Context, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, invalid
from horncell.events import Events
from horncell.evidence.certificates import Certificates
from horncell.flows import journal, report, steps
from horncell.flows.checks import Checked, check, input_schema
from horncell.flows.journal import ABANDONED, CANCELLED, Head, Record, Request, head_of, heads
from horncell.flows.run import Run
from horncell.flows.skills import Skill, Skills
from horncell.flows.steps import Outcome
from horncell.ids import new_id
from horncell.payloads import stored
from horncell.payloads.holding import is_ref
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.signals import Signals
from horncell.store.database import Transaction
from horncell.system import Service, System
from horncell.tasks.records import decode_reply, encode_reply, stored_caller
from horncell.tasks.service import Tasks

POLL_SECONDS = 0.1
MEND_SECONDS = 0.5
JOINABLE_SECONDS = 3600  # For so long after it has ended, a detached run answers one repeat of its request.
MOST_CHANNELS = 10_000
KEEPER = "horncell-runs"  # The client name under which a run goes on unattended.


class Certified(NamedTuple):
    skill_handle: str
    ctc_id: str | None


class Flows(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.parked = asyncio.Event()  # Set when a run begins to wait.
        self._node = system[Node].id
        self._running: dict[str, Run] = {}
        self._stranded = 0.0  # When the end of a run last failed to be stored, until that is mended.
        self._channels: dict[str, Channel] = {}  # A run that waits goes on in its client's own sessions.
        system[Signals].on("cancelled runs", self._stop)

    async def certify(
        self,
        ctx: Context,
        plan: list[Json],
        *,
        goal: str,
        needed: Iterable[str] = (),
        unconfirmed: Iterable[str] = (),
        certificate: bool = True,
    ) -> Certified:
        """Validate a plan whose inputs are `needed`, and remember it under a handle."""
        checked = await check(ctx, plan, None)
        skill = Skill(steps=plan, description=goal, effect=checked.effect, unconfirmed=list(unconfirmed))
        if certificate:
            claims = report.plan_claims(plan, checked) | {"goal": goal, "needed": list(needed)}
            skill.certificate = await self.system[Certificates].mint(
                ctx, "plan", claims | {"unconfirmed": skill.unconfirmed}
            )
        return Certified(await self.system[Skills].remember(ctx.caller, skill), skill.certificate)

    async def save(self, ctx: Context, plan: list[Json], checked: Checked, terms: Json) -> Json:
        """Keep a valid plan as a skill, with a certificate that does not expire."""
        skill = Skill(steps=plan, effect=checked.effect, **terms)
        skill.input_schema = skill.input_schema or input_schema(checked, self.system[Meshes].of(ctx.caller))
        tools = dict.fromkeys(node.tool for node in checked.plan.nodes if node.tool)
        skill.description = skill.description or f"A saved flow that runs {', '.join(tools)}."
        claims = report.plan_claims(plan, checked) | {"goal": skill.description}
        skill.certificate = await self.system[Certificates].mint(ctx, "plan", claims, permanent=True)
        saved = (await self.system[Skills].save(ctx.caller, skill)).summary()
        return {key: saved[key] for key in ("skill_id", "tool_name")}

    async def run(self, ctx: Context, request: Request, unconfirmed: Iterable[str] = ()) -> Reply:
        """Validate a plan and run it as far as it goes. A repeat joins a run that outlived its request."""
        caller, now, key = ctx.caller, time.time(), ""
        mesh = self.system[Meshes].of(caller)
        if not all((tool := mesh.tools.get(str(step.get("tool")))) and tool.pure for step in request.steps):
            key = report.digest([caller.mesh, caller.server, request.steps, request.inputs])
            joinable = (
                "account = ? AND key = ? AND (detached = 1 OR status = 'running')"
                f" AND ({ABANDONED} OR detached = 1 AND (status IN ('running', 'waiting') OR updated > ?))"
            )
            for head in await heads(self.system.db, joinable, caller.account, key, now - JOINABLE_SECONDS):
                ctx.dg["joined"] = True
                return await self.resume(ctx, head.id)
        checked = await check(ctx, request.steps, request.inputs, unconfirmed)
        request.caller, request.sources = stored_caller(caller), mesh.sources
        request.rooted = bool(caller.channel and "roots" in caller.channel.capabilities)
        named = (new_id("run"), caller.account, caller.server, key, request.skill_id)
        head = Head(*named, "running", self._node, 0, now, now, None)
        return await self._attempt(Run(ctx, head, request, checked, stored=False))

    async def resume(
        self, ctx: Context, run_id: str, results: Json | None = None, *, retry: bool = False
    ) -> Reply:
        """Go on with a run, wait for whoever does, or give the reply that it ended with."""
        db = self.system.db
        while True:
            head = await head_of(db, ctx.caller, run_id)
            if head.status == "cancelled":
                raise CANCELLED
            if head.status == "completed" or (head.status == "failed" and not (retry or results)):
                return await self.last_reply(ctx, head) or Reply(head.summary(), ctx.dg)
            if head.status == "running" and not await heads(db, f"id = ? AND {ABANDONED}", run_id):
                await asyncio.sleep(POLL_SECONDS)
            elif run := await self._restored(ctx, head, results or {}):
                run.retry = retry
                reply = await self._attempt(run)
                if run.head.status not in journal.OPEN:
                    await self._collected(ctx, run.head)
                return reply

    async def last_reply(self, ctx: Context, head: Head) -> Reply | None:
        """The reply of a run that failed, or that completed after its first request had ended."""
        if head.status not in ("completed", "failed"):
            return None
        row = await self.system.db.one("SELECT reply FROM runs WHERE id = ?", head.id)
        await self._collected(ctx, head)
        if not (row and row[0]):
            return None
        reply = await asyncio.to_thread(decode_reply, row[0])
        ctx.dg |= {key: value for key, value in reply.dg.items() if key != "joined"}
        reply.dg = ctx.dg
        if ref := reply.dg.get("cache_ref"):
            with suppress(HorncellError):
                reply.payload = (await self.system[Refs].held(ctx.caller, ref)).payload
        return reply

    async def cancel(self, ctx: Context, head: Head) -> None:
        """Stop a run, and withdraw the calls of it that wait for approval."""

        def end(tx: Transaction) -> list[Record]:
            cancelled = journal.cancel(tx, "id = ? AND status <> 'completed'", head.id)
            return list(journal.records_in(tx, head.id).values()) if cancelled else []

        records = await self.system.db.write(end)
        self._channels.pop(head.id, None)
        self.system[Signals].send("cancelled runs", head.id)
        if run := self._running.get(head.id):
            while head.id in self._running:
                await asyncio.sleep(POLL_SECONDS / 10)
            records = [outcome.record for outcome in run.outcomes.values()]
        for record in records:
            if record.state == "waiting" and (inner := (record.error or {}).get("run_id")):
                await ctx.call("runs.cancel", {"run_id": inner})
            elif record.state == "waiting" and record.task_ref:
                for task in await self.system[Tasks].select("id = ? AND status = 'held'", record.task_ref):
                    await self.system[Tasks].cancel(task)

    def _stop(self, run_id: str) -> None:
        if run := self._running.get(run_id):
            run.cancel()

    async def _collected(self, ctx: Context, head: Head) -> None:
        """Somebody has seen how it ended, so a repeat of its request now runs afresh."""
        if head.detached and (ctx.caller.client != KEEPER or ctx.caller.depth):
            await self.system.db.execute(
                "UPDATE runs SET detached = 0 WHERE id = ? AND updated = ?", head.id, head.updated
            )

    async def _restored(self, ctx: Context, head: Head, results: Json) -> Run | None:
        """The run as it was left, under its own limits and the caller's. None if another was quicker."""

        def read(tx: Transaction) -> tuple[Request, dict[int, Outcome], list[str]] | None:
            if not (row := tx.one("SELECT request FROM runs WHERE id = ? AND request IS NOT NULL", head.id)):
                return None
            outputs: dict[int, bytes] = dict(
                tx.rows("SELECT place, output FROM run_nodes WHERE run = ?", head.id)
            )
            outcomes = {
                place: Outcome(record, stored.loaded(outputs[place]).measured() if outputs[place] else None)
                for place, record in journal.records_in(tx, head.id).items()
            }
            finished = [
                node["id"] for node in journal.trail(tx, head.id) if node["state"] in ("done", "waiting")
            ]
            return msgspec.json.decode(row[0], type=Request), outcomes, finished

        if not (found := await self.system.db.read(read)):
            return None
        request, outcomes, finished = found
        if request.caller["mesh"] != ctx.caller.mesh:
            raise HorncellError("conflict", "The run was started on other sources. Resume it where it began.")
        limits = (*ctx.caller.limits, *request.caller["limits"])
        channel = self._channel_for(ctx, head, request)
        ctx.caller = replace(ctx.caller, server=head.server, limits=limits, channel=channel)
        checked = await check(ctx, request.steps, request.inputs, finished={*finished, *results})
        run = Run(ctx, head, request, checked, stored=True)
        run.outcomes = outcomes
        for place in [place for place, outcome in outcomes.items() if outcome.record.state == "blocked"]:
            run.note(place, Outcome(Record("pending")))
        for name, result in results.items():
            _give(run, name, result)
        if not await self.system.db.write(lambda tx: journal.claim(tx, head, self._node)):
            return None
        head.status, head.node, head.detached = "running", self._node, 1
        return run

    def _channel_for(self, ctx: Context, head: Head, request: Request) -> Channel | None:
        present, first = ctx.caller.channel, self._channels.get(head.id)
        channel = first if first and not (present and present.client_id == first.client_id) else present
        if request.rooted and not (channel and "roots" in channel.capabilities):
            message = "The run's paths depend on its client's roots. Call runs.resume from that client."
            raise HorncellError("conflict", message)
        return channel

    async def _attempt(self, run: Run) -> Reply:
        head = run.head
        self._running[head.id] = run
        self._channels.pop(head.id, None)
        try:
            await self.system[Ledger].advance(run.ctx, run.checked.estimate)
            await run.drive()
            reply = await self._conclude(run)
        except BaseException as error:
            closing = isinstance(error, asyncio.CancelledError) and run.ctx.caller.client == KEEPER
            if not closing:  # Otherwise the next gateway finds it abandoned, and goes on.
                head.status = "cancelled" if error is CANCELLED else "interrupted"
            head.detached = 1
            try:
                await asyncio.shield(run.commit())
            except HorncellError:
                if not self._stranded:
                    self.system.spawn(self._stop_stranded())
                self._stranded = time.time()
            raise
        finally:
            del self._running[head.id]
        self.system[Events].publish(
            head.account, head.server, "events", f"flow.{head.status}", {"run_id": head.id}
        )
        return reply

    async def _stop_stranded(self) -> None:
        """The store may say of runs that ended while it was down that they go on here. Mend that."""

        def stop(tx: Transaction) -> None:
            here = "status = 'running' AND node = ? AND updated <= ?"
            ended = {run for (run,) in tx.rows(f"SELECT id FROM runs WHERE {here}", self._node, since)}
            for run in ended.difference(tuple(self._running)):
                tx.execute("UPDATE runs SET status = 'interrupted', detached = 1 WHERE id = ?", run)

        while since := self._stranded:
            await asyncio.sleep(MEND_SECONDS)
            with suppress(HorncellError):
                await self.system.db.write(stop)
                if since == self._stranded:
                    self._stranded = 0

    async def _conclude(self, run: Run) -> Reply:
        head = run.head
        if (place := report.obstacle(run)) is None:
            return await self._complete(run)
        waits = run.outcomes[place].record.state == "waiting"
        head.status, head.detached = "waiting" if waits else "failed", int(waits or head.detached)
        reply = report.stopped(run, place)
        if waits and (channel := run.ctx.caller.channel):
            self._channels[head.id] = channel
            if len(self._channels) > MOST_CHANNELS:
                del self._channels[next(iter(self._channels))]
        await run.commit(encode_reply(reply))
        if waits:
            self.parked.set()
        return reply

    async def _complete(self, run: Run) -> Reply:
        ctx, head, refs = run.ctx, run.head, self.system[Refs]
        reply = await report.completed(run)
        if run.request.save is not None:
            reply.body |= await self._saved(run)
        if head.detached and reply.payload:  # Whoever collects the reply may come much later.
            ctx.dg["cache_ref"] = await refs.mint(ctx, reply.payload)
            for body in (ctx.dg, *reply.body["execution_result"]["results"].values()):
                if is_ref(ref := body.get("cache_ref", "")):
                    await refs.keep(head.account, ref, time.time() + JOINABLE_SECONDS)
        parents = filter(None, [run.request.plan_certificate])
        certificate = self.system[Certificates].issue(ctx, "run", report.run_claims(run), parents)
        head.status, head.certificate, reply.body["ctc"] = "completed", certificate[0], ctx.dg["ctc"]
        await run.commit(encode_reply(reply) if head.detached else None, certificate)
        return reply

    async def _saved(self, run: Run) -> Json:
        ctx, request = run.ctx, run.request
        try:
            on_any_input = await check(ctx, request.steps, None, finished={node.id for node in run.nodes})
            return await self.save(ctx, request.steps, on_any_input, request.save or {})
        except HorncellError as error:  # The steps have run, so their results are still owed.
            return {"skill_error": error.as_json()}


def _give(run: Run, name: str, result: object) -> None:
    """Take the caller's word for the result of a step that asked for input, or whose outcome is unknown."""
    for place, outcome in run.outcomes.items():
        record, error = outcome.record, outcome.record.error or {}
        if run.nodes[place].id != name:
            continue
        if record.state == "waiting" and "run_id" not in error and (asked := error.get("request")):
            result = asked.get("current_data", {}) | (result if isinstance(result, dict) else {})
            if missing := [field for field in asked["missing_fields"] if field not in result]:
                raise invalid(f"`results` for step {name} must be an object with {', '.join(missing)}.")
        elif record.state != "unknown":
            break
        given = steps.done(Payload(value=result))
        given.record.given = True
        return run.note(place, given)
    raise invalid(
        f"No step {name[:80]!r} of this run waits for input or has an unknown outcome. See runs.get."
    )
