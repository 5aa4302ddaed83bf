"""Asking a judge from the Compare tab."""

import json

import pytest
from ipywidgets import Button
from support.driving import User
from support.endpoints import completion

from evalnb.widgets import CompareView
from evalnb.widgets.grid import Grid


@pytest.fixture
def user(ws, runs, endpoint):
    def reply(request):
        shown = request.body["messages"][-1]["content"]
        winner = "first" if shown.index("good") < shown.index("poor") else "second"
        return completion(json.dumps({"reasoning": "It is kinder.", "winner": winner}))

    endpoint.reply = reply
    ws.save_model("default", model="arbiter", base_url=endpoint.url, prices=(0, 10_000), max_tokens=100)
    user = User(CompareView(ws))
    user.root.refresh()
    user.visible(Grid)[0].ticked = [one.id for one in runs]
    return user


@pytest.mark.slow
def test_runs_with_no_metric_are_judged_at_the_cost_foreseen(user, ws, endpoint):
    user.press("Compare experiments", errors=True)
    user.press("Let a judge compare them")
    assert "60 calls · about $60.00" in user.forecasts()
    user.fill("What makes an output better", "Kindness")
    user.press("Judge pairs")
    assert "win rate 90.0%" in user.text
    assert "60 verdicts by arbiter, for $60.00" in user.text
    exec(user.snippets[-1], {"ws": ws})
    assert len(endpoint.requests) == 60
    user.click_row("27 is")
    assert "With the baseline first, arbiter chose the baseline: It is kinder." in user.text
    assert "Correct the reference and rescore" not in [one.description for one in user.visible(Button)]


@pytest.mark.slow
def test_a_cap_is_reported_and_the_same_button_finishes(user, endpoint):
    user.press("Ask a judge")
    user.fill("Concurrency", "1")
    user.fill("Max cost (USD)", "10")
    user.press("Judge pairs")
    assert "It ended at 10 of 60" in user.text
    assert "max_cost" not in user.text
    assert "incomplete" in user.text
    user.fill("Max cost (USD)", "")
    user.press("Judge pairs")
    assert len(endpoint.requests) == 60
    assert "It ended" not in user.text


@pytest.mark.slow
def test_new_verdicts_show_when_the_tab_is_shown_again(user, ws, runs):
    vote = {"first": runs[0].id, "second": runs[1].id, "winner": "second"}
    ws.record_preferences([vote | {"example_id": "n0"}])
    user.press("Compare experiments")
    ws.record_preferences([vote | {"example_id": "n1"}])
    user.root.refresh()
    assert "2 verdicts" in user.text
