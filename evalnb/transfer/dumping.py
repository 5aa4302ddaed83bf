"""Making a folder a copy of the workspace's datasets, experiments and saved prompts.

A dump only reads the workspace, a piece at a time, so that others have their turn in between.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from evalnb import images
from evalnb.datasets.selection import BATCH
from evalnb.errors import NotFoundError, StorageError, WorkspaceBusyError, check_choice, listing, warn
from evalnb.formats import potato, potato_writing, prompt_files, seals
from evalnb.formats.imaging import copy_image
from evalnb.formats.potato import DatasetMeta, VersionMeta
from evalnb.records.columns import Target
from evalnb.results.overview import summarised
from evalnb.results.scores import RunScores
from evalnb.store import Store, catalog, experiments, image_files, results, revisions, sharing
from evalnb.store.experiments import ExperimentRecord
from evalnb.store.journal import Result, Scored
from evalnb.transfer import copies, datasets, preferences, prompts, surveying
from evalnb.transfer.datasets import Reading
from evalnb.transfer.experiments import Holdings, by_fingerprint, fingerprint
from evalnb.transfer.outcome import Transfer
from evalnb.transfer.payloads import time_text, to_payload
from evalnb.transfer.surveying import Ours, Survey


def dump(store: Store, folder: Path, storage: str, force: bool) -> Transfer:
    check_choice("storage", storage, potato.STORAGES)
    reading, warnings = partial(experiments.current, store, doing="writing a dump"), list[str]()
    with _alone_in(folder, store.timeout):
        with reading() as db:
            records = {dataset.name: dataset for dataset in catalog.all_datasets(db)}
            ours = Ours(
                datasets=records,
                metas={name: datasets.meta_of(db, dataset) for name, dataset in records.items()},
                experiments=by_fingerprint(db),
                holdings=Holdings(db),
                prompts=prompts.histories(db, warnings),
            )
            verdicts = sharing.given_verdicts(db)
            pictures = image_files.referred_to(db, "revisions") if image_files.listed(store.folder) else set()
        survey = surveying.forced(ours, folder, storage) if force else surveying.checked(reading, ours, folder, storage)

        for name in pictures:
            copy_image(store.folder / images.FOLDER / name, folder / images.FOLDER / name)
        outgoing = potato_writing.Outgoing(
            datasets=list(ours.metas.values()),
            examples=partial(_examples, reading, ours),
            kept_versions=survey.kept_versions,
            experiments=_experiments(store, reading, ours, survey, indent=2 if storage == "file" else 0),
        )
        write = potato_writing.write_files if storage == "file" else potato_writing.write_sqlite
        write(folder, outgoing)
        prompt_files.write(folder, ours.prompts)
    warnings = (_about_names(outgoing.datasets) if storage == "file" else []) + warnings
    warn(*warnings)
    return Transfer(
        datasets=len(ours.metas),
        versions=sum(len(meta.versions) for meta in ours.metas.values()),
        experiments=len(ours.experiments),
        verdicts=verdicts,
        prompt_versions=sum(len(history.specs) for history in ours.prompts),
        warnings=warnings,
    )


@contextmanager
def _alone_in(folder: Path, timeout: float) -> Iterator[None]:
    """Two dumps at once would each overwrite what the other wrote after it had looked."""
    lock = FileLock(path := folder / ".dump.lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(NotImplementedError):  # a file system without locks
            lock.acquire(timeout=timeout)
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()
            lock.release()
    except Timeout:
        raise WorkspaceBusyError(f"Another dump kept {folder} busy for {timeout:g} s.", "Try again.") from None
    except OSError as error:
        raise StorageError(
            f"{folder} could not be written ({error.strerror or error}).", "Check the path and the free space."
        ) from None


def _about_names(metas: list[DatasetMeta]) -> list[str]:
    if not (escaped := [meta.name for meta in metas if potato.file_name(meta.name) != meta.name]):
        return []
    return [
        f"Potato will find no examples in {listing(escaped)}: it looks for a folder of that very name, which not "
        "every system allows. evalnb loads the dump whole. For Potato, use the sqlite storage."
    ]


def _examples(reading: Reading, ours: Ours, meta: DatasetMeta, version: VersionMeta) -> Iterator[dict[str, Any]]:
    dataset, number = ours.datasets[meta.name], int(version.version_id[1:])
    with reading() as db:
        positions = revisions.positions(db, dataset, number)
    for start in range(0, len(positions), BATCH):
        with reading() as db:
            rows = revisions.rows_at(db, dataset, number, positions[start : start + BATCH])
        yield from (row.example().to_dict() for row in rows)


def _ids(records: Sequence[ExperimentRecord], stored: Mapping[int, str]) -> dict[int, str]:
    """By key. An experiment keeps the id that it has in the store, so its file does not move as people take turns."""
    ids, taken = dict(stored), set(stored.values())
    for record in (one for one in records if one.key not in stored):
        if (free := record.id) in taken:
            numbers = (int(one[4:]) for one in taken if re.fullmatch("exp-[0-9]{1,8}", one))
            free = f"exp-{max(numbers, default=0) + 1:04d}"
        ids[record.key] = free
        taken.add(free)
    return ids


def _experiments(
    store: Store, reading: Reading, ours: Ours, survey: Survey, *, indent: int
) -> Iterator[potato_writing.Experiment]:
    ids = _ids(records := list(ours.experiments.values()), survey.ids)
    for record in records:
        with suppress(NotFoundError):  # it was deleted meanwhile
            is_kept = record.key in survey.kept_experiments
            text = None if is_kept else _text(store, reading, record.key, ids[record.key], indent)
            yield potato_writing.Experiment(ids[record.key], record.dataset.name, time_text(record.created_at), text)


def _text(store: Store, reading: Reading, key: int, stored_id: str, indent: int) -> bytes:
    with reading() as db:
        record, resumes = experiments.get(db, key), sharing.resumes(db)[key]
        mark = fingerprint(record, sharing.fingerprints(db, key)[key], resumes)
        run, tables = RunScores.load(store, db, record), copies.stored_tables(db, key)
        table = revisions.field_texts(db, record.dataset, record.version, [Target("id")])
        verdicts = preferences.of_experiment(db, key)
    payload = to_payload(
        record,
        means={name: summarised(run.grid(name)).mean for name in run.numeric_metrics},
        ids=table[1].take(table[0].to_numpy().searchsorted(run.selection.positions)).to_pylist(),
        results=results.entries_in(Result, tables[Result]),
        scores=results.entries_in(Scored, tables[Scored]),
        preferences=verdicts,
        resumes=resumes,
    )
    return seals.sealed(payload | {"id": stored_id}, mark, indent=indent)
