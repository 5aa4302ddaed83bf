"""The panel shows what the workspace holds, and keeps what was typed."""

import pytest
from support.driving import User

from evalnb import evaluators as ev
from evalnb import widgets
from evalnb.errors import collect_warnings
from evalnb.widgets.annotate.labelling import Labeller
from evalnb.widgets.grid import Grid


def test_the_labeller_shows_columns_named_like_its_own(ws):
    ws.create_task("t", [{"input": "Capital?", "output": "Lyon"}], schemas={"ok": ["y", "n"]})
    user = User(widgets.TaskPage(ws, "t"))
    user.fill("Your name", "tester")
    user.press("Start labelling")
    assert "Lyon" in user.visible(Labeller)[0].item["html"]


def test_a_new_row_keeps_its_columns_types_and_what_was_typed(ws, numbers):
    ds, user = numbers(), User(ws.panel(dataset="numbers"))
    user.press("Add row")
    user.fill("n (JSON)", "77")
    for label in ("Versions", "Examples", "Stage changes", "Save version"):
        user.press(label)
    assert ds.read()[-1].inputs == {"n": 77}


def test_an_edit_can_be_saved_over_a_deletion(ws, numbers):
    ds, user = numbers(), User(ws.panel(dataset="numbers"))
    user.click_row("n1")
    user.fill("expected_output (JSON)", "99")
    user.press("Stage changes")
    ds.delete("n1")
    user.press("Save version", errors=True)
    user.press("Save over their change")
    assert ds.read(where={"id": "n1"})[0].expected_output == 99


def test_the_forecast_of_an_import_follows_the_dataset(ws, write):
    ds, path = ws.create_dataset("d", [{"q": "a"}]), write("q\nb\nc\n")
    user = User(ws.panel(dataset="d"))
    user.press("Import")
    user.drop(path)
    ds.append(path)
    user.root.refresh()
    assert "0 new rows, 2 duplicates" in user.text


@pytest.mark.slow
def test_a_comparison_follows_its_experiments(ws, numbers):
    ds, failing = numbers(6), [0, 1]

    def flaky(n):
        return 1 / 0 if n in failing else 2 * n

    old, new = (ws.run(ds, one, evaluators=[ev.exact_match()]) for one in (lambda: 0, flaky))
    view = widgets.CompareView(ws, [old, new])
    failing.clear()
    new.resume(flaky)
    view.refresh()
    assert list(view.comparison.to_frame()["n"]) == [6]
    new.delete()
    view.refresh()
    assert (view.comparison, User(view).errors()) == (None, [])


def test_a_correction_that_cannot_be_rescored_changes_nothing(ws, numbers):
    ds = numbers(2)
    runs = [ws.record(ds, [{"example_id": f"n{n}", "s": s} for n in range(2)], scores="s") for s in (1, 0)]
    user = User(widgets.CompareView(ws, runs))
    user.click_row("100% → 0%")
    user.fill("expected_output (JSON)", "5")
    user.press("Correct the reference and rescore", errors=True)
    assert len(ds.versions()) == 1


def test_the_python_for_the_filters_gives_the_same_rows(ws, numbers):
    page = widgets.ExperimentPage(ws, ws.run(numbers(10), lambda n: n * n, evaluators=[ev.exact_match()]))
    user, scope = User(page), {"ws": ws}
    user.fill("Score at most", "0")
    user.fill("Filter by", "metadata.parity")
    exec(page.code, scope)
    assert list(scope["rows"].index) == list(page.rows.index) == [4, 6, 8]


@pytest.mark.slow
def test_choosing_again_starts_from_the_experiments_that_were_compared(ws, numbers):
    ds = numbers()
    compared = [ws.run(ds, lambda n: n, evaluators=[ev.exact_match()], name=name) for name in ("old", "new")]
    ws.run(ws.create_dataset("later", [{"n": 1}]), lambda n: n, name="elsewhere")
    user = User(widgets.CompareView(ws, compared))
    user.press("← Choose experiments")
    assert user.field("Dataset").value == "numbers"
    user.press("Compare experiments")
    assert user.root.comparison.experiments == compared


def test_a_candidate_that_always_failed_is_not_said_to_have_no_regressions(ws, numbers):
    ds, rows = numbers(), [{"example_id": f"n{n}", "error": "down"} for n in range(3)]
    old = ws.run(ds, lambda n: n, evaluators=[ev.exact_match()])
    with collect_warnings():
        view = widgets.CompareView(ws, [old, ws.record(ds, rows, evaluators=[ev.exact_match()])])
    assert "No example has a score on both sides" in str(User(view).visible(Grid)[-1].page)


@pytest.mark.slow
def test_choosing_again_keeps_an_archived_experiment_that_was_compared(ws, numbers):
    ds = numbers()
    compared = [ws.run(ds, lambda n: n, evaluators=[ev.exact_match()], name=name) for name in ("old", "new", "newer")]
    compared[0].archive()
    user = User(widgets.CompareView(ws, compared))
    user.press("← Choose experiments")
    user.press("Compare experiments")
    assert user.root.comparison.experiments == compared


def test_a_slice_that_always_failed_is_not_said_to_have_no_regressions(ws, numbers):
    ds = numbers(60)
    old, new = (
        ws.run(ds, one, evaluators=[ev.exact_match()]) for one in (lambda n: 2 * n, lambda n: 2 * n // (1 - n % 2))
    )
    user = User(widgets.CompareView(ws, [old, new]))
    assert user.visible(Grid)[-1].page["empty"] == "No regressions here."
    user.click_row("no interval")
    assert "metadata.parity is 1" in user.text
    assert "No example has a score on both sides" in user.visible(Grid)[-1].page["empty"]


@pytest.mark.slow
def test_choosing_again_ticks_only_what_another_tab_last_compared(ws, numbers):
    ds = numbers(2)
    runs = [ws.run(ds, lambda n: n, evaluators=[ev.exact_match()], name=name) for name in ("a", "b", "c")]
    user = User(ws.panel())
    user.press("Compare")
    user.visible(Grid)[0].ticked = [runs[0].id]
    user.press("Experiments")
    user.visible(Grid)[0].ticked = [runs[1].id, runs[2].id]
    user.press("Compare selected")
    user.press("← Choose experiments")
    assert user.visible(Grid)[0].ticked == [runs[1].id, runs[2].id]


@pytest.mark.slow
def test_ticks_on_another_page_of_the_listing_are_named(ws, numbers):
    ds = numbers(1)
    runs = [ws.run(ds, lambda n: n, evaluators=[ev.exact_match()], name=f"try {n}") for n in range(9)]
    user = User(widgets.CompareView(ws, runs[:2]))
    user.press("← Choose experiments")
    assert "Ticked on another page: 'try 0'." in user.text
    user.visible(Grid)[0].receive({"start": 8})
    assert "Ticked on another page: 'try 1'." in user.text
    user.visible(Grid)[0].ticked = [runs[0].id]
    assert "another page" not in user.text
