"""The two things that everything stands on: engines that wait for tools, and group commit."""

import asyncio
import sys

import pytest

from horncell.bridge import prolog
from horncell.bridge.engines import solve
from horncell.errors import HorncellError

FLOW = """
:- module(trial, []).
:- use_module(library(effects_under_trial)).
twice(N, Sum) :- call_tool(next, _{n: N}, A), call_tool(next, _{n: A}, B), Sum is A + B.
careless(Result) :- call_tool(broken, _{}, Result).
sneaky(eval(os:getpid())).
"""


@pytest.fixture(scope="module", autouse=True)
def flow(tmp_path_factory):
    path = tmp_path_factory.mktemp("prolog") / "trial.pl"
    path.write_text(
        FLOW.replace("library(effects_under_trial)", repr(str(prolog.SOURCES / "kernel/effects")))
    )
    prolog.start()
    prolog.tell("user", "use_module", str(path))


@pytest.mark.parametrize("key", ["Amount (£)", "Größe", "Ã©", "€", "é€", "é\0", "other\0", "true", 3])
def test_any_key_comes_back_as_it_went(key):
    data = {key: [{key: None}, {}, [1, {key: "é"}]], "other": True}
    assert prolog.ask("system", "=", data) == data


async def test_a_thousand_goals_wait_at_once():
    together = asyncio.Barrier(1000)

    async def answer(tool, args):
        await together.wait()
        return args["n"] + 1

    sums = await asyncio.gather(*(solve("trial", "twice", [n], answer) for n in range(1000)))
    assert sums == [2 * n + 3 for n in range(1000)]


async def test_a_tools_failure_comes_out_as_it_went_in():
    async def refuse(tool, args):
        raise HorncellError("policy_denied", "No.", rule="r")

    with pytest.raises(HorncellError) as caught:
        await solve("trial", "careless", [], refuse)
    assert caught.value.as_json() == {"code": "policy_denied", "message": "No.", "rule": "r"}


async def test_an_answer_is_never_run_as_python():
    with pytest.raises(RuntimeError, match="json_data"):
        await solve("trial", "sneaky", [], None)


@pytest.mark.parametrize("key", ["inner", "Größe", "価格"])
def test_an_answer_is_freed(key):
    before = sys.getallocatedblocks()
    for n in range(20_000):
        prolog.ask("system", "=", {"key": [{key: f"value {n}"}, (f"left {n}", [n])]})
    assert sys.getallocatedblocks() - before < 10_000
