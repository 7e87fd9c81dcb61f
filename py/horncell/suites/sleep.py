"""`sleep.*`: mining the recorded turns for skills."""

from typing import Annotated

import horncell.learning.bedtime  # noqa: F401  It declares a service.
from horncell.call import Context, Json
from horncell.learning import phases, routines
from horncell.learning.settings import SleepSettings
from horncell.tool import Args, doc, tool


class Run(Args):
    model: Annotated[bool, doc("Have a language model mine and judge. It needs none.")] | None = None


@tool("sleep.run", effect="write")
async def run(ctx: Context, args: Run) -> Json:
    """Learn skills from past agent turns, so that goals which keep coming up stop needing a model."""
    model = ctx.system.config[SleepSettings].model if args.model is None else args.model
    return await routines.sleep_on_turns(ctx, model=model)


class History(Args):
    limit: Annotated[int, doc("The most phases, newest first.", ge=1, le=1000)] = 20


@tool("sleep.history", effect="read")
async def history(ctx: Context, args: History) -> Json:
    """List past wake and sleep phases, with what each learned."""
    return {"phases": await phases.history(ctx.system.db, ctx.caller, args.limit)}
