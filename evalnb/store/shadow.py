"""A copy of a workspace in memory, for when it must be brought up to date to be read, but cannot be written."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from evalnb.store import engines

Signature = list[tuple[int, int, int]]


def signature(file: Path) -> Signature:
    """Changes with every write to the database."""
    found = (path.stat() for path in (file, engines.log_of(file)) if path.exists())
    return [(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in found]


class Shadow:
    def __init__(self, file: Path, attached: duckdb.DuckDBPyConnection) -> None:
        """Takes over `attached`, a connection that has the file as `workspace`."""
        self._file, self._signature, self._engine = file, signature(file), attached
        try:
            attached.execute("ATTACH ':memory:' AS shadow; COPY FROM DATABASE workspace TO shadow")
            attached.execute("USE shadow; DETACH workspace; SET enable_external_access = false")
        except BaseException:
            attached.close()
            raise

    def is_current(self) -> bool:
        return signature(self._file) == self._signature

    @contextmanager
    def connected(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._engine.cursor() as connection:
            yield connection.execute("USE shadow")
