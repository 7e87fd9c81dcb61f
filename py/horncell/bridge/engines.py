"""Runs a goal that calls tools. While a call is awaited its engine sleeps, and no thread is held."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from horncell.bridge import prolog
from horncell.errors import HorncellError

CallTool = Callable[[str, dict[str, Any]], Awaitable[Any]]  # Gives plain data, or raises `HorncellError`.
Brief = Callable[[str, Any], bool]  # Whether the step after this tool's answer takes under a millisecond.

_threads = ThreadPoolExecutor(2, "prolog")


async def solve(
    module: str, predicate: str, inputs: list[Any], call_tool: CallTool, brief: Brief | None = None
) -> Any:
    """The last argument of `module:predicate(inputs..., Value)`, whose `call_tool/3` we answer.

    A step runs on a thread, unless it is `brief`: the way there and back costs more than such a step.
    """
    engine = None

    def begin() -> Any:
        nonlocal engine
        engine = prolog.new_engine("effects", "start_engine", module, predicate, inputs)
        return prolog.ask("effects", "first_step", engine)

    stepping = _threads.submit(begin)
    try:
        step = await asyncio.wrap_future(stepping)
        while step["step"] == "call":
            try:
                answer = {"result": await call_tool(step["tool"], step["args"])}
            except HorncellError as error:
                answer = {"error": error.as_json()}
            if brief and brief(step["tool"], answer):
                step = prolog.ask("effects", "next_step", engine, answer)
            else:
                stepping = _threads.submit(prolog.ask, "effects", "next_step", engine, answer)
                step = await asyncio.wrap_future(stepping)
    finally:
        stepping.add_done_callback(lambda _: engine is None or prolog.tell("effects", "stop_engine", engine))
    if step["step"] == "done":
        return step["value"]
    if "error" in step:
        raise HorncellError(**step["error"])
    raise RuntimeError(f"{module}:{predicate}: {step.get('message', 'no solution')}")
