"""Reading a table of labels for a task."""

from __future__ import annotations

from typing import Any

from evalnb.annotation.annotators import Annotators
from evalnb.annotation.lookups import find_position, find_schema
from evalnb.formats.cells import check_id, is_empty
from evalnb.formats.fields import Fields, Ids
from evalnb.markup import count
from evalnb.records import values
from evalnb.store.labels import LabelRow
from evalnb.store.tasks import TaskRecord

COLUMNS = ("instance_id", "annotator", "schema", "label")


def read_labels(fields: Fields, task: TaskRecord, positions: dict[str, int], people: Annotators) -> list[LabelRow]:
    """Of two labels that an annotator gave to one instance and schema, the later counts."""
    reader = _RowReader(task, positions, people)
    blank_lines = []
    found: dict[tuple[int, str, str], LabelRow] = {}
    for line, label in fields.read(reader.read):
        if label is None:
            blank_lines.append(line)
        else:
            found[label.position, label.annotator, label.schema] = label
    if blank_lines:
        fields.table.warn(blank_lines[0], f"the label is blank. Skipped {count(len(blank_lines), 'row')} without one.")
    return list(found.values())


class _RowReader:
    """A table has few distinct annotators and answers, so each is checked once."""

    def __init__(self, task: TaskRecord, positions: dict[str, int], people: Annotators) -> None:
        self._people = people
        self._task = task
        self._positions = positions
        self._ids = Ids(positions)
        self._annotators: dict[str, str] = {}
        self._answers: dict[tuple[str, str], tuple[str, str]] = {}

    def read(self, row: dict[str, Any]) -> LabelRow | None:
        instance, annotator, schema, label = (row[name] for name in COLUMNS)
        if isinstance(instance, str):
            instance = self._ids.spelling(instance)
        if is_empty(label if type(label) is str else values.plain(label)):
            return None
        schema_name, label_json = self._answer(str(schema), label)
        return LabelRow(
            annotator=self._annotator(annotator),
            position=find_position(self._task, self._positions.get, instance),
            schema=schema_name,
            label=label_json,
        )

    def _annotator(self, cell: Any) -> str:
        if (key := repr(cell)) not in self._annotators:
            self._annotators[key] = self._people.spelling(check_id(values.plain(cell), "annotator") or "")
        return self._annotators[key]

    def _answer(self, schema_name: str, label: Any) -> tuple[str, str]:
        """The schema's own spelling of its name, and the label as JSON."""
        if (key := (schema_name, repr(label))) not in self._answers:
            schema = find_schema(self._task, schema_name)
            self._answers[key] = schema.name, values.canonical(schema.label(label))
        return self._answers[key]
