"""`workspace`."""

from typing import Annotated

from typer import Argument, Exit, Option, Typer

from horncell.cli.options import Account, AsJson, Data, HomeOption, Mcp, Rules, Store, json_object, sources_of
from horncell.cli.reach import Json, reaching
from horncell.cli.terminal import print_json, print_table
from horncell.home import Home

app = Typer(name="workspace", help="Auction tasks among agents.", no_args_is_help=True)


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
    stated = json_object("--persona", persona) | {"mission": mission, "budget": budget}
    with reaching(Home(home), account=account, store=store) as send:
        args = {"workspace": workspace, "agent": agent, "resident": not external, "persona": stated}
        joined = send("workspace.join", args | {"new_token": external}).checked()
    if external:
        print(joined["token"])
    else:
        print_table([joined], ("agent", "resident", "credits"))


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
    args = json_object("--terms", terms) | {"workspace": workspace, "goal": goal, "wait": wait}
    with reaching(Home(home), sources_of(mcp, data, rules), account, store) as send:
        task_id = send("workspace.submit", args).checked()["task_id"]
        task = send("workspace.task", {"workspace": workspace, "task_id": task_id, "explain": True}).checked()
    print_json(task) if as_json else _task(task)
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
        print_json(shown)
    elif task:
        _task(shown)
    elif workspace:
        print_table(shown["agents"], ("agent", "resident", "presence", "load", "credits", "held", "spent"))
        print_table(shown["newest"], ("task_id", "status", "winner", "spent", "goal"))
    else:
        print_table(shown["workspaces"], ("workspace", "strategy", "members", "tasks"))


def _task(task: Json) -> None:
    print_table([task], ("task_id", "status", "winner", "spent"))
    if auction := task["auction"]:
        print_table(auction["bids"])
        print_table(auction["excluded"], ("agent", "reason", "detail"))
    if outcome := task.get("error") or task["result"]:
        print_json(
            {key: outcome[key] for key in outcome if key != "_dg"} if isinstance(outcome, dict) else outcome
        )


COMMANDS = [app]
