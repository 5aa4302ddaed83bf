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
) -> Iterator[Planner]:
    """Gives what to call under the lock in place of `planner`. That plans again if another version came between."""
    if reading is None or (spool := reading.spool) is None:
        yield planner
        return
    unlocked = staging.TurnPerQuery(store)
    number = catalog.latest_number(unlocked, dataset)
    plan = planner(unlocked, dataset)

    def checked(db: Db, dataset: DatasetRecord) -> Plan:
        if catalog.latest_number(db, dataset) == number:
            return plan
        reading.rows = spool.rows()
        return planner(db, dataset)

    with ExitStack() as kept:
        if plan.added and not dry_run:
            plan.staged = kept.enter_context(staging.staged(store, plan.added, importing(reading)))
        yield checked
