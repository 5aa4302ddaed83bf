"""Findings as plain sentences."""

from __future__ import annotations

import math

from evalnb.comparison import bias
from evalnb.comparison.finding import GRAVEST_FIRST, Finding, ScaleMismatch, gravest_verdict
from evalnb.comparison.findings import CandidateFindings, Findings
from evalnb.display.numbers import Scale
from evalnb.display.verdicts import Headline
from evalnb.markup import count
from evalnb.stats import paired

_METRICS_NAMED = 3


def headlines(findings: Findings) -> list[Headline]:
    """A sentence for each candidate."""
    return [Headline(verdict=gravest_verdict(one.rows), text=_sentence(one)) for one in findings.candidates]


def tally(candidate: CandidateFindings) -> str:
    """A candidate's verdicts without their figures, the gravest first, for when its sentence is too long to scan."""
    clauses = []
    for verdict in GRAVEST_FIRST:
        if rows := [row for row in candidate.rows if row.verdict == verdict]:
            names = [row.metric for row in rows]
            clause = f"{verdict} on {', '.join(names) if len(names) <= _METRICS_NAMED else count(len(names), 'metric')}"
            doubted = sum(bool(row.doubted_attempts) for row in rows)
            clauses.append(f"{clause} ({doubted:,} could be luck)" if doubted else clause)
    return f"{candidate.matchup.label} is {'; '.join(clauses)}."


def figures(finding: Finding) -> str:
    """The delta, its interval and the number of examples; or why there are none."""
    if finding.mismatch:
        return different_scales(finding.mismatch)
    if not finding.n:
        return "no example has a score on both sides"
    scale = Scale(finding.metric, finding.bounds)
    interval = scale.interval(finding.low, finding.high)
    win_rate = f"win rate {scale.mean(finding.mean)}, " if finding.is_preference else ""
    return f"{win_rate}{scale.delta(finding.delta)}{scale.unit} ({interval}), {count(finding.n, 'example')}"


def about_verdicts(findings: Findings) -> list[str]:
    """For each preference: who gave its verdicts, and how they lean."""
    return [
        f"{matchup.label}, {name}: {text}"
        for matchup in findings.matchups
        for name, preference in matchup.preferences.items()
        if (text := bias.sentence(preference, matchup.bias(name)))
    ]


def different_scales(mismatch: ScaleMismatch) -> str:
    return f"the scales differ, {mismatch.candidate} against the baseline's {mismatch.baseline}"


def _sentence(candidate: CandidateFindings) -> str:
    clauses = (f"is {row.verdict} on {row.metric}: {figures(row)}{_outlook(row)}" for row in candidate.rows)
    return f"{candidate.matchup.label} {'; and '.join(clauses)}."


def _outlook(finding: Finding) -> str:
    """What could change a verdict that is still open."""
    if finding.mismatch or not finding.n:
        return ""
    if finding.doubted_attempts:
        return f", but after {finding.doubted_attempts:,} attempts on these rows that could be luck, so confirm it"
    if finding.verdict == "incomplete":
        return f", but {finding.failures + finding.unreached:,} failed or unfinished results could change that"
    if finding.verdict == "inconclusive" and not math.isnan(finding.variance):
        return _what_would_settle(finding)
    return ""


def _what_would_settle(finding: Finding) -> str:
    scale = Scale(finding.metric, finding.bounds)
    detectable = paired.detectable(finding.variance, finding.n, finding.alpha)
    gap = abs(finding.delta) or min(detectable / 2, 1 / scale.factor if scale.is_rate else math.inf)
    needed = max(paired.examples_needed(finding.variance, gap, finding.alpha), 2 * finding.n)
    rounded = float(f"{needed:.2g}")
    power = f"can detect about {scale.number(detectable)}{scale.unit}"
    if finding.bounds and detectable >= finding.bounds[1] - finding.bounds[0]:
        power = "are too few to detect anything"
    return f", which {power}; about {rounded:,.0f} examples would settle a gap of {scale.number(gap)}"
