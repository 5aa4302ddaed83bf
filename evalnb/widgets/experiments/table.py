"""The table of experiments."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress

import traitlets

from evalnb import markup
from evalnb.display.numbers import Scale
from evalnb.errors import EvalnbError, listing
from evalnb.results.overview import MetricSummary, Overview
from evalnb.widgets import kit, relay
from evalnb.widgets.grid import Grid, Line
from evalnb.widgets.part import Part
from evalnb.workspace import Workspace
from evalnb.workspace.experiments import listed_overviews

_STATUS_STYLES = {"interrupted": "incomplete", "cancelled": "incomplete"}


def status_badge(status: str) -> markup.Markup:
    return markup.badge(status, _STATUS_STYLES.get(status, ""))


def _score(row: MetricSummary) -> markup.Markup:
    mean = "none" if row.mean is None else Scale(row.metric, row.bounds).mean(row.mean)
    if row.counts:
        mean = f"mostly {markup.shorten(next(iter(row.counts)), 24)}"
    gaps = {"errors": row.errors, "unscored": row.unscored}
    counts = [f"n {row.n:,}", *(f"{count:,} {name}" for name, count in gaps.items() if count)]
    return markup.number(markup.tag("b", mean) + markup.tag("span", " " + ", ".join(counts), css="enb-muted"))


def _line(overview: Overview) -> Line:
    record = overview.record
    cells = {
        "name": markup.tag("b", record.name),
        "id": record.id,
        "version": f"v{record.version}",
        "status": status_badge(record.status),
    }
    if record.status not in ("completed", "running"):
        done = f" {overview.progress.done:,} of {overview.progress.total:,}"
        cells["status"] = status_badge(record.status) + markup.tag("span", done, css="enb-muted")
    return Line(record.id, cells | {f"{row.metric} ": _score(row) for row in overview.metrics})


class ExperimentTable(Part):
    """`selected` has the ids of the ticked experiments, oldest first, and `opened` the one last clicked."""

    selected = traitlets.List(traitlets.Unicode())
    opened = traitlets.Unicode(None, allow_none=True)

    def __init__(self, ws: Workspace, *, _parent: Part | None = None) -> None:
        super().__init__(ws, _parent)
        self._dataset, self._archived = kit.select("Dataset"), kit.checkbox("Show archived")
        self._elsewhere = kit.Html()
        self._names_by_id: dict[str, str] = {}  # the oldest first
        self._awaited: set[str] = set()
        self._ended: Callable[[], object] = self.refresh
        self._watch(self._load, self._dataset, self._archived)
        self._grid = Grid(self._notice, on_click=lambda key, _: setattr(self, "opened", key), tickable=True, size=8)
        self._grid.observe(lambda _: self._note_selection(), ["ticked", "page"])
        self._controls = kit.row(self._dataset, self._archived)
        self._lay_out(self._controls, self._notice, self._grid, self._elsewhere)
        self.refresh()

    def _note_selection(self) -> None:
        self.selected = [one for one in self._names_by_id if one in self._grid.ticked]
        on_page = {row["key"] for row in self._grid.page.get("rows", ())}
        unseen = [self._names_by_id[one] for one in self.selected if one not in on_page]
        self._elsewhere.set(unseen and markup.muted(f"Ticked on another page: {listing(unseen)}."))

    def _tick_only(self, dataset: str, ids: list[str]) -> None:
        if any(one.record.archived and one.record.id in ids for one in listed_overviews(self._ws, None, archived=True)):
            self._archived.value = True
        self._load(dataset)
        self._grid.ticked = sorted(ids)

    def _load(self, dataset: str | None = None) -> None:
        newest_first = listed_overviews(self._ws, None, archived=True)[::-1]
        kit.offer(self._dataset, list(dict.fromkeys(one.record.dataset.name for one in newest_first)), dataset)
        kit.show(self._controls, newest_first)
        kit.show(self._archived, any(one.record.archived for one in newest_first))
        shown = [
            one
            for one in newest_first
            if one.record.dataset.name == self._dataset.value and (self._archived.value or not one.record.archived)
        ]
        self._names_by_id = {one.record.id: one.record.name for one in reversed(shown)}
        self._grid.show(
            len(shown),
            lambda start, stop: list(map(_line, shown[start:stop])),
            empty="No experiments yet.",
            keep_page=True,
        )
        self._note_selection()
        for running in {one.record.id for one in shown if one.record.status == "running"} - self._awaited:
            self._awaited.add(running)
            relay.start(threading.Thread(target=self._await, args=(running,), daemon=True))

    def _await(self, experiment_id: str) -> None:
        """Keep a run from being listed as running once it has ended."""
        with suppress(EvalnbError):  # it was deleted
            self._ws.experiment(experiment_id).wait()
        self._awaited.discard(experiment_id)
        self._ended()
