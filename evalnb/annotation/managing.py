"""Creating, opening, listing, pausing and deleting a workspace's tasks."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

import pandas as pd

from evalnb.annotation import following, instances, voting
from evalnb.annotation.task import Task
from evalnb.display import frames
from evalnb.errors import InvalidInputError, Remedy, check_number, warn
from evalnb.formats.sources import ReadOptions
from evalnb.records import names, values
from evalnb.records.schemas import parse_schemas
from evalnb.store import Db, Store, ballots, image_files, tasks
from evalnb.store.tasks import TaskRecord

_ALL_TRACES = "traces"
_LARGEST_QUOTA = 10**6
_LONGEST_ASSIGNMENT_SECONDS = 10 * 365 * 86400


class _OverviewRow(NamedTuple):
    name: str
    instances: int
    saturated: int
    annotators_per_instance: int
    paused: bool
    created_at: datetime


def create_task(
    store: Store,
    name: str,
    source: Any,
    *,
    schemas: Mapping[str, Any] | None,
    annotators_per_instance: int,
    expire_after: float,
    options: ReadOptions,
    sample: int | None,
    seed: int,
    exist_ok: bool,
    show_reference: bool,
) -> Task:
    check_number("annotators_per_instance", annotators_per_instance, least=1, whole=True)
    check_number("expire_after", expire_after, above=True)
    is_vote = voting.holds_experiments(source)
    if is_vote and (options.columns or (schemas is not None and parse_schemas(schemas) != voting.SCHEMAS)):
        raise InvalidInputError("A vote has its own question and columns.", "Remove schemas= and columns=.")
    record = TaskRecord(
        key=0,  # the store gives it one
        name=names.check_name("task", name),
        created_at=values.now(),
        schemas=voting.SCHEMAS if is_vote else parse_schemas(schemas),
        quota=min(int(annotators_per_instance), _LARGEST_QUOTA),
        expire_after=min(float(expire_after), _LONGEST_ASSIGNMENT_SECONDS),
        paused=False,
        followed=None,
        sampled_experiment=None,
        shows_reference=bool(show_reference),
        is_vote=is_vote,
    )
    if is_vote:
        return _create_vote(store, record, source, sample=sample, seed=seed, exist_ok=exist_ok)
    if isinstance(source, str) and source == _ALL_TRACES:
        if sample is not None:
            raise InvalidInputError(
                "A task that follows the traces takes them all.",
                Remedy("sample_traces", "To sample, pass ws.traces()."),
            )
        incoming, record = instances.Incoming(), record._replace(followed=0)
    else:
        incoming = instances.read(source, options, sample=sample, seed=seed)
    with store.write_if_allowed() as db:
        if exist_ok and (existing := _named(db, record.name)):
            return Task(store, existing)
        store.check_writable()
        record = tasks.create(db, record._replace(sampled_experiment=incoming.sampled_experiment))
        instances.add(db, record, incoming)
        incoming.images.save(store.folder, incoming.rows)
        following.follow(db, record)
    return Task(store, record)


def _create_vote(
    store: Store, record: TaskRecord, given: Any, *, sample: int | None, seed: int, exist_ok: bool
) -> Task:
    runs = voting.runs_of(store, given)
    poll = voting.read(record.name, runs, sample=sample, seed=seed)
    with store.write_if_allowed() as db:
        if exist_ok and (existing := _named(db, record.name)):
            voting.warn_if_of_others(db, existing, runs)
            return Task(store, existing)
        store.check_writable()
        record = tasks.create(db, record)
        voting.add(db, record, poll)
        poll.images.save(store.folder, poll.rows)
    warn(*poll.warnings)
    return Task(store, record)


def _named(db: Db, name: str) -> TaskRecord | None:
    return next((task for task in tasks.listed(db) if task.name == name), None)


def open_task(store: Store, name: str) -> Task:
    with store.read() as db:
        return Task(store, tasks.find(db, name))


def overview(store: Store, *, with_votes: bool = True) -> pd.DataFrame:
    rows = []
    with following.current(store, lambda _: True) as db:
        for task in (one for one in tasks.listed(db) if with_votes or not one.is_vote):
            saturated = tasks.instance_progress(db, task)["saturated"].to_pylist()
            rows.append(
                _OverviewRow(
                    name=task.name,
                    instances=len(saturated),
                    saturated=sum(saturated),
                    annotators_per_instance=task.quota,
                    paused=task.paused,
                    created_at=task.created_at,
                )
            )
    return frames.from_rows(rows, list(_OverviewRow._fields))


def pause_all(store: Store, paused: bool) -> None:
    with store.write() as db:
        tasks.pause_all(db, paused)


def all_paused(store: Store) -> bool:
    """With no task, whether the next one would start paused."""
    with store.read() as db:
        found = tasks.listed(db)
        return all(task.paused for task in found) if found else bool(db.counter("paused"))


def delete_task(store: Store, name: str) -> None:
    with store.write() as db:
        task = tasks.find(db, name)
        tasks.delete(db, task.key)
        if task.is_vote:
            ballots.delete(db, task.key, task.name)
        db.commit_so_far()
        image_files.remove_unused(db, store.folder)
