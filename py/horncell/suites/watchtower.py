"""watchtower.*: a log that agents, flows and schedules write to."""

import time
from typing import Annotated, Any, Literal, get_args

import msgspec

from horncell.accounting.ledger import LedgerSettings
from horncell.call import Context, Json
from horncell.errors import exceeded
from horncell.events import Events
from horncell.ids import moment, new_id
from horncell.payloads.payload import Payload
from horncell.payloads.redaction import Redactor
from horncell.store.database import Row, Transaction
from horncell.system import Service
from horncell.tool import BUILTIN, Args, doc, tool
from horncell.visibility import SEEN

Level = Literal["debug", "info", "warning", "error"]
LARGEST_ENTRY = 64_000
SWEEP_SECONDS = 60


class Log(Args):
    message: Annotated[str, doc("What happened.", min_length=1)]
    level: Level = "info"
    data: Annotated[Any, doc("Any JSON that goes with it.")] = None


class Search(Args):
    level: Annotated[Level, doc("This level and graver ones.")] = "debug"
    containing: Annotated[str, doc("Text in the message, in any case.")] = ""
    limit: Annotated[int, doc("The most entries.", ge=1, le=10_000)] = 50


class Sweeper(Service):
    async def start(self) -> None:
        self.system.every(SWEEP_SECONDS, self._sweep)

    async def _sweep(self) -> None:
        before = time.time() - self.system.config[LedgerSettings].retention_days * 86_400
        old = "account IN (SELECT name FROM accounts) AND written < ?"
        await self.system.db.execute(f"DELETE FROM log_entries WHERE {old}", before)


@tool("watchtower.log", effect="write")
async def log(ctx: Context, args: Log) -> Json:
    """Write an entry to this account's Watchtower log, and tell its subscribers."""
    given = Payload(
        value={key: value for key, value in msgspec.to_builtins(args).items() if value is not None}
    )
    if given.size > LARGEST_ENTRY:
        raise exceeded("log_entry", f"A log entry has at most {LARGEST_ENTRY:,} bytes. Log a ref instead.")
    entry = (await ctx.system[Redactor].redact(ctx, BUILTIN[ctx.tool], given)).value
    name, now, caller = new_id("log"), time.time(), ctx.caller
    row = (name, caller.account, caller.server, now, args.level, entry["message"].casefold())
    await ctx.system.db.gathered(_insert, (*row, msgspec.json.encode(entry)), alone=False)
    stamp = {"id": name, "at": moment(now)}
    ctx.system[Events].publish(caller.account, caller.server, "watchtower", "logged", stamp | entry)
    return stamp


@tool("watchtower.search", effect="read")
async def search(ctx: Context, args: Search) -> Payload:
    """Read this account's Watchtower log, newest first."""
    levels = get_args(Level)[get_args(Level).index(args.level) :]
    rows = await ctx.system.db.rows(
        f"SELECT id, written, entry FROM log_entries WHERE {SEEN}"
        f" AND level IN ({','.join('?' * len(levels))}) AND (? = '' OR replace(searched, ?, '') <> searched)"
        " ORDER BY written DESC LIMIT ?",
        *(ctx.caller.account, ctx.caller.server, *levels, *[args.containing.casefold()] * 2, args.limit + 1),
    )
    entries = [{"id": name, "at": moment(at), **msgspec.json.decode(entry)} for name, at, entry in rows]
    return Payload(value=entries[: args.limit], partial=len(entries) > args.limit)


def _insert(tx: Transaction, rows: list[Row]) -> None:
    tx.insert("log_entries", rows)
