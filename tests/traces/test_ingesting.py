import json
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from evalnb import evaluators as ev
from evalnb.errors import EvalnbWarning, InvalidInputError, NotFoundError
from evalnb.formats.traces import assembling, reading
from evalnb.records.messages import tool_calls

ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Weather in Oslo?"}]
CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "c", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}],
}
ANSWER = {"role": "assistant", "content": "Rain."}


def counts(result):
    return result.imported, result.updated, result.skipped, len(result.errors)


def essentials(ws):
    (row,) = ws.traces().itertuples()
    return (
        row.input,
        row.output,
        [(call["name"], call["arguments"]) for call in tool_calls(row.steps)],
        row.input_tokens,
    )


EXPECTED = ("Weather in Oslo?", "Rain.", [("weather", {"city": "Oslo"})], 20)


def langsmith_runs():
    def run(n, kind, inputs, outputs):
        link = {"parent_run_id": "r0", "prompt_tokens": 10} if n else {}
        return {
            "run_id": f"r{n}",
            "trace_id": "r0",
            "run_type": kind,
            "name": "weather",
            "start_time": f"2026-01-01T00:00:0{n}",
            "inputs": inputs,
            "outputs": outputs,
        } | link

    serialised = {"lc": 1, "id": ["langchain", "schema", "messages", "AIMessage"], "kwargs": {"content": "Rain."}}
    return [
        run(0, "chain", {}, None),
        run(1, "llm", {"messages": [ASKED]}, {"choices": [{"message": CALL}]}),
        run(2, "tool", {"input": "{'city': 'Oslo'}"}, {"output": "wet"}),
        run(3, "llm", {"messages": [*ASKED, CALL]}, {"generations": [[{"text": "Rain.", "message": serialised}]]}),
    ]


def langfuse_observations():
    def observation(n, kind, given, made):
        twice = {"input": json.dumps(json.dumps(given)), "output": json.dumps(made), "usageDetails": {"input": 10}}
        return {
            "id": f"o{n}",
            "traceId": "t",
            "type": kind,
            "name": "weather",
            "parentObservationId": "o0",
            "startTime": f"2026-01-01T00:00:0{n}Z",
        } | twice

    return [
        observation(1, "GENERATION", ASKED, CALL),
        observation(2, "TOOL", {"city": "Oslo"}, "wet"),
        observation(3, "GENERATION", ASKED, ANSWER),
    ]


@pytest.mark.parametrize("records", [langsmith_runs(), langfuse_observations()])
def test_spans_join_their_trace_in_any_order_and_twice_is_once(ws, records):
    outcomes = [counts(ws.ingest_traces(record)) for record in random.Random(1).sample(records, len(records))]
    assert outcomes == [(1, 0, 0, 0)] + [(0, 1, 0, 0)] * (len(records) - 1)
    assert (counts(ws.ingest_traces(records)), essentials(ws)) == ((0, 0, 1, 0), EXPECTED)


def test_a_langfuse_csv_export_and_jsonl_read_as_the_objects_do(ws, write):
    rows = [row | {"usageDetails": json.dumps(row["usageDetails"])} for row in langfuse_observations()]
    ws.ingest_traces(write("\ufeff" + pd.DataFrame(rows).to_csv(index=False, sep=";"), "export.csv"))
    assert essentials(ws) == EXPECTED
    assert counts(ws.ingest_traces(write("\n".join(map(json.dumps, rows)), "export.jsonl"))) == (0, 0, 1, 0)


def test_a_rule_webhook_holds_unrelated_runs_and_a_patch_completes_a_post(ws):
    runs = [{"id": one, "trace_id": one, "run_type": "chain", "inputs": {"q": one}, "outputs": None} for one in "ab"]
    ws.ingest_traces({"patch": [{"id": "a", "trace_id": "a", "outputs": {"answer": "A"}}]})
    ws.ingest_traces({"rule_id": "x", "runs": runs})
    assert ws.traces("langsmith")[["input", "output"]].fillna("").values.tolist() == [["a", "A"], ["b", ""]]


