"""Handing out a run's jobs until it ends: on this thread, on the shared loop, or on the caller's loop."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import itertools
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from queue import Empty, SimpleQueue

from evalnb.models import loop
from evalnb.runner import attempts, garbage
from evalnb.runner.bar import Bar, keep_bars_moving
from evalnb.runner.budget import Ending
from evalnb.runner.callers import Caller, Errands, LoopCaller
from evalnb.runner.failures import failure_of
from evalnb.runner.jobs import Work
from evalnb.runner.remote import RemoteCaller
from evalnb.runner.run import Run
from evalnb.runner.settings import DEFAULT_CONCURRENCY
from evalnb.runner.steps import Job
from evalnb.specs.stops import Interrupted

TICK_SECONDS = 0.1
SYNC_SECONDS = 1.0
GRACE_SECONDS = 2.0  # for calls in flight, which are paid for, when a run is cancelled


def drive(run: Run) -> None:
    """Block until the run ends. Whatever ends it is left in `run.ending`."""
    settings = run.settings
    limited = settings.concurrency or settings.timeout or settings.rate_limit or settings.executor
    with _recording_errors(run):
        if limited or any(step.is_async for step in run.steps):
            _drive_from_loop(run)
        else:
            _drive_here(run)


async def drive_async(run: Run) -> None:
    with _recording_errors(run):
        await _work(run, None)


@contextlib.contextmanager
def _recording_errors(run: Run) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, asyncio.CancelledError) as error:
        run.cancel(error)
    except BaseException as error:
        run.halt(Ending(Interrupted(failure_of(error).text), error, at_once=True))


async def _take_one(run: Run, caller: Caller, next_job: Callable[[], Awaitable[Job | None]]) -> bool:
    """Process a job, or wait a moment for a service that is down. False once there is nothing left to do."""
    outages = run.outages
    if run.ending:
        return False
    if outages.current:
        run.check_outage()
        if run.ending or not outages.take_turn():
            await caller.pause(TICK_SECONDS)
            return True
        try:
            # A new row makes the better probe, since those that are held may fail for reasons of their own.
            if job := await next_job():
                await run.process(Work(job), caller)
            elif held := outages.oldest():
                await run.process(held.work, caller, held)
        finally:
            outages.end_turn()
    elif outages.again:
        held = outages.again.popleft()
        await run.process(held.work, caller, held)
    elif (job := await next_job()) and not run.ending:
        await run.process(Work(job), caller)
    else:
        return False
    return True


def _drive_here(run: Run) -> None:
    caller, jobs = Caller(run.settings, run.budget, run.halted), itertools.chain.from_iterable(run.jobs)

    async def next_job() -> Job | None:
        return next(jobs, None)

    async def everything() -> None:
        with _recording_errors(run):
            while await _take_one(run, caller, next_job):
                keep_bars_moving()
        await run.settle(caller)

    with contextlib.suppress(StopIteration):
        everything().send(None)  # this caller never suspends, so one step runs it all


def _drive_from_loop(run: Run) -> None:
    loop.check_may_block()
    errands: Errands = SimpleQueue()
    work = loop.submit(_work(run, errands))
    work.add_done_callback(lambda _: errands.put(None))  # type: ignore[arg-type]
    while not work.done():
        errand = None
        try:
            keep_bars_moving()
            with contextlib.suppress(Empty):
                if errand := errands.get(timeout=TICK_SECONDS):
                    loop.fulfil(errand[0], attempts.attempt, *errand[1:])
        except KeyboardInterrupt as error:
            if run.ending and run.ending.at_once:
                work.cancel()  # a second Ctrl-C does not wait
            run.cancel(error)
            if errand:
                errand[0].cancel()
    work.result()


def _caller(run: Run, errands: Errands | None) -> Caller:
    settings = run.settings
    if settings.executor:
        return RemoteCaller(settings, run.budget, run.halted, run.steps, run.total)
    workers = settings.concurrency or (DEFAULT_CONCURRENCY if any(step.is_async for step in run.steps) else 1)
    return LoopCaller(settings, run.budget, run.halted, workers, errands)


async def _work(run: Run, errands: Errands | None) -> None:
    caller = _caller(run, errands)
    await caller.open()
    batch: Iterator[Job] = iter(())
    fetching: asyncio.Task[bool] | None = None

    async def fetch() -> bool:
        nonlocal batch, fetching
        if (jobs := await loop.in_thread(next, run.jobs, None)) is not None:
            batch, fetching = iter(jobs), None
        return jobs is not None

    async def next_job() -> Job | None:
        nonlocal fetching
        while (job := next(batch, None)) is None:
            fetching = fetching or asyncio.create_task(fetch())
            if not await asyncio.shield(fetching):  # all workers wake together, so their calls can be batched
                return None
        return job

    async def worker() -> None:
        with _recording_errors(run):
            while await _take_one(run, caller, next_job):
                await asyncio.sleep(0)  # a job that never waits must not starve the loop

    tasks = {asyncio.create_task(worker()) for _ in range(min(caller.workers, run.total))}
    try:
        with garbage.room_for(len(tasks)):
            while tasks and not (run.ending and run.ending.at_once):
                _, tasks = await asyncio.wait(tasks, timeout=TICK_SECONDS)
        if tasks:
            _, tasks = await asyncio.wait(tasks, timeout=GRACE_SECONDS)
        for task in tasks:
            task.cancel()
        if tasks:  # so that they can journal what they have paid
            await asyncio.wait(tasks, timeout=TICK_SECONDS)
        await run.settle(caller)
    finally:
        for task in tasks:
            task.cancel()
        caller.close()


@contextlib.contextmanager
def heartbeat(run: Run, bar: Bar | None) -> Iterator[None]:
    """Beside the run: show progress at 10 Hz, flush the journal each second, and notice a cancel from elsewhere."""
    report = bar or (run.settings.progress if callable(run.settings.progress) else lambda _: None)
    finished = threading.Event()

    def beat() -> None:
        synced = time.monotonic()
        while not finished.wait(TICK_SECONDS):
            with _recording_errors(run):
                if run.journal.cancel_requested():
                    run.cancel()
                if time.monotonic() - synced >= SYNC_SECONDS:
                    synced = time.monotonic()
                    run.journal.sync()
                report(run.progress())

    thread = threading.Thread(target=contextvars.copy_context().run, args=(beat,), name="evalnb-heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        with _recording_errors(run):
            report(run.progress())
        if bar:
            bar.close(has_failed=run.ending is None or isinstance(run.ending.stop, Interrupted))
