"""`workspace`."""

import json
from typing import Annotated, Any

import msgspec
from typer import Argument, Exit, Option, Typer

from horncell.cli.options import Account, Data, HomeOption, Mcp, Rules, Store, sources_of
from horncell.cli.reach import Json, reaching
from horncell.cli.terminal import printable
from horncell.errors import invalid
from horncell.home import Home

app = Typer(name="workspace", help="Auction tasks among agents.", no_args_is_help=True)
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command()
def create(
    name: str,
    strategy: Annotated[str, Option(help="How the winner is picked.")] = "best_total",
    member: Annotated[list[str] | None, Option(help="An account to share it with.")] = None,
    home: HomeOption = None,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Create a workspace."""
    with reaching(Home(home), account=account, store=store) as send:
        args = {"name": name, "strategy": strategy, "members": member or []}
        print(send("workspace.create", args).checked()["id"])


@app.command()
def join(
    workspace: str,
    agent: str,
    mission: Annotated[str, Option(help="What it is for.")],
    budget: Annotated[int, Option(help="The credits that it may spend in all.")],
    persona: Annotated[str, Option(help="The rest of its persona, as a JSON object.")] = "{}",
    external: Annotated[bool, Option("--external", help="Your program runs it, not the gateway.")] = False,
    home: HomeOption = None,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Enrol an agent. For an external one, print a new token with which it can only work on its tasks."""
    stated = _object("--persona", persona) | {"mission": mission, "budget": budget}
    with reaching(Home(home), account=account, store=store) as send:
        args = {"workspace": workspace, "agent": agent, "resident": not external, "persona": stated}
        joined = send("workspace.join", args | {"new_token": external}).checked()
    if external:
        print(joined["token"])
    else:
        _table([joined], ("agent", "resident", "credits"))


@app.command()
def submit(
    workspace: str,
    goal: str,
    terms: Annotated[str, Option(help="Its budget, requirements and so on, as a JSON object.")] = "{}",
    wait: Annotated[float, Option(help="Seconds to wait for it to end.")] = 60,
    as_json: AsJson = False,
    home: HomeOption = None,
    mcp: Mcp = None,
    data: Data = None,
    rules: Rules = None,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Submit a task, and show its auction and its result. The status is 1 if it ends without one."""
    args = _object("--terms", terms) | {"workspace": workspace, "goal": goal, "wait": wait}
    with reaching(Home(home), sources_of(mcp, data, rules), account, store) as send:
        task_id = send("workspace.submit", args).checked()["task_id"]
        task = send("workspace.task", {"workspace": workspace, "task_id": task_id, "explain": True}).checked()
    _json(task) if as_json else _task(task)
    if task["status"] not in ("pending", "running", "completed"):
        raise Exit(1)


@app.command()
def show(
    workspace: Annotated[str | None, Argument(help="Without one, list them all.")] = None,
    task: Annotated[str | None, Argument(help="A task's id, to show it with its auction.")] = None,
    as_json: AsJson = False,
    home: HomeOption = None,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Show your workspaces, one's agents and tasks, or one task."""
    with reaching(Home(home), account=account, store=store) as send:
        if task:
            reply = send("workspace.task", {"workspace": workspace, "task_id": task, "explain": True})
        elif workspace:
            reply = send("workspace.overview", {"workspace": workspace})
        else:
            reply = send("workspace.list", {})
    shown = reply.checked()
    if as_json:
        _json(shown)
    elif task:
        _task(shown)
    elif workspace:
        _table(shown["agents"], ("agent", "resident", "presence", "load", "credits", "held", "spent"))
        _table(shown["newest"], ("task_id", "status", "winner", "spent", "goal"))
    else:
        _table(shown["workspaces"], ("workspace", "strategy", "members", "tasks"))


def _task(task: Json) -> None:
    _table([task], ("task_id", "status", "winner", "spent"))
    if auction := task["auction"]:
        _table(auction["bids"], tuple(next(iter(auction["bids"]), ())))
        _table(auction["excluded"], ("agent", "reason", "detail"))
    if outcome := task.get("error") or task["result"]:
        _json(
            {key: outcome[key] for key in outcome if key != "_dg"} if isinstance(outcome, dict) else outcome
        )


def _table(rows: list[Json], columns: tuple[str, ...]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable("" if row[name] is None else str(row[name]))) for name in columns))
    if rows:
        Console().print(table, "")


def _json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def _object(option: str, text: str) -> Json:
    try:
        return msgspec.json.decode(text, type=Json)
    except msgspec.DecodeError as error:
        raise invalid(f"{option} takes a JSON object: {error}.") from error


COMMANDS = [app]
