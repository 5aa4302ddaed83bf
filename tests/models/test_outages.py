"""An outage is waited out and never stored as results. Rows that fail on their own are stored."""

import json
import re
import threading
import time
from collections import Counter

import pytest
from support.endpoints import completion

from evalnb import ChatModel, Prompt
from evalnb import evaluators as ev
from evalnb.errors import collect_warnings
from evalnb.runner import outages

pytestmark = pytest.mark.slow

ROWS = 30
DOWN = (503, {"error": {"message": "Overloaded"}}, {"Retry-After": "0"})
BROKEN = (500, {"error": {"message": "Internal error"}}, {"Retry-After": "0"})
CALLERS = pytest.mark.parametrize("caller", ["prompt", "judge", "function", "prompt and judge"])
CONCURRENCY = pytest.mark.parametrize("concurrency", [1, 8])


class Service:
    """Gives `answers` answers, and then `failure` until it is mended. It never answers `bad_rows`."""

    def __init__(self):
        self.answers, self.failure, self.bad_rows = 9, DOWN, ()
        self.answered, self.refused = Counter(), 0
        self.in_flight = self.most_in_flight = 0
        self._lock = threading.Lock()

    def mend(self):
        self.answers = float("inf")

    def __call__(self, request):
        row = int(re.search(r"row(\d+)", json.dumps(request.body["messages"]))[1])
        is_judge = "response_format" in request.body
        with self._lock:
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            is_up = self.answered.total() < self.answers and row not in self.bad_rows
            self.answered[row, is_judge] += is_up
            self.refused += not is_up
        time.sleep(0.002 if is_up else 0.03)  # long enough for two probes to overlap
        with self._lock:
            self.in_flight -= 1
        if is_up:
            return completion('{"reasoning": "", "score": true}' if is_judge else f"row{row}")
        return self.failure() if callable(self.failure) else self.failure


@pytest.fixture
def service(endpoint, monkeypatch):
    monkeypatch.setattr(outages, "_FIRST_GAP", 0.01)
    monkeypatch.setattr(outages, "_LONGEST_GAP", 0.01)
    monkeypatch.setattr(outages, "LONGEST_SECONDS", 60)
    endpoint.reply = Service()
    return endpoint.reply


@pytest.fixture
def start(ws, numbers, endpoint):
    model = ChatModel("local", base_url=endpoint.url, prices=(1000, 0))

    def restating(n):
        try:
            return model(f"row{n}")
        except Exception as error:
            raise RuntimeError("The model failed") from error

    candidates = {
        "function that restates errors": restating,
        "judge": lambda n: f"row{n}",
        "function": lambda n: model(f"row{n}"),
        "function that often needs no model": lambda n: model(f"row{n}") if n % 2 else f"row{n}",
    }

    def start(caller, **options):
        candidate = candidates.get(caller) or Prompt("row{{n}}", model=model)
        judges = [ev.llm_judge(model=model)] if "judge" in caller else []
        return ws.run(numbers(ROWS), candidate, evaluators=judges, **options)

    return start


def test_an_outage_is_waited_out_when_a_function_restates_the_error(start, service):
    exp = start("function that restates errors", background=True)
    until(lambda: exp.progress().waiting)
    service.mend()
    assert_whole(exp.wait(), service)


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def after_probes(service, count):
    before = service.refused
    until(lambda: service.refused >= before + count)


def assert_whole(exp, service):
    frame = exp.to_frame()
    assert exp.status == "completed"
    assert exp.progress().errors == 0
    assert list(frame.output) == [f"row{n}" for n in range(ROWS)]
    assert "llm_judge" not in frame or frame.llm_judge.sum() == ROWS
    assert max(service.answered.values()) == 1
    assert exp.usage().cost == pytest.approx(service.answered.total())


@CALLERS
@CONCURRENCY
def test_a_run_waits_probes_one_call_at_a_time_and_loses_no_row(start, service, caller, concurrency):
    exp = start(caller, concurrency=concurrency, background=True)
    until(lambda: exp.progress().waiting)
    assert "Overloaded" in str(exp.progress())
    after_probes(service, 3 * concurrency)  # the calls that were under way use up their retries
    service.most_in_flight = 0
    after_probes(service, 4)
    assert service.most_in_flight == 1
    assert exp.progress().errors == 0
    service.mend()
    assert_whole(exp.wait(), service)


