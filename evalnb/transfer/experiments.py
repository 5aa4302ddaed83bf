"""A store's experiments, set against the workspace's. No result of either side is lost."""

from __future__ import annotations

import secrets
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from evalnb.records.values import encode, short_digest
from evalnb.specs import ExperimentRef, RunSpec
from evalnb.store import Db, catalog, experiments, results, sharing
from evalnb.store.experiments import RUNNING, ExperimentRecord
from evalnb.transfer import copies
from evalnb.transfer.arrivals import Arrival
from evalnb.transfer.copies import Copy, Standing
from evalnb.transfer.datasets import Reading
from evalnb.transfer.outcome import Transfer
from evalnb.transfer.payloads import time_text

_LAYOUT = 1  # of a dumped experiment. Raise it to have the next dump write them all again.
_FORK = "~"  # a fork's uid is that of the run, this, and a part of its own


def fingerprint(record: ExperimentRecord, contents: str, resumes: Collection[datetime]) -> str:
    """Of all that a dump says of an experiment other than ids, which differ between workspaces."""
    spec = record.spec
    facts = [
        (_LAYOUT, record.uid, record.name, record.dataset.name, record.version, time_text(record.created_at)),
        (record.example_count, record.repetitions, record.status, record.stop, record.archived),
        replace(spec, reused_from=None, rescored_from=None),
        [reference and reference.uid for reference in (spec.reused_from, spec.rescored_from)],
        list(map(time_text, sorted(resumes))),
        contents,
    ]
    return short_digest(encode(facts).decode())


def by_fingerprint(db: Db) -> dict[str, ExperimentRecord]:
    contents, resumes = sharing.fingerprints(db), sharing.resumes(db)
    return {fingerprint(one, contents[one.key], resumes[one.key]): one for one in experiments.listed(db)}


class Match(NamedTuple):
    record: ExperimentRecord
    standing: Standing

    def has_all_of(self, reading: Reading, arrival: Arrival) -> bool:
        """Its results, and what its failed calls cost. A run that is going on cannot take that cost in."""
        paid = 0 if self.record.status == RUNNING else copies.cost_of_failures(arrival.tables, arrival.spec)
        if self.standing is Standing.HAS_ALL and paid:
            with reading() as db:
                return not _uncounted(db, self.record, paid)
        return self.standing is Standing.HAS_ALL


