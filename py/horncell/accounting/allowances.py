"""Allowances: amounts of credits or of calls that a piece of work shares with all that it starts."""

import time
from collections.abc import Iterable, Mapping, Sequence

from horncell.errors import HorncellError
from horncell.ids import new_id
from horncell.store.database import Transaction
from horncell.system import Service

Draw = tuple[str, int]  # An allowance, and how much a call takes from it.


class Allowances(Service):
    async def open(self, amount: int) -> str:
        return await self.system.db.write(lambda tx: open_in(tx, amount))

    async def left(self, allowance: str) -> int:
        return await self.system.db.read(lambda tx: _left(tx, allowance))

    async def end(self, allowance: str) -> int:
        return await self.system.db.write(lambda tx: close_in(tx, allowance))


def open_in(tx: Transaction, amount: int) -> str:
    allowance = new_id("allow")
    open_all(tx, {allowance: amount})
    return allowance


def open_all(tx: Transaction, amounts: Mapping[str, int]) -> None:
    tx.insert("allowances", [(allowance, amount, time.time()) for allowance, amount in amounts.items()])


def close_in(tx: Transaction, allowance: str) -> int:
    """End the allowance, so that every later call under it is refused, and give what was left."""
    return close_all(tx, [allowance]).get(allowance, 0)


def close_all(tx: Transaction, allowances: Sequence[str]) -> dict[str, int]:
    return dict(tx.rows_for("DELETE FROM allowances WHERE id IN ({}) RETURNING id, remaining", allowances))


def draw(tx: Transaction, draws: list[Draw]) -> HorncellError | None:
    """Take all of `draws`, or else none, and give the refusal of the first that falls short."""
    take = "UPDATE allowances SET remaining = remaining - ? WHERE id = ? AND remaining >= ?"
    for taken, (allowance, amount) in enumerate(draws):
        if not tx.execute(take, amount, allowance, amount):
            give_back(tx, draws[:taken])
            message = (
                f"The call needs {amount} of the allowance that this work was given, "
                f"which has {_left(tx, allowance)} left. (Rule allowance in kernel.)"
            )
            return HorncellError("insufficient_credits", message, rule="allowance", pack="kernel")
    return None


def give_back(tx: Transaction, draws: Iterable[Draw]) -> None:
    for allowance, amount in draws:
        if amount:
            tx.execute("UPDATE allowances SET remaining = remaining + ? WHERE id = ?", amount, allowance)


def _left(tx: Transaction, allowance: str) -> int:
    row = tx.one("SELECT remaining FROM allowances WHERE id = ?", allowance)
    return int(row[0]) if row else 0
