"""A blind vote by keyboard, in real JupyterLab on a small laptop's screen. All votes here are made up."""

import pytest
from playwright.sync_api import expect
from support.browser import field, jupyter_lab, press, sees

pytestmark = pytest.mark.slow


def test_a_vote_is_made_and_cast_by_keyboard_on_a_page_without_names(ws, tmp_path):
    data = ws.create_dataset("d", [{"id": f"n{n}", "question": f"Question {n}"} for n in range(3)])
    for name, reply in {"alpha-old": "Short.", "beta-new": "<think>I am beta-new</think>" + "Long.\n" * 99}.items():
        ws.record(data, [{"example_id": f"n{n}", "output": reply} for n in range(3)], name=name)
    ws.create_task("about alpha-old", data, schemas={"tone": ["kind", "curt"]})
    (folder := tmp_path / "lab").mkdir()
    with jupyter_lab(folder) as lab:
        page = lab.open(f"import evalnb\nevalnb.Workspace({str(ws.path)!r}).panel()", width=1366, height=768)

        def keys(on_show, *pressed):
            sees(page, on_show)
            expect(page.locator(".enb-labeller:focus-within")).to_be_visible()
            assert [name for name in ("alpha-old", "beta-new") if name in page.content()] == []
            for key in pressed:
                page.keyboard.press(key)

        press(page, "Experiments")
        sees(page, "alpha-old")
        press(page, "Annotate")
        press(page, "New task")
        field(page, "Name").fill("votes")
        field(page, "Instances").select_option(label="A blind vote between two experiments")
        press(page, "Create task")
        field(page, "Your name").fill("tester")
        press(page, "Start voting")
        ids = list(ws.task("votes").progress()["instance_id"])
        first, second, third = (f"Question {one[1:]}" for one in ids)
        expect(page.get_by_role("button", name="Left is better")).to_be_in_viewport(ratio=1)
        keys(first, "ArrowLeft", "ArrowLeft")
        keys(second, "t")
        keys(third, "b")
        keys("You voted on this one", "ArrowRight")
        sees(page, f"Corrected {ids[1]}: your vote is right.")
        keys(third, "t")
        keys("Nothing is left for you to vote on")
        press(page, "Experiments")
        sees(page, "alpha-old")
        press(page, "Annotate")
        expect(page.get_by_text("alpha-old")).to_have_count(0)
        press(page, "← All tasks")
        sees(page, "about alpha-old")
    assert list(ws.task("votes").labels()["label"]) == ["first", "second", "tie"]
