"""The append-only file in which a run keeps each result from the moment it exists.

A line is one `os.write`, so `kill -9` loses nothing that was handed over. The run holds a lock beside the file,
which is how others tell a live run from a dead one.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from evalnb.errors import ConflictError, StorageError
from evalnb.specs.stops import Interrupted, Stop
from evalnb.store import locking

_READ_BYTES = 4 * 1024 * 1024


class Calls(msgspec.Struct, omit_defaults=True):
    """The model requests behind an entry, where what was paid is not simply the entry's tokens and cost."""

    sent: int
    cached: int
    is_unpriced: bool = False
    priced_as: str | None = None
    paid_input_tokens: int | None = None
    paid_output_tokens: int | None = None
    paid_cost: float | None = None


class Result(msgspec.Struct, array_like=True, gc=False, tag="result"):
    """One call of the candidate. `output` and `steps` are JSON text; an `output` of None means there is none."""

    position: int
    repetition: int
    example_id: str
    output: str | None = None
    error: str | None = None
    duration: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    steps: str | None = None
    reused: bool = False
    finish_reason: str | None = None
    calls: str | None = None  # Calls, as JSON text


class Scored(msgspec.Struct, array_like=True, gc=False, tag="score"):
    """One score of one result."""

    position: int
    repetition: int
    evaluator: str
    metric: str
    value: float | None = None
    comment: str | None = None
    error: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    label: str | None = None  # a category, or the label that a classifier gave
    expected_label: str | None = None  # set for a classifier
    calls: str | None = None


Entry = Result | Scored
_encode = msgspec.json.Encoder().encode
_decoder = msgspec.json.Decoder(list[Entry])
_stop_decoder: msgspec.json.Decoder[Stop | None] = msgspec.json.Decoder(Stop | None)


class Journal:
    def __init__(self, workspace: Path, run: int | str) -> None:
        self.path = workspace / "runs" / f"{run}.jsonl"
        self._cancel = self.path.with_suffix(".cancel")
        self._end = self.path.with_suffix(".end")
        self._lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        self._file: int | None = None
        self._writing = threading.Lock()

    @staticmethod
    def files_in(workspace: Path) -> list[Path]:
        """All that the journals of a workspace know, without their locks."""
        return [path for path in (workspace / "runs").glob("*") if path.suffix in (".jsonl", ".end")]

    def start(self) -> None:
        """Claim the run. Call it, like `is_live`, only while holding the workspace."""
        self.path.parent.mkdir(exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise ConflictError("The experiment is still running.", "Wait for it or cancel it first.") from None
        self._cancel.unlink(missing_ok=True)
        self._end.unlink(missing_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._file = os.open(self.path, flags, 0o666)

    @contextmanager
    def closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def write(self, entries: Sequence[Entry]) -> None:
        """One line, so that the scores of one evaluator are kept all or not at all."""
        line = _encode(entries) + b"\n"
        with self._writing:
            if self._file is None:
                return  # a call that was abandoned has returned after the run's end
            try:
                while line:
                    line = line[os.write(self._file, line) :]
            except OSError as error:
                self._shut()  # nothing may follow a torn line
                raise StorageError(
                    f"Results cannot be saved to {self.path} ({error.strerror}).", "Free space and resume."
                ) from None

    def sync(self) -> None:
        if (file := self._file) is not None:
            os.fsync(file)

    def mark_end(self, stop: Stop | None) -> None:
        """Note how the run ended, when that cannot be stored now. Without the note it counts as interrupted."""
        with suppress(OSError):
            self.sync()
            self._end.write_bytes(_encode(stop))

    def stop(self) -> Stop | None:
        """How a run that is no longer live ended. None if it was complete."""
        try:
            return _stop_decoder.decode(self._end.read_bytes())
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            return Interrupted("The process ended before the run did.")

    def close(self) -> None:
        with self._writing:
            self._shut()
        self._lock.release(force=True)

    def _shut(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def is_live(self) -> bool:
        if not self.path.exists():
            return False
        return locking.is_held(Path(self._lock.lock_file))

    def is_long(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > _READ_BYTES

    def read(self, offset: int) -> Iterator[tuple[list[Entry], int]]:
        """Entries from `offset` on, in chunks, each with the offset reached. A torn last line is left out."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(offset)
            end = os.fstat(file.fileno()).st_size  # a live run may write faster than this reads
            while offset < end and (lines := file.readlines(_READ_BYTES)):
                if not lines[-1].endswith(b"\n"):
                    lines.pop()
                    end = 0
                offset += sum(map(len, lines))
                yield _entries(lines), offset

    def request_cancel(self) -> None:
        self._cancel.touch()

    def cancel_requested(self) -> bool:
        return self._cancel.exists()

    def remove(self) -> None:
        for path in (self.path, self._cancel, self._end, Path(self._lock.lock_file)):
            path.unlink(missing_ok=True)


def _entries(lines: list[bytes]) -> list[Entry]:
    entries: list[Entry] = []
    for line in lines:
        try:
            entries += _decoder.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue  # a power cut can leave unwritten blocks; those results count as missing
    return entries
