"""Asks `kernel/leases.pl` on what terms a plan may be leased."""

import math
from typing import NamedTuple

from horncell.accounting.ledger import refused
from horncell.call import Caller, Json
from horncell.catalog.mesh import Mesh, caller_facts
from horncell.errors import HorncellError, exceeded, invalid
from horncell.flows.plan import Plan
from horncell.leases.program import MAX_STEPS, at_step, shown
from horncell.numerics.tools import KERNELS

NESTED: Json = {"operator": False, "timeout": None, "forwarded": False, "placeholder": False, "approved": []}


class Terms(NamedTuple):
    prices: list[tuple[int, int]]  # For each step: credits, and the frames that they pay for.
    allowances: list[str]

    def cost(self, frames: int) -> int:
        return sum(price * math.ceil(frames / every) for price, every in self.prices)


class Questions:
    """What is asked of a plan's steps: when it is leased, and again whenever the answer could differ."""

    def __init__(self, plan: Plan) -> None:
        if not plan.nodes:
            raise invalid("The plan has no steps.")
        if len(plan.nodes) > MAX_STEPS:
            raise exceeded("lease_steps", f"A leased plan has at most {MAX_STEPS} steps.")
        self._last: tuple[tuple[int, Caller], Terms] | None = None  # By the mesh's edition and who asked.
        self._steps: list[tuple[str, str, Json]] = []
        for node in plan.nodes:
            if "/" in node.id:
                error = HorncellError("not_leasable", "A leased plan has no `when` and no branches.")
                raise at_step(node.id.partition("/")[0], error)
            literal, withheld = shown(node)
            facts = {"inputs": [(["arguments"], literal)], "withheld": withheld}
            self._steps.append((node.id, node.tool, facts | NESTED | {"framewise": node.tool in KERNELS}))

    def terms(self, mesh: Mesh, caller: Caller) -> Terms:
        if not (self._last and mesh.steady and self._last[0] == (mesh.edition, caller)):
            self._last = (mesh.edition, caller), self._asked(mesh, caller)
        return self._last[1]

    def _asked(self, mesh: Mesh, caller: Caller) -> Terms:
        who, prices, allowances = caller_facts(caller) | {"depth": caller.depth + 1}, [], set[str]()
        for step, tool, facts in self._steps:
            answer = mesh.ask("leases", "step_terms", tool, who | facts)
            if answer["verdict"] != "allow":
                raise at_step(step, refused(answer["code"], answer["reason"]))
            prices.append((answer["price"], answer["frames"]))
            allowances.update(caller.limits[place]["allowance"] for place in answer["allowances"])
        return Terms(prices, sorted(allowances))
