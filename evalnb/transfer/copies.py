"""Two copies of one experiment, and which of them has got further."""

from __future__ import annotations

import enum
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import pyarrow as pa

from evalnb.records.values import decode, encode
from evalnb.specs import BuiltInSpec, RunSpec
from evalnb.specs.stops import Interrupted, Stop
from evalnb.store import Db, results
from evalnb.store.experiments import RUNNING, ExperimentRecord
from evalnb.store.journal import Entry, Result, Scored

Tables = dict[type[Entry], pa.Table]
_NEVER = datetime.min.replace(tzinfo=UTC)


class Standing(enum.Enum):
    """Of the workspace's copy."""

    HAS_ALL = enum.auto()
    BEHIND = enum.auto()
    FORKED = enum.auto()  # each has results that the other lacks


def stored_tables(db: Db, key: int) -> Tables:
    return {kind: results.table(db, kind, key) for kind in (Result, Scored)}


def cost_of_failures(tables: Tables, spec: RunSpec) -> float:
    """What was paid for calls that failed, whether or not a resume has tried them again."""
    total = spec.cost_of_retried_failures or 0.0
    for kind, rows in tables.items():
        for one in results.entries_in(kind, rows.filter(rows["error"].is_valid())):
            if not (kind is Result and one.reused):
                total += (decode(one.calls).get("paid_cost") if one.calls else one.cost) or 0
    return total


@dataclass(frozen=True)
class Copy:
    tables: Tables
    spec: RunSpec
    stop: Stop | None
    resumes: Collection[datetime]

    @classmethod
    def read(cls, db: Db, record: ExperimentRecord, resumes: Collection[datetime]) -> Copy:
        stop = Interrupted("") if record.status == RUNNING else record.stop
        return cls(stored_tables(db, record.key), record.spec, stop, resumes)

    @cached_property
    def results(self) -> list[Result]:
        return results.entries_in(Result, self.tables[Result])

    @cached_property
    def scores(self) -> list[Scored]:
        return results.entries_in(Scored, self.tables[Scored])

    @cached_property
    def answers(self) -> dict[tuple[Any, ...], tuple[Any, ...]]:
        """The results that a resume keeps. Two calls that differ only in their duration count as one."""
        return {
            (one.position, one.repetition): (_tidy(one.output), _tidy(one.steps), *_paid(one))
            for one in self.results
            if one.error is None
        }

    def judgements(self, but_of: Collection[str] = ()) -> dict[tuple[Any, ...], tuple[Any, ...]]:
        """The scores that a resume keeps. It drops all that an evaluator gave a result if one of them failed."""
        failed = {(one.position, one.repetition, one.evaluator) for one in self.scores if one.error is not None}
        return {
            (*place, one.metric): (one.value, one.comment or None, one.label, one.expected_label, *_paid(one))
            for one in self.scores
            if (place := (one.position, one.repetition, one.evaluator)) not in failed and one.evaluator not in but_of
        }

    def holds(self, other: Copy) -> bool:
        """Whether it has every result and score of the other's, apart from those that a resume replaces."""
        old = _revisions(other.spec)
        corrected = {name for name, revision in _revisions(self.spec).items() if revision > old.get(name, revision)}
        return _within(other.answers, self.answers) and _within(other.judgements(corrected), self.judgements())

    @property
    def rank(self) -> tuple[Any, ...]:
        """Orders copies that differ only in their failures, or in how they ended."""
        has_ended = not isinstance(self.stop, Interrupted)
        return max(self.resumes, default=_NEVER), self.stop is None, len(self.results) + len(self.scores), has_ended


def standing(ours: Copy, theirs: Copy) -> Standing:
    has_all, is_held = ours.holds(theirs), theirs.holds(ours)
    if has_all and is_held:
        is_same = (ours.results, ours.stop, set(_failures(ours))) == (
            theirs.results,
            theirs.stop,
            set(_failures(theirs)),
        )
        return Standing.HAS_ALL if is_same or ours.rank >= theirs.rank else Standing.BEHIND
    return Standing.HAS_ALL if has_all else Standing.BEHIND if is_held else Standing.FORKED


def _failures(copy: Copy) -> list[tuple[Any, ...]]:
    return [(one.position, one.repetition, one.metric, one.error) for one in copy.scores if one.error is not None]


def _tidy(text: str | None) -> bytes | None:
    return None if text in (None, "null") else encode(decode(text or ""))


def _paid(entry: Entry) -> tuple[Any, ...]:
    return entry.input_tokens, entry.output_tokens, entry.cost


def _revisions(spec: RunSpec) -> dict[str, int]:
    return {one.name: one.revision for one in spec.evaluators if isinstance(one, BuiltInSpec)}


def _within(less: Mapping[Any, tuple[Any, ...]], more: Mapping[Any, tuple[Any, ...]]) -> bool:
    """A field may be missing from the lesser, since the first release drops those that it does not know."""
    return all(
        (others := more.get(place)) is not None
        and (fields == others or all(one is None or one == other for one, other in zip(fields, others, strict=True)))
        for place, fields in less.items()
    )
