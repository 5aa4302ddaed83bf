"""The list of experiments, and the life of a run from its start to its end."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import duckdb
import msgspec
import numpy as np
import pyarrow as pa

from evalnb.errors import ConflictError, NotFoundError, Remedy, not_found
from evalnb.records.values import decode, encode, now
from evalnb.specs import ExperimentRef, RunSpec, released
from evalnb.specs.stops import Stop
from evalnb.store import catalog, preferences, results, sharing
from evalnb.store.catalog import DatasetRecord
from evalnb.store.connection import Db, utc
from evalnb.store.database import CANNOT_WRITE, Store
from evalnb.store.journal import Journal
from evalnb.store.revisions import Positions

RUNNING, COMPLETED = "running", "completed"
# The threshold leaves one checkpoint, on closing; each earlier one would read the rows back to merge them.
_FRUGAL = ("memory_limit = '64MB'", "threads = 1", "checkpoint_threshold = '1TB'")


@dataclass(frozen=True)
class ExperimentRecord:
    """`key` joins the tables here, `uid` holds in any workspace, and `id` is for people."""

    key: int
    uid: str
    id: str
    name: str
    dataset: DatasetRecord
    version: int
    created_at: datetime
    example_count: int
    repetitions: int
    status: str
    stop_reason: str | None
    archived: bool
    config_json: str
    spec_json: str | None
    stop_json: str | None
    summary_json: str | None
    totals_json: str | None

    @cached_property
    def spec(self) -> RunSpec:
        return _read_spec(self.spec_json) if self.spec_json else released.from_config(decode(self.config_json))

    @property
    def stop(self) -> Stop | None:
        return _read_stop(self.stop_json) if self.stop_json else released.stop_from(self.status, self.stop_reason)

    @property
    def reference(self) -> ExperimentRef:
        return ExperimentRef(uid=self.uid, label=self.id)

    @property
    def origin(self) -> str:
        """The uid of the run that made the outputs, which may have been deleted."""
        return self.spec.origin or (self.spec.rescored_from and self.spec.rescored_from.uid) or self.uid


_read_spec, _read_stop = msgspec.json.Decoder(RunSpec).decode, msgspec.json.Decoder(Stop).decode
_FIELDS = list(ExperimentRecord.__dataclass_fields__)
_COLUMNS = ", ".join(name.removesuffix("_json") for name in _FIELDS)


def _select(db: Db, condition: str = "true", *params: Any) -> list[ExperimentRecord]:
    datasets = {dataset.key: dataset for dataset in catalog.all_datasets(db)}
    rows = db.rows(f"SELECT {_COLUMNS} FROM store.experiments WHERE {condition} ORDER BY key", *params)
    found = [dict(zip(_FIELDS, row, strict=True)) for row in rows]
    for fields in found:
        fields.update(dataset=datasets[fields["dataset"]], created_at=utc(fields["created_at"]))
    return [ExperimentRecord(**fields) for fields in found]


def listed(db: Db, dataset: DatasetRecord | None = None) -> list[ExperimentRecord]:
    return _select(db, "dataset = ?", dataset.key) if dataset else _select(db)


def rescores(db: Db, dataset: DatasetRecord) -> list[ExperimentRecord]:
    return _select(db, "dataset = ? AND (config->>'rescored_from') IS NOT NULL", dataset.key)


def get(db: Db, key: int) -> ExperimentRecord:
    if found := _select(db, "key = ?", key):
        return found[0]
    raise NotFoundError(
        "This experiment has been deleted.", Remedy("list_experiments", "See ws.experiments() for what is left.")
    )


def referred_to(db: Db, reference: ExperimentRef) -> ExperimentRecord | None:
    found = _select(db, "uid = ?", reference.uid) if reference.uid else _select(db, "id = ?", reference.label)
    return next(iter(found), None)


def find(db: Db, id_or_name: str) -> ExperimentRecord:
    same_name = "nfc_normalize(name) = nfc_normalize(?::VARCHAR)"
    if found := _select(db, "id = ?", id_or_name) or _select(db, same_name, id_or_name):
        return found[-1]
    raise not_found(
        "experiment", id_or_name, db.column("SELECT unnest([name, id]) FROM store.experiments ORDER BY key DESC")
    )


def create(
    db: Db,
    dataset: DatasetRecord,
    version: int,
    chosen: Positions | None,
    *,
    name: str,
    example_count: int,
    repetitions: int,
    spec: RunSpec,
    id: str | None = None,
    uid: str | None = None,
    created_at: datetime | None = None,
) -> int:
    """Add a running experiment under `id` if that was never used here, else under the next free one."""
    catalog.require(db, dataset)
    number = int(id[4:]) if id and id[:4] == "exp-" and id[4:].isdecimal() and len(id) < 13 else 0
    key = max(db.counter("experiment") + 1, number)
    db.set_counter("experiment", key)
    if not id or (number and number != key) or db.value("SELECT count(*) FROM store.experiments WHERE id = ?", id):
        id = f"exp-{key:04d}"
    db.add(
        "experiments",
        key=key,
        id=id,
        uid=uid or secrets.token_hex(12),
        name=name,
        dataset=dataset.key,
        version=version,
        created_at=created_at or now(),
        example_count=example_count,
        repetitions=repetitions,
        **_spec_columns(spec),
        status=RUNNING,
        archived=False,
        folded_bytes=0,
    )
    if chosen is not None:
        db.insert("selections", pa.table({"position": chosen}), experiment=key)
    return key


def chosen(db: Db, key: int) -> Positions | None:
    """The rows of an experiment that did not take its whole version."""
    positions = db.arrow("SELECT position FROM store.selections WHERE experiment = ?", key)[0].to_numpy()
    return np.sort(positions) if len(positions) else None


def update(db: Db, key: int, **values: Any) -> None:
    assignments = ", ".join(f"{name} = ?" for name in values)
    db.run(f"UPDATE store.experiments SET {assignments} WHERE key = ?", *values.values(), key)


def _spec_columns(spec: RunSpec) -> dict[str, Any]:
    return {"spec": encode(spec).decode(), "config": encode(released.to_config(spec)).decode()}


def set_spec(db: Db, key: int, spec: RunSpec) -> None:
    update(db, key, **_spec_columns(spec))


def reopen(db: Db, key: int) -> None:
    """Mark an experiment as running again, with a new journal."""
    sharing.add_resumes(db, key, [now()])
    update(db, key, status=RUNNING, stop_reason=None, stop=None, summary=None, folded_bytes=0)


def close(db: Db, key: int, stop: Stop | None) -> None:
    """Mark the end of a run, which without a `stop` is complete."""
    if stop is None:
        update(db, key, status=COMPLETED, stop_reason=None, stop=None, summary=None)
    else:
        update(db, key, status=stop.status, stop_reason=stop.message or None, stop=encode(stop).decode(), summary=None)


def delete(db: Db, records: Sequence[ExperimentRecord]) -> None:
    for record in records:
        if record.status == RUNNING:
            raise ConflictError(f"The experiment {record.id} is still running.", "Cancel it first.")
    keys = [record.key for record in records]
    if any(first in keys or second in keys for _, first, second in preferences.being_judged(db)):
        raise ConflictError("A judge is still comparing these outputs.", "Cancel it first.")
    preferences.delete_on(db, keys)
    db.run(
        "INSERT INTO store.deleted SELECT name, created_at FROM store.experiments WHERE "
        "list_contains(?::INTEGER[], key)",
        keys,
    )
    for table, column in (
        ("scores", "experiment"),
        ("results", "experiment"),
        ("selections", "experiment"),
        ("experiments", "key"),
    ):
        db.run(f"DELETE FROM store.{table} WHERE list_contains(?::INTEGER[], {column})", keys)


def fold(db: Db, key: int, journal: Journal) -> None:
    """Move new journal entries into the tables. The offset is saved with them, so doing it twice is harmless."""
    offset = db.value("SELECT folded_bytes FROM store.experiments WHERE key = ?", key)
    for entries, reached in journal.read(offset):
        results.insert(db, key, entries)
        update(db, key, folded_bytes=reached, summary=None)


def fold_backlog(store: Store, key: int, journal: Journal) -> None:
    """Fold a long journal in bounded memory, leaving `fold` little to do. The caller holds the lock.

    A transaction keeps all its rows in memory, so each chunk is committed alone, with its offset.
    """
    if not journal.is_long():
        return
    # A single result may need more than the limit; `fold` then takes the rest, without one.
    with suppress(duckdb.OutOfMemoryException, duckdb.TransactionException), store.transaction() as db:
        offset = db.value("SELECT folded_bytes FROM store.experiments WHERE key = ?", key)
        db.configure(*_FRUGAL)
        for entries, reached in journal.read(offset):
            results.insert(db, key, entries)
            update(db, key, folded_bytes=reached, summary=None)
            db.commit_so_far()


@contextmanager
def current(store: Store, *, write: bool = False, doing: str = "") -> Iterator[Db]:
    """A connection that sees what live runs have finished, and dead runs as `interrupted`."""
    with store.locked(doing):
        with store.transaction() if write else store.connected() as db:
            if not any(running := unsettled(db)):
                yield db
                return
        if write:
            settle(store, running)
        else:
            _settle_for_reading(store, running)
        with store.transaction() if write else store.connected() as db:
            yield db


class Unsettled(NamedTuple):
    """The keys of the runs that are stored as running."""

    experiments: list[int]
    judgings: list[int]


def unsettled(db: Db) -> Unsettled:
    return Unsettled(db.column("SELECT key FROM store.experiments WHERE status = ?", RUNNING), preferences.running(db))


def settle(store: Store, running: Unsettled) -> None:
    for key in running.experiments:
        fold_backlog(store, key, Journal(store.folder, key))
    with store.transaction() as db:
        dead = _fold_all(db, store, running)
    for journal in dead:
        journal.remove()


def _settle_for_reading(store: Store, running: Unsettled) -> None:
    """Where the file cannot take the journals, as on a full disk, a copy in memory does, and they stay as they are."""
    if not store.read_only and not store.is_shadowed():
        with suppress(*CANNOT_WRITE):
            settle(store, running)
            return
    with store.shadow_transaction() as db:
        _fold_all(db, store, unsettled(db))


def _fold_all(db: Db, store: Store, running: Unsettled) -> list[Journal]:
    """Returns the journals of the runs that are over."""
    journals = {key: Journal(store.folder, key) for key in running.experiments}
    judgings = {key: preferences.journal_of(store.folder, key) for key in running.judgings}
    dead = [journal for journal in (*journals.values(), *judgings.values()) if not journal.is_live()]
    for key, journal in journals.items():
        fold(db, key, journal)
        if journal in dead:
            close(db, key, journal.stop())
    for key, journal in judgings.items():
        preferences.fold(db, key, journal)
        if journal in dead:
            preferences.close(db, key)
    return dead
