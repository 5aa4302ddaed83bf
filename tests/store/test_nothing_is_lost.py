"""Real processes that share, kill and starve a workspace."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from support.processes import python

import evalnb
from evalnb.errors import ConflictError, InvalidInputError, NotFoundError, WorkspaceBusyError

pytestmark = pytest.mark.slow

WRITER = """
    import sys, evalnb
    ds = evalnb.Workspace(sys.argv[1]).create_dataset("d", exist_ok=True)
    for batch in range(int(sys.argv[3])):
        ds.append([{"q": f"{sys.argv[2]} {batch} {n}"} for n in range(int(sys.argv[4]))])
        print(batch, flush=True)
"""


def test_processes_and_threads_lose_no_write_while_backups_are_taken(tmp_path):
    writers = [python(WRITER, tmp_path / "ws", name, 8, 1) for name in ("a", "b", "same", "same")]
    writers[0].stdout.readline()
    ws = evalnb.Workspace(tmp_path / "ws")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: ws.dataset("d").append([{"q": n}]), range(8)))
    copies = [evalnb.Workspace(ws.backup(tmp_path / f"copy{n}")).dataset("d") for n in range(3)]
    assert [writer.wait(120) for writer in writers] == [0] * 4
    assert list(ws.dataset("d").versions()["example_count"]) == list(range(1, 33))
    assert all(list(copy) == list(ws.dataset("d").read(copy.read().version)) for copy in copies)
    with pytest.raises(ConflictError):
        ws.backup(ws.path)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_writer_leaves_the_last_good_version(ws, how):
    rng, acknowledged = random.Random(0), set()
    for name in "abc":
        writer = python(WRITER, ws.path, name, 10_000, 2000)
        lines = [writer.stdout.readline()]
        time.sleep(rng.uniform(0, 0.3))
        while writer.poll() is None:  # DuckDB may swallow an interrupt that lands as a query ends
            writer.send_signal(how)
            time.sleep(0.5)
        acknowledged |= {f"{name} {batch.strip()} 1999" for batch in lines + writer.stdout.readlines()}
        stored = ws.dataset("d").read().to_frame()["q"]
        assert acknowledged <= set(stored)
        assert len(stored) == 2000 * len(ws.dataset("d").versions())


FULL_DISK = """
    import os, resource, sys, evalnb
    evalnb.Workspace
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)  # writes past this size fail, as on a full disk
    try:
        ds = evalnb.Workspace(sys.argv[1]).dataset("numbers")
        while ds.append([{"n": os.urandom(200).hex()} for _ in range(1000)]):
            print("saved")
    except evalnb.errors.StorageError:
        print("refused")
"""


@pytest.mark.parametrize("room", [-500_000, 0, 1_500_000])
def test_a_full_disk_is_a_clear_error_and_keeps_what_was_saved(ws, numbers, room):
    ds = numbers()
    limit = max((ws.path / "workspace.duckdb").stat().st_size + room, 20_000)
    *saved, last = python(FULL_DISK, ws.path, limit).communicate(timeout=120)[0].split()
    assert (last, len(list(ds))) == ("refused", 10 + 1000 * len(saved))
    assert ds.append([{"n": "after"}]).imported == 1


def test_a_full_disk_during_creation_leaves_a_folder_that_opens_later(tmp_path):
    assert python(FULL_DISK, tmp_path, 5000).communicate(timeout=120)[0] == "refused\n"
    assert evalnb.Workspace(tmp_path).datasets().empty


def test_a_duckdb_client_that_holds_the_file_is_named(ws):
    holder = python(
        "import duckdb, sys, time; c = duckdb.connect(sys.argv[1]); print(flush=True); time.sleep(60)",
        ws.path / "workspace.duckdb",
    )
    holder.stdout.readline()
    try:
        with pytest.raises(WorkspaceBusyError, match=f"process {holder.pid}"):
            evalnb.Workspace(ws.path, timeout=0.2)
    finally:
        holder.kill()
        holder.wait()
    with duckdb.connect(ws.path / "workspace.duckdb"), pytest.raises(WorkspaceBusyError, match="Close that connection"):
        ws.datasets()


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM store.revisions",
        "SELECT 1; DROP VIEW examples",
        "COPY (SELECT 1) TO '{}'",
        "FROM read_text('{}')",
        "SELEC",
    ],
)
def test_sql_is_read_only(ws, numbers, write, query):
    numbers()
    path = write("mine")
    with pytest.raises(InvalidInputError):
        ws.sql(query.format(path))
    assert (ws.sql("SELECT count(*) AS n FROM examples").n[0], path.read_text()) == (10, "mine")


def test_a_handle_given_for_a_name_is_an_error_and_no_wait_for_the_lock(ws, numbers):
    ds = numbers()
    exp = ws.run(ds, lambda n: n)
    for call in (ws.dataset, ws.delete_dataset, ws.experiment, ws.task, ds.read):
        for handle in (ds, exp):
            with pytest.raises((InvalidInputError, NotFoundError), match=type(handle).__name__):
                call(handle)
