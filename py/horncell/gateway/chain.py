"""One call's way through the chain: policy, reserve, run, redact, shape, settle, envelope."""

import asyncio
import re
import time
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import msgspec

from horncell.accounting.accounts import Accounts
from horncell.accounting.ledger import Entry, Ledger, refused
from horncell.bridge import prolog
from horncell.call import Context, Json, Reply
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError
from horncell.events import Events
from horncell.gateway.judge import judge
from horncell.gateway.options import Options
from horncell.observing.metrics import Metrics
from horncell.payloads.payload import Payload
from horncell.payloads.receipt import receipt
from horncell.payloads.redaction import Redactor, has_placeholder
from horncell.payloads.redaction.placeholders import PLACEHOLDER
from horncell.payloads.refs import Refs
from horncell.payloads.results import read_result
from horncell.payloads.shape import present
from horncell.planning.shapes import Shapes
from horncell.system import log
from horncell.tasks.records import failure
from horncell.tool import Forward, Result, Tool
from horncell.warden.contracts import Contracts
from horncell.warden.service import Warden, readable

FREE = {"base": 0, "premium": 0, "estimated": 0}
MARKED = re.compile(rb'"(?:rc|del)_|' + PLACEHOLDER.pattern.encode())  # Arguments that may stand for others.
LONGEST_UPSTREAM_ERROR = 20_000


