"""What an upstream sends, and what its caller gets."""

import json

import pytest

DEALS = [
    {
        "Id": f"006A{n}",
        "Name": f"Deal {n}",
        "Amount": n * 10,
        "StageName": "Proposal",
        "CloseDate": "2026-09-30",
    }
    | {"Owner": "Sales West", "Won": n % 2 == 0}
    for n in range(500)
]
CSV = "Id,Name,Amount\r\n" + "".join(f"{d['Id']},{d['Name']},{d['Amount']}\r\n" for d in DEALS)
IMAGE = {"type": "image", "data": "aGk=", "mimeType": "image/png"}


def every(up, ref, **args):
    return up.call("prism.paginate", cache_ref=ref, per_page=10_000, **args)["records"]


@pytest.mark.parametrize(
    ("content", "result"),
    [
        ([DEALS], {}),
        ([repr(DEALS)], {}),
        ([CSV], {}),
        (DEALS, {}),
        (DEALS, {"structuredContent": {"result": DEALS}}),
        ([], {"structuredContent": {"deals": DEALS}}),
        (["Found 500 deals.", DEALS], {}),
        ([{"data": {"deals": DEALS}, "took": 3}], {}),
        ([f"Found 500 deals:\n{json.dumps(DEALS)}"], {}),
        ([{"columns": ["Id", "Amount"], "rows": [["x" * 100, deal["Amount"]] for deal in DEALS]}], {}),
    ],
    ids=["json", "literal", "csv", "blocks", "fastmcp", "structured", "remark", "wrapper", "lead-in", "grid"],
)
def test_many_rows_come_as_a_tight_shape(up, content, result):
    shape = up.body(*content, **result)
    assert (shape["record_count"], len(shape["preview"]), shape["_answer_from"]) == (500, 3, "cache_ref")
    assert {"name": "Amount", "type": "integer"} in shape["schema"]["fields"]
    assert "partial" in shape["preview_note"] and "partial" not in shape
    assert len(json.dumps(shape, separators=(",", ":"))) < 1200
    assert [row["Amount"] for row in every(up, shape["cache_ref"])] == [deal["Amount"] for deal in DEALS]


def test_small_results_arrive_as_they_are(up):
    assert up.body("  café\r\n\tno data, just words\n") == {"text": "  café\r\n\tno data, just words\n"}
    assert up.body("42") == {"text": "42"}
    assert up.body({"id": 7, "labels": [{"n": 1}]}) == {"id": 7, "labels": [{"n": 1}]}
    assert up.body([1, 2]) == {"value": [1, 2]}
    assert up.body({"_answer_from": "x"}) == {"value": {"_answer_from": "x"}}
    assert up.body("[]") == {"records": [], "count": 0}
    assert up.body('{"x": NaN}') == {"x": "NaN"}
    assert up.body("Made one.", structuredContent={"id": 1}) == {"id": 1, "notes": ["Made one."]}
    reply = up.got(DEALS[:2])
    assert (reply["records"], reply["count"]) == (DEALS[:2], 2)
    assert every(up, reply["_dg"]["cache_ref"]) == DEALS[:2]


def test_an_empty_page_has_no_rows_but_a_record_with_no_labels_is_one(up):
    assert every(up, up.ref({"rows": [], "more": False})) == []
    assert every(up, up.ref({"id": 1, "labels": []})) == [{"id": 1, "labels": []}]


def test_head_forces_either_form(up):
    assert up.stage(DEALS).call("crm.get_data", head=False)["records"] == DEALS
    assert up.stage(DEALS[:1]).call("crm.get_data", head=True)["record_count"] == 1


def test_what_only_repeats_is_sent_once(up):
    assert up.body("hello", structuredContent={"content": "hello"}) == {"text": "hello"}
    assert up.body(IMAGE, structuredContent={"content": [IMAGE]}) == {"content": [IMAGE]}
    link = {"type": "resource_link", "uri": "file:///a", "name": "a"}
    assert up.body("see", link) == {"text": "see", "content": [link]}


def test_each_array_is_reached_by_path(up):
    shape = up.got({"deals": DEALS, "more_": {"people": [{"n": 1}], "as_of": "today"}})
    assert (shape["path"], shape["other_fields"]) == ("deals", {"more_": {"as_of": "today"}})
    assert shape["arrays"] == [{"path": "deals", "count": 500}, {"path": "more_.people", "count": 1}]
    assert every(up, shape["cache_ref"], path="more_.people") == [{"n": 1}]
    assert "'deals'" in up.fail("prism.paginate", cache_ref=shape["cache_ref"], path="deal")["message"]


