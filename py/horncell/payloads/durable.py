"""Refs in the store, where another process or a later one finds them."""

import asyncio
import time

import msgspec

from horncell.payloads import stored
from horncell.payloads.holding import Held, Live, Origin
from horncell.payloads.outline import summary
from horncell.payloads.work import compute
from horncell.store.database import Database

FATE_SECONDS = 86_400  # How long an expired ref can still say where it came from.
_ONE = "WHERE account = ? AND ref = ?"


class Durable:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def write(self, account: str, held: Held, until: float) -> None:
        renew = (
            f"UPDATE refs SET expires = CASE WHEN expires > ? THEN expires ELSE ? END {_ONE} AND expires > ?"
        )
        if await self._db.execute(renew, until, until, account, held.ref, time.time()):
            return
        await self.sweep()
        await self._db.execute(
            "INSERT INTO refs VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (account, ref) DO UPDATE SET "
            "created = excluded.created, expires = excluded.expires, origin = excluded.origin, "
            "payload = excluded.payload",
            *(account, held.ref, held.created, until),
            *(msgspec.json.encode(part).decode() for part in (held.origin, summary(held.payload))),
            await compute(held.payload, stored.dumped, held.payload),
        )

    async def read(self, account: str, ref: str) -> Held | None:
        """A live ref or a deliverable."""
        if ref.startswith("del_"):
            query = f"SELECT payload, server, created FROM deliverables {_ONE}"
            if not (row := await self._db.one(query, account, ref)):
                return None
            origin, expires = Origin("deliverables.get", {"ref": ref}, "", server=row[1]), float("inf")
        else:
            query = f"SELECT payload, origin, created, expires FROM refs {_ONE} AND expires > ?"
            if not (row := await self._db.one(query, account, ref, time.time())):
                return None
            origin, expires = _origin(row[1]), row[3]
        payload = await asyncio.to_thread(lambda: stored.loaded(row[0]).measured())
        payload.ref = ref
        return Held(ref, payload, origin, row[2], expires)

    async def origin(self, account: str, ref: str) -> Origin | None:
        row = await self._db.one(f"SELECT origin FROM refs {_ONE}", account, ref)
        return _origin(row[0]) if row else None

    async def live(self, account: str) -> list[Live]:
        query = "SELECT ref, origin, created, expires, outline FROM refs WHERE account = ? AND expires > ?"
        rows = await self._db.rows(query, account, time.time())
        return [
            Live(ref, _origin(o), made, ends, msgspec.json.decode(seen)) for ref, o, made, ends, seen in rows
        ]

    async def sweep(self) -> None:
        now, spent = time.time(), "expires <= ? AND length(payload) > 0"
        due = f"SELECT 1 FROM refs WHERE ({spent}) OR expires <= ? LIMIT 1"
        if await self._db.one(due, now, now - FATE_SECONDS):
            await self._db.execute("DELETE FROM refs WHERE expires <= ?", now - FATE_SECONDS)
            await self._db.execute(f"UPDATE refs SET payload = ? WHERE {spent}", b"", now)


def _origin(text: str) -> Origin:
    return msgspec.json.decode(text, type=Origin)
