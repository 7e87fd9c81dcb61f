"""inference.invoke, and the tools that ask a model, against a scripted one."""

import base64
import csv
import io
import json
import threading
import zipfile
from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from python_calamine import CalamineWorkbook

from harness import Server
from horncell import example
from horncell.models.settings import ModelSettings, chosen
from scripted import Cut, Fault, Scripted

CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
AMBIENT = {
    "OPENAI_API_KEY": "ambient",
    "OPENAI_ORG_ID": "ambient",
    "OPENAI_CUSTOM_HEADERS": "X-Other: ambient\nAuthorization: Bearer ambient",
    "ANTHROPIC_API_KEY": "ambient",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Other: ambient",
}
DEALS = list(example.deals())
WON = Counter()
for deal in DEALS:
    WON[deal["Region"]] += deal["Amount"] * (deal["StageName"] == "Closed Won")
VAGUE = "how much did we bag from successful deals in each territory"
FORM = {
    "possible": True,
    "where": [{"column": "StageName", "op": "eq", "value": "Closed Won"}],
    "by": [{"column": "Region"}],
    "select": [{"agg": "sum", "column": "Amount"}],
}


@pytest.fixture(scope="module")
def scripted():
    with Scripted(tokens=(2000, 500)) as model:
        yield model


@pytest.fixture
def model(scripted):
    scripted.script()
    return scripted


@pytest.fixture(scope="module")
def server(scripted, tmp_path_factory):
    tasks = f"""
    [models.small]
    model = "tiny"
    input_credits = 0.5
    extra = {{seed = 7}}
    [models.other]
    model = "claude"
    api = "anthropic"
    url = "{scripted.origin}"
    [models.keyless]
    model = "x"
    url = "{scripted.url}"
    key_variable = "HORNCELL_UNSET"
    """
    with Server(
        tmp_path_factory.mktemp("home"), "--example", settings=tasks, env=scripted.env | AMBIENT
    ) as it:
        yield it


@pytest.fixture(scope="module")
def deals(server):
    return server.call("tables.deals")["cache_ref"]


def totals(records):
    return dict(map(dict.values, records))


def test_tokens_are_charged_and_only_our_key_is_sent(server, model):
    model.script("Hello.")
    reply = server.call("inference.invoke", prompt="Hi", system="Be brief.", max_tokens=6)
    assert (reply["text"], reply["usage"]["input_tokens"]) == ("Hello.", 2000)
    [request] = model.requests
    assert request.text == "\nBe brief.\nHi" and request.headers["authorization"] == "Bearer sk-scripted"
    assert "ambient" not in str(request.headers) and reply["_dg"]["credits"]["llm"] == 4
    model.script("Hello.")
    reply = server.call("inference.invoke", prompt="Hi " * 1000, task="small")
    assert reply["_dg"]["credits"]["llm"] == 2000 * 0.5 / 1000 + 500 * 4 / 1000
    assert (model.requests[0].body["model"], model.requests[0].body["seed"]) == ("tiny", 7)


def test_another_endpoint_gets_no_key_but_its_own(server, model):
    model.script({"city": "Oslo"}, {"a": 1})
    assert server.call("inference.invoke", prompt="?", task="other", schema=CITY)["value"] == {"city": "Oslo"}
    assert server.call("inference.invoke", prompt="?", task="other", schema={"type": "object"})["value"]
    closed, opened = model.requests
    assert (closed.path, closed.schema) == ("/v1/messages", CITY)
    assert opened.schema is None and '{"type":"object"}' in opened.text
    assert "authorization" not in closed.headers and "ambient" not in str(closed.headers)


def test_output_is_checked_and_sent_back_once(server, model):
    model.script({"city": 3}, '```json\n{"city": "Oslo"}\n```')
    reply = server.call("inference.invoke", prompt="?", schema=CITY)
    assert reply["value"] == {"city": "Oslo"} and "/city" in model.requests[1].text
    model.script("no", "no", "no")
    status, reply = server.send("inference.invoke", prompt="?", schema=CITY)
    assert (status, reply["error"]["code"], len(model.requests)) == (502, "model_output_invalid", 2)
    assert reply["_dg"]["credits"]["llm"] > 0
    model.script(Cut("Once upon"), Cut("12"))
    assert server.call("inference.invoke", prompt="?")["partial"]
    assert "cut off" in server.fail("inference.invoke", prompt="?", schema={"type": "integer"})["message"]


