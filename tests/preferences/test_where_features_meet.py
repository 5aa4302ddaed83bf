"""Verdicts among rescores, deletions, resumes and several judges."""

import math

import PIL.Image
import pytest

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import EvalnbWarning, InvalidInputError, NotFoundError


@pytest.fixture
def calls():
    return []


@pytest.fixture
def judged(ws, calls):
    def judged(*runs, version=1):
        @evalnb.evaluator(version=version)
        def judge(first):
            calls.append(first)
            return "first" if "good" in first else "second"

        return ws.judge_pairs(*runs, judge=judge, progress=False).to_frame().iloc[0]

    return judged


def rescored(run, **options):
    return run.rescore([ev.contains("is")], progress=False, **options)


@pytest.mark.slow
def test_a_run_and_all_its_rescores_share_their_verdicts(runs, judged, calls):
    old, new = runs
    one, another = rescored(new), rescored(new)
    assert [judged(old, run)["mean"] for run in (one, another, new)] == pytest.approx([0.9] * 3)
    assert len(calls) == 60


@pytest.mark.slow
def test_verdicts_and_votes_outlive_the_run_that_was_rescored(ws, runs, judged, calls, tmp_path):
    old, new = runs
    judged(old, new)
    task = ws.create_task("votes", runs)
    one, another = rescored(new), rescored(new)
    ws.dump(tmp_path / "dump")
    new.delete()
    task.submit(task.next("script"), "script", {"winner": "tie"})
    assert [evalnb.compare(old, run).to_frame()["n"].tolist() for run in (one, another)] == [[30, 1]] * 2
    ws.load(tmp_path / "dump")
    assert len(evalnb.compare(old, one).preferences("preference")) == 60


@pytest.mark.slow
def test_a_verdict_on_a_corrected_reference_is_not_handed_down(ws, runs, judged, calls):
    judged(*runs)
    ws.dataset("notes").update({"n0": {"expected_output": "kind"}})
    later = [rescored(run, as_of="latest") for run in runs]
    for run in runs:
        run.delete()
    assert judged(*later)["n"] == 30
    assert len(calls) == 62


@pytest.mark.slow
def test_a_ranking_tells_of_two_judges_with_one_name(ws, runs, judged):
    third = ws.run(runs[0].data, lambda n: "good" if n % 2 else "poor", progress=False)
    judged(*runs)
    judged(runs[0], third, version=2)
    assert "more than one judge, which differ in their version" in " ".join(evalnb.rank(*runs, third).warnings)


@pytest.mark.slow
def test_a_ranking_tells_of_outputs_that_came_after_the_judging(ws, runs, judged):
    late = ws.run(runs[0].data, lambda n: evalnb.Output("good", cost=1), max_cost=4, concurrency=1, progress=False)
    judged(runs[0], late)
    late.resume(max_cost=100, progress=False)
    assert "26 pairs of outputs that the judge has not seen" in " ".join(evalnb.rank(runs[0], late).warnings)


@pytest.mark.slow
def test_recording_tells_when_a_name_fits_two_runs(ws, runs):
    rows = [{"example_id": "n0", "first": "alpha-old", "second": "beta-new", "winner": "tie"}]
    rescored(runs[1])
    ws.record_preferences(rows)
    ws.run(runs[0].data, lambda n: n, name="beta-new", progress=False)
    with pytest.warns(EvalnbWarning, match="latest run, exp-0004.*exp-0002"):
        ws.record_preferences(rows)


@pytest.mark.slow
def test_an_edited_example_is_no_failure_at_the_gate(ws, runs, judged):
    (notes := ws.dataset("notes")).update({"n0": {"expected_output": "kind"}})
    later = ws.run(notes, lambda n: "good", progress=False)
    judged(runs[0], later)
    assert evalnb.compare(runs[0], later).gate().status == "pass"


@pytest.mark.slow
def test_deleting_a_rescore_keeps_those_before_and_after_it_together(runs, judged, calls):
    old, new = runs
    judged(old, new)
    last = rescored(between := rescored(new))
    between.delete()
    assert judged(old, last)["n"] == 30
    assert len(calls) == 60


@pytest.mark.slow
def test_verdicts_are_left_to_a_rescore_that_can_keep_them_all(ws, runs, judged, calls):
    old, new = runs
    judged(old, new)
    ws.dataset("notes").update({"n0": {"expected_output": "kind"}})
    rescored(new, as_of="latest")
    same = rescored(new)
    new.delete()
    judged(old, same)
    assert len(calls) == 60


