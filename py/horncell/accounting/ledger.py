"""The record of calls, and the credits reserved and settled for them."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass
from typing import Annotated

import msgspec

from horncell.accounting.accounts import Accounts
from horncell.accounting.node import BEAT_SECONDS, ORPHANED, Node
from horncell.call import Context, Json
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.store.database import Row, Transaction
from horncell.system import Service, System

COLUMNS = (
    "executions (id, account, server, tool, parent, effect, node, started, reserved,"
    " status, seconds, charged, premium)"
)
SETTLED = (
    "ON CONFLICT (id) DO UPDATE SET status = excluded.status, seconds = excluded.seconds,"
    " charged = excluded.charged, premium = excluded.premium"
)
RIDE_SECONDS = 0.1  # The longest that an entry waits for another to be committed with.
AMPLE = 10  # An advance is at most one such part of the balance, so that it makes no other call go short.


@section("ledger")
class LedgerSettings(Settings, frozen=True):
    retention_days: Annotated[float, msgspec.Meta(gt=0)] = 30


@dataclass(slots=True)
class Entry:
    ctx: Context
    started: float
    reserved: int | None = None  # None when no budget was drawn on.
    status: str = "started"
    seconds: float = 0
    charged: int = 0
    premium: int = 0
    advanced: bool = False  # Its row holds an advance, beside what it reserved itself.


@dataclass(slots=True)
class _Claim:
    entry: Entry
    credits: int
    quotas: list[Json]
    met: bool = False
    refusal: HorncellError | None = None


class Ledger(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._node = system[Node].id
        self._balances = system[Accounts].balances
        self._last: asyncio.Future[dict[str, int | None]] | None = None
        self._riding: list[Entry] = []
        self._advances: dict[str, int] = {}  # What is left of each, by the execution that holds it.

    async def start(self) -> None:
        await self.system.db.write(self._tidy)
        self.system.every(BEAT_SECONDS, lambda: self.system.db.write(self._tidy))

    async def reserve(self, entry: Entry, credits: int, quotas: list[Json], *, intent: bool) -> bool:
        """Take the credits and one of each quota; False if the budget is short. An `intent` is durable."""
        parent = entry.ctx.caller.parent or ""
        if _rides(entry) and not quotas and self._advances.get(parent, -1) >= credits:
            self._advances[parent] -= credits
            entry.reserved = 0  # It is charged to the balance, to which the whole advance returns.
            return True
        claim = _Claim(entry, credits, quotas)
        self._balances.update(await self.system.db.gathered(self._reserve, claim, durable=intent))
        if claim.refusal:
            raise claim.refusal
        return claim.met

    async def advance(self, ctx: Context, credits: int) -> None:
        """Hold `credits` until the running call settles. Nested calls with no effect draw on them."""
        account = ctx.caller.account
        if not credits or (self._balances.get(account) or 0) < credits * AMPLE:
            return

        def take(tx: Transaction) -> int | None:
            if (balance := _adjust(tx, account, 0, 0)) is None or balance < credits * AMPLE:
                return None
            hold = "UPDATE executions SET reserved = reserved + ? WHERE id = ? AND reserved IS NOT NULL"
            return _adjust(tx, account, -credits, 0) if tx.execute(hold, credits, ctx.execution_id) else None

        self._advances[ctx.execution_id] = 0
        if (balance := await self.system.db.write(take, durable=False)) is not None:
            self._balances[account], self._advances[ctx.execution_id] = balance, credits

    def _reserve(self, tx: Transaction, claims: list[_Claim]) -> dict[str, int | None]:
        accounts = sorted({claim.entry.ctx.caller.account for claim in claims})
        balances = {account: _adjust(tx, account, 0, 0) for account in accounts}  # This locks their rows.
        taken = Counter[str]()
        for claim in claims:
            account = claim.entry.ctx.caller.account
            if (balance := balances[account]) is None or balance - taken[account] >= claim.credits:
                claim.refusal = _use_quotas(tx, account, claim.quotas)
                claim.met = not claim.refusal
                if claim.met and balance is not None:
                    claim.entry.reserved = claim.credits
                    taken[account] += claim.credits
        tx.insert(COLUMNS, [self._row(claim.entry) for claim in claims if claim.met])
        return balances | {account: _adjust(tx, account, -credits, 0) for account, credits in taken.items()}

    async def settle(self, entry: Entry) -> None:
        """Record the outcome, and return what was reserved but not charged.

        A nested call with no effect is committed with the next entry, at the latest that of its caller.
        """
        entry.seconds = time.time() - entry.started
        entry.advanced = self._advances.pop(entry.ctx.execution_id, None) is not None
        self._riding.append(entry)
        if not _rides(entry):
            self._balances.update(await self._commit())
        elif len(self._riding) == 1:
            asyncio.get_running_loop().call_later(RIDE_SECONDS, self._commit_riders, self._riding)

    def _commit(self) -> asyncio.Future[dict[str, int | None]]:
        entries, self._riding = self._riding, []
        self._last = self.system.db.gathered(self._settle, entries)
        return self._last

    def _commit_riders(self, riders: list[Entry]) -> None:
        if riders and riders is self._riding:
            self._commit()

    def _settle(self, tx: Transaction, groups: list[list[Entry]]) -> dict[str, int | None]:
        entries = [entry for group in groups for entry in group]
        for entry in entries:
            if entry.advanced and entry.reserved is not None:
                [(entry.reserved,)] = tx.rows(
                    "SELECT reserved FROM executions WHERE id = ?", entry.ctx.execution_id
                )
        tx.insert(COLUMNS, [self._row(entry) for entry in entries], SETTLED)
        spent, returned = Counter[str](), Counter[str]()
        for entry in entries:
            spent[entry.ctx.caller.account] += entry.charged
            if entry.reserved is not None:
                returned[entry.ctx.caller.account] += entry.reserved - entry.charged
        return {name: _adjust(tx, name, returned[name], spent[name]) for name in sorted(spent)}

    def _row(self, entry: Entry) -> Row:
        ctx, caller = entry.ctx, entry.ctx.caller
        call = (ctx.execution_id, caller.account, caller.server, ctx.tool, caller.parent, ctx.effect)
        outcome = (entry.status, entry.seconds, entry.charged, entry.premium)
        return (*call, self._node, entry.started, entry.reserved, *outcome)

    def _tidy(self, tx: Transaction) -> None:
        for account, reserved in tx.rows(
            "UPDATE executions SET status = 'interrupted'"
            f" WHERE status = 'started' AND {ORPHANED} RETURNING account, reserved"
        ):
            _adjust(tx, account, reserved or 0, 0)
        now = time.time()
        tx.execute("DELETE FROM quota_uses WHERE expires < ?", now)
        tx.execute("DELETE FROM tokens WHERE expires < ?", now)
        tx.execute(
            "DELETE FROM executions WHERE id IN (SELECT id FROM executions"
            " WHERE account IN (SELECT name FROM accounts) AND started < ? LIMIT 100000)",
            now - self.system.config[LedgerSettings].retention_days * 86400,
        )

    async def history(self, account: str, seconds: float) -> list[list[object]]:
        """For each tool that the account called lately: its name, its successes, and their charge."""
        self._commit_riders(self._riding)
        if self._last:
            await asyncio.wait([self._last])
        rows = await self.system.db.rows(
            "SELECT tool, count(*) FILTER (WHERE status = 'ok'), CAST(sum(charged) AS BIGINT)"
            " FROM executions WHERE account = ? AND started > ? GROUP BY tool",
            account,
            time.time() - seconds,
        )
        return [list(row) for row in rows]


def _rides(entry: Entry) -> bool:
    return bool(entry.ctx.caller.depth) and entry.ctx.effect == "none"


def _adjust(tx: Transaction, account: str, returned: int, spent: int) -> int | None:
    sql = "UPDATE accounts SET balance = balance + ?, spent = spent + ? WHERE name = ? RETURNING balance"
    balance: int | None = tx.rows(sql, returned, spent, account)[0][0]
    return balance


def _use_quotas(tx: Transaction, account: str, quotas: list[Json]) -> HorncellError | None:
    """Take one of each quota, or else none, and give the refusal of the first that is used up."""
    now, uses = time.time(), []
    for quota in quotas:
        counter = f"{quota['pack']}:{quota['rule']}:{quota['seconds']}"
        [(used, frees)] = tx.rows(
            "SELECT count(*), min(expires) FROM quota_uses WHERE account = ? AND rule = ? AND expires > ?",
            account,
            counter,
            now,
        )
        if used >= quota["most"]:
            return refused(
                "policy_denied", quota, **({"retry_after": round(frees - now) + 1} if frees else {})
            )
        uses.append((account, counter, now + quota["seconds"]))
    tx.insert("quota_uses (account, rule, expires)", uses)
    return None


def refused(code: str, reason: Json, **details: object) -> HorncellError:
    """The error for one of the kernel's reasons, which names the rule that refused."""
    rule, pack = reason["rule"], reason["pack"]
    message = f"{reason['message']} (Rule {rule} in {pack}.)"
    return HorncellError(code, message, rule=rule, pack=pack, **details)
