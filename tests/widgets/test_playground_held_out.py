"""Confirm and Optimize, and the rows that they keep out of sight."""

import itertools
import json

import pytest
from support.endpoints import completion
from support.playing import BETTER, PLAIN, Player, route
from support.processes import wait_until

import evalnb
from evalnb.runner import outages

pytestmark = pytest.mark.slow


def asked(endpoint):
    return [request.body["messages"][-1]["content"].rpartition("\n")[2] for request in endpoint.requests]


def test_held_out_rows_give_the_verdict_and_are_never_shown(ws, pair, endpoint):
    pair.press("Widen to 50")
    seen = set(asked(endpoint))
    assert "used before" not in pair.text
    pair.press("Confirm")
    held_out = set(asked(endpoint)[100:])
    assert held_out and not held_out & seen
    assert f", {len(held_out)} examples" in pair.text
    assert "used before" not in pair.text
    pair.board.receive({"open": ws.experiment("playground B2 (confirm)").data[0].id})
    shown = pair.text + json.dumps([pair.board.lines, pair.board.cells], ensure_ascii=False)
    assert [message for message in held_out if message in shown] == []
    pair.run("B", "Please. " + BETTER)
    assert "On the held-out rows" not in pair.text
    assert "These rows have been used before, by 2 experiments" in pair.text


def test_a_verdict_outlasts_the_kernel_and_is_not_run_twice(ws, pair):
    pair.press("Confirm")
    again = Player(evalnb.Workspace(ws.path).panel())
    assert "playground B1 is better" in again.text
    assert "used before" not in again.text
    again.press("Confirm", errors=True)
    assert len(ws.experiments()) == 4
    again.fill("Variant", "A")
    assert "On the held-out rows" not in again.text


def test_a_verdict_goes_when_the_saved_model_is_changed(ws, pair, endpoint):
    pair.press("Confirm")
    ws.save_model("default", model="another", base_url=endpoint.url)
    pair.press("Playground")
    assert "On the held-out rows" not in pair.text


def test_a_confirmation_that_the_cap_stopped_says_so_and_goes_on(pair):
    pair.press("Scoring and limits")
    pair.fill("Max cost of each run (USD)", "0.025")
    pair.press("Confirm")
    assert "“Max cost” of $0.0250 was reached" in pair.text
    pair.press("Confirm")
    assert "playground B1 is better" in pair.text
    assert "used before" not in pair.text


@pytest.mark.parametrize("how", ["Run all", "Optimize"])
def test_rows_that_were_tuned_on_are_not_held_out_by_a_later_split(ws, player, how):
    player.type("A", PLAIN)
    player.press(how)
    seen = set(player.board.cells)
    ws.dataset("tickets").assign_splits({"dev": 0.5, "test": 0.5})
    test = {one.id for one in ws.dataset("tickets").read(splits="test")}
    player.press("Playground")
    assert f"{len(test - seen)} rows held out, the test split less {len(test & seen)} that" in player.text


@pytest.mark.parametrize("button", ["Confirm", "Optimize"])
@pytest.mark.parametrize("is_outage", [False, True])
def test_a_refusal_that_quotes_a_held_out_row_is_not_shown(pair, endpoint, button, is_outage, monkeypatch):
    monkeypatch.setattr(outages, "LONGEST_SECONDS", 0.2)
    unseen = itertools.count()
    seen, answer = set(asked(endpoint)), rewriting(BETTER)

    def reply(request):
        text = request.body["messages"][-1]["content"]
        is_known = "<rewritten>" in text or text.rpartition("\n")[2] in seen
        if is_known or (is_outage and next(unseen) < 4):
            return answer(request)
        return 503 if is_outage else 401, {"error": {"message": f"Turned down: {text}"}}, {"Retry-After": 0}

    endpoint.reply = reply
    pair.fill("Variant", "B" if button == "Confirm" else "A")
    pair.press(button, errors=button == "Confirm")
    assert "A service failed on the unseen rows" in pair.text
    assert "Turned down" not in pair.text


def rewriting(text):
    def reply(request):
        is_proposal = "<rewritten>" in json.dumps(request.body["messages"])
        return completion(f"<rewritten>{text}</rewritten>") if is_proposal else route(request)

    return reply


def test_optimize_adds_a_column_within_its_forecast_and_shows_no_held_out_row(ws, player, endpoint):
    endpoint.reply = rewriting(BETTER)
    player.run("A", PLAIN)
    (foreseen,) = [text for text in player.forecasts() if text.startswith("At most")]
    player.press("Optimize")
    assert len(endpoint.requests) - 20 <= int(foreseen.split()[2])
    assert player.control("B", "Prompt").value == BETTER
    assert ws.experiment("playground B1").usage().cached == 20
    assert "B is A, optimized." in player.text
    held_out = ws.experiment("playground A optimized").data
    assert f"On {len(held_out)} unseen rows" in player.text
    assert [one.id for one in held_out if one.inputs["message"] in player.text] == []
    calls = len(endpoint.requests)
    exec(player.root.code, scope := {"ws": ws})
    assert scope["found"].prompt.template == BETTER
    assert len(endpoint.requests) == calls
    player.type("B", "Please. " + BETTER)
    assert "unseen rows" not in player.text


def test_optimize_without_a_gain_says_so_and_adds_no_column(player, endpoint):
    endpoint.reply = rewriting("Well? " + PLAIN)
    player.type("A", PLAIN)
    player.press("Optimize")
    assert "Optimizing A gave no new column. Nothing was gained" in player.text
    assert player.board.columns == ["A"]


@pytest.mark.parametrize(("button", "said"), [("Confirm", "no verdict yet"), ("Optimize", "was cut short")])
def test_cancelling_claims_no_verdict(pair, endpoint, button, said):
    endpoint.reply = lambda request: endpoint.ended.wait(30) and route(request)
    pair.start(button)
    wait_until(lambda: len(endpoint.requests) > 40)
    pair.press("Cancel")
    assert said in pair.text