def parts(role, *contents):
    return json.dumps([{"role": role, "parts": list(contents)}])


CONVENTIONS = {
    "genai": [
        {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 10}
        | {
            "gen_ai.input.messages": parts("user", {"type": "text", "content": "Weather in Oslo?"}),
            "gen_ai.output.messages": parts("assistant", made),
        }
        for made in (
            {"type": "tool_call", "name": "weather", "arguments": {"city": "Oslo"}},
            {"type": "text", "content": "Rain."},
        )
    ],
    "openinference": [
        {
            "openinference.span.kind": "LLM",
            "llm.token_count.prompt": 10,
            "llm.output_messages.0.message.role": "assistant",
        }
        | {
            f"llm.input_messages.{n}.message.{key}": value
            for n, message in enumerate(ASKED)
            for key, value in message.items()
        }
        | {f"llm.output_messages.0.message.{key}": value for key, value in made.items()}
        for made in (
            {
                "tool_calls.0.tool_call.function.name": "weather",
                "tool_calls.0.tool_call.function.arguments": '{"city": "Oslo"}',
            },
            {"content": "Rain."},
        )
    ],
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_spans_of_the_real_sdk_ingest_as_objects_and_as_protobuf(ws, convention):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    with tracer.start_as_current_span("request"):
        for attributes in CONVENTIONS[convention]:
            tracer.start_span("call", attributes=attributes).end()
    for form in (encode_spans(exporter.get_finished_spans()).SerializeToString(), exporter.get_finished_spans()):
        ws.ingest_traces(form)
        assert essentials(ws) == EXPECTED


def test_a_generic_payload_keeps_unknown_keys_and_an_id_may_be_in_two_sources(ws):
    payload = {
        "id": "r0",
        "task_description": "Sum",
        "output": {"n": 3},
        "steps": [{"tool": "add", "args": {"a": 1}}],
        "team": "x",
    }
    ws.ingest_traces([payload, {"input": "no id"}, {"input": "no id"}, *langsmith_runs()])
    assert list(ws.traces()["source"]) == ["webhook", "webhook", "langsmith"]
    assert (ws.trace("r0").input, ws.trace("r0").payload) == ("Sum", {"trace": payload})
    assert counts(ws.ingest_traces(langsmith_runs())) == (0, 0, 1, 0)


def test_a_malformed_record_is_reported_with_its_place_and_the_rest_are_stored(ws, write):
    deep = json.loads('{"input":' + "[" * 70 + "]" * 70 + "}")
    with pytest.warns(EvalnbWarning, match="5 malformed"):
        result = ws.ingest_traces(
            [{"input": "a"}, 7, {"x": 1}, {"runs": [{"name": "n"}]}, deep, {"input": "x" * 11_000_000}]
        )
    assert (counts(result), [error["position"] for error in result.errors]) == (
        (1, 0, 0, 5),
        ["[1]", "[2]", "[3].runs[0]", "[4]", "[5]"],
    )
    assert ws.ingest_traces(write('{"input": "b"}\n{bad\n', "t.jsonl")).errors[0]["position"] == "t.jsonl, line 2"
    with pytest.raises(InvalidInputError, match="not valid JSON"):
        ws.ingest_traces(write("{", "t.json"))
    with pytest.raises(InvalidInputError, match="empty"):
        ws.ingest_traces(write("", "t.jsonl"))
    assert len(ws.traces()) == 2


KEYS = (
    "id trace_id traceId spanId run_type runs spans observations attributes key value events status input inputs "
    "outputs output messages role content tool_calls parts type name steps timestamp dotted_order"
)
JSON = st.recursive(
    st.none()
    | st.integers()
    | st.sampled_from(["a", "llm", "user", "assistant", "GENERATION", "gen_ai.prompt.0", "[1]", "gen_ai.choice"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=6),
    max_leaves=20,
)


@pytest.mark.slow
@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(KEYS.split()), JSON), st.sampled_from(list(reading.READERS)))
def test_any_object_is_a_trace_or_a_reported_error(raw, source):
    for _, piece in reading.read({"id": "i", "traceId": "t", "spanId": "s"} | raw, source):
        assert (
            isinstance(piece, InvalidInputError)
            or assembling.assemble("t", piece.source, {piece.span_id: piece.raw}).source
        )


