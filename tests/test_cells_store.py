"""Two processes' views of one store."""

import asyncio
import random

import pytest

from horncell.cells import store
from horncell.cells.ops import AddClauses, AddRows, Forget, Query
from horncell.cells.service import Cells
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.store.database import Database
from horncell.system import System


@pytest.fixture
async def replicas(tmp_path):
    home = Home(tmp_path)
    systems = [System(home, Database.at(home, None), None, serving=False) for _ in range(2)]
    yield [system[Cells] for system in systems]
    for system in systems:
        await system.close()


async def numbers(cells):
    return [result["X"] for result in (await cells.query("ann", "c", Query("n(X)", limit=10_000))).results]


async def test_each_view_follows_a_list(replicas, monkeypatch):
    monkeypatch.setattr(store, "REMOVALS_KEPT", 3)
    monkeypatch.setattr(store, "CHUNK_CHARACTERS", 30)
    rng, expected = random.Random(7), []
    await replicas[0].write("ann", "c", [AddClauses(":- dynamic n/1.")])
    for _ in range(150):
        ops = []
        for _ in range(rng.randint(1, 3)):
            tag, values = rng.choice("xyz"), rng.choices(range(9), k=rng.randint(1, 6))
            match rng.randrange(5):
                case 0:
                    ops.append(Forget(tags=[tag]))
                    expected = [clause for clause in expected if clause[0] != tag]
                case 1:
                    ops.append(Forget(pattern=f"n({values[0]})"))
                    expected = [clause for clause in expected if clause[1:] != ("fact", values[0])]
                case 2:
                    ops.append(AddClauses(f"n(X) :- X = {values[0]}.", tag))
                    expected.append((tag, "rule", values[0]))
                case _:
                    ops.append(AddRows([["n", value] for value in values], tag))
                    expected += [(tag, "fact", value) for value in values]
        await rng.choices(replicas, [4, 1])[0].write("ann", "c", ops)
        assert await numbers(rng.choices(replicas, [4, 1])[0]) == [clause[2] for clause in expected]
    head = (await replicas[1].namespaces("ann"))["c"]
    assert head.facts + head.rules == len(expected)


async def test_racing_writers_cannot_break_a_constraint(replicas):
    rule = ":- dynamic n/1. flux(full) :- aggregate_all(count, n(_), C), C > 10."
    await replicas[0].write("ann", "c", [AddClauses(rule)])
    writes = [replicas[n % 2].write("ann", "c", [AddRows([["n", n]])]) for n in range(30)]
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    refused = [outcome.code for outcome in outcomes if isinstance(outcome, HorncellError)]
    assert refused == ["constraint_violated"] * 20
    assert await numbers(replicas[0]) == await numbers(replicas[1])


async def test_a_cancelled_write_leaves_the_view_as_the_store(replicas):
    await replicas[0].write("ann", "c", [AddClauses(":- dynamic n/1.")])
    for n in range(40):
        write = asyncio.create_task(replicas[0].write("ann", "c", [AddRows([["n", n]])]))
        await asyncio.sleep(n / 10_000)
        write.cancel()
        await asyncio.gather(write, return_exceptions=True)
    await replicas[0].write("ann", "c", [AddRows([["n", "last"]])])
    assert await numbers(replicas[0]) == await numbers(replicas[1])


async def test_lenient_text_and_contents(replicas):
    text = (
        ":- module(m, []).\n:- dynamic hook/1, about/1.\nabout(m).\n0.3::wet(X) :- hook(X).\nsize(_{a: 1})."
    )
    await replicas[0].write("ann", "c", [AddClauses(text, "pack", lenient=True, skip=["about/1"])])
    whole = await replicas[1].export("ann", "c", "pack")
    assert (whole.version, whole.count) == (1, 3)
    assert whole.text == "%% tag: pack\n:-dynamic hook/1.\n::(0.3, wet(X)):-hook(X).\nsize(_{a:1}).\n"
    assert await replicas[1].tags("ann", "c") == {"pack": 3}
    assert (await replicas[1].query("ann", "c", Query("prob_rule(wet(_), P)"))).results == []
