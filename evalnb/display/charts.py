"""Charts of a comparison. Each takes its findings as a frame, a row per candidate and metric."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from evalnb.display import theme
from evalnb.display.numbers import SYMBOLS, Scale, p_value
from evalnb.display.theme import label
from evalnb.errors import InvalidInputError

CHARACTER_WIDTH = 7.5
_MOST_SLICES = 30
_BEST_SLICES = 5


@dataclass(frozen=True)
class Panel:
    """The part of a figure that shows one metric."""

    number: int
    scale: Scale
    rows: list[Any]

    @property
    def has_one_baseline(self) -> bool:
        """A baseline has another win rate against each candidate, and none of them stands for the rest."""
        return len(self.rows) == 1 or not self.rows[0].is_preference


@dataclass(frozen=True)
class _Mean:
    value: float
    interval: tuple[float, float]
    colour: str
    hover: str


def panels(findings: pd.DataFrame) -> list[Panel]:
    found = []
    for number, (metric, rows) in enumerate(findings.groupby("metric", sort=False), 1):
        bounds = set(rows["bounds"])
        scale = Scale(str(metric), bounds.pop() if len(bounds) == 1 else None)
        found.append(Panel(number=number, scale=scale, rows=list(rows.itertuples())))
    return found


def _figure(title: str, shown: list[Panel], extra_rows: int = 0) -> go.Figure:
    headings = [one.scale.metric + ("" if one.rows[0].higher_is_better else " (lower is better)") for one in shown]
    return theme.figure(title, headings, [theme.ROW_HEIGHT * (len(one.rows) + extra_rows) + 8 for one in shown])


def _hover(row: Any, scale: Scale) -> str:
    return (
        f"<b>{label(row.candidate, 80)}</b>: {row.verdict}<br>{scale.mean(row.mean)} against "
        f"{scale.mean(row.baseline_mean)}"
        f"<br>{scale.delta(row.delta)}{scale.unit} ({scale.interval(row.low, row.high)}), p {p_value(row.p_value)}"
        f"<br>{row.n:,} examples, {row.wins:,} wins, {row.losses:,} losses"
    )


def whiskers(centres: list[float], intervals: list[tuple[float, float]], factor: int) -> dict[str, Any]:
    above = [max(high - centre, 0) * factor for centre, (_, high) in zip(centres, intervals, strict=True)]
    below = [max(centre - low, 0) * factor for centre, (low, _) in zip(centres, intervals, strict=True)]
    return {"type": "data", "array": above, "arrayminus": below, "thickness": 1.5, "width": 4}


def _verdict(row: Any, scale: Scale) -> str:
    return f"{SYMBOLS[row.verdict]} {scale.delta(row.delta)} {row.verdict}"


def scores(findings: pd.DataFrame, baseline: str) -> go.Figure:
    """Means side by side with their intervals, and each delta against the baseline."""
    shown = panels(findings)
    made = _figure(f"Scores against {label(baseline, 50)}", shown, extra_rows=1)
    notes = []
    for panel in shown:
        means = _means(panel, baseline)
        _draw_means(made, panel, means)
        _mark_baseline(made, panel)
        theme.name_rows(made, panel.number, [baseline, *(row.candidate for row in panel.rows)])
        notes.append(_notes_on_means(panel, baseline_mean=means[0].value))
        if panel.scale.is_rate:
            made.update_xaxes(row=panel.number, range=[0, 100.5], ticksuffix="%")
        else:
            made.update_xaxes(row=panel.number, ticksuffix=panel.scale.unit, rangemode="tozero")
    theme.annotate_rows(made, notes)
    return made


def _means(panel: Panel, baseline: str) -> list[_Mean]:
    """The baseline's, on the most examples that it shares with any candidate; then each candidate's."""
    widest = max(panel.rows, key=lambda row: row.n)
    hover = f"<b>{label(baseline, 80)}</b>: baseline<br>{panel.scale.mean(widest.baseline_mean)}"
    means = [_Mean(widest.baseline_mean, widest.baseline_interval, colour=theme.BASELINE, hover=hover)]
    if not panel.has_one_baseline:
        means = [_Mean(math.nan, (math.nan, math.nan), colour=theme.BASELINE, hover="")]
    for row in panel.rows:
        colour = theme.VERDICT_COLOURS[row.verdict]
        means.append(_Mean(row.mean, row.interval, colour=colour, hover=_hover(row, panel.scale)))
    return means


def _draw_means(made: go.Figure, panel: Panel, means: list[_Mean]) -> None:
    factor = panel.scale.factor
    bars = go.Bar(
        name=label(panel.scale.metric),
        x=[mean.value * factor for mean in means],
        y=list(range(len(means))),
        orientation="h",
        width=0.62,
        marker={"color": [mean.colour for mean in means], "line_width": 0, "opacity": 0.45},
        hovertext=[mean.hover for mean in means],
        hoverinfo="text",
    )
    made.add_trace(bars, row=panel.number, col=1)
    for colour in dict.fromkeys(mean.colour for mean in means):  # a trace's whiskers have one colour
        places = [place for place, mean in enumerate(means) if mean.colour == colour]
        values, intervals = [means[place].value for place in places], [means[place].interval for place in places]
        points = go.Scatter(
            x=[value * factor for value in values],
            y=places,
            error_x=whiskers(values, intervals, factor) | {"color": colour, "thickness": 2},
            marker={"color": colour, "size": 8},
            mode="markers",
            hoverinfo="skip",
        )
        made.add_trace(points, row=panel.number, col=1)


def _mark_baseline(made: go.Figure, panel: Panel) -> None:
    """A line across each candidate's bar, at the baseline's mean on the examples that those two share."""
    x: list[float | None] = []
    y: list[float | None] = []
    for place, row in enumerate(panel.rows, 1):
        x += [row.baseline_mean * panel.scale.factor] * 2 + [None]  # None lifts the pen
        y += [place - 0.5, place + 0.5, None]
    line = {"color": theme.TEXT, "dash": "dot", "width": 1.5}
    made.add_trace(go.Scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip"), row=panel.number, col=1)


def _notes_on_means(panel: Panel, baseline_mean: float) -> theme.Notes:
    scale, rows = panel.scale, panel.rows
    texts = [f"<b>{scale.mean(row.mean)}</b>   {theme.coloured(_verdict(row, scale), row.verdict)}" for row in rows]
    width = max(len(scale.mean(row.mean) + _verdict(row, scale)) + 8 for row in rows) * CHARACTER_WIDTH
    own = f"<b>{scale.mean(baseline_mean)}</b>   baseline" if panel.has_one_baseline else "baseline: the dotted lines"
    return theme.Notes([own, *texts], width)


def deltas(findings: pd.DataFrame, baseline: str) -> go.Figure:
    """A forest plot: each delta with its interval."""
    shown = panels(findings)
    made = _figure(f"Deltas against {label(baseline, 50)}", shown)
    for panel in shown:
        _forest(made, panel, [row.candidate for row in panel.rows])
    theme.annotate_rows(made, list(map(_notes_on_deltas, shown)))
    return made


def slices(findings: pd.DataFrame, by: str) -> go.Figure:
    """A forest plot of slices, worst first. When there are many, the worst and the best stand for the rest."""
    if findings.empty:
        raise InvalidInputError("The experiments have no shared examples, so there are no slices to chart.")
    kept = _worst_and_best(findings)
    several = findings["candidate"].nunique() > 1
    title = f"Deltas by {label(by, 40)}" + ("" if several else f": {label(kept['candidate'].iloc[0])}")
    if len(kept) < len(findings):
        title += f" ({len(kept)} of {len(findings):,}: the worst and the best)"
    shown = panels(kept)
    made = _figure(title, shown)
    for panel in shown:
        names = [(row.slice or "(none)") + (f" · {row.candidate}" if several else "") for row in panel.rows]
        _forest(made, panel, names)
    theme.annotate_rows(made, list(map(_notes_on_deltas, shown)))
    return made


def _worst_and_best(findings: pd.DataFrame) -> pd.DataFrame:
    gain = findings["delta"].where(findings["higher_is_better"], -findings["delta"])
    ranked = findings.assign(gain=gain, fine=findings["verdict"] != "worse")
    ranked = ranked.sort_values(["fine", "gain"], kind="stable")
    kept = []
    for metric in findings["metric"].unique():
        rows = ranked[ranked["metric"] == metric]
        kept += [rows[: _MOST_SLICES - _BEST_SLICES], rows[-_BEST_SLICES:]] if len(rows) > _MOST_SLICES else [rows]
    return pd.concat(kept)


def _forest(made: go.Figure, panel: Panel, names: list[str]) -> None:
    scale, rows = panel.scale, panel.rows
    for verdict in dict.fromkeys(row.verdict for row in rows):
        made.add_trace(_deltas_with(verdict, panel), row=panel.number, col=1)
    theme.name_rows(made, panel.number, names)
    ends = [abs(end) for row in rows for end in (row.low, row.high, row.delta) if not math.isnan(end)]
    reach = 1.08 * (max(ends, default=0) or 1 / scale.factor) * scale.factor
    made.update_xaxes(
        range=[-reach, reach],
        zerolinecolor=theme.TEXT,
        tickformat="+~g",
        labelalias={"+0": "0"},
        title_text=f"delta in{scale.unit}" if scale.unit else "delta",
        row=panel.number,
    )


def _notes_on_deltas(panel: Panel) -> theme.Notes:
    scale, rows = panel.scale, panel.rows
    texts = [f"{theme.coloured(_verdict(row, scale), row.verdict)}   n = {row.n:,}" for row in rows]
    width = max(len(f"{_verdict(row, scale)}n = {row.n:,}") + 6 for row in rows) * CHARACTER_WIDTH
    return theme.Notes(texts, width)


def _deltas_with(verdict: str, panel: Panel) -> go.Scatter:
    places = [place for place, row in enumerate(panel.rows) if row.verdict == verdict]
    rows = [panel.rows[place] for place in places]
    colour, factor = theme.VERDICT_COLOURS[verdict], panel.scale.factor
    intervals = whiskers([row.delta for row in rows], [(row.low, row.high) for row in rows], factor)
    return go.Scatter(
        x=[row.delta * factor for row in rows],
        y=places,
        marker={"color": colour, "symbol": theme.VERDICT_MARKERS[verdict], "size": 12},
        error_x=intervals | {"color": colour},
        hovertext=[_hover(row, panel.scale) for row in rows],
        mode="markers",
        hoverinfo="text",
        name=verdict,
    )


def changes(findings: pd.DataFrame, baseline: str) -> go.Figure:
    """Examples fixed against examples broken, which an average hides."""
    shown = panels(findings)
    made = _figure(f"Examples broken and fixed, against {label(baseline, 50)}", shown)
    for panel in shown:
        broken = _count_bars([-row.losses for row in panel.rows], word="broken", verdict="worse")
        fixed = _count_bars([row.wins for row in panel.rows], word="fixed", verdict="better")
        for bars in (broken, fixed):
            made.add_trace(bars, row=panel.number, col=1)
        theme.name_rows(made, panel.number, [row.candidate for row in panel.rows])
        reach = 1.45 * max(1, *(max(row.wins, row.losses) for row in panel.rows))
        made.update_xaxes(
            range=[-reach, reach], showticklabels=False, showgrid=False, zerolinecolor=theme.TEXT, row=panel.number
        )
    return made.update_layout(barmode="overlay")


def _count_bars(counts: list[int], *, word: str, verdict: str) -> go.Bar:
    """Negative counts point left."""
    return go.Bar(
        x=counts,
        y=list(range(len(counts))),
        text=[f"{abs(number):,} {word}" if number else "" for number in counts],
        marker={"color": theme.VERDICT_COLOURS[verdict], "line_width": 0, "opacity": 0.8},
        orientation="h",
        width=0.62,
        textposition="outside",
        hoverinfo="skip",
        name=word,
        cliponaxis=False,
    )
