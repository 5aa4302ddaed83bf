"""A search with scripted models. The task is to shout a word, which the model does if it is told to use capitals."""

import itertools
import json
import re
import sys
import threading

import pytest
from support.endpoints import completion

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import EvalnbWarning, InvalidInputError, LimitError, MissingExtraError, NotFoundError
from evalnb.workspace.optimizing import search_for

GOOD = "In capitals: {{word}}"


def shout(text):
    word = text.split()[-1]
    return word.upper() if "capitals" in text or word.upper() in text else word


def model(messages):
    return shout(" ".join(message["content"] for message in messages))


def proposing(*texts):
    replies = itertools.chain(texts, (f"Attempt {n}: {{{{word}}}}" for n in itertools.count()))
    return lambda messages: f"Here it is.\n<rewritten>\n{next(replies)}\n</rewritten>"


def never(messages):
    pytest.fail("a call was made")


@pytest.fixture
def parts(ws):
    words = {"train": [f"seen{n}x" for n in range(10)], "test": [f"held{n}x" for n in range(10)]}
    rows = [{"word": one, "expected_output": one.upper(), "split": split} for split in words for one in words[split]]
    dataset = ws.create_dataset("words", rows)
    return dataset.read(splits="train"), dataset.read(splits="test")


@pytest.fixture
def optimize(ws, parts):
    def optimize(proposer, answerer=model, *, prompt=None, entry=evalnb.Workspace.optimize, **options):
        options = {"confirm_on": parts[1], "evaluators": [ev.exact_match()], "progress": False} | options
        prompt = prompt or evalnb.Prompt("Say {{word}}", model=answerer)
        return entry(ws, prompt, parts[0], model=proposer, **options)

    return optimize


def verdict(found):
    return found.comparison.to_frame()["verdict"].item()


@pytest.mark.slow
def test_it_finds_a_planted_improvement_quietly(ws, optimize, tmp_path, monkeypatch, capfd):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    found = optimize(proposing("Shout.", "{{word}} in {{tone}}", "Please: {{word}}", "Please: {{word}}", GOOD))
    assert found.prompt.template == GOOD
    assert verdict(found) == "better"
    assert found.history["outcome"].tolist() == ["original", "discarded", "discarded", "dropped", "discarded", "best"]
    assert found.history["note"].dropna().tolist() == [
        "It drops the variable 'word'.",
        "It adds the unknown variable 'tone'.",
        "It was tried before.",
    ]
    assert ws.experiments()["name"].tolist() == ["prompt", "prompt optimized"]
    assert capfd.readouterr() == ("", "")
    assert list(folder.iterdir()) == []


@pytest.mark.slow
def test_a_search_that_only_memorises_is_inconclusive(optimize):
    known = set()

    def memorise(messages):
        known.update(re.findall(r"Expected: (\w+)", messages[0]["content"]))
        return " ".join(sorted(known)) + " {{word}}"

    found = optimize(memorise)
    assert found.history["score"].max() == 1
    assert verdict(found) == "inconclusive"
    assert "Nothing was gained" in repr(found)


@pytest.mark.slow
def test_no_held_out_row_reaches_the_search_and_every_call_is_counted(ws, optimize, endpoint):
    def reply(request):
        name, text = request.body["model"], request.body["messages"][-1]["content"]
        if name == "judge":
            is_loud = text.splitlines()[-2].isupper()
            return completion(json.dumps({"reason": "Fine." if is_loud else "Too quiet.", "score": is_loud}))
        return completion(shout(text) if name == "answerer" else GOOD if "Too quiet." in text else "?")

    endpoint.reply = reply
    answerer, judge, proposer = (
        evalnb.ChatModel(name, base_url=endpoint.url, prices=(0, 10_000), max_tokens=100)
        for name in ("answerer", "judge", "proposer")
    )
    options = {"evaluators": [ev.llm_judge(model=judge)], "max_calls": 81, "cache": True}
    found = optimize(proposer, answerer, **options)
    assert verdict(found) == "better"  # which took the judge's reason
    assert ["held" in json.dumps(one.body).lower() for one in endpoint.requests] == [False] * 41 + [True] * 40
    assert ws.experiments(archived=True)["cost"].sum() == pytest.approx(81)
    with pytest.warns(EvalnbWarning, match="used before"):
        again = optimize(proposer, answerer, **options)
    assert again.prompt.template == GOOD
    assert len(endpoint.requests) == 81
    with pytest.raises(LimitError, match="to confirm"):
        optimize(proposer, answerer, evaluators=options["evaluators"], max_cost=30)
    assert len(endpoint.requests) == 81


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"max_calls": 75}, {"max_cost": 75}])
def test_a_budget_covers_all_calls_and_leaves_room_to_confirm(optimize, limit):
    calls = []

    def paid(function):
        return lambda messages: calls.append(1) or evalnb.Output(function(messages), cost=1)

    found = optimize(paid(proposing("SEEN0X SEEN1X SEEN2X SEEN3X SEEN4X {{word}}")), paid(model), **limit)
    assert 55 < len(calls) <= 75
    assert [one.status for one in found.comparison.experiments] == ["completed"] * 2
    assert found.history["calls"].sum() + 20 == len(calls)
    assert ("The limit of 75 calls" if "max_calls" in limit else "The cap of $75.00") in str(found)


