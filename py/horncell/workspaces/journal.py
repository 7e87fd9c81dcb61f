"""Workspaces in the store: the log, and beside it what the log folds to."""

import zlib
from bisect import bisect
from collections.abc import Collection, Sequence
from itertools import accumulate

from msgspec.json import Decoder, decode, encode

from horncell.call import Caller, Json
from horncell.errors import HorncellError, did_you_mean
from horncell.store.database import Transaction
from horncell.workspaces.records import COMPACTED, OPEN, Agent, Event, Head, Task
from horncell.workspaces.state import Changes, State

REPLAYED_AT_ONCE = 1000
MOST_PAGE_BYTES = 4_000_000  # Of events in one reply.
AXES = ("total", "fit", "capability", "cost", "risk", "load", "confidence")
_HEAD, _AGENT, _TASK, _EVENT = Decoder(Head), Decoder(Agent), Decoder(Task), Decoder(Event)
_SEEN = "(account = ? OR id IN (SELECT workspace FROM workspace_members WHERE account = ?))"
_REPLACED = "DO UPDATE SET state = excluded.state"


def heads(tx: Transaction, caller: Caller) -> list[Head]:
    """Of the workspaces that `caller` owns or is a member of."""
    rows = tx.rows(f"SELECT state FROM workspaces WHERE {_SEEN} ORDER BY id", caller.account, caller.account)
    return [head for (state,) in rows if (head := _HEAD.decode(state)).admits(caller)]


def find(tx: Transaction, caller: Caller, named: str) -> Head:
    """The workspace with this name, `owner/name` or id."""
    owner, _, name = named.rpartition("/")
    sql = "SELECT state FROM workspaces WHERE account = ? AND name = ?"
    row = tx.one(sql, owner or caller.account, name)
    row = row or tx.one("SELECT state FROM workspaces WHERE id = ?", named)
    if row and (head := _HEAD.decode(row[0])).admits(caller):
        return head
    raise unknown(named, did_you_mean(named, [head.label(caller) for head in heads(tx, caller)]))


def unknown(named: str, hint: str = "") -> HorncellError:
    message = f"There is no workspace {named[:140]!r}.{hint} workspace.list shows yours."
    return HorncellError("unknown_workspace", message)


def load(tx: Transaction, workspace: str) -> State:
    if not (row := tx.one("SELECT state FROM workspaces WHERE id = ?", workspace)):
        raise unknown(workspace)
    sql = "SELECT state FROM workspace_tasks WHERE workspace = ? AND status = ?"
    tasks = [_TASK.decode(state) for status in OPEN for (state,) in tx.rows(sql, workspace, status)]
    return State(_HEAD.decode(row[0]), agents(tx, workspace), tasks)


def agents(tx: Transaction, workspace: str) -> list[Agent]:
    rows = tx.rows("SELECT state FROM workspace_agents WHERE workspace = ?", workspace)
    return sorted((_AGENT.decode(state) for (state,) in rows), key=lambda agent: agent.joined)


def agent(tx: Transaction, workspace: str, name: str) -> Agent | None:
    row = tx.one("SELECT state FROM workspace_agents WHERE workspace = ? AND name = ?", workspace, name)
    return _AGENT.decode(row[0]) if row else None


def task(tx: Transaction, workspace: str, task_id: str) -> Task:
    row = tx.one("SELECT state FROM workspace_tasks WHERE id = ? AND workspace = ?", task_id, workspace)
    if not row:
        message = f"The workspace has no task {task_id[:80]!r}. workspace.overview lists its tasks."
        raise HorncellError("unknown_task", message)
    return _TASK.decode(row[0])


def newest(tx: Transaction, workspace: str, kinds: Collection[str], limit: int) -> list[Task]:
    sql = "SELECT seq, id FROM workspace_tasks WHERE workspace = ? AND status = ? ORDER BY seq DESC LIMIT ?"
    found = sorted((row for kind in kinds for row in tx.rows(sql, workspace, kind, limit)), reverse=True)
    return [task(tx, workspace, task_id) for _, task_id in found[:limit]]


def statuses(tx: Transaction, ids: Sequence[str]) -> dict[str, str]:
    return dict(tx.rows_for("SELECT id, status FROM workspace_tasks WHERE id IN ({})", ids))


def events(tx: Transaction, workspace: str, after: int, limit: int, name: str = "") -> list[Event]:
    """With `name`, only that agent's."""
    if name and (known := agent(tx, workspace, name)) and known.last <= after:
        return []
    whose, names = ("AND agent = ?", [name]) if name else ("", [])
    page = f"FROM workspace_events WHERE workspace = ? {whose} AND seq > ? ORDER BY seq LIMIT ?"
    sizes = [size for (size,) in tx.rows(f"SELECT length(event) {page}", workspace, *names, after, limit)]
    fitting = min(len(sizes), bisect([*accumulate(sizes)], MOST_PAGE_BYTES) + 1)
    rows = tx.rows(f"SELECT event {page}", workspace, *names, after, fitting)
    return [_EVENT.decode(stored) for (stored,) in rows]


