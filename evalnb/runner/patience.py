"""How a run goes on while something else holds its workspace."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from evalnb.errors import WorkspaceBusyError, warn
from evalnb.runner import outages
from evalnb.runner.callers import HaltedError
from evalnb.runner.steps import Job
from evalnb.store import Store, locking

JOBS_AHEAD = 50_000
BYTES_AHEAD = 64 * 1024 * 1024
WARN_AFTER_SECONDS = 5


class Patience:
    def __init__(self, store: Store, *, is_background: bool) -> None:
        self.reason = ""  # what the run is waiting for, if anything
        self._store, self._is_background = store, is_background

    @contextmanager
    def waiting(self, meanwhile: Callable[[], object], *, is_brief: bool = False) -> Iterator[None]:
        """Wait as long as for a model that is down, or with `is_brief` only as long as any other call."""
        started, has_warned = time.monotonic(), False

        def told(reason: str) -> None:
            nonlocal has_warned
            self.reason = reason
            if reason:
                meanwhile()
            if reason and not (has_warned or self._is_background) and time.monotonic() - started > WARN_AFTER_SECONDS:
                has_warned = True
                warn(f"{reason} What the run has finished is kept.")

        timeout = None if is_brief else max(self._store.timeout, outages.LONGEST_SECONDS)
        try:
            with locking.waiting(timeout=timeout, told=told, outlasts_own_clients=self._is_background and not is_brief):
                yield
        finally:
            self.reason = ""

    def read_ahead(self, batches: Iterator[list[Job]], halted: Callable[[], bool]) -> Iterator[list[Job]]:
        """The batches, read early while the workspace is free, so that there is work while it is not."""
        ahead: deque[tuple[list[Job], int]] = deque()

        def give_up_if_halted() -> None:
            if halted():
                raise HaltedError

        try:
            while True:
                while not ahead or (_has_room(ahead) and self._is_free()):
                    with self.waiting(give_up_if_halted):
                        batch = next(batches, None)
                    if batch is None:
                        while ahead:
                            yield ahead.popleft()[0]
                        return
                    ahead.append((batch, sum(map(_size, batch))))
                yield ahead.popleft()[0]
        except HaltedError:
            return

    def _is_free(self) -> bool:
        try:
            with locking.waiting(timeout=0), self._store.read():
                return True
        except WorkspaceBusyError:
            return False


def _has_room(ahead: deque[tuple[list[Job], int]]) -> bool:
    return sum(len(batch) for batch, _ in ahead) < JOBS_AHEAD and sum(size for _, size in ahead) < BYTES_AHEAD


def _size(job: Job) -> int:
    return job.row.size + len((job.result and job.result.output) or "")