@pytest.mark.parametrize(
    ("fields", "partial"),
    [
        ({"nextCursor": "abc"}, True),
        ({"has_more": True}, True),
        ({"done": False}, True),
        ({"totalSize": 900}, True),
        ({"meta": {"total": 900}}, True),
        ({"pageInfo": {"hasNextPage": True}}, True),
        ({"@odata.nextLink": "https://example.com/2"}, True),
        ({"nextCursor": None, "has_more": False, "done": True, "total": 500}, False),
        ({"total": 501, "others": [{"n": 1}]}, False),
        ({"order_id": "invoice-1", "total": 99_000}, False),
    ],
)
def test_a_page_of_several_is_partial_and_so_is_what_comes_of_it(up, fields, partial):
    shape = up.got({"records": DEALS, **fields})
    page = up.call("prism.paginate", cache_ref=shape["cache_ref"])
    again = up.call("prism.paginate", payload=page["_dg"]["cache_ref"])
    assert [reply.get("partial", False) for reply in (shape, page, again)] == [partial] * 3


def test_a_source_file_is_text_and_a_big_table_is_a_shape(up):
    source = json.dumps(DEALS, indent=1).replace("\n", "\r\n")
    assert 60_000 < len(source) < 120_000
    assert up.body(source, tool="crm.read_file") == {"text": source}
    assert up.body('{"card": "4242424242424242"}', tool="crm.read_file") == {
        "text": '{"card": "4242424242424242"}'
    }
    small = up.got(CSV, tool="crm.read_file")
    assert small["text"] == CSV and len(every(up, small["_dg"]["cache_ref"])) == 500
    big = CSV + CSV.partition("\n")[2] * 19
    assert up.got(big, structuredContent={"content": big}, tool="crm.read_file")["record_count"] == 10_000


@pytest.mark.parametrize(
    "data",
    [
        [{f"column_{c}": c for c in range(2000)}] * 20,
        [{"body": "x" * 100_000, "deep": [[{"a": "y" * 999}] * 99] * 2}] * 3,
        {f"key{k}": {"a": "z" * 500} for k in range(3000)},
    ],
    ids=["wide", "huge cells", "map"],
)
def test_a_shape_is_bounded(up, data):
    assert len(json.dumps(up.got(data))) < 9_000


def test_long_text_is_read_by_lines_and_search(up):
    lines = [f"line {n} of the log: {'é needle' if n % 5000 == 7 else 'hay'}\r\n" for n in range(1, 20_001)]
    shape = up.got("".join(lines))
    ref = shape["cache_ref"]
    assert shape["line_count"] == 20_000
    assert up.call("text.lines", cache_ref=ref, start=5, end=7)["text"] == "".join(lines[4:7])
    assert up.call("text.lines", cache_ref=ref, start=-2)["text"] == "".join(lines[-2:])
    found = up.call("text.search", cache_ref=ref, pattern="NEEDLE", ignore_case=True, limit=3, context=1)
    assert ([m["line"] for m in found["records"]], found["total"], found["partial"]) == (
        [7, 5007, 10007],
        4,
        True,
    )
    assert (found["records"][0]["column"], found["records"][0]["after"]) == (22, [lines[7].strip()])
    assert up.call("text.search", cache_ref=ref, pattern=r"^line 1\d ", regex=True)["count"] == 10
    assert up.fail("text.search", cache_ref=ref, pattern="(", regex=True)["code"] == "invalid_arguments"
    assert "20,000" in up.fail("text.lines", cache_ref=ref, start=20_001)["message"]


def test_following_next_gives_every_character(up):
    text = "short\n" + "x" * 250_000 + "\n" + "tail\n" * 30_000 + "end"
    ref, read, place = up.ref(text), "", {"start": 1}
    while place:
        reply = up.call("text.lines", cache_ref=ref, end=10**9, **place)
        read, place = read + reply["text"], reply.get("next")
    assert read == text


@pytest.mark.parametrize(
    "paging", [{"totalRows": "9"}, {"total": {"value": 9}}, {"NextContinuationToken": "x"}, {"last_page": 4}]
)
def test_more_ways_of_saying_that_pages_follow(up, paging):
    assert up.got({"rows": [{"v": 1}], **paging})["partial"] is True


def test_a_search_says_that_a_pattern_was_taken_literally(up):
    assert "regex" in up.call("text.search", cache_ref=up.ref("line 18"), pattern="1[89]")["note"]


@pytest.mark.parametrize("said", [{"message": "Card {} was declined"}, {"message": "No", "data": "{}"}])
def test_a_protocol_error_is_redacted(up, said):
    card = "4111111111111111"
    rpc = {"code": -32000} | {key: text.format(card) for key, text in said.items()}
    error = up.stage(error=rpc).fail("crm.get_data")
    assert error["code"] == "upstream_error" and card not in json.dumps(error)
