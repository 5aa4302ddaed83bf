"""A store's datasets, set against the workspace's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import msgspec

from evalnb.datasets.plan import Plan, same_content
from evalnb.datasets.replacing import plan_exactly
from evalnb.errors import ConflictError, InvalidInputError
from evalnb.formats.cells import check_id
from evalnb.formats.potato import Contents, DatasetExtra, DatasetMeta, VersionMeta, shaped
from evalnb.records import DEFAULT_SPLIT, Example, Row, names
from evalnb.store import Db, catalog, imported, revisions, sharing
from evalnb.store.catalog import DatasetRecord
from evalnb.transfer import tags
from evalnb.transfer.outcome import Transfer
from evalnb.transfer.payloads import time_of, time_text

Reading = Callable[[], AbstractContextManager[Db]]


class _ExamplePayload(msgspec.Struct):
    id: str | int
    inputs: dict[str, Any] | None = None
    reference_outputs: Any = None
    metadata: dict[str, Any] | None = None
    split: str | None = None


def meta_of(db: Db, dataset: DatasetRecord) -> DatasetMeta:
    versions = [
        VersionMeta(v.id, time_text(v.created_at), v.example_count, list(v.tags), v.note)
        for v in catalog.versions(db, dataset)
    ]
    meta = DatasetMeta(dataset.name, dataset.description, time_text(dataset.created_at), versions)
    extra = DatasetExtra(
        mapping=catalog.mapping(db, dataset),
        imported=imported.select(db, dataset),
        tags_left=tags.as_dumped(sharing.left_by_dataset_tags(db, dataset)),
    )
    if extra.mapping or extra.imported or extra.tags_left:
        meta.evalnb = extra
    return meta


def deleted_here(db: Db, metas: list[DatasetMeta]) -> set[str]:
    """The names of those that the workspace has deleted, with every version that the store has."""
    gone = set(catalog.deleted(db)) - {(one.name, one.created_at) for one in catalog.all_datasets(db)}
    found = set()
    for meta in metas:
        if (stamp := (meta.name, time_of(meta.created_at))) in gone:
            held = sharing.versions_when_deleted(db, *stamp)
            if held is None or held >= len(meta.versions):
                found.add(meta.name)
    return found


def _tags(meta: DatasetMeta) -> dict[str, tags.Tag]:
    return tags.tags_of(meta.versions, meta.evalnb.tags_left if meta.evalnb else {})


def _notes(meta: DatasetMeta) -> list[str]:
    """By version number, after the description."""
    description = names.check_text("description", meta.description or "")
    return [description, *(names.check_text("note", version.note or "") for version in meta.versions)]


def unseen(ours: DatasetMeta | None, theirs: DatasetMeta) -> Counter[str]:
    """How much of each kind a dump would overwrite."""
    if ours is None:
        return Counter(dataset=1, version=len(theirs.versions))
    return Counter(
        version=max(len(theirs.versions) - len(ours.versions), 0),
        tag=tags.unseen(_tags(ours), _tags(theirs), len(ours.versions)),
        note=sum(tags.joined(our, their) != our for our, their in zip(_notes(ours), _notes(theirs), strict=False)),
    )


def same_versions(ours: DatasetMeta, theirs: DatasetMeta) -> Iterator[str]:
    """The ids of those that were made at the same moment. Versions never change, so a dump need not read them."""
    for our, their in zip(ours.versions, theirs.versions, strict=False):
        if msgspec.structs.replace(their, tags=our.tags, note=our.note) == our:
            yield our.version_id


def check_version(reading: Reading, dataset: DatasetRecord, number: int, rows: list[Row]) -> list[Row]:
    """The workspace's rows of a version, which must be these."""
    with reading() as db:
        stored = revisions.all_rows(db, dataset, number)
    if len(stored) != len(rows) or not all(
        a.id == b.id and same_content(a, b) for a, b in zip(stored, rows, strict=True)
    ):
        raise ConflictError(
            f"The history of {dataset.name!r} disagrees: v{number} in the store is not the workspace's "
            f"v{number}. Nothing was changed. Load the store into a new workspace and append your rows there."
        )
    return stored


