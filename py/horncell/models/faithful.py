"""Whether what a model wrote keeps to the words that it was given, as Prolog judges."""

import asyncio
from collections.abc import Iterable
from typing import Any

from horncell.bridge import prolog
from horncell.call import Json
from horncell.errors import invalid


async def unsaid(said: str, values: Iterable[Any]) -> list[str]:
    """The values that share no word with what was said, or have a number that was not."""
    return list(map(str, await _ask("models/saying", "saying", "unsaid", said, list(values))))


async def check(said: str, written: str, names: Iterable[str] = ()) -> None:
    """Raise what to tell the model, if the Prolog that it has `written` is about something else."""
    if fault := await _ask("models/saying", "saying", "mistranslation", said, written, list(names)):
        raise invalid(fault)


async def check_query(goal: str, form: Json, table: str, columns: list[Json]) -> None:
    """Likewise, if its form leaves out something of the goal, adds to it or contradicts it."""
    seen = [each | {"type": each["kind"], "all": bool(each["values"])} for each in columns]
    asked, tables = {"goal": goal, "earlier": [], "notes": []}, [{"called": table, "columns": seen}]
    if faults := await _ask("turns/faithful", "turn_faithful", "faults", asked, [form], tables):
        raise invalid(" ".join(faults))


async def _ask(source: str, module: str, predicate: str, *inputs: Any) -> Any:
    prolog.load(f"pl/{source}.pl")
    return await asyncio.to_thread(prolog.ask, module, predicate, *inputs)
