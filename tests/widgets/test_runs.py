"""Starting, watching and resuming runs, off the straight path."""

import threading

import pytest
from support.driving import User
from support.endpoints import completion
from support.processes import wait_until

import evalnb
from evalnb import evaluators as ev
from evalnb import widgets
from evalnb.evaluators import remarks
from evalnb.runner import run
from evalnb.widgets.experiments.wording import with_controls_named


def paid(n):
    return evalnb.Output(2 * n, cost=0.05)


def prompt_form(ws):
    user = User(ws.panel())
    user.press("Experiments")
    user.press("New experiment")
    user.fill("Prompt", "Double {{n}}")
    return user


def test_a_judge_that_fails_on_every_row_is_told_at_the_top(ws, numbers, endpoint):
    endpoint.reply = lambda request: (503, {"error": {"message": "The judge is out."}}, {"Retry-After": 0})
    ws.save_model("default", model="m", base_url=endpoint.url)
    exp = ws.run(numbers(4), paid, evaluators=[ev.llm_judge()])
    top = User(widgets.ExperimentPage(ws, exp)).text.partition("95% interval")[0]
    assert "4 errors" in top
    assert "llm_judge could not score 4 of 4 results" in top
    assert "The judge is out." in top
    assert "The judge is out." in exp._repr_html_()


def test_the_first_error_is_told_while_the_run_goes_on(ws, numbers):
    may_end = threading.Event()
    exp = ws.run(numbers(2), lambda n: 1 / n and may_end.wait(30), background=True, progress=False)
    user = User(widgets.ExperimentPage(ws, exp))
    wait_until(lambda: "division by zero" in user.text)
    assert exp.status == "running"
    may_end.set()
    wait_until(lambda: "completed" in user.text)


@pytest.mark.slow
def test_a_silent_endpoint_is_told_and_a_timeout_ends_the_wait(ws, numbers, endpoint, monkeypatch):
    monkeypatch.setattr(run, "SILENCE_SECONDS", 0.2)
    endpoint.reply = lambda request: ("1" in str(request.body) and endpoint.ended.wait(60)) or completion("0")
    ws.save_model("default", model="m", base_url=endpoint.url)
    numbers(2)
    user = prompt_form(ws)
    user.start("Run")
    wait_until(lambda: "No reply for" in user.text)
    assert "“Timeout”" in user.text
    user.press("Cancel")
    user.fill("Timeout (s)", "0.1")
    user.press("Resume")
    assert "The candidate failed on 1 of 2 results: TimeoutError" in user.text


@pytest.mark.slow
def test_a_run_that_stopped_at_its_cap_asks_for_a_new_one(ws, numbers):
    exp = ws.run(numbers(24), paid, max_cost=0.1)
    user = User(widgets.ExperimentPage(ws, exp, candidates=[paid]))
    assert "max_cost" not in user.text
    for too_little in ("", "0.1"):
        user.fill("Max cost (USD)", too_little)
        user.press("Resume")
        assert "Type a new “Max cost”" in user.text
    user.fill("Max cost (USD)", "0.4")
    user.root.refresh()
    user.press("Resume")
    assert exp.usage().cost == pytest.approx(0.4)
    user.fill("Max cost (USD)", "0.4")  # the sum of what was spent falls a hair short of it
    user.press("Resume")
    user.press("Resume with no cap")
    assert exp.status == "completed"


def test_what_a_resume_would_cost_stands_beside_it(ws, numbers, endpoint):
    ws.save_model("default", model="m", base_url=endpoint.url, prices=(0, 10_000))
    exp = ws.run(numbers(5), evalnb.Prompt("{{n}}"), max_cost=2, concurrency=1)
    assert User(widgets.ExperimentPage(ws, exp)).forecasts() == ["3 calls · about $3.00"]


