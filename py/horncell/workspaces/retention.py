"""Keeps a log short: its old events give way to one that holds the state which they fold to."""

from functools import partial
from itertools import takewhile

from msgspec.json import encode

from horncell.store.database import Database, Transaction
from horncell.workspaces import journal
from horncell.workspaces.records import COMPACTED, Event, Head
from horncell.workspaces.state import State

EVENTS_AT_ONCE = 5000


async def compact(db: Database, workspace: str, before: float) -> None:
    """Forget the events older than `before`, with their auctions and the tasks that they ended."""
    while folded := await db.read(partial(_folded, workspace, before)):
        await db.write(partial(_replace, workspace, *folded))


def _folded(workspace: str, before: float, tx: Transaction) -> tuple[Event, list[str]] | None:
    """The event that takes the place of the oldest, and the ended tasks. None if none is old."""
    first = journal.events(tx, workspace, 0, 1)
    if not any(event.at < before for each in first for event in journal.events(tx, workspace, each.seq, 1)):
        return None
    awaited = {name for task in journal.load(tx, workspace).tasks.values() for name in task.terms.after}
    page = journal.events(tx, workspace, first[0].seq, EVENTS_AT_ONCE)
    if not (old := [*takewhile(lambda event: event.at < before and event.task_id not in awaited, page)]):
        return None
    state = State(Head(id=workspace), [], [])
    for event in (*first, *old):
        state.apply(event)
    ended = [*state.take_changes().tasks.keys() - state.tasks.keys()]
    return Event(old[-1].seq, old[-1].at, COMPACTED, state.snapshot()), ended


def _replace(workspace: str, event: Event, ended: list[str], tx: Transaction) -> None:
    """It does nothing if another replica has gone further, or the workspace was deleted."""
    sql = "UPDATE workspace_events SET agent = '', event = ? WHERE workspace = ? AND seq = ?"
    if tx.execute(sql, encode(event), workspace, event.seq):
        tx.execute("DELETE FROM workspace_events WHERE workspace = ? AND seq < ?", workspace, event.seq)
        tx.execute("DELETE FROM workspace_bids WHERE workspace = ? AND seq <= ?", workspace, event.seq)
        tx.rows_for("DELETE FROM workspace_tasks WHERE id IN ({}) RETURNING id", ended)
