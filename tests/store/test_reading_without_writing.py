"""A workspace that is opened read-only, or whose disk is full, gives up everything that it holds."""

import lzma
import os
import shutil
from pathlib import Path

import PIL.Image
import pytest
from support.processes import python

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import EvalnbWarning, InvalidInputError, NotFoundError, StorageError

KILLED_RUN = """
    import os, sys, evalnb
    ws = evalnb.Workspace(sys.argv[1])
    candidate = lambda n: 2 * n if n < 6 else os._exit(1)
    evaluators = [evalnb.evaluators.exact_match()]
    ws.run(ws.dataset("numbers"), candidate, evaluators=evaluators, name="killed", progress=False)
"""
ADD_AN_IMAGE = """
    import sys, PIL.Image, evalnb
    try:
        evalnb.Workspace(sys.argv[1], timeout=0).dataset("pictures").append([{"photo": PIL.Image.new("L", (2, 2))}])
    except evalnb.errors.WorkspaceBusyError:
        pass
"""
READ_ON_A_FULL_DISK = """
    import resource, sys, evalnb
    evalnb.Workspace
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))  # every write fails
    ws = evalnb.Workspace(sys.argv[1])
    print(*ws.experiments()["status"], len(ws.sql("FROM results")))
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    ws.create_dataset("later", [{"q": 1}])
    print(*ws.experiments()["status"], len(ws.sql("FROM results")), len(ws.dataset("later")))
"""


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def crashed(ws, numbers):
    """A whole run, and one that was killed after six rows and that nothing has read since."""
    ws.run(numbers(), lambda n: n, evaluators=[ev.exact_match()], name="whole")
    python(KILLED_RUN, ws.path).communicate(timeout=120)
    return ws.path


@pytest.fixture
def format_1(tmp_path):
    (folder := tmp_path / "old").mkdir()
    packed = Path(__file__).with_name("format-1.duckdb.xz")
    (folder / "workspace.duckdb").write_bytes(lzma.decompress(packed.read_bytes()))
    return folder


@pytest.mark.slow
def test_read_only_shows_a_killed_run_and_touches_no_file(crashed, tmp_path):
    before = files(crashed)
    ws = evalnb.Workspace(crashed, read_only=True)
    killed = ws.experiment("killed")
    assert (killed.status, killed.summary()["n"].tolist()) == ("interrupted", [6])
    assert len(ws.experiments()) == 2
    assert len(evalnb.compare(ws.experiment("whole"), killed).to_frame()) == 1
    assert len(ws.sql("FROM results")) == 16
    assert evalnb.Workspace(ws.backup(tmp_path / "copy")).experiment("killed").summary()["n"].tolist() == [6]
    assert files(crashed) == before


def test_read_only_opens_format_1_without_migrating_it(format_1):
    before = files(format_1)
    ws = evalnb.Workspace(format_1, read_only=True)
    assert ws.experiment("old").usage().cost == pytest.approx(0.06)
    assert ws.sql("FROM preferences").empty
    assert files(format_1) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "query", ["DELETE FROM store.revisions", "EXPLAIN ANALYZE DELETE FROM store.revisions", "FROM read_text('{}')"]
)
def test_sql_stays_read_only_on_a_copy_in_memory(crashed, write, query):
    ws = evalnb.Workspace(crashed, read_only=True)
    with pytest.raises(InvalidInputError):
        ws.sql(query.format(write("mine")))
    assert len(ws.dataset("numbers")) == 10


