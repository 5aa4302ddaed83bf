import re
import threading

import pytest
from support.driving import User
from support.endpoints import completion
from support.processes import wait_until

import evalnb
from evalnb import evaluators as ev
from evalnb import widgets
from evalnb.widgets.annotate.labelling import Labeller
from evalnb.widgets.grid import Grid

CSV = "question,Answer,metadata.topic\n" + "".join(f"q{n},{n % 2},t{n % 2}\n" for n in range(30))


def one(question):
    return "1"


def state(ws):
    queries = [
        "FROM examples",
        "SELECT * EXCLUDE created_at FROM versions",
        "SELECT * EXCLUDE duration FROM results",
        "FROM scores",
        "SELECT * EXCLUDE created_at FROM labels",
    ]
    return (
        [sorted(map(str, ws.sql(query).values.tolist())) for query in queries],
        ws.prompts()["template"].tolist(),
        ws.tasks()["paused"].tolist(),
    )


@pytest.mark.slow
def test_the_python_shown_for_each_action_does_the_same(ws, write, endpoint, tmp_path, monkeypatch):
    endpoint.reply = lambda request: completion('{"score": true}' if "response_format" in request.body else "0")
    user = User(ws.panel(candidates=[one]))
    steps = [
        *(
            "Use the sample",
            "← All datasets",
            "Add dataset",
            write(CSV, "qa.csv"),
            ("Answer", "Expected output"),
            "Create dataset",
        ),
        *(
            ("Search", "q1"),
            ["q11"],
            ("question", "q11 edited"),
            "Stage changes",
            ["q12"],
            "Delete row",
            "Add row",
            ("question", "q1 new"),
        ),
        *(("expected_output", "1"), "Stage changes", ("Note (optional)", "tidy"), "Save version"),
        *(
            "Import",
            write("question,expected_output\nq0,changed\nq99,1\n", "more.csv"),
            ("Conflicts", "Take the file's values"),
            "Import rows",
        ),
        *(
            "Versions",
            ("Tag", "prod"),
            "Tag this version",
            ("From", "v1"),
            ["tidy"],
            "Restore v2",
            "Splits",
            "Assign splits",
            "Checks",
            "Run the checks",
        ),
        *("Download", "Download file", ("Format", "SFT (fine-tuning)"), "Download file"),
        *(
            "Experiments",
            "New experiment",
            "Try on three rows",
            "Run",
            "← All experiments",
            "New experiment",
            ("Candidate", "A prompt"),
            "Add a model",
        ),
        *(
            ("Model name", "m"),
            ("Endpoint (optional)", endpoint.url),
            "Save model",
            ("Prompt", "{{question}}"),
            ("Prompt name", "p"),
            "Save prompt",
        ),
        *(
            ("Candidate", "A saved prompt"),
            "Add an evaluator",
            ("Evaluator", "llm_judge"),
            ("Rubric", "Is it right?"),
            "Run",
            ["q2"],
        ),
        *(
            "Compare",
            ["exp-0002"],
            ["exp-0003"],
            "Compare experiments",
            ("Chart", "Deltas by slice"),
            ["t1"],
            ["q3"],
            ("expected_output", "0"),
        ),
        *("Correct the reference and rescore", "Download report"),
        *(
            "Annotate",
            "New task",
            ("Name", "t"),
            ("Instances", "Dataset qa"),
            ("Question", "ok"),
            ("Choices, separated by commas", "yes, no"),
        ),
        *("Create task", ("Your name", "tester"), "Start labelling", {"action": "submit", "answers": [[1]]}, "Pause"),
        *("Datasets", "Import", ("Use the majority label as the reference", True), "Import loaded instances"),
        *("← All datasets", ["tickets"], "Versions", "Delete dataset", "Yes, delete"),
    ]
    for step in steps:
        match step:
            case str():
                user.press(step)
            case tuple():
                user.fill(*step)
            case list():
                user.click_row(*step)
            case dict():
                (labeller,) = user.visible(Labeller)
                user._act(
                    lambda labeller=labeller, step=step: labeller._handle_custom_msg(
                        step | {"id": labeller.item["id"]}, []
                    )
                )
            case _:
                user.drop(step)
    assert (
        list(ws.datasets()["name"]),
        len(ws.dataset("qa").versions()),
        len(ws.experiments()),
        len(ws.task("t").labels()),
    ) == (["qa"], 7, 4, 1)

    monkeypatch.chdir(tmp_path)
    again = evalnb.Workspace(tmp_path / "again")
    for snippet in user.snippets:
        exec(snippet, {"ws": again, "one": one})
    assert state(again) == state(ws)
    downloads = {"qa_v5_search-q1.csv", "qa_v5_search-q1_sft.jsonl", "qa_report.html"}
    assert downloads <= {path.name for path in tmp_path.iterdir()}


def test_an_error_stands_beside_its_cause_and_keeps_what_was_typed(ws, write, numbers):
    numbers()
    user = User(widgets.AddDataset(ws))
    user.drop(write("a,b\n1,2,3\n"))
    assert "qa.csv, line 2: 3 cells" in user.errors()[0]
    user.drop(write("meta_topic,<b>\n1,2\n"))
    assert "write metadata.topic" in user.text
    user.fill("Name", "numbers")
    user.press("Create dataset", errors=True)
    user.fill("Name", "other")
    user.press("Create dataset")
    assert user.root.dataset.read()[0].inputs == {"meta_topic": "1", "<b>": "2"}


