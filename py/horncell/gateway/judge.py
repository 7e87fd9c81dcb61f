"""Asks the kernel for its verdict, loading whatever inputs policy turns out to need."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from horncell.accounting.accounts import Accounts
from horncell.accounting.ledger import Ledger
from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes, caller_facts
from horncell.cells.owners import policy_facts
from horncell.errors import HorncellError
from horncell.numerics.packed import Packed
from horncell.tasks.approvals import Approvals

SHORT_ARGUMENT = 2048  # Bytes. A longer one crosses into Prolog only if a rule reads it.
LONGEST_WORD = 32
MOST_INPUTS = 32


async def _argument(ctx: Context, args: Json, name: str) -> Any:
    return value.numbers() if isinstance(value := args[name], Packed) else value


async def _now(ctx: Context, args: Json) -> float:
    return time.time()


async def _balance(ctx: Context, args: Json) -> int | str:
    return ctx.system[Accounts].budget_of(ctx.caller.account)


INPUTS: dict[str, Callable[..., Awaitable[Any]]] = {
    "argument": _argument,
    "balance": _balance,
    "now": _now,
    "fact": policy_facts,
    "grants": lambda ctx, args: ctx.system[Approvals].grants_of(ctx.caller),
    "history": lambda ctx, args, seconds: ctx.system[Ledger].history(ctx.caller.account, seconds),
}


async def judge(question: str, ctx: Context, args: Json, facts: Json) -> Json:
    """The answer of `chain:question/3` on a call, which is not to be edited. `facts` say more of the call.

    At first the kernel gets only the arguments' names, so that its answer may serve other calls too.
    So may its answer on one argument that is a single word.
    """
    mesh = ctx.system[Meshes].of(ctx.caller)
    verdict: Json = mesh.ask("chain", question, ctx.tool, _call(ctx, facts, {}, [*args]))
    if verdict["verdict"] == "need" and verdict["key"][0] == "argument":
        word = args.get(name := verdict["key"][1])
        if isinstance(word, str) and len(word) <= LONGEST_WORD and word.isidentifier():
            call = _call(ctx, facts, {name: word}, [other for other in args if other != name])
            verdict = mesh.ask("chain", question, ctx.tool, call)
    return await _informed(question, ctx, args, facts) if verdict["verdict"] == "need" else verdict


async def _informed(question: str, ctx: Context, args: Json, facts: Json) -> Json:
    withheld = [name for name, value in args.items() if _long(value)]
    call = _call(ctx, facts, {name: value for name, value in args.items() if name not in withheld}, withheld)
    verdict: Json = prolog.ask("chain", question, ctx.tool, call)
    while verdict["verdict"] == "need":
        kind, *parameters = key = verdict["key"]
        if kind not in INPUTS or len(call["inputs"]) > MOST_INPUTS:
            message = f"Policy could not load its input {kind}, so the call is refused. (Rule policy_error.)"
            raise HorncellError("policy_denied", message, rule="policy_error")
        call["inputs"].append((key, await INPUTS[kind](ctx, args, *parameters)))
        verdict = await asyncio.to_thread(prolog.ask, "chain", question, ctx.tool, call)
    return verdict


def _call(ctx: Context, facts: Json, shown: Json, withheld: list[str]) -> Json:
    return caller_facts(ctx.caller) | facts | {"inputs": [(["arguments"], shown)], "withheld": withheld}


def _long(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) > SHORT_ARGUMENT
    if isinstance(value, list | dict):
        return len(value) > 64 or len(msgspec.json.encode(value)) > SHORT_ARGUMENT
    return isinstance(value, Packed)
