"""The handle on one dataset."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import pandas as pd

from evalnb import markup
from evalnb.datasets import editing
from evalnb.datasets.appending import plan_append
from evalnb.datasets.curating import CuratedRows, Curator, Labels
from evalnb.datasets.diffing import diff_frame
from evalnb.datasets.ids import Ids, id_list
from evalnb.datasets.large import Planner, importing, planned_ahead
from evalnb.datasets.plan import Plan
from evalnb.datasets.refreshing import plan_curated
from evalnb.datasets.replacing import plan_replace, plan_restore
from evalnb.datasets.selection import Selection, load_whole_version, whole_version
from evalnb.datasets.snapshot import Snapshot, Where, narrowed
from evalnb.display import frames
from evalnb.errors import InvalidInputError, NotFoundError, Remedy, WorkspaceBusyError, check_choice, not_found, warn
from evalnb.formats.imaging import IncomingImages
from evalnb.formats.mapping import Reading, read_source
from evalnb.formats.sources import ReadOptions, Source
from evalnb.records import Change, Example, Version, names
from evalnb.store import Db, Store, catalog, revisions
from evalnb.store.catalog import DatasetRecord

AsOf = str | Version


def check_matching(match_on: str, on_conflict: str) -> None:
    check_choice("match_on", match_on, ("inputs", "id"))
    check_choice("on_conflict", on_conflict, ("skip", "update", "replace", "error"))


def import_note(verb: str, reading: Reading) -> str:
    return f"{verb} {reading.table.name}" if reading.from_file else f"{verb} {markup.count(len(reading.rows), 'row')}"


class Dataset:
    """A named series of immutable versions. Every change makes one, unless it would change nothing."""

    def __init__(self, store: Store, record: DatasetRecord, curator: Curator) -> None:
        self._store, self._record, self._curator = store, record, curator

    @property
    def name(self) -> str:
        return self._record.name

    @property
    def description(self) -> str:
        return self._record.description

    @property
    def created_at(self) -> datetime:
        return self._record.created_at

    @property
    def mapping(self) -> dict[str, str | None]:
        """The `columns` that imports have been given so far, the latest for each name."""
        with self._store.read() as db:
            return catalog.mapping(db, self._record)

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

    def append(
        self,
        source: Source,
        *,
        columns: Mapping[str, str | None] | None = None,
        split: str | None = None,
        note: str | None = None,
        match_on: str = "inputs",
        on_conflict: str = "skip",
        dry_run: bool = False,
        parse_json: Iterable[str] | str = (),
        encoding: str | None = None,
        delimiter: str | None = None,
        sheet: str | None = None,
        header: bool = True,
        rows: str | None = None,
        images: Iterable[str] | str = (),
    ) -> Change:
        """Add the source's rows to those of the latest version, skipping duplicates.

        A duplicate whose reference, metadata or split differs is a conflict: `skip` it, `update` the columns that the
        source has, `replace` the whole example, or raise an `error`. `match_on="id"` keeps repeated inputs.
        `images` names columns of paths, which lie under the file's folder, or of URLs. With `header=False` the columns
        are `column_1` and so on. `rows="data.paragraphs.qas"` makes a row of each item at that path.
        """
        check_matching(match_on, on_conflict)
        options = ReadOptions(
            columns=columns,
            parse_json=parse_json,
            split=split,
            encoding=encoding,
            delimiter=delimiter,
            sheet=sheet,
            header=header,
            rows=rows,
            images=images,
            remembered=self.mapping,
        )
        reading = self._read_source(source, options, spools=True)

        def plan(db: Db, dataset: DatasetRecord) -> Plan:
            return plan_append(db, dataset, reading, match_on, on_conflict)

        return self._import(reading, plan, import_note("Import", reading) if note is None else note, dry_run)

    def replace(
        self,
        source: Source,
        *,
        columns: Mapping[str, str | None] | None = None,
        split: str | None = None,
        note: str | None = None,
        match_on: str = "inputs",
        on_conflict: str = "skip",
        dry_run: bool = False,
        parse_json: Iterable[str] | str = (),
        encoding: str | None = None,
        delimiter: str | None = None,
        sheet: str | None = None,
        header: bool = True,
        rows: str | None = None,
        images: Iterable[str] | str = (),
    ) -> Change:
        """Make the source's rows, and no others, the next version.

        Known rows keep their ids, and their splits if the source has none.
        """
        check_matching(match_on, on_conflict)
        options = ReadOptions(
            columns=columns,
            parse_json=parse_json,
            split=split,
            encoding=encoding,
            delimiter=delimiter,
            sheet=sheet,
            header=header,
            rows=rows,
            images=images,
            remembered=self.mapping,
        )
        reading = self._read_source(source, options, spools=True)

        def plan(db: Db, dataset: DatasetRecord) -> Plan:
            return plan_replace(db, dataset, catalog.latest_number(db, dataset), reading, match_on, on_conflict)

        return self._import(reading, plan, import_note("Replace with", reading) if note is None else note, dry_run)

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

    def import_traces(
        self,
        *,
        source: str | None = None,
        ids: Ids = None,
        annotations: str | None = None,
        task: Any = None,
        schemas: Iterable[str] | str | None = None,
        match_on: str = "inputs",
        force: bool = False,
        dry_run: bool = False,
        note: str | None = None,
    ) -> Change:
        """Add ingested traces: all, one `source`'s, or those in `ids`, which may be a part of `ws.traces()`.

        The output goes to `metadata["outputs"]`. With `annotations="majority"`, the labels of `task`, or else of any
        task, become the reference. `schemas` and `force` are as in `import_instances`.
        """
        curated = self._curator.from_traces(
            source=source,
            ids=id_list(ids, "trace_id"),
            task=getattr(task, "name", task),
            labels=Labels.of(annotations, schemas, task),
        )
        return self._import_curated(curated, match_on=match_on, force=force, dry_run=dry_run, note=note)

    def import_instances(
        self,
        task: Any,
        *,
        annotations: str | None = None,
        schemas: Iterable[str] | str | None = None,
        ids: Ids = None,
        match_on: str = "inputs",
        force: bool = False,
        dry_run: bool = False,
        note: str | None = None,
    ) -> Change:
        """Add a task's instances, or those in `ids`. With `annotations="majority"` or `"dawid_skene"`, the label of
        each of `schemas`, or else of every schema, goes into `reference_outputs`.

        A cell that a person has edited stays, and so does a deletion, unless `force`.
        """
        curated = self._curator.from_task(
            getattr(task, "name", task), ids=id_list(ids, "instance_id"), labels=Labels.of(annotations, schemas)
        )
        return self._import_curated(curated, match_on=match_on, force=force, dry_run=dry_run, note=note)

    def _import_curated(
        self, curated: CuratedRows, *, match_on: str, force: bool, dry_run: bool, note: str | None
    ) -> Change:
        check_matching(match_on, "skip")
        reading = self._read_source(curated.rows, ReadOptions())

        def plan(db: Db) -> Plan:
            return plan_curated(db, self._record, reading, curated, match_on=match_on, force=force, dry_run=dry_run)

        return self._change(plan, curated.default_note if note is None else note, dry_run, reading.images)

    def diff(self, a: AsOf, b: AsOf = "latest") -> pd.DataFrame:
        """Frame of what it takes to get from `a` to `b`: `id, change, field, before, after`."""
        with self._store.read() as db:
            before, after = revisions.differing(
                db, self._record, self._load_version(db, a).number, self._load_version(db, b).number
            )
        return diff_frame(before, after)

    def _load_version(self, db: Db, as_of: AsOf = "latest") -> Selection:
        return load_whole_version(self._store, db, self._record, as_of)

    def _read_source(self, source: Source, options: ReadOptions, *, spools: bool = False) -> Reading:
        spelling = whole_version(self._store, self._record).columns
        return read_source(source, options, spelling, spools=spools)

    def _import(self, reading: Reading, plan: Planner, note: str, dry_run: bool) -> Change:
        names.check_text("note", note)
        with planned_ahead(self._store, self._record, reading, plan, dry_run=dry_run) as ahead:
            return self._change(
                lambda db: ahead(db, self._record, plan), note, dry_run, reading.images, importing(reading)
            )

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
