"""Scoring and understanding one run in the panel."""

import pytest
from support.driving import User
from support.endpoints import completion

import evalnb
from evalnb import evaluators as ev
from evalnb import widgets
from evalnb.sample import first_keyword
from evalnb.widgets.chart import ChartClicks


def click_mark(user, row):
    (clicks,) = user.visible(ChartClicks, hidden=True)
    user._act(lambda: clicks._handle_custom_msg({"row": row}, []))


def test_a_click_on_a_confusion_or_a_slice_lists_its_rows(ws):
    exp = ws.run(ws.create_dataset("t", evalnb.sample_file()), first_keyword, evaluators=[ev.classification()])
    user, worst = User(widgets.ExperimentPage(ws, exp)), exp.confusion().iloc[0]
    click_mark(user, 0)
    assert len(user.root.rows) == worst["count"]
    exec(user.root.code, names := {"ws": ws})
    assert names["rows"].equals(user.root.rows)

    user.fill("Chart", "Slices, worst first")
    click_mark(user, 0)
    assert set(user.root.rows["metadata.wording"]) == {exp.slices("wording").loc[0, "slice"]}
    assert len(user.root.rows) == exp.slices("wording").loc[0, "n"]


def test_failures_are_wrong_answers_too_and_scores_are_filtered_in_the_units_shown(ws, numbers):
    exp = ws.run(numbers(4), lambda n: ["0", "2 x", "y"][n], evaluators=[ev.token_f1()])
    user = User(widgets.ExperimentPage(ws, exp))
    user.fill("Show", "Failures")
    assert list(user.root.rows["example_id"]) == ["n1", "n2", "n3"]
    user.fill("Score at least", "60%")
    assert list(user.root.rows["example_id"]) == ["n1"]
    assert "66.7%" in user.text


def test_the_form_takes_labels_criteria_and_where_the_answer_is(ws, numbers, endpoint):
    endpoint.reply = lambda request: completion('{"polite": true, "short": false}')
    ws.save_model("default", model="m", base_url=endpoint.url)
    numbers(2)
    user = User(widgets.RunForm(ws, candidates={"f": lambda n: {"double": 2 * n, "n": n}}))
    user.fill("Evaluator", "classification")
    user.fill("Labels", "0, 2")
    user.press("More options")
    user.fill("Field", "double")
    user.press("Add an evaluator")
    user.fill("Evaluator", "rubric")
    user.fill("Criteria", "polite: It is polite.\nshort: It is short: one line.")
    user.press("Run")
    expected = {"accuracy": 1, "macro_f1": 1, "valid_label": 1, "polite": 1, "short": 0, "rubric": 0.5}
    assert ws.experiments().loc[0, "scores"] == expected


@pytest.mark.slow
def test_runs_with_repetitions_can_be_compared_on_pass_at_k(ws, numbers):
    runs = ws.run_all(numbers(20), {"a": lambda: 0, "b": lambda n: 2 * n}, evaluators=[ev.exact_match()], repetitions=2)
    user = User(widgets.CompareView(ws, runs.experiments))
    user.fill("Also compare", "pass^2(exact_match)")
    assert user.root.comparison.metrics == ["exact_match", "pass^2(exact_match)"]
