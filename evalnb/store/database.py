"""One DuckDB connection per operation, under the workspace's lock.

DuckDB admits one process at a time, so the file is never held between operations, and no user code runs inside one.
"""

from __future__ import annotations

import errno
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import duckdb

from evalnb import images
from evalnb.errors import NotFoundError, Remedy, StorageError, WorkspaceBusyError
from evalnb.store import engines, locking
from evalnb.store.connection import Db
from evalnb.store.migrations import MIGRATIONS
from evalnb.store.shadow import Shadow

FILE_NAME = "workspace.duckdb"
WRITES_PER_MERGE = 32
CANNOT_WRITE = (OSError, duckdb.OperationalError, duckdb.FatalException, duckdb.SerializationException)
_HELD = re.compile(r"conflicting lock|could not set lock|being used by another", re.IGNORECASE)
_HELD_HERE = re.compile(r"file handle conflict", re.IGNORECASE)


class Store:
    """A workspace folder's database, created or migrated on opening."""

    def __init__(self, folder: Path, timeout: float, *, caches: bool = False, read_only: bool = False) -> None:
        """`caches` says whether runs use the request cache unless they are told otherwise."""
        self.folder, self.timeout, self.caches, self.read_only = folder, timeout, caches, read_only
        images.look_in(folder)
        self.file = folder / FILE_NAME
        self._shadow: Shadow | None = None
        self._is_old = False  # of an earlier format, and not to be migrated yet
        if read_only and not self.file.is_file():
            raise NotFoundError(f"There is no workspace in {folder}.", "Check the path, or open it for writing.")
        if not read_only:
            with self._errors():
                folder.mkdir(parents=True, exist_ok=True)
        with self.locked():
            if not self.file.exists():
                self._create()
            with self._attached() as db:
                self._is_old = self._format(db) < len(MIGRATIONS)
            if self._is_old and not read_only:
                with suppress(*CANNOT_WRITE):  # a full disk; the first write tries again
                    self._migrate()

    @contextmanager
    def read(self) -> Iterator[Db]:
        with self.locked(), self.connected() as db:
            yield db

    @contextmanager
    def write(self, doing: str = "") -> Iterator[Db]:
        """One transaction. An exception closes the connection uncommitted, which rolls it back."""
        with self.locked(doing), self.transaction() as db:
            yield db

    def write_if_allowed(self, doing: str = "") -> AbstractContextManager[Db]:
        """For what may find nothing to write. `check_writable` must come before any change."""
        return self.read() if self.read_only else self.write(doing)

    @contextmanager
    def locked(self, doing: str = "") -> Iterator[None]:
        """`doing` is what those who wait are told, such as "importing 300,000 rows"."""
        doing = "" if self.read_only else doing
        with self._errors(), locking.turn(self.folder, self.timeout, doing=doing, read_only=self.read_only):
            yield

    @contextmanager
    def transaction(self) -> Iterator[Db]:
        """`write`, for a caller who already holds the lock."""
        if self._is_old:
            self._migrate()
        with self.connected(write=True) as db:
            db.connection.begin()
            self._format(db)  # a newer evalnb may have migrated the file since it was opened
            yield db
            db.connection.commit()

    @contextmanager
    def connected(self, *, write: bool = False) -> Iterator[Db]:
        if not write and (self._is_old or self.is_shadowed()):
            with self.shadow_transaction(write=False) as db:
                yield db
        else:
            with self._attached(write=write) as db:
                yield db

    def kept_from_writers(self) -> AbstractContextManager[Db]:
        """DuckDB's own lock on the file, which also binds those who do not take ours."""
        return self._attached()

    def check_writable(self) -> None:
        if self.read_only:
            raise StorageError(
                f"The workspace {self.folder} was opened read-only.",
                Remedy("open_writable", "Open it without read_only to change it."),
            )

    def is_shadowed(self) -> bool:
        """Whether reads go to a copy in memory. Any write to the file ends that."""
        if self._shadow and not self._shadow.is_current():
            self._shadow = None
        return self._shadow is not None

    @contextmanager
    def shadow_transaction(self, *, write: bool = True) -> Iterator[Db]:
        """A transaction on the copy in memory, which is made if need be. The caller holds the lock."""
        if not self.is_shadowed() or self._shadow is None:
            shadow = Shadow(self.file, self._attach(write=False))
            with shadow.connected() as connection:
                _migrate(db := Db(connection), self._format(db))
            self._shadow = shadow
        with self._shadow.connected() as connection:
            connection.execute("BEGIN TRANSACTION" if write else "BEGIN TRANSACTION READ ONLY")
            yield Db(connection, is_shadow=True)
            connection.commit()

    @contextmanager
    def _attached(self, *, write: bool = False) -> Iterator[Db]:
        db, reusable = Db(self._attach(write=write)), False
        try:
            yield db
            reusable = not db.has_settings
        finally:
            engines.release(db.connection, reusable=reusable)

    def _attach(self, *, write: bool) -> duckdb.DuckDBPyConnection:
        if write:
            self.check_writable()
        wait, merges = locking.Wait(self.timeout), write and self._is_time_to_merge()
        while True:
            if not self.file.exists():
                raise StorageError(f"{self.file} is gone.", "Open the workspace again, or restore it from a backup.")
            try:
                connection = engines.attach(self.file, write=write, merges=merges)
            except duckdb.Error as error:
                self._wait_for_client(error, wait)
            else:
                wait.end()
                return connection

    def _wait_for_client(self, error: duckdb.Error, wait: locking.Wait) -> None:
        if not (here := _HELD_HERE.search(str(error))) and not _HELD.search(str(error)):
            raise error
        pid = re.search(r"PID (\d+)", str(error))
        held = f"is open in a DuckDB client, process {pid[1] if pid else os.getpid()}"
        if (here and not wait.outlasts_own_clients) or not wait.goes_on(lambda: f"it {held}"):
            raise WorkspaceBusyError(
                f"{self.file} {held}.",
                Remedy("close_client", "Close that connection; ws.sql() reads the workspace without holding it."),
            ) from None
        time.sleep(0.02)  # each try starts an engine

    def _is_time_to_merge(self) -> bool:
        """Writes are counted in a file, a byte each, so that short-lived programs take their turn too."""
        with suppress(OSError), (self.folder / "writes").open("ab", buffering=0) as tally:
            if tally.tell() >= WRITES_PER_MERGE:
                tally.truncate(0)
                return True
            tally.write(b".")
        return False

    def _migrate(self) -> None:
        with self._attached(write=True) as db:
            _migrate(db, self._format(db))
        self._is_old = False

    def _create(self) -> None:
        # Under another name first: a file cut short by a full disk would never open again.
        partial = self.file.with_name("creating.duckdb")
        for leftover in self.folder.glob("creating.duckdb*"):
            leftover.unlink()
        with duckdb.connect(partial, config=engines.CONFIG) as connection:
            _migrate(Db(connection), 0)
            connection.execute("CHECKPOINT")
        partial.replace(self.file)

    def _format(self, db: Db) -> int:
        try:
            found = db.counter("format")
        except duckdb.CatalogException:
            raise StorageError(f"{self.file} is not an evalnb workspace.", "Choose another folder.") from None
        if found > len(MIGRATIONS):
            raise StorageError(
                f"The workspace {self.folder} has format {found}, and this evalnb reads "
                f"up to format {len(MIGRATIONS)}.",
                "Upgrade evalnb to open it.",
            )
        return found

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, duckdb.InterruptException) as error:
            if "interrupt" in str(error).lower():  # how DuckDB reports Ctrl-C
                raise KeyboardInterrupt from None
            raise
        except CANNOT_WRITE as error:
            if not self.read_only and self.file.exists() and _is_forbidden(error):
                raise StorageError(
                    f"The workspace {self.folder} cannot be written: {error}.",
                    Remedy("read_only", "To read it as it is, open it with Workspace(path, read_only=True)."),
                ) from error
            raise StorageError(
                f"The workspace {self.folder} could not be read or written: {error}.",
                "Check the free space and permissions; what was saved before is untouched.",
            ) from error


def _is_forbidden(error: Exception) -> bool:
    return any(os.strerror(code) in str(error) for code in (errno.EACCES, errno.EPERM, errno.EROFS))


def _migrate(db: Db, found: int) -> None:
    for number in range(found, len(MIGRATIONS)):
        db.connection.begin()
        db.connection.execute(MIGRATIONS[number])
        db.set_counter("format", number + 1)
        db.connection.commit()
