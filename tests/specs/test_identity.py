"""Versions of candidates, wrapped built-ins, and built-ins that were corrected between two runs."""

import inspect
from functools import partial

import pytest
from support.endpoints import completion

import evalnb
from evalnb import Agent, Prompt, candidate
from evalnb import evaluators as ev
from evalnb.errors import ConflictError, EvalnbWarning, InvalidInputError
from evalnb.evaluators import revisions, text
from evalnb.evaluators.registry import FACTORIES


def double(n, factor=2):
    return factor * n


def twice(n):
    return n + n


def test_the_version_and_not_the_source_says_whether_a_candidate_changed(ws, numbers):
    earlier = ws.run(ds := numbers(2), candidate(name="doubler", version=1)(double))
    assert earlier.name == "doubler"
    assert ws.run(ds, candidate(name="doubler", version=1)(twice), reuse=earlier).usage().reused == 2
    for other in (candidate(name="doubler", version=2)(double), candidate(version=1)(twice), double):
        with pytest.raises(ConflictError, match="version changed"):
            ws.run(ds, other, reuse=earlier)


def test_arguments_given_outside_the_version_still_count(ws, numbers):
    marked = candidate(version=1)(double)
    earlier = ws.run(ds := numbers(2), partial(marked, factor=2))
    with pytest.raises(ConflictError, match="parameters changed"):
        ws.run(ds, partial(marked, factor=3), reuse=earlier)


@pytest.mark.slow
def test_whatever_is_marked_runs_as_before(ws, numbers):
    @candidate(name="marked")
    async def later(n):
        return 2 * n

    @candidate(name="marked", version=1)
    class App:
        def __call__(self, n):
            return 2 * n

    class Service:
        @candidate(name="marked", version=1)
        def answer(self, n):
            return 2 * n

    prompt = Prompt("{{n}}", model=lambda messages: 2 * int(messages[0]["content"]))
    wrapped = [candidate(name="marked", version=1)(one) for one in (partial(double, factor=2), prompt, Agent(twice))]
    ds = numbers(3)
    for one in (later, App(), Service().answer, *wrapped):
        exp = ws.run(ds, one)
        assert exp.name == "marked"
        assert list(exp.to_frame()["output"]) == [0, 2, 4]
    assert candidate(double)(4) == 8


def test_a_version_tells_what_answers_at_one_url_apart(ws, numbers, endpoint):
    endpoint.reply = lambda request: {"output": "x"}
    earlier = ws.run(ds := numbers(1), candidate(version=1)(Agent(endpoint.url)))
    assert ws.experiment(earlier.id).resume().status == "completed"
    with pytest.raises(ConflictError, match="version changed"):
        ws.run(ds, candidate(version=2)(Agent(endpoint.url)), reuse=earlier)


def test_a_name_given_to_candidate_by_position_is_refused():
    with pytest.raises(InvalidInputError, match="by keyword"):
        candidate("router")


def test_a_wrapped_built_in_keeps_its_new_direction_when_made_again(ws, numbers):
    leaks = evalnb.evaluator(higher_is_better=False)(ev.contains("a"))
    ds, renamed = numbers(20), evalnb.evaluator(name="leaks")(leaks)
    old, new = (ws.run(ds, answer, evaluators=[renamed]) for answer in (lambda: "a", lambda: "b"))
    row = evalnb.compare(ws.experiment(old.id).rescore(), new).to_frame().iloc[0]
    assert row.metric == "leaks"
    assert row.verdict == "better"


def test_a_wrapped_judge_finds_its_saved_model(ws, numbers, endpoint):
    endpoint.reply = lambda request: completion('{"score": true}')
    ws.save_model("default", model="m", base_url=endpoint.url)
    exp = ws.run(numbers(1), double, evaluators=[evalnb.evaluator(name="rude", higher_is_better=False)(ev.llm_judge())])
    assert ws.experiment(exp.id).rescore().summary().loc[0, ["metric", "mean"]].tolist() == ["rude", 1]


@pytest.fixture
def before_the_correction(ws, numbers, monkeypatch):
    """Runs under an exact_match that failed every row."""
    ds = numbers(40)

    def run(answer=double, **options):
        with monkeypatch.context() as patch:
            patch.setitem(revisions.REVISIONS, "exact_match", 0)
            patch.setattr(text, "same", lambda *args: False)
            return ws.run(ds, answer, evaluators=[ev.exact_match()], **options)

    return run


def test_a_corrected_built_in_does_not_pass_for_a_better_candidate(ws, before_the_correction):
    old = before_the_correction()
    comparison = evalnb.compare(old, ws.run(old.data, double, evaluators=[ev.exact_match()]))
    assert comparison.to_frame().loc[0, ["baseline_mean", "delta"]].tolist() == [1, 0]
    assert "scored again with today's code" in comparison.warnings[0]
    assert comparison.gate(margin=0.1).status == "pass"
    assert old.summary().loc[0, "mean"] == 0


def test_a_correction_does_not_stop_a_run_early(ws, before_the_correction):
    old = before_the_correction()
    new = ws.run(old.data, double, evaluators=[ev.exact_match()], stop=evalnb.EarlyStop(old, "exact_match"))
    assert new.status == "completed"


def test_a_resume_does_not_mix_two_revisions(ws, before_the_correction):
    def costly(n):
        return evalnb.Output(2 * n, cost=1)

    exp = before_the_correction(costly, max_cost=10)
    with pytest.warns(EvalnbWarning, match="scored again"):
        ws.experiment(exp.id).resume(costly)
    assert exp.summary().loc[0, ["mean", "n"]].tolist() == [1, 40]


def test_every_built_in_without_a_model_has_a_revision():
    takes_model = {name for name, factory in FACTORIES.items() if "model" in inspect.signature(factory).parameters}
    assert set(revisions.REVISIONS) == set(FACTORIES) - takes_model
    assert set(FACTORIES) == set(ev.__all__) - {"Evaluator", "evaluator", "pairwise_judge"}  # that one takes a pair
