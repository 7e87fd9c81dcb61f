"""Accounts as the running gateway knows them."""

import asyncio
import math
import time

from horncell.accounting.tokens import LOCAL, Identity, ensure_account, find, kinds_of, local_identity
from horncell.signals import Signals
from horncell.system import Service, System

FRESH_SECONDS = 2.0  # How soon a credential or budget that another process changed is noticed.
MOST_REMEMBERED = 10_000


class Accounts(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.balances: dict[str, int | None] = {}  # As last seen. The store's conditional update decides.
        self.changed = asyncio.Event()  # Set, and replaced, when a credential may have been revoked.
        self._known: dict[str | bytes, tuple[Identity, float]] = {}
        system[Signals].on("accounts", self._forget)

    async def authenticate(self, proof: str | bytes) -> Identity | None:
        """Whose a bearer token or a verified certificate is."""
        known = self._known.get(proof)
        if known and known[1] > time.monotonic():
            return known[0]
        if len(self._known) >= MOST_REMEMBERED:
            self._known = {}
        remembered, asked = self._known, time.monotonic()  # A revocation meanwhile discards this memory.
        identity, seconds = await self._look_up(proof)
        if identity:
            await self.refresh(identity.account)
            remembered[proof] = identity, asked + min(seconds, FRESH_SECONDS)
        return identity

    async def anonymous(self) -> Identity:
        """Who a request without a token is, under `--no-auth`."""
        if "default" not in self.balances:
            await self.refresh("default")
        return Identity("default")

    def budget_of(self, account: str) -> int | str:
        """The balance as the kernel takes it."""
        balance = self.balances.get(account)
        return "unlimited" if balance is None else balance

    async def refresh(self, account: str) -> int | None:
        """The account's stored balance. It is created if it is new."""
        row = await self.system.db.one("SELECT balance FROM accounts WHERE name = ?", account)
        if not row:
            await self.system.db.write(lambda tx: ensure_account(tx, account))
        self.balances[account] = row[0] if row else None
        return self.balances[account]

    def forget(self) -> None:
        """Have every replica look every credential up again, those of open connections too."""
        self.system[Signals].send("accounts")

    def _forget(self, _: str) -> None:
        self._known = {}
        self.changed.set()
        self.changed = asyncio.Event()

    async def _look_up(self, proof: str | bytes) -> tuple[Identity | None, float]:
        """The identity, and for how many seconds it holds."""
        if isinstance(proof, str) and proof.startswith(LOCAL):
            return local_identity(self.system.home, proof), math.inf
        found = await self.system.db.read(lambda tx: find(tx, proof, *kinds_of(proof)))
        return (found.identity, (found.expires or math.inf) - time.time()) if found else (None, 0)
