"""Real JupyterLab in Chromium."""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from support.processes import free_port, listens, wait_until

expect.set_options(timeout=20_000)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    names = filter(None, [os.environ.get("EVALNB_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"])
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH; install it or set EVALNB_CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


class Lab:
    def __init__(self, browser, folder, url, token):
        self.browser, self.folder, self.url, self.token = browser, folder, url, token
        self.outside_requests = []

    def open(self, *cells, width=1280, height=1500, wait=True):
        """A new notebook with these cells, all run or, without `wait`, all started."""
        name = f"{secrets.token_hex(4)}.ipynb"
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
        nbformat.write(notebook, self.folder / name)
        page = self.browser.new_page(viewport={"width": width, "height": height})
        local = (self.url, "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(local) or self.outside_requests.append(request.url))
        page.goto(f"{self.url}/doc/tree/{name}?reset&token={self.token}")
        context = "window.jupyterapp?.shell.currentWidget?.sessionContext"
        page.wait_for_function(f"{context}?.kernelDisplayStatus === 'idle'", timeout=90_000)
        run_all = "jupyterapp.commands.execute('notebook:run-all-cells')"
        page.evaluate(f"jupyterapp.shell.collapseLeft(); {'' if wait else 'void '}{run_all}")
        return page


@contextmanager
def jupyter_lab(folder):
    port, token = free_port(), secrets.token_hex(8)
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"),
        *("--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"),
        *("--LabApp.extension_manager=readonly", "--LabApp.expose_app_in_browser=True"),
    ]
    settings = folder / ".settings" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    places = {
        "JUPYTERLAB_SETTINGS_DIR": ".settings",
        "JUPYTERLAB_WORKSPACES_DIR": ".layouts",
        "JUPYTER_RUNTIME_DIR": ".runtime",
    }
    env = os.environ | {name: str(folder / place) for name, place in places.items()}
    with chromium() as browser, (folder / "lab.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=env, stdout=log, stderr=log
        )
        try:
            wait_until(lambda: listens(port))
            yield Lab(browser, folder, f"http://127.0.0.1:{port}", token)
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):  # Jupyter sometimes waits for ever for an idle thread of its own
                server.wait(10)
            server.kill()
            server.wait()


def drop(page, path):
    """Drop a file on the visible drop zone as the operating system would."""
    zone = page.locator(".enb-drop:visible")
    zone.scroll_into_view_if_needed()
    box = zone.bounding_box()
    place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send(
            "Input.dispatchDragEvent",
            {"type": step, **place, "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1}},
        )


def press(page, label):
    page.locator(".enb-part").get_by_role("button", name=label, exact=True).first.click()


def field(page, label):
    return page.locator(".enb-part").get_by_label(label, exact=True).locator("visible=true").first


def sees(page, text):
    expect(page.locator(".enb-part").get_by_text(text).locator("visible=true").first).to_be_visible()


def download(page, label):
    with page.expect_download() as pending:
        press(page, label)
    return pending.value.path()
