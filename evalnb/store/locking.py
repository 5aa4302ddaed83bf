"""Turn-taking between the threads and processes that share a workspace.

A waiter holds nothing, so one that is suspended keeps nobody out.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from evalnb.errors import Remedy, WorkspaceBusyError

POLL_SECONDS = 0.005
TELL_AFTER_SECONDS = 0.3
_held: set[tuple[int, Path]] = set()  # by thread
_in_this_process: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


class _Patience(NamedTuple):
    timeout: float | None = None
    told: Callable[[str], object] | None = None
    outlasts_own_clients: bool = False


_patience: ContextVar[_Patience] = ContextVar("patience", default=_Patience())  # noqa: B039


@contextmanager
def waiting(
    *, timeout: float | None = None, told: Callable[[str], object] | None = None, outlasts_own_clients: bool = False
) -> Iterator[None]:
    """Change how the block waits for a workspace.

    `told` hears what a noticeable wait is for, again and again, and then "". It may raise to give up. Only work in the
    background can outlast a DuckDB client of this very process, since the user must be free to close it.
    """
    token = _patience.set(_Patience(timeout, told, outlasts_own_clients))
    try:
        yield
    finally:
        _patience.reset(token)


class Wait:
    """One wait, from its first try."""

    def __init__(self, timeout: float) -> None:
        patience = _patience.get()
        self.timeout = timeout if patience.timeout is None else patience.timeout
        self._told, self._has_told = patience.told, False
        self.outlasts_own_clients = patience.outlasts_own_clients
        self._started = time.monotonic()

    def goes_on(self, reason: Callable[[], str]) -> bool:
        """Sleep before the next try, unless the time is up."""
        waited = time.monotonic() - self._started
        if waited >= self.timeout:
            return False
        if self._told and waited >= TELL_AFTER_SECONDS:
            self._has_told = True
            self._told(f"Waiting for the workspace: {reason()}.")
        time.sleep(POLL_SECONDS)
        return True

    def end(self) -> None:
        if self._told and self._has_told:
            self._told("")


@contextmanager
def turn(folder: Path, timeout: float, *, doing: str = "", read_only: bool = False) -> Iterator[None]:
    """Hold the workspace. Those who wait meanwhile are told what you are `doing`.

    With `read_only` no file is touched, and it is DuckDB's own lock that keeps other processes apart.
    """
    if (holder := (threading.get_ident(), folder)) in _held:  # as when an error message asks for a handle's repr
        raise WorkspaceBusyError(f"The workspace {folder} is in the middle of another call on this thread.")
    wait, note = Wait(timeout), folder / "doing"
    with ExitStack() as held:
        if not read_only:
            _take_file_lock(folder, wait, held)
        _take_thread_lock(folder, wait, held)
        wait.end()
        if doing:
            held.callback(_remove, note)
            with suppress(OSError):  # a full disk must not stop the work over a courtesy
                note.write_text(doing, encoding="utf-8")
        _held.add(holder)
        held.callback(_held.discard, holder)
        yield


def _take_file_lock(folder: Path, wait: Wait, held: ExitStack) -> None:
    lock, knock = FileLock(folder / "workspace.lock"), folder / "waiting"
    held.callback(lock.release, force=True)
    if wait.timeout and knock.exists():
        time.sleep(2 * POLL_SECONDS)  # or a busy writer would retake the lock at once, and starve the others
    while not _try(lock):
        with suppress(OSError):
            knock.touch()
        if not wait.goes_on(lambda: _holder(folder)):
            raise _busy(folder, wait)
    _remove(knock)  # whoever still waits knocks again
    _remove(folder / "doing")  # left by a process that was killed


def _take_thread_lock(folder: Path, wait: Wait, held: ExitStack) -> None:
    """DuckDB's lock does not tell the threads of one process apart."""
    lock = _in_this_process[folder]
    while not lock.acquire(timeout=POLL_SECONDS):
        if not wait.goes_on(lambda: _holder(folder)):
            raise _busy(folder, wait)
    held.callback(lock.release)


def is_held(lock_file: Path) -> bool:
    """Whether someone has a `FileLock` on the file. Except on Windows, nothing is written to find out."""
    if sys.platform == "win32":
        if is_free := _try(lock := FileLock(lock_file)):
            lock.release()
        return not is_free
    import fcntl

    try:
        with lock_file.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _try(lock: FileLock) -> bool:
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return False
    return True


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _doing(folder: Path) -> str:
    try:
        return (folder / "doing").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _holder(folder: Path) -> str:
    return f"another kernel or program is {_doing(folder) or 'using it'}"


def _busy(folder: Path, wait: Wait) -> WorkspaceBusyError:
    why = f" It is {doing}." if (doing := _doing(folder)) else ""
    return WorkspaceBusyError(
        f"Another kernel or program kept the workspace {folder} busy for {wait.timeout:g} s.{why}",
        Remedy("wait_longer", "Try again, or open it with a longer Workspace(timeout=...)."),
    )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_this_process.clear)  # the threads that held them are gone
