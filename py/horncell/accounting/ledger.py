"""The record of calls, and the credits reserved and settled for them."""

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
    "executions (id, account, tool, parent, effect, node, started, reserved,"
    " status, seconds, charged, premium)"
)
SETTLED = (
    "ON CONFLICT (id) DO UPDATE SET status = excluded.status, seconds = excluded.seconds,"
    " charged = excluded.charged, premium = excluded.premium"
)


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


class Ledger(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._node = system[Node].id
        self._balances = system[Accounts].balances

    async def start(self) -> None:
        await self.system.db.write(self._tidy)
        self.system.every(BEAT_SECONDS, lambda: self.system.db.write(self._tidy))

    async def reserve(self, entry: Entry, credits: int, quotas: list[Json]) -> bool:
        """Take the credits and one of each quota, and commit the intent. False if the budget is short."""
        account = entry.ctx.caller.account

        def take(tx: Transaction) -> tuple[bool, int | None]:
            taken = tx.one(
                "UPDATE accounts SET balance = balance - ?"
                " WHERE name = ? AND (balance IS NULL OR balance >= ?) RETURNING balance",
                credits,
                account,
                credits,
            )
            if not taken:
                return False, tx.rows("SELECT balance FROM accounts WHERE name = ?", account)[0][0]
            for quota in quotas:
                _use_quota(tx, account, quota)
            entry.reserved = None if taken[0] is None else credits
            tx.insert(COLUMNS, [self._row(entry)])
            return True, taken[0]

        enough, self._balances[account] = await self.system.db.write(take)
        return enough

    async def settle(self, entry: Entry) -> None:
        """Record the outcome, and return what was reserved but not charged."""
        entry.seconds = time.time() - entry.started
        account = entry.ctx.caller.account
        self._balances[account] = (await self.system.db.gathered(self._settle, entry))[account]

    def _settle(self, tx: Transaction, entries: list[Entry]) -> dict[str, int | None]:
        tx.insert(COLUMNS, [self._row(entry) for entry in entries], SETTLED)
        spent, returned = Counter[str](), Counter[str]()
        for entry in entries:
            spent[entry.ctx.caller.account] += entry.charged
            if entry.reserved is not None:
                returned[entry.ctx.caller.account] += entry.reserved - entry.charged
        return {name: _adjust(tx, name, returned[name], spent[name]) for name in sorted(spent)}

    def _row(self, entry: Entry) -> Row:
        ctx = entry.ctx
        who = (ctx.execution_id, ctx.caller.account, ctx.tool, ctx.caller.parent, ctx.effect, self._node)
        return (
            *who,
            entry.started,
            entry.reserved,
            entry.status,
            entry.seconds,
            entry.charged,
            entry.premium,
        )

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
        rows = await self.system.db.rows(
            "SELECT tool, count(*) FILTER (WHERE status = 'ok'), CAST(sum(charged) AS BIGINT)"
            " FROM executions WHERE account = ? AND started > ? GROUP BY tool",
            account,
            time.time() - seconds,
        )
        return [list(row) for row in rows]


def _adjust(tx: Transaction, account: str, returned: int, spent: int) -> int | None:
    sql = "UPDATE accounts SET balance = balance + ?, spent = spent + ? WHERE name = ? RETURNING balance"
    balance: int | None = tx.rows(sql, returned, spent, account)[0][0]
    return balance


def _use_quota(tx: Transaction, account: str, quota: Json) -> None:
    now, rule = time.time(), quota["rule"]
    counter = f"{quota['pack']}:{rule}:{quota['seconds']}"
    [(used, frees)] = tx.rows(
        "SELECT count(*), min(expires) FROM quota_uses WHERE account = ? AND rule = ? AND expires > ?",
        account,
        counter,
        now,
    )
    if used >= quota["most"]:
        wait = {"retry_after": round(frees - now) + 1} if frees else {}
        raise refused("policy_denied", quota, **wait)
    tx.insert("quota_uses (account, rule, expires)", [(account, counter, now + quota["seconds"])])


def refused(code: str, reason: Json, **details: object) -> HorncellError:
    """The error for one of the kernel's reasons, which names the rule that refused."""
    rule, pack = reason["rule"], reason["pack"]
    message = f"{reason['message']} (Rule {rule} in {pack}.)"
    return HorncellError(code, message, rule=rule, pack=pack, **details)
