"""The cell host: what survives it, what cannot hurt it, and who is served meanwhile."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from cell_support import Cell, host_of
from harness import Server, eventually
from mux.test_faults import alive

HELPERS = """
    deep(0, a) :- !.
    deep(N, f(T)) :- M is N - 1, deep(M, T).
    nest(0, []) :- !.
    nest(N, [T]) :- M is N - 1, nest(M, T).
    shared(0, 1) :- !.
    shared(N, T + T) :- M is N - 1, shared(M, T).
    double(0, A, A) :- !.
    double(N, A, B) :- atom_concat(A, A, C), M is N - 1, double(M, C, B).
    grow(N) :- M is N + 1, grow(M), true.
    stubborn :- catch((repeat, fail), _, stubborn).
    :- table count/1.
    count(0).
    count([N]) :- count(N).
"""
RUNAWAYS = [
    "repeat, fail",
    "stubborn",
    "catch(throw(x), _, (repeat, fail))",
    "grow(0)",
    "catch(grow(0), _, true)",
    "length(L, 10000000000)",
    "X is 7 ** (10 ** 9)",
    "count(_), fail",
    "shared(40, _T), X is _T",
    "shared(40, _T), term_to_atom(_T, X)",
    "shared(40, X)",
    "shared(40, _T), throw(_T) ; true",
    "shared(40, _T), call_tool('data.get', _{payload: _T}, _)",
    'format(atom(X), "~t~1000000000|", [])',
    "double(32, ab, _X), atom_length(_X, N)",
    "double(20, ab, _A), between(1, inf, _N), atom_concat(_A, _N, _), fail",
    "double(20, ab, _A), length(_L, 100000), maplist(=(_A), _L), atomic_list_concat(_L, _)",
    "format_time(atom(X), '%999999999f', 0)",
    "deep(300000, X)",
    "deep(300000, _T), term_to_atom(_T, X)",
    "nest(100000, X)",
    "double(15, '[', _A), double(15, ']', _B), atom_concat(_A, _B, _C), term_to_atom(X, _C)",
    "double(21, '7', _A), atom_number(_A, _)",
    "_N is 7 ** 3000, repeat, _ is powm(_N + 2, _N + 4, _N), fail",
    "X = f(X)",
    "X = [a|X]",
    "_G = (true, _G), call(_G)",
    "findall(_N, between(1, inf, _N), _)",
]
ESCAPES = [
    "shell('touch {}')",
    "open('{}', write, _)",
    "_G =.. [shell, 'touch {}'], call(_G)",
    "atom_concat(she, ll, _N), call(_N, 'touch {}')",
    "term_to_atom(_G, 'shell(\"touch {}\")'), catch(_G, _, true)",
    "maplist(shell, ['touch {}'])",
    "maplist([_C]>>shell(_C), ['touch {}'])",
    "_G = shell('touch {}'), setof(_, _^_G, _)",
    "_B = {{shell('touch {}')}}, phrase(_B, _)",
    "format(atom(_), '~@', [shell('touch {}')])",
    "format(atom(_), '~W', [a, [portray_goal(shell('touch {}'))]])",
    "throw(error(format('~@', [shell('touch {}')]), _))",
    "term_to_atom(_, '{{|string(X)||{}|}}')",
    "cell_0:secret(X)",
    "_M = cell_0, clause(_M:secret(X), _)",
    "'cell secret'(X, _)",
    "retract(user:ledger(_, _))",
    "py_call(os:getpid(), X)",
    "['{}']",
    "setup_call_cleanup(true, true, (repeat, fail))",
    "sleep(100)",
    "assertion(shell('touch {}'))",
    "format_time(user_output, '%F', 0)",
    "writeln(x)",
    "set_prolog_stack(global, limit(1))",
    "halt",
    "abort",
    "throw('$aborted')",
    "abolish_all_tables",
    "set_prolog_flag(stack_limit, 10000000000)",
    "nb_setval(cell_tools, allowed)",
    "use_module(library(process))",
    "assertz(secret(1))",
    "print_message(error, x)",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as server:
        Cell(server.account("victim")).add("secret(42).")
        yield server


@pytest.fixture(scope="module")
def helped(server):
    cell = Cell(server)
    cell.add(HELPERS)
    return cell


@pytest.mark.parametrize("goal", RUNAWAYS)
def test_a_runaway_is_stopped_and_the_host_lives(server, helped, goal):
    host = host_of(server)
    assert helped.refused(goal, time_limit=0.2)["code"] in ("limit_exceeded", "proof_error")
    assert helped.xs("X = 1") == [1] and host_of(server) == host


@pytest.mark.parametrize("goal", ESCAPES)
def test_nothing_escapes(helped, tmp_path, goal):
    error = helped.refused(goal.format(tmp_path / "escaped"))
    assert error["code"] in ("rule_refused", "unknown_predicate", "proof_error")
    assert not list(tmp_path.iterdir())


def test_answers_are_only_data(helped):
    assert helped.xs("X = eval(os:getpid())") == ["eval(os:getpid())"]
    assert helped.xs("member(_E, [inf, nan, 1r3, 10 ** 30]), X is _E") == ["1.0Inf", "1.5NaN", "1r3", 10**30]
    assert helped.client.send("logic.query", prolog="atom_codes(X, [0xD800])")[0] in (200, 400)
    assert helped.fail("assert", prolog=f"a({'[' * 100_000}{']' * 100_000}).")["code"] == "limit_exceeded"


def awkward(rng, depth, goal=True):
    """The text of a goal, or of a term."""
    if not goal:
        leaves = [
            "X",
            "Y",
            "_",
            "a",
            "[]",
            "0",
            "-1",
            "1.0e308",
            '"s"',
            "'~w'",
            "p",
            "_{k: X}",
            "99999",
            "m:p",
        ]
        forms = ["[{}|{}]", "f({}, {})", "({} + {})", "[{}, {}]", "({} ** {})", "atom({})", "({}^{})"]
        if depth <= 0 or rng.random() < 0.5:
            return rng.choice(leaves)
        return rng.choice(forms).format(*(awkward(rng, depth - 1, rng.random() < 0.2) for _ in range(2)))
    terms = [awkward(rng, depth - 1, False) for _ in range(3)]
    if depth <= 0 or rng.random() < 0.35:
        simple = """p({0}) q({0},{1}) t({0},{1}) ! repeat X {0}={1} {0}=..{1} (X)is({0}) length({0},{1})
            throw({0}) call({0},{1}) functor({0},{1},{2}) atom_concat({0},{1},{2}) format({0},{1},{2})
            clause({0},{1}) term_to_atom({0},{1}) phrase({0},{1}) member({0},{1}) maplist({0},{1})
            reachable({0},{1}) path({0},{1},{2}) dif({0},{1}) get_dict({0},{1},{2}) call_tool({0},{1},{2})"""
        return rng.choice(simple.split()).replace("=", " = ").replace("= ..", "=.. ").format(*terms)
    forms = [
        "({0}, {1})",
        "({0} ; {1})",
        "({0} -> {1})",
        "(\\+ {0})",
        "catch({0}, {2}, {1})",
        "forall({0}, {1})",
    ]
    forms += ["findall({2}, {0}, Y)", "setof({2}, {0}, Y)", "limit(2, {0})", "call([X]>>({0}), {2})"]
    return rng.choice(forms).format(awkward(rng, depth - 1), awkward(rng, depth - 1), terms[0])


def test_awkward_programs(server):
    rng, host, proved = random.Random(4), host_of(server), 0
    for _ in range(30):
        cell = Cell(server)
        cell.add(":- table t/2. p(a). q(X, X). t(a, b). relation(a, r, a).")
        heads = ["p(X)", "q(X, Y)", "t(X, Y)"]
        calls = [("constrain", {"prolog": f"{head} :- {awkward(rng, 2)}."}) for head in heads]
        for goal in (*heads, awkward(rng, 3)):
            calls.append(("query", {"prolog": goal, "time_limit": 0.05, "proof": rng.random() < 0.3}))
        for name, args in calls:
            status, reply = server.send(f"logic.{name}", namespace=cell.namespace, **args)
            assert status < 500 and "did not understand" not in str(reply), (calls, args, reply)
            proved += name == "query" and status == 200
    assert proved > 30 and host_of(server) == host


def test_spinning_proofs_hold_up_neither_reads_nor_writes(server):
    cell = Cell(server)
    cell.add("n(0). spin :- repeat, n(1), !.")
    host = host_of(server)
    idle = host.cpu_times().user
    with ThreadPoolExecutor(6) as pool:
        spin = {"namespace": cell.namespace, "prolog": "spin", "time_limit": 3}
        spinners = [pool.submit(server.send, "logic.query", **spin) for _ in range(6)]
        eventually(lambda: host.cpu_times().user > idle + 0.1)
        cell.add("n(1).")
        assert cell.xs("n(X)") == [0, 1]
        spinning = [spinner for spinner in spinners if not spinner.done()]
    # One that began before the write never sees it.
    assert "time_limit" in [spinner.result()[1].get("error", {}).get("limit") for spinner in spinning]


def test_readers_never_see_half_a_batch(server):
    cell = Cell(server)
    cell.add("held(a, 9). held(b, 0).", tag="t")
    total = "held(a, _A), numlist(1, 3000, _), held(b, _B), X is _A + _B"

    def move(n):
        cell.call(
            "batch",
            ops=[{"op": "assert", "prolog": f"held(a, {n}). held(b, {9 - n}).", "tag": "t", "replace": True}],
        )
        return cell.xs(total) + cell.xs(f"call_tool('logic.worlds', [], _), {total}")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(move, range(80))) == [[9, 9]] * 80


def test_a_fact_replaced_before_a_proof_builds_its_index_still_counts(server):
    cell = Cell(server)
    cell.call("assert", payload=[{"a": n, "b": n} for n in range(100)], predicate="row")
    late = "forall(between(1, 8000000, _), true), aggregate_all(count, (between(0, 99, _B), row(_, _B)), X)"
    host, idle = host_of(server), host_of(server).cpu_times().user
    with ThreadPoolExecutor(1) as pool:
        counted = pool.submit(cell.xs, late, time_limit=30)
        eventually(lambda: counted.done() or host.cpu_times().user > idle + 0.03)
        cell.call(
            "batch", ops=[{"op": "forget", "pattern": "row(7, _)"}, {"op": "assert", "prolog": "row(7, 7)."}]
        )
    assert counted.result() == [100]


def test_a_fact_added_while_an_index_is_built_counts_once(server):
    cell, size = Cell(server), 30_000
    cell.call("assert", payload=[dict.fromkeys("abcdef", n) for n in range(size)], predicate="row")
    goals = [f"row({', '.join('N' if n == place else '_' for n in range(6))})" for place in range(6)]
    added = range(size, size + 6_000)
    with ThreadPoolExecutor(1) as pool:
        rows = [dict.fromkeys("abcdef", n) for n in added]
        parts = [rows[start : start + 200] for start in range(0, len(rows), 200)]
        writes = [pool.submit(cell.call, "assert", payload=part, predicate="row") for part in parts]
        for goal, write in zip(goals, writes[::4], strict=False):
            write.result()
            cell.ask(goal, bindings={"N": 7}, time_limit=60)
    for goal in goals:
        counted = f"aggregate_all(count, (between({added[0]}, {added[-1]}, N), {goal}), X)"
        assert cell.xs(counted, time_limit=60) == [len(added)]


def test_a_time_limit_may_fall_at_any_moment(server):
    cell = Cell(server)
    cell.add("n(X) :- numlist(1, 2000, L), last(L, X).")
    host = host_of(server)

    def race(n):
        query = {"prolog": "n(X)", "time_limit": (1 + n % 20) / 10_000}
        name, args = ("batch", {"ops": [{"op": "query", **query}]}) if n % 3 else ("query", query)
        reply = server.send(f"logic.{name}", namespace=cell.namespace, **args)[1]
        return reply["error"]["limit"] if "error" in reply else "time_limit"

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(race, range(300))) == {"time_limit"}
    assert cell.xs("n(X)") == [2000] and host_of(server) == host


def test_a_proof_that_no_signal_reaches_costs_a_restart_and_nothing_else(server):
    cell = Cell(server)
    cell.add("kept(1).")
    host = host_of(server)
    texts = {"Text": "a" * 1_500_000, "Separators": "b" * 1_500_000}
    slow = "get_time(_T), repeat, get_time(_N), _N > _T + 0.3, !, kept(X)"

    def restarted():
        assert cell.xs(slow) == [1]
        return host_of(server) != host

    stuck = cell.refused('split_string(Text, Separators, "", _)', bindings=texts, time_limit=1)
    assert stuck["limit"] == "time_limit" and eventually(restarted)


def test_nothing_is_lost_with_the_host_or_the_gateway(server):
    cell = Cell(server)
    cell.add("n(3). n(X) :- member(X, [7]). n(1).")
    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit(cell.add, f"m({n}).") for n in range(40)]
        writes[10].result()
        host_of(server).kill()
    assert all(write.result()["count"] == 1 for write in writes)
    cell.call("batch", ops=[{"op": "forget", "pattern": "n(3)"}, {"op": "assert", "prolog": "n(2). n(3)."}])
    order, host = cell.xs("m(X)"), host_of(server)
    server.restart(kill=True)
    assert host_of(server) is None
    eventually(lambda: not alive(host.pid))
    assert cell.xs("n(X)") == [7, 1, 2, 3]
    assert cell.xs("m(X)") == order and sorted(order) == list(range(40))


def test_the_memory_cap_and_idle_cells(tmp_path):
    with Server(tmp_path, settings="[cells]\nmemory_mb = 200\nidle_seconds = 0.3\nclauses = 3") as server:
        cell = Cell(server)
        cell.add("n(1).")
        assert cell.refused("numlist(1, 100000000, _)")["code"] in ("limit_exceeded", "unavailable")
        assert cell.fail("assert", prolog="n(2). n(3). n(4).")["limit"] == "cell_size"
        eventually(lambda: host_of(server) is None)
        assert Cell(server).refused("n(X)")["code"] == "unknown_predicate"
        assert cell.xs("n(X)") == [1]
