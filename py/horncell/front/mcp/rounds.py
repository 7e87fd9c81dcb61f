"""Questions to a modern client: `input_required` results, and the retries that answer them.

The call keeps running between the rounds, so nothing in it happens twice. `requestState` names the
waiting call, and is signed together with the caller and the request that it was issued for.
"""

import asyncio
import hashlib
import hmac
import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

import msgspec

from horncell.call import Caller, Json
from horncell.errors import HorncellError, exceeded
from horncell.front.mcp.channel import RequestChannel
from horncell.front.mcp.clients import Client
from horncell.front.mcp.wire import Push, Request, object_in, refusal, text_in
from horncell.protocol import INVALID_PARAMS, NAMED_BY
from horncell.system import System

MOST_WAITING = 1000  # Calls of one account that wait for a retry.

Work = Callable[[], Awaitable[Json]]
Call = asyncio.Task[Json | HorncellError]


class RoundsChannel(RequestChannel):
    def __init__(self, client: Client, meta: Json, push: Push, patience: float) -> None:
        super().__init__(client, meta, push, patience)
        self.questions: dict[str, tuple[Json, asyncio.Future[Json]]] = {}
        self.offered: Json = {}  # Answers that came before their questions.
        self.stirred = asyncio.Event()  # There is a question, or the call has ended.

    def answer(self, answers: Json) -> None:
        for key in answers.keys() & self.questions.keys():
            waiting = self.questions.pop(key)[1]
            if not waiting.done():
                waiting.set_result(answers[key])

    async def _ask(self, requests: dict[str, Json]) -> dict[str, Json]:
        answers = {key: self.offered.pop(key) for key in requests if key in self.offered}
        asked: dict[str, asyncio.Future[Json]] = {}
        for key in [key for key in requests if key not in answers]:
            asked[key] = asyncio.get_running_loop().create_future()
            unique = f"{key}-{secrets.token_hex(4)}" if key in self.questions else key
            self.questions[unique] = requests[key], asked[key]
            self.stirred.set()
        try:
            return answers | {key: await answer for key, answer in asked.items()}
        finally:
            self.questions = {key: q for key, q in self.questions.items() if q[1] not in asked.values()}


@dataclass(slots=True)
class _Waiting:
    channel: RoundsChannel
    call: Call
    expiry: asyncio.TimerHandle


class Rounds:
    def __init__(self, system: System) -> None:
        self._system = system
        self._waiting: dict[str, _Waiting] = {}
        self._counts: Counter[str] = Counter()

    async def begin(self, caller: Caller, request: Request, channel: RoundsChannel, work: Work) -> Json:
        """Run `work` up to its result or its first question."""
        answers = _answers_in(request)
        if not caller.elicit:  # An approval counts only as the answer to a signed round.
            channel.offered = answers
        return await self._advance(caller, request, channel, self._system.spawn(_outcome(work, channel)))

    async def resume(self, caller: Caller, client: Client, request: Request, push: Push) -> Json:
        """Hand a retry's answers to the call that waits for them, and run it on."""
        answers = _answers_in(request)
        ticket, _, signature = text_in(request.params, "requestState").rpartition(".")
        if not hmac.compare_digest(signature.encode(), self._sign(ticket, caller, request).encode()):
            raise refusal(INVALID_PARAMS, "This requestState was not issued to this caller for this request.")
        if ticket not in self._waiting:
            expired = int(ticket.partition(".")[0]) <= time.time()
            reason = "has expired" if expired else "was already used, or the server has restarted"
            raise refusal(INVALID_PARAMS, f"This requestState {reason}. Send the request again without it.")
        waiting = self._take(ticket, caller.account)
        waiting.channel.attach(client, request.meta, push)
        waiting.channel.answer(answers)
        return await self._advance(caller, request, waiting.channel, waiting.call)

    async def _advance(self, caller: Caller, request: Request, channel: RoundsChannel, call: Call) -> Json:
        try:
            while not (call.done() or channel.questions):
                channel.stirred.clear()
                await channel.stirred.wait()
            if not call.done():
                return self._suspend(caller, request, channel, call)
        except BaseException:
            call.cancel()
            raise
        outcome = call.result()
        if isinstance(outcome, HorncellError):
            raise outcome
        return outcome

    def _suspend(self, caller: Caller, request: Request, channel: RoundsChannel, call: Call) -> Json:
        account = caller.account
        if self._counts[account] >= MOST_WAITING:
            raise exceeded(
                "mcp_waiting_calls", f"{MOST_WAITING} calls already wait for this account's answers."
            )
        ticket = f"{int(time.time() + channel.patience)}.{secrets.token_urlsafe(12)}"
        expiry = asyncio.get_running_loop().call_later(
            channel.patience, lambda: self._take(ticket, account).call.cancel()
        )
        self._waiting[ticket] = _Waiting(channel, call, expiry)
        self._counts[account] += 1
        channel.detach()
        return {
            "resultType": "input_required",
            "inputRequests": {key: question for key, (question, _) in channel.questions.items()},
            "requestState": f"{ticket}.{self._sign(ticket, caller, request)}",
        }

    def _take(self, ticket: str, account: str) -> _Waiting:
        waiting = self._waiting.pop(ticket)
        waiting.expiry.cancel()
        self._counts[account] -= 1
        return waiting

    def _sign(self, ticket: str, caller: Caller, request: Request) -> str:
        subject = (
            request.method,
            request.params.get(NAMED_BY[request.method]),
            request.params.get("arguments") or {},
        )
        bound = ticket, caller.account, caller.mesh, caller.server, caller.elicit, subject
        return hmac.new(self._key, msgspec.json.encode(bound, order="sorted"), hashlib.sha256).hexdigest()

    @cached_property
    def _key(self) -> bytes:
        return self._system.home.secret("request-state")


def _answers_in(request: Request) -> Json:
    answers = object_in(request.params, "inputResponses")
    if not all(isinstance(answer, dict) for answer in answers.values()):
        raise refusal(INVALID_PARAMS, "Each value in `inputResponses` must be a JSON object.")
    return answers


async def _outcome(work: Work, channel: RoundsChannel) -> Json | HorncellError:
    try:
        return await work()
    except HorncellError as error:
        return error
    finally:
        channel.close()
        channel.stirred.set()
