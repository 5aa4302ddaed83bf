"""Which instance of a task an annotator gets next."""

from __future__ import annotations

from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalnb.records.values import now
from evalnb.store import tasks
from evalnb.store.connection import Db
from evalnb.store.tasks import TaskRecord

BOOKMARK_STEP = 500  # moving a bookmark is one more table to write, so it is not done for less

Numbers = NDArray[np.int64]


def assign(db: Db, task: TaskRecord, annotator: str, resume: bool) -> int | None:
    """The first instance with room under its quota that the annotator has not had; with `resume`, one left open comes
    first.

    Labels and skips are never taken back, so what they close stays closed. A bookmark keeps the search past it.
    """
    bookmark = tasks.bookmark_name(task.key, annotator)
    start = db.counter(bookmark)
    scope = "task = $1 AND position >= $2"
    positions = np.sort(_numbers(db.arrow(f"SELECT position FROM store.instances WHERE {scope}", task.key, start)))
    if not len(positions):
        return None
    size = int(positions[-1]) + 1
    who = "position, hash(annotator) AS person, annotator = $3 AS own"
    labels = db.arrow(f"SELECT {who} FROM store.labels WHERE {scope}", task.key, start, annotator)
    given = db.arrow(
        f"SELECT {who}, skipped FROM store.assignments WHERE {scope} AND (annotator = $3 OR expires_at > $4)",
        task.key,
        start,
        annotator,
        now(),
    )
    own, held = given.filter(given["own"]), given.filter(pc.invert(given["own"])).select(labels.column_names)

    is_closed = _people_at(labels, size) >= task.quota
    is_closed[_numbers(labels.filter(labels["own"]))] = True
    is_closed[_numbers(own.filter(own["skipped"]))] = True
    remaining = positions[~is_closed[positions]]
    if (first := int(remaining[0]) if len(remaining) else size) >= start + BOOKMARK_STEP:
        db.set_counter(bookmark, first)

    busy = pa.concat_tables([labels.filter(pa.array(~is_closed[_numbers(labels)])), held])
    with_room = remaining[_people_at(busy, size)[remaining] < task.quota]
    was_given = np.isin(with_room, _numbers(own), kind="table")
    choices = with_room[was_given] if resume and was_given.any() else with_room[~was_given]
    if not len(choices):
        return None
    tasks.set_assignment(db, task.key, int(choices[0]), annotator, timedelta(seconds=task.expire_after))
    return int(choices[0])


def _numbers(rows: pa.Table) -> Numbers:
    return rows["position"].to_numpy()


def _people_at(rows: pa.Table, size: int) -> Numbers:
    """How many different people have a row at each position. Sorting numbers is far quicker than SQL's DISTINCT."""
    if not len(rows):
        return np.zeros(size, dtype=np.int64)
    people = rows["person"].combine_chunks().dictionary_encode()
    count = len(people.dictionary)
    pairs = np.sort(_numbers(rows) * count + people.indices.to_numpy())
    return np.bincount(pairs[np.append(True, pairs[1:] != pairs[:-1])] // count, minlength=size)
