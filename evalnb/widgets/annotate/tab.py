"""Moving between the list of tasks, the form and a task's page."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from evalnb import markup
from evalnb.formats.traces import reading
from evalnb.widgets import kit
from evalnb.widgets.annotate.creating import AddTask
from evalnb.widgets.annotate.labelling import TaskPage
from evalnb.widgets.annotate.traces import ingest_dropped
from evalnb.widgets.grid import Grid, Line
from evalnb.widgets.notice import Notice, Offer
from evalnb.widgets.part import Part, call
from evalnb.widgets.pieces import Navigator
from evalnb.widgets.transfer import DropZone, Intake
from evalnb.workspace.curation import trace_count

_TRACE_FILES = Intake(lambda file: call("ws.ingest_traces", file), "JSON or JSONL", reading.SUFFIXES)
_EMPTY = (
    "No tasks yet. A task asks people to label examples, outputs or traces, or to vote blind between two "
    "experiments. The majority's labels can become a dataset's reference."
)


class AnnotateTab(Navigator):
    """The form and the pages outlive a visit, and with them what was typed."""

    def __init__(self, parent: Part, limit_mb: float, blind: Callable[[bool], object]) -> None:
        """`blind` is told whether a vote is on show, when nothing in the document may name a candidate."""
        super().__init__(parent._ws, parent)
        self._blind = blind
        self._form: AddTask | None = None
        self._pages: dict[datetime, TaskPage] = {}  # a name may be used again
        self._grid = Grid(self._notice, on_click=lambda name, _: self._show(name))
        self._about_traces, self._ingested = kit.Html(), Notice()
        self._drop = DropZone(self._ingested, self._ingest, limit_mb, _TRACE_FILES)
        self._drop.hint = f"An export from LangSmith, Langfuse or OpenTelemetry, up to {limit_mb:g} MB"
        self._set_home(
            "All tasks",
            kit.row(kit.heading("Annotate", 1), self._button("New task", self._new, "primary"), css="middle"),
            self._grid,
            self._about_traces,
            self._drop,
            self._ingested,
        )

    def _load(self) -> None:
        self._ingested.say()
        if self.part:
            self.part.refresh()
            self._hide_names()
        else:
            self._show_home()

    def _go(self, part: Part | None, *, keep: bool = False) -> Any:
        super()._go(part, keep=keep)
        self._hide_names()
        return part

    def _hide_names(self) -> None:
        """The list of tasks, the form, other pages and the Python of an earlier action may each name a candidate."""
        is_vote = isinstance(self.part, TaskPage) and self.part._desk.is_vote
        self._lay_out(self._back, self._notice, *([self.part] if is_vote else [self._home, self._away]))
        self._blind(is_vote)
        if is_vote:
            self._did("task = " + call("ws.task", self.part.task.name))

    def _show_home(self) -> None:
        self._grid.show_lines(list(map(_line, self._ws.tasks().itertuples())), empty=_EMPTY)
        held = f"The workspace has {markup.count(trace_count(self._ws), 'trace')}."
        self._about_traces.set(markup.tag("div", "Traces", css="enb-h2"), markup.tag("div", held, css="enb-muted"))

    def _ingest(self, path: Path) -> None:
        offer = Offer("Label traces in a new task", self._new_for_traces)
        try:
            ingest_dropped(self, self._ingested, path, lambda ids: [offer])
        finally:
            self._drop.clear()
        self._show_home()

    def _new(self) -> AddTask:
        if self._form is None:
            self._form = AddTask(self._ws, _parent=self)
            self._form.observe(lambda change: self._created(change.new.name, change.owner.warnings), "task")
        self._form.refresh()
        return self._go(self._form, keep=True)

    def _new_for_traces(self) -> None:
        self._new()._choose_traces()

    def _created(self, name: str, warnings: list[str]) -> None:
        self.part._kept, self._form = False, None
        self._show(name)
        if warnings:
            self.part._notice.say(warnings=warnings)

    def _show(self, name: str) -> None:
        self._ws.task(name)  # someone may have deleted it since it was listed
        created_at = self._ws.tasks().set_index("name")["created_at"][name]
        if page := self._pages.get(created_at):
            page.refresh()
        else:
            page = self._pages[created_at] = TaskPage(self._ws, name, _parent=self)
            page._deleted = self._forget_page
        self._go(page, keep=True)

    def _forget_page(self) -> None:
        page = self.part
        page._kept = False
        self._pages = {key: other for key, other in self._pages.items() if other is not page}
        self.go_home()
        self._notice.say(f"Deleted the task {page.task.name}.")


def _line(task: Any) -> Line:
    cells = {
        "name": markup.tag("b", task.name),
        "state": markup.badge("paused" if task.paused else "done" if 0 < task.instances == task.saturated else "open"),
        "done": markup.number(f"{task.saturated:,} of {task.instances:,}"),
        "annotators each": task.annotators_per_instance,
    }
    return Line(task.name, cells)
