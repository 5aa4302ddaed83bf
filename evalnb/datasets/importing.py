"""The methods of a dataset that bring rows in: from a file or frame, from traces, and from a task."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from evalnb import markup
from evalnb.datasets.appending import plan_append
from evalnb.datasets.changing import Changing
from evalnb.datasets.curating import CuratedRows, Labels
from evalnb.datasets.ids import Ids, id_list
from evalnb.datasets.large import Planner, importing, planned_ahead
from evalnb.datasets.plan import Plan
from evalnb.datasets.refreshing import plan_curated
from evalnb.datasets.replacing import plan_replace
from evalnb.errors import check_choice
from evalnb.formats.mapping import Reading
from evalnb.formats.sources import ReadOptions, Source
from evalnb.records import Change, names
from evalnb.store import Db, catalog
from evalnb.store.catalog import DatasetRecord


def check_matching(match_on: str, on_conflict: str) -> None:
    check_choice("match_on", match_on, ("inputs", "id"))
    check_choice("on_conflict", on_conflict, ("skip", "update", "replace", "error"))


def import_note(verb: str, reading: Reading) -> str:
    return f"{verb} {reading.table.name}" if reading.from_file else f"{verb} {markup.count(len(reading.rows), 'row')}"


class ImportMethods(Changing):
    @property
    def mapping(self) -> dict[str, str | None]:
        """The `columns` that imports have been given so far, the latest for each name."""
        with self._store.read() as db:
            return catalog.mapping(db, self._record)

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

    def _import(self, reading: Reading, plan: Planner, note: str, dry_run: bool) -> Change:
        names.check_text("note", note)
        with planned_ahead(self._store, self._record, reading, plan, dry_run=dry_run) as ahead:
            return self._change(
                lambda db: ahead(db, self._record, plan), note, dry_run, reading.images, importing(reading)
            )
