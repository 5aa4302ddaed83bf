"""Reading Potato's two stores: a folder of JSON and JSONL files, and one SQLite file."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from evalnb.errors import InvalidInputError, NotFoundError, Remedy
from evalnb.formats import jsonfiles
from evalnb.formats.seals import Seal, seal_of
from evalnb.formats.table import Table
from evalnb.records import values

T = TypeVar("T")
STORAGES = ("file", "sqlite")
SQLITE_NAME = "datasets.sqlite"
_NAME_BYTES, _SHORTENED_BYTES = 255, 90

# By tag and version number, how often the tag was taken off that version.
Left = dict[str, dict[Annotated[int, msgspec.Meta(ge=1)], Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]]]


class VersionMeta(msgspec.Struct):
    version_id: str
    created_at: str | None = None
    example_count: int | None = None
    tags: list[str] = []
    note: str | None = ""


class DatasetExtra(msgspec.Struct):
    """What Potato has no place for."""

    mapping: dict[str, str | None] = {}
    imported: dict[str, Any] = {}  # by example: what imports from tasks and traces last wrote
    tags_left: Left | msgspec.UnsetType = msgspec.UNSET


class DatasetMeta(msgspec.Struct):
    name: str
    description: str | None = ""
    created_at: str | None = None
    versions: list[VersionMeta] = []
    evalnb: DatasetExtra | msgspec.UnsetType = msgspec.UNSET


class Document(NamedTuple):
    """An experiment in a store."""

    text: bytes
    seal: Seal | None  # if it is as a dump wrote it, and where
    parse: Callable[[], Any]


@dataclass
class Contents:
    """A store's datasets and experiments. Examples, which are JSON objects, and experiments are read as needed."""

    datasets: list[DatasetMeta]
    examples: Callable[[DatasetMeta, VersionMeta], Iterable[Any]]
    experiments: Iterable[Document]


def shaped(value: Any, kind: type[T], place: str) -> T:
    restore = "The store is damaged; restore it or correct that entry."
    try:
        if isinstance(value, InvalidInputError):
            raise value
        return msgspec.convert(values.plain(value, depth=-8), kind, str_keys=True)
    except InvalidInputError as error:
        raise InvalidInputError(f"{place}: {error.cause}", f"{error.remedy} {restore}".lstrip()) from None
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"{place}: {error}", restore) from None


def storages_in(folder: Path) -> list[str]:
    found = {"file": any(folder.glob("datasets/*/meta.json")), "sqlite": (folder / SQLITE_NAME).is_file()}
    return [storage for storage in STORAGES if found[storage]] or (["file"] if (folder / "datasets").is_dir() else [])


@contextmanager
def opened(folder: Path, storage: str | None) -> Iterator[Contents]:
    found = [one for one in storages_in(folder) if storage in (None, one)]
    if not found:
        raise NotFoundError(
            f"{folder} holds no store: no datasets folder and no {SQLITE_NAME}.", "Give the folder of a dump."
        )
    if len(found) > 1:
        raise InvalidInputError(
            f"{folder} holds both kinds of store.",
            Remedy("name_storage", "Choose with storage='file' or storage='sqlite'."),
        )
    try:
        if found == ["file"]:
            yield _read_files(folder)
        else:
            with closing(sqlite_reader(folder)) as connection:
                yield _read_sqlite(connection)
    except (FileNotFoundError, sqlite3.Error, json.JSONDecodeError) as error:
        raise InvalidInputError(f"The store in {folder} is damaged or incomplete ({error}).", "Restore it.") from None


def sqlite_reader(folder: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{(folder / SQLITE_NAME).resolve().as_uri()}?mode=ro", uri=True)


def read_document(path: Path) -> Any:
    return jsonfiles.read_document(path, Table(f"{path.parent.name}/{path.name}"), "utf-8", limited=False)


def _read_files(folder: Path) -> Contents:
    homes = {
        path.parent: shaped(read_document(path), DatasetMeta, str(path))
        for path in sorted(folder.glob("datasets/*/meta.json"))
    }

    def examples(dataset: DatasetMeta, version: VersionMeta) -> Iterator[Any]:
        path = next(home for home, meta in homes.items() if meta is dataset) / f"{version.version_id}.jsonl"
        if not path.is_file():
            raise InvalidInputError(f"{path} is listed in meta.json but missing.", "Restore it.")
        return (value for _, value in jsonfiles.read_lines(path, Table(str(path), "line"), "utf-8", limited=False))

    def experiment(path: Path) -> Document:
        try:
            seal = seal_of(text := path.read_bytes())
        except OSError:  # parsing it says what is wrong
            text, seal = b"", None
        is_in_place = seal and path.name == file_name(seal.id, ".json")
        return Document(text, seal if is_in_place else None, partial(read_document, path))

    return Contents(list(homes.values()), examples, map(experiment, sorted(folder.glob("experiments/*.json"))))


def _read_sqlite(connection: sqlite3.Connection) -> Contents:
    datasets, extras = [], {}
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'evalnb_datasets'").fetchone():
        rows = connection.execute("SELECT name, extra FROM evalnb_datasets").fetchall()
        extras = {name: {"evalnb": values.parse(str(extra))} for name, extra in rows}
    for name, description, created_at in connection.execute(
        "SELECT name, description, created_at FROM datasets ORDER BY name"
    ):
        query = "SELECT version_id, created_at, example_count, tags, note FROM versions WHERE dataset = ? ORDER BY seq"
        rows = [(*row[:3], values.parse(str(row[3] or "[]")), row[4]) for row in connection.execute(query, [name])]
        versions = [dict(zip(VersionMeta.__struct_fields__, row, strict=True)) for row in rows]
        meta = {"name": name, "description": description, "created_at": created_at, "versions": versions}
        datasets.append(shaped(meta | extras.get(name, {}), DatasetMeta, SQLITE_NAME))

    def examples(dataset: DatasetMeta, version: VersionMeta) -> Iterator[Any]:
        query = "SELECT payload FROM examples WHERE dataset = ? AND version_id = ? ORDER BY rowid"
        return (values.parse(str(one)) for (one,) in connection.execute(query, (dataset.name, version.version_id)))

    def experiments() -> Iterator[Document]:
        for stored_id, payload in connection.execute("SELECT id, payload FROM experiments ORDER BY id"):
            seal = seal_of(text := str(payload).encode())
            yield Document(text, seal if seal and seal.id == stored_id else None, partial(values.parse, str(payload)))

    return Contents(datasets, examples, experiments())


def file_name(name: str, ending: str = "") -> str:
    """Safe on Windows too, and cut short where no file system would take it. The true name is inside the file."""
    safe = re.sub(r'[%/\\:*?"<>|\x00-\x1f]|^\.|\.$', lambda match: f"%{ord(match[0]):02X}", name)
    if len((safe + ending).encode()) > _NAME_BYTES:
        safe = f"{safe.encode()[:_SHORTENED_BYTES].decode(errors='ignore')}~{values.short_digest(name)}"
    return safe + ending
