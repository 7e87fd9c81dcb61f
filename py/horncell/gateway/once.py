"""Runs a call once, though it may outlive its request, wait for a person, or be repeated."""

import asyncio
import hashlib
import time
from contextlib import suppress

import msgspec

from horncell.accounting.ledger import refused
from horncell.bridge import prolog
from horncell.call import Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.gateway.chain import Call
from horncell.ids import moment
from horncell.mux.service import Mux
from horncell.tasks.approvals import Approvals, ApprovalSettings
from horncell.tasks.records import OPEN, Request, Task, stored_caller
from horncell.tasks.service import Tasks

FOR_EVER = 1e9
RETRY_SECONDS = 30


class Once:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.system, self.caller = call.ctx.system, call.ctx.caller
        self.tasks = self.system[Tasks]
        self.name = call.options.idempotency_key
        self.args = call.args  # As they were sent: a repeat must match even after a ref in them has expired.

    async def run(self) -> Reply:
        call = self.call
        if not call.options.estimate_only and (earlier := await self._earlier()):
            return await self._join(earlier, self._patience(earlier))
        try:
            await call.prepare()
        except HorncellError as error:
            return await call.refuse(error)
        if call.options.estimate_only:
            return call.estimate()
        if call.verdict["verdict"] == "deny":
            return await call.refuse(call.refusal())
        if call.verdict["verdict"] == "hold":
            return await self._hold()
        if self.name:
            return await self._run_named()
        if call.verdict["deadline"]:
            return await self._run_until(call.verdict["deadline"])
        return await call.run()

    async def _earlier(self) -> Task | None:
        account = self.caller.account
        if not self.name and not self.tasks.may_have(account, self.call.tool):
            return None
        task = await self.tasks.by_key(account, await self._key())
        if not task or self.call.tool.name not in self.system[Meshes].of(self.caller).visible(self.caller):
            return None  # A repeat of another's call is no way around policy.
        if self.name or task.status in OPEN:
            return task
        if prolog.tell("deadlines", "repeat_joins", task.request.effect, time.time() - task.updated):
            return task
        await self.tasks.collect(task)
        return None

    async def _join(self, task: Task, seconds: float = 0) -> Reply:
        if task.request.fingerprint != self._fingerprint():
            message = (
                f"The idempotency_key {self.name!r} already names a different call of {task.request.tool}."
            )
            return await self.call.refuse(HorncellError("conflict", message))
        if self.caller.depth and task.status == "working":
            seconds = FOR_EVER  # Only the outermost call is promoted.
        earlier = task.status not in OPEN
        task = await self.tasks.settled(task, seconds)
        if task.status not in OPEN:
            reply = await self.tasks.collect(task)
            if earlier:
                reply.dg["as_of"] = moment(task.updated)
            return reply
        self.call.ctx.dg["task_ref"] = task.id
        if task.status == "held":
            return await self.call.refuse(_approval_required(task))
        return self._background(task)

    async def _hold(self) -> Reply:
        call, channel = self.call, self.caller.channel
        request = self._request(args=call.args, reasons=call.verdict["reasons"])
        held_for = self.system.config[ApprovalSettings].expire_minutes * 60
        task = await self.tasks.create(self.caller.account, await self._key(), request, held_for)
        if not task:
            return await self._join_winner()
        if channel:
            self.tasks.channels[task.id] = channel
        self.system[Approvals].announce(task)
        if self.caller.elicit and channel and "elicitation" in channel.capabilities:
            asking = asyncio.ensure_future(self.system[Approvals].elicit(channel, task))
            if await self._within(asking, call.verdict["deadline"]):
                with suppress(HorncellError):  # No answer, or the operator was quicker.
                    await asking
            asking.cancel()
            [task] = await self.tasks.select("id = ?", task.id)
        left = (call.verdict["deadline"] or FOR_EVER) - (channel.waited() if channel else 0)
        return await self._join(task, left if task.status == "working" else 0)

    async def _run_named(self) -> Reply:
        task = await self.tasks.create(self.caller.account, await self._key(), self._request())
        if not task:
            return await self._join_winner()
        self.tasks.follow(task, asyncio.create_task(self.call.run()))
        return await self._join(task, self.call.verdict["deadline"] or FOR_EVER)

    async def _run_until(self, deadline: float) -> Reply:
        work = asyncio.create_task(self.call.run())
        if await self._within(work, deadline):
            return work.result()
        task = await asyncio.shield(self._promote(work))
        return self._background(task) if task else await work

    async def _promote(self, work: asyncio.Task[Reply]) -> Task | None:
        with suppress(HorncellError):  # If the store takes no task, waiting on loses nothing.
            for key in (
                await self._key(),
                None,
            ):  # An identical call, begun beside this one, may have the key.
                if task := await self.tasks.create(self.caller.account, key, self._request()):
                    self.tasks.follow(task, work)
                    return task
        return None

    async def _within(self, work: asyncio.Future[Reply] | asyncio.Future[None], deadline: float) -> bool:
        """Whether `work` ends before the client has waited `deadline` seconds. It is cancelled with us."""
        channel, left = self.caller.channel, deadline or FOR_EVER
        try:
            while not (await asyncio.wait([work], timeout=left))[0]:
                left = deadline - channel.waited() if channel else 0
                if left < 0.05:
                    return False
        except asyncio.CancelledError:
            work.cancel()
            raise
        return True

    async def _join_winner(self) -> Reply:
        """Another request made the task first."""
        task = await self.tasks.by_key(self.caller.account, await self._key())
        return await self._join(task, self._patience(task)) if task else await self.run()

    def _patience(self, task: Task) -> float:
        """A retry by name waits for the first try; any other repeat knows that the call is slow."""
        if not self.name or task.status != "working":
            return 0
        wanted = self.call.options.timeout or RETRY_SECONDS
        return float(prolog.ask("deadlines", "longest_wait", self.caller.mesh, self.caller.client, wanted))

    def _background(self, task: Task) -> Reply:
        message = "The call goes on in the background. tasks.wait with this task_ref gives its result."
        body = {"status": "background", "task_ref": task.id, "message": message}
        return self.call.free(Reply(body, {"task_ref": task.id}))

    async def _key(self) -> str:
        """The same words, said to another browser or in other folders, are another call."""
        if self.name:
            return f"name:{self.name}"
        place = await self.system[Mux].place_of(self.caller, self.call.tool)
        return f"call:{self._fingerprint(*place)}"

    def _fingerprint(self, *place: str) -> str:
        caller = self.caller
        call = [caller.mesh, caller.server, self.call.tool.name, self.args, *place]
        return hashlib.sha256(msgspec.json.encode(call, order="sorted")).hexdigest()

    def _request(self, args: Json | None = None, reasons: list[Json] | None = None) -> Request:
        return Request(
            tool=self.call.tool.name,
            effect=self.call.ctx.effect,
            fingerprint=self._fingerprint(),
            caller=stored_caller(self.caller),
            sources=self.system[Meshes].of(self.caller).sources,
            args=args or {},
            options=msgspec.to_builtins(self.call.options),
            reasons=reasons or [],
            rooted=bool(self.caller.channel and "roots" in self.caller.channel.capabilities),
            idempotent=bool(self.name),
        )


def _approval_required(task: Task) -> HorncellError:
    advice = (
        f"It is held until the operator runs `horncell approve {task.id}`. "
        "Then repeat the call, or use tasks.wait, for its result: it runs once."
    )
    reason = task.request.reasons[0]
    why = " ".join(each["message"] for each in task.request.reasons)
    return refused("approval_required", reason | {"message": f"{why} {advice}"}, task_ref=task.id)
