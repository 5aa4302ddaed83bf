"""What imports from tasks and traces last wrote to a dataset's rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import msgspec
import pyarrow as pa

from evalnb.store.catalog import DatasetRecord
from evalnb.store.connection import Db


class Written(msgspec.Struct):
    """A digest of each cell, by column. If an import `made_the_row`, it left every other cell empty."""

    cells: dict[str, str]
    made_the_row: bool = False


def select(db: Db, dataset: DatasetRecord, ids: Collection[str] | None = None) -> dict[str, Written]:
    with db.using("wanted", pa.table({"id": pa.array(list(ids or ()), pa.large_string())})):
        only = "" if ids is None else "AND id IN (FROM wanted)"
        rows = db.rows(f"SELECT id, written FROM store.imported WHERE dataset = ? {only} ORDER BY id", dataset.key)
    return {example_id: msgspec.json.decode(text, type=Written) for example_id, text in rows}


def put(db: Db, dataset: DatasetRecord, by_id: Mapping[str, Written]) -> None:
    if not by_id:
        return
    table = pa.table({"id": list(by_id), "written": [msgspec.json.encode(one).decode() for one in by_id.values()]})
    with db.using("incoming", table):
        db.run("DELETE FROM store.imported WHERE dataset = ? AND id IN (SELECT id FROM incoming)", dataset.key)
    db.insert("imported", table, dataset=dataset.key)
