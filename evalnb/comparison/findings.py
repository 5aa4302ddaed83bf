"""Everything that a comparison found, computed once and never changed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from evalnb.comparison import slicing
from evalnb.comparison.attempts import Attempts
from evalnb.comparison.finding import Finding, worse_first
from evalnb.comparison.matchup import Matchup
from evalnb.comparison.significance import assess
from evalnb.errors import InvalidInputError, NotFoundError, Remedy, listing, suggestion
from evalnb.records.columns import METADATA
from evalnb.results import functions, hints, lineage, preferences, repetitions
from evalnb.results.functions import GivenMetric
from evalnb.results.scores import MEASURES, RunScores
from evalnb.results.texts import Fields
from evalnb.stats import paired

MOST_UNFOLDED = 40  # findings


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `compare`, already checked."""

    metrics: tuple[str, ...] | None = None
    cluster: str | None = None
    errors: str = "exclude"
    alpha: float = 0.05
    attempts: int | str | None = None  # a number, or "all"
    labels: tuple[str, ...] | None = None  # in place of the runs' names


@dataclass(frozen=True)
class CandidateFindings:
    """One candidate's finding on each metric, and the paired scores behind them."""

    matchup: Matchup
    rows: tuple[Finding, ...]

    def on(self, metric: str) -> Finding:
        return next(row for row in self.rows if row.metric == metric)


@dataclass(frozen=True, kw_only=True, repr=False)
class Findings:
    """What the frame, the sentences, the charts, the gate, the report and the panel all render."""

    runs: tuple[RunScores, ...]  # the baseline first
    labels: tuple[str, ...]  # one for each run
    options: Options
    metrics: tuple[str, ...]
    stored_preferences: tuple[str, ...]  # between the baseline and any candidate, compared or not
    preferences_hidden: tuple[str, ...]  # by a score that a rescore gave the same name
    candidates: tuple[CandidateFindings, ...]
    tried: Attempts
    notes: tuple[str, ...]  # about how the runs were prepared; they join the warnings
    hints: tuple[str, ...]  # that a built-in may not be reading the outputs as meant

    @classmethod
    def compute(cls, runs: Sequence[RunScores], options: Options, *, notes: Sequence[str] = ()) -> Findings:
        """Test every run against the first."""
        labels = options.labels or labels_of(runs)
        own = {name for run in runs for name in run.metrics}
        between = preferences.names_between(runs[0], runs[1:])
        held = [[name for name in names if name not in own] for names in between]
        metrics = _metrics(runs, labels, options.metrics, held)
        stored = tuple(dict.fromkeys(name for names in held for name in names))
        asked = [name for name in metrics if name in stored]
        _check_judged(runs, labels, [name for name in metrics if name not in own and name not in stored])
        against_baseline = partial(
            Matchup, runs[0], errors=options.errors, cluster=options.cluster, preferences=asked, fields=Fields()
        )
        matchups = [against_baseline(run, label=label) for run, label in zip(runs[1:], labels[1:], strict=True)]
        tried = Attempts(matchups)
        candidates = tuple(
            CandidateFindings(
                matchup, tuple(_tested(matchup, metric, len(metrics), tried, options) for metric in metrics)
            )
            for matchup in matchups
        )
        return cls(
            runs=(matchups[0].baseline, *(matchup.candidate for matchup in matchups)),
            labels=labels,
            options=options,
            metrics=metrics,
            stored_preferences=stored,
            preferences_hidden=tuple(name for name in metrics if name in own and any(name in one for one in between)),
            candidates=candidates,
            tried=tried,
            notes=tuple(notes),
            hints=_hints(runs, labels),
        )

    def including(self, metric: GivenMetric | None) -> tuple[Findings, str | None]:
        """Findings that have the metric, and its name. A pass@k, a preference or a function may be tested now."""
        name = None if metric is None else functions.name_of(metric)
        is_plain = isinstance(metric, str) and not repetitions.parse(metric) and metric not in self.stored_preferences
        if metric is None or name in self.metrics or is_plain:
            return self, name
        runs = [functions.with_functions(run, [metric]) for run in self.runs]
        options = replace(self.options, metrics=(*self.metrics, functions.name_of(metric)))
        return Findings.compute(runs, options, notes=self.notes), name

    @property
    def baseline(self) -> RunScores:
        return self.runs[0]

    @property
    def matchups(self) -> list[Matchup]:
        return [candidate.matchup for candidate in self.candidates]

    @property
    def rows(self) -> list[Finding]:
        """A finding per candidate and metric."""
        return [row for candidate in self.candidates for row in candidate.rows]

    @property
    def is_crowded(self) -> bool:
        """Whether there are too many findings to read one by one, so that views give an overview first."""
        return len(self.candidates) * len(self.metrics) > MOST_UNFOLDED

    @property
    def metrics_left_out(self) -> list[str]:
        """Those that only some runs have, unless the metrics were named."""
        if self.options.metrics is not None:
            return []
        return sorted({name for run in self.runs for name in run.numeric_metrics} - set(self.metrics))

    @property
    def preferences_left_out(self) -> list[str]:
        """Those that only some candidates have against this baseline, unless the metrics were named."""
        unnamed = self.stored_preferences if self.options.metrics is None else ()
        return [name for name in unnamed if name not in self.metrics]

    def metric(self, name: str | None) -> str:
        """The metric of that name, or the first."""
        if name is None:
            return self.metrics[0]
        if name not in self.metrics:
            hint = suggestion(name, self.metrics)
            raise NotFoundError(
                f"No metric {name!r:.200} in this comparison;",
                Remedy("name_metric", f"name it in compare(metrics=...). {hint}", {"metric": name, "suggestion": hint}),
            )
        return name

    def on(self, metric: str | None) -> list[Finding]:
        """Each candidate's finding on one metric."""
        name = self.metric(metric)
        return [candidate.on(name) for candidate in self.candidates]

    def slices(self, by: str) -> list[Finding]:
        return slicing.by_column(self.matchups, by, self.metrics, self.options.alpha)

    @cached_property
    def scanned_slices(self) -> tuple[Finding, ...]:
        """The slices of every column with few values, corrected as one family."""
        quick = [name for name in self.metrics if not self.baseline.grid(name).is_opaque]
        return tuple(slicing.scan(self.matchups, quick, self.options.alpha))

    @property
    def scanned_columns(self) -> list[str]:
        """The columns with few values, those with a worse slice first."""
        return list(dict.fromkeys(row.slice.column for row in worse_first(self.scanned_slices) if row.slice))

    @property
    def columns_to_offer(self) -> list[str]:
        """For a menu of slices: the scanned columns, then the rest of the baseline's metadata."""
        metadata = (f"{METADATA}.{name}" for name in self.baseline.selection.columns[METADATA])
        return list(dict.fromkeys([*self.scanned_columns, *metadata, *self.baseline.categories]))

    def examples_needed(self, metric: str | None, delta: float) -> int:
        rows = self.on(metric)
        if any(row.mismatch for row in rows):
            raise InvalidInputError(
                f"These runs score {rows[0].metric} on different scales.", "Rescore them with one evaluator."
            )
        if any(math.isnan(row.variance) for row in rows):
            raise InvalidInputError("These runs have no differences to estimate from.", "Compare two that differ.")
        return max(paired.examples_needed(row.variance, delta, row.alpha) for row in rows)


