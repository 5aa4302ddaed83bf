"""Annotation tasks: their instances, assignments and progress."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import pyarrow as pa

from evalnb.errors import ConflictError, NotFoundError, Remedy, not_found
from evalnb.records import Row
from evalnb.records.schemas import Schema, parse_schemas
from evalnb.records.values import decode, encode, now
from evalnb.store import revisions
from evalnb.store.connection import Db, utc


class TaskRecord(NamedTuple):
    key: int
    name: str
    created_at: datetime
    schemas: dict[str, Schema]
    quota: int
    expire_after: float
    paused: bool
    followed: int | None  # the last change to the traces that it has taken in; None if it follows none
    sampled_experiment: str | None  # the uid of the experiment whose outputs it holds in random order
    shows_reference: bool
    from_format_1: bool = False  # then its labels may have been imported with no record of what was written
    is_vote: bool = False  # a blind choice between two experiments' outputs


def listed(db: Db) -> list[TaskRecord]:
    rows = db.rows(f"SELECT {', '.join(TaskRecord._fields)} FROM store.tasks ORDER BY key")
    return [_record(dict(zip(TaskRecord._fields, row, strict=True))) for row in rows]


def _record(cells: dict[str, Any]) -> TaskRecord:
    cells.update(created_at=utc(cells["created_at"]), schemas=parse_schemas(decode(cells["schemas"])))
    return TaskRecord(**cells)


def find(db: Db, name: str) -> TaskRecord:
    tasks = {task.name: task for task in listed(db)}
    if name not in tasks:
        raise not_found("task", name, tasks)
    return tasks[name]


def get(db: Db, key: int) -> TaskRecord:
    if found := next((task for task in listed(db) if task.key == key), None):
        return found
    raise NotFoundError("This task has been deleted.", Remedy("list_tasks", "See ws.tasks() for what is left."))


def create(db: Db, task: TaskRecord) -> TaskRecord:
    if any(other.name == task.name for other in listed(db)):
        raise ConflictError(
            f"A task named {task.name!r} exists.",
            Remedy("open_task", "Choose another name, or open it with ws.task() or exist_ok=True."),
        )
    task = task._replace(key=db.next_key("task"), paused=bool(db.counter("paused")))
    db.add(
        "tasks",
        **task._asdict() | {"schemas": encode({name: one.to_dict() for name, one in task.schemas.items()}).decode()},
    )
    return task


def update(db: Db, key: int, column: str, value: Any) -> None:
    db.run(f"UPDATE store.tasks SET {column} = ? WHERE key = ?", value, key)


def pause_all(db: Db, paused: bool) -> None:
    db.set_counter("paused", int(paused))
    db.run("UPDATE store.tasks SET paused = ?", paused)


def delete(db: Db, key: int) -> None:
    for table in ("instances", "assignments", "labels", "settlements"):
        db.run(f"DELETE FROM store.{table} WHERE task = ?", key)
    db.run("DELETE FROM store.counters WHERE starts_with(name, ?)", bookmark_name(key, ""))
    db.run("DELETE FROM store.tasks WHERE key = ?", key)


def bookmark_name(key: int, annotator: str) -> str:
    """Of the counter that holds a position before which the task has nothing left for the annotator."""
    return f"bookmark {key} {annotator}"


def positions(db: Db, key: int) -> dict[str, int]:
    return dict(db.rows("SELECT id, position FROM store.instances WHERE task = ? ORDER BY position", key))


def position_of(db: Db, key: int, instance_id: str) -> int | None:
    return db.value("SELECT position FROM store.instances WHERE task = ? AND id = ?", key, instance_id)


def id_at(db: Db, key: int, position: int) -> str:
    return db.value("SELECT id FROM store.instances WHERE task = ? AND position = ?", key, position)


def instances(db: Db, key: int, position: int | None = None) -> list[Row]:
    sql = f"SELECT {revisions.ROW} FROM store.instances WHERE task = ?"
    if position is None:
        return revisions.rows_of(db.arrow(f"{sql} ORDER BY position", key))
    return revisions.rows_of(db.arrow(f"{sql} AND position = ?", key, position))


def put_instances(db: Db, key: int, rows: Sequence[Row], *, ingested: bool) -> None:
    """Add rows, or replace those at the same positions."""
    with db.using("incoming", table := revisions.table_of(rows)):
        db.run("DELETE FROM store.instances WHERE task = ? AND position IN (SELECT position FROM incoming)", key)
    db.insert("instances", table, task=key, ingested=ingested)


def ingested(db: Db, key: int) -> set[str]:
    """The ids of the instances that are traces."""
    return set(db.column("SELECT id FROM store.instances WHERE task = ? AND ingested", key))


def touched(db: Db, key: int) -> set[int]:
    """The positions of instances that someone has labelled, or been given and not skipped."""
    return set(
        db.column(
            "SELECT position FROM store.labels WHERE task = $1 UNION SELECT position FROM store.assignments "
            "WHERE task = $1 AND NOT skipped",
            key,
        )
    )


def set_assignment(db: Db, key: int, position: int, annotator: str, lasts: timedelta | None) -> None:
    """Without a duration, the annotator has skipped the instance."""
    db.run("DELETE FROM store.assignments WHERE task = ? AND position = ? AND annotator = ?", key, position, annotator)
    db.add(
        "assignments",
        task=key,
        position=position,
        annotator=annotator,
        expires_at=now() + (lasts or timedelta()),
        skipped=not lasts,
    )


def instance_progress(db: Db, task: TaskRecord) -> pa.Table:
    return db.arrow(
        """SELECT id AS instance_id, CASE WHEN ingested THEN (metadata->>'source') END AS source, ingested,
            coalesce(n, 0) AS num_annotators, coalesce(n, 0) >= $2 AS saturated
        FROM store.instances LEFT JOIN (
            SELECT position, count(DISTINCT annotator) AS n FROM store.labels WHERE task = $1 GROUP BY position) USING
                (position)
        WHERE task = $1 ORDER BY position""",
        task.key,
        task.quota,
    )


def annotator_progress(db: Db, task: TaskRecord) -> pa.Table:
    return db.arrow(
        """SELECT annotator, count(*) FILTER (done) AS labelled, count(*) FILTER (NOT done) AS assigned FROM (
            SELECT annotator, position, bool_or(done) AS done FROM (
                SELECT annotator, position, true AS done FROM store.labels WHERE task = $1 UNION ALL
                SELECT annotator, position, false FROM store.assignments WHERE task = $1 AND expires_at > $2) GROUP BY
                    ALL)
        GROUP BY annotator ORDER BY annotator""",
        task.key,
        now(),
    )
