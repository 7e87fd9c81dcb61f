"""Upstream tools' definitions: whether one has changed since it was accepted, or carries instructions."""

import asyncio
from typing import NamedTuple

import msgspec

from horncell.call import Json
from horncell.catalog.mesh import Mesh, Meshes
from horncell.signals import Signals
from horncell.store.database import Transaction
from horncell.system import Service, System, log
from horncell.tool import Tool
from horncell.warden.scanner import Scanner
from horncell.warden.service import Warden, acts_on, assessed

PARTS = ("title", "description", "inputSchema", "outputSchema", "annotations")
ADVICE = "`horncell call warden.report` shows it, and warden.accept accepts it."


class Finding(NamedTuple):
    changed: dict[str, Json]  # For each part that differs, what was `accepted` and what it is `now`.
    signals: list[Json]  # If it is flagged.


class Review(NamedTuple):
    tools: dict[str, Tool]
    findings: dict[str, Finding]


class Contracts(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._reviews: dict[str, Review] = {}
        self._reviewing: dict[str, asyncio.Task[None]] = {}
        system[Signals].on("contracts", lambda _: self._review_all())

    def watch(self, mesh: Mesh) -> None:
        self._reviews.pop(mesh.id, None)
        mesh.watchers.append(lambda: self._review_soon(mesh))
        self._review_soon(mesh)

    async def findings(self, mesh: Mesh) -> dict[str, Finding]:
        """By tool, once the mesh as it is now has been reviewed."""
        while reviewing := self._reviewing.get(mesh.id):
            await asyncio.shield(reviewing)
        return self._reviews[mesh.id].findings if mesh.id in self._reviews else {}

    async def accept(self, mesh: Mesh, tools: list[Tool]) -> None:
        rows = [(mesh.id, tool.name, _contract(tool), 1) for tool in tools]
        renew = "ON CONFLICT (mesh, tool) DO UPDATE SET definition = excluded.definition, vetted = 1"
        await self.system.db.write(lambda tx: tx.insert("contracts", rows, renew))
        self.system[Signals].send("contracts")

    def _review_all(self) -> None:
        for mesh in self.system[Meshes].open.values():
            self._review_soon(mesh, afresh=True)

    def _review_soon(self, mesh: Mesh, *, afresh: bool = False) -> None:
        before = self._reviewing.get(mesh.id)

        async def review() -> None:
            try:
                if before:
                    await asyncio.wait([before])
                if self._reviewing[mesh.id] is task or afresh:
                    await self._review(mesh, afresh)
            finally:
                if self._reviewing[mesh.id] is task:
                    del self._reviewing[mesh.id]

        task = self._reviewing[mesh.id] = self.system.spawn(review())

    async def _review(self, mesh: Mesh, afresh: bool) -> None:
        old = self._reviews.get(mesh.id, Review({}, {}))
        tools = {name: tool for name, tool in mesh.tools.items() if tool.origin == "upstream"}
        kept = {name for name, tool in tools.items() if not afresh and old.tools.get(name) is tool}
        findings = {name: finding for name, finding in old.findings.items() if name in kept}
        if fresh := [tool for name, tool in tools.items() if name not in kept]:
            contracts = await asyncio.to_thread(lambda: {tool.name: _contract(tool) for tool in fresh})
            stored = await self.system.db.write(lambda tx: _pinned(tx, mesh.id, contracts))
            findings |= await asyncio.to_thread(
                _found, mesh, self.system[Warden].scanner(mesh), contracts, stored
            )
        self._reviews[mesh.id] = Review(tools, findings)
        for name in old.findings.keys() - findings.keys():
            mesh.problems.pop(name, None)
        for name, finding in findings.items():
            what = (
                "looks like injected instructions" if finding.signals else "has changed since it was accepted"
            )
            mesh.problems[name] = f"Its definition {what}. {ADVICE}"
            if finding != old.findings.get(name):
                log.warning("%s: %s", name, mesh.problems[name])


def _contract(tool: Tool) -> bytes:
    return msgspec.json.encode({part: tool.definition.get(part) for part in PARTS}, order="sorted")


def _pinned(tx: Transaction, mesh: str, contracts: dict[str, bytes]) -> dict[str, tuple[bytes, int]]:
    """What is stored of these tools. A new one is taken as it is: the operator added its server."""
    query = "SELECT tool, definition, vetted FROM contracts WHERE mesh = ? AND tool IN ({})"
    stored = {name: (accepted, vetted) for name, accepted, vetted in tx.rows_for(query, [*contracts], mesh)}
    tx.insert("contracts", [(mesh, name, now, 0) for name, now in contracts.items() if name not in stored])
    return stored


def _found(
    mesh: Mesh, scanner: Scanner, contracts: dict[str, bytes], stored: dict[str, tuple[bytes, int]]
) -> dict[str, Finding]:
    findings = {}
    for name, now in contracts.items():
        accepted, vetted = stored.get(name, (now, 0))
        if vetted and accepted == now:
            continue
        report, changed = assessed(mesh, scanner.signals(now)), {}
        if accepted != now:
            old, new = map(msgspec.json.decode, (accepted, now))
            changed = {
                part: {"accepted": old[part], "now": new[part]} for part in PARTS if old[part] != new[part]
            }
        signals = report["signals"] if acts_on(mesh, "definitions", report) else []
        if changed or signals:
            findings[name] = Finding(changed, signals)
    return findings
