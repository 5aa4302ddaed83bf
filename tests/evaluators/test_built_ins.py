import re
import sys

import pytest

from evalnb import Score
from evalnb import evaluators as ev
from evalnb.errors import InvalidInputError, LimitError, MissingExtraError
from evalnb.evaluators import embeddings, registry
from evalnb.evaluators.base import describe, wanted_arguments


def score(evaluator, output, expected):
    given = {
        "output": output,
        "expected_output": expected,
        "reference_outputs": expected and {"value": expected},
        "steps": None,
    }
    result = evaluator(**{name: given[name] for name in wanted_arguments(evaluator)})
    return result.value if isinstance(result, Score) else result


def calls(*names, **arguments):
    return [{"name": name, "args": arguments} for name in names]


SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "pattern": "^x"}}, "required": ["a"]}
CASES = [
    (ev.tool_use("s", {"q": 1}), [{"name": "s", "input": {"q": 1}}], None, 1),
    (ev.tool_use("s"), [{"role": "assistant", "function_call": {"name": "s", "arguments": "{}"}}], None, 1),
    (ev.token_f1(), "दिन", "दान", 0),
    (ev.numeric_match(), "It is –5", "-5", 1),
    (ev.numeric_match(), "pages 3–5", "5", 1),
    (ev.exact_match(), " Paris\n", "Paris", 1),
    (ev.exact_match(), {"answer": 6}, "6", 1),
    (ev.exact_match(), 7, "007", 0),
    (ev.exact_match(), True, 1, 0),
    (ev.exact_match(), '{"b": 2, "a": 1}', {"a": 1, "b": 2}, 1),
    (ev.exact_match(), "paris", "Paris", 0),
    (ev.exact_match(case_sensitive=False, strip=False), "paris", "Paris", 1),
    (ev.exact_match(), None, "None", 0),
    (ev.contains(), "It is PARIS.", "Paris", 1),
    (ev.contains("Rome", case_sensitive=True), "rome", None, 0),
    (ev.regex_match("^b$", flags=re.I | re.M), "a\nB", None, 1),
    (ev.numeric_match(), "First 3, so $1,200.00.", "#### 1200", 1),
    (ev.numeric_match(), "16-3", "3", 1),
    (ev.numeric_match(), "It is -$3", "3", 0),
    (ev.numeric_match(), "9007199254740993", 9007199254740992, 0),
    (ev.numeric_match(tolerance=0.1), "3.1", 3.2, 1),
    (ev.numeric_match(), "no idea", "3", 0),
    (ev.token_f1(), "The cat, sat", "the cat", 0.8),
    (ev.edit_distance(), "kitten", "sitting", 1 - 3 / 7),
    (ev.json_valid(), '{"a": 1}', None, 1),
    (ev.json_valid(), "NaN", None, 0),
    (ev.json_schema_match(SCHEMA), '{"a": "xy"}', None, 1),
    (ev.json_schema_match(SCHEMA), {"a": "y"}, None, 0),
    (ev.json_field_match(), '{"a": 1, "b": 0}', '{"a": 1, "b": 2}', 0.5),
    (ev.json_field_match(["a.b"]), {"a": {"b": 1}}, {"a": {"b": 1, "c": 2}}, 1),
    (ev.embedding_similarity(embed_fn=lambda text: [text.count("a"), text.count("b")]), "a", "ab", 0.5**0.5),
    (ev.trajectory_match(), calls("a", "b"), calls("b", "a"), 0),
    (ev.trajectory_match(mode="unordered"), calls("a", "b"), calls("b", "a"), 1),
    (ev.trajectory_match(mode="unordered"), calls("a", "a"), calls("a"), 0),
    (ev.trajectory_match(mode="subset"), calls("a"), calls("b", "a"), 1),
    (ev.trajectory_match(mode="superset"), calls("a"), calls("b", "a"), 0),
    (ev.trajectory_match(), calls("a", x=1), calls("a", x=2), 0),
    (ev.trajectory_match(tool_args_match_mode="ignore"), calls("a", x=1), calls("a", x=2), 1),
    (ev.trajectory_match(tool_args_match_mode="subset"), calls("a", x=1), calls("a", x=1, y=2), 1),
    (
        ev.trajectory_match(mode="unordered", tool_args_match_mode="superset"),
        calls("a", x=1, y=2) + calls("a", x=1),
        calls("a", x=1) + calls("a", y=2),
        1,
    ),
    (ev.trajectory_match(), calls("a"), "plain text", None),
    (ev.tool_use("a", {"x": 1}), [{"type": "ai", "content": "", "tool_calls": calls("a", x=1, y=2)}], None, 1),
    (ev.tool_use("b"), calls("a"), None, 0),
    (ev.tool_call_accuracy(), calls("a", "c"), calls("a", "b"), 0.5),
]


@pytest.mark.parametrize(("evaluator", "output", "expected", "value"), CASES)
def test_scores(evaluator, output, expected, value):
    found = score(evaluator, output, expected)
    assert found is None if value is None else float(found) == pytest.approx(value)


@pytest.mark.parametrize(
    "name",
    [
        "exact_match",
        "contains",
        "numeric_match",
        "token_f1",
        "edit_distance",
        "json_field_match",
        "trajectory_match",
        "tool_call_accuracy",
    ],
)
def test_a_missing_reference_does_not_apply_and_a_built_in_can_be_made_again(name):
    evaluator = getattr(ev, name)(name="other")
    assert score(evaluator, "x", None) is None
    assert describe(registry.from_spec(describe(evaluator))) == describe(evaluator)


def test_a_pattern_or_schema_cannot_run_for_ever_or_fetch(endpoint):
    with pytest.raises(LimitError):
        score(ev.regex_match("(a|aa)+$"), "a" * 80 + "!", None)
    with pytest.raises(LimitError):
        ev.regex_match("((a{999}){999}){999}")
    with pytest.raises(Exception, match="Unresolvable"):
        score(ev.json_schema_match({"$ref": endpoint.url}), "1", None)
    assert endpoint.requests == []


@pytest.mark.parametrize(
    "make",
    [lambda: ev.regex_match("("), lambda: ev.json_schema_match({"type": 1}), lambda: ev.trajectory_match(mode="x")],
)
def test_bad_parameters_are_refused_at_once(make):
    with pytest.raises(InvalidInputError):
        make()


@pytest.mark.slow
def test_a_real_embedding_model_ranks_a_paraphrase_above_another_subject():
    try:
        similarity = ev.embedding_similarity()
    except embeddings.ServiceError as error:
        pytest.skip(f"the model hub is out of reach: {error}")
    near, far = (
        score(similarity, text, "I forgot my password") for text in ("I can't remember my login", "The soup is cold")
    )
    assert near > 0.6 > 0.3 > far


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[embeddings\]"):
        ev.embedding_similarity(model_name="another")
