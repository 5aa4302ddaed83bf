"""An experiment's numbers, read whole into arrays."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalnb.datasets.selection import Selection
from evalnb.errors import NotFoundError, not_found
from evalnb.evaluators import categorising, classifying
from evalnb.records import Metric
from evalnb.records.columns import Target
from evalnb.results import lineage, repetitions
from evalnb.results.classes import MacroF1
from evalnb.results.grids import Flags, Grid, inferred_bounds
from evalnb.specs import BuiltInSpec, EvaluatorSpec, RunSpec
from evalnb.stats.jackknife import INVALID
from evalnb.store import Db, Store, catalog, experiments, results
from evalnb.store.experiments import ExperimentRecord
from evalnb.store.journal import Scored

MEASURES = {name: Metric(name, "", higher_is_better=False) for name in ("duration", "cost")}


def selection_for(store: Store, db: Db, record: ExperimentRecord) -> Selection:
    version = catalog.version(db, record.dataset, record.version)
    columns = catalog.columns(db, record.dataset, record.version)
    return Selection(store, record.dataset, version, columns, experiments.chosen(db, record.key))


def shuffle_keys(selection: Selection, seed: int) -> NDArray[np.int64]:
    """A random rank for each row that depends on its id alone, so that it holds in every version."""
    (ids,) = selection.texts([Target("id")])
    digests = b"".join(hashlib.sha256(f"{seed} {one}".encode()).digest()[:8] for one in ids.tolist())
    return np.frombuffer(digests, dtype="<i8").astype(np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class RunScores:
    """Everything numeric about one experiment at one moment."""

    record: ExperimentRecord
    spec: RunSpec
    selection: Selection
    outcomes: pa.Table  # a row per result
    scores: pa.Table
    borrowed: tuple[Metric, ...] = ()  # named after another run's, see `with_metrics_of`
    functions: Mapping[str, Grid] = field(
        default_factory=dict
    )  # users' functions of the frame and preferences, by name
    _grids: dict[str, Grid] = field(default_factory=dict, init=False)

    @classmethod
    def load(cls, store: Store, db: Db, record: ExperimentRecord) -> RunScores:
        selection = selection_for(store, db, record)
        selection.load_positions(db)
        scores = _with_strays_failed(results.values(db, record.key))
        return cls(record, record.spec, selection, results.outcomes(db, record.key), scores)

    @classmethod
    def read(cls, store: Store, key: int) -> RunScores:
        with experiments.current(store) as db:
            return cls.load(store, db, experiments.get(db, key))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.selection), self.record.repetitions

    def cells(self, table: pa.Table) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """Where each row of a table of results or scores stands in a grid."""
        return np.searchsorted(self.selection.positions, table["position"].to_numpy()), table["repetition"].to_numpy()

    def flags(self, table: pa.Table) -> Flags:
        """Which results have a row in `table`."""
        flags = np.zeros(self.shape, dtype=bool)
        flags[self.cells(table)] = True
        return flags

    def scores_by(self, evaluator: str) -> pa.Table:
        return self._by_evaluator[evaluator] if evaluator in self._by_evaluator else self.scores.slice(0, 0)

    @cached_property
    def _by_evaluator(self) -> dict[str, pa.Table]:
        """Split once: filtering all the scores for each metric takes time in the square of their number."""
        names = pc.unique(self.scores["evaluator"])
        codes = pc.index_in(self.scores["evaluator"], names).to_numpy()
        ordered, sizes = self.scores.take(np.argsort(codes, kind="stable")), np.bincount(codes)
        parts = zip(names.to_pylist(), sizes.cumsum().tolist(), sizes.tolist(), strict=True)
        return {name: ordered.slice(end - size, size) for name, end, size in parts}

    @cached_property
    def _failed_results(self) -> Flags:
        return self.flags(self.outcomes.filter(self.outcomes["failed"]))

    def has_scores_by(self, evaluator: str) -> bool:
        return any(row["evaluator"] == evaluator and (row["value_count"] or row["label_count"]) for row in self._given)

    @cached_property
    def _given(self) -> list[dict[str, Any]]:
        grouped = self.scores.group_by(["evaluator", "metric"], use_threads=False)
        return grouped.aggregate([("value", "count"), ("label", "count")]).to_pylist()

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """An evaluator that returns a dict has its keys as metrics, any other its own name."""
        found: dict[str, Metric] = {}
        for spec in self.spec.evaluators:
            borrowed = [metric for metric in self.borrowed if metric.evaluator == spec.name]
            metrics = _declared(spec) or borrowed or _seen(spec, self._given)
            found |= {metric.name: metric for metric in metrics}
        return found

    @property
    def numeric_metrics(self) -> list[str]:
        return [name for name, metric in self.metrics.items() if not metric.is_category]

    @property
    def categories(self) -> list[str]:
        return [name for name, metric in self.metrics.items() if metric.is_category]

    @property
    def metric_columns(self) -> list[str]:
        """Those of which each result has its own score."""
        return [name for name, metric in self.metrics.items() if not metric.pooled_from]

    def with_metrics_of(self, others: Iterable[RunScores]) -> RunScores:
        """Name the metrics of an evaluator that gave no score here as it did there: a dict's keys were never seen."""
        silent = {spec.name for spec in self.spec.evaluators if not self.has_scores_by(spec.name)}
        theirs = (metric for other in others for metric in other.metrics.values())
        borrowed = tuple(metric for metric in theirs if metric.evaluator in silent and metric.name != metric.evaluator)
        return replace(self, borrowed=borrowed) if borrowed else self

    def with_scores(self, evaluator: EvaluatorSpec, entries: Sequence[Scored]) -> RunScores:
        """These scores in place of those that the evaluator of that name gave."""
        fresh = results.as_table(Scored, entries)
        fresh = fresh.append_column("failed", pc.is_valid(fresh["error"]))
        kept = self.scores.filter(pc.not_equal(self.scores["evaluator"], evaluator.name))
        evaluators = tuple(evaluator if one.name == evaluator.name else one for one in self.spec.evaluators)
        return replace(
            self,
            spec=msgspec.structs.replace(self.spec, evaluators=evaluators),
            scores=pa.concat_tables([kept, fresh.select(kept.column_names).cast(kept.schema)]),
        )

    def evaluator_of(self, metric: str) -> EvaluatorSpec | None:
        """None for duration and cost."""
        return self.spec.evaluator(self.grid(metric).metric.evaluator)

    def grid(self, name: str) -> Grid:
        if name not in self._grids:
            self._grids[name] = self.functions.get(name) or self._find_grid(name)
        return self._grids[name]

    def _find_grid(self, name: str) -> Grid:
        if metric := self.metrics.get(name) or MEASURES.get(name):
            return self._macro_f1(metric, metric.pooled_from) if metric.pooled_from else self._make_grid(metric)
        if (asked := repetitions.parse(name)) and not self.grid(asked.metric).is_preference:
            return repetitions.over(self.grid(asked.metric), asked, name)
        raise self._lacking(name)

    def _lacking(self, name: str) -> NotFoundError:
        error = not_found("metric", name, [*self.metrics, *MEASURES], f"experiment {self.record.name!r}")
        hint = lineage.hint(self.selection.store, self.record, [name])
        return NotFoundError(error.cause, hint) if hint else error

    def _scores_of(self, metric: Metric) -> pa.Table:
        scores = self.scores_by(metric.evaluator)
        return scores.filter(pc.equal(scores["metric"], metric.name))

    def _make_grid(self, metric: Metric) -> Grid:
        outcomes, values, labels = self.outcomes, np.full(self.shape, np.nan), None
        failed = self._failed_results.copy()
        if metric.evaluator:
            scores, own = self.scores_by(metric.evaluator), self._scores_of(metric)
            values[self.cells(own)] = own["value"].to_numpy()
            if pc.any(scores["failed"]).as_py():
                failed |= self.flags(scores.filter(pc.and_(scores["failed"], pc.is_null(scores["label"]))))
                failed |= self.flags(own.filter(own["failed"]))
            finished = self.flags(scores)
            if metric.is_category:
                labelled, labels = own.filter(pc.is_valid(own["label"])), np.full(self.shape, None)
                values[self.cells(labelled)], labels[self.cells(labelled)] = 0, labelled["label"].to_numpy()
        else:
            values[self.cells(outcomes)] = outcomes[metric.name].to_numpy()
            finished = self.flags(outcomes)
        values[failed] = np.nan
        return Grid(
            metric=metric,
            source=metric.name,
            bounds=inferred_bounds(metric, values),
            values=values,
            failed=failed,
            unfinished=~finished & ~failed,
            places=np.arange(len(values)),
            labels=labels,
        )

    def _macro_f1(self, metric: Metric, source: str) -> Grid:
        accuracy = self.grid(source)
        own = self._scores_of(accuracy.metric)
        names = pc.unique(pa.chunked_array([*own["expected_label"].chunks, *own["label"].chunks], own["label"].type))
        names = names.drop_null().sort()
        expected, predicted = np.full((2, *self.shape), INVALID)
        for codes, column in ((expected, "expected_label"), (predicted, "label")):
            codes[self.cells(own)] = pc.index_in(own[column], names).fill_null(INVALID).to_numpy()
        pooled = MacroF1(self.selection, names.to_pylist(), expected=expected, predicted=predicted)
        return replace(accuracy, metric=metric, pooled=pooled)

    @cached_property
    def counted(self) -> Flags:
        """The examples that a comparison may use: all, or the prefix on which early stopping decided."""
        stop = self.spec.early_stop
        if stop is None or stop.last is None:
            return np.ones(self.shape[0], dtype=bool)
        return shuffle_keys(self.selection, stop.seed) <= stop.last

    def missing(self, metric: str) -> Flags:
        """Results that failed or were never made."""
        grid = self.grid(metric)
        return grid.missing & self.counted[:, None]


