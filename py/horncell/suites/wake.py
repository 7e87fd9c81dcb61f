"""`wake.*`: playing ARC-AGI-3 games, which the upstream `arc` serves."""

import asyncio
import importlib
from typing import TYPE_CHECKING, Annotated

from horncell.call import Context, Json
from horncell.errors import exceeded
from horncell.system import Service, System
from horncell.tool import Args, doc, tool
from horncell.visibility import sees
from horncell.wake.settings import WakeSettings

if TYPE_CHECKING:
    from horncell.wake.play import Play

MOST_ACTIONS = 20_000


class Plays(Service):
    """The plays that run in this process."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.running: list[Play] = []


class Playing(Args):
    game: Annotated[str, doc("The game's id, as arc.games lists it.", min_length=1, max_length=100)]
    actions: Annotated[int, doc("The budget of all agents together.", ge=1, le=MOST_ACTIONS)] = 2_000
    seed: Annotated[int, doc("The same seed and skills give the same model-free play.", ge=0, le=2**31)] = 0
    sleep: Annotated[bool, doc("Use the learned skills, and learn more afterwards.")] = True
    model: Annotated[bool, doc("Let a model play each role that has one configured.")] = True


@tool("wake.play", effect="write")
async def play(ctx: Context, args: Playing) -> Json:
    """Have a team of agents play one ARC-AGI-3 game, and get its levels, score and replay."""
    module = await asyncio.to_thread(importlib.import_module, "horncell.wake.play")  # It needs SciPy.
    running, most = ctx.system[Plays].running, ctx.system.config[WakeSettings].plays
    if len(running) >= most:
        raise exceeded("plays", f"{most} games are being played. Wait for one, or raise plays under [wake].")
    this: Play = module.Play(ctx, args.game, args.actions, args.seed, sleeps=args.sleep, model=args.model)
    running.append(this)
    try:
        return await this.played()
    finally:
        running.remove(this)


@tool("wake.progress", effect="none")
async def progress(ctx: Context, args: Args) -> Json:
    """Say how many actions and levels each of your running ARC-AGI-3 plays has behind it."""
    return {"plays": [each.progress() for each in _own(ctx)]}


class Stop(Args):
    game: Annotated[str, doc("As it was given to wake.play.")]


@tool("wake.stop", effect="none")
async def stop(ctx: Context, args: Stop) -> Json:
    """Stop your running plays of one ARC-AGI-3 game. Each still leaves its score and replay."""
    plays = [each for each in _own(ctx) if each.game == args.game]
    for each in plays:
        each.stop()
    return {"stopped": len(plays)}


def _own(ctx: Context) -> list["Play"]:
    account, server = ctx.caller.account, ctx.caller.server
    running = ctx.system[Plays].running
    return [p for p in running if p.ctx.caller.account == account and sees(server, p.ctx.caller.server)]
