"""An experiment in Potato's shape. What Potato has no place for travels under the key `evalnb`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec

from evalnb.errors import InvalidInputError
from evalnb.records.values import decode, encode, now
from evalnb.specs import EvaluatorSpec, RunSpec
from evalnb.specs.stops import Stop
from evalnb.store.experiments import RUNNING, ExperimentRecord
from evalnb.store.journal import Calls, Entry, Result, Scored

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**60)]


class ScoreExtra(msgspec.Struct, omit_defaults=True):
    evaluator: str | None = None
    error: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost: float | None = None
    label: str | None = None
    expected_label: str | None = None
    calls: Calls | None = None


class ResultExtra(msgspec.Struct, omit_defaults=True):
    repetition: Count = 0
    has_output: bool = True
    error: str | None = None
    duration: float | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost: float | None = None
    steps: Any = None
    reused: bool = False
    finish_reason: str | None = None
    calls: Calls | None = None


class VerdictPayload(msgspec.Struct, omit_defaults=True, kw_only=True):
    example_id: str
    repetition: Annotated[int, msgspec.Meta(ge=0, lt=10_000)] = 0
    first_digest: str | None = None
    second_digest: str | None = None
    rater: str | None = None
    winner: Literal["first", "second", "tie"] | None = None
    reason: str | None = None
    error: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost: float | None = None
    cached: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] | None = None
    created_at: str


class PreferencePayload(msgspec.Struct, omit_defaults=True, kw_only=True):
    """The verdicts for which an experiment's output was shown first, and that of the one with the uid `second` next."""

    name: str
    second: str
    judge: EvaluatorSpec | None = None
    verdicts: list[VerdictPayload]


class ExperimentExtra(msgspec.Struct):
    status: Literal["completed", "stopped", "cancelled", "interrupted"] = "completed"
    stop_reason: str | None = None
    archived: bool = False
    repetitions: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1
    unfinished: list[str] = []  # examples that were chosen and have no result
    config: dict[str, Any] | None = None
    # A dump of format 1 has none of these.
    uid: str | None = None
    spec: RunSpec | None = None
    stop: Stop | None = None
    preferences: list[PreferencePayload] | msgspec.UnsetType = msgspec.UNSET
    resumes: list[str] | msgspec.UnsetType = msgspec.UNSET  # the time of each


class ScorePayload(msgspec.Struct):
    key: str
    score: float | bool | None = None
    comment: str | None = None
    evalnb: ScoreExtra = msgspec.field(default_factory=ScoreExtra)


class ResultPayload(msgspec.Struct):
    example_id: str | int
    outputs: Any = None
    scores: dict[str, float | bool | None] = {}
    results: list[ScorePayload] = []
    evalnb: ResultExtra = msgspec.field(default_factory=ResultExtra)


class ExperimentPayload(msgspec.Struct):
    id: str
    dataset_name: str
    dataset_version: str
    created_at: str | None = None
    name: str | None = None
    metadata: dict[str, Any] | None = None
    results: list[ResultPayload] = []
    evalnb: ExperimentExtra = msgspec.field(default_factory=ExperimentExtra)


_USAGE = ("input_tokens", "output_tokens", "cost")


def _usage(source: Any) -> dict[str, Any]:
    return {name: getattr(source, name) for name in _USAGE}


def _calls(text: str | None) -> Calls | None:
    return None if text is None else msgspec.json.decode(text, type=Calls)


def _calls_text(calls: Calls | None) -> str | None:
    return None if calls is None else encode(calls).decode()


def time_text(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat()


def time_of(text: str | None) -> datetime:
    """Potato's times carry no zone; they are taken as UTC."""
    try:
        moment = datetime.fromisoformat(text) if text else now()
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidInputError(f"{text!r:.60} is not a time. Write it as 2026-01-31T09:30:00.") from None


def _with_extra(payload: dict[str, Any], extra: msgspec.Struct) -> dict[str, Any]:
    return payload | {"evalnb": found} if (found := msgspec.to_builtins(extra)) else payload


def to_payload(
    record: ExperimentRecord,
    means: dict[str, float | None],
    ids: list[str],
    results: list[Result],
    scores: list[Scored],
    preferences: list[PreferencePayload],
    resumes: Collection[datetime],
) -> dict[str, Any]:
    by_result = defaultdict(list)
    for score in sorted(scores, key=lambda one: one.metric):
        by_result[score.position, score.repetition].append(score)
    finished = {result.example_id for result in results}
    status: Any = "interrupted" if record.status == RUNNING else record.status
    payload = {
        "id": record.id,
        "dataset_name": record.dataset.name,
        "dataset_version": f"v{record.version:04d}",
        "created_at": time_text(record.created_at),
        "name": record.name,
        "metadata": record.spec.metadata,
        "aggregate_scores": means,
        "example_count": record.example_count,
        "results": [_result(result, by_result[result.position, result.repetition]) for result in results],
    }
    extra = ExperimentExtra(
        status=status,
        stop_reason=record.stop_reason,
        archived=record.archived,
        repetitions=record.repetitions,
        unfinished=[one for one in ids if one not in finished],
        config=decode(record.config_json),
        uid=record.uid,
        spec=record.spec,
        stop=record.stop,
        preferences=preferences or msgspec.UNSET,
        resumes=list(map(time_text, sorted(resumes))) or msgspec.UNSET,
    )
    return _with_extra(payload, extra)


def _result(result: Result, scores: list[Scored]) -> dict[str, Any]:
    details = [
        _with_extra(
            {"key": one.metric, "score": one.value, "value": one.value, "comment": one.comment or "", "metadata": {}},
            ScoreExtra(
                None if one.evaluator == one.metric else one.evaluator,
                one.error,
                **_usage(one),
                label=one.label,
                expected_label=one.expected_label,
                calls=_calls(one.calls),
            ),
        )
        for one in scores
    ]
    steps = decode(result.steps or "null")
    return _with_extra(
        {"example_id": result.example_id, "outputs": decode(result.output or "null")}
        | {"scores": {one.metric: one.value for one in scores}, "results": details},
        ResultExtra(
            result.repetition,
            result.output is not None,
            result.error,
            result.duration,
            **_usage(result),
            steps=steps,
            reused=result.reused,
            finish_reason=result.finish_reason,
            calls=_calls(result.calls),
        ),
    )


def entries_of(payload: ResultPayload, position: int) -> list[Entry]:
    extra, place = payload.evalnb, (position, payload.evalnb.repetition)
    output = encode(payload.outputs).decode() if extra.has_output else None
    steps = None if extra.steps is None else encode(extra.steps).decode()
    result = Result(
        *place,
        str(payload.example_id),
        output,
        extra.error,
        extra.duration,
        **_usage(extra),
        steps=steps,
        reused=extra.reused,
        finish_reason=extra.finish_reason,
        calls=_calls_text(extra.calls),
    )
    scores = {key: ScorePayload(key, value) for key, value in payload.scores.items()} | {
        one.key: one for one in payload.results
    }
    return [result, *(_scored(place, one) for one in scores.values())]


def _scored(place: tuple[int, int], score: ScorePayload) -> Scored:
    value, extra = None if score.score is None else float(score.score), score.evalnb
    return Scored(
        *place,
        extra.evaluator or score.key,
        score.key,
        value,
        score.comment or None,
        extra.error,
        **_usage(extra),
        label=extra.label,
        expected_label=extra.expected_label,
        calls=_calls_text(extra.calls),
    )
