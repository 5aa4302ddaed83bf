"""A workspace of each released format opens, whole. The samples are never written again."""

import json
import lzma
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from support.processes import python

import evalnb
from evalnb.store.migrations import MIGRATIONS

HERE = Path(__file__).parent


def unpacked(number, folder):
    (folder / "workspace.duckdb").write_bytes(lzma.decompress((HERE / f"format-{number}.duckdb.xz").read_bytes()))
    return folder


@pytest.mark.parametrize(("number", "table_count"), [(1, 18), (2, 24)])
def test_each_sample_uses_every_table(tmp_path, number, table_count):
    with duckdb.connect(unpacked(number, tmp_path) / "workspace.duckdb", read_only=True) as db:
        tables = db.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'store'").fetchall()
        assert len(tables) == table_count
        assert [name for (name,) in tables if not db.sql(f"FROM store.{name}").fetchall()] == []
        assert db.sql("SELECT value FROM store.counters WHERE name = 'format'").fetchall() == [(number,)]


@pytest.mark.parametrize("number", range(1, len(MIGRATIONS) + 1))
@pytest.mark.parametrize("how", ["opened", "read-only", "compacted"])
def test_every_view_reads_as_it_was_written(tmp_path, number, how):
    ws = evalnb.Workspace(unpacked(number, tmp_path), read_only=how == "read-only")
    if how == "compacted":
        ws.compact()
    for view, rows in json.loads((HERE / f"format-{number}.json").read_text(encoding="utf-8")).items():
        found = ws.sql(f"SELECT COLUMNS({list(rows[0])})::VARCHAR FROM {view} ORDER BY ALL")
        assert json.loads(found[list(rows[0])].to_json(orient="records")) == rows, view


@pytest.mark.slow
def test_format_2_reads_through_the_api_and_takes_new_work(tmp_path):
    ws = evalnb.Workspace(unpacked(2, tmp_path))
    ds, old, new = ws.dataset("cases"), ws.experiment("old"), ws.experiment("new")
    assert ds.mapping == {"Text": "inputs.question", "gold": "expected_output"}
    assert ds.append([{"Text": "東京 😀?", "gold": "yes"}]).skipped == 1
    assert old.usage().cost == pytest.approx(0.06)
    assert old.confusion()["count"].sum() == 3
    assert {"length", "recorded", "votes"} <= set(evalnb.compare(old, new).to_frame()["metric"])
    assert old.rescore().id == "exp-0004"
    assert ws.task("review").consensus()["label"].tolist() == ["polite"]
    assert ws.task("votes").next("script-a") is not None
    assert ws.dataset("reviewed").import_instances("review", annotations="majority").updated == 0
    assert ws.dump(tmp_path / "dump").experiments == 3


@pytest.mark.slow
def test_format_1_reads_through_the_api_and_takes_new_work(tmp_path):
    ws = evalnb.Workspace(unpacked(1, tmp_path))
    ds, task = ws.dataset("cases"), ws.task("review")
    assert [len(ds.read(as_of)) for as_of in ("prod", "v2")] == [4, 3]
    assert ds.read("v1")[0].inputs == {"Question": "東京 😀?", "n": 9007199254740993}
    assert (
        ds.append([{"question": " 東京 😀?", "n": 9007199254740993}]).skipped == 1
    )  # the stored match keys still hold
    old, new = ws.experiment("old"), ws.experiment("new")
    assert (old.usage().cost, old.usage().errors, len(new.data), new.status) == (pytest.approx(0.06), 2, 3, "completed")
    assert evalnb.compare(old, new).to_frame().loc[0, ["n", "verdict"]].tolist() == [1, "inconclusive"]
    assert old.rescore([evalnb.evaluators.token_f1()]).id == "exp-0004"
    assert (ws.prompt("ask", "prod").template, ws.model("default").params) == (
        "Answer {{question}}",
        {"temperature": 0},
    )
    assert (ws.trace("t1").output, task.consensus()["label"].tolist()) == ("Soon", ["polite", ["long"], 4, "Fine"])
    assert (task.next("script-a"), task.next("script-b", resume=True).id) == (None, "t1")
    assert ws.dump(tmp_path / "dump").experiments == 3


OLD_DUCKDB = Path(sys.prefix, "duckdb-1.5")
NEEDS_OLD_DUCKDB = pytest.mark.skipif(not OLD_DUCKDB.is_dir(), reason="make test-slow installs DuckDB 1.5 for this")
EXTEND = """
    import sys, duckdb, evalnb
    ws = evalnb.Workspace(sys.argv[1])
    ds = ws.create_dataset("d", exist_ok=True)
    held = len(ds)
    ds.append([{"q": f"{held} {n} " * 20, "expected_output": n} for n in range(3000)])
    ws.run(ds.read(search="1"), lambda q: 1, evaluators=[evalnb.evaluators.exact_match()], progress=False)
    print(duckdb.__version__[:3], len(ds), len(ws.experiments()))
"""


@pytest.mark.slow
@NEEDS_OLD_DUCKDB
def test_migrating_reading_and_compacting_work_on_the_oldest_duckdb():
    tests = [Path(__file__).with_name(f"test_{name}.py") for name in ("released_formats", "migration", "compacting")]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "not duckdb", *tests]
    ended = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(OLD_DUCKDB)}, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout[-3000:]


@pytest.mark.slow
@NEEDS_OLD_DUCKDB
@pytest.mark.parametrize("old_first", [True, False])
def test_a_workspace_passes_between_duckdb_versions(tmp_path, old_first):
    for turn, is_old in enumerate([old_first, not old_first, old_first], 1):
        env = os.environ | ({"PYTHONPATH": str(OLD_DUCKDB)} if is_old else {})
        printed = python(EXTEND, tmp_path, env=env).communicate(timeout=120)[0].split()
        assert printed == ["1.5" if is_old else duckdb.__version__[:3], str(3000 * turn), str(turn)]
