"""Test cases as promptfoo keeps them: `vars` and `assert`, or a sheet with `__expected` and `__metadata:topic`."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from evalnb.errors import InvalidInputError
from evalnb.formats.cells import is_empty
from evalnb.formats.table import Table
from evalnb.records import values
from evalnb.records.columns import ASSERTIONS, EXPECTED, METADATA, REFERENCE, input_column, target

_SETTINGS = ("description", "options", "threshold", "provider", "providers", "prompts", "providerOutput")
TEST_KEYS = {"vars", "assert", "metadata", *_SETTINGS}
COLUMN = re.compile(
    r"__(expected\d*|(metadata|config):.+|description|prefix|suffix|metric|threshold|providerOutput)", re.DOTALL
)
_KINDS = (
    r"i?contains(-[a-z]+)?|is-(json|html|sql|xml|refusal|valid-[a-z-]+)|(context|model-graded|trace)-[a-z-]+|equals"
    r"|(answer|conversation)-relevance|bleu|gleu|meteor|rouge-[nls]|classifier|cost|factuality|finish-reason|g-eval"
    r"|guardrails|javascript|python|ruby|latency|levenshtein|(llm|search)-rubric|moderation|perplexity(-score)?|pi"
    r"|regex|similar(:(cosine|dot|euclidean))?|starts-with|tool-call-f1|skill-used|trajectory:[a-z-]+|webhook"
    r"|word-count|select-best|max-score|(fn|eval|grade)(?=:)"
)
_CHECK = re.compile(rf"(?P<type>(not-)?({_KINDS}))(\((?P<threshold>\d{{1,9}}(\.\d+)?)\))?(:(?P<value>.*))?", re.DOTALL)
_OLDER_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_FILE = "file://"


def tests_of(document: Any, table: Table) -> list[Any] | None:
    """The cases of a whole configuration, each with what `defaultTest` gives them. None for any other document."""
    tests = document.get("tests") if isinstance(document, dict) else None
    if not isinstance(tests, list) or not any(isinstance(test, dict) and "vars" in test for test in tests):
        return None
    table.warn(None, "read the rows under 'tests'.")
    if not isinstance(shared := document.get("defaultTest") or {}, dict):
        table.warn(None, "its defaultTest is in another file, which was not read.")
        return tests
    return [_with_defaults(test, shared) if isinstance(test, dict) else test for test in tests]


def _with_defaults(test: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    whole = dict(test)
    for key in ("vars", "metadata", "assert"):
        first, second = shared.get(key), test.get(key)
        if isinstance(first, dict) and isinstance(second or {}, dict):
            whole[key] = first | (second or {})
        elif isinstance(first, list) and isinstance(second or [], list):
            whole[key] = first + (second or [])
    return whole


def check_of(cell: Any) -> dict[str, Any]:
    """A cell under `__expected`. One that names no kind of check is the answer itself."""
    text = cell.strip() if isinstance(cell, str) else ""
    if text.startswith(_FILE):
        return {"type": "python" if re.search(r"\.py(:|$)", text) else "javascript", "value": text}
    if not (found := _CHECK.fullmatch(text)):
        return {"type": "equals", "value": cell}
    kind, value = _OLDER_NAMES.get(found["type"], found["type"]), (found["value"] or "").strip() or None
    check: dict[str, Any] = {"type": kind, "value": value}
    if value and kind.endswith(("-all", "-any")):
        check["value"] = [part.strip() for part in value.split(",")]
    return check | ({"threshold": float(found["threshold"])} if found["threshold"] else {})


def is_answer(check: Mapping[str, Any]) -> bool:
    """Not if the value is a template or a file, or if it is compared with something made from the output."""
    value = check.get("value")
    is_indirect = isinstance(value, str) and (value.startswith(_FILE) or "{{" in value)
    return check.get("type") == "equals" and not is_empty(value) and not is_indirect and "transform" not in check


class Cases:
    """Turns promptfoo's cases into rows with the usual column names, and says at the end what they could not take."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._notes: dict[str, int] = {}  # with the first line that each is true of

    def of_sheet(self, line: int, cells: Mapping[str, Any], columns: Collection[str]) -> dict[str, Any]:
        row = {name: cell for name, cell in cells.items() if name not in columns}
        checks, metadata = [], {}
        for name in columns:
            if is_empty(cell := values.plain(cells[name])):
                continue
            if name.startswith("__expected"):
                checks.append(check_of(cell))
            elif name.startswith("__metadata:") and name.endswith("[]") and isinstance(cell, str):
                items = re.split(r"(?<!\\),", cell)
                metadata[name.removeprefix("__metadata:")[:-2]] = [one.strip().replace("\\,", ",") for one in items]
            else:
                metadata[name.removeprefix("__metadata:").removeprefix("__")] = cell
        self._add_checks(line, row, checks)
        return row | {f"{METADATA}.{name}": cell for name, cell in metadata.items()}

    def of_test(self, line: int, test: Mapping[str, Any]) -> dict[str, Any]:
        given, checks = test.get("vars") or {}, test.get("assert") or []
        if not isinstance(given, Mapping):
            raise InvalidInputError(f"vars must be an object, not {given!r:.60}.", "Write the variables out here.")
        if not isinstance(checks, list) or not all(isinstance(check, Mapping) for check in checks):
            raise InvalidInputError("assert must be a list of checks, each with a type.", "Correct it there.")
        for name, value in given.items():
            if isinstance(value, str) and value.startswith(_FILE):
                self._notes.setdefault(f"{name!r} names a file, which was not read. Put its text in its place.", line)
            elif isinstance(value, list) and value and isinstance(value[0], str):
                self._notes.setdefault(f"{name!r} is kept as a list, where promptfoo makes a case per item.", line)
        row = {input_column(name, test): value for name, value in given.items()}
        for name, value in test.items():
            if name not in ("vars", "assert"):
                is_ours = target(name).field != name  # such as id, metadata and expected_output
                row[name if is_ours else f"{METADATA}.{name}"] = value
        self._add_checks(line, row, [{"type": None, "value": None, **check} for check in checks])
        return row

    def _add_checks(self, line: int, row: dict[str, Any], checks: list[dict[str, Any]]) -> None:
        if not any(target(name).part in (EXPECTED, REFERENCE) for name in row):
            answers = list(filter(is_answer, checks))
            if len(answers) == 1:
                row[EXPECTED] = answers[0]["value"]
                checks = [check for check in checks if check is not answers[0]]
        if checks:
            row[f"{METADATA}.{ASSERTIONS}"] = checks
            note = f"a check that is no plain answer is kept in {METADATA}.{ASSERTIONS}, and gives no expected output."
            self._notes.setdefault(note, line)

    def report(self) -> None:
        for note, line in list(self._notes.items())[:8]:
            self._table.warn(line, note)
