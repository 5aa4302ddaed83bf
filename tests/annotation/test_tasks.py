"""All labels here are made up."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import krippendorff
import numpy as np
import pandas as pd
import pytest

from evalnb.errors import InvalidInputError, NotFoundError
from evalnb.stats.correction import corrected_mean

SCHEMAS = {
    "tone": ["polite", "rude"],
    "faults": {"type": "multiple", "options": ["long", "wrong"]},
    "stars": range(1, 6),
    "why": str,
}


@pytest.fixture
def task(ws):
    def task(count=3, **options):
        return ws.create_task(
            "t", [{"id": f"i{n}", "text": f"Text {n}"} for n in range(count)], **{"schemas": SCHEMAS} | options
        )

    return task


def frame(schema, by_annotator):
    rows = [
        (f"i{n}", who, schema, label)
        for who, labels in by_annotator.items()
        for n, label in enumerate(labels)
        if label is not None
    ]
    return pd.DataFrame(rows, columns=["instance_id", "annotator", "schema", "label"])


@pytest.mark.slow
def test_several_annotators_at_once_never_pass_the_quota_or_see_one_twice(ws, task):
    task(6, annotators_per_instance=2)

    def work(who):
        own, seen = ws.task("t"), []
        while instance := own.next(who):
            seen.append(instance.id)
            own.submit(instance.id, who, {"tone": "polite"})
        return seen

    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(work, "abcd"))
    assert all(len(set(ids)) == len(ids) for ids in seen)
    assert set(Counter(one for ids in seen for one in ids).values()) == {2}
    assert (ws.task("t").progress()["saturated"].all(), ws.task("t").progress(by="annotator")["labelled"].sum()) == (
        True,
        12,
    )


def test_an_assignment_holds_until_it_is_skipped_or_expires(ws, task):
    held = task(1)
    assert [held.next("a").id, held.next("a"), held.next("b"), held.next("a", resume=True).id] == [
        "i0",
        None,
        None,
        "i0",
    ]
    held.skip("i0", "a")
    assert [held.next("a", resume=True), held.next("b").id] == [None, "i0"]
    ws.delete_task("t")
    brief = task(1, expire_after=0.05)
    brief.next("a")
    time.sleep(0.1)
    assert brief.next("b").id == "i0"


def test_pausing_stops_assignments_but_not_submissions(task):
    (paused := task()).pause()
    paused.submit("i0", "a", {"stars": 3})
    assert (paused.next("a"), paused.paused) == (None, True)
    paused.resume()
    assert paused.next("a").id == "i1"


@pytest.mark.parametrize(
    "labels", [{"tone": "shy"}, {"stars": 6}, {"stars": 2.5}, {"faults": ["long", "x"]}, {"why": 3}, {"mood": "x"}, {}]
)
def test_a_label_outside_its_schema_is_refused(task, labels):
    with pytest.raises(InvalidInputError):
        task().submit("i0", "a", labels)


def test_a_second_submission_replaces_the_first_and_a_bad_import_stores_nothing(task, write):
    own = task()
    own.submit("i0", "a", {"tone": "rude", "stars": 1})
    own.submit("i0", "a", {"faults": ["wrong", "long"]})
    with pytest.raises(NotFoundError, match="row 4: No instance 'i3'"):
        own.import_labels(frame("tone", {"b": ["rude"] * 4}))
    assert own.import_labels(write("Instance Id;Annotator;Schema;Label\ni1;b;stars;4\n")) == 1
    assert own.labels().values.tolist() == [["i0", "a", "faults", ["long", "wrong"]], ["i1", "b", "stars", 4]]


def test_the_majority_becomes_the_reference_and_a_tie_is_reported(ws, task):
    own, ds = task(), ws.create_dataset("d")
    own.import_labels(frame("tone", {"a": ["polite", "polite"], "b": ["polite", "rude"], "c": ["rude"]}))
    own.import_labels(frame("faults", {"a": [["long"]], "b": [["long", "wrong"]], "c": [[]]}))
    assert own.consensus().values.tolist() == [
        ["i0", "tone", "polite", 2, 3, False],
        ["i0", "faults", ["long"], 2, 3, False],
        ["i1", "tone", None, 1, 2, True],
    ]
    assert ds.import_instances(own, ids=["i0"]).imported == 1
    change = ds.import_instances(own, annotations="majority")
    assert (change.imported, change.updated, "1 label tied" in change.warnings[0]) == (2, 1, True)
    assert [example.reference_outputs for example in ds] == [{"tone": "polite", "faults": ["long"]}, None, None]
    own.submit("i0", "d", {"tone": "rude"})
    ds.import_instances("t", annotations="majority")
    assert ds.read()[0].reference_outputs == {"faults": ["long"]}


def test_a_task_takes_in_new_traces_and_their_labels_reach_the_dataset(ws):
    ws.ingest_traces({"id": "a", "input": "A?", "output": "A."})
    following, fixed = (
        ws.create_task(name, source, schemas={"ok": [True, False]})
        for name, source in (("f", "traces"), ("x", ws.traces()))
    )
    ws.ingest_traces({"id": "b", "input": "B?", "output": "B."})
    assert following.progress()[["instance_id", "source", "ingested"]].values.tolist() == [
        ["a", "webhook", True],
        ["b", "webhook", True],
    ]
    assert (len(fixed.progress()), fixed.add(ws.traces()), following.next("p").metadata["outputs"]) == (1, 1, "A.")
    following.submit("b", "p", {"ok": False})
    ws.create_dataset("d").import_traces(annotations="majority")
    assert [example.expected_output for example in ws.dataset("d")] == [None, False]


def test_dawid_skene_sees_through_careless_annotators(task):
    rng, own = np.random.default_rng(0), task(300)
    truth = rng.integers(0, 2, 300)
    accuracies = dict(zip("abcde", (0.95, 0.9, 0.5, 0.5, 0.55), strict=True))
    own.import_labels(
        frame(
            "tone",
            {who: np.array(SCHEMAS["tone"])[truth ^ (rng.random(300) > right)] for who, right in accuracies.items()},
        )
    )
    majority, weighted = (
        ((own.consensus(method)["label"] == "rude") == truth).mean() for method in ("majority", "dawid_skene")
    )
    assert weighted > 0.9 > majority


@pytest.mark.parametrize("seed", range(3))
def test_alpha_agrees_with_an_independent_implementation(task, seed):
    rng, own = np.random.default_rng(seed), task(40, schemas={"kind": [1, 2, 3, 4, 5], "stars": range(1, 6)})
    votes = np.where(
        rng.random((4, 40)) < 0.3, np.nan, np.clip(rng.integers(1, 6, 40) + rng.integers(-1, 2, (4, 40)), 1, 5)
    )
    for schema in own.schemas:
        own.import_labels(frame(schema, dict(zip("abcd", votes, strict=True))).dropna())
    assert list(own.agreement()["alpha"]) == pytest.approx(
        [krippendorff.alpha(votes, level_of_measurement=level) for level in ("nominal", "interval")]
    )


def test_a_lenient_judge_is_corrected(ws, numbers):
    def lenient(output):
        return output % 10 < 8

    exp = ws.run(numbers(600), lambda n: n, evaluators=[lenient])
    own = ws.create_task("t", exp, schemas={"correct": ["no", "yes"]}, sample=100)
    ids = list(own.progress()["instance_id"])
    rows = [
        {"instance_id": one, "annotator": "a", "schema": "correct", "label": "yes" if int(one[1:]) % 10 < 6 else "no"}
        for one in ids
    ]
    own.import_labels(rows[:20])
    assert own.check_judge(exp, "lenient", schema="correct").method == "the human labels alone"
    own.import_labels(rows)
    check = own.check_judge(exp, "lenient", schema="correct")
    assert (check.n, check.judge_mean, check.warnings, check.low < 0.6 < check.high < 0.8) == (100, 0.8, [], True)
    assert check.confusion.query("human == judge")["count"].sum() == round(100 * check.agreement)
    with pytest.raises(InvalidInputError, match="No labelled instance"):
        own.check_judge(ws.run(exp.data, lambda n: n + 1000, evaluators=[lenient]), "lenient")


@pytest.mark.parametrize(
    ("rate", "leniency", "labels"), [(0.7, 0.5, 30), (0.9, 0.3, 30), (0.5, 0.05, 30), (0.7, 0.5, 100)]
)
def test_the_corrected_interval_covers_the_true_rate(rate, leniency, labels):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        truth = rng.random(1000) < rate
        judge = (truth | (rng.random(1000) < leniency)).astype(float)
        _, _, low, high = corrected_mean(truth[:labels].astype(float), judge[:labels], judge[labels:], (0, 1))
        covered += low <= rate <= high
    print(f"corrected judge, rate {rate}, {labels} labels: coverage {covered / 10}%")
    assert covered >= 935


def test_options_may_be_an_array_and_a_range_keeps_its_values_or_is_refused(ws):
    task = ws.create_task("t", [{"q": 1}], schemas={"tone": pd.Series(["a", "b"]).unique(), "stars": range(5, 0, -1)})
    task.submit(task.next("ann"), "ann", {"tone": "b", "stars": 5})
    assert set(task.labels()["label"]) == {"b", 5}
    with pytest.raises(InvalidInputError, match="steps of 1"):
        ws.create_task("u", [{"q": 1}], schemas={"stars": range(0, 11, 5)})


def test_a_label_is_found_in_either_unicode_form(task):
    own = task(schemas={"tone": ["tr\u00e8s poli", "rude"]})
    own.submit("i0", "a", {"tone": "tre\u0300s poli "})
    assert list(own.labels()["label"]) == ["tr\u00e8s poli"]