def test_a_model_that_reasons_is_given_room(server, model):
    model.script(Cut("", reasoning="Hmm."), "Oslo.")
    assert server.call("inference.invoke", prompt="?", task="small", max_tokens=10)["text"] == "Oslo."
    assert [request.body["max_tokens"] for request in model.requests] == [10, 8010]


def test_failures_are_bounded_and_hide_the_key(server, model):
    model.script(Fault(503), "Fine.")
    assert server.call("inference.invoke", prompt="?")["text"] == "Fine."
    model.script(*[Fault(500, "bad key sk-scripted")] * 5)
    error = server.fail("inference.invoke", prompt="?")
    assert error["code"] == "model_error" and "bad key ***" in error["message"] and len(model.requests) == 3
    late = threading.Event()
    model.script(lambda _: str(late.wait(20)))
    assert server.fail("inference.invoke", prompt="?", timeout=0.05)["code"] == "model_timeout"
    late.set()
    assert "sk-scripted" not in server.log


def test_nothing_is_sent_that_cannot_be_paid_for_or_checked(server, model):
    poor = server.account("poor", credits=20)
    assert poor.fail("inference.invoke", prompt="?", max_tokens=50_000)["code"] == "insufficient_credits"
    for schema in ({"type": "thing"}, {"$ref": f"{model.url}/schema"}):
        assert server.fail("inference.invoke", prompt="?", schema=schema)["code"] == "invalid_arguments"
    assert "key_variable" in server.fail("inference.invoke", prompt="?", task="keyless")["message"]
    assert not model.requests
    model.script("Yes.")
    credits = poor.call("inference.invoke", prompt="?" * 2000)["_dg"]["credits"]
    assert credits["charged"] == 5 and credits["remaining"] >= 14


def test_the_report_names_each_model(server, model):
    report = server.operator.call("operator.report")
    assert report["models"]["small"] == f"tiny at {model.origin.removeprefix('http://')} (openai)"
    assert "the model for keyless" in report["problems"] and "sk-scripted" not in json.dumps(report)


def test_no_variable_of_an_sdk_sets_a_model():
    environ = AMBIENT | {"OPENAI_BASE_URL": "http://localhost:1/v1"}
    assert not chosen({}, environ).models
    assert chosen({}, environ | {"HORNCELL_MODEL": "m"}).problems.keys() == {"default"}
    written = {"default": ModelSettings(model="m", url="http://a", key_variable="OPENAI_API_KEY")}
    assert not chosen(written, environ | {"HORNCELL_MODEL_URL": "http://b"}).of("any").key_variable


def test_with_no_model_each_path_says_so(gateway):
    ref = gateway.call("tables.deals")["cache_ref"]
    for tool, args in {
        "inference.invoke": {"prompt": "Hi"},
        "prism.refract": {"cache_ref": ref, "goal": VAGUE},
        "logic.query": {"question": "Who owns it?"},
        "logic.constrain": {"rule": "Stock is never negative."},
    }.items():
        assert gateway.fail(tool, **args)["code"] == "model_required"
    reply = gateway.call("prism.analyze", cache_ref=ref, goal="what stands out")
    assert f"{sum(deal['Amount'] for deal in DEALS):,}" in reply["result"] and reply["_dg"]["degraded"]
    assert "not verified" in str(gateway.call("discovery.plan", goal="get the deals", verify=True)["_dg"])


def test_refract_asks_no_model_what_the_grammar_reads(server, model, deals):
    reply = server.call("prism.refract", cache_ref=deals, goal="total Amount of Closed Won deals by Region")
    assert (totals(reply["records"]), reply["route"], model.requests) == (WON, "symbolic", [])
    assert server.call("ctc.certify", cache_ref=reply["_dg"]["cache_ref"])


def test_refract_mends_a_models_form_and_shows_it_no_row(server, model, deals):
    model.script(FORM | {"select": [{"agg": "sum", "column": "Name"}]}, FORM)
    reply = server.call("prism.refract", cache_ref=deals, goal=VAGUE)
    assert (totals(reply["records"]), reply["route"]) == (WON, "model") and "Closed Won" in reply["reading"]
    assert "to mean: Closed Won" in reply["_dg"]["degraded"][0]
    assert model.requests[0].size < 8000 and DEALS[100]["Id"] not in model.requests[1].text
    model.script(FORM | {"possible": False})
    assert server.fail("prism.refract", cache_ref=deals, goal="who is their boss")["code"] == "unanswerable"


