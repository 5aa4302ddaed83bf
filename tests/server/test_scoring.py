"""The newer evaluators and metrics, over HTTP."""

import pytest
from support.endpoints import completion
from support.server import serve

from evalnb import evaluators as ev

E = "/datasets/api/experiments"


@pytest.mark.slow
def test_a_classifier_is_scored_sliced_and_reported(ws, endpoint):
    endpoint.reply = lambda request: completion('{"label": "terse"}')
    ws.save_model("default", model="m", base_url=endpoint.url)
    rows = [{"q": n, "expected_output": "xy"[n % 2], "metadata.outputs": {"team": "X", "k": 1}} for n in range(4)]
    ws.create_dataset("d", rows)
    evaluators = [
        {"name": "classification", "params": {"field": "team"}},
        {"name": "llm_classify", "params": {"labels": ["terse", "wordy"]}, "key": "style"},
        {"name": "exact_match"},
    ]
    with serve(ws.path) as server:
        _, run = server.curl(f"{E}/run", {"dataset": "d", "evaluators": evaluators})
        _, asked = server.curl(f"{E}/exp-0001?metric=pass@1(accuracy)")
        _, slices = server.curl(f"{E}/exp-0001/slices?by=expected_output&metric=accuracy")
        _, failures = server.curl(f"{E}/exp-0001/failures")
        _, classes = server.curl(f"{E}/exp-0001/classes")
        _, report = server.curl("/datasets/experiments/report/exp-0001")
    assert run["aggregate_scores"] == {
        "accuracy": 0.5,
        "macro_f1": pytest.approx(1 / 3),
        "valid_label": 1,
        "exact_match": None,
    }
    assert [one.get("category") for one in run["results"][0]["results"]] == [None, None, "terse", None]
    assert "could not score 4 of 4" in run["warnings"][0]
    assert asked["summary"][0]["mean"] == 0.5
    assert [row["slice"] for row in slices] == ["y", "x"]
    assert len(failures) == 2
    assert classes["confusion"][0] == {"expected": "y", "predicted": "x", "count": 2}
    assert "<h2>Confusions</h2>" in report


@pytest.mark.slow
def test_a_runs_warnings_name_request_fields_and_no_python(ws, numbers):
    ws.run(numbers(3), lambda n: f"It is {2 * n}.", evaluators=[ev.exact_match()], progress=False)
    with serve(ws.path) as server:
        _, run = server.curl(f"{E}/exp-0001")
    assert "pick it out with 'extract' in 'params', or" in run["warnings"][0]
