"""Giving back the space of what was deleted, which DuckDB reuses but keeps."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from evalnb.errors import StorageError
from evalnb.store import engines, image_files, staging
from evalnb.store.database import Store

PARTIAL_NAME = "compacting.duckdb"


def compact(store: Store) -> int:
    """Write a fresh file and rename it over the old one, so a kill leaves one or the other. Returns the bytes freed."""
    partial = store.folder / PARTIAL_NAME
    with store.locked("compacting it"):
        with store.transaction() as db:
            staging.sweep(db, store.folder)
            image_files.remove_unused(db, store.folder)
        _remove_partial(store.folder)
        try:
            with store.connected(write=True) as db:
                db.configure("max_vacuum_tasks = 0")  # an engine with settings is closed, whatever it has attached
                db.run("CHECKPOINT")
                db.run(f"ATTACH {engines.quoted(partial)} AS fresh (TYPE duckdb)")
                db.run("COPY FROM DATABASE workspace TO fresh")
                db.run("CHECKPOINT fresh")
            freed = store.file.stat().st_size - partial.stat().st_size
            if freed > 0:
                _swap(partial, store.file)
            return max(freed, 0)
        finally:
            _remove_partial(store.folder)


def _swap(partial: Path, file: Path) -> None:
    if any((log := engines.log_of(path)).exists() and log.stat().st_size for path in (partial, file)):
        raise StorageError(f"{file} was written while it was compacted.", "Close other DuckDB clients and try again.")
    shutil.copymode(file, partial)
    with partial.open("rb+") as written:
        os.fsync(written.fileno())
    partial.replace(file)
    if os.name == "posix":  # or a power cut could bring the old file back under later writes
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _remove_partial(folder: Path) -> None:
    for leftover in folder.glob(f"{PARTIAL_NAME}*"):
        leftover.unlink()
