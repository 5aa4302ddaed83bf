"""A comparison as a yes or no, for pytest and CI."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalnb import markup
from evalnb.comparison import changes, sentences, warnings
from evalnb.comparison.finding import Finding
from evalnb.comparison.findings import Findings
from evalnb.comparison.matchup import Matchup
from evalnb.display.numbers import Scale
from evalnb.results.failures import check_per_example
from evalnb.results.gates import Gate, gravest, too_many_failures

_REGRESSIONS_LISTED = 5


@dataclass(frozen=True)
class _Outcome:
    status: str
    reason: str


def decide(findings: Findings, metric: str | None, *, margin: float, max_errors: int, max_losses: int | None) -> Gate:
    """The worst candidate decides."""
    name = findings.metric(metric)
    statuses, lines = [], [f"Note: {text}" for text in findings.notes]
    if max_losses is not None:
        check_per_example(findings.baseline.grid(name))
    for candidate in findings.candidates:
        finding = candidate.on(name)
        obstacle = _obstacle(candidate.matchup, finding, max_errors)
        if finding.mismatch:
            outcome = _Outcome("inconclusive", "Scores on two scales show neither a loss nor a gain.")
        elif max_losses is None:
            outcome = _by_interval(finding, margin, obstacle or _doubt(finding))
        else:
            outcome = _by_losses(finding, max_losses, obstacle or _unchecked(candidate.matchup, name))
        statuses.append(outcome.status)
        lines += _explanation(candidate.matchup, finding, outcome)
    lines += (f"Note: {text}" for text in findings.hints)
    status = gravest(statuses)
    return Gate(status, "\n".join([f"Gate on {name}: {status}.", *lines]))


def _obstacle(matchup: Matchup, finding: Finding, max_errors: int) -> str:
    """What keeps the gate from passing whatever the interval, if anything."""
    # All of the candidate's own failures count, also on rows that the baseline never ran.
    failures = int(matchup.candidate.missing(finding.metric).sum())
    failures += matchup.scores(finding.metric).baseline_failures(matchup.comparable)
    failures += matchup.unreached
    return too_many_failures(failures, max_errors) or ("" if finding.n else "Nothing was compared.")


def _doubt(finding: Finding) -> str:
    return "Failed or unfinished results could change the verdict." if finding.verdict == "incomplete" else ""


def _unchecked(matchup: Matchup, metric: str) -> str:
    """An example that lost its score has not been shown to be no worse."""
    scores, rows = matchup.scores(metric), matchup.comparable
    lost = int((~np.isnan(scores.baseline.means[rows]) & scores.candidate.unscored[rows].all(axis=1)).sum())
    return f"The candidate has no score on {markup.count(lost, 'example')} where the baseline has one." if lost else ""


def _by_losses(finding: Finding, max_losses: int, obstacle: str) -> _Outcome:
    losses = f"{markup.count(finding.losses, 'example')} got worse, and {max_losses:,} may."
    if finding.losses > max_losses:
        return _Outcome("fail", f"{losses} {obstacle}".strip())
    return _Outcome("inconclusive", obstacle) if obstacle else _Outcome("pass", losses)


def _by_interval(finding: Finding, margin: float, obstacle: str) -> _Outcome:
    worst, best = (finding.low, finding.high) if finding.higher_is_better else (-finding.high, -finding.low)
    scale = Scale(finding.metric, finding.bounds)
    allowed = f"the margin of {scale.number(margin)}{scale.unit}"
    if worst >= -margin:
        return _Outcome("inconclusive", obstacle) if obstacle else _Outcome("pass", f"Any loss is within {allowed}.")
    if best < 0:
        return _Outcome("fail", f"It is worse, perhaps by more than {allowed}. {obstacle}".strip())
    return _Outcome("inconclusive", obstacle or f"A loss beyond {allowed} cannot be ruled out; add examples.")


def _explanation(matchup: Matchup, finding: Finding, outcome: _Outcome) -> Iterator[str]:
    yield f"{finding.candidate}: {outcome.status}, {sentences.figures(finding)}. {outcome.reason}"
    yield from (f"Note: {text}" for text in warnings.about_candidate(matchup, [finding]))
    if outcome.status != "pass" and finding.losses:
        yield f"Worst of {markup.count(finding.losses, 'regression')}:"
        (worst,) = changes.listed([changes.find(matchup, finding.metric, better=False, limit=_REGRESSIONS_LISTED)])
        yield from map(_regression, worst.to_dict("records"))


def _regression(row: dict[str, object]) -> str:
    texts = {name: markup.shorten(markup.cell_text(value), 70) for name, value in row.items() if name != "candidate"}
    head = f"  {texts.pop('example_id')}: {texts.pop('baseline_score')} -> {texts.pop('score')}"
    return "; ".join([head, *(f"{name}={text!r}" for name, text in texts.items() if text)])
