"""Seeded simulations. `pytest -s` prints the figures that docs/statistics.md quotes."""

import numpy as np
import pytest
from scipy.stats import multinomial
from statsmodels.api import OLS
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

from evalnb.stats import sequential
from evalnb.stats.paired import examples_needed, paired_test
from evalnb.stats.single import describe

pytestmark = pytest.mark.slow

TRIALS = 2000
SLACK = 0.012  # about 2.5 standard errors of a 5% rate over this many trials


@pytest.mark.parametrize("seed", range(5))
def test_statsmodels_agrees(seed):
    rng = np.random.default_rng(seed)
    d, groups, passes = rng.normal(0.1, 1, 40), rng.permutation(40) % 12, (rng.random(40) < 0.8).astype(float)
    padded = np.append(d, [abs(d).max(), -abs(d).max()])
    oracle = DescrStatsW(padded)
    assert paired_test(d, None, 0.05)[1:] == pytest.approx((*oracle.tconfint_mean(), oracle.ttest_mean()[1]))
    fit = OLS(padded, np.ones(42)).fit(cov_type="cluster", cov_kwds={"groups": np.append(groups, [98, 99])}, use_t=True)
    assert paired_test(d, None, 0.05, groups)[1:] == pytest.approx((*fit.conf_int()[0], fit.pvalues[0]))
    assert describe(passes, (0, 1))[2:] == pytest.approx(proportion_confint(passes.sum(), 40, method="wilson"))
    assert describe(d, (-9, 9))[2:] == pytest.approx(DescrStatsW(np.append(d, [-9, 9])).tconfint_mean())


@pytest.mark.parametrize(("n", "least"), [(10, 0.95), (30, 0.94), (100, 0.935)])
def test_pass_fail_coverage_and_false_regressions_by_exact_enumeration(n, least):
    counts = np.array([(wins, losses, n - wins - losses) for wins in range(n + 1) for losses in range(n + 1 - wins)])
    low, high = np.array([paired_test(np.repeat([1.0, -1, 0], row), 1, 0.05)[1:3] for row in counts]).T
    shapes = [
        (win, loss) for win in (0.01, 0.02, 0.05, 0.1, 0.2, 0.3) for loss in (0.01, 0.02, 0.05, 0.1, 0.2) if loss <= win
    ]
    chances = {shape: multinomial.pmf(counts, n, [*shape, 1 - sum(shape)]) for shape in shapes}
    coverage = min(p[(low <= win - loss) & (win - loss <= high)].sum() for (win, loss), p in chances.items())
    false = max(p[high < 0].sum() for (win, loss), p in chances.items() if win == loss)
    print(f"pass/fail n={n}: worst coverage {coverage:.1%}, most false regressions {false:.2%}")
    assert (coverage >= least, false <= 0.026) == (True, True)


GRADED = {
    "normal": (lambda rng, n: rng.normal(0.05, 0.2, n), 0.05),
    "skewed": (lambda rng, n: rng.exponential(0.1, n) - 0.1, 0),
    "ratings": (lambda rng, n: (rng.integers(1, 6, n) - rng.integers(1, 6, n)) / 4, 0),
    "mostly ties": (lambda rng, n: (rng.random(n) < 0.3) * rng.uniform(-0.2, 0.6, n), 0.06),
    "pass/fail": (lambda rng, n: rng.choice([-1.0, 0, 1], n, p=[0.1, 0.8, 0.1]), 0),
}


def coverage(draw, truth, n):
    rng = np.random.default_rng(n)
    return np.mean(
        [low <= truth <= high for _, low, high, _ in (paired_test(draw(rng, n), 1, 0.05) for _ in range(TRIALS))]
    )


@pytest.mark.parametrize("n", [10, 30, 100, 1000])
def test_graded_coverage_and_its_weak_spot(n):
    worst, shape = min((coverage(draw, truth, n), shape) for shape, (draw, truth) in GRADED.items())
    collapses = coverage(
        lambda rng, n: np.where(rng.random(n) < 0.05, -0.9, rng.normal(0.02, 0.02, n)), 0.95 * 0.02 - 0.045, n
    )
    print(f"graded n={n}: worst coverage {worst:.1%} ({shape}), with rare collapses {collapses:.1%}")
    assert worst >= (0.88 if n == 10 else 0.95) - SLACK
    assert (collapses >= 0.95 - SLACK) == (n >= 100)  # why graded metrics under 100 examples get a caution


def test_clusters_keep_false_alarms_down():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(30), 10)
    samples = [rng.normal(0, 0.1, 30)[groups] + rng.normal(0, 0.3, 300) for _ in range(TRIALS)]
    ignoring, allowing = (
        np.mean([bool(paired_test(d, None, 0.05, given).sign) for d in samples]) for given in (None, groups)
    )
    print(f"clusters: false alarms {allowing:.1%}, and {ignoring:.1%} if ignored")
    assert allowing <= 0.05 + SLACK < ignoring


@pytest.mark.parametrize("clusters", [1, 2, 3, 5, 10])
def test_a_few_large_clusters_keep_false_alarms_down(clusters):
    rng, groups = np.random.default_rng(0), np.arange(2000) % clusters
    rate = np.mean([bool(paired_test(rng.integers(-1, 2, 2000) * 1.0, 1, 0.05, groups).sign) for _ in range(TRIALS)])
    print(f"{clusters} clusters: false alarms {rate:.1%}")
    assert rate <= 0.05 + SLACK


def stopped_test(d):
    gains = np.zeros((2, len(sequential.BETS)))
    for end in range(sequential.LOOK_EVERY, len(d) + 1, sequential.LOOK_EVERY):
        window = d[end - sequential.LOOK_EVERY : end]
        gains += [sequential.log_gains(window), sequential.log_gains(-window)]
        if any(map(sequential.is_decisive, gains)):
            return sequential.sequence_test(d[:end], sequential.ALPHA)
    return paired_test(d, 1, 0.05 - sequential.ALPHA)


@pytest.mark.parametrize("truth", [0, 0.1])
def test_early_stopping_keeps_its_error_rates(truth):
    rng = np.random.default_rng(1)
    found = [stopped_test(rng.choice([-1.0, 0, 1], 400, p=[0.1, 0.8 - truth, 0.1 + truth])) for _ in range(TRIALS)]
    covered, worse = np.mean([one.low <= truth <= one.high for one in found]), np.mean([one.sign < 0 for one in found])
    print(f"early stopping, true gap {truth}: coverage {covered:.1%}, false regressions {worse:.2%}")
    assert (covered >= 0.95 - SLACK, worse <= 0.025 + SLACK / 2) == (True, True)


def test_examples_needed_find_the_gap_four_times_in_five():
    n, rng = examples_needed(0.2 - 0.05**2, 0.05, 0.05), np.random.default_rng(0)
    power = np.mean(
        [paired_test(rng.choice([-1.0, 0, 1], n, p=[0.075, 0.8, 0.125]), 1, 0.05).sign > 0 for _ in range(TRIALS)]
    )
    assert (n, power) == (621, pytest.approx(0.8, abs=0.03))