def test_the_calls_of_ones_own_evaluator_count(optimize, endpoint):
    helper = evalnb.ChatModel("helper", base_url=endpoint.url)

    def checked(output, expected_output):
        return helper(output) == expected_output

    found = optimize(proposing(GOOD), evaluators=[checked], max_calls=70)
    assert len(endpoint.requests) == 10
    assert found.comparison is None


def test_without_a_gain_the_unseen_rows_stay_unused(ws, optimize):
    found = optimize(proposing(), max_calls=41)
    assert (found.prompt.template, found.comparison) == ("Say {{word}}", None)
    assert "Nothing was gained" in repr(found)
    assert ws.experiments().empty


@pytest.mark.slow
def test_an_interruption_keeps_the_best_so_far(optimize):
    def interrupted(messages):
        if "held" in messages[0]["content"]:
            raise KeyboardInterrupt
        return model(messages)

    with pytest.warns(EvalnbWarning, match="without a verdict"):
        found = optimize(proposing(GOOD), interrupted)
    assert (found.prompt.template, found.comparison) == (GOOD, None)
    assert "not been confirmed" in repr(found)


def test_a_front_end_follows_and_cancels_it(optimize):
    reached, released, heard = threading.Event(), threading.Event(), []

    def slow(messages):
        reached.set()
        released.wait(30)
        return GOOD

    search = optimize(slow, entry=search_for, background=True, progress=heard.append)
    search.start()
    assert reached.wait(30)
    assert (search.status, search.progress().done, search.progress().waiting) == ("running", 10, "writing proposal 1")
    search.cancel()
    released.set()
    assert search.result().comparison is None
    assert search.status == "cancelled"
    assert heard[0].total == 130


@pytest.mark.slow
def test_lower_is_better_and_a_failed_row_counts_as_the_worst(optimize):
    @evalnb.evaluator(higher_is_better=False, bounds=(0, 10))
    def quiet_letters(output):
        return sum(map(str.islower, output))

    def fragile(messages):
        if "Risky" in (text := messages[0]["content"]) and "seen0" not in text:
            raise ValueError("no answer")
        return model(messages)

    found = optimize(proposing("Risky capitals: {{word}}", GOOD), fragile, evaluators=[quiet_letters])
    assert found.history["outcome"].tolist() == ["original", "dropped", "best"]
    assert found.history["score"].dropna().tolist() == [5, 0]
    assert verdict(found) == "better"


@pytest.mark.slow
def test_the_rest_of_the_prompt_survives(optimize, endpoint):
    endpoint.reply = lambda request: completion(json.dumps({"say": shout(request.body["messages"][-1]["content"])}))
    shots = [{"role": "user", "content": "Say a"}, {"role": "assistant", "content": "A"}]
    rest = {
        "model": evalnb.ChatModel("local", base_url=endpoint.url),
        "system": "Be {{tone}}.",
        "values": {"tone": "brief"},
        "schema": {"type": "object", "properties": {"say": {"type": "string"}}},
        "tools": [{"name": "look", "parameters": {"type": "object"}}],
    }
    before, after = (evalnb.Prompt([*shots, {"role": "user", "content": t}], **rest) for t in ("Say {{word}}", GOOD))
    assert optimize(proposing(GOOD), prompt=before, evaluators=[ev.exact_match(field="say")]).prompt == after


@pytest.mark.slow
def test_a_bare_variable_is_left_alone_and_gets_a_system_prompt(optimize):
    found = optimize(proposing("Use capitals."), prompt=evalnb.Prompt("{{word}}", model=model))
    assert (found.prompt.template, found.prompt.system) == ("{{word}}", "Use capitals.")


def test_what_cannot_work_is_refused_before_any_call(ws, parts, optimize, monkeypatch):
    refused = [
        ({"confirm_on": ws.dataset("words")}, "are among those"),
        ({"confirm_on": ws.create_dataset("copy", [{"word": "seen1x"}])}, "same inputs"),
        ({"max_calls": 40}, "least search takes 41: 20 to confirm"),
        ({"evaluators": [ev.classification()], "metric": "macro_f1"}, "each row"),
        ({"metric": "pass@2(exact_match)"}, "each row"),
        ({"metric": "cost"}, "each row"),
        ({"metric": len}, "each row"),
        ({"metric": "exact"}, "No metric"),
        ({"evaluators": []}, "needs evaluators"),
        ({"prompt": "Say {{word}}"}, "Only a Prompt"),
    ]
    for options, message in refused:
        with pytest.raises((InvalidInputError, NotFoundError), match=message):
            optimize(never, never, **options)
    monkeypatch.setitem(sys.modules, "gepa", None)
    with pytest.raises(MissingExtraError, match=re.escape('pip install "evalnb[optimize]"')):
        optimize(never, never)
    assert ws.experiments(archived=True).empty


@pytest.mark.slow
def test_a_win_that_rests_on_the_originals_failed_calls_says_so(optimize):
    def flaky(messages):
        if messages[-1]["content"].startswith("Say held"):
            raise ValueError("down")
        return model(messages)

    found = optimize(proposing(GOOD), flaky)
    assert "the original's failed calls may be why" in repr(found)
    assert "10 for the original and 0 for the new prompt, and count as the worst score" in str(found)
