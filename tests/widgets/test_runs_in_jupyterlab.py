"""Runs and comparisons on a laptop's screen, in real JupyterLab."""

import pytest
from playwright.sync_api import expect
from support.browser import field, jupyter_lab, press, sees

from evalnb import evaluators as ev

pytestmark = pytest.mark.slow

LAPTOP = {"width": 1366, "height": 768}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab
        assert lab.outside_requests == []


def judge(messages):
    is_right = "wrong" not in messages[-1]["content"]
    return f'{{"reasoning": "The sum is {"sound" if is_right else "off"}.", "score": {int(is_right)}}}'


def test_a_regression_opens_in_view_with_its_outputs_side_by_side(lab, ws, numbers):
    candidates = {"old": lambda n: f"{2 * n} " + "and so on " * 200, "new": lambda n: "wrong"}
    ws.run_all(numbers(8), candidates, evaluators=[ev.llm_judge(model=judge)], progress=False)
    page = lab.open(f"import evalnb\nevalnb.Workspace({str(ws.path)!r}).panel()", **LAPTOP)
    press(page, "Experiments")
    for key in ("exp-0001", "exp-0002"):
        field(page, f"Select {key}").check()
    press(page, "Compare selected")
    page.locator("td[data-column='candidate output']:visible").first.click()
    old, new = page.locator(".enb-side").nth(0), page.locator(".enb-side").nth(1)
    expect(old.get_by_text("The sum is sound.")).to_be_in_viewport()
    expect(new.get_by_text("The sum is off.")).to_be_in_viewport()
    left, right = old.bounding_box(), new.bounding_box()
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] < right["x"]


def test_a_trials_long_output_opens_in_view_and_in_full(lab, ws, numbers):
    numbers(3)
    panel = f"evalnb.Workspace({str(ws.path)!r}).panel(candidates={{'f': lambda n: 'word ' * 300 + 'END'}})"
    page = lab.open(f"import evalnb\n{panel}", **LAPTOP)
    for label in ("Experiments", "New experiment", "Try on three rows"):
        press(page, label)
    page.locator("td[data-column=output]:visible").first.click()
    sees(page, "word END")
    expect(page.locator(".enb-side")).to_be_in_viewport(ratio=0.95)


def test_an_error_under_the_last_button_on_the_screen_comes_into_view(lab, ws, numbers):
    numbers(3)
    panel = f"evalnb.Workspace({str(ws.path)!r}).panel(candidates={{'f': lambda missing, other: 1}})"
    page = lab.open(f"import evalnb\n{panel}", **LAPTOP)
    for label in ("Experiments", "New experiment"):
        press(page, label)
    page.get_by_role("button", name="Try on three rows").evaluate("button => button.scrollIntoView({block: 'end'})")
    press(page, "Run")
    expect(page.locator(".enb-notice [role=alert]:visible")).to_be_in_viewport(ratio=1)
