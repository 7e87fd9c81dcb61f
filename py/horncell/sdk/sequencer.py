"""Runs a plan here: it starts the steps that the gateway's Prolog calls ready, and reports back."""

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from horncell.errors import HorncellError
from horncell.sdk.breakout import Presentation, text_of
from horncell.sdk.certificates import verified
from horncell.sdk.client import Client
from horncell.sdk.errors import ApprovalRequiredError, error_of
from horncell.sdk.events import Event
from horncell.sdk.grounding import CLAIM, claims_in, prompted
from horncell.sdk.plan import BREAKOUT, INPUT, Acquire, Local, Plan, Step, Synthesize, Verify, digest, refused
from horncell.sdk.reply import Json, Reply
from horncell.sdk.report import Report, Trace
from horncell.sdk.state import Fact, result_facts
from horncell.sdk.values import Values
from horncell.sdk.wire import plain

AT_ONCE = 16


class _Metered(Client):
    """Adds up what a run's calls cost."""

    def __init__(self, client: Client, report: Report) -> None:
        self._client, self._report = client, report

    async def send(self, tool: str, args: Json) -> Reply:
        reply = await self._client.call(tool, args)
        self._report.credits += reply.credits
        if tool == "inference.invoke":
            self._report.model_calls += reply.get("usage", {}).get("calls", 1)
        return reply


