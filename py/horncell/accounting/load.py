"""How much work may be under way at once, for each account and in all. More is refused, not queued."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated, Any, cast

import msgspec

from horncell.call import Caller
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.system import Service, System

Positive = Annotated[int, msgspec.Meta(gt=0)]
OPERATOR = ""  # The operator's share. No account has this name.
RETRY_SECONDS = 1
ASSURED_CALLS = 8  # An account gets this much however busy the others keep the gateway.
ASSURED_BYTES = 4 << 20
# These wait for other work or end it, so they must get in when that work has used up the account's share.
TENDING = frozenset(
    [f"tasks.{verb}" for verb in ("status", "wait", "result", "cancel", "list")]
    + [f"runs.{verb}" for verb in ("get", "cancel", "list")]
    + [f"workspace.{verb}" for verb in ("task", "events", "heartbeat", "complete", "cancel")]
)


@section("load")
class LoadSettings(Settings, frozen=True):
    calls: Positive = 8000
    account_calls: Positive = 2000
    body_mb: Positive = 1024
    account_body_mb: Positive = 256
    connections: Positive = 16_000  # Read at start-up, like the next.
    client_seconds: Annotated[float, msgspec.Meta(gt=0)] = 300


def overloaded(limit: str, what: str) -> HorncellError:
    message = f"{what} This request did not run: send it again in a moment."
    return HorncellError("overloaded", message, limit=limit, outcome="not_run", retry_after=RETRY_SECONDS)


class Gauge:
    """How much of one thing each account uses. Its limits are the settings `NAME` and `account_NAME`."""

    def __init__(self, what: str, name: str, assured: int, unit: int = 1) -> None:
        self.what, self.total, self.refusals = what, 0, 0
        self._name, self._own, self._assured, self._unit = name, f"account_{name}", assured, unit
        self._used: dict[str, int] = {}

    def check(self, settings: LoadSettings, share: str, more: int = 1) -> None:
        wanted = self._used.get(share, 0) + more
        if wanted > getattr(settings, self._own) * self._unit:
            whose, name = "This account", self._own
        elif wanted <= self._assured or share == OPERATOR:
            return
        elif self.total + more > getattr(settings, self._name) * self._unit:
            whose, name = "The gateway", self._name
        else:
            return
        self.refusals += 1
        raise overloaded(
            f"load.{name}", f"{whose} is at its limit of {getattr(settings, name):,} {self.what}."
        )

    def add(self, share: str, more: int) -> None:
        self.total += more
        self._used[share] = self._used.get(share, 0) + more


@dataclass(slots=True)
class _Body:
    share: str
    reader: asyncio.Task[Any]
    size: int = 0
    users: int = 0


_body: ContextVar[_Body | None] = ContextVar("body", default=None)


class Load(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.calls = Gauge("calls under way", "calls", ASSURED_CALLS)
        self.background = Gauge("calls in the background", "calls", ASSURED_CALLS)
        self.waits = Gauge("calls that tend other work", "calls", ASSURED_CALLS)
        self.bodies = Gauge("MB of requests under way", "body_mb", ASSURED_BYTES, 1 << 20)

    def enter(self, caller: Caller, tool: str) -> tuple[Gauge, str]:
        """Count an outermost call, until `gauge.add(share, -1)`."""
        settings, share = self.system.config[LoadSettings], _share_of(caller)
        gauge = self.waits if tool in TENDING else self.calls
        gauge.check(settings, share)
        if self.background.total and gauge is self.calls:
            self.background.check(settings, share)
        gauge.add(share, 1)
        return gauge, share

    def hold(self, caller: Caller, size: int) -> None:
        """Count `size` more bytes of the current task's request, until that task and its heirs end."""
        share, task = _share_of(caller), cast(asyncio.Task[Any], asyncio.current_task())
        self.bodies.check(self.system.config[LoadSettings], share, size)
        if not (body := _body.get()) or body.reader is not task:  # A connection's requests share a context.
            _body.set(body := _Body(share, task))
            self._use(body, task)
        body.size += size
        self.bodies.add(share, size)

    def adopt(self, caller: Caller, work: asyncio.Future[Any]) -> None:
        """Count a call that may outlive its request, and with it that request's bytes."""
        self.background.add(share := _share_of(caller), 1)
        work.add_done_callback(lambda _: self.background.add(share, -1))
        if (body := _body.get()) and body.users:
            self._use(body, work)

    def _use(self, body: _Body, user: asyncio.Future[Any]) -> None:
        def leave(_: object) -> None:
            body.users -= 1
            if not body.users:
                self.bodies.add(body.share, -body.size)

        body.users += 1
        user.add_done_callback(leave)


def _share_of(caller: Caller) -> str:
    return OPERATOR if caller.operator else caller.account
