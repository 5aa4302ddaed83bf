"""Charts of a leaderboard."""

from __future__ import annotations

from collections.abc import Sequence

import plotly.graph_objects as go

from evalnb.display import theme
from evalnb.display.charts import CHARACTER_WIDTH, whiskers
from evalnb.display.leaderboard import Board, Standing, duration
from evalnb.display.theme import label

_BEST = theme.VERDICT_COLOURS["better"]
_UNBEATEN = theme.SERIES[0]
_TRADEOFF_HEIGHT = 300
_FEW = 12  # up to here rows are roomy, and every point is named
_WIDE_RANGE = 30  # dearest over cheapest, from which the axis is logarithmic


def figure(board: Board, *, scores: bool, against: str | None) -> go.Figure:
    """The scores, quality against an expense, or one above the other."""
    rows = len(board.standings)
    headings, heights = [], []
    if scores:
        what = "Bradley-Terry strength" if board.is_preference else "Score"
        headings.append(f"{what}, with 95% interval" + ("" if board.higher_is_better else " (lower is better)"))
        heights.append(rows * (theme.ROW_HEIGHT if rows <= _FEW else 22) + 8)
    if against:
        unknown = rows - len(board.with_known(against))
        headings.append(f"Quality against {against}" + (f" ({unknown:,} of {rows:,} not shown)" if unknown else ""))
        heights.append(_TRADEOFF_HEIGHT)
    made = theme.figure(f"Ranking on {label(board.metric, 50)}", headings, heights)
    if scores:
        _draw_scores(made, board)
    if against:
        _draw_tradeoff(made, board, against, panel=len(headings))
    return made


def _hover(board: Board, one: Standing) -> str:
    scale = board.scale
    lines = [
        f"<b>{label(one.label, 80)}</b>: rank {one.rank}, {board.status(one)}",
        f"{scale.mean(one.score)} ({scale.interval(one.low, one.high)})",
        f"&#36;{one.cost:.3g} for {board.examples:,} examples" if one.cost >= 0 else "",
        f"p95 {duration(one.p95_duration)}" if one.p95_duration >= 0 else "",
        f"{one.missing:,} failed or unfinished" if one.missing else "",
    ]
    return "<br>".join(filter(None, lines))


def _intervals(board: Board, shown: Sequence[Standing], colour: str) -> dict[str, object]:
    ends = [(one.low, one.high) for one in shown]
    return whiskers([one.score for one in shown], ends, board.scale.factor) | {"color": colour}


def _draw_scores(made: go.Figure, board: Board) -> None:
    scale = board.scale
    for is_tied, colour, symbol in ((True, _BEST, "diamond"), (False, theme.BASELINE, "circle")):
        rows = {row: one for row, one in enumerate(board.standings) if one.is_ranked and one.tied_for_best == is_tied}
        points = go.Scatter(
            x=[one.score * scale.factor for one in rows.values()],
            y=list(rows),
            error_x=_intervals(board, list(rows.values()), colour),
            marker={"color": colour, "symbol": symbol, "size": 11 if is_tied else 9},
            hovertext=[_hover(board, one) for one in rows.values()],
            name="tied for best" if is_tied else "behind",
            mode="markers",
            hoverinfo="text",
            showlegend=False,
        )
        made.add_trace(points, row=1, col=1)
    theme.name_rows(made, 1, [one.label for one in board.standings])
    texts, widths = [], []
    for one in board.standings:
        score = scale.mean(one.score) if one.is_ranked else ""
        status = "" if board.status(one) == "behind" else board.status(one)
        note = status or (f"{one.missing:,} with no result" if one.missing else "")
        coloured = theme.coloured(note, "better" if one.tied_for_best else "incomplete")
        texts.append(f"<b>{score}</b>   {coloured}" if score else coloured)
        widths.append(len(score + note) + 6)
    theme.annotate_rows(made, [theme.Notes(texts, max(widths) * CHARACTER_WIDTH)])
    made.update_xaxes(ticksuffix="%" if scale.is_rate else scale.unit, row=1)


def _sides(board: Board, points: int, *, is_frontier: bool) -> list[str]:
    """Where names go: away from the frontier's line, and the cheapest away from the axis."""
    better, worse = ("top", "bottom") if board.higher_is_better else ("bottom", "top")
    return [f"{better} center", *[f"{better} left"] * (points - 1)] if is_frontier else [f"{worse} right"] * points


def _draw_tradeoff(made: go.Figure, board: Board, against: str, panel: int) -> None:
    scale, known, frontier = board.scale, board.with_known(against), board.frontier(against)
    least, most = (pick(one.spent(against) for one in known) for pick in (min, max))
    if against == "cost":
        factor, title = 1000 / board.examples, "dollars per 1,000 examples"
    else:
        factor, title = (1000, "p95 duration, milliseconds") if most < 1 else (1, "p95 duration, seconds")
    beaten = [one for one in known if one not in frontier]
    for shown, is_frontier in ((beaten, False), (frontier, True)):
        colour = _UNBEATEN if is_frontier else theme.BASELINE
        is_named = len(shown if is_frontier else known) <= _FEW
        points = go.Scatter(
            x=[one.spent(against) * factor for one in shown],
            y=[one.score * scale.factor for one in shown],
            error_y=_intervals(board, shown, theme.LINE) | {"width": 0, "thickness": 3},
            marker={"color": colour, "symbol": "star" if is_frontier else "circle", "size": 14 if is_frontier else 9},
            line={"color": colour, "dash": "dot", "width": 1.5, "shape": "hv"},
            text=[label(one.label, 24) if is_named else "" for one in shown],
            textposition=_sides(board, len(shown), is_frontier=is_frontier),
            textfont_size=12,
            hovertext=[_hover(board, one) for one in shown],
            name="no other beats it on both" if is_frontier else "beaten on both",
            mode="lines+markers+text" if is_frontier else "markers+text",
            hoverinfo="text",
            cliponaxis=False,
        )
        made.add_trace(points, row=panel, col=1)
    is_wide = least > 0 and most / least > _WIDE_RANGE
    axis = {"type": "log", "dtick": "D2", "tickformat": "~g"} if is_wide else {"rangemode": "tozero"}
    made.update_xaxes(title_text=title, row=panel, **axis)
    suffix = "% " if scale.is_rate else f"{scale.unit} "
    made.update_yaxes(title_text=label(scale.metric, 40), ticksuffix=suffix, row=panel)
    top = made.get_subplot(panel, 1).yaxis.domain[1]
    legend = {"orientation": "h", "x": 1, "xanchor": "right", "y": top, "yanchor": "bottom", "traceorder": "reversed"}
    made.update_layout(showlegend=True, legend=legend, margin_r=max(made.layout.margin.r, 120))