class Sequencer:
    def __init__(self, client: Client, plan: Plan, run_id: str, told: Callable[[Event], None] | None) -> None:
        traces = {step.id: Trace(step.kind, step.call()[0]) for step in plan.steps}
        self._report = Report(run_id, plan.goal, traces)
        self._client = _Metered(client, self._report)
        self._state = client.state_of(run_id, self._client)
        self._plan, self._told, self._rerolls = plan, told, plan.rerolls
        self._results: dict[str, Reply] = {}
        self._contracts: dict[str, Json] = {}
        self._keys: dict[str, str] = {}

    async def run(self, inputs: Mapping[str, Any], public_key: str | None, *, confirm: bool) -> Report:
        report = self._report
        if missing := self._plan.inputs - inputs.keys():
            raise refused(f"The plan needs the inputs {', '.join(sorted(missing))}.")
        self._results[INPUT] = Reply(value=plain(dict(inputs)))
        fingerprint = digest(plain([self._plan.flow(), dict(inputs)]))
        if self._plan.certificate or public_key:
            await self._admit(public_key, confirm=confirm)
        catalog = await self._client.call("discovery.catalog", tools=[t.tool for t in report.steps.values()])
        self._contracts = {each["name"]: each for each in catalog["tools"]}
        await self._take_up(fingerprint)
        self._tell("plan.started", {"goal": report.goal})
        await self._drive()
        report.status, states = await self._state.standing()
        for name, trace in report.steps.items():
            trace.state = states[name]
            self._note(name, trace)
        if report.status == "completed":
            values = self._values(Step(BREAKOUT))
            await Presentation(self._client, self._plan, self._results, report).make(values)
            self._tell("breakout.completed", {"answer": report.answer})
        self._tell("plan.completed", {"status": report.status})
        return report

    async def _admit(self, public_key: str | None, *, confirm: bool) -> None:
        claims = await verified(self._client, self._plan, public_key)
        self._report.certificate = self._plan.certificate
        if claims["effect"] not in ("write", "delete"):
            return
        if claims.get("unconfirmed") and not confirm:
            message = (
                f"The plan writes, and guessed {', '.join(claims['unconfirmed'])}. Check, and `confirm`."
            )
            raise error_of("confirmation_required", message, outcome="not_run")
        if self._plan.written is not None:  # Its author counted on flow.into to keep writes in order.
            first, *rest = steps = self._plan.steps
            chained = [
                replace(s, after=[*s.after, before.id]) for before, s in zip(steps, rest, strict=False)
            ]
            self._plan = replace(self._plan, steps=[first, *chained])

    async def _take_up(self, fingerprint: str) -> None:
        past = await self._state.begin(self._plan, fingerprint)
        self._results |= past.results
        for name, trace in self._report.steps.items():
            trace.reply = past.results.get(name)
            self._keys[name] = f"{self._report.run_id}:{name}:{past.failures[name]}"
        for row in past.verdicts:
            claim = dict(zip(CLAIM, row["Claim"], strict=True))
            self._report.steps[row["Node"]].verdicts.append(claim | {"verdict": row["Verdict"]})

    async def _drive(self) -> None:
        steps = {step.id: step for step in self._plan.steps}
        running: set[asyncio.Task[list[Fact]]] = set()
        facts: list[Fact] = []
        try:
            while True:
                if starting := (await self._state.record(facts))[: AT_ONCE - len(running)]:
                    await self._state.record([("node_event", name, "running") for name in starting])
                    running |= {asyncio.create_task(self._perform(steps[name])) for name in starting}
                if not running:
                    return
                ended, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                facts = [fact for task in ended for fact in task.result()]
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def _perform(self, step: Step) -> list[Fact]:
        """Run a step to its end, and give the facts that record that."""
        trace, began = self._report.steps[step.id], time.perf_counter()
        about = {"id": step.id, "kind": step.kind, "tool": trace.tool}
        self._tell("interstitial.started", about)
        try:
            trace.reply = self._results[step.id] = await self._grounded(step, trace)
        except Exception as error:  # A local function may raise anything.
            trace.error = error
        trace.seconds = time.perf_counter() - began
        if trace.reply is None:
            self._tell("interstitial.failed", about | {"error": str(trace.error)})
            return [("node_event", step.id, _state_after(trace.error))]
        self._tell("interstitial.completed", about)
        verdicts = [
            ("node_verdict", step.id, v["verdict"], [v[key] for key in CLAIM]) for v in trace.verdicts
        ]
        return [*verdicts, *result_facts(step.id, trace.reply), ("node_event", step.id, "done")]

    async def _grounded(self, step: Step, trace: Trace) -> Reply:
        """The first reply whose claims all hold, or else the last that the budget of rerolls allows."""
        values = self._values(step)
        args = await values.arguments(self._plan.template(step.call()[1]))
        critique: list[str] = []
        while True:
            trace.attempts += 1
            reply = await self._attempt(step, args, critique)
            if values.partial or any(self._results[name].partial for name in step.sources):
                reply["partial"] = True
            claims = list(claims_in(await self._client.data(reply))) if step.ground else []
            checked = claims and await self._client.call(
                "agents.verify", claims=claims, namespace=step.ground
            )
            trace.verdicts = checked["claims"] if checked else []
            if not checked or checked["passed"] or not await self._may_reroll(step, trace.attempts):
                return reply
            critique = checked["critique"]
            self._tell("interstitial.rerolled", {"id": step.id, "kind": step.kind, "critique": critique})

    async def _may_reroll(self, step: Step, attempts: int) -> bool:
        """Only a step that can be told what was wrong is tried again."""
        told = isinstance(step, Local) and "critique" in inspect.signature(step.function).parameters
        if not (told or isinstance(step, Synthesize)):
            return False
        if self._rerolls is None:
            profile = await self._client.call("agents.profile", goal=self._plan.goal or step.id)
            self._rerolls = int(profile["budgets"]["replans"])
        return attempts <= self._rerolls

    async def _attempt(self, step: Step, args: Json, critique: list[str]) -> Reply:
        tool = step.call()[0]
        if isinstance(step, Local):
            given = plain(args) | ({"critique": critique} if critique else {})  # A copy, which it may edit.
            result = await asyncio.to_thread(step.function, **given)
            return Reply(value=plain(await result if inspect.isawaitable(result) else result))
        if isinstance(step, Synthesize):
            context = {name: self._results[name] for name in step.using}
            said = await self._client.call(
                tool, args, prompt=prompted(str(args["prompt"]), context, critique)
            )
            kept = ("value" if step.schema else "text", "partial", "_dg")
            return Reply({key: said[key] for key in kept if key in said})
        contract = self._contracts.get(tool, {})
        reply = await self._client.call(tool, self._key_for(step, contract) | args)
        if isinstance(step, Verify) and (reply.get("verdict") == "block" or reply.get("passed") is False):
            raise error_of("verification_failed", f"{tool} refused: {text_of(reply.body)[:2000]}")
        if isinstance(step, Acquire) and reply.partial and contract.get("effect") == "read":
            try:
                return await self._client.call("agents.acquire", tool_name=tool, args=args)
            except HorncellError as error:
                self._report.warnings.append(f"{step.id}: Its pages were not followed. {error.message}")
        return reply

    def _key_for(self, step: Step, contract: Json) -> Json:
        """So that a resumed run joins a write that it had begun, and does not repeat it."""
        harmless = not contract or contract["pure"] or contract["effect"] == "read"
        if harmless or "idempotency_key" in contract["input_schema"].get("properties", ()):
            return {}
        return {"idempotency_key": self._keys[step.id]}

    def _values(self, step: Step) -> Values:
        trace, warnings = self._report.steps.get(step.id), self._report.warnings
        contract = self._contracts.get(trace.tool, {}) if trace else {}
        return Values(
            self._client, self._results, step, contract, lambda w: warnings.append(f"{step.id}: {w}")
        )

    def _note(self, name: str, trace: Trace) -> None:
        said = [
            f"The claim {v['relation']}({v['subject']}, {v['object']}) is {v['verdict']}."
            for v in trace.verdicts
            if v["verdict"] != "grounded"
        ]
        if trace.reply is not None:
            self._report.partial |= trace.reply.partial
            said += ["Its result is partial."] * trace.reply.partial + trace.reply.dg.get("degraded", [])
        self._report.warnings += [f"{name}: {each}" for each in said]

    def _tell(self, name: str, data: Json) -> None:
        self._report.events.append(event := Event(f"plans.{self._report.run_id}", name, data))
        if self._told:
            self._told(event)


def _state_after(error: Exception | None) -> str:
    if isinstance(error, ApprovalRequiredError):
        return "waiting"
    unknown = isinstance(error, HorncellError) and error.details.get("outcome") == "unknown"
    return "unknown" if unknown or getattr(error, "code", None) == "conflict" else "failed"
