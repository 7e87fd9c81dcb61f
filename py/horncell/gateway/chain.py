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
from horncell.errors import HorncellError, invalid
from horncell.events import Events
from horncell.gateway.delivery import deliver, run_upstream
from horncell.gateway.judge import judge
from horncell.gateway.options import Options
from horncell.gateway.screening import flagged, screen_arguments, screened
from horncell.mux.variables import HIDDEN
from horncell.observing.metrics import Metrics
from horncell.payloads.redaction import has_placeholder
from horncell.payloads.redaction.placeholders import PLACEHOLDER
from horncell.payloads.refs import Refs
from horncell.system import log
from horncell.tasks.records import failure
from horncell.tool import Tool

FREE = {"base": 0, "premium": 0, "estimated": 0}
# Arguments that may stand for others.
MARKED = re.compile("|".join(['"(?:rc|del)_', PLACEHOLDER.pattern, re.escape(HIDDEN)]).encode())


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
            if HIDDEN.encode() in msgspec.json.encode(self.args):
                raise invalid(
                    f"{HIDDEN} stands for a key, which would be lost. Leave out the text that has it."
                )
            self.placeholder = has_placeholder(self.args) or "redacted" in self.ctx.dg
        if not self.options.estimate_only:
            self.parsed = self.tool.parse(self.args)
        if self.tool.effect not in ("none", "read"):
            self.flagged = await flagged(self.ctx, self.tool)
        await self._judge()
        if "arguments" in self.verdict.get("screen", ()) and not self.options.estimate_only:
            await screen_arguments(self.ctx, self.args)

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
        entry, outcome = Entry(ctx, time.time(), pure=self.tool.pure), "not_run"
        unmetered = not (self.tool.metered and self.verdict["recorded"]) and self._is_free()
        try:
            if not unmetered and self._needs_reservation():
                await self._reserve(entry)
            outcome = "undelivered"
            reply = await (
                screened(ctx, self._reply) if "results" in self.verdict["screen"] else self._reply()
            )
            self._weigh(entry, reply)
        except asyncio.CancelledError:
            await self._settle(entry, outcome, "cancelled")
            raise
        except (GeneratorExit, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as raised:  # A panic in a Rust library is no Exception.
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
        if entry.uncovered:
            short = ctx.system[Ledger].shortfall(ctx, f"The call costs {entry.charged}")
            self._announce(Entry(ctx, entry.started, status=short.code), short)
            return self.free(failure(short, {}))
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

    def _weigh(self, entry: Entry, reply: Reply) -> None:
        """Note how much data came in from outside, and how much of it the client is sent."""
        ctx, data, shaped = self.ctx, reply.payload, "_answer_from" in reply.body
        if data and self.tool.origin != "builtin" and not any("glance" in each for each in ctx.caller.limits):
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

    async def _reply(self) -> Reply:
        ctx, tool = self.ctx, self.tool
        if tool.origin == "upstream":
            result = await run_upstream(ctx, tool, self.parsed, self.args if self.placeholder else None)
        else:
            result = await tool.run(ctx, self.parsed)
        return await deliver(ctx, tool, self.args, result, self.options.head)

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


def as_error(raised: BaseException, ctx: Context) -> HorncellError:
    if isinstance(raised, HorncellError):
        return raised
    log.error("%s failed in %s", ctx.execution_id, ctx.tool, exc_info=raised)
    message = f"horncell failed inside {ctx.tool}. Its log has the cause, under {ctx.execution_id}."
    return HorncellError("internal_error", message)
