"""A change worked out but not yet made."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from evalnb.display import frames
from evalnb.records import DEFAULT_SPLIT, Change, Example, Row, Version
from evalnb.records.columns import flatten
from evalnb.records.values import canonical
from evalnb.store import Db, catalog, revisions
from evalnb.store.catalog import DatasetRecord

CONFLICT_COLUMNS = ["id", "line", "field", "stored", "incoming"]


@dataclass
class Plan:
    ended: list[int] = field(default_factory=list)
    added: list[Row] = field(default_factory=list)
    imported: int = 0
    skipped: int = 0
    updated: int = 0
    deleted: int = 0
    conflicts: list[tuple[Any, ...]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    mapping: dict[str, str | None] = field(default_factory=dict)  # for later imports to follow
    staged: revisions.Staged | None = None  # `added`, if it is stored already

    @property
    def changes(self) -> bool:
        return bool(self.imported or self.updated or self.deleted)

    def apply(self, db: Db, dataset: DatasetRecord, note: str, *, dry_run: bool = False) -> Change:
        """Make the next version, unless nothing would change."""
        if self.mapping and not dry_run:
            catalog.remember_mapping(db, dataset, self.mapping)
        version: Version | None
        if self.changes and not dry_run:
            version = revisions.commit(db, dataset, ended=self.ended, added=self.added, note=note, staged=self.staged)
        else:
            version = catalog.resolve(db, dataset, "latest")
        return Change(
            version=version,
            imported=self.imported,
            skipped=self.skipped,
            updated=self.updated,
            deleted=self.deleted,
            conflicts=frames.from_rows(self.conflicts, CONFLICT_COLUMNS) if self.conflicts else _NO_CONFLICTS.copy(),
            warnings=self.warnings,
            dry_run=dry_run,
        )


_NO_CONFLICTS = pd.DataFrame(columns=CONFLICT_COLUMNS)


def same_text(first: Row, second: Row) -> bool:
    return (
        first.inputs == second.inputs
        and first.metadata == second.metadata
        and (first.reference or b"null") == (second.reference or b"null")
        and (first.split or DEFAULT_SPLIT) == (second.split or DEFAULT_SPLIT)
    )


def same_content(first: Row, second: Row) -> bool:
    """Exactly equal, whatever the order of keys."""
    return same_text(first, second) or not any(differences(first.example(), second.example()))


def differences(before: Example, after: Example) -> Iterator[tuple[str, Any, Any]]:
    """Each column whose value is not exactly the same, with both values."""
    old, new = flatten(before), flatten(after)
    for name in {**old, **new}:
        if name != "id" and (name not in old or name not in new or canonical(old[name]) != canonical(new[name])):
            yield name, old.get(name), new.get(name)


def give_ids(db: Db, dataset: DatasetRecord, number: int, rows: list[Row], reserved: set[str]) -> None:
    """Name rows after their inputs, so that a file gets the same ids in every workspace."""
    unnamed = [row for row in rows if row.id is None]
    wanted = [row.key[:6].hex() if row.key else "" for row in unnamed]
    taken = {"", *reserved, *(str(row.id) for row in revisions.matching(db, dataset, number, wanted))}
    for row, name in zip(unnamed, wanted, strict=True):
        row.id = secrets.token_hex(8) if name in taken else name
        taken.add(name)


def place_at_end(db: Db, dataset: DatasetRecord, rows: list[Row]) -> None:
    position = revisions.last_position(db, dataset) if rows else 0
    for row in rows:
        row.position = position = position + revisions.GAP
