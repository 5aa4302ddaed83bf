"""Caps, rescoring, recording and the views of one run, used together."""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor

import pytest

import evalnb
from evalnb import EarlyStop, Output
from evalnb import evaluators as ev
from evalnb.errors import InvalidInputError, NotFoundError

CHECKS = [ev.exact_match()]


def double(n):
    return 2 * n


def test_a_cap_still_holds_after_an_early_stop(ws, numbers):
    baseline = ws.run(ds := numbers(200), lambda: -1, evaluators=CHECKS)
    stop = EarlyStop(baseline, "exact_match")
    exp = ws.run(ds, lambda n: Output(2 * n, cost=1), evaluators=CHECKS, stop=stop, max_cost=50)
    assert exp.usage().cost == 20
    assert exp.resume().usage().cost == 50
    assert "max_cost" in exp.stop_reason


class PowerCut(BaseException):
    pass


@pytest.mark.parametrize("trouble", [PowerCut, KeyboardInterrupt])
def test_an_interrupted_rescore_keeps_its_scores_and_goes_on(ws, numbers, trouble):
    scored, troubles = [], [trouble]

    def slow(output):
        if len(scored) == 790 and troubles:
            raise troubles.pop()
        scored.append(output)
        return True

    with pytest.raises(trouble):
        ws.run(numbers(1000), double).rescore([slow], name="rescored")
    exp = ws.experiment("rescored")
    assert exp.summary().loc[0, "n"] == 790
    assert exp.progress().done == 790
    assert exp.resume(evaluators=[slow]).summary().loc[0, "n"] == 1000
    assert len(scored) == 1000


@pytest.mark.parametrize(("name", "detail"), [("steps", ["looked"]), ("output_tokens", 7), ("reused", False)])
def test_a_metric_and_a_detail_of_one_name_are_both_there(ws, numbers, name, detail):
    metric = evalnb.evaluator(name=name)(lambda output: 0.5)
    exp = ws.run(numbers(1), lambda: Output("x", output_tokens=7, steps=["looked"]), evaluators=[metric])
    row = exp.to_frame(details=True).iloc[0]
    assert row[name] == 0.5
    assert row[f"details.{name}"] == detail


def test_an_evaluator_may_not_return_the_name_of_a_recorded_score(ws, numbers):
    rows = [{"example_id": "n0", "output": 0, "correct": 1}]
    with pytest.raises(InvalidInputError, match="named 'correct', from the recorded scores and lambda"):
        ws.record(numbers(1), rows, scores=["correct"], evaluators=[lambda output: {"correct": 0}])
    assert ws.experiments().empty


def test_the_listing_has_the_errors_beside_the_mean(ws, numbers):
    def every_other(messages):
        n = int(messages[0]["content"])
        return Output(2 * n // (n % 2), cost=0.5)

    ws.run(numbers(10), evalnb.Prompt("{{n}}", model=every_other), evaluators=CHECKS)
    row = ws.experiments().iloc[0]
    assert row.scores == {"exact_match": 1}
    assert row[["errors", "candidate", "model", "cost"]].tolist() == [5, "prompt", "every_other", 2.5]


def test_a_judge_that_fails_on_every_row_is_an_error_in_every_view(ws, numbers):
    exp = ws.run(numbers(60), double, evaluators=[ev.llm_judge(model=lambda messages: "no idea")])
    assert exp.progress().errors == 60
    assert exp.usage().judge_errors == 60
    assert ws.experiments().loc[0, "errors"] == 60
    assert "60 errors" in exp._repr_html_()


@pytest.mark.parametrize(("metrics", "error"), [("exact_match", NotFoundError), (None, InvalidInputError)])
def test_after_a_rescore_the_error_names_the_experiment_with_the_earlier_metric(ws, numbers, metrics, error):
    ds = numbers()
    old, new = (ws.run(ds, double, evaluators=CHECKS, name=name) for name in ("old", "new"))
    new.rescore([ev.token_f1()]).rescore([ev.contains()])
    with pytest.raises(error, match=f"{new.id}, which has 'exact_match'"):
        evalnb.compare(old, ws.experiment("new"), metrics=metrics)


@pytest.mark.slow
def test_experiments_find_each_other_when_a_load_gives_them_other_ids(ws, numbers, tmp_path):
    baseline = ws.run(ds := numbers(100), lambda: -1, evaluators=CHECKS, name="old")
    ws.run(ds, double, evaluators=CHECKS, stop=EarlyStop(baseline, "exact_match")).rescore(name="again")
    ws.dump(tmp_path / "dump")
    other = evalnb.Workspace(tmp_path / "other")
    other.run(other.create_dataset("own", [{"n": 1}]), double, name="own")
    other.load(tmp_path / "dump")
    assert other.experiment("again").config["rescored_from"] == other.experiment("double").id == "exp-0003"
    comparison = evalnb.compare(other.experiment("old"), other.experiment("double"))
    assert comparison.to_frame().loc[0, "method"] == "confidence sequence, stopped early"


TENANT = contextvars.ContextVar("tenant", default="nobody")


@pytest.mark.parametrize("how", ["concurrency", "timeout", "rate_limit", "background", "executor", "arun"])
def test_every_call_in_this_process_sees_the_callers_context(ws, numbers, how):
    async def later(output):
        return TENANT.get() == "acme"

    def run(pool):
        TENANT.set("acme")
        contents = {"candidate": lambda: TENANT.get(), "evaluators": [later, lambda output: TENANT.get() == "acme"]}
        if how == "arun":
            return asyncio.run(ws.arun(numbers(2), **contents))
        value = {"executor": pool, "background": True}.get(how, 100)
        return ws.run(numbers(2), **contents, **{how: value}).wait()

    with ThreadPoolExecutor(2) as pool:
        exp = contextvars.copy_context().run(run, pool)
    assert set(exp.to_frame()["output"]) == {"acme"}
    assert list(exp.summary()["mean"]) == [1, 1]


@pytest.mark.parametrize("options", [{"concurrency": 2}, {"timeout": 30}])
@pytest.mark.parametrize("ending", [KeyboardInterrupt, pytest.fail.Exception])
def test_what_is_no_exception_ends_a_run_in_threads_too(ws, numbers, options, ending):
    def stops(n):
        if n == 3:
            raise ending("enough")
        return n

    with pytest.raises(ending):
        ws.run(numbers(6), stops, progress=False, **options)
    assert ws.experiment("stops").status in ("cancelled", "interrupted")


def test_run_all_refuses_an_unscored_experiment_before_it_pays(ws, numbers):
    data, calls = numbers(3), []
    old = ws.run(data, lambda n: n, progress=False)
    with pytest.raises(ValueError, match="nothing to compare"):
        ws.run_all(data, {"old": old, "new": lambda n: calls.append(n)}, evaluators=CHECKS)
    assert calls == []
