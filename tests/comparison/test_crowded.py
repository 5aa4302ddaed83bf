"""Many candidates on many metrics."""

import re

import numpy as np
import pandas as pd
import pytest
from support.browser import chromium
from support.scored import scored

import evalnb
from evalnb.comparison import report
from evalnb.comparison.plots import KINDS

METRICS = [f"m{number}" for number in range(7)]
ROWS = 40


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Six candidates. The first loses on five metrics and wins on one, and the rest are like the baseline."""
    ws, rng = evalnb.Workspace(folder := tmp_path_factory.mktemp("ws")), np.random.default_rng(0)
    ds = ws.create_dataset("d", [{"id": str(n), "q": f"Question {n}", "metadata.half": n % 2} for n in range(ROWS)])
    for number in range(7):
        shifts = [-1, -1, -1, -1, -1, 1, 0] if number == 1 else [0] * 7
        scores = {name: 2 + rng.random(ROWS) + shift for name, shift in zip(METRICS, shifts, strict=True)}
        outputs = [f"run{number} on {n}" for n in range(ROWS)]
        results = pd.DataFrame({"example_id": range(ROWS), "output": outputs, "duration": 1.0, **scores})
        ws.record(ds, results, name=f"run{number}", scores=METRICS, progress=False)
    return folder


def compared(ws):
    return evalnb.compare(*(ws.experiment(f"run{number}") for number in range(7)))


@pytest.fixture(scope="module")
def comparison(folder):
    return compared(evalnb.Workspace(folder))


@pytest.mark.slow
def test_a_tally_stands_in_front_of_each_long_sentence(comparison):
    html = comparison._repr_html_()
    assert "run1 is worse on 5 metrics; better on m5; inconclusive on m6." in html
    assert str(comparison).splitlines()[0] in html


def test_the_caution_about_few_examples_is_given_once(comparison):
    (caution,) = [text for text in comparison.warnings if "under 100 examples" in text]
    assert caution.startswith("m0, m1, m2, m3, m4, m5, m6: ")


def test_the_lists_of_a_report_share_its_rows_and_say_what_they_leave_out(comparison, monkeypatch):
    monkeypatch.setattr(report, "EXAMPLES_IN_ALL", 400)
    html, counts = comparison.to_html(), comparison.to_frame()[["wins", "losses"]].to_numpy()
    assert len(re.findall(r"<td>Question \d+</td>", html)) == np.minimum(counts, 5).sum()
    assert f"run1, m0: {ROWS} regressions" in html
    assert f"The 5 largest of {ROWS}." in html


@pytest.mark.slow
def test_a_chart_of_the_report_is_drawn_when_it_is_opened(comparison, tmp_path):
    path, errors = comparison.export(tmp_path / "report.html"), []
    with chromium() as browser:
        page = browser.new_page()
        page.on("pageerror", errors.append)
        page.goto(path.as_uri())
        assert page.locator(".js-plotly-plot").count() == 0
        for _ in range(3):
            page.get_by_text("Scores side by side").click()
        page.locator(".js-plotly-plot .ytick").first.wait_for()
        assert page.locator(".js-plotly-plot").count() == 1
    assert not errors


@pytest.mark.slow
def test_every_view_works_read_only(folder, comparison, tmp_path):
    ws = evalnb.Workspace(folder, read_only=True)
    found = compared(ws)
    assert str(found) == str(comparison)
    pd.testing.assert_frame_equal(found.regressions(), comparison.regressions())
    assert all(found.plot(kind).data for kind in KINDS)
    assert evalnb.rank(*found.experiments).to_frame()["experiment_id"].size == 7
    for name in ("report.html", "report.xlsx"):
        assert found.export(tmp_path / name).stat().st_size
        assert found.baseline.export(tmp_path / name).stat().st_size


def test_candidates_on_other_rows_and_versions_each_list_their_own_examples(ws):
    rows = [{"id": str(n), "q": f"Question {n}", "metadata.half": n % 2, "split": "ab"[n // 6]} for n in range(12)]
    ds = ws.create_dataset("d", rows)
    baseline = scored(ws, ds, "baseline", [1] * 12)
    early = scored(ws, ds.read(splits="a"), "early", [0, 1, 1, 1, 1, 0])
    late = scored(ws, ds.read(splits="b"), "late", [1, 0, 0, 1, 1, 1])
    ds.append([{"id": "12", "q": "Question 12", "metadata.half": 0}])
    newer = scored(ws, ds, "newer", [1] * 11 + [0, 0])
    found = evalnb.compare(baseline, early, late, newer)

    listed = found.regressions()
    assert listed["candidate"].tolist() == ["early", "early", "late", "late", "newer"]
    assert listed["q"].tolist() == [f"Question {n}" for n in (0, 5, 7, 8, 11)]
    assert listed["output"].tolist() == [f"{name} says 0" for name in listed["candidate"]]
    assert found.slices("split")["slice"].tolist() == ["a", "b", "a", "b"]
