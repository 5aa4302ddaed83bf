"""The examples behind a number, and correcting a reference from there."""

from __future__ import annotations

from evalnb import markup
from evalnb.comparison import Comparison, Finding, changes, findings_of
from evalnb.display import frames
from evalnb.display.differences import marked
from evalnb.results.reading import score_text
from evalnb.widgets import kit
from evalnb.widgets.compare.reference import ReferenceForm, references_in
from evalnb.widgets.compare.rescoring import Rescored, Rescorer
from evalnb.widgets.experiments.detail import SideBySide
from evalnb.widgets.experiments.toolbox import Toolbox
from evalnb.widgets.grid import Grid, Line
from evalnb.widgets.part import Part, call

_OF_RESULTS = ("example_id", "baseline_output", "output", "baseline_score", "score")
MOST_LISTED = 2_000


class ChangedExamples(Part):
    def __init__(self, parent: Part, toolbox: Toolbox, rescored: Rescored) -> None:
        super().__init__(parent._ws, parent)
        self._title, self._direction = (
            kit.Html(css="grow"),
            kit.select("Examples that got", {"Worse": "regressions", "Better": "improvements"}),
        )
        self._watch(self._list, self._direction)
        self._grid = Grid(self._notice, on_click=lambda key, _: self._open(int(key)), size=5)
        self._rescorer = Rescorer(self, toolbox, rescored)
        self._reference = ReferenceForm(self, self._rescorer)
        self._detail = SideBySide(self._reference)
        self._lay_out(kit.row(self._title, self._direction), self._notice, self._grid, self._detail, self._rescorer)

    def show(self, comparison: Comparison, code: str, finding: Finding, better: bool) -> None:
        self._comparison, self._code = comparison, code
        self._candidate, self._metric, self._has_pairs = finding.candidate, finding.metric, bool(finding.n)
        self._where = {finding.slice.column: finding.slice.value} if finding.slice else {}
        self._matchup = next(one for one in findings_of(comparison).matchups if one.label == finding.candidate)
        kit.offer(self._direction, dict(self._direction.options), "improvements" if better else "regressions")
        self._list()

    def _list(self) -> None:
        method = self._direction.value
        frame = getattr(self._comparison, method)(self._metric, where=self._where, limit=MOST_LISTED)
        self._rows = rows = frames.to_rows(frame[frame["candidate"] == self._candidate].drop(columns="candidate"))
        scope = " · ".join(
            [self._candidate, self._metric, *(f"{name} is {value or 'empty'}" for name, value in self._where.items())]
        )
        title = ("The largest " if len(rows) == MOST_LISTED else "") + markup.count(len(rows), method[:-1])
        self._title.set(markup.tag("div", title, css="enb-h2"), markup.tag("div", scope, css="enb-muted"))
        self._grid.show(
            len(rows),
            lambda start, stop: [self._line(index) for index in range(start, stop)],
            empty=f"No {method} here."
            if self._has_pairs
            else "No example has a score on both sides, so this cannot be told.",
        )
        self._detail.clear()
        self._rescorer.withdraw()
        self._grid.active = ""
        self._did(self._code, call(f"cmp.{method}", self._metric, where=self._where))

    def _line(self, index: int) -> Line:
        row = dict(self._rows[index])
        old, new = marked(row.pop("baseline_output"), row.pop("output"), 600)
        scores = [row.pop("baseline_score"), row.pop("score")]
        score = markup.number(" → ".join(score_text(self._matchup.candidate, self._metric, one) for one in scores))
        del row["example_id"]
        if self._metric in self._matchup.preferences:  # the reasons are long, and open with the row
            del row["reason"]
        return Line(str(index), row | {"baseline output": old, "candidate output": new, "score": score})

    def _open(self, index: int) -> None:
        row, better = self._rows[index], self._direction.value == "improvements"
        is_preference = self._metric in self._matchup.preferences
        own = (*_OF_RESULTS, "reason") if is_preference else _OF_RESULTS
        given = {name: value for name, value in row.items() if name not in own}
        self._rescorer.withdraw()
        self._reference.show(self._comparison.experiments, row["example_id"], references := references_in(given))
        # A preference is what is asked where there is no reference to correct.
        kit.show(self._reference, any(one is not None for one in references.values()) or not is_preference)
        sides = changes.sides(self._matchup, self._metric, row["example_id"], better=better)
        self._detail.show(f"Example {row['example_id']}", sides, given)
