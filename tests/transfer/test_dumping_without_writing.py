"""A dump only reads its workspace, so it is a way out of one that cannot be written."""

import lzma
from pathlib import Path

import pytest
from support.processes import python

import evalnb
from evalnb.errors import StorageError

KILLED_RUN = """
    import os, sys, evalnb
    ws = evalnb.Workspace(sys.argv[1])
    ws.run(ws.dataset("numbers"), lambda n: n if n < 6 else os._exit(1), name="killed", progress=False)
"""
KILLED_JUDGE = """
    import os, sys, evalnb
    ws = evalnb.Workspace(sys.argv[1])
    judge = lambda inputs: evalnb.Score("first", cost=1) if inputs["n"] < 4 else os._exit(1)
    ws.judge_pairs(ws.experiment("old"), ws.experiment("new"), judge=judge, progress=False)
"""
# Every write fails while the workspace is held, and none at other times, when the dump's files are written.
DUMP_ON_A_FULL_DISK = """
    import contextlib, resource, sys, evalnb
    from evalnb.store import locking

    @contextlib.contextmanager
    def turn(*arguments, turn=locking.turn, **options):
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        with turn(*arguments, **options):
            yield
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    locking.turn = turn
    for _ in range(2):
        print(evalnb.Workspace(sys.argv[1]).dump(sys.argv[2]))
"""


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def crashed(ws, numbers):
    """With a run that was killed after six rows, and that nothing has read since."""
    numbers()
    ws.save_prompt("p", "{{n}}")
    python(KILLED_RUN, ws.path).communicate(timeout=120)
    return ws.path


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["file", "sqlite"])
def test_a_read_only_workspace_dumps_and_no_file_of_it_changes(crashed, tmp_path, storage):
    before, reader = files(crashed), evalnb.Workspace(crashed, read_only=True)
    for _ in range(2):
        reader.dump(tmp_path / "dump", storage=storage)
    with pytest.raises(StorageError, match="read-only"):
        reader.load(tmp_path / "dump")
    assert files(crashed) == before
    (other := evalnb.Workspace(tmp_path / "other")).load(tmp_path / "dump")
    assert other.experiment("killed").usage().results == 6


@pytest.mark.slow
@pytest.mark.parametrize("is_backup", [False, True])
def test_the_verdicts_of_a_killed_judge_are_the_same_in_every_copy(ws, numbers, tmp_path, is_backup):
    ds = numbers()
    ws.run(ds, lambda: "old", name="old")
    ws.run(ds, lambda: "new", name="new")
    python(KILLED_JUDGE, ws.path).communicate(timeout=120)
    evalnb.Workspace(ws.backup(tmp_path / "copy") if is_backup else ws.path, read_only=True).dump(tmp_path / "dump")
    assert ws.load(tmp_path / "dump").verdicts == 0
    assert ws.sql("SELECT sum(cost) AS paid FROM preferences")["paid"].tolist() == [8]


def test_format_1_dumps_without_being_migrated(tmp_path):
    (folder := tmp_path / "old").mkdir()
    packed = Path(__file__).parents[1] / "store/format-1.duckdb.xz"
    (folder / "workspace.duckdb").write_bytes(lzma.decompress(packed.read_bytes()))
    before = files(folder)
    written = evalnb.Workspace(folder, read_only=True).dump(tmp_path / "dump")
    assert files(folder) == before
    assert str(evalnb.Workspace(tmp_path / "other").load(tmp_path / "dump")) == str(written)


@pytest.mark.slow
def test_a_workspace_on_a_full_disk_dumps_to_another(crashed, tmp_path):
    stored = (crashed / "workspace.duckdb").read_bytes()
    printed = python(DUMP_ON_A_FULL_DISK, crashed, tmp_path / "dump").communicate(timeout=120)[0]
    assert printed.splitlines() == ["1 dataset, 1 version, 1 experiment, 1 prompt version"] * 2
    assert (crashed / "workspace.duckdb").read_bytes() == stored
    (other := evalnb.Workspace(tmp_path / "other")).load(tmp_path / "dump")
    assert other.experiment("killed").usage().results == 6
