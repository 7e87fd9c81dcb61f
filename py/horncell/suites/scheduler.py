"""`scheduler.*`: tool calls at times, and when facts change."""

import re
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from horncell.accounting.ledger import refused
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, did_you_mean, exceeded, invalid
from horncell.ids import moment, new_id
from horncell.payloads.bindings import bindings_in
from horncell.payloads.payload import Payload
from horncell.scheduling import records, triggers
from horncell.scheduling.actions import generation_of, template_of
from horncell.scheduling.records import LIVE, UNDER_WAY, Firing, Schedule, SchedulerSettings, Terms
from horncell.scheduling.service import Scheduler
from horncell.scheduling.times import timing_of
from horncell.store.database import Transaction
from horncell.tasks.records import stored_caller
from horncell.tool import Args, Forward, doc, tool
from horncell.visibility import SEEN

LARGEST_ACTION = 256_000
NEXT_TIMES = 3
CALL_OPTIONS = ("head", "timeout", "idempotency_key")  # They may stand among a call's arguments.
PASSING_REF = re.compile(rb'"rc_[0-9a-f]{16}"')
BY_ID = {"id": "schedule_id"}


class Create(Args):
    schedule: Annotated[
        str,
        doc(
            '"every weekday at 9am", "every 15 minutes", "in 2 hours", a date and time, or cron.',
            max_length=200,
        ),
    ] = ""
    timezone: Annotated[str, doc("Such as Europe/Paris.", max_length=64)] = ""
    when: Annotated[
        str, doc("Or a Prolog goal: it fires for each new answer, and `args` may use $answer.Variable.")
    ] = ""
    namespace: Annotated[str, doc("The goal's cell.")] = "default"
    existing: Annotated[bool, doc("Also fire for the answers that the goal has now.")] = False
    tool: Annotated[str, doc("The tool to call.")] = ""
    args: Annotated[Json, doc("Its arguments, or a plan's input.")] | None = None
    plan: Annotated[list[Json], doc("Or steps for flow.into.")] = []
    goal: Annotated[str, doc("Or a request for agents.orchestrate.")] = ""
    refract: Annotated[str, doc("Reshape each result, in words.")] = ""
    chart: Annotated[str, doc("What to draw of each result.")] = ""
    name: Annotated[str, doc("A label.", max_length=200)] = ""
    max_fires: Annotated[int, doc("End after so many.", ge=1, le=2**62)] | None = None
    if_missed: Literal["once", "all", "skip"] | None = None
    if_overlapping: Literal["skip", "queue"] | None = None


class Named(Args):
    schedule_id: str


class Get(Named):
    limit: Annotated[int, doc("The most firings, newest first.", ge=1, le=1000)] = 20


class Listing(Args):
    status: Literal["active", "paused", "finished", "revoked"] | None = None
    limit: Annotated[int, doc("The most to list, newest first.", ge=1, le=1000)] = 50
    before: Annotated[str, doc("The last schedule_id of the page before.")] | None = None


@tool(
    "scheduler.create",
    effect="write",
    synonyms={"tool_args": "args", "tool_name": "tool", "cron": "schedule"},
)
async def create(ctx: Context, args: Create) -> Json:
    """Schedule a call, flow or goal: later, recurring (every morning, week, cron), or triggered by facts."""
    if bool(args.schedule) == bool(args.when):
        raise invalid("Give either `schedule`, a time, or `when`, a Prolog goal.")
    caller, settings, now = ctx.caller, ctx.system.config[SchedulerSettings], time.time()
    name, arguments = await _checked(ctx, args, *_action_of(args))
    terms = Terms(
        caller=stored_caller(replace(caller, operator=False)),
        sources=ctx.system[Meshes].of(caller).sources,
        tool=name,
        args=arguments,
        name=args.name,
        goal=args.when,
        max_fires=args.max_fires,
        if_missed=args.if_missed,
        if_overlapping=args.if_overlapping,
    )
    schedule, found = Schedule(new_id("sched"), caller.account, caller.server, caller.credential, terms), None
    causes = [generation_of(caller)]
    if schedule.ask("generation", causes)["loops"]:
        raise exceeded("schedule_generations", "Too many schedules in a row have each made the next.")
    if args.when:
        schedule.namespace = args.namespace
        found = await triggers.look(ctx.system, caller, args.namespace, args.when)
        _check_variables(arguments, found)
    else:
        terms.timing = timing_of(args.schedule, args.timezone or settings.timezone, now)
        schedule.due = next(terms.timing.after(now))

    def write(tx: Transaction) -> None:
        count = f"SELECT count(*) FROM schedules WHERE account = ? AND {LIVE}"
        if tx.rows(count, caller.account)[0][0] >= settings.schedules:
            raise exceeded("schedules", f"This account has {settings.schedules:,} schedules. Delete some.")
        most = triggers.MOST_TRIGGERS
        if found and tx.rows(f"{count} AND namespace = ?", caller.account, args.namespace)[0][0] >= most:
            raise exceeded("cell_triggers", f"A cell has at most {most:,} triggers. One goal can serve many.")
        records.insert(tx, schedule)
        if found:
            triggers.take_in(tx, schedule, found, causes if args.existing else None)
        records.save(tx, schedule)

    await ctx.system.db.write(write)
    ctx.system[Scheduler].changed(schedule)
    if not ctx.system.serving:
        ctx.degrade("a schedule fires only while `horncell serve` runs")
    return _described(schedule)