class Holdings:
    """The workspace's experiments, as a store's are looked up among them."""

    def __init__(self, db: Db) -> None:
        records = experiments.listed(db)
        self.keys = {one.uid: one.key for one in records}  # by the uid that the store knows them by
        self._stamps = {(one.dataset.name, one.name, one.created_at): one.key for one in records}
        self._digests = {one.spec.loaded_from: one.key for one in records}
        self._deleted_stamps, self._resumes = set(catalog.deleted(db)), sharing.resumes(db)
        self._forks = defaultdict(list)
        for one in records:
            self._forks[_run_of(one.uid)].append(one.key)

    def was_deleted(self, arrival: Arrival) -> bool:
        """Deleting a run does not delete what a colleague's resume added to it unseen."""
        is_deleted = (arrival.name, arrival.created_at) in self._deleted_stamps
        return is_deleted and arrival.resumes <= set().union(*self._resumes.values())

    def match(self, reading: Reading, arrival: Arrival) -> Match | None:
        """None if the workspace has no copy of it."""
        if arrival.is_foreign:
            if key := self._digests.get(arrival.spec.loaded_from):
                with reading() as db:
                    return Match(experiments.get(db, key), Standing.HAS_ALL)
            return None
        uid = arrival.uid or ""
        # Two imports of one log have different uids, and the first release writes none.
        alike = self._stamps.get((arrival.payload.dataset_name, arrival.name, arrival.created_at))
        if not (key := self.keys.get(uid, alike)):
            return None
        found = self._compared(reading, key, arrival)
        if found.standing is Standing.FORKED:
            forks = (self._compared(reading, other, arrival) for other in self._forks[_run_of(uid)] if other != key)
            if holder := next((one for one in forks if one.standing is Standing.HAS_ALL), None):
                return holder
            if found.record.uid != uid:
                return None
        self.keys[uid] = key
        return found

    def _compared(self, reading: Reading, key: int, arrival: Arrival) -> Match:
        payload = arrival.payload
        with reading() as db:
            record = experiments.get(db, key)
            shape = (record.dataset.name, f"v{record.version:04d}", record.repetitions, record.example_count)
            theirs = (payload.dataset_name, payload.dataset_version, payload.evalnb.repetitions)
            if shape != (*theirs, len(arrival.example_ids)):
                return Match(record, Standing.FORKED)
            ours, (copy, _) = (
                Copy.read(db, record, self._resumes[key]),
                arrival.placed(db, record.dataset, record.version),
            )
        return Match(record, copies.standing(ours, copy))

    def take(
        self, db: Db, arrival: Arrival, match: Match | None, shared: Collection[str], added: Transfer
    ) -> int | None:
        """Bring the workspace level with `arrival`. Returns the key of the experiment that changed, if one did.

        `shared` are the uids of all the store's experiments.
        """
        if match is None:
            return self._add(db, arrival, added)
        record, standing = match
        if standing is not Standing.HAS_ALL and record.status == RUNNING:
            added.warnings.append(
                f"Left out the store's further results of {record.id}, which is still running here. "
                "Load again when it has ended."
            )
            return None
        if standing is Standing.FORKED:
            return self._fork(db, arrival, record, shared, added)
        self._add_resumes(db, record.key, arrival)
        if standing is Standing.HAS_ALL:
            if record.status != RUNNING:
                paid_there = copies.cost_of_failures(arrival.tables, arrival.spec)
                added.continued += _count_failures(db, record.key, paid_there)
            return None
        paid_here = copies.cost_of_failures(copies.stored_tables(db, record.key), record.spec)
        copy, _ = arrival.placed(db, record.dataset, record.version)
        results.put(db, record.key, copy.tables)
        experiments.set_spec(db, record.key, _with_ids_here(db, copy.spec))
        experiments.close(db, record.key, copy.stop)
        _count_failures(db, record.key, paid_here)
        added.continued += 1
        return record.key

    def _add_resumes(self, db: Db, key: int, arrival: Arrival) -> None:
        sharing.add_resumes(db, key, sorted(arrival.resumes - self._resumes[key]))
        self._resumes[key] |= arrival.resumes

    def _fork(
        self, db: Db, arrival: Arrival, record: ExperimentRecord, shared: Collection[str], added: Transfer
    ) -> int | None:
        """The store's copy keeps the uid, since others may have loaded it. Ours becomes an experiment of its own."""
        uid = f"{_run_of(record.uid)}{_FORK}{secrets.token_hex(6)}"
        # Deleted experiments are listed by name and time, so the two must not share both.
        created_at = record.created_at + timedelta(microseconds=1 + secrets.randbelow(999))
        experiments.update(db, record.key, uid=uid, created_at=created_at)
        del self.keys[record.uid]
        self.keys[uid] = record.key
        for other in experiments.listed(db):
            if other.uid not in shared and (spec := _repointed(other.spec, record.uid, uid)) != other.spec:
                experiments.set_spec(db, other.key, spec)
        if key := self._add(db, arrival, added):
            added.warnings.append(
                f"The experiment {record.name!r} went on both here and in the store, with different results. Both are "
                f"kept: yours as {record.id}, and the store's as {experiments.get(db, key).id}."
            )
        return key

    def _add(self, db: Db, arrival: Arrival, added: Transfer) -> int | None:
        payload = arrival.payload
        if not (dataset := catalog.find(db, payload.dataset_name)):  # Potato keeps the experiments of a deleted dataset
            added.warnings.append(
                f"Left out the experiment {payload.id}: its dataset {payload.dataset_name!r} is gone."
            )
            return None
        version = catalog.resolve(db, dataset, payload.dataset_version)
        copy, chosen = arrival.placed(db, dataset, version.number if version else 0)
        if not arrival.example_ids or not version:
            added.warnings.append(f"Left out the experiment {payload.id}: it has no examples.")
            return None
        key = experiments.create(
            db,
            dataset,
            version.number,
            chosen,
            name=arrival.name,
            example_count=len(arrival.example_ids),
            repetitions=payload.evalnb.repetitions,
            spec=_with_ids_here(db, copy.spec),
            id=payload.id,
            uid=arrival.uid,
            created_at=arrival.created_at,
        )
        experiments.close(db, key, copy.stop)
        experiments.update(db, key, archived=payload.evalnb.archived)
        results.put(db, key, copy.tables)
        self._add_resumes(db, key, arrival)
        if arrival.uid:
            self.keys[arrival.uid] = key
            self._forks[_run_of(arrival.uid)].append(key)
        added.experiments += 1
        return key


def _uncounted(db: Db, record: ExperimentRecord, paid: float) -> float:
    """Another copy `paid` for failed calls. Some may be in both copies, so the larger sum counts."""
    beyond = paid - copies.cost_of_failures(copies.stored_tables(db, record.key), record.spec)
    return beyond if beyond > 1e-9 else 0


def _count_failures(db: Db, key: int, paid: float) -> bool:
    """Whether the experiment's cost rose."""
    if paid and (beyond := _uncounted(db, record := experiments.get(db, key), paid)):
        retried = (record.spec.cost_of_retried_failures or 0) + beyond
        experiments.set_spec(db, key, replace(record.spec, cost_of_retried_failures=retried))
        experiments.update(db, key, summary=None)
        return True
    return False


def _run_of(uid: str) -> str:
    return uid.partition(_FORK)[0]


def _repointed(spec: RunSpec, old: str, new: str) -> RunSpec:
    def moved(reference: ExperimentRef) -> ExperimentRef:
        return replace(reference, uid=new) if reference.uid == old else reference

    return replace(
        spec,
        origin=new if spec.origin == old else spec.origin,
        reused_from=spec.reused_from and moved(spec.reused_from),
        rescored_from=spec.rescored_from and moved(spec.rescored_from),
        early_stop=spec.early_stop and replace(spec.early_stop, baseline=moved(spec.early_stop.baseline)),
    )


def _with_ids_here(db: Db, spec: RunSpec) -> RunSpec:
    """It refers to other experiments by the ids that they have in this workspace."""

    def here(reference: ExperimentRef | None) -> ExperimentRef | None:
        found = experiments.referred_to(db, reference) if reference and reference.uid else None
        return found.reference if found else reference

    return replace(spec, reused_from=here(spec.reused_from), rescored_from=here(spec.rescored_from))
