"""Examples. Each revision is stored once, with the version that added it and the version that ended it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalnb.records import DEFAULT_SPLIT, Row, Version
from evalnb.records.columns import PARTS, Target
from evalnb.records.values import encode, now
from evalnb.store import catalog
from evalnb.store.catalog import DatasetRecord
from evalnb.store.connection import Db, arrow_table

Positions = NDArray[np.int64]

# Positions order the rows. The gap lets a replace insert rows without moving their neighbours.
GAP = 1 << 20
_BATCH = 20_480
_LARGE = 250_000
ROW = "id, inputs, reference_outputs, metadata, split, match_key, position"
_TEXT, _BYTES = pa.large_string(), pa.large_binary()
_SCHEMA = pa.schema(zip(ROW.split(", "), [_TEXT] * 5 + [_BYTES, pa.int64()], strict=True))


class Shape(NamedTuple):
    """Rows that have the same fields and split."""

    first_position: int
    rows: int
    names: list[list[str] | None]  # of the fields in each part, and last of the split


class Staged(NamedTuple):
    """Rows that are stored ahead of their version, under `key` in place of a dataset's."""

    key: int
    shapes: list[Shape]


def in_version(dataset: DatasetRecord, number: int) -> str:
    return f"dataset = {dataset.key:d} AND added <= {number:d} AND (ended IS NULL OR ended > {number:d})"


def rows_of(table: pa.Table) -> list[Row]:
    kinds = (_TEXT, _BYTES, _BYTES, _BYTES, _TEXT, _BYTES, pa.int64())
    return list(map(Row, *(column.cast(kind).to_pylist() for column, kind in zip(table.columns, kinds, strict=True))))


def _select(db: Db, condition: str, *params: Any) -> list[Row]:
    rows = rows_of(db.arrow(f"SELECT {ROW} FROM store.revisions WHERE {condition}", *params))
    rows.sort(key=lambda row: row.position)  # nearly sorted already, and DuckDB would copy every cell to sort
    return rows


def all_rows(db: Db, dataset: DatasetRecord, number: int) -> list[Row]:
    return _select(db, in_version(dataset, number))


def rows_at(db: Db, dataset: DatasetRecord, number: int, positions: Positions) -> list[Row]:
    """The rows at `positions`, in that order."""
    catalog.require(db, dataset)
    if not len(positions):
        return []
    with db.using("wanted", pa.table({"position": positions})):
        rows = _select(
            db,
            f"{in_version(dataset, number)} AND position BETWEEN ? AND ? AND position IN (FROM wanted)",
            int(positions.min()),
            int(positions.max()),
        )
    return [rows[rank] for rank in np.searchsorted(np.sort(positions), positions).tolist()]


def matching(
    db: Db, dataset: DatasetRecord, number: int, ids: Collection[str], keys: Collection[bytes] = ()
) -> list[Row]:
    """The rows that have one of these ids or match keys."""
    found: list[Positions] = []
    for column, values, kind in (("id", ids, _TEXT), ("match_key", keys, _BYTES)):
        if values and number:
            with db.using("wanted", pa.table({"value": pa.array(list(values), kind)})):
                found.append(_positions(db, f"{in_version(dataset, number)} AND {column} IN (FROM wanted)"))
    return rows_at(db, dataset, number, np.unique(np.concatenate(found))) if found else []


def superseded(db: Db, dataset: DatasetRecord, ids: Collection[str], keys: Collection[bytes] = ()) -> list[Row]:
    """The earlier revisions of these examples, and of any example that once had one of these match keys."""
    with (
        db.using("ids", pa.table({"value": pa.array(list(ids), _TEXT)})),
        db.using("keys", pa.table({"value": pa.array(list(keys), _BYTES)})),
    ):
        ended = f"dataset = {dataset.key:d} AND ended IS NOT NULL"
        by_key = f"SELECT id FROM store.revisions WHERE {ended} AND match_key IN (FROM keys)"
        return _select(db, f"{ended} AND id IN (FROM ids UNION {by_key})")


def lifetimes(db: Db, dataset: DatasetRecord, ids: Collection[str]) -> Iterator[tuple[Row, int, int | None]]:
    """Every revision of these examples, with the version that added it and the one that ended it."""
    with db.using("ids", pa.table({"value": pa.array(list(ids), _TEXT)})):
        table = db.arrow(
            f"SELECT {ROW}, added, ended FROM store.revisions WHERE dataset = ? AND id IN (FROM ids)", dataset.key
        )
    rows = rows_of(table.drop_columns(["added", "ended"]))
    return zip(rows, table["added"].to_pylist(), table["ended"].to_pylist(), strict=True)


def _positions(db: Db, condition: str, *params: Any) -> Positions:
    return np.sort(db.arrow(f"SELECT position FROM store.revisions WHERE {condition}", *params)[0].to_numpy())


def _field_sql(field: Target) -> tuple[str, list[str]]:
    if field.field is None:
        return field.part, []
    return f"json_extract_string({field.part}, ?)", ["/" + field.field.replace("~", "~0").replace("/", "~1")]


