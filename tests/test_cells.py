"""logic.*: facts, queries, tabling, constraints, batches and tools inside proofs."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cell_support import Cell

EDGES = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")]
REACH = ":- table reach/2.\nreach(X, Y) :- relation(X, _, Y).\nreach(X, Z) :- reach(X, Y), relation(Y, _, Z)."
WORDS = ["dynamic", "mod", "is", "table", "inf", "e", "a\\", "\\'", "x.\n", "end_of_file", ",", "|", "\x00"]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters(codec="utf-8", exclude_categories=["Nd"]))
    | st.sampled_from(["true", "null", "[]", "{}", "X", "f(x)", "a'). halt. %", "42", "-", "\U000d8000"])
    | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.text("a1_ ", max_size=2) | st.sampled_from(WORDS), inner, max_size=3)
    ),
)


@pytest.fixture
def cell(gateway):
    return Cell(gateway)


def relations(edges, name="to"):
    return [{"type": "relation", "subject": a, "relation": name, "object": b} for a, b in edges]


def certificate(client, reply):
    return json.loads(client.request("GET", f"/api/ctcs/{reply['_dg']['ctc']['id']}")[2])


def test_typed_facts(cell):
    facts = [
        {"type": "entity", "name": "acme", "attributes": {"vip": True, "tier": "gold"}},
        {"entity": "acme", "attribute": "tier", "value": "silver"},
        {"type": "metric", "entity": "acme", "metric": "revenue", "value": 12.5},
        {"type": "tag", "entity": "acme", "tag": "eu"},
        {"predicate": "name", "args": ["acme", "Acme Ltd"]},
    ]
    assert cell.call("assert", facts=facts)["count"] == 7
    assert cell.xs("attribute(acme, vip, true), attribute(acme, tier, X)") == ["gold", "silver"]
    assert cell.ask("tag(E, eu), name(E, X), \\+ relation(E, _, _)") == [{"E": "acme", "X": "Acme Ltd"}]
    patterns = [
        {"type": "tag", "entity": {"var": "E"}, "tag": "eu"},
        {"type": "metric", "entity": {"var": "E"}},
    ]
    assert cell.call("query", patterns=patterns)["results"] == [
        {"E": "acme", "metric": "revenue", "value": 12.5}
    ]
    table = cell.call("tabulate", entities=["acme"])["records"]
    assert table == [{"entity": "acme", "vip": True, "tier": ["gold", "silver"], "revenue": 12.5}]
    about = cell.call("reflect", entity="eu")
    assert about["summary"] == {"tag/2": 1} and about["facts"] == [facts[3] | {"handle": "cl_6"}]
    assert "metric, value" in cell.fail("assert", facts=[{"type": "metric", "entity": "x"}])["message"]
    assert cell.fail("remember", statement="Acme is large")["code"] == "model_required"


@settings(max_examples=60)
@given(value=VALUES)
def test_any_json_value_comes_back_as_it_went(gateway, value):
    cell, copy = Cell(gateway), Cell(gateway)
    cell.call("assert", facts=[{"type": "context", "key": "k", "value": value}])
    copy.call("import", prolog=cell.call("export")["prolog"])
    [found] = copy.xs("context(k, X), X == V", bindings={"V": value})
    assert json.dumps(found, sort_keys=True) == json.dumps(value, sort_keys=True)


def test_words_of_prolog_stay_data(cell):
    values = [[a, -1, {a: b, "z": -1}, [b], a] for a in WORDS for b in WORDS]
    names = [name for name in WORDS if name not in ("is", "end_of_file", ",", "|")]
    facts = [{"predicate": "w", "args": value} for value in values]
    facts += [{"predicate": name, "args": args} for name in names for args in ([], [-1], ["mod", "mod"])]
    cell.call("assert", facts=facts)
    copy = Cell(cell.client)
    copy.call("import", cache_ref=cell.call("export")["_dg"]["cache_ref"])
    for each in (cell, copy):
        held = each.call("reflect", limit=1000, head=False)["facts"]
        found = [{"predicate": fact["predicate"], "args": fact["args"]} for fact in held]
        assert len(found) == len(facts) and all(fact in found for fact in facts)
    for name in (":-", ".", ":", "[|]", "$x", "=>"):
        assert cell.fail("assert", facts=[{"predicate": name, "args": ["a", "b"]}])["code"] == "rule_refused"
    deep = json.loads("[" * 201 + "]" * 201)
    assert cell.fail("assert", facts=[{"predicate": "w", "args": [deep]}])["code"] == "limit_exceeded"


def test_a_repeated_write_is_kept_and_pointed_out(cell):
    table = {"payload": [{"n": 5}] * 400, "predicate": "sale"}
    total = "aggregate_all(sum(_N), sale(_N), X)"
    assert "repeated" not in cell.call("assert", **table)
    again = cell.call("assert", **table)
    assert again["repeated"] == [again["handle"]] and cell.xs(total) == [4000]
    cell.call("forget", handles=again["repeated"])
    assert "repeated" not in cell.call("assert", **table, replace=True) and cell.xs(total) == [2000]
    assert ["repeated" in cell.add("big(N) :- sale(N).") for _ in range(2)] == [False, True]


def test_common_slips_get_a_hint(cell):
    cell.call("assert", facts=[{"predicate": "customer", "args": ["Acme"]}])
    assert "'Acme'" in cell.call("query", prolog='customer("Acme")')["hint"]
    for goal in ("customers(X)", "customer(X, Y)"):
        assert "Did you mean customer/1?" in cell.refused(goal)["message"]


def test_accounts_do_not_share_cells(gateway, cell):
    cell.add("secret(1).")
    other = gateway.account("stranger")
    assert Cell(other, cell.namespace).refused("secret(X)")["code"] == "unknown_predicate"
    assert other.call("logic.worlds")["namespaces"] == []
    cursor = cell.call("query", prolog="member(X, [1, 2])", limit=1, keep=True)["cursor"]
    assert other.fail("logic.query", cursor=cursor)["code"] == "not_found"
    assert Cell(gateway, "_ours").fail("assert", prolog="a.")["code"] == "forbidden"


def test_truncation_is_declared_exactly(gateway, cell):
    cell.add("n(1). n(2). n(3).")
    assert cell.call("query", prolog="n(X) ; fail", limit=3)["truncated"] is False
    cut = cell.call("query", prolog="between(1, inf, X)", limit=2)
    assert (cut["total"], cut["truncated"], cut["partial"]) == (2, True, True)
    assert gateway.call("frame.sort", cache_ref=cut["_dg"]["cache_ref"], by=["X"])["partial"]
    assert cell.call("query", prolog="X = 1 ; repeat, fail", limit=1, time_limit=60)["truncated"]


def test_rows_load_as_facts_and_answers_are_a_ref(gateway, cell):
    rows = [{"id": n, "amount": n % 3, "note": None} for n in range(5000)]
    assert cell.call("assert", payload=rows, predicate="sale", columns=["amount", "id"])["count"] == 5000
    large = cell.call("query", prolog="sale(Amount, Id)", limit=10_000)
    assert large["total"] == 5000 and "results" not in large
    total = gateway.call("data.aggregate", cache_ref=large["cache_ref"], field="Amount", op="sum")["value"]
    assert [total] == cell.xs("aggregate_all(sum(_A), sale(_A, _), X)") == [4999]
    many = cell.ask("between(1, 10001, N), (N = 2 -> X = two ; X = N)", limit=20_000, head=False)
    assert many[:2] == [{"N": 1, "X": 1}, {"N": 2, "X": "two"}] and len(many) == 10_001
    cell.call("assert", payload=rows[:2], key="id")
    assert cell.ask("attribute(1, K, V)") == [{"K": "amount", "V": 1}]


def test_partial_rows_stay_marked(cell):
    cut = cell.call("query", prolog="between(1, 9, N)", limit=2)["_dg"]["cache_ref"]
    cell.call("assert", cache_ref=cut, predicate="n", tag="cut")
    cell.add("whole(1). count(X) :- aggregate_all(count, n(_), X).")
    copy = Cell(cell.client)
    copy.call("import", cache_ref=cell.call("export")["_dg"]["cache_ref"])
    for each in (cell, copy):
        assert each.call("query", prolog="count(X)")["partial"]
        assert "partial" not in each.call("query", prolog="whole(X)")
        each.call("forget", tag="cut")
        assert "partial" not in each.call("query", prolog="count(X)")


def test_forget(cell):
    handles = cell.call("remember", facts=[{"predicate": "n", "args": [n]} for n in (1, 2, 2, 3, 4)])[
        "handles"
    ]
    rule = cell.add("n(X) :- between(8, 9, X).")["handle"]
    assert cell.call("forget", handles=handles[1:2])["retracted"] == 1
    assert cell.call("forget", pattern="n(3)")["handles"] == handles[3:4]
    assert cell.xs("n(X)") == [1, 2, 4, 8, 9]
    cell.call("forget", handles=[rule])
    cell.call("assert", prolog="n(5).", replace=True)
    assert cell.xs("n(X)") == [5]
    cell.call("forget", pattern={"predicate": "n", "args": [{"var": "_"}]})
    assert cell.xs("n(X)") == []
    cell.call("forget", predicate="n/1")
    assert cell.refused("n(X)")["code"] == "unknown_predicate"
    assert cell.fail("forget")["code"] == "invalid_arguments"


def test_forgetting_within_one_batch(cell):
    cell.add("n(1). n(1). n(1). n(2).", tag="t")
    ops = [
        {"op": "forget", "pattern": "n(1)", "limit": 2},
        {"op": "assert", "facts": [{"predicate": "n", "args": [3]}], "tag": "t"},
        {"op": "query", "prolog": "findall(_N, n(_N), X)"},
        {"op": "forget", "tag": "t", "handles": ["cl_1-4", "cl_3"]},
        {"op": "assert", "prolog": "n(4)."},
        {"op": "forget", "all": True, "tag": "default"},
        {"op": "assert", "prolog": "n(5)."},
    ]
    first, _, found, tagged, _, rest, _ = cell.call("batch", ops=ops)["results"]
    assert (first["retracted"], found["results"], tagged["retracted"]) == (2, [{"X": [1, 2, 3]}], 3)
    assert "cl_7" in rest["handles"] and cell.xs("n(X)") == [5] and cell.call("export")["count"] == 1
    assert cell.fail("forget", tag="default", limit=1)["code"] == "invalid_arguments"


def test_tables_end_on_cycles_and_follow_the_facts(cell):
    cell.call("assert", facts=relations(EDGES))
    cell.add(REACH)
    assert sorted(cell.xs("reach(a, X)")) == sorted(cell.xs("reachable(a, X)")) == list("abcd")
    assert cell.xs("path(a, d, X)") == [list("abcd")]
    cell.call("forget", pattern="relation(b, _, _)")
    assert cell.xs("reach(a, X)") == cell.xs("reachable(a, to, X)") == ["b"]


@settings(max_examples=25)
@given(edges=st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=12))
def test_walks_agree_with_tabling(gateway, edges):
    cell = Cell(gateway)
    cell.call("assert", facts=relations(edges), prolog=REACH)
    goals = ["reach(A, B)", "reachable(A, B)", "between(0, 6, B), reachable(A, B)", "path(A, B, _)"]
    found = [sorted((r["A"], r["B"]) for r in cell.ask(goal)) for goal in goals]
    assert found == found[:1] * 4
    for nodes in cell.xs("between(0, 6, B), path(_, B, X)"):
        assert set(pairwise(nodes)) <= set(edges)


def test_only_what_is_declared_is_tabled(cell):
    cell.add("""
        part(bike, front). part(bike, back). part(front, wheel). part(back, wheel).
        needs(X, Y) :- part(X, Y).
        needs(X, Z) :- part(X, Y), needs(Y, Z).
        loop(X) :- loop(Y), X = Y.
    """)
    assert cell.xs("aggregate_all(count, needs(bike, wheel), X)") == [2]
    assert ":- table" in cell.refused("loop(X)", time_limit=0.1)["message"]


def test_proof_trees(cell):
    cell.call("assert", facts=relations(EDGES))
    cell.add(f"{REACH}\nfar(X) :- reach(a, X), \\+ relation(X, _, _), !.")
    reply = cell.call("query", prolog="far(X)", proof=True)
    [[tree]] = reply["proofs"]
    reach, negation = tree["premises"]
    assert (tree["goal"], tree["by"], negation["by"]) == ("far(d)", "rule", "negation")
    assert [part["goal"] for part in reach["premises"]] == ["reach(a, c)", "relation(c, to, d)"]


def test_a_certificate_names_the_rules_that_were_used(gateway, cell):
    rules = {
        "failed": "ok(X) :- n(X), X > 9.",
        "used": "ok(X) :- findall(Y, inner(Y), X).",
        "inner": "n(1). inner(Y) :- n(Y).",
        "unused": "other(X) :- n(X).",
    }
    minted = {name: cell.add(text)["_dg"]["ctc"]["id"] for name, text in rules.items()}
    proved = certificate(gateway, cell.call("query", prolog="ok(X)"))
    assert proved["parents"] == [minted["used"], minted["inner"]]
    assert proved["claims"]["validated"] and proved["claims"]["exercise_basis"] == "traced"


def test_constraints_refuse_a_write_whole(cell):
    cell.add("balance(ann, 5). flux(overdrawn, Who) :- balance(Who, B), B < 0.")
    ops = [{"op": "forget", "pattern": "balance(ann, _)"}, {"op": "assert", "prolog": "balance(ann, -1)"}]
    status, reply = cell.client.send("logic.batch", namespace=cell.namespace, ops=ops)
    assert (status, reply["error"]["code"]) == (400, "constraint_violated")
    assert reply["error"]["flux"] == reply["_dg"]["flux"] == [{"name": "overdrawn", "detail": "ann"}]
    assert cell.xs("balance(ann, X)") == [5]
    assert cell.fail("constrain", prolog="flux(rich) :- balance(_, 5).")["flux"] == [{"name": "rich"}]


def test_a_batch_sees_its_own_changes(cell):
    ops = [
        {"op": "assert_rule", "rule": REACH},
        {"op": "assert", "facts": relations(EDGES[:1]), "tag": "tick"},
        {"op": "query", "prolog": "reach(a, X)"},
        {"op": "assert", "facts": relations([("a", "z")]), "tag": "tick", "replace": True},
        {"op": "query", "prolog": "reach(a, X)"},
    ]
    results = cell.call("batch", ops=ops)["results"]
    assert (results[2]["results"], results[4]["results"]) == ([{"X": "b"}], [{"X": "z"}])
    cell.fail("batch", ops=[{"op": "forget", "all": True}, {"op": "query", "prolog": "missing"}])
    assert cell.xs("reach(a, X)") == ["z"]


def test_a_rule_calls_tools_as_its_caller(gateway):
    cell = Cell(gateway.account("payer", credits=1000))
    cell.add("second(List, X) :- call_tool('data.get', _{payload: List, path: [1]}, R), X = R.value.")
    reply = cell.call("query", prolog="member(_L, [[a, b], [c, -1]]), second(_L, X)")
    assert reply["results"] == [{"X": "b"}, {"X": -1}]
    assert reply["_dg"]["credits"]["nested"] == 2
    assert [call["tool"] for call in certificate(cell.client, reply)["claims"]["calls"]] == ["data.get"] * 2
    assert cell.xs("catch(call_tool('operator.token', [], _), tool_error(_E), X = _E.code)") == [
        "policy_denied"
    ]
    assert cell.refused("call_tool('no.such', [], _)")["cause"]["code"] == "unknown_tool"


def test_a_proof_can_write_its_own_cell_and_calls_no_tool_beyond_the_limit(cell):
    cell.add(""":- table known/1. :- dynamic n/1. known(X) :- n(X).
        note(NS, X) :-
            call_tool('logic.assert', _{namespace: NS, facts: [_{predicate: n, args: [X]}]}, _).""")
    goal = "member(N, [1, 2, 3]), \\+ known(9), note(NS, N), aggregate_all(count, known(_), X)"
    assert cell.xs(goal, bindings={"NS": cell.namespace}, limit=2) == [1, 2]
    assert cell.xs("n(X)") == [1, 2]


def test_where_tools_cannot_be_called(cell):
    call = "call_tool('logic.worlds', [], _)"
    cell.add(f""":- table t/0. t :- {call}.
        again(NS) :-
            call_tool('logic.query', _{{namespace: NS, prolog: 'again(N)', bindings: _{{'N': NS}}}}, _).""")
    assert "under tabling" in cell.refused("catch(t, _, true)")["reason"]
    assert cell.fail("batch", ops=[{"op": "query", "prolog": call}])["code"] == "rule_refused"
    assert cell.fail("constrain", prolog=f"flux(x) :- {call}.")["code"] == "rule_refused"
    assert "nest" in cell.refused("again(N)", bindings={"N": cell.namespace})["message"]


def test_a_cursor_goes_on_without_repeating_calls(gateway, cell):
    goal = "member(X, ['A', f(Y)]), call_tool('logic.worlds', [], _)"
    first = cell.call("query", prolog=goal, limit=1, keep=True, as_text=True)
    second = gateway.call("logic.query", cursor=first["cursor"])
    assert (first["results"], second["results"]) == ([{"X": "'A'", "Y": "Y"}], [{"X": "f(Y)", "Y": "Y"}])
    assert "cursor" not in second and len(certificate(gateway, second)["claims"]["calls"]) == 1
    assert gateway.fail("logic.query", cursor=first["cursor"])["code"] == "not_found"


def test_a_string_that_can_match_no_text_from_json_is_pointed_out(cell):
    cell.call("assert", facts=[{"predicate": "invoice", "args": ["Sales", 5]}])
    assert "write 'Sales'" in cell.call("import", prolog='limit("Sales", 4).')["hint"]
    assert "hint" in cell.add('own(A) :- invoice(D, A), D == "Sales".')
    for goal in ('aggregate_all(sum(A), invoice("Sales", A), S)', 'invoice(D, _), member(D, ["Sales"])'):
        assert "write 'Sales'" in cell.call("query", prolog=goal)["hint"]
    assert "hint" not in cell.add('word --> "a", "b". parts(T, P) :- split_string(T, ",", " ", P).')
    assert "hint" not in cell.call("query", prolog='format(atom(X), "~w", ["a"]), \\+ invoice("null", _)')


def test_a_reflected_rule_has_letters_for_its_variables(cell):
    cell.add("plenty(Item) :- stock(Item, Count, _), Count > 50.")
    assert cell.call("reflect")["rules"][0]["prolog"] == "plenty(A):-stock(A, B, _), B>50."
