"""Sensitive values leave as placeholders, and nothing else changes."""

import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import horncell

MARK = re.compile(r"\[[a-z_]+:[a-p]{16}\]")
VISA = "4111111111111111"


def luhn(start):
    total = sum(sum(divmod(int(d) * (2 - i % 2), 10)) for i, d in enumerate(reversed(str(start))))
    return f"{start}{-total % 10}"


def numbers(low, high, count=300):
    draw = random.Random(low)
    return [draw.randrange(low, high) for _ in range(count)]


CARDS = [luhn(number) for number in numbers(4 * 10**14, 5 * 10**14)]


def whole(up, *content, **result):
    return up.stage(*content, **result).call("crm.get_data", head=False)


def original(up, reply):
    return up.call("text.lines", cache_ref=reply["_dg"]["cache_ref"], end=10**6)["text"]


def as_csv(name, cells):
    return f"n,{name}\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize("name", ["card_number", "payment", "order_id"])
@pytest.mark.parametrize("cells", [CARDS, [*map(int, CARDS)]], ids=["text", "integers"])
def test_a_column_of_cards_is_found_in_every_form(up, name, cells):
    flat = [{"n": n, name: cell} for n, cell in enumerate(cells)]
    nested = [{"n": n, "ways": [{name: cell}]} for n, cell in enumerate(cells)]
    marks = []
    for content in (
        [flat],
        [repr(flat)],
        [nested],
        flat,
        [as_csv(name, cells)],
        [[[1, cell] for cell in cells]],
    ):
        reply = whole(up, *content)
        seen = json.dumps(reply) + original(up, reply)
        assert not any(card in seen for card in CARDS)
        assert "card" in reply["_dg"]["redacted"]
        marks.append(MARK.findall(original(up, reply)))
    assert len(set(marks[0])) == 300 and all(found == marks[0] for found in marks)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("created", numbers(1_600_000_000_000, 1_800_000_000_000)),
        ("x", numbers(16 * 10**17, 18 * 10**17)),
        ("x", [str(number) for number in numbers(4 * 10**15, 5 * 10**15)]),
        ("order_id", CARDS[:4]),
        ("tracking", ["4012 8888 8888 1881"]),
        ("id", [VISA]),
        ("gdp", [int(luhn(411111111111))]),
        ("device", [luhn(number) for number in numbers(35 * 10**12, 36 * 10**12)]),
        ("ratio", [float(f"0.{VISA}")]),
        ("account", numbers(10**8, 10**9)),
        ("part_no", ["123-45-6789"]),
        ("ssn_verified_at", ["2020-01-02"]),
        ("email", ["a@example.com"]),
    ],
)
def test_look_alikes_are_left_alone(up, name, cells):
    rows = [{name: cell} for cell in cells]
    reply = whole(up, rows)
    assert reply["records"] == rows and "redacted" not in reply["_dg"]
    assert "redacted" not in whole(up, as_csv(name, cells))["_dg"]


def test_one_object_is_redacted_by_its_own_context(up):
    person = {
        "card": {"number": "4111-1111-1111-1111", "last4": "1111"},
        "paid_with": int(VISA),
        "ssn": 78051120,
        "other": "078-05-1120",
        "order": 78051120,
        "note": "Card 4111111111111111 on file; ticket 4012888888881881.",
    }
    reply = up.got(person)
    card, ssn = reply["paid_with"], reply["ssn"]
    assert MARK.fullmatch(card) and ssn.startswith("[national_id:")
    expected = person | {
        "card": {"number": card, "last4": "1111"},
        "paid_with": card,
        "ssn": ssn,
        "other": ssn,
    }
    expected["note"] = person["note"].replace(VISA, card)
    assert reply == expected | {"_dg": reply["_dg"]}
    assert original(up, reply) == json.dumps(expected)


@settings(max_examples=25)
@given(st.lists(st.text(max_size=8), min_size=1, max_size=3), st.sampled_from([json.dumps, repr]))
def test_every_other_byte_of_the_text_stays(up, noise, spell):
    def rows(card):
        return [{"a": text, "deep": {text: [text, 1.50]}, "card": card} for text in noise]

    reply = whole(up, spell(rows(VISA)))
    assert original(up, reply) == spell(rows(reply["records"][0]["card"]))


def test_a_data_file_is_redacted_in_place(up):
    text = f'Customers\r\n\r\nname;ssn;ref\r\n"A; B";078051120;078051120\r\nC;"078-05-1121";1\r\nD;;{2}\r\n'
    shown = up.got(text, tool="crm.read_file")["text"]
    assert MARK.sub("#", shown) == text.replace(";078051120;", ";#;").replace("078-05-1121", "#")


