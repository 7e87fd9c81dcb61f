"""An external agent of a workspace, and a way to follow its log. docs/workspaces.md describes them."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any, TypeVar

from horncell.errors import HorncellError
from horncell.sdk.client import Client
from horncell.sdk.errors import InvalidError, LimitError, NotFoundError, UnauthorizedError, UnavailableError
from horncell.sdk.events import GAP, Subscription
from horncell.sdk.live import LiveClient
from horncell.sdk.reply import Json

T = TypeVar("T")
BEATS_PER_LEASE = 3
RETRY_SECONDS = 0.25
QUIET_SECONDS = 5  # After so long without a push, the log is read in case the last one was lost.
LONGEST_ERROR = 2000
PAGE = 1000

log = logging.getLogger("horncell.sdk")


class Job(Client):
    """An awarded task. It is a client whose calls keep to the agent's envelope and the task's budget."""

    def __init__(self, client: Client, workspace: str, award: Json) -> None:
        self.task_id: str = award["task_id"]
        self.goal: str = award["goal"]
        self.input: Any = award["input"]
        self.after: list[str] = award["after"]
        self.credits: int = award["credits"]
        self.attempt: int = award["attempt"]
        self.deadline: float | None = award["deadline"]
        self.lease = {"workspace": workspace, "task_id": self.task_id, "lease": award["lease"]}
        self._client = client

    async def send(self, tool: str, args: Json) -> Mapping[str, Any]:
        return await self._client.call("workspace.call", self.lease, tool=tool, args=args)


class Agent:
    """`await Agent(client, workspace, name, work).run()` serves until the agent leaves or its token ends.

    What `work(job)` returns is the task's result, and what it raises fails the task. It is cancelled if the
    lease ends. `heard` gets each of its events once. `client` has the token that `workspace.join` gave the
    agent; or an account's own credential, and then a `persona` enrols it first.
    """

    def __init__(
        self,
        client: LiveClient,
        workspace: str,
        name: str,
        work: Callable[[Job], Awaitable[Any]],
        persona: Json | None = None,
        *,
        lease_seconds: float = 30,
        heard: Callable[[Json], None] | None = None,
    ) -> None:
        self.ready = asyncio.Event()  # Set once it listens for awards.
        self._client, self._work, self._heard = client, work, heard
        self._named = {"workspace": workspace, "agent": name}
        self._joining = persona and {"persona": persona, "lease_seconds": lease_seconds}
        self._jobs: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        if self._joining:
            await self._client.call("workspace.join", self._named | self._joining)
        standing = await self._beat()
        loops = [asyncio.create_task(loop(standing)) for loop in (self._listen, self._keep_leases)]
        try:
            ended, _ = await asyncio.wait(loops, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()
        except (NotFoundError, UnauthorizedError) as error:  # Which may overtake the event `agent.left`.
            log.warning("The agent %s stops: %s", self._named["agent"], error.message)
        finally:
            for job in (started := [*loops, *self._jobs.values()]):
                job.cancel()
            await asyncio.gather(*started, return_exceptions=True)

    async def _beat(self) -> Json:
        return await _insisting(lambda: self._client.call("workspace.heartbeat", self._named))

    async def _keep_leases(self, standing: Json) -> None:
        while True:
            await asyncio.sleep(standing["lease_seconds"] / BEATS_PER_LEASE)
            standing = await self._beat()

    async def _listen(self, standing: Json) -> None:
        """Begin with the awards that it holds, and go on from the event at which that was so."""
        async with self._client.subscribe(standing["topic"]) as pushes:
            self.ready.set()
            for award in standing["awards"]:
                self._begin(award)
            async with aclosing(_in_order(self._client, pushes, self._named, standing["seq"])) as events:
                async for event in events:
                    if self._heard:
                        self._heard(event)
                    if event["type"] == "agent.left":
                        return
                    if event["type"] == "task.awarded":
                        self._begin(event["data"]["award"])
                    elif job := self._jobs.pop(event.get("task_id", ""), None):
                        job.cancel()

    def _begin(self, award: Json) -> None:
        job = Job(self._client, self._named["workspace"], award)
        self._jobs[job.task_id] = asyncio.create_task(self._do(job))

    async def _do(self, job: Job) -> None:
        try:
            outcome = {"result": await self._work(job)}
        except Exception as error:
            outcome = _failure(error)
        try:
            try:
                await self._hand_in(job, outcome)
            except (InvalidError, LimitError, TypeError) as error:  # The result is no JSON, or too large.
                await self._hand_in(job, _failure(error))
        except HorncellError as error:
            if error.details.get("reason") != "lease_ended":
                log.warning("%s could not be completed: %s", job.task_id, error.message)

    async def _hand_in(self, job: Job, outcome: Json) -> None:
        """A lease completes a task once, so this is safe to repeat."""
        await _insisting(lambda: self._client.call("workspace.complete", job.lease | outcome))


async def follow(client: LiveClient, workspace: str, after: int = 0) -> AsyncGenerator[Json, None]:
    """A workspace's events after the one numbered `after`: in order, once each, across reconnections."""
    found = await client.call("workspace.overview", workspace=workspace, limit=0)
    async with (
        client.subscribe(f"workspaces.{found['id']}.*") as pushes,
        aclosing(_in_order(client, pushes, {"workspace": found["id"]}, after)) as events,
    ):
        async for event in events:
            yield event


async def _in_order(
    client: Client, pushes: Subscription, named: Json, last: int
) -> AsyncGenerator[Json, None]:
    """A push that follows the last event is taken as it is. Any doubt is settled by reading the log."""
    searched = 0  # The log has nothing more for us up to here, so the gateway need not look there again.
    while True:
        asked = {"after": max(last, searched), "limit": PAGE}
        page = await _insisting(partial(client.call, "workspace.events", named | asked))
        searched = searched if page["events"] else page["seq"]
        for event in page["events"]:
            last = event["seq"]
            yield event
        while not page["events"]:
            try:
                _, kind, event = await pushes.next(QUIET_SECONDS)
            except TimeoutError:
                break
            except StopAsyncIteration:
                return
            if kind == GAP:
                break
            if event["seq"] > last:
                if last != (event.get("previous", 0) if "agent" in named else event["seq"] - 1):
                    break
                last = event["seq"]
                yield event


async def _insisting(attempt: Callable[[], Awaitable[T]]) -> T:
    """Wait out a gateway that is down."""
    while True:
        try:
            return await attempt()
        except UnavailableError:
            await asyncio.sleep(RETRY_SECONDS)


def _failure(error: Exception) -> Json:
    return {"error": f"{type(error).__name__}: {error}"[:LONGEST_ERROR]}
