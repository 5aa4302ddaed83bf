"""One result of promptfoo: a test under one prompt and provider."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean
from typing import Any

import msgspec

from evalnb.formats.logs.log import Amount, Grade, Outcome, Tokens
from evalnb.records import values

PASS, SCORE = "pass", "score"
_FAILED_CHECK, _ERROR = 1, 2  # of failureReason
_DECIDING = ("type", "value", "threshold", "weight", "transform")  # the rest may hold a grader's key
_ADDED_AT_RUN_TIME = ("_conversation", "sessionId", "sessionIds")


class Prompt(msgspec.Struct):
    raw: str = ""
    label: str | None = None
    display: str | None = None  # format 1's label


class _Provider(msgspec.Struct):
    id: str | None = None
    label: str | None = None


class _Usage(msgspec.Struct):
    prompt: Tokens | None = None
    completion: Tokens | None = None


class _Response(msgspec.Struct, rename="camel"):
    output: Any = None
    error: Any = None
    token_usage: _Usage | None = None
    cached: bool | None = None
    cost: Amount | None = None
    finish_reason: str | None = None


class _Check(msgspec.Struct, rename={"passed": "pass"}):
    passed: bool | None = None
    score: float | None = None
    reason: str | None = None
    assertion: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None

    @property
    def metric_weight(self) -> float:
        """Its share in a metric that the assertions name. One that is named by their type is ours, and a plain mean."""
        assertion = self.assertion or {}
        weight = assertion.get("weight") if assertion.get("metric") else None
        return weight if isinstance(weight, int | float) and 0 <= weight < 1e15 else 1


class _Grading(msgspec.Struct, rename="camel"):
    reason: str | None = None
    component_results: list[_Check] | None = None


class _Test(msgspec.Struct, rename={"assertions": "assert"}):
    vars: dict[str, Any] | None = None
    assertions: list[dict[str, Any]] | None = None
    description: str | None = None
    metadata: dict[str, Any] | None = None
    providers: Any = None
    prompts: Any = None


class Result(msgspec.Struct, rename="camel"):
    success: bool
    prompt: Prompt
    vars: dict[str, Any] | None = None
    provider: _Provider | str | None = None
    response: _Response | None = None
    error: str | None = None
    failure_reason: int | None = None
    score: float | None = None
    named_scores: dict[str, float | None] | None = None
    latency_ms: Amount | None = None
    cost: Amount | None = None
    grading_result: _Grading | None = None
    test_case: _Test | None = None
    prompt_idx: int | None = None
    test_idx: int | None = None

    @property
    def provider_id(self) -> str | None:
        return self.provider.id if isinstance(self.provider, _Provider) else self.provider

    @property
    def provider_name(self) -> str:
        return (isinstance(self.provider, _Provider) and self.provider.label) or self.provider_id or ""

    @property
    def prompt_label(self) -> str:
        return self.prompt.label or self.prompt.display or ""

    @property
    def inputs(self) -> dict[str, Any]:
        given = (self.test_case and self.test_case.vars) or self.vars or {}
        return {name: one for name, one in given.items() if name not in _ADDED_AT_RUN_TIME and name[:2] != "__"}

    @property
    def checks(self) -> list[_Check]:
        """Without the entry that sums up a set of assertions, whose members are listed too."""
        listed = (self.grading_result and self.grading_result.component_results) or []
        return [check for check in listed if check.assertion and check.assertion.get("type") != "assert-set"]

    @property
    def assertions(self) -> list[dict[str, Any]] | None:
        """None where the log does not show them: before format 3, on a row that was never checked."""
        if self.test_case:
            return _members(self.test_case.assertions or [])
        return _members([check.assertion or {} for check in self.checks]) if self.grading_result else None


def _members(assertions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    found = []
    for assertion in assertions:
        members = assertion["assert"] if isinstance(assertion.get("assert"), list) else []
        for one in (assertion, *(member for member in members if isinstance(member, dict))):
            found.append({name: one[name] for name in _DECIDING if one.get(name) is not None})
    return found


def outcome(result: Result, sample_id: str, repetition: int) -> Outcome:
    """promptfoo puts a failed check's reason in `error` too, so that field alone does not tell an error."""
    response, usage = result.response or _Response(), (result.response and result.response.token_usage) or _Usage()
    was_checked = result.grading_result or result.failure_reason == _FAILED_CHECK or result.success
    has_failed = response.output is None and (response.error or not was_checked)
    error = values.as_text(values.plain(response.error, lenient=True)) or result.error or "There is no output."
    turns = values.parsed_if_json(result.prompt.raw)
    return Outcome(
        sample_id=sample_id,
        repetition=repetition,
        output=None if has_failed else "" if response.output is None else response.output,
        error=error if has_failed else None,
        duration=None if response.cached or result.latency_ms is None else result.latency_ms / 1000,
        input_tokens=usage.prompt,
        output_tokens=usage.completion,
        cost=response.cost if result.cost is None else result.cost,
        steps=turns if isinstance(turns, list) else [{"role": "user", "content": result.prompt.raw}],
        finish_reason=response.finish_reason,
        grades={} if has_failed else _grades(result),
    )


def _grades(result: Result) -> dict[str, Grade]:
    by_name = defaultdict(list)
    for check in result.checks:
        assertion = check.assertion or {}
        by_name[str(assertion.get("metric") or assertion.get("type"))].append(check)
    named = {name: Grade.of_number(one) for name, one in (result.named_scores or {}).items() if one is not None}
    named |= {name: _of_checks(checks) for name, checks in by_name.items()}
    reason = (result.grading_result and result.grading_result.reason) or result.error
    overall = {PASS: Grade(float(result.success), comment=reason)}
    if result.score is not None:
        overall[SCORE] = Grade.of_number(result.score)
    broken = next((grade.error for grade in named.values() if grade.error), None)
    if result.failure_reason == _ERROR or (result.response and result.response.error):
        broken = result.error or "The output could not be checked."
    if broken:
        overall = {name: Grade(error=broken) for name in overall}
    return overall | {f"{name} assertion" if name in (PASS, SCORE) else name: one for name, one in named.items()}


def _of_checks(checks: list[_Check]) -> Grade:
    if broken := next((check for check in checks if (check.metadata or {}).get("graderError")), None):
        return Grade(error=broken.reason or "The grader failed.")
    grades = [Grade.of_number(float(bool(check.passed)) if check.score is None else check.score) for check in checks]
    if unusable := next((grade for grade in grades if grade.value is None), None):
        return unusable
    reasons = [check.reason for check in checks if check.reason and (len(checks) == 1 or not check.passed)]
    weights = [check.metric_weight for check in checks]
    mean = fmean([grade.value or 0 for grade in grades], weights if any(weights) else None)
    return Grade(mean, comment="\n".join(reasons) or None)
