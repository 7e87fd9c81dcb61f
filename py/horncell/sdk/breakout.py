"""A run's answer. Where the gateway's evidence gate would fail the turn, the report has a warning."""

from collections.abc import Mapping
from typing import Any

import msgspec

from horncell.errors import HorncellError
from horncell.sdk.client import Client
from horncell.sdk.grounding import prompted
from horncell.sdk.plan import BREAKOUT, Plan
from horncell.sdk.reply import Reply
from horncell.sdk.report import Report
from horncell.sdk.values import Values

MOST_EVIDENCE = 20  # What `agents.verify` takes.


class Presentation:
    def __init__(self, client: Client, plan: Plan, results: Mapping[str, Reply], report: Report) -> None:
        self._client, self._plan, self._results, self._report = client, plan, results, report

    async def make(self, values: Values) -> None:
        report, last = self._report, self._results[self._plan.steps[-1].id]
        said = await self._by_model(values)
        answer = said or await self._by_template(values)
        if answer is None:
            shape = {key: last[key] for key in ("record_count", "line_count", "cache_ref") if key in last}
            answer = text_of(shape if last.is_shape else last.data)
        report.result, report.answer = last, answer
        if (drafted := self._drafted()) or said:
            await self._gate(answer, drafted)

    async def _by_model(self, values: Values) -> str | None:
        plan = self._plan
        if not plan.breakout.prompt:
            return None
        context = {name: self._results[name] for name in plan.breakout.using or [plan.steps[-1].id]}
        try:
            prompt = prompted(text_of(await values.fill(plan.template(plan.breakout.prompt))), context, [])
            said = await self._client.call("inference.invoke", task=BREAKOUT, prompt=prompt)
        except HorncellError as error:
            self._warn(error.message)
            return None
        if said.partial:
            self._warn("The model's answer was cut short.")
        return str(said["text"])

    async def _by_template(self, values: Values) -> str | None:
        template = self._plan.breakout.template
        try:
            return text_of(await values.fill(self._plan.template(template))) if template else None
        except HorncellError as error:
            self._warn(error.message)
            return None

    def _drafted(self) -> set[str]:
        """The steps whose results a model wrote, or that derive from such."""
        drafted: set[str] = set()
        for step in self._plan.steps:
            if step.call()[0].endswith("inference.invoke") or drafted.intersection(self._plan.reads(step)):
                drafted.add(step.id)
        return drafted

    async def _gate(self, answer: str, drafted: set[str]) -> None:
        plan = self._plan
        replies = [self._results[step.id] for step in plan.steps if step.id not in drafted]
        evidence = [reply.ref or reply.body for reply in replies if not reply.partial][-MOST_EVIDENCE:]
        asked = {"answer": answer, "evidence": evidence, "goal": plan.goal, "namespace": plan.breakout.ground}
        try:
            faults = (await self._client.call("agents.verify", asked))["critique"]
        except HorncellError as error:
            faults = [f"The answer was not checked. {error.message}"]
        for fault in faults:
            self._warn(fault)

    def _warn(self, said: str) -> None:
        self._report.warnings.append(f"{BREAKOUT}: {said}")


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
