"""The examples and outputs behind many runs' results, read once for all who ask."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evalnb.datasets.selection import Selection
from evalnb.display import frames
from evalnb.records.columns import METADATA, REFERENCE, Target, target
from evalnb.records.values import decode
from evalnb.results.grids import Indexes
from evalnb.results.scores import RunScores
from evalnb.store import results
from evalnb.store.journal import Result
from evalnb.store.revisions import Positions


class Fields:
    """`Selection.texts` for runs on one dataset, most of which have the same rows."""

    def __init__(self) -> None:
        self._read: dict[tuple[int, tuple[Target, ...]], tuple[Selection, list[pd.Series]]] = {}

    def texts(self, rows: Selection, fields: Sequence[Target]) -> list[pd.Series]:
        key = (rows.number, tuple(fields))
        if key not in self._read or not np.array_equal(self._read[key][0].positions, rows.positions):
            self._read[key] = rows, rows.texts(fields)
        return self._read[key][1]


class Picked(NamedTuple):
    """Some results of one run, in the order to show them."""

    run: RunScores
    positions: Positions
    repetitions: Indexes


def _merged(lists: Sequence[Picked], key: Callable[[RunScores], int]) -> dict[int, Selection]:
    """For each key, every row that a list with that key has."""
    groups: dict[int, list[Picked]] = {}
    for one in lists:
        if len(one.positions):
            groups.setdefault(key(one.run), []).append(one)
    return {
        number: group[0].run.selection.only(np.unique(np.concatenate([one.positions for one in group])))
        for number, group in groups.items()
    }


class Outputs:
    def __init__(self, lists: Sequence[Picked]) -> None:
        self._shown: dict[tuple[int, int, int], Any] = {}
        for key, rows in _merged(lists, lambda run: run.record.key).items():
            with rows.store.read() as db:
                table = results.table(db, Result, key, "position, repetition, output, error", rows.positions)
            for position, repetition, output, error in zip(*table.to_pydict().values(), strict=True):
                self._shown[key, position, repetition] = f"(failed: {error})" if error else decode(output or "null")

    def of(self, picked: Picked) -> list[Any]:
        """None for a result that was never made."""
        cells = zip(picked.positions.tolist(), picked.repetitions.tolist(), strict=True)
        return [self._shown.get((picked.run.record.key, *cell)) for cell in cells]


class Examples:
    """For runs on one dataset."""

    def __init__(self, lists: Sequence[Picked]) -> None:
        self._rows = _merged(lists, lambda run: run.selection.number)
        self._read: dict[tuple[int, frozenset[str]], dict[str, list[Any]]] = {}

    def columns(self, picked: Picked, taken: Collection[str]) -> dict[str, list[Any]]:
        """Ids, inputs and references. An input is renamed if its name is `taken`."""
        if not len(picked.positions):
            return {"id": []}
        rows = self._rows[picked.run.selection.number]
        if (key := (rows.number, frozenset(taken))) not in self._read:
            self._read[key] = _columns(rows, taken)
        places = np.searchsorted(rows.positions, picked.positions).tolist()
        found = {name: [cells[place] for place in places] for name, cells in self._read[key].items()}
        if all(cell is None for cell in found.get(f"{REFERENCE}.value", ())):  # only other lists' rows have one
            found.pop(f"{REFERENCE}.value", None)
        return found


def _columns(rows: Selection, taken: Collection[str]) -> dict[str, list[Any]]:
    frame = rows.frame(taken=taken)
    shown = [name for name in frame if target(name).part not in (METADATA, "split")]
    records = frames.to_rows(frame[shown])
    return {name: [record[name] for record in records] for name in shown}
