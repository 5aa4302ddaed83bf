"""One candidate against the baseline: the examples that both ran, and their scores side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalnb.comparison import scales
from evalnb.comparison.bias import Bias
from evalnb.comparison.finding import ScaleMismatch
from evalnb.comparison.preferring import CANDIDATE, Preference, with_preferences
from evalnb.display import frames
from evalnb.errors import InvalidInputError, NotFoundError, Remedy
from evalnb.results import slicing
from evalnb.results.failures import check_has_mean
from evalnb.results.grids import Flags, Grid, Indexes
from evalnb.results.pairing import pair
from evalnb.results.scores import RunScores
from evalnb.results.texts import Fields
from evalnb.stats import jackknife
from evalnb.stats.single import Bounds, Floats

Clusters = NDArray[np.int64]


@dataclass(frozen=True)
class Means:
    """Each side's mean score on some examples; NaN where it has none."""

    before: Floats
    after: Floats

    @cached_property
    def paired(self) -> Flags:
        return ~np.isnan(self.before + self.after)

    @cached_property
    def differences(self) -> Floats:
        """`after - before`, without the rounding dust that averaging repetitions in another order leaves."""
        return np.where(np.isclose(self.before, self.after, rtol=1e-12, atol=0), 0.0, self.after - self.before)


@dataclass(frozen=True)
class Sample(Means):
    """Paired values whose means are the two sides' scores: the examples' own, or for a pooled metric pseudo-values."""

    clusters: Clusters | None
    shows_spread: bool = True  # a user's function may give a delta and no sign of how it varies


