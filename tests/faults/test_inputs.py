"""Generated requests: none is answered with a 500, and none ends the server."""

import json

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import checks

from fuzzing import Fuzzer, server_in, tools
from horncell.front import app, openapi

EXAMPLES = 5
CONFORMANCE = (
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with server_in(tmp_path_factory.mktemp("inputs")) as server:
        yield server
        assert "Traceback" not in server.log


def test_the_document_has_every_route(server):
    served = server.request("GET", "/nowhere")[2].decode().partition("The routes are ")[2].partition('."')[0]
    routes = {*served.split(", "), *(f"/{route}" for route in app.OPEN)}
    described = json.loads(server.request("GET", "/openapi.json")[2])["paths"]
    assert routes <= described.keys()
    assert all(any(path.startswith(f"/{prefix}") for path in described) for prefix in app.PREFIXED)


def test_every_route_answers_as_the_document_says(server):
    schema = schemathesis.openapi.from_dict(json.loads(openapi.document()))
    schema.validate()
    for operation in (each.ok() for each in schema.get_all_operations()):
        modes = schemathesis.GenerationMode if operation.body else [schemathesis.GenerationMode.POSITIVE]
        for mode in modes:
            examples = EXAMPLES if operation.body else 1

            @settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode))
            def answers(case):
                response = case.call(server.url, headers=server.headers)
                assert response.status_code != 500
                case.validate_response(response, checks=list(CONFORMANCE))

            answers()


def test_tools_take_what_their_schemas_describe_and_refuse_near_misses(server):
    fuzzer = Fuzzer(1)
    assert fuzzer.faults(server, map(fuzzer.call_of, tools())) == []


@pytest.mark.parametrize("kind", [Fuzzer.frame_calls, Fuzzer.rule_calls])
def test_parsers_answer_any_text(server, kind):
    fuzzer = Fuzzer(1)
    assert fuzzer.faults(server, (call for _ in range(60) for call in kind(fuzzer))) == []


def test_an_empty_list_in_evidence_is_no_figure(server):
    assert server.call("agents.verify", answer="It is 2.", evidence=[{"n": 2, "tags": []}])["passed"]


def test_a_charts_labels_stay_text(server):
    labels = {"x_label": 'a\nb\\" + 1', "y_label": "c\\"}
    assert server.call("prism.chart", payload=[2, 3], chart_type="line", format="svg", **labels)["content"]
