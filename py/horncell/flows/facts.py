"""The namespace `_runs`: an account's newest runs as facts, brought up to date when it is read."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.cells.ops import AddClauses, AddRows, Forget, Op
from horncell.cells.service import Cells
from horncell.flows import journal
from horncell.flows.journal import Head, heads
from horncell.flows.report import digest
from horncell.system import Service, System
from horncell.visibility import SEEN, namespace_through

NAMESPACE = "_runs"
RUNS_SHOWN = 200


class RunFacts(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)
        system[Cells].views[NAMESPACE] = self._refreshed

    async def _refreshed(self, ctx: Context) -> str:
        account, server = ctx.caller.account, ctx.caller.server
        namespace = namespace_through(server, NAMESPACE)
        cells, db = self.system[Cells], self.system.db
        rules = (prolog.SOURCES / "rules" / "cells" / "runs.pl").read_text()
        async with self._turns[account]:
            held, rules_tag = await cells.tags(account, namespace), f"rules@{digest(rules)[:8]}"
            runs = await heads(db, SEEN, account, server, limit=RUNS_SHOWN)
            tagged = {f"{head.id}@{head.status}@{head.updated}": head for head in reversed(runs)}
            stale = held.keys() - tagged.keys() - {rules_tag}
            ops: list[Op] = [Forget(tags=list(stale))] if stale else []
            ops += [] if rules_tag in held else [AddClauses(rules, rules_tag)]
            ops += await db.read(
                lambda tx: [
                    AddRows(list(facts_of(head, journal.trail(tx, head.id))), tag)
                    for tag, head in tagged.items()
                    if tag not in held
                ]
            )
            if ops:
                await cells.write(account, namespace, ops)
        return namespace


def facts_of(head: Head, trail: list[Json]) -> Iterator[list[Any]]:
    """As rules/cells/runs.pl describes them."""
    yield ["run", head.id, head.status]
    for node in trail:
        about = head.id, node["id"]
        yield ["node", *about, node["tool"], node["state"]]
        yield from (["needs", *about, earlier] for earlier in dict.fromkeys(node["needs"]))
        if "execution_id" in node:
            yield ["execution", *about, node["execution_id"]]
        if node["state"] in ("failed", "unknown"):
            yield ["failure", *about, node["error"]["code"]]
