"""The frame and data tools, through the gateway."""

import numpy as np
import polars as pl
import pytest

from horncell.payloads.payload import Payload

DEALS = [
    {"id": 1, "Stage Name": "won", "amount": 0.1, "closed": "2024-01-31T23:30:00-05:00", "who": {"n": "a"}},
    {"id": 2, "Stage Name": "won", "amount": 0.2, "closed": "2024-01-15", "who": {"n": "b"}, "tags": ["x"]},
    {"id": 3, "Stage Name": "lost", "amount": None, "closed": "2024-04-01 09:00", "tags": ["xy"]},
]
MIXED = [{"id": 1, "x": 10}, {"id": 2, "x": "n/a"}, {"id": 3, "x": "9"}]


def cells(reply):
    return [list(record.values()) for record in reply["records"]]


def test_refs_chain_and_money_adds_up(gateway):
    ref = gateway.call("frame.filter", payload=DEALS, where="id < 3")["_dg"]["cache_ref"]
    reply = gateway.call(
        "frame.group", cache_ref=ref, by=["Stage Name"], agg=[{"field": "amount", "op": "sum"}]
    )
    assert reply["records"] == [{"Stage Name": "won", "sum_amount": 0.3}]
    assert "deterministic_receipt" in reply["_dg"]


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("month(closed)", [["2024-01", 1], ["2024-02", 1], ["2024-04", 1]]),
        (
            {"field": "closed", "bucket": "month", "timezone": "America/New_York"},
            [["2024-01", 2], ["2024-04", 1]],
        ),
        ("quarter(closed)", [["2024-Q1", 2], ["2024-Q2", 1]]),
        ("week(closed)", [["2024-01-15", 1], ["2024-01-29", 1], ["2024-04-01", 1]]),
        ("year(closed)", [[2024, 3]]),
        ("who.n", [["a", 1], ["b", 1], [None, 1]]),
        ("tags", [[["x"], 1], [["xy"], 1], [None, 1]]),
    ],
)
def test_group_keys(gateway, by, expected):
    assert cells(gateway.call("frame.group", payload=DEALS, by=[by])) == expected


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ([{"field": "amount", "op": ">", "value": "0.1"}], [2]),
        ([{"field": "amount", "op": "neq", "value": 0.1}], [2, 3]),
        ([{"field": "amount", "op": "is not null"}], [1, 2]),
        ([{"field": "id", "op": "between", "value": [2, 3]}], [2, 3]),
        ([{"field": "id", "op": "not_in", "value": ["1", 2]}], [3]),
        ([{"field": "closed", "op": "lte", "value": "2024-02-01"}], [1, 2]),
        ([{"field": "closed", "value": "2024-04-01"}], [3]),
        ([{"field": "closed", "op": "gte", "value": "2024-02"}], [3]),
        ([{"field": "closed", "op": "lte", "value": "2024-01"}], [1, 2]),
        ([{"field": "tags", "op": "contains", "value": "x"}], [2]),
        ([{"field": "Stage Name", "op": "ilike", "value": "W_%"}], [1, 2]),
        ([{"any": [{"field": "who.n", "value": "b"}, {"id": 3}]}], [2, 3]),
        ("`Stage Name` = 'won' AND NOT id in (1, 5)", [2]),
        ([], [1, 2, 3]),
    ],
)
def test_conditions(gateway, where, ids):
    assert [r["id"] for r in gateway.call("frame.filter", payload=DEALS, where=where)["records"]] == ids
    assert gateway.call("data.filter", payload=DEALS, where=where)["records"] == [DEALS[i - 1] for i in ids]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id * 9223372036854775807", [(2**63 - 1) * n for n in (1, 2, 3)]),
        ("3 / (id * 10 - 20)", [-0.3, None, 0.3]),
        ("-id // 2 + id ** 2 % 3", [0, 0, -2]),
        ("round(2.675, 2) + coalesce(amount, 0) * 0", [2.68] * 3),
        ("round(id * 15, -1)", [20, 30, 50]),
        ("'big' if amount > 0.1 else id", [1, "big", 3]),
        ("concat(upper(substr(`Stage Name`, 1, 1)), '-', id)", ["W-1", "W-2", "L-3"]),
        ("greatest(id, 2, amount)", [2, 2, 3]),
        ("floor(days_between('2024-01-15', closed))", [17, 0, 77]),
        ("split_part(replace(closed, '-', '/'), '/', 2)", ["01", "01", "04"]),
        ("add_days(day(closed), 30 - id * 15)", ["2024-02-16", "2024-01-15", "2024-03-17"]),
        ("add_days('2024-02-28', id)", ["2024-02-29", "2024-03-01", "2024-03-02"]),
        ("len(tags)", [None, 1, 1]),
    ],
)
def test_expressions(gateway, text, expected):
    reply = gateway.call("frame.select", payload=DEALS, add={"v": text}, columns=["v"])
    assert [row[0] for row in cells(reply)] == expected


