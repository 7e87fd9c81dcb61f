"""`play`."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Option

from horncell.catalog.sources import Sources
from horncell.cli.options import Account, AsJson, HomeOption, Store
from horncell.cli.reach import Json, Watch, reaching
from horncell.cli.terminal import print_json, print_lines
from horncell.errors import HorncellError
from horncell.home import Home


def play(
    games: Annotated[Path, Option(help="The folder of ARC-AGI-3 games. They are Python, and are run.")],
    game: Annotated[str, Option(help="The id of the game to play.")],
    actions: Annotated[int, Option(help="The budget of actions, for all agents together.")] = 2_000,
    seed: int = 0,
    sleep: Annotated[bool, Option(help="Use the learned skills, and learn more afterwards.")] = True,
    model: Annotated[bool, Option(help="Let a model play each role that has one configured.")] = True,
    as_json: AsJson = False,
    home: HomeOption = None,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Play one ARC-AGI-3 game offline, and leave a replay."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    place, console = Home(home), Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    args = {"game": game, "actions": actions, "seed": seed, "sleep": sleep, "model": model}
    with (
        reaching(place, _sources(place, games), account, store) as send,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar,
    ):
        task = bar.add_task("Level 1", total=actions)

        def show(reply: Json) -> None:
            for each in reply.get("plays", ()):
                if (each["game"], each["budget"]) == (game, actions):
                    bar.update(task, completed=each["actions"], description=f"Level {each['levels'] + 1}")

        watch = Watch("wake.progress", show) if console.is_terminal else None
        try:
            report = send("wake.play", args, watch).checked()
        except KeyboardInterrupt:
            send("wake.stop", {"game": game})  # A server would play on.
            raise
    print_json(report) if as_json else print_lines(_told(report))
    if report["status"] == "stopped":
        raise HorncellError("unavailable", f"The play stopped early. {report['reason']}")


def _sources(home: Home, games: Path) -> Sources:
    from horncell.arc.toolkit import upstream_entry

    config = msgspec.json.encode({"mcpServers": {"arc": upstream_entry(games)}})
    path = home.path / f"arc-{hashlib.sha256(config).hexdigest()[:10]}.json"
    if not path.exists():
        path.write_bytes(config)
    return Sources(mcp=(str(path),), folder=str(home.path))


def _told(report: Json) -> Iterator[str]:
    rhae = "no RHAE" if report["rhae"] is None else f"RHAE {report['rhae']:.2f}%"
    yield (
        f"{report['game']}: {report['levels']} of {report['total_levels']} levels in {report['actions']:,} "
        f"actions; {rhae}; {report['model_calls']} model calls."
    )
    for level, ours in enumerate(report["level_actions"]):
        people = "".join(f" (people: {count})" for count in report["human_actions"][level : level + 1])
        yield f"  Level {level + 1}: {ours:,} actions{people}"
    yield from (f"Recalled: {summary}" for summary in report["skills"])
    yield from (f"Learned: {summary}" for summary in report.get("sleep", {}).get("learned", ()))
    yield from report["_dg"].get("degraded", ())
    yield f"Replay: {Path(report['replay']).as_uri()}"


COMMANDS = [play]
