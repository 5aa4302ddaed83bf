"""Verdicts in a dump. Each travels with the experiment whose output was shown first, and a vote as a recorded one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from evalnb.markup import count
from evalnb.records.values import encode
from evalnb.results import lineage
from evalnb.results.pairing import no_longer_alike
from evalnb.specs import EvaluatorSpec
from evalnb.store import Db, catalog, experiments, preferences
from evalnb.store.preferences import Verdict
from evalnb.transfer.arrivals import Arrival
from evalnb.transfer.outcome import Transfer
from evalnb.transfer.payloads import PreferencePayload, VerdictPayload, time_of, time_text

Incoming = Sequence[tuple[int, PreferencePayload]]
_AS_THEY_ARE = [name for name in VerdictPayload.__struct_fields__ if name != "created_at"]


class Lacking(NamedTuple):
    judge: EvaluatorSpec | None
    verdicts: list[Verdict]

    @property
    def given(self) -> int:
        return sum(bool(one.winner or one.error) for one in self.verdicts)


def of_experiment(db: Db, key: int) -> list[PreferencePayload]:
    if not (stored := preferences.everything(db, key)):
        return []
    uids, judges = {record.key: record.uid for record in experiments.listed(db)}, preferences.judges(db)
    groups = defaultdict(list)
    for verdict in stored:
        fields = {name: getattr(verdict, name) for name in _AS_THEY_ARE}
        group = (verdict.name, uids[verdict.second_run], judges.get(verdict.judging or 0, ""))
        groups[group].append(VerdictPayload(**fields, created_at=time_text(verdict.created_at)))
    found = []
    for (name, second, judge), verdicts in sorted(groups.items()):
        spec = msgspec.json.decode(judge, type=EvaluatorSpec) if judge else None
        found.append(PreferencePayload(name=name, second=second, judge=spec, verdicts=verdicts))
    return found


def _question(verdict: Verdict, origins: Mapping[int, str]) -> tuple[Any, ...]:
    """A deleted run leaves its verdicts to a rescore, so two workspaces may hold one verdict under different runs."""
    rater = (verdict.rater,) if verdict.judging is None else ()
    shown = origins[verdict.first_run], origins[verdict.second_run]
    return verdict.name, verdict.example_id, verdict.repetition, *shown, *rater


class _Holder(NamedTuple):
    """The workspace's experiment that holds the outputs of one of the store's."""

    key: int
    corrected: Set[str] = frozenset()  # the examples that a judge would now be shown otherwise


def _heirs(db: Db, deleted: Sequence[Arrival], origins: Mapping[int, str]) -> dict[str, _Holder]:
    """By the uid of the deleted."""
    records, found = experiments.listed(db), {}
    for arrival in deleted:
        kin = [one for one in records if origins[one.key] == arrival.origin]
        if kin and arrival.uid and (then := catalog.resolve(db, kin[0].dataset, arrival.payload.dataset_version)):
            heir = next((one for one in kin if one.version == then.number), kin[0])
            found[arrival.uid] = _Holder(heir.key, no_longer_alike(db, heir.dataset, then.number, heir.version))
    return found


def _placed(
    incoming: Incoming, deleted: Sequence[Arrival], keys: Mapping[str, int], heirs: Mapping[str, _Holder]
) -> Iterator[tuple[PreferencePayload, int, int]]:
    """Each group with the keys of its two experiments, and without a judge's verdicts on what was corrected since."""
    groups = [(_Holder(first), group) for first, group in incoming]
    for arrival in deleted:
        if heir := heirs.get(arrival.uid or ""):
            groups += [(heir, group) for group in arrival.payload.evalnb.preferences or ()]
    seconds = {**heirs, **{uid: _Holder(key) for uid, key in keys.items()}}
    for first, group in groups:
        if (second := seconds.get(group.second)) is None or second.key == first.key:
            continue
        outdated = first.corrected | second.corrected if group.judge else ()
        current = [one for one in group.verdicts if one.example_id not in outdated]
        yield msgspec.structs.replace(group, verdicts=current), first.key, second.key


def lacking(
    db: Db, incoming: Incoming, keys: Mapping[str, int], *, deleted_here: Sequence[Arrival], only_new: bool
) -> list[Lacking]:
    """The verdicts that the workspace lacks. Each group comes with its first experiment's key; `keys` is by uid.

    Those on an experiment that was `deleted_here` go to a rescore, as they would have if they had been here then.
    """
    if not incoming and not deleted_here:
        return []
    origins = {one.key: lineage.origin(db, one) for one in experiments.listed(db)}
    deleted = dict(sorted(catalog.deleted(db))) if only_new else {}
    held: dict[tuple[Any, ...], set[datetime]] = defaultdict(set)
    for verdict in preferences.everything(db):
        held[_question(verdict, origins)].update([verdict.created_at] if verdict.winner or verdict.error else [])

    def is_new(verdict: Verdict) -> bool:
        times = held.get(_question(verdict, origins))
        if verdict.judging is not None:  # every call that was paid for is kept
            return times is None or (bool(verdict.winner or verdict.error) and verdict.created_at not in times)
        since = [*(times or ()), *filter(None, [deleted.get(preferences.votes_mark(verdict.name))])]
        return all(verdict.created_at > moment for moment in since)

    found = (
        Lacking(group.judge, list(filter(is_new, _verdicts(group, first, second))))
        for group, first, second in _placed(incoming, deleted_here, keys, _heirs(db, deleted_here, origins))
        if first in origins and second in origins
    )
    return [one for one in found if one.verdicts]


def add(db: Db, groups: Iterable[Lacking], added: Transfer) -> None:
    overruled = 0
    for group in groups:
        if group.judge:
            judging = preferences.add_judging(db, encode(group.judge).decode(), running=False)
            preferences.add(db, [msgspec.structs.replace(one, judging=judging) for one in group.verdicts])
        else:
            overruled += preferences.replace(db, group.verdicts)
        added.verdicts += group.given
    if overruled:
        added.warnings.append(f"Replaced {count(overruled, 'verdict')} with the same rater's later one in the store.")


def _verdicts(group: PreferencePayload, first: int, second: int) -> list[Verdict]:
    return [
        Verdict(
            **{name: getattr(one, name) for name in _AS_THEY_ARE},
            name=group.name,
            first_run=first,
            second_run=second,
            created_at=time_of(one.created_at),
            judging=0 if group.judge else None,  # it gets a key once it is known to be new
        )
        for one in group.verdicts
    ]
