"""Datasets, their versions and their tags."""

from __future__ import annotations

from datetime import datetime
from typing import Any, NamedTuple

from evalnb.errors import ConflictError, InvalidInputError, NotFoundError, Remedy, listing, not_found
from evalnb.records import Version
from evalnb.records.names import version_number
from evalnb.records.values import decode, encode, now
from evalnb.store.connection import Db, utc

# Per part of an example, how many rows of a version have each field.
Columns = dict[str, dict[str, int]]


class DatasetRecord(NamedTuple):
    key: int
    name: str
    description: str
    created_at: datetime


def planned(name: str) -> DatasetRecord:
    """Stands for a dataset that is yet to be made, and reads as one without versions."""
    return DatasetRecord(0, name, "", now())


def all_datasets(db: Db) -> list[DatasetRecord]:
    rows = db.rows("SELECT key, name, description, created_at FROM store.datasets ORDER BY lower(name)")
    return [DatasetRecord(key, name, description, utc(created_at)) for key, name, description, created_at in rows]


def find(db: Db, name: str) -> DatasetRecord | None:
    return next((dataset for dataset in all_datasets(db) if dataset.name == name), None)


def get(db: Db, name: str) -> DatasetRecord:
    if found := find(db, name):
        return found
    raise not_found("dataset", name, (dataset.name for dataset in all_datasets(db)))


def require(db: Db, dataset: DatasetRecord) -> None:
    if dataset.key and not db.value("SELECT count(*) FROM store.datasets WHERE key = ?", dataset.key):
        raise NotFoundError(
            f"The dataset {dataset.name!r} has been deleted.",
            Remedy("list_datasets", "See ws.datasets() for what is left."),
        )


def check_free(db: Db, name: str) -> None:
    # Names that differ only in case would share a dump folder on macOS and Windows.
    if taken := db.value("SELECT name FROM store.datasets WHERE lower(name) = lower(?)", name):
        or_exist_ok = " or exist_ok=True" if taken == name else ""
        raise ConflictError(
            f"A dataset named {taken!r} exists.",
            Remedy("open_dataset", f"Choose another name, or open it with ws.dataset({taken!r}){or_exist_ok}."),
        )


def create(db: Db, name: str, description: str, created_at: datetime | None = None) -> DatasetRecord:
    check_free(db, name)
    dataset = DatasetRecord(db.next_key("dataset"), name, description, created_at or now())
    db.add("datasets", **dataset._asdict())
    return dataset


def delete(db: Db, dataset: DatasetRecord) -> None:
    db.add("deleted", name=dataset.name, created_at=dataset.created_at)
    db.add("deleted", name=f"versions/{dataset.name}/{latest_number(db, dataset)}", created_at=dataset.created_at)
    for table in ("revisions", "tags", "versions", "imported"):
        db.run(f"DELETE FROM store.{table} WHERE dataset = ?", dataset.key)
    db.run("DELETE FROM store.datasets WHERE key = ?", dataset.key)


def mapping(db: Db, dataset: DatasetRecord) -> dict[str, str | None]:
    """Where imports were told to put their sources' columns."""
    stored = db.value("SELECT mapping FROM store.datasets WHERE key = ?", dataset.key)
    return decode(stored) if stored else {}


def remember_mapping(db: Db, dataset: DatasetRecord, columns: dict[str, str | None]) -> None:
    earlier = mapping(db, dataset)
    if (merged := earlier | columns) != earlier:
        db.run("UPDATE store.datasets SET mapping = ? WHERE key = ?", encode(merged).decode(), dataset.key)


def deleted(db: Db) -> list[tuple[str, datetime]]:
    """Datasets, experiments and tags deleted here, so that a dump can tell them from a colleague's new ones."""
    return [(name, utc(created_at)) for name, created_at in db.rows("SELECT name, created_at FROM store.deleted")]


