"""Selecting experiments, and reading their comparison."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import traitlets

from evalnb import markup
from evalnb.comparison import (
    Comparison,
    Finding,
    compare,
    findings_of,
    frame,
    sentences,
    settings,
    state_of,
    summary,
    warnings,
)
from evalnb.comparison.finding import worse_first
from evalnb.display import verdicts
from evalnb.errors import InvalidInputError
from evalnb.experiments import Experiment
from evalnb.results import repetitions
from evalnb.widgets import kit
from evalnb.widgets.chart import Chart
from evalnb.widgets.compare.examples import ChangedExamples
from evalnb.widgets.compare.judging import JudgeForm
from evalnb.widgets.compare.ranking import Leaderboard
from evalnb.widgets.compare.rescoring import Rescorer
from evalnb.widgets.experiments.table import ExperimentTable
from evalnb.widgets.experiments.toolbox import OwnEvaluators, Toolbox
from evalnb.widgets.experiments.wording import with_controls_named
from evalnb.widgets.grid import Grid, Line
from evalnb.widgets.notice import Notice, Offer, worded
from evalnb.widgets.part import Part, call
from evalnb.widgets.transfer import Download
from evalnb.workspace import Workspace

_CHARTS = {
    "Scores side by side": "scores",
    "Deltas": "deltas",
    "Deltas by slice": "slices",
    "Fixed and broken": "changes",
    "Distributions": "distribution",
    "Cost or duration": "tradeoff",
    "Over time": "history",
}


class CompareView(Part):
    """Tick experiments and compare them. `comparison` is the Comparison on show."""

    comparison = traitlets.Instance(Comparison, allow_none=True)

    def __init__(
        self,
        ws: Workspace,
        experiments: Sequence[Experiment | str] = (),
        *,
        evaluators: OwnEvaluators = None,
        _parent: Part | None = None,
    ) -> None:
        super().__init__(ws, _parent)
        self._table, self._code = ExperimentTable(ws, _parent=self), ""
        self._table.observe(lambda change: self._tick(change.new) if change.new else None, "opened")
        hint = kit.Html(
            markup.muted("Tick two or more experiments. The oldest is the baseline, until you pick another."),
            css="grow",
        )
        go = self._button("Compare experiments", lambda: self._compare(self._table.selected), "primary")
        self._judge, judge = JudgeForm(self, self._judged), self._button("Ask a judge", self._ask_a_judge)
        self._leanings, self._changes = kit.Html(), kit.Html()
        self._choosing = kit.column(kit.heading("Compare", 1), self._table, kit.row(hint, judge, go, css="middle"))
        self._notice.mends["rescore_to_add"] = Offer("Let a judge compare them", self._ask_a_judge)

        self._baseline, self._kind, self._by = (
            kit.select("Baseline", css="grow"),
            kit.select("Chart", _CHARTS),
            kit.select("Slice by"),
        )
        self._title, self._sentences, self._worse = kit.Html(css="grow"), kit.Html(), kit.Html()
        self._chart, self._chart_notice, toolbox = Chart(), Notice(), Toolbox(None, evaluators)
        self._rescorer = Rescorer(self, toolbox, self._rescored)
        self._notes = Notice(mends={"rescore_as_of": Offer("Rescore on the latest version", self._catch_up)})
        self._watch(
            lambda: self._compare(sorted(self._ids, key=lambda one: one != self._baseline.value)), self._baseline
        )
        kit.on_change(self._chart_notice.guard(lambda: self._draw(announce=True)), self._kind)
        self._watch(self._slice, self._by)
        self._extra = kit.select("Also compare")
        self._watch(lambda: self._compare(self._ids), self._extra)
        self._verdicts = Grid(self._notice, on_click=lambda key, column: self._drill(self._overall, key, column))
        self._slices = Grid(self._notice, on_click=lambda key, column: self._drill(self._sliced, key, column), size=8)
        about = (
            markup.tag("div", "Slices", css="enb-h2"),
            markup.tag("div", "Click a row, here or above, to see its examples.", css="enb-muted"),
        )
        self._slicing = kit.column(kit.row(kit.Html(*about, css="grow"), self._by), self._slices)
        self._examples = ChangedExamples(self, toolbox, self._rescored)
        self._leaderboard = Leaderboard(self)
        self._reading = kit.column(
            kit.row(self._button("← Choose experiments", self._choose, "link")),
            kit.row(
                self._title,
                self._baseline,
                self._button("Ask a judge", self._ask_a_judge),
                Download("Download report", self._report, self._notice),
                Download("Download xlsx", lambda folder: self._report(folder, "comparison.xlsx"), self._notice),
            ),
            *(
                self._sentences,
                self._verdicts,
                self._leanings,
                self._notes,
                self._rescorer,
                self._worse,
                self._changes,
                self._leaderboard,
                kit.row(self._kind, self._extra),
                self._chart_notice,
                self._chart,
                self._slicing,
                self._examples,
            ),
        )
        self._lay_out(self._choosing, self._notice, self._judge, kit.show(self._reading, False))
        if experiments:
            self._compare([one.id if isinstance(one, Experiment) else ws.experiment(one).id for one in experiments])

    def _load(self) -> None:
        self._table.refresh()
        if self._reading.layout.display is None and self._state != (state := state_of(self._shown)):
            if state is None:  # one was deleted
                self.comparison = None
                self._choose()
            else:
                self._compare(self._ids)

    def _tick(self, key: str) -> None:
        grid, self._table.opened = self._table._grid, None
        grid.ticked, grid.active = sorted(set(grid.ticked) ^ {key}), ""

    def _ask_a_judge(self) -> None:
        ids = self._ids if kit.is_shown(self._reading) else self._table.selected
        self._judge.open_for(list(map(self._ws.experiment, ids)))

    def _judged(self, ids: list[str]) -> None:
        if not kit.is_shown(self._reading) or set(ids) == set(self._ids):  # unless the user has gone on to others
            self._compare(ids)

    def _choose(self) -> None:
        self._judge.withdraw()
        if self.comparison:  # it may have been opened from another tab
            self._table._tick_only(self.comparison.baseline.dataset, self._ids)
        kit.show(self._choosing)
        kit.show(self._reading, False)
        self._load()

    def _compare(self, ids: list[str]) -> None:
        if len(ids) < 2:
            raise InvalidInputError("Tick two or more experiments to compare.")
        found = compare(*map(self._ws.experiment, ids))
        metrics = self._with_extra(found)
        found = self._shown = self.comparison = compare(*found.experiments, metrics=metrics) if metrics else found
        findings, baseline = findings_of(found), found.baseline
        self._ids, self._overall = ids, findings.rows
        self._state: object = state_of(found)
        self._code = "import evalnb\n\ncmp = " + call(
            "evalnb.compare", *(call("ws.experiment", one) for one in ids), metrics=metrics
        )
        kit.offer(
            self._baseline,
            {f"{one.name} ({one.id})": one.id for one in sorted(found.experiments, key=lambda one: one.created_at)},
            ids[0],
        )
        self._title.set(
            markup.tag("div", f"Against {baseline.name}", css="enb-h1"),
            markup.tag("div", f"{baseline.dataset} {baseline.version}", css="enb-muted"),
        )
        self._sentences.set(summary.headlines_html(findings))
        self._leanings.set(*map(markup.muted, sentences.about_verdicts(findings)))
        changed = settings.html(findings)
        self._changes.set(changed and markup.folded("What changed", changed, is_open=len(ids) == 2))
        self._judge.withdraw()
        self._show_warnings()
        self._rescorer.withdraw()
        _fill(self._verdicts, self._overall)
        self._leaderboard.show(found.experiments)
        kit.offer(self._by, findings.columns_to_offer)
        kit.show(self._choosing, False)
        kit.show(self._reading)
        self._slice()
        self._drill(self._overall, "0", None)
        self._did(self._code)

    def _show_warnings(self) -> None:
        findings = findings_of(self._shown)
        self._notes.say(warnings=map(with_controls_named, warnings.general(findings)))
        self._worse.set(markup.notes(worded(warnings.worse_slices(findings)), "error"))

    def _catch_up(self) -> None:
        self._show_warnings()  # they hold until the rescoring has ended
        self._rescorer.propose(self._shown.experiments)

    def _with_extra(self, comparison: Comparison) -> list[str] | None:
        """Offer the pass@k that every run has the repetitions for. Returns all the metrics, if one is chosen."""
        findings = findings_of(comparison)
        offers = [repetitions.on_offer(list(map(run.grid, findings.metrics))) for run in findings.runs]
        shared = [name for name in offers[0] if all(name in own for own in offers)]
        kit.offer(kit.show(self._extra, shared), {"Nothing more": ""} | {name: name for name in shared})
        return [*findings.metrics, self._extra.value] if self._extra.value else None

    def _draw(self, announce: bool = False) -> None:
        by = {"by": self._by.value} if self._kind.value == "slices" else {}
        self._chart.draw(None)
        self._chart.draw(self._shown.plot(self._kind.value, **by))
        if announce:
            self._did(self._code, call("cmp.plot", self._kind.value, **by))

    def _slice(self) -> None:
        with self._chart_notice.catching():
            self._draw()
            self._slices.show_lines([])
            if kit.show(self._slicing, self._by.value).layout.display is None:
                self._sliced = worse_first(findings_of(self._shown).slices(self._by.value))
                _fill(self._slices, self._sliced)
                self._did(self._code, call("cmp.slices", self._by.value))

    def _drill(self, rows: list[Finding], key: str, column: str | None) -> None:
        row = rows[int(key)]
        (self._verdicts if row.slice else self._slices).active = ""
        self._examples.show(self._shown, self._code, row, better=column == "wins")
        if column:
            self._examples._grid.reveal()

    def _rescored(self, before: list[Experiment], after: list[Experiment]) -> None:
        if kit.is_shown(self._reading) and set(self._shown.experiments) == set(before):
            successors = {old.id: new.id for old, new in zip(before, after, strict=True)}
            self._compare([successors[one] for one in self._ids])
        self._table.refresh()

    def _report(self, folder: Path, ending: str = "report.html") -> Path:
        name = f"{self._shown.baseline.dataset}_{ending}"
        self._did(self._code, call("cmp.export", name))
        return self._shown.export(folder / name)


def _fill(grid: Grid, rows: list[Finding]) -> None:
    """The verdict comes early and what never varies is left out, so that a narrow panel still shows what matters."""
    findings = frame.for_display(rows)
    labels = [name for name in ("candidate", "metric") if findings[name].nunique() > 1]
    first = ["slice", *labels] if findings["slice"].notna().any() else labels or ["candidate"]
    shown = [*first, "verdict", "delta", "interval", "wins", "losses", "baseline", "mean", "n"]

    def fetch(start: int, stop: int) -> list[Line]:
        cells = verdicts.marked_cells(findings.iloc[start:stop])
        return [Line(str(index), {name: row[name] for name in shown}) for index, row in enumerate(cells, start)]

    grid.show(len(findings), fetch)
