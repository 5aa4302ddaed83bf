"""Other tools' logs as experiments."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from evalnb.errors import InvalidInputError, LimitError, Remedy, listing, warn
from evalnb.evaluators.base import check_metric_name
from evalnb.formats import logs
from evalnb.formats.logs import Log, LoggedRun, Outcome
from evalnb.formats.mapping import Reading
from evalnb.markup import count, shorten
from evalnb.records import limits, names, secrets, values
from evalnb.records.columns import Target
from evalnb.runner.steps import json_text
from evalnb.specs import GivenScoreSpec, RecordedSpec, RunSpec
from evalnb.specs.stops import Cancelled, Interrupted, Stop
from evalnb.specs.values import Value
from evalnb.store import Db, Store, experiments, results, revisions
from evalnb.store.experiments import ExperimentRecord
from evalnb.store.journal import Entry, Result, Scored
from evalnb.transfer import log_datasets
from evalnb.transfer.log_datasets import Home, as_label

Paths = Sequence[str | os.PathLike[str]]
_BATCH = 100_000
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d")
_MOST_PLANNED = 10 * limits.ROWS  # results, finished or not: each has a place in memory when the run is read


@dataclass(frozen=True, kw_only=True)
class _Prepared:
    """A run with all the work done that needs no lock. Its entries have no positions yet."""

    run: LoggedRun
    spec: RunSpec
    entries: dict[str, list[Entry]]  # by sample


def import_log(
    store: Store, path: str | os.PathLike[str], dataset: str | None, name: str | None
) -> list[ExperimentRecord]:
    if dataset is not None:
        names.check_name("dataset", dataset)
    if name is not None:
        names.check_label("experiment name", name)
    found = logs.read(path)
    if dataset is not None:
        _check_one_task(found)
    runs = [run for log in found for run in log.runs]
    for run in runs if name else ():
        run.name = f"{name}: {run.name}" if len(runs) > 1 else str(name)
    return _store_all(store, found, dataset, once=True, exact_name=name if len(runs) == 1 else None)


def import_to_compare(store: Store, paths: Paths) -> list[ExperimentRecord]:
    """On one dataset, whatever their tasks are called, and named after their files where the models do not differ."""
    by_path = [logs.read(path) for path in paths]
    for found in by_path:
        _check_one_task(found)
    found = [log for some in by_path for log in some]
    if len(tools := {log.tool: None for log in found}) > 1:
        raise InvalidInputError(
            f"These are logs of {' and '.join(tools)}, which name their samples and scores differently.",
            "Compare logs of one tool.",
        )
    uses = Counter(run.name for log in found for run in log.runs)
    for label, some in zip(_labels(paths), by_path, strict=True):
        for log in some:
            for run in (run for run in log.runs if uses[run.name] > 1 or not run.model):
                run.name = f"{label}: {run.name}" if len(some) + len(log.runs) > 2 else label
    return _store_all(store, found, "logs", once=False, exact_name=None)


def _labels(paths: Paths) -> list[str]:
    """The shortest that tell the files apart. Inspect's names begin with a time, and go on with a random id."""
    files = [os.path.basename(os.path.abspath(path)) for path in paths]
    times = [match[0] if (match := _TIME.match(file)) else file for file in files]
    distinct = (labels for labels in (times, files) if len(set(labels)) == len(labels))
    return next(distinct, [os.fspath(path)[-60:] for path in paths])


def _check_one_task(found: list[Log]) -> None:
    if len(tasks := {log.task: None for log in found}) > 1:
        first = [(one.id, one.inputs) for one in found[0].samples]
        if any([(one.id, one.inputs) for one in log.samples] != first for log in found):
            raise InvalidInputError(
                f"These logs are of {len(tasks):,} tasks, {listing(tasks, 3)}, which cannot share a dataset.",
                "Name the file of one task.",
            )


def _store_all(
    store: Store, found: list[Log], dataset: str | None, *, once: bool, exact_name: str | None
) -> list[ExperimentRecord]:
    """All or nothing. With `once`, a run that the workspace already has comes back as it is."""
    readings = [log_datasets.read_samples(log) for log in found]
    prepared = [[_prepare(log, run, reading) for run in log.runs] for log, reading in zip(found, readings, strict=True)]
    stored: list[ExperimentRecord] = []
    with store.write() as db:
        known = _imported(db, dataset) if once else {}
        waiting = [
            index for index, runs in enumerate(prepared) if any(one.spec.loaded_from not in known for one in runs)
        ]
        # The fullest first, so that the samples which a shorter log never reached count as unfinished.
        homes = {
            index: log_datasets.home_for(store, db, found[index], readings[index], dataset)
            for index in sorted(waiting, key=lambda index: -len(found[index].samples))
        }
        for index, log in enumerate(found):
            taken: Counter[str] = Counter()
            if index not in homes:
                log.table.warnings.clear()
                log.table.warn(None, "this log was imported before, so nothing was added.")
            for one in prepared[index]:
                taken[label := as_label(one.run.name, log.tool)] += 1
                name = exact_name or (label if taken[label] == 1 else f"{label} ({taken[label]})")
                stored.append(known.get(one.spec.loaded_from) or _add(db, homes[index], log, one, name))
                known |= {one.spec.loaded_from: stored[-1]} if once else {}
    warn(*dict.fromkeys(warning for log in found for warning in log.table.warnings))
    return stored


def _imported(db: Db, dataset: str | None) -> dict[str | None, ExperimentRecord]:
    wanted = (record for record in experiments.listed(db) if dataset in (None, record.dataset.name))
    return {one.spec.loaded_from: one for one in wanted if one.spec.loaded_from and not one.spec.rescored_from}