@pytest.mark.slow
def test_an_older_dump_does_not_double_the_verdicts_that_a_rescore_was_left(ws, runs, judged, tmp_path):
    old, new = runs
    judged(old, new)
    later = rescored(new)
    ws.dump(tmp_path / "dump")
    new.delete()
    ws.load(tmp_path / "dump")
    assert len(ws.sql("FROM preferences")) == 60
    (back,) = set(ws.experiments()["id"]) - {old.id, later.id}
    assert len(evalnb.compare(old, ws.experiment(back)).preferences()) == 60


def test_accents_are_recorded_in_either_of_their_encodings(ws):
    data = ws.create_dataset("d", [{"id": "caf\u00e9", "n": 1}])
    pair = [ws.run(data, lambda n: n, name=name, progress=False) for name in ("old", "n\u00e9e")]
    ws.record_preferences([{"example_id": "cafe\u0301", "first": "ne\u0301e", "second": "old", "winner": "first"}])
    assert evalnb.compare(*pair).to_frame()["mean"].tolist() == [1]


def test_a_judge_is_shown_the_examples_image(ws, tmp_path):
    PIL.Image.new("RGB", (8, 8), "red").save(tmp_path / "red.png")
    (tmp_path / "d.csv").write_text("photo\nred.png\n")
    data, kinds = ws.create_dataset("d", tmp_path / "d.csv", images=["photo"]), []

    def model(messages):
        kinds.extend(part["type"] for part in messages[-1]["content"])
        return '{"reason": "Alike.", "winner": "tie"}'

    pair = [ws.run(data, answer, progress=False) for answer in (lambda photo: "red", lambda photo: "blue")]
    ws.judge_pairs(*pair, judge=ev.pairwise_judge(model=model), progress=False)
    assert kinds.count("image_url") == 2


def test_runs_that_share_only_an_edited_example_are_refused_for_that(ws, runs, judged):
    (notes := ws.dataset("notes")).update({"n0": {"expected_output": "kind"}})
    later = ws.run(notes, lambda n: evalnb.Output("good", cost=1), max_cost=1, concurrency=1, progress=False)
    with pytest.raises(InvalidInputError, match="no example in common"):
        judged(runs[0], later)


@pytest.fixture
def sampled(ws, numbers):
    """The baseline failed on 20 of 420 examples. Of the rest, a tenth has votes, which the candidate wins 3 to 1."""
    data, outputs = numbers(420), [{"example_id": f"n{n}", "output": "a"} for n in range(420)]
    old = ws.record(data, [one | {"error": n >= 400} for n, one in enumerate(outputs)], name="old")
    new = ws.record(data, [one | {"output": "b"} for one in outputs], name="new")
    sides = [("old", "new"), ("new", "old")]
    votes = [(f"n{n}", *sides[n % 2], "first" if n % 4 else "second") for n in range(40)]
    ws.record_preferences([dict(zip(["example_id", "first", "second", "winner"], one, strict=True)) for one in votes])
    return old, new


@pytest.mark.slow
def test_failures_weigh_on_a_sample_of_votes_in_its_own_share(sampled):
    worst = evalnb.compare(*sampled, errors="worst")
    assert worst.to_frame().loc[0, ["n", "mean"]].tolist() == pytest.approx([42, 32 / 42])
    assert "failed or missing for 20 pairs. The verdicts are on a sample" in worst.warnings[0]
    assert evalnb.compare(*reversed(sampled), errors="worst").to_frame().loc[0, "mean"] == pytest.approx(10 / 42)


def test_rare_failures_leave_a_sample_of_votes_its_verdict_but_all_count_at_the_gate(sampled):
    compared = evalnb.compare(*sampled)
    assert compared.to_frame().loc[0, "verdict"] == "better"
    assert compared.gate(max_errors=19).status == "inconclusive"


@pytest.mark.slow
def test_a_score_that_takes_a_preferences_name_is_told_of(runs, judged):
    def preference(output):
        return 1

    judged(*runs)
    compared = evalnb.compare(*(run.rescore([preference], progress=False) for run in runs))
    assert "The verdicts under 'preference' are not compared, because a score has taken that name." in compared.warnings


def test_two_candidates_that_never_met_are_told_so(ws, runs, judged):
    judged(*runs, third := ws.run(runs[0].data, lambda n: "good", name="third", progress=False))
    with pytest.raises(NotFoundError, match="no verdicts between beta-new and third"):
        evalnb.compare(runs[1], third, metrics="preference")


@pytest.mark.slow
def test_charts_give_a_baseline_no_win_rate_from_just_one_of_its_rivals(ws, runs, judged):
    judged(*runs, third := ws.run(runs[0].data, lambda n: "poor", name="third", progress=False))
    compared = evalnb.compare(*runs, third)
    assert math.isnan(compared.plot("scores").data[0].x[0])
    assert compared.plot("tradeoff").data[0].y == (50,)
