"""A model request that was answered before is not sent again."""

import itertools
import json
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import nbclient
import nbformat
import pytest
from support.endpoints import completion
from support.processes import python

import evalnb
from evalnb import ChatModel, Prompt
from evalnb import evaluators as ev

CALL = 0.0011  # dollars, at the prices below


@pytest.fixture
def ws(tmp_path):
    return evalnb.Workspace(tmp_path / "workspace", cache=True)


@pytest.fixture
def model(endpoint):
    """No two of its replies are alike."""
    serial = itertools.count()
    endpoint.reply = lambda request: completion(json.dumps({"reasoning": f"reply {next(serial)}", "score": True}))
    return ChatModel("local", base_url=endpoint.url, prices=(1, 1))


def outputs(experiment):
    return list(experiment.to_frame()["output"])


def test_prompts_judges_and_functions_are_served(ws, numbers, endpoint, model):
    ds, judge = numbers(4), ev.llm_judge(model=model)
    for candidate in (Prompt("{{n}}", model=model), lambda n: model(f"ask {n}")):
        first, sent = ws.run(ds, candidate, evaluators=[judge]), len(endpoint.requests)
        second = ws.run(ds, candidate, evaluators=[judge])
        assert len(endpoint.requests) == sent
        assert outputs(second) == outputs(first)
        assert second.usage().cached == 8
        assert not second.usage().cost
        assert "8 calls saved" in second._repr_html_()


def test_the_cache_is_off_unless_asked_for(ws, numbers, endpoint, model):
    ds, prompt, plain = numbers(2), Prompt("{{n}}", model=model), evalnb.Workspace(ws.path)
    ws.run(ds, prompt)
    assert plain.run(plain.dataset("numbers"), prompt).usage().cached == 0
    assert ws.run(ds, prompt, cache=False).usage().cached == 0
    assert plain.run(plain.dataset("numbers"), prompt, cache=True).usage().cached == 2


def test_repetitions_and_equal_requests_in_one_row_stay_distinct_samples(ws, numbers, model):
    ds = numbers(1)

    def vote(n):
        return [model("same") for _ in range(3)]

    first = outputs(ws.run(ds, vote, repetitions=2))
    more = ws.run(ds, vote, repetitions=3)
    assert outputs(more)[:2] == first
    assert len({sample for output in outputs(more) for sample in output}) == 9
    assert more.usage().cached == 6


@pytest.mark.slow
def test_any_change_in_the_request_is_sent(ws, numbers, endpoint, model):
    ds = numbers(1)
    others = [
        ChatModel("other", base_url=endpoint.url),
        ChatModel("local", base_url=f"{endpoint.url}/v2"),
        ChatModel("local", base_url=endpoint.url, temperature=1),
        ChatModel("local", base_url=endpoint.url, extra_query={"api-version": "2"}),
        ChatModel("local", base_url=endpoint.url, extra_headers={"X-Variant": "b"}),
    ]
    prompts = [Prompt("{{n}}", model=one) for one in (model, *others)]
    prompts += [
        Prompt("{{n}}", model=model, **part) for part in ({"system": "s"}, {"schema": {}}, {"tools": {"name": "t"}})
    ]
    assert [ws.run(ds, prompt).usage().cached for prompt in prompts] == [0] * len(prompts)


@pytest.mark.parametrize("failure", [(400, {"error": {"message": "odd row"}}), completion(""), completion("no JSON")])
def test_errors_are_never_kept(ws, numbers, endpoint, model, failure):
    ds, prompt, working = numbers(1), Prompt("{{n}}", model=model, schema={"type": "object"}), endpoint.reply
    endpoint.reply = lambda request: failure
    assert ws.run(ds, prompt).usage().errors == 1
    endpoint.reply = working
    assert ws.run(ds, prompt).usage().errors == 0


