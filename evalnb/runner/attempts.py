"""One timed attempt at a step."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from inspect import isawaitable
from time import perf_counter
from typing import Any

import msgspec

from evalnb.models import loop, metering
from evalnb.models.metering import Meter
from evalnb.runner.failures import Failure, failure_of
from evalnb.runner.steps import Job, Step


class Attempt(msgspec.Struct, frozen=True):
    entries: list[Any]
    failure: Failure | None = None
    escaped: BaseException | None = None  # ends the run, and is raised again where the run can hear it


def failed(step: Step, job: Job, failure: Failure, duration: float | None = None) -> Attempt:
    return Attempt(step.failed(job, failure, duration), failure)


def _refused(step: Step, job: Job, reason: str) -> Attempt:
    return failed(step, job, Failure(reason, is_refusal=True))


def attempt_free(step: Step, job: Job) -> Attempt:
    """For a step that calls no model, and so needs no meter."""
    try:
        return Attempt(step.succeeded(job, step.call(job), 0.0))
    except Exception as error:
        return failed(step, job, failure_of(error))


def attempt(step: Step, job: Job, meter: Meter) -> Attempt:
    """Call on this thread."""
    start = perf_counter()
    try:
        with meter:
            value = step.call(job)
            if type(value) not in (str, bool) and isawaitable(value):
                value = loop.wait(value)
        made = Attempt(step.succeeded(job, value, perf_counter() - start))
    except (Exception, SystemExit) as error:
        made = failed(step, job, failure_of(error), perf_counter() - start)
    return _refused(step, job, meter.refusal) if meter.refusal else made


def attempt_in_thread(step: Step, job: Job, meter: Meter) -> Attempt:
    """What is no Exception, such as `pytest.fail`, would end the thread and leave the run waiting for good."""
    try:
        return attempt(step, job, meter)
    except BaseException as error:
        return Attempt([], escaped=error)


async def attempt_async(step: Step, job: Job, meter: Meter) -> Attempt:
    """Call on the running loop."""
    start = perf_counter()
    try:
        with metering.using(meter) if step.is_service else meter:  # no thread's call can be a service step's
            value = step.call(job)
            value = await value if isawaitable(value) else value
        made = Attempt(step.succeeded(job, value, perf_counter() - start))
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None
        made = failed(step, job, failure_of(error), perf_counter() - start)
    except KeyboardInterrupt as error:  # out of a task, it would stop the shared loop
        return Attempt([], escaped=error)
    return _refused(step, job, meter.refusal) if meter.refusal else made


def attempt_without_waiting(step: Step, job: Job, meter: Meter) -> Attempt:
    """For a meter that lets no request out, so that even an async step ends at once."""
    try:
        with meter:
            if isawaitable(value := step.call(job)):
                try:
                    next(value.__await__())
                except StopIteration as ended:
                    value = ended.value
        return Attempt(step.succeeded(job, value, 0.0))
    except Exception as error:
        return failed(step, job, failure_of(error))


async def within(timeout: float | None, step: Step, job: Job, meter: Meter, call: Awaitable[Attempt]) -> Attempt:
    """Waiting for the rate limit does not count towards the timeout."""
    if timeout is None:
        return await call
    task, start = asyncio.ensure_future(call), perf_counter()
    try:
        while (left := timeout + meter.paused_seconds() - (perf_counter() - start)) > 0:
            if (await asyncio.wait([task], timeout=left))[0]:
                return task.result()
    finally:
        task.cancel()
    meter.is_closed = True
    failure = Failure(
        f"TimeoutError: no answer within the timeout of {timeout:g} s.",
        transient=step.is_async,  # a plain function cannot be stopped, so trying again would pay twice
        may_be_outage=step.is_service,
    )
    return failed(step, job, failure, timeout + meter.paused_seconds())
