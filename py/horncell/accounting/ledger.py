"""The record of calls, and the credits reserved and settled for them."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Annotated

import msgspec

from horncell.accounting import usage
from horncell.accounting.accounts import Accounts
from horncell.accounting.allowances import Draw, draw, give_back
from horncell.accounting.node import ORPHANED, Node
from horncell.call import Context, Json
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.store.database import Row, Transaction
from horncell.system import Service, System

COLUMNS = (
    "executions (id, account, server, tool, parent, effect, node, started, reserved,"
    " status, seconds, charged, premium, llm)"
)
SETTLED = (
    "ON CONFLICT (id) DO UPDATE SET status = excluded.status, seconds = excluded.seconds,"
    " charged = excluded.charged, premium = excluded.premium, llm = excluded.llm"
    " WHERE executions.status IN ('started', 'interrupted') RETURNING id, reserved"
)
RESERVED = "ON CONFLICT (id) DO UPDATE SET reserved = coalesce(executions.reserved, 0) + excluded.reserved"
RIDE_SECONDS = 0.1  # The longest that an entry waits for another to be committed with.
MOST_RIDERS = 10_000  # That wait for a store which takes no writes.
LONGEST_ALLOWANCE = 30 * 86400  # Seconds. An older one was left open by work that died.
AMPLE = 10  # An advance is at most one such part of the balance, so that it makes no other call go short.


@section("ledger")
class LedgerSettings(Settings, frozen=True):
    retention_days: Annotated[float, msgspec.Meta(gt=0)] = 30
    usage_days: Annotated[int, msgspec.Meta(ge=1)] = 400  # For the daily sums.


@dataclass(slots=True)
class Entry:
    ctx: Context
    started: float
    budgeted: bool = False  # Its charge comes out of a balance. Its row says how much was reserved.
    status: str = "started"
    seconds: float = 0
    charged: int = 0
    premium: int = 0
    fetched: int = 0  # Bytes, as `usage.py` counts them.
    sent: int = 0
    allowances: Sequence[str] = ()  # Those that its credits come from.
    drawn: int = 0  # From each of them.
    claiming: asyncio.Future[dict[str, int | None]] | None = None  # Its last reservation.
    holding: bool = False  # The store has, or may have, a reservation for it.
    pure: bool = False  # All that comes of it is its result, which can be withheld.
    on_credit: bool = False  # It reserved nothing, so the balance is checked when it settles.
    uncovered: bool = False  # That check failed, and it is recorded as refused.


@dataclass(slots=True)
class _Claim:
    entry: Entry
    credits: int
    quotas: list[Json]
    draws: list[Draw]
    met: bool = False
    budgeted: bool = False
    refusal: HorncellError | None = None


class Ledger(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._node = system[Node].id
        self._balances = system[Accounts].balances
        self._last: asyncio.Future[dict[str, int | None]] | None = None
        self._riding: list[Entry] = []
        self._advances: dict[str, int] = {}  # What is left of each, by the execution that holds it.
        self._open: dict[str, Entry] = {}  # The calls that have reserved, and not yet settled.

    async def start(self) -> None:
        await self.system.db.write(self._tidy)
        self.system[Node].tend(self._tend)

    async def _tend(self) -> None:
        self._commit_riders(self._riding)
        await self.system.db.write(self._tidy)

    async def reserve(self, entry: Entry, verdict: Json) -> bool:
        """Take what the verdict says: credits, quotas and allowances. False if the budget is short."""
        caller, credits, quotas = entry.ctx.caller, verdict["quote"]["estimated"], verdict["quotas"]
        self._open[entry.ctx.execution_id] = entry
        if not (quotas or any(verdict["draws"].values())) and self._needs_no_claim(entry, credits):
            entry.budgeted = True
            return True
        named = {unit: {caller.limits[n]["allowance"] for n in at} for unit, at in verdict["draws"].items()}
        draws = sorted(
            [(name, credits) for name in named["credits"]] + [(name, 1) for name in named["calls"]]
        )
        entry.allowances = sorted(named["credits"])
        return await self._claim(_Claim(entry, credits, quotas, draws), durable=verdict["intent"])

    def _needs_no_claim(self, entry: Entry, credits: int) -> bool:
        """Two kinds of call are spared a commit before they run."""
        caller, parent = entry.ctx.caller, entry.ctx.caller.parent or ""
        if _is_pure_step(entry) and self._advances.get(parent, -1) >= credits:
            self._advances[parent] -= credits
            return True  # It is charged to the balance, to which the whole advance returns.
        balance = self._balances.get(caller.account) or 0
        entry.on_credit = entry.pure and not caller.depth and balance >= credits * AMPLE
        return entry.on_credit

    async def hold(self, ctx: Context, credits: int) -> None:
        """Reserve `credits` more for a running call: the most that it will put in `ctx.llm`."""
        if not (entry := self._open.get(ctx.execution_id)):
            return  # Nothing limits what it spends.
        claim = _Claim(entry, credits, [], [(name, credits) for name in entry.allowances])
        if not await self._claim(claim, durable=False):
            raise self.shortfall(ctx, f"The model may cost {credits}")

    def shortfall(self, ctx: Context, price: str) -> HorncellError:
        left = self._balances[ctx.caller.account]
        message = f"{price} and the account has {left} credits left. The operator can raise its budget."
        return refused("insufficient_credits", {"message": message, "rule": "budget", "pack": "kernel"})

    async def _claim(self, claim: _Claim, *, durable: bool) -> bool:
        def note(written: asyncio.Future[dict[str, int | None]]) -> None:
            if error := written.exception():
                entry.holding |= isinstance(error, HorncellError) and "outcome" in error.details
            else:
                self._balances.update(written.result())
                if claim.met:
                    entry.holding = True
                    entry.drawn += claim.credits
                    entry.budgeted |= claim.budgeted

        entry = claim.entry
        entry.claiming = self.system.db.gathered(self._reserve, claim, durable=durable, alone=False)
        entry.claiming.add_done_callback(note)
        await asyncio.shield(entry.claiming)
        if claim.refusal:
            raise claim.refusal
        return claim.met

    async def advance(self, ctx: Context, credits: int) -> None:
        """Hold `credits` until the running call settles. Nested calls with no effect draw on them."""
        account = ctx.caller.account
        if not credits or (self._balances.get(account) or 0) < credits * AMPLE:
            return

        def take(tx: Transaction) -> int | None:
            if (balance := adjust(tx, account, 0, 0)) is None or balance < credits * AMPLE:
                return None
            hold = "UPDATE executions SET reserved = reserved + ? WHERE id = ? AND reserved IS NOT NULL"
            return adjust(tx, account, -credits, 0) if tx.execute(hold, credits, ctx.execution_id) else None

        self._advances[ctx.execution_id] = 0
        if (balance := await self.system.db.write(take, durable=False, alone=False)) is not None:
            self._balances[account], self._advances[ctx.execution_id] = balance, credits

    def _reserve(self, tx: Transaction, claims: list[_Claim]) -> dict[str, int | None]:
        accounts = sorted({claim.entry.ctx.caller.account for claim in claims})
        balances = {account: adjust(tx, account, 0, 0) for account in accounts}  # This locks their rows.
        taken = Counter[str]()
        for claim in claims:
            account, claim.met, claim.refusal = claim.entry.ctx.caller.account, False, None
            if (balance := balances[account]) is None or balance - taken[account] >= claim.credits:
                claim.refusal = draw(tx, claim.draws)
                if not claim.refusal and (refusal := _use_quotas(tx, account, claim.quotas)):
                    claim.refusal = refusal
                    give_back(tx, claim.draws)
                claim.met, claim.budgeted = not claim.refusal, balance is not None
                if claim.met and claim.budgeted:
                    taken[account] += claim.credits
        rows = [self._row(each.entry, each.credits if each.budgeted else None) for each in claims if each.met]
        tx.insert(COLUMNS, rows, RESERVED)
        return balances | {account: adjust(tx, account, -credits, 0) for account, credits in taken.items()}

    async def settle(self, entry: Entry) -> None:
        """Record the outcome, and return what was reserved but not charged.

        A nested call that changes nothing may be committed with the next entry, at the latest its caller's.
        """
        if self._open.pop(entry.ctx.execution_id, None) and entry.claiming and not entry.claiming.done():
            await asyncio.wait([entry.claiming])  # The call was cancelled while it reserved.
        entry.seconds = time.time() - entry.started
        self._advances.pop(entry.ctx.execution_id, None)
        self._riding.append(entry)
        if not _rides(entry):
            self._balances.update(await self._commit())
        elif len(self._riding) == 1:
            asyncio.get_running_loop().call_later(RIDE_SECONDS, self._commit_riders, self._riding)

    def _commit(self) -> asyncio.Future[dict[str, int | None]]:
        def retry(written: asyncio.Future[dict[str, int | None]]) -> None:
            if written.exception():  # Once the store is back, they return what they hold, and pay.
                self._riding += [e for e in owed if e.holding or len(self._riding) < MOST_RIDERS]

        entries, self._riding = self._riding, []
        self._last = self.system.db.gathered(self._settle, entries, alone=False)
        if not (owed := [entry for entry in entries if entry.holding or _rides(entry)]):
            return self._last
        self._last.add_done_callback(retry)
        return asyncio.shield(self._last)

    def _commit_riders(self, riders: list[Entry]) -> None:
        if riders and riders is self._riding:
            self._commit().add_done_callback(asyncio.Future.exception)

    def _settle(self, tx: Transaction, groups: list[list[Entry]]) -> dict[str, int | None]:
        return self.settle_in(tx, _covered(tx, list(chain(*groups))))

    def settle_in(self, tx: Transaction, entries: list[Entry]) -> dict[str, int | None]:
        """Record and charge `entries`, and give their accounts' balances."""
        rows = [self._row(entry, 0 if entry.budgeted else None) for entry in entries]
        held: dict[str, int | None] = dict(tx.insert(COLUMNS, rows, SETTLED))
        entries = [entry for entry in entries if entry.ctx.execution_id in held]  # Each settles once.
        spent: defaultdict[str, int] = defaultdict(int)
        returned: defaultdict[str, int] = defaultdict(int)
        for entry in entries:
            spent[entry.ctx.caller.account] += entry.charged
            if (reserved := held[entry.ctx.execution_id]) is not None:
                returned[entry.ctx.caller.account] += reserved - entry.charged
        balances = {name: adjust(tx, name, returned[name], spent[name]) for name in sorted(spent)}
        give_back(tx, ((name, each.drawn - each.charged) for each in entries for name in each.allowances))
        usage.count(tx, entries)
        return balances

    def _row(self, entry: Entry, reserved: int | None) -> Row:
        ctx, caller = entry.ctx, entry.ctx.caller
        call = (ctx.execution_id, caller.account, caller.server, ctx.tool, caller.parent, ctx.effect)
        outcome = (entry.status, entry.seconds, entry.charged, entry.premium, ctx.llm)
        return (*call, self._node, entry.started, reserved, *outcome)

    def _tidy(self, tx: Transaction) -> None:
        orphans = f"WHERE status = 'started' AND {ORPHANED}"
        for account, reserved in tx.rows(
            f"SELECT account, sum(reserved) FROM executions {orphans} GROUP BY account"
        ):
            adjust(tx, account, reserved or 0, 0)
        tx.execute(f"UPDATE executions SET status = 'interrupted', reserved = reserved * 0 {orphans}")
        now = time.time()
        tx.execute("DELETE FROM quota_uses WHERE expires < ?", now)
        tx.execute("DELETE FROM tokens WHERE expires < ?", now)
        summed = int(now // usage.DAY) - self.system.config[LedgerSettings].usage_days
        tx.execute("DELETE FROM usage WHERE day < ?", summed)
        kept = now - self.system.config[LedgerSettings].retention_days * 86400
        tx.execute("DELETE FROM allowances WHERE opened < ?", min(kept, now - LONGEST_ALLOWANCE))
        tx.execute(
            "DELETE FROM executions WHERE id IN (SELECT id FROM executions"
            " WHERE account IN (SELECT name FROM accounts) AND started < ? LIMIT 100000)",
            kept,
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


def _covered(tx: Transaction, entries: list[Entry]) -> list[Entry]:
    """The entries, with a refusal in place of each that ran on credit which is no longer there."""
    if not any(entry.on_credit for entry in entries):
        return entries
    accounts = sorted({entry.ctx.caller.account for entry in entries})
    left = {account: adjust(tx, account, 0, 0) for account in accounts}  # This locks their rows.
    for entry in entries:
        entry.uncovered = False
        if entry.on_credit and (balance := left[account := entry.ctx.caller.account]) is not None:
            entry.uncovered = entry.charged > max(balance, 0)
            left[account] = balance if entry.uncovered else balance - entry.charged
    return [
        replace(entry, status="insufficient_credits", charged=0, premium=0) if entry.uncovered else entry
        for entry in entries
    ]


def _rides(entry: Entry) -> bool:
    ctx = entry.ctx
    return ctx.caller.depth > 0 and (_is_pure_step(entry) or (ctx.effect == "read" and not entry.claiming))


def _is_pure_step(entry: Entry) -> bool:
    ctx = entry.ctx
    return bool(ctx.caller.depth) and ctx.effect == "none" and not (ctx.llm or entry.allowances)


def adjust(tx: Transaction, account: str, returned: int, spent: int) -> int | None:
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
