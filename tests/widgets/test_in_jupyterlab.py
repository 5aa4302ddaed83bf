"""The panel by mouse, in real JupyterLab."""

import pytest
from playwright.sync_api import expect
from support.browser import download, drop, field, jupyter_lab, press, sees

import evalnb

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab
        assert lab.outside_requests == []


def questions(numbers):
    return "\ufeffquestion,Answer,metadata.topic\n" + "".join(f"What is {n} + {n}?,{2 * n},t{n % 3}\n" for n in numbers)


def test_a_dropped_file_becomes_v1_and_a_second_one_v2(lab, ws, write):
    page = lab.open(f"import evalnb\nevalnb.Workspace({str(ws.path)!r}).panel()")
    press(page, "Add dataset")
    drop(page, write(questions(range(100)), "sums.csv"))
    sees(page, "100 rows; the first 50 are shown")
    expect(page.locator(".enb-grid:visible tbody tr")).to_have_count(50)
    field(page, "Answer").select_option("Expected output")
    field(page, "Description (optional)").fill("costs $5 and $6 <b>bold</b>")
    press(page, "Create dataset")
    sees(page, "100 examples · costs $5 and $6 <b>bold</b>")

    press(page, "Import")
    drop(page, write(questions(range(95, 115)), "more.csv"))
    sees(page, "15 new rows, 5 duplicates")
    press(page, "Import rows")
    sees(page, "Saved as v2: 15 imported, 5 skipped.")
    field(page, "Version").select_option("v1")
    sees(page, "older version, read-only")

    sums = evalnb.Workspace(ws.path).dataset("sums")
    assert list(sums.versions()["example_count"]) == [100, 115]
    assert sums.read()[3].inputs == {"question": "What is 3 + 3?"}
    assert sums.read()[3].expected_output == "6"


CANDIDATES = """
def careless(question):
    n = int(question.split()[2])
    return str(2 * n + (n % 3 == 0))

def careful(question):
    return str(2 * int(question.split()[2]))
"""


def test_from_a_dropped_file_through_edits_and_two_runs_to_a_report(lab, ws, write):
    page = lab.open(
        CANDIDATES,
        f"import evalnb\nevalnb.Workspace({str(ws.path)!r}).panel(candidates=[careless, careful], max_upload_mb=12)",
    )
    press(page, "Add dataset")
    drop(page, write(b"x" * 13 * 2**20, "huge.csv"))
    sees(page, "huge.csv is 13.0 MB, and the panel takes 12 MB. Instead, import it by path")
    drop(page, write("%PDF", "cases.pdf"))
    sees(page, "cases.pdf is not a kind of file")
    drop(page, write("question\n" + "".join(f"{n} {'x' * 1100}\n" for n in range(10_000)), "large.csv"))
    sees(page, "10,000 rows")
    drop(page, write(questions(range(50)).replace("Answer", "expected_output"), "sums.csv"))
    sees(page, "50 rows. Choose")
    press(page, "Create dataset")
    press(page, "Import")
    drop(page, write(questions(range(50, 60)).replace("Answer", "expected_output"), "more.csv"))
    press(page, "Import rows")
    sees(page, "Saved as v2")

    press(page, "Examples")
    page.get_by_role("cell", name="What is 1 + 1?").click()
    field(page, "expected_output").fill("")
    page.keyboard.type("add")  # keys that JupyterLab would take for commands
    press(page, "Stage changes")
    press(page, "Save version")
    sees(page, "Saved as v3: 1 updated")

    press(page, "Experiments")
    for name in ("careless", "careful"):
        press(page, "New experiment")
        field(page, "Function").select_option(name)
        press(page, "Run")
        sees(page, "sums v3 · 60 of 60 done")
        press(page, "← All experiments")
    for key in ("exp-0001", "exp-0002"):
        field(page, f"Select {key}").check()
    press(page, "Compare selected")
    sees(page, "careful is better on exact_match: +33.3 points")
    expect(page.locator(".enb-chart:visible").get_by_text("+33.3 better")).to_be_visible()
    page.locator("td[data-column=wins]:visible").first.click()
    sees(page, "20 improvements")
    assert "careful is better on exact_match" in download(page, "Download report").read_text()
    assert ws.dataset("sums").read()[1].expected_output == "add"


def test_a_click_never_overtakes_what_was_typed(lab, ws, write):
    page = lab.open(f"import evalnb\nevalnb.Workspace({str(ws.path)!r}).panel()")
    press(page, "Add dataset")
    drop(page, write(questions(range(3)), "sums.csv"))
    sees(page, "3 rows. Choose")
    # All in one turn of the browser's loop, as it is for a person when the kernel is slow to answer.
    field(page, "Name").evaluate("""input => {
        for (input.value of ["w", "wh", "whole"]) input.dispatchEvent(new Event("input", { bubbles: true }));
        [...document.querySelectorAll("button")].find((one) => one.textContent === "Create dataset").click();
    }""")
    sees(page, "3 examples")
    assert list(ws.datasets()["name"]) == ["whole"]


def test_labelling_a_task_by_keyboard(lab, ws):
    steps = [{"kind": "tool", "name": "track", "input": {"id": 7}, "output": "<b>late</b>"}]
    ws.ingest_traces([{"id": n, "input": f"Parcel {n}?", "output": "Soon", "steps": steps} for n in "abc"])
    page = lab.open(f"import evalnb\nevalnb.Workspace({str(ws.path)!r}).panel()")
    press(page, "Annotate")
    press(page, "New task")
    for label, text in (("Name", "review"), ("Question", "tone"), ("Choices, separated by commas", "polite, rude")):
        field(page, label).fill(text)
    press(page, "Create task")
    field(page, "Your name").fill("tester")
    press(page, "Start labelling")
    sees(page, "<b>late</b>")
    for instance, keys in (("a", ["2", "Enter"]), ("b", ["s"]), ("c", ["2", "1", "Enter"])):
        sees(page, f"Parcel {instance}?")
        expect(page.locator(".enb-labeller")).to_be_focused()
        for key in keys:
            page.keyboard.press(key)
    sees(page, "2 of 3 instances done")
    assert ws.task("review").labels().values.tolist() == [
        ["a", "tester", "tone", "rude"],
        ["c", "tester", "tone", "polite"],
    ]


def test_a_click_on_the_confusion_chart_lists_those_rows(lab, ws):
    ds = ws.create_dataset("d", [{"n": n, "expected_output": f"class {n % 77}"} for n in range(770)])
    ws.run(ds, lambda n: f"class {9 if n % 77 == 4 else n % 71}", evaluators=[evalnb.evaluators.classification()])
    page = lab.open(f"import evalnb\nevalnb.widgets.ExperimentPage(evalnb.Workspace({str(ws.path)!r}), 'lambda')")
    bar = page.locator(".enb-chart .barlayer .point").first
    bar.hover(force=True)
    bar.click(force=True)
    sees(page, "10 results: expected class 4, given class 9")
