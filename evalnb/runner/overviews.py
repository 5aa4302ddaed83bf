"""Saving experiments' aggregates, so that a listing need not read their results."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from evalnb.errors import NotFoundError, StorageError
from evalnb.records.values import encode
from evalnb.results.overview import Overview, overview_of, saved_overview
from evalnb.results.scores import RunScores
from evalnb.store import Db, Store, experiments
from evalnb.store.experiments import RUNNING, ExperimentRecord


def save(db: Db, overview: Overview) -> None:
    columns = {"summary": encode(overview.metrics).decode(), "totals": encode(overview.totals).decode()}
    experiments.update(db, overview.record.key, **columns)


def _worked_out(store: Store, key: int) -> Overview:
    with experiments.current(store) as db:
        return overview_of(db, RunScores.load(store, db, experiments.get(db, key)))


def overviews(store: Store, records: Sequence[ExperimentRecord]) -> list[Overview]:
    """Those that are missing, as after a killed run or a load, are worked out and saved."""
    found = {record.key: saved_overview(record) for record in records}
    missing = [key for key, overview in found.items() if overview is None]
    fresh = {key: _worked_out(store, key) for key in missing}
    if ended := [overview for overview in fresh.values() if overview.record.status != RUNNING]:
        with suppress(StorageError), store.write() as db:  # they can be worked out again
            for overview in ended:
                with suppress(NotFoundError):
                    if experiments.get(db, overview.record.key) == overview.record:
                        save(db, overview)
    return [overview or fresh[key] for key, overview in found.items()]
