"""The ledger summed by account, day and tool, which outlives its rows.

`fetched` is what upstreams and tables gave, and `sent` is what clients were shown of it or made from it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from horncell.store.database import Transaction

if TYPE_CHECKING:
    from horncell.accounting.ledger import Entry

DAY = 86_400
SUMS = ("calls", "failures", "credits", "llm", "microseconds", "fetched", "sent")
_ADDING = "ON CONFLICT (account, day, server, tool) DO UPDATE SET " + ", ".join(
    f"{name} = usage.{name} + excluded.{name}" for name in SUMS
)


def count(tx: Transaction, entries: Iterable[Entry]) -> None:
    groups: defaultdict[tuple[str, int, str, str], list[tuple[int, ...]]] = defaultdict(list)
    for entry in entries:
        ctx, taken = entry.ctx, int(entry.seconds * 1e6)
        key = ctx.caller.account, int(entry.started // DAY), ctx.caller.server, ctx.tool
        groups[key].append(
            (1, entry.status != "ok", entry.charged, ctx.llm, taken, entry.fetched, entry.sent)
        )
    tx.insert("usage", [(*key, *map(sum, zip(*groups[key], strict=True))) for key in sorted(groups)], _ADDING)
