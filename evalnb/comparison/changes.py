"""The examples on which a candidate did worse, or better."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evalnb.comparison import verdicts, warnings
from evalnb.comparison.findings import Findings
from evalnb.comparison.matchup import Matchup, Means
from evalnb.display import frames
from evalnb.display.differences import ChangedOutputs
from evalnb.display.sides import Grade, Side
from evalnb.errors import InvalidInputError, check_number, prefixed, warn
from evalnb.records.values import matching_texts
from evalnb.results import reading, tables
from evalnb.results.failures import check_per_example
from evalnb.results.grids import Indexes
from evalnb.results.scores import RunScores
from evalnb.results.texts import Examples, Outputs, Picked

Where = Mapping[str, Any] | None
_OWN_COLUMNS = ("example_id", "candidate", "baseline_output", "output", "baseline_score", "score")


def of_all(findings: Findings, metric: str | None, *, better: bool, where: Where, limit: int | None) -> pd.DataFrame:
    """Every candidate's improvements or regressions, up to `limit` each."""
    if limit is not None:
        check_number("limit", limit, whole=True)
    if not isinstance(where, Mapping | None):
        raise InvalidInputError("where must be a dict such as {'metadata.topic': 'billing'}.")
    name = findings.metric(metric)
    check_per_example(findings.baseline.grid(name))
    for row in findings.on(name):
        if row.mismatch:  # or an empty list would pass for good news
            warn(
                prefixed(f"{row.candidate}, {name}: no example is listed, since ", warnings.about_scales(row.mismatch))
            )
    parts = listed([find(matchup, name, better=better, where=where, limit=limit) for matchup in findings.matchups])
    return ChangedOutputs(pd.concat([part for part in parts if len(part)] or parts, ignore_index=True))


@dataclass(frozen=True, kw_only=True)
class Changes:
    """One candidate's improvements or regressions on one metric, the largest first, before any text is read."""

    matchup: Matchup
    metric: str
    means: Means
    baseline: Picked
    candidate: Picked


def find(matchup: Matchup, metric: str, *, better: bool, where: Where = None, limit: int | None) -> Changes:
    scores, rows = matchup.scores(metric), _matching(matchup, where)
    sign = 1 if better else -1
    sizes = np.nan_to_num(scores.gains(scores.means(rows)) * sign)
    rows = rows[np.argsort(-sizes, kind="stable")[: int((sizes > 0).sum())][:limit]]
    return Changes(
        matchup=matchup,
        metric=metric,
        means=scores.means(rows),
        baseline=_picked(matchup.baseline, metric, matchup.pairs.left[rows], -sign * scores.direction),
        candidate=_picked(matchup.candidate, metric, matchup.pairs.right[rows], sign * scores.direction),
    )


def listed(wanted: Sequence[Changes]) -> list[pd.DataFrame]:
    """A frame for each. They are asked for together so that each example and each output is read once."""
    outputs = Outputs([side for one in wanted for side in (one.baseline, one.candidate)])
    examples = Examples([one.candidate for one in wanted])
    return [_frame(one, examples, outputs) for one in wanted]


def _frame(found: Changes, examples: Examples, outputs: Outputs) -> pd.DataFrame:
    matchup, is_preference = found.matchup, found.metric in found.matchup.preferences
    given = examples.columns(found.candidate, (*_OWN_COLUMNS, "reason") if is_preference else _OWN_COLUMNS)
    ids = given.pop("id")
    columns = {
        "example_id": frames.column(ids),
        "candidate": matchup.label,
        **{name: frames.column(cells) for name, cells in given.items()},
        "baseline_output": frames.column(outputs.of(found.baseline)),
        "output": frames.column(outputs.of(found.candidate)),
        "baseline_score": found.means.before,
        "score": found.means.after,
    }
    if is_preference:
        columns["reason"] = frames.column(verdicts.reasons(matchup, found.metric, ids))
    return pd.DataFrame(columns, copy=False)


def sides(matchup: Matchup, metric: str, example_id: str, *, better: bool) -> list[Side]:
    """The baseline's result and the candidate's for one changed example: those that `find` picks."""
    pair, direction = _matching(matchup, {"id": example_id}), matchup.scores(metric).direction * (1 if better else -1)
    baseline = f"{matchup.baseline.record.name} (baseline)"
    old = _side(matchup.baseline, baseline, metric, matchup.pairs.left[pair], -direction)
    new = _side(matchup.candidate, matchup.label, metric, matchup.pairs.right[pair], direction)
    if metric not in matchup.preferences:
        return [old, new]
    share = float(matchup.scores(metric).means(pair).after[0])
    (reason,) = verdicts.reasons(matchup, metric, [example_id])
    return [
        replace(side, grades=[Grade(metric, f"{own:.0%}", reason if own > 0.5 else None), *side.grades])
        for side, own in ((old, 1 - share), (new, share))
    ]


def _side(run: RunScores, title: str, metric: str, rows: Indexes, direction: int) -> Side:
    frame = tables.results_frame(run, details=True, positions=run.selection.positions[rows])
    found = frames.to_rows(frame[frame["repetition"] == _telling_repetitions(run, metric, rows, direction)[0]])
    return reading.side(run, found[0], title) if found else Side(title, error="This result was not finished.")


def _matching(matchup: Matchup, where: Where) -> Indexes:
    wanted = matchup.comparable.copy()
    if where:
        for column, value in zip(matchup.columns(list(where)), where.values(), strict=True):
            wanted &= column.isin(matching_texts(value)).to_numpy()
    return np.flatnonzero(wanted)


def _picked(run: RunScores, metric: str, rows: Indexes, direction: int) -> Picked:
    return Picked(run, run.selection.positions[rows], _telling_repetitions(run, metric, rows, direction))


def _telling_repetitions(run: RunScores, metric: str, rows: Indexes, direction: int) -> Indexes:
    """Of each example's repetitions, the one that shows the change best."""
    return np.nan_to_num(run.grid(metric).values[rows] * direction, nan=-np.inf).argmax(axis=1)
