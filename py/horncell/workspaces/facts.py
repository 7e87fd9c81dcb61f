"""The namespace `_workspaces`: the caller's workspaces as facts, brought up to date when it is read."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from horncell.bridge import prolog
from horncell.call import Context
from horncell.cells.ops import AddClauses, AddRows, Forget, Op
from horncell.cells.service import Cells
from horncell.flows.report import digest
from horncell.store.database import Transaction
from horncell.system import Service, System
from horncell.visibility import namespace_through
from horncell.workspaces import journal
from horncell.workspaces.records import OPEN, Head

NAMESPACE = "_workspaces"
ENDED_SHOWN = 1000  # Of each workspace's tasks, beside all the open ones.


class WorkspaceFacts(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)
        system[Cells].views[NAMESPACE] = self._refreshed

    async def _refreshed(self, ctx: Context) -> str:
        caller, cells = ctx.caller, self.system[Cells]
        namespace = namespace_through(caller.server, NAMESPACE)
        rules = (prolog.SOURCES / "rules" / "cells" / "workspaces.pl").read_text()
        rules_tag = f"rules@{digest(rules)[:8]}"

        def changes(tx: Transaction) -> list[Op]:
            tagged = {f"{head.id}@{head.seq}": head for head in journal.heads(tx, caller)}
            stale = held.keys() - tagged.keys() - {rules_tag}
            ops: list[Op] = [Forget(tags=list(stale))] if stale else []
            ops += [] if rules_tag in held else [AddClauses(rules, rules_tag)]
            return ops + [
                AddRows(list(_facts(tx, head, head.label(caller))), tag)
                for tag, head in tagged.items()
                if tag not in held
            ]

        async with self._turns[caller.account]:
            held = await cells.tags(caller.account, namespace)
            if ops := await self.system.db.read(changes):
                await cells.write(caller.account, namespace, ops)
        return namespace


def _facts(tx: Transaction, head: Head, space: str) -> Iterator[list[Any]]:
    """As rules/cells/workspaces.pl describes them."""
    state = journal.load(tx, head.id)
    yield ["workspace", space, head.account, head.strategy]
    for name, agent in state.agents.items():
        kind = "resident" if agent.resident else "external"
        yield ["agent", space, name, kind, "here" if agent.here else "away"]
        yield ["agent_load", space, name, agent.load, agent.persona.capacity]
        yield ["agent_credits", space, name, agent.credits, agent.held, agent.spent]
        yield from (["capability", space, name, each] for each in agent.persona.capabilities)
    ended = journal.newest(tx, head.id, [status for status in head.tasks if status not in OPEN], ENDED_SHOWN)
    for task in sorted((*state.tasks.values(), *ended), key=lambda task: task.seq):
        yield ["task", space, task.id, task.terms.goal, task.status]
        yield from (["after", task.id, earlier] for earlier in task.terms.after)
        if task.winner:
            yield ["winner", task.id, task.winner]
        if task.error:
            yield ["failure", task.id, task.error["code"]]
