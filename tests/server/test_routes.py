import gzip
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbclient
import nbformat
import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from support.endpoints import completion
from support.processes import wait_until
from support.server import ADMIN, TRACE, serve

import evalnb
from evalnb.errors import EvalnbWarning, InvalidInputError
from evalnb.server import config

D, E = "/datasets/api/datasets", "/datasets/api/experiments"
EXAMPLES = [
    {"id": f"e{n}", "inputs": {"q": f"Q{n}"}, "reference_outputs": {"a": "yes"}, "metadata": {"outputs": "no"}}
    for n in range(3)
]
EXACT = [{"name": "exact_match"}]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    ws = evalnb.Workspace(tmp_path_factory.mktemp("ws"))
    with serve(ws.path) as server:
        yield ws, server


@pytest.mark.slow
def test_curl_walks_the_routes(ws, tmp_path):
    with serve(ws.path) as server:
        curl = server.curl
        assert curl(D, {"name": "qa", "description": "First"})[0] == 201
        assert curl(D, {"name": "qa", "description": "Other"})[1] | {"created_at": 0} == {
            "name": "qa",
            "description": "First",
            "created_at": 0,
            "versions": [],
        }
        status, version = curl(
            f"{D}/qa/examples", b"\xef\xbb\xbf" + json.dumps({"examples": EXAMPLES, "note": "start"}).encode()
        )
        assert (status, version["version_id"], version["example_count"], version["note"]) == (201, "v0001", 3, "start")
        assert curl(f"{D}/qa/tag", {"version_id": "v0001", "tag": "prod"}) == (200, {"tagged": True})
        curl(f"{D}/qa/examples", {"examples": [{"id": "e0", "inputs": {"q": "Q1"}, "split": "train"}]})
        assert curl(f"{D}/qa/examples?splits=train")[1] == [
            {"id": "e0", "inputs": {"q": "Q1"}, "reference_outputs": None, "metadata": {}, "split": "train"}
        ]
        assert curl(f"{D}/qa/examples?as_of=prod")[1] == [example | {"split": "test"} for example in EXAMPLES]
        assert [one["tags"] for one in curl(D)[1][0]["versions"]] == [["prod"], []]
        assert curl(f"{D}/qa/export?format=dpo", None, "-OJ", "-D", "headers", cwd=tmp_path)[0] == 200
        assert json.loads((tmp_path / "qa_dpo.jsonl").read_text().splitlines()[0]) == {
            "prompt": "Q1",
            "chosen": "yes",
            "rejected": "no",
        }
        assert {"x-skipped-examples: 1", "content-type: application/x-ndjson"} <= set(
            (tmp_path / "headers").read_text().splitlines()
        )

        _, old = curl(f"{E}/run", {"dataset": "qa", "evaluators": EXACT, "as_of": "prod"})
        status, new = curl(
            f"{E}/run",
            {
                "dataset": "qa",
                "evaluators": EXACT,
                "as_of": "v1",
                "name": "<new>",
                "outputs_map": {"e0": "yes"},
                "metadata": {"m": 1},
            },
        )
        assert (status, new["aggregate_scores"], new["dataset_version"], new["metadata"]) == (
            201,
            {"exact_match": pytest.approx(1 / 3)},
            "v0001",
            {"m": 1},
        )
        assert curl(f"{E}/{new['id']}")[1]["results"][0]["results"] == [
            {"key": "exact_match", "score": 1, "comment": "", "error": None}
        ]
        assert [one["id"] for one in curl(f"{E}?dataset=qa")[1]] == [old["id"], new["id"]]
        assert "&lt;new&gt; is inconclusive" in curl(f"/datasets/experiments/compare?ids={old['id']},{new['id']}")[1]
        assert "&lt;new&gt;" in curl("/")[1]
        assert [
            re.search("<h1>(.*)</h1>", curl(f"/experiments/datasets/qa{rest}")[1])[1]
            for rest in ("", "/v/prod", "/v/1")
        ] == ["qa v2", "qa v1", "qa v1"]

        assert curl("/admin/eval/assignment", {"action": "pause"})[1] == {"assignment_paused": True}
        payloads = {
            "webhook": {"id": "w", "input": "Hi", "output": "Hello"},
            "langsmith": {"runs": [{"id": "s", "inputs": {"q": "Ho"}, "outputs": None}]},
            "langfuse": {"trace": {"id": "f", "input": "Ha"}, "observations": []},
            "otel": {"spans": [{"traceId": "ab", "spanId": "cd", "attributes": {"gen_ai.request.model": "m"}}]},
        }
        for route, payload in payloads.items():
            assert (
                curl(f"/api/traces/{route}", payload, "-H", f"Authorization: Bearer {TRACE}", key=None)[1]["status"]
                == "accepted"
            )
        assert curl("/admin/eval/ingested_traces")[1]["by_source"] == dict.fromkeys(payloads, 1)
        assert curl(f"{D}/qa/import_traces", {"source": "webhook"})[1]["example_count"] == 4
        task = ws.create_task("t", "traces", schemas={"ok": ["y", "n"]})
        assert task.next("a") is None
        task.submit("s", "a", {"ok": "y"})
        assert curl("/admin/eval/assignment", {"action": "resume"})[1] == {"assignment_paused": False}
        assert curl(f"{D}/qa/import_instances", {"instance_ids": ["s"], "include_annotations": True})[0] == 201
        assert ws.dataset("qa").read()[-1].reference_outputs == {"ok": "y"}
        assert [row["saturated"] for row in curl("/admin/eval/progress")[1]["instances"]] == [False, True, False]
        status = curl("/admin/eval/status")[1]
        assert (status["datasets"], status["experiments"]["count"]) == ({"count": 1, "total_examples": 5}, 2)
        assert status["instances"] == {"total": 3, "annotated": 1, "multi_annotated": 0, "remaining": 2, "ingested": 3}
        assert [curl(f"{D}/qa{query}", None, "-X", "DELETE")[0] for query in ("", "?cascade=true", "")] == [
            409,
            200,
            404,
        ]


