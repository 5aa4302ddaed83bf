"""Charts of experiments on their own: how scores are spread, what they cost, and how they moved."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from evalnb.display import theme
from evalnb.display.charts import panels, whiskers
from evalnb.display.numbers import Scale
from evalnb.display.theme import label

_BINS = 10
_MOST_TICKS = 12
_LEGEND = {"showlegend": True, "legend_tracegroupgap": 0}  # with gaps, a legend of ten would scroll
_BASELINE_MARKER = {"color": theme.BASELINE, "symbol": "circle-open", "size": 12, "line_width": 2.5}


@dataclass(frozen=True)
class _Bins:
    names: list[str]
    counts: list[np.ndarray]  # for each experiment


@dataclass(frozen=True)
class _Unit:
    factor: int
    title: str


def distribution(labels: list[str], samples: Mapping[Scale, list[np.ndarray]]) -> go.Figure:
    """The share of examples at each score, a row per experiment. Binned here, so the figure stays small."""
    heights = [theme.ROW_HEIGHT * len(labels)] * len(samples)
    made = theme.figure("Share of examples at each score", [scale.metric for scale in samples], heights)
    for panel, (scale, values) in enumerate(samples.items(), 1):
        bins = _bins(values, scale)
        made.add_trace(_heatmap(bins.counts), row=panel, col=1)
        theme.name_rows(made, panel, labels)
        made.update_xaxes(
            tickvals=list(range(len(bins.names))), ticktext=bins.names, showgrid=False, zeroline=False, row=panel
        )
    return made


def _bins(samples: list[np.ndarray], scale: Scale) -> _Bins:
    everything = np.concatenate(samples)
    if len(distinct := np.unique(everything)) <= _BINS + 1:
        is_pass_fail = scale.is_rate and set(distinct) <= {0, 1}
        return _Bins(
            names=[("pass" if value else "fail") if is_pass_fail else scale.mean(value) for value in distinct],
            counts=[np.bincount(np.searchsorted(distinct, sample), minlength=len(distinct)) for sample in samples],
        )
    edges = np.histogram_bin_edges(everything, _BINS, scale.bounds)
    unit = "%" if scale.is_rate else ""
    return _Bins(
        names=[f"{low:.3g}–{high:.3g}{unit}" for low, high in pairwise(edges * scale.factor)],
        counts=[np.histogram(sample, edges)[0] for sample in samples],
    )


def _heatmap(counts: list[np.ndarray]) -> go.Heatmap:
    shares = [row / max(row.sum(), 1) for row in counts]
    return go.Heatmap(
        z=[np.where(row > 0, row, np.nan) for row in shares],
        hoverongaps=False,
        customdata=counts,
        text=[[f"{share:.0%}" if share >= 0.01 else "&lt;1%" if share else "" for share in row] for row in shares],
        texttemplate="%{text}",
        textfont={"color": "#1f2328"},
        hovertemplate="%{customdata:,} examples<extra></extra>",
        colorscale=[[0, "#eaf3fa"], [1, "#56B4E9"]],
        zmin=0,
        showscale=False,
        xgap=3,
        ygap=3,
    )


def _series(index: int) -> dict[str, Any]:
    return {
        "color": theme.SERIES[index % len(theme.SERIES)],
        "symbol": theme.MARKERS[(index + index // len(theme.SERIES)) % len(theme.MARKERS)],  # new pairs past ten
        "size": 11,
    }


def tradeoff(findings: pd.DataFrame, labels: list[str], spent: list[float], against: str) -> go.Figure:
    """Each experiment's score against its mean cost or duration."""
    shown, unit = panels(findings), _unit(against, spent)
    heights = [max(260, 22 * len(labels))] * len(shown)
    made = theme.figure(f"Quality against {against}", [panel.scale.metric for panel in shown], heights)
    for panel in shown:
        scale, rows = panel.scale, panel.rows
        means = [rows[0].baseline_mean, *(row.mean for row in rows)]
        intervals = [rows[0].baseline_interval, *(row.interval for row in rows)]
        if not panel.has_one_baseline:  # where a candidate is level with it
            means[0], intervals[0] = 0.5, (0.5, 0.5)
        points = []
        for index, name in enumerate(labels):
            amount, mean = spent[index] * unit.factor, means[index]
            marker = _series(index - 1) if index else _BASELINE_MARKER
            point = {
                "x": [amount],
                "y": [mean * scale.factor],
                "error_y": whiskers([mean], [intervals[index]], scale.factor) | {"color": marker["color"]},
                "hovertext": f"<b>{label(name, 80)}</b><br>{scale.mean(mean)} at {amount:.3g} {unit.title}",
                "name": label(name) + ("" if index else " (baseline)"),
                "mode": "markers",
                "marker": marker,
                "hoverinfo": "text",
                "legendgroup": str(index),
                "showlegend": panel.number == 1,
            }
            points.append(point)
        theme.add_scatters(made, panel.number, points)
        made.update_yaxes(ticksuffix="% " if scale.is_rate else " ", row=panel.number)
    made.update_xaxes(rangemode="tozero")
    made.update_xaxes(title_text=unit.title, row=len(shown))
    return made.update_layout(_LEGEND)


