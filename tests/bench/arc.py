"""ARC-AGI-3 with no model, every action through the gateway: `arc FOLDER [--games IDS] [--seeds N] [--once]`.

Each game and seed has an account of its own. Its first play has an empty library, which is sleep off. Its
second play, with another seed, has what sleep learned from the first.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import mean

from harness import Server
from horncell.arc.toolkit import upstream_entry

SIX = ["ls20", "ft09", "vc33", "lp85", "sp80", "tu93"]
TARGET, GRAPH_EXPLORER = 12, 7.7  # Levels on those six, in 2,000 actions each.


def played(client, game, seed, actions):
    reply = client.call("wake.play", game=game, seed=seed, actions=actions, model=False, timeout=1)
    while "run_id" not in (reply := reply.get("result", reply)):
        assert "error" not in reply, reply
        reply = client.call("tasks.wait", task_ref=reply["task_ref"])
    return reply


def cell(plays):
    levels = "/".join(str(play["levels"]) for play in plays)
    return f"{levels:>8} {mean(play['rhae'] for play in plays):7.3f}%"


def totals(title, rows):
    """`rows` has for each game its passes, and for each pass a play for each seed."""
    for name, passes in zip(("sleep off", "sleep on"), zip(*rows, strict=True), strict=False):
        levels = sum(mean(play["levels"] for play in plays) for plays in passes)
        rhae = mean(play["rhae"] for plays in passes for play in plays)
        print(f"{title}, {name}: {levels:.1f} levels, RHAE {rhae:.3f}%")


def main(options):
    with (
        tempfile.TemporaryDirectory() as home,
        Server(home, upstreams={"arc": upstream_entry(options.folder)}) as server,
    ):
        games = options.games or [each.partition("-")[0] for each in server.call("arc.games")["games"]]
        print("game   sleep off: levels, RHAE; sleep on; ms an action")
        rows = {}
        for game in games:
            began, clients = (
                time.perf_counter(),
                [server.account(f"{game}-{n}") for n in range(options.seeds)],
            )
            rows[game] = [
                [played(client, game, seed + later, options.actions) for seed, client in enumerate(clients)]
                for later in ([0] if options.once else [0, options.seeds])
            ]
            plays = [play for each in rows[game] for play in each]
            pace = 1000 * (time.perf_counter() - began) / sum(play["actions"] for play in plays)
            print(
                game,
                *map(cell, rows[game]),
                f"{pace:5.1f}",
                *(play.get("reason", "") for play in plays),
                flush=True,
            )
    totals(f"{len(rows)} games", rows.values())
    if rows.keys() >= set(SIX):
        totals(
            f"The six (target {TARGET}; a graph explorer clears {GRAPH_EXPLORER})",
            [rows[game] for game in SIX],
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--games", type=lambda text: SIX if text == "six" else text.split(","))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--actions", type=int, default=2000)
    parser.add_argument("--once", action="store_true", help="Leave out the play after sleep.")
    main(parser.parse_args())