@pytest.mark.parametrize(
    "change",
    [
        lambda ws: ws.create_dataset("new"),
        lambda ws: ws.dataset("numbers").append([{"n": 99}]),
        lambda ws: ws.dataset("numbers").tag("prod"),
        lambda ws: ws.run(ws.dataset("numbers"), lambda n: n, cache=True),
        lambda ws: ws.experiment("killed").resume(lambda n: 2 * n, evaluators=[ev.exact_match()], force=True),
        lambda ws: ws.ingest_traces({"input": "q"}),
        lambda ws: ws.delete_dataset("numbers"),
        lambda ws: ws.clear_cache(),
        lambda ws: ws.compact(),
    ],
)
def test_read_only_refuses_a_change(ws, numbers, change):
    ws.run(numbers(), lambda n: 1 / n, evaluators=[ev.exact_match()], name="killed")
    before = files(ws.path)
    with pytest.raises(StorageError, match="read-only"):
        change(evalnb.Workspace(ws.path, read_only=True))
    assert files(ws.path) == before


@pytest.mark.slow
def test_read_only_sees_what_others_write_later(crashed):
    reader = evalnb.Workspace(crashed, read_only=True)
    reader.experiments()
    evalnb.Workspace(crashed).dataset("numbers").append([{"n": 99}])
    assert len(reader.dataset("numbers")) == 11


@pytest.mark.slow
def test_a_read_only_backup_has_the_image_of_every_row_while_others_write(ws, tmp_path, monkeypatch):
    ws.create_dataset("pictures", [{"photo": PIL.Image.new("L", (1, 1))}])

    def copy_slowly(source, target, copy=shutil.copyfile):
        if source.suffix == ".png":
            python(ADD_AN_IMAGE, ws.path).communicate(timeout=120)
        copy(source, target)

    monkeypatch.setattr(shutil, "copyfile", copy_slowly)
    folder = evalnb.Workspace(ws.path, read_only=True).backup(tmp_path / "copy")
    assert len(list((folder / "images").iterdir())) == len(evalnb.Workspace(folder).dataset("pictures"))


def test_read_only_opens_what_exists_with_exist_ok(ws, numbers):
    numbers()
    reader = evalnb.Workspace(ws.path, read_only=True)
    with pytest.warns(EvalnbWarning, match="left unchanged"):
        assert len(reader.create_dataset("numbers", [{"n": 99}], exist_ok=True)) == 10
    with pytest.raises(StorageError, match="read-only"):
        reader.create_dataset("new", [{"n": 99}], exist_ok=True)


def test_read_only_opens_a_task_that_exists_with_exist_ok(ws, numbers):
    ws.create_task("tone", numbers(), schemas={"tone": ["kind", "curt"]})
    reader = evalnb.Workspace(ws.path, read_only=True)
    rows = reader.dataset("numbers")
    assert reader.create_task("tone", rows, schemas={"tone": ["kind", "curt"]}, exist_ok=True).name == "tone"
    with pytest.raises(StorageError, match="read-only"):
        reader.create_task("new", rows, schemas={"tone": ["kind", "curt"]}, exist_ok=True)


def test_read_only_makes_no_workspace(tmp_path):
    with pytest.raises(NotFoundError, match="no workspace"):
        evalnb.Workspace(tmp_path / "typo", read_only=True)
    assert not (tmp_path / "typo").exists()


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_folder_that_cannot_be_written_names_read_only(crashed):
    everything = [crashed, *crashed.rglob("*")]
    for path in everything:
        path.chmod(0o555)
    try:
        with pytest.raises(StorageError, match="read_only=True"):
            evalnb.Workspace(crashed)
        assert evalnb.Workspace(crashed, read_only=True).experiment("killed").status == "interrupted"
    finally:
        for path in everything:
            path.chmod(0o755)


@pytest.mark.slow
def test_a_killed_run_is_read_on_a_full_disk_and_stored_once_there_is_room(crashed):
    full, freed = python(READ_ON_A_FULL_DISK, crashed).communicate(timeout=120)[0].splitlines()
    assert sorted(full.split()) == ["16", "completed", "interrupted"]
    assert freed == f"{full} 1"


@pytest.mark.slow
def test_format_1_is_read_on_a_full_disk_and_migrated_once_there_is_room(format_1):
    full, freed = python(READ_ON_A_FULL_DISK, format_1).communicate(timeout=120)[0].splitlines()
    assert full.startswith("completed completed")
    assert freed == f"{full} 1"