@pytest.mark.slow
def test_the_status_follows_a_resume_on_the_page_and_in_the_list(ws, numbers):
    may_go_on = threading.Event()

    def held(n):
        assert n == 0 or may_go_on.wait(30)
        return evalnb.Output(n, cost=1)

    ws.run(numbers(3), evalnb.candidate(version=1)(held), max_cost=1)
    user = User(ws.panel(candidates=[evalnb.candidate(version=1)(held)]))
    user.press("Experiments")
    user.click_row("held")
    user.fill("Max cost (USD)", "9")
    user.start("Resume")
    assert ("held running" in user.text, "was reached" in user.text) == (True, False)
    user.start("← All experiments")
    may_go_on.set()
    wait_until(lambda: "completed" in user.text)


@pytest.mark.slow
def test_a_wrong_url_is_mended_beside_resume(ws, numbers, endpoint):
    endpoint.reply = lambda request: (404, {}) if "wrong" in request.path else completion("0")
    ws.save_model("default", model="m", base_url=f"{endpoint.url}/wrong", temperature=0)
    numbers(3)
    user = prompt_form(ws)
    user.press("Run")
    assert ("answered 404" in user.text, "0 errors" in user.text) == (True, False)
    user.press("Edit the model default")
    user.fill("Endpoint (optional)", endpoint.url)
    user.press("Save model")
    user.press("Resume")
    assert "completed" in user.text
    assert endpoint.requests[-1].body["temperature"] == 0


@pytest.mark.slow
def test_a_model_that_changed_midway_needs_consent(ws, numbers, endpoint):
    ws.save_model("default", model="m", base_url=endpoint.url, prices=(0, 10_000))
    exp = ws.run(numbers(3), evalnb.Prompt("{{n}}"), max_cost=1, concurrency=1)
    ws.save_model("default", model="other", base_url=endpoint.url, prices=(0, 0))
    user = User(widgets.ExperimentPage(ws, exp.id))
    user.fill("Max cost (USD)", "9")
    user.press("Resume", errors=True)
    assert "force" not in user.errors()[0]
    user.press("Resume anyway")
    assert exp.status == "completed"


def test_a_second_model_is_kept_beside_the_first(ws, numbers):
    numbers()
    user = User(widgets.RunForm(ws))
    for name in ("small", "large"):
        user.press("Add a model")
        user.fill("Model name", name)
        user.press("Save model")
    user.press("Add a model")
    user.fill("Model name", "huge")
    user.fill("Save as", "default")
    user.press("Save model")
    assert ws.models().set_index("name")["model"].to_dict() == {"default": "small", "large": "large"}
    user.press("Replace default")
    assert ws.model().name == "huge"


@pytest.mark.slow
def test_a_run_shows_what_was_run_under_a_name_of_its_own(ws, numbers, endpoint):
    ws.save_model("default", model="tiny", base_url=endpoint.url, temperature=0.25)
    numbers(2)
    user = prompt_form(ws)
    for label in ("Run", "← All experiments", "New experiment", "Run"):
        user.press(label)
    assert list(ws.experiments()["name"]) == ["Double {{n}} · tiny", "Double {{n}} · tiny #2"]
    assert '"temperature": 0.25' in user.text.partition("What was run")[2]


def test_a_long_output_opens_in_full_in_a_trial_and_in_the_report(ws, numbers, tmp_path):
    numbers(3)
    user = User(widgets.RunForm(ws, candidates={"wordy": lambda n: "word " * 1000 + "THE END"}))
    user.press("Try on three rows")
    user.click_row("word")
    assert "THE END" in user.text
    assert "THE END" in ws.experiment("three-row trial").export(tmp_path / "report.html").read_text()


def test_a_bad_limit_is_named_by_its_label_until_it_is_mended(ws, numbers):
    numbers()
    user = User(widgets.RunForm(ws, candidates=[paid]))
    user.fill("Max cost (USD)", "-1")
    user.press("Run", errors=True)
    assert user.errors() == ["Max cost (USD) must be a number above 0, not -1.0."]
    user.fill("Max cost (USD)", "1")


def test_hints_name_controls(ws, numbers):
    exp = ws.run(numbers(3), lambda n: f"It is {2 * n}.", evaluators=[ev.exact_match()])
    assert "pick it out with “Extract”" in User(widgets.ExperimentPage(ws, exp)).text
    assert [text for pair in remarks.ADVICE.items() for text in pair if "=" in with_controls_named(text)] == []
