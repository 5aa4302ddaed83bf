"""How often the truly best is tied for best. The hardest case is when all are equal: each is then a trial."""

from itertools import combinations

import numpy as np
import pytest

from evalnb.comparison import ranking_preferences, ranking_scores
from evalnb.stats.strengths import Contests

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("candidates", "examples"), [(3, 30), (3, 300), (10, 100)])
def test_the_truly_best_score_is_tied_for_best(candidates, examples):
    rng, kept = np.random.default_rng(0), []
    for _ in range(1000):
        passes = (rng.random((candidates, examples)) < rng.beta(2, 1, examples)).astype(float)
        placings = ranking_scores.placings(dict(enumerate(passes)), (0, 1), higher_is_better=True, is_function=False)
        kept += [one.tied_for_best for one in placings.values()]
    print(f"\nScores, {candidates} equal candidates, n = {examples}: tied for best {np.mean(kept):.1%}")
    assert np.mean(kept) >= 0.97  # 97.5%, less the simulation's own error


def contests(rng, merits, examples, pairs):
    """Three raters on each pair. A candidate's form varies by example, so an example's verdicts go together."""
    example = np.repeat(np.arange(examples), 3 * len(pairs))
    first, second = np.tile(np.array(pairs).T, 3 * examples)
    form = merits + rng.normal(size=(examples, len(merits)))
    points = (form[example, first] - form[example, second] + rng.logistic(size=len(example)) > 0).astype(float)
    return Contests(
        players=len(merits), example=example, first=first, second=second, points=points, weight=np.ones(len(example))
    )


@pytest.mark.parametrize(
    ("design", "examples", "pairs"),
    [("every pair", 10, list(combinations(range(4), 2))), ("against a baseline", 25, [(0, 3), (1, 3), (2, 3)])],
)
def test_the_truly_strongest_is_tied_for_best(design, examples, pairs):
    rng = np.random.default_rng(0)
    trials = [list(ranking_preferences.placings(contests(rng, np.zeros(4), examples, pairs))) for _ in range(100)]
    kept = np.mean([one.tied_for_best for trial in trials for one in trial])
    covered = np.mean([one.low <= 0.25 <= one.high for trial in trials for one in trial])
    print(f"\nPreferences, {design}, n = {examples}: tied for best {kept:.1%}, coverage {covered:.1%}")
    assert kept >= 0.975
    assert covered >= 0.93


def test_a_clearly_stronger_candidate_stands_alone():
    rng, merits, pairs = np.random.default_rng(0), np.array([1.5, 0, 0, 0]), list(combinations(range(4), 2))
    trials = [ranking_preferences.placings(contests(rng, merits, 30, pairs)) for _ in range(20)]
    alone = np.mean([[one.tied_for_best for one in trial] == [True, False, False, False] for trial in trials])
    print(f"\nPreferences, a winner of 3 verdicts in 4, n = 30: alone at the top {alone:.0%}")
    assert alone >= 0.7
