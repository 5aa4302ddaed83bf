"""What a plan would cost. Each request is built and looked up in the cache, and none is sent."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from evalnb import markup
from evalnb.errors import EvalnbError
from evalnb.models import Request, Spend
from evalnb.models.cache import Cache
from evalnb.models.metering import Meter, RefusedError
from evalnb.results.precedents import Precedent, precedent_for
from evalnb.results.progress import money
from evalnb.runner import attempts
from evalnb.runner.attempts import Attempt
from evalnb.runner.jobs import jobs_before_claiming, with_images
from evalnb.runner.plan import Plan, Workload
from evalnb.runner.steps import CandidateStep, Job, ScoreStep, Step
from evalnb.store.journal import Result

MOST_JOBS = 20_000  # a larger run is foreseen from a sample
CHARACTERS_PER_TOKEN = 4
IMAGE_TOKENS = 1_000
ASSUMED_REPLY_TOKENS = 200


@dataclass(frozen=True, slots=True, repr=False)
class Estimate:
    """`calls` is how many model requests a run would make, and `cached` how many of those it would not have to send.

    `cost` is in dollars, for the rest. What cannot be known is None. `notes` say what the figures rest on.
    """

    calls: int | None
    cached: int | None
    cost: float | None
    notes: list[str]

    def __str__(self) -> str:
        if self.calls is None:
            return "Calls and cost unknown"
        if not self.calls:
            return "No model calls"
        cached = f", {self.cached:,} of them cached" if self.cached else ""
        cost = "cost unknown" if self.cost is None else f"about {money(self.cost)}" if self.cost else "free"
        return f"{markup.count(self.calls, 'call')}{cached} · {cost}"

    def __repr__(self) -> str:
        return f"<Estimate {self}>"

    def _repr_html_(self) -> str:
        return markup.card(str(self), *map(markup.muted, self.notes), kind="Estimate")


class _Listener:
    """A gate that notes a request in place of letting it out."""

    request: Request | None = None

    def reserve(self, request: Request) -> float:
        self.request = request
        raise RefusedError

    def refusal(self, is_first: bool) -> None:
        return None

    def pay(self, cost: float) -> None:
        pass


@dataclass
class _Tally:
    cached: int = 0
    sizes: list[int] = field(default_factory=list)  # the input tokens of each request that would be sent
    unseen_outputs: int = 0  # how many of those will also hold an output that does not exist yet


def estimate(plan: Plan) -> Estimate:
    candidate = CandidateStep(plan.candidate) if plan.candidate else None
    judges = [step for step in map(ScoreStep, plan.evaluators) if step.model]
    if candidate and not (candidate.model or candidate.is_free):
        return Estimate(None, None, None, ["What a function or an agent spends cannot be known before it runs."])
    notes = ["Any model calls that your own evaluators make come on top."] * plan.has_own_evaluators
    if not judges and not (candidate and candidate.model):
        return Estimate(0, 0, 0.0, notes)

    positions, scale = plan.selection.positions, 1.0
    if plan.total > MOST_JOBS:
        size = max(MOST_JOBS // plan.repetitions, 1)
        scale, positions = len(positions) / size, np.sort(np.random.default_rng(0).choice(positions, size, False))
        notes.append(f"Scaled up from a sample of {size:,} examples.")
    tallies: dict[Step, _Tally] = defaultdict(_Tally)
    with closing(cache) if (cache := plan.cache()) else nullcontext():
        for job in jobs_before_claiming(plan, positions):
            _walk(job, candidate, judges, cache, tallies)

    costs = list(_costs(plan, candidate, tallies, notes))
    cached = round(scale * sum(tally.cached for tally in tallies.values()))
    return Estimate(
        calls=cached + round(scale * sum(len(tally.sizes) for tally in tallies.values())),
        cached=cached,
        cost=None if None in costs else scale * sum(filter(None, costs)),
        notes=notes,
    )


def _walk(
    job: Job, candidate: CandidateStep | None, judges: list[ScoreStep], cache: Cache | None, tallies: dict[Step, _Tally]
) -> None:
    with suppress(EvalnbError):  # a missing image is that row's error
        job = with_images(job)
    is_seen = True
    if job.result is None and candidate:
        attempt, job, is_sent = _rehearse(candidate, job, cache, tallies[candidate])
        placeholder = Result(job.row.position, job.repetition, str(job.row.id), '""')
        job, is_seen = replace(job, result=placeholder if is_sent else attempt.entries[0]), not is_sent
    if job.result is None or job.result.output is None:
        return
    for judge in (one for one in judges if one.name not in job.scored):
        attempt, job, is_sent = _rehearse(judge, job, cache if is_seen else None, tally := tallies[judge])
        if not is_seen and not is_sent and attempt.failure:  # it looked for a part of the placeholder
            tally.sizes.append(len(job.row.inputs) // CHARACTERS_PER_TOKEN + ASSUMED_REPLY_TOKENS)
        tally.unseen_outputs += not is_seen


def _rehearse(step: Step, job: Job, cache: Cache | None, tally: _Tally) -> tuple[Attempt, Job, bool]:
    """The attempt, the job after it, and whether a request would have been sent."""
    if step.is_free:
        return attempts.attempt_free(step, job), job, False
    meter = Meter(listener := _Listener(), cache, job.repetition, job.asked)
    attempt = attempts.attempt_without_waiting(step, job, meter)
    tally.cached += len(meter.calls)
    if listener.request:
        tally.sizes.append(_tokens_in(listener.request))
    return attempt, replace(job, asked=job.asked + meter.asked), listener.request is not None


def _tokens_in(request: Request) -> int:
    """By bytes, which also suits scripts that take a token for each character."""
    contents = [message.get("content") or "" for message in request.messages]
    parts = [part for content in contents for part in (content if isinstance(content, list) else [content])]
    texts = [part for part in parts if not (isinstance(part, dict) and "image_url" in part)]
    size = len(json.dumps([texts, request.tools], ensure_ascii=False).encode(errors="replace"))
    return size // CHARACTERS_PER_TOKEN + IMAGE_TOKENS * (len(parts) - len(texts)) + 4 * len(contents)


def _costs(
    plan: Plan, candidate: CandidateStep | None, tallies: dict[Step, _Tally], notes: list[str]
) -> Iterator[float | None]:
    output_tokens = ASSUMED_REPLY_TOKENS
    for step, tally in tallies.items():
        if tally.sizes and step.model:
            earlier = precedent_for(plan.selection, plan.spec, None if step is candidate else step.name)
            cost, written = _cost(step, tally, earlier or Precedent(), output_tokens, notes)
            output_tokens = written if step is candidate else output_tokens
            yield cost


def _cost(
    step: Step, tally: _Tally, earlier: Precedent, unseen_tokens: int, notes: list[str]
) -> tuple[float | None, int]:
    """What the step's requests would cost, and the tokens of one reply."""
    if not tally.sizes or not step.model:
        return 0.0, 0
    assumed = min(step.model.most_output_tokens or ASSUMED_REPLY_TOKENS, ASSUMED_REPLY_TOKENS)
    read = earlier.input_tokens or (sum(tally.sizes) + tally.unseen_outputs * unseen_tokens) / len(tally.sizes)
    written = round(earlier.output_tokens or assumed)
    price = step.model.price(Spend(input_tokens=round(read), output_tokens=written))
    price = earlier.cost if price is None else price
    if price is None:
        notes.append(f"The price of the model of {step.name} is unknown.")
    elif price and not earlier.output_tokens:
        notes.append(f"{step.name} is assumed to reply in {assumed} tokens. A run on a few rows will tell.")
    return None if price is None else price * len(tally.sizes), written


def estimate_jobs(plan: Workload, jobs: Iterator[Job], earlier: Precedent | None) -> Estimate:
    """For a workload of one step. `jobs` may be a sample of them."""
    if not plan.total or not plan.candidate:
        return Estimate(0, 0, 0.0, [])
    if not (step := CandidateStep(plan.candidate)).model:
        return Estimate(None, None, None, ["What a function spends cannot be known before it runs."])
    tally, seen, notes = _Tally(), 0, list[str]()
    with closing(cache) if (cache := plan.cache()) else nullcontext():
        for job in jobs:
            _walk(job, step, [], cache, {step: tally})
            seen += 1
    scale, (cost, _) = plan.total / seen, _cost(step, tally, earlier or Precedent(), 0, notes)
    cached = round(scale * tally.cached)
    return Estimate(cached + round(scale * len(tally.sizes)), cached, None if cost is None else scale * cost, notes)
