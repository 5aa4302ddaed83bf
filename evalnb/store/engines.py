"""DuckDB instances, kept idle between operations.

Starting one takes ten times as long as attaching a file to it. The file itself is attached for one operation only.
"""

from __future__ import annotations

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

CONFIG: dict[str, Any] = {
    "storage_compatibility_version": "v1.5.0",  # or DuckDB 1.5 cannot open what 2.0 wrote
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_idle: list[duckdb.DuckDBPyConnection] = []


def quoted(path: Path) -> str:
    return "'{}'".format(str(path).replace("'", "''"))


def log_of(file: Path) -> Path:
    """DuckDB's write-ahead log."""
    return file.with_name(f"{file.name}.wal")


def attach(file: Path, *, write: bool, merges: bool = False) -> duckdb.DuckDBPyConnection:
    """`merges` lets the checkpoint join small row groups, which rewrites their neighbours however large they are."""
    try:
        engine = _idle.pop()
    except IndexError:
        engine = duckdb.connect(config=CONFIG | {"temp_directory": _spill_folder()})
    try:
        if write:
            engine.execute(f"SET max_vacuum_tasks = {100 if merges else 0}")
        options = "TYPE duckdb" if write else "TYPE duckdb, READ_ONLY"
        engine.execute(f"ATTACH {quoted(file)} AS workspace ({options}); USE workspace")
    except BaseException:
        engine.close()
        raise
    return engine


def _spill_folder() -> str:
    """Made only if memory runs out."""
    try:
        return str(Path(tempfile.gettempdir(), f"evalnb-{secrets.token_hex(8)}"))
    except FileNotFoundError:  # Python finds no folder that it can write to, as on a full disk
        return ""


def release(engine: duckdb.DuckDBPyConnection, *, reusable: bool) -> None:
    """Let go of the file. Closing the engine does that too, and rolls back what was not committed."""
    try:
        with suppress(duckdb.Error):  # a checkpoint that fails leaves what was committed in the log
            if reusable and not _idle:
                engine.execute("USE memory; DETACH workspace")
                _idle.append(engine)
                return
    except BaseException:
        engine.close()
        raise
    engine.close()


def _close_idle() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_idle)  # a child would inherit an engine without its threads