def test_a_cached_result_keeps_its_first_duration_tokens_and_cost(ws, numbers, endpoint, model):
    endpoint.reply = lambda request: time.sleep(0.05) or completion("slow")
    ds, prompt = numbers(2), Prompt("{{n}}", model=model)
    ws.run(ds, prompt)
    frame = ws.run(ds, prompt, max_cost=CALL / 2).to_frame(details=True)
    assert list(frame["cached"]) == [True, True]
    assert frame["duration"].min() >= 0.05
    assert list(frame["input_tokens"]) == [1000, 1000]
    assert list(frame["cost"]) == pytest.approx([CALL, CALL])


def test_no_key_is_kept_and_a_new_key_finds_the_same_replies(ws, numbers, endpoint):
    keys, ds = ["sk-first-0123456789abcdef", "sk-second-0123456789abcdef"], numbers(1)
    endpoint.reply = lambda request: completion(f"You sent {request.headers['Authorization']}")
    runs = [ws.run(ds, Prompt("{{n}}", model=ChatModel("m", base_url=endpoint.url, api_key=key))) for key in keys]
    assert runs[1].usage().cached == 1
    assert [path.name for path in ws.path.rglob("*") if path.is_file() and keys[0].encode() in path.read_bytes()] == []


def test_clearing_it_keeps_the_results(ws, numbers, model):
    ds, prompt = numbers(2), Prompt("{{n}}", model=model)
    first = outputs(exp := ws.run(ds, prompt))
    ws.clear_cache()
    assert ws.run(ds, prompt).usage().cached == 0
    assert outputs(exp) == first


@pytest.mark.parametrize("seed", range(6))
def test_damage_costs_calls_and_nothing_else(ws, numbers, endpoint, seed):
    ds, prompt, rng = numbers(40), Prompt("say {{n}}", model=ChatModel("m", base_url=endpoint.url)), random.Random(seed)
    right = outputs(ws.run(ds, prompt))
    content = bytearray((path := ws.path / "cache.sqlite").read_bytes())
    for _ in range(4**seed):
        content[rng.randrange(len(content))] = rng.randrange(256)
    path.write_bytes(content[: len(content) // 2] if seed == 1 else content.replace(b"say 7", b"say 8"))
    assert outputs(ws.run(ds, prompt)) == right
    ws.clear_cache()
    ws.run(ds, prompt)
    assert ws.run(ds, prompt).usage().cached == 40


def test_a_cache_of_another_layout_is_replaced(ws, numbers, model):
    with closing(sqlite3.connect(ws.path / "cache.sqlite")) as db:
        db.execute("CREATE TABLE replies (other)")
    ds, prompt = numbers(3), Prompt("{{n}}", model=model)
    ws.run(ds, prompt)
    assert ws.run(ds, prompt).usage().cached == 3


@pytest.mark.slow
def test_two_processes_fill_it_at_once(ws, numbers, endpoint):
    program = """
        import sys, evalnb
        ws, model = evalnb.Workspace(sys.argv[1], cache=True), evalnb.ChatModel("m", base_url=sys.argv[2])
        ws.run(ws.dataset("numbers"), evalnb.Prompt(sys.argv[3] + " {{n}}", model=model), progress=False)
    """
    ds = numbers(300)
    processes = [python(program, ws.path, endpoint.url, word) for word in "ab"]
    assert [process.wait(120) for process in processes] == [0, 0]
    for word in "ab":
        exp = ws.run(ds, Prompt(word + " {{n}}", model=ChatModel("m", base_url=endpoint.url)))
        assert exp.usage().cached == 300
        assert outputs(exp) == [f"{word} {n}" for n in range(300)]


@pytest.mark.slow
def test_a_second_run_all_sends_nothing_and_appended_rows_send_only_their_own(ws, numbers, endpoint, model):
    cell = f"""
import evalnb
ws, model = evalnb.Workspace({str(ws.path)!r}, cache=True), evalnb.ChatModel("local", base_url={endpoint.url!r})
candidates = {{"prompt": evalnb.Prompt("{{{{n}}}}", model=model), "function": lambda n: model(f"ask {{n}}")}}
ws.run_all(ws.dataset("numbers"), candidates, evaluators=[evalnb.evaluators.llm_judge(model=model)])
"""

    def requests_of_run_all():
        endpoint.requests.clear()
        nbclient.execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)]))
        return len(endpoint.requests)

    ds = numbers(10)
    assert requests_of_run_all() == 10 * 4
    assert requests_of_run_all() == 0
    ds.append([{"n": n, "expected_output": 0} for n in range(100, 115)])
    assert requests_of_run_all() == 15 * 4


