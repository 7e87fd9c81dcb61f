"""The gateway: its life, and the door that every call comes through."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import msgspec
from msgspec.structs import replace

from horncell import suites
from horncell.accounting.accounts import Accounts
from horncell.accounting.load import Load
from horncell.accounting.tokens import is_revoked
from horncell.bridge import prolog
from horncell.call import Caller, Context, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.flows.skills import Skills
from horncell.gateway.chain import FREE, Call, as_error, enveloped, settlement
from horncell.gateway.once import Once
from horncell.gateway.opening import Opener
from horncell.gateway.options import NAMES, Options, split_options
from horncell.gateway.servers import ServerSettings, limits_of
from horncell.home import Home
from horncell.ids import new_id
from horncell.mux.service import Mux
from horncell.observing.traces import Traces
from horncell.store.database import Database
from horncell.system import System
from horncell.tasks.records import Task, failure
from horncell.tasks.service import Tasks
from horncell.tool import Forward, Tool


class Gateway:
    def __init__(self, home: Home, db: Database, *, serving: bool) -> None:
        self.system = System(home, db, self, serving=serving)
        self._meshes = self.system[Meshes].open
        self._traces = self.system[Traces]
        self._load = self.system[Load]

    async def call(self, caller: Caller, name: str, args: Json) -> Reply:
        """Send one call through the chain. It raises only if it is cancelled."""
        if self._traces.provider:
            return await self._traces.traced(self._call, caller, name, args)
        return await self._call(caller, name, args)

    async def _call(self, caller: Caller, name: str, args: Json) -> Reply:
        ctx = Context(self.system, caller, name[:200], new_id("exec"), args)
        given: Json = {}
        forwarded, gauge = False, None
        try:
            while (tool := self._find(ctx, name) or await self._find_counted(ctx, name)).forwards:
                name, ctx.args, options = await _forwarded(ctx, tool)
                given, forwarded = given | options, True
            if not caller.depth:
                gauge, share = self._load.enter(caller, tool.name)
            if tool.owner and await self.system[Skills].catch_up(caller.account):
                tool = await self._find_slowly(ctx, name)
            args, own = split_options(tool, ctx.args, given)
            reply = await Once(Call(ctx, tool, args, own, forwarded)).run()
        except Exception as error:
            return _failed(ctx, error)
        finally:
            if gauge:
                gauge.add(share, -1)
        if forwarded:
            reply.native = None
            if not (reply.error or _stands_alone(reply)):
                reply.body = {"result": reply.body}
        return reply

    async def open(self, sources: Sources, environ: Mapping[str, str]) -> str:
        return (await self.system[Opener].open(sources, environ)).id

    async def revive(self, caller: Json, sources: Sources) -> Caller:
        stored, config = Caller(**caller), self.system.config
        if stored.server and stored.server not in config.named(ServerSettings):
            raise HorncellError("not_found", f"The server {stored.server!r} no longer exists.")
        if await is_revoked(self.system.db, stored.credential):
            message = "The credential that this work was begun with has been revoked."
            raise HorncellError("unauthorized", message, outcome="not_run")
        await self.open(sources, os.environ)
        await self.system[Accounts].refresh(stored.account)
        return replace(stored, limits=(*stored.limits, *limits_of(config, stored.server)))

    async def resume(self, task: Task) -> None:
        self.system[Tasks].follow(task, asyncio.create_task(self._run_approved(task)))

    def _find(self, ctx: Context, name: str) -> Tool | None:
        tool = self._meshes[ctx.caller.mesh].find(name, ctx.caller)
        ctx.tool = tool.name if tool else name[:200]
        return tool

    async def _find_counted(self, ctx: Context, name: str) -> Tool:
        if ctx.caller.depth:
            return await self._find_slowly(ctx, name)
        gauge, share = self._load.enter(ctx.caller, name)
        try:
            return await self._find_slowly(ctx, name)
        finally:
            gauge.add(share, -1)

    async def _find_slowly(self, ctx: Context, name: str) -> Tool:
        """The tool may be that of an upstream which is still starting, or a skill just saved elsewhere."""
        mesh = self._meshes[ctx.caller.mesh]
        await self.system[Mux].wait_for(mesh, name)
        await self.system[Skills].catch_up(ctx.caller.account)
        if not (tool := self._find(ctx, name)):
            raise mesh.unknown(name, ctx.caller)
        return tool

    async def _run_approved(self, task: Task) -> Reply:
        """Judge the call again, as things stand now, with the holds that the person saw lifted."""
        request = task.request
        ctx = Context(self.system, Caller(**request.caller), request.tool, new_id("exec"), request.args)
        try:
            channel = self.system[Tasks].channels.get(task.id)
            if request.rooted and not channel:
                message = "The server that knew the client's roots is not this one. Make the call again."
                raise HorncellError("interrupted", message, outcome="not_run")
            ctx.caller = replace(await self.revive(request.caller, request.sources), channel=channel)
            options = msgspec.convert(request.options, Options)
            approved = [reason["rule"] for reason in request.reasons]
            call = Call(
                ctx, await self._find_slowly(ctx, request.tool), request.args, options, approved=approved
            )
            await call.prepare()
            return await (call.run() if call.verdict["verdict"] == "allow" else call.refuse(call.refusal()))
        except Exception as error:
            return _failed(ctx, error)


async def _forwarded(ctx: Context, tool: Tool) -> tuple[str, Json, Json]:
    """The tool, arguments and options that a forwarding tool hands the call on to."""
    args, options = ctx.args, {}
    if not NAMES.isdisjoint(args):
        options = {name: args[name] for name in NAMES & args.keys() if args[name] is not None}
        args = {name: value for name, value in args.items() if name not in NAMES}
    forward = await tool.run(ctx, tool.parse(args))
    if not isinstance(forward, Forward):
        raise TypeError(f"{tool.name} is declared with forwards=True")
    return forward.tool, forward.args, options


def _failed(ctx: Context, error: Exception) -> Reply:
    return enveloped(ctx, failure(as_error(error, ctx), {}), settlement(FREE, "not_run"))


def _stands_alone(reply: Reply) -> bool:
    """Whether the reply is a shape, an estimate or a notice, and so no result to nest."""
    if reply.payload is None and "task_ref" in reply.dg and reply.body.get("status") == "background":
        return True
    return "_answer_from" in reply.body or (reply.payload is None and "estimate_only" in reply.body)


@asynccontextmanager
async def running(home: Home, store: str | None, *, serving: bool) -> AsyncIterator[Gateway]:
    """A started gateway with no sources yet. Enter it on the main thread."""
    prolog.start()
    suites.load()
    gateway = Gateway(home, Database.at(home, store), serving=serving)
    try:
        await gateway.system.start()
        if serving:
            gateway.system.db.place.note_in(home)
        yield gateway
    finally:
        await gateway.system.close()
