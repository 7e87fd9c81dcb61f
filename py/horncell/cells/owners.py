"""Whose cell a namespace names, and what policy reads of the operator's."""

from functools import lru_cache
from typing import Literal

from horncell.bridge import prolog
from horncell.call import Caller, Context, Json
from horncell.cells.ops import Query
from horncell.errors import HorncellError
from horncell.system import log

OPERATOR = "(operator)"  # They are stored under this name, which no account can have.
LONGEST_NAMESPACE = 200
MOST_FACTS = 1_000  # Answers to one fact/3.
REFUSALS = {
    "out_of_reach": "A namespace that starts with `policy/` is the operator's, and out of reach of rules.",
    "read_only": "A namespace that starts with `_` is horncell's own, and can only be read.",
}
Use = Literal["read", "write"]


def access_of(caller: Caller, namespace: str, use: Use = "read") -> str:
    """`own`, `operators` or one of the `REFUSALS`."""
    return _access(caller.operator, caller.depth, use, namespace[:LONGEST_NAMESPACE])


@lru_cache(1024)
def _access(*question: object) -> str:
    return str(prolog.ask("namespaces", "cell_access", *question))


def owner_of(caller: Caller, namespace: str, use: Use = "read") -> str:
    """The account under which `namespace` is stored."""
    if (access := access_of(caller, namespace, use)) in REFUSALS:
        raise HorncellError("forbidden", REFUSALS[access])
    return OPERATOR if access == "operators" else caller.account


async def policy_facts(ctx: Context, args: Json, namespace: str, goal: str) -> list[str]:
    """Every value of `Fact` in `goal`, as text. Whatever might leave one out refuses the call."""
    from horncell.cells.service import Cells  # It imports this module.

    try:
        query = Query(goal, limit=MOST_FACTS, as_text=True)
        answers = await ctx.system[Cells].query(OPERATOR, namespace, query)
    except HorncellError as error:
        log.warning("Policy could not read %s: %s", namespace, error.message)
        raise _unread(namespace, f"reading it failed with {error.code}, which the log explains") from error
    if not answers.version:
        raise _unread(namespace, "it has never been written")
    if answers.truncated:
        raise _unread(namespace, f"one goal has more than {MOST_FACTS:,} answers")
    if answers.partial:
        raise _unread(namespace, "it was loaded from incomplete data")
    return [answer["Fact"] for answer in answers.results]


def _unread(namespace: str, why: str) -> HorncellError:
    message = f"Policy needs the namespace {namespace}, but {why}. So the call is refused."
    return HorncellError("policy_denied", f"{message} (Rule policy_error.)", rule="policy_error")