def running(**changes):
    return f"{E}/run", {"dataset": "fixed", "evaluators": EXACT} | changes


BAD = {
    "unknown version": (f"{D}/fixed/examples?as_of=v9", None, 404, "only v1"),
    "slash in a name": (D, {"name": "../x"}, 400, "slash"),
    "broken JSON": (D, b"{", 400, "JSON"),
    "half a character": (f"{D}/new/examples", b'{"examples": [{"inputs": {"q": "\\ud83d"}}]}', 400, "surrogate"),
    "very deep": (f"{D}/new/examples", b"[" * 200_000, 400, "nested"),
    "deep": (f"{D}/new/examples", b'{"examples": [{"q":' + b"[" * 70 + b"]" * 70 + b"}]}", 413, "64 levels"),
    "large": (D, bytes(33 * 2**20), 413, "limit"),
    "code": (*running(evaluators=[{"name": "os:system"}]), 400, "no built-in"),
    "a URL": (
        *running(evaluators=[{"name": "llm_judge", "params": {"model": {"base_url": "http://localhost"}}}]),
        400,
        "model must be",
    ),
    "a download": (
        *running(evaluators=[{"name": "embedding_similarity", "params": {"model_name": "a/b"}}]),
        400,
        "over HTTP",
    ),
    "an unbounded pattern": (
        *running(evaluators=[{"name": "json_schema_match", "params": {"schema": {"patternProperties": {}}}}]),
        400,
        "may not",
    ),
    "an unknown example": (*running(outputs_map={"zz": "x"}), 400, "no example 'zz'"),
    "a path": ("/api/traces/webhook", "traces.json", 400, "JSON object"),
    "no trace": ("/api/traces/webhook", {"x": 1}, 400, "no known kind"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_gets_a_4xx_with_the_cause_and_changes_nothing(shared, case):
    (ws, server), (path, body, status, cause) = shared, BAD[case]
    ws.create_dataset("fixed", EXAMPLES, exist_ok=True)
    before = ws.datasets(), ws.experiments(), ws.traces()
    got, reply = server.curl(path, body, key=TRACE if "/traces/" in path else ADMIN)
    assert (got, cause in reply["error"]) == (status, True), reply
    assert all(old.equals(new) for old, new in zip(before, (ws.datasets(), ws.experiments(), ws.traces()), strict=True))


@pytest.mark.slow
def test_a_gzip_bomb_and_a_slow_pattern_do_not_hold_the_server(shared):
    _, server = shared
    assert (
        server.curl("/api/traces/otel", gzip.compress(bytes(70 * 2**20), 1), "-H", "Content-Encoding: gzip", key=TRACE)[
            0
        ]
        == 413
    )
    server.curl(f"{D}/slow/examples", {"examples": [{"inputs": {"q": 1}, "metadata": {"outputs": "a" * 80 + "!"}}]})
    _, run = server.curl(
        f"{E}/run", {"dataset": "slow", "evaluators": [{"name": "regex_match", "params": {"pattern": "(a|aa)+$"}}]}
    )
    assert "took over" in run["results"][0]["results"][0]["error"]


def test_a_name_stays_text_in_headers_and_pages(shared, tmp_path):
    ws, server = shared
    ws.create_dataset('東京 "<b>";', EXAMPLES)
    link = re.search(r'href="(/experiments/datasets/%E6[^"]*)"', server.curl("/")[1])[1]
    assert "東京 &#34;&lt;b&gt;" in server.curl(link)[1]
    server.curl(link.replace("/experiments/datasets", D) + "/export", None, "-OJ", cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["__ __b____sft.jsonl"]


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_the_real_exporter_delivers_spans(shared, compression):
    ws, server = shared
    provider = TracerProvider()
    provider.add_span_processor(
        SimpleSpanProcessor(
            OTLPSpanExporter(f"{server.url}/api/traces/otel", headers={"X-API-Key": TRACE}, compression=compression)
        )
    )
    tracer = provider.get_tracer("test")
    with tracer.start_as_current_span("agent", attributes={"input.value": "Hi"}) as root:
        tracer.start_span("model", attributes={"openinference.span.kind": "LLM", "output.value": "Hello"}).end()
    trace = ws.trace(f"{root.get_span_context().trace_id:032x}")
    assert (trace.input, trace.output, len(trace.payload)) == ("Hi", "Hello", 2)


@pytest.mark.slow
def test_forty_posts_a_kernel_and_the_command_line_lose_nothing(shared, write):
    ws, server = shared
    cell = (
        f"import evalnb\nds = evalnb.Workspace({str(ws.path)!r}).create_dataset('busy', exist_ok=True)\nfor n in "
        f"range(5): ds.append([{{'q': f'kernel {{n}}'}}])"
    )
    ws.create_dataset("busy")
    with ThreadPoolExecutor(82) as pool:
        kernel = pool.submit(nbclient.execute, nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)]))
        command = pool.submit(
            subprocess.run,
            [sys.executable, "-m", "evalnb", "datasets", "import", "busy", write("q\ncli\n"), "-w", ws.path],
            check=True,
        )
        wait_until(lambda: len(ws.dataset("busy")))
        posts = [
            pool.submit(server.curl, f"{D}/busy/examples", {"examples": [{"inputs": {"q": n}}]}) for n in range(40)
        ]
        hooks = [
            pool.submit(server.curl, "/api/traces/webhook", {"id": f"busy{n}", "input": "x"}, key=TRACE)
            for n in range(40)
        ]
    kernel.result(), command.result()
    assert len({post.result()[1]["version_id"] for post in posts}) == 40
    assert [hook.result()[1]["trace_ids"] for hook in hooks] == [[f"busy{n}"] for n in range(40)]
    assert (len(ws.dataset("busy")), ws.traces()["trace_id"].str.startswith("busy").sum()) == (46, 40)


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["file", "sqlite"])
def test_the_config_loads_a_store_keeps_it_current_and_names_the_judge(ws, write, tmp_path, endpoint, storage):
    earlier = evalnb.Workspace(tmp_path / "earlier")
    earlier.create_dataset("qa", EXAMPLES)
    earlier.dump(tmp_path / "store", storage=storage)
    endpoint.reply = lambda request: endpoint.ended.wait(60) and completion('{"score": true}')
    text = (
        f"admin_api_key: {ADMIN}\ndatasets: {{storage: {storage}, path: store}}\nmodels: "
        f"{{default: {{model: m, base_url: '{endpoint.url}'}}}}"
    )
    with serve(ws.path, "--config", write(text, "config.yaml"), keys={}) as server:
        assert ("EVALNB_TRACE_KEY=" in server.printed, ADMIN in server.printed) == (True, False)
        status, run = server.curl(
            f"{E}/run", {"dataset": "qa", "evaluators": [{"name": "llm_judge", "key": "good"}], "background": True}
        )
        assert (status, run["status"], server.curl(f"{D}/qa/examples", {"examples": [{"q": "more"}]})[0]) == (
            202,
            "running",
            201,
        )
        assert earlier.load(tmp_path / "store").versions == 1
        endpoint.ended.set()
        wait_until(lambda: server.curl(f"{E}/{run['id']}")[1]["status"] == "completed")
        assert server.curl(f"{E}/{run['id']}")[1]["aggregate_scores"] == {"good": 1}


