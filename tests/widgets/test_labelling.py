"""The Annotate tab, and importing its labels. All labels here are made up."""

import json

import ipywidgets as w
import pytest
from support.driving import User

from evalnb import widgets
from evalnb.widgets.annotate.labeller import Labeller, keys_of
from evalnb.widgets.part import Snippet

ROWS = [{"id": name, "q": f"Question {name}", "expected_output": f"Secret {name}"} for name in "abc"]
TONE = {"tone": ["polite", "rude"]}
RUN = {"id": "r1", "run_type": "chain", "inputs": {"question": "Help?"}, "outputs": {"answer": "No"}}


def start(ws, name="tester"):
    user = User(widgets.TaskPage(ws, "t"))
    user.fill("Your name", name)
    user.press("Start labelling")
    return user


def on_show(user):
    return user.visible(Labeller)[0].item


def send(user, action, *answers):
    (labeller,) = user.visible(Labeller)
    labeller._handle_custom_msg({"action": action, "id": labeller.item.get("id"), "answers": list(answers)}, [])


@pytest.mark.parametrize(
    ("options", "keys"),
    [("0 1", "0 1"), ("5 3 1", "5 3 1"), ("yes no", "1 2"), ("unsure 0 1", "2 0 1"), ("9 10", "9 1")],
)
def test_a_digit_chooses_the_option_that_is_that_digit(options, keys):
    assert keys_of(options.split()) == keys.split()


@pytest.mark.parametrize("shown", [False, True])
def test_the_reference_is_hidden_unless_the_task_shows_it(ws, shown):
    ws.create_task("t", ROWS, schemas=TONE, show_reference=shown)
    assert ("Secret" in json.dumps(on_show(start(ws)))) == shown


def test_an_empty_form_is_no_label_but_none_of_these_is(ws):
    task = ws.create_task("t", ROWS, schemas={"faults": {"type": "multiple", "options": ["long", "wrong"]}, "why": str})
    user = start(ws)
    send(user, "submit", [], " ")
    assert user.errors() == ["Answer a question first."]
    send(user, "submit", [2], "")
    assert task.labels().values.tolist() == [["a", "tester", "faults", []]]


@pytest.mark.slow
def test_back_shows_earlier_answers_and_a_correction_replaces_them(ws):
    task = ws.create_task("t", ROWS, schemas=TONE)
    user = start(ws)
    send(user, "submit", [1])
    send(user, "skip")
    send(user, "back")
    send(user, "back")
    assert on_show(user)["schemas"][0]["answer"] == [1]
    send(user, "submit", [0])
    assert task.labels().values.tolist() == [["a", "tester", "tone", "polite"]]
    assert on_show(user)["id"] == "c"


def test_the_name_is_remembered_for_this_account_alone(ws, monkeypatch):
    ws.create_task("t", ROWS, schemas=TONE)
    start(ws, "Rater")
    assert "labelling as Rater" in start(ws, "rater").text
    assert User(widgets.TaskPage(ws, "t")).field("Your name").value == "Rater"
    monkeypatch.setenv("JUPYTERHUB_USER", "another")
    assert User(widgets.TaskPage(ws, "t")).field("Your name").value == ""


@pytest.mark.slow
def test_a_tie_is_opened_from_the_list_and_settled(ws):
    task = ws.create_task("t", ROWS, schemas=TONE | {"why": str}, annotators_per_instance=2)
    task.submit("b", "x", {"tone": "rude"})
    task.submit("b", "y", {"tone": "polite"})
    for who, label in zip("xyz", ["rude", "rude", "polite"], strict=True):
        task.submit("c", who, {"tone": label})
    assert "x: rude" not in start(ws).text
    user = User(widgets.TaskPage(ws, "t", annotator="lead"))
    assert "1 tie" in user.text
    user.click_row("Question b")
    send(user, "submit", [1])
    assert list(task.consensus()["label"]) == ["rude", "rude"]
    assert "rude (settled by lead)" in user.text


