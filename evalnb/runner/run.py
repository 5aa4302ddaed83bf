"""One run in progress: what happens to each job, and why the run ends."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from evalnb.errors import EvalnbError, InvalidInputError, ServiceError, warn
from evalnb.models import prices
from evalnb.models.metering import Meter
from evalnb.records import secrets
from evalnb.results.progress import Progress
from evalnb.runner import attempts, billing, outages
from evalnb.runner.attempts import Attempt
from evalnb.runner.budget import Budget, Ending
from evalnb.runner.callers import Caller, HaltedError, Task
from evalnb.runner.claiming import Claim
from evalnb.runner.failures import Failure, failure_of
from evalnb.runner.jobs import Work, with_images
from evalnb.runner.outages import Held, Outages
from evalnb.runner.patience import Patience
from evalnb.runner.plan import Workload
from evalnb.runner.steps import CandidateStep, Job, ScoreStep, Step
from evalnb.specs.stops import Cancelled, Interrupted
from evalnb.store.journal import Result, Scored

SILENCE_SECONDS = 30
_TURN_SECONDS = 0.01
_UNFINISHED = Failure("The run ended before this row was finished.", is_refusal=True)
_GUESSED = (
    "A model was called from a thread that your function started. Such calls are counted and capped, but not cached, "
    "and may be booked to another row. Start the thread with contextvars.copy_context().run, or asyncio.to_thread."
)

Listener = Callable[[Result, list[Scored]], None]


class Run:
    def __init__(self, plan: Workload, claim: Claim, patience: Patience) -> None:
        self.name, self.total, self.settings = plan.name, plan.total, plan.settings
        self.journal, self.patience = claim.journal, patience
        self.jobs = patience.read_ahead(claim.jobs, self.halted)
        self.candidate = CandidateStep(plan.candidate) if plan.candidate else None
        self.scorers = [ScoreStep(evaluator) for evaluator in plan.evaluators]
        self.steps: list[Step] = [*([self.candidate] if self.candidate else []), *self.scorers]
        self.watcher = claim.watcher
        self.listener: Listener | None = None  # is told of each result once it is scored, on the run's thread
        self.ending: Ending | None = None
        self.budget = Budget(plan.settings, claim.spent, self.halt, lambda: self.ending)
        self.cache, self.outages = plan.cache(), Outages(may_retry=plan.settings.retries > 0)
        self.processed = 0  # jobs, including those that have no output and no candidate to make one
        self.done = self.errors = 0
        self.cached = claim.cached
        self.requests = 0  # to models, sent or answered by the cache
        self.first_error: str | None = None
        self.notes: dict[str, None] = {}
        self._called_for = 0  # jobs that needed a call, by which the time left is foreseen
        self._has_succeeded: set[Step] = set()
        self._metric_owners = dict(claim.metric_owners)
        self._started = self._last_heard = time.monotonic()
        secrets.remember_environment()
        for step in self.steps if claim.was_answered else ():
            self.outages.expect_answers(step)

    @property
    def has_work_to_keep(self) -> bool:
        return bool(self._called_for or self.budget.cost) or any(not step.is_free for step in self._has_succeeded)

    def halted(self) -> bool:
        return self.ending is not None

    def halt(self, ending: Ending) -> None:
        if self.ending is None or (ending.at_once and not self.ending.at_once):
            self.ending = ending

    def cancel(self, error: BaseException | None = None) -> None:
        self.halt(Ending(Cancelled("Cancelled."), error, at_once=True))

    def progress(self) -> Progress:
        now, jobs_left = time.monotonic(), self.total - self.processed
        silence = f"No reply for {now - self._last_heard:.0f} s" if now - self._last_heard >= SILENCE_SECONDS else None
        outage = str(self.outages.current) if self.outages.current else None
        return Progress(
            done=self.done,
            total=self.total,
            errors=self.errors,
            cost=self.budget.cost,
            seconds_left=(now - self._started) / self._called_for * jobs_left if self._called_for else None,
            cached=self.cached,
            waiting=self.patience.reason.removesuffix(".") or outage or (silence if jobs_left else None),
        )

    async def process(self, work: Work, caller: Caller, held: Held | None = None) -> None:
        """Make the calls that the job lacks. Each is journalled before the next starts.

        `held` is its step that failed before, and is now tried again.
        """
        steps = self.steps
        try:
            while work.step < len(steps):
                step, job = steps[work.step], work.job
                if step is self.candidate:
                    is_due = job.result is None
                else:
                    is_due = job.result is not None and job.result.output is not None and step.name not in job.scored
                if not is_due:
                    work.step += 1
                elif step.is_free:
                    self._keep(work, step, attempts.attempt_free(step, job), None)
                elif not await self._call(work, step, caller, held):
                    return
                held = None
        except HaltedError:
            return
        self.processed += 1
        self.done += work.job.result is not None
        self._called_for += work.has_called
        self.errors += work.has_failed or bool(work.job.result and work.job.result.error)
        if self.listener and work.job.result:
            self.listener(work.job.result, work.scores)
        if self.watcher and not self.ending:
            has_output = work.job.result is not None and work.job.result.output is not None
            if stop := self.watcher(work.job, work.scores if has_output else None):
                self.halt(Ending(stop))

    async def _call(self, work: Work, step: Step, caller: Caller, held: Held | None) -> bool:
        """False if the step failed and is held, because its service may be down."""
        job, started = work.job, time.monotonic()
        try:
            job = with_images(job)
        except EvalnbError as error:
            self._keep(work, step, attempts.failed(step, job, failure_of(error)), None)
            return True
        meter = held.task.meter.next_attempt() if held else Meter(self.budget, self.cache, job.repetition, job.asked)
        task = Task(step, job, meter)
        budget = self.budget
        while budget.cap and not budget.has_room_for(step) and not self.ending:
            await caller.pause(_TURN_SECONDS)
        budget.in_flight[step] += 1
        try:
            attempt = await caller.call(task, may_retry=self.outages.current is None)
        except BaseException:
            self._keep_unfinished(task)
            raise
        finally:
            budget.in_flight[step] -= 1
        self._last_heard = time.monotonic()
        if failure := attempt.failure:
            self._check_fatal(task, failure)
            was_down = self.outages.current
            if self.outages.holds(Held(work, task, attempt, started, is_second_try=held is not None)):
                if self.outages.current and not was_down and not self.settings.background:
                    warn(f"The endpoint of {step.name} has stopped answering, so the run waits for it. {failure.text}")
                return False
        self._keep(work, step, attempt, task.meter)
        if failure is None and (not task.meter.calls or any(not call.kept for call in task.meter.calls)):
            self._has_succeeded.add(step)
            for own_fault in self.outages.answered(step, started, called_model=bool(task.meter.calls)):
                await self._store_failure(own_fault, caller)
        return True

    def _check_fatal(self, task: Task, failure: Failure) -> None:
        is_fatal = failure.fatal or (failure.fatal_at_first and task.step not in self._has_succeeded)
        if is_fatal or failure.is_refusal:
            self._keep_unfinished(task, failure)
        if is_fatal:
            cause = f"{task.step.name} failed in a way that would fail every row: {failure.text}"
            self._interrupt(ServiceError(cause, failure.advice))
        if failure.is_refusal:
            raise HaltedError

    def _keep_unfinished(self, task: Task, failure: Failure = _UNFINISHED) -> None:
        """A step that was cut short leaves an entry only if it has paid for something, so that the cost is counted."""
        task.meter.is_closed = True
        if task.meter.sent:
            self._write(task.step, task.step.failed(task.job, failure, None), task.meter)
            self.done, self.errors = self.done + 1, self.errors + 1

    async def _store_failure(self, held: Held, caller: Caller) -> None:
        self._keep(held.work, held.task.step, held.attempt, held.task.meter)
        await self.process(held.work, caller)

    def check_outage(self) -> None:
        if self.outages.is_over_time and (outage := self.outages.current):
            minutes = f"{outages.LONGEST_SECONDS / 60:.0f} minutes"
            cause = f"The endpoint of {outage.step.name} did not answer for {minutes}: {outage.failure.text}"
            self.halt(Ending(Interrupted(cause), at_once=True))
            self.notes[f"{cause} Resume the run when it is back."] = None

    async def settle(self, caller: Caller) -> None:
        """At the end, what is still held failed on its own; unless the run was cut short, and a resume will tell."""
        while everything := self.outages.release():
            for held in everything:
                if self.ending:
                    self._keep_unfinished(held.task)
                else:
                    await self._store_failure(held, caller)

    def _keep(self, work: Work, step: Step, attempt: Attempt, meter: Meter | None) -> None:
        entries, failure = attempt.entries, attempt.failure
        if failure:
            self.first_error = self.first_error or f"{step.name}: {failure.text}"
        elif step is not self.candidate and (len(entries) > 1 or entries[0].metric != step.name):
            self._check_metric_names(step, entries)
        self._write(step, entries, meter)
        job = work.job
        if step is self.candidate:
            work.job = Job(job.row, job.repetition, entries[0])
        else:
            work.scores += entries
            work.has_failed = work.has_failed or failure is not None
        if meter and meter.asked:
            work.job = replace(work.job, asked=job.asked + meter.asked)
        work.step, work.has_called = work.step + 1, True

    def _write(self, step: Step, entries: list[Any], meter: Meter | None) -> None:
        bill = billing.bill(step, entries, meter)
        self.journal.write(entries)
        if bill is billing.NOTHING and not self.budget.cap:
            return
        if bill.paid is not None:
            self.budget.pay(bill.paid - (meter.paid_so_far if meter else 0))
        if bill.paid or not bill.cached:
            self.budget.learn_price(step, bill.paid or 0)
        if bill.is_unpriced:
            self.budget.pay_unknown(step.name)
        if bill.priced_as:
            self.notes[prices.assumption(bill.priced_as)] = None
        if meter and meter.is_guessed:
            self.notes[_GUESSED] = None
        self.cached += bill.cached
        self.requests += len(meter.sent) + bill.cached if meter else 0

    def _interrupt(self, error: EvalnbError) -> None:
        self.halt(Ending(Interrupted(error.cause), error, at_once=True))
        raise HaltedError

    def _check_metric_names(self, step: Step, entries: list[Scored]) -> None:
        """The names in a returned dict are only known now, so this is where two of one name are caught."""
        for entry in entries:
            if (owner := self._metric_owners.setdefault(entry.metric, step.name)) != step.name:
                source = owner if any(one.name == owner for one in self.scorers) else "the recorded scores"
                cause = f"Two metrics are named {entry.metric!r}, from {source} and {step.name}."
                self._interrupt(InvalidInputError(cause, "Rename one."))