def hang_up():
    raise ConnectionResetError


@pytest.mark.parametrize(
    "failure",
    [BROKEN, hang_up, (429, b"Slow down"), (502, b"<html>Bad gateway</html>"), {"error": {"code": 502}}],
    ids=["500", "hang-up", "429", "gateway", "inside a 200"],
)
def test_an_outage_may_take_any_form(start, service, failure):
    service.failure = failure
    exp = start("prompt", retries=0, background=True)
    until(lambda: exp.progress().waiting)
    service.mend()
    assert_whole(exp.wait(), service)


def test_rows_that_call_no_model_do_not_hide_an_outage(start, service):
    exp = start("function that often needs no model", background=True)
    until(lambda: exp.progress().waiting)
    after_probes(service, 4)
    service.mend()
    assert_whole(exp.wait(), service)


@CALLERS
@CONCURRENCY
def test_a_long_outage_interrupts_the_run_which_says_so_and_resumes(start, service, monkeypatch, caller, concurrency):
    monkeypatch.setattr(outages, "LONGEST_SECONDS", 0.3)
    with collect_warnings() as said:
        exp = start(caller, concurrency=concurrency)
    assert sum("has stopped answering" in text for text in said) == 1
    assert "Resume the run" in said[-1]
    assert exp.status == "interrupted"
    assert "Overloaded" in exp.stop_reason
    assert exp.progress().errors == 0
    service.mend()
    assert_whole(exp.resume(), service)


def test_a_resume_during_the_outage_waits_again(start, service, monkeypatch):
    monkeypatch.setattr(outages, "LONGEST_SECONDS", 0.2)
    exp = start("prompt").resume()
    assert exp.status == "interrupted"
    assert exp.progress().errors == 0


@pytest.mark.parametrize(("caller", "concurrency"), [("prompt", 8), ("judge", 1), ("function", None), ("function", 8)])
def test_a_run_can_be_cancelled_while_it_waits(start, service, caller, concurrency):
    exp = start(caller, concurrency=concurrency, background=True)
    until(lambda: exp.progress().waiting)
    exp.cancel()
    assert exp.status == "cancelled"
    assert exp.progress().errors == 0
    service.mend()
    assert_whole(exp.resume(), service)


def failed_rows(exp):
    frame = exp.to_frame(details=True)
    return list(frame.index[frame.filter(like="error").notna().any(axis=1)])


@CALLERS
@CONCURRENCY
def test_scattered_rows_that_always_fail_are_no_outage(start, service, caller, concurrency):
    service.mend()
    service.failure, service.bad_rows = BROKEN, [3, 12, 20, 29]
    with collect_warnings() as said:
        exp = start(caller, concurrency=concurrency)
    assert exp.status == "completed"
    assert failed_rows(exp) == service.bad_rows
    assert not any("stopped answering" in text for text in said)


@CONCURRENCY
@pytest.mark.parametrize("first", [0, 15, ROWS - 4])
def test_a_few_neighbours_that_always_fail_are_stored_as_errors(start, service, monkeypatch, first, concurrency):
    monkeypatch.setattr(outages, "DOUBT_SECONDS", 0.2)
    service.mend()
    service.failure, service.bad_rows = BROKEN, list(range(first, first + 4))
    exp = start("prompt", concurrency=concurrency)
    assert exp.status == "completed"
    assert failed_rows(exp) == service.bad_rows


@pytest.mark.parametrize(("failure", "rows_left"), [(DOWN, 4), (BROKEN, 10)])
def test_an_outage_in_the_last_rows_is_still_one(start, service, monkeypatch, failure, rows_left):
    monkeypatch.setattr(outages, "DOUBT_SECONDS", 0)
    monkeypatch.setattr(outages, "LONGEST_SECONDS", 1.5)
    service.failure, service.answers = failure, ROWS - rows_left
    assert start("prompt", concurrency=1).status == "interrupted"