@tool("scheduler.list", effect="read")
async def listing(ctx: Context, args: Listing) -> Json:
    """List your schedules and triggers, with when each fires next."""
    wanted = f"{SEEN} AND status = coalesce(?, status)"
    params = ctx.caller.account, ctx.caller.server, args.status

    def read(tx: Transaction) -> Json:
        page = f"{wanted} AND (? = '' OR id < ?) ORDER BY id DESC LIMIT {args.limit:d}"
        found = records.schedules(tx, page, *params, *[args.before or ""] * 2)
        [(total,)] = tx.rows(f"SELECT count(*) FROM schedules WHERE {wanted}", *params)
        return {"schedules": [_described(schedule, 1) for schedule in found], "total": total}

    return await ctx.system.db.read(read)


@tool("scheduler.get", effect="read", synonyms=BY_ID)
async def get(ctx: Context, args: Get) -> Payload:
    """Show a schedule and its history: each firing's outcome, with its result behind a cache_ref."""

    def read(tx: Transaction) -> Payload:
        schedule = _own(tx, ctx, args)
        newest = f"ORDER BY number DESC LIMIT {args.limit:d}"
        begun = records.firings(tx, f"schedule = ? AND {UNDER_WAY}", schedule.id)
        ended = records.firings(tx, f"schedule = ? AND ended IS NOT NULL {newest}", schedule.id)
        [(waiting,)] = tx.rows(
            "SELECT count(*) FROM firings WHERE schedule = ? AND status = 'waiting'", schedule.id
        )
        shown = {"args": schedule.terms.args, "history": list(map(_entry, (begun + ended)[: args.limit]))}
        return Payload(value=shown, extra=_described(schedule) | {"waiting": waiting})

    return await ctx.system.db.read(read)


@tool("scheduler.pause", effect="write", synonyms=BY_ID)
async def pause(ctx: Context, args: Named) -> Json:
    """Pause a schedule until it is resumed. A firing that is under way finishes."""
    return await _changed(ctx, args, partial(records.pause, reason=""))


@tool("scheduler.resume", effect="write", synonyms=BY_ID)
async def resume(ctx: Context, args: Named) -> Json:
    """Resume a paused schedule from its next time. A trigger catches up on the answers that are new."""

    def change(schedule: Schedule) -> None:
        if schedule.status == "paused":
            schedule.status, schedule.reason, schedule.failures = "active", "", 0
            if schedule.terms.timing and schedule.due:
                schedule.due = next(schedule.terms.timing.after(time.time()), schedule.due)

    return await _changed(ctx, args, change)


@tool("scheduler.cancel", effect="write", synonyms=BY_ID)
async def cancel(ctx: Context, args: Named) -> Json:
    """Delete a schedule or trigger with its history, and stop a firing that is under way."""

    def write(tx: Transaction) -> tuple[Schedule, list[Firing]]:
        schedule = _own(tx, ctx, args)
        under_way = records.firings(tx, f"schedule = ? AND {UNDER_WAY}", schedule.id)
        records.delete(tx, "id = ?", schedule.id)
        return schedule, under_way

    schedule, under_way = await ctx.system.db.write(write)
    await ctx.system[Scheduler].stop(schedule, under_way)
    return {"schedule_id": schedule.id, "status": "deleted", "stopped": len(under_way)}


@tool("scheduler.delete", effect="write", forwards=True, synonyms=BY_ID)
async def delete(ctx: Context, args: Named) -> Forward:
    """The same as scheduler.cancel."""
    return Forward("scheduler.cancel", {"schedule_id": args.schedule_id})


