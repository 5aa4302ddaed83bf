"""A store's experiments, read before the workspace is held."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from evalnb.errors import InvalidInputError, listing
from evalnb.formats.potato import Document, shaped
from evalnb.records import values
from evalnb.records.columns import Target
from evalnb.specs import GivenScoreSpec, RecordedSpec, RunSpec, released
from evalnb.store import Db, results, revisions
from evalnb.store.catalog import DatasetRecord
from evalnb.store.journal import Result, Scored
from evalnb.transfer.copies import Copy, Tables
from evalnb.transfer.payloads import ExperimentPayload, entries_of, time_of

_decode = msgspec.json.Decoder(ExperimentPayload).decode


@dataclass(frozen=True)
class Arrival:
    """`payload` is without its results. In `tables`, a position is an index of `example_ids`."""

    payload: ExperimentPayload
    spec: RunSpec
    example_ids: list[str]
    tables: Tables
    has_too_many_results: bool

    @property
    def is_foreign(self) -> bool:
        """Another tool wrote it, so it is known by the digest in `spec.loaded_from`."""
        return not self.payload.evalnb.config

    @cached_property
    def created_at(self) -> datetime:
        return time_of(self.payload.created_at)

    @property
    def name(self) -> str:
        return self.payload.name or self.payload.id

    @property
    def uid(self) -> str | None:
        return self.payload.evalnb.uid or (None if self.is_foreign else released.uid_of_format_1(self.created_at))

    @property
    def origin(self) -> str | None:
        """The uid of the run that made the outputs."""
        return self.spec.origin or (self.spec.rescored_from and self.spec.rescored_from.uid) or self.uid

    @property
    def resumes(self) -> set[datetime]:
        return set(map(time_of, self.payload.evalnb.resumes or ()))

    def placed(self, db: Db, dataset: DatasetRecord, version: int) -> tuple[Copy, revisions.Positions | None]:
        """With the workspace's positions, and those of its examples unless it has the whole version."""
        extra, table = self.payload.evalnb, revisions.field_texts(db, dataset, version, [Target("id")])
        by_id = dict(zip(table[1].to_pylist(), table[0].to_pylist(), strict=True))
        if unknown := set(self.example_ids) - set(by_id):
            raise InvalidInputError(
                f"Experiment {self.payload.id} has results for {listing(sorted(unknown))}, which its version lacks."
            )
        if self.has_too_many_results:
            raise InvalidInputError(f"Experiment {self.payload.id} has more results than examples.", "Restore it.")
        positions = pa.array([by_id[one] for one in self.example_ids], pa.int64())
        tables = {
            kind: rows.set_column(0, "position", positions.take(rows["position"])) for kind, rows in self.tables.items()
        }
        copy = Copy(tables, self.spec, extra.stop or released.stop_from(extra.status, extra.stop_reason), self.resumes)
        return copy, np.sort(positions.to_numpy()) if len(positions) < len(by_id) else None


def read(document: Document) -> Arrival:
    payload, digest = _payload(document)
    places = [(str(result.example_id), result.evalnb.repetition) for result in payload.results]
    ids = list(dict.fromkeys([*(example_id for example_id, _ in places), *payload.evalnb.unfinished]))
    index = {example_id: position for position, example_id in enumerate(ids)}
    entries = [entry for result in payload.results for entry in entries_of(result, index[str(result.example_id)])]
    is_repeated = len(set(places)) < len(places)
    return Arrival(
        payload=replace(payload, results=[]),
        spec=_spec(payload, digest),
        example_ids=ids,
        tables={kind: results.as_table(kind, [e for e in entries if type(e) is kind]) for kind in (Result, Scored)},
        has_too_many_results=is_repeated or any(repetition >= payload.evalnb.repetitions for _, repetition in places),
    )


def _payload(document: Document) -> tuple[ExperimentPayload, str | None]:
    """With a digest if another tool wrote it."""
    if document.seal:
        with suppress(msgspec.MsgspecError):  # the careful way says what is wrong
            return _decode(document.text), None
    raw = document.parse()
    payload = shaped(raw, ExperimentPayload, f"Experiment {raw.get('id') if isinstance(raw, dict) else '?'}")
    if payload.evalnb.config:
        return payload, None
    timeless = values.canonical(values.plain(raw, depth=-8) | {"created_at": None})
    return payload, hashlib.sha256(timeless.encode()).hexdigest()[:16]


def _spec(payload: ExperimentPayload, digest: str | None) -> RunSpec:
    extra = payload.evalnb
    if extra.spec:
        return extra.spec
    metrics = dict.fromkeys(
        key for result in payload.results for key in (*result.scores, *(one.key for one in result.results))
    )
    foreign = RunSpec(
        candidate=RecordedSpec(),
        evaluators=tuple(GivenScoreSpec(name=metric) for metric in metrics),
        metadata=payload.metadata or {},
        loaded_from=digest,
    )
    if not extra.config:
        return foreign
    try:
        unchecked = released.from_config(released.to_config(foreign) | extra.config)
        return msgspec.json.decode(values.encode(unchecked), type=RunSpec)
    except (LookupError, TypeError, ValueError, AttributeError, msgspec.MsgspecError):
        raise InvalidInputError(f"Experiment {payload.id} has a damaged config.", "Restore it.") from None
