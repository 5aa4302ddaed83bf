"""Resume, reuse and rescore."""

import importlib.util
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pytest
from support.processes import python, wait_until

from evalnb import Agent, Prompt, compare
from evalnb import evaluators as ev
from evalnb.errors import ConflictError, EvalnbWarning, InvalidInputError
from evalnb.store import experiments, journal

CHECKS = [ev.exact_match()]
SCRIPT = """
import os, sys, time, evalnb
calls, trouble = [], None

def double(n):
    calls.append(n)
    if trouble and n >= 120:
        trouble()
    return 2 * n

def main(path, signal):
    global trouble
    trouble = lambda: os.kill(os.getpid(), int(signal)) or time.sleep(0.2)
    ws = evalnb.Workspace(path)
    ws.run(ws.dataset("numbers"), double, evaluators=[evalnb.evaluators.exact_match()], progress=False)
"""


@pytest.fixture
def script(write):
    spec = importlib.util.spec_from_file_location("script", write(SCRIPT, "script.py"))
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def start(ws, how):
    return python("import script, sys; script.main(*sys.argv[1:])", ws.path, int(how), cwd=ws.path.parent)


@pytest.mark.slow
@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, "interrupted"), (signal.SIGINT, "cancelled")])
def test_a_run_killed_at_row_120_of_200_resumes_with_80_calls(ws, numbers, script, how, status):
    numbers(200)
    assert start(ws, how).wait(120) != 0
    for file in ws.path.glob("runs/*.jsonl"):
        file.write_bytes(file.read_bytes() + b'[["result",12')  # a torn last line
    exp = ws.experiment("double")
    assert (exp.status, len(exp.to_frame())) == (status, 120)
    with pytest.raises(InvalidInputError, match="Pass it"):
        exp.resume()
    exp.resume(script.double)
    assert (script.calls, exp.status, *exp.summary().loc[0, ["mean", "n"]]) == (
        list(range(120, 200)),
        "completed",
        1,
        200,
    )
    assert list(ws.path.glob("runs/*")) == []


@pytest.mark.slow
def test_a_run_in_another_process_is_live_and_can_be_cancelled(ws, numbers, script):
    numbers(1000)
    process = start(ws, 0)
    wait_until(lambda: len(ws.experiments()) and ws.experiment("double").progress().done > 120)
    exp = ws.experiment("double")
    with pytest.raises(ConflictError, match="still running"):
        exp.resume(script.double)
    exp.cancel()
    assert (process.wait(60), exp.status, exp.to_frame()["example_id"].is_unique) == (0, "cancelled", True)


def test_an_output_is_kept_even_if_its_evaluator_is_interrupted(ws, numbers):
    calls, interrupt = [], [KeyboardInterrupt]

    def slow(output):
        if interrupt:
            raise interrupt.pop()
        return True

    def candidate(n):
        return calls.append(n)

    with pytest.raises(KeyboardInterrupt):
        ws.run(numbers(2), candidate, evaluators=[slow])
    assert (ws.experiment("candidate").resume(candidate, evaluators=[slow]).summary().loc[0, "n"], calls) == (2, [0, 1])


@pytest.fixture
def counted():
    def double(n, factor=2):
        double.calls.append(n)
        if n in double.failing:
            raise ValueError(n)
        return factor * n

    double.calls, double.failing = [], ()
    return double


def test_resume_calls_only_the_rows_that_failed(ws, numbers, counted):
    counted.failing = (3, 7)
    exp = ws.run(numbers(), counted, evaluators=CHECKS)
    counted.calls, counted.failing = [], ()
    assert (len(exp.resume(counted, evaluators=CHECKS).to_frame()), counted.calls, exp.usage().errors) == (
        10,
        [3, 7],
        0,
    )


def test_reuse_pays_for_new_edited_and_failed_rows_alone(ws, numbers, counted):
    judged, ds = [], numbers(100)
    judge = ev.llm_judge(model=lambda messages: judged.append(1) or '{"score": true}')
    counted.failing = (5,)
    earlier = ws.run(ds, counted, evaluators=[judge])
    ds.edit(add=[{"n": n} for n in range(100, 115)], update={"n1": {"n": 500}, "n2": {"expected_output": "fixed"}})
    counted.calls, counted.failing, judged[:] = [], (), []
    exp = ws.run(ds, counted, evaluators=[judge, *CHECKS], reuse=earlier)
    assert (counted.calls, len(judged), exp.usage().reused) == ([500, 5, *range(100, 115)], 18, 98)
    assert list(exp.summary()["n"]) == [115, 100]


@pytest.mark.slow
def test_reuse_and_resume_refuse_a_changed_candidate_unless_forced(ws, numbers, counted):
    ds, (first, second) = numbers(2), (lambda n: 1, lambda n: 2)
    for old, new, what in (
        (first, second, "function source"),
        (partial(counted, factor=2), partial(counted, factor=3), "parameters"),
    ):
        earlier = ws.run(ds, old)
        for attempt in (partial(ws.run, ds, new, reuse=earlier), partial(earlier.resume, new)):
            with pytest.raises(ConflictError, match=what):
                attempt()
            assert attempt(force=True).to_frame()["output"].equals(earlier.to_frame()["output"])


