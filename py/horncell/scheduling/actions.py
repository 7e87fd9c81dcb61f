"""A firing's action: making the call, and finding out what became of it."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from horncell.bridge import prolog
from horncell.call import Caller, Context, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, exceeded, invalid
from horncell.flows.journal import head_of
from horncell.flows.service import Flows
from horncell.payloads.bindings import Binding, Keys, bindings_in, compiled, filled
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.scheduling.records import Firing, Schedule, SchedulerSettings
from horncell.system import System
from horncell.tasks.records import failure
from horncell.tasks.service import INTERRUPTED, UNKNOWN, Tasks, TaskSettings

CLIENT = "scheduler"
LONGEST_ERROR = 2000
REVOKED = "The credential that created it was revoked."
CODE = {  # Arguments that their tool reads as a program, and how data reaches each.
    "plan": "A plan reads the answer as $input.NAME.",
    "prolog": "Pass it in `facts` or `bindings`.",
}


def generation_of(caller: Caller) -> int:
    """How many firings in a row led to this call. Limits are what every nested or resumed call inherits."""
    return max((limit.get("generation", 0) for limit in caller.limits), default=0)


def template_of(args: Any) -> Any:
    """A trigger's arguments, in which `$answer.X` stands for a variable of its goal."""
    if isinstance(args, list):
        return list(map(template_of, args))
    if not isinstance(args, dict):
        return compiled(args, _scope)
    for name in CODE.keys() & args.keys():
        for binding in bindings_in(compiled(args[name], _scope)):
            raise invalid(
                f"{binding.spelling} is inside `{name}`, where data could become code. {CODE[name]}"
            )
    return {name: value if name in CODE else template_of(value) for name, value in args.items()}


def _scope(name: str, path: Keys) -> tuple[str, Keys] | None:
    return (name, path) if name == "answer" else None


def _part(answer: Any, binding: Binding) -> Any:
    try:
        for key in binding.path:
            answer = answer[int(key) if isinstance(answer, list) else key]
    except (LookupError, TypeError, ValueError) as error:
        raise invalid(f"The answer has no {binding.spelling}.") from error
    return answer


async def creator_of(system: System, schedule: Schedule) -> Caller:
    """Whom the schedule runs as. At a depth, since nobody waits for it: no call of its is promoted."""
    caller = await system.door.revive(schedule.terms.caller, schedule.terms.sources)
    return replace(caller, operator=False, client=CLIENT, depth=1)


class Action:
    def __init__(self, system: System, schedule: Schedule, firing: Firing) -> None:
        self._system, self._schedule, self._firing = system, schedule, firing
        self._settings, self._tasks = system.config[SchedulerSettings], system[Tasks]
        self._ctx = Context(system, Caller(**schedule.terms.caller), schedule.terms.tool, firing.key)

    async def perform(self) -> Firing:
        """Make the call. If it was made before, by a process that died, its key joins that one."""
        firing, terms = self._firing, self._schedule.terms
        remembered = self._system.config[TaskSettings].retention_hours * 3600
        try:
            if firing.started and time.time() - firing.started > remembered:
                raise INTERRUPTED
            caller = await creator_of(self._system, self._schedule)
            args, quotes = terms.args, False
            if terms.goal:
                template = template_of(args)
                args = filled(template, lambda binding: _part(firing.detail["answer"], binding))
                quotes = any(bindings_in(template))
            find = self._system[Meshes].of(caller).find
            named = map(find, map(str, (terms.tool, args.get("tool_name"), args.get("tool"))))
            tools = [tool.name for tool in named if tool]
            limit = prolog.ask("schedules", "action_limit", firing.generation, tools, quotes)
            caller = replace(caller, limits=(*caller.limits, limit))
            call = {"tool_name": terms.tool, "args": args, "idempotency_key": firing.key}
            async with asyncio.timeout(self._settings.action_minutes * 60):
                reply = await self._system.door.call(caller, "discovery.perform", call)
        except TimeoutError:
            await self.stop()
            error = exceeded("action_minutes", f"The action ran for too long, and was stopped. {UNKNOWN}")
            error.details["outcome"] = "unknown"
            reply = failure(error, {})
        except HorncellError as error:
            reply = failure(error, {})
        return await self._after(reply)

    async def collect(self) -> Firing:
        """The outcome of a held action that waits no longer."""
        reply = None
        with suppress(HorncellError):
            if self._firing.run:
                head = await head_of(self._system.db, self._ctx.caller, self._firing.run)
                if head.status in ("completed", "failed"):
                    reply = await self._system[Flows].last_reply(self._ctx, head)
            elif self._firing.task:
                reply = await self._tasks.collect(await self._tasks.of(self._ctx.caller, self._firing.task))
        lost = HorncellError("cancelled", f"The action was cancelled or lost. {UNKNOWN}", outcome="unknown")
        return await self._after(reply or failure(lost, {}))

    async def stop(self) -> None:
        """Cancel the call, wherever it runs, and withdraw what it asked approval for."""
        task = await self._tasks.by_key(self._schedule.account, f"name:{self._firing.key}")
        if task and task.status in ("held", "working"):
            await self._tasks.cancel(task)
        if self._firing.run:
            with suppress(HorncellError):  # It has ended.
                head = await head_of(self._system.db, self._ctx.caller, self._firing.run)
                await self._system[Flows].cancel(self._ctx, head)

    async def _after(self, reply: Reply) -> Firing:
        body = reply.body["result"] if reply.body.keys() == {"result"} else reply.body
        said = reply.error.as_json() if reply.error else body if isinstance(body, dict) else {}
        names = ("code", "outcome") if reply.error else ("status",)
        told = {name: said[name] for name in names if isinstance(said.get(name), str)}
        status = prolog.ask("schedules", "outcome", told | {"tool": reply.dg.get("tool", "")})
        detail: Json = {name: value for name, value in self._firing.detail.items() if name == "answer"}
        detail |= {"execution_id": reply.dg["execution_id"]} if "execution_id" in reply.dg else {}
        waits = {name: said[name] for name in ("task_ref", "run_id") if reply.error and name in said}
        if status == "held" and waits:
            task, run = waits.get("task_ref"), waits.get("run_id")
            return replace(self._firing, status=status, detail=detail | waits, task=task, run=run)
        if status != "completed":
            message = str(said.get("message") or said.get("reason"))[:LONGEST_ERROR]
            detail |= waits | {"error": {"code": said.get("code", "failed"), "message": message}}
        if not reply.error:
            detail |= await self._kept(reply, body)
        status = "failed" if status == "held" else status
        return replace(self._firing, status=status, detail=detail, ended=time.time(), task=None, run=None)

    async def _kept(self, reply: Reply, body: Any) -> Json:
        refs, until = self._system[Refs], time.time() + self._settings.retention_days * 86_400
        try:
            ref = reply.dg.get("cache_ref") or await refs.mint(self._ctx, Payload(value=body))
            await refs.held(self._ctx.caller, ref)
            await refs.keep(self._schedule.account, ref, until)
        except HorncellError as error:
            return {"warning": f"Its result was not kept. {error.message}"}
        return {"cache_ref": ref}
