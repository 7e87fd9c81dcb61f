"""ARC-AGI-3 games as an MCP server on standard input and output: `python -I upstream.py FOLDER`.

It runs under the toolkit's Python, so it imports nothing of horncell. Agents are in another process, where
neither the games' sources nor their live objects can be reached.
"""

import json
import logging
import os
import random
import secrets
import sys
import tempfile
from collections import OrderedDict
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]
REVISION = "2025-11-25"
MOST_SESSIONS = 64  # Then the one that was used longest ago ends.
SIDE, RESET, CLICK = 64, 0, 6
STATES = {"NOT_FINISHED": "playing", "GAME_OVER": "over", "WIN": "won"}
NETWORK = {"socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo", "socket.gethostbyname"}


def _tool(name: str, description: str, required: Json, optional: Json, *, reads: bool) -> Json:
    schema = {"type": "object", "properties": required | optional, "required": list(required)}
    hints = {"readOnlyHint": reads, "destructiveHint": False, "openWorldHint": False}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def _whole(most: int) -> Json:
    return {"type": "integer", "minimum": 0, "maximum": most}


TEXT = {"type": "string"}
TOOLS = [
    _tool("games", "List the ARC-AGI-3 games in the folder.", {}, {}, reads=True),
    _tool(
        "start",
        "Start an ARC-AGI-3 game, and get its session and first frame: 64 rows of the colours a to p.",
        {"game": TEXT},
        {"seed": _whole(2**31)},
        reads=False,
    ),
    _tool(
        "step",
        "Make one action in a game: 0 resets the level, 1 to 4 are directions, 5 interacts, "
        "6 clicks at x and y, 7 undoes.",
        {"session": TEXT, "action": _whole(7)},
        {"x": _whole(SIDE - 1), "y": _whole(SIDE - 1)},
        reads=False,
    ),
    _tool(
        "finish", "End a game's session, and get its levels and score.", {"session": TEXT}, {}, reads=False
    ),
]


class RefusedError(Exception):
    """A call that changed nothing."""


class Session:
    def __init__(self, arcade: Any, game: str, seed: int) -> None:
        self.seed, self.actions = seed, 0
        self.untouched = True  # No action since the level began or was reset.
        self.card = arcade.open_scorecard()
        self._reseed()
        self.game = arcade.make(game, seed=seed, scorecard_id=self.card)
        if self.game is None or self.game.observation_space is None:
            arcade.close_scorecard(self.card)
            raise RefusedError(f"The toolkit could not load {game}. Check its source and metadata.json.")

    def step(self, action: int, place: Json) -> Json:
        from arcengine import GameAction

        before = self.game.observation_space
        self._check(STATES[before.state.name], before.available_actions, action, place)
        self._reseed()
        if action == RESET:
            after = self.game.reset()
        else:
            after = self.game.step(GameAction.from_id(action), data=place if action == CLICK else None)
        if after is None:  # The toolkit has caught and logged an exception.
            raise RefusedError("The game failed inside this action.")
        cleared = after.levels_completed > before.levels_completed
        self.actions, self.untouched = self.actions + 1, cleared or action == RESET
        # The last frame is of the next level, if there is one.
        ended = after.frame[-1 if after.state.name == "WIN" else -2 :][0]
        return self.frame() | ({"cleared": _text(ended)} if cleared else {})

    def frame(self) -> Json:
        seen = self.game.observation_space
        return {
            "grid": _text(seen.frame[-1]),
            "state": STATES[seen.state.name],
            "levels": seen.levels_completed,
            "total_levels": seen.win_levels,
            "actions": seen.available_actions,
            "flicker": int((np.array(seen.frame) != seen.frame[-1]).any(axis=0).sum()),
        }

    def _check(self, state: str, available: list[int], action: int, place: Json) -> None:
        """The toolkit would charge for each of these, or lose the run."""
        if state == "won":
            raise RefusedError("The game is won.")
        if action == RESET:
            if self.untouched:
                raise RefusedError("The level is as it began. A reset now would restart the whole game.")
        elif state == "over":
            raise RefusedError("The game is over. Action 0 resets the level.")
        elif action not in available:
            raise RefusedError(f"This game's actions are {available}, and 0.")
        elif action == CLICK and len(place) < 2:
            raise RefusedError("A click needs x and y.")

    def _reseed(self) -> None:
        """Some games draw from the global generators, which all sessions share."""
        random.seed(self.seed + self.actions)
        np.random.seed(self.seed + self.actions)


