"""Which examples two experiments can be compared on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalnb.datasets.selection import Selection
from evalnb.errors import InvalidInputError
from evalnb.records import Row
from evalnb.records.columns import ASSERTIONS, Target
from evalnb.records.values import canonical, decode
from evalnb.results.grids import Indexes
from evalnb.store import Db, revisions
from evalnb.store.catalog import DatasetRecord


@dataclass(frozen=True)
class Pairs:
    """Examples that both sides hold, as indexes into each. A flag marks those that are no longer the same test."""

    left: Indexes
    right: Indexes
    other_inputs: NDArray[np.bool_]
    other_reference: NDArray[np.bool_]
    other_metadata: NDArray[np.bool_]  # still comparable, unless the evaluator reads it

    @property
    def comparable(self) -> NDArray[np.bool_]:
        return ~(self.other_inputs | self.other_reference)


def _differ(first: bytes | None, second: bytes | None) -> bool:
    return first != second and canonical(decode(first or b"null")) != canonical(decode(second or b"null"))


def _expect_differently(old: Row, new: Row) -> bool:
    if _differ(old.reference, new.reference):
        return True
    may_assert = ASSERTIONS.encode() in old.metadata + new.metadata
    return may_assert and len({canonical(decode(row.metadata).get(ASSERTIONS)) for row in (old, new)}) > 1


def no_longer_alike(db: Db, dataset: DatasetRecord, first: int, second: int) -> set[str]:
    """The ids of the examples that are not the same test in two versions."""
    before, after = revisions.differing(db, dataset, first, second)
    now = {row.id: row for row in after}
    edited = ((old, now[old.id]) for old in before if old.id in now)
    return {str(old.id) for old, new in edited if _differ(old.inputs, new.inputs) or _expect_differently(old, new)}


def pair(first: Selection, second: Selection) -> Pairs:
    """Match by example id, never by row number."""
    if (first.store.folder, first.dataset.key) != (second.store.folder, second.dataset.key):
        where = "different workspaces" if first.store.folder != second.store.folder else "different datasets"
        raise InvalidInputError(
            f"These are from {where}, {first.dataset.name!r} and {second.dataset.name!r}, so they share no examples. "
            "Run both candidates on one dataset."
        )
    if first.number == second.number:
        _, left, right = np.intersect1d(first.positions, second.positions, assume_unique=True, return_indices=True)
        return Pairs(left, right, *np.zeros((3, len(left)), dtype=bool))
    (first_ids,), (second_ids,) = first.texts([Target("id")]), second.texts([Target("id")])
    found = pd.Index(second_ids).get_indexer(pd.Index(first_ids))
    left = np.flatnonzero(found >= 0)
    with first.store.read() as db:
        before, after = revisions.differing(db, first.dataset, first.number, second.number)
    now = {row.id: row for row in after}
    edited = [(row, now[row.id]) for row in before if row.id in now]
    shared = first_ids.iloc[left]
    other_inputs = shared.isin([old.id for old, new in edited if _differ(old.inputs, new.inputs)]).to_numpy()
    other_reference = shared.isin([old.id for old, new in edited if _expect_differently(old, new)]).to_numpy()
    other_metadata = shared.isin([old.id for old, new in edited if _differ(old.metadata, new.metadata)]).to_numpy()
    return Pairs(left, found[left], other_inputs, other_reference & ~other_inputs, other_metadata)