def test_a_filter_that_nobody_asked_for_is_sent_back_and_then_fails(server, model, deals):
    goal = "how much did we scoop up in each patch"
    model.script(FORM, FORM | {"where": []})
    reply = server.call("prism.refract", cache_ref=deals, goal=goal)
    assert "Closed Won" not in reply["reading"] and "does not say Closed Won" in model.requests[1].text
    model.script(FORM, FORM)
    assert server.fail("prism.chart", cache_ref=deals, goal=goal)["code"] == "model_output_invalid"


def test_analyze_lets_no_invented_figure_through(server, model, deals):
    true = f"The total Amount is {sum(deal['Amount'] for deal in DEALS):,}."
    model.script({"answer": "The total Amount is 987,654."}, {"answer": true})
    reply = server.call("prism.analyze", cache_ref=deals, goal="what stands out")
    assert (reply["result"], reply["route"]) == (true, "model") and "987,654" in model.requests[1].text
    model.script(*[{"answer": f"The total Amount is 987,65{n}."} for n in range(5)])
    reply = server.call("prism.analyze", cache_ref=deals, goal="what stands out")
    assert reply["route"] == "symbolic" and "987,65" not in json.dumps(reply) and len(model.requests) == 3


def test_render_has_a_section_for_each_question(server, model, deals):
    question = "total Amount of Closed Won by Region"
    page = server.call("prism.render", cache_ref=deals, goal="<Sales>", sections=[question], format="html")
    assert f"<h2>{question}</h2>" in page["text"] and "<h1>&lt;Sales&gt;</h1>" in page["text"]
    assert all(f">{total}</td>" in page["text"] for total in WON.values()) and not model.requests


def test_a_chart_is_an_image_and_a_ref(server):
    rows = [{"a.b": name, "n": n} for n, name in enumerate(["<script>", "R&D\x01", "<script>"])]
    reply = server.call("prism.chart", payload=rows, format="svg")
    [block] = reply["content"]
    svg = base64.b64decode(block["data"]).decode()
    shown = {node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}
    assert {"<script>", "R&D", "Sum of n by a.b"} <= shown
    assert server.call("text.lines", cache_ref=reply["_dg"]["cache_ref"])["text"] == svg
    assert totals(server.call("prism.paginate", cache_ref=reply["data_ref"])["records"])["<script>"] == 2
    assert "'a.b'" in server.fail("prism.chart", payload=rows, x="ab")["message"]


def test_perform_analyzes_reshapes_and_charts(server, model):
    model.script(FORM)
    stages = {"analyze": "how many deals", "refract": VAGUE, "chart": True}
    reply = server.call("discovery.perform", tool_name="tables.deals", **stages)
    result = reply["result"]
    assert totals(result["records"]) == WON and str(len(DEALS)) in result["analysis"]["result"]
    assert base64.b64decode(reply["content"][0]["data"]).startswith(b"\x89PNG")
    assert result["chart"]["x"] == "Region" and reply["_dg"]["credits"]["llm"] > 0
    assert "preview" in server.call(
        "discovery.perform", tool_name="tables.deals", refract="how many deals", head=True
    )
    reply = server.call("discovery.perform", tool_name="tables.deals", refract=VAGUE)
    assert reply["record_count"] == len(DEALS) and reply["pipeline_error"]["code"] == "model_error"
    stages = {"analyze": {"mode": "wild"}, "args": {"prolog": "piped(1).", "namespace": "piped"}}
    assert server.fail("discovery.perform", tool_name="logic.assert", **stages)["code"] == "invalid_arguments"
    assert "piped" not in str(server.call("logic.worlds"))


def test_a_doubted_plan_does_not_run(server, model):
    goal = {"goal": "get the deals table", "verify": True, "execute": True}
    model.script({"reason": "It is wrong.", "fits": False}, {"reason": "It is right.", "fits": True})
    doubted, trusted = server.call("discovery.plan", **goal), server.call("discovery.plan", **goal)
    assert not doubted["executed"] and "It is wrong." in doubted["missing"][0]["reason"]
    assert (
        trusted["executed"] and trusted["verification"]["fits"] and "tables.deals" in model.requests[0].text
    )


