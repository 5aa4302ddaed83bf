"""Whose output is on which side of each instance of a blind task. With its ballot, a label is a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from evalnb.records.values import now
from evalnb.store import preferences
from evalnb.store.connection import Db


class Ballot(NamedTuple):
    position: int  # of the instance
    example_id: str
    repetition: int
    first_run: int
    second_run: int
    first_digest: str
    second_digest: str


def add(db: Db, task: int, ballots: Sequence[Ballot]) -> None:
    columns = [list(column) for column in zip(*ballots, strict=True)]
    db.insert("ballots", pa.table(columns, names=list(Ballot._fields)), task=task)


def experiments_of(db: Db, task: int) -> list[int]:
    """The earlier first. There are none once either has been deleted."""
    found = db.rows("SELECT first_run, second_run FROM store.ballots WHERE task = ? LIMIT 1", task)
    return sorted(found[0]) if found else []


def experiments_under(db: Db, name: str) -> list[int]:
    """As `experiments_of`, for the task of this name if there is one."""
    task = db.value("SELECT key FROM store.tasks WHERE name = ?", name)
    return [] if task is None else experiments_of(db, task)


def delete(db: Db, task: int, name: str) -> None:
    """The mark lets a dump tell these votes from a colleague's new ones."""
    db.run("DELETE FROM store.ballots WHERE task = ?", task)
    db.add("deleted", name=preferences.votes_mark(name), created_at=now())
