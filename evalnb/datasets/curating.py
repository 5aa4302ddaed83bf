"""What a dataset needs in order to import traces or a task. `annotation` provides it, from the layer above."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

from evalnb.datasets.threeway import Origin
from evalnb.records import names

OutputsShown = dict[str, dict[str, list[Any]]]  # what each task's annotators saw, by row id, then by schema
SourceRows = list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Labels:
    """Which labels become the reference. Without `schemas`, those of every question."""

    method: str
    schemas: list[str] | None

    @classmethod
    def of(cls, annotations: str | None, schemas: Iterable[str] | str | None, task: Any = None) -> Labels | None:
        """To name questions or a task is to ask for their labels."""
        if not annotations and schemas is None and task is None:
            return None
        return cls(
            method=annotations or "majority", schemas=None if schemas is None else names.several("schemas", schemas)
        )


@dataclass(frozen=True, kw_only=True)
class CuratedRows:
    rows: SourceRows
    source_name: str  # as errors and warnings call it
    default_note: str
    warnings: list[str]
    refreshes: bool  # whether rows that were imported before follow their trace or instance
    origin: Origin
    # By row id: the labels of questions that are not the reference, and the reference when the task took the row.
    unchosen: dict[str, dict[str, Any]] = field(default_factory=dict)
    references_at_start: dict[str, dict[str, Any]] = field(default_factory=dict)
    outputs_shown: OutputsShown = field(default_factory=dict)


class Curator(Protocol):
    def from_traces(
        self, *, source: str | None, ids: list[str] | None, task: str | None, labels: Labels | None
    ) -> CuratedRows: ...

    def from_task(self, name: str, *, ids: list[str] | None, labels: Labels | None) -> CuratedRows: ...