def test_plain_language_in_a_cell(server, model):
    def stock(value):
        return {"facts": [{"type": "metric", "entity": "O'Nut", "metric": "stock", "value": value}]}

    model.script(stock(4100), stock(4000))
    stored = server.call("logic.remember", statement="We hold 4k of O'Nut.")
    assert stored["prolog"] == "metric('O\\'Nut', stock, 4000)." and stored["count"] == 1
    assert server.call("logic.query", question=stored["prolog"])["total"] == 1 and len(model.requests) == 2

    rule = "flux(negative, X) :- metric(X, stock, N), N < 0."
    model.script({"prolog": "flux(a) :- shell(ls)."}, {"prolog": rule})
    added = server.call("logic.constrain", rule="Stock is never negative.")
    assert added["prolog"] == rule and added["_dg"]["ctc"] and "shell" in model.requests[1].text
    model.script(stock(-2), stock(2))
    assert server.fail("logic.remember", statement="O'Nut is at -2.")["code"] == "constraint_violated"

    model.script({"prolog": "stock(X, N)"}, {"prolog": "metric(X, stock, N)"})
    reply = server.call("logic.query", question="What do we hold?")
    assert (reply["results"], reply["prolog"]) == ([{"X": "O'Nut", "N": 4000}], "metric(X, stock, N)")
    assert stored["prolog"] in model.requests[0].text and reply["_dg"]["ctc"] and reply["total"] == 1


def test_a_models_goal_calls_no_tool_and_a_typo_reaches_no_model(server, model):
    model.script({"prolog": "call_tool('logic.forget', _{all: true}, R)"})
    assert "policy_denied" in str(server.fail("logic.query", question="What is there?"))
    model.script()
    assert server.fail("logic.constrain", rule="big(X) :- metric(X, ")["code"] == "rule_refused"
    assert not model.requests


class Cells(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.texts, self.tags = [], set()
        self.feed(page.partition("<table>")[2].replace(">\n<", "><"))

    def handle_starttag(self, tag, _):
        self.tags.add(tag)
        self.texts += [""] * (tag == "td")

    def handle_data(self, data):
        if self.texts:
            self.texts[-1] += data.strip("\n")


def sheet_of(file):
    book = CalamineWorkbook.from_filelike(io.BytesIO(file))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


PIECES = [*"=+@|\\*_`<>[]()!&;#\"',ax1é", "<r>", "</r>", "&amp;", "~~", "<b>", "http://a.b", "_x0041_"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@settings(max_examples=15)
@given(texts=st.lists(TEXTS, min_size=1, max_size=20))
def test_exported_text_stays_text(server, texts):
    texts = [*texts, "=1+1", "<r>a</r>", "![x](y)"]

    def exported(form):
        return server.call("prism.export", payload=[{"t": text} for text in texts], format=form)

    file = base64.b64decode(exported("xlsx")["content"][0]["resource"]["blob"])
    sheet = sheet_of(file)
    assert [row[0] for row in sheet] == ["t", *texts]
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(file)).read("xl/worksheets/sheet1.xml")
    markdown = MarkdownIt("gfm-like", {"linkify": False}).render(exported("markdown")["text"])
    for page in map(Cells, (exported("html")["text"], markdown)):
        assert page.texts == texts and page.tags <= {"thead", "tbody", "tr", "th", "td"}
    cells = [row["t"] for row in csv.DictReader(io.StringIO(exported("csv")["text"]))]
    assert all(
        cell in (text, f"'{text}") and cell[0] not in "=@" for cell, text in zip(cells, texts, strict=True)
    )
    assert [json.loads(line)["t"] for line in exported("jsonl")["text"].splitlines()] == texts


def test_a_sheet_keeps_types_and_long_numbers(server, deals):
    def first_row(**data):
        [block] = server.call("prism.export", format="xlsx", **data)["content"]
        return sheet_of(base64.b64decode(block["resource"]["blob"]))[1]

    assert first_row(content="id,share,code\n1234567890123456789,0.5,007\n") == [
        "1234567890123456789",
        0.5,
        "007",
    ]
    some = server.call("frame.slice", cache_ref=deals, limit=1)["_dg"]["cache_ref"]
    assert first_row(cache_ref=some)[-1].isoformat() == DEALS[0]["CloseDate"]