def _action_of(args: Create) -> tuple[str, Json]:
    if sum(map(bool, (args.tool, args.plan, args.goal))) != 1:
        raise invalid("Give one of `tool`, `plan` and `goal`.")
    name, given = args.tool, args.args or {}
    if args.plan:
        inputs = "$answer" if args.when and args.args is None else given
        name, given = "flow.into", {"plan": args.plan, "input_data": inputs, "lean": True}
    elif args.goal:
        name, given = "agents.orchestrate", given | {"goal": args.goal}
    if Payload(value=[given, args.when]).size > LARGEST_ACTION:
        raise exceeded(
            "schedule_bytes", f"An action has at most {LARGEST_ACTION:,} bytes. Save it as a skill."
        )
    if PASSING_REF.search(msgspec.json.encode(given)):
        raise invalid(
            "A cache_ref expires, so a schedule cannot keep one. Give a `plan` that fetches the data "
            "each time, or the ref that deliverables.register gives for it."
        )
    return name, given


async def _checked(ctx: Context, args: Create, name: str, given: Json) -> tuple[str, Json]:
    """The call to store, unless it could not be made now. One that policy would hold can."""
    target = ctx.system[Meshes].of(ctx.caller).find(name, ctx.caller)
    bound = bool(args.when) and any(bindings_in(template_of(given)))
    if not (bound and target and target.forwards):  # Then which tool it calls is still open.
        await _refuse_if_denied(ctx, name, None if bound else given)
    if target:
        name, options = target.name, (given.keys() & CALL_OPTIONS) - target.parameters
        if "idempotency_key" in options:
            raise invalid("Each firing has an `idempotency_key` of its own. Leave it out of `args`.")
        if not bound:
            target.parse({key: value for key, value in given.items() if key not in options})
    if args.plan and not bound:
        await ctx.result(name, given | {"validate_only": True})
    if stages := {stage: said for stage, said in (("refract", args.refract), ("chart", args.chart)) if said}:
        return "discovery.perform", {"tool_name": name, "args": given, **stages}
    return name, given


async def _refuse_if_denied(ctx: Context, name: str, given: Json | None) -> None:
    """Without the arguments, only the caller's limits count: a pack's rule may turn on them."""
    verdict = await ctx.result("discovery.perform", {"tool_name": name, "args": given, "estimate_only": True})
    for reason in verdict["reasons"] if verdict["verdict"] == "deny" else ():
        if given is not None or reason["pack"] == "kernel":
            raise refused("policy_denied", reason)


def _check_variables(arguments: Json, found: triggers.Look) -> None:
    """Refuse a binding that an answer shows to be misspelt."""
    answer = next(iter((found.answers or {}).values()), None)
    for binding in bindings_in(template_of(arguments)):
        if answer is not None and binding.path and binding.path[0] not in answer:
            raise invalid(
                f"The goal has no variable {binding.path[0]}.{did_you_mean(binding.path[0], answer)}"
            )


def _own(tx: Transaction, ctx: Context, args: Named) -> Schedule:
    for schedule in records.schedules(
        tx, f"id = ? AND {SEEN}", args.schedule_id, ctx.caller.account, ctx.caller.server
    ):
        return schedule
    raise HorncellError(
        "not_found", f"There is no schedule {args.schedule_id[:80]!r}. scheduler.list shows yours."
    )


async def _changed(ctx: Context, args: Named, change: Callable[[Schedule], None]) -> Json:
    def write(tx: Transaction) -> Schedule:
        schedule = _own(tx, ctx, args)
        if schedule.status not in ("active", "paused"):
            raise HorncellError("conflict", f"{schedule.id} is {schedule.status}. Create another.")
        change(schedule)
        records.save(tx, schedule)
        return schedule

    schedule = await ctx.system.db.write(write)
    ctx.system[Scheduler].changed(schedule)
    return _described(schedule)


def _described(schedule: Schedule, count: int = NEXT_TIMES) -> Json:
    terms, timing, due = schedule.terms, schedule.terms.timing, schedule.due
    shown: Json = {
        "schedule_id": schedule.id,
        "name": terms.name,
        "status": schedule.status,
        "reason": schedule.reason,
    }
    shown |= {"tool": terms.tool, "when": terms.goal, "namespace": schedule.namespace}
    if timing:
        times = [due, *islice(timing.after(due), count - 1)] if due and schedule.status == "active" else []
        shown |= {"schedule": timing.reading(), "next": list(map(timing.shown, times[: schedule.fires_left]))}
    shown |= {"fires": schedule.fires, "max_fires": terms.max_fires, "created_at": moment(schedule.created)}
    return {key: value for key, value in shown.items() if value not in (None, "")}


def _entry(firing: Firing) -> Json:
    times = {"due_at": firing.due, "started_at": firing.started, "ended_at": firing.ended}
    stamps = {name: moment(at) for name, at in times.items() if at}
    return {"number": firing.number, "status": firing.status, **stamps, **firing.detail}
