"""The two kinds of call in a run, the candidate's and an evaluator's, and the entries that each leaves."""

from __future__ import annotations

import math
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from enum import Enum
from numbers import Real
from typing import Any

import msgspec
import numpy as np

from evalnb.candidates.base import Answerer
from evalnb.errors import InvalidInputError
from evalnb.evaluators.base import Evaluator, built_in_of, check_metric_name, wanted_arguments
from evalnb.models import Spend
from evalnb.models.exchange import checked_spend
from evalnb.records import Output, Row, Score, functions, secrets
from evalnb.records.results import Classified
from evalnb.records.values import decode, encode, plain, unwrap, valid_text
from evalnb.runner.failures import Failure
from evalnb.store.journal import Result, Scored

LONGEST_CATEGORY = 200
_STREAMS = (Iterator, AsyncIterator)  # stored as text, one would be its repr


class Job(msgspec.Struct, frozen=True):
    """One repetition of one example. `result` is set once the candidate has answered."""

    row: Row
    repetition: int
    result: Result | None = None
    scored: Collection[str] = ()
    asked: tuple[str, ...] = ()  # digests of the model requests that its earlier steps made


def _usage(paid: Output | Score | Spend | None) -> dict[str, Any]:
    if paid is None or (paid.input_tokens is None and paid.output_tokens is None and paid.cost is None):
        return {}
    return vars(checked_spend(paid))


def json_text(value: Any) -> str:
    text = encode(value := plain(value, lenient=True)).decode()
    return text if secrets.hide_known(text) == text else encode(secrets.hide_known_in(value)).decode()


class CandidateStep:
    def __init__(self, candidate: Answerer) -> None:
        self.name, self._call = candidate.name, candidate.call
        self.is_async, self.is_free = candidate.is_async, candidate.is_free
        self.is_limited = not self.is_free  # by the rate limit and the cap
        self.model = candidate.model
        self.is_service = bool(self.model and self.model.is_service)  # one request, and no code of the user's

    def call(self, job: Job) -> Any:
        return self._call(job.row)

    def succeeded(self, job: Job, value: Any, duration: float) -> list[Any]:
        if type(value) is str:
            output = encode(secrets.hide_known(valid_text(value))).decode()
            return [Result(job.row.position, job.repetition, str(job.row.id), output, None, duration)]
        if isinstance(value.value if type(value) is Output else value, _STREAMS):
            raise InvalidInputError(
                "The candidate returned a stream.", "Return the whole answer, as in ''.join(parts)."
            )
        if type(value) is not Output:
            return [Result(job.row.position, job.repetition, str(job.row.id), json_text(value), duration=duration)]
        result = Result(
            position=job.row.position,
            repetition=job.repetition,
            example_id=str(job.row.id),
            output=json_text(value.value),
            duration=None if self.is_free else duration,
            steps=None if value.steps is None else json_text(value.steps),
            **_usage(value),
        )
        return [result]

    def failed(self, job: Job, failure: Failure, duration: float | None) -> list[Any]:
        result = Result(
            position=job.row.position,
            repetition=job.repetition,
            example_id=str(job.row.id),
            error=failure.text,
            duration=duration,
            **_usage(failure.paid),
        )
        return [result]


_ARGUMENTS = {
    "output": lambda row, result: decode(result.output),
    "outputs": lambda row, result: decode(result.output),
    "expected_output": lambda row, result: unwrap(decode(row.reference)) if row.reference else None,
    "reference_outputs": lambda row, result: decode(row.reference) if row.reference else None,
    "inputs": lambda row, result: decode(row.inputs),
    "metadata": lambda row, result: decode(row.metadata),
    "example": lambda row, result: row.example(),
    "steps": lambda row, result: decode(result.steps) if result.steps else None,
}


def _category(metric: str, text: str) -> str | None:
    if len(text) > LONGEST_CATEGORY:
        raise InvalidInputError(
            f"{metric} is a text of {len(text):,} characters, and a category may have {LONGEST_CATEGORY}.",
            "For a reason, return Score(value, comment).",
        )
    return secrets.hide_known(valid_text(str.strip(text))) or None


class ScoreStep:
    """Arguments are decoded afresh from what is stored, so a run and a rescore see the same values."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.name, self._function, self._bounds = evaluator.name, evaluator.function, evaluator.bounds
        self._wanted = wanted_arguments(evaluator)
        origin = built_in_of(evaluator)
        self.model = model = origin.model if origin else None
        self.is_service = bool(model and model.is_service)
        self.is_async = model.is_async if model else functions.is_async(evaluator.function)
        self.is_free = bool(origin and origin.is_free)
        self.is_limited = self.is_async or model is not None

    def call(self, job: Job) -> Any:
        row, result, arguments = job.row, job.result, {}
        for name in self._wanted:
            arguments[name] = _ARGUMENTS[name](row, result)
        return self._function(**arguments)

    def succeeded(self, job: Job, value: Any, duration: float) -> list[Any]:
        if type(value) is bool and self._bounds in (None, (0, 1)):
            return [Scored(job.row.position, job.repetition, self.name, self.name, float(value))]
        if self._bounds and isinstance(text := value.value if isinstance(value, Score) else value, str):
            raise InvalidInputError(f"{self.name} is the text {text!r:.60}, but it has bounds.", "Return a number.")
        if isinstance(value, Mapping) and value:
            return [self._scored(job, check_metric_name(metric), score) for metric, score in value.items()]
        return [self._scored(job, self.name, None if isinstance(value, Mapping) else value)]

    def _scored(self, job: Job, metric: str, score: Any) -> Scored:
        value, comment = (score.value, score.comment) if isinstance(score, Score) else (score, None)
        label = expected = None
        if isinstance(score, Classified):
            label, expected = score.predicted, score.expected
        if isinstance(value := value.value if isinstance(value, Enum) else value, str):
            label = _category(metric, value)
            value = None
        if value is not None:
            if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
                raise InvalidInputError(
                    f"{metric} is {value!r:.60}.", "An evaluator returns a bool, a finite number, text or None."
                )
            value = float(value)
            if self._bounds and not self._bounds[0] <= value <= self._bounds[1]:
                raise InvalidInputError(f"{metric} is {value:g}, outside its bounds {self._bounds}.")
        comment = None if comment is None else secrets.hide_known(valid_text(str(comment)))
        usage = _usage(score) if isinstance(score, Score) else {}
        return Scored(
            job.row.position,
            job.repetition,
            self.name,
            metric,
            value,
            comment,
            **usage,
            label=label,
            expected_label=expected,
        )

    def failed(self, job: Job, failure: Failure, duration: float | None) -> list[Any]:
        return [
            Scored(job.row.position, job.repetition, self.name, self.name, error=failure.text, **_usage(failure.paid))
        ]


Step = CandidateStep | ScoreStep
