"""Minting certificates, and finding them again."""

import time
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import msgspec

from horncell.call import Caller, Context, Json
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.evidence.reading import Ancestry, as_text
from horncell.ids import moment, new_id
from horncell.store.database import Row, Transaction
from horncell.system import Service

if TYPE_CHECKING:
    from horncell.evidence.signing import Signer

SWEEP_SECONDS = 60
SWEPT_AT_ONCE = 2_000  # In one commit, which every call waits for.
MOST_IN_TEXT = 100  # Certificates of one chain.


@section("certificates")
class CertificateSettings(Settings, frozen=True):
    retention_days: Annotated[float, msgspec.Meta(gt=0, le=36_500)] = 7


class Certificates(Service):
    @cached_property
    def signer(self) -> "Signer":
        from horncell.evidence.signing import Signer

        return Signer(self.system.home)

    async def start(self) -> None:
        self.system.every(SWEEP_SECONDS, self._sweep)

    async def mint(
        self, ctx: Context, kind: str, claims: Json, parents: Iterable[str] = (), *, permanent: bool = False
    ) -> str:
        """Sign and store `claims` about the running call, chained to `parents`; its envelope names it.

        A `permanent` one names no expiry, and is stored for as long as `retain` says that it is in use.
        """
        row = self.issue(ctx, kind, claims, parents, permanent=permanent)
        try:
            await self.system.db.gathered(keep_certificates, row, alone=False)
        except HorncellError:
            ctx.dg.pop("ctc", None)
            raise
        return str(row[0])

    def issue(
        self, ctx: Context, kind: str, claims: Json, parents: Iterable[str] = (), *, permanent: bool = False
    ) -> Row:
        """As `mint`, for a caller that passes the row to `keep_certificates` in a commit of its own."""
        name, expires = new_id("ctc"), self._expiry()
        document = self.signer.signed(
            {
                "id": name,
                "kind": kind,
                "account": ctx.caller.account,
                "tool": ctx.tool,
                "execution_id": ctx.execution_id,
                "issued_at": moment(time.time()),
                "expires_at": None if permanent else moment(expires),
                "parents": list(parents),
                "claims": claims,
            }
        )
        assurance = {"rule": "admission", "plan": "planned"}.get(kind, "runtime")
        ctx.dg["ctc"] = {"id": name, "valid": True, "url": f"/api/ctcs/{name}/txt", "assurance": assurance}
        return name, ctx.caller.account, expires, document

    def retain(
        self, tx: Transaction, used: Iterable[str | None] = (), unused: Iterable[str | None] = ()
    ) -> None:
        """In the commit that stores or removes what they certify, stop or start their time running.

        So the `unused` still outlast the certificates that are chained to them.
        """
        change = "UPDATE certificates SET expires = ? WHERE id IN ({})"
        tx.rows_for(change, [*filter(None, used)], None)
        tx.rows_for(change, [*filter(None, unused)], self._expiry())

    async def get(self, caller: Caller, name: str) -> Json:
        """A certificate of the caller's account; for the operator, of any."""
        row = await self.system.db.one(
            "SELECT document FROM certificates"
            " WHERE id = ? AND account = coalesce(?, account) AND (expires IS NULL OR expires > ?)",
            name,
            None if caller.operator else caller.account,
            time.time(),
        )
        if not row:
            days = self.system.config[CertificateSettings].retention_days
            expiry = f"One is kept for {days:g} days, or until so long after its rule or skill is removed."
            raise HorncellError("unknown_certificate", f"There is no certificate {name[:80]!r}. {expiry}")
        return msgspec.json.decode(row[0], type=Json)

    async def text(self, caller: Caller, name: str) -> str:
        """A certificate in words, followed by those that it is chained to."""
        certificate = await self.get(caller, name)
        parts, ancestry = [as_text(certificate)], Ancestry(certificate)
        for parent in islice(ancestry, MOST_IN_TEXT - 1):
            try:
                ancestry.found(certificate := await self.get(caller, parent))
                parts.append(as_text(certificate))
            except HorncellError:
                parts.append(f"Certificate {parent} is no longer stored.\n")
        if ancestry.waiting:
            parts.append(f"The chain goes on, with {len(ancestry.waiting):,} or more that are not shown.\n")
        return "\n".join(parts)

    async def _sweep(self) -> None:
        expired, now = f"SELECT id FROM certificates WHERE expires < ? LIMIT {SWEPT_AT_ONCE}", time.time()
        while await self.system.db.execute(f"DELETE FROM certificates WHERE id IN ({expired})", now):
            pass

    def _expiry(self) -> float:
        return time.time() + self.system.config[CertificateSettings].retention_days * 86400


def keep_certificates(tx: Transaction, rows: list[Row]) -> None:
    tx.insert("certificates (id, account, expires, document)", rows)
