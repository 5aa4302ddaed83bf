"""The generic payload: one whole trace, with `input`, `output` and `steps`."""

from __future__ import annotations

import hashlib
from typing import Any

from evalnb.errors import InvalidInputError
from evalnb.formats.cells import check_id
from evalnb.formats.traces.spans import Piece, Span, moment, number
from evalnb.records import names, values
from evalnb.records.hashing import alike
from evalnb.records.messages import first_of

_INPUTS = ("input", "task_description", "task", "description", "inputs")
_OUTCOMES = frozenset({"output", "outputs", "error", "steps"})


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


def _input(raw: dict[str, Any]) -> Any:
    return None if (found := _field(raw, *_INPUTS)) in ({}, []) else found


def asks_otherwise(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """An input that only has more fields than the other, or fewer, is the same question."""
    before, after = _input(earlier), _input(later)
    if isinstance(before, dict) and isinstance(after, dict):
        fewer, more = sorted((before, after), key=len)
        before, after = fewer, {name: more.get(name) for name in fewer}
    return before is not None and after is not None and not alike(before, after)


def has_outcome(raw: dict[str, Any]) -> bool:
    return any(_field(raw, name) not in (None, []) for name in _OUTCOMES)


def names_outcome(raw: dict[str, Any]) -> bool:
    """Even an empty one, as a sheet's row does."""
    return not _OUTCOMES.isdisjoint(map(names.fold, raw))


def steps(raw: dict[str, Any]) -> list[dict[str, Any]]:
    return [step if isinstance(step, dict) else {"output": step} for step in raw.get("steps") or ()]
