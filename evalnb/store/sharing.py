"""What a dump and a load need to know of a workspace, and what only a load changes in it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

from evalnb.records.values import now
from evalnb.store import catalog, library
from evalnb.store.catalog import DatasetRecord
from evalnb.store.connection import Db, utc

_USAGE = "t.error t.input_tokens t.output_tokens t.cost"
# No key and no position is among the columns, since a load gives out new ones.
_CONTENTS = [
    (
        "t.experiment",
        f"t.example_id t.repetition t.output t.duration t.steps t.reused t.finish_reason t.calls {_USAGE}",
        "store.results t",
    ),
    (
        "t.experiment",
        f"r.example_id t.repetition t.evaluator t.metric t.value t.comment t.label t.expected_label t.calls {_USAGE}",
        "store.scores t JOIN store.results r USING (experiment, position, repetition)",
    ),
    (
        "t.first_run",
        "t.name t.example_id t.repetition e.uid j.judge t.first_digest t.second_digest t.rater t.winner "
        f"t.reason epoch_us(t.created_at) t.cached {_USAGE}",
        "store.verdicts t JOIN store.experiments e ON e.key = t.second_run "
        "LEFT JOIN store.judgings j ON j.key = t.judging",
    ),
]


def fingerprints(db: Db, only: int | None = None) -> defaultdict[int, str]:
    """By experiment, a text that changes whenever its results, scores or verdicts do. Every copy has the same."""
    found = defaultdict[int, str](str)
    for key, columns, rows in _CONTENTS:
        where = "" if only is None else f"WHERE {key} = {only:d}"
        # DuckDB's own `hash` is quicker, but may change with its version.
        digest = f"md5_number_lower(concat({', chr(31), '.join(columns.split())}))"
        for experiment, total in db.rows(f"SELECT {key}, sum({digest}) FROM {rows} {where} GROUP BY ALL"):
            found[experiment] += f"{total} "
    return found


def given_verdicts(db: Db) -> int:
    return db.value("SELECT count(*) FROM store.verdicts WHERE winner IS NOT NULL OR error IS NOT NULL")


def resumes(db: Db) -> defaultdict[int, set[datetime]]:
    """When each experiment was resumed, here or in a workspace that it was loaded from. Deleted ones are listed too."""
    found = defaultdict[int, set[datetime]](set)
    for name, moment in db.rows("SELECT name, created_at FROM store.deleted WHERE name SIMILAR TO 'resume/[0-9]+'"):
        found[int(name.removeprefix("resume/"))].add(utc(moment))
    return found


def add_resumes(db: Db, experiment: int, moments: Iterable[datetime]) -> None:
    for moment in moments:
        db.add("deleted", name=f"resume/{experiment}", created_at=moment)


def versions_when_deleted(db: Db, name: str, created_at: datetime) -> int | None:
    """It reads what `catalog.delete` lists, which the first release did not."""
    marks = db.column("SELECT name FROM store.deleted WHERE created_at = ?", created_at)
    matches = (re.fullmatch(rf"versions/{re.escape(name)}/(\d+)", mark) for mark in marks)
    return max((int(match[1]) for match in matches if match), default=None)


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


def put_dataset_tag(db: Db, dataset: DatasetRecord, tag: str, number: int | None, left: Counter[int]) -> None:
    """Put a tag on a version or on none, and add to the versions that it has `left`."""
    db.run("DELETE FROM store.tags WHERE dataset = ? AND tag = ?", dataset.key, tag)
    if number:
        db.add("tags", dataset=dataset.key, tag=tag, number=number)
    for earlier, times in left.items():
        _add_marks(db, *catalog.tag_mark(dataset, tag, earlier), times)


def put_prompt_tag(db: Db, name: str, tag: str, number: int | None, left: Counter[int]) -> None:
    db.run("DELETE FROM store.prompt_tags WHERE name = ? AND tag = ?", name, tag)
    if number:
        db.add("prompt_tags", name=name, tag=tag, number=number)
    for earlier, times in left.items():
        _add_marks(db, library.tag_mark(name, tag, earlier), now(), times)


def _add_marks(db: Db, name: str, created_at: datetime, times: int) -> None:
    db.run("INSERT INTO store.deleted SELECT ?, ? FROM range(?)", name, created_at, times)


def set_description(db: Db, dataset: DatasetRecord, description: str) -> None:
    db.run("UPDATE store.datasets SET description = ? WHERE key = ?", description, dataset.key)


def set_version_note(db: Db, dataset: DatasetRecord, number: int, note: str) -> None:
    db.run("UPDATE store.versions SET note = ? WHERE dataset = ? AND number = ?", note, dataset.key, number)


def set_prompt_note(db: Db, name: str, number: int, note: str) -> None:
    db.run("UPDATE store.prompts SET note = ? WHERE name = ? AND number = ?", note, name, number)
