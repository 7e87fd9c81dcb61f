"""The leases that this process runs."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Annotated

import msgspec

from horncell.accounting.accounts import Accounts
from horncell.accounting.node import ORPHANED, Node
from horncell.accounting.tokens import is_revoked
from horncell.call import Caller, Context, Json
from horncell.catalog.mesh import Meshes
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.evidence.certificates import Certificates
from horncell.ids import new_id
from horncell.leases import books, merkle
from horncell.leases.books import Lease
from horncell.leases.program import Program
from horncell.leases.terms import Questions, Terms
from horncell.numerics.arguments import Series
from horncell.system import Service, System

SEGMENT_FRAMES = 1024
SEGMENT_SECONDS = 1.0  # The longest that a frame waits to be sealed.
MOST_UNSEALED = 4 * SEGMENT_FRAMES  # Then frames wait for the store.
MAX_FRAMES = 10_000_000
MAX_SECONDS = 86_400
REASONS = {
    "closed": "it was closed",
    "budget_spent": "its budget is spent",
    "idle": "no frame came for its `idle_seconds`",
    "limit_reached": f"a lease takes {MAX_FRAMES:,} frames and lasts {MAX_SECONDS // 3600} hours at most",
    "policy_changed": "policy no longer allows its plan on the same terms",
    "credential_revoked": "the credential that opened it was revoked",
    "leases_off": "leases were switched off",
    "gateway_stopped": "its gateway stopped",
    "gateway_lost": "its gateway was lost, and with it the frames of the last second",
}


@section("leases")
class LeaseSettings(Settings, frozen=True):
    enabled: bool = True
    most_open: Annotated[int, msgspec.Meta(ge=1)] = 100  # Of one account.


@dataclass(slots=True)
class Running:
    lease: Lease  # As the store has it.
    program: Program
    questions: Questions
    terms: Terms
    caller: Caller
    idle_seconds: float
    opened: float = field(default_factory=time.monotonic)
    used: float = field(default_factory=time.monotonic)
    busy: int = 0  # Frames under way.
    unsealed: list[bytes] = field(default_factory=list)
    previous: str | None = None  # The digest of the last receipt.
    ending: str = ""  # Why it takes no more frames.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def frames(self) -> int:
        return self.lease.frames + len(self.unsealed)


class Leases(Service):
    """What changes a lease is shielded: a cancelled caller must not part memory from the store."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._node, self._balances = system[Node].id, system[Accounts].balances
        self._certificates = system[Certificates]
        self._running: dict[str, Running] = {}

    async def start(self) -> None:
        await self._sweep()
        if self.system.serving:
            self.system[Node].tend(self._sweep)
            self.system.every(SEGMENT_SECONDS, self._tend)

    async def close(self) -> None:
        ends = [self._end(running, "gateway_stopped") for running in self._running.values()]
        await asyncio.gather(*ends, return_exceptions=True)  # The next gateway ends those that fail.

    def check_enabled(self) -> None:
        if not self.system.config[LeaseSettings].enabled:
            message = "Leases are switched off by `enabled` under [leases] in horncell.toml. Nothing ran."
            raise HorncellError("leases_off", message)
        if not self.system.serving:
            raise HorncellError("leases_off", "A lease lives in a running gateway. Start `horncell serve`.")

    async def open(
        self, ctx: Context, program: Program, questions: Questions, terms: Terms, budget: int, idle: float
    ) -> Lease:
        caller = msgspec.structs.replace(ctx.caller, channel=None)
        owner = caller.account, caller.server, self._node, ctx.execution_id
        lease = Lease(new_id("lease"), *owner, program.text, budget, allowances=" ".join(terms.allowances))
        most = self.system.config[LeaseSettings].most_open

        async def begin() -> None:
            self._balances[lease.account] = await self.system.db.write(
                lambda tx: books.begin(tx, lease, most)
            )
            self._running[lease.id] = Running(lease, program, questions, terms, caller, idle)

        await asyncio.to_thread(lambda: self._certificates.signer)  # Its first use imports cryptography.
        await asyncio.shield(begin())
        return lease

    async def frame(self, caller: Caller, name: str, frame: Series, named: Json) -> Json:
        self.check_enabled()
        if not (running := self._here(caller, name)):
            raise _not_running(await self.stored(caller, name))
        if len(running.unsealed) >= MOST_UNSEALED:
            await self.seal(running)
        await self._admit(running, self._changed(running, caller))
        running.busy += 1
        try:
            inputs = await running.program.read(frame, named)
            results = await running.program.run(inputs)
        finally:
            running.busy, running.used = running.busy - 1, time.monotonic()
        await self._admit(running)  # Others may have come first. It does not wait unless it raises.
        digest = running.program.hash(number := running.frames, inputs, results)
        running.unsealed.append(digest)
        if len(running.unsealed) == SEGMENT_FRAMES:
            self.system.spawn(self.seal(running))
        shown = {step: result.json() for step, result in results.items()}
        return {"frame": number, "hash": digest.hex(), "results": shown}

    async def settled(self, caller: Caller, name: str) -> Lease:
        """A lease as it is stored, with all the frames that this process has run for it."""
        if running := self._here(caller, name):
            await self.seal(running)
        return await self.stored(caller, name)

    async def end(self, caller: Caller, name: str) -> Lease:
        if running := self._here(caller, name):
            await self._end(running, "closed")
        if not (lease := await self.stored(caller, name)).ended:
            raise _not_running(lease)
        return lease

    async def stored(self, caller: Caller, name: str) -> Lease:
        where = "id = ? AND account = ? AND server = ?"
        found = await self.system.db.read(
            lambda tx: books.select(tx, where, name, caller.account, caller.server)
        )
        if not found:
            message = f"There is no lease {name[:80]!r}. One is kept for seven days after it ends."
            raise HorncellError("unknown_lease", message)
        return found[0]

    def _here(self, caller: Caller, name: str) -> Running | None:
        running = self._running.get(name)
        owned = running and (running.lease.account, running.lease.server) == (caller.account, caller.server)
        return running if owned else None

    def _changed(self, running: Running, caller: Caller) -> str:
        """The reason to end the lease, if policy would not grant it to `caller` now as it was granted."""
        with suppress(HorncellError):
            mesh = self.system[Meshes].open.get(caller.mesh)
            if mesh and running.questions.terms(mesh, caller) == running.terms:
                return ""
        return "policy_changed"

    async def _admit(self, running: Running, reason: str = "") -> None:
        """Return if the lease takes one more frame. Otherwise end it, and raise."""
        if running.terms.cost(running.frames + 1) > running.lease.budget:
            reason = reason or "budget_spent"
        if reason := running.ending or reason or ("limit_reached" if running.frames >= MAX_FRAMES else ""):
            await self._end(running, reason)
            raise _not_running(await self.stored(running.caller, running.lease.id))

    async def seal(self, running: Running) -> None:
        await asyncio.shield(self._seal(running))

    async def _seal(self, running: Running) -> None:
        """Put the frames run so far into segments, each with its receipt and its charge."""
        async with running.turn:
            lease, wanted = running.lease, running.frames
            while lease.frames < wanted:
                hashes = running.unsealed[:SEGMENT_FRAMES]
                credits = running.terms.cost(lease.frames + len(hashes)) - lease.charged
                ctx = lease.context(self.system, "lease.frame", new_id("exec"))
                receipt = await asyncio.to_thread(self._receipt, running, ctx, hashes, credits)
                job = partial(
                    books.seal, lease=lease, ctx=ctx, credits=credits, hashes=hashes, receipt=receipt
                )
                try:
                    await self.system.db.write(job)
                except HorncellError as error:
                    if error.code == "lease_ended":
                        running.ending = "gateway_lost"
                        self._running.pop(lease.id, None)
                    raise
                del running.unsealed[: len(hashes)]
                lease.frames, lease.segments = lease.frames + len(hashes), lease.segments + 1
                lease.charged, running.previous = lease.charged + credits, sha256(receipt).hexdigest()

    def _receipt(self, running: Running, ctx: Context, hashes: list[bytes], credits: int) -> bytes:
        lease = running.lease
        claims = {
            "lease": lease.id,
            "definition_digest": running.program.digest,
            "segment": lease.segments,
            "first_frame": lease.frames,
            "frames": len(hashes),
            "root": merkle.root(hashes).hex(),
            "charged": credits,
            "previous": running.previous,
        }
        return bytes(self._certificates.issue(ctx, "lease_segment", claims)[-1])

    async def _end(self, running: Running, reason: str) -> None:
        async def end() -> None:
            await self._seal(running)
            async with running.turn:
                if running.lease.id in self._running:
                    await self._finish(running.lease, running.ending)
                    del self._running[running.lease.id]

        running.ending = running.ending or reason
        await asyncio.shield(end())

    async def _finish(self, lease: Lease, reason: str) -> None:
        root = await self.system.db.read(lambda tx: merkle.root(books.segment_digests(tx, lease)))
        counts = {name: getattr(lease, name) for name in ("frames", "segments", "budget", "charged")}
        claims = {"lease": lease.id, "definition_digest": lease.digest, "root": root.hex(), "ended": reason}
        ctx = lease.context(self.system, "lease.open", lease.execution)
        certificate = self._certificates.issue(ctx, "lease", claims | counts)
        self._balances[lease.account] = await self.system.db.write(
            lambda tx: books.finish(tx, lease, reason, certificate)
        )

    async def _tend(self) -> None:
        await asyncio.gather(*map(self._tend_one, self._running.values()))

    async def _tend_one(self, running: Running) -> None:
        now, revoked = time.monotonic(), await is_revoked(self.system.db, running.caller.credential)
        causes = {
            "leases_off": not self.system.config[LeaseSettings].enabled,
            "credential_revoked": revoked,
            "policy_changed": self._changed(running, running.caller),
            "idle": not running.busy and now - running.used > running.idle_seconds,
            "limit_reached": now - running.opened > MAX_SECONDS,
        }
        if reason := running.ending or next((name for name, holds in causes.items() if holds), ""):
            await self._end(running, reason)
        else:
            await self.seal(running)

    async def _sweep(self) -> None:
        """End the leases of gateways that died, and drop those whose certificates have expired."""
        db = self.system.db
        for lease in await db.read(lambda tx: books.select(tx, f"expires IS NULL AND {ORPHANED}")):
            await self._finish(lease, "gateway_lost")
        for (name,) in await db.rows("SELECT id FROM leases WHERE expires < ? LIMIT 1000", time.time()):
            await db.write(partial(books.forget, lease=name), durable=False)


def _not_running(lease: Lease) -> HorncellError:
    if not lease.ended:
        message = f"{lease.id} runs on the replica {lease.node}. Use the connection that opened it."
        return HorncellError("lease_elsewhere", message, node=lease.node)
    code = "insufficient_credits" if lease.ended == "budget_spent" else "lease_ended"
    message = f"{lease.id} has ended: {REASONS[lease.ended]}. The frame does not count. Open another lease."
    return HorncellError(code, message, **lease.summary())
