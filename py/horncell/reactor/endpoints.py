"""The endpoints of each account, in the store."""

import msgspec

from horncell.errors import HorncellError, exceeded
from horncell.reactor.contract import Contract
from horncell.store.database import Database, Transaction

MOST_ENDPOINTS = 1_000  # Of one account.
PREFIX, SUFFIX = "apps/", ".api"


async def keep(db: Database, account: str, slug: str, contract: Contract) -> None:
    def write(tx: Transaction) -> None:
        [(others,)] = tx.rows("SELECT count(*) FROM endpoints WHERE account = ? AND slug <> ?", account, slug)
        if others >= MOST_ENDPOINTS:
            raise exceeded("endpoints", f"An account has at most {MOST_ENDPOINTS:,} endpoints. Remove one.")
        replacing = "ON CONFLICT (account, slug) DO UPDATE SET contract = excluded.contract"
        tx.insert("endpoints (account, slug, contract)", [(account, slug, encoded)], replacing)

    encoded = msgspec.json.encode(contract)
    await db.write(write)


async def find(db: Database, account: str, slug: str) -> Contract:
    if row := await db.one("SELECT contract FROM endpoints WHERE account = ? AND slug = ?", account, slug):
        return msgspec.json.decode(row[0], type=Contract)
    raise _unknown(slug)


async def every(db: Database, account: str) -> dict[str, Contract]:
    rows = await db.rows("SELECT slug, contract FROM endpoints WHERE account = ? ORDER BY slug", account)
    return {slug: msgspec.json.decode(contract, type=Contract) for slug, contract in rows}


async def drop(db: Database, account: str, slug: str) -> None:
    if not await db.execute("DELETE FROM endpoints WHERE account = ? AND slug = ?", account, slug):
        raise _unknown(slug)


def _unknown(slug: str) -> HorncellError:
    return HorncellError(
        "not_found", f"This account has no endpoint {slug[:80]!r}. reactor.list has them all."
    )
