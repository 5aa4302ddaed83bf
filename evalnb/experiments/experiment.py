"""The handle on one experiment."""

from __future__ import annotations

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self

import pandas as pd

from evalnb import markup
from evalnb.candidates.base import Candidate
from evalnb.candidates.choosing import GivenCandidate
from evalnb.datasets import Snapshot
from evalnb.datasets.dataset import AsOf
from evalnb.datasets.selection import Selection, whole_version
from evalnb.errors import NotFoundError, WorkspaceBusyError, check_number
from evalnb.evaluators.base import Evaluator
from evalnb.experiments import calling, labelling, mending, rescoring, resuming
from evalnb.experiments.analysis import Analysis
from evalnb.experiments.calling import GivenEvaluators
from evalnb.records import Version
from evalnb.records.values import decode
from evalnb.results import preferences, tables
from evalnb.results.overview import Overview
from evalnb.results.pairing import pair
from evalnb.results.progress import Progress
from evalnb.results.scores import RunScores, selection_for
from evalnb.results.usage import Usage
from evalnb.runner import Execution, Plan, Settings, live
from evalnb.runner.run import Listener
from evalnb.specs import RunSpec
from evalnb.store import Store, experiments, results
from evalnb.store import preferences as verdicts
from evalnb.store.experiments import RUNNING, ExperimentRecord
from evalnb.store.journal import Journal


