"""Refs in the store, where another process or a later one finds them."""

import asyncio
import time

import msgspec

from horncell.call import Caller
from horncell.errors import HorncellError
from horncell.payloads import stored
from horncell.payloads.holding import Held, Live, Origin
from horncell.payloads.marks import rekeyed
from horncell.payloads.outline import summary
from horncell.payloads.payload import Payload
from horncell.payloads.trails import SHARED, Input, Trail
from horncell.payloads.work import compute
from horncell.store.database import Row, Transaction
from horncell.system import System
from horncell.visibility import SEEN

FATE_SECONDS = 86_400  # How long an expired ref can still say where it came from.
RESENT_BYTES = 16_000  # A larger payload is sent to the store only if it is not there.
_ONE = "WHERE account = ? AND ref = ?"


class Durable:
    def __init__(self, system: System) -> None:
        self._db = system.db
        self._home = system.home

    async def write(self, account: str, held: Held, until: float) -> None:
        trail = msgspec.json.encode(held.derived)
        renew = f"UPDATE refs SET trail = ?, expires = {_later('?')} {_ONE} AND expires > ?"
        if held.payload.size > RESENT_BYTES:
            values = (trail, until, until, account, held.ref, time.time())
            if await self._db.write(lambda tx: tx.execute(renew, *values), alone=False):
                return
            await self.sweep()
        told = (msgspec.json.encode(part).decode() for part in (held.origin, summary(held.payload)))
        data = await compute(held.payload, stored.dumped, held.payload)
        await self._db.gathered(
            _put, (account, held.ref, held.created, until, *told, data, trail), alone=False
        )

    async def read(self, account: str, ref: str) -> Held | None:
        """A live ref, or a deliverable of the account or shared with it."""
        if ref.startswith("del_"):
            query = f"SELECT payload, server, created, trail FROM deliverables {_ONE}"
            if not (row := await self._db.one(query, account, ref)):
                return await self._borrowed(account, ref)
            origin, expires = Origin("deliverables.get", {"ref": ref}, "", server=row[1]), float("inf")
        else:
            query = f"SELECT payload, origin, created, trail, expires FROM refs {_ONE} AND expires > ?"
            if not (row := await self._db.one(query, account, ref, time.time())):
                return None
            origin, expires = _origin(row[1]), row[4]
        trail: Trail | None = msgspec.json.decode(row[3], type=Trail | None)
        return Held(ref, await _loaded(row[0], ref), origin, row[2], expires, derived=trail)

    async def kept_input(self, caller: Caller, ref: str) -> Payload | None:
        """An input of the chain of one of the caller's deliverables."""
        row = await self._db.one(
            "SELECT i.payload FROM deliverable_inputs i JOIN deliverables d ON d.ref = i.deliverable"
            f" WHERE i.ref = ? AND {SEEN} LIMIT 1",
            *(ref, caller.account, caller.server),
        )
        return await _loaded(row[0], ref) if row else None

    async def _borrowed(self, account: str, ref: str) -> Held | None:
        """The data alone: nothing says where it came from, and its placeholders lead nowhere."""
        row = await self._db.one(
            "SELECT CASE WHEN resolution = 'whole' THEN payload END, created"
            " FROM shares JOIN deliverables ON ref = deliverable WHERE receiver = ? AND ref = ?",
            *(account, ref),
        )
        if not row:
            return None
        if row[0] is None:
            message = f"Only the shape of {ref} is shared with you. deliverables.get shows that."
            raise HorncellError("forbidden", message)
        data = (await _loaded(row[0], ref)).noting(integration="")
        data = await compute(data, lambda: rekeyed(data, self._home.secret("shares"), ref).measured())
        trail = Trail.starting(ref, Input("deliverables.share", "", SHARED))
        return Held(
            ref, data, Origin("deliverables.get", {"ref": ref}, ""), row[1], float("inf"), derived=trail
        )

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
        due = f"SELECT 1 FROM refs WHERE {spent} UNION ALL SELECT 1 FROM refs WHERE expires <= ? LIMIT 1"
        if await self._db.one(due, now, now - FATE_SECONDS):
            await self._db.execute("DELETE FROM refs WHERE expires <= ?", now - FATE_SECONDS)
            await self._db.execute(f"UPDATE refs SET payload = ?, trail = ? WHERE {spent}", b"", b"", now)


def _put(tx: Transaction, rows: list[Row]) -> None:
    fresh = ", ".join(f"{column} = excluded.{column}" for column in ("created", "origin", "payload", "trail"))
    renew = f"ON CONFLICT (account, ref) DO UPDATE SET {fresh}, expires = {_later('excluded.expires')}"
    tx.insert("refs", sorted({row[:2]: row for row in rows}.values()), renew)


def _later(expires: str) -> str:
    return f"CASE WHEN refs.expires > {expires} THEN refs.expires ELSE {expires} END"


async def _loaded(blob: bytes, ref: str) -> Payload:
    return await asyncio.to_thread(lambda: stored.loaded(blob).measured().noting(ref=ref))


def _origin(text: str) -> Origin:
    return msgspec.json.decode(text, type=Origin)
