"""Understanding one run, and holding runs to gates."""

import pytest
from support.scored import scored

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import InvalidInputError, collect_warnings


def kind(output, expected_output):
    return "right" if output == expected_output else "low" if output < expected_output else "high"


@pytest.fixture
def exp(ws, numbers):
    """Of 20 rows, 0 crashes, 1 and 3 are too low, and 5 is too high."""
    return ws.run(
        numbers(20), lambda n: {1: 0, 3: 0, 5: 99}.get(n, 2 * n * n // n), evaluators=[ev.exact_match(), kind]
    )


def test_a_category_has_counts_a_column_and_no_mean(ws, exp):
    assert exp.counts("kind").values.tolist() == [["right", 16], ["low", 2], ["high", 1]]
    assert list(exp.to_frame()["kind"][1:4]) == ["low", "right", "low"]
    assert exp.summary().set_index("metric").loc["kind", ["mean", "low"]].isna().all()
    assert list(ws.experiments().loc[0, "scores"]) == ["exact_match"]
    assert "right 16 · low 2" in exp._repr_html_()


def test_slices_come_worst_first_with_their_failures(exp):
    by_parity = exp.slices("metadata.parity")
    assert by_parity[["slice", "mean", "n", "errors"]].values.tolist() == [["1", 0.7, 10, 0], ["0", 1, 9, 1]]
    assert list(exp.slices("kind")["slice"]) == ["", "low", "high", "right"]


def test_a_comparison_is_sliced_by_the_baselines_category_and_does_not_average_it(ws, exp):
    new = ws.run(exp.data, lambda n: 2 * n, evaluators=[ev.exact_match(), kind])
    comparison = evalnb.compare(exp, new)
    assert comparison.metrics == ["exact_match"]
    assert comparison.slices("kind").set_index("slice").loc["low", "wins"] == 2
    assert len(comparison.improvements(where={"kind": "high"})) == 1
    with pytest.raises(InvalidInputError, match="is a category"):
        evalnb.compare(exp, new, metrics="kind")


@pytest.mark.slow
def test_categories_and_classes_survive_a_dump(ws, exp, tmp_path):
    classified = exp.rescore([ev.classification(), kind])
    ws.dump(tmp_path / "dump")
    (other := evalnb.Workspace(tmp_path / "other")).load(tmp_path / "dump")
    loaded = other.experiment(classified.id)
    assert loaded.summary().equals(classified.summary())
    assert loaded.to_frame().equals(classified.to_frame())


def test_text_among_numbers_is_an_error(ws, numbers):
    exp = ws.run(numbers(4), lambda n: n, evaluators=[evalnb.evaluator(name="q")(lambda output: output or "n/a")])
    assert exp.summary().loc[0, ["mean", "n", "errors"]].tolist() == [2, 3, 1]
    assert exp.progress().errors == 1
    assert "among numbers" in exp.to_frame(details=True).loc[0, "q.error"]


def test_failures_are_the_lowest_scores_and_then_the_errors_with_reasons(ws, numbers):
    def closeness(output):
        return evalnb.Score(output / 4, f"{output} of 4")

    exp = ws.run(numbers(5), lambda n: 4 * n // n - n % 4, evaluators=[evalnb.evaluator(bounds=(0, 1))(closeness)])
    found = exp.failures("closeness")
    assert list(found["example_id"]) == ["n3", "n2", "n1", "n0"]
    assert list(found["reason"].str[:8]) == ["1 of 4", "2 of 4", "3 of 4", "ZeroDivi"]


def test_the_summary_can_count_failures_as_the_worst(exp):
    assert exp.summary(metrics="exact_match").loc[0, "mean"] == pytest.approx(16 / 19)
    assert exp.summary(metrics="exact_match", errors="worst").loc[0, ["mean", "n", "errors"]].tolist() == [0.8, 20, 1]


@pytest.mark.parametrize(
    ("evaluator", "output", "advice"),
    [
        (ev.exact_match(), "It is Paris.", "pick it out with extract="),
        (ev.exact_match(), "PARIS", "case_sensitive=False"),
        (ev.exact_match(), {"city": "Paris", "why": "…"}, "field="),
        (ev.contains(), '{"city": "Paris", "why": "…"}', "field="),
        (ev.contains(extract="Answer: (.*)"), "Paris", "Check extract="),
        (ev.numeric_match(), "Paris", "use exact_match"),
        (evalnb.evaluator(name="grade")(lambda output: "0.5"), "Paris", "Return numbers"),
    ],
)
def test_a_metric_that_reads_nothing_names_the_likely_option(ws, evaluator, output, advice):
    ds = ws.create_dataset("d", [{"q": n, "expected_output": "Paris"} for n in range(3)])
    exp = ws.run(ds, lambda: output, evaluators=[evaluator])
    with collect_warnings() as warnings:
        exp.summary()
    assert [advice in warning for warning in warnings] == [True]
    assert advice in exp._repr_html_()


def test_a_comparison_repeats_that_warning_and_a_sound_run_has_none(ws, numbers):
    candidates = {"old": lambda n: 2 * n, "new": lambda n: f"It is {2 * n}"}
    comparison = ws.run_all(numbers(5), candidates, evaluators=[ev.exact_match()])
    assert [text[:34] for text in comparison.warnings] == ["new: exact_match is 0 on every row"]


def test_the_confusion_chart_of_77_classes_shows_the_worst_first(ws):
    ds = ws.create_dataset("d", [{"n": n, "expected_output": f"<b>{n % 77}x"} for n in range(770)])
    exp = ws.run(ds, lambda n: f"<b>{9 if n % 77 == 4 else n % 71}x", evaluators=[ev.classification()])
    (bars,), axis = (figure := exp.plot("confusion")).data, figure.layout.yaxis
    assert exp.confusion().iloc[0].tolist() == ["<b>4x", "<b>9x", 10]
    assert axis.ticktext[0].strip() == "&lt;b&gt;4x → &lt;b&gt;9x"
    assert (len(bars.x), bars.x[0]) == (20, 10)


def test_the_report_of_one_run_has_its_failures_and_keeps_text_as_text(ws, exp, tmp_path):
    run = ws.run(exp.data, lambda n: "<script>x" if n % 3 else 2 * n, evaluators=[ev.classification()], name="<i>")
    page = run.export(tmp_path / "report.html").read_text(encoding="utf-8").rpartition("<main")[2]
    assert all(f"<h2>{heading}</h2>" in page for heading in ("Scores", "Confusions", "Slices", "Failures"))
    assert "&lt;script&gt;x" in page
    assert "<script>x" not in page


def test_a_run_with_no_scores_still_has_a_report(ws, numbers):
    assert "ZeroDivisionError" in ws.run(numbers(2), lambda n: 1 / n).to_html()
    assert "ZeroDivisionError" in ws.run(numbers(2, "b"), lambda: 1 / 0, evaluators=[ev.classification()]).to_html()


@pytest.mark.parametrize(
    ("bound", "status"),
    [
        ({"at_least": 0.8}, "pass"),
        ({"at_least": 0.9}, "inconclusive"),
        ({"at_least": 0.97}, "fail"),
        ({"at_most": 0.5}, "fail"),
        ({"at_least": 0.5, "at_most": 0.99}, "pass"),
    ],
)
def test_a_floor_needs_the_whole_interval(ws, numbers, bound, status):
    assert scored(ws, numbers(100), "run", [1] * 90 + [0] * 10).gate("score", **bound).status == status


def test_a_floor_does_not_pass_over_failures(exp):
    assert "more than max_errors=0" in exp.gate(at_least=0.1).message
    assert exp.gate(at_least=0.1, max_errors=1).status == "pass"
    assert exp.gate(at_least=0.6, max_errors=1).status == "inconclusive"


@pytest.mark.parametrize("bound", [{}, {"at_least": 80}, {"at_least": 0.9, "at_most": 0.1}, {"at_most": "1"}])
def test_a_bound_that_makes_no_sense_is_refused(exp, bound):
    with pytest.raises(InvalidInputError):
        exp.gate("exact_match", **bound)


@pytest.mark.parametrize(
    ("scores", "errors", "allowed", "status"),
    [
        ([1, 1, 0], [None] * 3, 0, "pass"),
        ([0, 1, 1], [None] * 3, 0, "fail"),
        ([0, 1, 1], [None] * 3, 1, "pass"),
        ([1, 1, 1], ["crash", None, None], 0, "inconclusive"),
        ([None, 1, 1], [None] * 3, 0, "inconclusive"),
    ],
)
def test_a_regression_suite_counts_losses(ws, numbers, scores, errors, allowed, status):
    old = scored(ws, ds := numbers(3), "old", [1, 1, 0])
    new = scored(ws, ds, "new", scores, error=errors)
    assert evalnb.compare(old, new).gate("score", max_losses=allowed).status == status


@pytest.mark.parametrize(
    ("judge", "kappa", "rates"), [(lambda n: 1, 0, (1, 0)), (lambda n: n >= 6, 0.8947, (34 / 35, 1))]
)
def test_a_judge_is_held_against_chance(ws, numbers, judge, kappa, rates):
    exp = scored(ws, numbers(40), "run", list(map(judge, range(40))))
    task = ws.create_task("t", exp, schemas={"ok": ["yes", "no"]})
    labels = [
        {"instance_id": f"n{n}", "annotator": "script", "schema": "ok", "label": "no" if n < 5 else "yes"}
        for n in range(40)
    ]
    task.import_labels(labels)
    check = task.check_judge(exp, "score")
    assert check.kappa == pytest.approx(kappa, abs=1e-4)
    assert (check.true_positive_rate, check.true_negative_rate) == pytest.approx(rates)
    assert ("no better than chance" in "".join(check.warnings)) == (kappa == 0)