@pytest.mark.parametrize(
    "text",
    [
        'Results for O\'Neil:\n[{"ssn": "#"}]',
        "Two people.\n\n| name | ssn |\n|---|---|\n| a | # |\n\nThat is all.",
        'See [this]:\n```json\n{"ssn": "#"}\n```\nand no more.',
        '{"columns": ["n", "ssn"], "rows": [[1, "#"]]}',
        '{"values": [["n", "SSN"], [1, "#"]]}',
        '{"people": [{"ssn": "#"}]}',
    ],
)
def test_records_are_found_however_they_are_laid_out(up, text):
    ref = up.ref(text.replace("#", "078051120"))
    assert MARK.sub("#", up.call("text.lines", cache_ref=ref)["text"]) == text


def test_a_native_result_is_redacted_and_otherwise_unchanged(up):
    row = {"card": VISA, "n": 1}
    attached = {"type": "resource", "resource": {"uri": "x:1", "text": json.dumps(row)}}
    up.stage(f"Charged {VISA}.", row, attached, structuredContent=row, odd=True)
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "get_data", "arguments": {}},
    }
    _, _, body = up.request("POST", "/mcp", call, {"Accept": "application/json, text/event-stream"})
    result = json.loads(body)["result"]
    result.pop("_meta")
    assert MARK.sub(VISA, json.dumps(result)) == (up.home / "result.json").read_text()
    assert VISA not in body.decode()


def test_an_error_is_redacted(up):
    error = up.stage({"declined": True, "card": VISA}, isError=True).fail("crm.get_data")
    assert error["code"] == "upstream_error" and VISA not in json.dumps(error)


def test_a_placeholder_is_restored_only_where_it_came_from_and_does_not_echo(up):
    number = luhn(555555555555444)
    mark = up.got({"card": int(number)})["card"]
    reply = up.stage(f"Nobody has {number}.").call("crm.get_data", card=mark, sql=f"card = '{mark}'")
    assert (up.sent, reply["text"]) == (
        {"card": int(number), "sql": f"card = '{number}'"},
        f"Nobody has {mark}.",
    )
    assert up.stage("ok").call("bank.get_data", card=mark)["_dg"]["degraded"] and up.sent == {"card": mark}
    up.account("other").call("crm.get_data", card=mark)
    assert up.sent == {"card": mark}
    assert up.fail("crm.save", card=mark)["code"] == "approval_required"


def test_a_real_value_cannot_break_out_of_quotes(up):
    strict = up.account("strict")
    mark = up.got({"address": "1 O'Hara Road"}, client=strict)["address"]
    assert strict.fail("crm.get_data", sql=f"a = '{mark}'")["code"] == "invalid_arguments"
    strict.call("crm.get_data", address=mark)
    assert up.sent == {"address": "1 O'Hara Road"}


def test_policy_adds_classes_and_free_text(up):
    strict = up.account("strict")
    kept = {"ip_address": "10.0.0.1", "signup": "1990-01-02", "version": "1.2.3", "n": 4155550100}
    hidden = {"contact": "Ann@Example.com", "phone": 4155550100, "dob": "1990-01-02", "street": "Am Markt 1"}
    reply = up.got(kept | hidden, client=strict)
    assert {key: reply[key] for key in kept} == kept and all(MARK.fullmatch(reply[key]) for key in hidden)
    prose = "ann@example.com or (415) 555-0100. Born 1990-01-02, at 12 Elm Street, card {} on 2026-01-02."
    said = up.got(prose.format(VISA), client=strict)["text"]
    assert MARK.sub("#", said) == "# or #. Born #, at #, card # on 2026-01-02."
    assert MARK.findall(said)[:3] == [reply["contact"], reply["phone"], reply["dob"]]
    assert up.got(prose.format(VISA))["text"] == prose.format(VISA)


def test_a_stricter_call_gets_more_of_the_same_ref(up):
    ref = up.ref([{"card": VISA, "email": "a@example.com"}])
    reply = up.call("prism.paginate", cache_ref=ref, per_page=77)
    assert reply["_dg"]["redacted"] == {"card": ["card"], "email": ["email"]}
    assert up.call("prism.paginate", cache_ref=ref)["records"][0]["email"] == "a@example.com"


def test_text_is_screened_when_it_is_first_read_as_data(up):
    ref = up.got({"person": {"ssn": "078051120"}}, tool="crm.read_file")["_dg"]["cache_ref"]
    assert MARK.fullmatch(up.call("prism.paginate", cache_ref=ref, path="person")["records"][0]["ssn"])


def test_a_filter_on_the_real_value_matches(up):
    ref = up.ref([{"n": n, "card": card} for n, card in enumerate(CARDS)])
    where = [{"field": "card", "op": "eq", "value": int(CARDS[9])}]
    assert [row["n"] for row in up.call("frame.filter", cache_ref=ref, where=where)["records"]] == [9]


