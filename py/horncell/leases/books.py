"""A lease in the store: its escrow, its segments and its end. Each step is one conditional transaction."""

import time
from hashlib import sha256

import msgspec

from horncell.accounting.allowances import draw, give_back
from horncell.accounting.ledger import Entry, Ledger, adjust, refused
from horncell.call import Caller, Context, Json
from horncell.errors import HorncellError, exceeded
from horncell.evidence.certificates import keep_certificates
from horncell.store.database import Row, Transaction
from horncell.system import System

KEPT_SECONDS = 7 * 86400  # After a lease ends.
HASH_BYTES = 32
SWEPT_AT_ONCE = 2_000  # Segments.


class Lease(msgspec.Struct):
    """A row of `leases`."""

    id: str
    account: str
    server: str
    node: str
    execution: str  # The call that opened it.
    definition: str
    budget: int
    escrowed: int = 0
    allowances: str = ""  # Those that the budget was drawn from, between spaces.
    frames: int = 0  # In its sealed segments.
    segments: int = 0
    charged: int = 0
    ended: str | None = None  # Why.
    certificate: str | None = None
    expires: float | None = None  # Set when it ends.

    @property
    def digest(self) -> str:
        return sha256(self.definition.encode()).hexdigest()

    def context(self, system: System, tool: str, execution: str) -> Context:
        """For what is signed and charged in its name, outside any call."""
        caller = Caller(self.account, "", server=self.server, parent=self.execution)
        return Context(system, caller, tool, execution)

    def summary(self) -> Json:
        counts = {name: getattr(self, name) for name in ("frames", "segments", "budget", "charged")}
        end = {"reason": self.ended, "returned": self.budget - self.charged, "certificate": self.certificate}
        state = {"status": "ended", **end} if self.ended else {"status": "open"}
        return {"lease_id": self.id, **counts, **state}


FIELDS = ", ".join(Lease.__struct_fields__)


def select(tx: Transaction, where: str, *params: object) -> list[Lease]:
    return [Lease(*row) for row in tx.rows(f"SELECT {FIELDS} FROM leases WHERE {where}", *params)]


def begin(tx: Transaction, lease: Lease, most: int) -> int | None:
    """Take the budget into escrow, and give the balance that is left."""
    balance = adjust(tx, lease.account, 0, 0)  # This locks the account's row.
    if (
        tx.rows("SELECT count(*) FROM leases WHERE expires IS NULL AND account = ?", lease.account)[0][0]
        >= most
    ):
        raise exceeded("leases.most_open", f"The account has {most} open leases. Close one with lease.close.")
    if balance is not None and balance < lease.budget:
        message = f"The lease's budget is {lease.budget} and the account has {balance} credits left."
        raise refused("insufficient_credits", {"rule": "budget", "pack": "kernel", "message": message})
    if refusal := draw(tx, [(allowance, lease.budget) for allowance in lease.allowances.split()]):
        raise refusal
    lease.escrowed = int(balance is not None)
    tx.insert(f"leases ({FIELDS})", [msgspec.structs.astuple(lease)])
    return adjust(tx, lease.account, -lease.budget, 0)


def seal(
    tx: Transaction, lease: Lease, ctx: Context, credits: int, hashes: list[bytes], receipt: bytes
) -> None:
    """Add a segment to `lease`, as it was before that one, and charge `credits` of its escrow."""
    if not tx.execute(
        "UPDATE leases SET frames = frames + ?, segments = segments + 1, charged = charged + ?"
        " WHERE id = ? AND segments = ? AND ended IS NULL",
        *(len(hashes), credits, lease.id, lease.segments),
    ):
        raise HorncellError(
            "lease_ended", f"{lease.id} was ended by another replica, which took this one for dead."
        )
    row = (lease.id, lease.frames, sha256(receipt).digest(), receipt, b"".join(hashes))
    tx.insert("lease_segments (lease, first_frame, digest, receipt, hashes)", [row])
    if credits:
        ctx.system[Ledger].settle_in(tx, [Entry(ctx, time.time(), status="ok", charged=credits)])


def finish(tx: Transaction, lease: Lease, reason: str, certificate: Row) -> int | None:
    """End `lease` unless another process has, return what it did not spend, and give the balance."""
    adjust(tx, lease.account, 0, 0)
    left = lease.budget - lease.charged
    if not tx.execute(
        "UPDATE leases SET ended = ?, certificate = ?, expires = ?"
        " WHERE id = ? AND segments = ? AND ended IS NULL",
        *(reason, certificate[0], time.time() + KEPT_SECONDS, lease.id, lease.segments),
    ):
        return adjust(tx, lease.account, 0, 0)
    keep_certificates(tx, [certificate])
    give_back(tx, [(allowance, left) for allowance in lease.allowances.split()])
    return adjust(tx, lease.account, left * lease.escrowed, 0)


def segment_digests(tx: Transaction, lease: Lease) -> list[bytes]:
    sql = "SELECT digest FROM lease_segments WHERE lease = ? AND first_frame < ? ORDER BY first_frame"
    return [bytes(digest) for (digest,) in tx.rows(sql, lease.id, lease.frames)]


def segment_of(tx: Transaction, lease: Lease, frame: int) -> tuple[Json, list[bytes]]:
    """The receipt and the hashes of the segment that holds a frame."""
    [(receipt, joined)] = tx.rows(
        "SELECT receipt, hashes FROM lease_segments WHERE lease = ? AND first_frame <= ?"
        " ORDER BY first_frame DESC LIMIT 1",
        *(lease.id, frame),
    )
    hashes = [bytes(joined[at : at + HASH_BYTES]) for at in range(0, len(joined), HASH_BYTES)]
    return msgspec.json.decode(receipt), hashes


def forget(tx: Transaction, lease: str) -> None:
    """Drop an expired lease, a part at a time."""
    some = "SELECT first_frame FROM lease_segments WHERE lease = ? LIMIT ?"
    sql = f"DELETE FROM lease_segments WHERE lease = ? AND first_frame IN ({some})"
    if tx.execute(sql, lease, lease, SWEPT_AT_ONCE) < SWEPT_AT_ONCE:
        tx.execute("DELETE FROM leases WHERE id = ?", lease)
