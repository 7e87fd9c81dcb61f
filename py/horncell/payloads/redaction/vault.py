"""The real values behind placeholders, encrypted, by account and by the integration that they came from."""

import os
import time
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from horncell.payloads.work import compute
from horncell.store.database import Row, Transaction
from horncell.system import System

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEPT_SECONDS = 90 * 86_400  # After the value was last met.
RECENT = 200_000  # How many values are remembered as stored, to spare writing them again.
ROWS_PER_WRITE = 5_000  # Other calls' commits get their turn in between.
NONCE = 12


class Vault:
    def __init__(self, system: System) -> None:
        self._system = system
        self._recent: set[tuple[str, str, str]] = set()

    @cached_property
    def _cipher(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(self._system.home.secret("real_values"))

    async def keep(self, account: str, integration: str, real: dict[str, Any]) -> None:
        """Returns once the values are durable, so that no placeholder is seen before it can be restored."""
        rows = await compute(len(real) * 200, self._sealed, account, integration, real)
        for start in range(0, len(rows), ROWS_PER_WRITE):
            some = rows[start : start + ROWS_PER_WRITE]

            def write(tx: Transaction, some: list[Row] = some) -> None:
                renew = "DO UPDATE SET sealed = excluded.sealed, seen = excluded.seen"
                tx.insert("real_values", some, f"ON CONFLICT (account, integration, placeholder) {renew}")

            await self._system.db.write(write)
            if len(self._recent) > RECENT:
                self._recent.clear()
            self._recent.update(row[:3] for row in some)

    async def find(self, account: str, integration: str, marks: Collection[str]) -> dict[str, Any]:
        def read(tx: Transaction) -> dict[str, Any]:
            query = "SELECT sealed FROM real_values WHERE account = ? AND integration = ? AND placeholder = ?"
            rows = {mark: tx.one(query, account, integration, mark) for mark in marks}
            return {
                mark: self._opened(row[0], account, integration, mark) for mark, row in rows.items() if row
            }

        return await self._system.db.read(read)

    async def forget_old(self) -> None:
        self._recent.clear()
        await self._system.db.execute("DELETE FROM real_values WHERE seen < ?", time.time() - KEPT_SECONDS)

    def _sealed(self, account: str, integration: str, real: dict[str, Any]) -> list[Row]:
        rows, now = [], time.time()
        for mark in sorted(real):
            if (place := (account, integration, mark)) not in self._recent:
                nonce = os.urandom(NONCE)
                sealed = self._cipher.encrypt(
                    nonce, msgspec.json.encode(real[mark]), msgspec.json.encode(place)
                )
                rows.append((*place, nonce + sealed, now))
        return rows

    def _opened(self, sealed: bytes, *place: str) -> Any:
        return msgspec.json.decode(
            self._cipher.decrypt(sealed[:NONCE], sealed[NONCE:], msgspec.json.encode(place))
        )
