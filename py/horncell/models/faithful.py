"""Whether what a model wrote keeps to the words that it was given, as `pl/models/saying.pl` judges."""

import asyncio
from collections.abc import Iterable
from typing import Any

from horncell.bridge import prolog
from horncell.errors import invalid


async def _ask(predicate: str, *inputs: Any) -> Any:
    prolog.load("pl/models/saying.pl")
    return await asyncio.to_thread(prolog.ask, "saying", predicate, *inputs)


async def unsaid(said: str, values: Iterable[Any]) -> list[str]:
    """The values that share no word with what was said, or have a number that was not."""
    return list(map(str, await _ask("unsaid", said, list(values))))


async def check(said: str, written: str, names: Iterable[str] = ()) -> None:
    """Raise what to tell the model, if the Prolog that it has `written` is about something else."""
    if fault := await _ask("mistranslation", said, written, list(names)):
        raise invalid(fault)
