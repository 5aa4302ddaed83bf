"""Runs that format 1 stored are read, compared, resumed and rescored after the migration to format 2."""

import json
import shutil
import tarfile
from functools import partial
from pathlib import Path

import duckdb
import pytest
from store import format_1_runs as old
from support.processes import python

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import ConflictError, InvalidInputError, NotFoundError, collect_warnings


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1-runs.tar.xz")) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    old.calls.clear()
    return tmp_path / "old"


@pytest.fixture(params=["migrated", "loaded from its dump"])
def ws(request, folder, tmp_path):
    ws = evalnb.Workspace(folder)
    if request.param == "migrated":
        return ws
    ws.dump(tmp_path / "dump")
    (other := evalnb.Workspace(tmp_path / "other")).load(tmp_path / "dump")
    return other


def stored_format(folder):
    with duckdb.connect(folder / "workspace.duckdb") as db:
        return db.sql("SELECT value FROM store.counters WHERE name = 'format'").fetchall()[0][0]


@pytest.mark.slow
def test_a_journal_that_was_never_folded_is_kept_and_resumed(ws):
    exp = ws.experiment("killed")
    assert exp.status == "interrupted"
    assert exp.usage().cost == 3
    assert exp.resume(old.double).summary().loc[0, "n"] == 10
    assert old.calls == [6, 7, 8, 9]


@pytest.mark.slow
def test_a_hidden_argument_is_asked_for_and_never_scored_with(ws):
    exp, check = ws.experiment("look_up"), ev.tool_use("get_issue", {"issue_key": "PROJ-1"})
    for attempt in (exp.rescore, partial(exp.resume, old.look_up)):
        with pytest.raises(InvalidInputError, match="tool_use .* not stored. Pass it again"):
            attempt()
    assert exp.resume(old.look_up, evaluators=[check]).status == "completed"
    again = exp.rescore([check])
    assert again.summary().loc[0, "mean"] == 1
    assert evalnb.compare(exp, again).to_frame().loc[0, "delta"] == 0


@pytest.mark.slow
def test_what_was_hidden_or_never_stored_is_reused_with_a_warning(ws):
    earlier = {
        "ordered": partial(old.ordered, sort_key="price", api_key="another-key-by-now"),
        "client": evalnb.Prompt("{{n}}", model=old.Client("small")),
    }
    for name, candidate in earlier.items():
        with collect_warnings() as warnings:
            exp = ws.run(ws.experiment(name).data, candidate, reuse=name)
        assert exp.usage().reused == 4
        assert "cannot be checked" in warnings[0]


def test_an_endpoint_is_told_from_another_as_before(ws):
    earlier = ws.experiment("endpoint")
    url = earlier.config["candidate"]["model"]["base_url"]
    with collect_warnings() as warnings:
        assert ws.run(earlier.data, old.prompt_at(url), reuse=earlier).usage().reused == 4
    assert warnings == []
    with pytest.raises(ConflictError, match="model changed"):
        ws.run(earlier.data, old.prompt_at(f"{url}/other"), reuse=earlier)


@pytest.mark.slow
def test_an_early_stop_still_knows_its_baseline_and_its_cap(ws):
    stopped = ws.experiment("right")
    row = evalnb.compare(ws.experiment("exp-0005"), stopped).to_frame().iloc[0]
    assert row.method == "confidence sequence, stopped early"
    assert stopped.resume(old.right).usage().cost == pytest.approx(0.5)


@pytest.mark.slow
def test_a_cap_that_stopped_the_run_is_lifted_as_before(ws):
    assert ws.experiment("capped").resume(old.double).status == "completed"


@pytest.mark.slow
def test_a_rescore_names_the_experiment_with_the_earlier_metric(ws):
    with pytest.raises(NotFoundError, match="exp-0005"):
        evalnb.compare(ws.experiment("mostly_wrong"), ws.experiment("right"), metrics="exact_match")


@pytest.mark.slow
def test_config_is_the_dict_that_the_release_returned(folder):
    with duckdb.connect(folder / "workspace.duckdb", read_only=True) as db:
        before = dict(db.sql("SELECT experiment_id, config FROM experiments").fetchall())
    ws = evalnb.Workspace(folder)
    ws.dump(folder / "dump")
    (other := evalnb.Workspace(folder / "other")).load(folder / "dump")
    for name, config in before.items():
        assert ws.experiment(name).config == json.loads(config)
        assert other.experiment(name).config == json.loads(config)


KILLED_WHILE_MIGRATING = """
    import os, signal, sys, evalnb
    from evalnb.store.connection import Db
    real = Db.set_counter

    def set_counter(db, name, value):
        real(db, name, value)
        if sys.argv[2] == "after the commit":
            db.connection.commit()
        os.kill(os.getpid(), signal.SIGKILL)

    Db.set_counter = set_counter
    evalnb.Workspace(sys.argv[1])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("moment", "format"), [("before the commit", 1), ("after the commit", 2)])
def test_a_kill_during_the_migration_leaves_one_format_or_the_other(folder, tmp_path, moment, format):
    assert python(KILLED_WHILE_MIGRATING, folder, moment).wait(120) == -9
    assert stored_format(shutil.copytree(folder, tmp_path / "copy")) == format
    ws = evalnb.Workspace(folder)
    assert len(ws.experiments()) == 9
    assert len(ws.experiment("killed").to_frame()) == 6
    assert stored_format(folder) == 2


@pytest.mark.slow
def test_a_released_baseline_is_scored_again_and_keeps_working_in_a_gate(ws):
    baseline = ws.experiment("exp-0005")
    new = ws.run(baseline.data, old.right, evaluators=[ev.exact_match()])
    gate = evalnb.compare(baseline, new).gate("exact_match")
    assert gate.status == "pass"
    assert "scored again with today's code" in gate.message
