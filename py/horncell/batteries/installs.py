"""Which cell has which pack. A pack's clauses carry its tag, so removing it takes those and no others."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from weakref import WeakValueDictionary

from horncell.batteries.pack import TAG, WEIGHTS, Pack, key_of, with_needs
from horncell.call import Caller, Context, Json
from horncell.cells.ops import Forget, Op
from horncell.cells.owners import OPERATOR, owner_of
from horncell.cells.service import Cells
from horncell.errors import HorncellError
from horncell.ids import new_id
from horncell.system import Service, System, log

CELL = "owner = ? AND namespace = ?"
RECORD = (
    "ON CONFLICT (owner, namespace, pack) DO UPDATE"
    " SET path = excluded.path, digest = excluded.digest, version = excluded.version"
)


class Installs(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._stuck: dict[tuple[str, str, str], str] = {}  # Why a cell did not take a pack's new version.

    async def install(
        self, ctx: Context, namespace: str, wanted: Sequence[Pack], available: Mapping[str, Pack]
    ) -> list[Json]:
        """Install `wanted`, and what they need and the cell lacks, in one write."""
        async with self._lock(owner_of(ctx.caller, namespace), namespace):
            return await self._install(ctx, namespace, wanted, available)

    async def installed(self, caller: Caller, namespace: str, available: Mapping[str, Pack]) -> list[Json]:
        owner = owner_of(caller, namespace)
        async with self._lock(owner, namespace):
            rows = await self.system.db.rows(
                f"SELECT pack, digest, version FROM batteries WHERE {CELL}", owner, namespace
            )
            present = await self._present(owner, namespace)
        recorded, listed = {key: (digest, version) for key, digest, version in rows}, []
        for key, count in present.items():
            (digest, version), pack = recorded.get(key, ("", None)), available.get(key)
            status = "missing" if not pack else "current" if pack.digest == digest else "outdated"
            stuck = self._stuck.get((owner, namespace, key)) if status == "outdated" else None
            entry = {"id": pack.id if pack else key, "version": version, "status": status, "clauses": count}
            listed.append(entry | ({"problem": stuck} if stuck else {}))
        return listed

    async def remove(self, ctx: Context, namespace: str, name: str, available: Mapping[str, Pack]) -> int:
        """Say how many clauses went."""
        owner, key = owner_of(ctx.caller, namespace, "write"), key_of(name)
        async with self._lock(owner, namespace):
            present = await self._present(owner, namespace)
            if key not in present:
                raise HorncellError("not_found", f"{name[:80]!r} is not installed in the cell {namespace!r}.")
            others = [available[other] for other in present if other != key and other in available]
            needing = [pack.id for pack in others if key in pack.needs() and not _needs(key, pack, available)]
            if needing:
                raise HorncellError(
                    "conflict", f"{name} is required by {', '.join(needing)}. Remove that first."
                )
            written = await self.system[Cells].write(ctx, namespace, [Forget(tags=[TAG + key])])
            await self._unrecord(owner, namespace, key)
        return int(written.outcomes[0].count)

    async def keys(self) -> set[str]:
        """Of the packs that any cell has."""
        return {key for (key,) in await self.system.db.rows("SELECT DISTINCT pack FROM batteries")}

    async def follow(self, pack: Pack, available: Mapping[str, Pack], mesh: str) -> None:
        """Give this version to every cell that has another from the same file, or from one that is gone."""
        stale = "SELECT owner, namespace, path FROM batteries WHERE pack = ? AND digest <> ?"
        for owner, namespace, path in await self.system.db.rows(stale, pack.key, pack.digest):
            if path != str(pack.path) and Path(path).exists():
                continue
            caller = Caller(owner, mesh, operator=owner == OPERATOR)
            ctx = Context(self.system, caller, "batteries.install_many", new_id("exec"))
            async with self._lock(owner, namespace):
                try:
                    if pack.key in await self._present(owner, namespace):
                        await self._install(ctx, namespace, [pack], available)
                    else:  # logic.forget has taken it.
                        await self._unrecord(owner, namespace, pack.key)
                except HorncellError as error:
                    self._stuck[owner, namespace, pack.key] = error.message
                    log.warning("A cell of %s keeps its earlier %s (%s).", owner, pack.id, error.code)

    async def _install(
        self, ctx: Context, namespace: str, wanted: Sequence[Pack], available: Mapping[str, Pack]
    ) -> list[Json]:
        owner = owner_of(ctx.caller, namespace)
        present, asked = await self._present(owner, namespace), {pack.key for pack in wanted}
        packs = [
            pack for pack in with_needs(wanted, available) if pack.key in asked or pack.key not in present
        ]
        for pack in packs:
            _check_needs(ctx, pack, {*available, *present})
        ops: list[Op] = [Forget(tags=[TAG + pack.key for pack in packs]), *(pack.clauses() for pack in packs)]
        _, *added = (await self.system[Cells].write(ctx, namespace, ops)).outcomes
        rows = [(pack.key, owner, namespace, str(pack.path), pack.digest, pack.version) for pack in packs]
        columns = "batteries (pack, owner, namespace, path, digest, version)"
        await self.system.db.write(lambda tx: tx.insert(columns, rows, RECORD))
        for pack in packs:
            self._stuck.pop((owner, namespace, pack.key), None)
        return [
            {
                "id": pack.id,
                "version": pack.version,
                "status": "reinstalled" if pack.key in present else "installed",
                "clauses": change.count,
                "certificate": change.certificate,
            }
            for pack, change in zip(packs, added, strict=True)
        ]

    async def _present(self, owner: str, namespace: str) -> dict[str, int]:
        tags = await self.system[Cells].tags(owner, namespace)
        return {tag.removeprefix(TAG): count for tag, count in tags.items() if tag.startswith(TAG)}

    async def _unrecord(self, owner: str, namespace: str, key: str) -> None:
        await self.system.db.execute(
            f"DELETE FROM batteries WHERE {CELL} AND pack = ?", owner, namespace, key
        )
        self._stuck.pop((owner, namespace, key), None)

    def _lock(self, owner: str, namespace: str) -> asyncio.Lock:
        return self._locks.setdefault((owner, namespace), asyncio.Lock())


def _needs(key: str, other: Pack, available: Mapping[str, Pack]) -> bool:
    """Whether two packs need each other, so that neither could be removed first."""
    return key in available and other in with_needs([available[key]], available)


def _check_needs(ctx: Context, pack: Pack, known: set[str]) -> None:
    if missing := [name for name in pack.requires if key_of(name) not in known]:
        message = f"{pack.id} requires {', '.join(missing)}, which no rules folder has in a good version."
        raise HorncellError("unknown_battery", f"{message} Nothing was installed.")
    if pack.survey["weighted"] and WEIGHTS not in known:
        ctx.degrade(f"{pack.id}: without prob-core-iso, its weights can only be read as prob_rule(Head, P)")
