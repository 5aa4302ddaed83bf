"""The playground on a laptop's screen, in real JupyterLab."""

import pytest
from playwright.sync_api import expect
from support.browser import field, jupyter_lab, press, sees
from support.playing import BETTER, PLAIN, route

import evalnb

pytestmark = pytest.mark.slow


def test_a_prompt_is_edited_run_by_its_key_widened_and_confirmed(ws, endpoint, tmp_path):
    endpoint.reply = route
    ws.create_dataset("tickets", evalnb.sample_file())
    ws.save_model("default", model="router", base_url=endpoint.url, prices=[1, 2])
    with jupyter_lab(tmp_path) as lab:
        page = lab.open(f"import evalnb\nevalnb.Workspace({str(ws.path)!r}).panel()", width=1366, height=768)
        press(page, "Playground")
        field(page, "Prompt").fill(PLAIN)
        page.keyboard.press("Control+Enter")
        expect(page.locator(".enb-score")).to_have_count(20)
        press(page, "Duplicate")
        expect(page.locator(".enb-template textarea").nth(1)).to_be_focused()
        page.keyboard.press("Control+a")
        page.keyboard.type(BETTER)
        page.keyboard.press("Control+Enter")
        expect(page.locator(".enb-mean")).to_have_count(2)
        assert ws.experiment("playground B1").config["candidate"]["template"] == BETTER
        head, figure = (page.locator(css).nth(1).bounding_box() for css in (".enb-head", ".enb-figure"))
        assert (head["x"], head["width"]) == (figure["x"], figure["width"])

        sees(page, "100 calls, 40 of them cached")
        press(page, "Widen to 50")
        expect(page.locator(".enb-score")).to_have_count(100)
        expect(page.locator(".enb-mean")).to_have_count(2)
        field(page, "Show").select_option("Rows that differ")
        changed = page.locator(".enb-gained, .enb-lost").count()
        expect(page.locator(".enb-line[tabindex]:visible")).to_have_count(changed)
        page.locator(".enb-gained").first.click()
        sees(page, "Sent by B")
        press(page, "Confirm")
        sees(page, "On the held-out rows")
        assert lab.outside_requests == []
