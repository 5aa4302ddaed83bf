"""What happens to others while a process holds the workspace."""

import signal
import threading
from contextlib import contextmanager

import duckdb
import pytest
from support.driving import User
from support.processes import python, wait_until

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import WorkspaceBusyError
from evalnb.runner import jobs, outages, patience
from evalnb.store import locking
from evalnb.widgets.notice import Notice

pytestmark = pytest.mark.slow

HOLDER = """
    import sys, evalnb
    with evalnb.Workspace(sys.argv[1])._store.write("importing 300,000 rows"):
        print(flush=True)
        sys.stdin.readline()
"""


@contextmanager
def held(ws):
    holder = python(HOLDER, ws.path, stdin=-1)
    holder.stdout.readline()
    try:
        yield holder
    finally:
        holder.kill()
        holder.communicate()


def gated_run(ws, ds):
    """A background run whose first call waits for the gate. Also gives the calls made so far."""
    gate, calls = threading.Event(), []

    def double(n):
        calls.append(n)
        gate.wait(60)
        return 2 * n

    impatient = evalnb.Workspace(ws.path, timeout=0.05)
    exp = impatient.run(impatient.dataset(ds.name), double, evaluators=[ev.exact_match()], background=True)
    wait_until(lambda: calls)
    return exp, gate, calls


@pytest.fixture
def thirty(ws, numbers, monkeypatch):
    monkeypatch.setattr(jobs, "_BATCH", 5)
    return numbers(30)


def test_the_error_says_what_the_holder_is_doing(ws):
    with held(ws), pytest.raises(WorkspaceBusyError, match="It is importing 300,000 rows"):
        evalnb.Workspace(ws.path, timeout=0.05)


def test_a_killed_holder_leaves_no_word_of_its_work(ws):
    with held(ws):
        pass
    ws.datasets()
    assert not (ws.path / "doing").exists()


@pytest.mark.parametrize("labels", [["Annotate"], ["Annotate", "Datasets"], ["Versions"]])
def test_the_panel_says_what_it_waits_for_whichever_page_needs_the_workspace(ws, numbers, labels):
    numbers()
    user = User(ws.panel(dataset="numbers"))
    for label in labels[:-1]:
        user.press(label)
    with held(ws):
        (pressing := threading.Thread(target=user.press, args=labels[-1:])).start()
        wait_until(lambda: "another kernel or program is importing 300,000 rows" in user.text)
    pressing.join()
    assert "Waiting" not in user.text


def test_a_wait_does_not_erase_what_an_action_has_said(ws):
    with (notice := Notice()).catching(), held(ws) as holder:
        notice.say("Saved as v2.")
        threading.Timer(2 * locking.TELL_AFTER_SECONDS, holder.kill).start()
        ws.datasets()
    assert "Saved as v2." in notice.value


def test_a_suspended_waiter_keeps_nobody_out(ws):
    with held(ws):
        waiter = python("import sys, evalnb; evalnb.Workspace(sys.argv[1])", ws.path)
        wait_until((ws.path / "waiting").exists)
        waiter.send_signal(signal.SIGSTOP)
    try:
        assert evalnb.Workspace(ws.path, timeout=5).create_dataset("d", [{"q": 1}]).read().version.id == "v0001"
    finally:
        waiter.send_signal(signal.SIGCONT)
        waiter.communicate(timeout=60)
    assert waiter.returncode == 0


def test_a_run_makes_all_its_calls_while_the_workspace_is_held(ws, thirty):
    exp, gate, calls = gated_run(ws, thirty)
    with held(ws):
        gate.set()
        wait_until(lambda: "importing 300,000 rows" in (exp.progress().waiting or ""))
        assert len(calls) == 30
    assert exp.wait().status == "completed"
    assert exp.summary()["mean"].tolist() == [1]


def test_a_run_that_has_no_more_rows_in_hand_waits_and_goes_on(ws, thirty, monkeypatch):
    monkeypatch.setattr(patience, "JOBS_AHEAD", 10)
    exp, gate, calls = gated_run(ws, thirty)
    with held(ws):
        gate.set()
        wait_until(lambda: exp.progress().waiting)
        assert len(calls) == 10
    assert exp.wait().status == "completed"
    assert sorted(calls) == list(range(30))


def test_a_run_that_waits_can_be_cancelled(ws, thirty, monkeypatch):
    monkeypatch.setattr(patience, "JOBS_AHEAD", 10)
    exp, gate, _ = gated_run(ws, thirty)
    with held(ws):
        gate.set()
        wait_until(lambda: exp.progress().waiting)
        exp.cancel()
        wait_until(lambda: list((ws.path / "runs").glob("*.end")))
    wait_until(lambda: ws.experiment(exp.id).status != "running")
    assert (ws.experiment(exp.id).status, ws.experiment(exp.id).progress().done) == ("cancelled", 10)


def test_a_run_that_gave_up_waiting_at_its_end_is_complete(ws, thirty, monkeypatch):
    monkeypatch.setattr(outages, "LONGEST_SECONDS", 0)
    exp, gate, _ = gated_run(ws, thirty)
    with held(ws):
        gate.set()
        with pytest.raises(WorkspaceBusyError):
            exp.wait()
    assert ws.experiment(exp.id).status == "completed"
    assert ws.experiment(exp.id).summary()["n"].tolist() == [30]


def test_a_background_run_outlasts_a_duckdb_client_of_its_own_kernel(ws, thirty):
    exp, gate, _ = gated_run(ws, thirty)
    with duckdb.connect(ws.path / "workspace.duckdb"):
        gate.set()
        wait_until(lambda: "DuckDB client" in (exp.progress().waiting or ""))
    assert exp.wait().status == "completed"