def overview(db: Db) -> list[tuple[Any, ...]]:
    """Per dataset: name, description, latest version id, its rows, the number of versions, and when it was made."""
    return db.rows(
        """SELECT d.name, d.description, version_id(max(v.number)), coalesce(arg_max(v.example_count, v.number), 0),
            count(v.number), d.created_at
        FROM store.datasets d LEFT JOIN store.versions v ON v.dataset = d.key
        GROUP BY d.name, d.description, d.created_at ORDER BY lower(d.name)"""
    )


def latest_number(db: Db, dataset: DatasetRecord) -> int:
    require(db, dataset)
    return db.value("SELECT max(number) FROM store.versions WHERE dataset = ?", dataset.key) or 0


def tags(db: Db, dataset: DatasetRecord) -> dict[str, int]:
    return dict(db.rows("SELECT tag, number FROM store.tags WHERE dataset = ? ORDER BY tag", dataset.key))


def versions(db: Db, dataset: DatasetRecord, only: int | None = None) -> list[Version]:
    tagged: dict[int, list[str]] = {}
    for tag, number in tags(db, dataset).items():
        tagged.setdefault(number, []).append(tag)
    rows = db.rows(
        """SELECT number, created_at, example_count, note FROM store.versions
        WHERE dataset = ? AND number = coalesce(?, number) ORDER BY number""",
        dataset.key,
        only,
    )
    return [Version(n, utc(created), count, note, tuple(tagged.get(n, ()))) for n, created, count, note in rows]


def version(db: Db, dataset: DatasetRecord, number: int) -> Version | None:
    return next(iter(versions(db, dataset, number)), None)


def resolve_number(as_of: str | Version, latest: int, tagged: dict[str, int], where: str) -> int:
    """The version that `latest`, a tag, an id or a label names."""
    if isinstance(as_of, Version):
        as_of = as_of.id
    if not isinstance(as_of, str):
        raise InvalidInputError(f"as_of must be 'latest', a tag or a version such as 'v2', not {as_of!r:.80}.")
    if as_of == "latest":
        return latest
    number = version_number(as_of)
    if number is None:
        if as_of in tagged:
            return tagged[as_of]
        raise not_found("version or tag", as_of, [*tagged, "latest", *([f"v{latest}"] if latest else [])], where)
    if 1 <= number <= latest:
        return number
    held = "no version yet" if not latest else "only v1" if latest == 1 else f"v1 to v{latest}"
    raise NotFoundError(
        f"No version {as_of!r} in {where}.", f"It has {held}" + (f", tagged {listing(tagged)}." if tagged else ".")
    )


def resolve(db: Db, dataset: DatasetRecord, as_of: str | Version) -> Version | None:
    """None only for `latest` of a dataset that has no version."""
    number = resolve_number(as_of, latest_number(db, dataset), tags(db, dataset), f"dataset {dataset.name!r}")
    return version(db, dataset, number)


def columns(db: Db, dataset: DatasetRecord, number: int) -> Columns:
    stored = db.value("SELECT columns FROM store.versions WHERE dataset = ? AND number = ?", dataset.key, number)
    return decode(stored) if stored else {"inputs": {}, "reference_outputs": {}, "metadata": {}, "split": {}}


def tag_mark(dataset: DatasetRecord, tag: str, number: int) -> tuple[str, datetime]:
    """How `deleted` lists a tag that was taken off a version."""
    return f"{dataset.name} v{number} {tag}", dataset.created_at


def set_tag(db: Db, dataset: DatasetRecord, tag: str, number: int | None) -> None:
    if (before := tags(db, dataset).get(tag)) and before != number:
        name, created_at = tag_mark(dataset, tag, before)
        db.add("deleted", name=name, created_at=created_at)
    db.run("DELETE FROM store.tags WHERE dataset = ? AND tag = ?", dataset.key, tag)
    if number:
        db.add("tags", dataset=dataset.key, tag=tag, number=number)
