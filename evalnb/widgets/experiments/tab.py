"""Moving between the table, the form and an experiment's page."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from evalnb.errors import InvalidInputError
from evalnb.experiments import Experiment
from evalnb.widgets import kit
from evalnb.widgets.chart import Chart
from evalnb.widgets.experiments.form import RunForm
from evalnb.widgets.experiments.results import ExperimentPage
from evalnb.widgets.experiments.table import ExperimentTable
from evalnb.widgets.logs import LogImport
from evalnb.widgets.part import Part
from evalnb.widgets.pieces import Navigator


class ExperimentsTab(Navigator):
    def __init__(
        self, parent: Part, tools: dict[str, Any], compare: Callable[[list[str]], object], limit_mb: float
    ) -> None:
        super().__init__(parent._ws, parent)
        self._tools, self._chart = tools, Chart()
        self._form: RunForm | None = None
        self._table = ExperimentTable(self._ws, _parent=self)
        self._table.observe(self._notice.guard(lambda change: self._show(change.new) if change.new else None), "opened")
        self._table._ended = lambda: None if self.part else self.refresh()
        self._watch(self._draw, self._table._dataset)
        actions = (
            self._button("Import a log", lambda: self._go(LogImport(self, limit_mb))),
            self._button("Compare selected", lambda: compare(self._table.selected)),
            self._button("New experiment", self._new, "primary"),
        )
        self._set_home(
            "All experiments", kit.row(kit.heading("Experiments", 1), *actions, css="middle"), self._table, self._chart
        )

    def _load(self) -> None:
        if self.part:
            self.part.refresh()
        else:
            self._table.refresh()
            self._draw()

    def _draw(self) -> None:
        try:
            self._chart.draw(
                self._ws.plot_history(self._table._dataset.value) if len(self._table._names_by_id) > 1 else None
            )
        except InvalidInputError:  # none of them has a score
            self._chart.draw(None)

    def _new(self) -> None:
        if self._form is None:
            self._form = RunForm(self._ws, **self._tools, _parent=self)
            self._form.observe(lambda change: self._finished(change.new), "experiment")
        self._go(self._form, keep=True).refresh()

    def _finished(self, experiment: Experiment) -> None:
        kit.offer(self._table._dataset, [experiment.dataset], experiment.dataset)
        if self.part is self._form:
            self._show(experiment)
        elif not self.part:
            self._load()

    def show_experiment(self, experiment: Experiment) -> None:
        kit.offer(self._table._dataset, [experiment.dataset], experiment.dataset)
        self._show(experiment)

    def _show(self, experiment: Experiment | str) -> None:
        self._table.opened = None
        self._go(ExperimentPage(self._ws, experiment, **self._tools, _parent=self))._deleted = self.go_home
