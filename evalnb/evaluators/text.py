"""Evaluators of text. A missing reference means that they do not apply."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from evalnb.errors import InvalidInputError
from evalnb.evaluators import answers
from evalnb.evaluators.base import Evaluator, built_in
from evalnb.evaluators.equality import normal, same, text_of
from evalnb.evaluators.references import Result, best, extracted, noted, reading_options
from evalnb.evaluators.words import words
from evalnb.records.paths import ABSENT
from evalnb.records.values import unwrap


def _without_reference(test: Callable[[str], bool], output: Any, field: str | None, extract: str | None) -> Result:
    found = extracted(answers.Answer(answers.shown(output, field)), extract)
    return noted(found.value is not ABSENT and test(text_of(found.value)), found.note)


def _exact_match(
    output: Any,
    expected_output: Any,
    *,
    case_sensitive: bool,
    strip: bool,
    field: str | None = None,
    extract: str | None = None,
) -> Result:
    if type(output) is type(expected_output) is str and field is None and extract is None:
        if output == expected_output:
            return True
        if case_sensitive and output.isalnum() and expected_output.isalnum() and (output + expected_output).isascii():
            return False

    def compare(answer: Any, reference: Any) -> bool:
        return same(answer, reference, case_sensitive, strip) or (
            isinstance(answer, dict) and same(unwrap(answer), reference, case_sensitive, strip)
        )

    return best(compare, output, expected_output, field, extract)


def exact_match(
    *,
    case_sensitive: bool = True,
    strip: bool = True,
    field: str | None = None,
    extract: str | None = None,
    name: str = "exact_match",
) -> Evaluator:
    """Whether the answer equals the reference. The number 6 equals the text `6`."""
    options = reading_options(field, extract)
    return built_in("exact_match", name, _exact_match, case_sensitive=case_sensitive, strip=strip, **options)


def _holds(text: str, wanted: str, case_sensitive: bool) -> bool:
    return wanted in text if case_sensitive else wanted.casefold() in text.casefold()


def _contains(
    output: Any,
    expected_output: Any,
    *,
    substring: str | None,
    case_sensitive: bool,
    field: str | None = None,
    extract: str | None = None,
) -> Result:
    def compare(answer: Any, reference: Any) -> bool | None:
        return _holds(text_of(answer), wanted, case_sensitive) if (wanted := text_of(reference).strip()) else None

    if substring is None:
        return best(compare, output, expected_output, field, extract)
    return _without_reference(
        partial(_holds, wanted=normal(substring), case_sensitive=case_sensitive), output, field, extract
    )


def contains(
    substring: str | None = None,
    *,
    case_sensitive: bool = False,
    field: str | None = None,
    extract: str | None = None,
    name: str = "contains",
) -> Evaluator:
    """Whether the output holds `substring`, or without one, whether the answer holds the reference."""
    if substring is not None and not (isinstance(substring, str) and substring):
        raise InvalidInputError(f"substring must be text that is not empty, not {substring!r:.60}.")
    options = reading_options(field, extract)
    return built_in("contains", name, _contains, substring=substring, case_sensitive=case_sensitive, **options)


def _regex_match(
    output: Any, *, pattern: str, flags: int, field: str | None = None, extract: str | None = None
) -> Result:
    from evalnb.records.patterns import search

    return _without_reference(partial(search, pattern, flags), output, field, extract)


def regex_match(
    pattern: str, *, flags: int = 0, field: str | None = None, extract: str | None = None, name: str = "regex_match"
) -> Evaluator:
    """Whether `pattern` matches anywhere in the output. A search that takes over a second is an error."""
    from evalnb.records.patterns import compiled

    if isinstance(pattern, re.Pattern):
        pattern, flags = pattern.pattern, pattern.flags | flags
    compiled(pattern, flags)
    options = reading_options(field, extract)
    return built_in("regex_match", name, _regex_match, pattern=pattern, flags=int(flags), **options)


def _shared_words(answer: Any, reference: Any) -> float:
    found, expected = (Counter(words(text_of(value).casefold())) for value in (answer, reference))
    if not (total := found.total() + expected.total()):
        return float(text_of(answer).strip() == text_of(reference).strip())
    return 2 * (found & expected).total() / total


def _token_f1(output: Any, expected_output: Any, *, field: str | None = None, extract: str | None = None) -> Result:
    return best(_shared_words, output, expected_output, field, extract)


def token_f1(*, field: str | None = None, extract: str | None = None, name: str = "token_f1") -> Evaluator:
    """The F1 of the words that answer and reference share, ignoring case and punctuation."""
    return built_in("token_f1", name, _token_f1, **reading_options(field, extract))


def _likeness(answer: Any, reference: Any) -> float:
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.normalized_similarity(text_of(answer), text_of(reference))


def _edit_distance(
    output: Any, expected_output: Any, *, field: str | None = None, extract: str | None = None
) -> Result:
    return best(_likeness, output, expected_output, field, extract)


def edit_distance(*, field: str | None = None, extract: str | None = None, name: str = "edit_distance") -> Evaluator:
    """1 minus the Levenshtein distance over the longer length, so 1 is a perfect match."""
    return built_in("edit_distance", name, _edit_distance, **reading_options(field, extract))
