"""What was open when a backup was made may have run since, so a restored store does not run it again."""

import time

from horncell.flows import journal
from horncell.scheduling import records
from horncell.store.database import Transaction
from horncell.workspaces.commands import abandon


def end_open_work(tx: Transaction) -> dict[str, int]:
    """How much of each kind there was."""
    return {
        # As calls of a process that is gone, which the first server reports as interrupted.
        "calls": tx.execute(
            "UPDATE tasks SET status = 'working', node = '' WHERE status IN ('held', 'working')"
        ),
        "runs": journal.cancel(tx, "status IN ('running', 'waiting', 'interrupted')"),
        "firings": _skip_firings(tx),
        "workspaces' tasks": abandon(tx),
    }


def _skip_firings(tx: Transaction) -> int:
    now = time.time()
    count = tx.execute(f"UPDATE firings SET status = 'unknown', ended = ? WHERE {records.OPEN}", now)
    for schedule in records.schedules(tx, records.LIVE):
        if (timing := schedule.terms.timing) and schedule.due and schedule.due < now:
            records.enqueue(tx, schedule, [records.Firing(schedule.due, "unknown", ended=now)])
            schedule.due, count = next(timing.after(now), None), count + 1
        records.save(tx, schedule)
    return count