class Games:
    """Its methods are the tools."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.arcade = folder, _offline_arcade(folder)
        self.sessions: OrderedDict[str, Session] = OrderedDict()

    def games(self) -> Json:
        return {"games": sorted(game.game_id for game in self.arcade.get_environments())}

    def start(self, game: str, seed: int = 0) -> Json:
        known = self.games()["games"]
        names = sorted({each.partition("-")[0] for each in known})
        if game not in known + names:
            found = (
                f"It has {', '.join(names[:100])}." if names else "A game is a folder with a metadata.json."
            )
            raise RefusedError(f"There is no game {game[:100]!r} in {self.folder}. {found}")
        name, session = f"game_{secrets.token_urlsafe(12)}", Session(self.arcade, game, seed)
        self.sessions[name] = session
        if len(self.sessions) > MOST_SESSIONS:
            self.finish(next(iter(self.sessions)))
        return {"session": name, **session.frame()}

    def step(self, session: str, action: int, **place: int) -> Json:
        return self._session(session).step(action, place)

    def finish(self, session: str) -> Json:
        card = self.arcade.close_scorecard(self._session(session).card)
        del self.sessions[session]
        run = card.environments[0].runs[-1]
        cleared = slice(run.levels_completed)
        return {
            "levels": run.levels_completed,
            "actions": run.actions,
            "rhae": round(run.score, 4),
            "level_actions": (run.level_actions or [])[cleared],
            "human_actions": (run.level_baseline_actions or [])[cleared],
        }

    def _session(self, name: str) -> Session:
        if name not in self.sessions:
            raise RefusedError(f"There is no such session. Only the {MOST_SESSIONS} latest are kept.")
        self.sessions.move_to_end(name)
        return self.sessions[name]


def _text(grid: Any) -> str:
    """Letters, which no redaction takes for a card number."""
    return "\n".join(row.tobytes().decode() for row in (np.asarray(grid) % 16 + ord("a")).astype(np.uint8))


def _no_network(event: str, _: object) -> None:
    if event in NETWORK:
        raise PermissionError("The ARC upstream is offline.")


def _offline_arcade(folder: Path) -> Any:
    sys.addaudithook(_no_network)
    # OPERATION_MODE=competition overrides the mode asked for. ONLY_RESET_LEVELS empties the scorecard.
    os.environ.update(OPERATION_MODE="offline", ONLY_RESET_LEVELS="false")
    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory() as empty, chdir(empty):  # Importing it loads `.env`.
        from arc_agi import Arcade, OperationMode
    return Arcade(
        operation_mode=OperationMode.OFFLINE, environments_dir=str(folder), logger=logging.getLogger("arc")
    )


def _checked(params: Json) -> Json:
    schema = next((tool["inputSchema"] for tool in TOOLS if tool["name"] == params.get("name")), None)
    if schema is None:
        raise RefusedError("There is no such tool.")
    given, declared = params.get("arguments") or {}, schema["properties"]
    if not set(schema["required"]) <= set(given) <= set(declared):
        raise RefusedError(f"It takes {list(declared)}, and needs {schema['required']}.")
    for name, value in given.items():
        if declared[name] is TEXT:
            if not isinstance(value, str):
                raise RefusedError(f"`{name}` is text.")
        elif type(value) is not int or not 0 <= value <= declared[name]["maximum"]:
            raise RefusedError(f"`{name}` is a whole number from 0 to {declared[name]['maximum']}.")
    return given


def _answer(games: Games, method: str, params: Json) -> Json:
    if method == "initialize":
        about = {"name": "horncell-arc", "version": "1"}
        return {"result": {"protocolVersion": REVISION, "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    try:
        arguments = _checked(params)
        text, failed = json.dumps(getattr(games, params["name"])(**arguments)), False
    except RefusedError as refusal:
        text, failed = str(refusal), True
    except Exception as error:  # A game is anybody's code, and one must not end the others' sessions.
        text, failed = f"The game failed: {error!r}", True
    return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}


def serve(folder: Path) -> None:
    wire, sys.stdout = sys.stdout, sys.stderr  # Games print.
    games = Games(folder)
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request and "method" in request:
            answer = _answer(games, request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), file=wire, flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]).resolve())
