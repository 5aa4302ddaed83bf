"""Compacting gives space back and changes nothing that can be read."""

import random
import threading

import pytest
from support.processes import python, wait_until

from evalnb import evaluators as ev
from evalnb.store import compacting, database

pytestmark = pytest.mark.slow


def size(ws):
    return (ws.path / "workspace.duckdb").stat().st_size


def contents(ws):
    tables = ws.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'store'")["table_name"]
    return {name: ws.sql(f"SELECT COLUMNS(*)::VARCHAR FROM store.{name} ORDER BY ALL").to_json() for name in tables}


@pytest.fixture
def bloated(ws, numbers):
    ds, rng = numbers(200), random.Random(0)
    large = ws.run(ds, lambda n: rng.randbytes(25_000).hex(), name="large")
    ws.run(ds, lambda n: 2 * n, evaluators=[ev.exact_match()], name="kept")
    ws.ingest_traces({"input": rng.randbytes(200_000).hex()})  # so that the freed blocks are not the file's last
    large.delete()
    return ws


def test_compacting_frees_what_was_deleted_and_keeps_the_rest(bloated):
    before, held = size(bloated), contents(bloated)
    freed = bloated.compact()
    assert freed == before - size(bloated)
    assert freed > 5_000_000
    assert contents(bloated) == held


def test_handles_and_ids_go_on_after_compacting(bloated):
    ds = bloated.dataset("numbers")
    bloated.compact()
    assert bloated.run(ds, lambda n: n).id == "exp-0003"
    assert ds.append([{"n": -1}]).version.id == "v0002"


def test_a_run_goes_on_through_compacting(bloated):
    gate = threading.Event()
    exp = bloated.run(bloated.dataset("numbers"), lambda n: n < 50 or gate.wait(60), background=True)
    wait_until(lambda: exp.progress().done == 50)
    bloated.experiments()
    bloated.compact()
    gate.set()
    assert (exp.wait().status, len(exp.to_frame())) == ("completed", 200)


def test_a_kill_while_compacting_loses_nothing_and_leaves_no_litter(bloated):
    held = contents(bloated)
    compactor = python("import sys, evalnb\nwhile True: evalnb.Workspace(sys.argv[1]).compact()", bloated.path)
    wait_until((bloated.path / compacting.PARTIAL_NAME).exists)
    compactor.kill()
    compactor.communicate()
    assert contents(bloated) == held
    bloated.compact()
    assert not list(bloated.path.glob("compacting*"))


def test_small_writes_are_merged_from_time_to_time(ws):
    ds = ws.create_dataset("d")
    for n in range(2 * database.WRITES_PER_MERGE + 5):
        ds.append([{"q": n}])
    groups = ws.sql("SELECT count(DISTINCT row_group_id) AS n FROM pragma_storage_info('store.revisions')")
    assert groups["n"][0] < database.WRITES_PER_MERGE
