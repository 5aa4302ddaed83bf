"""A run from its start to its end, whatever its results are stored as."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import threading
import time
from abc import ABC, abstractmethod
from concurrent import futures
from concurrent.futures import Future

from evalnb.errors import warn
from evalnb.models import loop
from evalnb.runner import scheduling
from evalnb.runner.bar import Bar, keep_bars_moving
from evalnb.runner.claiming import Claim
from evalnb.runner.patience import Patience
from evalnb.runner.plan import Workload
from evalnb.runner.run import Run
from evalnb.specs.stops import Cancelled, Stop, StoppedEarly
from evalnb.store import Store


async def _tick() -> None:
    while True:
        await asyncio.sleep(scheduling.TICK_SECONDS)
        keep_bars_moving()


class Driver(ABC):
    """`start` makes the calls, and a subclass writes their end back."""

    def __init__(self, store: Store, plan: Workload, claimed: Claim) -> None:
        with claimed.journal.closed_on_error():
            self.run = Run(plan, claimed, Patience(store, is_background=plan.settings.background))
        self.store = store
        self.finished: Future[None] = Future()
        self._error: BaseException | None = None
        self._thread: threading.Thread | None = None

    def runs_here(self) -> bool:
        """Whether waiting for the run on this thread would keep it from ending."""
        return threading.current_thread() is self._thread or threading.current_thread().name.startswith("evalnb-")

    def start(self) -> None:
        """Return when the run has ended, or at once for a run in the background."""
        bar = self._bar()
        if self.run.settings.background:
            context = contextvars.copy_context()
            threading.Thread(target=context.run, args=(self._execute, bar), name="evalnb-run", daemon=True).start()
        else:
            self._execute(bar)
            self._report()

    async def start_async(self) -> None:
        self._thread = threading.current_thread()
        with scheduling.heartbeat(self.run, self._bar()):
            ticking = asyncio.create_task(_tick())
            try:
                await scheduling.drive_async(self.run)
            finally:
                ticking.cancel()
        await loop.in_thread(self._finish)
        self._report()

    def wait(self, timeout: float | None) -> None:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not self.finished.done() and (left := deadline - time.monotonic()) > 0:
            futures.wait([self.finished], min(left, scheduling.TICK_SECONDS))
            keep_bars_moving()
        keep_bars_moving(at_once=True)

    def raise_error(self) -> None:
        if self._error:
            raise self._error

    def _bar(self) -> Bar | None:
        # Made on the caller's thread, so that it lands in the caller's cell.
        run = self.run
        if run.settings.progress is not True:
            return None
        return Bar(run.name, run.total, is_background=run.settings.background, latest=run.progress)

    def _execute(self, bar: Bar | None) -> None:
        self._thread = threading.current_thread()
        try:
            with scheduling.heartbeat(self.run, bar):
                scheduling.drive(self.run)
        except KeyboardInterrupt as error:
            self.run.cancel(error)
        finally:
            self._finish()

    def stop(self) -> Stop | None:
        """None if the run is complete, as it is when a cap or a cancel came with the last job."""
        run, ending = self.run, self.run.ending
        if ending and (run.processed < run.total or ending.error or isinstance(ending.stop, StoppedEarly)):
            return ending.stop
        return None

    @abstractmethod
    def _store_end(self) -> str | None:
        """Called under the workspace's lock. Returns how to go on after an error, if anything was kept."""

    def _release(self) -> None:  # noqa: B027
        """Called last, however the run ended."""

    def _finish(self) -> None:
        run = self.run
        self._error = run.ending.error if run.ending else None
        mark_end = functools.cache(lambda: run.journal.mark_end(self.stop()))
        try:
            with run.patience.waiting(mark_end, is_brief=isinstance(self.stop(), Cancelled)), self.store.locked():
                how_to_go_on = self._store_end()
                run.journal.close()
                run.journal.remove()
            if how_to_go_on and self._error:
                self._error.add_note(f"What finished is kept: {how_to_go_on}")
        except BaseException as error:
            mark_end()  # the journal stays, and is folded when next read
            error.add_note("What the run finished is kept, and is there when the workspace is next read.")
            self._error = self._error or error
        finally:
            run.journal.close()
            if run.cache:
                run.cache.close()
            self._release()
            self.finished.set_result(None)

    def _report(self) -> None:
        self.raise_error()
        warn(*self.run.notes)
        if self.run.first_error:
            warn(
                f"{self.run.errors:,} of {self.run.total:,} results of {self.run.name!r} failed. The first, "
                f"{self.run.first_error}"
            )
