"""Adding to a workspace what a store has and it lacks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from evalnb import images
from evalnb.errors import InvalidInputError, NotFoundError, WorkspaceBusyError, check_choice, warn
from evalnb.formats import potato, prompt_files
from evalnb.formats.imaging import copy_image
from evalnb.formats.potato import Contents
from evalnb.runner.overviews import overviews
from evalnb.store import Db, Store, experiments, image_files
from evalnb.store.experiments import ExperimentRecord
from evalnb.transfer import arrivals, datasets, preferences, prompts
from evalnb.transfer.arrivals import Arrival
from evalnb.transfer.copies import Standing
from evalnb.transfer.experiments import Holdings, by_fingerprint
from evalnb.transfer.outcome import Transfer

_DOING = "loading a dump"


def load(store: Store, folder: Path, storage: str | None, only_new: bool) -> Transfer:
    """The files are read first, and then one transaction adds all or nothing.

    With `only_new`, what was deleted here stays deleted, and no tag goes back to a version that it left.
    """
    check_choice("storage", storage or "file", potato.STORAGES)
    store.check_writable()
    histories, added = prompt_files.read(folder), Transfer()
    has_only_prompts = histories and not potato.storages_in(folder)  # git keeps no empty `datasets` folder
    opened = nullcontext(Contents([], lambda *_: (), ())) if has_only_prompts else potato.opened(folder, storage)
    reading = partial(experiments.current, store, doing=_DOING)
    with opened as contents, refusing_bad_text():
        with reading() as db:
            ours, holdings = by_fingerprint(db), Holdings(db)
            passed = datasets.deleted_here(db, contents.datasets) if only_new else set()
        incoming, shared = [], set()
        for document in contents.experiments:
            if same := document.seal and ours.get(document.seal.fingerprint):
                shared.add(same.uid)
            else:
                incoming.append(arrivals.read(document))
        shared |= {one.uid for one in incoming if one.uid}
        passed -= {one.payload.dataset_name for one in incoming if not one.is_foreign and not holdings.was_deleted(one)}
        additions = [datasets.plan(reading, contents, meta) for meta in contents.datasets if meta.name not in passed]
        incoming = [one for one in incoming if one.payload.dataset_name not in passed]

        with reading(write=True) as db:
            for addition in additions:
                if not addition.is_current(db):  # someone changed the dataset meanwhile
                    addition = datasets.plan(_within(db), contents, addition.meta)
                datasets.add(db, addition, added, only_new)
            changed = _add_experiments(db, incoming, shared, added, only_new)
            prompts.merge(db, histories, added, only_new)
            if added.versions:
                _take_images(db, folder, store.folder)
    with suppress(NotFoundError, WorkspaceBusyError):  # or the first listing works them out
        overviews(store, changed)
    warn(*added.warnings)
    return added


def _within(db: Db) -> datasets.Reading:
    return lambda: nullcontext(db)


@contextmanager
def refusing_bad_text() -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError:
        raise InvalidInputError("The store holds half of a surrogate pair.", "Remove that character.") from None


def _add_experiments(
    db: Db, incoming: list[Arrival], shared: set[str], added: Transfer, only_new: bool
) -> list[ExperimentRecord]:
    """Returns those that were added or changed."""
    holdings, changed, verdicts, deleted = Holdings(db), set(), [], []
    for arrival in incoming:
        match = holdings.match(_within(db), arrival)
        if match or not (only_new and holdings.was_deleted(arrival)):
            changed.add(key := holdings.take(db, arrival, match, shared, added))
            if first := key or (match and match.standing is not Standing.FORKED and match.record.key):
                verdicts += [(first, group) for group in arrival.payload.evalnb.preferences or ()]
        else:
            deleted.append(arrival)
    lacking = preferences.lacking(db, verdicts, holdings.keys, deleted_here=deleted, only_new=only_new)
    preferences.add(db, lacking, added)
    return [record for record in experiments.listed(db) if record.key in changed]


def _take_images(db: Db, folder: Path, workspace: Path) -> None:
    held = {path.name for path in image_files.listed(workspace)}
    for name in image_files.referred_to(db, "revisions") - held:
        if not (source := folder / images.FOLDER / name).is_file():
            raise InvalidInputError(f"{folder} lacks the image {name}.", f"Restore its {images.FOLDER} folder.")
        copy_image(source, workspace / images.FOLDER / name)
