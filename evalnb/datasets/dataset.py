"""The handle on one dataset."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import pandas as pd

from evalnb import markup
from evalnb.datasets import editing
from evalnb.datasets.diffing import diff_frame
from evalnb.datasets.ids import Ids, id_list
from evalnb.datasets.importing import ImportMethods
from evalnb.datasets.plan import Plan
from evalnb.datasets.replacing import plan_restore
from evalnb.datasets.selection import Selection, load_whole_version, whole_version
from evalnb.datasets.snapshot import Snapshot, Where, narrowed
from evalnb.display import frames
from evalnb.errors import InvalidInputError, NotFoundError, Remedy, WorkspaceBusyError, not_found
from evalnb.formats.imaging import IncomingImages
from evalnb.formats.sources import ReadOptions, Source
from evalnb.records import Change, Example, Version, names
from evalnb.store import Db, catalog, revisions

AsOf = str | Version


class Dataset(ImportMethods):
    """A named series of immutable versions. Every change makes one, unless it would change nothing."""

    @property
    def name(self) -> str:
        return self._record.name

    @property
    def description(self) -> str:
        return self._record.description

    @property
    def created_at(self) -> datetime:
        return self._record.created_at

    def read(
        self,
        as_of: AsOf = "latest",
        *,
        splits: str | Iterable[str] | None = None,
        where: Where | None = None,
        search: str | None = None,
    ) -> Snapshot:
        """A version by tag, id or label.

        `where` maps columns to a value or a list of values, or is a function of an example.
        `search` keeps the rows that hold the text in any value, in any letter case.
        """
        whole = whole_version(self._store, self._record, as_of)
        return Snapshot(narrowed(whole, splits, where, search))

    def versions(self) -> pd.DataFrame:
        """Frame, oldest first: `version_id, created_at, example_count, tags, note`."""
        with self._store.read() as db:
            catalog.require(db, self._record)
            versions = catalog.versions(db, self._record)
        rows = ((v.id, v.created_at, v.example_count, list(v.tags), v.note) for v in versions)
        return frames.from_rows(rows, ["version_id", "created_at", "example_count", "tags", "note"])

    def tag(self, tag: str, as_of: AsOf = "latest") -> Version:
        """Name a version. A tag that is set again moves."""
        names.check_tag(tag)
        with self._store.write() as db:
            if not (version := catalog.resolve(db, self._record, as_of)):
                raise NotFoundError(f"The dataset {self.name!r} has no version to tag.", "Append some rows first.")
            catalog.set_tag(db, self._record, tag, version.number)
            return catalog.versions(db, self._record, version.number)[0]

    def untag(self, tag: str) -> None:
        with self._store.write() as db:
            if names.check_text("tag", tag) not in (tags := catalog.tags(db, self._record)):
                raise not_found("tag", tag, tags, f"dataset {self.name!r}")
            catalog.set_tag(db, self._record, tag, None)

    def update(self, edits: Mapping[str, Mapping[str, Any]], *, note: str | None = None) -> Change:
        """Set columns of examples by id: `{id: {"expected_output": "x"}}`. None removes a field."""
        return self.edit(update=edits, note=note)

    def delete(self, ids: Ids, *, note: str | None = None) -> Change:
        """Delete examples, given by id, as Examples, as a snapshot, or as a frame with an `id` column."""
        if ids is None:
            raise InvalidInputError(
                "delete needs the ids of the examples.",
                Remedy("delete_dataset", "To delete a dataset, use ws.delete_dataset."),
            )
        return self.edit(delete=ids, note=note)

    def edit(
        self,
        *,
        add: Source | None = None,
        update: Mapping[str, Mapping[str, Any]] | None = None,
        delete: Ids = (),
        base: AsOf = "latest",
        force: bool = False,
        note: str | None = None,
        dry_run: bool = False,
    ) -> Change:
        """Add, update and delete in one version.

        `base` is the version that the edits were decided on. Changes made since are kept, and an edit to a cell that
        one of them also changed raises ConflictError. With `force` the edit wins, and brings back a row deleted since.
        """
        edits = editing.checked_edits({} if update is None else update)
        deletes = dict.fromkeys(id_list(delete, "id") or ())
        additions = None if add is None else self._read_source(add, ReadOptions())
        images = additions.images if additions else IncomingImages()
        edits = {example_id: images.within(cells) for example_id, cells in edits.items()}
        counts = {"add": len(additions.rows) if additions else 0, "update": len(edits), "delete": len(deletes)}
        if note is None:
            note = ", ".join(f"{verb} {markup.count(n, 'example')}" for verb, n in counts.items() if n).capitalize()

        def plan(db: Db) -> Plan:
            latest = self._load_version(db)
            return editing.plan_edit(
                db,
                latest,
                latest if base == "latest" else self._load_version(db, base),
                edits,
                deletes,
                additions,
                force,
            )

        return self._change(plan, note, dry_run, images)

    def restore(self, as_of: AsOf, *, note: str | None = None) -> Change:
        """Make an earlier version's rows the next version."""
        whole = whole_version(self._store, self._record, as_of)
        return self._change(
            lambda db: plan_restore(db, self._record, whole.number),
            f"Restore {whole.version}" if note is None else note,
        )

    def assign_splits(
        self, shares: Mapping[str, float], *, stratify: str | None = None, seed: int = 0, note: str | None = None
    ) -> Change:
        """Deal the rows at random into splits, keeping the shares within each value of the `stratify` column."""
        editing.check_shares(shares, seed)
        note = (
            "Assign splits: " + ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
            if note is None
            else note
        )
        return self._change(lambda db: editing.plan_splits(db, self._load_version(db), shares, stratify, seed), note)

    def diff(self, a: AsOf, b: AsOf = "latest") -> pd.DataFrame:
        """Frame of what it takes to get from `a` to `b`: `id, change, field, before, after`."""
        with self._store.read() as db:
            before, after = revisions.differing(
                db, self._record, self._load_version(db, a).number, self._load_version(db, b).number
            )
        return diff_frame(before, after)

    def _load_version(self, db: Db, as_of: AsOf = "latest") -> Selection:
        return load_whole_version(self._store, db, self._record, as_of)

    def __len__(self) -> int:
        return len(self.read())

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Example]:
        return iter(self.read())

    def __repr__(self) -> str:
        try:
            latest = self.read()
        except NotFoundError:
            return f"<Dataset {self.name!r}, deleted>"
        except WorkspaceBusyError:
            return f"<Dataset {self.name!r}>"
        return f"<Dataset {self.name!r} {latest.version or 'empty'}, {markup.count(len(latest), 'example')}>"

    def _repr_html_(self) -> str:
        latest = self.read()
        tags = (markup.badge(tag) + " " for tag in (latest.version.tags if latest.version else ()))
        title = markup.tag(
            "span", f"{self.name} {latest.version or ''} · {markup.count(len(latest), 'example')} ", *tags
        )
        rows = frames.html(latest[:5].to_frame(), total=len(latest)) if len(latest) else markup.muted("No rows yet.")
        return markup.card(title, markup.muted(self.description) if self.description else "", rows, kind="Dataset")


def selection_of(data: Dataset | Snapshot) -> Selection:
    """The rows that `data` stands for: a dataset's latest version, or a snapshot."""
    if not isinstance(data, Dataset | Snapshot):
        raise InvalidInputError(
            f"Expected a Dataset or a Snapshot, not a {type(data).__name__}.",
            Remedy("get_dataset", "Use ws.dataset(name) or ws.create_dataset()."),
        )
    return (data.read() if isinstance(data, Dataset) else data)._selection