def test_labelling_goes_on_when_someone_else_resumes_the_task(ws):
    ws.create_task("t", ROWS, schemas=TONE)
    user = start(ws)
    ws.pause_tasks()
    send(user, "submit", [0])
    send(user, "poll")
    assert "The task is paused" in user.text
    ws.pause_tasks(False)
    send(user, "poll")
    assert "paused" not in user.text
    assert on_show(user)["id"] == "b"


def importing(ws):
    user = User(widgets.DatasetPage(ws, "d"))
    user.press("Import")
    user.fill("Use the majority label as the reference", True)
    return user


@pytest.mark.slow
def test_traces_are_imported_with_the_chosen_tasks_choice_and_not_its_comment(ws):
    ws.ingest_traces(RUN)
    ws.create_task("first", "traces", schemas=TONE).submit("r1", "x", {"tone": "polite"})
    ws.create_task("second", "traces", schemas={"why": str} | TONE).submit("r1", "x", {"tone": "rude", "why": "Curt"})
    ds, user = ws.create_dataset("d"), importing(ws)
    user.fill("Rows", "Ingested traces")
    user.fill("Task", "second")
    assert "1 new row, 0 updated" in user.text
    user.press("Import ingested traces")
    assert ds.read()[0].reference_outputs == {"tone": "rude"}


def test_an_import_that_would_do_more_than_was_shown_asks_again(ws):
    ds = ws.create_dataset("d", ROWS)
    task, user = ws.create_task("t", ds, schemas=TONE), importing(ws)
    task.submit("a", "x", {"tone": "rude"})
    user.press("Import loaded instances")
    assert len(ds.versions()) == 1
    assert "1 updated" in user.text


def test_deleted_rows_come_back_only_by_choice(ws):
    ds = ws.create_dataset("d", ROWS)
    ws.create_task("t", ds, schemas=TONE)
    ds.delete(["a"])
    user = importing(ws)
    assert "leaves out 1 row" in user.text
    assert "force" not in user.text
    user.fill("Overwrite my edits and bring back deleted rows", True)
    user.press("Import loaded instances")
    assert len(ds) == 3


@pytest.fixture
def export(write):
    return write(json.dumps({"runs": [RUN]}), "runs.json")


def test_a_trace_export_dropped_on_a_new_dataset_is_ingested_and_fills_it(ws, export):
    user = User(widgets.AddDataset(ws))
    user.drop(export)
    assert "Ingested 1 trace from runs.json: 1 new." in user.text
    user.press("Create dataset")
    assert ws.dataset("traces").read()[0].id == "r1"


def test_a_trace_export_dropped_on_import_is_ready_to_be_imported(ws, export):
    ds, user = ws.create_dataset("d"), User(widgets.DatasetPage(ws, "d"))
    user.press("Import")
    user.drop(export)
    user.press("Import ingested traces")
    assert ds.read()[0].metadata["trace_id"] == "r1"


def test_the_annotate_tab_ingests_a_drop_and_says_when_it_holds_no_traces(ws, export, write):
    user = User(ws.panel())
    user.press("Annotate")
    user.drop(write("question,answer\na,b\n"))
    assert "qa.csv holds no traces" in user.errors()[0]
    user.drop(export)
    user.press("Label traces in a new task")
    assert user.field("Instances").label == "Ingested traces, now and later"
    assert len(ws.traces()) == 1


def test_a_page_for_a_colleague_offers_labelling_and_nothing_else(ws):
    ws.create_task("t", ROWS, schemas=TONE)
    user = User(widgets.TaskPage(ws, "t", manage=False))
    assert [button.description for button in user.visible(w.Button)] == ["Start labelling"]
    assert user.visible(Snippet) == []


def test_a_page_for_a_colleague_neither_takes_nor_changes_the_accounts_name(ws):
    ws.create_task("t", ROWS, schemas=TONE)
    start(ws, "owner")
    user = User(widgets.TaskPage(ws, "t", manage=False))
    assert user.field("Your name").value == ""
    user.fill("Your name", "colleague")
    user.press("Start labelling")
    assert User(widgets.TaskPage(ws, "t")).field("Your name").value == "owner"
