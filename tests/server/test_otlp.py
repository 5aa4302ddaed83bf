"""The server as OTLP/HTTP specifies it, against the real SDK and its messages."""

import httpx2
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from support.server import ADMIN, TRACE, serve

import evalnb

PROTOBUF = "application/x-protobuf"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    ws = evalnb.Workspace(tmp_path_factory.mktemp("ws"))
    with serve(ws.path) as server:
        yield ws, server


def post(server, content, key=TRACE, **headers):
    headers |= {"Content-Type": PROTOBUF, "X-API-Key": key}
    return httpx2.post(f"{server.url}/v1/traces", content=content, headers=headers, trust_env=False, timeout=60)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["", "/api/traces/otel"])
def test_an_exporter_that_adds_its_own_path_delivers_all_but_the_health_checks(shared, monkeypatch, path):
    ws, server = shared
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url + path)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"x-api-key={TRACE}")
    provider, before = TracerProvider(), len(ws.traces())
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    tracer = provider.get_tracer("test")
    tracer.start_span("GET /health", attributes={"http.route": "/health"}).end()
    with tracer.start_as_current_span("POST /ask", attributes={"http.route": "/ask"}):
        tracer.start_span("chat", attributes={"openinference.span.kind": "LLM", "input.value": "Hi"}).end()
    assert ws.traces()[["name", "input"]].values.tolist()[before:] == [["POST /ask", "Hi"]]


def test_rejected_spans_are_counted_in_protobuf(shared):
    good = {"trace_id": b"t" * 16, "span_id": b"s" * 8, "attributes": [{"key": "input.value"}]}
    for spans, rejected in (([good], 0), ([good, {"name": "no id"}, {"name": "none either"}], 2)):
        request = service.ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": spans}]}])
        reply = service.ExportTraceServiceResponse.FromString(post(shared[1], request.SerializeToString()).content)
        assert reply.HasField("partial_success") == bool(rejected)
        assert reply.partial_success.rejected_spans == rejected
    assert "no traceId" in reply.partial_success.error_message


def test_rejected_spans_are_counted_in_json(shared):
    spans = [{"traceId": "ab", "spanId": "cd", "name": "GET /health"}, {"spanId": "ef"}]
    status, reply = shared[1].curl("/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}, key=TRACE)
    assert status == 200
    assert reply["partialSuccess"]["rejectedSpans"] == 1
    assert reply["ignored"] == 1


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [({}, 400, "not an OTLP"), ({"key": ADMIN}, 401, "trace key"), ({"Content-Encoding": "gzip"}, 400, "gzip")],
)
def test_a_protobuf_request_gets_a_protobuf_error(shared, options, status, cause):
    reply = post(shared[1], b"\xff\xff\xff", **options)
    assert reply.status_code == status
    assert reply.headers["content-type"] == PROTOBUF
    assert cause in Status.FromString(reply.content).message


def test_a_rules_webhook_with_only_links_is_reported_and_none_is_followed(shared, endpoint):
    run = {"id": "r", "run_type": "chain", "inputs_s3_urls": {"ROOT": {"presigned_url": endpoint.url}}}
    _, reply = shared[1].curl("/api/traces/langsmith", {"rule_id": "x", "runs": [run]}, key=TRACE)
    assert "links in place of the inputs or outputs of 1 run" in reply["warnings"][0]
    assert endpoint.requests == []