def _declared(spec: EvaluatorSpec) -> list[Metric]:
    """The metrics of a built-in that says what they are, so that they stand even where it gave no score."""
    if not isinstance(spec, BuiltInSpec):
        return []
    if spec.factory == categorising.FACTORY:
        return [Metric(spec.name, spec.name, is_category=True)]
    metrics = [Metric(name, spec.name, spec.higher_is_better, spec.bounds) for name in spec.metrics]
    if spec.factory == classifying.FACTORY:
        accuracy, macro_f1, valid_label = metrics
        return [accuracy, replace(macro_f1, pooled_from=accuracy.name), valid_label]
    return metrics


def _seen(spec: EvaluatorSpec, given: Sequence[dict[str, Any]]) -> list[Metric]:
    found = []
    for row in sorted((row for row in given if row["evaluator"] == spec.name), key=lambda row: row["metric"]):
        if row["label_count"] and not row["value_count"]:
            found.append(Metric(row["metric"], spec.name, is_category=True))
        elif row["metric"] != spec.name or row["value_count"]:
            found.append(Metric(row["metric"], spec.name, spec.higher_is_better, spec.bounds))
    return found or [Metric(spec.name, spec.name, spec.higher_is_better, spec.bounds)]


def _with_strays_failed(scores: pa.Table) -> pa.Table:
    """Text among a metric's numbers, such as "n/a", is a score that cannot be read."""
    if scores["label"].null_count == len(scores):
        return scores
    numeric = pc.unique(scores.filter(pc.is_valid(scores["value"]))["metric"])
    is_text = pc.and_(pc.is_valid(scores["label"]), pc.is_null(scores["value"]))
    is_stray = pc.and_(is_text, pc.is_in(scores["metric"], numeric))
    return scores.set_column(scores.column_names.index("failed"), "failed", pc.or_(scores["failed"], is_stray))
