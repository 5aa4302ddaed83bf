"""Concurrency, rate, timeouts, and runs that are not waited for."""

import asyncio
import itertools
import threading
import time

import nbclient
import nbformat
import pytest
from support.processes import wait_until

import evalnb
from evalnb import evaluators as ev


@pytest.mark.parametrize(("concurrency", "most"), [(2, 2), (None, 8)])
def test_candidates_and_judges_share_one_bound(ws, numbers, concurrency, most):
    flying, seen = set(), []

    async def model(messages):
        flying.add(token := object())
        seen.append(len(flying))
        await asyncio.sleep(0.02)
        flying.remove(token)
        return '{"score": true}'

    judges = [ev.llm_judge(model=model, name=name) for name in "abc"]
    ws.run(numbers(20), evalnb.Prompt("{{n}}", model=model), evaluators=judges, concurrency=concurrency)
    assert (len(seen), max(seen)) == (80, most)


def test_plain_functions_stay_on_the_calling_thread_beside_async_ones(ws, numbers):
    async def judge(output):
        return output == threading.main_thread().ident != threading.get_ident()

    assert ws.run(numbers(), lambda: threading.get_ident(), evaluators=[judge]).summary().loc[0, "mean"] == 1


def test_plain_functions_run_together_when_concurrency_is_given(ws, numbers):
    barrier = threading.Barrier(4)
    assert ws.run(numbers(8), lambda: barrier.wait(20), concurrency=4).usage().errors == 0


@pytest.mark.slow
def test_the_wait_for_the_rate_limit_is_not_part_of_a_duration(ws, numbers):
    frame = ws.run(numbers(2), lambda: time.sleep(0.01) or time.monotonic(), rate_limit=1).to_frame()
    gap = frame["output"].diff().max()
    assert gap > 0.8
    assert frame["duration"].between(0.01, gap / 2).all()


def test_a_plain_function_that_hangs_times_out_once_and_the_run_goes_on(ws, numbers):
    release, calls = threading.Event(), []
    frame = ws.run(numbers(3), lambda n: calls.append(n) or n or release.wait(60), timeout=0.5).to_frame()
    release.set()
    assert (list(frame["error"].notna()), calls) == ([True, False, False], [0, 1, 2])


def test_only_transient_errors_of_a_function_are_retried(ws, numbers):
    calls = []

    def flaky(n):
        calls.append(n)
        if calls.count(n) == 1:
            raise [ConnectionError, ValueError][n]("once")

    assert (ws.run(numbers(2), flaky).usage().errors, calls) == (1, [0, 0, 1])


def test_each_repetition_is_a_call(ws, numbers):
    counter = itertools.count()
    assert list(ws.run(numbers(1), lambda: next(counter), repetitions=3).to_frame()["output"]) == [0, 1, 2]


@pytest.mark.slow
def test_a_background_run_can_be_watched_and_cancelled_and_keeps_what_finished(ws, numbers):
    async def stalls(n):
        await asyncio.sleep(0 if n < 5 else 600)
        return 2 * n

    exp = ws.run(numbers(100), stalls, evaluators=[ev.exact_match()], background=True)
    wait_until(lambda: exp.progress().done == 5)
    assert (exp.status, len(exp.to_frame()), len(exp.to_frame())) == ("running", 5, 5)
    with pytest.raises(evalnb.errors.ConflictError):
        exp.delete()
    exp.cancel()
    assert (exp.wait().status, *exp.summary().loc[0, ["n", "errors", "unscored"]]) == ("cancelled", 5, 0, 95)


def test_arun_uses_the_callers_loop(ws, numbers):
    async def main():
        running = asyncio.get_running_loop()

        async def same_loop():
            return asyncio.get_running_loop() is running

        return await ws.arun(numbers(), same_loop, evaluators=[lambda output: output], concurrency=3)

    assert asyncio.run(main()).summary().loc[0, ["mean", "n"]].tolist() == [1, 10]


@pytest.mark.slow
def test_one_async_client_serves_two_runs_in_a_real_kernel(ws, numbers, endpoint):
    numbers()
    setup = f"""
import evalnb, openai
ws, client = evalnb.Workspace({str(ws.path)!r}), openai.AsyncOpenAI(base_url={endpoint.url!r}, api_key="none",
    max_retries=0)
async def ask(n):
    return (await client.chat.completions.create(model="m", messages=[dict(role="user",
        content=str(n))])).choices[0].message.content
"""
    cells = [setup, *["ws.run(ws.dataset('numbers'), ask, retries=0)"] * 2]
    nbclient.execute(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), timeout=120)
    assert ws.sql("SELECT count(output), count(error) FROM results").values.tolist() == [[20, 0]]
