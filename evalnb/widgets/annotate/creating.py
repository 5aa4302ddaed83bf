"""The form for a new annotation task."""

from __future__ import annotations

from typing import Any

import ipywidgets as w
import traitlets

from evalnb import markup
from evalnb.annotation import Task
from evalnb.errors import InvalidInputError, collect_warnings, warn
from evalnb.widgets import kit
from evalnb.widgets.part import Part, call
from evalnb.widgets.pieces import number
from evalnb.workspace import Workspace

_KINDS = {"One choice": "single", "Several choices": "multiple", "Rating, 1 to 5": "rating", "Free text": "text"}
_TRACES, _VOTE = ("traces", "traces"), ("vote", "")
_ABOUT_VOTES = (
    "People see the two outputs in a random order, with no names, and choose the better. "
    "Their votes become a metric with the task's name."
)


def _count(control: w.Text) -> int | None:
    if (given := number(control, whole=True)) is not None and given < 1:
        raise InvalidInputError(f"{control.description} must be at least 1.")
    return given


class _Question(w.HBox):
    def __init__(self, box: w.VBox) -> None:
        self.name, self._kind = kit.text("Question", placeholder="tone", css="narrow"), kit.select("Answer", _KINDS)
        self._options = kit.text("Choices, separated by commas", placeholder="polite, rude", css="grow wide")
        kit.on_change(lambda: kit.show(self._options, self._kind.value in ("single", "multiple")), self._kind)
        remove = kit.button(
            "Remove", lambda: kit.refill(box, [other for other in box.children if other is not self]), "link"
        )
        super().__init__([self.name, self._kind, self._options, remove])
        kit.styled(self, "row")

    def schema(self) -> Any:
        options = list(dict.fromkeys(filter(None, map(str.strip, self._options.value.split(",")))))
        if not (name := self.name.value.strip()):
            raise InvalidInputError("Give each question a name, under “Question”.")
        if kit.is_shown(self._options) and len(options) < 2:
            raise InvalidInputError(f"{name} needs at least two choices, separated by commas.")
        return {"single": options, "multiple": {"type": "multiple", "options": options}}.get(
            self._kind.value, {"type": self._kind.value}
        )


class AddTask(Part):
    """Choose instances and questions. `task` is the one last created, with these `warnings`."""

    task = traitlets.Instance(Task, allow_none=True)

    def __init__(self, ws: Workspace, *, _parent: Part | None = None) -> None:
        super().__init__(ws, _parent)
        self._name, self._source = kit.text("Name", placeholder="tone-review"), kit.select("Instances", css="grow")
        self._quota, self._sample = (
            kit.text("Annotators each", "1", css="narrow"),
            kit.text("Random sample", placeholder="All", css="narrow"),
        )
        self._shows_reference = kit.checkbox("Show annotators the expected output")
        self._questions = kit.column()
        self._add_question()
        adding = kit.row(self._button("Add a question", self._add_question, "link"))
        self._asking = kit.card("Questions", self._questions, adding)
        self._pair = kit.select("Baseline", css="grow"), kit.select("Candidate", css="grow")
        self._voting = kit.card("Experiments", kit.row(*self._pair), kit.Html(markup.muted(_ABOUT_VOTES)))
        self.warnings: list[str] = []
        kit.on_change(self._show_kind, self._source)
        self._lay_out(
            kit.heading("New task", 1),
            kit.row(self._name, self._source, self._sample, self._quota),
            self._shows_reference,
            self._asking,
            self._voting,
            self._notice,
            kit.row(self._button("Create task", self._create, "primary")),
        )
        self._notice.clear_on(*self.children[1:5])
        self.refresh()

    def _load(self) -> None:
        sources = {f"Dataset {name}": ("dataset", name) for name in self._ws.datasets()["name"]}
        runs = {f"{run.name} ({run.id})": run.id for run in self._ws.experiments()[::-1].itertuples()}
        sources |= {"A blind vote between two experiments": _VOTE} if len(runs) > 1 else {}
        sources |= {f"Outputs of {label}": ("experiment", run_id) for label, run_id in runs.items()}
        kit.offer(self._source, sources | {"Ingested traces, now and later": _TRACES})
        baseline, candidate = self._pair
        kit.offer(candidate, runs)
        kit.offer(baseline, runs, baseline.value or next(iter(list(runs.values())[1:]), None))
        self._show_kind()

    def _show_kind(self) -> None:
        kit.show(self._asking, self._source.value != _VOTE)
        kit.show(self._voting, self._source.value == _VOTE)

    def _choose_traces(self) -> None:
        kit.offer(self._source, dict(self._source.options), _TRACES)
        self._show_kind()

    def _add_question(self) -> None:
        self._questions.children += (_Question(self._questions),)

    def _schemas(self) -> dict[str, Any]:
        schemas = {question.name.value.strip(): question.schema() for question in self._questions.children}
        if len(schemas) < len(self._questions.children):
            raise InvalidInputError("Two questions have the same name. Rename one.")
        if not schemas:
            raise InvalidInputError("A task needs a question. Press “Add a question”.")
        return schemas

    def _instances(self) -> tuple[Any, Any]:
        """As `create_task` takes them, and as code."""
        kind, key = self._source.value
        if self._source.value == _VOTE:
            ids = [menu.value for menu in self._pair]
            return list(map(self._ws.experiment, ids)), [call("ws.experiment", one) for one in ids]
        return (key, key) if kind == "traces" else (getattr(self._ws, kind)(key), call(f"ws.{kind}", key))

    def _create(self) -> None:
        if not (name := self._name.value.strip()):
            raise InvalidInputError("Give the task a “Name”.")
        options: dict[str, Any] = {
            "schemas": None if self._source.value == _VOTE else self._schemas(),
            "annotators_per_instance": _count(self._quota) or 1,
            "sample": _count(self._sample),
            "show_reference": self._shows_reference.value or None,
        }
        source, code = self._instances()
        with collect_warnings() as self.warnings:
            task = self._ws.create_task(name, source, **options)
        warn(*self.warnings)
        self.task = task
        self._did("task = " + call("ws.create_task", name, code, **options))
