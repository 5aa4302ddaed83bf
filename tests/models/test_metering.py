"""A model that a user's function calls is counted, capped and rate-limited like any other."""

import asyncio
import itertools
import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from support.endpoints import completion

from evalnb import ChatModel, Output, Prompt


@pytest.fixture
def model(endpoint):
    """A dollar a call."""
    return ChatModel("local", base_url=endpoint.url, prices=(1000, 0))


def callers(model):
    async def awaited(n):
        return (await model.complete(str(n))).value

    async def in_a_task(n):
        return (await asyncio.gather(awaited(n)))[0]

    def in_its_own_thread(n):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(model, str(n)).result()

    return {
        "plain": lambda n: model(str(n)),
        "awaited": awaited,
        "in a task": in_a_task,
        "in its own thread": in_its_own_thread,
        "through a prompt": lambda n: Prompt("{{n}}", model=model)(n=n),
        "as a prompt's model": Prompt("{{n}}", model=lambda messages: model(messages)),
    }


WAYS = pytest.mark.parametrize("way", list(callers(None)))


@WAYS
@pytest.mark.parametrize("concurrency", [None, 4])
def test_it_is_counted(ws, numbers, model, way, concurrency):
    usage = ws.run(numbers(8), callers(model)[way], concurrency=concurrency).usage()
    assert usage.cost == pytest.approx(8)
    assert usage.input_tokens == 8000


@WAYS
@pytest.mark.parametrize("concurrency", [None, 8])
def test_it_is_capped(ws, numbers, endpoint, model, way, concurrency):
    exp = ws.run(numbers(10), callers(model)[way], max_cost=2, concurrency=concurrency)
    assert exp.status == "stopped"
    assert len(endpoint.requests) == 2
    assert exp.usage().cost == pytest.approx(2)


def test_a_function_that_loops_and_catches_everything_is_capped_and_its_fallback_is_not_scored(ws, numbers, model):
    def stubborn(n):
        try:
            while True:
                model("again")
        except Exception:
            return 2 * n

    exp = ws.run(numbers(3), stubborn, max_cost=5)
    assert exp.usage().cost == pytest.approx(5)
    assert exp.to_frame()["output"].isna().all()


def test_a_call_before_a_crash_is_counted(ws, numbers, model):
    assert ws.run(numbers(2), lambda n: model("x") / 0).usage().cost == pytest.approx(2)


def test_a_cost_that_the_function_passes_on_is_counted_once(ws, numbers, model):
    async def passing_on(n):
        reply = await model.complete("x")
        return Output(reply.value, cost=reply.cost)

    assert ws.run(numbers(2), passing_on).usage().cost == pytest.approx(2)


def test_an_evaluators_calls_are_the_judges_cost(ws, numbers, model):
    def asks(output):
        return model("fine?") == "fine?"

    exp = ws.run(numbers(10), lambda n: n, evaluators=[asks], max_cost=3)
    assert exp.status == "stopped"
    assert exp.usage().judge_cost == pytest.approx(3)


def test_each_of_a_functions_calls_waits_for_the_rate_limit(ws, numbers, endpoint, model):
    arrivals = []
    endpoint.reply = lambda request: arrivals.append(time.perf_counter()) or completion("x")
    model("warm")
    ws.run(numbers(2), lambda n: [model("x") for _ in range(4)], rate_limit=20)
    assert sum(later - earlier for earlier, later in itertools.pairwise(arrivals[1:])) > 6 / 20


def test_a_call_outside_the_run_is_not_charged_to_it(ws, numbers, model):
    exp = ws.run(numbers(20), lambda n: time.sleep(0.02) or n, background=True)
    model("from the notebook")
    assert exp.wait().usage().cost is None


@pytest.mark.slow
def test_on_an_executor_it_is_counted_and_cached(ws, numbers, endpoint, model):
    ds = numbers(4)
    ws.save_model("default", model="local", base_url=endpoint.url, prices=(1000, 0))
    saved = ws.save_prompt("saved", "say {{n}}")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for candidate in (lambda n: model(str(n)), saved):
            assert ws.run(ds, candidate, executor=pool, cache=True).usage().cost == pytest.approx(4)
            assert ws.run(ds, candidate, executor=pool, cache=True).usage().cached == 4


@pytest.mark.slow
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_worker_that_is_forked_during_the_run_can_call_a_model(ws, numbers, endpoint):
    numbers(2, name="rows")
    script = f"""
import concurrent.futures, multiprocessing, evalnb
ws = evalnb.Workspace({str(ws.path)!r})
prompt = evalnb.Prompt("{{{{n}}}}", model=evalnb.ChatModel("local", base_url={endpoint.url!r}))
with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
    ws.run(ws.dataset("rows"), prompt, executor=pool)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
    assert len(endpoint.requests) == 2


def test_calls_overlap_while_the_cap_is_far(ws, numbers):
    together = threading.Barrier(4, timeout=30)

    def paid(n):
        if n:
            together.wait()
        return Output(n, cost=1)

    assert ws.run(numbers(9), paid, max_cost=100, concurrency=4).usage().errors == 0
