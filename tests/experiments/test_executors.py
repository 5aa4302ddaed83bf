import itertools
import multiprocessing
import os
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import InvalidInputError, ServiceError

pytestmark = pytest.mark.slow

CHECKS = [ev.exact_match()]


def processes():
    return ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn"))


@pytest.fixture(scope="module")
def dask():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module", params=["dask", "processes", "threads"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("dask")
    else:
        with processes() if request.param == "processes" else ThreadPoolExecutor(2) as pool:
            yield pool


def test_results_are_those_of_a_local_run(ws, numbers, executor):
    ds, evaluators = numbers(300), [*CHECKS, lambda output: output > 50]
    local, remote = (
        ws.run(ds, lambda n: 2 * n * n // n, evaluators=evaluators, executor=one) for one in (None, executor)
    )
    assert remote.to_frame().drop(columns="duration").equals(local.to_frame().drop(columns="duration"))


def test_a_counter_gives_three_outputs_for_three_repetitions(ws, numbers, executor):
    counter = itertools.count()
    assert (
        ws.run(numbers(1), lambda: next(counter), repetitions=3, executor=executor).to_frame()["output"].nunique() == 3
    )


def test_limits_mean_the_same(ws, numbers, executor, endpoint):
    ds, model = numbers(20), evalnb.ChatModel("m", base_url=endpoint.url, prices=(1, 10))
    model("a client now exists, and does not pickle")
    exp = ws.run(ds, evalnb.Prompt("{{n}}", model=model), executor=executor, max_cost=0.01, concurrency=1)
    assert (exp.status, len(endpoint.requests)) == ("stopped", 6)
    assert (exp.resume(executor=executor).status, len(endpoint.requests)) == ("completed", 21)
    assert ws.run(ds.read()[:2], lambda n: time.sleep(5 * n), executor=executor, timeout=1).usage().errors == 1


def dying_once(marker):
    def double(n):
        if n == 40 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), 9)
        return 2 * n

    return double


def test_a_killed_dask_worker_loses_nothing(ws, numbers, dask, tmp_path):
    exp = ws.run(numbers(100), dying_once(tmp_path / "died"), evaluators=CHECKS, executor=dask)
    assert ((tmp_path / "died").exists(), *exp.summary().loc[0, ["mean", "n"]]) == (True, 1, 100)


def test_a_broken_pool_interrupts_the_run_and_resume_finishes_it(ws, numbers, tmp_path):
    double = dying_once(tmp_path / "died")
    with processes() as pool, pytest.raises(ServiceError, match="executor failed"):
        ws.run(numbers(100), double, evaluators=CHECKS, executor=pool)
    exp = ws.experiment("double")
    assert (exp.status, 0 < len(exp.to_frame()) < 100) == ("interrupted", True)
    assert exp.resume(double).summary().loc[0, ["mean", "n"]].tolist() == [1, 100]


def test_a_candidate_that_cannot_travel_is_refused(ws, numbers, dask):
    lock = threading.Lock()
    with pytest.raises(InvalidInputError, match="cannot be sent"):
        ws.run(numbers(), lambda: lock.locked(), executor=dask)
    assert ws.experiments().empty


def test_a_worker_hides_the_keys_that_it_was_sent(ws, numbers, executor, endpoint):
    endpoint.reply = lambda request: (400, {"error": request.headers["X-API-Key"]})
    agent = evalnb.Agent(endpoint.url, headers={"X-API-Key": "the-key-of-a-worker"})
    assert ws.run(numbers(1), agent, executor=executor).to_frame()["error"][0].endswith("[hidden]")