@pytest.mark.slow
def test_a_stale_store_undoes_nothing_and_a_colleagues_work_in_it_is_kept(ws, write, tmp_path):
    ds = ws.create_dataset("qa", EXAMPLES)
    for tag in ("prod", "old"):
        ds.tag(tag)
    ds.append([{"q": "more"}])
    ws.create_dataset("again", [{"q": 1}])
    exp = ws.run(ds, lambda: 1)
    ws.dump(tmp_path / "store")
    ds.tag("prod", "v2")
    ds.untag("old")
    exp.delete()
    ws.delete_dataset("again")
    ws.create_dataset("again", [{"q": 2}])
    with serve(ws.path, "--config", write("datasets: {storage: file, path: store}", "c.yaml")) as server:
        assert (list(ds.versions()["tags"]), len(ws.experiments())) == ([[], ["prod"]], 0)
        colleague = evalnb.Workspace(tmp_path / "colleague")
        colleague.load(tmp_path / "store")
        colleague.create_dataset("theirs", [{"q": 3}])
        colleague.dataset("qa").tag("reviewed", "v1")
        colleague.dump(tmp_path / "store")
        assert server.curl(f"{D}/qa/examples", {"examples": [{"q": "new"}]})[0] == 201
        assert server.curl(f"{D}/qa/examples", {"examples": [{"id": True, "q": "new"}]})[0] == 400
    assert (tmp_path / "store/datasets/theirs/v0001.jsonl").exists()
    assert list(ds.versions()["tags"]) == [["reviewed"], ["prod"], []]


