"""The JSON that `promptfoo eval -o` writes, in formats 1 to 3. Each prompt and provider is a run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import multimode
from typing import Any

import msgspec

from evalnb.errors import InvalidInputError
from evalnb.formats.logs.log import Grade, Log, LoggedMetric, LoggedRun, Outcome, Tokens, check_figures, shaped
from evalnb.formats.logs.promptfoo_results import PASS, SCORE, Prompt, Result, outcome
from evalnb.formats.promptfoo import is_answer
from evalnb.formats.table import Table
from evalnb.markup import shorten
from evalnb.records import Example, secrets, values
from evalnb.records.columns import ASSERTIONS
from evalnb.records.hashing import match_key

TOOL = "promptfoo"
_FORMATS = (1, 2, 3)

# A column of promptfoo's table: its number where the log has one, its provider, and its prompt.
_Column = tuple[int, str, str]


class _Stats(msgspec.Struct):
    successes: Tokens = 0
    failures: Tokens = 0


class _Summary(msgspec.Struct):
    version: int
    results: list[Result]
    timestamp: str | None = None
    prompts: list[Prompt] = []
    stats: _Stats | None = None


@dataclass
class _Test:
    """The results that have the same variables and assertions."""

    assertions: list[dict[str, Any]]
    results: dict[_Column, list[Result]] = field(default_factory=lambda: defaultdict(list))

    @property
    def first(self) -> Result:
        return next(iter(self.results.values()))[0]

    @property
    def tries(self) -> int:
        return max(map(len, self.results.values()))


def _summary(document: Any) -> Any:
    inner = document.get("results") if isinstance(document, dict) else None
    return inner if isinstance(inner, dict) else document


def fits(document: Any) -> bool:
    summary = _summary(document)
    return (
        isinstance(summary, dict) and isinstance(summary.get("results"), list) and {"version", "stats"} <= set(summary)
    )


def read(document: dict[str, Any], table: Table) -> Log:
    table.check_rows(len(_summary(document)["results"]))
    if (version := _summary(document)["version"]) not in _FORMATS:
        raise table.error(None, f"this is promptfoo's format {version!r:.20}, and only 1 to 3 can be read.")
    summary = shaped(_summary(document), _Summary, table, "the file")
    if not summary.results:
        raise table.error(None, "the log has no results.")
    try:
        by_inputs = _tests(summary.results)
    except InvalidInputError as error:
        raise table.error(None, error) from None
    # With --repeat every test comes equally often. One that comes more often was written twice.
    repetitions = max(multimode(test.tries for tests in by_inputs.values() for test in tests))
    samples: list[Example] = []
    for_every_column: list[str] = []
    outcomes: dict[_Column, list[Outcome]] = defaultdict(list)
    for name, tests in by_inputs.items():
        copies = [(test, start) for test in tests for start in range(0, test.tries, repetitions)]
        for number, (test, start) in enumerate(copies, 1):
            sample_id = name if number == 1 else f"{name}-{number}"
            samples.append(_example(sample_id, test))
            if not ((case := test.first.test_case) and (case.providers or case.prompts)):
                for_every_column.append(sample_id)
            for column, results in test.results.items():
                tries = enumerate(results[start : start + repetitions])
                outcomes[column] += [outcome(result, sample_id, repetition) for repetition, result in tries]
    table.check_columns(None, len(outcomes))
    firsts = {_column(result): result for result in reversed(summary.results)}
    runs = [
        _run(summary, _name(column, outcomes), firsts[column], outcomes[column], table)
        for column in _in_order(outcomes, document)
    ]
    for run in runs:
        run.repetitions, run.planned_ids = repetitions, for_every_column
    _check_passes(summary, runs, table)
    return Log(tool=TOOL, task=_task(document, samples), table=table, samples=samples, runs=runs, id=summary.timestamp)


def _column(result: Result) -> _Column:
    return result.prompt_idx or 0, result.provider_name, result.prompt_label


def _in_order(columns: dict[_Column, Any], document: dict[str, Any]) -> list[_Column]:
    """As in the configuration, whose first is the baseline. Results are listed as they finished."""
    try:
        heads = _summary(document)["table"]["head"]["prompts"]
        labels = [(one.get("provider"), one.get("label")) if isinstance(one, dict) else ("", one) for one in heads]
        places = {label: place for place, label in enumerate(labels)}
    except (LookupError, TypeError):
        places = {}
    return sorted(columns, key=lambda column: (column[0], places.get(column[1:], 0)))


def _tests(results: list[Result]) -> dict[str, list[_Test]]:
    """By an id made from the variables: promptfoo only numbers its tests, and adding one would shift the rest."""
    found: dict[str, dict[str, _Test]] = defaultdict(dict)
    for result in sorted(results, key=lambda one: (one.assertions is None, one.test_idx or 0)):
        key = match_key(values.plain(result.inputs, lenient=True))
        tests, assertions = found[key[:6].hex() if key else "test"], result.assertions
        if assertions is None and tests:
            test = min(tests.values(), key=lambda one: len(one.results.get(_column(result), ())))
        else:
            shown = secrets.hide_keys_in(values.plain(assertions or []))
            test = tests.setdefault(values.canonical(shown), _Test(shown))
        test.results[_column(result)].append(result)
    is_numbered = results[0].test_idx is not None
    return {name: [tests[key] for key in (tests if is_numbered else sorted(tests))] for name, tests in found.items()}


def _example(sample_id: str, test: _Test) -> Example:
    """Only `equals` gives the answer's text; any other assertion is a check on it."""
    case = test.first.test_case
    answers = [one["value"] for one in test.assertions if is_answer(one)]
    own = {"description": case and case.description, ASSERTIONS: test.assertions}
    return Example(
        id=sample_id,
        inputs=test.first.inputs,
        reference_outputs={"value": answers[0]} if len(answers) == 1 else None,
        metadata=((case and case.metadata) or {}) | {name: value for name, value in own.items() if value},
    )