def catch_up(tx: Transaction, state: State, seq: int) -> set[str]:
    """Apply the events up to `seq`, and give their types."""
    types = set()
    while state.head.seq < seq:
        for event in events(tx, state.head.id, state.head.seq, min(REPLAYED_AT_ONCE, seq - state.head.seq)):
            if event.type == COMPACTED and state.head.seq:
                raise HorncellError("conflict", "The log was compacted meanwhile. Nothing changed; retry.")
            state.apply(event)
            types.add(event.type)
    return types


def replay(tx: Transaction, head: Head, kinds: Collection[str], limit: int) -> tuple[State, list[Task]]:
    """The state and the newest tasks, from the log alone."""
    state, kept = State(Head(id=head.id), [], []), list[Task]()
    while state.head.seq < head.seq:
        catch_up(tx, state, min(head.seq, state.head.seq + REPLAYED_AT_ONCE))
        kept += [each for each in state.take_changes().tasks.values() if each.id not in state.tasks]
        if state.head.seq == head.seq:
            kept += state.tasks.values()
        wanted = (each for each in kept if each.status in kinds)
        kept = sorted(wanted, key=lambda each: -each.seq)[:limit]
    return state, kept


def lock(tx: Transaction, workspace: str) -> int:
    """The number of the last event. Until `tx` ends, nobody else appends one."""
    if not (row := tx.one("UPDATE workspaces SET seq = seq WHERE id = ? RETURNING seq", workspace)):
        raise unknown(workspace)
    return int(row[0])


def append(tx: Transaction, state: State, new: list[Event], changes: Changes) -> None:
    head = state.head
    rows = [(head.id, event.seq, event.agent, encode(event)) for event in new]
    tx.insert("workspace_events (workspace, seq, agent, event)", rows)
    tx.insert(
        "workspace_tasks (id, workspace, seq, status, state)",
        [(each.id, head.id, each.seq, each.status, encode(each)) for each in changes.tasks.values()],
        f"ON CONFLICT (id) {_REPLACED}, status = excluded.status",
    )
    tx.insert(
        "workspace_agents (workspace, name, state)",
        [(head.id, name, encode(state.agents[name])) for name in changes.agents if name in state.agents],
        f"ON CONFLICT (workspace, name) {_REPLACED}",
    )
    for name in changes.agents - state.agents.keys():
        tx.execute("DELETE FROM workspace_agents WHERE workspace = ? AND name = ?", head.id, name)
    if any(event.type.startswith("workspace.") for event in new):
        tx.execute("DELETE FROM workspace_members WHERE workspace = ?", head.id)
        tx.insert("workspace_members (account, workspace)", [(name, head.id) for name in head.members])
    active = state.tasks or any(each.here and not each.resident for each in state.agents.values())
    sql = "UPDATE workspaces SET seq = ?, active = ?, state = ? WHERE id = ?"
    tx.execute(sql, head.seq, int(bool(active)), encode(head), head.id)


def beats(tx: Transaction, workspace: str) -> dict[str, float]:
    return dict(tx.rows("SELECT agent, expires FROM workspace_beats WHERE workspace = ?", workspace))


def keep_beats(tx: Transaction, workspace: str, expiries: Collection[tuple[str, float]]) -> None:
    tx.insert(
        "workspace_beats (workspace, agent, expires)",
        [(workspace, *each) for each in expiries],
        "ON CONFLICT (workspace, agent) DO UPDATE SET expires = excluded.expires",
    )


def drop_beat(tx: Transaction, workspace: str, name: str) -> None:
    tx.execute("DELETE FROM workspace_beats WHERE workspace = ? AND agent = ?", workspace, name)


def packed_bids(strategy: str, bids: list[list[object]]) -> bytes:
    """Uncompressed, they would be most of what a task writes."""
    return zlib.compress(encode([strategy, bids]), 1)


def explanation(tx: Transaction, workspace: str, seq: int) -> Json | None:
    """The auction that led to the event `seq`, while it is kept. Its bids are as auction.pl gave them."""
    if not (row := tx.one("SELECT bids FROM workspace_bids WHERE workspace = ? AND seq = ?", workspace, seq)):
        return None
    strategy, bids = decode(zlib.decompress(row[0]))
    scored = sorted((bid for bid in bids if isinstance(bid[1], int)), key=lambda bid: -bid[2])
    return {
        "strategy": strategy,
        "bids": [
            {"agent": name, "estimate": estimate} | {a: n / 1000 for a, n in zip(AXES, scores, strict=True)}
            for name, estimate, *scores in scored
        ],
        "excluded": [
            dict(zip(("agent", "reason", "detail"), bid, strict=True))
            for bid in bids
            if isinstance(bid[1], str)
        ],
    }


def erase(tx: Transaction, workspace: str) -> None:
    for table in ("members", "events", "agents", "tasks", "beats", "bids"):
        tx.execute(f"DELETE FROM workspace_{table} WHERE workspace = ?", workspace)
    tx.execute("DELETE FROM workspaces WHERE id = ?", workspace)