@pytest.mark.parametrize(
    ("tool", "args", "words"),
    [
        ("data.aggregate", {"payload": MIXED, "op": "sum", "field": "x"}, "'x' has 'n/a' in row 2"),
        ("data.aggregate", {"payload": ["$900", "$1,200"], "op": "max"}, "formatted number"),
        ("data.aggregate", {"payload": [1e308, 1e308], "op": "sum"}, "too large"),
        ("data.sort", {"payload": ["$900", "$1,200"]}, "formatted number"),
        ("frame.filter", {"payload": MIXED, "where": "x > 5"}, "'n/a' in row 2"),
        ("frame.filter", {"where": {"closed": {"gte": "12/01/2024"}}}, "'12/01/2024' is not a date like"),
        ("frame.filter", {"where": {"closed": "15.01.2024"}}, "'15.01.2024' is not a date like"),
        ("frame.filter", {"where": "'Jan 2024' < closed"}, "'Jan 2024' is not a date like"),
        ("frame.filter", {"where": "Stage Name == 'won'"}, "in backticks: `Stage Name`"),
        ("frame.filter", {"where": {"id": "one"}}, "'one' is not a number"),
        ("frame.filter", {"where": {"field": "id", "op": "betwen", "value": 1}}, "mean 'between'"),
        ("frame.group", {"by": ["stage name"]}, "mean 'Stage Name'"),
        ("frame.group", {"by": ["who.m"]}, "Choose from: n"),
        ("frame.select", {"add": {"v": "closed + 30"}}, "Use add_days"),
        ("frame.select", {"add": {"v": "open('f')"}}, "no function 'open'"),
        ("frame.select", {"add": {"v": "[x for x in id]"}}, "cannot hold"),
        ("frame.select", {"add": {"v": "9 ** 9 ** 9"}}, "127 bits"),
        ("frame.select", {"add": {"v": "sqrt(-id)"}}, "not a finite number"),
        ("frame.select", {"add": {"v": "1" + "+1" * 500}}, "nests at most"),
        ("frame.join", {"right": [{"id": "x"}], "on": "id"}, "'x' in row 1"),
        (
            "frame.join",
            {"payload": [{"k": 1}] * 6000, "right": [{"k": 1}] * 6000, "on": "k"},
            "36,000,000 rows",
        ),
        ("frame.pivot", {"payload": list(range(1001)), "rows": [], "columns": "value"}, "at most 1,000"),
        ("data.map", {"payload": [0] * 1001, "tool": "data.count", "args": {}}, "at most 1,000"),
    ],
)
def test_refusals_name_the_cause(gateway, tool, args, words):
    assert words in gateway.fail(tool, **{"payload": DEALS, **args})["message"]


@pytest.mark.parametrize("tool", ["frame.filter", "data.filter"])
def test_an_empty_result_names_the_value_that_may_be_meant(gateway, tool):
    reply = gateway.call(tool, payload=DEALS, where={"Stage Name": "Won"})
    assert reply["records"] == [] and reply["note"].endswith("Did you mean 'won'?")
    assert "note" not in gateway.call(tool, payload=DEALS, where=[{"id": 3}, {"Stage Name": "won"}])


def test_a_condition_guards_the_next(gateway):
    for where in ("x != 'n/a' and x > 9", [{"x": {"neq": "n/a"}}, {"x": {"gt": 9}}]):
        assert cells(gateway.call("frame.filter", payload=MIXED, where=where)) == [[1, 10]]


def test_join_matches_numbers_held_as_text(gateway):
    sides = {
        "left": [{"k": 1, "v": "a"}, {"k": None, "v": "b"}],
        "right": [{"k": "1", "v": 5}, {"k": "2", "v": 6}],
    }
    reply = gateway.call("frame.join", **sides, on="k", type="full")
    assert cells(reply) == [[1, "a", 5], [None, "b", None], ["2", None, 6]]
    assert (reply["unmatched_left"], reply["unmatched_right"]) == (1, 1)
    assert cells(gateway.call("frame.join", **sides, on="k", type="anti")) == [[None, "b"]]
    assert gateway.call("frame.join", **sides, type="cross")["count"] == 4


