import asyncio

import pytest

from evalnb import EarlyStop, compare
from evalnb import evaluators as ev
from evalnb.errors import InvalidInputError

CHECKS = [ev.exact_match()]


@pytest.fixture
def race(ws, numbers):
    ds = numbers(400)
    baseline = ws.run(ds, lambda n: 2 * n if n % 2 else None, evaluators=CHECKS, name="old")

    def race(candidate, **options):
        exp = ws.run(ds, candidate, evaluators=CHECKS, stop=EarlyStop(baseline, "exact_match"), name="new", **options)
        return exp, compare(baseline, exp)

    return race


@pytest.mark.slow
@pytest.mark.parametrize(("candidate", "verdict"), [(lambda n: 2 * n, "better"), (lambda n: None, "worse")])
def test_a_clear_gap_stops_early_and_the_comparison_says_so(race, candidate, verdict):
    exp, comparison = race(candidate)
    row = comparison.to_frame().iloc[0]
    assert exp.status == "stopped"
    assert row.verdict == verdict
    assert row.n == len(exp.to_frame())
    assert row.method == "confidence sequence, stopped early"
    assert row.n <= 60
    assert row.low < (0.5 if verdict == "better" else -0.5) < row.high
    assert row.p_value <= 0.05
    assert "stopped early" in comparison.warnings[0]
    assert comparison.gate().status == ("pass" if verdict == "better" else "fail")
    resumed = compare(comparison.baseline, exp.resume()).to_frame().iloc[0]
    assert resumed.n == 400
    assert resumed.verdict == verdict


def test_the_stop_does_not_depend_on_which_rows_are_quick(race):
    async def slow_when_it_wins(n):
        await asyncio.sleep(0 if n % 2 else 0.02)
        return 2 * n

    assert race(slow_when_it_wins)[1].to_frame().loc[0, "n"] == race(lambda n: 2 * n)[1].to_frame().loc[0, "n"]


def test_no_gap_runs_to_the_end_and_is_tested_at_a_stricter_level(race):
    exp, comparison = race(lambda n: 2 * n if n % 4 < 2 else None)
    plain = compare(comparison.baseline.rescore(), exp, alpha=0.04).to_frame().iloc[0]
    assert exp.status == "completed"
    assert comparison.to_frame().loc[0, "low"] == pytest.approx(plain.low)


def test_crashes_do_not_stop_a_run_as_a_win(race):
    exp, comparison = race(lambda n: 2 * n if n % 4 == 0 else 1 / 0)
    assert exp.status == "completed"
    assert comparison.to_frame().loc[0, "verdict"] == "incomplete"


def test_a_graded_metric_is_refused(ws, numbers):
    ds, half = numbers(), [lambda output: 0.5]
    with pytest.raises(InvalidInputError, match="pass/fail"):
        ws.run(ds, lambda: 1, evaluators=half, stop=EarlyStop(ws.run(ds, lambda: 1, evaluators=half), "lambda"))
