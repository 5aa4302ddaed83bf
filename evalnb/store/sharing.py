"""What a dump and a load need to know of a workspace, and what only a load changes in it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

from evalnb.store.catalog import DatasetRecord
from evalnb.store.database import Db, utc
from evalnb.store.journal import Result, Scored
from evalnb.store.preferences import Verdict


def fingerprints(db: Db, only: int | None = None) -> dict[int, str]:
    """By experiment, a text that changes whenever its results, scores or verdicts do. It holds only in this file."""
    sources = [
        ("experiment", "store.results", Result.__struct_fields__),
        ("experiment", "store.scores", Scored.__struct_fields__),
        ("first_run", "store.verdicts", Verdict.__struct_fields__),
    ]
    found = defaultdict[int, str](str)
    for key, table, columns in sources:
        where = "" if only is None else f"WHERE {key} = {only:d}"
        # The outer hash mixes the columns, so that values which trade places do not cancel out in the sum.
        sql = f"SELECT {key}, count(*), sum(hash(hash({', '.join(columns)}))) FROM {table} {where} GROUP BY ALL"
        for experiment, rows, total in db.rows(sql):
            found[experiment] += f"{table} {rows} {total} "
    return found


def resume_mark(experiment: int) -> str:
    """How `store.deleted` lists each resume of an experiment, which is when its failures are dropped."""
    return f"resume/{experiment}"


def resumes(db: Db) -> dict[int, set[datetime]]:
    """When each experiment was resumed, here or in a workspace that it was loaded from."""
    found = defaultdict(set)
    for name, moment in db.rows("SELECT name, created_at FROM store.deleted WHERE name SIMILAR TO 'resume/[0-9]+'"):
        found[int(name.removeprefix("resume/"))].add(utc(moment))
    return found


def add_resumes(db: Db, experiment: int, moments: Iterable[datetime]) -> None:
    for moment in moments:
        db.add("deleted", name=resume_mark(experiment), created_at=moment)


def left_by_dataset_tags(db: Db, dataset: DatasetRecord) -> dict[str, Counter[int]]:
    """How often each tag was taken off each version. It reads what `catalog.tag_mark` names."""
    marks = db.column("SELECT name FROM store.deleted WHERE created_at = ?", dataset.created_at)
    return _left(marks, rf"{re.escape(dataset.name)} v(\d+) (.+)")


def left_by_prompt_tags(db: Db, name: str) -> dict[str, Counter[int]]:
    """The same for `library.tag_mark`."""
    marks = db.column("SELECT name FROM store.deleted WHERE starts_with(name, ?)", f"prompt/{name}/")
    return _left(marks, rf"prompt/{re.escape(name)}/v(\d+)/(.+)")


def _left(marks: list[str], pattern: str) -> dict[str, Counter[int]]:
    found = defaultdict[str, Counter[int]](Counter)
    for match in filter(None, (re.fullmatch(pattern, mark) for mark in marks)):
        found[match[2]][int(match[1])] += 1
    return dict(found)


def add_mark(db: Db, name: str, created_at: datetime) -> None:
    db.add("deleted", name=name, created_at=created_at)


def set_description(db: Db, dataset: DatasetRecord, description: str) -> None:
    db.run("UPDATE store.datasets SET description = ? WHERE key = ?", description, dataset.key)


def set_version_note(db: Db, dataset: DatasetRecord, number: int, note: str) -> None:
    db.run("UPDATE store.versions SET note = ? WHERE dataset = ? AND number = ?", note, dataset.key, number)


def set_prompt_note(db: Db, name: str, number: int, note: str) -> None:
    db.run("UPDATE store.prompts SET note = ? WHERE name = ? AND number = ?", note, name, number)
