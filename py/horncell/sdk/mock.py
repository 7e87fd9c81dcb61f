"""A client for tests, whose tools are a table."""

import inspect
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from horncell.errors import did_you_mean, nearest
from horncell.sdk.client import Client
from horncell.sdk.errors import NotFoundError
from horncell.sdk.plan import Plan
from horncell.sdk.reply import Json
from horncell.sdk.state import Fact, Past, State
from horncell.sdk.wire import plain


class MockClient(Client):
    """Each tool's answer is a reply, an exception to raise, or a function of the arguments that gives one.

    Other tools go to `behind`. Without that there is no Prolog, and a plan's steps run one by one.
    """

    def __init__(self, answers: Mapping[str, Any], behind: Client | None = None) -> None:
        self.answers, self.behind = dict(answers), behind
        self.calls: list[tuple[str, Json]] = []  # Those that the table answered.

    async def send(self, tool: str, args: Json) -> Mapping[str, Any]:
        if tool not in self.answers:
            if self.behind:
                return await self.behind.call(tool, args)
            if tool == "discovery.catalog":
                return {"tools": []}
            message = f"The mock has no answer for {tool!r}.{did_you_mean(tool, self.answers)}"
            raise NotFoundError("unknown_tool", message, nearest=nearest(tool, self.answers))
        self.calls.append((tool, args := plain(args)))
        answer = self.answers[tool]
        answer = answer(args) if callable(answer) else answer
        answer = await answer if inspect.isawaitable(answer) else answer
        if isinstance(answer, Exception):
            raise answer
        reply: Json = plain(answer if isinstance(answer, dict) else {"value": answer})
        return reply

    def state_of(self, run_id: str, through: Client) -> State:
        return self.behind.state_of(run_id, through) if self.behind else _OneByOne()

    async def close(self) -> None:
        if self.behind:
            await self.behind.close()


class _OneByOne:
    """The steps in the order written, until one is not done."""

    async def begin(self, plan: Plan, digest: str) -> Past:
        self._states = {step.id: "blocked" for step in plan.steps}
        return Past({}, Counter(), [])

    async def record(self, facts: Sequence[Fact]) -> list[str]:
        self._states |= {fact[1]: fact[2] for fact in facts if fact[0] == "node_event"}
        open_steps = [name for name, state in self._states.items() if state != "done"]
        return [name for name in open_steps[:1] if self._states[name] == "blocked"]

    async def standing(self) -> tuple[str, dict[str, str]]:
        states = set(self._states.values())
        unfinished = "waiting" if "waiting" in states else "failed"
        return "completed" if states == {"done"} else unfinished, self._states
