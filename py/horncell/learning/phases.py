"""The lifecycle that wake and sleep share: recorded, announced, limited, and ended by a horizon."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any, Literal

import msgspec

from horncell.bridge import engines, prolog
from horncell.call import Caller, Context, Json
from horncell.errors import HorncellError, exceeded
from horncell.events import Events
from horncell.ids import moment, new_id
from horncell.store.database import Database, Transaction
from horncell.visibility import SEEN

KEPT_SECONDS = 30 * 86_400
Closures = Mapping[str, Callable[[Json], Awaitable[Any]]]  # What one goal may call that is no tool.


async def solve_under(
    ctx: Context, limits: Json | None, source: str, predicate: str, inputs: list[Any], closures: Closures
) -> Any:
    """Run a predicate of the module named as its file. It calls tools as the caller, under `limits`."""

    async def call_tool(name: str, args: Json) -> Any:
        if name in closures:
            return await closures[name](args)
        return await ctx.result(name, {"head": False, **args}, limits)

    prolog.load(source)
    return await engines.solve(PurePosixPath(source).stem, predicate, inputs, call_tool)


@dataclass(slots=True)
class Phase:
    ctx: Context
    id: str
    limits: Json | None
    report: Json = field(default_factory=dict)  # Kept however it ends.

    async def solve(
        self, source: str, predicate: str, inputs: list[Any], closures: Closures | None = None
    ) -> Any:
        return await solve_under(self.ctx, self.limits, source, predicate, inputs, closures or {})


@asynccontextmanager
async def phase(
    ctx: Context,
    kind: Literal["wake", "sleep"],
    environment: str,
    *,
    seconds: float,
    limits: Json | None = None,
) -> AsyncIterator[Phase]:
    run, caller, db = Phase(ctx, new_id(kind), limits), ctx.caller, ctx.system.db
    about = {"phase_id": run.id, "kind": kind, "environment": environment}
    started, status = time.time(), "interrupted"
    announce = partial(ctx.system[Events].publish, caller.account, caller.server, "phases")

    def begin(tx: Transaction) -> None:
        tx.execute(
            "DELETE FROM phases WHERE account = ? AND started < ?", caller.account, started - KEPT_SECONDS
        )
        whose = run.id, caller.account, caller.server
        tx.insert("phases", [(*whose, kind, environment, "running", started, started + seconds, b"{}")])

    await db.write(begin)
    announce("started", about)
    try:
        async with asyncio.timeout(seconds) as horizon:
            yield run
        status = "done"
    except Exception as error:
        status = "timed_out" if horizon.expired() else "failed"
        if horizon.expired():
            message = f"The {kind} was stopped after {seconds:g} seconds. What it had committed stays."
            message += f" Raise horizon_seconds under [{kind}]."
            raise exceeded("phase_seconds", message) from error
        run.report["error"] = error.message if isinstance(error, HorncellError) else "An internal error."
        raise
    finally:
        ended = "UPDATE phases SET status = ?, ends = ?, report = ? WHERE id = ?"
        await db.execute(ended, status, time.time(), msgspec.json.encode(run.report), run.id)
        announce("ended", about | {"status": status})


async def history(db: Database, caller: Caller, limit: int) -> list[Json]:
    """The newest phases. One that still runs past its horizon has lost its process."""
    rows = await db.rows(
        "SELECT id, kind, environment, status, started, ends, report FROM phases "
        f"WHERE {SEEN} ORDER BY started DESC LIMIT ?",
        caller.account,
        caller.server,
        limit,
    )
    return [
        {"phase_id": phase_id, "kind": kind, "environment": environment, "started_at": moment(started)}
        | {"status": "interrupted" if status == "running" and ends < time.time() else status}
        | {"report": msgspec.json.decode(report)}
        for phase_id, kind, environment, status, started, ends, report in rows
    ]