@pytest.mark.slow
def test_routes_can_be_turned_off_and_a_key_is_generated(ws, write):
    with serve(
        ws.path, "--config", write("datasets: {enabled: false}\ntrace_ingestion: {enabled: false}", "c.yaml"), keys={}
    ) as server:
        (key,) = re.findall(r"_KEY=(\w+)", server.printed)
        assert [server.curl(path, key=key)[0] for path in (D, E, "/admin/eval/status")] == [404, 404, 200]
        assert server.url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("datasets: {storge: file}", "Did you mean storage"),
        ("datasets: {enabled: 'no'}", "true or false"),
        ("datasets: {storage: s3}", "must be one of"),
        ("models: {default: {model: m, base_ur: x}}", "Did you mean base_url"),
        ("admin_api_key: [secret", "line 1: not valid YAML"),
    ],
)
def test_a_mistake_in_the_config_is_reported(write, text, message):
    with pytest.raises(InvalidInputError, match=message):
        config.read(write(text, "c.yaml"))


def test_potatos_other_keys_are_tolerated(write):
    with pytest.warns(EvalnbWarning, match="trace_ingestion.sources"):
        assert (
            config.read(write("\ufeffport: 9\nannotation_schemes: []\ntrace_ingestion: {sources: []}", "c.yaml")).port
            == 9
        )
