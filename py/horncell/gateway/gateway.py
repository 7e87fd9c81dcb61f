"""The gateway: its life, and the door that every call comes through."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace

import msgspec

from horncell import suites
from horncell.accounting.accounts import Accounts
from horncell.bridge import prolog
from horncell.call import Caller, Context, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.gateway.chain import FREE, Call, as_error, enveloped
from horncell.gateway.once import Once
from horncell.gateway.opening import Opener
from horncell.gateway.options import NAMES, Options, split_options
from horncell.gateway.servers import ServerSettings, limits_of
from horncell.home import Home
from horncell.ids import new_id
from horncell.mux.service import Mux
from horncell.store.database import Database
from horncell.system import System
from horncell.tasks.records import Task, failure
from horncell.tasks.service import Tasks
from horncell.tool import Forward, Tool


class Gateway:
    def __init__(self, home: Home, db: Database, *, serving: bool) -> None:
        self.system = System(home, db, self, serving=serving)
        self._meshes = self.system[Meshes].open

    async def call(self, caller: Caller, name: str, args: Json, forward: Forward | None = None) -> Reply:
        """Send one call through the chain. It raises only if it is cancelled."""
        ctx = Context(self.system, caller, name[:200], new_id("exec"), args)
        try:
            tool = await self._find(ctx, name)
            if tool.forwards:
                return await self._forward(ctx, tool, args, forward)
            args, options = split_options(tool, args, forward.options if forward else {})
            return await Once(Call(ctx, tool, args, options, forwarded=bool(forward))).run()
        except Exception as error:
            return _failed(ctx, error)

    async def open(self, sources: Sources, environ: Mapping[str, str]) -> str:
        return (await self.system[Opener].open(sources, environ)).id

    async def revive(self, caller: Json, sources: Sources) -> Caller:
        stored, config = Caller(**caller), self.system.config
        if stored.server and stored.server not in config.named(ServerSettings):
            raise HorncellError("not_found", f"The server {stored.server!r} no longer exists.")
        await self.open(sources, os.environ)
        await self.system[Accounts].refresh(stored.account)
        return replace(stored, limits=(*stored.limits, *limits_of(config, stored.server)))

    async def resume(self, task: Task) -> None:
        self.system[Tasks].follow(task, asyncio.create_task(self._run_approved(task)))

    async def _find(self, ctx: Context, name: str) -> Tool:
        mesh = self._meshes[ctx.caller.mesh]
        if not (tool := mesh.find(name, ctx.caller)):
            await self.system[Mux].wait_for(mesh, name)
            if not (tool := mesh.find(name, ctx.caller)):
                raise mesh.unknown(name, ctx.caller)
        ctx.tool = tool.name
        return tool

    async def _forward(self, ctx: Context, tool: Tool, args: Json, outer: Forward | None) -> Reply:
        options = {name: args[name] for name in NAMES & args.keys() if args[name] is not None}
        forward = await tool.run(ctx, tool.parse({k: v for k, v in args.items() if k not in NAMES}))
        if not isinstance(forward, Forward):
            raise TypeError(f"{tool.name} is declared with forwards=True")
        forward = replace(forward, options=(outer.options if outer else {}) | options | forward.options)
        reply = await self.call(ctx.caller, forward.tool, forward.args, forward)
        reply.native = None
        if not (outer or reply.error or _stands_alone(reply)):
            reply.body = {"result": reply.body}
        return reply

    async def _run_approved(self, task: Task) -> Reply:
        """Judge the call again, as things stand now, with the holds that the person saw lifted."""
        request = task.request
        ctx = Context(self.system, Caller(**request.caller), request.tool, new_id("exec"), request.args)
        try:
            channel = self.system[Tasks].channels.get(task.id)
            if request.rooted and not channel:
                message = (
                    "The gateway has restarted and no longer knows the client's roots. Make the call again."
                )
                raise HorncellError("interrupted", message, outcome="not_run")
            ctx.caller = replace(await self.revive(request.caller, request.sources), channel=channel)
            options = msgspec.convert(request.options, Options)
            approved = [reason["rule"] for reason in request.reasons]
            call = Call(ctx, await self._find(ctx, request.tool), request.args, options, approved=approved)
            await call.prepare()
            return await (call.run() if call.verdict["verdict"] == "allow" else call.refuse(call.refusal()))
        except Exception as error:
            return _failed(ctx, error)


def _failed(ctx: Context, error: Exception) -> Reply:
    credits = prolog.ask("credits", "settlement", FREE, "not_run")
    return enveloped(ctx, failure(as_error(error, ctx), {}), credits)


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
        yield gateway
    finally:
        await gateway.system.close()
