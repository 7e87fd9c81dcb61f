import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from harness import Server, eventually

SPANS = []


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
        SPANS.extend(
            span for each in sent.resource_spans for scope in each.scope_spans for span in scope.spans
        )
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
        env["OTEL_BSP_SCHEDULE_DELAY"] = "50"
        with Server(
            tmp_path_factory.mktemp("home"), "--example", settings="[traces]\nenabled = true", env=env
        ) as up:
            yield up
        collector.shutdown()


def test_usage_agrees_with_the_ledger_and_nets_what_was_read(server):
    ann = server.account("ann")
    ref = ann.call("tables.deals")["cache_ref"]
    ann.fail("frame.sort", cache_ref=ref, by=["none"])
    saved = ann.call("lumen.usage", by=[])["totals"]["tokens_saved"]
    assert saved > 100_000
    ann.call("frame.sort", cache_ref=ref, by=["Amount"], head=False)

    usage = ann.call("lumen.usage", by=["tool"])
    rows = {row["tool"]: (row["calls"], row["failures"]) for row in usage["records"]}
    assert rows == {"frame.sort": (2, 1), "lumen.usage": (1, 0), "tables.deals": (1, 0)}
    assert usage["totals"]["tokens_saved"] < 0
    assert ann.fail("lumen.usage", all_accounts=True)["code"] == "forbidden"
    everyone = server.operator.call("lumen.usage", by=["account", "day"], all_accounts=True)["records"]
    [(spent,)] = server.stored("SELECT spent FROM accounts WHERE name = 'ann'")
    assert sum(row["credits"] for row in everyone if row["account"] == "ann") == spent


def test_the_log_is_redacted_searchable_and_private(server):
    bob = server.account("bob")
    bob.call("watchtower.log", message="Paid 100%", level="error", data={"card": "4111 1111 1111 1111"})
    bob.call("watchtower.log", message="Paid 100 times")
    [found] = bob.call("watchtower.search", containing="PAID 100%")["records"]
    assert found["data"]["card"].startswith("[card:")
    assert len(bob.call("watchtower.search", level="warning")["records"]) == 1
    assert bob.call("watchtower.search", limit=1)["partial"]
    assert server.account("cat").call("watchtower.search")["records"] == []


def test_metrics_show_a_token_its_own_account(server):
    def calls(client):
        families = text_string_to_metric_families(client.request("GET", "/metrics")[2].decode())
        return [each for family in families for each in family.samples if each.name == "horncell_calls_total"]

    dan = server.account("dan")
    dan.call("data.count", payload=[1])
    [own] = calls(dan)
    assert (own.labels, own.value) == (
        {"account": "dan", "server": "", "tool": "data.count", "status": "ok"},
        1,
    )
    assert own in calls(server.operator)
    assert server.request("GET", "/metrics", headers={"Authorization": ""})[0] == 401


def test_a_nested_call_is_a_child_span(server):
    server.call("flow.into", plan=[{"id": "a", "tool": "data.keys", "args": {"payload": {"secret": 1}}}])
    [flow] = eventually(lambda: [span for span in SPANS if span.name == "execute_tool flow.into"])
    [step] = [span for span in SPANS if span.name == "execute_tool data.keys"]
    assert (step.trace_id, step.parent_span_id) == (flow.trace_id, flow.span_id)
    assert "secret" not in f"{flow}{step}"
