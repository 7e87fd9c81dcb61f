"""Runs in the store."""

import time
from typing import Any

import msgspec

from horncell.accounting.node import ORPHANED
from horncell.call import Caller, Json
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.ids import moment
from horncell.store.database import Database, Row, Transaction
from horncell.visibility import SEEN

OPEN = ("running", "waiting")  # The other states are completed, failed, cancelled and interrupted.
ABANDONED = f"(status = 'running' AND {ORPHANED})"
CANCELLED = HorncellError("cancelled", "The run was cancelled. runs.get shows which steps had run.")


class Request(msgspec.Struct, kw_only=True):
    """All that another process needs to go on with a run."""

    steps: list[Json]
    inputs: Json = {}
    lean: bool = False
    step_outputs: bool = True
    skill_id: str = ""
    plan_certificate: str | None = None
    save: Json | None = None  # The name, description and input schema under which to keep it.
    caller: Json = {}
    sources: Sources = Sources()
    rooted: bool = False  # Its client has roots, which decide what a path in it means.


class Record(msgspec.Struct, omit_defaults=True):
    """How a node stands."""

    state: str
    execution_id: str | None = None
    receipt: str | None = None
    ctc: str | None = None
    cache_ref: str | None = None
    partial: bool = False
    duration_ms: float | None = None
    error: Json | None = None
    task_ref: str | None = None  # The held call that it waits for.
    given: bool = False  # Its result came from the caller.


class Vertex(msgspec.Struct, array_like=True):
    """A node in the stored graph."""

    id: str
    tool: str
    needs: list[int]  # Places.
    record: Record | None = None  # Only if the run had ended when it was first stored.


class Head(msgspec.Struct):
    id: str
    account: str
    server: str
    key: str
    skill: str
    status: str
    node: str
    detached: int
    created: float
    updated: float
    certificate: str | None

    def summary(self) -> Json:
        named = {"skill_id": self.skill, "ctc_id": self.certificate}
        times = {"created_at": moment(self.created), "updated_at": moment(self.updated)}
        return {"run_id": self.id, "status": self.status, **times} | {k: v for k, v in named.items() if v}


COLUMNS = ", ".join(Head.__struct_fields__)


async def heads(db: Database, condition: str, *params: Any, limit: int = 1) -> list[Head]:
    """The newest runs that meet an SQL condition."""
    sql = f"SELECT {COLUMNS} FROM runs WHERE {condition} ORDER BY created DESC LIMIT {limit:d}"
    return [Head(*row) for row in await db.rows(sql, *params)]


async def head_of(db: Database, caller: Caller, run_id: str) -> Head:
    for head in await heads(db, f"id = ? AND {SEEN}", run_id, caller.account, caller.server):
        return head
    raise HorncellError("unknown_run", f"There is no run {run_id[:80]!r}. runs.list shows yours.")


def records_in(tx: Transaction, run_id: str) -> dict[int, Record]:
    rows = tx.rows("SELECT place, record FROM run_nodes WHERE run = ?", run_id)
    return {place: msgspec.json.decode(record, type=Record) for place, record in rows}


def trail(tx: Transaction, run_id: str) -> list[Json]:
    """Every node of a run, in the order of its plan."""
    row = tx.one("SELECT graph FROM runs WHERE id = ?", run_id)
    graph, records = msgspec.json.decode(row[0], type=list[Vertex]) if row else [], records_in(tx, run_id)
    return [
        {"id": node.id, "tool": node.tool, "needs": [graph[earlier].id for earlier in node.needs]}
        | msgspec.to_builtins(node.record or records.get(place) or Record("pending"))
        for place, node in enumerate(graph)
    ]


def claim(tx: Transaction, head: Head, node: str) -> bool:
    """Take a run over as it stood. Of all who try, one succeeds."""
    sql = (
        "UPDATE runs SET status = 'running', node = ?, detached = 1, updated = ? WHERE id = ? AND updated = ?"
    )
    return bool(tx.execute(sql, node, time.time(), head.id, head.updated))


def insert(
    tx: Transaction, head: Head, graph: list[Vertex], request: bytes | None, reply: bytes | None
) -> None:
    row = (*msgspec.structs.astuple(head), msgspec.json.encode(graph), request, reply)
    tx.insert(f"runs ({COLUMNS}, graph, request, reply)", [row])


def update(tx: Transaction, head: Head, reply: bytes | None) -> bool:
    """False if the run is no longer this process's to move on."""
    sql = (
        "UPDATE runs SET status = ?, detached = ?, updated = ?, certificate = ?, reply = ?"
        " WHERE id = ? AND node = ? AND status = 'running'"
    )
    owned = tx.execute(
        sql, head.status, head.detached, head.updated, head.certificate, reply, head.id, head.node
    )
    if owned and head.status == "completed":
        drop_data(tx, head.id)
    return bool(owned)


def cancel(tx: Transaction, condition: str, *params: Any) -> int:
    """End the runs that meet an SQL condition, and say how many there were."""
    sql = f"UPDATE runs SET status = 'cancelled', detached = 0, updated = ? WHERE {condition} RETURNING id"
    runs = tx.rows(sql, time.time(), *params)
    for (run_id,) in runs:
        drop_data(tx, run_id)
    return len(runs)


def drop_data(tx: Transaction, run_id: str) -> None:
    tx.execute("UPDATE runs SET request = NULL WHERE id = ?", run_id)
    tx.execute("UPDATE run_nodes SET output = NULL WHERE run = ? AND output IS NOT NULL", run_id)


def put_nodes(tx: Transaction, rows: list[Row]) -> None:
    changes = "task = excluded.task, record = excluded.record, output = excluded.output"
    tx.insert("run_nodes", rows, f"ON CONFLICT (run, place) DO UPDATE SET {changes}")


def sweep(tx: Transaction, before: float, most: int) -> None:
    """Drop the runs that last changed `before` then, and ended ones beyond an account's `most` newest."""
    ended = "status NOT IN ('running', 'waiting')"
    gone = tx.rows("DELETE FROM runs WHERE updated < ? AND status <> 'running' RETURNING id", before)
    for (account,) in tx.rows("SELECT account FROM runs GROUP BY account HAVING count(*) > ?", most):
        newest = f"SELECT created FROM runs WHERE account = ? ORDER BY created DESC LIMIT 1 OFFSET {most:d}"
        sql = f"DELETE FROM runs WHERE account = ? AND {ended} AND created <= ({newest}) RETURNING id"
        gone += tx.rows(sql, account, account)
    tx.rows_for("DELETE FROM run_nodes WHERE run IN ({})", [run_id for (run_id,) in gone])