class Call(msgspec.Struct):
    ctx: Context
    tool: Tool
    args: Json
    options: Options
    forwarded: bool = False
    approved: Sequence[str] = ()  # The holds that a person lifted for this one call.
    parsed: Any = None
    placeholder: bool = False
    flagged: list[str] = []
    verdict: Json = {}

    async def prepare(self) -> None:
        """Check the arguments, as the tool will get them, and have the call judged."""
        if self.tool.origin == "upstream" and MARKED.search(msgspec.json.encode(self.args)):
            if not self.approved:  # Otherwise they are as the person saw them.
                await self._judge("screening")
                if self.verdict["verdict"] == "deny":
                    raise self.refusal()
                self.args = await self.ctx.system[Refs].fill(self.ctx, self.args)
            self.placeholder = has_placeholder(self.args)
        if not self.options.estimate_only:
            self.parsed = self.tool.parse(self.args)
        if self.tool.effect not in ("none", "read"):
            self.flagged = await self._flagged()
        await self._judge()
        if "arguments" in self.verdict.get("screen", ()) and not self.options.estimate_only:
            await self._screen_arguments()

    def estimate(self) -> Reply:
        verdict = self.verdict
        body = {"estimate_only": True, "estimate": verdict["quote"], "verdict": verdict["verdict"]}
        if reasons := verdict.get("reasons") or ([verdict["reason"]] if "reason" in verdict else None):
            body["reasons"] = reasons
        return self.free(Reply(body, self.ctx.dg))

    def free(self, reply: Reply) -> Reply:
        """The envelope for a reply that cost nothing."""
        return enveloped(self.ctx, reply, settlement(self.verdict.get("quote", FREE), "not_run"))

    async def refuse(self, error: HorncellError) -> Reply:
        """Record a call that does not run."""
        entry = Entry(self.ctx, time.time(), status=error.code)
        await self.ctx.system[Ledger].settle(entry)
        self._announce(entry, error)
        return self.free(failure(error, self.ctx.dg))

    async def run(self) -> Reply:
        """Carry out the verdict. Whatever happens, what was reserved is settled."""
        ctx = self.ctx
        entry, outcome = Entry(ctx, time.time()), "not_run"
        unmetered = not (self.tool.metered and self.verdict["recorded"]) and self._is_free()
        try:
            if not unmetered and self._needs_reservation():
                await self._reserve(entry)
            outcome = "undelivered"
            reply = await self._screened()
            self._weigh(entry, reply)
        except asyncio.CancelledError:
            await self._settle(entry, outcome, "cancelled")
            raise
        except Exception as raised:
            error = as_error(raised, ctx)
            if outcome == "not_run":
                error.details["outcome"] = outcome
            reply = failure(error, ctx.dg)
        if unmetered and not reply.error:
            return self.free(reply) if reply.dg is ctx.dg else reply
        status = reply.error.code if reply.error else "ok"
        try:
            credits = await self._settle(entry, outcome if reply.error else "delivered", status)
        except HorncellError as error:
            ran = f"{error.message} The call itself ran, with the status {status}."
            return self.free(failure(HorncellError(error.code, ran), ctx.dg))
        self._announce(entry, reply.error)
        return enveloped(ctx, reply, credits) if reply.dg is ctx.dg else reply

    async def _judge(self, question: str = "verdict", **facts: Any) -> None:
        facts |= {
            "timeout": self.options.timeout if self.ctx.system.serving else 0,
            "forwarded": self.forwarded,
            "placeholder": self.placeholder,
            "approved": list(self.approved),
            "flagged": self.flagged,
        }
        self.verdict = await judge(question, self.ctx, self.args, facts)
        self.ctx.effect = self.verdict["effect"]
        self.ctx.redact = self.verdict.get("redact", {})

    async def _flagged(self) -> list[str]:
        """What Warden holds against the call, as `flagged/2` of the vocabulary names it."""
        system, caller = self.ctx.system, self.ctx.caller
        mesh, causes = system[Meshes].of(caller), ["content"] * await system[Warden].is_flagged(caller)
        if findings := await system[Contracts].findings(mesh):
            if (own := findings.get(self.tool.name)) and own.changed:
                self.ctx.dg["warden"] = {"contract_changed": list(own.changed)}
            causes += ["description"] * bool(own and own.signals)
            causes += ["listing"] * (
                mesh.sources.expose == "all" and any(f.signals for f in findings.values())
            )
        return causes

    async def _screen_arguments(self) -> None:
        report = await self.ctx.system[Warden].scan(self.ctx.system[Meshes].of(self.ctx.caller), self.args)
        if report["verdict"] == "block":
            signs = ", ".join(each["signal"] for each in report["signals"])
            reason = {"message": f"The arguments look like injected instructions: {signs}."}
            raise refused("policy_denied", reason | {"rule": "warden", "pack": "kernel"})
        if report["verdict"] == "warn":
            self.ctx.dg.setdefault("warden", {})["arguments"] = "warn"

    def _weigh(self, entry: Entry, reply: Reply) -> None:
        """Note how much data came in from outside, and how much of it the client is sent."""
        ctx, data, shaped = self.ctx, reply.payload, "_answer_from" in reply.body
        if data and self.tool.origin != "builtin":
            entry.fetched = data.size
        if not ctx.caller.depth and (entry.fetched or ctx.nested or any(each.ref for each in ctx.inputs)):
            whole = data and (reply.native is not None or not shaped)
            entry.sent = data.size if data and whole else len(msgspec.json.encode(reply.body, enc_hook=str))

    def _is_free(self) -> bool:
        verdict = self.verdict
        return not (verdict["quote"]["estimated"] or verdict["quotas"] or verdict["draws"]["calls"])

    def _needs_reservation(self) -> bool:
        budgeted = self.ctx.system[Accounts].balances.get(self.ctx.caller.account) is not None
        verdict = self.verdict
        return bool(budgeted or verdict["intent"] or verdict["quotas"] or any(verdict["draws"].values()))

    async def _reserve(self, entry: Entry) -> None:
        while not await self.ctx.system[Ledger].reserve(entry, self.verdict):
            await self._judge(balance=self.ctx.system[Accounts].balances[self.ctx.caller.account])
            if self.verdict["verdict"] != "allow":
                raise self.refusal()

    def refusal(self) -> HorncellError:
        reason = self.verdict.get("reason") or self.verdict["reasons"][0]
        return refused(self.verdict.get("code", "policy_denied"), reason)

    async def _screened(self) -> Reply:
        """Run the tool. Warden sees what the caller will, be it a reply or an upstream's error."""
        if "results" not in self.verdict["screen"]:
            return await self._deliver(await self._dispatch())
        warden = self.ctx.system[Warden]
        warden.scanner(self.ctx.system[Meshes].of(self.ctx.caller))  # A broken pattern stops the call here.
        try:
            reply = await self._deliver(await self._dispatch())
        except HorncellError as error:
            if error.code == "upstream_error":
                await warden.screen(self.ctx, error.as_json())
            raise
        await warden.screen(self.ctx, readable(reply))
        return reply

    async def _dispatch(self) -> Result:
        if not self.placeholder:
            return await self.tool.run(self.ctx, self.parsed)
        redactor = self.ctx.system[Redactor]
        restored = await redactor.restore(self.ctx, self.tool.integration, self.args)
        try:
            return await self.tool.run(self.ctx, self.tool.parse(restored))
        except HorncellError as error:  # It may echo what was restored.
            details = {key: value for key, value in error.details.items() if key != "rpc"}
            raise HorncellError(error.code, redactor.masked(self.ctx, error.message), **details) from None

    async def _deliver(self, result: Result) -> Reply:
        ctx, tool = self.ctx, self.tool
        if isinstance(result, Forward):
            raise TypeError(f"{tool.name} must be declared with forwards=True")
        if isinstance(result, Reply):
            return result
        if isinstance(result, Payload):
            if result.result is not None:
                result = await read_result(ctx, tool, result)
            result = await ctx.system[Redactor].redact(ctx, tool, result)
            if result.result and result.result.get("isError"):
                return await self._upstream_failure(result)
            ctx.system[Shapes].note(ctx, tool, result)
            reply = await present(ctx, tool, result, self.options.head)
        else:
            incomplete = any(data.partial for data in ctx.inputs)
            reply = Reply(result | {"partial": True} if incomplete else result, ctx.dg)
        if tool.pure:
            ctx.dg["deterministic_receipt"] = await receipt(ctx, self.args, result)
        return reply

    async def _upstream_failure(self, result: Payload) -> Reply:
        reply = await present(self.ctx, self.tool, result, None)
        said = (result.text or "It gave no reason.")[:LONGEST_UPSTREAM_ERROR]
        details = {} if reply.body.keys() <= {"text"} else {"result": reply.body}
        reply.error = HorncellError("upstream_error", f"{self.tool.name} failed: {said}", **details)
        reply.body = {"error": reply.error.as_json()}
        return reply

    async def _settle(self, entry: Entry, outcome: str, status: str) -> Json:
        credits = settlement(self.verdict["quote"], outcome, self.ctx.llm)
        entry.status, entry.charged, entry.premium = status, credits["charged"], credits["premium"]
        await self.ctx.system[Ledger].settle(entry)
        return credits

    def _announce(self, entry: Entry, error: HorncellError | None) -> None:
        ctx, events = self.ctx, self.ctx.system[Events]
        ctx.system[Metrics].note(entry)
        if not events.heard(ctx.caller.account):
            return
        publish = partial(events.publish, ctx.caller.account, ctx.caller.server)
        run = {"execution_id": ctx.execution_id, "tool_name": ctx.tool, "run_id": int(entry.started * 1e6)}
        if error:
            publish("events", "tool_call.failed", run | {"error": error.message})
        run |= {"status": "failed" if error else "completed", "duration_ms": round(entry.seconds * 1000)}
        for topic in ("events", f"tools.{ctx.tool}.results"):
            publish(topic, "run.completed", run | {"source": ctx.caller.client})


