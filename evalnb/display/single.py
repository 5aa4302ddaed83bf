"""Charts of one experiment: its scores, its slices and its confusions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from evalnb.display import theme
from evalnb.display.charts import CHARACTER_WIDTH, whiskers
from evalnb.display.numbers import INVALID, Scale
from evalnb.display.theme import label

_MOST_BARS = 20
_MOST_CLASSES_IN_A_TABLE = 8
_ROW_HEIGHT = 28


@dataclass(frozen=True)
class Bar:
    """A mean with its interval. `summary` has the fields of a row of `Experiment.summary()`."""

    name: str
    summary: Any

    @property
    def figures(self) -> tuple[float, float, float]:
        row = self.summary
        mean, low, high = (math.nan if value is None else value for value in (row.mean, row.low, row.high))
        return mean, low, high


def means(title: str, panels: Mapping[str, Sequence[Bar]], counts: Mapping[str, Mapping[str, int]]) -> go.Figure:
    """A panel of bars under each heading, whose metrics share a scale; then one for each category."""
    rows = [*map(len, panels.values()), *map(len, counts.values())]
    made = theme.figure(title, [*panels, *counts], [_ROW_HEIGHT * max(count, 1) + 8 for count in rows])
    for number, bars in enumerate(panels.values(), 1):
        _draw_means(made, number, bars)
    theme.annotate_rows(made, list(map(_notes, panels.values())))
    for number, own in enumerate(counts.values(), len(panels) + 1):
        made.add_trace(_counted(list(own.values()), theme.NEUTRAL), row=number, col=1)
        theme.name_rows(made, number, list(own))
        made.update_xaxes(row=number, showticklabels=False, showgrid=False)
    return made


def _draw_means(made: go.Figure, number: int, bars: Sequence[Bar]) -> None:
    scale = Scale(bars[0].summary.metric, bars[0].summary.bounds)
    centres, intervals = [bar.figures[0] for bar in bars], [bar.figures[1:] for bar in bars]
    trace = go.Bar(
        x=[mean * scale.factor for mean in centres],
        y=list(range(len(bars))),
        error_x=whiskers(centres, intervals, scale.factor) | {"color": theme.NEUTRAL, "thickness": 2},
        marker={"color": "rgba(91,141,184,0.45)", "line_width": 0},
        hovertext=[f"<b>{label(bar.name, 80)}</b><br>{scale.interval(*bar.figures[1:])}" for bar in bars],
        hoverinfo="text",
        customdata=list(range(len(bars))),
        orientation="h",
        width=0.62,
    )
    made.add_trace(trace, row=number, col=1)
    theme.name_rows(made, number, [bar.name for bar in bars])
    if scale.is_rate:
        made.update_xaxes(row=number, range=[0, 100.5], ticksuffix="%")
    else:
        made.update_xaxes(row=number, ticksuffix=scale.unit, rangemode="tozero")


def _notes(bars: Sequence[Bar]) -> theme.Notes:
    scale = Scale(bars[0].summary.metric, bars[0].summary.bounds)
    texts = [(scale.mean(bar.figures[0]), _counts_beside(bar.summary)) for bar in bars]
    width = max(len(mean + rest) + 8 for mean, rest in texts) * CHARACTER_WIDTH
    return theme.Notes([f"<b>{mean}</b>   {rest}" for mean, rest in texts], width)


def _counts_beside(row: Any) -> str:
    return f"n = {row.n:,}" + (f", {row.errors:,} failed" if row.errors else "")


def _counted(counts: list[int], colour: str) -> go.Bar:
    return go.Bar(
        x=counts,
        y=list(range(len(counts))),
        text=[f"{count:,}" for count in counts],
        marker={"color": colour, "line_width": 0, "opacity": 0.7},
        orientation="h",
        width=0.62,
        textposition="outside",
        hoverinfo="skip",
        cliponaxis=False,
    )


def confusion(table: pd.DataFrame) -> go.Figure:
    """A table for a few classes; for more, the commonest mistakes. Each mark's `customdata` is its row in `table`."""
    table = table.assign(predicted=table["predicted"].fillna(INVALID))
    classes = sorted({*table["expected"], *table["predicted"]} - {INVALID})
    mistakes = table[table["expected"] != table["predicted"]]
    return _as_table(table, classes) if len(classes) <= _MOST_CLASSES_IN_A_TABLE else _as_bars(mistakes)