@dataclass(frozen=True, kw_only=True)
class PairedScores:
    """One metric on the shared examples."""

    baseline: Grid
    candidate: Grid
    higher_is_better: bool
    bounds: Bounds | None
    mismatch: ScaleMismatch | None
    failed_score: float  # what a failed result counts as; NaN leaves it out

    @property
    def direction(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def span(self) -> float | None:
        return self.bounds[1] - self.bounds[0] if self.bounds else None

    @cached_property
    def _all_means(self) -> Means:
        return Means(self.baseline.means_with(self.failed_score), self.candidate.means_with(self.failed_score))

    def means(self, rows: Indexes) -> Means:
        return Means(self._all_means.before[rows], self._all_means.after[rows])

    def failures(self, rows: Indexes | Flags) -> int:
        """Failed and unfinished results of both sides."""
        return self.baseline_failures(rows) + int(self.candidate.missing[rows].sum())

    def baseline_failures(self, rows: Indexes | Flags) -> int:
        """A missing verdict is missing on both sides, and is counted on the candidate's."""
        return 0 if self.baseline.is_preference else int(self.baseline.missing[rows].sum())

    def sample(self, rows: Indexes, clusters: Clusters | None, fills: tuple[float, float] | None = None) -> Sample:
        """What the test is given. `fills` is what each side's missing results count as, if not `failed_score`."""
        if fills is None and self.baseline.pooled is None and self.candidate.pooled is None:
            is_paired = self._all_means.paired[rows]
            means = self.means(rows[is_paired])
            return Sample(means.before, means.after, None if clusters is None else clusters[is_paired])
        old_fill, new_fill = fills or (self.failed_score, self.failed_score)
        old, new = self.baseline.take(rows), self.candidate.take(rows)
        paired = Means(old.means_with(old_fill), new.means_with(new_fill)).paired
        old, new, clusters = old.take(paired), new.take(paired), None if clusters is None else clusters[paired]
        if not old.is_opaque:
            return Sample(old.sample(old_fill), new.sample(new_fill), clusters)
        groups = jackknife.random_groups(int(paired.sum()), clusters)
        before, after = old.sample(old_fill, groups), new.sample(new_fill, groups)
        if len(before) != len(after):  # on one side, the function has no value on some of the rows
            kept = min(len(before), len(after))
            before, after = (np.array([values.mean()] if kept else []) for values in (before, after))
        own_clusters = None if clusters is None else np.arange(len(before))
        return Sample(before, after, own_clusters, shows_spread=jackknife.shows_spread(before, after))

    def gains(self, means: Means) -> Floats:
        """How much better the candidate did on each example. Across two scales that is unknown."""
        return np.full(len(means.after), np.nan) if self.mismatch else means.differences * self.direction


class Matchup:
    """Rows are numbered among the shared examples. `comparable` marks those that are the same test on both sides."""

    def __init__(
        self,
        baseline: RunScores,
        candidate: RunScores,
        *,
        label: str,
        errors: str,
        cluster: str | None,
        preferences: Sequence[str] = (),
        fields: Fields | None = None,
    ) -> None:
        self._fields = fields or Fields()
        found = [Preference.read(baseline, candidate, name) for name in preferences]
        baseline, candidate = with_preferences(baseline, candidate, found, at_worst=errors == "worst")
        self.preferences = {one.name: one for one in found}
        self.baseline = baseline
        self.candidate = candidate
        self.label = label
        self.errors = errors
        self.pairs = pairs = pair(baseline.selection, candidate.selection)
        self.comparable = pairs.comparable & baseline.counted[pairs.left] & candidate.counted[pairs.right]
        self.clusters = None if cluster is None else _clusters(self.column(cluster))
        self._scores: dict[str, PairedScores] = {}
        self._biases: dict[str, Bias] = {}

    @property
    def shared(self) -> int:
        return len(self.pairs.left)

    @property
    def unshared(self) -> int:
        """Examples that only one side ran."""
        return self.baseline.shape[0] + self.candidate.shape[0] - 2 * self.shared

    @property
    def unreached(self) -> int:
        """Of those, the ones that a log may have ended before. Their scores could be any."""
        sides = ((self.baseline, self.candidate), (self.candidate, self.baseline))
        return sum(min(run.spec.unreached, other.shape[0] - self.shared) for run, other in sides)

    def column(self, name: str) -> pd.Series:
        return self.columns([name])[0]

    def columns(self, names: list[str]) -> list[pd.Series]:
        """Columns of the shared examples as text. A category is the baseline's, if it has it."""
        categories = {name: found for name in names if (found := self._category(name)) is not None}
        stored = [name for name in names if name not in categories]
        found_all = categories | dict(zip(stored, self._stored_columns(stored) if stored else (), strict=True))
        return [found_all[name] for name in names]

    def _category(self, name: str) -> pd.Series | None:
        for run, rows in ((self.baseline, self.pairs.left), (self.candidate, self.pairs.right)):
            if name in run.categories:
                return pd.Series(slicing.usual_categories(run.grid(name).take(rows)), dtype=frames.TEXT)
        return None

    def _stored_columns(self, names: list[str]) -> list[pd.Series]:
        """From the newer version that has them all."""
        sides = [(self.candidate.selection, self.pairs.right), (self.baseline.selection, self.pairs.left)]
        newer, older = sorted(sides, key=lambda side: -side[0].number)
        try:
            selection, rows = newer
            fields = [selection.field(name) for name in names]
        except NotFoundError:
            selection, rows = older
            fields = [selection.field(name) for name in names]
        return [texts.iloc[rows].fillna("").reset_index(drop=True) for texts in self._fields.texts(selection, fields)]

    def scores(self, metric: str) -> PairedScores:
        if metric not in self._scores:
            self._scores[metric] = self._pair_scores(metric)
        return self._scores[metric]

    def compared_ids(self, preference: str) -> pd.Index:
        return self.preferences[preference].ids[CANDIDATE][self.pairs.right[self.comparable]]

    def bias(self, preference: str) -> Bias:
        if preference not in self._biases:
            shares = self.scores(preference).candidate.values[self.comparable]
            self._biases[preference] = Bias.of(self.preferences[preference], shares, self.compared_ids(preference))
        return self._biases[preference]

    def _pair_scores(self, metric: str) -> PairedScores:
        for run in (self.baseline, self.candidate):
            check_has_mean(run.grid(metric))
        higher_is_better = self._higher_is_better(metric)
        mismatch = scales.mismatch(self.baseline, self.candidate, metric)
        bounds = None if mismatch else scales.shared_bounds(self.baseline.grid(metric), self.candidate.grid(metric))
        failed_score = self.baseline.grid(metric).worst_score(bounds if self.errors == "worst" else None)
        return PairedScores(
            baseline=self.baseline.grid(metric).take(self.pairs.left),
            candidate=self.candidate.grid(metric).take(self.pairs.right),
            higher_is_better=higher_is_better,
            bounds=bounds,
            mismatch=mismatch,
            failed_score=failed_score,
        )

    def _higher_is_better(self, metric: str) -> bool:
        in_baseline = self.baseline.grid(metric).metric.higher_is_better
        if in_baseline != self.candidate.grid(metric).metric.higher_is_better:
            higher, lower = (self.baseline, self.candidate) if in_baseline else (self.candidate, self.baseline)
            raise InvalidInputError(
                f"A higher {metric} is better in {higher.record.id}, but a lower one in {lower.record.id}.",
                Remedy("fix_direction", "Rescore one of them, or record it again with lower_is_better=."),
            )
        return in_baseline


def _clusters(labels: pd.Series) -> Clusters:
    """A number for each label. An example without one is a cluster of its own."""
    codes = pd.factorize(labels.where(labels != ""))[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
