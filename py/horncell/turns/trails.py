"""Finished turns in the store."""

import time
from typing import Annotated

import msgspec

from horncell.call import Caller, Json
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.store.database import Database, Row, Transaction
from horncell.system import Service, System
from horncell.visibility import SEEN

SWEEP_SECONDS = 60


@section("turns")
class TurnSettings(Settings, frozen=True):
    retention_days: Annotated[float, msgspec.Meta(gt=0)] = 30


class Trails(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._kept_seconds = system.config[TurnSettings].retention_days * 86400

    async def start(self) -> None:
        old = "DELETE FROM turns WHERE created < ?"
        self.system.every(
            SWEEP_SECONDS, lambda: self.system.db.execute(old, time.time() - self._kept_seconds)
        )

    async def keep(self, trail: Json) -> None:
        named = (trail[key] for key in ("turn_id", "account", "server", "session_handle", "status", "tier"))
        await self.system.db.gathered(_insert, (*named, time.time(), msgspec.json.encode(trail)))

    async def get(self, caller: Caller, turn_id: str) -> Json:
        sql = f"SELECT trail FROM turns WHERE id = ? AND {SEEN}"
        if row := await self.system.db.one(sql, turn_id, caller.account, caller.server):
            return msgspec.json.decode(row[0], type=Json)
        raise HorncellError("not_found", f"There is no turn {turn_id[:80]!r}. agents.trail lists yours.")


async def newest(
    db: Database,
    account: str,
    server: str,
    limit: int,
    status: str | None = None,
    tier: str | None = None,
    session: str | None = None,
) -> list[Json]:
    """An account's trails, newest first. With no `server`, those of its named servers too."""
    wanted = {name: is_ for name, is_ in {"status": status, "tier": tier, "session": session}.items() if is_}
    narrowed = "".join(f" AND {name} = ?" for name in wanted)
    sql = f"SELECT trail FROM turns WHERE {SEEN}{narrowed} ORDER BY created DESC LIMIT {limit:d}"

    def read(tx: Transaction) -> list[Json]:
        rows = tx.rows(sql, account, server, *wanted.values())
        return [msgspec.json.decode(trail, type=Json) for (trail,) in rows]

    return await db.read(read)


def _insert(tx: Transaction, rows: list[Row]) -> None:
    tx.insert("turns (id, account, server, session, status, tier, created, trail)", rows)
