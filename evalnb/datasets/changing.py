"""The one way in which a dataset's handle makes a version."""

from __future__ import annotations

from collections.abc import Callable

from evalnb.datasets.curating import Curator
from evalnb.datasets.plan import Plan
from evalnb.datasets.selection import whole_version
from evalnb.errors import warn
from evalnb.formats.imaging import IncomingImages
from evalnb.formats.mapping import Reading, read_source
from evalnb.formats.sources import ReadOptions, Source
from evalnb.records import Change, names
from evalnb.store import Db, Store
from evalnb.store.catalog import DatasetRecord


class Changing:
    def __init__(self, store: Store, record: DatasetRecord, curator: Curator) -> None:
        self._store, self._record, self._curator = store, record, curator

    def _read_source(self, source: Source, options: ReadOptions, *, spools: bool = False) -> Reading:
        spelling = whole_version(self._store, self._record).columns
        return read_source(source, options, spelling, spools=spools)

    def _change(
        self,
        plan: Callable[[Db], Plan],
        note: str,
        dry_run: bool = False,
        images: IncomingImages | None = None,
        doing: str = "",
    ) -> Change:
        """Plan and write under one lock, so that no other writer comes between."""
        names.check_text("note", note)
        with self._store.read() if dry_run else self._store.write(doing) as db:
            planned = plan(db)
            if images and not dry_run:
                images.save(self._store.folder, planned.added)
            change = planned.apply(db, self._record, note, dry_run=dry_run)
        if not dry_run:
            warn(*change.warnings)
        return change
