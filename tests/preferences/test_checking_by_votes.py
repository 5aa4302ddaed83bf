"""A judge of pairs against people's votes. All votes here are made up."""

import numpy as np
import pytest
from support.voting import prefers_good, vote

import evalnb
from evalnb.annotation import judging
from evalnb.errors import InvalidInputError, NotFoundError, collect_warnings


def two_runs(ws, old, new, count):
    data = ws.create_dataset("d", [{"id": f"n{n}", "n": n} for n in range(count)])
    return [ws.run(data, one, progress=False) for one in (old, new)]


@pytest.mark.slow
def test_votes_correct_a_biased_judge_whichever_is_the_baseline(ws):
    """People prefer the new output on half of the rows. The judge also gives it a fifth that are the old one's."""
    runs = two_runs(ws, lambda n: "old" + " good" * (n % 10 < 5), lambda n: "new" + " good" * (n % 10 >= 5), 200)

    def judge(first, second, inputs):
        return prefers_good(first, second) if inputs["n"] % 10 >= 2 else "first" if "new" in first else "second"

    cmp, task = ws.judge_pairs(*runs, judge=judge, progress=False), ws.create_task("votes", runs)
    vote(task, 40)
    voted = np.array([int(one[1:]) % 10 for one in task.labels()["instance_id"]])
    check, mirrored = (task.check_judge(one, "preference") for one in (cmp, evalnb.compare(*runs[::-1])))
    agreement, people, its = (voted >= 2).mean(), (voted >= 5).mean(), ((voted >= 5) | (voted < 2)).mean()
    chance = people * its + (1 - people) * (1 - its)
    assert (check.n, check.method, check.warnings) == (40, "prediction-powered inference", [])
    assert check.agreement == pytest.approx(agreement)
    assert check.kappa == pytest.approx((agreement - chance) / (1 - chance))
    assert check.judge_mean == pytest.approx(0.7)
    assert check.low < 0.5 < check.high < 0.7
    assert (mirrored.mean, mirrored.low, mirrored.kappa) == pytest.approx((1 - check.mean, 1 - check.high, check.kappa))
    assert "corrected win rate" in check._repr_html_()


@pytest.mark.slow
def test_equal_outputs_do_not_hide_a_judge_that_guesses(ws):
    runs = two_runs(ws, lambda n: "good" if n % 4 == 0 else "poor", lambda n: "good" if n % 4 == 1 else "poor", 24)
    cmp, task = ws.judge_pairs(*runs, judge=lambda: "first", progress=False), ws.create_task("votes", runs)
    vote(task)
    with pytest.warns(match="no better than chance on the 12 pairs of outputs that differ"):
        task.check_judge(cmp, "preference")


@pytest.mark.slow
def test_chosen_examples_and_failed_verdicts_are_warned_of(ws, runs):
    def judge(first, second, inputs):
        return prefers_good(first, second) if inputs["n"] else "unreadable"

    with collect_warnings() as warnings:
        cmp, task = ws.judge_pairs(*runs, judge=judge, progress=False), ws.create_task("votes", runs)
        for n in range(4):
            task.submit(f"n{n}", "tester", {"winner": "first"})
        assert task.check_judge(cmp, "preference").n == 3
    for expected in ("Left out 1 voted example", "leave out 1 example", "may not be a random sample"):
        assert expected in " ".join(warnings)


@pytest.mark.slow
def test_a_check_needs_the_tasks_pair_a_judge_and_a_vote(ws, runs):
    third = ws.run(ws.dataset("notes"), lambda n: "other", progress=False)
    cmp, task = ws.judge_pairs(runs[0], third, runs[1], judge=prefers_good, progress=False), ws.create_task("v", runs)
    with pytest.raises(InvalidInputError, match="Vote on some first"):
        task.check_judge(cmp, "preference")
    with pytest.raises(NotFoundError, match="no judge's preference"):
        task.check_judge(cmp, "v")
    with pytest.raises(InvalidInputError, match="does not compare"):
        task.check_judge(evalnb.compare(runs[0], third), "preference")
    vote(task)
    assert task.check_judge(cmp, "preference").agreement == 1


@pytest.mark.parametrize("votes", [15, 30, 100])
@pytest.mark.parametrize("outcomes", [(0.4, 0.2, 0.4), (0.15, 0.1, 0.75)], ids=["equal", "better"])
def test_the_corrected_win_rate_covers_the_peoples(outcomes, votes):
    """In each order, the judge takes the candidate a quarter of the time and the first output a tenth, unread."""
    random, trials, covered, uncorrected = np.random.default_rng(0), 1000, 0, []
    truth = outcomes[1] / 2 + outcomes[2]
    for _ in range(trials):
        people, luck = random.choice([0, 0.5, 1], 500, p=outcomes), random.random((2, 500))
        judge = np.where(luck < 0.25, 1, np.where(luck < 0.35, [[0], [1]], people)).mean(axis=0)
        estimate, _ = judging.corrected(people[:votes], judge[:votes], judge[votes:], (0.0, 1.0))
        covered += estimate.low <= truth <= estimate.high
        uncorrected.append(judge.mean())
    print(f"win rate {truth:.0%}, judge {np.mean(uncorrected):.1%}, {votes} votes: coverage {covered / trials:.1%}")
    assert covered / trials >= 0.93
