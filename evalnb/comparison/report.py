"""Findings as one page that a colleague can read without the notebook."""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
from markupsafe import Markup

from evalnb import markup
from evalnb.comparison import changes, frame, plots, settings, summary
from evalnb.comparison.finding import Finding
from evalnb.comparison.findings import Findings
from evalnb.comparison.matchup import Matchup
from evalnb.display import differences, pages, verdicts
from evalnb.results import setups
from evalnb.results.scores import RunScores

if TYPE_CHECKING:
    import plotly.graph_objects as go

EXAMPLES_SHOWN = 25
# Many lists share a number of rows that a browser opens readily.
EXAMPLES_IN_ALL = 1_000
FEWEST_EXAMPLES_SHOWN = 3
SLICED_COLUMNS = 4
RUNS_UNFOLDED = 3
_CHART_TITLES = {
    "scores": "Scores side by side",
    "deltas": "Deltas",
    "changes": "Fixed and broken",
    "distribution": "Distributions",
    "tradeoff": "Cost or duration",
}
# A template's scripts do not run until a copy of it is put in the page.
_DRAWN_ON_OPENING = Markup(
    "<details ontoggle=\"const held = this.querySelector('template'); "
    'held?.replaceWith(document.importNode(held.content, true))">'
    "<summary>{title}</summary><template>{chart}</template></details>"
)
_METHOD = (
    "Examples are paired by id. Means are over the paired examples, and deltas of scores between 0 and 1 are in "
    "percentage points. A candidate is better or worse only when the {level:g}% interval of its delta, corrected for "
    "the number of tests, excludes zero. Inconclusive means that the difference could be noise; incomplete, that "
    "failed results could change the verdict or that the scales differ. Wins and losses count the examples that "
    "scored better and worse than the baseline."
)


class _List(NamedTuple):
    """One candidate's improvements or regressions on one metric."""

    matchup: Matchup
    finding: Finding
    better: bool


def render(findings: Findings) -> str:
    sections = [
        ("", _summary(findings)),
        ("What changed", settings.html(findings)),
        ("Charts", _charts(findings)),
        ("Slices", _slices(findings)),
        ("Changed examples", _changed_examples(findings)),
        ("What was run", _what_was_run(findings)),
        ("How to read this", markup.muted(_METHOD.format(level=100 * (1 - findings.options.alpha)))),
    ]
    baseline, *candidates = findings.labels
    subject = candidates[0] if len(candidates) == 1 else markup.count(len(candidates), "candidate")
    versions = ", ".join(f"v{number}" for number in sorted({run.record.version for run in findings.runs}))
    subtitle = f"Dataset {findings.baseline.record.dataset.name} {versions}"
    return pages.page(f"{subject} against {baseline}", subtitle, sections, charts=True)


def _summary(findings: Findings) -> Markup:
    if not findings.is_crowded:
        return summary.html(findings)
    rows = frame.for_display(findings.rows)
    table = markup.folded(f"Table of all {len(rows):,} verdicts", verdicts.table(rows, limit=len(rows)))
    return summary.headlines_html(findings) + table + summary.warnings_html(findings)


def _charts(findings: Findings) -> Markup:
    kinds = ["scores", "deltas"]
    if any(row.has_rows for row in findings.rows):
        kinds.append("changes")
    if any(row.graded and not row.is_pooled for row in findings.rows):
        kinds.append("distribution")
    if plots.known_expense(findings):
        kinds.append("tradeoff")
    return Markup().join(_chart(findings, _CHART_TITLES[kind], plots.plot(findings, kind)) for kind in kinds)


def _chart(findings: Findings, title: str, figure: go.Figure) -> Markup:
    """A browser takes seconds over a chart of hundreds of rows, so that one is drawn only when it is opened."""
    chart = pages.chart(figure)
    return _DRAWN_ON_OPENING.format(title=title, chart=chart) if findings.is_crowded else chart


def _slices(findings: Findings) -> Markup:
    from evalnb.display import charts

    body = Markup()
    for column in findings.scanned_columns[:SLICED_COLUMNS]:
        rows = frame.for_display(row for row in findings.scanned_slices if row.slice and row.slice.column == column)
        body += _chart(findings, f"Chart by {column}", charts.slices(rows, column))
        body += markup.folded(f"Table by {column}", verdicts.table(rows))
    return body


def _changed_examples(findings: Findings) -> Markup:
    lists = [
        _List(candidate.matchup, finding, better)
        for candidate in findings.candidates
        for finding in [row for row in candidate.rows if not row.is_pooled] or candidate.rows
        for better in (False, True)
        if (finding.wins if better else finding.losses)
    ]
    limit = max(FEWEST_EXAMPLES_SHOWN, min(EXAMPLES_SHOWN, EXAMPLES_IN_ALL // max(len(lists), 1)))
    wanted = [changes.find(one.matchup, one.finding.metric, better=one.better, limit=limit) for one in lists]
    folds: dict[str, list[Markup]] = {}
    for one, shown in zip(lists, changes.listed(wanted), strict=True):
        fold = _largest_changes(one, shown, is_open=not (folds or findings.is_crowded))
        folds.setdefault(one.finding.candidate, []).append(fold)
    if not findings.is_crowded:
        return Markup().join(chain.from_iterable(folds.values()))
    return Markup().join(markup.folded(candidate, *own) for candidate, own in folds.items())


def _largest_changes(one: _List, shown: pd.DataFrame, *, is_open: bool) -> Markup:
    finding = one.finding
    noun, total = ("improvement", finding.wins) if one.better else ("regression", finding.losses)
    del shown["candidate"]
    return markup.folded(
        f"{finding.candidate}, {finding.metric}: {markup.count(total, noun)}",
        differences.table(shown, ("baseline_output", "output"), whole=True),
        markup.muted(f"The {len(shown)} largest of {total:,}.") if total > len(shown) else "",
        is_open=is_open,
    )


def _what_was_run(findings: Findings) -> Markup:
    is_open = len(findings.runs) <= RUNS_UNFOLDED
    return Markup().join(_run(label, run, is_open) for label, run in zip(findings.labels, findings.runs, strict=True))


def _run(label: str, run: RunScores, is_open: bool) -> Markup:
    return markup.folded(f"{label} ({run.record.id}, v{run.record.version})", setups.html(run), is_open=is_open)