def _tested(matchup: Matchup, metric: str, metrics: int, tried: Attempts, options: Options) -> Finding:
    """Corrected for the candidates here, or for the attempts if asked. If not, a win says whether it would survive."""
    compared = len(tried.matchups)
    allowed = max(tried.on(metric) if options.attempts == "all" else int(options.attempts or 0), compared)
    finding = assess(matchup, metric, alpha=options.alpha, family=allowed * metrics)
    if options.attempts is None and finding.verdict == "better" and (made := tried.on(metric)) > compared:
        is_doubted = assess(matchup, metric, alpha=options.alpha, family=made * metrics).verdict != "better"
        return replace(finding, doubted_attempts=made if is_doubted else None)
    return finding


def _hints(runs: Sequence[RunScores], labels: Sequence[str]) -> tuple[str, ...]:
    with runs[0].selection.store.read() as db:
        return tuple(
            f"{label}: {hint}"
            for run, label in zip(runs, labels, strict=True)
            for hint in hints.about_built_ins(db, run)
        )


def labels_of(runs: Sequence[RunScores]) -> tuple[str, ...]:
    """Names, with the id where a name is not enough."""
    records = [run.record for run in runs]
    uses = Counter(record.name for record in records)
    return tuple(record.name if uses[record.name] == 1 else f"{record.name} ({record.id})" for record in records)


def _metrics(
    runs: Sequence[RunScores], labels: Sequence[str], named: Sequence[str] | None, verdicts: Sequence[Sequence[str]]
) -> tuple[str, ...]:
    """`verdicts` has the preferences of each candidate."""
    shared = [name for name in runs[0].numeric_metrics if all(name in run.numeric_metrics for run in runs)]
    shared += [name for name in verdicts[0] if all(name in names for names in verdicts)]
    if metrics := tuple(dict.fromkeys(shared if named is None else named)):
        return metrics
    held = (f"{label} has {listing(run.numeric_metrics) or 'none'}" for label, run in zip(labels, runs, strict=True))
    remedy = left_behind(runs) or Remedy("rescore_to_add", "Use rescore to add one.")
    raise InvalidInputError(f"There is no shared metric to compare: {'; '.join(held)}.", remedy)


def _check_judged(runs: Sequence[RunScores], labels: Sequence[str], unknown: Sequence[str]) -> None:
    """A preference between other experiments is no misspelt metric."""
    unknown = [name for name in unknown if name not in MEASURES and name not in runs[0].functions]
    if unknown and (elsewhere := sorted(preferences.names_on(runs).intersection(unknown))):
        raise NotFoundError(
            f"{elsewhere[0]!r} has no verdicts between {labels[0]} and {' or '.join(labels[1:])}, only against others.",
            Remedy("judge_pairs", "Get some with ws.judge_pairs, or take another baseline."),
        )


def left_behind(runs: Sequence[RunScores]) -> str:
    """Where a run is a rescore that lacks another's metric, the experiments that have it."""
    everything = dict.fromkeys(name for run in runs for name in run.metrics)
    hints = (
        lineage.hint(run.selection.store, run.record, [name for name in everything if name not in run.metrics])
        for run in runs
        if run.spec.rescored_from
    )
    return " ".join(filter(None, hints))
