"""The logs of lm-evaluation-harness: a file of samples for each task, beside one file of results."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from evalnb.errors import InvalidInputError, listing
from evalnb.formats import jsonfiles
from evalnb.formats.logs import harness_rows
from evalnb.formats.logs.harness_rows import Row
from evalnb.formats.logs.log import Grade, Log, LoggedMetric, LoggedRun, Outcome, check_mean, shaped
from evalnb.formats.table import Table
from evalnb.markup import count
from evalnb.records import Example

TOOL = "lm-evaluation-harness"
_SAMPLES = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+\d)\.jsonl(\.gz)?")
_RESULTS = re.compile(r".*_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+\d)\.json(\.gz)?")
_NO_FILTER = "none"
_USUALLY_LOWER = ("ter", "wer", "cer", "brier_score", "mse", "mae")
# What shapes a task's prompt.
_PROMPT_SETTINGS = ("description", "doc_to_text", "doc_to_choice", "num_fewshot", "generation_kwargs")


class _Task(msgspec.Struct):
    metric_list: list[dict[str, Any]] | None = None
    filter_list: list[dict[str, Any]] | None = None


class _Count(msgspec.Struct):
    effective: int = 0


class _Results(msgspec.Struct, rename={"counts": "n-samples"}):
    results: dict[str, dict[str, Any]] = {}
    configs: dict[str, dict[str, Any]] = {}
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    counts: dict[str, _Count] = {}
    config: dict[str, Any] = {}
    model_name: str | None = None
    system_instruction: str | None = None


def fits_results(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("results"), dict) and "configs" in document


def fits_sample(row: Any) -> bool:
    return isinstance(row, dict) and row.keys() >= {"doc_id", "doc", "resps"}


def samples_beside(results: Path) -> list[Path]:
    time = _time(_RESULTS, results)
    return [one for one in sorted(results.parent.iterdir()) if time and _time(_SAMPLES, one) == time]


def read_results(path: Path, document: dict[str, Any], table: Table) -> list[Log]:
    """Every task whose samples lie beside the results."""
    results = shaped(document, _Results, table, "the file")
    if not (beside := samples_beside(path)):
        raise table.error(
            None,
            "this file holds only totals, and no file of samples lies beside it.",
            "Use the samples_*.jsonl file that lm_eval writes with --log_samples.",
        )
    return [_read(one, results) for one in beside]


def read_samples(path: Path) -> Log:
    time = _time(_SAMPLES, path)
    for beside in sorted(path.parent.iterdir()) if time else ():
        if _time(_RESULTS, beside) == time:
            table = Table(beside.name)
            return _read(path, shaped(jsonfiles.read_document(beside, table, None), _Results, table, "the file"))
    log = _read(path, _Results())
    if higher := [name for name, metric in log.runs[0].metrics.items() if metric.higher_is_better]:
        problem = "without its results_*.json, the model and the stated means are unknown"
        log.table.warn(None, f"{problem}, and higher is taken as better for {listing(higher)}.")
    return log


def _time(pattern: re.Pattern[str], path: Path) -> str | None:
    return match["time"] if (match := pattern.fullmatch(path.name)) else None


def _read(path: Path, results: _Results) -> Log:
    table, match = Table(path.name, "line"), _SAMPLES.fullmatch(path.name)
    task = match["task"] if match else path.stem
    config = results.configs.get(task, {})
    reader = _Rows(table, shaped(config, _Task, table, "the task's configuration"))
    for line, raw in jsonfiles.read_lines(path, table, None):
        if isinstance(raw, InvalidInputError):
            raise table.error(line, raw)
        reader.take(line, shaped(raw, Row, table, f"line {line}"), raw)
    if not reader.examples:
        raise table.error(None, "the log has no samples.")
    run = LoggedRun(
        name=results.model_name or (match["time"] if match else path.stem),
        model=results.model_name,
        settings={name: config.get(name) for name in _PROMPT_SETTINGS}
        | {name: results.config.get(name) for name in ("model_args", "gen_kwargs")}
        | {"system_instruction": results.system_instruction},
        outcomes=list(reader.outcomes.values()),
        metrics=reader.metrics(results.higher_is_better.get(task, {})),
        planned_count=results.counts.get(task, _Count()).effective,
        failure=reader.lack(),
    )
    for name, stated in results.results.get(task, {}).items():
        if name in run.metrics and isinstance(stated, int | float) and abs(stated) < 1e100:
            check_mean(table, name, stated, run.outcomes, name)
    samples = [reader.examples[number] for number in sorted(reader.examples)]
    return Log(tool=TOOL, task=task, table=table, samples=samples, runs=[run], id=match["time"] if match else None)


class _Rows:
    """A document has a row for each filter, with the same outputs and that filter's scores."""

    def __init__(self, table: Table, task: _Task) -> None:
        self._table = table
        self._filter_steps = {str(one.get("name")): one.get("filter") for one in task.filter_list or ()}
        self._options = {str(one.get("metric")): one for one in task.metric_list or ()}
        self.examples: dict[int, Example] = {}
        self.outcomes: dict[int, Outcome] = {}
        self._seen: dict[int, set[str]] = {}
        self._sources: dict[str, tuple[str, str]] = {}  # each name's metric and filter
        self._pooled: Counter[str] = Counter()

    def take(self, line: int, row: Row, raw: dict[str, Any]) -> None:
        example, seen = harness_rows.example(row), self._seen.setdefault(row.doc_id, set())
        in_order = list(self._filter_steps) or [_NO_FILTER]  # older versions do not name a row's filter
        filtered_by = row.filter or in_order[min(len(seen), len(in_order) - 1)]
        if filtered_by in seen or self.examples.setdefault(row.doc_id, example) != example:
            problem = f"a second row for document {row.doc_id}."
            raise self._table.error(line, problem, "Keep one run in a file, beside its results_*.json.")
        seen.add(filtered_by)
        if row.doc_id not in self.outcomes:
            self.outcomes[row.doc_id] = harness_rows.outcome(row, raw)
        outcome = self.outcomes[row.doc_id]
        for metric, value in harness_rows.scores(row, raw).items():
            name = f"{metric},{filtered_by}"
            if isinstance(value, int | float | None):
                comment = harness_rows.extracted(row, outcome)
                outcome.grades[name] = Grade() if value is None else Grade.of_number(value, comment)
                self._sources[name] = metric, filtered_by
                self._table.check_columns(line, len(self._sources))
            else:
                self._pooled[name] += 1

    def lack(self) -> str | None:
        """The rows are written filter by filter, so a file that was cut short may still name every document."""
        filters = set().union(*self._seen.values())
        lacking = sum(len(seen) < len(filters) for seen in self._seen.values())
        return f"A filter's row is missing for {count(lacking, 'document')}" if lacking else None

    def metrics(self, directions: dict[str, bool | None]) -> dict[str, LoggedMetric]:
        if self._pooled:
            self._table.warn(None, f"left out {listing(self._pooled)}: a row holds no number for them.")
        found = {}
        for name, (metric, filtered_by) in self._sources.items():
            is_higher = directions.get(metric)
            options = {key: value for key, value in self._options.get(metric, {}).items() if key != "metric"}
            if name not in self._pooled:
                found[name] = LoggedMetric(
                    higher_is_better=metric not in _USUALLY_LOWER if is_higher is None else is_higher,
                    settings=options
                    | ({"filter": self._filter_steps[filtered_by]} if filtered_by in self._filter_steps else {}),
                )
        return found
