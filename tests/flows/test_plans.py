"""What a plan means, and when it is refused."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flow_support import Books, echo, note, results, step
from harness import Server, eventually

PACK = """
deny(Call, no_shouting, "Do not shout.") :- argument(Call, text, 'HELLO').
output_type('acme.list_rows', '', 'books.row.list@1').
input_type('acme.get_echo', log, 'books.line@1').
adapter('crm.lead@1', 'billing.customer@1', [name=company]).
"""


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    with Books(tmp_path_factory.mktemp("home"), packs={"own": PACK}) as server:
        yield server


def rows(name, count, **args):
    return step(name, "acme.list_rows", count=count, **args)


def total(name, of):
    return step(name, "data.aggregate", payload=of, op="sum", field="Net Amount")


def faults(client, *plan, **options):
    return {(f["step"], f["check"]) for f in client.fail("flow.into", plan=plan, **options)["faults"]}


def test_both_dialects_bind_earlier_steps_and_inputs(books):
    numbered = [
        {
            "step": 1,
            "type": "tool_call",
            "tool": "acme@1/list_rows@1",
            "args": {"count": "$input.n"},
            "output": "page",
        },
        {"step": 2, "tool": "data-grout/data.aggregate", "args": total("", "$page.rows")["args"]},
        {"step": 3, "tool": "acme.get_echo", "args": {"value": ["$step_2.value", "$step_1.rows[1].id"]}},
    ]
    reply = books.call("flow.into", plan=numbered, input_data={"n": 4})
    assert reply["execution_result"]["results"]["step_3"] == {"echo": [6, "r1"]}
    assert [each["step"] for each in reply["execution_result"]["step_outputs"]] == [
        "step_1",
        "step_2",
        "step_3",
    ]
    assert books.call("flow.into", plan=numbered, input_data={"n": 4}, step_outputs=False)[
        "execution_result"
    ].keys() == {"results"}
    assert results(books, *numbered, input_data={"n": 4}, lean=True).keys() == {"step_3"}


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("$my-rows.result.rows.1.Net Amount", 1),
        ("$my-rows.result.rows.1.id is late.", "r1 is late."),
        ("Row ${my-rows.result.rows.-1.Net Amount} of $my-rows.result.rows.0.id.", "Row 1 of r0."),
        ("$my-rows.result.rows.0.id:json", '"r0"'),
        ("$my-rows.result:csv", "id,Net Amount\r\nr0,0\r\nr1,1\r\n"),
        ("$my-rows.result.rows:markdown", "| id | Net Amount |\n| --- | --- |\n| r0 | 0 |\n| r1 | 1 |"),
        ("$$my-rows.result", "$my-rows.result"),
        ("$5 in $HOME", "$5 in $HOME"),
    ],
)
def test_templates(books, template, value):
    assert results(books, rows("my-rows", 2), echo("e", [template]))["e"] == {"echo": [value]}


TEXTS = st.lists(st.sampled_from(["$", "a.result", "input.x", "item", "{", "}", " ", ":csv", "payload"])).map(
    "".join
)


@settings(max_examples=25)
@given(
    st.recursive(TEXTS | st.integers(-9, 9), lambda v: st.lists(v) | st.dictionaries(TEXTS, v), max_leaves=4)
)
def test_data_is_never_read_as_a_binding(books, data):
    mapped = step("m", "data.map", payload=[1], tool="acme.get_echo", args={"value": "$a.result.echo"})
    routed = step(
        "r",
        "flow.route",
        payload=1,
        branches=[{"then": {"tool": "acme.get_echo", "args": mapped["args"]["args"]}}],
    )
    found = results(
        books, echo("a", ["$input.x"]), echo("b", "$a.result.echo"), mapped, routed, input_data={"x": data}
    )
    assert found["b"] == found["m"]["records"][0]["result"] == found["r"]["result"] == {"echo": [data]}


def test_a_binding_gets_the_data_and_the_reply_only_its_shape(books):
    top = step("top", "frame.sort", payload="$all.result", by=["Net Amount"], desc=True)
    plan = [
        rows("all", 20_000),
        top,
        total("sum", "$top.result"),
        echo("e", ["$top.result.records.19999.id", "$top.result.count"]),
    ]
    status, _, body = books.request("POST", "/call", {"tool": "flow.into", "args": {"plan": plan}})
    assert (status, len(body) < 12_000) == (200, True)
    found = results(books, *plan)
    assert (found["sum"]["value"], found["e"]["echo"]) == (sum(range(20_000)), ["r0", 20_000])
    assert books.call("data.count", cache_ref=found["top"]["cache_ref"])["count"] == 20_000
    assert (
        "$top.result.preview"
        in books.fail("flow.into", plan=[*plan, echo("p", "$top.result.preview")])["message"]
    )


def test_partial_data_stays_marked_and_is_not_written_unasked(books):
    page = [rows("page", 3, more=True), total("sum", "$page.result.rows")]
    reply = books.call("flow.into", plan=[*page, echo("e", "$sum.result.value")], lean=True)
    assert reply["partial"] and reply["execution_result"]["results"]["e"] == {"echo": 3, "partial": True}
    telling = note("n", "Total $sum.result.value")
    assert "allow_partial" in books.fail("flow.into", plan=[*page, telling])["message"]
    assert not books.did("sent Total 3")
    results(books, *page, telling | {"allow_partial": True}, note("one", "$page.result.rows.2.id"))
    assert books.did("sent Total 3") == books.did("sent r2") == 1


def test_every_fault_is_named_before_any_step_runs(books):
    plan = [
        note("fine", "too early"),
        echo("a", "$b.result"),
        echo("b", "$a.result"),
        echo("typo", "$fnie.result.x"),
        echo("hole", "$input.absent"),
        step("gone", "acme.list_row"),
        rows("typed", "three"),
        step("lacking", "acme.send_note"),
        step("extra", "data.take", payload=[1], n=1, amount=2),
        note("loud", "HELLO"),
        echo("semio", log="$typed.result"),
        {"id": "odd", "tol": "x"},
    ]
    assert faults(books, *plan) == {
        *[("a", "cycles"), ("typo", "bindings"), ("hole", "bindings"), ("gone", "tools"), ("typed", "types")],
        *[("lacking", "types"), ("extra", "types"), ("loud", "policy"), ("semio", "types"), ("odd", "form")],
    }
    assert faults(books, note("fine", "too early"), note("n", "$input.t"), input_data={"t": "HELLO"}) == {
        ("n", "policy")
    }
    assert faults(books, echo("a"), echo("a")) == {("a", "bindings")}
    poor = books.account("poor", credits=5)
    assert (
        poor.fail("flow.into", plan=[note("fine", "too early"), echo("e")])["code"] == "insufficient_credits"
    )
    assert not books.did("sent too early")
    assert books.fail("flow.into", plan=[echo(f"s{n}") for n in range(1001)])["limit"] == "flow_steps"


def test_policy_judges_a_bound_argument_when_its_step_runs(books):
    error = books.fail(
        "flow.into", plan=[echo("e", "HELLO"), note("n", "$e.result.echo"), note("m", "$n.result.sent")]
    )
    assert (error["code"], error["step"], error["completed_steps"]) == ("policy_denied", "n", ["e"])
    assert books.states(error["run_id"]) == {"e": "done", "n": "failed", "m": "blocked"}


def test_a_plan_that_passed_is_judged_again_on_other_inputs_and_a_lower_balance(books):
    client, plan = books.account("repeating", credits=100), [note("n", "$input.text")]
    client.call("flow.into", plan=plan, input_data={"text": "hush"})
    assert faults(client, *plan, input_data={"text": "HELLO"}) == {("n", "policy")}
    plan = [step("t", "data.take", payload=[1, 2], n="$input.n"), step("c", "data.count", payload="$t")]
    assert [results(client, *plan, input_data={"n": n})["c"]["count"] for n in (1, 2)] == [1, 2]
    assert faults(client, *plan, input_data={"n": "1"}) == {("t", "types")}
    books.account("repeating", credits=2)
    assert faults(client, *plan, input_data={"n": 1}) == {("", "budget")}


def test_a_run_that_failed_before_it_was_stored_keeps_its_error(books):
    error = books.fail("flow.into", plan=[total("t", [{"other": 1}])])
    assert books.fail("runs.resume", run_id=error["run_id"]) == error


def test_a_budget_is_charged_for_each_step_and_no_more(books):
    client = books.account("exact", credits=1000)
    plan = [step(f"s{n}", "data.take", payload=[1], n=1) for n in range(20)]
    credits = client.call("flow.into", plan=[*plan, echo("e")])["_dg"]["credits"]
    assert (credits["nested"], credits["remaining"]) == (23, 976)
    client.fail(
        "flow.into", plan=[step("bad", "data.keys", payload=1), *(s | {"after": ["bad"]} for s in plan)]
    )
    assert client.call("runs.list")["_dg"]["credits"]["remaining"] == 974
    assert books.account("tight", credits=21).call("flow.into", plan=plan)["_dg"]["credits"]["remaining"] == 0


def test_independent_steps_run_together_up_to_a_bound(books):
    results(books, echo("a", log="a began", wait_for="b began"), echo("b", log="b began", wait_for="a began"))
    results(books, note("a", "A", wait_for="sent B"), note("b", "B", wait_for="sent A"))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(results, books, *(echo(f"s{n}", log="many", wait_for="go") for n in range(20)))
        eventually(lambda: books.did("many") == 16)
        [run] = books.call("runs.list", status="running")["runs"]
        assert list(books.states(run["run_id"]).values()).count("pending") == 4
        books.release("go")
        assert len(running.result()) == books.did("many") == 20


def test_a_read_waits_for_an_earlier_write_of_its_integration(books):
    def needs(**order):
        run = books.call("flow.into", plan=[note("w", "x"), echo("r") | order])["run_id"]
        return books.call("runs.get", run_id=run)["steps"][1]["needs"]

    assert (needs(), needs(after=[])) == (["w"], [])


@pytest.mark.parametrize(
    ("amount", "label", "sent"), [(500, "big", "big 500"), (0, None, "other 0"), (7, "some", "some 7")]
)
def test_one_branch_is_taken(books, amount, label, sent):
    def say(text):
        return {"tool": "acme.send_note", "args": {"text": f"{text} $payload.amount"}}

    branches = [
        {"when": [{"field": "error", "op": "not_null"}], "then": say("error")},
        {"when": [{"field": "amount", "op": "gt", "value": 100}], "then": say("big"), "label": "big"},
        {"when": "$amount", "then": say("some"), "label": "some"},
    ]
    route = {
        "id": "r",
        "type": "conditional",
        "input": "$e.result.echo",
        "branches": branches,
        "else": say("other"),
    }
    guarded = echo("g", "$r.result.result.sent") | {"when": {"field": "$r.result.label", "value": "big"}}
    before = len(books.lines())
    found = results(books, echo("e", {"amount": amount}), route, guarded, echo("h", "$g.result.echo"))
    assert [line for line in books.lines()[before:] if line] == [f"sent {sent}"]
    assert found.get("h") == ({"echo": sent} if label == "big" else None)
    alone = books.call("flow.route", payload={"amount": amount}, branches=branches, **{"else": say("other")})
    assert (
        (alone["label"], alone["result"])
        == (found["r"]["label"], found["r"]["result"])
        == (label, {"sent": sent})
    )


def test_a_branch_is_validated_though_it_is_not_taken(books):
    route = step("r", "flow.route", payload={}, branches=[{"then": "data.keys"}], **{"else": "acme.nothing"})
    assert faults(books, route) == {("r/else", "tools")}


def test_a_focus_step_adapts_a_type(books):
    types = {"source_type": "crm.lead@1", "target_type": "billing.customer@1"}
    found = results(
        books, echo("e", {"company": "Acme"}), {"type": "focus", "input": "$e.result.echo", **types}
    )
    assert found["step_2"] == {"name": "Acme"}


def test_a_plan_with_a_missing_credential_is_refused(tmp_path):
    upstreams = {"crm": {"command": "crm-server", "env": {"KEY": "${NO_SUCH_CRM_KEY}"}}}
    with Server(tmp_path, upstreams=upstreams) as server:
        [fault] = server.fail("flow.into", plan=[step("s", "crm.list_deals")])["faults"]
        assert fault["check"] == "credentials" and "NO_SUCH_CRM_KEY" in fault["message"]
