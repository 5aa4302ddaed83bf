"""A vote in the Annotate tab. All votes here are made up."""

import pytest
from support.driving import User
from support.voting import prefers_good, vote

from evalnb import widgets
from evalnb.errors import collect_warnings


@pytest.mark.slow
def test_the_judges_check_shows_without_names_and_not_while_voting(ws, runs):
    ws.judge_pairs(*runs, judge=prefers_good, progress=False)
    vote(ws.create_task("votes", runs[::-1]), 5)
    user = User(widgets.TaskPage(ws, "votes", annotator="tester"))
    assert "100%" in user.text
    assert "90.0%" in user.text
    assert [run.name for run in runs if run.name in user.text] == []
    user.press("Start voting")
    assert "win rate" not in user.text


def test_the_page_says_what_was_left_out_and_that_an_experiment_is_gone(ws, runs):
    with collect_warnings():
        failing = ws.run(ws.dataset("notes"), lambda n: 1 / n, progress=False)
    user = User(ws.panel())
    user.press("Annotate")
    user.press("New task")
    user.fill("Name", "votes")
    user.fill("Instances", "A blind vote between two experiments")
    user.press("Create task")
    assert "Left out 1 example" in user.text
    assert "[ws.experiment('exp-0002'), ws.experiment('exp-0003')]" in user.root.code
    failing.delete()
    assert "count for nothing" in User(widgets.TaskPage(ws, "votes")).text
