"""`exp.with_labels`. All labels here are made up."""

import base64
import io

import PIL.Image
import pytest

import evalnb
from evalnb.errors import ConflictError, InvalidInputError, collect_warnings

OK = {"ok": ["fine", "bad"]}


@pytest.fixture
def rows(ws):
    return ws.create_dataset("d", [{"id": f"n{n}", "n": n} for n in range(20)])


def label(ws, name, exp, choose, schemas=OK, **options):
    task = ws.create_task(name, exp, schemas=schemas, **options)
    given = [(one, "tester", next(iter(schemas)), choose(int(one[1:]))) for one in task.progress()["instance_id"]]
    task.import_labels([dict(zip(("instance_id", "annotator", "schema", "label"), row, strict=True)) for row in given])
    return task


@pytest.mark.slow
def test_two_labelled_runs_compare(ws, rows):
    old, new = (ws.run(rows, one, progress=False) for one in (lambda n: f"old {n}", lambda n: f"new {n}"))
    before = old.with_labels(label(ws, "a", old, lambda n: "fine" if n < 5 else "bad"), schema="ok", positive="fine")
    after = new.with_labels(label(ws, "b", new, lambda n: "fine" if n < 18 else "bad"), schema="ok", positive="fine")
    found = evalnb.compare(before, after).to_frame().loc[0, ["metric", "baseline_mean", "mean", "verdict"]]
    assert found.tolist() == ["ok", 0.25, 0.9, "better"]
    with pytest.raises(ConflictError, match="already has a metric"):
        before.with_labels(ws.task("a"), positive="fine")
    with pytest.raises(InvalidInputError, match="has an agreed label"):
        new.with_labels(ws.task("a"), positive="fine")


def test_runs_that_fail_on_other_rows_are_still_sampled_alike(ws, rows):
    with collect_warnings():
        runs = [ws.run(rows, one, progress=False) for one in (lambda n: 1 / (n - 3), lambda n: n)]
    a, b = (set(ws.create_task(run.id, run, schemas=OK, sample=6).progress()["instance_id"]) for run in runs)
    assert len(a & b) >= 5


def test_unlabelled_and_tied_outputs_are_unscored_and_failures_stay(ws, rows):
    def size(output):
        return evalnb.Score(1, cost=1)

    with collect_warnings():
        exp = ws.run(rows, lambda n: evalnb.Output(1 / n, cost=1), evaluators=[size], progress=False)
    task = ws.create_task("t", exp, schemas=OK)
    for instance, who, answer in [("n1", "a", "fine"), ("n2", "a", "bad"), ("n3", "a", "fine"), ("n3", "b", "bad")]:
        task.submit(instance, who, {"ok": answer})
    labelled = exp.with_labels(task, positive="fine")
    summary = labelled.summary().set_index("metric")
    assert summary.loc["ok", ["n", "mean", "errors", "unscored"]].tolist() == [2, 0.5, 1, 17]
    assert labelled.to_frame().drop(columns="ok").equals(exp.to_frame())
    assert not labelled.usage().cost
    assert labelled.status == "completed"


def test_a_partial_run_stays_partial_and_a_rating_keeps_its_scale(ws, rows):
    with collect_warnings():
        exp = ws.run(rows, lambda n: evalnb.Output(n, cost=1), max_cost=4, concurrency=1, progress=False)
    labelled = exp.with_labels(label(ws, "t", exp, lambda n: 4, {"stars": range(1, 6)}))
    assert labelled.status == "stopped"
    assert labelled.progress().done == exp.progress().done
    assert labelled.summary().loc[0, "mean"] == 4


def test_every_kind_of_output_is_known_again(ws):
    PIL.Image.new("RGB", (2, 2)).save(content := io.BytesIO(), "PNG")
    image = evalnb.image("data:image/png;base64," + base64.b64encode(content.getvalue()).decode())
    outputs = ["", None, " 1 ", 1.0, True, "[1]", {"b": None, "a": [1]}, [], "NaN", image]
    data = ws.create_dataset("kinds", [{"id": f"n{n}", "n": n} for n in range(len(outputs))])
    exp = ws.run(data, lambda n: outputs[n], progress=False)
    labelled = exp.with_labels(label(ws, "t", exp, lambda n: "fine"), positive="fine")
    assert labelled.to_frame()["ok"].tolist() == [1] * len(outputs)
