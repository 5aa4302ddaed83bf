"""A resume or a rescore does only what is left, and says what it left undone."""

import pytest
from support.endpoints import completion

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import ConflictError, collect_warnings
from evalnb.store import experiments


def paid(n):
    return evalnb.Output(2 * n, cost=1)


@pytest.fixture
def judge(ws, endpoint):
    endpoint.reply = lambda request: completion('{"reasoning": "Fine.", "score": true}')
    ws.save_model("default", model="m", base_url=endpoint.url, prices=(1, 1))
    return ev.llm_judge()


def test_a_judge_is_asked_again_only_about_what_the_version_changed(ws, numbers, judge, endpoint):
    exp = ws.run(ds := numbers(10), lambda n: n, evaluators=[judge])
    ds.update({"n1": {"expected_output": 7}, "n2": {"metadata.parity": 9}})
    endpoint.requests.clear()
    again = exp.rescore(as_of="latest")
    assert len(endpoint.requests) == 2
    assert again.to_frame(details=True)["llm_judge.comment"].tolist() == ["Fine."] * 10
    assert again.usage().cost == pytest.approx(exp.usage().cost / 5)


@pytest.mark.parametrize("options", [{}, {"evaluators": [ev.llm_judge(rubric="Is it even?")], "as_of": "latest"}])
def test_another_judge_or_a_plain_rescore_asks_about_everything(ws, numbers, judge, endpoint, options):
    exp = ws.run(numbers(4), lambda n: n, evaluators=[judge])
    endpoint.requests.clear()
    exp.rescore(**options)
    assert len(endpoint.requests) == 4


def test_a_rescore_names_the_examples_that_the_version_lacks(ws, numbers):
    exp = ws.run(ds := numbers(5), paid, evaluators=[ev.exact_match()])
    ds.delete(["n0", "n1"])
    with collect_warnings() as told:
        exp.rescore(as_of="latest")
    assert told == ["Left out 2 examples of exp-0001 that v2 does not have."]


@pytest.mark.slow
def test_the_rescore_of_a_cancelled_run_stays_partial(ws, numbers):
    def cancelling(n):
        if n == 9:
            raise KeyboardInterrupt
        return n

    with pytest.raises(KeyboardInterrupt):
        ws.run(numbers(42), cancelling, name="cut")
    again = ws.experiment("cut").rescore([ev.exact_match()])
    assert (again.status, again.progress().done) == ("stopped", 9)
    assert "only the outputs that exp-0001 had finished" in again.stop_reason
    assert again.resume().status == "stopped"
    assert again.rescore().rescore().stop_reason == again.stop_reason


def test_a_partial_rescore_that_the_release_called_completed_does_not_pass_that_on(ws, numbers):
    partial = ws.run(numbers(6), paid, max_cost=2).rescore([ev.exact_match()])
    with ws._store.write() as db:
        experiments.close(db, partial._key, None)
    assert (partial.status, partial.rescore().status) == ("completed", "stopped")


def test_a_resume_says_when_it_lifts_the_cap(ws, numbers):
    exp = ws.run(numbers(6), paid, max_cost=2)
    with collect_warnings() as told:
        exp.resume(max_cost=4)
    assert (exp.usage().cost, told) == (4, [])
    with collect_warnings() as told:
        exp.resume()
    assert told == [
        "exp-0001 stopped at its cap of $4.00, and now goes on with none. To set a new one, pass max_cost=."
    ]


def test_a_url_that_never_answered_can_be_mended(ws, numbers, endpoint):
    endpoint.reply = lambda request: (404, {}) if "wrong" in request.path else completion('{"score": true}')
    ws.save_model("default", model="m", base_url=f"{endpoint.url}/wrong")
    exp = ws.run(numbers(3), evalnb.Prompt("{{n}}"), evaluators=[ev.llm_judge()], background=True, progress=False)
    assert ws.experiment("prompt").wait().status == "interrupted"
    ws.save_model("default", model="m", base_url=endpoint.url)
    exp.resume()
    assert (exp.status, exp.summary().loc[0, "n"]) == ("completed", 3)
    assert "wrong" not in str(exp.config)
    assert exp.resume().rescore().summary().loc[0, "n"] == 3


def test_a_judge_that_has_scored_cannot_be_swapped(ws, numbers, judge, endpoint):
    exp = ws.run(numbers(6), paid, evaluators=[judge], max_cost=3, concurrency=1)
    ws.save_model("default", model="other", base_url=endpoint.url)
    with pytest.raises(ConflictError, match="the evaluator llm_judge changed"):
        ws.experiment(exp.id).resume(paid)


@pytest.mark.parametrize("way", ["rescore", "reuse"])
def test_the_verdicts_of_a_judge_that_was_swapped_by_force_are_not_kept(ws, numbers, judge, endpoint, way):
    endpoint.reply = lambda request: completion(f'{{"score": {int(request.body["model"] == "m")}}}')
    ws.run(ds := numbers(6), paid, evaluators=[judge], max_cost=3, concurrency=1)
    ws.save_model("default", model="other", base_url=endpoint.url)
    mixed = ws.experiment("paid").resume(paid, force=True, max_cost=None)
    ws.save_model("default", model="m", base_url=endpoint.url, prices=(1, 1))
    again = mixed.rescore(as_of="latest") if way == "rescore" else ws.run(ds, paid, evaluators=[judge], reuse=mixed)
    assert again.to_frame()["llm_judge"].tolist() == [1] * 6
    assert [one for one in evalnb.compare(mixed, again).warnings if "mixture" in one and again.id in one] == []


def test_a_url_that_failed_on_every_row_can_be_mended(ws, numbers, endpoint):
    endpoint.reply = lambda request: (500, {}) if "wrong" in request.path else completion("2")
    ws.save_model("default", model="m", base_url=f"{endpoint.url}/wrong")
    with collect_warnings():
        exp = ws.run(numbers(2), evalnb.Prompt("{{n}}"), retries=0)
    ws.save_model("default", model="m", base_url=endpoint.url)
    assert exp.resume().usage().errors == 0


@pytest.mark.slow
def test_an_example_with_no_output_does_not_keep_a_judge_from_being_mended(ws, numbers, endpoint):
    endpoint.reply = lambda request: (404, {}) if "wrong" in request.path else completion('{"score": true}')
    ws.save_model("default", model="m", base_url=f"{endpoint.url}/wrong")
    exp = ws.run(ds := numbers(3), paid)
    ds.update({"n0": {"n": 77}})
    with collect_warnings():
        again = exp.rescore([ev.llm_judge()], as_of="latest", background=True, progress=False)
    ws.experiment(again.id).wait()
    ws.save_model("default", model="m", base_url=endpoint.url)
    assert again.resume().summary().loc[0, "n"] == 2


def test_an_interrupted_runs_handle_keeps_the_model_that_gave_its_outputs(ws, numbers, endpoint):
    endpoint.reply = lambda request: completion("0") if len(endpoint.requests) < 2 else (401, {})
    ws.save_model("default", model="m", base_url=endpoint.url)
    exp = ws.run(numbers(3), evalnb.Prompt("{{n}}"), concurrency=1, background=True, progress=False)
    assert ws.experiment(exp.id).wait().status == "interrupted"
    endpoint.reply = lambda request: completion(request.body["model"])
    ws.save_model("default", model="other", base_url=endpoint.url)
    assert exp.resume().to_frame()["output"].tolist() == ["0", "m", "m"]
