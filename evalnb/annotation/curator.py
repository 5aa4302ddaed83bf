"""Traces and a task's instances as rows for a dataset to import."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from evalnb.annotation import consensus, following, voting
from evalnb.annotation.lookups import require_ids
from evalnb.annotation.references import Labelling, set_references
from evalnb.datasets.curating import CuratedRows, Labels, SourceRows
from evalnb.errors import check_choice
from evalnb.markup import count
from evalnb.records import DEFAULT_SPLIT, Example
from evalnb.store import Db, Store, tasks
from evalnb.store.tasks import TaskRecord


@dataclass(frozen=True)
class StoreCurator:
    """The `Curator` over a workspace's own traces and tasks."""

    store: Store

    def from_traces(
        self, *, source: str | None, ids: list[str] | None, task: str | None, labels: Labels | None
    ) -> CuratedRows:
        with self.store.read() as db:
            rows, warnings = following.trace_rows(db, source=source, ids=ids)
            every = [one for one in tasks.listed(db) if not one.is_vote]
            labelling = _labelled(db, rows, every if task is None else [_importable(db, task)], labels)
        return CuratedRows(
            rows=rows,
            source_name="The traces",
            default_note=f"Import {count(len(rows), 'trace')}",
            warnings=warnings + labelling.warnings,
            refreshes=True,
            origin="traces",
            unchosen=labelling.unchosen,
            outputs_shown=labelling.outputs_shown,
        )

    def from_task(self, name: str, *, ids: list[str] | None, labels: Labels | None) -> CuratedRows:
        with following.current(self.store, lambda one: one.name == name) as db:
            task = _importable(db, name)
            rows = _instance_rows(db, task, ids)
            own_references = {row["id"]: row.get("reference_outputs", {}) for row in rows}
            labelling = _labelled(db, rows, [task], labels)
        return CuratedRows(
            rows=rows,
            source_name=f"Task {task.name}",
            default_note=f"Import task {task.name}",
            warnings=labelling.warnings,
            # An instance's own reference must not undo a correction or a label that the dataset has since got.
            refreshes=labels is not None or not any(own_references.values()),
            unchosen=labelling.unchosen,
            outputs_shown=labelling.outputs_shown,
            origin="experiment" if task.sampled_experiment else "copies",
            references_at_start={} if task.from_format_1 else own_references,
        )


def _importable(db: Db, name: str) -> TaskRecord:
    task = tasks.find(db, name)
    voting.refuse(task, "it has no examples or references to import", "Compare the experiments to read its votes.")
    return task


def _labelled(db: Db, rows: SourceRows, from_tasks: list[TaskRecord], labels: Labels | None) -> Labelling:
    if labels is None:
        return Labelling(unchosen={}, outputs_shown={}, warnings=[])
    check_choice("annotations", labels.method, consensus.METHODS)
    return set_references(db, rows, from_tasks, labels)


def _instance_rows(db: Db, task: TaskRecord, ids: list[str] | None) -> SourceRows:
    found = {str(row.id): row.example() for row in tasks.instances(db, task.key)}
    require_ids(ids, found, f"instance of task {task.name!r} has the id")
    wanted = found if ids is None else set(ids)
    return [_without_defaults(instance) for instance_id, instance in found.items() if instance_id in wanted]


def _without_defaults(instance: Example) -> dict[str, Any]:
    defaults = (("reference_outputs", None), ("split", DEFAULT_SPLIT))
    return {name: value for name, value in instance.to_dict().items() if (name, value) not in defaults}
