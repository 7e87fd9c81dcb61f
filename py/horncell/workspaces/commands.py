"""What callers do to a workspace. Each checks all that it needs before it emits an event."""

from msgspec.structs import replace

from horncell.accounting import tokens
from horncell.call import Caller, Json
from horncell.errors import HorncellError, did_you_mean, exceeded, invalid
from horncell.ids import new_id
from horncell.store.database import Transaction
from horncell.workspaces import journal
from horncell.workspaces.batch import Batch
from horncell.workspaces.records import OPEN, Agent, Head, Origin, Persona, Task, Terms

MOST_AGENTS = 10_000
MOST_OPEN_TASKS = 100_000


def update(batch: Batch, caller: Caller, strategy: str | None, members: list[str] | None) -> Head:
    head = batch.state.head
    must_own(head, caller)
    members = head.members if members is None else members
    for agent in list(batch.state.agents.values()):
        if agent.origin.account not in (head.account, *members):
            batch.remove(agent)
    for task in list(batch.state.tasks.values()):
        if task.status in OPEN and task.origin.account not in (head.account, *members):
            batch.end(task, "cancelled")
    batch.emit("workspace.updated", strategy=strategy or head.strategy, members=members)
    return replace(batch.state.head, tasks=dict(head.tasks))


def join(
    batch: Batch, caller: Caller, name: str, resident: bool, persona: Persona, lease: float, new_token: bool
) -> Json:
    """Enrol an agent, or restate one. What it has spent still counts against its budget."""
    agents = batch.state.agents
    if resident and new_token:
        raise invalid("A resident runs in the gateway, and has no token.")
    if not (known := agents.get(name)):
        if len(agents) >= MOST_AGENTS:
            raise exceeded("workspace_agents", f"A workspace has at most {MOST_AGENTS:,} agents.")
    elif known.origin.account != caller.account or known.resident != resident:
        message = f"The name {name!r} is that of another account's agent, or of another kind of agent."
        raise HorncellError("conflict", f"{message} Choose another, or have that one leave.")
    elif persona.budget < (used := known.spent + known.held):
        raise invalid(f"{name} has spent or holds {used} credits, so its budget cannot be less.")
    stated = {"origin": Origin.of(caller), "resident": resident, "persona": persona, "lease_seconds": lease}
    batch.emit("agent.joined", "", name, **stated)
    joined = agents[name].view() | {"topic": batch.state.head.topic(name)}
    if not resident:
        batch.renew(agents[name])
        if new_token or not known:
            joined["token"] = _token(batch, caller, name)
    return joined


def _token(batch: Batch, caller: Caller, name: str) -> str:
    """A credential that can only work as the agent, in place of any that it had."""
    head, key, secret = batch.state.head, new_id("token"), tokens.new_secret()
    identity = tokens.Identity(caller.account, server=caller.server, agent=head.topic(name))
    label = f"agent {name} of {head.label(caller)}"
    tokens.revoke_agent(batch.tx, identity.agent)
    tokens.keep(batch.tx, tokens.Credential(key, "token", key, label, identity), secret, caller.credential)
    return secret


def leave(batch: Batch, caller: Caller, name: str) -> Json:
    agent = _agent(batch, caller, name, batch.state.head.account)
    batch.remove(agent)
    return agent.view() | {"presence": "left"}


def heartbeat(batch: Batch, caller: Caller, name: str) -> Json:
    agent = _agent(batch, caller, name)
    if agent.resident:
        raise invalid(f"{name} is a resident, which needs no heartbeat.")
    if not agent.here:
        batch.emit("agent.returned", "", name)
    batch.renew(agent)
    return {
        "awards": [task.award() for task in batch.state.running([name])],
        "lease_seconds": agent.lease_seconds,
        "seq": agent.last,
        "topic": batch.state.head.topic(name),
    }


def submit(batch: Batch, caller: Caller, terms: Terms, likely: list[str]) -> Task:
    state = batch.state
    if len(state.tasks) >= MOST_OPEN_TASKS:
        raise exceeded("open_tasks", f"A workspace has at most {MOST_OPEN_TASKS:,} open tasks.")
    for earlier in terms.after:
        _task(batch, earlier)
    task_id = new_id("wtask")
    batch.emit("task.submitted", task_id, origin=Origin.of(caller), terms=terms, likely=likely)
    return state.tasks[task_id]


def cancel(batch: Batch, caller: Caller, task_id: str) -> Task:
    task = _task(batch, task_id)
    if caller.account not in (task.origin.account, batch.state.head.account):
        raise HorncellError(
            "forbidden", "Only who submitted a task, or the workspace's owner, may cancel it."
        )
    if task.status in OPEN:
        batch.end(task, "cancelled")
    return task


def abandon(tx: Transaction) -> int:
    """Cancel the open tasks of every workspace, while no gateway runs, and say how many there were."""
    count = 0
    for (workspace,) in tx.rows("SELECT id FROM workspaces WHERE active = 1"):
        batch = Batch(tx, journal.load(tx, workspace), {}, "")
        for task in list(batch.state.tasks.values()):
            batch.end(task, "cancelled")
        count += len(batch.finish().tasks)
    return count


def complete(batch: Batch, caller: Caller, task_id: str, lease: int, outcome: Json) -> Task:
    """An external winner's `result` or `error`."""
    task = _task(batch, task_id)
    must_hold(batch.state.head, task, batch.state.agents.get(task.winner or ""), caller, lease)
    finish(batch, task, outcome)
    return task


def finish(batch: Batch, task: Task, outcome: Json) -> None:
    if (now := batch.state.tasks.get(task.id)) and now.status == "running" and now.lease == task.lease:
        batch.end(task, "failed" if "error" in outcome else "completed", **outcome)


def must_own(head: Head, caller: Caller) -> None:
    if caller.account != head.account:
        raise HorncellError("forbidden", f"Only its owner, {head.account}, may change the workspace.")


def must_hold(head: Head, task: Task, winner: Agent | None, caller: Caller, lease: int) -> Agent:
    if not winner or task.status != "running" or task.lease != lease:
        message = f"That lease on {task.id} has ended, and the task is {task.status}. Stop working on it."
        raise HorncellError("conflict", message, reason="lease_ended", status=task.status)
    if winner.resident or winner.origin.account != caller.account:
        raise HorncellError(
            "forbidden", f"The lease is {winner.name}'s, which is no external agent of yours."
        )
    must_speak_for(head, caller, winner.name)
    return winner


def must_speak_for(head: Head, caller: Caller, name: str) -> None:
    if caller.agent not in ("", head.topic(name)):
        raise HorncellError("forbidden", "An agent's token is good only for that `agent` and its leases.")


def _agent(batch: Batch, caller: Caller, name: str, *others: str) -> Agent:
    must_speak_for(batch.state.head, caller, name)
    if not (agent := batch.state.agents.get(name)):
        hint = did_you_mean(name, batch.state.agents)
        raise HorncellError("unknown_agent", f"The workspace has no agent {name!r}.{hint}")
    if caller.account not in (agent.origin.account, *others):
        raise HorncellError("forbidden", f"{name} is another account's agent.")
    return agent


def _task(batch: Batch, task_id: str) -> Task:
    state = batch.state
    known = state.tasks.get(task_id) or state.changes.tasks.get(task_id)
    return known or journal.task(batch.tx, state.head.id, task_id)