def test_imported_traces_work_with_runs_trajectories_and_dpo_as_they_are(ws, tmp_path):
    ws.ingest_traces([*langsmith_runs()[:3], {"id": "w", "input": "Hello"}, {"id": "silent", "output": "?"}])
    ds = ws.create_dataset("d")
    assert ds.import_traces(source="langsmith").imported == 1
    ds.update({"r0": {"expected_output": "Snow."}})
    ws.ingest_traces(langsmith_runs()[3])
    change = ds.import_traces()
    assert (change.imported, change.updated, change.warnings) == (1, 1, ["Left out 1 trace that recorded no input."])
    data = ds.read(where={"metadata.trace_id": "r0"})
    assert list(
        ws.run(data, evaluators=[ev.tool_use("weather", {"city": "Oslo"}), ev.exact_match()]).summary()["mean"]
    ) == [1, 0]
    assert json.loads(data.export(tmp_path / "a.jsonl", format="dpo").path.read_text()) == {
        "prompt": "Weather in Oslo?",
        "chosen": "Snow.",
        "rejected": "Rain.",
    }
    assert not ds.import_traces(ids=ws.traces()[:1]).changed
    with pytest.raises(NotFoundError):
        ds.import_traces(ids=["nope"])


def test_a_second_trace_with_the_same_input_does_not_overwrite_the_first(ws):
    ws.ingest_traces([{"id": n, "input": "same", "output": n} for n in "ab"])
    ds = ws.create_dataset("d")
    assert [ds.import_traces().imported, ds.import_traces().changed, ds.read()[0].metadata["outputs"]] == [
        1,
        False,
        "a",
    ]
    assert ds.import_traces(match_on="id").imported == 1


@pytest.mark.parametrize(
    ("name", "asked", "answered", "tools"),
    [
        ("langfuse_langgraph-python-2025-08-22", "Search the web", "The search for", ["Web-Search"]),
        ("langfuse_llamaindex-2025-06-05", "What is Langfuse?", "Langfuse is", []),
        ("langfuse_openai-agents-2025-09-30", "What's the weather", "The weather", ["get_weather"]),
        ("langsmith_ingest_plain", "howdy", "Howdy", []),
        ("langsmith_ingest_stream", "howdy", "Howdy", []),
        ("otel_anyagent_openai", "Find what year", "[{", ["get_current_time", "write_file"]),
        ("otel_tempo_export", "list all helm", "", ["helm_list_releases"]),
    ],
)
def test_public_samples(ws, data, name, asked, answered, tools):
    assert [counts(ws.ingest_traces(data / "traces" / f"{name}.json")) for _ in range(2)] == [
        (1, 0, 0, 0),
        (0, 0, 1, 0),
    ]
    (row,) = ws.traces().itertuples()
    print(row.input, "=>", str(row.output)[:200], row.input_tokens)
    assert (row.input.startswith(asked), bool(row.output), str(row.output).startswith(answered)) == (True, True, True)
    assert [call["name"] for call in tool_calls(row.steps)] == tools


@pytest.mark.parametrize(
    "extra",
    [
        {"run_id": "r"},
        {"timestamp": "2026-01-01", "sessionId": "s", "project_id": "p"},
        {"traceId": "t", "spanId": "s"},
        {"traceId": "t"},
        {"data": {"a": 1}},
    ],
)
@pytest.mark.parametrize("field", ["input", "description"])
def test_a_generic_trace_may_hold_keys_that_other_formats_use(ws, extra, field):
    ws.ingest_traces([{"id": n, field: f"q{n}", "output": "o"} | extra for n in "ab"])
    assert ws.traces()[["source", "input", "output"]].values.tolist() == [["webhook", f"q{n}", "o"] for n in "ab"]


