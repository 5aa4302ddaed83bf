"""The request cache: replies by a digest of what was asked, in a SQLite file beside the workspace's database.

Nothing depends on it. Whatever goes wrong in here counts as a miss.
"""

from __future__ import annotations

import sqlite3
import threading
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from evalnb.errors import StorageError
from evalnb.models.exchange import Reply

FILE_NAME = "cache.sqlite"
_WAIT_SECONDS = 2.0
_LOG_PAGES = 8_000  # between checkpoints, each of which waits for the disk and holds up the calls in flight
_MOST_FAILURES = 3  # in a row; after that a run goes on without the cache
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Kept(msgspec.Struct):
    """A reply, and when it was asked for. Requests that overlapped in one job do so again in its duration."""

    reply: Reply
    job: str
    started: float


_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(Kept).decode


class Cache:
    def __init__(self, workspace: Path) -> None:
        self._path = workspace / FILE_NAME
        self._connection: sqlite3.Connection | None = None
        self._turn, self._failures = threading.Lock(), 0
        self.in_flight: dict[str, object] = {}  # the keys being asked for now, each with its asker's token

    def get(self, key: str) -> Kept | None:
        for content, checksum in self._run("SELECT CAST(reply AS BLOB), checksum FROM replies WHERE key = ?", key):
            # SQLite does not notice a flipped byte, which would be a wrong answer.
            if content and zlib.crc32(key.encode() + content) == checksum:
                with suppress(msgspec.DecodeError):
                    return _decode(content)
        return None

    def put(self, key: str, kept: Kept) -> None:
        with suppress(UnicodeEncodeError):
            content = _encode(kept)
            checksum = zlib.crc32(key.encode() + content)
            self._run("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", key, content.decode(), checksum)

    def clear(self) -> None:
        """Emptied in place, since another kernel may have the file open."""
        try:
            with closing(self._connect(timeout=60)) as connection:
                connection.executescript("DELETE FROM replies; VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
        except (sqlite3.Error, OSError) as error:
            if not _is_damage(error):
                raise StorageError(f"{self._path} could not be emptied ({error}).", "Try again.") from None
            self._discard()

    def close(self) -> None:
        with self._turn:
            self._disconnect()

    def _run(self, sql: str, *params: Any) -> list[Any]:
        with self._turn:
            if self._failures >= _MOST_FAILURES:
                return []
            try:
                self._connection = self._connection or self._connect(_WAIT_SECONDS)
                rows, self._failures = self._connection.execute(sql, params).fetchall(), 0
                return rows
            except (sqlite3.Error, OSError) as error:
                self._failures += 1
                self._disconnect()
                if _is_damage(error):
                    self._discard()
                return []

    def _connect(self, timeout: float) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=timeout, isolation_level=None, check_same_thread=False)
        try:
            with FileLock(self._path.with_suffix(".lock"), timeout=timeout):  # changing the mode does not wait
                connection.executescript(
                    f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                    PRAGMA wal_autocheckpoint = {_LOG_PAGES};
                    CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT, checksum INTEGER);"""
                )
        except BaseException:
            connection.close()
            raise
        return connection

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = None

    def _discard(self) -> None:
        for ending in ("", "-wal", "-shm"):
            with suppress(OSError):
                self._path.with_name(FILE_NAME + ending).unlink()

    def __reduce__(self) -> tuple[Any, tuple[Path]]:
        return _in_worker, (self._path.parent,)


def _is_damage(error: Exception) -> bool:
    return (getattr(error, "sqlite_errorcode", 0) & 0xFF) in _DAMAGED


def _in_worker(workspace: Path) -> Cache | None:
    """A worker on another machine has no workspace, and so no cache."""
    return Cache(workspace) if workspace.is_dir() else None