def _unit(against: str, spent: list[float]) -> _Unit:
    if against == "cost":
        return _Unit(1000, "dollars per 1,000 examples")
    return _Unit(1000, "milliseconds per example") if max(spent) < 1 else _Unit(1, "seconds per example")


def history(dataset: str, summaries: pd.DataFrame) -> go.Figure:
    """Experiments in the order they ran. A line joins whole runs of one name, and breaks where the version or the
    scoring changed. A partial run stands alone, with a hollow mark.
    """
    runs = summaries.drop_duplicates("id").reset_index(drop=True)
    new_version = runs["version"] != runs["version"].shift()
    places = summaries["id"].map(dict(zip(runs["id"], runs.index, strict=True)))
    summaries = summaries.assign(x=places, era=places.map(new_version.cumsum())).astype({"low": float, "high": float})
    metrics, names = list(summaries["metric"].unique()), list(runs["name"].unique())
    height = max(220, 22 * min(len(names), _MOST_TICKS))
    made = theme.figure(f"Scores on {label(dataset, 50)} over time", metrics, [height] * len(metrics))
    in_legend = set()
    for panel, metric in enumerate(metrics, 1):
        rows = summaries[summaries["metric"] == metric]
        scale = Scale(metric, (0, 1) if all(bounds and tuple(bounds) == (0, 1) for bounds in rows["bounds"]) else None)
        groups = defaultdict(list)
        for row, scoring in zip(rows.itertuples(), rows["is_new_scoring"].cumsum(), strict=True):
            groups[row.name, row.era, scoring, row.id if row.is_partial else ""].append(row)
        lines = []
        for (name, *_), group in groups.items():
            line = _line(group, scale, series=names.index(name))
            lines.append(line | {"name": label(name), "showlegend": name not in in_legend})
            in_legend.add(name)
        theme.add_scatters(made, panel, lines)
        made.update_yaxes(ticksuffix="% " if scale.is_rate else " ", row=panel)
    _mark_versions(made, runs[new_version])
    _name_runs(made, runs)
    return made.update_layout(_LEGEND)


def _line(summaries: list[Any], scale: Scale, series: int) -> dict[str, Any]:
    means, style = [row.mean for row in summaries], _series(series)
    intervals = [(row.low, row.high) for row in summaries]
    if all(row.is_partial for row in summaries):
        style |= {"symbol": f"{style['symbol']}-open", "line_width": 2}
    notes = list(map(_caveat, summaries))
    return {
        "x": [row.x for row in summaries],
        "text": notes,
        "textposition": "middle right",
        "textfont_size": 11,
        "cliponaxis": False,
        "y": [mean * scale.factor for mean in means],
        "error_y": whiskers(means, intervals, scale.factor),
        "hovertext": [_run_hover(row, scale) for row in summaries],
        "mode": "lines+markers+text" if any(notes) else "lines+markers",
        "marker": style,
        "line_color": style["color"],
        "hoverinfo": "text",
        "legendgroup": str(series),
    }


def _caveat(row: Any) -> str:
    notes = {" partial": row.is_partial, " scoring<br> changed": row.is_new_scoring}
    return "<br>".join(note for note, applies in notes.items() if applies)


def _mark_versions(made: go.Figure, first_runs: pd.DataFrame) -> None:
    line = {"color": theme.TEXT, "dash": "dot", "width": 1}
    for place, version in first_runs["version"].items():
        x = place - 0.5
        made.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, yref="paper", line=line)
        made.add_annotation(x=x, y=1, yref="paper", text=f"v{version}", xanchor="left", yanchor="top", showarrow=False)


def _name_runs(made: go.Figure, runs: pd.DataFrame) -> None:
    ticks = runs.iloc[:: math.ceil(len(runs) / _MOST_TICKS)]
    made.update_xaxes(
        range=[-0.55, len(runs) - 0.5],
        tickvals=list(ticks.index),
        ticktext=[f"{label(row.id, 12)}<br>{row.created_at:%d %b}" for row in ticks.itertuples()],
        tickfont_size=11,
        showgrid=False,
        zeroline=False,
    )


def _run_hover(row: Any, scale: Scale) -> str:
    return (
        f"<b>{label(row.name, 80)}</b> ({label(row.id)}, {row.status})<br>{scale.mean(row.mean)} on v{row.version}"
        f"<br>n {row.n:,}, errors {row.errors:,}, unscored {row.unscored:,}<br>{row.created_at:%Y-%m-%d %H:%M} UTC"
    )
