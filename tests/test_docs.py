"""The manual's examples run and print what it says they print, and its links lead somewhere."""

import linecache
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# An example that needs a real service is marked <!-- not run --> and only compiled.
# A text block directly after an example is what it prints.
EXAMPLE = re.compile(
    r"(?P<not_run><!-- not run -->\n)?```python\n(?P<code>.*?)^```(?:\n+```text\n(?P<shown>.*?)^```)?",
    re.DOTALL | re.MULTILINE,
)
# In a console block, what follows a command is what it prints.
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


def title(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def trimmed(text):
    return "".join(f"{line.rstrip()}\n" for line in text.rstrip().splitlines())


def assert_shown(printed, shown):
    """A line `...` stands for any lines, and `...` within a line for any text there, such as a duration."""
    printed, shown = trimmed(printed), trimmed(shown)
    pattern = "".join(
        r"(?:.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("...")))
        for line in shown.splitlines(keepends=True)
    )
    if not re.fullmatch(pattern, printed):
        assert printed == shown


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link within the project, as its text, the file that it leads to, and its anchor."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCED.sub("", read(page))):
        path, _, anchor = link.partition("#")
        yield link, page.parent / path if path else page, anchor


def shell(script, folder):
    """Run it as in a terminal, where errors stand among the output."""
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "EVALNB_WORKSPACE": "evalnb-data",
    }
    return subprocess.run(
        ["sh", "-c", script], cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )


@pytest.fixture
def wide_frames():
    """A frame prints whole, whatever the terminal's width."""
    with pd.option_context("display.width", 200, "display.max_columns", None):
        yield


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(read(page))], ids=title)
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch, capsys, wide_frames):
    monkeypatch.chdir(tmp_path)
    names = {}
    for number, example in enumerate(EXAMPLE.finditer(read(page)), start=1):
        code, cell = example["code"], f"{title(page)}, example {number}"
        # As in a notebook, a function's source can be read.
        monkeypatch.setitem(linecache.cache, cell, (len(code), None, code.splitlines(keepends=True), cell))
        program = compile(code, cell, "exec")
        if example["not_run"]:
            continue
        exec(program, names)
        printed = capsys.readouterr().out
        if example["shown"] is not None:
            assert_shown(printed, example["shown"])
    assert "evalnb" in names


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_links_lead_to_a_file(page):
    assert [link for link, target, _ in links(page) if not target.exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_anchors_lead_to_a_heading(page):
    anchored = [(link, target, anchor) for link, target, anchor in links(page) if anchor and target.exists()]
    assert [link for link, target, anchor in anchored if anchor not in anchors(target)] == []


@pytest.mark.slow
def test_commands_print_what_is_shown(tmp_path):
    sessions = re.findall(r"^```console\n(.*?)^```", read(ROOT / "docs/cli.md"), re.DOTALL | re.MULTILINE)
    commands = [command for session in sessions for command in COMMAND.findall(session)]
    assert commands
    for command, shown in commands:
        done = shell(command, tmp_path)
        assert_shown(done.stdout, shown)
        assert done.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(("candidate", "status"), [("keyword_votes", 0), ("first_keyword", 1)])
def test_the_ci_job_fails_on_a_regression(tmp_path, monkeypatch, candidate, status):
    guide = read(ROOT / "docs/guides/ci-gate.md")
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLE.search(guide)["code"], {})  # stores the baseline
    (tmp_path / "my_app.py").write_text(f"from evalnb.sample import {candidate} as route")
    job = re.search(r"```sh\n(.*?)```", guide, re.DOTALL)[1]
    assert shell(f"set -e\n{job}", tmp_path).returncode == status


def test_the_readme_links_every_page():
    linked = {target.resolve() for _, target, _ in links(ROOT / "README.md")}
    assert [title(page) for page in PAGES[1:] if page.resolve() not in linked] == []


def test_no_notebook_opens_the_users_own_workspace():
    notebooks = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
    opened = [re.findall(r"Workspace\((.*?)[,)]", path.read_text(encoding="utf-8")) for path in notebooks]
    assert all(opened)
    assert [folder for folders in opened for folder in folders if not folder or folder.startswith("cache=")] == []
