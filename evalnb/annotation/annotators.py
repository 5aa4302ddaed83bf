"""One person has one name in a task, however it is typed."""

from __future__ import annotations

from evalnb.records import names
from evalnb.records.people import People
from evalnb.store import Db, labels


class Annotators(People):
    def spelling(self, name: str) -> str:
        return super().spelling(names.check_label("annotator", name))


def spelling_in(db: Db, task: int, name: str) -> str:
    if labels.has_annotator(db, task, checked := names.check_label("annotator", name)):
        return checked
    return Annotators(labels.annotators(db, task)).spelling(name)
