"""A task's labels, the answers that settle its disagreements, and who gave them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal, NamedTuple

import pyarrow as pa

from evalnb.records.values import now
from evalnb.store.connection import Db

Table = Literal["labels", "settlements"]


class LabelRow(NamedTuple):
    position: int
    annotator: str
    schema: str
    label: str  # as JSON


def put(db: Db, task: int, rows: Collection[LabelRow], *, whole: bool) -> None:
    """With `whole`, the rows replace the annotator's labels of every schema."""
    _replace(db, "labels", task, rows, ["annotator"] if whole else ["annotator", "schema"])


def settle(db: Db, task: int, rows: Collection[LabelRow]) -> None:
    _replace(db, "settlements", task, rows, ["schema"])


def _replace(db: Db, table: Table, task: int, rows: Collection[LabelRow], same: list[str]) -> None:
    incoming = pa.table([list(column) for column in zip(*rows, strict=True)], names=list(LabelRow._fields))
    matches = " AND ".join(f"i.{column} = l.{column}" for column in ("position", *same))
    with db.using("incoming", incoming):
        db.run(f"DELETE FROM store.{table} l WHERE task = ? AND EXISTS (FROM incoming i WHERE {matches})", task)
    db.insert(table, incoming, task=task, created_at=now())


def select(db: Db, task: int, table: Table = "labels", position: int | None = None) -> pa.Table:
    """`instance_id, annotator, schema, label`, the last as JSON text."""
    scope = "" if position is None else f"AND position = {position:d}"
    return db.arrow(
        f"""SELECT i.id AS instance_id, l.annotator, l.schema, l.label::VARCHAR AS label
        FROM store.{table} l JOIN store.instances i USING (task, position)
        WHERE task = ? {scope} ORDER BY position, annotator, schema""",
        task,
    )


def annotators(db: Db, task: int) -> list[str]:
    """Everyone who has labelled or been given an instance."""
    return db.column(
        """SELECT annotator FROM store.labels WHERE task = $1
        UNION SELECT annotator FROM store.assignments WHERE task = $1 ORDER BY annotator""",
        task,
    )


def has_annotator(db: Db, task: int, name: str) -> bool:
    """Whether `annotators` has this very spelling."""
    return any(
        db.value(f"SELECT true FROM store.{table} WHERE task = ? AND annotator = ? LIMIT 1", task, name)
        for table in ("assignments", "labels")
    )


def answered_by(db: Db, task: int, annotator: str) -> list[int]:
    """The positions that someone has labelled or skipped, the most recent first."""
    return db.column(
        """SELECT position FROM (
            SELECT position, created_at AS time FROM store.labels WHERE task = $1 AND annotator = $2 UNION ALL
            SELECT position, expires_at FROM store.assignments WHERE task = $1 AND annotator = $2 AND skipped)
        GROUP BY position ORDER BY max(time) DESC, position DESC""",
        task,
        annotator,
    )


def name_of(db: Db, login: str) -> str | None:
    return db.value("SELECT name FROM store.annotators WHERE login = ?", login)


def set_name(db: Db, login: str, name: str) -> None:
    db.run("DELETE FROM store.annotators WHERE login = ?", login)
    db.add("annotators", login=login, name=name)
