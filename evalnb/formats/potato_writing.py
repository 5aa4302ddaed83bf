"""Writing Potato's two stores. What a store already holds is left as it is."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evalnb.formats.files import replacing
from evalnb.formats.potato import SQLITE_NAME, DatasetMeta, VersionMeta, file_name, sqlite_reader

_SCHEMA = """
CREATE TABLE datasets (name TEXT PRIMARY KEY, description TEXT, created_at TEXT);
CREATE TABLE versions (dataset TEXT, version_id TEXT, created_at TEXT, example_count INTEGER, tags TEXT, note TEXT,
    seq INTEGER, PRIMARY KEY (dataset, version_id));
CREATE TABLE examples (dataset TEXT, version_id TEXT, example_id TEXT, payload TEXT);
CREATE INDEX idx_examples_ver ON examples (dataset, version_id);
CREATE TABLE experiments (id TEXT PRIMARY KEY, dataset_name TEXT, created_at TEXT, payload TEXT);
"""


class Experiment(NamedTuple):
    id: str
    dataset_name: str
    created_at: str
    text: bytes | None  # None keeps the one that the store has under this id


@dataclass
class Outgoing:
    """All that a store is to hold."""

    datasets: list[DatasetMeta]
    examples: Callable[[DatasetMeta, VersionMeta], Iterable[Any]]
    kept_versions: Collection[tuple[str, str]]  # by dataset name and version id: those that the store has
    experiments: Iterable[Experiment]


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def write_document(path: Path, value: Any) -> None:
    _write(path, (json.dumps(msgspec.to_builtins(value), ensure_ascii=False, indent=2) + "\n").encode())


def _write(path: Path, text: bytes) -> None:
    if not path.is_file() or path.read_bytes() != text:
        with replacing(path) as partial:
            partial.write_bytes(text)


def write_files(folder: Path, outgoing: Outgoing) -> None:
    (folder / "datasets").mkdir(parents=True, exist_ok=True)
    patterns = ("datasets/*/meta.json", "datasets/*/v[0-9][0-9][0-9][0-9]*.jsonl", "experiments/*.json")
    stale = {path for pattern in patterns for path in folder.glob(pattern)}
    for dataset in outgoing.datasets:
        home = folder / "datasets" / file_name(dataset.name)
        for version in dataset.versions:
            path = home / f"{version.version_id}.jsonl"
            if path not in stale or (dataset.name, version.version_id) not in outgoing.kept_versions:
                with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
                    file.writelines(_line(example) + "\n" for example in outgoing.examples(dataset, version))
            stale.discard(path)
        write_document(home / "meta.json", dataset)  # last, so that it never lists a file that is not there
        stale.discard(home / "meta.json")
    for experiment in outgoing.experiments:
        stale.discard(path := folder / "experiments" / file_name(experiment.id, ".json"))
        if experiment.text is not None:
            _write(path, experiment.text)
    remove(stale)


def remove(stale: Iterable[Path]) -> None:
    """Each file, and its folder once that is empty."""
    for path in sorted(stale):
        path.unlink()
        if not any(path.parent.iterdir()):
            path.parent.rmdir()


def write_sqlite(folder: Path, outgoing: Outgoing) -> None:
    """The file is made anew, so that equal contents are equal bytes. What is kept is copied as text."""
    with replacing(folder / SQLITE_NAME) as partial, ExitStack() as stack:
        try:
            connection = stack.enter_context(closing(sqlite3.connect(partial)))
            old = stack.enter_context(closing(sqlite_reader(folder))) if (folder / SQLITE_NAME).is_file() else None
            connection.executescript(_SCHEMA)
            for dataset in outgoing.datasets:
                _insert_dataset(connection, old, outgoing, dataset)
            for one in outgoing.experiments:
                if one.text is None and old:
                    (payload,) = old.execute("SELECT payload FROM experiments WHERE id = ?", [one.id]).fetchone()
                else:
                    payload = one.text and one.text.decode()
                connection.execute("INSERT INTO experiments VALUES (?, ?, ?, ?)", (*one[:3], payload))
            connection.commit()
        except sqlite3.OperationalError as error:
            raise OSError(str(error)) from error


def _insert_dataset(
    connection: sqlite3.Connection, old: sqlite3.Connection | None, outgoing: Outgoing, dataset: DatasetMeta
) -> None:
    connection.execute("INSERT INTO datasets VALUES (?, ?, ?)", msgspec.structs.astuple(dataset)[:3])
    if dataset.evalnb:
        extra = _line(msgspec.to_builtins(dataset.evalnb))
        connection.execute("CREATE TABLE IF NOT EXISTS evalnb_datasets (name TEXT PRIMARY KEY, extra TEXT)")
        connection.execute("INSERT INTO evalnb_datasets VALUES (?, ?)", (dataset.name, extra))
    for seq, version in enumerate(dataset.versions, 1):
        key = (dataset.name, version.version_id)
        row = (*key, version.created_at, version.example_count, _line(version.tags), version.note, seq)
        connection.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        examples: Iterable[tuple[Any, ...]]
        if old and key in outgoing.kept_versions:
            examples = old.execute("SELECT * FROM examples WHERE dataset = ? AND version_id = ? ORDER BY rowid", key)
        else:
            examples = ((*key, one["id"], _line(one)) for one in outgoing.examples(dataset, version))
        connection.executemany("INSERT INTO examples VALUES (?, ?, ?, ?)", examples)
