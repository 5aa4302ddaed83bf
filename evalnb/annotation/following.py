"""Traces as rows, and how a task takes them in as they arrive."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from evalnb.annotation.lookups import require_ids
from evalnb.datasets.curating import SourceRows
from evalnb.errors import InvalidInputError, check_choice, listing, warn
from evalnb.formats.mapping import read_source
from evalnb.formats.sources import ReadOptions
from evalnb.markup import count
from evalnb.records import Row
from evalnb.records.traces import SOURCES, example_row
from evalnb.store import Db, Store, tasks, traces
from evalnb.store.database import CANNOT_WRITE
from evalnb.store.tasks import TaskRecord


class TraceRows(NamedTuple):
    rows: SourceRows
    warnings: list[str]


def trace_rows(db: Db, *, source: str | None = None, ids: list[str] | None = None, changed_after: int = 0) -> TraceRows:
    check_choice("source", source or SOURCES[0], SOURCES)
    found = traces.select(db, source=source, ids=ids, changed_after=changed_after)
    require_ids(ids, {trace.trace_id for trace in found}, f"{source} trace" if source else "trace")
    rows = [row for trace in found if (row := example_row(trace))]
    left_out = len(found) - len(rows)
    warnings = [f"Left out {count(left_out, 'trace')} that recorded no input."] if left_out else []
    return TraceRows(rows=rows, warnings=warnings)


@contextmanager
def current(store: Store, is_wanted: Callable[[TaskRecord], bool]) -> Iterator[Db]:
    """A connection for reading, in which the wanted tasks have taken in their traces. It writes only if one has not."""

    def behind(db: Db) -> list[TaskRecord]:
        following = [task for task in tasks.listed(db) if task.followed is not None and is_wanted(task)]
        return [task for task in following if task.followed != db.counter("trace")]

    def catch_up(transaction: AbstractContextManager[Db]) -> None:
        with transaction as db:
            for task in behind(db):
                follow(db, task)

    with store.locked():
        with store.connected() as db:
            if not behind(db):
                yield db
                return
        # Where the file cannot take the new instances, a copy in memory does.
        try:
            catch_up(store.shadow_transaction() if store.read_only or store.is_shadowed() else store.transaction())
        except CANNOT_WRITE:
            catch_up(store.shadow_transaction())
        with store.connected() as db:
            yield db


def follow(db: Db, task: TaskRecord) -> None:
    """Take in the traces that have arrived or grown, if the task follows them."""
    if task.followed is not None and task.followed < (latest := db.counter("trace")):
        add_traces(db, task, trace_rows(db, changed_after=task.followed).rows)
        tasks.update(db, task.key, "followed", latest)


def add_traces(db: Db, task: TaskRecord, rows: SourceRows) -> int:
    """An instance that nobody has seen yet follows its trace. Returns how many are new."""
    positions = tasks.positions(db, task.key)
    count_before = len(positions)
    seen = tasks.touched(db, task.key)
    other_ids = positions.keys() - tasks.ingested(db, task.key)
    if taken := [row["id"] for row in rows if row["id"] in other_ids]:
        warn(f"Left out the traces {listing(taken)}: the task has other instances with their ids.")
    unseen = []
    for row in rows:
        if row["id"] in other_ids or (instance := _as_instance(row)) is None:
            continue
        instance.position = positions.setdefault(str(instance.id), len(positions) + 1)
        if instance.position not in seen:
            unseen.append(instance)
    tasks.put_instances(db, task.key, unseen, ingested=True)
    return len(positions) - count_before


def _as_instance(row: dict[str, Any]) -> Row | None:
    """None for a trace that no example could hold, so that it cannot block those after it."""
    try:
        return next(iter(read_source([row], ReadOptions(stores_images=False)).rows), None)
    except InvalidInputError:
        return None
