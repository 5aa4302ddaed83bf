"""The generic payload: one whole trace, with `input`, `output` and `steps`."""

from __future__ import annotations

import hashlib
import itertools
from typing import Any

from evalnb.errors import InvalidInputError
from evalnb.formats.cells import check_id
from evalnb.formats.traces.spans import Piece, Span, moment, number
from evalnb.records import names, values
from evalnb.records.messages import first_of

_INPUTS = ("input", "task_description", "task", "description", "inputs")


def _field(raw: dict[str, Any], *keys: str) -> Any:
    """Also under another spelling, such as `Task Description`. The payload stays as it came, since ids hash it."""
    if (found := first_of(raw, *keys)) is not None:
        return found
    return first_of({names.fold(key): value for key, value in raw.items()}, *map(names.fold, keys))


def piece(raw: dict[str, Any]) -> Piece:
    if _field(raw, *_INPUTS, "output", "outputs") is None and first_of(raw, "steps") is None:
        raise InvalidInputError("This is no known kind of trace: it has no input, output or steps.")
    if not isinstance(raw.get("steps") or [], list):
        raise InvalidInputError("steps must be a list.")
    trace_id = (
        check_id(first_of(raw, "id", "trace_id")) or hashlib.sha256(values.canonical(raw).encode()).hexdigest()[:16]
    )
    return Piece("webhook", trace_id, "trace", raw)


def span(raw: dict[str, Any]) -> Span:
    usage = raw.get("usage")
    return Span(
        *("trace", _field(raw, "name"), None, moment(_field(raw, "time", "timestamp", "created_at"))),
        *(_field(raw, *_INPUTS), _field(raw, "output", "outputs"), _field(raw, "error")),
        number(usage, "input_tokens", "prompt_tokens"),
        number(usage, "output_tokens", "completion_tokens"),
        number(usage, "cost"),
    )


def of_last_input(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of records that share an id, those about the latest input. One with no input goes with the one before."""
    stated = [None if (one := _field(raw, *_INPUTS)) in (None, "") else values.canonical(one) for raw in records]
    first = next(filter(None, stated), None)
    _, *inputs = itertools.accumulate(stated, lambda before, own: own or before, initial=first)
    return [raw for raw, one in zip(records, inputs, strict=True) if one == inputs[-1]]


def steps(raw: dict[str, Any]) -> list[dict[str, Any]]:
    return [step if isinstance(step, dict) else {"output": step} for step in raw.get("steps") or ()]