def test_pivot(gateway):
    reply = gateway.call(
        "frame.pivot", payload=DEALS, rows="Stage Name", columns="quarter(closed)", values="id"
    )
    assert reply["records"] == [
        {"Stage Name": "lost", "2024-Q1": None, "2024-Q2": 3},
        {"Stage Name": "won", "2024-Q1": 3, "2024-Q2": None},
    ]


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("frame.group", {"by": "month(a)", "agg": {"b": ["sum", "mean", "min", "std", "median"]}}),
        ("frame.filter", {"where": "a > 1 or b == 'x'"}),
        ("frame.select", {"add": {"c": "a + 1"}}),
        ("frame.sort", {"by": "a"}),
        ("frame.pivot", {"rows": "a", "columns": "b"}),
        ("frame.join", {"right": DEALS, "on": "id"}),
        ("data.unique", {}),
    ],
)
def test_empty_input(gateway, tool, args):
    assert gateway.call(tool, payload=[], **args)["records"] == []


@pytest.mark.parametrize(
    ("tool", "payload", "args", "expected"),
    [
        ("data.get", {"a": [{"b": 1}]}, {"path": ["a", 0, "b"]}, {"value": 1, "found": True}),
        ("data.get", {"a": 1}, {"path": "b"}, {"value": None, "found": False}),
        ("data.pick", {"a": 1, "b": 2}, {"keys": ["a", "c"]}, {"data": {"a": 1}, "missing_keys": ["c"]}),
        ("data.omit", [{"a": 1, "b": 2}], {"keys": "a"}, {"records": [{"b": 2}]}),
        ("data.take", [1, 2, 3], {"n": -2}, {"value": [2, 3]}),
        ("data.drop", {"rows": [1, 2, 3]}, {"n": 2}, {"value": [3]}),
        ("data.keys", "a,b\n1,2\n3,4\n", {}, {"keys": ["a", "b"]}),
        ("data.count", {"rows": DEALS, "has_more": False}, {}, {"count": 3, "of": "rows"}),
        ("data.flatten", {"a": {"b": 1}}, {}, {"data": {"a.b": 1}}),
        (
            "data.merge",
            {"a": {"b": 1}},
            {"with": {"a": {"c": 2}}, "deep": True},
            {"data": {"a": {"b": 1, "c": 2}}},
        ),
        ("data.unique", [[{"a": 1, "b": 2}], [{"b": 2, "a": 1}], 1], {}, {"value": [[{"a": 1, "b": 2}], 1]}),
        ("data.sort", ["10", None, "x", "9"], {}, {"value": ["9", "10", "x", None]}),
        ("data.aggregate", [2**63 - 1, "1"], {"op": "sum"}, {"value": 2**63}),
        ("data.aggregate", [], {"op": "mean"}, {"value": None}),
        ("data.aggregate", DEALS, {"op": "max", "field": "closed"}, {"value": "2024-04-01 09:00"}),
        ("frame.pluck", DEALS, {"field": "who.n"}, {"value": ["a", "b", None]}),
        ("frame.slice", [{"a": 1}, {"a": 2}], {"offset": -1}, {"records": [{"a": 2}]}),
        ("frame.select", [{"*": 1, "^a$": 2}], {"rename": {"^a$": "b"}}, {"records": [{"*": 1, "b": 2}]}),
    ],
)
def test_values(gateway, tool, payload, args, expected):
    reply = gateway.call(tool, payload=payload, **args)
    assert {key: reply.get(key) for key in expected} == expected


def test_map_reports_failures_and_what_is_derived_stays_partial(gateway):
    items = [{"xs": [1, 2]}, {"xs": ["x"]}]
    reply = gateway.call(
        "data.map", payload=items, tool="data.aggregate", args={"payload": "$item.xs", "op": "sum"}
    )
    assert reply["records"][0]["result"] == {"value": 3}
    assert reply["failed"] == 1
    assert gateway.call("data.count", cache_ref=reply["_dg"]["cache_ref"])["partial"] is True