def test_an_estimate_makes_no_call_and_follows_the_cache(ws, numbers, endpoint, model):
    ds, prompt, judges = numbers(6), Prompt("{{n}}", model=model), [ev.llm_judge(model=model), ev.exact_match()]
    before = ws.estimate(ds, prompt, evaluators=judges, repetitions=2)
    assert endpoint.requests == []
    assert (before.calls, before.cached) == (24, 0)
    ws.run(ds.read()[:2], prompt, evaluators=judges)
    after = ws.estimate(ds, prompt, evaluators=judges, repetitions=2)
    assert (after.calls, after.cached) == (24, 4)
    assert after.cost == pytest.approx(ws.run(ds, prompt, evaluators=judges, repetitions=2).usage().cost)


def test_what_an_estimate_cannot_know_is_none(ws, numbers, endpoint):
    ds = numbers(3)
    assert ws.estimate(ds, lambda n: n).calls is None
    unpriced = ws.estimate(ds, Prompt("{{n}}", model=ChatModel("mystery", base_url=endpoint.url)))
    assert unpriced.calls == 3
    assert unpriced.cost is None


def test_rows_that_ask_the_same_at_once_share_one_reply_so_the_next_run_is_the_same(ws, numbers, endpoint, model):
    def planned(n):
        return model(f"Do {n} by {model('Make a plan')}")

    distinct = endpoint.reply
    endpoint.reply = lambda request: time.sleep(0.05) or distinct(request)
    ds = numbers(4)
    first, second = (ws.run(ds, planned, concurrency=4) for _ in range(2))
    assert len(endpoint.requests) == 5
    assert outputs(second) == outputs(first)


def test_a_row_asks_for_itself_when_the_request_that_it_waited_for_fails(ws, numbers, endpoint, model):
    endpoint.reply = lambda request: time.sleep(0.05) or completion("" if len(endpoint.requests) == 1 else "fine")
    assert ws.run(numbers(3), lambda n: model("same"), concurrency=3).usage().errors == 1


def test_a_functions_own_threads_are_served_while_a_judge_is_at_work(ws, numbers, endpoint, model):
    def fanned_out(n):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(model, [f"a{n}", f"b{n}"]))

    distinct = endpoint.reply
    endpoint.reply = lambda request: time.sleep(0.05 * ("response_format" in request.body)) or distinct(request)
    ds, judge = numbers(4), ev.llm_judge(model=model)
    first, second = (ws.run(ds, fanned_out, evaluators=[judge]) for _ in range(2))
    assert list(first.to_frame(details=True)["cost"]) == pytest.approx([2 * CALL] * 4)
    assert second.usage().cached == 12


@pytest.mark.slow
def test_what_may_choose_the_answer_is_part_of_the_request(ws, numbers, endpoint, monkeypatch):
    def cached(**params):
        return ws.run(ds, Prompt("{{n}}", model=ChatModel("m", base_url=endpoint.url, **params))).usage().cached

    ds = numbers(1)
    assert [cached(extra_headers={"X-Portkey-Virtual-Key": key}) for key in ("openai-1a2b", "azure-3c4d")] == [0, 0]
    assert [cached(extra_headers={"X-Api-Key": key}) for key in ("first-1a2b3c", "second-3c4d5e")] == [0, 1]
    assert [cached(guided_json={"properties": dict.fromkeys(order, True)}) for order in ("ab", "ba")] == [0, 0]
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Route: canary")
    assert cached() == 0