@pytest.mark.parametrize(
    "records",
    [
        [{"memo": f"see {card} today"} for card in CARDS[:2]],
        [{"group_concat(card)": f"{CARDS[0]},{CARDS[0]}"}],
        [{"row": json.dumps({"c": card})} for card in CARDS[:2]],
        [{"note": f"paid with {CARDS[0]}"}],
    ],
)
def test_cards_inside_the_text_of_a_column(up, records):
    shown = json.dumps(up.body(records))
    assert MARK.search(shown)
    assert not any(card in shown for card in CARDS[:2])


def test_other_long_numbers_inside_text_stay(up):
    records = [
        {"memo": f"see {n} today", "url": f"x.test/{VISA}"} for n in numbers(4 * 10**15, 5 * 10**15, 90)
    ]
    assert up.body(records)["records"] == records


@pytest.mark.parametrize("tool", ["crm.read_file", "crm.get_data"])
@pytest.mark.parametrize(
    "text",
    [
        "al,{0},1\nbo,{1},2\n",
        "name,card,n\r\nal,{0},1\r\nbo,{1},2,3,4\r\ncy\r\n",
        "a.csv:\nname;card\nal;{0}\nbo;{1}\n\n---\nb.txt:\nhello\n",
    ],
)
def test_a_table_that_stays_text_loses_its_cards_and_nothing_else(up, tool, text):
    shown = up.body(text.format(*CARDS), tool=tool)["text"]
    assert shown == text.format(*MARK.findall(shown))


def test_code_with_card_numbers_is_exact(up):
    code = 'CARDS = [\n    "{0}",\n    "{1}",\n]\npay(1,{0},2)\npay(2,{1},3)\n'.format(*CARDS)
    assert up.body(code, tool="crm.read_file")["text"] == code


def test_an_error_that_quotes_a_record(up):
    error = up.stage(f"Key (n)=({VISA}) already exists.", isError=True).fail("crm.get_data")
    assert MARK.search(error["message"])
    assert VISA not in json.dumps(error)


@pytest.mark.parametrize(
    ("query", "row"),
    [
        ("SELECT card AS order_id FROM t LIMIT 1", {"order_id": VISA}),
        ("SELECT id FROM a UNION SELECT cardNumber FROM b", {"id": int(VISA)}),
        ({"$project": {"amount": "$payment.card"}}, {"amount": VISA}),
        ('SELECT t."ssn"\nAS "Order No" FROM t', {"Order No": "078051120"}),
        ("SELECT * FROM t", {"order_notes": "Her SSN is 078-05-1120"}),
    ],
)
@pytest.mark.parametrize("form", [repr, lambda rows: as_csv(*rows[0], [*rows[0].values()] * 2)])
def test_another_name_does_not_hide_a_value(up, query, row, form):
    reply = up.stage(form([row])).call("crm.get_data", query=query)
    seen = json.dumps(reply) + original(up, reply)
    assert MARK.search(seen) and not re.search(f"{VISA}|078-?05-?1120", seen)


def test_a_query_for_cards_leaves_its_other_numbers(up):
    rows = [{"order_id": 4012888888881882, "n": 123456789}]
    reply = up.stage(rows).call("crm.get_data", query="SELECT order_id, count(ssn) AS n, max(card) FROM t")
    assert reply["records"] == rows


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("math.describe", {"field": "card"}),
        ("linalg.pca", {"field": ["n", "card"]}),
        ("frame.group", {"agg": {"card": "sum"}}),
        ("frame.filter", {"where": "month(card) == 'x'"}),
        ("frame.select", {"columns": ["by.missing"]}),
        ("data.pick", {"keys": "missing", "path": "0.by"}),
    ],
)
def test_an_error_of_our_own_quotes_the_placeholder(up, tool, args):
    error = up.fail(tool, payload=[{"n": 1, "card": f"{VISA}", "by": {f"card {VISA}": 1}}], **args)
    assert MARK.search(error["message"]) and VISA not in json.dumps(error)


def test_the_error_of_an_unreadable_table_is_redacted(up):
    text, strict = "name,dob\nAnn,01/02/1990\nBob,03/04/1991\n", up.account("strict")
    assert "'01/02/1990'" in up.fail("data.count", payload=text)["message"]
    assert "'[birth_date:" in strict.fail("data.count", payload=text)["message"]


def test_the_origin_of_a_ref_has_no_redacted_value(up):
    ref = up.call("data.take", payload=[{"card": VISA, "of": "origin"}], n=1)["_dg"]["cache_ref"]
    [origin] = up.call("ephemerals.inspect", cache_ref=ref)["source_chain"]
    assert origin["args"] == {"payload": "…data with redacted values", "n": 1}


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as on Debian 12, matches those wrongly. An atomic group does the same job."""
    sources = [*Path(horncell.__file__).parent.rglob("*.py")]
    assert [path.name for path in sources if re.search(r"\(\?:.*\)[*+?]\+", path.read_text())] == []