def test_map_does_not_nest(gateway):
    inner = {"payload": [1], "tool": "data.count", "args": {"payload": [1]}}
    reply = gateway.call("data.map", payload=[1], tool="data.map", args=inner)
    assert reply["records"][0]["error"]["limit"] == "map_nesting"


def test_a_real_value_matches_its_placeholder(gateway):
    cards = [{"id": 1, "card_number": "4111111111111111"}, {"id": 2, "card_number": "5555555555554444"}]
    ref = gateway.call("frame.slice", payload=cards)["_dg"]["cache_ref"]
    for where in ({"card_number": "4111111111111111"}, "card_number == 4111111111111111"):
        ((number, card),) = cells(gateway.call("frame.filter", cache_ref=ref, where=where))
        assert number == 1
        assert card != cards[0]["card_number"]


def test_chosen_records_keep_their_keys_and_numbers_and_the_table_its_columns(gateway):
    records = [{"id": 1, "x": 1}, {"id": 2, "x": 2.5, "y": None}, {"id": 3, "z": 4}]
    reply = gateway.call("frame.filter", payload=records, where="id < 3")
    for tool, args in [
        ("frame.sort", {"by": "id"}),
        ("frame.slice", {"offset": -9}),
        ("data.take", {"n": 2}),
        ("data.omit", {"keys": "z"}),
    ]:
        again = gateway.call(tool, cache_ref=reply["_dg"]["cache_ref"], **args)
        assert repr(again["records"]) == repr(records[:2])
    assert (
        gateway.call("data.aggregate", cache_ref=reply["_dg"]["cache_ref"], op="sum", field="z")["value"] == 0
    )


def test_the_ref_of_one_object_holds_the_object(gateway):
    got = gateway.call("data.get", payload={"who": {"a": 1, "b": 2}}, path="who")
    picked = gateway.call("data.pick", cache_ref=got["_dg"]["cache_ref"], keys="a")
    merged = gateway.call("data.merge", cache_ref=picked["_dg"]["cache_ref"], **{"with": {"c": 3}})
    assert (got["value"], picked["data"], merged["data"]) == ({"a": 1, "b": 2}, {"a": 1}, {"a": 1, "c": 3})


def test_line_items_are_totalled_after_explode(gateway):
    orders = [
        {"id": 1, "items": [{"q": 2}, {"q": 1}]},
        {"id": 2, "items": []},
        {"id": 3, "items": [{"q": 5}]},
    ]
    total = {"by": "id", "agg": {"items.q": "sum"}}
    assert "frame.explode" in gateway.fail("frame.group", payload=orders, **total)["message"]
    ref = gateway.call("frame.explode", payload=orders, field="items")["_dg"]["cache_ref"]
    assert cells(gateway.call("frame.group", cache_ref=ref, **total)) == [[1, 3], [3, 5]]
    assert gateway.call("frame.explode", payload=[], field="items")["records"] == []


def test_a_missing_column_names_the_arrays_of_an_object(gateway):
    graph = {"entities": [{"name": "a"}], "relations": [{"to": "a"}, {"to": "b"}]}
    message = gateway.fail("frame.filter", payload=graph, where="name == 'a'")["message"]
    assert "'relations', 'entities'" in message


@pytest.mark.parametrize(("op", "expected"), [("sum", 0.12), ("mean", 0.04), ("max", "12345678901234567.89")])
def test_decimals_too_long_for_a_float_are_exact(gateway, op, expected):
    amounts = ["12345678901234567.89", "-12345678901234567.88", 0.11, None]
    assert gateway.call("data.aggregate", payload=amounts, op=op)["value"] == expected


def test_a_slice_does_not_hold_on_to_its_table():
    whole = pl.DataFrame({"n": range(10_000)})
    part = Payload(rows=whole).chosen(slice(3)).rows
    assert part["n"].to_list() == [0, 1, 2]
    assert not np.shares_memory(part["n"].to_numpy(), whole["n"].to_numpy())


def test_a_column_named_like_a_pattern_is_carried_along(gateway):
    rows = [{"k": 1, "^a$": "x", "^b$": {"c": 1}}, {"k": 2, "^a$": None, "^b$": None}]
    for tool, args in [
        ("frame.sort", {"by": "k"}),
        ("data.unique", {}),
        ("frame.join", {"right": rows, "on": "k"}),
    ]:
        assert gateway.call(tool, payload=rows, head=True, **args)["preview"][0]["^a$"] == "x"
    assert "rename" in gateway.fail("frame.sort", payload=rows, by="^a$")["message"]
