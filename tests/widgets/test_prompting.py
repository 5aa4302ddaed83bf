"""Writing a prompt in the panel, and what running it would cost."""

import pytest
from support.driving import User
from support.endpoints import completion

import evalnb
from evalnb.widgets import RunForm

SHOTS = [{"role": "user", "content": "1"}, {"role": "assistant", "content": "2"}]


@pytest.fixture
def user(ws, numbers, endpoint):
    numbers(5)
    ws.save_model("default", model="local", base_url=endpoint.url, prices=(1, 1))
    return User(RunForm(evalnb.Workspace(ws.path, cache=True)))


def test_turns_a_schema_and_tools_are_sent_and_are_in_the_code(user, ws, endpoint):
    endpoint.reply = lambda request: completion("4")
    for turn in SHOTS:
        user.press("Add a turn")
        user.fill("Turn", turn["content"])
    user.fill("Prompt", "{{n}}")
    user.press("Add a schema")
    user.fill("Schema (JSON)", '{"type": "integer"}')
    user.press("Add tools")
    user.fill("Tools (JSON)", '[{"name": "double"}]')
    user.fill("Concurrency", "1")
    user.press("Run")
    sent = endpoint.requests[0].body
    assert sent["messages"] == [*SHOTS, {"role": "user", "content": "0"}]
    assert sent["response_format"]["json_schema"]["schema"] == {"type": "integer"}
    assert sent["tools"][0]["function"]["name"] == "double"
    exec(user.snippets[-1], {"ws": ws})
    assert endpoint.requests[5].body == sent


def test_a_saved_prompt_can_be_edited_and_is_unchanged_by_the_editor(user, ws):
    call = {"role": "assistant", "tool_calls": [{"name": "double", "arguments": {}}]}
    ws.save_prompt("p", evalnb.Prompt([*SHOTS, call, "{{n}}"], model="default", values={"a": 1}, tools={"name": "t"}))
    user.root.refresh()
    user.fill("Candidate", "A saved prompt")
    assert "assistant: 2" in user.text
    user.press("Edit a copy")
    user.press("Save prompt")
    assert len(ws.prompts()) == 1


def test_editing_a_saved_prompt_never_replaces_typed_text(user, ws):
    ws.save_prompt("p", "saved {{n}}")
    user.root.refresh()
    user.fill("Prompt", "typed {{n}}")
    user.fill("Candidate", "A saved prompt")
    user.press("Edit a copy", errors=True)
    user.fill("Candidate", "A prompt")
    assert user.field("Prompt").value == "typed {{n}}"


@pytest.mark.slow
def test_the_cost_stands_beside_run_and_follows_the_form(user, endpoint):
    assert user.forecasts() == [""]
    user.fill("Prompt", "{{n}}")
    assert user.forecasts()[0].startswith("5 calls · about $")
    user.fill("Repetitions", "2")
    user.fill("Evaluator", "llm_judge")
    assert user.forecasts()[0].startswith("20 calls")
    assert endpoint.requests == []
    user.fill("Evaluator", "contains")
    user.press("Run")
    assert user.forecasts() == ["10 calls, 10 of them cached · free"]
