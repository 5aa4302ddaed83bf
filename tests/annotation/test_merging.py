"""An import from a task or from traces never undoes a person's work. All labels here are made up."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.server import serve

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import EvalnbWarning, InvalidInputError, collect_warnings

TONE = {"tone": ["polite", "rude"]}
ROWS = [{"id": name, "q": name} for name in "abc"]


def references(ds):
    return {example.id: example.expected_output for example in ds}


@pytest.fixture
def commented(ws):
    task = ws.create_task("t", ROWS[:1], schemas=TONE | {"comment": str})
    task.submit("a", "x", {"tone": "rude", "comment": "It shouts."})
    return task


def test_the_chosen_question_is_the_reference_and_a_right_answer_scores_1(ws, commented):
    ds = ws.create_dataset("d")
    assert ds.import_instances(commented, annotations="majority", schemas=["tone"]).warnings == []
    assert list(ws.run(ds, lambda: "rude", evaluators=[ev.exact_match()]).summary()["mean"]) == [1]


def test_free_text_that_joins_the_reference_is_warned_of_and_can_be_taken_out_again(ws, commented):
    ds = ws.create_dataset("d")
    with pytest.warns(EvalnbWarning, match="free text of 'comment'.*schemas="):
        ds.import_instances(commented, annotations="majority")
    assert references(ds) == {"a": {"tone": "rude", "comment": "It shouts."}}
    ds.import_instances(commented, schemas="Tone")
    assert references(ds) == {"a": "rude"}


@pytest.mark.parametrize(
    ("schemas", "message"), [(["tome"], "Did you mean 'tone'"), ([], "No question"), (3, "a name")]
)
def test_a_question_that_the_task_lacks_is_refused(ws, commented, schemas, message):
    with pytest.raises(InvalidInputError, match=message):
        ws.create_dataset("d").import_instances(commented, annotations="majority", schemas=schemas)


def test_a_dry_run_saves_nothing_and_foretells_the_import(ws, commented):
    ds = ws.create_dataset("d")
    foreseen = ds.import_instances(commented, schemas="tone", dry_run=True)
    assert len(ds.versions()) == 0
    assert foreseen.imported == ds.import_instances(commented, schemas="tone").imported == 1


def test_only_references_change_in_the_dataset_that_a_task_was_made_from(ws):
    ds = ws.create_dataset("tickets", evalnb.sample_file())
    task = ws.create_task("t", ds, schemas=TONE)
    ids = [example.id for example in ds]
    task.import_labels([{"instance_id": one, "annotator": "x", "schema": "tone", "label": "rude"} for one in ids])
    ds.assign_splits({"train": 0.5, "test": 0.5}, seed=3)
    before = ds.delete(ids[:5]).version
    change = ds.import_instances(task, annotations="majority")
    assert set(ds.diff(before)["field"]) == {"expected_output", "reference_outputs.tone"}
    assert [example.id for example in ds] == ids[5:]
    assert "leaves out 5 rows" in change.warnings[-1]


def test_a_reference_corrected_after_the_task_was_made_stays(ws):
    ds = ws.create_dataset("d", [row | {"expected_output": "old"} for row in ROWS[:2]])
    task = ws.create_task("t", ds, schemas=TONE)
    ds.update({"a": {"expected_output": "corrected"}})
    for name in "ab":
        task.submit(name, "x", {"tone": "rude"})
    assert list(ds.import_instances(task, annotations="majority").conflicts["id"]) == ["a"]
    assert references(ds) == {"a": "corrected", "b": "rude"}


def test_a_tie_does_not_erase_a_reference_that_no_import_wrote(ws):
    ds = ws.create_dataset("d", [{"id": "a", "q": "a", "reference_outputs.tone": "rude"}])
    task = ws.create_task("t", ds, schemas=TONE)
    task.submit("a", "x", {"tone": "rude"})
    task.submit("a", "y", {"tone": "polite"})
    assert not ds.import_instances(task, annotations="majority").changed


@pytest.mark.parametrize("from_the_dataset", [False, True])
def test_the_reference_follows_a_majority_that_goes_back(ws, from_the_dataset):
    ds = ws.create_dataset("d", ROWS[:1] if from_the_dataset else None)
    task = ws.create_task("t", ROWS[:1], schemas=TONE)
    for label in ("polite", "rude", "polite"):
        task.submit("a", "x", {"tone": label})
        ds.import_instances(task, annotations="majority")
        assert references(ds) == {"a": label}


@pytest.mark.parametrize("storage", ["file", "sqlite"])
def test_what_imports_wrote_survives_a_dump_and_a_load(ws, tmp_path, storage):
    task, ds = ws.create_task("t", ROWS[:1], schemas=TONE), ws.create_dataset("d")
    for label in ("polite", "rude"):
        task.submit("a", "x", {"tone": label})
        ds.import_instances(task, annotations="majority")
    ws.dump(tmp_path / "dump", storage=storage)
    other = evalnb.Workspace(tmp_path / "other")
    other.load(tmp_path / "dump")
    other.create_task("t", ROWS[:1], schemas=TONE).submit("a", "x", {"tone": "polite"})
    other.dataset("d").import_instances("t", annotations="majority")
    assert references(other.dataset("d")) == {"a": "polite"}


def test_a_row_with_no_record_never_goes_back_to_a_value_that_it_held(ws):
    ds = ws.create_dataset("d", [{"id": "a", "input": "Card 4111", "metadata.trace_id": "a", "metadata.outputs": "Hm"}])
    ds.update({"a": {"input": "Card XXXX"}})
    ws.ingest_traces({"id": "a", "input": "Card 4111", "output": "Declined"})
    assert list(ds.import_traces().conflicts["field"]) == ["input"]
    assert ds.read()[0].metadata["outputs"] == "Declined"


def test_a_deleted_trace_does_not_return_as_its_duplicate_unless_forced(ws):
    ws.ingest_traces([{"id": name, "input": "same"} for name in "ab"])
    (ds := ws.create_dataset("d")).import_traces()
    ds.delete(["a"])
    assert not ds.import_traces().changed
    assert ds.import_traces(force=True).imported == 1


def test_traces_take_the_labels_of_the_task_that_is_named(ws):
    ws.ingest_traces({"id": "a", "input": "Help?"})
    ws.create_task("first", "traces", schemas=TONE).submit("a", "x", {"tone": "rude"})
    ws.create_task("second", "traces", schemas=TONE).submit("a", "x", {"tone": "polite"})
    (ds := ws.create_dataset("d")).import_traces(annotations="majority", task="second")
    assert references(ds) == {"a": "polite"}


@pytest.mark.slow
def test_http_takes_the_task_the_questions_and_a_dry_run(ws):
    ws.ingest_traces({"id": "a", "input": "Help?"})
    ws.create_task("first", "traces", schemas=TONE).submit("a", "x", {"tone": "rude"})
    ws.create_task("second", "traces", schemas=TONE | {"why": str}).submit("a", "x", {"tone": "polite", "why": "Calm"})
    ds, route = ws.create_dataset("d"), "/datasets/api/datasets/d/import_traces"
    with serve(ws.path) as server:
        status, foreseen = server.curl(route, {"task": "second", "include_annotations": True, "dry_run": True})
        assert (status, foreseen["imported"], len(ds)) == (200, 1, 0)
        assert foreseen["warnings"][0].endswith("in 'schemas'.")
        server.curl(route, {"task": "second", "schemas": ["tone"]})
    assert references(ds) == {"a": "polite"}


STEPS = st.tuples(st.sampled_from(["vote", "vote", "edit", "delete"]), st.sampled_from("ab"), st.sampled_from("pqr"))


@pytest.mark.slow
@settings(max_examples=6)
@given(st.lists(STEPS, min_size=5, max_size=8))
def test_a_cell_follows_the_votes_until_a_person_changes_it(tmp_path_factory, steps):
    ws = evalnb.Workspace(tmp_path_factory.mktemp("merge"))
    task, ds = ws.create_task("t", ROWS[:2], schemas={"kind": list("pqr")}), ws.create_dataset("d")
    ds.import_instances(task)
    expected, edited = {"a": None, "b": None}, set()
    for action, row, value in steps:
        if action == "vote":
            task.submit(row, "x", {"kind": value})
            expected |= {row: value} if row in expected.keys() - edited else {}
        elif row in expected and action == "edit":
            ds.update({row: {"expected_output": f"own {value}"}})
            expected[row] = f"own {value}"
            edited.add(row)
        elif row in expected:
            ds.delete([row])
            del expected[row]
        ds.import_instances(task, annotations="majority")
        assert references(ds) == expected


def test_a_settled_label_that_every_vote_now_goes_against_is_still_listed(ws):
    task = ws.create_task("t", ROWS, schemas=TONE, annotators_per_instance=2)
    task.submit("a", "x", {"tone": "rude"})
    task.submit("a", "y", {"tone": "polite"})
    task.settle("a", "z", {"tone": "polite"})
    task.submit("a", "y", {"tone": "rude"})
    assert task.disagreements()[["instance_id", "label", "settled_by"]].values.tolist() == [["a", "polite", "z"]]


@pytest.mark.parametrize("from_the_dataset", [True, False])
def test_an_import_that_was_undone_by_a_restore_does_not_erase_the_references(ws, from_the_dataset):
    ds = ws.create_dataset("d", [{"id": "a", "q": "a", "expected_output": "old"}])
    task = ws.create_task("t", ds if from_the_dataset else ROWS[:1], schemas=TONE)
    task.submit("a", "x", {"tone": "rude"})
    with collect_warnings():
        ds.import_instances(task, annotations="majority")
        ds.restore("v1")
        change = ds.import_instances(task, annotations="majority")
        assert references(ds) == {"a": "old"}
        assert change.conflicts[["stored", "incoming"]].values.tolist() == [["old", "rude"]]
        ds.import_instances(task, annotations="majority", force=True)
    assert references(ds) == {"a": "rude"}


def test_a_question_is_refused_where_there_is_no_task(ws):
    ws.ingest_traces([{"id": "t", "input": "Hello", "output": "Hi"}])
    with pytest.raises(InvalidInputError, match="No schema 'tone'"):
        ws.create_dataset("d").import_traces(annotations="majority", schemas=["tone"])
