"""Storing the rows of a large import ahead of its version, in short turns, so that others get theirs.

Staged rows have a negative dataset key, which nothing reads. The transaction that makes the version adopts them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock

from evalnb.errors import EvalnbError
from evalnb.records import Row
from evalnb.store import locking, revisions
from evalnb.store.connection import Db
from evalnb.store.database import Store
from evalnb.store.revisions import Staged

ROWS_PER_TURN = 94_208  # over three quarters of a row group, or DuckDB would later rewrite them all to merge them
BYTES_PER_TURN = 128 * 1024 * 1024
_ROWS_PER_BATCH = 2_048


class TurnPerQuery(Db):
    """Reads that each take their own turn. What is worked out from them must be checked before it is written."""

    def __init__(self, store: Store) -> None:
        self._store, self._tables = store, dict[str, pa.Table]()

    @contextmanager
    def using(self, name: str, table: pa.Table | pa.RecordBatchReader) -> Iterator[None]:
        self._tables[name] = table
        yield
        del self._tables[name]

    def rows(self, sql: str, *params: Any) -> list[tuple[Any, ...]]:
        with self._turn() as db:
            return db.rows(sql, *params)

    def arrow(self, sql: str, *params: Any) -> pa.Table:
        with self._turn() as db:
            return db.arrow(sql, *params)

    @contextmanager
    def _turn(self) -> Iterator[Db]:
        with self._store.read() as db, ExitStack() as registered:
            for name, table in self._tables.items():
                registered.enter_context(db.using(name, table))
            yield db


@contextmanager
def staged(store: Store, rows: Sequence[Row], doing: str) -> Iterator[Staged]:
    """Whatever has not been adopted at the end of the block is deleted."""
    with store.write() as db:
        sweep(db, store.folder)
        ahead = Staged(-db.next_key("staging"), [])
        lock = FileLock(_lock_file(store.folder, ahead.key))
        lock.acquire()
    try:
        for table in _turns(rows):
            with store.write(doing) as db:
                db.configure("threads = 1")  # each would buffer its own rows
                db.insert("revisions", table, dataset=ahead.key, added=0)
                with db.using("turn", table):
                    ahead.shapes.extend(revisions.shapes_of(db, "turn"))
            del table  # before the next is made
            pa.default_memory_pool().release_unused()
        yield ahead
    finally:
        lock.release()
        with suppress(EvalnbError), store.write(doing) as db:  # or the next large import does it
            sweep(db, store.folder)


def sweep(db: Db, workspace: Path) -> None:
    """Delete what was staged by imports that failed or were killed."""
    for key in db.column("SELECT DISTINCT dataset FROM store.revisions WHERE dataset < 0"):
        if not locking.is_held(_lock_file(workspace, key)):
            db.run("DELETE FROM store.revisions WHERE dataset = ?", key)
    for path in workspace.glob("import-*.lock"):
        if not locking.is_held(path):
            path.unlink(missing_ok=True)


def _lock_file(workspace: Path, key: int) -> Path:
    return workspace / f"import-{-key}.lock"


def _turns(rows: Sequence[Row]) -> Iterator[pa.Table]:
    tables: list[pa.Table] = []
    count = size = 0
    for start in range(0, len(rows), _ROWS_PER_BATCH):
        tables.append(table := revisions.table_of([row.whole() for row in rows[start : start + _ROWS_PER_BATCH]]))
        count, size = count + len(table), size + table.nbytes
        if count >= ROWS_PER_TURN or size >= BYTES_PER_TURN or start + _ROWS_PER_BATCH >= len(rows):
            yield pa.concat_tables(tables)
            tables, count, size = [], 0, 0