class Experiment(Analysis):
    """One candidate on one dataset version. It always reads what is stored now, so it can watch a run."""

    def __init__(self, store: Store, record: ExperimentRecord) -> None:
        self._store, self._key, self._known = store, record.key, record
        self._started: Execution | None = None
        # The handle that started a run can resume it without being given the functions again.
        self._candidate: Candidate | None = None
        self._evaluators: Sequence[Evaluator] = ()

    @property
    def id(self) -> str:
        return self._known.id

    @property
    def name(self) -> str:
        return self._known.name

    @property
    def dataset(self) -> str:
        """The dataset's name."""
        return self._known.dataset.name

    @property
    def created_at(self) -> datetime:
        return self._known.created_at

    @property
    def data(self) -> Snapshot:
        """The rows that the experiment ran on, as they were."""
        with self._store.read() as db:
            return Snapshot(selection_for(self._store, db, experiments.get(db, self._key)))

    @property
    def version(self) -> Version:
        """The dataset version that the experiment ran on."""
        version = self.data.version
        assert version  # an experiment cannot start without rows
        return version

    @property
    def config(self) -> dict[str, Any]:
        """What was run: `candidate`, `evaluators`, `settings`, `git_commit` and `metadata`."""
        return decode(self._record().config_json)

    @property
    def metadata(self) -> dict[str, Any]:
        return decode(self._known.config_json)["metadata"]

    @property
    def status(self) -> str:
        """`running`, `completed`, `stopped`, `cancelled` or `interrupted`."""
        return RUNNING if live(self._store, self._key) else self._record().status

    @property
    def stop_reason(self) -> str | None:
        return self._record().stop_reason

    def usage(self) -> Usage:
        return overview_of_experiment(self).usage

    def progress(self) -> Progress:
        if running := live(self._store, self._key):
            return running.run.progress()
        return overview_of_experiment(self).progress

    def to_frame(self, *, details: bool = False) -> pd.DataFrame:
        """Frame: `example_id, repetition`, the example's columns, `output, error, duration`, and each metric.

        `details` adds `input_tokens, output_tokens, cost, steps, reused, finish_reason, cached`, `<metric>.comment` and
        `<metric>.error`. A detail that has a metric's name is called `details.<name>`.
        """
        return tables.results_frame(self._scores(), details=details)

    def wait(self, timeout: float | None = None) -> Self:
        """Block until the run ends or `timeout` seconds pass. Raises what stopped a background run of this handle."""
        if timeout is not None:
            check_number("timeout", timeout)
        if running := live(self._store, self._key):
            running.wait(timeout)
        else:
            deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
            while self.status == RUNNING and (left := deadline - time.monotonic()) > 0:
                time.sleep(min(left, 0.25))
        if self._started and self._started.finished.done():
            self._started.raise_error()
        return self

    def cancel(self) -> None:
        """End the run, in whichever process it is, and keep what has finished. Waits a few seconds for it to end."""
        if running := live(self._store, self._key):
            running.run.cancel()
            if not running.runs_here():
                running.wait(5)
            return
        with experiments.current(self._store) as db:
            if experiments.get(db, self._key).status == RUNNING:
                self._store.check_writable()
                Journal(self._store.folder, self._key).request_cancel()
        Experiment(self._store, self._known).wait(5)

    def resume(
        self, candidate: GivenCandidate = None, *, evaluators: GivenEvaluators = (), force: bool = False, **options: Any
    ) -> Self:
        """Make only the calls that are missing or failed.

        Prompts, endpoints and built-in evaluators are made again from what was stored; functions must be given. A
        changed one is refused unless `force`. `options` are `ws.run`'s limits, `cache`, `executor`,
        `background` and `progress`.
        """
        plan = self._plan_to_resume(candidate, evaluators, force, options)
        self._started = Execution(plan)
        self._candidate, self._evaluators = mending.after(plan, self._candidate, self._evaluators)
        self._started.start()
        return self

    def rescore(
        self,
        evaluators: GivenEvaluators | None = None,
        *,
        as_of: AsOf | None = None,
        name: str | None = None,
        **options: Any,
    ) -> Experiment:
        """A new experiment that scores these outputs again, with no call of the candidate.

        `evaluators` defaults to this experiment's. With `as_of`, the references are that version's, and an unchanged
        judge is asked only about the examples that changed. `options` are as for `resume`.
        """
        settings, earlier = Settings.of(options), scores_of(self)
        version = whole_version(self._store, self._known.dataset, f"v{self._known.version}" if as_of is None else as_of)
        if evaluators is None:
            scorers = calling.stored_scorers(version, earlier.spec, self._evaluators)
        else:
            scorers = calling.scorers(version, evaluators)
        plan = rescoring.plan(earlier, version, scorers, name, settings)
        return carry_out(plan if as_of is None else rescoring.with_verdicts(plan, earlier))

    def with_labels(
        self, task: labelling.Labels, *, schema: str | None = None, positive: Any = None, name: str | None = None
    ) -> Experiment:
        """A new experiment with these scores, and the task's labels of these outputs as a metric named after `schema`.

        `positive` is the label, or labels, that mean a pass. No call is made. Unlabelled and tied outputs are unscored.
        """
        return Experiment(self._store, labelling.labelled(scores_of(self), task, schema, positive, name))

    def archive(self, archived: bool = True) -> None:
        """Hide the experiment from listings, or with False show it again."""
        with self._store.write() as db:
            experiments.update(db, experiments.get(db, self._key).key, archived=bool(archived))

    def delete(self) -> None:
        """Its verdicts go too, unless a rescore, or the run that this is a rescore of, still holds the outputs."""
        left = preferences.bequest(self._store, self._key)
        with experiments.current(self._store, write=True) as db:
            if left:
                verdicts.move(db, self._key, experiments.get(db, left.heir).key, unless_judged_on=left.corrected)
            experiments.delete(db, [experiments.get(db, self._key)])

    def _plan_to_resume(
        self, candidate: GivenCandidate, evaluators: GivenEvaluators, force: bool, options: dict[str, Any]
    ) -> Plan:
        return resuming.plan(
            self._record(),
            self.data._selection,
            candidate=candidate,
            evaluators=evaluators,
            first_candidate=self._candidate,
            first_evaluators=self._evaluators,
            force=force,
            options=options,
        )

    def _outputs_for(self, selection: Selection) -> dict[str, Any]:
        """The first output for each of `selection`'s examples whose inputs are still those that were run."""
        own = self.data._selection
        pairs = pair(own, selection)
        positions = own.positions[pairs.left[~pairs.other_inputs]]
        with experiments.current(self._store) as db:
            found = results.results(db, self._key, positions)
        return {result.example_id: decode(result.output) for result in reversed(found) if result.output is not None}

    def _record(self) -> ExperimentRecord:
        with experiments.current(self._store) as db:
            return experiments.get(db, self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Experiment) and (other._store.folder, other._key) == (self._store.folder, self._key)

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        try:
            status = self.status
        except NotFoundError:
            status = "deleted"
        except WorkspaceBusyError:
            status = "status unknown"
        return f"<Experiment {self.id} {self.name!r} on {self.dataset!r} v{self._known.version}, {status}>"

    def _repr_html_(self) -> str:
        overview = overview_of_experiment(self)
        title = markup.tag("span", f"{self.name} ", markup.badge(overview.record.status))
        line = markup.muted(f"{self.id} · {self.dataset} v{overview.record.version} · {overview.progress}")
        return markup.card(title, line, tables.outcome_html(overview), kind="Experiment")


def scores_of(experiment: Experiment) -> RunScores:
    return experiment._scores()


def overview_of_experiment(experiment: Experiment) -> Overview:
    return experiment._overview()


def first_error_of(experiment: Experiment) -> str | None:
    """Of a run that this process is making."""
    return running.run.first_error if (running := live(experiment._store, experiment._key)) else None


def spec_of(experiment: Experiment) -> RunSpec:
    return experiment._record().spec


def _handle(plan: Plan, execution: Execution) -> Experiment:
    experiment = Experiment(execution.store, execution.record)
    experiment._started, experiment._candidate, experiment._evaluators = execution, plan.candidate, plan.evaluators
    return experiment


def carry_out(plan: Plan, listener: Listener | None = None) -> Experiment:
    start(experiment := prepare(plan, listener))
    return experiment


def prepare(plan: Plan, listener: Listener | None) -> Experiment:
    """Store the experiment as running. `start` must follow."""
    execution = Execution(plan)
    execution.run.listener = listener
    return _handle(plan, execution)


def start(prepared: Experiment) -> None:
    assert prepared._started
    prepared._started.start()


async def carry_out_async(plan: Plan) -> Experiment:
    await (execution := Execution(plan)).start_async()
    return _handle(plan, execution)
