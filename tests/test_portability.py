"""What would go wrong unseen on the oldest libraries that are supported, or on Windows."""

import ast
import html
import re
from pathlib import Path

import pandas as pd
import pytest

import evalnb
from evalnb import evaluators as ev
from evalnb.widgets import kit

PACKAGE = Path(evalnb.__file__).parent
SOURCES = {path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}


def files_with(pattern):
    return [name for name, source in SOURCES.items() if re.search(pattern, source)]


def test_no_text_column_has_the_dtype_that_spells_out_a_missing_value():
    assert files_with(r"""(dtype=|astype\()["']?str\b""") == [], "Use frames.TEXT."


def test_a_result_without_an_error_has_a_missing_value(ws, numbers):
    results = ws.run(numbers(2), lambda n: 1 / n, evaluators=[ev.exact_match()], progress=False).to_frame(details=True)
    assert list(results["error"].isna()) == [False, True]
    assert results["finish_reason"].isna().all()
    assert results["exact_match.error"].isna().all()


def test_a_missing_cell_stays_apart_from_the_text_none(ws):
    data = ws.create_dataset("d", [{"n": 0, "metadata.topic": "None"}, {"n": 1}])
    assert list(map(pd.isna, data.read().to_frame()["metadata.topic"])) == [False, True]


@pytest.mark.parametrize("control", [kit.text, kit.area, kit.select, kit.checkbox])
def test_a_controls_label_is_shown_as_text(control):
    made = control("<b>a & b</b>")
    is_html = getattr(made, "description_allow_html", True)
    assert made.description == (html.escape("<b>a & b</b>") if is_html else "<b>a & b</b>")


def test_every_thread_of_the_panel_is_started_by_the_relay():
    threaded = {name for name in files_with(r"threading\.(Thread|Timer)\(") if name.startswith("widgets/")}
    assert threaded - set(files_with(r"relay\.start\(")) == set()


def test_nothing_is_called_that_windows_lacks():
    posix = files_with(r"\bos\.(exec|fork|getuid|killpg)|import (fcntl|pwd|resource)\b|SIG(ALRM|KILL)|\"/tmp")
    assert set(posix) - set(files_with('if sys.platform == "win32"')) == set()


def test_no_text_is_read_or_written_in_the_machines_own_encoding():
    unnamed = [
        f"{name}:{node.lineno}"
        for name in files_with(r"\.(read|write)_text\(")
        for node in ast.walk(ast.parse(SOURCES[name]))
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", "") in ("read_text", "write_text")
        and getattr(node.func.value, "id", "") != "files"  # which has a write_text of its own
        and "encoding" not in [keyword.arg for keyword in node.keywords]
    ]
    assert unnamed == []