@pytest.mark.parametrize(
    ("inputs", "outputs", "asked", "answered"),
    [
        ({"prompt": "hi"}, {"generations": [{"text": "yo"}]}, "hi", "yo"),
        ({"q": "Capital?", "choices": ["Paris", "Rome"]}, {"tags": ["urgent"]}, None, ["urgent"]),
        (
            {"messages": [{"role": "user", "content": "Sum up"}], "document": "A", "temperature": 1},
            {"tags": []},
            {"input": "Sum up", "document": "A"},
            [],
        ),
    ],
)
def test_a_roots_own_fields_are_kept(ws, inputs, outputs, asked, answered):
    ws.ingest_traces({"id": "r", "run_type": "chain", "inputs": inputs, "outputs": outputs})
    assert (ws.trace("r").input, ws.trace("r").output) == (asked or inputs, answered)


def test_a_span_id_that_only_looks_like_base64_is_taken_as_it_is(ws):
    span = {"spanId": "a===========", "traceId": "ab", "attributes": {"input.value": "Hi"}}
    assert ws.ingest_traces(span).imported == 1


def test_importing_again_keeps_a_redaction_and_takes_what_is_new(ws):
    ws.ingest_traces({"id": "a", "input": "Card 4111", "output": "4111 is fine"})
    (ds := ws.create_dataset("d")).import_traces()
    ds.update({"a": {"input": "Card XXXX", "metadata.outputs": "XXXX is fine"}})
    change = ds.import_traces()
    assert (change.changed, list(change.conflicts["field"])) == (False, ["input", "metadata.outputs"])
    ws.ingest_traces({"id": "a", "input": "Card 4111", "output": "4111 is declined", "steps": [{"output": "Checked"}]})
    ds.import_traces()
    assert ds.read()[0].inputs == {"input": "Card XXXX"}
    assert ds.read()[0].metadata["outputs"] == "XXXX is fine"
    assert ds.read()[0].metadata["steps"] == [{"output": "Checked"}]


@pytest.mark.parametrize("header", ["ID,INPUT,OUTPUT", "Id,input,Output"])
def test_a_sheet_of_traces_is_read_whatever_the_case_of_its_header(ws, tmp_path, header):
    (path := tmp_path / "traces.csv").write_text(f"{header}\nr1,Can I pay?,Yes\n")
    ws.ingest_traces(path)
    assert ws.traces()[["trace_id", "input", "output"]].values.tolist() == [["r1", "Can I pay?", "Yes"]]


@pytest.mark.parametrize("kind", ["sheet", "frame"])
@pytest.mark.parametrize(
    "header", ["Trace ID,Task,Output,Name,Timestamp", "ID,Task Description,OUTPUT,NAME,Created At"]
)
def test_every_column_of_a_table_of_traces_is_found_under_another_spelling(ws, tmp_path, header, kind):
    (path := tmp_path / "traces.csv").write_text(f"{header}\nr1,Can I pay?,Yes,chat,2026-03-14\n")
    ws.ingest_traces(path if kind == "sheet" else pd.read_csv(path))
    found = ws.traces()
    assert found[["trace_id", "input", "output", "name"]].values.tolist() == [["r1", "Can I pay?", "Yes", "chat"]]
    assert found["time"][0].day == 14


def test_a_payloads_capitalised_keys_are_read_and_kept_as_they_are(ws):
    ws.ingest_traces(payload := {"id": "r1", "input": "Can I pay?", "Output": "Yes", "Error": "slow"})
    assert ws.traces()[["output", "error"]].values.tolist() == [["Yes", "slow"]]
    assert ws.trace("r1").payload == {"trace": payload}


@pytest.mark.parametrize("header", ["traceId,step", "Trace ID,Span ID"])
def test_rows_that_are_parts_of_one_trace_do_not_overwrite_each_other(ws, tmp_path, header):
    (path := tmp_path / "traces.csv").write_text(f"{header},input\nt,1,Hello\nt,2,Bye\n")
    assert ws.ingest_traces(path).imported == 2
