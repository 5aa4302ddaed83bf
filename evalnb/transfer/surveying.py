"""What a dump finds in its folder: what it can leave as it is, and what it must not overwrite. Nothing is changed."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from evalnb.errors import ConflictError, InvalidInputError, Remedy
from evalnb.formats import potato, prompt_files
from evalnb.formats.potato import Contents, DatasetMeta
from evalnb.formats.prompt_files import History
from evalnb.markup import count
from evalnb.store.catalog import DatasetRecord
from evalnb.store.experiments import ExperimentRecord
from evalnb.transfer import arrivals, datasets, preferences, prompts
from evalnb.transfer.datasets import Reading
from evalnb.transfer.experiments import Holdings
from evalnb.transfer.loading import refusing_bad_text

_FURTHER = "further results"


@dataclass
class Ours:
    """The workspace at one moment, without its rows."""

    datasets: dict[str, DatasetRecord]
    metas: dict[str, DatasetMeta]
    experiments: dict[str, ExperimentRecord]  # by fingerprint
    holdings: Holdings
    prompts: list[History]


@dataclass
class Survey:
    kept_versions: set[tuple[str, str]] = field(default_factory=set)
    kept_experiments: set[int] = field(default_factory=set)  # by key
    ids: dict[int, str] = field(default_factory=dict)  # by key, those that our experiments have in the store
    lacking: Counter[str] = field(default_factory=Counter)


def checked(reading: Reading, ours: Ours, folder: Path, storage: str) -> Survey:
    """Refuses a folder that holds anything that the workspace never had."""
    survey = Survey()
    if storage in potato.storages_in(folder):
        with potato.opened(folder, storage) as contents, refusing_bad_text():
            with reading() as db:
                passed = datasets.deleted_here(db, contents.datasets)
            for meta in (one for one in contents.datasets if one.name not in passed):
                _look_at_dataset(reading, ours, contents, meta, survey)
            _look_at_experiments(reading, ours, contents, passed, survey)
    survey.lacking += prompts.unseen(ours.prompts, prompt_files.read(folder))  # both storages share these files
    if parts := [
        f"{_FURTHER} of {count(number, 'experiment')}" if noun == _FURTHER else count(number, noun)
        for noun, number in survey.lacking.items()
    ]:
        raise ConflictError(
            f"{folder} holds {', '.join(parts)} that this workspace lacks.",
            Remedy("force_dump", "Load it first, or overwrite it with force=True."),
        )
    return survey


def forced(ours: Ours, folder: Path, storage: str) -> Survey:
    """Only what is sealed as ours is kept, so that forcing also mends a damaged store."""
    if storage in potato.storages_in(folder):
        with suppress(InvalidInputError), potato.opened(folder, storage) as contents:
            seals = {document.seal for document in contents.experiments}
            return Survey(
                kept_experiments={one.key for mark, one in ours.experiments.items() if (one.id, mark) in seals}
            )
    return Survey()


def _look_at_dataset(reading: Reading, ours: Ours, contents: Contents, theirs: DatasetMeta, survey: Survey) -> None:
    meta = ours.metas.get(theirs.name)
    survey.lacking += datasets.unseen(meta, theirs)
    if meta is None:
        return
    same = set(datasets.same_versions(meta, theirs))
    survey.kept_versions |= {(meta.name, version_id) for version_id in same}
    for number, version in enumerate(meta.versions[: len(theirs.versions)], 1):
        if version.version_id not in same:
            rows = datasets.rows_of(contents, theirs, number)
            datasets.check_version(reading, ours.datasets[meta.name], number, rows)


def _look_at_experiments(reading: Reading, ours: Ours, contents: Contents, passed: set[str], survey: Survey) -> None:
    verdicts, others, deleted = [], {}, []
    with_examples = {meta.name for meta in contents.datasets if meta.versions} | set(ours.metas)
    for document in contents.experiments:
        if document.seal and (same := ours.experiments.get(document.seal.fingerprint)):
            survey.kept_experiments.add(same.key)
            survey.ids[same.key] = document.seal.id
            continue
        arrival = arrivals.read(document)
        if match := ours.holdings.match(reading, arrival):
            others[arrival.payload.id] = match.record.key
            survey.lacking[_FURTHER] += not match.has_all_of(reading, arrival)
            verdicts += [(match.record.key, group) for group in arrival.payload.evalnb.preferences or ()]
        elif ours.holdings.was_deleted(arrival):
            deleted.append(arrival)
        elif arrival.example_ids and arrival.payload.dataset_name in with_examples:  # a load leaves out the others
            went_with_dataset = arrival.is_foreign and arrival.payload.dataset_name in passed
            survey.lacking["experiment"] += not went_with_dataset
    taken = set(survey.ids.values())
    survey.ids = {key: stored_id for stored_id, key in others.items() if stored_id not in taken} | survey.ids
    with reading() as db:
        groups = preferences.lacking(db, verdicts, ours.holdings.keys, deleted_here=deleted, only_new=True)
    survey.lacking["verdict"] += sum(group.given for group in groups)
