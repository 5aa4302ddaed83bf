"""Making a dataset and its first version in one step."""

from __future__ import annotations

from evalnb.datasets.appending import plan_append
from evalnb.datasets.curating import Curator
from evalnb.datasets.dataset import Dataset
from evalnb.datasets.importing import check_matching, import_note
from evalnb.datasets.large import importing, planned_ahead
from evalnb.datasets.plan import Plan
from evalnb.datasets.replacing import plan_replace
from evalnb.errors import ConflictError, warn
from evalnb.formats.mapping import Reading, read_source
from evalnb.formats.sources import ReadOptions, Source
from evalnb.markup import count
from evalnb.records import Change, names
from evalnb.store import Db, Store, catalog
from evalnb.store.catalog import DatasetRecord


def create(
    store: Store,
    name: str,
    source: Source | None,
    options: ReadOptions,
    *,
    curator: Curator,
    description: str,
    exist_ok: bool,
    note: str | None,
    match_on: str,
    on_conflict: str,
    dry_run: bool,
) -> Dataset | Change:
    names.check_name("dataset", name)
    names.check_text("description", description)
    names.check_text("note", note or "")
    check_matching(match_on, on_conflict)
    reading = None if source is None else read_source(source, options, spools=True)
    if note is None:
        note = import_note("Import", reading) if reading else ""

    def first_version(db: Db, dataset: DatasetRecord) -> Plan:
        plan = plan_append(db, dataset, reading, match_on, on_conflict) if reading else Plan()
        if reading and plan.skipped:
            verb = "would skip" if dry_run else "skipped"
            plan.warnings.append(f"{reading.table.name}: {verb} {count(plan.skipped, 'duplicate')}.")
        return plan

    def left_unchanged(db: Db, dataset: DatasetRecord) -> Plan:
        plan = Plan()
        if reading and not _equals_first_version(db, dataset, reading, match_on, on_conflict):
            plan.warnings.append(
                f"The dataset {name!r} exists and was left unchanged, although this source differs from its v1. "
                "Use append to add the new rows, or replace to make the source its next version."
            )
        return plan

    found = None
    if reading and reading.spool:
        with store.read() as db:
            if not (exist_ok and (found := catalog.find(db, name))):
                catalog.check_free(db, name)
    expected, planner = (found, left_unchanged) if found else (catalog.planned(name), first_version)
    with (
        planned_ahead(store, expected, reading, planner, dry_run=dry_run) as ahead,
        store.write_if_allowed(importing(reading)) as db,
    ):
        if exist_ok and (dataset := catalog.find(db, name)):
            plan = ahead(db, dataset, left_unchanged)
        else:
            store.check_writable()
            dataset = catalog.create(db, name, description)
            plan = ahead(db, dataset, first_version)
        if reading and not dry_run:
            reading.images.save(store.folder, plan.added)
        change = plan.apply(db, dataset, note, dry_run=dry_run)
        if dry_run:
            if not store.read_only:
                db.start_over()
            return change
    warn(*change.warnings)
    return Dataset(store, dataset, curator)


def _equals_first_version(db: Db, dataset: DatasetRecord, reading: Reading, match_on: str, on_conflict: str) -> bool:
    first = min(catalog.latest_number(db, dataset), 1)
    try:
        return not plan_replace(db, dataset, first, reading, match_on, on_conflict).changes
    except ConflictError:
        return False
