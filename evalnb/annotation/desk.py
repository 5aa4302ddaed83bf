"""What a screen needs to know of one person's work on a task."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from evalnb.annotation import vote_checking
from evalnb.annotation.annotators import spelling_in
from evalnb.annotation.judging import JudgeCheck
from evalnb.annotation.lookups import stored_position
from evalnb.annotation.settling import Disagreement, Votes
from evalnb.annotation.task import Task
from evalnb.records import Example
from evalnb.records.schemas import Schema
from evalnb.records.values import decode
from evalnb.store import Db, labels, tasks

# The account, since a workspace may be shared and each of its people has a name of their own.
_LOGIN_VARIABLES = ("JUPYTERHUB_USER", "USER", "USERNAME")


class Desk:
    def __init__(self, task: Task) -> None:
        self._store, self._record = task._store, task._record
        self._login = next(filter(None, map(os.environ.get, _LOGIN_VARIABLES)), "")

    @property
    def questions(self) -> list[Schema]:
        return list(self._record.schemas.values())

    @property
    def is_vote(self) -> bool:
        return self._record.is_vote

    def judge_checks(self) -> dict[str, JudgeCheck]:
        """Of a vote, by the name of each judge's preference. The win rates are the later experiment's."""
        return vote_checking.check_all(self._store, self._record)

    def remembered_name(self) -> str:
        with self._store.read() as db:
            return labels.name_of(db, self._login) or ""

    def sign_in(self, name: str, *, remember: bool = True) -> str:
        """Return the name as the task spells it. With `remember`, it is kept for this account."""
        with self._store.write() as db:
            name = spelling_in(db, self._record.key, name)
            if remember:
                labels.set_name(db, self._login, name)
        return name

    def instances(self, ids: Iterable[str]) -> list[Example]:
        with self._store.read() as db:
            return [tasks.instances(db, self._record.key, self._position(db, one))[0].example() for one in ids]

    def disagreements(self) -> list[Disagreement]:
        with self._store.read() as db:
            votes = Votes.load(db, self._record.key)
        return votes.disagreements(self.questions)

    def labels_by(self, annotator: str, instance_id: str) -> dict[str, Any]:
        with self._store.read() as db:
            rows = labels.select(db, self._record.key, position=self._position(db, instance_id)).to_pylist()
        return {row["schema"]: decode(row["label"]) for row in rows if row["annotator"] == annotator}

    def before(self, annotator: str, instance_id: str | None) -> str | None:
        """What the annotator labelled or skipped before this instance; for one they have not, their latest."""
        with self._store.read() as db:
            position = tasks.position_of(db, self._record.key, instance_id or "")
            answered = labels.answered_by(db, self._record.key, annotator)
            earlier = answered[answered.index(position) + 1 :] if position in answered else answered
            return tasks.id_at(db, self._record.key, earlier[0]) if earlier else None

    def _position(self, db: Db, instance_id: str) -> int:
        return stored_position(db, tasks.get(db, self._record.key), instance_id)
