"""A source too large for memory is spooled and staged, and gives the same versions as a small one."""

import random

import pytest
from support.processes import python

import evalnb
from evalnb.errors import ConflictError, NotFoundError
from evalnb.formats import spooling
from evalnb.store import staging


@pytest.fixture
def large(monkeypatch):
    """Calling it makes anything over three rows count as large."""

    def start():
        monkeypatch.setattr(spooling, "ROWS_IN_MEMORY", 3)
        monkeypatch.setattr(staging, "ROWS_PER_TURN", 4)
        monkeypatch.setattr(staging, "_ROWS_PER_BATCH", 2)

    return start


def rows(numbers):
    return [{"q": f"question {n}", "expected_output": n} for n in numbers]


def staged_rows(ws):
    return ws.sql("SELECT count(*) AS n FROM store.revisions WHERE dataset < 0")["n"][0]


def history(ws, seed):
    rng, said = random.Random(seed), []

    def source():
        return [
            {"q": f"={rng.randrange(12)}", "expected_output": rng.randrange(2), f"metadata.m{rng.randrange(3)}": 1}
            for _ in range(rng.randrange(4, 14))
        ]

    ds = ws.create_dataset("d", source())
    for _ in range(4):
        how = {"on_conflict": rng.choice(["skip", "update", "replace"]), "dry_run": rng.random() < 0.2}
        change = rng.choice([ds.append, ds.replace])(source(), **how)
        said.append((change.imported, change.skipped, change.updated, change.deleted, change.conflicts.to_json()))
    ds.read().export(ws.path / "back.csv")
    said.append(ds.replace(ws.path / "back.csv").updated)
    snapshots = [ds.read(version) for version in ds.versions()["version_id"]]
    return said, [(list(one), list(one.to_frame().columns)) for one in snapshots]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_large_import_gives_what_a_small_one_gives(tmp_path, large, seed):
    small = history(evalnb.Workspace(tmp_path / "small"), seed)
    large()
    assert history(ws := evalnb.Workspace(tmp_path / "large"), seed) == small
    assert staged_rows(ws) == 0


def between_turns(monkeypatch, action):
    turns = staging._turns

    def interrupted(rows):
        for index, table in enumerate(turns(rows)):
            yield table
            if index == 0:
                action()

    monkeypatch.setattr(staging, "_turns", interrupted)


def test_staged_rows_are_not_seen(ws, large, monkeypatch):
    large()
    ds, seen = ws.create_dataset("d", rows([0])), []
    between_turns(monkeypatch, lambda: seen.extend([staged_rows(ws), len(ds), len(ws.sql("FROM examples"))]))
    ds.append(rows(range(10)))
    assert seen == [4, 1, 1]


def test_a_version_made_meanwhile_is_taken_into_account(ws, large, monkeypatch):
    large()
    ds = ws.create_dataset("d", rows([0]))
    between_turns(monkeypatch, lambda: ds.append(rows([7, 99])))
    change = ds.append(rows(range(10)))
    assert (change.imported, change.skipped) == (8, 2)
    assert [example.reference_outputs["value"] for example in ds] == [0, 7, 99, 1, 2, 3, 4, 5, 6, 8, 9]
    assert staged_rows(ws) == 0


def test_compacting_meanwhile_keeps_the_staged_rows(ws, large, monkeypatch):
    large()
    between_turns(monkeypatch, ws.compact)
    assert len(list(ws.create_dataset("d", rows(range(10))))) == 10


def test_a_dataset_deleted_meanwhile_stays_deleted(ws, large, monkeypatch):
    large()
    ds = ws.create_dataset("d", rows([0]))
    between_turns(monkeypatch, lambda: ws.delete_dataset("d"))
    with pytest.raises(NotFoundError, match="has been deleted"):
        ds.append(rows(range(10)))
    assert staged_rows(ws) == 0


def test_a_name_taken_meanwhile_is_refused(ws, large, monkeypatch):
    large()
    between_turns(monkeypatch, lambda: ws.create_dataset("d"))
    with pytest.raises(ConflictError, match="exists"):
        ws.create_dataset("d", rows(range(10)))
    assert (len(ws.dataset("d")), staged_rows(ws)) == (0, 0)


def test_a_dataset_made_meanwhile_is_left_as_it_is_with_exist_ok(ws, large, monkeypatch):
    large()
    between_turns(monkeypatch, lambda: ws.create_dataset("d", rows([0])))
    with pytest.warns(match="left unchanged"):
        assert len(ws.create_dataset("d", rows(range(10)), exist_ok=True)) == 1


KILLED = """
    import os, sys, evalnb
    from evalnb.formats import spooling
    from evalnb.store import revisions
    spooling.ROWS_IN_MEMORY, revisions.commit = 3, lambda *args, **options: os._exit(1)
    evalnb.Workspace(sys.argv[1]).create_dataset("d", [{"q": n} for n in range(10)])
"""


@pytest.mark.slow
def test_a_killed_import_leaves_nothing_to_see_and_compacting_clears_it_away(ws):
    python(KILLED, ws.path).communicate(timeout=120)
    assert (len(ws.datasets()), staged_rows(ws)) == (0, 10)
    ws.compact()
    assert staged_rows(ws) == 0
    assert not list(ws.path.glob("import-*"))