def _prepare(log: Log, run: LoggedRun, reading: Reading) -> _Prepared:
    if len(run.outcomes) * max(len(run.metrics), 1) > _MOST_PLANNED or run.repetitions > limits.REPETITIONS:
        raise log.table.error(None, "the log has too many results.", "Run the task in parts.", kind=LimitError)
    metrics = _metric_names(run)
    entries: dict[str, list[Entry]] = {}
    digest = hashlib.sha256(values.encode(values.plain([log.id, run.model, log.runs.index(run)], lenient=True)))
    try:
        for outcome in sorted(run.outcomes, key=lambda one: (one.sample_id, one.repetition)):
            made = _entries(outcome, metrics)
            entries.setdefault(outcome.sample_id, []).extend(made)
            digest.update(values.encode(made))
        settings = _value({name: value for name, value in run.settings.items() if value not in (None, "")})
        given = [
            GivenScoreSpec(
                name=metrics[name],
                higher_is_better=one.higher_is_better,
                bounds=one.bounds,
                settings=_value(one.settings),
            )
            for name, one in run.metrics.items()
        ]
    except InvalidInputError as error:
        raise log.table.error(None, error) from None
    for row in sorted(reading.rows, key=lambda row: str(row.id)):
        digest.update((row.key or b"") + (row.reference or b""))
    if run.was_cancelled or run.failure:  # so that the finished log is new, even if it adds no result
        digest.update(b"unfinished")
    if not metrics:
        log.table.warn(None, "the log has no scores.", Remedy("score_log", "Use rescore to score its outputs."))
    candidate = RecordedSpec(tool=log.tool, model=_text(run.model), settings=settings)
    spec = RunSpec(
        candidate=candidate,
        evaluators=tuple(given),
        metadata={"log": _text(log.table.name), "task": _text(log.task)},
        loaded_from=digest.hexdigest()[:16],
    )
    return _Prepared(run=run, spec=spec, entries=entries)


def _value(settings: dict[str, object]) -> Value:
    return Value.of_arguments(values.plain(settings, lenient=True)) if settings else Value()


def _metric_names(run: LoggedRun) -> dict[str, str]:
    """The log's own, unless one is a column of the results, as promptfoo's assertion `cost` is."""
    found: dict[str, str] = {}
    for logged in run.metrics:
        name = as_label(logged, "score")
        try:
            check_metric_name(name)
        except InvalidInputError:
            name = f"{name.replace('.', ' ')} score"
        found[logged] = f"{name} {len(found) + 1}" if name in found.values() else name
    return found


def _text(text: str | None) -> str | None:
    return None if text is None else secrets.hide_keys_in(values.valid_text(text))


def _entries(outcome: Outcome, metrics: dict[str, str]) -> list[Entry]:
    values.check_nesting([outcome.output, outcome.steps])
    result = Result(
        position=0,
        repetition=outcome.repetition,
        example_id=values.valid_text(outcome.sample_id),
        output=None if outcome.error else json_text(outcome.output),
        error=outcome.error and secrets.redact(values.valid_text(outcome.error)),
        duration=outcome.duration,
        input_tokens=outcome.input_tokens,
        output_tokens=outcome.output_tokens,
        cost=outcome.cost,
        steps=json_text(outcome.steps) if outcome.steps else None,
        finish_reason=_text(outcome.finish_reason),
    )
    scores = [
        Scored(
            position=0,
            repetition=outcome.repetition,
            evaluator=metrics[name],
            metric=metrics[name],
            value=grade.value,
            comment=_text(grade.comment),
            error=grade.error and secrets.redact(values.valid_text(grade.error)),
            label=_text(grade.label),
        )
        for name, grade in outcome.grades.items()
        if name in metrics
    ]
    return [result, *scores]


def _add(db: Db, home: Home, log: Log, prepared: _Prepared, name: str) -> ExperimentRecord:
    run, table = prepared.run, revisions.field_texts(db, home.dataset, home.version, [Target("id")])
    positions = dict(zip(table[1].to_pylist(), table[0].to_pylist(), strict=True))
    ids = {*prepared.entries, *(one for one in run.planned_ids if one in positions)}
    if len(ids) * run.repetitions > _MOST_PLANNED:
        raise log.table.error(None, "the log plans too many results.", "Run the task in parts.", kind=LimitError)
    absent = min(max(run.planned_count - len(ids), 0), _MOST_PLANNED)
    key = experiments.create(
        db,
        home.dataset,
        home.version,
        np.sort([positions[one] for one in ids]) if len(ids) < len(positions) else None,
        name=name,
        example_count=len(ids),
        repetitions=run.repetitions,
        spec=replace(prepared.spec, unreached=absent),
    )
    entries = [replace(entry, position=positions[one]) for one, some in prepared.entries.items() for entry in some]
    entries.sort(key=lambda entry: entry.position)
    for start in range(0, len(entries), _BATCH):
        results.insert(db, key, entries[start : start + _BATCH])
    stop = _stop(run, planned=(len(ids) + absent) * run.repetitions)
    experiments.close(db, key, stop)
    if stop:
        log.table.warn(None, f"{name} did not finish. {stop.message}")
    return experiments.get(db, key)


def _stop(run: LoggedRun, planned: int) -> Stop | None:
    held = f"The log has {len(run.outcomes):,} of {count(planned, 'result')}."
    if run.was_cancelled:
        return Cancelled(f"It was cancelled. {held}")
    if run.failure:
        return Interrupted(f"{shorten(secrets.redact(values.valid_text(run.failure)), 300).rstrip('.')}. {held}")
    return Interrupted(held) if len(run.outcomes) < planned else None
