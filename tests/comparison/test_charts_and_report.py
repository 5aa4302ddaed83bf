import numpy as np
import pytest
from support.browser import chromium
from support.scored import scored

import evalnb
from evalnb.comparison.plots import KINDS

MARKUP = "<img src=x onerror=alert(1)> $5 and $6 </script>"


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    ws, rng = evalnb.Workspace(tmp_path_factory.mktemp("ws")), np.random.default_rng(0)
    ds = ws.create_dataset(
        "d", [{"<i>q": f"{MARKUP} {n}", "metadata.<b>": [MARKUP, "plain"][n % 2]} for n in range(60)]
    )
    names = [MARKUP, "a very long name " * 5 + "1", "a very long name " * 5 + "2", "a|b @someone"]
    return evalnb.compare(*(scored(ws, ds, name, rng.random(60), "<u>", duration=rng.random(60)) for name in names))


@pytest.mark.parametrize("kind", KINDS)
def test_every_chart_escapes_labels_and_has_no_cloud_button(comparison, kind):
    figure = comparison.plot(kind)
    assert figure.data
    assert not [text for text in ("<img", "$5", "<u>") if text in str(figure.to_dict())]
    assert "sendChartToCloud" in figure.layout.modebar.remove


def test_the_scores_chart_shows_the_means_and_keeps_long_names_apart(comparison):
    figure, frame = comparison.plot(), comparison.to_frame()
    assert list(figure.data[0].x) == pytest.approx([frame["baseline_mean"][0], *frame["mean"]])
    assert len(set(figure.layout.yaxis.ticktext)) == 4


def test_regressions_show_both_outputs_with_their_differences_marked(comparison):
    frame = comparison.regressions()
    assert list(frame) == ["example_id", "candidate", "<i>q", "baseline_output", "output", "baseline_score", "score"]
    assert len(frame) == comparison.to_frame()["losses"].sum()
    assert (frame["score"] < frame["baseline_score"]).all()
    assert "<ins>" in frame._repr_html_()
    assert "<img" not in frame._repr_html_()


def test_markdown_keeps_names_as_text(comparison):
    text = comparison.to_markdown()
    assert "<u>" not in text
    assert "@someone" not in text
    assert "a\\|b" in text


@pytest.mark.slow
def test_the_report_opens_offline_and_markup_stays_text(comparison, tmp_path):
    path, events = comparison.export(tmp_path / "report.html"), []
    with chromium() as browser:
        page = browser.new_page()
        for event in ("dialog", "pageerror", "request"):
            page.on(event, lambda happened: events.append(getattr(happened, "url", happened)))
        page.goto(path.as_uri())
        page.wait_for_function("() => document.querySelectorAll('.js-plotly-plot .ytick').length > 20")
        assert page.locator("h1").inner_text() == f"3 candidates against {MARKUP}"
        assert page.locator(".ytick").first.text_content().startswith("<img src=x")
        assert page.locator("main img, main u, main i").count() == 0
        assert page.locator("h2").all_inner_texts() == [
            "Charts",
            "Slices",
            "Changed examples",
            "What was run",
            "How to read this",
        ]
    assert events == [path.as_uri()]
