"""Labelling by keyboard, in real JupyterLab on a small laptop's screen. All labels here are made up."""

import pytest
from playwright.sync_api import expect
from support.browser import field, jupyter_lab, press, sees
from support.server import serve

pytestmark = pytest.mark.slow

ROWS = [{"id": name, "q": f"Question {name}"} for name in "abc"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab
        assert lab.outside_requests == []


def start(lab, ws):
    page = lab.open(f"import evalnb\nevalnb.Workspace({str(ws.path)!r}).panel()", width=1366, height=768)
    press(page, "Annotate")
    page.get_by_role("cell", name="t", exact=True).click()
    field(page, "Your name").fill("tester")
    press(page, "Start labelling")
    return page


def keys(page, on_show, *pressed):
    sees(page, on_show)
    expect(page.locator(".enb-labeller:focus-within")).to_be_visible()
    for key in pressed:
        page.keyboard.press(key)


def test_enter_pressed_twice_submits_once_and_typed_text_outlives_a_step_back(lab, ws):
    task = ws.create_task("t", ROWS, schemas={"faults": {"type": "multiple", "options": ["long", "wrong"]}, "why": str})
    page = start(lab, ws)
    keys(page, "Question a", "2", "Enter", "Enter")
    keys(page, "Question b", "Enter", "ArrowDown", "H", "m", "ArrowUp", "b")
    keys(page, "You labelled this one", "s")
    sees(page, "Question b")
    expect(page.locator(".enb-labeller textarea")).to_have_value("Hm")
    assert task.labels().values.tolist() == [["a", "tester", "faults", ["wrong"]]]


def test_a_digit_is_its_own_choice_and_a_wrong_one_is_corrected_even_after_a_pause(lab, ws):
    task = ws.create_task("t", [ROWS[0] | {"document": "A long line.\n" * 200}, ROWS[1]], schemas={"ok": ["0", "1"]})
    page = start(lab, ws)
    expect(page.get_by_role("button", name="Submit")).to_be_in_viewport(ratio=1)
    with serve(ws.path) as server:
        server.curl("/admin/eval/assignment", {"action": "pause"})
        keys(page, "Question a", "1", "Enter")
        sees(page, "The task is paused")
        server.curl("/admin/eval/assignment", {"action": "resume"})
    keys(page, "Question b", "1", "Enter")
    keys(page, "Nothing is left", "b")
    keys(page, "You labelled this one", "0", "Enter")
    sees(page, "Corrected b: ok is 0.")
    assert list(task.labels()["label"]) == ["1", "0"]
