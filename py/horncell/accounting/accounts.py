"""Accounts as the running gateway knows them."""

import time

from horncell.accounting.tokens import LOCAL, Identity, ensure_account, local_identity, token_hash
from horncell.system import Service, System

FRESH_SECONDS = 2.0  # How soon a token or budget that another process changed is noticed.
MOST_REMEMBERED = 10_000


class Accounts(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.balances: dict[str, int | None] = {}  # As last seen. The store's conditional update decides.
        self._known: dict[str, tuple[Identity, float]] = {}

    async def authenticate(self, token: str) -> Identity | None:
        known = self._known.get(token)
        if known and known[1] > time.monotonic():
            return known[0]
        identity = await self._look_up(token)
        if identity:
            await self.refresh(identity.account)
            if len(self._known) >= MOST_REMEMBERED:
                self.forget()
            self._known[token] = identity, time.monotonic() + FRESH_SECONDS
        return identity

    async def anonymous(self) -> Identity:
        """Who a request without a token is, under `--no-auth`."""
        if "default" not in self.balances:
            await self.refresh("default")
        return Identity("default")

    async def refresh(self, account: str) -> int | None:
        """The account's stored balance. It is created if it is new."""
        row = await self.system.db.one("SELECT balance FROM accounts WHERE name = ?", account)
        if not row:
            await self.system.db.write(lambda tx: ensure_account(tx, account))
        self.balances[account] = row[0] if row else None
        return self.balances[account]

    def forget(self) -> None:
        """Look every token up again."""
        self._known.clear()

    async def _look_up(self, token: str) -> Identity | None:
        if token.startswith(LOCAL):
            return local_identity(self.system.home, token)
        row = await self.system.db.one(
            "SELECT account, operator, elicit, server FROM tokens"
            " WHERE hash = ? AND (expires IS NULL OR expires > ?)",
            token_hash(token),
            time.time(),
        )
        return Identity(row[0], bool(row[1]), bool(row[2]), row[3]) if row else None