@pytest.mark.slow
def test_rescore_uses_corrected_references_and_leaves_changed_inputs_unscored(ws, numbers, counted):
    ds = numbers(4)
    exp = ws.run(ds, counted, evaluators=CHECKS)
    ds.edit(update={"n0": {"expected_output": 9}, "n1": {"n": 50}}, delete="n2", add=[{"n": 7}])
    with pytest.warns(EvalnbWarning, match="1 example unscored"):
        again = exp.rescore(CHECKS, as_of="latest")
    assert again.to_frame().fillna({"exact_match": -1})[["example_id", "exact_match"]].values.tolist() == [
        ["n0", 0],
        ["n1", -1],
        ["n3", 1],
    ]
    assert (again.version.label, exp.summary().loc[0, "mean"], len(counted.calls)) == ("v2", 1, 4)
    assert list(exp.rescore([ev.token_f1()], name="f1").summary()["metric"]) == ["token_f1"]
    ws.run(ds, counted, reuse=again)
    assert counted.calls[4:] == [50, 7]


@pytest.mark.parametrize("trouble", [KeyboardInterrupt, duckdb.OutOfMemoryException])
def test_a_long_journal_whose_storing_breaks_off_is_stored_once(ws, numbers, monkeypatch, trouble):
    chunks = []

    def update(db, key, **values):
        chunks.append(values)
        if len(chunks) == 3:
            raise trouble
        real(db, key, **values)

    real = experiments.update
    monkeypatch.setattr(journal, "_READ_BYTES", 1000)
    monkeypatch.setattr(experiments, "update", update)
    with suppress(KeyboardInterrupt):
        ws.run(numbers(100), lambda n: 2 * n, evaluators=CHECKS)
    exp = ws.experiment("lambda")
    assert (list(exp.to_frame()["output"]), len(ws.sql("FROM scores"))) == (list(range(0, 200, 2)), 100)
    assert list(ws.path.glob("runs/*")) == []


def takes(n, k):
    return str(k)


@pytest.mark.parametrize(
    ("old", "new"),
    [np.arange(2), (Path("a"), Path("b")), (Prompt("{{a}}"), Prompt("{{b}}")), (lambda: 1, lambda: 2)],
)
def test_reuse_sees_arguments_that_are_not_json(ws, numbers, old, new):
    earlier = ws.run(ds := numbers(2), partial(takes, k=old), evaluators=CHECKS)
    assert ws.run(ds, partial(takes, k=old), reuse=earlier).usage().reused == 2
    with pytest.raises(ConflictError, match="parameters changed"):
        ws.run(ds, partial(takes, k=new), reuse=earlier)
    forced = ws.run(ds, partial(takes, k=new), evaluators=CHECKS, reuse=earlier, force=True)
    assert "force=True" in " ".join(compare(earlier, forced).warnings)


def test_reuse_sees_the_query_of_a_url_but_not_its_key(ws, numbers, endpoint):
    endpoint.reply = lambda request: {"output": "x"}
    earlier = ws.run(ds := numbers(2), Agent(f"{endpoint.url}?v=1&key=first-key"))
    assert ws.run(ds, Agent(f"{endpoint.url}?v=1&key=second-key"), reuse=earlier).usage().reused == 2
    with pytest.raises(ConflictError, match="URL query"):
        ws.run(ds, Agent(f"{endpoint.url}?v=2&key=first-key"), reuse=earlier)


def test_a_module_edited_but_not_reloaded_is_not_taken_for_its_new_self(ws, numbers, write):
    def load():
        spec = importlib.util.spec_from_file_location("app", path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.answer

    path = write("def answer():\n    return 'old'\n", "app.py")
    stale = load()
    first = ws.run(ds := numbers(2), stale)
    path.write_text("import os\n\n" + path.read_text())
    assert ws.run(ds, stale, reuse=first).usage().reused == 2
    path.write_text("def answer():\n    return 'brand new'\n")
    earlier = ws.run(ds, stale)
    assert "brand new" not in str(earlier.config)
    with pytest.raises(ConflictError, match="function source"):
        ws.run(ds, load(), reuse=earlier)


def test_reuse_warns_of_a_changed_constant_or_helper(ws, numbers):
    def scaled(factor):
        return lambda n: n * factor

    earlier = ws.run(ds := numbers(2), scaled(2))
    with pytest.warns(EvalnbWarning, match="'factor', which changed since exp-0001"):
        ws.run(ds, scaled(3), reuse=earlier)


def test_reuse_sees_a_changed_method_id_or_stop_token(ws, numbers, endpoint):
    class App:
        def __call__(self, n):
            return self.answer()

        def answer(self):
            return 1

    earlier = ws.run(ds := numbers(1), App())
    App.answer = lambda self: 2
    with pytest.warns(EvalnbWarning, match="'answer'"):
        ws.run(ds, App(), reuse=earlier)
    agents = [Agent(f"{endpoint.url}?id=8fKq2LmZx91BvT4cWd7{last}") for last in "AB"]
    endpoint.reply = lambda request: {"output": "x"}
    for old, new in (agents, [partial(lambda stop_token: 1, stop_token=token) for token in ("</s>", "END")]):
        with pytest.raises(ConflictError):
            ws.run(ds, new, reuse=ws.run(ds, old))
