"""The workspace's methods for experiments."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from evalnb.candidates.choosing import GivenCandidate
from evalnb.comparison import Comparison, compare
from evalnb.comparison.history import history
from evalnb.datasets import Dataset, Snapshot
from evalnb.datasets.dataset import selection_of
from evalnb.errors import InvalidInputError, listing
from evalnb.evaluators.base import as_evaluators, metric_names
from evalnb.experiments import EarlyStop, Experiment, calling, new, recording, reusing, stopping
from evalnb.experiments.calling import GivenEvaluators
from evalnb.experiments.experiment import carry_out, carry_out_async, scores_of
from evalnb.formats.sources import ReadOptions, Source
from evalnb.models import loop
from evalnb.models.cache import Cache
from evalnb.records import names
from evalnb.results import tables
from evalnb.results.functions import GivenMetric
from evalnb.results.overview import Overview
from evalnb.runner import Plan, Settings
from evalnb.runner.estimating import Estimate, estimate
from evalnb.runner.overviews import overviews
from evalnb.runner.settings import ProgressOption
from evalnb.specs.runs import DEFAULT_RETRIES
from evalnb.store import Store, catalog, experiments
from evalnb.transfer import logs

if TYPE_CHECKING:
    import plotly.graph_objects as go


class ExperimentMethods:
    _store: Store

    def run(
        self,
        data: Dataset | Snapshot,
        candidate: GivenCandidate = None,
        *,
        evaluators: GivenEvaluators = (),
        name: str | None = None,
        repetitions: int = 1,
        concurrency: int | None = None,
        rate_limit: float | None = None,
        timeout: float | None = None,
        retries: int = DEFAULT_RETRIES,
        max_cost: float | None = None,
        cache: bool | None = None,
        reuse: Experiment | str | None = None,
        force: bool = False,
        stop: EarlyStop | None = None,
        executor: Any = None,
        background: bool = False,
        progress: ProgressOption = True,
        metadata: Mapping[str, Any] | None = None,
    ) -> Experiment:
        """Call `candidate` on each example and score its outputs. With no candidate, score `metadata["outputs"]`.

        `concurrency` bounds the calls in flight, `rate_limit` is calls a second, `timeout` seconds a call, and
        `max_cost` dollars. `reuse` takes an earlier experiment's outputs wherever the inputs are the same.
        With `cache`, a model request that was answered before is not sent again; by default the workspace decides.
        `progress` may be a function that is given a Progress ten times a second.
        """
        settings = Settings(
            concurrency=concurrency,
            rate_limit=rate_limit,
            timeout=timeout,
            retries=retries,
            max_cost=max_cost,
            cache=cache,
            executor=executor,
            background=background,
            progress=progress,
        )
        plan = self._plan(
            data,
            candidate,
            settings,
            evaluators=evaluators,
            name=name,
            repetitions=repetitions,
            reuse=reuse,
            force=force,
            stop=stop,
            metadata=metadata,
        )
        return carry_out(plan)

    async def arun(self, data: Dataset | Snapshot, candidate: GivenCandidate = None, **options: Any) -> Experiment:
        """`run` on the caller's event loop, for clients that belong to it. Plain functions run in a thread."""
        contents, settings = _divided(options)
        if settings.background:
            raise InvalidInputError("arun has no background=.", "Wrap it in asyncio.create_task, or use ws.run.")
        return await carry_out_async(await loop.in_thread(partial(self._plan, data, candidate, settings, **contents)))

    def run_all(
        self, data: Dataset | Snapshot, candidates: Mapping[str, GivenCandidate | Experiment], **options: Any
    ) -> Comparison:
        """Run each named candidate on the same rows with `run`'s options, and compare them with the first.

        An existing experiment among them serves as it is.
        """
        contents, settings = _divided(options)
        if not isinstance(candidates, Mapping) or len(candidates) < 2 or not contents.get("evaluators"):
            raise InvalidInputError(
                "run_all needs two or more candidates, as in {'old': f, 'new': g}, and evaluators=."
            )
        if "name" in contents:
            raise InvalidInputError("run_all names each experiment after its key in candidates.", "Remove name=.")
        data = Snapshot(selection_of(data))
        contents["evaluators"] = as_evaluators(contents["evaluators"])
        # All are checked before the first is paid for.
        planned = [
            _on_same_dataset(one, data)
            if isinstance(one, Experiment)
            else self._plan(data, one, settings, name=name, **contents)
            for name, one in candidates.items()
        ]
        _check_comparable(planned)
        return compare(*[(carry_out(one) if isinstance(one, Plan) else one).wait() for one in planned])

    def estimate(
        self,
        data: Dataset | Snapshot,
        candidate: GivenCandidate = None,
        *,
        evaluators: GivenEvaluators = (),
        repetitions: int = 1,
        cache: bool | None = None,
    ) -> Estimate:
        """The model calls that `run` would make, how many the cache holds, and their cost. Nothing is called."""
        plan = self._plan(data, candidate, Settings(cache=cache), evaluators=evaluators, repetitions=repetitions)
        return estimate(plan)

    def clear_cache(self) -> None:
        """Forget every cached reply. Experiments keep their results."""
        self._store.check_writable()
        Cache(self._store.folder).clear()

    def _plan(
        self,
        data: Dataset | Snapshot,
        candidate: GivenCandidate,
        settings: Settings,
        *,
        evaluators: GivenEvaluators = (),
        name: str | None = None,
        repetitions: int = 1,
        reuse: Experiment | str | None = None,
        force: bool = False,
        stop: EarlyStop | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Plan:
        selection = new.runnable(self._store, selection_of(data))
        plan = new.plan(
            selection, candidate, settings, evaluators=evaluators, name=name, repetitions=repetitions, metadata=metadata
        )
        if reuse is not None:
            earlier = reuse if isinstance(reuse, Experiment) else self.experiment(reuse)
            plan = reusing.with_reuse(plan, scores_of(earlier), force)
        return plan if stop is None else stopping.with_early_stop(plan, stop)

    def record(
        self,
        data: Dataset | Snapshot,
        rows: Source,
        *,
        name: str = "recorded",
        evaluators: GivenEvaluators = (),
        scores: Iterable[str] | str = (),
        lower_is_better: Iterable[str] | str = (),
        background: bool = False,
        progress: ProgressOption = True,
        metadata: Mapping[str, Any] | None = None,
        columns: Mapping[str, str | None] | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        sheet: str | None = None,
        header: bool = True,
        rows_at: str | None = None,
    ) -> Experiment:
        """An experiment from results made elsewhere.

        `rows` has `example_id`, the columns named in `scores`, and any of `output, repetition, error, duration,
        input_tokens, output_tokens, cost, steps`. `evaluators` score the outputs. A higher score is better, unless it
        is named in `lower_is_better`. The options for a file are those of `Dataset.append`, whose `rows` is
        `rows_at` here.
        """
        selection = new.runnable(self._store, selection_of(data))
        scorers = calling.scorers(selection, evaluators)
        plan = recording.plan(
            selection,
            rows,
            Settings(background=background, progress=progress if scorers else False),
            options=ReadOptions(
                columns=columns,
                encoding=encoding,
                delimiter=delimiter,
                sheet=sheet,
                header=header,
                rows=rows_at,
                rows_option="rows_at",
            ),
            name=name,
            evaluators=scorers,
            scores=scores,
            lower_is_better=lower_is_better,
            metadata=metadata,
        )
        return carry_out(plan)

    def import_log(
        self, path: str | os.PathLike[str], *, dataset: str | None = None, name: str | None = None
    ) -> list[Experiment]:
        """The experiments in a log of Inspect, promptfoo or lm-evaluation-harness, or in a folder of logs.

        Their samples go into `dataset`, by default one named after the task. A log that was imported before adds
        nothing, and gives the same experiments.
        """
        return [Experiment(self._store, record) for record in logs.import_log(self._store, path, dataset, name)]

    def experiment(self, id_or_name: str) -> Experiment:
        """The experiment with this id, or the latest with this name."""
        names.check_text("id or name of an experiment", id_or_name)
        with self._store.read() as db:
            return Experiment(self._store, experiments.find(db, id_or_name))

    def experiments(self, dataset: str | Dataset | None = None, *, archived: bool = False) -> pd.DataFrame:
        """Frame, oldest first: `id, name, dataset, version_id, created_at, status, example_count, archived, scores,
        errors, candidate, model, cost`.

        `scores` maps each metric to its mean. With `archived`, archived experiments are listed too.
        """
        return tables.listing(listed_overviews(self, dataset, archived=archived))

    def plot_history(self, dataset: str | Dataset, *, metric: GivenMetric | None = None) -> go.Figure:
        """A dataset's scores across its experiments, marking where its version changed."""
        return history(self._store, dataset.name if isinstance(dataset, Dataset) else dataset, metric)


def listed_overviews(ws: ExperimentMethods, dataset: str | Dataset | None, *, archived: bool) -> list[Overview]:
    with experiments.current(ws._store) as db:
        name = dataset.name if isinstance(dataset, Dataset) else dataset
        records = experiments.listed(db, None if name is None else catalog.get(db, name))
    return overviews(ws._store, [record for record in records if archived or not record.archived])


def import_to_compare(ws: ExperimentMethods, paths: logs.Paths) -> list[Experiment]:
    """The logs' runs on one dataset, for a workspace that is made for this alone."""
    return [Experiment(ws._store, record) for record in logs.import_to_compare(ws._store, paths)]


def _on_same_dataset(experiment: Experiment, data: Snapshot) -> Experiment:
    if experiment.dataset != data.dataset:
        raise InvalidInputError(f"{experiment.id} ran on {experiment.dataset!r}, and not on {data.dataset!r}.")
    return experiment


def _check_comparable(planned: list[Experiment | Plan]) -> None:
    """Before anything is paid for. A function's metrics are not known yet, so this goes by the evaluators' names."""
    plan = next((one for one in planned if isinstance(one, Plan)), None)
    wanted = {name for one in (plan.evaluators if plan else ()) for name in (one.name, *metric_names(one))}
    for experiment in (one for one in planned if isinstance(one, Experiment)):
        run = scores_of(experiment)
        has_unknown_names = plan is None or (
            plan.has_own_evaluators and len(run.spec.scorers) < len(run.spec.evaluators)
        )
        if not has_unknown_names and not wanted & {*run.metrics, *(one.name for one in run.spec.evaluators)}:
            raise InvalidInputError(
                f"{experiment.id} has no score of {listing(sorted(wanted))}, so there would be nothing to compare.",
                "Rescore it with these evaluators first.",
            )


def _divided(options: dict[str, Any]) -> tuple[dict[str, Any], Settings]:
    """`run`'s options: what is run, and how."""
    contents = {name: options.pop(name) for name in ExperimentMethods._plan.__kwdefaults__ or () if name in options}
    return contents, Settings.of(options)