def _hover(row: Any) -> str:
    return f"Expected <b>{label(row.expected, 80)}</b><br>got <b>{label(row.predicted, 80)}</b>: {row.count:,}"


def _as_bars(mistakes: pd.DataFrame) -> go.Figure:
    shown, total = mistakes.head(_MOST_BARS), int(mistakes["count"].sum())
    title = f"The commonest confusions: {shown['count'].sum():,} of {total:,} mistakes" if total else "No confusions"
    made = theme.figure(title, ["expected → given"], [_ROW_HEIGHT * max(len(shown), 1) + 8])
    bars = _counted(shown["count"].tolist(), theme.VERDICT_COLOURS["worse"])
    hovers = list(map(_hover, shown.itertuples()))
    made.add_trace(bars.update(customdata=shown.index.tolist(), hovertext=hovers, hoverinfo="text"), row=1, col=1)
    theme.name_rows(made, 1, [""] * len(shown))
    names = [f"{label(row.expected, 40)} → {label(row.predicted, 40)}  " for row in shown.itertuples()]
    made.update_yaxes(ticktext=names, tickfont_size=12)
    return made.update_xaxes(showticklabels=False, showgrid=False).update_layout(margin_b=16, margin_r=48)


def _as_table(table: pd.DataFrame, classes: list[str]) -> go.Figure:
    """The classes with the most mistakes come first. Right answers are blue and mistakes orange."""
    is_wrong = table["expected"] != table["predicted"]
    wrong = table[is_wrong].groupby("expected")["count"].sum()
    order = sorted(classes, key=lambda name: -wrong.get(name, 0))
    rows = [name for name in order if name in set(table["expected"])]
    columns = order + [INVALID] * (INVALID in set(table["predicted"]))
    shades = np.full((len(rows), len(columns)), np.nan)
    texts, hovers, lines = (np.full(shades.shape, "", dtype=object) for _ in range(3))
    largest = table.groupby(is_wrong)["count"].max()
    for row in table.itertuples():
        cell, is_mistake = (rows.index(row.expected), columns.index(row.predicted)), row.expected != row.predicted
        shades[cell] = (0.15 + 0.85 * row.count / largest[is_mistake]) * (1 if is_mistake else -1)
        texts[cell], hovers[cell], lines[cell] = f"{row.count:,}", _hover(row), row.Index
    title = f"{int(wrong.sum()):,} of {int(table['count'].sum()):,} answers are mistakes"
    made = theme.figure(title, ["expected, by row; given, by column"], [theme.ROW_HEIGHT * max(len(rows), 1)])
    cells = go.Heatmap(
        z=shades,
        text=texts.tolist(),
        hovertext=hovers.tolist(),
        customdata=lines.tolist(),
        texttemplate="%{text}",
        textfont={"color": "#1f2328"},
        colorscale=[[0, "#a9d3ee"], [0.5, "#f6f6f4"], [1, "#f0955a"]],
        zmin=-1,
        zmax=1,
        hoverinfo="text",
        hoverongaps=False,
        showscale=False,
        xgap=3,
        ygap=3,
    )
    made.add_trace(cells, row=1, col=1)
    theme.name_rows(made, 1, rows)
    ticks = {"tickvals": list(range(len(columns))), "ticktext": [label(name, 22) for name in columns]}
    return made.update_xaxes(**ticks, showgrid=False, zeroline=False, fixedrange=True)
