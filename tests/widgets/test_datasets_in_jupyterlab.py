"""Layout, focus and double clicks in the Datasets tab, in real JupyterLab on a laptop's screen."""

import pytest
from playwright.sync_api import expect
from support.browser import drop, field, jupyter_lab, press, sees

pytestmark = pytest.mark.slow

WORDS = "What happens to you if you eat the seeds of a watermelon number {n}?"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab
        assert lab.outside_requests == []


@pytest.fixture
def page(lab, ws):
    """A wide table, shaped like TruthfulQA."""
    long = {f"metadata.answers {n}": "Nothing happens; " * 20 for n in range(3)}
    source = "https://example.invalid/" + "a_long_path_with_no_break/" * 4
    rows = [
        {
            "Type": "Adversarial",
            "Question": WORDS.format(n=n),
            "expected_output": "Nothing",
            **long,
            "metadata.url": source,
        }
        for n in range(30)
    ]
    ws.create_dataset("qa", rows)
    page = lab.open(f"import evalnb\nevalnb.Workspace({str(ws.path)!r}).panel(dataset='qa')", width=1366, height=768)
    yield page
    page.close()


def question(page, n):
    return page.get_by_role("cell", name=WORDS.format(n=n))


def button(page, label):
    return page.locator(".enb-part").get_by_role("button", name=label, exact=True)


def test_questions_can_be_read_and_a_row_is_edited_in_view_by_keyboard(page, ws):
    assert question(page, 0).bounding_box()["width"] > 180
    question(page, 1).click()
    expect(field(page, "Type")).to_be_focused()
    expect(field(page, "Type")).to_be_in_viewport(ratio=1)
    expect(button(page, "Stage changes")).to_be_in_viewport(ratio=1)
    page.keyboard.press("End")
    page.keyboard.type(" dd")
    button(page, "Stage changes").press("Enter")
    expect(page.locator("tr.enb-row-edited")).to_be_focused()

    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(field(page, "Question")).to_have_value(WORDS.format(n=2))
    expect(field(page, "Type")).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.type(" too")
    press(page, "Save version")
    sees(page, "Saved as v2: 2 updated.")
    expect(page.locator(".enb-grid tr:focus")).to_have_count(1)
    assert [example.inputs["Type"] for example in ws.dataset("qa").read()[1:3]] == ["Adversarial dd", "Adversarial too"]


def test_a_double_click_saves_splits_or_restores_once_and_says_so(page, ws):
    def double_click(label, outcome):
        button(page, label).dblclick(delay=60)
        sees(page, outcome)
        page.wait_for_timeout(700)  # for a second action, if there were one, to replace the message
        sees(page, outcome)

    question(page, 0).click()
    press(page, "Delete row")
    double_click("Save version", "Saved as v2")
    press(page, "Splits")
    double_click("Assign splits", "Saved as v3")
    press(page, "Versions")
    field(page, "Version").select_option("v1")
    double_click("Restore v1", "Saved as v4")
    assert len(ws.dataset("qa").versions()) == 4


def test_the_outcome_of_a_long_form_is_in_view(page, write):
    def file(start):
        return write("q\n" + "".join(f"{n}\n" for n in range(start, start + 60)), "long.csv")

    press(page, "← All datasets")
    press(page, "Add dataset")
    drop(page, file(0))
    sees(page, "60 new rows")
    press(page, "Create dataset")
    expect(page.get_by_text("Created long with 60 examples.").locator("visible=true")).to_be_in_viewport()
    press(page, "Import")
    drop(page, file(30))
    sees(page, "30 new rows")
    press(page, "Import rows")
    expect(page.get_by_text("Saved as v2")).to_be_in_viewport()
