"""One dataset's playground: its columns, the latest try of each, and the rows that they run on."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import count, product
from string import ascii_uppercase
from typing import Any

import msgspec

from evalnb.candidates import Prompt
from evalnb.candidates.prompt import spec_of, varied
from evalnb.datasets import Dataset
from evalnb.datasets.dataset import selection_of
from evalnb.datasets.selection import Selection
from evalnb.errors import InvalidInputError
from evalnb.evaluators.base import Evaluator, describe, metric_names
from evalnb.experiments import calling, new
from evalnb.experiments.experiment import scores_of
from evalnb.models import ChatModel, as_model
from evalnb.playground import rows, standings, tries
from evalnb.playground.standings import Standing, are_alike
from evalnb.playground.tries import MARK, Mark, Try, Variant
from evalnb.records import Example
from evalnb.records.values import encode
from evalnb.runner import Plan, Settings
from evalnb.runner.estimating import Estimate, estimate
from evalnb.specs import EvaluatorSpec, differences

MOST_COLUMNS = 8


class Bench:
    """It starts where the dataset's latest try left off. `columns` are labels, and the first is the baseline."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.division = _divided(selection_of(dataset))
        self.history = tries.stored(self.division.open)
        last = self.history[-1] if self.history else None
        latest = {one.mark.column: one for one in self.history}
        self.columns = [label for label in last.mark.columns if label in latest] if last else []
        self.tries = {label: latest[label].load() for label in self.columns}
        self.standings: dict[Try, Standing] = {}
        self.scorers: list[Evaluator] = []
        self.metrics: dict[str, str] = {}  # each, and the one that its cells show: a macro-F1 has no score per row
        self.metric: str | None = None
        self._specs: list[EvaluatorSpec] = []
        self._models: dict[str, ChatModel] = {}
        self._estimates: dict[bytes, Estimate] = {}
        self._appraising, self._estimating = threading.Lock(), threading.Lock()
        self.resize(last.size if last else 0)

    def is_on(self, dataset: Dataset) -> bool:
        """False for one that took the name of a deleted dataset."""
        return selection_of(dataset).dataset.key == self.division.open.dataset.key

    @property
    def is_running(self) -> bool:
        return any(one.is_running for one in self.history)

    def is_behind(self) -> bool:
        """Whether the dataset has a newer version than the one on show."""
        return selection_of(self.dataset).number != self.division.open.number

    def reload(self) -> None:
        """Take in a newer version, edited models, and tries that were deleted or resumed elsewhere."""
        self._models, self._estimates = {}, {}
        if self.is_running:
            return
        if (whole := selection_of(self.dataset)).number != self.division.open.number:
            self.division = _divided(whole)
            self.resize(self.size)
        self.history = tries.stored(whole)
        kept = {one.experiment: one for one in self.history}
        self.tries = {label: kept[one.experiment].load() for label, one in self.tries.items() if one.experiment in kept}

    def resize(self, at_least: int) -> None:
        sizes = self.division.sizes
        self.size = next((size for size in sizes if size >= at_least), sizes[-1])
        drawn = self.division.open.rows(self.division.order[: self.size])
        self.examples: dict[str, Example] = {str(row.id): row.example() for row in drawn}

    @property
    def wider(self) -> int | None:
        return next((size for size in self.division.sizes if size > self.size), None)

    def check_room(self) -> None:
        if len(self.columns) >= MOST_COLUMNS:
            raise InvalidInputError(f"There is room for {MOST_COLUMNS} variants.", "Remove one first.")

    def add_column(self, tried: Try | None = None) -> str:
        taken = {*self.columns, *(one.mark.column for one in self.history)}
        labels = ("".join(letters) for length in count(1) for letters in product(ascii_uppercase, repeat=length))
        is_own_free = tried and tried.mark.column not in self.columns
        label = tried.mark.column if tried and is_own_free else next(one for one in labels if one not in taken)
        self.columns = [*self.columns, label]
        if tried:
            self.tries[label] = tried.load()
        return label

    def remove_column(self, label: str) -> None:
        """Its tries stay."""
        self.check_idle(label)
        self.columns = [other for other in self.columns if other != label]
        self.tries.pop(label, None)

    def make_baseline(self, label: str) -> None:
        self.columns = [label, *(other for other in self.columns if other != label)]

    def shown(self, label: str) -> Try | None:
        """The column's try, unless it ran on another version, whose rows may have been others."""
        tried = self.tries.get(label)
        return tried if tried and tried.version == self.division.open.number else None

    def baseline_for(self, label: str) -> Try | None:
        baseline, tried = self.shown(self.columns[0]), self.shown(label)
        if not baseline or not tried or baseline is tried:
            return None
        return baseline if are_alike(baseline.spec.scorers, tried.spec.scorers) else None

    def score_with(self, evaluators: Iterable[Evaluator]) -> None:
        self.scorers, self._specs = [], []
        self.scorers = calling.scorers(self.division.open, list(evaluators))
        self._specs = list(map(describe, self.scorers))
        self._offer_metrics({name: name for one in self.scorers for name in metric_names(one)})

    def prompt_of(self, variant: Variant) -> Prompt:
        return varied(variant.prompt, model=self.model_of(variant))

    def model_of(self, variant: Variant) -> ChatModel:
        if variant.model not in (known := self._models):
            known[variant.model] = calling.saved_model(self.division.open.store, variant.model)
        return variant.over(known[variant.model])

    def outdated(self, label: str, variant: Variant | None) -> str | None:
        """What has changed since the column's try: the `dataset`, the `variant`, the `scoring` or the `sample`."""
        if not (tried := self.tries.get(label)):
            return None
        if not self.shown(label):
            return "dataset"
        prompt = variant and self.prompt_of(variant)
        if not prompt or differences(tried.spec.candidate, spec_of(prompt, as_model(prompt.model))).changed:
            return "variant"
        if not are_alike(tried.spec.scorers, self._specs):
            return "scoring"
        return "sample" if tried.size != self.size else None

    def terms(self) -> bytes:
        """The rows and the scoring, as a value that changes with either."""
        return encode([self.division.open.number, self.size, self._specs])

    def needs_run(self, label: str, variant: Variant) -> bool:
        tried = self.tries.get(label)
        return not tried or bool(self.outdated(label, variant)) or not (tried.is_running or tried.is_whole)

    def check_idle(self, label: str) -> None:
        if (tried := self.tries.get(label)) and tried.is_running:
            raise still_running(label)

    def estimate(self, variants: Iterable[Variant], on: int | Selection) -> Estimate:
        """Of these variants together, on a sample of that size or on other rows."""
        selection = self.division.sample(on) if isinstance(on, int) else on
        found = []
        with self._estimating:
            for variant in variants:
                prompt, known = self.prompt_of(variant), self._estimates
                key = encode([spec_of(prompt, as_model(prompt.model)), self._specs, isinstance(on, int) and on])
                if key not in known:
                    known[key] = estimate(self._plan(variant, selection, Settings(cache=True), None, None))
                found.append(known[key])
        return Estimate(
            calls=_total([one.calls for one in found]),
            cached=_total([one.cached for one in found]),
            cost=_total([one.cost for one in found]),
            notes=list(dict.fromkeys(note for one in found for note in one.notes)),
        )

    def plan(self, label: str, variant: Variant, size: int, **limits: Any) -> Plan:
        """Apart from `prepare`, so that several can be checked before the first is paid for."""
        self.check_idle(label)
        settings = Settings(cache=True, background=True, progress=False, **limits)
        mark = Mark(column=label, columns=self.columns, model=variant.model, params=dict(variant.params))
        name = f"playground {label}{1 + sum(one.mark.column == label for one in self.history)}"
        return self._plan(variant, self.division.sample(size), settings, name, {MARK: msgspec.to_builtins(mark)})

    def prepare(self, label: str, variant: Variant, plan: Plan, arrived: Callable[[str], object]) -> Try:
        """`arrived` is given each example's id, on the run's thread. `Try.start` and `finish` must follow."""
        self.tries[label] = tried = Try.prepare(plan, variant, arrived)
        self.history.append(tried)
        return tried

    def finish(self, tried: Try) -> None:
        """Wait for its end. Raises what interrupted it."""
        try:
            tried.experiment.wait()
        finally:
            tried.is_running = False
            self.forget_estimates()

    def forget_estimates(self) -> None:
        """Since the cache holds more now."""
        self._estimates = {}

    def appraise(self) -> None:
        """Bring `metrics` and `standings` up to date."""
        with self._appraising:
            ended = [one for one in map(self.shown, self.columns) if one and not one.is_running]
            if alike := [one for one in ended if one.answers and are_alike(one.spec.scorers, self._specs)]:
                found = scores_of(max(alike, key=lambda one: one.is_whole).experiment).metrics.values()
                self._offer_metrics({one.name: one.pooled_from or one.name for one in found if not one.is_category})
            baseline = self.shown(self.columns[0])
            self.standings = standings.of(ended, baseline if baseline in ended else None, self.metric)

    def _offer_metrics(self, metrics: dict[str, str]) -> None:
        self.metrics, self.metric = metrics, self.metric if self.metric in metrics else next(iter(metrics), None)

    def _plan(
        self, variant: Variant, on: Selection, settings: Settings, name: str | None, metadata: dict[str, Any] | None
    ) -> Plan:
        prompt = self.prompt_of(variant)
        return new.plan(on, prompt, settings, evaluators=self.scorers, name=name, repetitions=1, metadata=metadata)


def _divided(whole: Selection) -> rows.Division:
    return rows.divide(whole, tries.rows_in_other_versions(whole))


def _total(figures: Sequence[Any]) -> Any:
    return None if None in figures else sum(figures)


def still_running(label: str) -> InvalidInputError:
    return InvalidInputError(f"{label} is still running.", "Wait for it, or stop it.")
