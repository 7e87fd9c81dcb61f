"""The client protocol. Implement `send`, and the rest is given."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping
from functools import cached_property
from typing import Any, Self

from horncell.ids import new_id
from horncell.sdk.errors import NotFoundError, error_of
from horncell.sdk.events import Event
from horncell.sdk.plan import Plan, refused
from horncell.sdk.reply import Json, Reply
from horncell.sdk.report import Report
from horncell.sdk.state import CellState, State
from horncell.sdk.tools import Tools, spells

WAIT_MS = 30_000  # For one `tasks.wait`.
PERFORM = ("discovery.perform", "discovery_perform")


class Client(ABC):
    @abstractmethod
    async def send(self, tool: str, args: Json) -> Mapping[str, Any]:
        """Make one call and give its reply, or raise a `HorncellError`."""

    async def call(self, tool: str, args: Mapping[str, Any] | None = None, /, **more: Any) -> Reply:
        """The tool's reply. If the call moves to the background, this waits for it."""
        reply = Reply(await self.send(tool, {**args, **more} if args else more))
        if reply.get("status") != "background" or "task_ref" not in reply.dg:
            return reply
        reply = await self.wait(reply.dg["task_ref"])
        return Reply(result=reply.body, _dg=reply.dg) if tool in PERFORM and not reply.is_shape else reply

    async def wait(self, task_ref: str) -> Reply:
        """The reply of a task that works in the background or is held for approval, once it ends."""
        while True:
            task = await self.send("tasks.wait", {"task_ref": task_ref, "wait_ms": WAIT_MS})
            if "result" in task:
                return Reply(task["result"], **{key: task[key] for key in ("content", "_dg") if key in task})
            if "error" in task:
                raise error_of(**task["error"])

    async def data(self, reply: Reply) -> Any:
        """All of a reply's data. It is fetched if the reply is only its shape."""
        if not reply.is_shape:
            return reply.data
        return (await self.call("data.get", cache_ref=reply.ref, head=False))["value"]

    async def run(
        self,
        plan: Plan,
        inputs: Mapping[str, Any] | None = None,
        *,
        run_id: str | None = None,
        public_key: str | None = None,
        confirm: bool = False,
        on_event: Callable[[Event], None] | None = None,
    ) -> Report:
        """Run a plan here. With the `run_id` of an earlier run, go on from where that stopped.

        A plan's certificate is verified first. With a `public_key` it must have one, signed by that key.
        """
        from horncell.sdk.sequencer import Sequencer

        if run_id is not None and not re.fullmatch(r"[\w.-]{1,100}", run_id):
            raise refused("A `run_id` is up to 100 letters, digits and _ . -")
        sequencer = Sequencer(self, plan, run_id or new_id("plan"), on_event)
        return await sequencer.run(inputs or {}, public_key, confirm=confirm)

    async def certify(self, plan: Plan) -> Plan:
        """The plan with a certificate, once the gateway has validated it. Nothing runs."""
        from horncell.sdk.certificates import certified

        return await certified(self, plan)

    def state_of(self, run_id: str, through: Client) -> State:
        """Where a run's state is kept."""
        return CellState(through, run_id)

    @cached_property
    def tools(self) -> Tools[Coroutine[Any, Any, Reply]]:
        """Every tool as a method: `await client.tools.frame.group(by=[...])`."""
        return Tools(self.call_spelt)

    async def call_spelt(self, spelling: str, args: Json) -> Reply:
        """Call a tool by its Python spelling, in which `_` may stand for a character such as `-`."""
        try:
            return await self.call(self._names.get(spelling, spelling), args)
        except NotFoundError as error:
            meant = [name for name in error.details.get("nearest", ()) if spells(spelling, name)]
            if len(meant) != 1 or meant == [spelling]:
                raise
        self._names[spelling] = meant[0]
        return await self.call(meant[0], args)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {}

    async def close(self) -> None:  # noqa: B027
        """Release what the client holds."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