def settlement(quote: Json, outcome: str, llm: int = 0) -> Json:
    return dict(_settlement(outcome, llm, **quote))


@lru_cache(1024)
def _settlement(outcome: str, llm: int, **quote: int) -> Any:
    return prolog.ask("credits", "settlement", quote, outcome, llm)


def enveloped(ctx: Context, reply: Reply, credits: Json) -> Reply:
    if (balance := ctx.system[Accounts].balances.get(ctx.caller.account)) is not None:
        credits["remaining"] = balance
    if ctx.nested:
        inner = [dg.get("credits", {}) for dg in ctx.nested]
        credits["nested"] = sum(paid.get("charged", 0) + paid.get("nested", 0) for paid in inner)
        credits["llm"] += sum(paid.get("llm", 0) for paid in inner)
    reply.dg = {"tool": ctx.tool, "execution_id": ctx.execution_id, "credits": credits, **reply.dg}
    return reply


def as_error(raised: Exception, ctx: Context) -> HorncellError:
    if isinstance(raised, HorncellError):
        return raised
    log.error("%s failed in %s", ctx.execution_id, ctx.tool, exc_info=raised)
    message = f"horncell failed inside {ctx.tool}. Its log has the cause, under {ctx.execution_id}."
    return HorncellError("internal_error", message)
