"""One conversation with an upstream, in either era: the handshake, requests, and what comes unasked."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Collection, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from horncell import __version__, protocol
from horncell.call import Caller, Json
from horncell.errors import HorncellError
from horncell.mux.wire import Peer, RpcError, UnreachableError, Wire, WireError, objects, part
from horncell.protocol import LEGACY, MODERN

log = logging.getLogger("horncell")

CLIENT = {"name": "horncell", "version": __version__}
# A legacy session outlives any one client, so it declares all that a client might do.
CAPABILITIES: Json = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
PROBE_SECONDS = 2.0  # After this a silent child is also sent `initialize`.
MAX_PAGES = 10_000
MAX_LISTED = 100_000
MAX_ROUNDS = 32  # Of `input_required`, in one request.
MAX_QUESTIONS = 256  # A legacy upstream's own requests that wait for an answer.


@dataclass(slots=True, eq=False)
class Pending:
    answer: asyncio.Future[Json]
    caller: Caller | None
    asking: int = 0  # The upstream's questions that this caller's client has yet to answer.


class Host(Protocol):
    """Where a session takes what the upstream sends unasked. `call` is the request that it belongs to."""

    def notified(self, session: "Session", method: str, params: Json, call: Pending | None) -> None: ...

    async def answer(self, requests: dict[str, Json], session: "Session", call: Pending | None) -> Json: ...


class Session:
    def __init__(self, host: Host, make_wire: Callable[[Peer], Wire]) -> None:
        self.revision = ""
        self.software = ""
        self.capabilities: Json = {}
        self.instructions = ""
        self.pending: dict[int, Pending] = {}
        self.accounts: set[str] = set()  # Whose calls it has carried.
        self.failure: WireError | None = None
        self.ended = asyncio.Event()
        self._host = host
        self._ids = itertools.count(1)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._questions: dict[str, asyncio.Task[Any]] = {}
        self._log_level = len(protocol.LOG_LEVELS)
        self.wire = make_wire(self)

    @property
    def modern(self) -> bool:
        return self.revision == MODERN

    async def open(self, *, probe: bool) -> None:
        """Find the upstream's era, or without `probe` assume the legacy one."""
        await self.wire.open()
        if not probe:
            return await self._initialize()
        discovery = self.spawn(self._discover())
        await asyncio.wait([discovery], timeout=PROBE_SECONDS if self.wire.multiplexed else None)
        try:
            if not (discovery.done() and isinstance(discovery.result(), dict)):
                return await self._initialize()
        except RpcError:  # A modern child that was slow to start has answered both by now.
            await asyncio.wait([discovery], timeout=PROBE_SECONDS)
            if not (discovery.done() and isinstance(discovery.result(), dict)):
                raise
        found = discovery.result()
        return self._describe(MODERN, found, part(found, "_meta").get(protocol.SERVER_KEY))

    async def request(
        self, method: str, params: Json, caller: Caller | None = None, headers: Mapping[str, str] = {}
    ) -> Json:
        """The final result of a request, after any rounds of questions to the caller's client."""
        if caller:
            self.accounts.add(caller.account)
        if not self.modern:
            if caller and caller.channel and caller.channel.log_level:
                await self.lower_log_level(caller.channel.log_level)
            return await self._exchange(method, params, caller, {})
        answers: Json = {}
        for _ in range(MAX_ROUNDS):
            try:
                result = await self._exchange(method, params | answers, caller, headers, modern=True)
            except WireError as failure:
                failure.sent |= bool(answers)  # The earlier rounds did run.
                raise
            if result.pop("resultType", None) != "input_required":
                return _without_framing(result)
            answers = {"requestState": result["requestState"]} if "requestState" in result else {}
            if questions := part(result, "inputRequests"):
                call = Pending(asyncio.get_running_loop().create_future(), caller)
                answers["inputResponses"] = await self._host.answer(questions, self, call)
        raise WireError(f"still wanted more input after {MAX_ROUNDS} rounds")

    async def pages(self, method: str, key: str) -> list[Json]:
        """Every item of a paginated list."""
        items: list[Json] = []
        cursors: set[str] = set()
        params: Json = {}
        while len(cursors) < MAX_PAGES and len(items) <= MAX_LISTED:
            page = await self.request(method, params)
            listed, cursor = page.get(key), page.get("nextCursor")
            items += objects(listed)
            # An empty string is a valid cursor, but is also how some servers say that there is no more.
            if cursor is None or (cursor == "" and (not listed or cursor in cursors)):
                return items
            if str(cursor) in cursors:
                raise WireError(f"repeats a cursor of {method}, so its list has no end")
            cursors.add(str(cursor))
            params = {"cursor": cursor}
        raise WireError(f"lists more than {MAX_LISTED:,} items or {MAX_PAGES:,} pages in {method}")

    async def lower_log_level(self, level: str) -> None:
        """Have a legacy upstream log at `level` at least. Each client's own level is applied later."""
        rank = protocol.LOG_LEVELS.index(level)
        if rank < self._log_level and "logging" in self.capabilities and not self.modern:
            self._log_level = rank
            with suppress(RpcError):
                await self._exchange("logging/setLevel", {"level": level}, None, {})

    def changes(self, uris: Collection[str]) -> Json:
        """What to listen for on a modern upstream."""
        wanted: Json = {
            f"{kind}ListChanged": True
            for kind in ("tools", "prompts", "resources")
            if part(self.capabilities, kind).get("listChanged")
        }
        return wanted | {"resourceSubscriptions": sorted(uris)} if uris else wanted

    def receive(self, message: Json, within: int | None = None) -> None:
        method, number = message.get("method"), message.get("id")
        if not isinstance(method, str):
            call = self.pending.get(number) if isinstance(number, int) else None
            if call and not call.answer.done():
                call.answer.set_result(message)
            return
        params = part(message, "params")
        call = self.pending.get(within) if within else None
        if number is not None:
            if len(self._questions) < MAX_QUESTIONS:
                self._questions[repr(number)] = self.spawn(self._reply(number, method, params, call))
        elif method == "notifications/progress":
            token = params.get("progressToken")
            call = self.pending.get(token) if isinstance(token, int) else call
            channel = call and call.caller and call.caller.channel
            if channel and "progressToken" in channel.meta:
                channel.notify(method, params | {"progressToken": channel.meta["progressToken"]})
        elif method == "notifications/cancelled":
            if question := self._questions.pop(repr(params.get("requestId")), None):
                question.cancel()
        else:
            self._host.notified(self, method, _without_framing(params), call)

    def end(self, failure: WireError) -> None:
        if not self.failure:
            self.failure = failure
            self.ended.set()
        if self.wire.multiplexed:
            self._abandon()

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    async def close(self, *, patience: float = 0) -> None:
        """End the session, giving the calls that have a stream of their own `patience` seconds."""
        self.end(WireError("was stopped"))
        try:
            if calls := [call.answer for call in self.pending.values() if call.caller and patience]:
                await asyncio.wait(calls, timeout=patience)
        finally:
            self._abandon()
            for task in self._tasks:
                task.cancel()
            await self.wire.close()

    async def _discover(self) -> Json | None:
        """What a modern upstream says of itself, or None from a legacy one."""
        try:
            found = await self._exchange("server/discover", {}, None, {}, modern=True)
        except UnreachableError:
            raise
        except (RpcError, WireError):
            return None
        versions = found.get("supportedVersions")
        return found if isinstance(versions, list) and MODERN in versions else None

    async def _initialize(self) -> None:
        offer = {"protocolVersion": LEGACY[0], "capabilities": CAPABILITIES, "clientInfo": CLIENT}
        found = await self._exchange("initialize", offer, None, {})
        revision = found.get("protocolVersion")
        if not isinstance(revision, str) or revision not in (*LEGACY, "2024-10-07"):
            raise WireError(f"speaks MCP revision {str(revision)[:40]}, which horncell does not")
        self._describe(revision, found, found.get("serverInfo"))
        await self.wire.opened(revision)
        await self.wire.send({"jsonrpc": "2.0", "method": "notifications/initialized"}, {})

    def _describe(self, revision: str, found: Json, server: Any) -> None:
        self.revision = revision
        self.software = str(server.get("name", "")) if isinstance(server, dict) else ""
        self.capabilities = part(found, "capabilities")
        self.instructions = str(found.get("instructions") or "")

    async def _exchange(
        self,
        method: str,
        params: Json,
        caller: Caller | None,
        headers: Mapping[str, str],
        modern: bool = False,
    ) -> Json:
        if self.failure:
            raise self.failure.met(sent=False)
        number = next(self._ids)
        if meta := _meta(caller, number, modern):
            params = {**params, "_meta": meta}
        if modern:
            headers = {**headers, "MCP-Protocol-Version": MODERN, "Mcp-Method": method}
            if method in protocol.NAMED_BY:
                headers["Mcp-Name"] = protocol.encode_header(params[protocol.NAMED_BY[method]])
        call = self.pending[number] = Pending(asyncio.get_running_loop().create_future(), caller)
        try:
            await self.wire.send(
                {"jsonrpc": "2.0", "id": number, "method": method, "params": params}, headers
            )
            answer = await call.answer
        except asyncio.CancelledError:
            if self.revision and not self.failure and (self.wire.multiplexed or not modern):
                cancelled = {"method": "notifications/cancelled", "params": {"requestId": number}}
                self.spawn(self.wire.send({"jsonrpc": "2.0", **cancelled}, {}))
            raise
        finally:
            del self.pending[number]
            call.answer.cancel()
        if isinstance(result := answer.get("result"), dict):
            return result
        if answer.get("error") is not None:
            raise RpcError(answer["error"])
        if self.failure and not answer:
            raise self.failure.met(sent=True)
        raise WireError("answered with neither a result nor an error")

    async def _reply(self, number: Any, method: str, params: Json, call: Pending | None) -> None:
        """Answer a legacy upstream's own request."""
        outcome: Json
        try:
            if method == "ping":
                outcome = {"result": {}}
            else:
                answers = await self._host.answer({"q": {"method": method, "params": params}}, self, call)
                outcome = {"result": answers["q"]}
        except HorncellError as error:
            fallback = {"code": protocol.INTERNAL_ERROR, "message": error.message}
            outcome = {"error": error.details.get("rpc") or fallback}
        finally:
            self._questions.pop(repr(number), None)
        await self.wire.send({"jsonrpc": "2.0", "id": number, **outcome}, {})

    def _abandon(self) -> None:
        for call in self.pending.values():
            if not call.answer.done():
                call.answer.set_result({})

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, WireError | RpcError):
            log.error("Work for an upstream failed", exc_info=error)


def _meta(caller: Caller | None, number: int, modern: bool) -> Json:
    """The client's own `_meta`, with a progress token that is unique in this session."""
    channel = caller.channel if caller else None
    meta = dict(channel.meta) if channel else {}
    if "progressToken" in meta:
        meta["progressToken"] = number
    if modern:
        declared = channel.capabilities if channel else {}
        meta[protocol.VERSION_KEY] = MODERN
        meta[protocol.CLIENT_KEY] = CLIENT
        meta[protocol.CAPABILITIES_KEY] = {key: declared[key] for key in CAPABILITIES if key in declared}
        if channel and channel.log_level:
            meta[protocol.LOG_LEVEL_KEY] = channel.log_level
    return meta


def _without_framing(message: Json) -> Json:
    """Drop what describes only the hop from the upstream to us."""
    if meta := part(message, "_meta"):
        meta.pop(protocol.SERVER_KEY, None)
        meta.pop(protocol.SUBSCRIPTION_KEY, None)
        if not meta:
            del message["_meta"]
    return message
