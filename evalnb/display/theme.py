"""What every chart shares. Colours are Okabe and Ito's, and never the only carrier of a verdict."""

from __future__ import annotations

import html
from typing import Any, NamedTuple

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from evalnb.markup import shorten

TEXT = "#7a838f"  # as readable on white as on JupyterLab's dark background
LINE = "rgba(128,136,148,0.22)"
BASELINE = "#98a1ad"
NEUTRAL = "#5B8DB8"
VERDICT_COLOURS = {"better": "#009E73", "worse": "#D55E00", "inconclusive": NEUTRAL, "incomplete": "#E69F00"}
VERDICT_MARKERS = {"better": "triangle-up", "worse": "triangle-down", "inconclusive": "circle", "incomplete": "diamond"}
SERIES = ["#3C8DCB", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#9A8F2A", "#8672C9", "#4FB3A9", "#A8764F"]
MARKERS = ["circle", "square", "diamond", "triangle-up", "x", "star", "cross", "pentagon", "hexagram", "hourglass"]
ROW_HEIGHT = 36

_AXIS = {
    "gridcolor": LINE,
    "zerolinecolor": LINE,
    "linecolor": LINE,
    "automargin": True,
    "ticks": "",
    "title": {"font": {"size": 12}, "standoff": 6},
}
_TEMPLATE = go.layout.Template(
    layout={
        "font": {
            "family": "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif",
            "size": 13,
            "color": TEXT,
        },
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "colorway": SERIES,
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "hoverlabel": {"align": "left"},
        "hovermode": "closest",
        "title": {"x": 0, "xref": "container", "xanchor": "left", "pad": {"l": 8}, "font": {"size": 15}},
        "modebar": {"bgcolor": "rgba(0,0,0,0)", "color": BASELINE, "activecolor": TEXT},
    }
)


def label(text: object, length: int = 34) -> str:
    """Users' text as Plotly must get it: it reads labels as HTML, and text between dollar signs as mathematics."""
    text = " ".join(str(text).split())
    if len(text) > length:  # names often differ only at the end
        text = shorten(text, length - length // 3) + text[-(length // 3) :]
    return html.escape(text, quote=False).replace("$", "&#36;")


def figure(title: str, panels: list[str], heights: list[int]) -> go.Figure:
    """A figure of stacked panels, each with a heading and a height in pixels."""
    gap, top, bottom = 96, 76, 56
    inner = sum(heights) + gap * (len(panels) - 1)
    made = make_subplots(
        rows=len(panels),
        cols=1,
        row_heights=heights,
        vertical_spacing=gap / inner if len(panels) > 1 else 0,
        subplot_titles=[f"<b>{label(panel, 60)}</b>" if panel else "" for panel in panels],
    )
    made.update_annotations(x=0, xanchor="left", yshift=4, font_size=13)
    made.update_layout(
        template=_TEMPLATE,
        title={"text": title, "y": 1, "yanchor": "top", "pad": {"t": 14}},
        height=inner + top + bottom,
        margin={"t": top, "b": bottom, "l": 16, "r": 24},
        showlegend=False,
        modebar_remove=["sendChartToCloud", "lasso2d", "select2d"],
    )
    return made


def add_scatters(made: go.Figure, panel: int, scatters: list[dict[str, Any]]) -> None:
    """For hundreds of them. Plotly checks a `go.Scatter` when it is made, and twice more when it is added."""
    number = "" if panel == 1 else panel
    made.add_traces([{"type": "scatter", "xaxis": f"x{number}", "yaxis": f"y{number}", **one} for one in scatters])


def name_rows(made: go.Figure, panel: int, names: list[Any]) -> None:
    """Label a panel's rows. They are numbered underneath, so that names cut short stay apart."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name) + "  " for name in names]}
    made.update_yaxes(
        range=[len(names) - 0.5, -0.5], showgrid=False, zeroline=False, fixedrange=True, row=panel, **ticks
    )


class Notes(NamedTuple):
    """A column of figures to the right of a panel: a text for each row, and the pixels that the longest takes."""

    texts: list[str]
    width: float


def annotate_rows(made: go.Figure, panels: list[Notes]) -> None:
    """All panels at once, since Plotly checks every annotation again whenever one is added."""
    place = {"xref": "paper", "x": 1, "xanchor": "left", "xshift": 12, "align": "left", "showarrow": False}
    made.layout.annotations += tuple(
        {"text": text, "y": row, "yref": "y" if panel == 1 else f"y{panel}", **place}
        for panel, notes in enumerate(panels, 1)
        for row, text in enumerate(notes.texts)
    )
    made.update_layout(margin_r=max([made.layout.margin.r, *(notes.width for notes in panels)]))


def coloured(text: str, verdict: str) -> str:
    return f'<span style="color:{VERDICT_COLOURS[verdict]}"><b>{text}</b></span>'
