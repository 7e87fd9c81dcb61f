"""Running one query in the host, and answering the tools that it calls."""

import time
from typing import Any

from horncell.call import Context, Json
from horncell.cells.cell import Cell
from horncell.cells.host import Host, HostLostError, out_of_time
from horncell.cells.ops import Answers, Query
from horncell.errors import HorncellError, exceeded
from horncell.payloads.work import compute

MOST_TOOL_CALLS = 1_000  # Of one proof, or of one page of a cursor.
LARGEST_TOOL_RESULT = 16 * 2**20
BYTES_PER_ROW = 100


def request_of(query: Query) -> list[Any]:
    options = {"limit": query.limit, "proof": query.proof, "as_text": query.as_text, "cursor": query.cursor}
    return [query.goal, query.bindings, options]


async def answers_of(query: Query, reply: Json) -> Answers:
    return await compute(reply["count"] * BYTES_PER_ROW, _answers_of, query, reply)


def _answers_of(query: Query, reply: Json) -> Answers:
    values, columns = reply["values"], reply["columns"]  # Row after row, each with its proof first.
    proofs = None
    if query.proof:
        proofs = values[:: len(columns) + 1]
        del values[:: len(columns) + 1]
    results: list[Json] = [{} for _ in range(reply["count"])]
    for place, name in enumerate(columns):  # Several times quicker than a `dict(zip(...))` for each row.
        for result, value in zip(results, values[place :: len(columns)], strict=True):
            result[name] = value
    return Answers(
        results, reply["more"], reply["partial"], reply["version"], reply["used"], proofs, reply["hint"]
    )


class Proof:
    """A query, from its start until it is closed. `seconds` bounds each page, not counting tools."""

    def __init__(self, cell: Cell, host: Host, query: Query, seconds: float) -> None:
        self.cell, self.query, self.seconds = cell, query, seconds
        self.job = host.job()
        self._left = seconds
        self._partial = False

    async def first_page(self, ctx: Context | None) -> Answers:
        request = [self.cell.module, *request_of(self.query)]
        if not self.query.cursor:
            await self.cell.refresh(self.job.host)
            reply = await self._step(["query", *request])
            if not reply.get("live"):
                return await answers_of(self.query, reply)
            self.job = self.job.host.job()
        return await self._live_page(ctx, ["live", *request])

    async def next_page(self, ctx: Context | None) -> Answers:
        self._left = self.seconds
        return await self._live_page(ctx, [])

    async def _live_page(self, ctx: Context | None, message: list[Any]) -> Answers:
        size = 0
        for calls in range(MOST_TOOL_CALLS + 1):
            try:
                async with self.cell.unchanging(self.job.host):
                    reply = await self._step(message, size)
            except HostLostError as lost:
                if calls:  # Starting again would call those tools twice.
                    message_ = f"{lost.message} The proof had called {calls} tools, so it was not repeated."
                    raise HorncellError(lost.code, message_) from lost
                raise
            if "call" not in reply:
                answers = await answers_of(self.query, reply)
                answers.partial |= self._partial
                return answers
            if calls < MOST_TOOL_CALLS:
                message, size = await self._call(ctx, reply["call"], reply["args"])
        raise exceeded(
            "tool_calls", f"A proof calls at most {MOST_TOOL_CALLS:,} tools. Pass them more at once."
        )

    async def _step(self, message: list[Any], size: int = 0) -> Json:
        if self._left <= 0:
            raise out_of_time()
        started = time.monotonic()
        reply = await self.job.ask(message, self._left, size)
        self._left -= time.monotonic() - started
        return reply

    async def _call(self, ctx: Context | None, name: str, args: Json) -> tuple[list[Any], int]:
        if ctx is None:
            return ["error", {"code": "policy_denied", "message": "This query has no caller to call as."}], 0
        reply = await ctx.call(name, {"head": False, **args})  # A preview must not pass for the data.
        if reply.error:
            return ["error", reply.error.as_json()], 0
        size = reply.payload.size if reply.payload else 0
        if size > LARGEST_TOOL_RESULT and "_answer_from" not in reply.body:
            advice = (
                f"A proof takes results of up to {LARGEST_TOOL_RESULT >> 20} MB. Pass `head: true` for a ref."
            )
            return ["error", exceeded("tool_result_bytes", f"{name} ran. {advice}").as_json()], 0
        self._partial |= bool(reply.payload and reply.payload.partial)
        return ["result", {**reply.body, "_dg": reply.dg}], size
