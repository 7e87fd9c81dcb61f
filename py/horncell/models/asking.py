"""Asking a model for something that the gateway then tries, and sending back what was wrong with it."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec

from horncell.call import Context, Json
from horncell.errors import HorncellError
from horncell.models.service import corrected

T = TypeVar("T")
REPAIRS = 2
LONGEST_FAULT = 600
# What other output could mend. A refusal by policy, a budget or a constraint is not worked around.
MENDABLE = frozenset({"invalid_arguments", "rule_refused", "unknown_predicate", "proof_error"})


class Brief(NamedTuple):
    task: str
    system: str
    examples: Sequence[tuple[str, Any]]  # Prompts, with the output wanted. Small models need them.
    max_tokens: int = 500


def compact(value: Any) -> str:
    return msgspec.json.encode(value).decode()


async def asked(
    ctx: Context, brief: Brief, prompt: str, schema: Json, use: Callable[[Any], Awaitable[T]]
) -> T:
    """`use(output)` for the first output of the model that it accepts."""
    messages = [
        {"role": role, "content": content}
        for shown, wanted in brief.examples
        for role, content in (("user", shown), ("assistant", compact(wanted)))
    ] + [{"role": "user", "content": prompt}]
    request = {"task": brief.task, "system": brief.system, "schema": schema, "max_tokens": brief.max_tokens}
    tried: list[Any] = []
    while True:
        output = (await ctx.result("inference.invoke", request | {"messages": messages}))["value"]
        try:
            return await use(output)
        except HorncellError as error:
            if error.code not in MENDABLE:
                error.details["output"] = output
                raise
            if output in tried or len(tried) == REPAIRS:
                message = f"The model tried {len(tried) + 1} times, and this is still wrong: {error.message}"
                raise HorncellError("model_output_invalid", message, output=output) from None
            tried.append(output)
            messages = messages + corrected(compact(output), error.message[:LONGEST_FAULT])
