"""Minting certificates, and finding them again."""

import time
from collections.abc import Iterable
from functools import cached_property

import msgspec

from horncell.call import Context, Json
from horncell.errors import HorncellError
from horncell.evidence.signing import Signer
from horncell.ids import moment, new_id
from horncell.store.database import Row, Transaction
from horncell.system import Service

KEPT_SECONDS = 7 * 86400
SWEEP_SECONDS = 60


class Certificates(Service):
    @cached_property
    def signer(self) -> Signer:
        return Signer(self.system.home)

    async def start(self) -> None:
        expired = "DELETE FROM certificates WHERE expires < ?"
        self.system.every(SWEEP_SECONDS, lambda: self.system.db.execute(expired, time.time()))

    async def mint(
        self, ctx: Context, kind: str, claims: Json, parents: Iterable[str] = (), *, permanent: bool = False
    ) -> str:
        """Sign and store `claims` about the running call, chained to `parents`; its envelope names it."""
        name, now = new_id("ctc"), time.time()
        expires = None if permanent else now + KEPT_SECONDS
        document = self.signer.signed(
            {
                "id": name,
                "kind": kind,
                "account": ctx.caller.account,
                "tool": ctx.tool,
                "execution_id": ctx.execution_id,
                "issued_at": moment(now),
                "expires_at": expires and moment(expires),
                "parents": list(parents),
                "claims": claims,
            }
        )
        await self.system.db.gathered(_insert, (name, ctx.caller.account, expires, document))
        assurance = {"rule": "admission", "plan": "planned"}.get(kind, "runtime")
        ctx.dg["ctc"] = {"id": name, "valid": True, "url": f"/api/ctcs/{name}/txt", "assurance": assurance}
        return name

    async def get(self, account: str | None, name: str) -> Json:
        """A certificate of `account`; with None, of any."""
        row = await self.system.db.one(
            "SELECT document FROM certificates"
            " WHERE id = ? AND account = coalesce(?, account) AND (expires IS NULL OR expires > ?)",
            name,
            account,
            time.time(),
        )
        if not row:
            message = (
                f"There is no certificate {name[:80]!r}. All but those of rules expire after seven days."
            )
            raise HorncellError("unknown_certificate", message)
        return msgspec.json.decode(row[0], type=Json)


def _insert(tx: Transaction, rows: list[Row]) -> None:
    tx.insert("certificates (id, account, expires, document)", rows)