def positions(
    db: Db,
    dataset: DatasetRecord,
    number: int,
    filters: Sequence[tuple[Target, list[str | None]]] = (),
    search: str = "",
) -> Positions:
    """Where the rows stand whose fields have one of the given texts, and that hold `search` in some value."""
    catalog.require(db, dataset)
    conditions, params = [in_version(dataset, number)], []
    for field, texts in filters:
        sql, path = _field_sql(field)
        conditions.append(f"list_contains(?::VARCHAR[], coalesce({sql}, ''))")
        params += [[text or "" for text in texts], *path]
    if search:
        # Values only: the JSON text would also match key names and escapes.
        leaves = " || ".join(f"coalesce(json_extract({part}, '$..*'), [])" for part in PARTS)
        holds = "json_type(leaf) NOT IN ('OBJECT', 'ARRAY') AND contains(lower(leaf->>'$'), lower(?))"
        quick = " OR ".join(f"contains(lower({part}), lower(?))" for part in PARTS)
        escaped = encode(search).decode()[1:-1]
        conditions.append(
            f"(contains(lower(id), lower(?)) OR CASE WHEN {quick} "
            f"THEN len(list_filter({leaves}, lambda leaf: {holds})) > 0 ELSE false END)"
        )
        params += [search, escaped, escaped, escaped, search]
    return _positions(db, " AND ".join(conditions), *params)


def field_texts(db: Db, dataset: DatasetRecord, number: int, fields: Sequence[Target]) -> pa.Table:
    """Each field of every row as text, in row order, after a first column of positions."""
    catalog.require(db, dataset)
    pieces = [_field_sql(field) for field in fields]
    selected = "".join(f", {sql} AS field_{index}" for index, (sql, _) in enumerate(pieces))
    paths = [path for _, some in pieces for path in some]
    sql = f"SELECT position{selected} FROM store.revisions WHERE {in_version(dataset, number)}"
    return db.arrow(sql, *paths).sort_by("position")


def differing(db: Db, dataset: DatasetRecord, first: int, second: int) -> tuple[list[Row], list[Row]]:
    """The revisions that only the first version holds, and those that only the second holds."""
    low, high = sorted((first, second))
    ended = _select(db, f"dataset = ? AND added <= {low:d} AND ended > {low:d} AND ended <= {high:d}", dataset.key)
    added = _select(db, f"{in_version(dataset, high)} AND added > {low:d}")
    return (ended, added) if first <= second else (added, ended)


def last_position(db: Db, dataset: DatasetRecord) -> int:
    return db.value("SELECT max(position) FROM store.revisions WHERE dataset = ?", dataset.key) or 0


def commit(
    db: Db,
    dataset: DatasetRecord,
    *,
    ended: Sequence[int],
    added: Sequence[Row],
    note: str,
    created_at: datetime | None = None,
    staged: Staged | None = None,
) -> Version:
    """Make the next version by ending the rows at some positions and adding others, which may be `staged`."""
    previous = catalog.version(db, dataset, catalog.latest_number(db, dataset))
    number = previous.number + 1 if previous else 1
    columns = catalog.columns(db, dataset, number - 1)
    if ended:
        with db.using("ending", pa.table({"position": pa.array(ended, pa.int64())})):
            db.run(
                """UPDATE store.revisions SET ended = ?
                WHERE dataset = ? AND ended IS NULL AND position BETWEEN ? AND ? AND position IN (FROM ending)""",
                *(number, dataset.key, min(ended), max(ended)),
            )
        _count_fields(
            columns, -1, shapes_of(db, f"store.revisions WHERE dataset = {dataset.key:d} AND ended = {number:d}")
        )
    if staged:
        db.run("UPDATE store.revisions SET dataset = ?, added = ? WHERE dataset = ?", dataset.key, number, staged.key)
        _count_fields(columns, 1, staged.shapes)
    elif added:
        _insert(db, dataset, number, added)
        _count_fields(
            columns, 1, shapes_of(db, f"store.revisions WHERE dataset = {dataset.key:d} AND added = {number:d}")
        )
    version = Version(
        number, created_at or now(), (previous.example_count if previous else 0) + len(added) - len(ended), note
    )
    db.add(
        "versions",
        dataset=dataset.key,
        number=number,
        created_at=version.created_at,
        example_count=version.example_count,
        note=note,
        columns=encode(
            {part: {name: n for name, n in counts.items() if n} for part, counts in columns.items()}
        ).decode(),
    )
    return version


def table_of(rows: Sequence[Row]) -> pa.Table:
    columns: list[list[Any]] = [
        [row.id for row in rows],
        [row.inputs for row in rows],
        [None if row.reference == b"null" else row.reference for row in rows],
        [row.metadata for row in rows],
        [row.split or DEFAULT_SPLIT for row in rows],
        [row.key for row in rows],
        [row.position for row in rows],
    ]
    return arrow_table(_SCHEMA, columns)


def _insert(db: Db, dataset: DatasetRecord, number: int, rows: Sequence[Row]) -> None:
    if len(rows) > _LARGE:  # or DuckDB would hold a second copy of them all until the commit
        db.configure("memory_limit = '400MB'", "write_buffer_row_group_count = 1")
    # One stream, since a transaction keeps every table that was registered in it.
    tables = (table_of([row.whole() for row in rows[start : start + _BATCH]]) for start in range(0, len(rows), _BATCH))
    stream = pa.RecordBatchReader.from_batches(_SCHEMA, (batch for table in tables for batch in table.to_batches()))
    db.insert("revisions", stream if len(rows) > _BATCH else next(tables), dataset=dataset.key, added=number)


def shapes_of(db: Db, rows: str) -> list[Shape]:
    found = db.rows(
        f"""SELECT min(position), count(*), json_keys(inputs), json_keys(reference_outputs), json_keys(metadata),
        [split] FROM {rows} GROUP BY ALL"""
    )
    return [Shape(position, count, names) for position, count, *names in found]


def _count_fields(columns: catalog.Columns, sign: int, shapes: list[Shape]) -> None:
    for shape in sorted(shapes, key=lambda shape: shape.first_position):
        for part, fields in zip((*PARTS, "split"), shape.names, strict=True):
            for field in fields or ():
                columns[part][field] = columns[part].get(field, 0) + sign * shape.rows
