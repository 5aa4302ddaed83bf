"""A run's jobs: every repetition of every row, with what is already stored for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from evalnb.datasets.selection import Selection
from evalnb.runner.plan import Plan
from evalnb.runner.steps import Job
from evalnb.store import experiments, results
from evalnb.store.journal import Entry, Result, Scored
from evalnb.store.revisions import Positions

_BATCH = 10_000


class Work:
    """A job on its way through its steps."""

    __slots__ = ("has_called", "has_failed", "job", "scores", "step")

    def __init__(self, job: Job) -> None:
        self.job, self.scores = job, list[Scored]()
        self.step = 0  # the index of the next one
        self.has_called = self.has_failed = False


def with_images(job: Job) -> Job:
    """With the bytes of its stored images, so that functions and remote workers need no workspace."""
    row = job.row.with_images()
    return job if row is job.row else replace(job, row=row)


def jobs_of(plan: Plan, key: int) -> Iterator[list[Job]]:
    if plan.known or plan.continues:
        return stored_jobs(plan.selection, key, plan.repetitions, plan.order)
    repetitions = range(plan.repetitions)
    batches = plan.selection.batches(plan.order, _rows_per_batch(plan.repetitions))
    return ([Job(row, repetition) for row in rows for repetition in repetitions] for rows in batches)


def jobs_before_claiming(plan: Plan, positions: Positions) -> Iterator[Job]:
    """The jobs at `positions` as the run would find them: without the failures that a resume tries again."""
    entries = list(plan.known)
    if plan.continues:
        with experiments.current(plan.selection.store) as db:
            found: list[Entry] = [
                *results.results(db, plan.continues.key, positions),
                *results.scores(db, plan.continues.key, positions),
            ]
        entries = [entry for entry in found if not entry.error]
    known = {(one.position, one.repetition): one for one in entries if isinstance(one, Result)}
    scored = defaultdict(set)
    for score in (one for one in entries if isinstance(one, Scored)):
        scored[score.position, score.repetition].add(score.evaluator)
    for row in plan.selection.rows(positions):
        for repetition in range(plan.repetitions):
            yield Job(
                row, repetition, known.get((row.position, repetition)), scored.get((row.position, repetition), ())
            )


def _rows_per_batch(repetitions: int) -> int:
    return max(_BATCH // repetitions, 1)


def stored_jobs(
    selection: Selection, key: int, repetitions: int, order: Positions | None = None
) -> Iterator[list[Job]]:
    size, order = _rows_per_batch(repetitions), selection.positions if order is None else order
    for index, rows in enumerate(selection.batches(order, size)):
        positions = order[index * size : (index + 1) * size]
        with selection.store.read() as db:
            known = {(result.position, result.repetition): result for result in results.results(db, key, positions)}
            scored = defaultdict(set)
            for score in results.scores(db, key, positions):
                scored[score.position, score.repetition].add(score.evaluator)
        yield [
            Job(row, repetition, known.get((row.position, repetition)), scored.get((row.position, repetition), ()))
            for row in rows
            for repetition in range(repetitions)
        ]
