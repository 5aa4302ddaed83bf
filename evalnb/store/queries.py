"""Users' own SQL, and copies of the whole workspace."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa

from evalnb.errors import ConflictError, InvalidInputError
from evalnb.records import names
from evalnb.store import engines, experiments, image_files
from evalnb.store.database import FILE_NAME, Store
from evalnb.store.journal import Journal


def select(store: Store, query: str) -> pa.Table:
    """The connection is read-only and cannot reach other files; the check on the statement only makes the error
    clear."""
    names.check_text("query", query)
    with experiments.current(store) as db:
        try:
            db.configure("enable_external_access = false", "lock_configuration = true")
            statements = db.connection.extract_statements(query)
            if [one.type for one in statements] not in ([duckdb.StatementType.SELECT], [duckdb.StatementType.EXPLAIN]):
                raise InvalidInputError(
                    "ws.sql is read-only and runs one SELECT.", "Change data through a dataset's methods."
                )
            return db.arrow(query)
        except duckdb.InterruptException:
            raise
        except duckdb.Error as error:
            raise InvalidInputError(f"The query failed. {error}") from None


def backup(store: Store, folder: Path) -> None:
    """Copy the files under the lock. The copy then takes in its journals, so the original need not be writable."""
    target = folder / FILE_NAME
    # A read-only store has no lock of its own, so without DuckDB's a write could come between two of the files.
    with store.locked("backing it up"), store.kept_from_writers():
        if target.exists():
            raise ConflictError(f"{folder} already holds a workspace.", "Back up to a new folder.")
        for path in image_files.listed(store.folder):
            _copy(path, folder / path.relative_to(store.folder))
        for path in Journal.files_in(store.folder):
            with suppress(FileNotFoundError):  # its run has just been stored
                _copy(path, folder / path.relative_to(store.folder))
        if (log := engines.log_of(store.file)).exists():
            _copy(log, engines.log_of(target))
        _copy(store.file, target)  # last, so that a backup which opens is whole
    with experiments.current(Store(folder, store.timeout), write=True):
        pass


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name("copying.partial")
    try:
        shutil.copyfile(source, partial)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
