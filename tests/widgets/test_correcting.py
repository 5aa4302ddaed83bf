"""Opening a regression, and correcting its reference."""

import re
import threading

import pytest
from support.driving import User
from support.endpoints import completion
from support.processes import wait_until

from evalnb import evaluators as ev
from evalnb import widgets

pytestmark = pytest.mark.slow

CORRECT, REFERENCE = "Correct the reference and rescore", "expected_output"


def verdict(request):
    answer = re.findall(r"(right|wrong) (\d+)", request.body["messages"][-1]["content"])[-1]
    return completion(f'{{"reasoning": "It is {answer[0]} about {answer[1]}.", "score": {int(answer[0] == "right")}}}')


@pytest.fixture
def size():
    return 8


@pytest.fixture
def runs(ws, endpoint, size):
    """Two judged runs, of which the second is worse on the first three."""
    endpoint.reply = verdict
    ws.save_model("default", model="m", base_url=endpoint.url, prices=(0, 10_000))
    ds = ws.create_dataset("d", [{"id": f"n{n}", "n": n, "expected_output": "yes"} for n in range(size)])
    candidates = {"old": lambda n: f"right {n}", "new": lambda n: f"{'wrong' if n < 3 else 'right'} {n}"}
    found = ws.run_all(
        ds, candidates, evaluators=[ev.llm_judge()], max_cost=100, concurrency=1, progress=False
    ).experiments
    endpoint.requests.clear()
    return found


@pytest.fixture
def user(ws, runs):
    user = User(widgets.CompareView(ws, runs))
    user.click_row("wrong</ins> 1")
    user.fill(REFERENCE, "no")
    return user


def test_a_regression_shows_both_outputs_with_the_judges_reasons(user):
    assert re.search(
        r"old \(baseline\).*right 1.*It is right about 1\..*new.*wrong 1.*It is wrong about 1\.", user.text
    )


@pytest.mark.parametrize("size", [60])
def test_one_correction_costs_a_call_for_each_run_foreseen_and_capped(user, endpoint):
    assert user.forecasts() == ["2 calls · about $2.00"]
    user.press(CORRECT)
    assert len(endpoint.requests) == 2
    assert [one.config["settings"]["max_cost"] for one in user.root.comparison.experiments] == [100, 100]
    assert "Corrected in v2. Rescored on v2 as exp-0003 and exp-0004" in user.text


def test_a_changed_judge_is_foreseen_and_its_cap_can_be_raised(ws, user, endpoint):
    ws.save_model("default", model="other", base_url=endpoint.url, prices=(0, 10_000), max_tokens=100)
    user.press(CORRECT)
    assert "Rescoring 2 runs: 16 calls · about $16.00." in user.text
    assert (len(endpoint.requests), len(ws.dataset("d").versions())) == (0, 1)
    user.fill("Max cost (USD)", "3")
    user.press("Correct and rescore")
    assert "“Max cost” of $3.00 was reached" in user.text
    user.fill("Max cost (USD)", "")
    user.press("Finish rescoring")
    assert [one.status for one in user.root.comparison.experiments] == ["completed"] * 2
    assert len(ws.experiments()) == 4


def test_a_cancelled_rescoring_says_what_was_done_and_can_be_finished(user, runs, endpoint):
    may_answer = threading.Event()
    endpoint.reply = lambda request: may_answer.wait(30) and verdict(request)
    user.start(CORRECT)
    wait_until(lambda: endpoint.requests)
    user.press("Cancel")
    may_answer.set()
    user.click_row("wrong</ins> 2")
    assert "Corrected in v2. Rescoring old ended at 7 of 8. Cancelled. new is not rescored yet." in user.text
    assert user.root.comparison.experiments == runs
    user.press("Finish rescoring")
    assert [one.id for one in user.root.comparison.experiments] == ["exp-0003", "exp-0004"]


def test_other_changes_come_in_only_by_choice(ws, user, runs):
    ws.dataset("d").delete(["n6", "n7"])
    user.press(CORRECT)
    assert "v2 has 2 examples deleted" in user.text
    user.press("Only correct")
    assert ws.dataset("d").read()[1].expected_output == "no"
    assert user.root.comparison.experiments == runs
    user.press(CORRECT)
    user.press("Rescore")
    assert user.root.comparison.to_frame().loc[0, "n"] == 6


def test_edited_metadata_is_told_before_it_comes_in(ws, user):
    ws.dataset("d").update({"n5": {"metadata.topic": "sums"}})
    user.press(CORRECT)
    assert "v2 has 1 example with other metadata" in user.text


def test_a_rescoring_can_be_finished_after_its_unfinished_run_was_deleted(ws, user, endpoint):
    ws.save_model("default", model="other", base_url=endpoint.url, prices=(0, 10_000))
    user.press(CORRECT)
    user.fill("Max cost (USD)", "3")
    user.press("Correct and rescore")
    ws.experiment("exp-0003").delete()
    user.fill("Max cost (USD)", "")
    user.press("Finish rescoring")
    assert [str(one.version) for one in user.root.comparison.experiments] == [str(ws.dataset("d").read().version)] * 2


def test_a_change_after_the_question_is_asked_about_too(ws, user):
    ws.dataset("d").delete("n7")
    user.press(CORRECT)
    ws.dataset("d").delete("n6")
    user.press("Correct and rescore")
    assert "v3 has 2 examples deleted" in user.text
    assert len(ws.experiments()) == 2


def test_a_typed_reference_is_kept_while_others_are_looked_at(user):
    user.click_row("wrong</ins> 2")
    assert user.field(REFERENCE).value == "yes"
    user.click_row("wrong</ins> 1")
    assert user.field(REFERENCE).value == "no"


def test_someone_elses_correction_is_not_overwritten_unasked(ws, user):
    ws.dataset("d").update({"n1": {REFERENCE: "theirs"}})
    user.press(CORRECT, errors=True)
    user.press("Save over their change")
    assert ws.dataset("d").read()[1].expected_output == "no"


def test_runs_on_two_versions_can_be_brought_to_one(ws, runs):
    ws.dataset("d").update({"n1": {REFERENCE: "no"}})
    user = User(widgets.CompareView(ws, [runs[0], runs[1].rescore(as_of="latest")]))
    assert "as_of" not in user.text
    user.press("Rescore on the latest version")
    assert "Rescoring 1 run: 1 call" in user.text
    user.press("Rescore")
    assert user.root.comparison.to_frame().loc[0, "n"] == 8


def test_the_warnings_name_no_python(ws, numbers):
    ds = numbers(30)

    def double(n):
        return 2 * n

    def failing(n):
        return 2 * n // (n < 15)

    old = ws.run(ds, double, evaluators=[ev.exact_match(strip=False), ev.contains()])
    new = ws.run(ds, failing, evaluators=[ev.exact_match()])
    text = User(widgets.CompareView(ws, [old, new])).text
    assert "Open the run on the “Experiments” tab" in text
    assert re.findall(r"Use re\w+|\w+=", text.rpartition("}\n")[2]) == []
