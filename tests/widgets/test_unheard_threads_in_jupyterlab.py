"""Progress where the browser gets no message that a thread sends, in a real kernel and Chromium."""

import pytest
from playwright.sync_api import expect
from support.browser import field, jupyter_lab, press, sees
from support.playing import PLAIN, route

import evalnb

pytestmark = pytest.mark.slow

# JupyterLab has a subshell's thread answer the browser, where older front ends use the main one.
DEAFEN = """
import threading, time, evalnb
from pathlib import Path

session = get_ipython().kernel.session
def send(stream, kind, *args, _send=session.send, **options):
    is_answering = threading.current_thread().name.startswith(("MainThread", "subshell"))
    if is_answering or not str(kind).startswith("comm_"):
        return _send(stream, kind, *args, **options)
session.send = send

ws = evalnb.Workspace({workspace!r})
data = ws.dataset(ws.datasets()["name"][0])
def gated(n):
    while n >= 2 and not Path({gate!r}).exists():
        time.sleep(0.02)
    time.sleep(0.3)
    return 2 * n
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def gate(tmp_path):
    """Rows after the second wait for this file."""
    return tmp_path / "gate"


@pytest.fixture
def notebook(lab, ws, gate):
    pages = []

    def notebook(cell):
        pages.append(page := lab.open(DEAFEN.format(workspace=str(ws.path), gate=str(gate)), cell, wait=False))
        page.locator(".jp-OutputArea .jupyter-widgets").first.wait_for(timeout=90_000)
        return page

    yield notebook
    gate.touch()
    for page in pages:
        page.close()


@pytest.mark.parametrize(
    "cell",
    [
        "ws.run(data, gated);",
        "ws.run(data, gated, concurrency=2);",
        "await ws.arun(data, gated);",
        "ws.run(data, gated, background=True);",
        "ws.run(data, gated, background=True).wait(); time.sleep(60)",
    ],
)
def test_a_cells_bar_moves_and_ends(notebook, numbers, gate, cell):
    numbers(4)
    bar = notebook(cell).locator(".jp-OutputArea .widget-hbox")
    expect(bar).to_contain_text("50%")
    gate.touch()
    expect(bar).to_contain_text("100%")
    expect(bar.locator(".progress-bar-success")).to_be_visible()


def test_a_run_from_the_panel_shows_its_progress_and_then_its_results(notebook, numbers, gate):
    numbers(4)
    page = notebook("ws.panel(candidates=[gated])")
    for label in ("Experiments", "New experiment", "Run"):
        press(page, label)
    expect(page.locator(".enb-bar:visible")).to_contain_text("2 of 4")
    gate.touch()
    expect(page.locator(".enb-bar:visible")).to_have_count(0)
    sees(page, "completed")


def test_the_playground_fills_in(notebook, ws, endpoint):
    endpoint.reply = route
    ws.create_dataset("tickets", evalnb.sample_file())
    ws.save_model("default", model="router", base_url=endpoint.url, prices=[1, 2])
    page = notebook("ws.panel()")
    press(page, "Playground")
    field(page, "Prompt").fill(PLAIN)
    page.keyboard.press("Control+Enter")
    expect(page.locator(".enb-score")).to_have_count(20, timeout=60_000)
    expect(page.locator(".enb-mean")).to_have_count(1)
