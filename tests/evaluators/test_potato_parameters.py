"""Evaluators named with Potato's parameters, as its clients do over HTTP."""

import pytest
from support.driving import User
from support.endpoints import completion
from support.server import serve

from evalnb import evaluators as ev
from evalnb import widgets
from evalnb.errors import InvalidInputError
from evalnb.evaluators import registry

CALLED = {"role": "assistant", "content": "", "tool_calls": [{"name": "track", "args": {"id": 1, "fast": True}}]}


@pytest.mark.slow
def test_a_request_in_potatos_terms_is_scored_as_there(ws, endpoint):
    def judge(request):
        asked = str(request.body["messages"])
        return completion('{"score": 0.7}' if "from 0" in asked else f'{{"score": {int("the manual" in asked)}}}')

    def tool_use(mode):
        params = {"expected_tool": "track", "expected_args": {"id": 1}, "args_match_mode": mode, "key": mode}
        return {"name": "tool_use", "params": params}

    endpoint.reply = judge
    ws.save_model("default", model="m", base_url=endpoint.url)
    ws.create_dataset("d", [{"q": "Where?", "metadata.docs": "the manual", "metadata.outputs": [CALLED]}])
    evaluators = [
        *map(tool_use, ("subset", "superset", "exact", "ignore")),
        {"name": "llm_trajectory_judge", "params": {"continuous": True, "key": "path"}},
        {"name": "context_relevance", "params": {"context_key": "docs", "key": None}},
    ]
    with serve(ws.path) as server:
        _, run = server.curl("/datasets/api/experiments/run", {"dataset": "d", "evaluators": evaluators})
    expected = {"subset": 1, "superset": 1, "exact": 0, "ignore": 1, "path": 0.7, "context_relevance": 1}
    assert run["aggregate_scores"] == expected
    assert ws.experiment(run["id"]).rescore().summary().set_index("metric")["mean"].to_dict() == expected


def test_a_continuous_score_outside_0_to_1_is_an_error(ws, numbers):
    judge = ev.llm_trajectory_judge(model=lambda messages: '{"score": 7}', continuous=True)
    assert ws.run(numbers(1), lambda n: "x", evaluators=[judge]).summary()["errors"].tolist() == [1]


@pytest.mark.parametrize(
    ("factory", "params", "cause"),
    [
        ("exact_match", {"key": "a", "name": "b"}, "one parameter"),
        ("exact_match", {"context_key": "a"}, "context_key"),
        ("llm_trajectory_judge", {"continuous": True, "scale": [1, 5]}, "has no scale"),
        ("llm_trajectory_judge", {"continuous": "false"}, "True or False"),
    ],
)
def test_parameters_that_disagree_are_refused(factory, params, cause):
    with pytest.raises(InvalidInputError, match=cause):
        registry.make(factory, params)


def test_the_panels_tool_use_still_allows_further_arguments(ws, numbers):
    numbers(1)
    user = User(widgets.RunForm(ws, candidates={"agent": lambda n: [CALLED]}))
    user.fill("Evaluator", "tool_use")
    user.fill("Expected tool", "track")
    user.fill("Expected args", '{"id": 1}')
    user.press("Run")
    assert ws.experiments().loc[0, "scores"] == {"tool_use": 1}
