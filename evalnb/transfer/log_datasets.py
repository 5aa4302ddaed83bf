"""The dataset version that a log's runs are stored on: one that holds its samples as they were run."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from evalnb.datasets.plan import place_at_end
from evalnb.errors import ConflictError, Remedy, listing
from evalnb.formats.logs import Log
from evalnb.formats.mapping import Mapper, Reading
from evalnb.formats.sources import ReadOptions
from evalnb.formats.table import Table
from evalnb.markup import count
from evalnb.records import Row, limits, values
from evalnb.records.columns import ASSERTIONS
from evalnb.records.hashing import alike
from evalnb.store import Db, Store, catalog, revisions
from evalnb.store.catalog import DatasetRecord

_HEADER = ("id", "inputs", "reference_outputs", "metadata")
_NOTE = re.compile(r"Import (?P<tool>\S+) log ")
_OTHER_DATASET = Remedy("log_dataset", "Import the logs that you want to compare under another name, with dataset=.")


@dataclass(frozen=True)
class Home:
    dataset: DatasetRecord
    version: int


def read_samples(log: Log) -> Reading:
    """Checked and hashed as any import is, before the lock is taken."""
    table = Table(log.table.name, "sample")
    cells = ([one.id, one.inputs, one.reference_outputs, one.metadata] for one in log.samples)
    table.records = ((number, _HEADER, row) for number, row in enumerate(cells, 1))
    reading = Reading(table)
    reading.rows = list(Mapper(reading, ReadOptions(), {}).rows())
    if nameless := next((row for row in reading.rows if row.id is None), None):
        raise table.error(nameless.line, "the id is empty.")
    return reading


def as_label(text: str, otherwise: str) -> str:
    """A log's own words as a name that can be stored."""
    visible = "".join(" " if unicodedata.category(letter)[0] in "CZ" else letter for letter in text[:1000])
    return " ".join(visible.split())[: limits.NAME_CHARACTERS - 10].strip() or otherwise


def home_for(store: Store, db: Db, log: Log, reading: Reading, named: str | None) -> Home:
    home = _find_or_add(store, db, log, reading, named)
    _check_lookalikes(db, home, log, reading.rows)
    return home


def _check_lookalikes(db: Db, home: Home, log: Log, rows: list[Row]) -> None:
    """Where samples share an input, as an agent's tasks often do, only their metadata shows a shuffle."""
    uses = Counter(row.key for row in rows)
    logged = {str(row.id): row for row in rows if uses[row.key] > 1}
    differing: dict[str, list[str]] = {}
    for stored in revisions.matching(db, home.dataset, home.version, list(logged)) if logged else ():
        if stored.metadata != (row := logged[str(stored.id)]).metadata:
            first, second = stored.example().metadata, row.example().metadata
            if fields := [name for name in first if name in second and not alike(first[name], second[name])]:
                differing[str(stored.id)] = fields
    if differing:
        sample, fields = next(iter(differing.items()))
        log.table.warn(
            None,
            f"under the same id, the metadata of {count(len(differing), 'sample')} differs from the dataset "
            f"{home.dataset.name!r}, such as {listing(fields, 3)} of {sample!r:.60}. Their inputs do not tell them "
            "apart, so a comparison may pair different samples. Give each sample an id of its own in the task.",
        )


def _find_or_add(store: Store, db: Db, log: Log, reading: Reading, named: str | None) -> Home:
    """Logs of one task share a dataset. So do logs that have the same samples, whatever their tasks are called."""
    name = named or _name_for(db, log)
    own = catalog.find(db, name)
    others = [] if named else [one for one in catalog.all_datasets(db) if one != own and _tool_of(db, one, 1)]
    for dataset in [own] if own else others:
        if number := _version_holding(db, dataset, reading.rows):
            return Home(dataset, number)
    dataset = own or catalog.create(db, name, f"The samples of a task that was run with {log.tool}.")
    return Home(dataset, _add_version(store, db, dataset, log, reading))


def _name_for(db: Db, log: Log) -> str:
    """The task's name, unless a dataset from elsewhere has it."""
    task = as_label(re.sub(r"[/\\]", "-", log.task), log.tool).lstrip(". ") or log.tool
    for name in (task, f"{task[:70].strip()} ({log.tool})"):
        if not (found := catalog.find(db, name)) or _tool_of(db, found, 1) == log.tool:
            return name
    raise ConflictError(f"{log.table.name}: the dataset {task!r} was not made from logs of its task.", _OTHER_DATASET)


def _tool_of(db: Db, dataset: DatasetRecord, number: int) -> str | None:
    """The tool whose log made this version, if one did."""
    version = catalog.version(db, dataset, number)
    return match["tool"] if version and (match := _NOTE.match(version.note)) else None


def _is_same_test(stored: Row, logged: Row) -> bool:
    """Other metadata is no part of the test, and a solver may write to it while it runs."""
    if stored.key != logged.key:
        return False
    if stored.metadata == logged.metadata and (stored.reference or b"null") == (logged.reference or b"null"):
        return True
    first, second = stored.example(), logged.example()
    return alike(first.expected_output, second.expected_output) and values.canonical(
        first.metadata.get(ASSERTIONS)
    ) == values.canonical(second.metadata.get(ASSERTIONS))


def _version_holding(db: Db, dataset: DatasetRecord, rows: list[Row]) -> int | None:
    """The newest, so that a later correction of the dataset is never undone to fit an older log."""
    logged, latest = {row.id: row for row in rows}, catalog.latest_number(db, dataset)
    held = [0] * (latest + 1)
    for stored, added, ended in revisions.lifetimes(db, dataset, [str(row.id) for row in rows]):
        if _is_same_test(stored, logged[stored.id]):
            for number in range(added, ended or latest + 1):
                held[number] += 1
    return next((number for number in range(latest, 0, -1) if held[number] == len(rows)), None)


def _add_version(store: Store, db: Db, dataset: DatasetRecord, log: Log, reading: Reading) -> int:
    latest, ids = catalog.latest_number(db, dataset), [str(row.id) for row in reading.rows]
    stored = {row.id: row for row in revisions.matching(db, dataset, latest, ids)}
    new = [row for row in reading.rows if row.id not in stored]
    changed = [row for row in reading.rows if row.id in stored and not _is_same_test(stored[row.id], row)]
    if changed:
        problem = (
            f"{count(len(changed), 'sample')}, such as {changed[0].id!r:.60}, differ{'s' * (len(changed) == 1)} "
            f"from the dataset {dataset.name!r} under the same id."
        )
        if not all(_tool_of(db, dataset, number) for number in range(1, latest + 1)):
            raise ConflictError(
                f"{log.table.name}: {problem} It holds your own work, and is unchanged.", _OTHER_DATASET
            )
        log.table.warn(None, f"{problem} They are stored as v{latest + 1}, and are not compared with earlier runs.")
    elif latest:
        log.table.warn(None, f"added {count(len(new), 'sample')} to the dataset {dataset.name!r}, as v{latest + 1}.")
    for row in changed:
        row.position = stored[row.id].position
    place_at_end(db, dataset, new)
    reading.images.save(store.folder, [*changed, *new])
    note = f"Import {log.tool} log {values.valid_text(log.table.name)}"
    return revisions.commit(db, dataset, ended=[row.position for row in changed], added=changed + new, note=note).number