def test_staged_edits_survive_and_merge_with_someone_elses_version(ws, numbers):
    ds = numbers()
    user = User(ws.panel(dataset="numbers"))
    user.click_row("n1")
    user.fill("expected_output (JSON)", "99")
    user.press("Stage changes")
    user.press("← All datasets")
    user.click_row("numbers")
    ds.update({"n1": {"expected_output": 50}, "n2": {"n": 77}})
    user.press("Save version", errors=True)
    assert "expected_output of 'n1' became 50" in user.errors()[0]
    assert user.field("Version").label == "v1"
    assert "v2 · latest" in dict(user.field("Version").options)
    user.press("Save over their change")
    assert (ds.read()[1].expected_output, ds.read()[2].inputs) == (99, {"n": 77})


def test_an_old_version_is_read_only_and_the_selection_is_readable(ws, numbers):
    numbers(25).delete("n0")
    user = User(ws.panel(dataset="numbers", version="v1"))
    user.fill("Filter by", "metadata.parity")
    user.visible(Grid)[0].receive({"start": 10})
    user.click_row("n24")
    assert (user.root.snapshot.version.label, len(user.root.snapshot), "read-only" in user.text) == ("v1", 13, True)
    with pytest.raises(IndexError):
        user.press("Stage changes")


def test_staged_edits_are_not_drawn_on_an_older_version(ws, numbers):
    numbers().delete("n0")
    user = User(widgets.DatasetPage(ws, "numbers"))
    user.click_row("n1")
    user.fill("expected_output (JSON)", "987")
    user.press("Stage changes")
    user.fill("Version", "v1")
    assert ("987" in user.text, "1 edited row" in user.text) == (False, True)
    user.fill("Version", user.field("Version")._options_labels[0])
    assert "987" in user.text


def test_a_trial_does_not_take_a_real_runs_name(ws, numbers):
    numbers()
    user = User(widgets.RunForm(ws, candidates={"double": lambda n: 2 * n}))
    user.press("Run")
    user.press("Try on three rows")
    assert len(ws.experiment("double").to_frame()) == len(ws.dataset("numbers").read())


def test_deleting_asks_first(ws, numbers):
    numbers()
    user = User(widgets.DatasetPage(ws, "numbers"))
    for label in ("Versions", "Delete dataset", "Keep it"):
        user.press(label)
    assert len(ws.datasets()) == 1


def test_prompt_variables_are_checked_as_they_are_typed(ws, numbers):
    numbers()
    user = User(widgets.RunForm(ws))
    user.fill("Prompt", "Double {{m}}", errors=True)
    assert "'m', which is no input column" in user.errors()[0]
    user.fill("Prompt", "Double {{n}}")


@pytest.mark.slow
def test_a_run_can_be_cancelled_resumed_and_filtered(ws, numbers):
    release = threading.Event()

    def slow(n):
        assert n != 1
        return (n < 4 or release.wait(0.2), 2 * n)[1]

    numbers(100)
    form = User(widgets.RunForm(ws, candidates=[slow]))
    next(button for button in form.visible(object) if getattr(button, "description", "") == "Run").click()
    wait_until(lambda: re.search(r"\b([4-9]|\d\d) of 100 done", form.text))
    form.press("Cancel")
    assert form.root.experiment.status == "cancelled"
    release.set()
    page = User(widgets.ExperimentPage(ws, "slow", candidates=[slow]))
    page.press("Resume")
    assert len(page.root.rows) == 100
    page.fill("Show", "Failures")
    assert list(page.root.rows["example_id"]) == ["n1"]
    page.fill("Show", "All results")
    page.fill("Score at least", "1")
    page.fill("Filter by", "metadata.parity")
    page.fill("Value", "1")
    assert len(page.root.rows) == 49


@pytest.mark.slow
def test_the_baseline_can_be_changed(ws, numbers):
    runs = ws.run_all(
        numbers(30), {"<i>old": lambda: 0, "new": lambda n: 2 * n}, evaluators=[ev.exact_match()]
    ).experiments
    user = User(widgets.CompareView(ws, runs))
    user.fill("Baseline", "new (exp-0002)")
    assert (user.root.comparison.baseline, "<i>old is worse on exact_match" in user.text) == (runs[1], True)


def test_a_spreadsheet_that_holds_outputs_is_scored_with_no_code(ws, write):
    user = User(ws.panel())
    user.press("Add dataset")
    user.drop(write("question,expected_output,Bot said\n1+1,2,2\n2+2,4,5\n"))
    user.fill("Bot said", "Stored output")
    for label in ("Create dataset", "Experiments", "New experiment"):
        user.press(label)
    user.fill("Candidate", "Stored outputs")
    user.press("Run")
    assert ws.experiments().loc[0, "scores"] == {"exact_match": 0.5}


def test_an_old_version_says_where_splits_are_assigned(ws, numbers):
    numbers().delete("n0")
    user = User(ws.panel(dataset="numbers", version="v1"))
    user.press("Splits")
    assert "Splits are assigned on the latest version." in user.text


def test_a_read_only_workspace_says_so_before_anything_is_typed(ws, numbers):
    numbers()
    assert "read-only" not in User(ws.panel()).text
    user = User(evalnb.Workspace(ws.path, read_only=True).panel(dataset="numbers"))
    assert "This workspace is read-only." in user.text
    user.press("Splits")
    user.press("Assign splits", errors=True)
    assert user.errors()[0].endswith("was opened read-only. Nothing was changed.")