def _name(column: _Column, columns: Collection[_Column]) -> str:
    """By what tells it from the other runs; a lone run by its provider."""
    _, provider, prompt = column
    providers, prompts = ({one[part] for one in columns} for part in (1, 2))
    parts = [shorten(provider, 40) if len(providers) > 1 or len(prompts) == 1 else ""]
    parts.append(shorten(prompt, 50) if len(prompts) > 1 or not provider else "")
    return ": ".join(filter(None, parts)) or TOOL


def _run(summary: _Summary, name: str, first: Result, outcomes: list[Outcome], table: Table) -> LoggedRun:
    number = first.prompt_idx
    template = summary.prompts[number].raw if number is not None and 0 <= number < len(summary.prompts) else None
    names = dict.fromkeys([PASS, *(name for one in outcomes for name in one.grades)])
    table.check_columns(None, len(names))
    run = LoggedRun(
        name=name,
        model=first.provider_id,
        settings={"prompt": template or first.prompt_label},
        outcomes=outcomes,
        metrics={name: LoggedMetric(bounds=(0.0, 1.0) if name == PASS else None) for name in names},
    )
    for one in outcomes:  # when the checking broke off, the assertions that it did not reach are not known to pass
        if (overall := one.grades.get(PASS)) and overall.error and set(one.grades) <= {PASS, SCORE}:
            one.grades = {name: Grade(error=overall.error) for name in names}
    run.complete_grades()
    return run


def _check_passes(summary: _Summary, runs: list[LoggedRun], table: Table) -> None:
    grades = (one.grades.get(PASS) for run in runs for one in run.outcomes)
    passes = Counter(grade.value for grade in grades if grade and grade.value is not None)
    if (stats := summary.stats) and stats.successes + stats.failures and passes:
        stated = stats.successes / (stats.successes + stats.failures)
        check_figures(table, PASS, stated=stated, found=passes[1.0] / passes.total())


def _task(document: dict[str, Any], samples: list[Example]) -> str:
    config = document.get("config")
    if isinstance(config, dict) and isinstance(description := config.get("description"), str) and description.strip():
        return description
    return " ".join([TOOL, *sorted({name for sample in samples for name in sample.inputs})])
