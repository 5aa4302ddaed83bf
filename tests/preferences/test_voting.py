"""Blind votes between two experiments. All votes here are made up."""

import pandas as pd
import pytest
from support.voting import vote

import evalnb
from evalnb.errors import ConflictError, InvalidInputError


def win_rate(*runs, metric="votes"):
    return evalnb.compare(*runs, metrics=[metric]).to_frame().loc[0, "mean"]


def shown(task):
    return list(iter(lambda: task.next("reader"), None))


@pytest.mark.slow
def test_votes_are_a_metric_whichever_side_an_output_was_on(ws, runs):
    task = ws.create_task("votes", runs)
    vote(task)
    assert task.schemas == {"winner": {"type": "single", "options": ["first", "second", "tie"]}}
    assert set(task.labels()["label"]) == {"first", "second"}
    assert win_rate(*runs) == pytest.approx(0.9)
    assert win_rate(*runs[::-1]) == pytest.approx(0.1)


@pytest.mark.slow
def test_instances_are_blind_and_a_sample_is_the_start_of_the_seeded_order(ws, runs):
    every, some = shown(ws.create_task("all", runs)), shown(ws.create_task("some", runs, sample=5))
    assert some == every[:5]
    assert [one.id for one in every] != [f"n{n}" for n in range(30)]
    assert shown(ws.create_task("other", runs, sample=5, seed=1)) != some
    assert {(*one.inputs, *one.metadata) for one in every} == {("n", "first", "second")}
    text = repr([one.to_dict() for one in every]) + ws.task("all").progress().to_csv()
    assert [word for run in runs for word in (run.name, run.id) if word in text] == []


def test_failures_are_left_out_equal_outputs_stay_and_reasoning_is_hidden(ws):
    data = ws.create_dataset("d", [{"id": name, "first": name} for name in "abcd"])
    old = ws.run(data, lambda first: "same", progress=False)
    outputs = [("a", "same"), ("b", "<think>As beta</think>Yes"), ("c", "<think>Hm")]
    rows = [{"example_id": name, "output": text} for name, text in outputs] + [{"example_id": "d", "error": "Down"}]
    with pytest.warns(match="Left out 2 examples"):
        task = ws.create_task("votes", [old, ws.record(data, rows, name="new")])
    found = {one.inputs["inputs.first"]: {one.inputs["first"], one.inputs["second"]} for one in shown(task)}
    assert found == {"a": {"same"}, "b": {"same", "Yes"}}


@pytest.mark.slow
def test_a_name_holds_either_a_judges_verdicts_or_votes(ws, runs):
    ws.create_task("votes", runs)
    with pytest.raises(ConflictError, match="a task's votes"):
        ws.judge_pairs(*runs, judge=lambda: "tie", name="votes", progress=False)
    ws.judge_pairs(*runs, judge=lambda: "tie", progress=False)
    with pytest.raises(ConflictError, match="a judge's verdicts"):
        ws.create_task("preference", runs[::-1])
    assert list(ws.tasks()["name"]) == ["votes"]


def test_what_makes_no_sense_is_refused(ws, runs):
    (old, new), task, notes = runs, ws.create_task("votes", runs), ws.dataset("notes")
    refused = [
        ("two different", lambda: ws.create_task("t", [old, old])),
        ("two different", lambda: ws.create_task("t", [old])),
        ("own question", lambda: ws.create_task("t", runs, schemas={"ok": ["yes", "no"]})),
        ("schemas names", lambda: ws.create_task("t", old)),
        ("cannot be named", lambda: ws.create_task("output", runs)),
        ("no more instances", lambda: task.add([{"n": 1}])),
        ("nothing to settle", lambda: task.settle("n0", "tester", {"winner": "tie"})),
        ("references to import", lambda: notes.import_instances("votes", annotations="majority")),
        ("references to import", lambda: notes.import_traces(task="votes", annotations="majority")),
        ("a metric already", lambda: new.with_labels(task)),
        ("needs their Comparison", lambda: task.check_judge(new, "preference")),
    ]
    for message, action in refused:
        with pytest.raises(InvalidInputError, match=message):
            action()
    assert list(ws.tasks()["name"]) == ["votes"]


@pytest.mark.slow
def test_an_existing_task_of_other_experiments_is_not_taken_for_these(ws, runs):
    ws.create_task("votes", runs)
    assert ws.create_task("votes", runs, exist_ok=True).name == "votes"
    third = ws.run(ws.dataset("notes"), lambda n: "other", progress=False)
    with pytest.warns(match="no vote between these two"):
        ws.create_task("votes", [runs[0], third], exist_ok=True)


def test_no_vote_is_taken_once_an_experiment_is_deleted(ws, runs):
    task = ws.create_task("votes", runs)
    runs[1].delete()
    with pytest.raises(ConflictError, match="has been deleted"):
        task.submit("n0", "tester", {"winner": "tie"})


@pytest.mark.slow
def test_votes_survive_a_backup_and_a_dump(ws, runs, tmp_path):
    vote(ws.create_task("votes", runs), 10)
    restored, loaded = evalnb.Workspace(ws.backup(tmp_path / "backup")), evalnb.Workspace(tmp_path / "other")
    ws.dump(tmp_path / "dump")
    assert loaded.load(tmp_path / "dump").verdicts == 10
    assert ws.load(tmp_path / "dump").verdicts == 0
    for other in (restored, loaded):
        theirs = evalnb.compare(*(other.experiment(run.name) for run in runs))
        pd.testing.assert_frame_equal(theirs.preferences(), evalnb.compare(*runs).preferences())
    vote(restored.task("votes"))
    assert win_rate(*(restored.experiment(run.name) for run in runs)) == pytest.approx(0.9)


@pytest.mark.slow
def test_a_deleted_tasks_votes_stay_deleted(ws, runs, tmp_path):
    vote(ws.create_task("votes", runs), 3)
    ws.dump(tmp_path / "dump")
    ws.delete_task("votes")
    assert ws.sql("FROM store.ballots").empty
    assert ws.load(tmp_path / "dump", only_new=True).verdicts == 0
    assert ws.dump(tmp_path / "dump").verdicts == 0
