"""Finding the schemas, instances and traces that a caller names."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from evalnb.errors import InvalidInputError, NotFoundError, Remedy, listing, not_found, remedy_of
from evalnb.formats.cells import check_id
from evalnb.records import Example, names, values
from evalnb.records.schemas import Schema
from evalnb.store import Db, tasks
from evalnb.store.tasks import TaskRecord


def find_schema(task: TaskRecord, name: str) -> Schema:
    if (found := names.find(str(name), task.schemas)) is None:
        missing = not_found("schema", name, task.schemas, f"task {task.name!r}")
        raise InvalidInputError(missing.cause, remedy_of(missing))
    return task.schemas[found]


def find_position(task: TaskRecord, position_of: Callable[[str], int | None], instance: Any) -> int:
    """`instance` is an Example or an id, which a file may hold as a number."""
    given = instance.id if isinstance(instance, Example) else instance
    if type(given) is str and (position := position_of(given)) is not None:
        return position
    instance_id = check_id(values.plain(given))
    if instance_id is None or (position := position_of(instance_id)) is None:
        raise NotFoundError(
            f"No instance {given!r:.100} in task {task.name!r}.",
            Remedy("list_instances", "See task.progress() for the ids."),
        )
    return position


def stored_position(db: Db, task: TaskRecord, instance: Any) -> int:
    """`find_position` for a single instance, without reading every id."""
    return find_position(task, partial(_position_of, db, task.key), instance)


def _position_of(db: Db, key: int, instance_id: str) -> int | None:
    try:
        instance_id.encode()
    except UnicodeEncodeError:  # half a surrogate pair, which DuckDB cannot be given and no stored id has
        return None
    return tasks.position_of(db, key, instance_id)


def require_ids(wanted: Collection[str] | None, found: Collection[str], kind: str) -> None:
    if unknown := [one for one in wanted or () if one not in found]:
        raise NotFoundError(f"No {kind} {listing(unknown)}.", "Check the ids.")
