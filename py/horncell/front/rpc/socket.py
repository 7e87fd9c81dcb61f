"""`/ws`: JSON-RPC on a WebSocket. A text frame is JSON and a binary one CBOR; each is answered in kind."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace
from starlette.types import Receive, Scope, Send

from horncell.accounting.load import Load, overloaded
from horncell.call import Caller, Json
from horncell.config import Settings, section
from horncell.errors import HorncellError, exceeded, invalid
from horncell.events import Events
from horncell.front import conduit
from horncell.front.guard import Admission
from horncell.front.http import LARGEST_BODY, UNCOUNTED_BODY, decode
from horncell.front.mcp.channel import RequestChannel
from horncell.front.mcp.dispatch import Exchange
from horncell.front.mcp.wire import Id, Push, Request, notification, nowhere
from horncell.front.rpc import cbor
from horncell.front.rpc.methods import Methods, Run, answered, failed, raised, reply_to, unreadable
from horncell.front.rpc.outbox import Outbox
from horncell.front.rpc.post import client_of
from horncell.front.rpc.topics import Subscription, Topics
from horncell.ids import new_id
from horncell.mux.service import Mux
from horncell.payloads.work import compute
from horncell.system import System

SUBPROTOCOL = "datagrout-jsonrpc.v1"
ROOM_SECONDS = 1.0  # A full socket is not read while its requests finish at least this often.
CLOSING_SECONDS = 5.0  # For a reader to take what is queued ahead of the close frame.
NORMAL, POLICY, RESTART, TOO_SLOW = 1000, 1008, 1012, 1013
Positive = Annotated[int, msgspec.Meta(gt=0)]
Seconds = Annotated[float, msgspec.Meta(gt=0)]


@section("ws")
class SocketSettings(Settings, frozen=True):
    sockets: Positive = 1000  # Of one account.
    requests: Positive = 256  # Under way on one socket.
    idle_seconds: Seconds = 60
    ping_seconds: Seconds = 20  # Read at start-up.


async def _call_tool(system: System, exchange: Exchange) -> Json:
    """In this subprotocol a result is the payload itself, so that numbers can travel as numbers."""
    reply = await reply_to(system, exchange)
    return reply.as_json() | ({"isError": True} if reply.error else {})


class Sockets:
    def __init__(self, system: System) -> None:
        self.system = system
        self.methods = Methods(system, _call_tool)
        self.conduit = Methods(system, conduit.call_tool)
        self._open: dict[str, set[Socket]] = {}

    def close(self) -> None:
        for sockets in self._open.values():
            for socket in sockets:
                socket.end(RESTART, "The gateway is stopping.")

    async def serve(self, scope: Scope, receive: Receive, send: Send, admission: Admission) -> None:
        offered, most = scope["subprotocols"], self.system.config[SocketSettings].sockets
        if offered and SUBPROTOCOL not in offered:
            raise invalid(f"This socket speaks the subprotocol {SUBPROTOCOL}.")
        sockets = self._open.setdefault(admission.caller.account, set())
        if len(sockets) >= most:
            raise exceeded("ws.sockets", f"This account has {most} open sockets. Close some.")
        sockets.add(socket := Socket(self, scope, send, admission))
        try:
            await receive()
            await send({"type": "websocket.accept", "subprotocol": SUBPROTOCOL if offered else None})
            await socket.serve(receive)
        finally:
            sockets.remove(socket)


class Socket:
    def __init__(self, sockets: Sockets, scope: Scope, send: Send, admission: Admission) -> None:
        self._sockets, self._system, self._admission = sockets, sockets.system, admission
        self._state = scope["state"]  # The listener notes there when the client last pinged.
        self._client = client_of(scope, admission.caller, session=new_id("ws"))
        self._client.lasting = True
        self._outbox, self._topics = Outbox(send), Topics()
        self._work: set[asyncio.Task[None]] = set()
        self._bytes = 0  # Of the frames in `_work`.
        self._owed: dict[Id, bool] = {}  # The requests under way, and whether each came as CBOR.
        self._binary = False  # How the latest frame came.
        self._moved = time.monotonic()  # When a request last began or ended.
        self._room, self._ended = asyncio.Event(), asyncio.Event()

    async def serve(self, receive: Receive) -> None:
        client, changes = self._client, self._sockets.methods.changes
        caller = replace(self._admission.caller, channel=RequestChannel(client, {}, nowhere, 0))
        client.push = lambda message: self._push(self._binary, message)
        self._push(False, notification("session.ready", {"account": caller.account}))
        writer = asyncio.create_task(self._outbox.write())
        chores = map(
            asyncio.create_task, (self._read(receive), self._end_when_refused(), self._end_when_idle())
        )
        watched = [*chores, asyncio.create_task(self._ended.wait())]
        try:
            with (
                self._system[Events].listening(caller.account, caller.server, self._topics.hear),
                changes.watching(caller, client, lambda *told: client.push(notification(*told))),
            ):
                for task in (await asyncio.wait([writer, *watched], return_when=asyncio.FIRST_COMPLETED))[0]:
                    task.result()
        finally:
            for task in watched:
                task.cancel()
            self.end(NORMAL, "")
            with suppress(TimeoutError):
                await asyncio.wait_for(writer, CLOSING_SECONDS)
            await asyncio.gather(*self._work)  # As on HTTP, a call is not abandoned halfway with its caller.
            await changes.unsubscribe_all(caller, client)
            await self._system[Mux].client_gone(client.id)

    def end(self, code: int, reason: str) -> None:
        """Close the socket. Requests under way are answered first, for clients that would wait for ever."""
        if self._ended.is_set():
            return
        self._ended.set()
        lost = HorncellError("interrupted", f"{reason} The call may or may not have run.", outcome="unknown")
        for request_id, binary in self._owed.items():
            self._outbox.push(failed({"id": request_id}, raised(lost, {})), binary)
        self._outbox.close(code, reason)

    def _push(self, binary: bool, message: Any) -> bool:
        if not self._outbox.push(message, binary):
            self.end(TOO_SLOW, "The client fell too far behind in reading, and missed messages.")
        return not self._ended.is_set()

    async def _read(self, receive: Receive) -> None:
        while (frame := await receive())["type"] == "websocket.receive":
            self._binary = binary = frame.get("text") is None
            data = frame["bytes"] if binary else frame["text"].encode()
            if await self._has_room(len(data)):
                self._bytes += len(data)
                self._moved = time.monotonic()
                self._work.add(task := asyncio.create_task(self._take(data, binary)))
                task.add_done_callback(partial(self._finished, len(data)))
            else:
                most = self._system.config[SocketSettings].requests
                full = f"A socket has at most {most} requests, or {LARGEST_BODY >> 20} MB of them, under way."
                await self._refuse(data, binary, overloaded("ws.requests", full))

    async def _has_room(self, size: int) -> bool:
        most = self._system.config[SocketSettings].requests
        while self._work and (len(self._work) >= most or self._bytes + size > LARGEST_BODY):
            self._room.clear()
            try:
                await asyncio.wait_for(self._room.wait(), self._moved + ROOM_SECONDS - time.monotonic())
            except TimeoutError:
                return False
        return True

    def _finished(self, size: int, task: asyncio.Task[None]) -> None:
        self._work.remove(task)
        self._bytes -= size
        self._moved = time.monotonic()
        self._room.set()

    async def _refuse(self, data: bytes, binary: bool, why: HorncellError) -> None:
        async def refuse(request: Request) -> Json | None:
            if request.method == "notifications/cancelled":
                return await self._sockets.methods.run(self._admission.caller, self._client, request)
            raise raised(why, {})

        if refusals := await self._responses(data, binary, refuse):
            self._push(binary, refusals)

    async def _responses(self, data: bytes, binary: bool, run: Run) -> Any:
        try:
            message = await compute(len(data), cbor.decode if binary else decode, data)
        except HorncellError as error:
            return unreadable(error)
        return await answered(message, run)

    async def _take(self, data: bytes, binary: bool) -> None:
        if len(data) > UNCOUNTED_BODY:
            try:
                self._system[Load].hold(self._admission.caller, len(data))
            except HorncellError as error:
                await self._refuse(data, binary, error)
                return
        begun: list[Subscription] = []
        response = await self._responses(data, binary, partial(self._run, binary, begun))
        if response is None:
            return
        text = msgspec.json.encode(response)
        if self._client.name == conduit.NAME and len(text) > conduit.LARGEST_FRAME:
            text = msgspec.json.encode(failed(response, conduit.too_large(len(text))))
        written = self._outbox.respond(text, binary)
        for subscription in begun:
            subscription.acknowledged = True
        await written

    async def _run(self, binary: bool, begun: list[Subscription], request: Request) -> Json | None:
        caller, push = await self._admission.renew(), partial(self._push, binary)
        if request.method == "subscribe":
            if caller.agent and request.params.get("topic") != caller.agent:
                raise raised(HorncellError("forbidden", f"An agent's token hears only {caller.agent}."), {})
            result, subscription = self._topics.subscribe(request.params, push)
            begun.append(subscription)
        elif request.method == "unsubscribe":
            result = self._topics.unsubscribe(request.params)
        else:
            return await self._dispatch(caller, request, push, binary)
        return None if request.id is None else {"jsonrpc": "2.0", "id": request.id, "result": result}

    async def _dispatch(self, caller: Caller, request: Request, push: Push, binary: bool) -> Json | None:
        if conduit.sent_frame(request.id):
            self._client.name = conduit.NAME
        methods = self._sockets.conduit if self._client.name == conduit.NAME else self._sockets.methods
        if request.id is None:
            return await methods.run(caller, self._client, request, push)
        self._owed[request.id] = binary
        try:
            return await methods.run(caller, self._client, request, push)
        finally:
            self._owed.pop(request.id, None)

    async def _end_when_refused(self) -> None:
        await self._admission.lapse()
        self.end(POLICY, "The socket's credential has expired or was revoked, or its server was removed.")

    async def _end_when_idle(self) -> None:
        """A socket is idle with no message or ping from its client, and no request or subscription open."""
        while True:
            limit, now = self._system.config[SocketSettings].idle_seconds, time.monotonic()
            if self._work or self._topics.subscriptions or self._client.uris:
                left = limit
            elif (left := max(self._moved, self._state.get("pinged", 0)) + limit - now) <= 0:
                return self.end(NORMAL, f"Idle for {limit:g} s.")
            await asyncio.sleep(left)
