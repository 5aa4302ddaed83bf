"""What was found for one candidate on one metric."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from evalnb.stats.single import Bounds

GRAVEST_FIRST = ("worse", "incomplete", "better", "inconclusive")


@dataclass(frozen=True)
class Slice:
    """The examples that have one value in a column. An empty `value` stands for none."""

    column: str
    value: str


@dataclass(frozen=True)
class ScaleMismatch:
    """Two scales whose scores cannot be subtracted, each in words such as "1 to 5"."""

    baseline: str
    candidate: str


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A row of the comparison's frame, and what its sentences and charts need besides."""

    candidate: str
    experiment_id: str
    metric: str
    n: int
    baseline_mean: float
    mean: float
    delta: float
    low: float
    high: float
    p_value: float
    verdict: str
    wins: int
    losses: int
    excluded: int
    method: str
    higher_is_better: bool
    bounds: Bounds | None
    mismatch: ScaleMismatch | None
    failures: int  # failed and unfinished results of both sides, among the comparable examples
    unreached: int  # examples of one side that the other's log ended before
    variance: float  # of one example's difference, for planning
    alpha: float  # after the correction for the number of tests
    graded: bool
    is_pooled: bool  # a metric of all the examples together
    is_preference: bool  # then the means are win rates
    has_rows: bool  # whether examples can be counted as wins and losses
    baseline_interval: Bounds
    interval: Bounds
    slice: Slice | None
    doubted_attempts: int | None = None  # how many were made, where a win would not survive allowing for them


def gravest_verdict(rows: Iterable[Finding]) -> str:
    return min((row.verdict for row in rows), key=GRAVEST_FIRST.index)


def worse_first(rows: Iterable[Finding]) -> list[Finding]:
    return sorted(rows, key=lambda row: row.verdict != "worse")
