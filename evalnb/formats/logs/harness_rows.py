"""One row of an lm-evaluation-harness file of samples."""

from __future__ import annotations

import math
from typing import Any

import msgspec

from evalnb.formats.logs.log import Outcome
from evalnb.markup import shorten
from evalnb.records import Example, values
from evalnb.records.names import fold

_ANSWER_NAMES = {"a", "answer", "answerkey", "target", "label", "gold", "solution", "output", "reference"}
_HASHES = ("doc_hash", "prompt_hash", "target_hash")


class Row(msgspec.Struct):
    doc_id: int
    doc: dict[str, Any]
    resps: list[Any]
    target: Any = None
    arguments: dict[str, dict[str, Any]] | list[list[Any]] = []
    filtered_resps: list[Any] = []
    filter: str | None = None
    metrics: list[str] | None = None  # older versions do not list them

    @property
    def requests(self) -> list[list[Any]]:
        """Each is a prompt, and then the generation's settings or the continuation that is weighed."""
        given = self.arguments
        return [list(one.values()) for one in given.values()] if isinstance(given, dict) else given

    @property
    def has_one_ending(self) -> bool:
        """As in WinoGrande: the choice is between prompts, and the target is only the ending that they share."""
        first, *others = self.requests or [[]]
        is_weighed = len(first) == 2 and isinstance(first[1], str)
        return is_weighed and all(one[1:] == first[1:] for one in others) and any(one[0] for one in others)


def example(row: Row) -> Example:
    """The document is the input, and not the prompt made from it, so that two prompts compare."""
    target = "" if row.target is None or row.has_one_ending else str(row.target).strip()
    inputs = {
        name: value
        for name, value in row.doc.items()
        if not (fold(name) in _ANSWER_NAMES and isinstance(value, str | int) and str(value).strip() == target)
    }
    return Example(id=str(row.doc_id), inputs=inputs, reference_outputs={"value": target} if target else None)


def scores(row: Row, raw: dict[str, Any]) -> dict[str, Any]:
    names = row.metrics or [name for name in raw if name not in (*Row.__struct_fields__, *_HASHES)]
    # Under `perplexity` a row holds its log-likelihood, which is better when it is higher.
    return {"loglikelihood" if name == "perplexity" else name: raw[name] for name in names if name in raw}


def outcome(row: Row, raw: dict[str, Any]) -> Outcome:
    requests = row.requests
    if weighed := _weighed(row, requests):
        return Outcome(sample_id=str(row.doc_id), output=_choice(row, weighed, raw.get("acc")), steps=weighed)
    output: Any = row.resps
    while isinstance(output, list) and len(output) == 1:
        output = output[0]
    prompt = requests[0][0] if requests and requests[0] else None
    prompt = prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt
    turns = values.parsed_if_json(prompt)  # a chat model's messages are logged as JSON text
    steps = turns if isinstance(turns, list) else [{"role": "user", "content": prompt}] if prompt else None
    return Outcome(sample_id=str(row.doc_id), output=output, steps=steps)


def extracted(row: Row, made: Outcome) -> str | None:
    """What the filter took for the answer, where that is not the whole output."""
    if len(row.filtered_resps) != 1 or not isinstance(answer := row.filtered_resps[0], str) or answer == made.output:
        return None
    return f"Read as {shorten(answer, 200)!r}."


def _weighed(row: Row, requests: list[list[Any]]) -> list[dict[str, Any]]:
    """For a task that generates nothing: each continuation with its log-likelihood."""
    found: list[dict[str, Any]] = []
    for request, response in zip(requests, row.resps, strict=False):
        try:
            (prompt, continuation), ((likelihood, _), *_) = request, response
            number = float(likelihood)
        except (TypeError, ValueError, OverflowError):
            return []
        if not isinstance(continuation, str) or math.isnan(number):
            return []
        if prompt or not found:  # the requests with no prompt that follow are only for mutual information
            found.append({"prompt": prompt, "continuation": continuation, "loglikelihood": number})
    return found


def _choice(row: Row, weighed: list[dict[str, Any]], accuracy: Any) -> Any:
    """The likeliest choice, as its number if the target is one."""
    if len(weighed) == 1:
        return weighed[0]["loglikelihood"]
    best = max(range(len(weighed)), key=lambda index: weighed[index]["loglikelihood"])
    if row.has_one_ending:
        return f"{weighed[best]['prompt']}{weighed[best]['continuation']}"
    target, texts = str(row.target).strip(), [one["continuation"].strip() for one in weighed]
    is_numbered = target in map(str, range(len(weighed)))
    if is_numbered and target in texts and accuracy in (0, 1):  # the choices are numbers too, so the score must tell
        is_numbered = (texts[best] == target) != accuracy
    return str(best) if is_numbered else texts[best]