@dataclass
class Addition:
    """The versions that follow the `held` ones of `dataset`, which is None if the workspace lacks it."""

    meta: DatasetMeta
    dataset: DatasetRecord | None
    held: int
    plans: list[Plan]

    def is_current(self, db: Db) -> bool:
        return _holding(db, self.meta) == (self.dataset, self.held)


def _holding(db: Db, meta: DatasetMeta) -> tuple[DatasetRecord | None, int]:
    dataset = catalog.find(db, names.check_name("dataset", meta.name))
    return dataset, catalog.latest_number(db, dataset) if dataset else 0


def plan(reading: Reading, contents: Contents, meta: DatasetMeta) -> Addition:
    """The files are read while the workspace is free."""
    with reading() as db:
        dataset, held = _holding(db, meta)
    before, plans = list[Row](), []
    for number in range(1, len(meta.versions) + 1):
        rows = rows_of(contents, meta, number)
        if dataset and number <= held:
            before = check_version(reading, dataset, number, rows)
        else:
            plans.append(plan_exactly(before, rows, Plan()))
            before = rows
    return Addition(meta, dataset, held, plans)


def add(db: Db, addition: Addition, added: Transfer, only_new: bool) -> None:
    meta, notes = addition.meta, _notes(addition.meta)
    dataset = addition.dataset or catalog.create(db, meta.name, notes[0], time_of(meta.created_at))
    added.datasets += addition.dataset is None
    if meta.evalnb:
        catalog.remember_mapping(db, dataset, meta.evalnb.mapping | catalog.mapping(db, dataset))
    if meta.evalnb and addition.plans:  # it speaks of the store's latest version
        imported.put(db, dataset, shaped(meta.evalnb.imported, dict[str, imported.Written], meta.name))
    for number, change in enumerate(addition.plans, addition.held + 1):
        created_at = time_of(meta.versions[number - 1].created_at)
        revisions.commit(db, dataset, ended=change.ended, added=change.added, note=notes[number], created_at=created_at)
        added.versions += 1

    versions = catalog.versions(db, dataset)
    ours = tags.tags_of(versions, sharing.left_by_dataset_tags(db, dataset))
    moves, warnings = tags.merged(ours, _tags(meta), versions=len(meta.versions), only_new=only_new)
    for move in moves:
        sharing.put_dataset_tag(db, dataset, *move)
    our_notes = [dataset.description, *(version.note for version in versions)]
    for number, (our, their) in enumerate(zip(our_notes, notes, strict=False)):
        if (note := tags.joined(our, their)) == our:
            continue
        if number:
            sharing.set_version_note(db, dataset, number, note)
        else:
            sharing.set_description(db, dataset, note)
        if note != their:
            warnings.append(
                f"the store has another {f'note on v{number}' if number else 'description'}. Both are kept."
            )
    added.warnings += [f"{meta.name}: {warning}" for warning in warnings]


def rows_of(contents: Contents, meta: DatasetMeta, number: int) -> list[Row]:
    if (version := meta.versions[number - 1]).version_id != f"v{number:04d}":
        raise InvalidInputError(
            f"The store's {meta.name!r} has {version.version_id!r} where v{number:04d} belongs.", "Restore it."
        )
    place, rows = f"{meta.name} {version.version_id}", {}
    for line, raw in enumerate(contents.examples(meta, version), 1):
        one = shaped(raw, _ExamplePayload, f"{place}, example {line}")
        if not (example_id := check_id(one.id)) or example_id in rows:
            raise InvalidInputError(
                f"{place}, example {line}: the id {one.id!r} is empty or repeated.", "Give it its own."
            )
        reference = (
            one.reference_outputs
            if isinstance(one.reference_outputs, dict | None)
            else {"value": one.reference_outputs}
        )
        parts: dict[str, Any] = {
            "inputs": one.inputs or {},
            "reference_outputs": reference,
            "metadata": one.metadata or {},
        }
        rows[example_id] = Row.of(Example(id=example_id, split=one.split or DEFAULT_SPLIT, **parts))
    if version.example_count not in (None, len(rows)):
        raise InvalidInputError(
            f"{place} has {len(rows):,} examples, but is listed with {version.example_count:,}.", "Restore it."
        )
    return list(rows.values())
