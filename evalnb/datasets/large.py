"""Planning and storing a large import outside the transaction that makes its version."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from evalnb.datasets.plan import Plan
from evalnb.formats.mapping import Reading
from evalnb.markup import count
from evalnb.store import Db, Store, catalog, staging
from evalnb.store.catalog import DatasetRecord

Planner = Callable[[Db, DatasetRecord], Plan]


def importing(reading: Reading | None) -> str:
    """What others are told while they wait."""
    return f"importing {count(len(reading.rows), 'row')}" if reading else ""


@contextmanager
def planned_ahead(
    store: Store, dataset: DatasetRecord, reading: Reading | None, planner: Planner, *, dry_run: bool
) -> Iterator[Callable[[Db, DatasetRecord, Planner], Plan]]:
    """Gives a function to call under the lock for the plan, which is made again if another change came between."""
    if reading is None or (spool := reading.spool) is None:
        yield lambda db, dataset, planner: planner(db, dataset)
        return
    unlocked = staging.TurnPerQuery(store)
    number = catalog.latest_number(unlocked, dataset)
    plan = planner(unlocked, dataset)

    def checked(db: Db, found: DatasetRecord, now: Planner) -> Plan:
        if now is planner and dataset.key in (0, found.key) and catalog.latest_number(db, found) == number:
            return plan
        reading.rows = spool.rows()
        return now(db, found)

    with ExitStack() as kept:
        if plan.added and not dry_run:
            plan.staged = kept.enter_context(staging.staged(store, plan.added, importing(reading)))
        yield checked
